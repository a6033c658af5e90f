//! The four wire formats. The replies are scripted from each provider's documentation.

use serde_json::{Value, json};

use crate::harness::*;
use crate::server::*;

const KEYS: [&str; 6] = [
    "DEEPSEEK_API_KEY",
    "OPENAI_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_ORG_ID",
    "ANTHROPIC_API_KEY",
    "OPENROUTER_API_KEY",
];

/// Reviews with a built-in provider moved to loopback, while every provider's key is set.
fn review(provider: &str, model: &str, bodies: &[Value]) -> (Value, Vec<Seen>) {
    let (mut scratch, server) = (Scratch::new(), Server::start(bodies.iter().map(|body| http(200, body)).collect()));
    scratch.environment = KEYS.map(|name| (name, format!("made-up-{}\n", name.to_lowercase()))).into();
    scratch.environment.push(("HTTP_PROXY", "http://127.0.0.1:1".into()));
    scratch.write("notes.txt", "Look here.");
    scratch.configure(&format!(
        "providers.{provider}.base_url = '{}/'\n[profiles.auto-approve]\nprovider = '{provider}'\nmodel = '{model}'\nreasoning_effort = 'high'",
        server.url
    ));
    let decision = scratch.decide(&request(json!({"system": "Be brief.", "transcript": [user("Go.")]})));
    assert_eq!(gist(&decision), "allow by reviewer", "{decision}");
    for seen in server.seen() {
        assert_eq!(
            seen.head.matches("made-up-").count(),
            usize::from(KEYS.contains(&&*format!("{}_API_KEY", provider.to_uppercase())))
        );
        assert!(seen.body.get("tool_choice").is_none() && seen.body.get("temperature").is_none());
    }
    (decision, server.seen())
}

fn chat_allow() -> Value {
    completion(calling(&[("structured_output", json!({"outcome": "allow"}))]), "tool_calls")
}

fn keys(body: &Value) -> Vec<&str> {
    body.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn chat_sends_reasoning_fields_back_untouched() {
    let mut look = with(
        calling(&[("read", json!({"file_path": "notes.txt"}))]),
        json!({"reasoning_content": "", "reasoning_details": [{"data": "x"}]}),
    );
    look["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "sig"}});
    let usage = json!({"usage": {"prompt_tokens": 2500, "prompt_cache_hit_tokens": 2000, "completion_tokens": 30}});
    let (decision, seen) = review(
        "deepseek",
        "deepseek-flash",
        &[with(completion(look.clone(), "tool_calls"), usage.clone()), with(chat_allow(), usage)],
    );
    assert_has(&seen[0].head, "post /chat/completions ");
    assert_has(&seen[0].head, "authorization: bearer made-up-deepseek_api_key");
    assert_eq!(keys(&seen[0].body), ["model", "tools", "messages", "max_tokens", "reasoning_effort"]);
    assert_eq!(seen[1].body["messages"][2], look);
    assert_eq!(seen[1].body["messages"][3]["tool_call_id"], "call1");
    assert_has(&seen[1].body["messages"][3]["content"], "Look here.");
    assert_eq!(
        decision["usage"],
        json!({"model_calls": 2, "input_tokens": 5000, "cached_tokens": 4000, "output_tokens": 60})
    );
}

#[test]
fn openrouter_is_told_not_to_cut_and_marks_the_cache_for_claude() {
    let body = &review("openrouter", "anthropic/claude-sonnet-5-5", &[chat_allow()]).1[0].body;
    assert_eq!(body["plugins"], json!([{"id": "context-compression", "enabled": false}]));
    assert_eq!(body["reasoning"], json!({"effort": "high"}));
    assert_eq!(body.to_string().matches("cache_control").count(), 4);
}

#[test]
fn responses_stores_nothing_and_replays_every_item() {
    let call = |name, arguments: Value| json!({"type": "function_call", "id": "item", "call_id": "call1", "name": name, "arguments": arguments.to_string()});
    let look =
        [json!({"type": "reasoning", "encrypted_content": "sealed"}), call("read", json!({"file_path": "notes.txt"}))];
    let usage = json!({"input_tokens": 2500, "input_tokens_details": {"cached_tokens": 2048}, "output_tokens": 9});
    let allow = json!({"status": "completed", "error": null, "output": [call("structured_output", json!({"outcome": "allow"}))], "usage": usage});
    let (decision, seen) =
        review("openai", "gpt-6.1-terra", &[json!({"status": "completed", "output": look}), allow.clone()]);
    let body = &seen[1].body;
    assert_has(&seen[0].head, "post /responses ");
    assert_eq!(
        (&body["store"], &body["truncation"], &body["tools"][0]["strict"]),
        (&json!(false), &json!("disabled"), &json!(false))
    );
    assert_eq!(body["input"].as_array().unwrap()[2..4], look);
    assert_eq!(
        (&body["input"][4]["type"], &body["input"][4]["call_id"]),
        (&json!("function_call_output"), &json!("call1"))
    );
    assert_eq!(body.to_string().matches("prompt_cache_breakpoint").count(), 4);
    assert_eq!(decision["usage"]["cached_tokens"], 2048);
    assert_lacks(&review("openai", "gpt-5.5", &[allow]).1[0].body, "prompt_cache_breakpoint");
}

#[test]
fn messages_marks_the_cache_and_replays_thinking() {
    let call = |name, input: Value| json!({"type": "tool_use", "id": "call1", "name": name, "input": input});
    let look = json!([{"type": "thinking", "thinking": "Hm.", "signature": "sig"}, call("read", json!({"file_path": "notes.txt"}))]);
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 2000, "cache_creation_input_tokens": 400, "output_tokens": 9});
    let allow = json!({"stop_reason": "tool_use", "content": [call("structured_output", json!({"outcome": "allow"}))], "usage": usage});
    let (decision, seen) =
        review("anthropic", "claude-sonnet-5-5", &[json!({"stop_reason": "tool_use", "content": look}), allow]);
    let body = &seen[1].body;
    for header in ["post /messages ", "x-api-key: made-up-anthropic_api_key", "anthropic-version: 2023-06-01"] {
        assert_has(&seen[0].head, header);
    }
    assert_eq!(keys(body), ["model", "tools", "system", "messages", "max_tokens", "output_config"]);
    assert_eq!(body["system"][0]["cache_control"], json!({"type": "ephemeral"}));
    assert_eq!(body.to_string().matches("cache_control").count(), 4);
    assert_eq!(
        (&body["messages"][1]["content"], &body["messages"][2]["content"][0]["tool_use_id"]),
        (&look, &json!("call1"))
    );
    assert_eq!((&decision["usage"]["input_tokens"], &decision["usage"]["cached_tokens"]), (&json!(2500), &json!(2000)));
}

#[test]
fn ollama_is_told_not_to_truncate() {
    let reply = |name, arguments: Value| json!({"done_reason": "stop", "message": {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": name, "arguments": arguments}}]}});
    let (_, seen) = review(
        "ollama",
        "small",
        &[reply("read", json!({"file_path": "notes.txt"})), reply("structured_output", json!({"outcome": "allow"}))],
    );
    let body = &seen[1].body;
    assert_has(&seen[0].head, "post /api/chat ");
    assert_eq!([&body["stream"], &body["truncate"], &body["shift"]], [false; 3]);
    assert_eq!((&body["options"]["num_ctx"], &body["messages"][3]["tool_name"]), (&json!(32768), &json!("read")));
}

#[test]
fn an_unfinished_reply_is_no_verdict_in_any_format() {
    let (name, input) = ("structured_output", json!({"outcome": "allow"}));
    for (api, body) in [
        (
            "responses",
            json!({"status": "incomplete", "output": [{"type": "function_call", "name": name, "arguments": input.to_string()}]}),
        ),
        (
            "messages",
            json!({"stop_reason": "max_tokens", "content": [{"type": "tool_use", "name": name, "input": input}]}),
        ),
        ("ollama", json!({"done_reason": "length", "message": calling(&[(name, input.clone())])})),
    ] {
        let (scratch, server) = (Scratch::new(), Server::start(vec![http(200, body)]));
        scratch.configure(&format!(
            "providers.own = {{ api = '{api}', base_url = '{}' }}\nagent = {{ provider = 'own', model = 'm' }}",
            server.url
        ));
        assert_has(&scratch.decide(&plain())["rationale"], "did not finish");
    }
}

#[test]
fn a_missing_key_is_named_and_an_echoed_one_is_hidden() {
    let (mut scratch, server) =
        (Scratch::new(), Server::start(vec![http(401, json!({"error": {"message": "unknown key justletters"}}))]));
    scratch.configure(&format!(
        "providers.own = {{ base_url = '{}', api_key_env = 'OWN' }}\nagent = {{ provider = 'own', model = 'm' }}",
        server.url
    ));
    assert_has(&scratch.decide(&plain())["rationale"], "OWN is not set");
    assert_eq!(server.calls(), 0);
    scratch.environment.push(("OWN", "justletters".into()));
    assert_has(&scratch.decide(&plain())["rationale"], "unknown key [redacted]");
}
