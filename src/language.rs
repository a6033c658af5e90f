//! The language of Assent's notices.

use serde::{Deserialize, Serialize};

use crate::Request;

/// Enough to tell a Chinese sentence from a name in an English one.
const HAN_CHARACTERS_FOR_CHINESE: usize = 4;

/// A language that Assent's notices are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// `en`
    #[serde(rename = "en")]
    English,
    /// `zh`
    #[serde(rename = "zh")]
    Chinese,
}

impl Language {
    /// Judges by the person's own words alone, so that no file or tool can switch it.
    pub fn of(request: &Request) -> Self {
        Self::of_words(request.persons_words())
    }

    pub(crate) fn of_words<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut han = words.flat_map(str::chars).filter(|c| is_han(*c));
        match han.nth(HAN_CHARACTERS_FOR_CHINESE - 1) {
            Some(_) => Self::Chinese,
            None => Self::English,
        }
    }

    /// Chooses between two wordings of one thing.
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }
}

/// One thing in both languages, for a reader whose language is not yet known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wording {
    en: String,
    zh: String,
}

impl Wording {
    pub(crate) fn of(word: impl Fn(Language) -> String) -> Self {
        Self { en: word(Language::English), zh: word(Language::Chinese) }
    }

    /// The wording in one language.
    pub fn get(&self, language: Language) -> &str {
        language.pick(&self.en, &self.zh)
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}
