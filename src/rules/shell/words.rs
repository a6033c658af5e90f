//! From a word as written to the arguments that a program gets: braces, quotes, `~`, splitting
//! and globs. The parser's own view of a word's parts loses its quoting, so it is not used.

use super::globs;
use super::scope::Scope;
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Certainty, Word};

/// Doubling a variable thirty times would otherwise fill the memory.
const MAX_WORD_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    Double,
    /// The body of a here-document, where a quote is an ordinary character.
    Document,
}

/// The arguments that one written word has given so far.
#[derive(Default)]
pub(super) struct Fields {
    done: Vec<Field>,
    current: Option<Field>,
    /// An assignment's value is neither split nor globbed.
    is_single: bool,
}

#[derive(Default)]
struct Field {
    word: Word,
    /// The text again, with its quoted characters escaped for globbing.
    pattern: String,
    has_wildcard: bool,
}

impl Fields {
    pub fn push(&mut self, text: &str, is_quoted: bool) {
        let field = self.current.get_or_insert_default();
        if field.word.among.is_some() && !text.is_empty() {
            field.word = Word::unknown(&field.word.text, field.word.taint);
        }
        field.word.text += text;
        if is_quoted || self.is_single {
            field.pattern += &glob::Pattern::escape(text);
        } else {
            field.pattern += text;
            field.has_wildcard |= text.contains(['*', '?', '[']);
        }
    }

    /// Adds the result of an expansion, which is split at white space unless it is quoted.
    pub fn push_value(&mut self, value: &Word, is_quoted: bool) {
        let is_whole = is_quoted || self.is_single;
        let is_alone = self.current.as_ref().is_none_or(|field| field.word.text.is_empty());
        if !value.is_known() || value.among.is_some() || is_whole {
            self.push(&value.text, true);
        } else {
            for (index, piece) in value.text.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    self.end_field();
                }
                if !piece.is_empty() {
                    self.push(piece, false);
                    self.current.iter_mut().for_each(|field| field.word.taint |= value.taint);
                }
            }
        }
        let Some(Field { word, .. }) = &mut self.current else { return };
        word.taint |= value.taint;
        if is_alone {
            (word.among, word.sweeps) = (value.among.clone(), value.sweeps.clone());
        }
        if !value.is_known() || value.among.is_some() && !is_alone {
            word.certainty = word.certainty.max(if is_whole { Certainty::Quoted } else { Certainty::Loose });
        }
    }

    pub fn end_field(&mut self) {
        match self.is_single {
            true => self.push(" ", true),
            false => self.done.extend(self.current.take()),
        }
    }

    /// `"$@"` with no arguments gives no word at all, not an empty one.
    pub fn drop_if_empty(&mut self) {
        self.current.take_if(|field| field.word.text.is_empty());
    }

    fn bytes(&self) -> usize {
        self.done.len() * 64 + self.current.as_ref().map_or(0, |field| field.word.text.len())
    }
}

impl Analyst<'_> {
    pub(super) fn words(&mut self, written: &str, scope: &Scope) -> Vec<Word> {
        let Some(alternatives) = globs::braces(written) else {
            return vec![Word { certainty: Certainty::Loose, ..Word::unknown(written, self.opaque(written, scope)) }];
        };
        let mut words = Vec::new();
        for written in alternatives {
            let mut fields = Fields::default();
            self.scan_word(&written, scope, &mut fields);
            for field in fields.done.into_iter().chain(fields.current) {
                match field.has_wildcard && field.word.is_known() {
                    true => words.extend(self.glob(&field.pattern, field.word)),
                    false => words.push(field.word),
                }
            }
        }
        words
    }

    /// One value, neither split nor globbed.
    pub(super) fn value(&mut self, written: &str, scope: &Scope) -> Word {
        let mut fields = Fields { is_single: true, ..Fields::default() };
        self.scan_word(written, scope, &mut fields);
        fields.current.unwrap_or_default().word
    }

    pub(super) fn assignment_word(&mut self, written: &str, scope: &Scope) -> Word {
        let word = self.value(written, scope);
        // A list of files that is kept in a variable is no longer one path.
        if word.among.is_some() { Word::unknown(word.text, word.taint) } else { word }
    }

    pub(super) fn here_document(&mut self, body: &str, scope: &Scope) -> Word {
        let mut fields = Fields { is_single: true, ..Fields::default() };
        self.scan(body, Quoting::Document, scope, &mut fields);
        fields.current.unwrap_or_default().word
    }

    fn scan_word(&mut self, written: &str, scope: &Scope, fields: &mut Fields) {
        // A `~` is also expanded after the `=` of anything that looks like an assignment.
        let name = written.split_once('=').map(|(name, _)| name).filter(|name| super::environment::is_name(name));
        let (name, mut rest) = written.split_at(name.map_or(0, |name| name.len() + 1));
        if !name.is_empty() {
            fields.push(name, true);
        }
        if rest.starts_with('~') {
            let (prefix, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            if prefix == "~" {
                let home = self.variable("HOME", scope);
                fields.push_value(&home, true);
                rest = after;
            } else {
                fields.push_value(&Word::unknown("", Default::default()), true);
            }
        } else if name.is_empty()
            && rest.strip_prefix('=').is_some_and(|program| program.starts_with(char::is_alphabetic))
        {
            // In zsh, `=ls` is the path of `ls`.
            fields.push_value(&Word::unknown("", Default::default()), true);
        }
        self.scan(rest, Quoting::None, scope, fields);
    }

    /// Scans to the end of the text, or of the double quotes that it is in. Returns what is left.
    fn scan<'t>(&mut self, mut text: &'t str, quoting: Quoting, scope: &Scope, fields: &mut Fields) -> &'t str {
        let is_quoted = quoting != Quoting::None;
        let is_special = |c: char| match quoting {
            Quoting::None => "\\'\"$`<>();&| \t\n".contains(c),
            Quoting::Double => "\\\"$`".contains(c),
            Quoting::Document => "\\$`".contains(c),
        };
        loop {
            let (plain, rest) = text.split_at(text.find(is_special).unwrap_or(text.len()));
            if !plain.is_empty() {
                fields.push(plain, is_quoted);
            }
            if fields.bytes() > MAX_WORD_BYTES {
                self.give_up();
            }
            let mut chars = rest.chars();
            let Some(special) = chars.next().filter(|_| self.step()) else { break };
            text = chars.as_str();
            match special {
                '\\' => {
                    let next = chars.next().filter(|next| !is_quoted || is_special(*next) || *next == '\n');
                    match next {
                        Some('\n') => {}
                        Some(next) => fields.push(next.encode_utf8(&mut [0; 4]), true),
                        None => fields.push("\\", true),
                    }
                    text = if next.is_some() { chars.as_str() } else { text };
                }
                '"' if is_quoted => return text,
                '"' => {
                    fields.push("", true);
                    text = self.scan(text, Quoting::Double, scope, fields);
                }
                '\'' if text.contains('\'') => {
                    let (quoted, after) = text.split_once('\'').unwrap_or_default();
                    fields.push(quoted, true);
                    text = after;
                }
                '$' | '`' => text = self.expansion(rest, quoting, scope, fields),
                '<' | '>' if text.starts_with('(') => text = self.expansion(rest, quoting, scope, fields),
                // The parser took into the word what bash would not, or it is an array.
                _ => {
                    self.runs(rest, Concern::Opaque);
                    fields.push_value(&Word::unknown(special, Default::default()), false);
                }
            }
        }
        if quoting == Quoting::Double {
            self.runs("an unclosed quote", Concern::Opaque);
        }
        ""
    }
}
