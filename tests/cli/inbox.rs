//! What `assent inbox` answers, and to whom.

use serde_json::json;

use crate::harness::*;
use crate::page::{Page, link};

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
