//! The language of Assent's notices.

use crate::Request;

/// Enough to tell a Chinese sentence from a name in an English one.
const HAN_CHARACTERS_FOR_CHINESE: usize = 4;

/// A language that Assent's notices are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `en`
    English,
    /// `zh`
    Chinese,
}

impl Language {
    /// Judges by the person's own words alone, so that no file or tool can switch it.
    pub fn of(request: &Request) -> Self {
        let mut han = request.persons_words().flat_map(str::chars).filter(|c| is_han(*c));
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

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}
