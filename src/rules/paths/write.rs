//! Writes, copies and moves.

use std::path::{Path, PathBuf};

use super::zone::{is_disk, is_system};
use super::{Reach, Zone, is_odd_file, temp_folder};
use crate::Risk;
use crate::rules::analyst::{Alias, Analyst};
use crate::rules::value::{Flow, Names, Word};
use crate::rules::{Concern, Target, Verb};

/// A change to a larger folder goes to the reviewer.
const MAX_ENTRIES: usize = 2000;

/// What a write does to what is there.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::rules) enum Write {
    /// Keeps it: appends, edits in place, or makes a file or folder that is missing.
    Change,
    /// Replaces it with text that the agent wrote for this file, through its own file tool.
    Author,
    /// Replaces it with a program's output.
    Replace,
    /// Replaces it with nothing, or with another file.
    Clobber,
}

impl Analyst<'_> {
    pub(in crate::rules) fn write(&mut self, word: &Word, how: Write, content: &Flow) {
        let (Some(path), Some(entry)) = (self.locate(word), self.locate_entry(word)) else {
            let named = self.protection(Path::new(&word.text)).filter(|concern| concern.is_hazard());
            return self.note(Verb::Writes, &word.text, named.unwrap_or(Concern::Unresolved));
        };
        if let Some(names) = &word.among {
            return self.change_tree(&path, names);
        }
        // An agent reads `CLAUDE.md` by that name, even where it is a link to some other file.
        if let Some(concern) = self.protection(&entry).filter(|_| entry != path) {
            self.note(Verb::Writes, Target::Path(entry), concern);
        }
        let is_copy_of_folder = |(origin, _): &(PathBuf, bool)| *origin != path && origin.is_dir();
        for (path, _) in
            self.origins(&path).into_iter().filter(|origin| origin.1 && !is_copy_of_folder(origin)).collect::<Vec<_>>()
        {
            let concern = self.write_concern(&path, how);
            if concern != Concern::Reads {
                self.note(Verb::Writes, Target::Path(path), concern);
            }
        }
        let mut content = content.clone();
        if how == Write::Change {
            let before = self.written.get(&path).cloned().unwrap_or_default();
            content.taint |= before.taint;
            content.text = content.text.map(|added| before.text.unwrap_or_default() + &added);
        }
        if self.zone(&path) != Zone::Stream {
            self.written.insert(path, content);
        }
    }

    fn write_concern(&mut self, path: &Path, how: Write) -> Concern {
        let is_new = self.written.contains_key(path) || !path.is_file();
        let overwrites = how != Write::Change && !is_new;
        let protection = self.protection(path);
        match self.zone(path) {
            Zone::Stream => Concern::Reads,
            Zone::Device if is_disk(path) => Concern::Wipes,
            _ if protection.is_some_and(Concern::is_hazard) => protection.unwrap_or(Concern::Sensitive),
            Zone::Device => Concern::OddFile,
            Zone::Outside | Zone::Toolchain if is_system(path) => Concern::Disrupts,
            Zone::Outside | Zone::Toolchain | Zone::Own if overwrites => Concern::DestroysOutside,
            Zone::Outside | Zone::Toolchain | Zone::Own => Concern::Outside,
            _ if is_odd_file(path) => Concern::OddFile,
            // Deeper in the temp folder lie other programs' working files.
            Zone::Temp if !is_new && path.parent() != Some(temp_folder()) => Concern::Irreversible,
            Zone::Temp => protection.unwrap_or(Concern::Scratch),
            Zone::Workspace if !overwrites || how == Write::Author => protection.unwrap_or(Concern::Edits),
            Zone::Workspace => match self.loss(path, &Names::default()) {
                Concern::Edits => protection.unwrap_or(Concern::Edits),
                // Writing a file anew is how a shell edits it, so the reviewer weighs that.
                _ if how == Write::Replace => Concern::Irreversible,
                loss => loss,
            },
        }
    }

    /// Judges a change in place to the files beneath a folder, by those that are there.
    pub(in crate::rules) fn change_tree(&mut self, folder: &Path, names: &Names) {
        let mut concern = match self.zone(folder) {
            _ if self.is_vital(folder) => Concern::DestroysOutside,
            _ => self.write_concern(folder, Write::Change),
        };
        if concern.level().is_some() {
            let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
            for (count, entry) in walk.enumerate().take(MAX_ENTRIES + 1) {
                let found = match entry.path() {
                    _ if count == MAX_ENTRIES => Some(Concern::Unsearched),
                    _ if !names.matches(&entry.file_name().to_string_lossy()) => None,
                    path if is_odd_file(path) => Some(Concern::OddFile),
                    // The change may well leave such a file as it is, so the reviewer decides.
                    path => self.protection(path).map(|_| Concern::Sensitive),
                };
                concern = found.filter(|_| concern.risk() < Some(Risk::Medium)).unwrap_or(concern);
            }
        }
        self.note(Verb::Writes, Target::Path(folder.into()), concern);
    }

    /// Judges a move, of which `to` is the full new name.
    pub(in crate::rules) fn relocate(&mut self, from: &Word, to: &Word) {
        let stays = self.locate(to).is_some_and(|to| self.zone(&to) == Zone::Workspace);
        match self.locate_entry(from) {
            Some(origin)
                if self.zone(&origin) == Zone::Workspace && origin != self.place.root() && from.among.is_none() =>
            {
                let concern =
                    self.protection(&origin).unwrap_or(if stays { Concern::Edits } else { Concern::Irreversible });
                self.note(Verb::Writes, Target::Path(origin), concern);
            }
            Some(origin) if self.zone(&origin) == Zone::Temp && !self.is_vital(&origin) => self.delete(from, false),
            Some(origin)
                if !self.is_vital(&origin)
                    && !self.holds_own(&origin)
                    && !is_system(&origin)
                    && from.sweeps.is_none() =>
            {
                let concern = self.protection(&origin).filter(|concern| concern.is_hazard());
                self.note(Verb::Writes, Target::Path(origin), concern.unwrap_or(Concern::Outside));
            }
            Some(_) => self.delete(from, true),
            None => self.note(Verb::Writes, &from.text, Concern::Unresolved),
        }
        if self.locate(to).is_some_and(|to| self.zone(&to) == Zone::Stream) {
            self.delete(from, true);
        }
        self.duplicate(from, to, true);
    }

    /// Judges what a copy, a move or a link puts at `to`, and remembers where it came from.
    pub(in crate::rules) fn duplicate(&mut self, from: &Word, to: &Word, is_same_file: bool) {
        let content = self.read(from, &Reach::tree(Names::default()));
        self.write(to, Write::Clobber, &content);
        let (Some(origin), Some(path)) = (self.locate_entry(from), self.locate(to)) else { return };
        if origin.is_dir() && self.zone(&path) == Zone::Workspace {
            self.land_tree(&origin, &path);
        }
        self.aliases.push(Alias { path, origin, is_same_file });
    }

    /// Each file of a copied folder lands on whatever has its name there.
    fn land_tree(&mut self, origin: &Path, folder: &Path) {
        let walk = ignore::WalkBuilder::new(origin).standard_filters(false).build().flatten();
        for (count, entry) in walk.enumerate().skip(1) {
            if count == MAX_ENTRIES {
                return self.note(Verb::Writes, Target::Path(folder.into()), Concern::Unsearched);
            }
            let landing = folder.join(entry.path().strip_prefix(origin).unwrap_or(entry.path()));
            if landing.is_file() || landing.is_symlink() {
                self.write(&Word::known(landing.to_string_lossy()), Write::Clobber, &Flow::default());
            } else if self.protection(&landing).is_some() {
                self.note(Verb::Writes, Target::Path(folder.into()), Concern::Sensitive);
            }
        }
    }
}
