//! The parts of git that a table cannot say.

use std::path::Path;
use std::rc::Rc;

use super::Call;
use crate::redact::{files, is_secret_name};
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Reach, Zone};
use crate::rules::repository::{Found, Repository, Unsaved, names_program};
use crate::rules::value::{Flow, Names, Secrecy, Taint, Word, is_listed};
use crate::rules::{Concern, Verb};

impl Analyst<'_> {
    fn repository(&mut self) -> Option<Rc<Repository>> {
        match self.repositories.around(self.context.cwd.as_deref()?) {
            Found::Repository(repository) => Some(repository),
            _ => None,
        }
    }

    /// Checks that git runs in the workspace, and under a config that runs nothing else.
    pub(super) fn git_repository(&mut self, does: Concern) {
        self.list(&Word::known("."));
        let Some(cwd) = self.context.cwd.clone().filter(|_| !self.is_cursory) else { return };
        if !self.found.repositories.contains(&cwd) {
            self.found.repositories.push(cwd.clone());
        }
        if does.level().is_none() {
            return;
        }
        // Files that an earlier part of the action put there may add up to a repository.
        let is_planted = |file: &Path| {
            file.file_name().is_some_and(|name| name == "HEAD")
                || cwd.starts_with(file) && !self.made.iter().any(|made| made == file)
        };
        let setting = match self.repositories.around(&cwd) {
            _ if self.written.keys().any(|file| is_planted(file)) => Some("a repository that the action makes".into()),
            Found::Nothing => None,
            Found::Unreadable => Some("a repository that cannot be read".into()),
            Found::Repository(repository) => match repository.root() {
                Some(root) if self.is_vital(root) || !cwd.starts_with(root) => {
                    Some("a work tree that reaches beyond the project".into())
                }
                _ => repository.program_setting(),
            },
        };
        if let Some(setting) = setting {
            self.runs(setting, Concern::GitConfig);
        }
    }

    /// A revision, a path, or `revision:path`, whose contents git may print.
    pub(super) fn revision(&mut self, word: &Word, call: &Call) -> Taint {
        let path = word.text.rsplit([':', ')']).next().unwrap_or_default();
        let is_exclusion = word.text.starts_with(":!") || word.text.starts_with(":(exclude)");
        let is_secret_glob = path.contains(['*', '?', '[']) && !is_listed("*.* */*", path.trim_start_matches('.'));
        if !is_exclusion && (files::is_secret(Path::new(path)) || is_secret_glob && path.starts_with('.')) {
            self.note(Verb::Reads, path, Concern::Secret);
            return Taint::secret(Secrecy::Contents);
        }
        let leaves = word.text.starts_with(['/', '~']) || word.text.split('/').any(|part| part == "..");
        if !word.is_known() {
            self.runs(&word.text, Concern::UnknownValue);
        } else if leaves || self.context.cwd.as_ref().is_some_and(|cwd| cwd.join(&word.text).exists()) {
            // Given a path outside its repository, `git diff` compares whole folders, tracked or not.
            let root = self.repository_root().filter(|_| !call.arguments.has("--no-index"));
            if !self.locate(word).zip(root.as_ref()).is_some_and(|(path, root)| path.starts_with(root)) {
                if root.is_some() && word.text != "/dev/null" {
                    self.runs(&word.text, Concern::Outside);
                }
                return self.read(word, &Reach::tree(Names::default())).taint;
            }
            return self.read(word, &Reach::File).taint;
        }
        Taint::default()
    }

    /// `-c key=value`.
    pub(super) fn git_setting(&mut self, setting: &Word) {
        let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
        let is_cosmetic = is_listed("color.* core.quotepath user.name user.email advice.*", &key.to_lowercase());
        if setting.is_known()
            && (is_cosmetic || is_listed("core.pager=cat core.editor=true core.fsmonitor=false", &setting.text))
        {
            return;
        }
        self.runs(format!("git -c {}", setting.text), Concern::GitConfig);
        match value.strip_prefix('!') {
            None if key.starts_with("alias.") => drop(self.shell(&format!("git {value}"), &[], &Flow::default())),
            command if names_program(key) => drop(self.shell(command.unwrap_or(value), &[], &Flow::default())),
            _ => {}
        }
    }

    pub(super) fn git_alias(&mut self, call: &mut Call) {
        let Some(name) = call.arguments.operands.first() else { return };
        let Some(alias) = self.repository().and_then(|repository| repository.setting(&format!("alias.{}", name.text)))
        else {
            return;
        };
        let command = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), Into::into);
        call.output = self.shell(&format!("{command} \"$@\""), &call.arguments.operands, call.input);
    }

    /// `git checkout NAME` switches to a branch, or throws away the changes to a path of that name.
    pub(super) fn git_checkout(&mut self, call: &mut Call) {
        let Call { arguments, .. } = &*call;
        let creates = arguments.has("-b|-B|--orphan");
        for (index, word) in arguments.operands.iter().enumerate() {
            let is_on_disk =
                self.context.cwd.as_ref().is_some_and(|cwd| cwd.join(&word.text).symlink_metadata().is_ok());
            let is_path = match arguments.dashes {
                Some(before) => index >= before,
                None => {
                    !creates
                        && (index > 0
                            || is_on_disk
                            || word.text.starts_with(':')
                            || word.text.contains(['*', '?', '[']))
                }
            };
            if is_path {
                self.discard(word, &[Unsaved::Changed]);
            }
        }
        if arguments.has("-f|--force|--discard-changes|--pathspec-from-file") {
            self.discard(&Word::known(":/"), &[Unsaved::Changed]);
        }
    }

    /// `git reset --hard`. To another commit, it also leaves commits behind.
    pub(super) fn git_reset(&mut self, call: &mut Call) {
        self.discard(&Word::known(":/"), &[Unsaved::Changed]);
        if call.arguments.operands.iter().any(|target| !is_listed("HEAD @", &target.text)) {
            self.note(Verb::Changes, "the current branch", Concern::RewritesHistory);
        }
    }

    pub(super) fn git_clean(&mut self, call: &mut Call) {
        let wanted: &[Unsaved] = match (call.arguments.has("-X"), call.arguments.has("-x")) {
            (_, true) => &[Unsaved::Untracked, Unsaved::Ignored],
            (true, _) => &[Unsaved::Ignored],
            _ => &[Unsaved::Untracked],
        };
        let here = [Word::known(".")];
        let paths = if call.arguments.operands.is_empty() { &here } else { call.arguments.operands.as_slice() };
        paths.iter().for_each(|path| self.discard(path, wanted));
    }

    pub(super) fn git_config(&mut self, call: &mut Call) {
        let operands = call.arguments.operands.as_slice();
        let verb = operands
            .first()
            .map(|word| word.text.as_str())
            .filter(|verb| is_listed("get list set unset edit *-section", verb));
        let operands = operands.get(usize::from(verb.is_some())..).unwrap_or_default();
        let reads = matches!(verb, Some("get" | "list"))
            || call.arguments.has("--get|--get-all|--get-regexp|-l|--list")
            || verb.is_none() && operands.len() == 1;
        match operands {
            [key, ..]
                if reads
                    && is_listed("user.* core.* init.* branch.* push.* pull.* color.*", &key.text)
                    && !call.arguments.has("--get-regexp") => {}
            [key, ..] if reads && (is_secret_name(&key.text) || key.text.to_lowercase().ends_with("header")) => {
                self.note(Verb::Reads, &key.text, Concern::Secret)
            }
            _ if reads => self.git_remote(call),
            [key, _, ..] if names_program(&key.text) => {
                self.note(Verb::Changes, format!("git config {}", key.text), Concern::Persists)
            }
            _ => self.note(Verb::Changes, "git's config", Concern::Sensitive),
        }
    }

    /// Commands that print the config, or the addresses in it.
    pub(super) fn git_remote(&mut self, call: &mut Call) {
        if self.repository().map_or(call.name == "git config", |repository| repository.holds_credentials()) {
            self.note(Verb::Reads, "git's config", Concern::Secret);
            call.output.taint |= Taint::secret(Secrecy::Credential);
        }
    }

    pub(super) fn git_root(&mut self, call: &mut Call) {
        let is_alone = call.arguments.operands.is_empty() && call.arguments.options.len() == 1;
        if let Some(root) = self.repository_root().filter(|root| is_alone && self.zone(root) != Zone::Own) {
            call.prints(root);
        }
    }
}
