//! What may be written, and what may not even be read. The kernel and the file tools share it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::place::{Place, resolve};
use crate::redact::files;

/// Beside those that the redactor knows by name. People keep their keys in a shell's start-up files.
const HIDDEN_IN_HOME: &str = ".config/gcloud .config/git/credentials .config/hub .config/glab-cli .config/op .config/sops \
    .config/github-copilot .config/doctl .config/containers/auth.json .config/pypoetry/auth.toml .cargo/credentials \
    .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .cache/huggingface/token .claude .claude.json .codex \
    .dsh .gemini .local/share/keyrings .mozilla .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge \
    Library/Keychains .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .config/fish .local/share/fish .env";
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
    let resolved = in_home.chain(others).chain(moved).map(|path| resolve(Path::new("/"), &path));
    // A workspace may itself lie in an agent's folder, as a worktree does.
    let credentials = resolved.filter(|path| path.exists() && !place.root().starts_with(path));
    credentials.chain(place.own.iter().cloned()).collect()
}

/// The machine's own, but for one that holds the person's home or Assent's files.
pub(super) fn temp_folders(place: &Place) -> impl Iterator<Item = PathBuf> {
    let folders = TEMP_FOLDERS.map(PathBuf::from).into_iter().chain([std::env::temp_dir()]);
    let holds_more = |folder: &PathBuf| place.home.iter().chain(&place.own).any(|path| path.starts_with(folder));
    folders.filter_map(|folder| folder.canonicalize().ok()).filter(move |folder| !holds_more(folder))
}
