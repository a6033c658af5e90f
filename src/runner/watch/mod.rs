//! The files in a workspace that would run, or steer an agent, outside the sandbox. Landlock cannot
//! close them inside a writable folder, so they are compared before and after each command.

mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::pattern::is_listed;
use crate::place::{Place, resolve};
use crate::rules::{Analysis, Concern, Effect, Target, Verb};
use crate::text::{digest, read_file};

const SETTINGS: &str = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md .assent.toml .mcp.json .claude .codex .dsh .gemini \
    .cursor .windsurf .agents .opencode opencode.json .aider.conf.yml .husky .githooks .envrc";
/// Other checkouts and installed packages, which an agent's folder may hold.
const NOT_SETTINGS: &str = "worktrees node_modules *.sample";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 6;

pub(super) struct Watch {
    place: Place,
    /// As they were before the agent began.
    tips: Vec<git2::Oid>,
    first: Snapshot,
}

/// What each watched file holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    digests: BTreeMap<String, String>,
    head: Option<String>,
    /// Where each watched file or folder is or would be, with links followed.
    #[serde(skip)]
    places: BTreeSet<PathBuf>,
    #[serde(skip)]
    folders: BTreeSet<(u64, u64)>,
}

impl Watch {
    pub fn new(place: &Place) -> Self {
        let watch = Self { place: place.clone(), tips: git::tips(place.root()), first: Snapshot::default() };
        Self { first: watch.snapshot(), ..watch }
    }

    pub fn snapshot(&self) -> Snapshot {
        let workspace = self.place.root();
        let repository = git2::Repository::open(workspace).ok();
        let head = repository.as_ref().and_then(|found| found.refname_to_id("HEAD").ok());
        let mut snapshot = Snapshot { head: head.map(|commit| commit.to_string()), ..Snapshot::default() };
        let folders = self.place.cwd.ancestors().take_while(|folder| folder.starts_with(workspace));
        let settings = folders.flat_map(|folder| SETTINGS.split_ascii_whitespace().map(|name| folder.join(name)));
        for path in settings.chain(git::controls(workspace, repository.as_ref(), 0)).collect::<BTreeSet<_>>() {
            let real = resolve(workspace, path.strip_prefix(workspace).unwrap_or(&path));
            // A hooks path of `.` must not bring the whole project under watch, nor `/dev/null` every command.
            if !workspace.starts_with(&real) && real != Path::new("/dev/null") {
                snapshot.add(&path, 0);
                snapshot.places.insert(real);
            }
        }
        snapshot
    }

    /// The files that have changed since, less those that an `approved` action was known to change.
    pub fn changes(&self, before: &Snapshot, approved: Option<&Analysis>) -> Vec<PathBuf> {
        let (mut now, workspace) = (self.snapshot(), self.place.root());
        // A submodule's files are still there when a checkout no longer lists it.
        let unlisted: Vec<_> = before.digests.keys().filter(|name| !now.digests.contains_key(*name)).collect();
        unlisted.into_iter().for_each(|name| now.add(name.as_ref(), MAX_DEPTH));
        let names: BTreeSet<&String> = before.digests.keys().chain(now.digests.keys()).collect();
        let changed = names.into_iter().filter(|name| before.digests.get(*name) != now.digests.get(*name));
        let trusted = (!approved.is_some_and(brings_commits)).then_some(self.tips.as_slice());
        let is_explained = |name: &&String| {
            let (path, is_as_at_first) = (Path::new(name), self.first.digests.get(*name) == now.digests.get(*name));
            // A stash or a rebase moves between the person's own versions of their instructions.
            let is_persons_text = || {
                name.ends_with(".md") && (is_as_at_first || git::is_as_in(workspace, path, &self.tips) == Some(true))
            };
            is_as_at_first && !before.digests.contains_key(*name) && is_gits(path)
                || approved.is_some_and(|analysis| was_foretold(analysis, &resolve(workspace, path)))
                || before.head.as_ref().and_then(|old| git::is_checked_out(workspace, old, path, trusted)) == Some(true)
                || is_persons_text()
        };
        changed.filter(|name| !is_explained(name)).map(PathBuf::from).collect()
    }
}

impl Snapshot {
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.digests == other.digests && self.head == other.head
    }

    /// Whether an action would change, by the rules' account, what is watched.
    pub fn is_at_stake(&self, analysis: &Analysis) -> bool {
        let is_watched = |path: &Path| {
            let in_git = is_gits(path) && path.extension().is_none_or(|ending| ending != "lock");
            in_git || path.ancestors().any(|place| self.places.contains(place))
        };
        analysis
            .effects
            .iter()
            .any(|effect| changed_path(effect).is_some_and(is_watched) || sets_up_git(analysis, effect))
    }

    fn add(&mut self, path: &Path, depth: usize) {
        let Ok(link) = path.symlink_metadata() else { return };
        let found = path.metadata().unwrap_or_else(|_| link.clone());
        let content = match read_file(path, MAX_FILE_BYTES) {
            _ if found.is_dir() => String::new(),
            _ if path.ends_with(git::UNLISTED) && is_gits(path) => "cannot be listed".into(),
            Ok(text) if path.ends_with("config") => git::weighty_settings(&text),
            Ok(text) => format!("{} {text}", found.permissions().mode() & 0o100),
            Err(_) => format!("{:?}", crate::place::changed(&found)),
        };
        if !content.is_empty() || link.is_symlink() {
            let state = format!("{:?} {content}", path.read_link().ok());
            self.digests.insert(path.to_string_lossy().into(), digest(state.into()));
        }
        self.places.extend(link.is_symlink().then(|| resolve(Path::new("/"), path)));
        // Links may lead in circles.
        if !found.is_dir()
            || depth >= MAX_DEPTH
            || path.ends_with(".git")
            || !self.folders.insert((found.dev(), found.ino()))
        {
            return;
        }
        let is_watched =
            |inner: &PathBuf| !is_listed(NOT_SETTINGS, &inner.file_name().unwrap_or_default().to_string_lossy());
        entries(path).filter(is_watched).for_each(|inner| self.add(&inner, depth + 1));
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_gits(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str() == ".git")
}

/// Whether whoever approved an action was told that it would change this file.
fn was_foretold(analysis: &Analysis, path: &Path) -> bool {
    let is_hook = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    analysis.effects.iter().any(|effect| match changed_path(effect) {
        Some(changed) => path.starts_with(changed) && (changed == path || effect.concern.level().is_none()),
        None => {
            matches!(effect.concern, Concern::Persists | Concern::Steers)
                || is_gits(path) && !is_hook && sets_up_git(analysis, effect)
        }
    })
}

fn brings_commits(analysis: &Analysis) -> bool {
    let moves = |subcommand: &str| is_listed("pull merge checkout switch rebase", subcommand);
    analysis
        .commands
        .iter()
        .any(|command| matches!(command.plain.as_slice(), [git, subcommand, ..] if git == "git" && moves(subcommand)))
}

fn changed_path(effect: &Effect) -> Option<&Path> {
    match (&effect.target, effect.verb) {
        (Target::Path(path), Verb::Writes | Verb::Deletes) => Some(path),
        _ => None,
    }
}

fn sets_up_git(analysis: &Analysis, effect: &Effect) -> bool {
    let command = effect.owner.and_then(|owner| analysis.commands.get(owner)).map(|command| command.plain.as_slice());
    let changes_settings =
        |subcommand: &str| is_listed("config remote submodule worktree lfs sparse-checkout clone", subcommand);
    effect.concern != Concern::Reads
        && matches!(command, Some([git, subcommand, ..]) if git == "git" && changes_settings(subcommand))
}
