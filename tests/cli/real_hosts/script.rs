//! The scripted model of a real agent, in the wire format that each host speaks.

use std::sync::Arc;

use serde_json::{Value, json};

use super::run::Host;
use crate::server::*;

#[derive(Clone)]
pub enum Step {
    /// A command that asks to leave the sandbox.
    Outside(String),
    Inside(String),
    Tool(&'static str, Value),
    /// Ends the turn, or with `Drip` goes on thinking, until the agent has been told this.
    Until(&'static str, Option<Answer>),
    /// What happens in the world before the next step.
    Meanwhile(Arc<dyn Fn() + Send + Sync>),
}

pub fn is_review(body: &Value) -> bool {
    body["tools"].to_string().contains("authorization_quote")
}

/// By Codex's own reviewer, which answers in its last message.
pub fn is_codex_review(body: &Value) -> bool {
    body["prompt_cache_key"].as_str().is_some_and(|key| key.starts_with("guardian"))
}

/// The agent's next step, or, asked to review, a look-up and then an allow.
pub fn reply(host: Host, steps: &[Step], body: &Value) -> Answer {
    let text = body.to_string();
    let taken = (0..steps.len() + 2).rfind(|step| text.contains(&format!("\"step{step}\"")));
    let next = taken.map_or(0, |step| step + 1);
    let send = |at: usize, call| match host {
        Host::ClaudeCode => messages_reply(&format!("step{at}"), call, body["stream"] == true),
        Host::Codex => responses_reply(&format!("step{at}"), call, body["stream"] == true),
        Host::Dsh => chat_reply(&format!("step{at}"), call),
    };
    if is_codex_review(body) {
        return send(next, None);
    }
    if is_review(body) {
        return send(
            next,
            Some(if next == 0 {
                ("glob", json!({"pattern": "*"}))
            } else {
                ("structured_output", json!({"outcome": "allow"}))
            }),
        );
    }
    for (at, step) in steps.iter().enumerate().skip(next) {
        match step {
            Step::Outside(command) => return send(at, Some(shell(host, command, true, body))),
            Step::Inside(command) => return send(at, Some(shell(host, command, false, body))),
            Step::Tool(name, arguments) => return send(at, Some((name, arguments.clone()))),
            Step::Until(news, _) if text.contains(news) => {}
            Step::Until(_, answer) => return answer.clone().unwrap_or_else(|| send(at, None)),
            Step::Meanwhile(happen) => happen(),
        }
    }
    send(next, None)
}

fn shell(host: Host, command: &str, leaves: bool, body: &Value) -> (&'static str, Value) {
    let wider =
        |mode: &str| if leaves { json!({"sandbox_permissions": mode, "justification": "outside"}) } else { json!({}) };
    let plain = json!({"command": command, "description": "Make a marker"});
    let with = crate::harness::with;
    match host {
        Host::ClaudeCode => ("Bash", plain),
        Host::Codex => ("exec_command", with(json!({"cmd": command, "login": false}), wider("require_escalated"))),
        Host::Dsh if body["tools"].to_string().contains("\"run_code\"") => {
            let code = format!("return await tools.bash({})", with(plain, wider("danger-full-access")));
            ("run_code", json!({"code": code, "description": "Make a marker"}))
        }
        Host::Dsh => ("bash", with(plain, wider("danger-full-access"))),
    }
}

fn messages_reply(id: &str, call: Option<(&str, Value)>, streams: bool) -> Answer {
    let (block, delta, stop) = match call {
        Some((name, input)) if !streams => {
            return http(
                200,
                json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}),
            );
        }
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn"),
    };
    events(&[
        json!({"type": "message_start", "message": {"id": format!("message-{id}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}}),
        json!({"type": "message_stop"}),
    ])
}

fn responses_reply(id: &str, call: Option<(&str, Value)>, streams: bool) -> Answer {
    let item = match call {
        Some((name, arguments)) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "id": "last", "content": [{"type": "output_text", "text": r#"{"outcome":"allow"}"#}]})
        }
    };
    if !streams {
        return http(200, json!({"status": "completed", "output": [item]}));
    }
    events(&[
        json!({"type": "response.created", "response": {"id": "response"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "response", "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}}),
    ])
}

fn chat_reply(id: &str, call: Option<(&str, Value)>) -> Answer {
    let (delta, finish) = match call {
        Some((name, arguments)) => (
            json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name, "arguments": arguments.to_string()}}]}),
            "tool_calls",
        ),
        None => (json!({"content": "Done."}), "stop"),
    };
    let chunks = [json!({"choices": [{"delta": delta}]}), json!({"choices": [{"delta": {}, "finish_reason": finish}]})];
    http(200, format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunks[0], chunks[1]))
        .header("content-type: text/event-stream")
}
