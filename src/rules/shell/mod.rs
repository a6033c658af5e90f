//! Follows a bash script to every command that it may run.
//!
//! `parse` gets the tree from the parser and checks it where the parser is known to differ from
//! bash. `walk` follows its control flow, `command` its simple commands, and `words` expands each
//! word. Each accepts only what it knows: anything else is noted as opaque, and still searched for
//! commands so that the floor holds.

mod builtins;
mod command;
mod environment;
mod expansion;
mod globs;
mod parse;
mod scope;
mod walk;
mod words;

pub(super) use expansion::is_process;
pub(super) use scope::Variables;

use scope::{Exit, Scope};

use super::Concern;
use super::analyst::Analyst;
use super::value::{Flow, Word};

impl Analyst<'_> {
    /// Analyses a script in a new shell, which has `arguments` as `$0`, `$1` and so on.
    pub(super) fn shell(&mut self, script: &str, arguments: &[Word], input: &Flow) -> Flow {
        self.nested(|analyst| {
            let scope = Scope::new(analyst.context.cwd.clone(), analyst.context.variables.exported(), arguments);
            analyst.script(script, scope, input).output
        })
    }

    /// Analyses a value that some program hands to a shell.
    pub(super) fn shell_code(&mut self, code: &Word, arguments: &[Word], input: &Flow) -> Flow {
        self.check_code(code);
        self.shell(&code.text, arguments, input)
    }

    /// Notes code that is not wholly in view.
    pub(super) fn check_code(&mut self, code: &Word) {
        if code.taint.is_foreign {
            self.runs(&code.text, Concern::ForeignCode);
        } else if !code.is_known() {
            self.runs(&code.text, Concern::Opaque);
        }
    }

    /// Analyses a script in the current shell.
    fn script(&mut self, script: &str, scope: Scope, input: &Flow) -> Exit {
        let parsed = parse::script(script);
        if let Some(concern) = parsed.concern {
            self.runs(script.trim(), concern);
        }
        self.sequence(&parsed.nodes, scope, input)
    }
}
