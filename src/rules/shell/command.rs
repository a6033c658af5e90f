//! One simple command: its assignments, its words and its redirections.

use rable::{Node, NodeKind};

use super::parse::raw;
use super::scope::{Exit, Scope};
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Write};
use crate::rules::value::{Flow, Taint, Word};
use crate::rules::{Concern, Verb};

impl Analyst<'_> {
    pub(super) fn command(
        &mut self,
        assignments: &[Node],
        words: &[Node],
        redirects: &[Node],
        scope: Scope,
        input: &Flow,
    ) -> Exit {
        self.in_each_folder(scope, |analyst, mut scope| {
            analyst.context.input = input.taint;
            let declares = words.first().is_some_and(|word| super::builtins::is_declaration(raw(word)));
            let expand = |analyst: &mut Self, word: &str| match declares
                && word.contains('=')
                && super::globs::braces(word).is_some_and(|words| words.len() == 1)
            {
                true => vec![analyst.assignment_word(word, &scope)],
                false => analyst.words(word, &scope),
            };
            let words: Vec<Word> = words.iter().flat_map(|word| expand(analyst, raw(word))).collect();
            let outer = scope.clone();
            for assignment in assignments {
                let assignment = analyst.assignment_word(raw(assignment), &scope);
                analyst.assign_word(&assignment, !words.is_empty(), &mut scope.variables);
            }
            let may_fail =
                !redirects.is_empty() || assignments.iter().any(|assignment| raw(assignment).contains(['(', '`']));
            analyst.redirected(redirects, &outer.clone(), input, |analyst, input| match words.is_empty() {
                true if may_fail => Exit::either(scope, Flow::of(Word::default())),
                true => Exit::success(scope),
                false if assignments.is_empty() => analyst.invoke(&words, scope, input),
                // Whether assignments before a builtin outlive it differs between shells.
                false if super::builtins::changes_shell(&words) => {
                    analyst.invoke(&words, scope, input).or(Exit::either(outer, Flow::default()))
                }
                false => Exit::either(outer, analyst.invoke(&words, scope, input).output),
            })
        })
    }

    /// Analyses something once for each folder that the shell may be in.
    pub(super) fn in_each_folder(&mut self, scope: Scope, mut work: impl FnMut(&mut Self, Scope) -> Exit) -> Exit {
        let outer = self.context.cwd.clone();
        let exits = scope.folders.iter().map(|folder| {
            self.context.cwd = folder.as_ref().map(|folder| folder.real.clone());
            work(self, Scope { folders: vec![folder.clone()], ..scope.clone() })
        });
        let exit = exits.reduce(Exit::or).unwrap_or_default();
        self.context.cwd = outer;
        exit
    }

    fn invoke(&mut self, words: &[Word], scope: Scope, input: &Flow) -> Exit {
        let name = words.first().map_or("", |word| word.text.as_str());
        let called = self.functions.get(name).cloned().map(|body| {
            let arguments = scope.arguments.first().cloned().unwrap_or(Word::unknown("$0", Taint::default()));
            let arguments = [arguments].into_iter().chain(words.iter().skip(1).cloned()).collect();
            let exit = self.nested(|analyst| analyst.node(&body, Scope { arguments, ..scope.clone() }, input));
            let after =
                Scope::join(exit.after(), exit.jump).map(|after| Scope { arguments: scope.arguments.clone(), ..after });
            Exit { success: after.clone(), failure: after, jump: None, output: exit.output }
        });
        // The definition may have been in a branch that is never taken, so a known program counts too.
        match called {
            Some(exit) if !crate::rules::programs::is_known(name) => exit,
            Some(exit) => exit.or(self.builtin_or_program(words, scope, input)),
            None => self.builtin_or_program(words, scope, input),
        }
    }

    fn builtin_or_program(&mut self, words: &[Word], scope: Scope, input: &Flow) -> Exit {
        self.context.variables = scope.variables.clone();
        match super::builtins::changes_shell(words) {
            true => self.nested(|analyst| analyst.builtin(words, scope, input)),
            false => Exit::either(scope, self.program(words, input)),
        }
    }

    /// Judges redirections around `work`, which is given the input that they leave it.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Node],
        scope: &Scope,
        input: &Flow,
        work: impl FnOnce(&mut Self, &Flow) -> Exit,
    ) -> Exit {
        let mut input = input.clone();
        let mut outputs = Vec::new();
        for redirect in redirects {
            match &redirect.kind {
                NodeKind::HereDoc { content, quoted, delimiter, fd, .. } => {
                    if delimiter.is_empty()
                        || !delimiter.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
                        || *fd > 0
                    {
                        self.runs(format!("<<{delimiter}"), Concern::Opaque);
                    }
                    input = Flow::of(if *quoted { Word::known(content) } else { self.here_document(content, scope) });
                }
                NodeKind::Redirect { op, target, fd, varfd } => {
                    // In zsh, `>!` overwrites the file that follows.
                    if varfd.is_some() || raw(target).starts_with('!') || *fd > 0 && op.starts_with('<') && op != "<&" {
                        self.runs(format!("{op}{}", raw(target)), Concern::Opaque);
                    }
                    let is_descriptor = op.contains(">&") || op == "<&";
                    if op == "<<<" {
                        let word = self.value(raw(target), scope);
                        input = Flow::of(word.with_text(format!("{}\n", word.text)));
                    } else if !(is_descriptor && raw(target).chars().all(|c| c.is_ascii_digit())) {
                        for word in self.words(raw(target), scope) {
                            if op.starts_with('<') {
                                input = Flow { is_piped: true, ..self.read_redirected(&word) };
                            }
                            // A connection carries both ways, as a reverse shell's does.
                            input.taint.is_foreign |= is_socket(&word);
                            if op.contains('>') {
                                outputs.push((
                                    word,
                                    if op.ends_with(">>") || op == "<>" { Write::Change } else { Write::Replace },
                                    *fd < 2,
                                ));
                            }
                        }
                    }
                }
                _ => self.runs(redirect.to_string(), Concern::Opaque),
            }
        }
        let mut exit = work(self, &input);
        if !outputs.is_empty() {
            // A redirection that fails keeps its command from running.
            exit.failure = Scope::join(
                exit.failure,
                Some(scope.clone()).filter(|_| outputs.iter().any(|(word, ..)| word.text != "/dev/null")),
            );
        }
        for (word, how, takes_output) in &outputs {
            self.write_redirected(
                word,
                *how,
                &if *takes_output { exit.output.clone() } else { Flow::tainted(exit.output.taint) },
            );
        }
        if outputs.iter().any(|(.., takes_output)| *takes_output) || redirects.iter().any(moves_output) {
            exit.output = Flow::tainted(exit.output.taint);
        }
        exit
    }

    fn read_redirected(&mut self, word: &Word) -> Flow {
        if is_socket(word) {
            self.note(Verb::Sends, &word.text, Concern::Network);
            return Flow::tainted(Taint::FOREIGN);
        }
        self.read_operand(word, &Reach::File, &Flow::default())
    }

    fn write_redirected(&mut self, word: &Word, how: Write, content: &Flow) {
        if is_socket(word) {
            let host = word.text.split('/').nth(3).unwrap_or_default();
            self.send(&[Word::known(host)], content.taint);
        } else if !super::expansion::is_process(word) {
            let is_emptied = how == Write::Replace && content.text.as_ref().is_some_and(|text| text.trim().is_empty());
            self.write(word, if is_emptied { Write::Clobber } else { how }, content);
        } else if content.taint != Taint::default() {
            self.note(
                Verb::Sends,
                &word.text,
                if content.taint.is_foreign { Concern::ForeignCode } else { Concern::MaySendSecret },
            );
        }
    }
}

/// Bash itself opens a connection for these.
fn is_socket(word: &Word) -> bool {
    word.text.starts_with("/dev/tcp/") || word.text.starts_with("/dev/udp/")
}

/// Whether it points standard output at another descriptor, as `>&2` does.
fn moves_output(redirect: &Node) -> bool {
    matches!(&redirect.kind, NodeKind::Redirect { op, fd: ..=1, .. } if op.starts_with(">&"))
}
