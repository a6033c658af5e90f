//! Judges each read, write and delete by where its path really leads.

mod delete;
mod names;
mod read;
mod write;
mod zone;

use std::path::{Path, PathBuf};

pub(super) use read::Reach;
pub(super) use write::Write;
pub(super) use zone::{Zone, temp_folder};

use super::analyst::Analyst;
use super::value::{Word, is_listed};
use super::{Concern, Target, Verb};
use crate::place::resolve;

/// The kernel refuses longer paths.
const MAX_PATH_BYTES: usize = 4096;
const MAX_MENTIONS: usize = 32;

impl Analyst<'_> {
    /// The path as written, made absolute, with nothing followed yet.
    fn absolute(&mut self, word: &Word) -> Option<(PathBuf, PathBuf)> {
        if !self.step() || !word.is_known() || word.text.len() > MAX_PATH_BYTES {
            return None;
        }
        if is_odd_form(&word.text) {
            self.note(Verb::Reads, &word.text, Concern::OddFile);
        }
        // Many programs expand a `~` that the shell left alone, unless there really is such a file.
        let in_home = word.text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        match (in_home, &self.context.cwd) {
            _ if word.text.starts_with('/') => Some(("/".into(), (&word.text).into())),
            (Some(rest), cwd) if !cwd.as_ref().is_some_and(|cwd| cwd.join("~").exists()) => {
                Some((self.place.home.clone()?, rest.trim_start_matches('/').into()))
            }
            (_, cwd) => Some((cwd.clone()?, (&word.text).into())),
        }
    }

    /// Where a word leads, through every link.
    pub fn locate(&mut self, word: &Word) -> Option<PathBuf> {
        let (base, path) = self.absolute(word)?;
        Some(resolve(&base, &path))
    }

    /// The entry that a word names. A link at its end is the link itself, unless a slash follows it.
    pub fn locate_entry(&mut self, word: &Word) -> Option<PathBuf> {
        let (base, path) = self.absolute(word)?;
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !word.text.ends_with('/') && !word.text.ends_with("/.") => {
                Some(resolve(&base, parent).join(name))
            }
            _ => Some(resolve(&base, &path)),
        }
    }

    /// What else a path stands for, because an earlier part of the action copied, moved or linked
    /// something to it or into it. Each comes with whether it is the very same file.
    pub fn origins(&self, path: &Path) -> Vec<(PathBuf, bool)> {
        let mut all = vec![(path.to_owned(), true)];
        for alias in self.aliases.iter().rev() {
            let origins = all.iter().filter_map(|(path, is_same)| {
                let origin = match path.strip_prefix(&alias.path) {
                    Ok(rest) => resolve(&resolve(Path::new("/"), &alias.origin), rest),
                    Err(_) => alias.path.starts_with(path).then(|| alias.origin.clone())?,
                };
                Some((origin, *is_same && alias.is_same_file))
            });
            let origins: Vec<_> =
                origins.filter(|origin| !all.contains(origin)).take(MAX_MENTIONS.saturating_sub(all.len())).collect();
            all.extend(origins);
        }
        all
    }

    /// Moves the rest of the command to another folder, as `git -C` and `make -C` do.
    pub fn change_folder(&mut self, word: &Word) {
        self.list(word);
        self.context.cwd = self.locate(word);
    }

    /// Notes work that happens in the current folder, and that is routine only in the workspace.
    pub fn work_here(&mut self, what: &str, concern: Concern) {
        match self.context.cwd.clone() {
            Some(cwd) if self.zone(&cwd) == Zone::Workspace => self.runs(what, concern),
            Some(cwd) => self.runs(format!("{what} in {}", cwd.display()), Concern::Outside),
            None => self.runs(format!("{what} in an unknown folder"), Concern::Unresolved),
        }
    }

    /// Looks at an argument of a program whose use of it is unknown.
    pub fn mention(&mut self, word: &Word) {
        let text = word.text.rsplit_once('=').map_or(word.text.as_str(), |(_, value)| value);
        self.scan_for_own_paths(&word.text);
        let Some(path) = self.locate(&word.with_text(text)).filter(|_| !text.is_empty()) else { return };
        if self.zone(&path) == Zone::Own {
            self.note(Verb::Writes, Target::Path(path), Concern::TouchesAssent);
        } else if self.found.mentions.len() < MAX_MENTIONS && path.exists() {
            self.found.mentions.push(path);
        }
    }

    /// Finds Assent's own folders in code that the rules cannot follow.
    pub fn scan_for_own_paths(&mut self, code: &str) {
        let Some(home) = &self.place.home else { return };
        let is_named = |own: &&PathBuf| {
            let spellings = [
                Some(own.to_string_lossy().into_owned()),
                own.strip_prefix(home).ok().map(|rest| format!("~/{}", rest.display())),
            ];
            let ends_there = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
            spellings.iter().flatten().any(|spelling| code.split(spelling.as_str()).skip(1).any(ends_there))
        };
        if let Some(own) = self.place.own.iter().find(is_named) {
            self.note(Verb::Writes, Target::Path(own.clone()), Concern::TouchesAssent);
        }
    }
}

/// Forms that Windows, or a shell on it, reads as another file than they seem to name.
fn is_odd_form(path: &str) -> bool {
    let is_odd_part = |part: &str| {
        let stem = part.split('.').next().unwrap_or_default().to_ascii_lowercase();
        let is_numbered_port =
            stem.len() == 4 && is_listed("com* lpt*", &stem) && stem.ends_with(|c: char| c.is_ascii_digit());
        let is_short_name = stem.len() <= 8
            && part.split_once('~').is_some_and(|(start, end)| {
                !start.is_empty()
                    && !start.contains(char::is_lowercase)
                    && start != "HEAD"
                    && end.starts_with(|c: char| c.is_ascii_digit())
            });
        is_listed("con prn nul", &stem)
            || stem == "aux" && part.len() == 3
            || is_numbered_port
            || is_short_name
            || part.ends_with(' ')
            || part.ends_with('.') && !part.trim_matches('.').is_empty() && !part.ends_with("..")
    };
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    has_drive
        || path.starts_with("//")
        || path.contains(['\\', '\0'])
        || path.contains(":$")
        || path.split('/').any(is_odd_part)
}

/// Whether a file that exists is anything but a folder or a plain file with one name.
fn is_odd_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| is_odd(&found))
}

fn is_odd(found: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    let has_other_names = std::os::unix::fs::MetadataExt::nlink(found) > 1;
    #[cfg(not(unix))]
    let has_other_names = true;
    !found.is_dir() && (!found.is_file() || has_other_names)
}
