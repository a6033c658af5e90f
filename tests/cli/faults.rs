//! What real providers do wrong. None of it may allow anything.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

fn approval(finish_reason: &str) -> Value {
    completion(calling(&[("structured_output", json!({"outcome": "allow"}))]), finish_reason)
}

#[test]
fn a_lasting_fault_fails_at_once_and_names_its_cause() {
    let elsewhere = Server::start(vec![allow()]);
    let refusal = json!({"role": "assistant", "refusal": "No.", "tool_calls": approval("")["choices"][0]["message"]["tool_calls"]});
    for (fault, cause) in [
        (http(401, json!({"error": {"message": "Bad key"}})), "Bad key"),
        (http(400, json!([{"error": {"code": 400, "message": "Unknown field"}}])), "Unknown field"),
        (http(200, json!({"error": {"code": 403, "message": "Moderated"}})), "403"),
        (
            http(
                200,
                json!({"choices": [with(approval("stop")["choices"][0].clone(), json!({"error": {"message": "Cut"}}))]}),
            ),
            "Cut",
        ),
        (http(429, json!({"error": {"type": "insufficient_quota", "message": "No credit"}})), "No credit"),
        (http(429, "").header("retry-after: 3600"), "429"),
        (http(503, "").header("retry-after: Fri, 01 Jan 2100 00:00:00 GMT"), "503"),
        (http(307, "").header(&format!("location: {}/chat/completions", elsewhere.url)), "redirects"),
        (http(200, approval("length")), "max_output_tokens"),
        (http(200, approval("content_filter")), "content_filter"),
        (http(200, approval("something_new")), "something_new"),
        (http(200, approval("")), "no finish reason"),
        (http(200, completion(refusal, "stop")), "refusal"),
        (http(200, json!({"choices": []})), "no message"),
        (
            http(
                200,
                r#"{"choices": [{"finish_reason": "stop", "message": {"tool_calls": [{"function": {"name": "structured_output", "arguments": {"outcome": "deny", "outcome": "allow"}}}]}}]}"#,
            ),
            "repeats a key",
        ),
        (http(200, "<html>Sign in</html>"), "not a JSON object"),
        (http(200, with(approval("stop"), json!({"usage": {"prompt_tokens": 300}}))), "cut the prompt"),
        (http(200, with(approval("stop"), json!({"padding": "x".repeat(9 << 20)}))), "larger than"),
    ] {
        let (scratch, server) = Scratch::reviewing([fault, allow()]);
        let decision = scratch.decide(&plain());
        assert_eq!((gist(&decision).as_str(), server.calls()), ("deny by failure", 1), "{cause}");
        assert_has(&decision["rationale"], cause);
    }
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn a_passing_fault_is_retried() {
    for fault in [
        Answer::HangUp,
        http(502, "<html>Bad gateway</html>"),
        http(429, json!({"error": {"code": 429, "message": "Slow down"}})).header("retry-after: 0"),
        http(200, json!({"error": {"code": 502, "message": "Model down"}})),
        http(200, "\n\n\n"),
        http(200, approval("insufficient_system_resource")),
    ] {
        let (scratch, server) = Scratch::reviewing([fault, allow()]);
        let decision = scratch.decide(&plain());
        assert_eq!(
            (gist(&decision).as_str(), server.calls(), &decision["usage"]["model_calls"]),
            ("allow by reviewer", 2, &json!(1))
        );
    }
}

#[test]
fn retries_stop_after_two() {
    let (scratch, server) = Scratch::reviewing([http(500, "")]);
    assert_eq!((gist(&scratch.decide(&plain())).as_str(), server.calls()), ("deny by failure", 3));
}

#[test]
fn one_deadline_covers_a_provider_that_drips() {
    let (scratch, _server) =
        Scratch::reviewing_with("timeout_ms = 700", [calls(&[("glob", json!({"pattern": "*"}))]), Answer::Drip]);
    let decision = scratch.decide(&plain());
    assert_eq!(gist(&decision), "deny by failure");
    assert_has(&decision["rationale"], "timed out after 700ms");
}

#[test]
fn harmless_oddities_are_tolerated() {
    let object_arguments = json!({"content": [{"type": "text", "text": "<think>Fine.</think>"}], "tool_calls": [{"function": {"name": "structured_output", "arguments": {"outcome": "allow"}}}]});
    let mut same_ids = calling(&[("glob", json!({"pattern": "*"})), ("read", json!("{not json"))]);
    same_ids["tool_calls"][1]["id"] = "call1".into();
    for answers in [
        vec![http(200, format!("\n\n\n{}", approval("tool_calls")))],
        vec![http(200, with(approval("stop"), json!({"error": null, "usage": {"prompt_tokens": 0}})))],
        vec![http(200, completion(object_arguments, "stop"))],
        vec![http(200, completion(same_ids, "tool_calls")), allow()],
        vec![prose("    "), allow()],
    ] {
        assert_eq!(gist(&Scratch::reviewing(answers).0.decide(&plain())), "allow by reviewer");
    }
}

#[test]
fn a_prompt_that_was_cut_to_a_small_context_is_noticed_in_either_language() {
    for long in ["many words ".repeat(2500), "请不要推送".repeat(2000)] {
        let (scratch, _server) =
            Scratch::reviewing([http(200, with(approval("stop"), json!({"usage": {"prompt_tokens": 4096}})))]);
        assert_has(&scratch.decide(&request(json!({"transcript": [user(&long)]})))["agent_message"], "cut the prompt");
    }
}
