//! What a provider's cache cannot cover: the prompt bytes after the prefix shared with the review
//! before. `cargo test cost -- --nocapture` prints the figures.

use serde_json::{Value, json};

use crate::harness::*;

/// The median over a conversation in which `step` adds to the transcript before each approval.
fn fresh_bytes(name: &str, approvals: usize, step: impl Fn(usize) -> Vec<Value>) -> usize {
    let mut transcript = vec![user("Build the project, and fix what fails.")];
    let mut requests = Vec::new();
    let mut newest_lines = Vec::new();
    for number in 0..approvals {
        transcript.extend(step(number));
        newest_lines.push(transcript.last().unwrap()["text"].as_str().unwrap().lines().last().unwrap().to_owned());
        let (id, command) = (format!("call_approval_{number}"), format!("touch ../shared/marker-{number}"));
        requests.push(with(
            bash(&command),
            json!({
                "session": "0d9c1c1e-51a4-4c53-9d7e-3f1f0c6b7a55", "turn": number, "call_id": id,
                "permissions": {"sandbox": "workspace-write"},
                "system": "You are a careful coding agent. ".repeat(220),
                "instructions": [{"path": "AGENTS.md", "text": "Keep changes small, and test them. ".repeat(50)}],
                "transcript": transcript,
            }),
        ));
        transcript.extend(exchange(&id, "bash", json!({"command": command}), "exit 0"));
    }
    let bodies = Scratch::new().run(&["review", "--json", "--dry-run"], stream(&requests)).json_lines();
    let text = |body: &Value, index: usize| body["messages"][index]["content"].as_str().unwrap().to_owned();
    let prompts: Vec<String> =
        bodies.iter().map(|body| body["tools"].to_string() + &text(body, 0) + &text(body, 1)).collect();
    assert_eq!(prompts.len(), approvals);
    prompts.iter().zip(&newest_lines).for_each(|(prompt, line)| assert_has(prompt, line));
    let after_prefix =
        |pair: &[String]| pair[1].len() - pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
    let mut fresh: Vec<usize> = prompts.windows(2).map(after_prefix).collect();
    fresh.sort_unstable();
    println!("{name}: median {} bytes, worst {}", fresh[fresh.len() / 2], fresh[fresh.len() - 1]);
    fresh[fresh.len() / 2]
}

#[test]
fn ten_approvals_after_noisy_commands() {
    let commands = |number: usize| {
        let command = |index: usize| {
            let output: String =
                (1..=100).map(|line| format!("step {number}.{index} line {line} of ordinary build output\n")).collect();
            exchange(
                &format!("call_{number}_{index}"),
                "bash",
                json!({"command": format!("./build.sh --step {number}.{index} --verbose")}),
                &output,
            )
        };
        (0..3).flat_map(command).collect()
    };
    assert!(fresh_bytes("10 approvals", 10, commands) <= 5100);
}

#[test]
fn sixty_turns_of_reading() {
    let turn = |number: usize| {
        let read = |index: usize| {
            let lines: String = (1..=40)
                .map(|line| format!("{line}: let value_{number}_{index} = compute(input, {line}); // as before\n"))
                .collect();
            let [call, result] = exchange(
                &format!("call_{number}_{index}"),
                "read",
                json!({"file_path": format!("src/module_{number}/part_{index}.rs")}),
                &lines,
            );
            [
                assistant(&format!(
                    "Part {index} of module {number} may hold the cause. I will read it before I change anything."
                )),
                call,
                result,
            ]
        };
        let message =
            format!("Turn {number:02}. {}", "Please look at the next module, and tell me what you find. ".repeat(5));
        [user(&message)].into_iter().chain((0..8).flat_map(read)).collect()
    };
    assert!(fresh_bytes("60 turns", 60, turn) <= 7800);
}

#[test]
fn the_policy_and_tools_stay_near_two_thousand_tokens() {
    let body = Scratch::new().run(&["review", "--json", "--dry-run"], plain().to_string()).json();
    let prefix = body["tools"].to_string() + body["messages"][0]["content"].as_str().unwrap();
    let tokens = tiktoken_rs::cl100k_base_singleton().encode_ordinary(&prefix).len();
    println!("policy and tools: {tokens} tokens");
    assert!(tokens <= 2100);
}
