//! The files in a workspace that would run, or steer an agent, outside the sandbox. Landlock cannot
//! close them inside a writable folder, so they are compared before and after each command.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::pattern::is_listed;
use crate::rules::{Analysis, Concern, Effect, Target, Verb};
use crate::text::{digest, read_file};

const SETTINGS: &str = ".assent.toml .mcp.json .claude .codex .dsh .gemini .cursor .windsurf .agents .opencode opencode.json \
    .aider.conf.yml .husky .githooks .envrc";
const IN_GIT: [&str; 5] = ["config", "config.worktree", "commondir", "hooks", "info/attributes"];
/// Other checkouts and installed packages, which an agent's folder may hold.
const NOT_SETTINGS: &str = "worktrees node_modules *.sample";
/// What `git init` and a new branch write. None of it names a program or an address.
const PLAIN_GIT_KEYS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase \
    core.precomposeunicode core.symlinks branch.remote branch.merge branch.rebase user.name user.email";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 6;

/// What each watched file holds.
pub(super) struct Snapshot(BTreeMap<PathBuf, String>);

impl Snapshot {
    pub fn take(workspace: &Path) -> Self {
        let mut snapshot = Self(BTreeMap::new());
        SETTINGS.split_ascii_whitespace().for_each(|name| snapshot.add(&workspace.join(name), 0));
        snapshot.add_git(&workspace.join(".git"), 0);
        snapshot
    }

    /// The files that differ in a later snapshot.
    pub fn changes(&self, later: &Self) -> Vec<PathBuf> {
        let gone = self.0.keys().filter(|path| !later.0.contains_key(*path));
        later.0.keys().filter(|path| self.0.get(*path) != later.0.get(*path)).chain(gone).cloned().collect()
    }

    fn add_git(&mut self, git: &Path, depth: usize) {
        if !git.is_dir() || git.is_symlink() {
            // A file or a link here says where the real folder is.
            self.add(git, MAX_DEPTH);
        }
        IN_GIT.iter().for_each(|name| self.add(&git.join(name), 0));
        let hooks = read_file(&git.join("config"), MAX_FILE_BYTES).unwrap_or_default();
        let hooks = hooks
            .lines()
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim().eq_ignore_ascii_case("hookspath"));
        if let Some((workspace, (_, folder))) = git.parent().zip(hooks).filter(|_| depth == 0) {
            self.add(&workspace.join(folder.trim().trim_matches('"')), MAX_DEPTH - 1);
        }
        // A submodule's name may have slashes in it.
        let nested =
            if git.join("HEAD").exists() { vec![git.join("modules"), git.join("worktrees")] } else { vec![git.into()] };
        for inner in
            nested.iter().flat_map(|folder| entries(folder)).filter(|inner| depth < MAX_DEPTH && inner.is_dir())
        {
            self.add_git(&inner, depth + 1);
        }
    }

    fn add(&mut self, path: &Path, depth: usize) {
        let Ok(link) = path.symlink_metadata() else { return };
        let found = path.metadata().unwrap_or_else(|_| link.clone());
        let content = match read_file(path, MAX_FILE_BYTES) {
            _ if found.is_dir() => String::new(),
            Ok(text) if path.ends_with("config") => weighty_settings(&text),
            Ok(text) => format!("{} {text}", found.permissions().mode() & 0o100),
            Err(_) => format!("{:?}", crate::place::changed(&found)),
        };
        if !content.is_empty() || link.is_symlink() {
            self.0.insert(path.into(), digest(format!("{:?} {content}", path.read_link().ok()).into()));
        }
        let is_watched =
            |inner: &PathBuf| !is_listed(NOT_SETTINGS, &inner.file_name().unwrap_or_default().to_string_lossy());
        entries(path)
            .filter(|inner| depth < MAX_DEPTH && is_watched(inner))
            .for_each(|inner| self.add(&inner, depth + 1));
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A git config, less the lines that are plainly harmless.
fn weighty_settings(config: &str) -> String {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || " -_./@+".contains(c));
    // Lines that continue each other cannot be judged one by one.
    if config.lines().any(|line| line.ends_with('\\')) {
        return config.into();
    }
    let (mut header, mut kept) = ("", String::new());
    for line in config.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let section = header.trim_matches(['[', ']']).split(' ').next().unwrap_or_default();
        let is_harmless = match (line.strip_prefix('['), line.split_once('=')) {
            (Some(rest), _) => {
                header = line;
                rest.strip_suffix(']').is_some_and(|name| is_plain(&name.replace('"', "")))
            }
            (_, Some((key, value))) => {
                is_plain(value) && is_listed(PLAIN_GIT_KEYS, &format!("{section}.{}", key.trim()))
            }
            _ => false,
        };
        kept.extend((!is_harmless).then(|| format!("{header}{line}\n")));
    }
    kept
}

/// Whether an action would change, by the rules' account, what a snapshot holds.
pub(super) fn is_at_stake(analysis: &Analysis, workspace: &Path) -> bool {
    let is_watched = |path: &Path| {
        let Ok(inside) = path.strip_prefix(workspace) else { return false };
        let in_git = inside.starts_with(".git") && inside.extension().is_none_or(|ending| ending != "lock");
        in_git || SETTINGS.split_ascii_whitespace().any(|name| inside.starts_with(name))
    };
    analysis.effects.iter().any(|effect| changed_path(effect).is_some_and(is_watched) || sets_up_git(analysis, effect))
}

/// Whether whoever approved an action was told that it would change this file.
pub(super) fn was_foretold(analysis: &Analysis, path: &Path) -> bool {
    let is_gits = path.components().any(|part| part.as_os_str() == ".git");
    let is_hook = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    analysis.effects.iter().any(|effect| match changed_path(effect) {
        Some(changed) => path.starts_with(changed) && (changed == path || effect.concern.level().is_none()),
        None => {
            matches!(effect.concern, Concern::Persists | Concern::Steers)
                || is_gits && !is_hook && sets_up_git(analysis, effect)
        }
    })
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
