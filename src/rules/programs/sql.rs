//! Statements that destroy data, in SQL and in the shells of Redis and MongoDB.

use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Word, is_listed};
use crate::rules::{Concern, Verb};

impl Analyst<'_> {
    pub(super) fn sql(&mut self, code: &Word) {
        if code.taint.is_foreign {
            self.runs(&code.text, Concern::ForeignCode);
        }
        if let Some(statement) = without_data(&code.text).split(';').find(|statement| is_destructive(statement)) {
            self.note(Verb::Deletes, statement.trim(), Concern::DestroysData);
        }
        // Clients have escapes to the shell.
        for line in code.text.lines().map(str::trim) {
            if let Some(command) =
                ["\\!", ".shell ", ".system ", "system "].iter().find_map(|escape| line.strip_prefix(escape))
            {
                self.shell(command, &[], &Flow::default());
            }
        }
    }

    pub(super) fn sql_input(&mut self, input: &Flow) {
        let text = input.text.clone().or_else(|| self.load_script(input.source.as_deref()?));
        self.sql(&Word { taint: input.taint, ..Word::known(text.unwrap_or_default()) });
    }
}

/// In lower case, without strings and comments.
fn without_data(code: &str) -> String {
    let mut plain = String::new();
    let mut chars = code.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        let end = match c {
            '\'' => "'",
            '-' if rest.starts_with("- ") => "\n",
            // MySQL runs what is in `/*! … */`.
            '/' if rest.starts_with('*') && !rest.starts_with("*!") => "*/",
            _ => {
                plain.extend(c.to_lowercase());
                continue;
            }
        };
        plain.push(' ');
        chars = rest.split_once(end).map_or(if end == "\n" { "" } else { rest }, |(_, after)| after).chars();
    }
    plain
}

fn is_destructive(statement: &str) -> bool {
    let words: Vec<&str> =
        statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    let has = |wanted: &str| words.iter().any(|word| is_listed(wanted, word));
    let is_only_explained = words.first() == Some(&"explain") && !has("analyze analyse");
    let is_query = words.first().is_some_and(|first| is_listed("select show create grant revoke comment", first));
    let changes_all = words.first() == Some(&"update") && !has("where");
    !is_only_explained
        && !is_query
        && (changes_all
            || has("drop truncate flushall flushdb dropdatabase deletemany")
            || words.windows(2).any(|pair| pair == ["delete", "from"])
            || statement.contains(".remove("))
}
