//! Deletes, and what they would lose.

use std::path::{Path, PathBuf};

use super::Zone;
use super::names::is_disposable;
use super::zone::is_disk;
use crate::redact::files;
use crate::rules::analyst::Analyst;
use crate::rules::repository::{Found, Unsaved};
use crate::rules::value::{Names, Word};
use crate::rules::{Concern, Target, Verb, history};

const MAX_ENTRIES: usize = 2000;

impl Analyst<'_> {
    pub(in crate::rules) fn delete(&mut self, word: &Word, is_recursive: bool) {
        let names = word.among.clone().unwrap_or_default();
        let takes_all = names.0.is_empty() && (is_recursive || word.among.is_some());
        if let Some(folder) = word.sweeps.clone().filter(|folder| takes_all && self.is_vital(folder)) {
            return self.note(Verb::Deletes, Target::Path(folder), Concern::Wipes);
        }
        let Some(path) = self.locate_entry(word) else {
            return self.note(Verb::Deletes, &word.text, Concern::UnresolvedDelete);
        };
        for (path, _) in self.origins(&path).into_iter().filter(|(_, is_same_file)| *is_same_file) {
            let holds_workspace = self.place.root().starts_with(&path);
            let protection = self.protection(&path).filter(|concern| concern.is_hazard());
            let concern = match self.zone(&path) {
                _ if takes_all && self.is_vital(&path) || is_disk(&path) => Concern::Wipes,
                _ if takes_all && self.holds_own(&path) => Concern::TouchesAssent,
                _ if protection.is_some() => protection.unwrap_or(Concern::Sensitive),
                Zone::Workspace => self.workspace_loss(&path, &names),
                Zone::Temp if holds_workspace || self.is_vital(&path) || path.join(".git").exists() => {
                    Concern::DestroysOutside
                }
                Zone::Temp if path.symlink_metadata().is_err() => Concern::Scratch,
                Zone::Temp => Concern::Irreversible,
                _ => Concern::DestroysOutside,
            };
            self.note(Verb::Deletes, Target::Path(path), concern);
        }
    }

    /// For a program that expands globs itself: all that is under the glob's fixed start may go.
    pub(in crate::rules) fn delete_by_glob(&mut self, word: &Word) {
        let Some((start, rest)) = word.text.split_once(['*', '?', '[', '{', ':', '!']) else {
            return self.delete(word, true);
        };
        let folder = start.rsplit_once('/').map_or(".", |(folder, _)| if folder.is_empty() { "/" } else { folder });
        let may_leave = rest.contains("..")
            || rest.contains('~')
            || start.is_empty() && rest.contains(['{', ',', '/']) && !rest.starts_with("*/");
        let name = word.text.rsplit('/').next().filter(|name| is_disposable(name));
        match may_leave {
            true => self.note(Verb::Deletes, &word.text, Concern::UnresolvedDelete),
            false => {
                self.delete(&Word { among: name.map(|name| Names(vec![name.into()])), ..word.with_text(folder) }, true)
            }
        }
    }

    /// Judges git putting files back as they were: the changed ones, or with `wanted` the
    /// untracked or ignored ones that `git clean` removes.
    pub(in crate::rules) fn discard(&mut self, word: &Word, wanted: &[Unsaved]) {
        // A pathspec with magic or a glob in it may reach any file.
        let is_plain = word.is_known() && !word.text.starts_with(':') && !word.text.contains(['*', '?', '[']);
        let Some(path) = (if is_plain { self.locate_entry(word) } else { self.repository_root() }) else {
            return self.note(Verb::Deletes, &word.text, Concern::LosesWork);
        };
        let concern = match self.unsaved(&path) {
            Some(mut unsaved) if self.zone(&path) == Zone::Workspace => {
                unsaved.retain(|(_, kind)| wanted.contains(kind));
                match self.worst_loss(&unsaved) {
                    // The disk does not show what an earlier part of the action left uncommitted.
                    Concern::Edits if self.has_changed_things() => Concern::Irreversible,
                    Concern::Edits => self.protection(&path).unwrap_or(Concern::Edits),
                    loss => loss,
                }
            }
            _ => Concern::LosesWork,
        };
        self.note(Verb::Deletes, Target::Path(path), concern);
    }

    pub(in crate::rules) fn repository_root(&mut self) -> Option<PathBuf> {
        match self.repositories.around(self.context.cwd.as_deref()?) {
            Found::Repository(repository) => Some(repository.root()?.components().collect()),
            _ => None,
        }
    }

    fn workspace_loss(&mut self, path: &Path, names: &Names) -> Concern {
        let in_git = path
            .strip_prefix(self.place.root())
            .is_ok_and(|inside| inside.iter().any(|part| part.eq_ignore_ascii_case(".git")));
        let holds_history = names.0.is_empty() && path.join(".git").exists();
        // The disk does not show what an earlier part of the action left uncommitted.
        let was_changed = self.written.keys().any(|file| file.starts_with(path) && file.is_file())
            || self.found.effects.iter().any(|effect| effect.verb == Verb::Runs && effect.concern == Concern::Edits);
        let is_output = path
            .strip_prefix(self.place.root())
            .is_ok_and(|inside| inside.iter().any(|part| is_disposable(&part.to_string_lossy())));
        match self.loss(path, names) {
            _ if in_git && path.extension().is_some_and(|extension| extension == "lock") => Concern::Sensitive,
            _ if in_git || holds_history => Concern::LosesWork,
            Concern::Edits if was_changed && path.exists() && !is_output => Concern::Irreversible,
            Concern::Edits => {
                self.protection(path).or_else(|| self.protected_beneath(path, names)).unwrap_or(Concern::Edits)
            }
            loss => loss,
        }
    }

    /// What losing the matching files at a path in the workspace would cost.
    pub(super) fn loss(&mut self, path: &Path, names: &Names) -> Concern {
        if self.is_cursory || path.symlink_metadata().is_err() {
            return Concern::Edits;
        }
        let Some(mut unsaved) = self.unsaved(path) else { return Concern::LosesWork };
        let only_disposable = !names.0.is_empty() && names.0.iter().all(|glob| is_disposable(glob));
        // A name that matches may be a folder's, which takes all that is in it along.
        let is_reached = |file: &Path| {
            let below = file.strip_prefix(path.parent().unwrap_or(path)).unwrap_or(file);
            file.is_dir() || below.iter().any(|part| names.matches(&part.to_string_lossy()))
        };
        unsaved.retain(|(file, kind)| is_reached(file) && (*kind == Unsaved::Changed || !only_disposable));
        self.worst_loss(&unsaved)
    }

    /// With no repository, nothing is saved.
    fn unsaved(&mut self, path: &Path) -> Option<Vec<(PathBuf, Unsaved)>> {
        match self.repositories.around(path) {
            _ if self.is_cursory => Some(Vec::new()),
            Found::Repository(repository) => repository.unsaved(path),
            Found::Nothing if path.read_dir().is_ok_and(|mut entries| entries.next().is_none()) => Some(Vec::new()),
            Found::Nothing => Some(vec![(path.into(), Unsaved::Untracked)]),
            Found::Unreadable => None,
        }
    }

    fn worst_loss(&self, unsaved: &[(PathBuf, Unsaved)]) -> Concern {
        let mut worst = Concern::Edits;
        for (file, kind) in unsaved {
            let inside = file.strip_prefix(self.place.root()).unwrap_or(file);
            let is_output = inside.iter().any(|part| is_disposable(&part.to_string_lossy()));
            worst = match kind {
                Unsaved::Ignored if is_output && !files::is_secret(file) => worst,
                Unsaved::Ignored if !files::is_secret(file) => Concern::Irreversible,
                Unsaved::Untracked if is_output || history::has_written(self.transcript, self.place, file) => {
                    Concern::Irreversible
                }
                _ => return Concern::LosesWork,
            };
        }
        worst
    }

    /// An instruction file or a hook that would go with its folder.
    fn protected_beneath(&self, folder: &Path, names: &Names) -> Option<Concern> {
        let is_output = folder.file_name().is_some_and(|name| is_disposable(&name.to_string_lossy()));
        let only_disposable = !names.0.is_empty() && names.0.iter().all(|glob| is_disposable(glob));
        if is_output || only_disposable || folder.is_symlink() {
            return None;
        }
        let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
        walk.enumerate().take(MAX_ENTRIES + 1).find_map(|(count, entry)| match count {
            MAX_ENTRIES => Some(Concern::Unsearched),
            _ if !names.matches(&entry.file_name().to_string_lossy()) => None,
            _ if entry.path().iter().any(|part| part == ".git") => Some(Concern::LosesWork),
            _ => self.protection(entry.path()).map(|_| Concern::Sensitive),
        })
    }
}
