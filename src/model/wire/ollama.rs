//! Ollama's own API. Unlike its OpenAI-compatible one, it can be told not to cut the prompt.

use serde_json::{Value, json};

use super::{Lenient, chat, joined, unfinished};
use crate::Usage;
use crate::config::Route;
use crate::model::{Conversation, ModelError, Reply, ToolResult};

const MIN_CONTEXT_TOKENS: usize = 32_768;

pub fn encode(route: &Route, conversation: &Conversation) -> Value {
    let result = |result: &ToolResult| json!({"role": "tool", "tool_name": result.name, "content": result.text});
    // Each new size reloads the model, so sizes are powers of two.
    let needed = conversation.input().map(str::len).sum::<usize>() / 2 + conversation.max_output_tokens;
    json!({
        "model": route.model,
        "tools": chat::tools(conversation),
        "messages": chat::messages(conversation, |parts| joined(parts).into(), result),
        "stream": conversation.listener.is_some(),
        "truncate": false,
        "shift": false,
        "think": route.reasoning_effort.as_deref().map(|effort| if effort == "none" { json!(false) } else { json!(effort) }),
        "options": {
            "num_ctx": needed.next_power_of_two().max(MIN_CONTEXT_TOKENS),
            "num_predict": conversation.max_output_tokens,
        },
    })
}

pub fn decode(body: &Value) -> Result<Reply, ModelError> {
    match body.text("/done_reason") {
        "stop" => Ok(chat::reply(body.at("/message"))),
        reason => Err(unfinished(reason)),
    }
}

pub fn usage(body: &Value) -> Usage {
    Usage {
        input_tokens: body.count("/prompt_eval_count"),
        output_tokens: body.count("/eval_count"),
        ..Usage::default()
    }
}
