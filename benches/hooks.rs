//! Whole hook processes, with the ledger write: `cargo bench --bench hooks -- [PEER]`.
//!
//! PEER is another approval hook's program, such as `rippy`. It gets the same payload, in turn with Assent.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark fails by panicking")]
#![expect(dead_code, reason = "it shares the tests' harness, and needs only part of it")]

#[path = "../tests/cli/harness.rs"]
mod harness;
#[path = "../tests/cli/server.rs"]
mod server;

use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use harness::{Scratch, finish, stream};
use serde_json::{Value, json};

const ASSENT: &str = env!("CARGO_BIN_EXE_assent");
const WAITING: &str = "npm install left-pad";

fn prepared(scratch: &Scratch, program: &str, arguments: &[&str], payload: &str) -> Command {
    let mut command = scratch.command(program);
    command.args(arguments).stdin(File::open(scratch.home.join(payload)).unwrap());
    command
}

fn timed(mut command: Command, expected: &str) -> Duration {
    let began = Instant::now();
    let output = finish(command.spawn().unwrap());
    let took = began.elapsed();
    assert!(output.stdout.contains(expected), "{command:?}: {}{}", output.stdout, output.stderr);
    took
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

fn peak_megabytes(mut command: Command) -> usize {
    let mut child = command.spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        peak = peak.max(kilobytes.unwrap_or(0));
    }
    peak / 1000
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

fn main() {
    let peer = std::env::args().skip(1).find(|argument| argument != "--bench");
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

    println!("With a model that answers at once, median of 21");
    write_payload(&scratch, "assent.json", "PermissionRequest", WAITING);
    for host in ["claude-code", "codex"] {
        for (name, turns, lines) in [("no text to count", 30, 1), ("ordinary", 30, 40), ("large", 5200, 40)] {
            let log = log(host, turns, lines);
            scratch.write("../log.jsonl", &log);
            let hook = || prepared(&scratch, ASSENT, &["hook", host], "assent.json");
            let time = median((0..21).map(|_| timed(hook(), "allow")).collect());
            println!(
                "  {host:12}{name:18}{:6.1} MB of log{time:>10.1?}{:5} MB",
                log.len() as f64 / 1e6,
                peak_megabytes(hook())
            );
        }
    }
}
