//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Lenient, marked_blocks, of_type, system_part, unfinished};
use crate::Usage;
use crate::config::Route;
use crate::model::{Conversation, Message, ModelError, Reply, ToolCall, ToolResult, ToolSpec};

pub fn encode(route: &Route, conversation: &Conversation) -> Value {
    let tool =
        |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
    let result = |result: &ToolResult| json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text});
    let message = |message: &Message| match message {
        Message::User(parts) => Some(json!({"role": "user", "content": marked_blocks(parts)})),
        // The API sends empty messages, but refuses to take one back.
        Message::Assistant(reply) if reply.raw.list("").is_empty() => None,
        Message::Assistant(reply) => Some(json!({"role": "assistant", "content": reply.raw})),
        Message::ToolResults(results) => {
            Some(json!({"role": "user", "content": results.iter().map(result).collect::<Value>()}))
        }
    };
    json!({
        "model": route.model,
        "tools": conversation.tools.iter().map(tool).collect::<Value>(),
        "system": marked_blocks(&system_part(conversation)),
        "messages": conversation.messages.iter().filter_map(message).collect::<Value>(),
        "max_tokens": conversation.max_output_tokens,
        "stream": conversation.listener.as_ref().map(|_| true),
        "cache_control": conversation.listener.as_ref().map(|_| json!({"type": "ephemeral"})),
        "output_config": route.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
    })
}

pub fn decode(body: &Value) -> Result<Reply, ModelError> {
    let reason = body.text("/stop_reason");
    if !matches!(reason, "end_turn" | "tool_use") {
        return Err(unfinished(reason));
    }
    let call = |block: &Value| ToolCall {
        id: block.text("/id").into(),
        name: block.text("/name").into(),
        arguments: block.arguments("/input"),
    };
    Ok(Reply {
        text: of_type(body.list("/content"), "text").map(|block| block.text("/text")).collect(),
        calls: of_type(body.list("/content"), "tool_use").map(call).collect(),
        raw: body.at("/content").clone(),
        ..Reply::default()
    })
}

/// Here alone, `input_tokens` leaves out what was read from the cache or written to it.
pub fn usage(body: &Value) -> Usage {
    let cached_tokens = body.count("/usage/cache_read_input_tokens");
    let fresh = [body.count("/usage/input_tokens"), body.count("/usage/cache_creation_input_tokens")];
    Usage {
        input_tokens: fresh.into_iter().fold(cached_tokens, u32::saturating_add),
        cached_tokens,
        output_tokens: body.count("/usage/output_tokens"),
        ..Usage::default()
    }
}
