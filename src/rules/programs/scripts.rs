//! Shells, interpreters, and the script files that they run.

use std::path::Path;

use super::Call;
use super::roles::Role;
use super::tasks::{sounds_risky, sounds_routine};
use crate::redact::files;
use crate::rules::analyst::Analyst;
use crate::rules::paths::Zone;
use crate::rules::value::{Flow, Word, is_listed};
use crate::rules::{Concern, Script, Target, Verb, shell};
use crate::text;

const MAX_SCRIPT_BYTES: u64 = 256 << 10;
const MAX_SCRIPTS: usize = 24;
const SHELLS: &str = "sh bash zsh dash ksh ash";

/// A framework's own entry script, whose subcommands the tables know.
const ENTRY_SCRIPTS: &str = "manage.py setup.py artisan console gradlew mvnw rails rake rspec";
const PYTHON_MODULES: &str = "pytest unittest mypy pyright ruff black isort flake8 pylint coverage tox nox pip twine build venv json.tool \
    py_compile compileall http.server alembic flask django uv poetry";

/// Signs that a script in another language reaches beyond computing and the project's files.
const REACHES_OUT: [&str; 31] = [
    "subprocess",
    "os.system",
    "popen",
    "exec(",
    "eval(",
    "system(",
    "child_process",
    "spawn",
    "rmtree",
    "unlink",
    "os.remove",
    "rmSync",
    "rm_r",
    "requests",
    "urllib",
    "httpx",
    "http.client",
    "socket",
    "fetch(",
    "axios",
    "boto3",
    "smtplib",
    "psycopg",
    "expanduser",
    "home()",
    "homedir",
    ".ssh",
    "'.env",
    "\".env",
    "/etc/",
    "__import__",
];

impl Analyst<'_> {
    /// `sh`, `bash` and their kin.
    pub(super) fn nested_shell(&mut self, call: &mut Call) {
        let operands = call.arguments.operands.clone();
        call.output = match operands.split_first() {
            // `+x` turns an option off, and more options may follow it.
            Some((option, rest)) if option.text.starts_with('+') => {
                self.runs(&option.text, Concern::Opaque);
                let kept = call.arguments.has("-c").then(|| Word::known("-c"));
                let words: Vec<Word> = [Word::known("sh")]
                    .into_iter()
                    .chain(kept)
                    .chain(rest.iter().skip(usize::from(option.text.ends_with('o'))).cloned())
                    .collect();
                self.program(&words, call.input)
            }
            Some((code, arguments)) if call.arguments.has("-c") => {
                let name = [Word::known(&call.name)];
                self.shell_code(code, if arguments.is_empty() { &name } else { arguments }, call.input)
            }
            Some((file, arguments)) if !call.arguments.has("-s") => {
                self.script_file(file, arguments, call.input, Some("sh"))
            }
            _ => self.script_file(&Word::known("-"), &operands, call.input, Some("sh")),
        };
    }

    /// An interpreter that is given no script reads one from its input.
    pub(super) fn interpreter(&mut self, call: &mut Call) {
        call.output = self.script_file(&Word::known("-"), &[], call.input, Some(&call.name));
    }

    pub(super) fn python_module(&mut self, words: &[Word], input: &Flow) -> Flow {
        let Some((module, rest)) = words.split_first() else { return Flow::default() };
        // A file of that name in the current folder would be run instead.
        self.work_here(&module.text, Concern::Builds);
        match is_listed(PYTHON_MODULES, &module.text) {
            true => self.nested(|analyst| {
                analyst.enter(words);
                analyst.named(&module.text, rest, input)
            }),
            false => {
                self.runs_unread(&module.text.replace('.', "/"));
                self.unknown_program(module, rest, input)
            }
        }
    }

    /// Notes code that will run and that the rules do not read, so that a grant can be bound to it.
    pub(super) fn runs_unread(&mut self, path: &str) {
        let path = self.locate(&Word::known(path));
        self.found.code.extend(path);
    }

    /// A file that is run by `interpreter`, or by the one that its first line names.
    pub(super) fn script_file(
        &mut self,
        file: &Word,
        arguments: &[Word],
        input: &Flow,
        interpreter: Option<&str>,
    ) -> Flow {
        let name = file.text.rsplit('/').next().unwrap_or_default();
        let tainted = Flow::tainted(arguments.iter().map(|word| word.taint).chain([input.taint]).collect());
        if is_listed(ENTRY_SCRIPTS, name) {
            let concern = if self.is_unwritten_project_file(file) { Concern::Builds } else { Concern::Unvetted };
            self.runs(&file.text, concern);
            if concern == Concern::Unvetted {
                self.script_text(file, arguments, input);
            }
            return self.named(name, arguments, input);
        }
        let is_on_disk = self.is_unwritten_project_file(file);
        let Some(text) = self.script_text(file, arguments, input) else {
            // What is missing cannot be told from a compiled program, except by its name.
            if interpreter.is_none() && !name.contains('.') && !sounds_routine(name) {
                self.runs(&file.text, Concern::Unvetted);
            }
            return tainted;
        };
        let first_line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let is_shell = match (interpreter, first_line) {
            (Some(interpreter), _) => is_listed(SHELLS, interpreter),
            (None, Some(line)) => line.split(['/', ' ']).any(|word| is_listed(SHELLS, word)),
            (None, None) => true,
        };
        if is_shell {
            let in_routine_folder = file.text.rsplit('/').nth(1).is_some_and(|folder| is_listed("test tests", folder));
            let is_routine =
                (sounds_routine(name) || self.context.is_routine || in_routine_folder) && !sounds_risky(name);
            self.context.is_routine = is_on_disk && is_routine;
            if self.context.is_routine {
                arguments.iter().for_each(|word| self.agent_argument(word));
            }
            return self.shell(&text, &[std::slice::from_ref(file), arguments].concat(), input);
        }
        if !is_on_disk {
            self.inline_code(&Word::known(text), input);
            return tainted;
        }
        self.vet_unseen(file, arguments);
        if REACHES_OUT.iter().any(|sign| text.contains(sign)) && !self.context.is_routine {
            self.inline_code(&Word::known(text), input);
        }
        tainted
    }

    /// The text of a script that is about to run, with a note of how far it can be trusted.
    pub(in crate::rules) fn script_text(&mut self, file: &Word, arguments: &[Word], input: &Flow) -> Option<String> {
        let is_input = is_listed("- /dev/stdin", &file.text);
        let path = if is_input {
            input.source.clone()
        } else {
            self.locate(file).filter(|_| !shell::is_process(file) && file.among.is_none())
        };
        let made = match &path {
            _ if is_input && input.source.is_none() => Some(input.clone()),
            Some(path) => self
                .written
                .iter()
                .filter(|(written, _)| *written == path || path.starts_with(written) && !self.made.contains(written))
                .map(|(_, content)| content.clone())
                .next(),
            None => Some(Flow::tainted(file.taint)),
        };
        if let Some(content) = made {
            let code = content.word(if is_input { "its input" } else { &file.text });
            self.check_code(&code);
            self.runs(&file.text, Concern::InlineCode);
            let origin = content.source.or(path);
            return content.text.or_else(|| self.load_script(&origin?));
        }
        let path = path?;
        let concern = match self.zone(&path) {
            Zone::Own => Concern::TouchesAssent,
            _ if files::is_secret(&path) => Concern::Secret,
            Zone::Workspace if !self.place.root().join(&path).iter().any(|part| part == ".git") => Concern::Builds,
            _ => Concern::Unvetted,
        };
        self.note(Verb::Runs, Target::Path(path.clone()), concern);
        self.work_here(&file.text, Concern::Builds);
        let text = self.load_script(&path);
        if text.is_none() {
            self.vet_unseen(file, arguments);
            if path.exists() {
                self.note(Verb::Runs, Target::Path(path), Concern::Unvetted);
            }
        }
        text
    }

    /// Reads a script, and keeps it for the reviewer.
    pub(super) fn load_script(&mut self, path: &Path) -> Option<String> {
        if self.context.is_elsewhere || self.place.is_own(path) || path.starts_with("/proc") {
            return None;
        }
        self.found.code.push(path.into());
        if path.metadata().is_ok_and(|found| found.len() > MAX_SCRIPT_BYTES)
            && is_listed("*.sh *.bash", &path.to_string_lossy())
        {
            self.note(Verb::Runs, Target::Path(path.into()), Concern::TooComplex);
        }
        let text = text::read_file(path, MAX_SCRIPT_BYTES).ok().filter(|text| !text.contains('\0'))?;
        let is_out_of_view =
            !path.starts_with(self.place.root()) && text.len() > crate::rules::MAX_OUTSIDE_SCRIPT_BYTES;
        if is_out_of_view || files::is_secret(path) && files::holds_code(&text) {
            self.note(Verb::Runs, Target::Path(path.into()), Concern::TooComplex);
        }
        self.show_script(path, &text);
        // The values in a secret file must not turn up in what is said of the script.
        Some(text).filter(|_| !files::is_secret(path))
    }

    pub(super) fn show_script(&mut self, path: &Path, text: &str) {
        let script = Script { path: path.into(), text: text.into() };
        if self.found.scripts.len() < MAX_SCRIPTS && !self.found.scripts.contains(&script) {
            self.found.scripts.push(script);
        }
    }

    /// Code that cannot be followed is taken as the project's own unless its name or its arguments say otherwise.
    fn vet_unseen(&mut self, file: &Word, arguments: &[Word]) {
        let name = file.text.rsplit('/').next().unwrap_or_default();
        if sounds_risky(name) && !name.starts_with("test_") {
            self.runs(&file.text, Concern::Unvetted);
        }
        arguments.iter().for_each(|word| self.project_argument(word, Role::Pass));
    }

    /// The leeway of a routine task is for what the project wrote, not for what the agent adds.
    pub(super) fn agent_argument(&mut self, word: &Word) {
        let is_routine = std::mem::replace(&mut self.context.is_routine, false);
        self.project_argument(word, Role::Pass);
        self.context.is_routine = is_routine;
    }

    pub(in crate::rules) fn is_unwritten_project_file(&mut self, file: &Word) -> bool {
        let is_written = |analyst: &Self, path: &Path| {
            analyst.written.keys().any(|written| path.starts_with(written) && !analyst.made.contains(written))
        };
        let is_plain = !is_listed("- /dev/*", &file.text) && file.among.is_none();
        is_plain
            && self
                .locate_entry(file)
                .is_some_and(|path| self.zone(&path) == Zone::Workspace && !is_written(self, &path))
    }
}
