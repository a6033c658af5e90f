//! Questions to the plugin, and DSH's own model behind it.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::Usage;
use crate::bounded::Bounded;
use crate::json::Lenient;
use crate::model::{Conversation, Message, Model, ModelError, Reply, ToolCall, async_trait};

pub(super) fn ask(question: &Value) -> io::Result<Value> {
    writeln!(io::stdout(), "{question}")?;
    Bounded::new(io::stdin().lock()).parse(Some(b'\n'))
}

/// The model that the agent itself uses, through DSH's model service, so no key is needed.
pub(super) struct OwnModel(pub String);

#[async_trait]
impl Model for OwnModel {
    fn route(&self) -> String {
        format!("dsh/{}", self.0)
    }

    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let messages: Vec<Value> = conversation.messages.iter().flat_map(encode).collect();
        let options = json!({"system": conversation.system, "tools": conversation.tools, "messages": messages, "maxTokens": conversation.max_output_tokens});
        let answer = tokio::task::spawn_blocking(move || ask(&json!({"need": "model", "options": options}))).await;
        decode(
            &answer
                .map_err(io::Error::other)
                .flatten()
                .map_err(|error| ModelError::new(format!("DSH did not answer: {error}")))?,
        )
    }
}

/// The plugin adds each message's id, and the source of a user message.
fn encode(message: &Message) -> Vec<Value> {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    match message {
        Message::User(parts) => vec![
            json!({"role": "user", "content": text(&parts.iter().map(|part| part.text.as_str()).collect::<String>())}),
        ],
        Message::Assistant(reply) => vec![reply.raw.clone()],
        Message::ToolResults(results) => results
            .iter()
            .map(|result| json!({"role": "tool", "toolCallId": result.id, "content": text(&result.text)}))
            .collect(),
    }
}

fn decode(answer: &Value) -> Result<Reply, ModelError> {
    let cached_tokens = answer.count("/usage/cacheReadTokens");
    let fresh = [answer.count("/usage/inputTokens"), answer.count("/usage/cacheWriteTokens")];
    let input_tokens = fresh.into_iter().fold(cached_tokens, u32::saturating_add);
    let usage =
        Usage { input_tokens, cached_tokens, output_tokens: answer.count("/usage/outputTokens"), ..Usage::default() };
    if !matches!(answer.text("/finish/kind"), "stop" | "tool-calls") {
        let cause = answer.filled("/finish/failure/message").unwrap_or(answer.text("/finish/kind").into());
        return Err(ModelError::new(format!(
            "DSH's model did not finish its reply ({})",
            crate::text::clip(&cause, 300)
        )));
    }
    let blocks =
        |kind: &'static str| answer.list("/message/content").iter().filter(move |block| block.text("/type") == kind);
    let call = |block: &Value| ToolCall {
        id: block.text("/id").into(),
        name: block.text("/name").into(),
        arguments: block.arguments("/arguments"),
    };
    Ok(Reply {
        text: blocks("text").map(|block| block.text("/text")).collect(),
        calls: blocks("tool-call").map(call).collect(),
        usage,
        raw: answer.at("/message").clone(),
    })
}
