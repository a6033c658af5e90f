//! Keeps secret values out of everything that goes to a model, a log or the store.
//!
//! A [`Redactor`] removes values that look like secrets (`patterns`) and values that are known to
//! be secrets: keys in the environment and in the workspace's `.env`. Files that exist to hold
//! secrets (`files`) show their names and no values at all.

pub(crate) mod files;
mod patterns;

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

pub(crate) use patterns::is_secret_name;
use patterns::{is_inert, looks_secret};

/// What stands in for a secret.
pub const MARKER: &str = "[redacted]";

const DOTENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.production"];
const MAX_DOTENV_BYTES: u64 = 256 << 10;
const MIN_KNOWN_BYTES: usize = 8;

/// What the text is, which sets how much of it may be hidden.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Prose,
    /// It will run, so only what cannot be code may be hidden from whoever judges it.
    Code,
}

/// Replaces secret values with [`MARKER`].
#[derive(Clone, Default)]
pub struct Redactor {
    known: Vec<String>,
}

impl Redactor {
    /// Knows `keys`, and the secrets in this process's environment and the workspace's `.env` files.
    pub fn new(keys: impl IntoIterator<Item = String>, workspace: Option<&Path>) -> Self {
        let mut known: Vec<String> = keys.into_iter().filter(|key| key.len() >= MIN_KNOWN_BYTES).collect();
        // An agent can write `.env`. Hiding any text that it lists there would let it blank out
        // the person's words, so a value counts only if it looks like a secret.
        let mut learn = |name: &str, value: &str| {
            if value.len() >= MIN_KNOWN_BYTES && is_secret_name(name) && looks_secret(value) && is_inert(value) {
                known.push(value.to_owned());
            }
        };
        for (name, value) in std::env::vars_os() {
            learn(&name.to_string_lossy(), value.to_string_lossy().trim());
        }
        for path in workspace.iter().flat_map(|root| DOTENV_FILES.map(|name| root.join(name))) {
            let text = crate::text::read_file(&path, MAX_DOTENV_BYTES).unwrap_or_default();
            text.lines().filter_map(files::setting).for_each(|(name, value)| learn(name, value));
        }
        Self { known }
    }

    /// Redacts messages, output and other text that will not run.
    pub fn text(&self, text: &str) -> String {
        self.redact(text, Mode::Prose)
    }

    /// Redacts a command or a script: literal values only, never what could run or expand.
    pub fn code(&self, code: &str) -> String {
        self.redact(code, Mode::Code)
    }

    /// Redacts a file as what its name says it is: a store of secrets, a script, or other text.
    pub(crate) fn file(&self, path: &Path, text: &str) -> String {
        if files::is_secret(path) {
            files::names_only(text)
        } else if files::is_script(path, text) {
            self.code(text)
        } else {
            self.text(text)
        }
    }

    /// Redacts a tool call's arguments as code.
    pub fn arguments(&self, arguments: &Value) -> Value {
        match arguments {
            Value::String(text) => self.code(text).into(),
            Value::Array(items) => items.iter().map(|item| self.arguments(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| match value.as_str() {
                    Some(text) if is_secret_name(name) && is_inert(text) => (name.clone(), MARKER.into()),
                    _ => (name.clone(), self.arguments(value)),
                })
                .collect(),
            other => other.clone(),
        }
    }

    fn redact(&self, text: &str, mode: Mode) -> String {
        let mut secrets: Vec<Range<usize>> = patterns::find(text, mode);
        for value in self.known.iter().filter(|value| text.contains(value.as_str())) {
            secrets.extend(text.match_indices(value).map(|(at, _)| at..at + value.len()));
        }
        secrets.sort_by_key(|secret| secret.start);
        let mut redacted = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in secrets {
            if let Some(between) = text.get(copied..secret.start) {
                redacted.push_str(between);
                redacted.push_str(MARKER);
            }
            copied = copied.max(secret.end);
        }
        redacted + text.get(copied..).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests;
