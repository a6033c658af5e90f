//! Puts a streamed reply back together into the body that would have come whole, so that each
//! format is decoded in one place.

use serde_json::{Map, Value, json};

use crate::config::Api;
use crate::json::Lenient;

/// Servers repeat these in every piece. All other text is a continuation.
const WHOLE_FIELDS: [&str; 6] = ["role", "id", "type", "name", "format", "thought_signature"];

pub(in crate::model) struct Assembly {
    api: Api,
    /// What is said about the reply: its usage, and why it ended.
    envelope: Map<String, Value>,
    message: Value,
    /// Tool calls, or Anthropic's content blocks.
    items: Vec<Value>,
}

impl Assembly {
    pub fn new(api: Api) -> Self {
        Self { api, envelope: Map::new(), message: json!({}), items: Vec::new() }
    }

    /// Takes the next event, and returns the text that it says aloud.
    pub fn add<'a>(&mut self, event: &'a Value) -> &'a str {
        match (self.api, event.text("/type")) {
            (Api::Chat, _) => {
                self.note(event);
                self.note(event.at("/choices/0"));
                self.add_to_message(event.at("/choices/0/delta"))
            }
            (Api::Ollama, _) => {
                self.note(event);
                self.add_to_message(event.at("/message"))
            }
            (Api::Responses, "response.output_text.delta") => event.text("/delta"),
            (Api::Responses, _) => {
                self.note(event.at("/response"));
                ""
            }
            (Api::Messages, kind) => self.add_to_blocks(kind, event),
        }
    }

    pub fn finish(self) -> Value {
        let Self { api, mut envelope, mut message, mut items } = self;
        items.iter_mut().filter_map(Value::as_object_mut).for_each(close);
        if api == Api::Messages {
            envelope.insert("content".into(), items.into());
        } else if api != Api::Responses {
            let calls = (!items.is_empty()).then_some(items);
            continue_with(&mut message, &json!({"role": "assistant", "tool_calls": calls}));
            let choice = json!({"message": message, "finish_reason": envelope.get("finish_reason")});
            envelope.extend([("choices".into(), json!([choice])), ("message".into(), message)]);
        }
        envelope.into()
    }

    fn note(&mut self, fields: &Value) {
        self.envelope.extend(set_fields(fields).map(|(name, value)| (name.clone(), value.clone())));
    }

    fn add_to_message<'a>(&mut self, delta: &'a Value) -> &'a str {
        let rest = set_fields(delta).filter(|(name, _)| *name != "tool_calls");
        continue_with(&mut self.message, &rest.map(|(name, value)| (name.clone(), value.clone())).collect());
        for piece in delta.list("/tool_calls") {
            // Some servers number every call 0, and Ollama sends each one whole.
            let is_continued = |call: &&mut Value| {
                self.api == Api::Chat
                    && call.at("/index") == piece.at("/index")
                    && ["", call.text("/id")].contains(&piece.text("/id"))
            };
            match self.items.iter_mut().rfind(is_continued) {
                Some(call) => continue_with(call, piece),
                None => self.items.push(piece.clone()),
            }
        }
        delta.text("/content")
    }

    fn add_to_blocks<'a>(&mut self, kind: &str, event: &'a Value) -> &'a str {
        match kind {
            "message_start" => self.note(event.at("/message")),
            "content_block_start" => self.items.push(event.at("/content_block").clone()),
            "content_block_delta" => {
                let rest = set_fields(event.at("/delta")).filter(|(name, _)| *name != "type");
                let rest = rest.map(|(name, value)| (name.clone(), value.clone())).collect();
                self.items.last_mut().into_iter().for_each(|block| continue_with(block, &rest));
            }
            "message_delta" => {
                self.note(event.at("/delta"));
                continue_with(self.envelope.entry("usage").or_insert(Value::Null), event.at("/usage"));
            }
            _ => {}
        }
        event.text("/delta/text")
    }
}

fn set_fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
}

/// Text and lists grow, and numbers are replaced.
fn continue_with(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
        (Value::Object(fields), Value::Object(_)) => {
            for (name, more) in set_fields(piece) {
                let field = fields.entry(name).or_insert(Value::Null);
                if !WHOLE_FIELDS.contains(&name.as_str()) || field.text("").is_empty() {
                    continue_with(field, more);
                }
            }
        }
        (whole, piece) => *whole = piece.clone(),
    }
}

/// Takes off what only a stream has.
fn close(item: &mut Map<String, Value>) {
    item.shift_remove("index");
    if let Some(Value::String(input)) = item.shift_remove("partial_json").filter(|input| input != "") {
        // A broken input must still be an object when it is sent back.
        item.insert("input".into(), serde_json::from_str(&input).unwrap_or(json!({"invalid_json": input})));
    }
}
