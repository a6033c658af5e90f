//! What `assent inbox` answers, and to whom.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::harness::*;
use crate::terminal::Terminal;

/// An inbox, and the headers of the page that has opened it.
pub struct Page {
    pub terminal: Terminal,
    address: String,
    headers: Vec<String>,
}

/// The last link that an inbox has printed.
pub fn link(terminal: &Terminal) -> String {
    terminal.sees("works once").screen().split_whitespace().rfind(|word| word.starts_with("http://")).unwrap().into()
}

impl Page {
    pub fn open(scratch: &Scratch) -> Self {
        let terminal = Terminal::open(scratch, &["inbox", "--port", "0"]);
        let link = link(&terminal);
        let (address, invitation) = link.trim_start_matches("http://").split_once("/#").unwrap();
        let headers = vec![
            format!("host: {address}"),
            format!("origin: http://{address}"),
            "content-type: application/json".into(),
        ];
        let mut page = Self { terminal, address: address.into(), headers };
        let reply = page.send("POST /api/open", &page.headers, invitation).1;
        let cookie = reply.split_once("set-cookie: ").unwrap().1.split(';').next().unwrap();
        page.headers
            .extend([format!("cookie: {cookie}"), format!("authorization: Bearer {}", reply.lines().last().unwrap())]);
        page
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}"), &self.headers, "")
    }

    /// Returns the status, and the whole reply.
    fn send(&self, line: &str, headers: &[String], body: &str) -> (u16, String) {
        let (mut stream, mut reply, length) = (TcpStream::connect(&self.address).unwrap(), String::new(), body.len());
        let head =
            format!("{line} HTTP/1.1\r\nconnection: close\r\ncontent-length: {length}\r\n{}", headers.join("\r\n"));
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        (reply.split(' ').nth(1).unwrap().parse().unwrap(), reply)
    }
}

#[test]
fn only_the_page_that_opened_the_link_can_read_or_answer() {
    let scratch = Scratch::deferring("");
    scratch.decide(&asked("frob"));
    let page = Page::open(&scratch);
    assert!(page.address.starts_with("127.0.0.1:"));
    let answer = |headers: &[String]| page.send("POST /api/answer/A1", headers, r#"{"choice": "once"}"#).0;
    for (at, other, status) in [
        (0, "host: inbox.example.com", 403),
        (1, "origin: http://127.0.0.1:1", 403),
        (1, "x-other: none", 403),
        (3, "cookie: assent=guess", 401),
        (4, "authorization: Bearer guess", 401),
    ] {
        let mut headers = page.headers.clone();
        headers[at] = other.into();
        assert_eq!(answer(&headers), status, "{other}");
    }
    for path in ["now", "history", "stats", "story/A1"] {
        assert_eq!(page.send(&format!("GET /api/{path}"), &page.headers[..3], "").0, 401);
    }
    assert_eq!(scratch.waiting(), ["A1"]);
    assert_eq!((answer(&page.headers), scratch.waiting().len()), (200, 0));
    assert_has(page.get("/").1, "content-security-policy: default-src 'none'; script-src 'self';");
}

#[test]
fn the_link_works_once_and_no_secret_is_stored_or_piped() {
    let scratch = Scratch::new();
    let page = Page::open(&scratch);
    let first = link(&page.terminal);
    let open = |link: &str| page.send("POST /api/open", &page.headers[..2], link.split('#').next_back().unwrap()).0;
    assert_eq!((open(&first), open("")), (401, 401));
    page.terminal.presses("\r");
    assert!(eventually(|| link(&page.terminal) != first));
    assert_eq!((open(&link(&page.terminal)), page.get("/api/now").0), (200, 200));
    page.headers[3..]
        .iter()
        .for_each(|header| assert_lacks(scratch.stored(), header.rsplit([' ', '=']).next().unwrap()));

    let piped = scratch.run(&["inbox", "--port", "0"], "");
    assert_eq!((piped.code, piped.stdout.as_str()), (2, ""));
}

#[test]
fn agent_text_stays_text_in_every_view() {
    let scratch = Scratch::deferring("");
    let text = "<img src=x>\"'\u{202e}";
    let action =
        json!({"tool": "bash", "arguments": {"command": format!("frob # {text}"), text: text}, "reason": text});
    scratch.decide(&json!({"session": text, "agent": text, "action": action}));
    let page = Page::open(&scratch);
    for path in ["/api/now", "/api/history", "/api/story/A1"] {
        let reply = page.get(path).1;
        let markup = reply.replace(&json!(text).to_string(), "").replace("\"summary\":\"frob # <img", "");
        assert_has(&markup, "&#60;img src=x&#62;&#34;&#39;<mark>U+202E</mark>");
        assert!(!markup.contains("<img") && !markup.contains('\u{202e}'), "{markup}");
    }
}
