//! Keeps secret values out of everything that goes to a model, a log or the store.
//!
//! A [`Redactor`] removes values that look like secrets (`patterns`) and values that are known to
//! be secrets: keys in the environment and in the workspace's `.env`. Files that exist to hold
//! secrets (`files`) show their names and no values at all.

pub(crate) mod files;
mod literal;
mod patterns;

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use crate::Action;
use crate::json::Lenient;
use literal::{is_inert, is_location, looks_like_name, looks_random, looks_secret, may_run};
pub(crate) use patterns::is_secret_name;

/// What stands in for a secret.
pub const MARKER: &str = "[redacted]";

const DOTENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.production"];
const MAX_DOTENV_BYTES: u64 = 256 << 10;
const MAX_LEARNED: usize = 500;
const MIN_KNOWN_BYTES: usize = 8;
const LONG_VALUE_BYTES: usize = 16;

/// What the text is, which sets how much of it may be hidden.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Output,
    /// Somebody's instructions, of which no phrase may be lost.
    Words,
    /// It will run, so only what cannot be code may be hidden from whoever judges it.
    Code,
}

/// Replaces secret values with a marker.
#[derive(Clone, Default)]
pub struct Redactor {
    keys: Vec<String>,
    /// Each gets a numbered marker, so that two different values never read as the same.
    learned: Vec<String>,
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Redactor").finish_non_exhaustive()
    }
}

impl Redactor {
    /// Knows `keys`, and the secrets in this process's environment and the workspace's `.env` files.
    pub fn new(keys: impl IntoIterator<Item = String>, workspace: Option<&Path>) -> Self {
        let keys: Vec<String> = keys.into_iter().filter(|key| key.len() >= MIN_KNOWN_BYTES).collect();
        let mut learned = Vec::new();
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy();
            learned.extend(
                (could_be_secret(value.trim()) && is_secret_name(&name.to_string_lossy()))
                    .then(|| value.trim().to_owned()),
            );
        }
        learned.sort();
        for path in workspace.iter().flat_map(|root| DOTENV_FILES.map(|name| root.join(name))) {
            let text = crate::text::read_file(&path, MAX_DOTENV_BYTES).unwrap_or_default();
            let secrets = text
                .lines()
                .filter_map(files::setting)
                .filter(|(name, value)| could_be_secret(value) && is_secret_setting(name, value));
            learned.extend(secrets.map(|(_, value)| value.to_owned()).take(MAX_LEARNED));
        }
        learned.retain(|value| !keys.contains(value));
        Self { keys, learned }
    }

    /// Redacts output and other text that will not run.
    pub fn text(&self, text: &str) -> String {
        self.redact(text, Mode::Output)
    }

    /// Redacts a person's message or an instruction file: single words only, never a phrase.
    pub fn words(&self, text: &str) -> String {
        self.redact(text, Mode::Words)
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

    /// A copy of an action that is safe to show and to store.
    pub fn action(&self, action: &Action) -> Action {
        let reason = action.reason.as_deref().map(|reason| self.text(reason));
        Action { tool: self.code(&action.tool), arguments: self.arguments(&action.arguments), reason }
    }

    /// Redacts a tool call's arguments as code.
    pub fn arguments(&self, arguments: &Value) -> Value {
        self.value(arguments, false, false)
    }

    fn value(&self, value: &Value, is_secret: bool, is_for_secret_file: bool) -> Value {
        let is_one_literal =
            |text: &str| text.len() >= 4 && !text.contains(char::is_whitespace) && !may_run(text) && !is_location(text);
        match value {
            Value::String(text) if is_secret && is_one_literal(text) && !text.starts_with('$') => MARKER.into(),
            Value::Number(number) if is_secret && number.to_string().len() >= MIN_KNOWN_BYTES => MARKER.into(),
            Value::String(text) if is_for_secret_file => self.code(&hide_settings(text)).into(),
            Value::String(text) => self.code(text).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item, is_secret, is_for_secret_file)).collect(),
            Value::Object(fields) => {
                let (mut redacted, is_for_secret_file) =
                    (serde_json::Map::new(), is_for_secret_file || changes_secret_file(value));
                for (name, field) in fields {
                    let is_secret = is_secret || is_secret_name(name) || name == "secrets";
                    // Two names that are hidden must not become one, and lose a value.
                    let shown = Some(self.code(name))
                        .filter(|shown| shown == name)
                        .unwrap_or_else(|| format!("{MARKER} {}", redacted.len()));
                    redacted.insert(shown, self.value(field, is_secret, is_for_secret_file));
                }
                redacted.into()
            }
            other => other.clone(),
        }
    }

    fn redact(&self, text: &str, mode: Mode) -> String {
        let mut secrets: Vec<(Range<usize>, Option<usize>)> =
            patterns::find(text, mode).into_iter().map(|range| (range, None)).collect();
        let learned = self
            .learned
            .iter()
            .zip((1..).map(Some))
            .filter(|(value, _)| mode != Mode::Code || is_inert(value) && !looks_like_name(value));
        for (value, number) in self.keys.iter().map(|key| (key, None)).chain(learned) {
            secrets.extend(text.match_indices(value).map(|(at, _)| (at..at + value.len(), number)));
        }
        secrets.sort_by_key(|(range, _)| range.start);
        let mut redacted = String::with_capacity(text.len());
        let mut copied = 0;
        for (range, number) in secrets {
            if let Some(between) = text.get(copied..range.start) {
                redacted.push_str(between);
                redacted.push_str(&number.map_or(MARKER.into(), |number| format!("[redacted {number}]")));
            }
            copied = copied.max(range.end);
        }
        redacted + text.get(copied..).unwrap_or_default()
    }
}

/// Whether text holds what looks like a token, a private key or a login.
#[cfg(feature = "cli")]
pub(crate) fn holds_secret(text: &str) -> bool {
    !patterns::find(text, Mode::Words).is_empty()
}

/// An agent can write `.env`. Hiding any text that it lists there would let it blank out the
/// person's words or its own target, so a value counts only if it is one word that is not a name.
fn could_be_secret(value: &str) -> bool {
    let is_one_word = value.len() >= MIN_KNOWN_BYTES && value.chars().all(|c| c.is_ascii_graphic());
    is_one_word
        && (looks_secret(value) || value.len() >= LONG_VALUE_BYTES)
        && !(looks_like_name(value) && value.len() < LONG_VALUE_BYTES)
        && !is_location(value)
}

fn is_secret_setting(name: &str, value: &str) -> bool {
    is_secret_name(name) || value.len() >= LONG_VALUE_BYTES && looks_secret(value) && looks_random(value)
}

fn changes_secret_file(arguments: &Value) -> bool {
    let headers = arguments.text("/patch").lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": "));
    headers
        .map(|(_, path)| path.trim())
        .chain([arguments.text("/file_path")])
        .any(|path| files::is_secret(path.as_ref()))
}

/// What is written to a secret file, without the values that are secrets. The others say what the
/// change does, so they stay.
fn hide_settings(text: &str) -> String {
    let hide = |line: &str| match files::setting(line.trim_start_matches(['+', '-'])) {
        Some((name, value))
            if !value.is_empty() && is_secret_setting(name, value) && !may_run(value) && !is_location(value) =>
        {
            line.rsplit_once(value).map_or_else(|| line.into(), |(before, after)| format!("{before}{MARKER}{after}"))
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(hide).collect()
}

#[cfg(test)]
mod tests;
