//! The four wire formats. Each turns a conversation into a body, and a body into a reply.
//!
//! None forces a tool choice or sets a temperature: current reasoning models reject both.
//! Envelopes are read leniently, since servers differ; the verdict inside is checked strictly later.

mod chat;
mod messages;
mod ollama;
mod responses;
pub(super) mod stream;

use serde_json::{Value, json};

use super::{Conversation, ModelError, Part, Reply};
use crate::config::{Api, Provider, Route};
use crate::json::Lenient;
use crate::text::{clip, digest};

pub(super) fn encode(provider: &Provider, route: &Route, conversation: &Conversation) -> Value {
    let mut body = match provider.api {
        Api::Chat => chat::encode(provider.vendor, route, conversation),
        Api::Responses => responses::encode(provider.vendor, route, conversation),
        Api::Messages => messages::encode(route, conversation),
        Api::Ollama => ollama::encode(route, conversation),
    };
    // The formats write `null` for a setting that must not be sent.
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

pub(super) fn decode(api: Api, body: &Value) -> Result<Reply, ModelError> {
    let (reply, usage) = match api {
        Api::Chat => (chat::decode(body), chat::usage(body)),
        Api::Responses => (responses::decode(body), responses::usage(body)),
        Api::Messages => (messages::decode(body), messages::usage(body)),
        Api::Ollama => (ollama::decode(body), ollama::usage(body)),
    };
    reply.map(|reply| Reply { usage, ..reply }).map_err(|error| ModelError { usage, ..error })
}

fn of_type<'a>(items: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items.iter().filter(move |item| item.text("/type") == kind)
}

fn joined(parts: &[Part]) -> String {
    parts.iter().map(|part| part.text.as_str()).collect()
}

/// Text blocks with Anthropic's cache markers, which OpenRouter passes on.
fn marked_blocks(parts: &[Part]) -> Value {
    let block = |part: &Part| match part.ends_prefix {
        true => json!({"type": "text", "text": part.text, "cache_control": {"type": "ephemeral"}}),
        false => json!({"type": "text", "text": part.text}),
    };
    parts.iter().map(block).collect()
}

fn system_part(conversation: &Conversation) -> [Part; 1] {
    [Part { text: conversation.system.clone(), ends_prefix: true }]
}

/// Sends every review of one profile to the same cache.
fn cache_key(conversation: &Conversation) -> String {
    format!("assent-{}", digest(conversation.system.as_str().into()))
}

/// A reply that stopped for `reason` is no verdict, even if what arrived happens to parse.
fn unfinished(reason: &str) -> ModelError {
    let message = format!("the model did not finish its reply ({})", clip(reason, 60));
    match reason {
        "insufficient_system_resource" | "aborted" | "error" => ModelError::passing(message),
        "length" | "max_tokens" | "max_output_tokens" => ModelError::new(message + "; raise `max_output_tokens`"),
        "" => ModelError::new("the provider's reply has no finish reason; check `api`"),
        _ => ModelError::new(message),
    }
}
