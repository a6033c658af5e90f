//! What may be written, and what may not even be read. The kernel and the file tools share it.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::place::{Place, changed, resolve};
use crate::redact::files;

/// Beside those that the redactor knows by name. People keep their keys in a shell's start-up files.
const HIDDEN_IN_HOME: &str = ".config/gcloud .config/git/credentials .config/hub .config/glab-cli .config/op .config/sops \
    .config/github-copilot .config/doctl .config/containers/auth.json .config/pypoetry/auth.toml .cargo/credentials \
    .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude .claude.json .codex \
    .dsh .gemini .local/share/keyrings .mozilla .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge \
    Library/Keychains .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish .local/share/fish .env \
    .bash_aliases .bash_login .bashrc.d .bashrc.local .zshrc.local .huggingface/token .aider.conf.yml .local/share/opencode \
    .psql_history .mysql_history .python_history .node_repl_history";
const HIDDEN_IN_SYSTEM: &str =
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /run/secrets /run/user";
const TEMP_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// Paths are absolute and free of links.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Boundary {
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

impl Boundary {
    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
    }

    /// Changes when the kernel's rules must be drawn anew. They hold for the files that were there
    /// at the time, and name each entry of a folder that has something hidden beneath it.
    pub(super) fn state(&self) -> String {
        let listed: BTreeSet<&Path> = self.hidden.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        let changes: Vec<_> = listed.iter().map(|folder| changed(&folder.metadata().ok()?)).collect();
        let nodes: Vec<_> = self.writable.iter().map(|folder| Some(folder.symlink_metadata().ok()?.ino())).collect();
        format!("{self:?} {changes:?} {nodes:?}")
    }

    pub fn may_write(&self, path: &Path) -> bool {
        !self.hides(path) && self.writable.iter().any(|folder| path.starts_with(folder))
    }
}

/// Credentials, Assent's own files, and devices.
pub(super) fn hidden(place: &Place) -> Vec<PathBuf> {
    let names = || HIDDEN_IN_HOME.split_ascii_whitespace().chain(files::FOLDERS.iter().chain(files::FILES).copied());
    let in_home = place.home.iter().flat_map(|home| {
        let by_name = home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        by_name.filter(|path| files::is_secret(path)).chain(names().map(|name| home.join(name)))
    });
    let others = HIDDEN_IN_SYSTEM.split_ascii_whitespace().map(PathBuf::from);
    let moved =
        ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME", "GNUPGHOME", "KUBECONFIG", "GOOGLE_APPLICATION_CREDENTIALS"];
    let moved = moved.into_iter().filter_map(std::env::var_os).map(PathBuf::from).filter(|path| path.is_absolute());
    let existing = in_home.chain(others).chain(moved).filter(|path| path.exists());
    let workspace = [place.root().to_owned()];
    let credentials = existing.flat_map(|path| match resolve(Path::new("/"), &path) {
        // A project of dotfiles holds the start-up files themselves.
        real if real.starts_with(place.root()) && !files::is_secret(&path) => Vec::new(),
        // A workspace may lie in an agent's folder, as a worktree does.
        real if place.root().starts_with(&real) => around(&real, &workspace),
        real => vec![real],
    });
    credentials.chain(place.own.iter().cloned()).collect()
}

/// Where git writes for a linked worktree or a submodule, whose repository lies outside it. Anyone can
/// write a `.git` file, so the repository must name the workspace in turn.
pub(super) fn git_folders(workspace: &Path) -> Vec<PathBuf> {
    let Ok(repository) = git2::Repository::open(workspace) else { return Vec::new() };
    let (named, shared): (_, &[&str]) = match git2::Worktree::open_from_repository(&repository) {
        Ok(worktree) => (Some(worktree.path().into()), &["objects", "refs", "logs"]),
        Err(_) => (repository.config().and_then(|config| config.get_path("core.worktree")).ok(), &[]),
    };
    let is_its_own = named.is_some_and(|named: PathBuf| resolve(repository.path(), &named) == workspace);
    let folders = shared.iter().map(|name| repository.commondir().join(name)).chain([repository.path().into()]);
    folders.filter_map(|folder| folder.canonicalize().ok()).filter(|_| is_its_own).collect()
}

/// All of `path` but what is `hidden`, entry by entry where need be, since Landlock can only grant.
pub(super) fn around(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let within: Vec<PathBuf> = hidden.iter().filter(|hidden| hidden.starts_with(path)).cloned().collect();
    match within.is_empty() {
        _ if hidden.iter().any(|hidden| path.starts_with(hidden)) => Vec::new(),
        true => vec![path.into()],
        false => {
            path.read_dir().into_iter().flatten().flatten().flat_map(|entry| around(&entry.path(), &within)).collect()
        }
    }
}

/// The machine's own, but for one that holds the person's home or Assent's files.
pub(super) fn temp_folders(place: &Place) -> impl Iterator<Item = PathBuf> {
    let folders = TEMP_FOLDERS.map(PathBuf::from).into_iter().chain([std::env::temp_dir()]);
    let holds_more = |folder: &PathBuf| place.home.iter().chain(&place.own).any(|path| path.starts_with(folder));
    folders.filter_map(|folder| folder.canonicalize().ok()).filter(move |folder| !holds_more(folder))
}
