//! What git knows, read through a library. Running `git` would run whatever the repository's
//! config names.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use git2::{ConfigLevel, ErrorCode, Status, StatusOptions};

use super::value::is_listed;
use crate::Redactor;

/// Keys whose value is a program that a query or a local commit may run.
const PROGRAM_KEYS: &str = "core.fsmonitor core.pager pager.* diff.external diff.*.command diff.*.textconv filter.*.clean \
    filter.*.smudge filter.*.process merge.*.driver hook.*.command trailer.*.command trailer.*.cmd";

/// These are the person's own choice in their global config, and suspect only in a repository's.
const LOCAL_PROGRAM_KEYS: &str = "core.editor sequence.editor core.sshcommand core.askpass core.gitproxy \
    core.alternaterefscommand gpg.program gpg.*.program gpg.*.defaultkeycommand credential.helper credential.*.helper \
    remote.*.uploadpack remote.*.vcs protocol.allow protocol.*.allow includeif.hasconfig* submodule.*.update \
    interactive.difffilter gc.recentobjectshook diff.orderfile blame.ignorerevsfile.* mailmap.file";

/// Values that name no program, or a well-known one that only formats text.
const HARMLESS_VALUES: [&str; 19] = [
    "",
    "true",
    "false",
    "0",
    "1",
    "cat",
    "less",
    "more",
    "delta",
    "bat",
    "store",
    "cache",
    "osxkeychain",
    "manager",
    "checkout",
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs filter-process",
    "git-lfs filter-process --skip",
];

const MAX_SUBMODULE_DEPTH: usize = 4;

pub(super) struct Repository(git2::Repository);

/// What is at a folder.
#[derive(Clone)]
pub(super) enum Found {
    Repository(Rc<Repository>),
    Nothing,
    Unreadable,
}

/// Each folder's repository, opened once.
#[derive(Default)]
pub(super) struct Repositories(Vec<(PathBuf, Found)>);

/// Why a file's contents are not in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unsaved {
    Ignored,
    Untracked,
    Changed,
}

impl Repositories {
    /// The repository that a path is in, or would be in.
    pub fn around(&mut self, path: &Path) -> Found {
        let folder =
            path.ancestors().find(|folder| folder.symlink_metadata().is_ok_and(|found| found.is_dir())).unwrap_or(path);
        if let Some((_, found)) = self.0.iter().find(|(known, _)| known == folder) {
            return found.clone();
        }
        let found = match git2::Repository::discover(folder) {
            Ok(repository) => Found::Repository(Rc::new(Repository(repository))),
            Err(error)
                if error.code() == ErrorCode::NotFound && !folder.ancestors().any(|up| up.join(".git").exists()) =>
            {
                Found::Nothing
            }
            Err(_) => Found::Unreadable,
        };
        self.0.push((folder.to_owned(), found.clone()));
        found
    }
}

impl Repository {
    /// `None` for a bare repository.
    pub fn root(&self) -> Option<&Path> {
        self.0.workdir()
    }

    /// The files at or under `path` that a commit could not bring back. An ignored folder is listed
    /// as one.
    pub fn unsaved(&self, path: &Path) -> Option<Vec<(PathBuf, Unsaved)>> {
        let root = self.root()?;
        let relative = path.strip_prefix(root).ok()?;
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).include_ignored(true).disable_pathspec_match(true);
        if !relative.as_os_str().is_empty() {
            options.pathspec(relative).ok()?;
        }
        let mut files = Vec::new();
        for entry in self.0.statuses(Some(&mut options)).ok()?.iter() {
            let kind = match entry.status() {
                Status::WT_DELETED | Status::INDEX_DELETED => continue,
                Status::IGNORED => Unsaved::Ignored,
                Status::WT_NEW => Unsaved::Untracked,
                _ => Unsaved::Changed,
            };
            let file = root.join(&*String::from_utf8_lossy(entry.path_bytes()));
            files.push((if path.starts_with(&file) { path.to_owned() } else { file }, kind));
        }
        if files.is_empty() && !relative.as_os_str().is_empty() && path.exists() && !self.tracks(relative)? {
            let is_ignored = self.0.is_path_ignored(relative).ok()?;
            let is_empty_folder = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            files.extend(
                (!is_empty_folder)
                    .then(|| (path.to_owned(), if is_ignored { Unsaved::Ignored } else { Unsaved::Untracked })),
            );
        }
        Some(files)
    }

    fn tracks(&self, relative: &Path) -> Option<bool> {
        let index = self.0.index().ok()?;
        Some(index.get_path(relative, 0).is_some() || index.find_prefix(relative.join("")).is_ok())
    }

    /// The first setting that would make git run a program of the config's choosing.
    pub fn program_setting(&self) -> Option<String> {
        program_setting(&self.0, 0).unwrap_or_else(|error| Some(error.message().into()))
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        self.0.config().ok()?.get_string(key).ok()
    }

    /// Whether the config holds a password or a token, as a remote's address often does.
    pub fn holds_credentials(&self) -> bool {
        let is_secret = |(key, value, _): &(String, String, bool)| {
            let line = format!("{key}={value}");
            Redactor::default().text(&line) != line || value.starts_with("http") && value.contains('@')
        };
        settings(&self.0).ok().is_none_or(|settings| settings.iter().any(is_secret))
    }

    /// The branch, its upstream and the remotes, in one line.
    pub fn describe(&self) -> String {
        let head = self.0.find_reference("HEAD").ok();
        let name = head.as_ref().and_then(|head| head.symbolic_target_bytes()).map(String::from_utf8_lossy);
        let branch = name.as_deref().map(|name| name.trim_start_matches("refs/heads/"));
        let mut parts = vec![branch.map_or_else(|| "on no branch".into(), |branch| format!("on branch {branch}"))];
        parts.extend(branch.and_then(|branch| self.upstream(branch)));
        for (key, value, _) in settings(&self.0).unwrap_or_default() {
            match key.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.')) {
                Some((remote, "url")) => parts.push(format!("remote {remote} is {value}")),
                Some((remote, "pushurl")) => parts.push(format!("remote {remote} pushes to {value}")),
                _ if is_listed("url.*insteadof", &key) => parts.push(format!("{key} is {value}")),
                _ => {}
            }
        }
        parts.join("; ")
    }

    fn upstream(&self, branch: &str) -> Option<String> {
        let local = self.0.find_branch(branch, git2::BranchType::Local).ok()?;
        let upstream = local.upstream().ok()?;
        let (ahead, behind) = self.0.graph_ahead_behind(local.get().target()?, upstream.get().target()?).ok()?;
        Some(format!("{ahead} ahead of and {behind} behind {}", String::from_utf8_lossy(upstream.name_bytes().ok()?)))
    }
}

/// Whether `git -c key=value` would run `value`.
pub(super) fn names_program(key: &str) -> bool {
    let key = key.to_lowercase();
    is_listed(PROGRAM_KEYS, &key)
        || is_listed(LOCAL_PROGRAM_KEYS, &key)
        || is_listed("alias.* core.hookspath include.path includeif.*", &key)
}

/// Each key and value, and whether the repository itself sets it.
fn settings(repository: &git2::Repository) -> Result<Vec<(String, String, bool)>, git2::Error> {
    let mut all = Vec::new();
    repository.config()?.entries(None)?.for_each(|entry| {
        let value = if entry.has_value() { entry.value_bytes() } else { b"true" };
        let is_local = matches!(entry.level(), ConfigLevel::Local | ConfigLevel::Worktree);
        all.push((String::from_utf8_lossy(entry.name_bytes()).into(), String::from_utf8_lossy(value).into(), is_local));
    })?;
    Ok(all)
}

fn program_setting(repository: &git2::Repository, depth: usize) -> Result<Option<String>, git2::Error> {
    // A bare repository inside a project is how a clone smuggles in a config of its own.
    let Some(root) = repository.workdir() else { return Ok(Some("a bare repository".into())) };
    let mut hooks = repository.commondir().join("hooks");
    for (key, value, is_local) in settings(repository)? {
        let key = key.to_lowercase();
        let is_pager = value.strip_prefix("less -").is_some_and(|flags| flags.chars().all(|c| "FRSXKiM -".contains(c)));
        let names_program = is_listed(PROGRAM_KEYS, &key) || is_local && is_listed(LOCAL_PROGRAM_KEYS, &key);
        if names_program && !HARMLESS_VALUES.contains(&value.as_str()) && !is_pager {
            return Ok(Some(key));
        }
        if key == "core.hookspath" {
            hooks = root.join(value);
        }
    }
    // The one hook that a plain `git status` runs.
    if hooks.join("post-index-change").exists() {
        return Ok(Some("the post-index-change hook".into()));
    }
    let nested = nested(repository)?;
    if depth == MAX_SUBMODULE_DEPTH && !nested.is_empty() {
        return Ok(Some("deeply nested submodules".into()));
    }
    nested.iter().map(|inner| program_setting(inner, depth + 1)).find_map(Result::transpose).transpose()
}

/// The repositories that `git status` enters. It goes by the index, whatever `.gitmodules` says.
pub(crate) fn nested(repository: &git2::Repository) -> Result<Vec<git2::Repository>, git2::Error> {
    const GITLINK: u32 = 0o160_000;
    // Loading a large index is slow, and few hold that mode, or a `link` to a second index.
    let index = std::fs::read(repository.path().join("index")).unwrap_or_default();
    let may_hold = [GITLINK.to_be_bytes(), *b"link"].iter().any(|sign| memchr::memmem::find(&index, sign).is_some());
    let Some(root) = repository.workdir().filter(|_| may_hold) else { return Ok(Vec::new()) };
    let index = repository.index()?;
    let mut nested = Vec::new();
    for entry in index.iter().filter(|entry| entry.mode == GITLINK) {
        let name =
            str::from_utf8(&entry.path).map_err(|_| git2::Error::from_str("a submodule whose name is not UTF-8"))?;
        if root.join(name).join(".git").exists() {
            nested.push(git2::Repository::open(root.join(name))?);
        }
    }
    Ok(nested)
}
