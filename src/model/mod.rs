//! Language models. A [`Model`] takes a [`Conversation`] and gives the next [`Reply`].
//!
//! [`HttpModel`] speaks to a configured provider. [`Recorder`] wraps any model and writes its
//! replies down, and [`Replay`] gives them back. Implement [`Model`] to bring your own:
//!
//! ```
//! use assent::model::{Conversation, Model, ModelError, Reply, async_trait};
//!
//! struct Refuser;
//!
//! #[async_trait]
//! impl Model for Refuser {
//!     fn route(&self) -> String {
//!         "example/refuser".into()
//!     }
//!
//!     async fn reply(&self, _: &Conversation) -> Result<Reply, ModelError> {
//!         Ok(Reply::call("structured_output", serde_json::json!({"outcome": "deny"})))
//!     }
//! }
//! ```

mod http;
mod replay;
mod schema;
mod transport;
mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::http::HttpModel;
pub use replay::{Recorder, Replay};

use crate::Usage;

/// Something that answers a conversation, with text or with tool calls.
#[async_trait]
pub trait Model: Send + Sync {
    /// Names the model in decisions and logs, such as `deepseek/deepseek-flash`.
    fn route(&self) -> String;

    /// Does slow set-up while the caller is still building the prompt.
    fn prepare(&self) {}

    /// The next reply. A reply that was cut short or refused must be an error.
    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError>;
}

/// Everything that a model is given. It only ever grows at the end, which keeps providers' caches
/// and signed reasoning valid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    /// Names the session, such as `_auto-approve:c7`.
    pub label: String,
    /// A digest of what the conversation is about. A recorded reply fits only the same subject.
    pub subject: String,
    /// The system prompt.
    pub system: String,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The messages so far.
    pub messages: Vec<Message>,
    /// The ceiling on one reply, reasoning included.
    pub max_output_tokens: usize,
    /// When the caller stops waiting.
    pub deadline: Instant,
    /// For whatever is written down of it.
    pub(crate) redactor: crate::Redactor,
    /// Set for a conversation that is watched as it goes on. Its replies are streamed, and it is
    /// cached to its end.
    pub(crate) listener: Option<Listener>,
}

/// Hears a reply's text as it arrives.
#[derive(Clone)]
pub(crate) struct Listener(pub Arc<dyn Fn(&str) + Send + Sync>);

impl std::fmt::Debug for Listener {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Listener")
    }
}

/// One message of a [`Conversation`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// Text for the model. Its parts are read as one text.
    User(Vec<Part>),
    /// What the model said.
    Assistant(Reply),
    /// One result for each call of the reply before.
    ToolResults(Vec<ToolResult>),
}

/// A piece of a user message.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// The text.
    pub text: String,
    /// Later conversations are likely to be the same up to here, so it is worth caching.
    pub ends_prefix: bool,
}

/// A tool, as a model is told of it.
#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    /// What the model calls it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// A plain JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// What it said aloud.
    pub text: String,
    /// The tools that it called.
    pub calls: Vec<ToolCall>,
    /// The tokens that it used. The caller counts the calls.
    pub usage: Usage,
    /// The message as the provider sent it, to be sent back unchanged: providers refuse a next
    /// step that lacks their reasoning fields. Only the runner stores it.
    #[serde(skip)]
    pub raw: Value,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id, which may be empty or repeated.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as written, which may not be valid JSON.
    pub arguments: String,
}

/// The answer to a [`ToolCall`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// What the tool gave.
    pub text: String,
}

/// Why a model gave no usable reply.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    message: String,
    /// The least wait before another try, if one could succeed.
    retry_after: Option<Duration>,
    /// A reply that was cut short is still paid for.
    pub(crate) usage: Usage,
}

impl ModelError {
    /// An error that another try would not mend.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry_after: None, usage: Usage::default() }
    }

    fn passing(message: impl Into<String>) -> Self {
        Self { retry_after: Some(Duration::ZERO), ..Self::new(message) }
    }
}

impl Message {
    /// A user message of one part.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(vec![Part { text: text.into(), ends_prefix: false }])
    }
}

impl Conversation {
    /// The system prompt and every text that the model did not write itself.
    pub fn input(&self) -> impl Iterator<Item = &str> {
        let messages = self.messages.iter().flat_map(|message| match message {
            Message::User(parts) => parts.iter().map(|part| part.text.as_str()).collect(),
            Message::ToolResults(results) => results.iter().map(|result| result.text.as_str()).collect(),
            Message::Assistant(_) => Vec::new(),
        });
        std::iter::once(self.system.as_str()).chain(messages)
    }
}

impl Reply {
    /// A reply that calls one tool.
    pub fn call(name: &str, arguments: Value) -> Self {
        let call = ToolCall { id: "call".into(), name: name.into(), arguments: arguments.to_string() };
        Self { calls: vec![call], ..Self::default() }
    }

    /// A copy that is safe to write down.
    pub(crate) fn redacted(&self, redactor: &crate::Redactor) -> Self {
        let call = |call: &ToolCall| ToolCall { arguments: redactor.text(&call.arguments), ..call.clone() };
        let calls = self.calls.iter().map(call).collect();
        Self { text: redactor.text(&self.text), calls, usage: self.usage, raw: Value::Null }
    }
}
