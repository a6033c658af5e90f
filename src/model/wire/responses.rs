//! OpenAI Responses, the only API on which OpenAI's newer models call tools while reasoning.

use serde_json::{Value, json};

use super::{Lenient, cache_key, joined, of_type, system_part, unfinished};
use crate::Usage;
use crate::config::{Route, Vendor};
use crate::model::{Conversation, Message, ModelError, Part, Reply, ToolCall, ToolSpec};

pub fn encode(vendor: Option<Vendor>, route: &Route, conversation: &Conversation) -> Value {
    let breakpoints = caches_by_breakpoint(&route.model);
    let part = |part: &Part| match part.ends_prefix {
        true => json!({"type": "input_text", "text": part.text, "prompt_cache_breakpoint": {"mode": "explicit"}}),
        false => json!({"type": "input_text", "text": part.text}),
    };
    let message = |role: &str, parts: &[Part]| {
        let content: Value = if breakpoints { parts.iter().map(part).collect() } else { joined(parts).into() };
        json!({"role": role, "content": content})
    };
    let mut input = vec![message("developer", &system_part(conversation))];
    for next in &conversation.messages {
        match next {
            Message::User(parts) => input.push(message("user", parts)),
            Message::Assistant(reply) => input.extend_from_slice(reply.raw.list("")),
            Message::ToolResults(results) => input.extend(
                results
                    .iter()
                    .map(|result| json!({"type": "function_call_output", "call_id": result.id, "output": result.text})),
            ),
        }
    }
    // Strict mode, the default here, cannot express an optional argument.
    let tool = |tool: &ToolSpec| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false});
    json!({
        "model": route.model,
        "tools": conversation.tools.iter().map(tool).collect::<Value>(),
        "input": input,
        "max_output_tokens": conversation.max_output_tokens,
        "reasoning": route.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "truncation": "disabled",
        "prompt_cache_key": (breakpoints || vendor == Some(Vendor::OpenAi)).then(|| cache_key(conversation)),
        // The automatic breakpoint would pay to cache a tail that no later review shares.
        "prompt_cache_options": (breakpoints && conversation.listener.is_none()).then(|| json!({"mode": "explicit"})),
        "stream": conversation.listener.as_ref().map(|_| true),
    })
}

pub fn decode(body: &Value) -> Result<Reply, ModelError> {
    match (body.text("/status"), body.text("/incomplete_details/reason")) {
        ("completed", _) => {}
        (reason, "") | (_, reason) => return Err(unfinished(reason)),
    }
    let output = body.list("/output");
    let parts = |kind| of_type(output, "message").flat_map(move |message| of_type(message.list("/content"), kind));
    if parts("refusal").next().is_some() {
        return Err(unfinished("refusal"));
    }
    let call = |item: &Value| ToolCall {
        id: item.text("/call_id").into(),
        name: item.text("/name").into(),
        arguments: item.arguments("/arguments"),
    };
    Ok(Reply {
        text: parts("output_text").map(|part| part.text("/text")).collect(),
        calls: of_type(output, "function_call").map(call).collect(),
        raw: output.into(),
        ..Reply::default()
    })
}

pub fn usage(body: &Value) -> Usage {
    Usage {
        input_tokens: body.count("/usage/input_tokens"),
        cached_tokens: body.count("/usage/input_tokens_details/cached_tokens"),
        output_tokens: body.count("/usage/output_tokens"),
        ..Usage::default()
    }
}

/// GPT-5.6 and later cache only at breakpoints. Earlier models reject them.
fn caches_by_breakpoint(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()).unwrap_or_default();
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= (5, 6)
}
