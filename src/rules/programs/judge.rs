//! How an argument of each role is judged.

use super::Call;
use super::roles::{Assigned, Role};
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Write, Zone};
use crate::rules::value::{Flow, Names, Word};
use crate::rules::{Concern, Target, Verb, shell};

impl Analyst<'_> {
    pub(super) fn judge_inputs(&mut self, call: &mut Call, assigned: &Assigned) {
        for (role, words) in assigned {
            let Some(word) = words.first() else { continue };
            match role {
                Role::Other => self.mention(word),
                Role::Name if !word.is_known() || !is_plain_name(&word.text) => {
                    self.runs(format!("{} {}", call.name, word.text), Concern::UnknownOption)
                }
                Role::Variable => call.output.taint |= self.read_variable(&word.text),
                Role::Dir => self.change_folder(word),
                Role::List => self.list(word),
                Role::Read | Role::Search | Role::Scan | Role::ScanVisible => {
                    call.output.taint |= self.read_operand(word, &reach(*role, assigned), call.input).taint;
                }
                Role::Target | Role::Local | Role::Pass => self.project_argument(word, *role),
                Role::Command | Role::Wrapping => {
                    // The value of an option that the table lacks may stand before the command.
                    let is_unsure =
                        *role == Role::Wrapping || call.arguments.options.iter().any(|option| option.role.is_none());
                    let start =
                        words.iter().position(|word| super::is_known(word.text.rsplit('/').next().unwrap_or_default()));
                    call.output = self.wrapped(words, call.input);
                    if let Some(later) =
                        start.filter(|start| is_unsure && *start > 0).and_then(|start| words.get(start..))
                    {
                        self.program(later, call.input);
                    }
                }
                Role::Elsewhere | Role::RemoteShell => self.elsewhere(words, *role, call.input),
                Role::Line => words
                    .iter()
                    .chain([&Word::joined(words)])
                    .for_each(|line| drop(self.shell(&line.text, &[], call.input))),
                Role::Linker
                    if !word.is_known()
                        || word.text.contains("-ext")
                        || word.text.contains(['/', '@']) && !word.text.contains("-X") =>
                {
                    self.runs(&word.text, Concern::UnknownOption)
                }
                Role::Module => call.output = self.python_module(words, call.input),
                Role::Script => {
                    call.output =
                        self.script_file(word, words.get(1..).unwrap_or_default(), call.input, Some(&call.name))
                }
                Role::Shell => {
                    self.runs(&word.text, Concern::InlineCode);
                    self.shell_code(word, &[], call.input);
                }
                Role::Code => self.inline_code(word, call.input),
                Role::Sql => self.sql(word),
                Role::SqlFile => {
                    let content = self.read_operand(word, &Reach::File, call.input);
                    self.sql_input(&content);
                }
                Role::Jq => self.jq(word, call),
                Role::Url | Role::Save | Role::Data | Role::Upload | Role::Header | Role::Github => {
                    self.network_argument(word, *role, call)
                }
                Role::Revision => {
                    let taint = self.revision(word, call);
                    call.output.taint |= taint;
                }
                Role::Setting => self.git_setting(word),
                _ => {}
            }
        }
    }

    /// Comes last, when what the program would write is known.
    pub(super) fn judge_outputs(&mut self, call: &Call, assigned: &Assigned) {
        let changed = Flow::tainted(call.output.taint);
        for (role, word) in assigned.iter().filter_map(|(role, words)| Some((role, words.first()?))) {
            match role {
                Role::Write if word.text == "-" => {}
                Role::Write if shell::is_process(word) => self.runs(&word.text, Concern::Opaque),
                Role::Write => self.write(word, Write::Replace, &call.output),
                Role::Change => self.write(word, Write::Change, &changed),
                Role::Clobber => self.write(word, Write::Clobber, &changed),
                Role::ChangeAll => {
                    self.write(&Word { among: Some(Names::default()), ..word.clone() }, Write::Change, &changed)
                }
                Role::Mkdir => {
                    self.write(word, Write::Change, &Flow::default());
                    let folder = self.locate(word).filter(|folder| !folder.is_file());
                    self.made.extend(folder);
                }
                Role::Save => {
                    let name = word
                        .text
                        .split(['?', '#'])
                        .next()
                        .and_then(|url| url.rsplit('/').next())
                        .filter(|name| !name.is_empty());
                    self.write(&Word::known(name.unwrap_or("index.html")), Write::Replace, &changed);
                }
                Role::Delete | Role::Erase => self.delete(word, *role == Role::Erase),
                Role::EraseGlob => self.delete_by_glob(word),
                Role::Discard => self.discard(word, &[crate::rules::repository::Unsaved::Changed]),
                _ => {}
            }
        }
    }

    /// Reads a file operand, which may also stand for the input or for another command's output.
    pub(in crate::rules) fn read_operand(&mut self, word: &Word, reach: &Reach, input: &Flow) -> Flow {
        match word.text.as_str() {
            "-" | "/dev/stdin" => input.clone(),
            _ if shell::is_process(word) => Flow::tainted(word.taint),
            _ => self.read(word, reach),
        }
    }

    /// Runs a command for a wrapper, with any `NAME=value` before it in its environment.
    pub(super) fn wrapped(&mut self, words: &[Word], input: &Flow) -> Flow {
        let (assignments, command) = words.split_at(words.iter().take_while(|word| word.text.contains('=')).count());
        let mut variables = self.context.variables.clone();
        assignments.iter().for_each(|assignment| self.assign_word(assignment, true, &mut variables));
        self.context.variables = variables;
        if command.is_empty() { self.whole_environment() } else { self.program(command, input) }
    }

    pub(super) fn elsewhere(&mut self, words: &[Word], role: Role, input: &Flow) {
        self.nested(|analyst| {
            analyst.context.is_elsewhere = true;
            analyst.context.cwd = None;
            let words = words.strip_prefix(&[Word::known("--")]).unwrap_or(words);
            match role {
                Role::RemoteShell => analyst.shell_code(&Word::joined(words), &[], input),
                _ => analyst.program(words, input),
            }
        });
    }

    /// An argument of a build tool or of the project's own code. Whatever else it means there, a
    /// path in it must stay in the project, and it must not be code or an address.
    pub(super) fn project_argument(&mut self, word: &Word, role: Role) {
        let value = word.text.split_once('=').map_or(word.text.as_str(), |(_, value)| value);
        // In `-o/etc/x`, the path starts after the letter.
        let value = value
            .strip_prefix('-')
            .and_then(|rest| rest.get(1..))
            .filter(|rest| rest.starts_with(['/', '~', '.']))
            .unwrap_or(value);
        let is_code = [";", "$(", "`", "\n", "('", "(\"", "://"].iter().any(|sign| word.text.contains(sign));
        let is_package =
            role == Role::Local && (value.contains('@') || !value.starts_with(['.', '/']) && !value.ends_with(".go"));
        if !word.is_known() {
            return self.runs(&word.text, Concern::UnknownValue);
        }
        let may_glob_out =
            value.contains("..") && value.contains(['{', '*']) || value.contains("{/") || value.contains(",/");
        if is_code
            || is_package
            || may_glob_out
            || role == Role::Pass && !value.contains(['/', '.']) && super::sounds_risky(&word.text)
        {
            self.scan_for_own_paths(&word.text);
            return self.runs(&word.text, Concern::UnknownOption);
        }
        let path = value.split("::").next().unwrap_or_default().trim_end_matches("...");
        if path.is_empty() || path.contains(['\\', '|', '^', ' ']) && !path.starts_with(['/', '~', '.']) {
            return;
        }
        let Some(path) = self.locate(&word.with_text(path)) else { return self.runs(&word.text, Concern::Unresolved) };
        self.found.code.extend((role == Role::Local).then(|| path.clone()));
        let concern = match self.zone(&path) {
            Zone::Own => Some(Concern::TouchesAssent),
            Zone::Workspace if self.written.contains_key(&path) && role == Role::Local => Some(Concern::InlineCode),
            Zone::Workspace => self
                .protection(&path)
                .filter(|_| path.exists())
                .map(|concern| if concern == Concern::Secret { concern } else { Concern::Sensitive }),
            Zone::Stream => None,
            _ => Some(Concern::Outside),
        };
        if let Some(concern) = concern {
            self.note(Verb::Reads, Target::Path(path), concern);
        }
    }
}

/// A branch, a remote or a key: nothing that could be an address or a path outside.
fn is_plain_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && !text.contains("..")
        && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
}

fn reach(role: Role, assigned: &Assigned) -> Reach {
    let values = |wanted: Role| assigned.iter().filter(move |(role, _)| *role == wanted).flat_map(|(_, words)| words);
    let globs = values(Role::Include).filter(|glob| !glob.text.starts_with('!'));
    let name = |glob: &Word| {
        glob.text.rsplit('/').next().filter(|name| glob.is_known() && !name.is_empty()).unwrap_or("*").to_owned()
    };
    let kind = |kind: &Word| {
        if crate::rules::value::is_listed("c cpp go rust py js ts java md css html", &kind.text) {
            format!("*.{}", kind.text)
        } else {
            "*".into()
        }
    };
    let mut names = Names(globs.map(name).chain(values(Role::Kind).map(kind)).collect());
    let mut skips: Vec<String> = values(Role::Skip).map(|folder| format!("{}/", folder.text)).collect();
    // Given both, grep goes by their order, so then neither narrows the search.
    if names.0.is_empty() {
        skips.extend(values(Role::Exclude).map(|file| file.text.clone()));
    } else if values(Role::Exclude).next().is_some() {
        names = Names::default();
    }
    match role {
        Role::Read => Reach::File,
        _ => Reach::Tree {
            // A glob that names a file beats the ignore files.
            skips_ignored: role == Role::ScanVisible && names.0.is_empty(),
            follows_links: role == Role::Search,
            skips,
            names,
        },
    }
}
