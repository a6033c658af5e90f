//! Which values may be hidden. In code, hiding the wrong one hides what runs or what it acts on.

use std::cell::OnceCell;
use std::ops::Range;

use super::Mode;
use crate::text::{head, tail};

/// A name is looked for this far to each side, which covers any action that can be reviewed.
const NAME_WINDOW_BYTES: usize = 16 << 10;

/// A text under redaction.
pub(super) struct Subject<'a> {
    pub text: &'a str,
    mode: Mode,
    strings: OnceCell<Vec<Range<usize>>>,
}

impl<'a> Subject<'a> {
    pub fn new(text: &'a str, mode: Mode) -> Self {
        Self { text, mode, strings: OnceCell::new() }
    }

    pub fn may_hide(&self, range: &Range<usize>) -> bool {
        let value = self.text.get(range.clone()).unwrap_or_default();
        let is_one_word = value.chars().all(|c| c.is_ascii_graphic());
        if is_inert(value) {
            return true;
        }
        if value.is_empty() || value.starts_with(['$', '-']) || is_location(value) || may_run(value) {
            return false;
        }
        match self.mode {
            Mode::Output => true,
            Mode::Words => is_one_word,
            Mode::Code => {
                (is_one_word || !value.contains(['(', '/', '-'])) && !value.contains("/*") && self.is_in_string(range)
            }
        }
    }

    /// Whether code uses the variable that is set at `at` again, so that its value may be what runs.
    pub fn reuses(&self, name: &str, at: usize) -> bool {
        let (before, after) = self.text.split_at_checked(at).unwrap_or_default();
        let count = |text: &str| text.matches(name).take(2).count();
        self.mode == Mode::Code && count(tail(before, NAME_WINDOW_BYTES)) + count(head(after, NAME_WINDOW_BYTES)) > 1
    }

    fn is_in_string(&self, range: &Range<usize>) -> bool {
        let strings = self.strings.get_or_init(|| literal_strings(self.text));
        let first = strings.partition_point(|string| string.end < range.end);
        strings.get(first).is_some_and(|string| string.start <= range.start)
    }
}

/// The insides of the quoted strings in which a shell expands nothing, as far into the code as
/// quotes can be paired with certainty.
fn literal_strings(code: &str) -> Vec<Range<usize>> {
    let mut strings = Vec::new();
    let mut rest = code;
    while let Some(at) = rest.find(['\'', '"']) {
        let (before, from) = rest.split_at(at);
        let (quote, after) = from.split_at(1);
        let Some((inside, after)) = after.split_once(quote) else { break };
        let is_doubtful =
            before.replace("\\\n", "").contains(['\\', '#', '`']) || before.contains("<<") || before.ends_with('$');
        if is_doubtful || quote == "\"" && (inside.contains('\\') || may_run(inside)) {
            break;
        }
        let end = code.len() - after.len() - 1;
        strings.extend((quote == "'" || !inside.contains('$')).then_some(end - inside.len()..end));
        rest = after;
    }
    strings
}

pub(super) fn may_run(value: &str) -> bool {
    value.contains("$(") || value.contains("${") || value.contains('`')
}

/// Whether the value is one word that no shell expands, and that is no path or address.
pub(super) fn is_inert(value: &str) -> bool {
    let may_be_glob =
        value.contains(['*', '?']) && (value.contains('/') || !looks_secret(value) || value.ends_with('*'));
    !value.is_empty()
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "_-+/=.,:@%^!#*~?".contains(c))
        && !value.starts_with(['-', '*', '@'])
        && !may_be_glob
        && !is_location(value)
}

pub(super) fn is_location(value: &str) -> bool {
    // One base64 secret in 64 starts with a slash.
    let is_base64 =
        value.len() >= 32 && looks_random(value) && !value.contains(['.', '-', '_', ' ']) && !value.contains("///");
    value.contains("://") || value.starts_with(['~', '.']) || value.starts_with('/') && !is_base64
}

/// Tells `hunter2!` from an ordinary word.
pub(super) fn looks_secret(value: &str) -> bool {
    let has = |kind: fn(&char) -> bool| value.chars().any(|c| kind(&c));
    value.len() >= 6 && has(char::is_ascii_digit) && has(char::is_ascii_alphabetic)
        || value.len() >= 20 && has(char::is_ascii_uppercase) && !value.contains(['.', ':'])
}

/// Tells a generated key from a name such as `sk-fix-login-1234`: it has a long run that is no word.
pub(super) fn looks_random(value: &str) -> bool {
    let is_random = |run: &str| run.len() >= 10 && run.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
    value.split(['-', '_', '.']).any(is_random)
}

/// Whether the value could be what a host, a branch or a database is called, as `prod-db-01` could.
pub(super) fn looks_like_name(value: &str) -> bool {
    let ending = value.rsplit_once('.').map(|(_, ending)| ending);
    let is_host = ending.is_some_and(|ending| ending.len() <= 12 && ending.chars().all(|c| c.is_ascii_lowercase()));
    let is_plain = value.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.".contains(c));
    is_host || is_plain && value.contains(['-', '_', '.']) && !looks_random(value)
}
