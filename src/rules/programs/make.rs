//! Makefiles and justfiles, read far enough to find the commands that a goal runs.
//!
//! Both are languages with far more in them than this follows, so a goal is approved only if its
//! name is routine too. Both sides of every conditional count.

use std::collections::HashMap;

use super::Call;
use super::roles::Role;
use super::table::Handler;
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Word, fits, is_listed};
use crate::text::closing;

const MAX_FILES: usize = 16;
const MAX_TARGETS: usize = 200;
const MAX_EXPANSIONS: usize = 2000;

/// Stands for the result of one of make's functions, which is nearly always a list of the project's files.
const SOME_FILES: &str = "some-files.o";

#[derive(Default)]
struct Makefile {
    is_just: bool,
    rules: Vec<Rule>,
    /// `None` where different lines give different values.
    variables: HashMap<String, Option<String>>,
    includes: Vec<String>,
    /// Commands that run as the file is read.
    on_load: Vec<String>,
}

struct Rule {
    targets: Vec<String>,
    needs: String,
    recipe: Vec<String>,
}

impl Analyst<'_> {
    pub(super) fn make(&mut self, call: &mut Call, kind: Handler) {
        let is_just = matches!(kind, Handler::Just);
        let usual: &[&str] =
            if is_just { &["justfile", "Justfile", ".justfile"] } else { &["GNUmakefile", "makefile", "Makefile"] };
        let named: Vec<&str> =
            call.arguments.values("-f|--file|--makefile|--justfile").map(|file| file.text.as_str()).collect();
        if named.len() > 1 || named.iter().any(|name| is_listed("- /* *..*", name)) {
            self.runs(format!("{} -f", call.name), Concern::Unvetted);
        }
        let manifest = self.manifest(if named.is_empty() { usual } else { &named }, is_just);
        let mut makefile = Makefile { is_just, ..Makefile::default() };
        makefile.read(manifest.as_ref().map_or("", |(_, text)| text));
        for index in 0..MAX_FILES {
            let Some(include) = makefile.includes.get(index).map(|name| makefile.expand(name, None)) else { break };
            let is_secret = crate::redact::files::is_secret(include.as_ref());
            let text = (!is_secret).then(|| self.manifest(&[&include], false)).flatten();
            makefile.read(&text.unwrap_or_default().1);
        }

        let (settings, mut goals): (Vec<&Word>, Vec<&Word>) = call
            .arguments
            .operands
            .iter()
            .filter(|word| word.text.parse::<u16>().is_err())
            .partition(|word| word.text.contains('='));
        for setting in settings {
            // A variable from the command line is pasted into recipes as code.
            let (name, value) = setting.text.split_once('=').unwrap_or_default();
            self.assign_word(setting, true, &mut Default::default());
            makefile.variables.insert(name.into(), Some(value.into()));
        }
        let arguments: Vec<Word> =
            goals.split_off(if is_just { goals.len().min(1) } else { goals.len() }).into_iter().cloned().collect();
        for argument in &arguments {
            self.project_argument(argument, Role::Pass);
        }
        let first = Word::known(makefile.default_goal().unwrap_or("all"));
        let recipes =
            arguments.iter().filter(|word| makefile.rules.iter().any(|rule| rule.targets.contains(&word.text)));
        for goal in (if goals.is_empty() { vec![&first] } else { goals }).into_iter().chain(recipes) {
            self.unseen_task(&call.name, goal);
            let Some((path, _)) = &manifest else { continue };
            let mut commands =
                makefile.on_load.iter().map(|command| makefile.expand(command, None)).collect::<Vec<_>>();
            if !call.arguments.holds("-n|--dry-run|--just-print", true) {
                commands.extend(makefile.commands(&goal.text));
            }
            call.output.taint |= self.task(&goal.text, path, &commands, &[], call.input).taint;
        }
        let shell = makefile.variables.get("SHELL");
        if shell.is_some_and(|shell| {
            !shell.as_deref().is_some_and(|shell| shell.split(['/', ' ']).any(|word| is_listed("sh bash", word)))
        }) {
            self.runs("the Makefile's SHELL", Concern::Unvetted);
        }
    }
}

impl Makefile {
    fn read(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = text.lines();
        let mut in_rule = false;
        while let Some(line) = lines.next() {
            let is_recipe = in_rule && (line.starts_with('\t') || self.is_just && line.starts_with(' '));
            if let Some(rule) = self.rules.last_mut().filter(|_| is_recipe) {
                rule.recipe.push(line.trim().into());
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let line = ["export ", "override ", "@"].iter().fold(line, |line, prefix| line.trim_start_matches(prefix));
            self.on_load
                .extend(line.split("$(shell ").skip(1).filter_map(|rest| Some(closing(rest, '(', ')')?.0.to_owned())));
            self.on_load.extend(line.split('`').skip(1).step_by(2).filter(|_| self.is_just).map(Into::into));
            let colon = line.find(':').filter(|at| !line.split_at(*at).1.trim_start_matches(':').starts_with('='));
            match (line.split_once(' ').unwrap_or((line, "")), colon, line.find('=')) {
                (("" | "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif", _), ..) => {}
                (("include" | "-include" | "sinclude" | "import", files), ..) => {
                    self.includes.extend(files.split_whitespace().map(|file| file.trim_matches(['\'', '"']).into()))
                }
                (("define", name), ..) => {
                    let body: Vec<&str> = lines
                        .by_ref()
                        .take_while(|line| line.trim() != "endef")
                        .map(|line| line.trim().trim_start_matches('@'))
                        .collect();
                    self.set(name.trim_end_matches(['=', ':', ' ']), &body.join("\n"), false);
                }
                (_, Some(colon), equals) if self.is_just || equals.is_none_or(|equals| colon < equals) => {
                    let (targets, rest) = (line.split_at(colon).0, line.split_at(colon).1.trim_start_matches(':'));
                    let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
                    let targets = self.expand(targets, None);
                    let targets = targets
                        .split_whitespace()
                        .take(if self.is_just { 1 } else { usize::MAX })
                        .map(Into::into)
                        .collect();
                    self.rules.push(Rule { targets, needs: needs.into(), recipe: vec![command.trim().into()] });
                    in_rule = true;
                }
                (_, _, Some(equals)) => {
                    let (name, value) = (line.split_at(equals).0, line.split_at(equals + 1).1.trim());
                    self.on_load.extend(name.ends_with('!').then(|| value.to_owned()));
                    let value = if self.is_just { value.trim_matches(['"', '\'']) } else { value };
                    self.set(name.trim_end_matches([':', '?', '+', '!', ' ', '\t']), value, name.ends_with('+'));
                    in_rule = false;
                }
                _ => {}
            }
        }
    }

    fn set(&mut self, name: &str, value: &str, appends: bool) {
        let value = match self.variables.remove(name) {
            Some(Some(before)) if appends => Some(format!("{before} {value}")),
            Some(before) => before.filter(|before| before == value),
            None => Some(value.into()),
        };
        self.variables.insert(name.into(), value);
    }

    fn default_goal(&self) -> Option<&str> {
        let chosen = self.variables.get(".DEFAULT_GOAL").map(|goal| goal.as_deref().unwrap_or("?"));
        chosen.or_else(|| {
            self.rules
                .iter()
                .flat_map(|rule| &rule.targets)
                .map(String::as_str)
                .find(|target| !target.starts_with('.') && !target.contains('%'))
        })
    }

    /// The commands of a goal and of everything that it needs, as shell code.
    fn commands(&self, goal: &str) -> Vec<String> {
        let mut targets = vec![goal.to_owned()];
        let mut commands = Vec::new();
        for index in 0.. {
            let Some(target) = targets.get(index).cloned() else { break };
            if index == MAX_TARGETS {
                commands.push("${?too many targets}".into());
                break;
            }
            let builds = |rule: &&Rule| {
                rule.targets.iter().any(|pattern| fits(&pattern.replace('%', "*"), &target) || pattern == ".DEFAULT")
            };
            for rule in self.rules.iter().filter(builds) {
                let needs = self.expand(&rule.needs, None).replace(['(', ')'], " ");
                let new: Vec<String> = needs
                    .split_whitespace()
                    .filter(|need| !targets.iter().any(|known| known == need))
                    .map(Into::into)
                    .collect();
                targets.extend(new);
                let lines =
                    rule.recipe.iter().filter(|line| !line.is_empty()).map(|line| {
                        self.expand(line, Some(&target)).trim_start_matches(['@', '-', '+', ' ']).to_owned()
                    });
                // Each line has a shell of its own, unless the recipe is one script.
                let is_one_script = rule.recipe.iter().any(|line| line.starts_with("#!"))
                    || self.rules.iter().any(|rule| rule.targets == [".ONESHELL"]);
                commands.splice(
                    0..0,
                    if is_one_script { vec![lines.collect::<Vec<_>>().join("\n")] } else { lines.collect() },
                );
            }
        }
        commands
    }

    /// Replaces make's references. One that has no value here becomes a shell variable, which is unknown.
    fn expand(&self, text: &str, target: Option<&str>) -> String {
        let mut done = String::new();
        let mut rest = text.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let Some((before, after)) = rest.split_once(if self.is_just { "{{" } else { "$" }) else {
                return done + &rest;
            };
            done += before;
            let reference = match after.chars().next() {
                _ if self.is_just => after.split_once("}}"),
                Some('(') => closing(after.split_at(1).1, '(', ')'),
                Some('{') => closing(after.split_at(1).1, '{', '}'),
                _ => Some(after.split_at(after.ceil_char_boundary(1))),
            };
            let Some((name, after)) = reference.map(|(name, after)| (name.trim(), after)) else { break };
            let called = name.strip_prefix("call ").and_then(|call| call.split(',').next()).unwrap_or(name);
            let (literal, again) = match (name, self.variables.get(called)) {
                (_, Some(Some(value))) => (String::new(), value.clone()),
                ("$", _) => ("$".into(), String::new()),
                ("@", _) => (target.filter(|target| !target.contains('%')).unwrap_or(SOME_FILES).into(), String::new()),
                ("CURDIR", _) => ("$PWD".into(), String::new()),
                ("MAKE" | "CC" | "AR", None) => (name.to_lowercase(), String::new()),
                ("CXX", None) => ("c++".into(), String::new()),
                ("RM", None) => ("rm -f".into(), String::new()),
                _ if name.starts_with("shell ") => ("$(".into(), format!("{})", name.split_at(6).1)),
                _ if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.is_empty() => {
                    (format!("${{{name}}}"), String::new())
                }
                _ if is_listed("if foreach eval or and", name.split(' ').next().unwrap_or_default())
                    || self.is_just =>
                {
                    ("${?function}".into(), String::new())
                }
                _ => (SOME_FILES.into(), String::new()),
            };
            done += &literal;
            rest = again + after;
            if done.len() + rest.len() > 64 << 10 {
                break;
            }
        }
        done + "${?unfinished}"
    }
}
