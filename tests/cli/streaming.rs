//! The runner's streamed replies in each wire format, scripted from the providers' documentation.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

/// The first reply says "One two." in two pieces and calls `echo hi`. Returns the request that follows it.
fn second_request(api: &str, first: Answer) -> Value {
    let (mut scratch, server) = (Scratch::new(), Server::start(vec![first]));
    scratch.environment.push(("PATH", "/usr/bin:/bin".into()));
    scratch.configure(&format!("providers.own = {{ api = '{api}', base_url = '{}' }}", server.url));
    let output = scratch.run(&["run", "--json", "--provider=own", "--model=m", "--max-steps=2", "go"], "");
    let events = output.json_lines();
    let texts = |kind: &str| -> Vec<_> {
        events.iter().filter(|event| event["type"] == kind).map(|event| &event["text"]).collect()
    };
    assert_eq!(texts("text")[..2], ["One ", "two."], "{}", output.stdout);
    assert_eq!((texts("message")[0], texts("tool_result")[0]), (&json!("One two."), &json!("hi")));
    assert_eq!(events.last().unwrap()["usage"]["output_tokens"], 14);
    let body = server.seen().pop().unwrap().body;
    assert_eq!(body["stream"], true);
    body
}

#[test]
fn chat() {
    let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
    let reply = events(&[
        delta(json!({"role": "assistant", "reasoning_content": "Hm, "})),
        delta(json!({"reasoning_content": "yes.", "content": "One "})),
        delta(
            json!({"content": "two.", "tool_calls": [{"index": 0, "id": "c", "type": "function", "function": {"name": "bash", "arguments": "{\"command\":"}}]}),
        ),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": "\"echo hi\"}"}}]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 3000, "completion_tokens": 7}}),
    ]);
    assert_has(second_request("chat", reply), r#""reasoning_content":"Hm, yes.""#);
}

#[test]
fn responses() {
    let output = json!([
        {"type": "reasoning", "encrypted_content": "sealed"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "One two."}]},
        {"type": "function_call", "call_id": "c", "name": "bash", "arguments": "{\"command\":\"echo hi\"}"},
    ]);
    let reply = events(&[
        json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
        json!({"type": "response.output_text.delta", "delta": "One "}),
        json!({"type": "response.output_text.delta", "delta": "two."}),
        json!({"type": "response.completed", "response": {"status": "completed", "output": output, "usage": {"input_tokens": 3000, "output_tokens": 7}}}),
    ]);
    assert_has(second_request("responses", reply), "sealed");
}

#[test]
fn messages() {
    let start = |block: Value| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta: Value| json!({"type": "content_block_delta", "delta": delta});
    let reply = events(&[
        json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 3000, "output_tokens": 1}}}),
        start(json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "Hm."})),
        delta(json!({"type": "signature_delta", "signature": "signed"})),
        start(json!({"type": "text", "text": ""})),
        delta(json!({"type": "text_delta", "text": "One "})),
        delta(json!({"type": "text_delta", "text": "two."})),
        start(json!({"type": "tool_use", "id": "c", "name": "bash", "input": {}})),
        delta(json!({"type": "input_json_delta", "partial_json": "{\"command\":"})),
        delta(json!({"type": "input_json_delta", "partial_json": "\"echo hi\"}"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}}),
    ]);
    assert_has(second_request("messages", reply), r#"{"type":"thinking","thinking":"Hm.","signature":"signed"}"#);
}

#[test]
fn ollama() {
    let call = json!([{"function": {"name": "bash", "arguments": {"command": "echo hi"}}}]);
    let lines = stream(&[
        json!({"message": {"role": "assistant", "content": "One "}, "done": false}),
        json!({"message": {"role": "assistant", "content": "two.", "tool_calls": call}, "done": false}),
        json!({"message": {"role": "assistant", "content": ""}, "done_reason": "stop", "prompt_eval_count": 3000, "eval_count": 7}),
    ]);
    assert_has(
        second_request("ollama", http(200, lines).header("content-type: application/x-ndjson")),
        r#""tool_name":"bash""#,
    );
}

#[test]
fn a_call_from_a_stream_that_breaks_off_does_not_run() {
    let call = json!({"index": 0, "id": "c", "function": {"name": "bash", "arguments": "{\"command\":\"touch new\"}"}});
    let (scratch, ..) =
        Scratch::running([events(&[json!({"choices": [{"delta": {"tool_calls": [call]}}]})])], [deny()]);
    assert_eq!((scratch.run(&["run", "go"], "").code, scratch.has("new")), (1, false));
}
