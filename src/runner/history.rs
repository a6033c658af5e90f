//! A conversation as a list of steps, which is saved as it grows. The model's messages and the
//! gate's transcript are both read from it.

use std::fs::File;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::watch::Snapshot;
use crate::config::{Home, Mode, Route};
use crate::model::{Message, Reply, ToolCall, ToolResult};
use crate::{Entry, Redactor, Store, StoreError, private};

pub(super) struct History {
    pub opening: Opening,
    pub steps: Vec<Step>,
    store: Store,
    /// How many of the steps are in the store.
    saved: usize,
    /// Held so that no second runner goes on with the same conversation.
    _lock: Option<File>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Opening {
    pub session: String,
    pub workspace: PathBuf,
    pub cwd: PathBuf,
    pub at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Step {
    Opened(Opening),
    Settings {
        profile: String,
        sandbox: Mode,
    },
    Turn,
    Person {
        text: String,
    },
    /// A late answer is a message of its own. One that came in time is in its call's result.
    Answer {
        call_id: String,
        question: String,
        text: String,
        is_late: bool,
    },
    /// The host's word, never the person's.
    Notice {
        text: String,
    },
    Reply {
        reply: Reply,
        raw: Value,
        route: String,
    },
    Result(ToolResult),
    /// The watched files before a command, where they differ from the last such step.
    Watched(Snapshot),
    /// Stands for all before it, to the model.
    Shortened {
        text: String,
    },
}

impl History {
    pub fn new(home: &Home, workspace: PathBuf, cwd: PathBuf) -> Result<Self, String> {
        let session = std::iter::repeat_with(|| fastrand::digit(36)).take(10).collect();
        let opening = Opening { session, workspace, cwd, at: Timestamp::now() };
        let lock = lock(home, &opening.session)?;
        Ok(Self {
            steps: vec![Step::Opened(opening.clone())],
            opening,
            store: Store::at(home.store_file()),
            saved: 0,
            _lock: lock,
        })
    }

    /// The conversation whose id starts with `id`, or with none the workspace's latest.
    pub fn resume(home: &Home, id: Option<&str>, workspace: &std::path::Path) -> Result<Self, String> {
        let store = Store::at(home.store_file());
        let openings: Vec<Opening> = store.read(|tables| tables.openings()).map_err(|error| error.to_string())?;
        let is_it = |opening: &Opening| id.map_or(opening.workspace == workspace, |id| opening.session.starts_with(id));
        let missing = || {
            id.map_or("there is no conversation to resume in this project".into(), |id| {
                format!("there is no conversation `{id}`")
            })
        };
        let opening = openings.into_iter().find(is_it).ok_or_else(missing)?;
        let lock = lock(home, &opening.session)?;
        let steps: Vec<Step> =
            store.read(|tables| tables.steps(&opening.session)).map_err(|error| error.to_string())?;
        Ok(Self { saved: steps.len(), steps, opening, store, _lock: lock })
    }

    /// Adds a step and saves it, with any before it that are not saved yet.
    pub fn push(&mut self, step: Step, redactor: &Redactor) -> Result<(), StoreError> {
        self.steps.push(step);
        let session = &self.opening.session;
        let mut unsaved = self.steps.iter().skip(self.saved).map(|step| step.for_store(redactor));
        self.store.write(|tables| unsaved.try_for_each(|step| tables.write_step(session, &step)))?;
        self.saved = self.steps.len();
        Ok(())
    }

    pub fn is_saved(&self) -> bool {
        self.saved > 0
    }

    pub fn turn(&self) -> String {
        self.steps.iter().filter(|step| matches!(step, Step::Turn)).count().to_string()
    }

    pub fn settings(&self) -> Option<(&str, Mode)> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Settings { profile, sandbox } => Some((profile.as_str(), *sandbox)),
            _ => None,
        })
    }

    pub fn last_model(&self) -> Option<Route> {
        let route = self
            .steps
            .iter()
            .rev()
            .find_map(|step| if let Step::Reply { route, .. } = step { Some(route) } else { None });
        let (provider, model) = route?.split_once('/')?;
        Some(Route { provider: provider.into(), model: model.into(), reasoning_effort: None })
    }

    pub fn last_watched(&self) -> Option<&Snapshot> {
        self.steps.iter().rev().find_map(|step| if let Step::Watched(files) = step { Some(files) } else { None })
    }

    /// The steps that the model is still shown.
    pub fn current(&self) -> &[Step] {
        let start = self.steps.iter().rposition(|step| matches!(step, Step::Shortened { .. }));
        self.steps.get(start.unwrap_or(0)..).unwrap_or_default()
    }

    /// The calls of the last reply that have no result.
    pub fn unanswered(&self) -> Vec<ToolCall> {
        let mut results = 0;
        for step in self.current().iter().rev() {
            match step {
                Step::Result(_) => results += 1,
                Step::Reply { reply, .. } => return reply.calls.iter().skip(results).cloned().collect(),
                _ => {}
            }
        }
        Vec::new()
    }

    /// Whether the agent has had the last word.
    pub fn is_at_rest(&self) -> bool {
        !matches!(self.messages().last(), Some(Message::User(_) | Message::ToolResults(_)))
    }

    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::new();
        for step in self.current() {
            match (step, messages.last_mut()) {
                (Step::Result(result), Some(Message::ToolResults(results))) => results.push(result.clone()),
                (Step::Result(result), _) => messages.push(Message::ToolResults(vec![result.clone()])),
                (Step::Reply { reply, raw, .. }, _) => {
                    messages.push(Message::Assistant(Reply { raw: raw.clone(), ..reply.clone() }))
                }
                (Step::Person { text } | Step::Notice { text } | Step::Shortened { text }, _) => {
                    messages.push(Message::user(text))
                }
                (Step::Answer { question, text, is_late: true, .. }, _) => {
                    messages.push(Message::user(format!("You asked: {question}\nMy answer: {text}")));
                }
                _ => {}
            }
        }
        messages
    }

    /// All of it, however much was shortened: the gate has budgets of its own.
    pub fn transcript(&self) -> Vec<Entry> {
        self.steps.iter().flat_map(Step::entries).collect()
    }
}

impl Step {
    pub fn entries(&self) -> Vec<Entry> {
        match self.clone() {
            Self::Person { text } => vec![Entry::User { text }],
            Self::Answer { question, text, .. } => vec![Entry::Answer { question, text }],
            Self::Notice { text } => vec![Entry::Context { text }],
            Self::Result(ToolResult { id, text, .. }) => vec![Entry::ToolResult { id: Some(id), text }],
            Self::Reply { reply: Reply { text, calls, .. }, .. } => {
                let call = |ToolCall { id, name, arguments }| Entry::ToolCall {
                    id: Some(id),
                    tool: name,
                    arguments: serde_json::from_str(&arguments).unwrap_or_default(),
                };
                (!text.is_empty())
                    .then_some(Entry::Assistant { text })
                    .into_iter()
                    .chain(calls.into_iter().map(call))
                    .collect()
            }
            Self::Opened(_) | Self::Settings { .. } | Self::Turn | Self::Watched(_) | Self::Shortened { .. } => {
                Vec::new()
            }
        }
    }

    /// All but the model's own words are redacted before they become a step.
    fn for_store(&self, redactor: &Redactor) -> Self {
        let Self::Reply { reply, raw, route } = self else { return self.clone() };
        Self::Reply { reply: reply.redacted(redactor), raw: redacted(raw, "", redactor), route: route.clone() }
    }
}

/// A provider's own form of a reply. What it has signed must go back as it came.
fn redacted(raw: &Value, name: &str, redactor: &Redactor) -> Value {
    match (raw, name) {
        (Value::Object(_), "input" | "arguments") => redactor.arguments(raw),
        (Value::String(json), "arguments") => match serde_json::from_str(json) {
            Ok(arguments) if redactor.arguments(&arguments) != arguments => {
                redactor.arguments(&arguments).to_string().into()
            }
            Ok(_) => raw.clone(),
            Err(_) => redactor.text(json).into(),
        },
        (Value::String(text), "content" | "text" | "reasoning_content") => redactor.text(text).into(),
        (Value::Array(items), _) => items.iter().map(|item| redacted(item, "", redactor)).collect(),
        (Value::Object(fields), _) => {
            fields.iter().map(|(name, field)| (name.clone(), redacted(field, name, redactor))).collect()
        }
        _ => raw.clone(),
    }
}

fn lock(home: &Home, session: &str) -> Result<Option<File>, String> {
    let path = home.lock_file(session);
    let file = private::append(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => {
            Err(format!("conversation {session} is open in another `assent run`"))
        }
        locked => Ok(locked.ok().map(|()| file)),
    }
}
