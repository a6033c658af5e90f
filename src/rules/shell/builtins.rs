//! The builtins that change the shell itself. All other commands are in the tables.

use std::path::{Component, Path, PathBuf};

use super::scope::{Exit, Folder, Scope};
use crate::place::resolve;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Taint, Word, is_listed};
use crate::rules::{Concern, Verb};

const DECLARATIONS: &str = "export local declare typeset readonly";
const OTHERS: &str = "cd pushd popd unset set shift read eval source . exit return break continue trap alias";

/// Options of `set` that change neither what a word means nor what is run.
const PLAIN_OPTIONS: &str = "pipefail errexit nounset xtrace errtrace";

pub(super) fn is_declaration(name: &str) -> bool {
    is_listed(DECLARATIONS, name)
}

pub(super) fn changes_shell(words: &[Word]) -> bool {
    match words {
        [wrapper, rest @ ..] if is_listed("builtin command", &wrapper.text) => changes_shell(rest),
        [name, ..] => name.is_known() && (is_declaration(&name.text) || is_listed(OTHERS, &name.text)),
        [] => false,
    }
}

impl Analyst<'_> {
    pub(super) fn builtin(&mut self, words: &[Word], mut scope: Scope, input: &Flow) -> Exit {
        let Some((name, arguments)) = words.split_first() else { return Exit::success(scope) };
        let whole = Word::joined(words).text;
        let outer = self.context.owner;
        self.enter(words);
        let is_option = |word: &Word| word.text.starts_with(['-', '+']);
        if name.text == "set" && arguments.is_empty() || is_declaration(&name.text) && arguments.iter().all(is_option) {
            return Exit::either(scope, self.whole_environment());
        }
        match name.text.as_str() {
            "builtin" | "command" => return self.builtin(arguments, scope, input),
            "cd" | "pushd" => return self.cd(arguments, scope),
            "popd" => scope.folders = vec![None],
            "exit" => return Exit::default(),
            // Outside a loop or a function these only complain, and the script goes on.
            "return" | "break" | "continue" => return Exit { jump: Some(scope.clone()), ..Exit::success(scope) },
            "shift" => {
                let rest =
                    scope.arguments.iter().enumerate().filter(|(index, _)| *index != 1).map(|(_, word)| word.clone());
                scope.arguments = if arguments.is_empty() && scope.arguments.iter().all(Word::is_known) {
                    rest.collect()
                } else {
                    [].into()
                };
            }
            "set" => self.set(arguments, &mut scope),
            "unset" | "read" => {
                let flags = if name.text == "read" { "-r -s" } else { "-v" };
                if arguments.iter().any(|word| word.text.starts_with('-') && !is_listed(flags, &word.text)) {
                    self.runs(whole, Concern::Opaque);
                }
                for word in arguments.iter().filter(|word| !word.text.starts_with('-')) {
                    let value = match input.paths.as_slice() {
                        _ if name.text == "unset" => Word::default(),
                        [files] if arguments.iter().filter(|word| !word.text.starts_with('-')).count() == 1 => {
                            files.clone()
                        }
                        _ => Word::unknown(format!("${}", word.text), input.taint),
                    };
                    self.assign(&word.text, value, false, &mut scope.variables);
                }
                return Exit::either(scope, Flow::of(Word::default()));
            }
            "eval" => {
                let code = Word::joined(arguments);
                self.check_code(&code);
                self.context.owner = outer;
                return self.script(&code.text, scope, input);
            }
            "source" | "." => return self.source(arguments, scope, input),
            "trap" | "alias" => {
                if name.text == "alias" || outer.is_none() {
                    self.runs(whole, Concern::Opaque);
                }
                // It runs later, in whatever folder the shell is in by then.
                for code in arguments.iter().filter(|word| !word.text.starts_with('-')).take(1) {
                    let text = code
                        .text
                        .split_once('=')
                        .filter(|_| name.text == "alias")
                        .map_or(code.text.as_str(), |(_, text)| text);
                    self.check_code(code);
                    self.script(text, scope.clone(), input);
                }
            }
            declaration => self.declare(declaration, arguments, &mut scope),
        }
        Exit::success(scope)
    }

    fn cd(&mut self, arguments: &[Word], scope: Scope) -> Exit {
        let operands: Vec<&Word> = arguments.iter().filter(|word| !is_listed("-P -L --", &word.text)).collect();
        let target = match operands.as_slice() {
            [] => self.variable("HOME", &scope),
            [word] if !word.text.starts_with(['-', '+']) && word.among.is_none() => (*word).clone(),
            _ => Word::unknown(Word::joined(arguments).text, Taint::default()),
        };
        let has_changed_things = self.has_deleted_or_run_things();
        self.list(&target);
        let real = self.locate(&target);
        let logical = scope
            .folders
            .first()
            .cloned()
            .flatten()
            .map(|folder| folder.logical)
            .filter(|_| !target.text.starts_with('~'));
        // The shell takes `..` back through a link, unless it is told otherwise or that way is missing.
        let lexical = real.as_ref().zip(logical).map(|(_, folder)| without_dots(&folder.join(&target.text)));
        let lexical = lexical.map(|logical| Folder { real: resolve(Path::new("/"), &logical), logical });
        let physical = real.map(|real| Folder { logical: real.clone(), real });
        let folders = match (lexical, physical) {
            (Some(lexical), Some(physical)) if lexical.real != physical.real || operands.len() != arguments.len() => {
                self.list(&Word::known(lexical.real.to_string_lossy()));
                vec![Some(lexical), Some(physical)]
            }
            (lexical, physical) => vec![lexical.or(physical)],
        };
        let is_there =
            |folder: &Folder| self.made.contains(&folder.real) || !has_changed_things && folder.real.is_dir();
        let cannot_fail = folders.iter().all(|folder| folder.as_ref().is_some_and(is_there));
        Exit { failure: (!cannot_fail).then(|| scope.clone()), ..Exit::success(Scope { folders, ..scope }) }
    }

    /// Whether a folder that is on the disk now may be gone by this point of the action.
    fn has_deleted_or_run_things(&self) -> bool {
        !self.aliases.is_empty()
            || self.found.effects.iter().any(|effect| effect.verb == Verb::Deletes || effect.concern.risk().is_none())
    }

    fn set(&mut self, arguments: &[Word], scope: &mut Scope) {
        let is_plain = |word: &Word| match word.text.strip_prefix(['-', '+']) {
            Some(letters) => !letters.is_empty() && letters.chars().all(|letter| "euxoE".contains(letter)),
            None => is_listed(PLAIN_OPTIONS, &word.text),
        };
        if !arguments.iter().all(is_plain) || !arguments.first().is_some_and(|word| word.text.starts_with(['-', '+'])) {
            self.runs(format!("set {}", Word::joined(arguments).text), Concern::Opaque);
            scope.arguments = [].into();
        }
    }

    fn declare(&mut self, declaration: &str, arguments: &[Word], scope: &mut Scope) {
        let (flags, operands): (Vec<&Word>, Vec<&Word>) =
            arguments.iter().partition(|word| word.text.starts_with(['-', '+']));
        // Other attributes make later assignments do something else, or nothing.
        let is_plain =
            flags.iter().all(|flag| flag.text == "-x") && (declaration == "export" || self.context.depth > 2);
        if !is_plain {
            self.runs(format!("{declaration} {}", Word::joined(arguments).text), Concern::Opaque);
        }
        let exports = declaration == "export" || flags.iter().any(|flag| flag.text == "-x");
        for operand in operands {
            if operand.text.contains('=') {
                self.assign_word(operand, exports, &mut scope.variables);
            } else {
                let value = if exports {
                    self.variable(&operand.text, scope)
                } else {
                    Word::unknown(format!("${}", operand.text), Taint::default())
                };
                self.assign(&operand.text, value, exports, &mut scope.variables);
            }
        }
    }

    fn source(&mut self, arguments: &[Word], scope: Scope, input: &Flow) -> Exit {
        let Some(file) = arguments.first() else { return Exit::either(scope, Flow::default()) };
        // Python's activation script only puts the project's own tools first.
        if is_listed("*venv/bin/activate env/bin/activate ./env/bin/activate", &file.text)
            && self.is_unwritten_project_file(file)
        {
            self.work_here(&file.text, Concern::Builds);
            return Exit::either(scope, Flow::default());
        }
        let Some(text) = self.script_text(file, &[], input) else { return Exit::either(scope, Flow::default()) };
        let exit = self.script(&text, scope.clone(), input);
        // At the top, what it defines stays in the agent's shell.
        if self.context.depth <= 2 {
            self.runs(&file.text, Concern::Environment);
        }
        Exit::either(Scope::join(exit.after(), exit.jump).unwrap_or(scope), exit.output)
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
