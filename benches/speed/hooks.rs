//! Whole hook processes, with the ledger write.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Scratch, stream};
use crate::measure::{ASSENT, median, process, timed};
use crate::server;

const WAITING: &str = "npm install left-pad";

fn prepared(scratch: &Scratch, program: &str, arguments: &[&str], payload: &str) -> Command {
    let mut command = scratch.command(program);
    command.args(arguments).stdin(File::open(scratch.home.join(payload)).unwrap());
    command
}

fn write_payload(scratch: &Scratch, name: &str, event: &str, command: &str) {
    let payload = json!({
        "hook_event_name": event, "session_id": "s", "prompt_id": "p", "turn_id": "t", "permission_mode": "default", "cwd": scratch.workspace,
        "transcript_path": scratch.home.join("log.jsonl"), "tool_name": "Bash", "tool_input": {"command": command},
    });
    scratch.write(scratch.home.join(name), payload.to_string());
}

/// Turns of a message, a sentence and eight reads of `lines` lines, then the call that waits.
fn log(host: &str, turns: usize, lines: usize) -> String {
    let row = |kind: &str, payload: Value| json!({"type": kind, "payload": payload});
    let blocks = |role: &str, block: Value| json!({"type": role, "message": {"content": [block]}});
    let call = |id: &str, command: &str| match host {
        "codex" => row(
            "response_item",
            json!({"type": "function_call", "name": "exec_command", "call_id": id, "arguments": json!({"cmd": command}).to_string()}),
        ),
        _ => blocks("assistant", json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}})),
    };
    let turn = |number: usize| {
        let (asked, said) = (format!("Please look at module {number}."), "I will read it first.");
        let output: String =
            (0..lines).map(|line| format!("{line}: let total_{number} = rows.iter().map(price).sum();\n")).collect();
        let mut rows = match host {
            "codex" => vec![
                row("event_msg", json!({"type": "user_message", "message": asked})),
                row("response_item", json!({"type": "message", "role": "assistant", "content": [{"text": said}]})),
            ],
            _ => vec![
                json!({"type": "user", "origin": {"kind": "human"}, "promptSource": "typed", "message": {"content": asked}}),
                blocks("assistant", json!({"type": "text", "text": said})),
            ],
        };
        for id in (0..8).map(|read| format!("c{number}.{read}")) {
            rows.push(call(&id, "cat src/lib.rs"));
            rows.push(match host {
                "codex" => {
                    row("response_item", json!({"type": "function_call_output", "call_id": id, "output": output}))
                }
                _ => blocks("user", json!({"type": "tool_result", "tool_use_id": id, "content": output})),
            });
        }
        stream(&rows)
    };
    (0..turns).map(turn).collect::<String>() + &stream(&[call("now", WAITING)])
}

/// The call, and the events that the plugin would send when asked.
fn dsh_lines(scratch: &Scratch, turns: usize, lines: usize) -> String {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let said = |number| json!({"type": "user/message", "data": {"source": {"kind": "user"}, "content": text(&format!("Please look at module {number}."))}});
    let read = |id: usize| {
        let message = json!({"toolCallId": format!("c{id}"), "content": text(&"let total = rows.iter().map(price).sum();\n".repeat(lines))});
        [
            json!({"type": "tool/call", "data": {"callId": format!("c{id}"), "name": "read", "arguments": "{}"}}),
            json!({"type": "tool/result", "data": {"message": message}}),
        ]
    };
    let events: Value = (0..turns).map(said).chain((0..(turns * 8).min(400)).flat_map(read)).collect();
    stream(&[
        json!({"header": {"id": "s", "cwd": scratch.workspace}, "tool": "bash", "arguments": {"command": WAITING}}),
        json!({"events": events}),
    ])
}

pub fn run() {
    let peer = std::env::var("PEER_HOOK").ok();
    let (scratch, _server) = Scratch::reviewing([server::allow()]);
    git2::Repository::init(&scratch.workspace).unwrap();
    scratch.write("src/lib.rs", "");

    println!("Approved by rule, median of 401 in turn");
    for command in ["ls -la src", "git status", "cat src/lib.rs | grep -n fn | head -5"] {
        write_payload(&scratch, "assent.json", "PermissionRequest", command);
        write_payload(&scratch, "peer.json", "PreToolUse", command);
        let mut times = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..401 {
            times[0].push(timed(prepared(&scratch, ASSENT, &["hook", "claude-code"], "assent.json"), "allow"));
            times[1].push(timed(prepared(&scratch, "/bin/true", &[], "peer.json"), ""));
            times[2].push(
                peer.as_ref().map_or(Duration::ZERO, |peer| timed(prepared(&scratch, peer, &[], "peer.json"), "allow")),
            );
        }
        let [own, empty, other] = times.map(median);
        let beside = peer.as_ref().map(|_| format!(", peer {other:.2?}, ratio {:.2}", own.div_duration_f64(other)));
        println!("  {command:40}{own:.2?}, an empty process {empty:.2?}{}", beside.unwrap_or_default());
    }

    write_payload(&scratch, "assent.json", "PostToolUse", "ls");
    let news = || prepared(&scratch, ASSENT, &["hook", "claude-code"], "assent.json");
    println!("{:48}{}", "After a tool, with no news", process(101, news, ""));

    println!("With a model, median of 21");
    write_payload(&scratch, "assent.json", "PermissionRequest", WAITING);
    for host in ["claude-code", "codex", "dsh"] {
        for (name, turns, lines) in
            [("no text to count", 30, 1), ("ordinary", 30, 40), ("ten times", 300, 40), ("large", 5200, 40)]
        {
            let (file, log) = if host == "dsh" {
                ("dsh.json", dsh_lines(&scratch, turns, lines))
            } else {
                ("log.jsonl", log(host, turns, lines))
            };
            scratch.write(scratch.home.join(file), &log);
            let hook = || prepared(&scratch, ASSENT, &["hook", host], if host == "dsh" { file } else { "assent.json" });
            println!("  {host:12}{name:18}{:6.1} MB of log{}", log.len() as f64 / 1e6, process(21, hook, "allow"));
        }
    }
}
