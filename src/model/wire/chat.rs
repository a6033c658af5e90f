//! OpenAI Chat Completions, as DeepSeek, Gemini, OpenRouter, vLLM and llama.cpp speak it.

use serde_json::{Value, json};

use super::{Lenient, cache_key, joined, marked_blocks, of_type, system_part, unfinished};
use crate::Usage;
use crate::config::{Route, Vendor};
use crate::model::{Conversation, Message, ModelError, Part, Reply, ToolCall, ToolResult};

pub fn encode(vendor: Option<Vendor>, route: &Route, conversation: &Conversation) -> Value {
    let (openai, openrouter) = (vendor == Some(Vendor::OpenAi), vendor == Some(Vendor::OpenRouter));
    let needs_markers = openrouter && route.model.starts_with("anthropic/");
    let content = |parts: &[Part]| if needs_markers { marked_blocks(parts) } else { joined(parts).into() };
    let result = |result: &ToolResult| json!({"role": "tool", "tool_call_id": result.id, "content": result.text});
    let (effort, is_live) = (route.reasoning_effort.as_ref(), conversation.listener.is_some());
    json!({
        "model": route.model,
        "tools": tools(conversation),
        "messages": messages(conversation, content, result),
        "max_tokens": (!openai).then_some(conversation.max_output_tokens),
        "max_completion_tokens": openai.then_some(conversation.max_output_tokens),
        "reasoning_effort": effort.filter(|_| !openrouter),
        "reasoning": effort.filter(|_| openrouter).map(|effort| json!({"effort": effort})),
        "stream": is_live.then_some(true),
        "stream_options": is_live.then(|| json!({"include_usage": true})),
        "cache_control": (is_live && needs_markers).then(|| json!({"type": "ephemeral"})),
        "prompt_cache_key": openai.then(|| cache_key(conversation)),
        "session_id": openrouter.then(|| cache_key(conversation)),
        // Left on, OpenRouter cuts the middle of a prompt that does not fit.
        "plugins": openrouter.then(|| json!([{"id": "context-compression", "enabled": false}])),
    })
}

pub fn decode(body: &Value) -> Result<Reply, ModelError> {
    let message = body.at("/choices/0/message");
    match body.text("/choices/0/finish_reason") {
        _ if !message.is_object() => Err(ModelError::new("the provider's reply holds no message; check `api`")),
        _ if !message.text("/refusal").is_empty() => Err(unfinished("refusal")),
        "stop" | "tool_calls" => Ok(reply(message)),
        reason => Err(unfinished(reason)),
    }
}

pub fn usage(body: &Value) -> Usage {
    let cached = ["/usage/prompt_tokens_details/cached_tokens", "/usage/prompt_cache_hit_tokens", "/timings/cache_n"];
    Usage {
        input_tokens: body.count("/usage/prompt_tokens"),
        cached_tokens: cached.map(|pointer| body.count(pointer)).into_iter().max().unwrap_or(0),
        output_tokens: body.count("/usage/completion_tokens"),
        ..Usage::default()
    }
}

pub fn tools(conversation: &Conversation) -> Value {
    conversation.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}

pub fn messages(
    conversation: &Conversation,
    content: impl Fn(&[Part]) -> Value,
    result: impl Fn(&ToolResult) -> Value,
) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": content(&system_part(conversation))})];
    for message in &conversation.messages {
        match message {
            Message::User(parts) => messages.push(json!({"role": "user", "content": content(parts)})),
            Message::Assistant(reply) => messages.push(reply.raw.clone()),
            Message::ToolResults(results) => messages.extend(results.iter().map(&result)),
        }
    }
    messages
}

pub fn reply(message: &Value) -> Reply {
    let call = |call: &Value| ToolCall {
        id: call.text("/id").into(),
        name: call.text("/function/name").into(),
        arguments: call.arguments("/function/arguments"),
    };
    let calls: Vec<ToolCall> = message.list("/tool_calls").iter().map(call).collect();
    let parts = of_type(message.list("/content"), "text").map(|part| part.text("/text"));
    let mut raw = message.clone();
    // Servers send a message with neither content nor calls, but refuse to take one back.
    if let Some(fields) = raw.as_object_mut().filter(|_| calls.is_empty() && message.at("/content").is_null()) {
        fields.insert("content".into(), "".into());
    }
    Reply { text: parts.chain([message.text("/content")]).collect(), calls, raw, ..Reply::default() }
}
