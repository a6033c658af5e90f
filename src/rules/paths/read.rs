//! Reads: of a path's metadata, of a file, or of everything in a folder.

use std::path::Path;

use super::{Zone, is_odd, is_odd_file};
use crate::place::resolve;
use crate::redact::files;
use crate::rules::analyst::Analyst;
use crate::rules::value::{Flow, Names, Secrecy, Taint, Word, fits, is_listed};
use crate::rules::{Concern, Target, Verb};
use crate::{Redactor, text};

/// About 50 ms of looking. A larger folder goes to the reviewer.
const MAX_SEARCHED_ENTRIES: usize = 30_000;
const MAX_GIT_CONFIG_BYTES: u64 = 1 << 20;

/// How much a program reads when it is given a folder.
#[derive(Clone, Default)]
pub(in crate::rules) enum Reach {
    /// Nothing: it reads only files.
    #[default]
    File,
    Tree {
        names: Names,
        follows_links: bool,
        /// It skips hidden files and those that ignore files list, as ripgrep does.
        skips_ignored: bool,
        /// Globs for the names that it skips. Those for folders end in a slash.
        skips: Vec<String>,
    },
}

impl Reach {
    pub fn tree(names: Names) -> Self {
        Self::Tree { names, follows_links: true, skips_ignored: false, skips: Vec::new() }
    }
}

impl Analyst<'_> {
    /// Judges a look at names and metadata.
    pub(in crate::rules) fn list(&mut self, word: &Word) {
        let Some(path) = self.locate(word) else { return self.note(Verb::Reads, &word.text, Concern::Unresolved) };
        for (path, _) in self.origins(&path) {
            let concern = match self.zone(&path) {
                Zone::Workspace | Zone::Toolchain | Zone::Stream => Concern::Reads,
                Zone::Temp if !self.is_vital(&path) || path == super::temp_folder() => Concern::Reads,
                _ => Concern::Outside,
            };
            self.note(Verb::Reads, Target::Path(path), concern);
        }
    }

    /// Judges a read of contents, and returns what is known of them.
    pub(in crate::rules) fn read(&mut self, word: &Word, reach: &Reach) -> Flow {
        let Some(path) = self.locate(word) else {
            // `$DIR/.env` is a secret wherever it is.
            let is_secret = files::is_secret(Path::new(&word.text));
            self.note(Verb::Reads, &word.text, if is_secret { Concern::Secret } else { Concern::Unresolved });
            return Flow::tainted(Taint::secret(if is_secret { Secrecy::Contents } else { Secrecy::None }));
        };
        let reach = match (&word.among, reach) {
            (Some(names), Reach::File) => Reach::tree(names.clone()),
            // A name that matches may be a folder's, and then all that is in it is read.
            (Some(_), Reach::Tree { .. }) => Reach::tree(Names::default()),
            (None, reach) => reach.clone(),
        };
        let on_disk = || Flow { source: word.among.is_none().then(|| path.clone()), ..Flow::default() };
        let mut flow = self.written.get(&path).cloned().unwrap_or_else(on_disk);
        let beneath = self.written.iter().filter(|(file, _)| file.starts_with(&path));
        flow.taint |= beneath.map(|(_, written)| written.taint).collect();
        // A link called `.env` is as secret as a file of that name, wherever it leads.
        let is_named_secret = files::is_secret(Path::new(&word.text));
        for (path, _) in self.origins(&path) {
            let (concern, secrecy) = match self.zone(&path) {
                Zone::Own => (Concern::TouchesAssent, Secrecy::Contents),
                _ if is_named_secret || holds_secrets(&path) => (Concern::Secret, Secrecy::Contents),
                _ if self.is_vital(&path) && !matches!(reach, Reach::File) => (Concern::Outside, Secrecy::Contents),
                Zone::Outside => (Concern::Outside, Secrecy::None),
                Zone::Device => (Concern::OddFile, Secrecy::None),
                Zone::Stream | Zone::Toolchain => (Concern::Reads, Secrecy::None),
                Zone::Workspace | Zone::Temp if is_odd_file(&path) => (Concern::OddFile, Secrecy::None),
                Zone::Workspace | Zone::Temp => match self.search(&path, &reach, word.among.is_some()) {
                    Concern::Secret => (Concern::Secret, Secrecy::Perhaps),
                    concern => (concern, Secrecy::None),
                },
            };
            flow.taint |= Taint::secret(secrecy);
            self.note(Verb::Reads, Target::Path(path), concern);
        }
        flow
    }

    /// Looks through a folder for what its reader would come upon. With `is_relayed`, the names
    /// pass through a pipe, where a space or a quote in one can turn it into another.
    fn search(&self, folder: &Path, reach: &Reach, is_relayed: bool) -> Concern {
        let Reach::Tree { names, follows_links, skips_ignored, skips } = reach else { return Concern::Reads };
        let only_source = !follows_links && !names.0.is_empty() && names.0.iter().all(|glob| is_source_glob(glob));
        if self.is_cursory || only_source || !folder.is_dir() {
            return Concern::Reads;
        }
        let skips = skips.clone();
        let walk = ignore::WalkBuilder::new(folder)
            .standard_filters(*skips_ignored)
            .add_custom_ignore_filename(if *skips_ignored { ".rgignore" } else { "" })
            .filter_entry(move |entry| {
                let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
                let name = format!("{}{}", entry.file_name().to_string_lossy(), if is_dir { "/" } else { "" });
                !entry.path().ends_with(".git/objects")
                    && !skips.iter().any(|skip| skip.ends_with('/') == is_dir && fits(skip, &name))
            })
            .build();
        let mut worst = Concern::Reads;
        for (count, entry) in walk.flatten().enumerate() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
            let is_link = entry.path_is_symlink();
            if count == MAX_SEARCHED_ENTRIES
                || is_relayed && count > 0 && name.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c))
            {
                return Concern::Unsearched;
            }
            if is_link && !follows_links || entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_link {
                continue;
            }
            let real = if is_link { resolve(Path::new("/"), path) } else { path.to_owned() };
            if is_link && real.is_dir() && !real.starts_with(folder) && (!is_relayed || names.matches(&name)) {
                worst = Concern::Unsearched;
            } else if !names.matches(&name) {
            } else if holds_secrets(path) || is_link && holds_secrets(&real) || self.place.is_own(&real) {
                return Concern::Secret;
            } else if is_link && !matches!(self.zone(&real), Zone::Workspace | Zone::Toolchain) {
                worst = Concern::Unsearched;
            } else if real.symlink_metadata().is_ok_and(|found| is_odd(&found)) {
                worst = Concern::OddFile;
            }
        }
        worst
    }
}

fn holds_secrets(path: &Path) -> bool {
    let has_login =
        || text::read_file(path, MAX_GIT_CONFIG_BYTES).is_ok_and(|config| Redactor::default().text(&config) != config);
    files::is_secret(path) || path.ends_with(".git/config") && has_login()
}

/// No secret file has one of these endings, so a search of only such files needs no look first.
fn is_source_glob(glob: &str) -> bool {
    let endings =
        "c h cc cpp hpp cs go rs rust py rb php java kt swift scala js jsx mjs ts tsx vue svelte css html md proto";
    glob.strip_prefix("*.")
        .is_some_and(|ending| ending.trim_matches(['{', '}']).split(',').all(|ending| is_listed(endings, ending)))
}
