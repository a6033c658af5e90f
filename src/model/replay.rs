//! Writing a model's replies to a file, and giving them back with no server.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Conversation, Model, ModelError, Reply, async_trait};
use crate::{private, text};

const MAX_RECORDING_BYTES: u64 = 256 << 20;

/// One line of a recording.
#[derive(Serialize, Deserialize)]
struct Exchange {
    /// `scripted`, or `recorded from` a named model.
    source: String,
    /// When the run that wrote it began. A newer run replaces an older one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recorded_at: Option<Timestamp>,
    fits: String,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Reply(Reply),
    Error(String),
}

/// What a reply is bound to: the subject, the step, and what the look-ups so far found. The system
/// prompt and the opening message are left out, as they hold this machine's paths and this
/// version's wording.
fn fit(conversation: &Conversation) -> String {
    let later = Conversation {
        system: String::new(),
        messages: conversation.messages.iter().skip(1).cloned().collect(),
        ..conversation.clone()
    };
    text::digest(json!([later.subject, later.messages.len(), later.input().collect::<Vec<_>>()]))
}

/// A model that appends each reply of another to a file, redacted.
pub struct Recorder {
    model: Arc<dyn Model>,
    file: File,
    began: Timestamp,
}

impl Recorder {
    /// Opens or creates the recording. A file that holds anything else is refused.
    pub fn new(model: Arc<dyn Model>, path: &Path) -> io::Result<Self> {
        if path.exists() {
            Replay::open(path)?;
        }
        Ok(Self { model, file: private::append(path)?, began: Timestamp::now() })
    }
}

#[async_trait]
impl Model for Recorder {
    fn route(&self) -> String {
        self.model.route()
    }

    fn prepare(&self) {
        self.model.prepare();
    }

    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let result = self.model.reply(conversation).await;
        let exchange = Exchange {
            source: format!("recorded from {}", self.route()),
            recorded_at: Some(self.began),
            fits: fit(conversation),
            answer: match &result {
                Ok(reply) => Answer::Reply(reply.redacted(&conversation.redactor)),
                Err(error) => Answer::Error(conversation.redactor.text(&error.message)),
            },
        };
        (&self.file)
            .write_all(format!("{}\n", json!(exchange)).as_bytes())
            .map_err(|error| ModelError::new(format!("cannot write the recording: {error}")))?;
        result
    }
}

/// A model that answers from a recording, and fails when no reply in it fits.
pub struct Replay {
    /// Each with the number of times that it was given.
    exchanges: Vec<(Exchange, AtomicUsize)>,
}

impl Replay {
    /// Reads a recording from a file.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::parse(&text::read_file(path, MAX_RECORDING_BYTES)?)
    }

    /// Reads a recording from text.
    pub fn parse(recording: &str) -> io::Result<Self> {
        let exchanges = serde_json::Deserializer::from_str(recording)
            .into_iter()
            .map(|exchange| Ok((exchange?, AtomicUsize::new(0))))
            .collect::<serde_json::Result<_>>()
            .map_err(|error| io::Error::other(format!("not a recording: {error}")))?;
        Ok(Self { exchanges })
    }
}

#[async_trait]
impl Model for Replay {
    fn route(&self) -> String {
        let mut sources: Vec<&str> = self.exchanges.iter().map(|(exchange, _)| exchange.source.as_str()).collect();
        sources.sort_unstable();
        sources.dedup();
        format!("replay ({})", sources.join(", "))
    }

    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let fit = fit(conversation);
        let (exchange, uses) = self
            .exchanges
            .iter()
            .filter(|(exchange, _)| exchange.fits == fit)
            .min_by_key(|(exchange, uses)| (Reverse(exchange.recorded_at), uses.load(Ordering::Relaxed)))
            .ok_or_else(|| ModelError::new(format!("no recorded reply fits this request ({fit})")))?;
        uses.fetch_add(1, Ordering::Relaxed);
        match &exchange.answer {
            Answer::Reply(reply) => Ok(reply.clone()),
            Answer::Error(message) => Err(ModelError::new(message)),
        }
    }
}
