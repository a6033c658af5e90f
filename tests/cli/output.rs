//! Input, output and exit codes of `assent review`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::*;
use crate::server::*;

#[test]
fn a_stream_exits_with_its_first_refusal() {
    let (scratch, _server) = Scratch::reviewing_with("on_deny = 'ask'", [allow(), deny(), http(401, "")]);
    let output = scratch.run(&["review", "--json"], format!("{:#}{}\n\n{}", plain(), plain(), plain()));
    let gists: Vec<String> = output.json_lines().iter().map(gist).collect();
    assert_eq!(gists, ["allow by reviewer", "ask by reviewer", "deny by failure"]);
    assert_eq!(output.code, 3);
}

#[test]
fn each_decision_is_printed_before_the_next_request_is_read() {
    let scratch = Scratch::new();
    let mut command = Command::new(env!("CARGO_BIN_EXE_assent"));
    let mut child = command
        .args(["review", "--json"])
        .env_clear()
        .env("ASSENT_HOME", &scratch.state)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for id in ["A1", "A2"] {
        write!(child.stdin.as_ref().unwrap(), "{}", plain()).unwrap();
        assert_has(lines.next().unwrap().unwrap(), id);
    }
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn bad_input_exits_2_and_names_the_cause() {
    for (input, cause) in [
        (" \n".to_owned(), "the input is empty"),
        ("[]".into(), "expected a JSON object"),
        ("{}".into(), "missing field `action`"),
        ("{\"action\":".into(), "EOF"),
        (request(json!({"transcipt": []})).to_string(), "unknown field `transcipt`"),
        (request(json!({"transcript": [user("a"), {"kind": "human", "text": "b"}]})).to_string(), "transcript[1]"),
        (format!("{{\"permissions\": {}", "[".repeat(5000)), "recursion limit"),
    ] {
        let output = Scratch::new().run(&["review"], input);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert_has(output.stderr, cause);
    }
}

#[test]
fn a_request_file_is_read_as_windows_saves_it() {
    let (scratch, server) = Scratch::reviewing([allow()]);
    let text = format!("\u{feff}{:#}", request(json!({"transcript": [user("继续")]}))).replace('\n', "\r\n");
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        scratch.write("我的 请求.json", bytes);
        assert_eq!(scratch.run(&["review", "我的 请求.json"], "").code, 0);
        assert_has(server.last_message(), "person: \"继续\"");
    }
}

#[test]
fn the_person_is_shown_the_quote_and_no_raw_control_character() {
    let answer = json!({"outcome": "allow", "risk_level": "high", "user_authorization": "high", "authorization_quote": "ship it", "rationale": "Asked\u{1b}[2J for.\u{9b}"});
    let (scratch, _server) = Scratch::reviewing([verdict(answer)]);
    let arguments = ["review", "--command", "frobnicate \u{1b}]0;x\u{7}\r\u{202e}\n✓ allow", "--user", "Fine, ship it"];
    let shown = scratch.run(&arguments, "").stdout;
    insta::assert_snapshot!(shown, @r"
    ✓ allow frobnicate \u001b]0;x\u0007\u000d\u202e
            │ ✓ allow
            Asked\u001b[2J for.\u009b
            Authorized by: “ship it”
            A1 · by reviewer · risk high · authorization high · mock/scripted
    ");
    for mode in ["--json", "--dry-run"] {
        let output = scratch.run(&[&arguments[..], &[mode]].concat(), "");
        assert!(!output.stdout.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{}", output.stdout);
    }
}

#[test]
fn logs_hold_ids_and_verdicts_and_no_content() {
    let (scratch, _server) =
        Scratch::reviewing([http(500, "server words"), calls(&[("read", json!({"file_path": "a"}))]), deny()]);
    scratch.write("a", "file words");
    let log = scratch
        .run(&["review", "-v"], request(json!({"call_id": "c7", "transcript": [user("own words")]})).to_string())
        .stderr;
    for part in
        ["_auto-approve:c7", "id=\"A1\"", "route=\"mock/scripted\"", "steps=2", "stop=\"decided\"", "outcome=deny"]
    {
        assert_has(&log, part);
    }
    ["words", "frobnicate", "lose data"].iter().for_each(|part| assert_lacks(&log, part));
}
