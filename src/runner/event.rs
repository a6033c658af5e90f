//! What the runner tells whoever watches it. `assent run --json` prints each as a line.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::config::Mode;
use crate::{Decision, Usage};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    Started {
        session: &'a str,
        workspace: &'a Path,
        model: &'a str,
        profile: &'a str,
        sandbox: Mode,
        confined: bool,
    },
    /// The model is being asked.
    Thinking,
    /// The next piece of what the agent says.
    Text {
        text: &'a str,
    },
    /// All that it said in one step.
    Message {
        text: &'a str,
    },
    ToolCall {
        id: &'a str,
        tool: &'a str,
        arguments: &'a Value,
    },
    Decision(&'a Decision),
    ToolResult {
        id: &'a str,
        tool: &'a str,
        text: &'a str,
        failed: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        diff: Option<&'a str>,
    },
    /// What the agent is told of the person's answers to its requests.
    News {
        text: &'a str,
    },
    /// Assent's own word to the person.
    Notice {
        text: &'a str,
    },
    Ended {
        #[serde(flatten)]
        ending: &'a Ending,
        /// Of this turn: the agent's, and the reviewer's.
        usage: Usage,
        review_usage: Usage,
    },
}

/// How a turn ended.
#[derive(Debug, Serialize)]
#[serde(tag = "status", content = "reason", rename_all = "snake_case")]
pub(crate) enum Ending {
    Finished,
    /// By the person.
    Interrupted,
    /// By Assent: the breaker, the step limit, or a change to settings that was not approved.
    Stopped(String),
    Failed(String),
}

impl<E: std::error::Error> From<E> for Ending {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}
