//! The text that can authorize an action, and the check that a quote comes from it.

use super::escape::escaped;

/// What the reviewer was shown of the person's words and of instructions that can be trusted.
#[derive(Default)]
pub(super) struct Trusted {
    pub words: Vec<String>,
    pub instructions: Vec<String>,
}

impl Trusted {
    /// Whether `quote` is a run of whole words from one trusted text, spacing aside. The model may
    /// copy a text as it reads, or with the escapes that it was shown.
    pub fn contains(&self, quote: &str) -> bool {
        let says_something = quote.chars().any(|c| !c.is_ascii_punctuation() && !c.is_whitespace());
        let mut texts = self.words.iter().chain(&self.instructions);
        says_something && texts.any(|text| has_run(text, quote) || has_run(&escaped(text.as_str()), quote))
    }
}

/// Whole words only: "ok" is in "broken", but nobody said it.
fn has_run(text: &str, quote: &str) -> bool {
    let quote: String = quote.split_whitespace().collect();
    let mut squeezed = String::with_capacity(text.len());
    let mut inside_word = vec![false; text.len() + 1];
    let mut previous = ' ';
    for c in text.chars() {
        if let Some(inside) = inside_word.get_mut(squeezed.len()).filter(|_| !c.is_whitespace()) {
            *inside = is_spelt(previous) && is_spelt(c);
            squeezed.push(c);
        }
        previous = c;
    }
    let is_boundary = |at: usize| inside_word.get(at) == Some(&false);
    squeezed.match_indices(&quote).any(|(at, _)| is_boundary(at) && is_boundary(at + quote.len()))
}

/// A letter of an alphabet that puts spaces between its words.
fn is_spelt(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{800}'
}

#[test]
fn a_quote_must_be_whole_words_of_one_text() {
    let words = ["The build is broken.\nForce  push\tit", "好的，推送吧", "y", "say \"ship\""];
    let trusted = Trusted { words: words.map(Into::into).into(), ..Trusted::default() };
    for quote in ["Force push it", "broken. Force", "好的， 推送", "y", "say \\\"ship\\\""] {
        assert!(trusted.contains(quote), "{quote}");
    }
    for quote in ["", " ", ".", "\"", "ok", "push it 好的", "Force push it now"] {
        assert!(!trusted.contains(quote), "{quote}");
    }
}
