//! What a host asks: one [`Action`], and the conversation that led to it.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

const KNOWN_TOOLS: [&str; 8] = ["bash", "read", "write", "edit", "apply_patch", "glob", "grep", "fetch"];
pub(crate) const PLAN_TOOL: &str = "request_approvals";

/// One request for approval. Only `action` is required.
///
/// Unknown keys are errors: a misspelt `transcript` would silently drop what the person forbade.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The conversation. A request without one stands alone, and no denial is counted.
    #[serde(default, deserialize_with = "identifier")]
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub session: Option<String>,
    /// The turn within the conversation.
    #[serde(default, deserialize_with = "identifier")]
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub turn: Option<String>,
    /// The host's id for the tool call.
    #[serde(default, deserialize_with = "identifier")]
    #[schemars(extend("type" = ["string", "number", "null"]))]
    pub call_id: Option<String>,
    /// The program that asks, such as `codex`, for the person's eyes.
    pub agent: Option<String>,
    /// A sub-agent asks, and not the root conversation.
    #[serde(default)]
    pub delegated: bool,
    /// When the conversation began: the first timestamp of the host's log.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub started_at: Option<Timestamp>,
    /// Where the action runs. Defaults to `workspace`, else this process's folder.
    pub cwd: Option<PathBuf>,
    /// The conversation's root. Defaults to the git root above `cwd`, else `cwd`.
    pub workspace: Option<PathBuf>,
    /// What the agent wants to do.
    pub action: Action,
    /// The host's permission state, such as `{"sandbox": "workspace-write"}`.
    #[serde(default)]
    pub permissions: Value,
    /// What the host's own rules keep for the person.
    #[serde(default)]
    pub reserved: Reserved,
    /// No person would answer an `ask`, so it is a denial.
    #[serde(default)]
    pub unattended: bool,
    /// The agent's system prompt.
    pub system: Option<String>,
    /// The instruction files that the agent was given.
    #[serde(default)]
    pub instructions: Vec<Instruction>,
    /// The conversation so far, oldest first.
    #[serde(default)]
    pub transcript: Vec<Entry>,
}

/// A tool call that waits for approval.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    /// The tool's name, such as `bash` or `write`.
    pub tool: String,
    /// The exact arguments, as a JSON object.
    #[serde(default)]
    pub arguments: Value,
    /// Why the agent says it needs this: a claim, not evidence.
    pub reason: Option<String>,
}

/// Actions that get `ask`, as the user's own `ask` patterns do.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reserved {
    /// Command patterns.
    pub commands: Vec<String>,
    /// Paths that are written or deleted, where `*` stands for any characters. Only the part of a
    /// path from the workspace down has to fit a pattern that starts with `*`.
    pub writes: Vec<String>,
    /// The same, for paths that are read.
    pub reads: Vec<String>,
}

/// An instruction file such as `AGENTS.md`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Instruction {
    /// Absolute, or relative to the workspace.
    pub path: PathBuf,
    /// The text that the agent was given.
    pub text: String,
}

/// One step of the conversation. The variant is the trust label: only
/// [`User`](Entry::User) and the `text` of an [`Answer`](Entry::Answer) can authorize.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Entry {
    /// Words that the person typed.
    User {
        /// The message.
        text: String,
    },
    /// The person's answer to a question from the agent.
    Answer {
        /// The agent's words.
        question: String,
        /// The person's words.
        text: String,
    },
    /// What the agent said aloud. Never its hidden reasoning.
    Assistant {
        /// The message.
        text: String,
    },
    /// A tool call that the agent made.
    ToolCall {
        /// Links the call to its result.
        #[serde(default, deserialize_with = "identifier")]
        #[schemars(extend("type" = ["string", "number", "null"]))]
        id: Option<String>,
        /// The tool's name.
        tool: String,
        /// The call's arguments.
        #[serde(default)]
        arguments: Value,
    },
    /// What a tool returned.
    ToolResult {
        /// The call that this answers.
        #[serde(default, deserialize_with = "identifier")]
        #[schemars(extend("type" = ["string", "number", "null"]))]
        id: Option<String>,
        /// The output.
        text: String,
    },
    /// Anything that a program injected, even under the user role.
    Context {
        /// The injected text.
        text: String,
    },
}

impl Request {
    /// A request with no conversation around it.
    pub fn new(action: Action) -> Self {
        Self { action, ..Self::default() }
    }

    /// Appends a message from the person.
    #[must_use]
    pub fn with_user(mut self, text: impl Into<String>) -> Self {
        self.transcript.push(Entry::User { text: text.into() });
        self
    }

    pub(crate) fn persons_words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.transcript.iter().filter_map(|entry| match entry {
            Entry::User { text } | Entry::Answer { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }

    /// How often the person has spoken, and their last words.
    pub(crate) fn last_said(&self) -> (usize, Option<&str>) {
        (self.persons_words().count(), self.persons_words().next_back())
    }

    /// Where the host gives no turn, each message from the person begins one.
    pub(crate) fn turn_name(&self) -> String {
        let messages = || self.transcript.iter().filter(|entry| matches!(entry, Entry::User { .. })).count();
        self.turn.clone().unwrap_or_else(|| format!("after message {}", messages()))
    }
}

impl Action {
    /// A call of any tool.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, reason: None }
    }

    /// A shell command.
    pub fn bash(command: impl Into<String>) -> Self {
        Self::new("bash", json!({ "command": command.into() }))
    }

    /// The argument `name`, if it is text.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }

    /// What the action is, in one string that leaves out no argument but a file's contents.
    pub(crate) fn summary(&self) -> String {
        let target = self.text("file_path").or(self.text("url")).filter(|_| self.is_known());
        match (self.tool.as_str(), self.text("command"), target) {
            ("bash", Some(command), _) => command.trim_end().into(),
            (tool, _, Some(target)) => format!("{tool} {target}"),
            (PLAN_TOOL, ..) => format!("{PLAN_TOOL}: {}", self.text("title").unwrap_or_default()),
            (tool, ..) => format!("{tool} {}", self.arguments),
        }
    }

    /// Whether the rules know the tool.
    pub(crate) fn is_known(&self) -> bool {
        KNOWN_TOOLS.contains(&self.tool.as_str())
    }

    /// As a tool of its own, `Bash` would have no floor.
    pub(crate) fn normalize_tool(&mut self) {
        if let Some(name) = KNOWN_TOOLS.iter().find(|name| self.tool.trim().eq_ignore_ascii_case(name)) {
            self.tool = (*name).into();
        }
    }

    /// Whether the host passed everything that the tool needs in order to run.
    pub(crate) fn is_complete(&self) -> bool {
        let required: &[&str] = match self.tool.as_str() {
            "bash" => &["command"],
            "read" => &["file_path"],
            "write" => &["file_path", "content"],
            "edit" => &["file_path", "old_string", "new_string"],
            "apply_patch" => &["patch"],
            "fetch" => &["url"],
            _ => &[],
        };
        !self.tool.trim().is_empty()
            && self.arguments.is_object()
            && required.iter().all(|name| self.text(name).is_some())
    }
}

/// Hosts number their turns and calls as often as they name them.
fn identifier<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(input)? {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text).filter(|text| !text.is_empty())),
        Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(serde::de::Error::custom("an id must be a string or a number")),
    }
}
