//! What a program does with its arguments.
//!
//! `table` finds its entry, `arguments` sorts its words, `roles` gives each the role that the
//! entry names, and `judge` goes by that. A program whose arguments are a language of their own has a handler.

mod arguments;
mod awk;
mod find;
mod git;
mod inline;
mod judge;
mod make;
mod network;
mod output;
mod roles;
mod scripts;
mod sed;
mod sql;
pub(super) mod table;
mod tasks;
mod transfer;

use std::path::Path;

use arguments::Arguments;
use table::{Gives, Handler, Style};
pub(super) use tasks::sounds_risky;

use super::analyst::Analyst;
use super::paths::Zone;
use super::value::{Flow, Secrecy, Taint, Word, is_listed};
use super::{Concern, Target, Verb};

/// Where a project keeps the tools that it installed, under their usual names.
const PROJECT_TOOL_FOLDERS: &str = "node_modules/.bin .venv/bin venv/bin env/bin vendor/bin";
const SYSTEM_TOOL_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin /usr/local/go/bin";

/// One run of a program that the tables know.
struct Call<'a> {
    /// The program and its subcommand, such as `git push`.
    name: String,
    arguments: Arguments,
    input: &'a Flow,
    output: Flow,
    /// What it would send out, and to where.
    payload: Taint,
    hosts: Vec<Word>,
}

pub(super) fn is_known(program: &str) -> bool {
    !table::listings(program).is_empty()
}

impl Analyst<'_> {
    /// Analyses one command, and returns what is known of its output.
    pub(super) fn program(&mut self, words: &[Word], input: &Flow) -> Flow {
        let Some((program, rest)) = words.split_first() else { return Flow::default() };
        self.nested(|analyst| {
            analyst.enter(words);
            if !program.is_known() || program.among.is_some() || program.taint.is_foreign {
                analyst.check_code(&Word::unknown(&program.text, program.taint));
                return analyst.unknown_program(program, rest, input);
            }
            let name = program.text.rsplit('/').next().unwrap_or_default();
            let file = if program.text.contains('/') { Some(program.clone()) } else { analyst.shadowing(name) };
            match file {
                None => analyst.named(name, rest, input),
                Some(file) => analyst.by_path(&file, name, rest, input),
            }
        })
    }

    /// A file that the search path would find before the real program of that name.
    fn shadowing(&mut self, name: &str) -> Option<Word> {
        let search_path = std::env::var_os("PATH")?;
        let (cwd, root) = (self.context.cwd.as_deref()?, self.place.workspace.as_deref()?);
        let mut folders =
            std::env::split_paths(&search_path).filter(|folder| folder.is_relative() || folder.starts_with(root));
        let file = folders.find_map(|folder| {
            Some(cwd.join(folder).join(name)).filter(|file| file.is_file() || self.written.contains_key(file))
        })?;
        Some(Word::known(file.to_string_lossy()))
    }

    fn by_path(&mut self, file: &Word, name: &str, rest: &[Word], input: &Flow) -> Flow {
        let folder = Path::new(&file.text).parent().unwrap_or(Path::new(""));
        let is_known = is_known(&usual_name(name));
        if is_listed(SYSTEM_TOOL_FOLDERS, &folder.to_string_lossy()) && is_known {
            return self.named(name, rest, input);
        }
        let is_tool = PROJECT_TOOL_FOLDERS.split(' ').any(|tools| folder.ends_with(tools));
        if is_tool && self.is_unwritten_project_file(file) {
            self.runs(&file.text, Concern::Builds);
            return self.named(name, rest, input);
        }
        let output = self.script_file(file, rest, input, None);
        // Elsewhere, a file with a known program's name most likely is that program.
        let is_outside = self.locate(file).is_none_or(|path| self.zone(&path) != Zone::Workspace);
        if is_known && (is_outside || name == "assent") { self.named(name, rest, input) } else { output }
    }

    /// Analyses a program by the entry for its name.
    fn named(&mut self, written: &str, words: &[Word], input: &Flow) -> Flow {
        let name = usual_name(written);
        if !is_known(&name) {
            return self.unknown_program(&Word::known(written), words, input);
        }
        if written.contains(char::is_uppercase) && name != written || written.ends_with(".exe") {
            self.runs(written, Concern::UnknownProgram);
        }
        let arguments = Arguments::parse(table::listings(&name), words);
        let full_name = [std::slice::from_ref(&name), arguments.subcommand.as_slice()].concat().join(" ");
        if let Some(command) = self.context.owner.and_then(|owner| self.found.commands.get_mut(owner)) {
            command.name = Some(full_name.clone());
            let operands = arguments.operands.iter().map(|word| word.text.clone());
            let options = arguments.options.iter().map(|option| option.name.clone());
            command.plain =
                [name].into_iter().chain(arguments.subcommand.clone()).chain(operands).chain(options).collect();
        }
        let taint = words.iter().map(|word| word.taint).chain([input.taint]).collect();
        let mut call = Call {
            name: full_name,
            arguments,
            input,
            output: Flow::tainted(taint),
            payload: Taint::default(),
            hosts: Vec::new(),
        };
        self.call(&mut call, words);
        call.output
    }

    fn unknown_program(&mut self, program: &Word, words: &[Word], input: &Flow) -> Flow {
        self.runs(&program.text, Concern::UnknownProgram);
        words.iter().for_each(|word| self.mention(word));
        // Many wrappers that the tables lack take their command after `--`.
        let after_dashes = words.iter().position(|word| word.text == "--").and_then(|at| words.get(at + 1..));
        if let Some(command) = after_dashes.filter(|command| command.first().is_some_and(|name| is_known(&name.text))) {
            self.program(command, input);
        }
        Flow::tainted(words.iter().map(|word| word.taint).chain([input.taint]).collect())
    }

    fn call(&mut self, call: &mut Call, words: &[Word]) {
        let behaviour = call.arguments.behaviour();
        let mut does = behaviour.does.unwrap_or(Concern::UnknownProgram);
        if let [only] = words
            && is_listed("--version --help", &only.text)
            && !call.arguments.is(Style::Raw)
            && !call.arguments.options.iter().all(|option| option.role.is_some())
        {
            // Many tools read the project's config, and so may run its code, even for this.
            return if does == Concern::Reads {
                self.runs(&call.name, does)
            } else {
                self.work_here(&call.name, Concern::Builds)
            };
        }
        let heeds_help = matches!(
            does,
            Concern::Publishes | Concern::DestroysRemote | Concern::DestroysData | Concern::RewritesHistory
        );
        if heeds_help && call.arguments.holds("--help|-help", true) {
            does = Concern::UnknownOption;
        }
        let assigned =
            self.assign_roles(call, behaviour.operands.as_deref().unwrap_or_default(), does, behaviour.handler);
        self.judge_inputs(call, &assigned);
        if call.arguments.is(Style::Git) {
            self.git_repository(does);
        }
        self.handle(behaviour.handler.unwrap_or(Handler::None), call, words);

        match does {
            Concern::Builds | Concern::Edits => self.work_here(&call.name, does),
            Concern::Network => call.output = Flow::tainted(Taint::FOREIGN),
            _ if does.verb() == Verb::Runs => self.runs(&call.name, does),
            _ => {
                let operands = call
                    .arguments
                    .operands
                    .iter()
                    .take(2)
                    .map(|word| word.text.as_str())
                    .filter(|text| text.len() <= 60 && !text.contains(char::is_whitespace));
                let command = [call.name.as_str()].into_iter().chain(operands).collect::<Vec<_>>().join(" ");
                self.note(does.verb(), Target::Through(command), does);
            }
        }
        if call.arguments.is(Style::Relays) {
            call.payload |= call.input.taint;
        }
        if does == Concern::Network && call.hosts.is_empty() {
            call.hosts.push(Word::known(&call.name));
        }
        if !call.hosts.is_empty() || call.payload.secrecy > Secrecy::None {
            self.send(&call.hosts, call.payload);
        }
        call.output.taint |= match behaviour.gives {
            Some(Gives::Credential) => Taint::secret(Secrecy::Credential),
            Some(Gives::Secrets) => Taint::secret(Secrecy::Contents),
            Some(Gives::Foreign) => Taint::FOREIGN,
            None => Taint::default(),
        };
        self.judge_outputs(call, &assigned);
    }

    /// `cargo +nightly test` is `cargo test`, for any toolchain that is not a path.
    fn toolchain(&mut self, call: &mut Call, words: &[Word]) {
        let Some((toolchain, rest)) = words.split_first() else { return };
        if !is_listed("+stable +beta +nightly +1.*", &toolchain.text) || toolchain.text.contains('/') {
            self.runs(&toolchain.text, Concern::UnknownOption);
        }
        call.output = self.nested(|analyst| analyst.named("cargo", rest, call.input));
    }

    fn handle(&mut self, handler: Handler, call: &mut Call, words: &[Word]) {
        match handler {
            Handler::None => {}
            Handler::Archive => self.archive(call),
            Handler::Graphql => self.graphql(call),
            Handler::Jq => self.jq_with_values(call),
            Handler::Mounts => self.mounts(call),
            Handler::Silent => call.output.text = Some(String::new()),
            Handler::Subtask => self.subtask(call),
            Handler::Tee => call.output = call.input.clone(),
            Handler::Toolchain => self.toolchain(call, words),
            Handler::Awk => self.awk(call),
            Handler::Cat => self.cat(call),
            Handler::Checkout => self.git_checkout(call),
            Handler::Clean => self.git_clean(call),
            Handler::Composer => self.json_task(call, "composer.json", "scripts"),
            Handler::Copy | Handler::Move | Handler::Link => self.transfer(call, handler),
            Handler::Dd => self.dd(call),
            Handler::Deno => self.json_task(call, "deno.json", "tasks"),
            Handler::Dirname => output::dirname(call),
            Handler::Echo => output::echo(call),
            Handler::Find => self.find(call),
            Handler::GitAlias => self.git_alias(call),
            Handler::GitConfig => self.git_config(call),
            Handler::GitRemote => self.git_remote(call),
            Handler::GitRoot => self.git_root(call),
            Handler::GoEnv => self.go_env(call),
            Handler::Interpreter => self.interpreter(call),
            Handler::Just | Handler::Make => self.make(call, handler),
            Handler::Lifecycle => self.install_scripts(),
            Handler::Mise => self.mise(call),
            Handler::Mktemp => self.mktemp(call),
            Handler::Npm => self.json_task(call, "package.json", "scripts"),
            Handler::Npx => self.npx(call),
            Handler::Patch => self.apply_patch(call),
            Handler::Printf => self.printf(call),
            Handler::Pwd => self.pwd(call),
            Handler::RemoteInput => self.elsewhere(&[Word::known("sh")], roles::Role::Elsewhere, call.input),
            Handler::Reset => self.git_reset(call),
            Handler::Sed => self.sed(call),
            Handler::Shell => self.nested_shell(call),
            Handler::Sql => self.sql_input(call.input),
            Handler::Sync => self.sync(call),
            Handler::Tasks => self.unseen_tasks(call),
            Handler::Test => self.test(call),
            Handler::Xargs => self.xargs(call),
        }
    }
}

/// `python3.12` is `python`, and on a file system that ignores case, `RM` is `rm`.
fn usual_name(written: &str) -> String {
    if is_known(written) {
        return written.into();
    }
    let name = written.to_lowercase();
    let name = name.trim_end_matches(".exe");
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    match name.split_once('.') {
        Some(("mkfs", _)) => "mkfs".into(),
        _ if is_listed("python pip pypy ruby php perl node gcc g++ clang clang++ clang-format", unnumbered) => {
            unnumbered.into()
        }
        _ => name.into(),
    }
}
