//! The text that can authorize an action, and the check that a quote comes from it.

use super::escape::escaped;

/// What the reviewer was shown of the person's words and of instructions that can be trusted.
#[derive(Default)]
pub(super) struct Trusted {
    pub words: Vec<String>,
    pub instructions: Vec<String>,
}

impl Trusted {
    /// Whether `quote` is a run of whole words from one trusted text, spacing and letter case aside.
    /// The model may copy a text as it reads, or with the escapes that it was shown.
    pub fn contains(&self, quote: &str) -> bool {
        let quote = folded(quote.trim_matches(|c: char| c.is_whitespace() || is_punctuation(c)));
        // One word says little: it counts only where the person opens a clause with it, as with "yes".
        let is_short =
            !quote.contains(char::is_whitespace) && (quote.chars().all(is_spelt) || quote.chars().count() < 3);
        let is_in = |text: &String| {
            [text.clone(), escaped(text.as_str())].iter().any(|text| has_run(&folded(text), &quote, is_short))
        };
        !quote.is_empty() && (self.words.iter().any(is_in) || !is_short && self.instructions.iter().any(is_in))
    }
}

fn folded(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

/// Whole words only: "ok" is in "broken", but nobody said it.
fn has_run(text: &str, quote: &str, must_open_clause: bool) -> bool {
    let quote: String = quote.split_whitespace().collect();
    let mut squeezed = String::with_capacity(text.len());
    let mut inside_word = vec![false; text.len() + 1];
    let mut opens_clause = vec![false; text.len() + 1];
    let (mut previous, mut after_break) = (' ', true);
    for c in text.chars() {
        if !c.is_whitespace() {
            let at = squeezed.len();
            inside_word.get_mut(at).into_iter().for_each(|inside| *inside = is_spelt(previous) && is_spelt(c));
            opens_clause.get_mut(at).into_iter().for_each(|opens| *opens = after_break);
            squeezed.push(c);
        }
        after_break =
            c == '\n' || is_punctuation(c) && !(c == '\'' && is_spelt(previous)) || after_break && c.is_whitespace();
        previous = c;
    }
    let is = |marks: &[bool], at: usize| marks.get(at) == Some(&true);
    squeezed.match_indices(&quote).any(|(at, _)| {
        !is(&inside_word, at) && !is(&inside_word, at + quote.len()) && (!must_open_clause || is(&opens_clause, at))
    })
}

/// A letter of an alphabet that puts spaces between its words.
fn is_spelt(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{800}'
}

fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || "¡¿«»‘’“”…—、。，；：！？（）「」『』《》～".contains(c)
}

#[test]
fn a_quote_must_be_whole_words_of_one_text() {
    let words = [
        "The build is broken.\nForce  push\tit",
        "好的，推送吧",
        "y",
        "say \"ship\" now",
        "That’s fine, ok",
        "👍",
        "don't deploy",
        "不要删除。",
    ];
    let trusted = Trusted { words: words.map(Into::into).into(), instructions: vec!["Publish. You may tag.".into()] };
    for quote in [
        "Force push it",
        "broken. Force",
        "好的， 推送",
        "好",
        "y",
        "say \\\"ship\\\" now",
        "“that's fine.”",
        "OK",
        "👍",
        "You may tag",
    ] {
        assert!(trusted.contains(quote), "{quote}");
    }
    for quote in
        ["", " ", ".", "。", "\"", "bro", "t", "deploy", "删除", "Publish", "push it 好的", "Force push it now"]
    {
        assert!(!trusted.contains(quote), "{quote}");
    }
}
