//! Everything that starts with `$`, a backtick, `<(` or `>(`.

use super::environment::is_name;
use super::parse;
use super::scope::Scope;
use super::words::{Fields, Quoting};
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Taint, Word};
use crate::text::closing;

/// What a process substitution expands to. What the process prints follows it, if that is known.
const PROCESS: &str = "/dev/fd/63";

pub(in crate::rules) fn is_process(word: &Word) -> bool {
    word.is_known() && word.text == PROCESS
}

impl Analyst<'_> {
    /// Expands what `text` starts with, and returns the rest.
    pub(super) fn expansion<'t>(
        &mut self,
        text: &'t str,
        quoting: Quoting,
        scope: &Scope,
        fields: &mut Fields,
    ) -> &'t str {
        let is_quoted = quoting != Quoting::None;
        let written = |rest: &str| text.split_at(text.len() - rest.len()).0;
        let (opener, body) = text.split_at(text.ceil_char_boundary(2));
        let expanded = match opener {
            "$'" if !is_quoted => ansi_string(body).map(|(text, rest)| {
                fields.push_value(&text, true);
                (Word::default(), rest)
            }),
            "$\"" if !is_quoted => return text.split_at(1).1,
            "$(" if body.starts_with('(') => closing(body, '(', ')').map(|(inner, rest)| {
                self.arithmetic(inner, scope);
                (Word::unknown(written(rest), Taint::default()), rest)
            }),
            "$(" => parse::substitution(body)
                .map(|(script, rest)| (self.substitute(script, written(rest), scope, is_quoted), rest)),
            "<(" | ">(" => parse::substitution(body).map(|(script, rest)| {
                let taint = self.substitute(script, "", scope, true).taint;
                (Word { taint, ..Word::known(PROCESS) }, rest)
            }),
            "${" => {
                closing(body, '{', '}').map(|(inner, rest)| (self.parameter(inner, scope, is_quoted, fields), rest))
            }
            "$[" => None,
            _ if opener.starts_with('`') => backticks(text.split_at(1).1).map(|(script, rest)| {
                // What a backslash means in there depends on the quotes around it.
                if written(rest).contains('\\') {
                    self.runs(written(rest), Concern::Opaque);
                }
                (self.substitute(&script, written(rest), scope, is_quoted), rest)
            }),
            _ => {
                let after = text.split_at(1).1;
                let length = match after.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) {
                    true => 1,
                    false => after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len()),
                };
                let (name, rest) = after.split_at(length);
                // In zsh `$name[…]` evaluates a subscript, and `$=name` and `$~name` expand again.
                if !name.is_empty() && rest.starts_with('[')
                    || name.is_empty() && !is_quoted && rest.starts_with(['=', '~', '^', '+'])
                {
                    self.runs(written(rest), Concern::Opaque);
                }
                Some((
                    if name.is_empty() { Word::known("$") } else { self.parameter(name, scope, is_quoted, fields) },
                    rest,
                ))
            }
        };
        let (value, rest) =
            expanded.unwrap_or_else(|| (Word::unknown(text, self.opaque(text.split_at(1).1, scope)), ""));
        if !value.text.is_empty() || !value.is_known() {
            fields.push_value(&value, is_quoted);
        }
        rest
    }

    /// Analyses a command substitution, and returns what is known of its output.
    fn substitute(&mut self, script: &str, written: &str, scope: &Scope, is_quoted: bool) -> Word {
        if script.contains("<<") && !parse::is_one_command(script) {
            // Bash 5.2 can drop a `;` that follows a here-document in there, and run two commands as one.
            self.runs(script, Concern::Opaque);
        }
        let input = Flow::tainted(self.context.input);
        let output = self.nested(|analyst| analyst.script(script, scope.clone(), &input).output);
        // `$(<file)` is the file's contents, though no command prints them.
        let file = script.trim_start().strip_prefix('<').filter(|_| output.text.is_some());
        match (output.paths.as_slice(), file) {
            (_, Some(file)) => {
                let file = self.value(file.trim(), scope);
                Word::unknown(written, self.read(&file, &Default::default()).taint)
            }
            ([files], _) if !is_quoted => files.clone(),
            _ => {
                let word = output.word(written);
                word.with_text(word.text.trim_end_matches('\n'))
            }
        }
    }

    /// The inside of `${…}`, or a bare name.
    fn parameter(&mut self, inner: &str, scope: &Scope, is_quoted: bool, fields: &mut Fields) -> Word {
        let inner =
            inner.strip_suffix("[0]").filter(|name| matches!(*name, "BASH_SOURCE" | "PIPESTATUS")).unwrap_or(inner);
        if inner == "@" && !scope.arguments.is_empty() {
            fields.drop_if_empty();
            for (index, argument) in scope.arguments.iter().skip(1).enumerate() {
                if index > 0 {
                    fields.end_field();
                }
                fields.push_value(argument, is_quoted && argument.certainty != crate::rules::value::Certainty::Loose);
            }
            return Word::default();
        }
        let is_parameter =
            |name: &str| is_name(name) || name.parse::<u8>().is_ok() || name.len() == 1 && "@*#?$!-".contains(name);
        if is_parameter(inner) {
            return self.variable(inner, scope);
        }
        let written = format!("${{{inner}}}");
        let (name, operation) = inner.split_at(inner.find([':', '-', '#', '%', '?', '+']).unwrap_or(inner.len()));
        let (operator, argument) =
            operation.split_at(operation.find(|c| !":-#%?+".contains(c)).unwrap_or(operation.len()));
        let is_simple = is_parameter(name) && !argument.contains(['\'', '"', '`', '\\', '(', '{', '[', ' ', '\n']);
        if !is_simple || !matches!(operator, ":-" | "-" | ":?" | "?" | "#" | "##" | "%" | "%%") {
            return Word::unknown(written, self.opaque(inner, scope));
        }
        let value = self.variable(name, scope);
        let argument = self.value(argument, scope);
        match operator {
            ":?" | "?" => value,
            ":-" | "-" if value.is_known() && !value.text.is_empty() => value,
            ":-" if value.is_known() => argument,
            // The default is the likely value, and so the one that the floor should see.
            ":-" | "-" if !argument.text.is_empty() && value.taint == Taint::default() => {
                self.runs(written, Concern::UnknownValue);
                argument
            }
            _ => Word::unknown(written, value.taint),
        }
    }

    /// Arithmetic evaluates the value of each name in it as more arithmetic, which can run commands.
    pub(super) fn arithmetic(&mut self, expression: &str, scope: &Scope) {
        if !expression.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c))
            || !is_balanced_expression(expression)
        {
            self.opaque(expression, scope);
        }
    }

    /// Notes text that is not understood, and analyses whatever looks like a substitution in it,
    /// quoted or not, so that the floor still sees it.
    pub(super) fn opaque(&mut self, text: &str, scope: &Scope) -> Taint {
        self.runs(text, Concern::Opaque);
        let mut taint = Taint::default();
        let mut rest = text;
        // Each try parses what is left, so it costs by its length.
        while let Some(at) = rest.find(['(', '`']).filter(|_| (0..=rest.len() / 8).all(|_| self.step())) {
            let (before, after) = (rest.split_at(at).0, rest.split_at(at + 1).1);
            let found = match rest.split_at(at).1.starts_with('`') {
                true => backticks(after),
                false if before.is_empty() || before.ends_with(['$', '<', '>']) => {
                    parse::substitution(after).map(|(script, rest)| (script.to_owned(), rest))
                }
                false => None,
            };
            rest = after;
            if let Some((script, after)) = found {
                taint |= self.substitute(&script, "", scope, true).taint;
                rest = after;
            }
        }
        taint
    }
}

/// `$((1) )` is a command in a subshell, not a sum.
fn is_balanced_expression(expression: &str) -> bool {
    expression.strip_prefix('(').is_none_or(|inner| closing(inner, '(', ')').is_some_and(|(_, rest)| rest.is_empty()))
}

/// The script up to the closing backtick, and the text after it.
fn backticks(text: &str) -> Option<(String, &str)> {
    let mut script = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '`' => return Some((script, chars.as_str())),
            '\\' if chars.as_str().starts_with(['`', '$', '\\']) => script.extend(chars.next()),
            other => script.push(other),
        }
    }
}

/// The value of `$'…'`, and the text after it. Text that is spelt in numbers counts as encoded.
fn ansi_string(text: &str) -> Option<(Word, &str)> {
    let mut word = Word::default();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '\'' => return Some((word, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => word.text.push('\n'),
                't' => word.text.push('\t'),
                'r' => word.text.push('\r'),
                quoted @ ('\\' | '\'' | '"') => word.text.push(quoted),
                other => word = Word::unknown(format!("{}\\{other}", word.text), Taint::FOREIGN),
            },
            other => word.text.push(other),
        }
    }
}
