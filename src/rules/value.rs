//! What is known of the values that move through a command line.

use std::ops::BitOrAssign;
use std::path::PathBuf;

pub(super) use crate::pattern::{fits, is_listed};

/// One argument, after the shell has expanded it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Word {
    /// A part whose value is unknown stands here as it was written.
    pub text: String,
    pub certainty: Certainty,
    pub taint: Taint,
    /// It stands for files beneath `text`, as `find` gives them.
    pub among: Option<Names>,
    /// It comes from a glob that takes everything in this folder.
    pub sweeps: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    #[default]
    Known,
    /// One word, of unknown value.
    Quoted,
    /// Any number of words.
    Loose,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Taint {
    pub secrecy: Secrecy,
    /// It was downloaded or decoded.
    pub is_foreign: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Secrecy {
    #[default]
    None,
    /// From a folder with a secret somewhere in it.
    Perhaps,
    /// One credential, of the kind that a request carries to prove who sent it.
    Credential,
    /// The contents of a secret file, or the whole environment.
    Contents,
}

/// What a program prints, or what a pipe or a new file holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Flow {
    /// The exact text, where that is known.
    pub text: Option<String>,
    pub taint: Taint,
    /// It is the contents of this file.
    pub source: Option<PathBuf>,
    /// It is a list of these paths.
    pub paths: Vec<Word>,
    /// It is some input, not the terminal or nothing.
    pub is_piped: bool,
}

/// Globs, one of which a file's name must match. With none, every name does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Names(pub Vec<String>);

impl Word {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(written: impl Into<String>, taint: Taint) -> Self {
        Self { text: written.into(), certainty: Certainty::Quoted, taint, ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        self.certainty == Certainty::Known
    }

    /// A part of this word, such as the value of `--option=value`.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), certainty: self.certainty, taint: self.taint, ..Self::default() }
    }

    /// The words as one, with a space between them.
    pub fn joined(words: &[Self]) -> Self {
        let text = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let certainty = words.iter().map(|word| word.certainty).max().unwrap_or_default();
        Self { text, certainty, taint: words.iter().map(|word| word.taint).collect(), ..Self::default() }
    }
}

impl Taint {
    pub const FOREIGN: Self = Self { secrecy: Secrecy::None, is_foreign: true };

    pub fn secret(secrecy: Secrecy) -> Self {
        Self { secrecy, is_foreign: false }
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Self) {
        self.secrecy = self.secrecy.max(other.secrecy);
        self.is_foreign |= other.is_foreign;
    }
}

impl FromIterator<Taint> for Taint {
    fn from_iter<I: IntoIterator<Item = Taint>>(taints: I) -> Self {
        let mut all = Self::default();
        taints.into_iter().for_each(|taint| all |= taint);
        all
    }
}

impl Flow {
    pub fn of(word: Word) -> Self {
        Self { taint: word.taint, text: word.is_known().then_some(word.text), is_piped: true, ..Self::default() }
    }

    pub fn tainted(taint: Taint) -> Self {
        Self { taint, ..Self::default() }
    }

    /// The flow as one value. `written` stands for it if its text is unknown.
    pub fn word(&self, written: &str) -> Word {
        match &self.text {
            Some(text) => Word { taint: self.taint, ..Word::known(text) },
            None => Word::unknown(written, self.taint),
        }
    }
}

impl Names {
    /// Ignores case, and takes a glob that it cannot read to match, so as to err towards more files.
    pub fn matches(&self, name: &str) -> bool {
        let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
        let matches = |glob: &String| {
            glob.contains(['[', '{', '\\'])
                || glob::Pattern::new(glob).ok().is_none_or(|glob| glob.matches_with(name, options))
        };
        self.0.is_empty() || self.0.iter().any(matches)
    }
}
