//! Where git keeps what it would run, and which changes are only its own doing.

use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository};

use crate::pattern::is_listed;
use crate::rules::nested_repositories;

const IN_GIT: [&str; 6] = ["info/grafts", "config", "config.worktree", "commondir", "hooks", "info/attributes"];
/// What `git init` and a new branch write. None of it names a program or an address.
const PLAIN_GIT_KEYS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase \
    core.precomposeunicode core.symlinks branch.rebase user.name user.email";
/// These name only a branch, which may have any character in its name.
const BRANCH_KEYS: &str = "branch.merge branch.*-merge-base";
/// Stands, in a git folder, for nested repositories that cannot be listed.
pub(super) const UNLISTED: &str = "index";
const MAX_DEPTH: usize = 6;

/// The files and folders that steer git in a checkout, and in each that it holds.
pub(super) fn controls(checkout: &Path, repository: Option<&Repository>, depth: usize) -> Vec<PathBuf> {
    let git = checkout.join(".git");
    // A file or a link here says where the real folder is.
    let mut controls: Vec<PathBuf> = (!git.is_dir() || git.is_symlink()).then(|| git.clone()).into_iter().collect();
    let mut folders = vec![git];
    folders.extend(repository.iter().flat_map(|found| [found.path().into(), found.commondir().into()]));
    folders.dedup();
    folders.iter().for_each(|folder| add_folder(&mut controls, folder, 0));
    let Some(repository) = repository else { return controls };

    let _ = repository.config().and_then(|config| {
        config.entries(None)?.for_each(|entry| {
            let (key, path) = (String::from_utf8_lossy(entry.name_bytes()).to_lowercase(), || {
                String::from_utf8_lossy(entry.value_bytes()).into_owned()
            });
            match key.as_str() {
                _ if !entry.has_value() => {}
                "core.hookspath" => controls.push(checkout.join(path())),
                key if is_listed("include.path includeif.*.path", key) => {
                    controls.push(repository.commondir().join(path()))
                }
                _ => {}
            }
        })
    });
    // Making them unreadable must not hide them.
    let nested = nested_repositories(repository)
        .inspect_err(|_| controls.push(repository.path().join(UNLISTED)))
        .unwrap_or_default();
    for inner in nested.iter().filter(|_| depth < MAX_DEPTH) {
        controls.extend(
            inner.workdir().map(|checkout| self::controls(checkout, Some(inner), depth + 1)).unwrap_or_default(),
        );
    }
    controls
}

fn add_folder(controls: &mut Vec<PathBuf>, git: &Path, depth: usize) {
    controls.extend(IN_GIT.map(|name| git.join(name)));
    // A submodule's name may have slashes in it.
    let nested =
        if git.join("HEAD").exists() { vec![git.join("modules"), git.join("worktrees")] } else { vec![git.into()] };
    for inner in nested
        .iter()
        .flat_map(|folder| super::entries(folder))
        .filter(|inner| depth < MAX_DEPTH && inner.is_dir() && !inner.is_symlink())
    {
        add_folder(controls, &inner, depth + 1);
    }
}

/// The commits that the repository's branches and tags stand at.
pub(super) fn tips(workspace: &Path) -> Vec<Oid> {
    let tips = |repository: Repository| {
        Some(repository.references().ok()?.flatten().filter_map(|found| found.target()).collect())
    };
    Repository::open(workspace).ok().and_then(tips).unwrap_or_default()
}

/// Whether a file changed only as going from commit `old` to the present one changes it. With
/// `trusted`, the present one must lie in their history, so that it is none of the agent's making.
pub(super) fn is_checked_out(workspace: &Path, old: &str, file: &Path, trusted: Option<&[Oid]>) -> Option<bool> {
    let (repository, inside) = (Repository::open(workspace).ok()?, file.strip_prefix(workspace).ok()?);
    let (old, new) = (repository.revparse_single(old).ok()?.id(), repository.refname_to_id("HEAD").ok()?);
    let blob = |commit| blob(&repository, commit, inside);
    let leads_to_it = |tip: &Oid| *tip == new || repository.graph_descendant_of(*tip, new) == Ok(true);
    let on_disk = Oid::hash_file(ObjectType::Blob, file).ok();
    Some(blob(old) != blob(new) && blob(new) == on_disk && trusted.is_none_or(|tips| tips.iter().any(leads_to_it)))
}

/// Whether a file is as one of these commits has it.
pub(super) fn is_as_in(workspace: &Path, file: &Path, commits: &[Oid]) -> Option<bool> {
    let (repository, on_disk) = (Repository::open(workspace).ok()?, Oid::hash_file(ObjectType::Blob, file).ok()?);
    let inside = file.strip_prefix(workspace).ok()?;
    Some(commits.iter().any(|commit| blob(&repository, *commit, inside) == Some(on_disk)))
}

fn blob(repository: &Repository, commit: Oid, path: &Path) -> Option<Oid> {
    Some(repository.find_commit(commit).ok()?.tree().ok()?.get_path(path).ok()?.id())
}

/// A git config, less the lines that are plainly harmless.
pub(super) fn weighty_settings(config: &str) -> String {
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
                let branch = rest.strip_prefix("branch \"").and_then(|rest| rest.strip_suffix("\"]"));
                branch.is_some_and(|name| !name.contains(['"', '\\']))
                    || rest.strip_suffix(']').is_some_and(|name| is_plain(&name.replace('"', "")))
            }
            (_, Some((key, value))) => {
                let (key, value) = (format!("{section}.{}", key.trim()), value.trim());
                // A branch's remote may also be a path, whose hooks a push would run.
                let is_remote = key == "branch.remote"
                    && (value == "." || config.contains(&format!("\n[remote \"{value}\"]\n\turl = ")));
                is_listed(BRANCH_KEYS, &key) || is_plain(value) && (is_remote || is_listed(PLAIN_GIT_KEYS, &key))
            }
            _ => false,
        };
        kept.extend((!is_harmless).then(|| format!("{header}{line}\n")));
    }
    kept
}
