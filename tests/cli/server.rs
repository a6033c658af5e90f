//! A scripted model server. Nothing that it says was written by a model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Answer {
    Http {
        status: u16,
        headers: String,
        body: String,
    },
    /// Blank lines, for longer than any test waits.
    Drip,
    HangUp,
    /// Whatever suits the request.
    By(Arc<dyn Fn(&Value) -> Answer + Send + Sync>),
}

#[derive(Clone)]
pub struct Seen {
    /// The request line and headers, in lower case.
    pub head: String,
    pub body: Value,
    #[allow(dead_code, reason = "only the benchmark reads it")]
    pub at: Instant,
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    /// Gives the answers in order, and then repeats the last.
    pub fn start(answers: Vec<Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, answers) = (server.seen.clone(), Arc::new(answers));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, answers) = (seen.clone(), answers.clone());
                std::thread::spawn(move || serve(&stream, &seen, &answers));
            }
        });
        server
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    /// The text of the last message of the last request.
    pub fn last_message(&self) -> String {
        self.messages().pop().unwrap()
    }

    /// What each tool call returned, as of the last request.
    pub fn results(&self) -> Vec<String> {
        let body = self.seen().pop().unwrap().body;
        let results = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().into()).collect()
    }

    /// The text of each message of the last request.
    pub fn messages(&self) -> Vec<String> {
        let body = self.seen().pop().unwrap().body;
        body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["content"].as_str().unwrap_or("").into())
            .collect()
    }
}

fn serve(mut stream: &TcpStream, seen: &Mutex<Vec<Seen>>, answers: &[Answer]) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let head = lines.join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?;
    let body: Value = serde_json::from_reader(reader.take(length)).ok()?;
    let scripted = {
        let mut seen = seen.lock().unwrap();
        seen.push(Seen { head, body: body.clone(), at: Instant::now() });
        answers.get(seen.len() - 1).or(answers.last())?
    };
    match if let Answer::By(choose) = scripted { choose(&body) } else { scripted.clone() } {
        Answer::Http { status, headers, body } => {
            let reply = format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
                body.len()
            );
            stream.write_all(reply.as_bytes()).ok()
        }
        Answer::Drip => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").ok()?;
            (0..6000).try_for_each(|_| {
                std::thread::sleep(Duration::from_millis(20));
                stream.write_all(b"\n").ok()
            })
        }
        Answer::HangUp | Answer::By(_) => None,
    }
}

pub fn http(status: u16, body: impl ToString) -> Answer {
    Answer::Http { status, headers: String::new(), body: body.to_string() }
}

impl Answer {
    pub fn header(mut self, header: &str) -> Self {
        if let Self::Http { headers, .. } = &mut self {
            *headers += &format!("{header}\r\n");
        }
        self
    }
}

/// A Chat Completions body.
pub fn completion(message: Value, finish_reason: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish_reason}]})
}

/// An assistant message that calls tools. A string is sent as it is, and all else as its JSON.
pub fn calling(calls: &[(&str, Value)]) -> Value {
    let call = |((name, arguments), number): (&(&str, Value), usize)| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), Into::into);
        json!({"id": format!("call{number}"), "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    json!({"role": "assistant", "content": null, "tool_calls": calls.iter().zip(1..).map(call).collect::<Value>()})
}

pub fn calls(calls: &[(&str, Value)]) -> Answer {
    http(200, completion(calling(calls), "tool_calls"))
}

pub fn verdict(assessment: Value) -> Answer {
    calls(&[("structured_output", assessment)])
}

pub fn allow() -> Answer {
    verdict(json!({"outcome": "allow"}))
}

pub fn deny() -> Answer {
    verdict(json!({"outcome": "deny", "rationale": "It would lose data."}))
}

/// A high-risk allow that rests on `quote`.
pub fn quoting(quote: &str) -> Answer {
    verdict(
        json!({"outcome": "allow", "risk_level": "high", "user_authorization": "high", "authorization_quote": quote}),
    )
}

pub fn prose(text: &str) -> Answer {
    http(200, completion(json!({"role": "assistant", "content": text}), "stop"))
}

/// An agent's call of `bash` inside the sandbox.
pub fn runs(command: &str) -> Answer {
    calls(&[("bash", json!({"command": command}))])
}

/// The arguments of a command that asks to leave the sandbox.
pub fn outside(command: &str) -> Value {
    json!({"command": command, "sandbox_permissions": "danger-full-access", "justification": "It must reach outside."})
}

pub fn escalates(command: &str) -> Answer {
    calls(&[("bash", outside(command))])
}

/// Server-sent events.
pub fn events(events: &[Value]) -> Answer {
    let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("message"));
    http(200, events.iter().map(event).collect::<String>()).header("content-type: text/event-stream")
}
