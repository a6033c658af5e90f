//! Named tasks: package scripts and their kin.
//!
//! A task's commands are analysed like any others. Its name matters in two ways. Inside a routine
//! one, such as `test` or `lint`, a tool that the tables lack is taken as the project's own. And
//! where the commands cannot be seen, only a routine name is approved.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Call;
use super::roles::Role;
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Word, is_listed};
use crate::text;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

const TASK_FILES: &str = "Taskfile.yml Taskfile.yaml Rakefile tasks.py noxfile.py tox.ini gulpfile.js Gruntfile.js build.ninja \
    build.gradle build.gradle.kts build.sbt";

const ROUTINE: &str = "all build compile assemble test tests runtests unit integration spec check checks verify validate lint linter vet fmt \
    format prettier eslint tsc typecheck types coverage cover bench benchmark docs doc generate codegen ci";

const RISKY: &str = "deploy* release* publish* ship* push* upload* sync install* uninstall* setup bootstrap migrat* seed* drop* delete* destroy* \
    remove* reset* wipe* purge* nuke* prune* clean* truncate* prod production staging live rollback rotate* send* provision* force apply db sudo";

pub(super) fn sounds_routine(name: &str) -> bool {
    has_word(name, ROUTINE) && !sounds_risky(name)
}

pub(in crate::rules) fn sounds_risky(name: &str) -> bool {
    has_word(name, RISKY)
}

/// Words are split at punctuation and at capitals, as in `db:reset` and `publishToMaven`.
fn has_word(name: &str, list: &str) -> bool {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).any(|word| is_listed(list, word))
}

impl Analyst<'_> {
    /// Analyses a task's commands, which run in the folder of the file that defines them.
    pub(super) fn task(
        &mut self,
        name: &str,
        manifest: &Path,
        commands: &[String],
        arguments: &[Word],
        input: &Flow,
    ) -> Flow {
        self.show_script(format!("{}#{name}", manifest.display()).as_ref(), &commands.join("\n"));
        self.nested(|analyst| {
            analyst.context.is_routine = sounds_routine(name) || analyst.context.is_routine && !sounds_risky(name);
            let arguments = [&[Word::known("sh")], arguments].concat();
            let taints = commands.iter().map(|command| analyst.shell(command, &arguments, input).taint);
            Flow::tainted(taints.collect())
        })
    }

    pub(super) fn unseen_task(&mut self, runner: &str, name: &Word) {
        let is_routine =
            name.is_known() && (sounds_routine(&name.text) || self.context.is_routine && !sounds_risky(&name.text));
        self.runs(format!("{runner} {}", name.text), if is_routine { Concern::Builds } else { Concern::Unvetted });
    }

    /// Runners whose tasks are programs of their own, such as Gradle's and Rake's.
    pub(super) fn unseen_tasks(&mut self, call: &mut Call) {
        let (tasks, passed) =
            call.arguments.operands.split_at(call.arguments.dashes.unwrap_or(call.arguments.operands.len()));
        TASK_FILES.split_ascii_whitespace().for_each(|name| self.runs_unread(name));
        let is_cleaning = |task: &&Word| task.text == "clean" && is_listed("gradle* mvn* sbt", &call.name);
        tasks.iter().filter(|task| !is_cleaning(task)).for_each(|task| self.unseen_task(&call.name, task));
        if tasks.is_empty() {
            self.runs(&call.name, Concern::Unvetted);
        }
        passed.iter().for_each(|word| self.project_argument(word, Role::Pass));
    }

    /// Tools whose first operand is a task, and whose others are what it works on.
    pub(super) fn subtask(&mut self, call: &mut Call) {
        let Some((task, targets)) = call.arguments.operands.split_first() else {
            return self.runs(&call.name, Concern::Unvetted);
        };
        self.unseen_task(&call.name, task);
        // Bazel's labels start at the workspace's root.
        targets
            .iter()
            .for_each(|word| self.project_argument(&word.with_text(word.text.trim_start_matches("//")), Role::Pass));
    }

    /// The nearest file of one of these names, from the current folder up, and its text.
    pub(super) fn manifest(&mut self, names: &[&str], looks_up: bool) -> Option<(PathBuf, String)> {
        let cwd = self.context.cwd.clone()?;
        let folders = cwd.ancestors().take(if looks_up { usize::MAX } else { 1 });
        let mut paths = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let path = paths.find(|path| path.exists() || self.written.contains_key(path))?;
        let word = Word::known(path.to_string_lossy());
        let real = self.locate(&word)?;
        if !self.is_unwritten_project_file(&word) || !real.starts_with(self.place.root()) {
            self.runs(&word.text, Concern::Unvetted);
        }
        let written = self.written.get(&path).and_then(|content| content.text.clone());
        let is_readable = !crate::redact::files::is_secret(&real) && !self.place.is_own(&real);
        let text = written.or_else(|| text::read_file(&path, MAX_MANIFEST_BYTES).ok().filter(|_| is_readable));
        if text.is_none() {
            self.runs(&word.text, Concern::Unvetted);
        }
        Some((path, text?))
    }

    /// A script in `package.json`, `composer.json` or `deno.json`, with those that run before and after it.
    pub(super) fn json_task(&mut self, call: &mut Call, file: &str, key: &str) {
        // `npm test` names its script in the subcommand.
        let named = call.arguments.subcommand.last().filter(|word| !is_listed("run run-script task", word));
        let named = named.map(|name| Word::known(if name == "t" { "test" } else { name }));
        let words: Vec<Word> =
            named.into_iter().chain(call.arguments.operands.iter().filter(|word| word.text != "--").cloned()).collect();
        let Some((name, arguments)) = words.split_first() else { return self.runs(&call.name, Concern::Installs) };
        arguments.iter().for_each(|word| self.project_argument(word, Role::Pass));
        // With these, the script is each package's own.
        if call.arguments.has("-w|--workspace|--workspaces|-ws|-r|--recursive|-F|--filter") {
            self.unseen_task(&call.name, name);
        }
        let scripts = self.json_scripts(file, key);
        let Some((path, scripts)) = scripts.filter(|(_, scripts)| scripts.get(&name.text).is_some()) else {
            // yarn, pnpm and bun then look for a tool of that name.
            if super::is_known(&name.text) && !sounds_routine(&name.text)
                || is_listed("tsc eslint prettier", &name.text)
            {
                call.output = self.program(&words, call.input);
            } else {
                self.unseen_task(&call.name, name);
            }
            return;
        };
        let commands = |name: String| strings(scripts.get(name).map(|script| script.get("command").unwrap_or(script)));
        let own = commands(name.text.clone())
            .into_iter()
            .map(|command| if arguments.is_empty() { command } else { format!("{command} \"$@\"") });
        let all: Vec<String> = commands(format!("pre{}", name.text))
            .into_iter()
            .chain(own)
            .chain(commands(format!("post{}", name.text)))
            .collect();
        self.context.cwd = path.parent().map(Into::into);
        call.output = self.task(&name.text, &path, &all, arguments, call.input);
    }

    /// Installing also runs the project's own hooks.
    pub(super) fn install_scripts(&mut self) {
        let Some((path, scripts)) = self.json_scripts("package.json", "scripts") else { return };
        for name in ["preinstall", "install", "postinstall", "prepare"] {
            if let commands @ [_, ..] = strings(scripts.get(name)).as_slice() {
                self.task(name, &path, commands, &[], &Flow::default());
            }
        }
    }

    fn json_scripts(&mut self, file: &str, key: &str) -> Option<(PathBuf, Value)> {
        let (path, text) = self.manifest(&[file], true)?;
        let Ok(mut manifest) = serde_json::from_str::<Value>(&text) else {
            self.runs(path.to_string_lossy(), Concern::Unvetted);
            return None;
        };
        Some((path, manifest.get_mut(key)?.take()))
    }

    /// `npx` downloads a tool that the project has not installed.
    pub(super) fn npx(&mut self, call: &mut Call) {
        let mut words = call.arguments.operands.clone();
        let Some(tool) = words.first_mut() else { return self.runs(&call.name, Concern::Installs) };
        let installed = Path::new("node_modules/.bin").join(&tool.text);
        let folders = self
            .context
            .cwd
            .iter()
            .flat_map(|cwd| cwd.ancestors())
            .take_while(|folder| folder.starts_with(self.place.root()));
        if !folders.into_iter().any(|folder| folder.join(&installed).exists()) || tool.text.contains('/') {
            self.runs(format!("{} {}", call.name, tool.text), Concern::Installs);
        }
        if let Some((name, _version)) = tool.text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            *tool = tool.with_text(name);
        }
        call.output = self.program(&words, call.input);
    }

    pub(super) fn mise(&mut self, call: &mut Call) {
        let words: Vec<Word> = call.arguments.operands.iter().filter(|word| word.text != "--").cloned().collect();
        let manifest = self.manifest(&["mise.toml", ".mise.toml", ".config/mise.toml", ".mise/config.toml"], true);
        let root = manifest.as_ref().and_then(|(path, _)| {
            path.ancestors().skip(1).find(|folder| !folder.ends_with(".config") && !folder.ends_with(".mise"))
        });
        let root = root.unwrap_or(self.place.root()).to_owned();
        let tasks = manifest
            .as_ref()
            .and_then(|(_, text)| toml::from_str::<Value>(text).ok()?.get("tasks").cloned())
            .unwrap_or_default();
        for (name, arguments) in words.split(|word| word.text == ":::").filter_map(<[Word]>::split_first) {
            arguments.iter().for_each(|word| self.project_argument(word, Role::Pass));
            let task = tasks.get(&name.text);
            let folders = ["mise-tasks", ".mise-tasks", ".mise/tasks", ".config/mise/tasks"];
            let file = folders
                .iter()
                .map(|folder| root.join(folder).join(name.text.replace(':', "/")))
                .find(|file| file.is_file());
            let file = task.and_then(|task| Some(root.join(task.get("file")?.as_str()?))).or(file);
            let before =
                ["depends", "depends_post"].into_iter().flat_map(|key| strings(task.and_then(|task| task.get(key))));
            let mut commands: Vec<String> = before.map(|other| format!("mise run '{other}'")).collect();
            commands.extend(
                strings(task.map(|task| task.get("run").unwrap_or(task)))
                    .into_iter()
                    .map(|run| format!("{} \"$@\"", run.trim_end())),
            );
            commands.extend(file.map(|file| format!("'{}' \"$@\"", file.display())));
            // mise has more ways to define and to shape a task than are followed here.
            self.unseen_task(&call.name, name);
            if let Some((path, _)) = manifest.as_ref().filter(|_| !commands.is_empty()) {
                let commands = if arguments.is_empty() {
                    commands.iter().map(|run| run.replace(" \"$@\"", "")).collect()
                } else {
                    commands
                };
                self.context.cwd = Some(root.clone());
                call.output.taint |= self.task(&name.text, path, &commands, arguments, call.input).taint;
            }
        }
        if words.is_empty() {
            self.runs(&call.name, Concern::Unvetted);
        }
    }
}

/// A string, or the strings in a list.
fn strings(value: Option<&Value>) -> Vec<String> {
    let items =
        value.map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)).unwrap_or_default();
    items.iter().filter_map(Value::as_str).map(Into::into).collect()
}
