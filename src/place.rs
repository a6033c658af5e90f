//! Where an action happens: its folder, its workspace, and the folders that are special.

use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;

use crate::Request;

/// The kernel gives up on a chain of links at the same length.
const MAX_LINKS: usize = 40;

/// The folders against which a request's paths are judged. All are absolute and free of links.
#[derive(Clone, Debug)]
pub struct Place {
    /// Where the action runs.
    pub cwd: PathBuf,
    /// The conversation's root. Home, a folder above it, and `/` are never one.
    pub workspace: Option<PathBuf>,
    /// The person's home folder.
    pub home: Option<PathBuf>,
    /// Where Assent keeps its config and state.
    pub own: Vec<PathBuf>,
}

impl Place {
    /// Finds a request's folders. `own` are the folders or files of Assent's config and state.
    pub fn of(request: &Request, own: &[PathBuf]) -> Self {
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let root = request.workspace.as_ref().map(|root| resolve(&here, root));
        let base = root.as_ref().unwrap_or(&here);
        let cwd = request.cwd.as_ref().map_or_else(|| base.clone(), |cwd| resolve(base, cwd));
        let home = std::env::home_dir().map(|home| resolve(&here, &home));
        let is_narrow =
            |folder: &Path| folder.parent().is_some() && !home.as_ref().is_some_and(|home| home.starts_with(folder));
        let git_root = || cwd.ancestors().find(|up| is_narrow(up) && up.join(".git").exists());
        let workspace = root.unwrap_or_else(|| git_root().unwrap_or(&cwd).to_owned());
        Self {
            workspace: Some(workspace).filter(|folder| is_narrow(folder)),
            own: own.iter().map(|path| resolve(&here, path)).collect(),
            cwd,
            home,
        }
    }

    /// At the top of a workspace, in a home that need not be this process's.
    pub fn at(workspace: &Path, home: &Path) -> Self {
        let [workspace, home] = [workspace, home].map(|folder| resolve(Path::new("/"), folder));
        Self { cwd: workspace.clone(), workspace: Some(workspace), home: Some(home), own: Vec::new() }
    }

    /// The workspace, or the action's folder where there is none.
    pub(crate) fn root(&self) -> &Path {
        self.workspace.as_deref().unwrap_or(&self.cwd)
    }

    /// Where a path that a file tool was given leads.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        match Path::new(path).strip_prefix("~").ok().zip(self.home.as_ref()) {
            Some((rest, home)) => resolve(home, rest),
            None => resolve(&self.cwd, Path::new(path)),
        }
    }

    pub(crate) fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|own| path.starts_with(own))
    }
}

/// Follows `..` and links from `base`, which must be resolved already, as the kernel would.
/// Unlike `canonicalize`, it carries on past the last part that exists, so it also tells where a
/// new file would land, even through a dangling link.
pub(crate) fn resolve(base: &Path, path: &Path) -> PathBuf {
    let mut resolved = base.to_owned();
    follow(&mut resolved, path, &mut 0);
    resolved
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::RootDir | Component::Prefix(_) => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                // Links there lead to this process's own files, not to the agent's.
                let per_process = resolved.starts_with("/proc") || resolved.starts_with("/dev");
                let shared_memory = resolved.starts_with("/dev/shm");
                if (!per_process || shared_memory)
                    && *links < MAX_LINKS
                    && let Ok(target) = resolved.read_link()
                {
                    *links += 1;
                    resolved.pop();
                    follow(resolved, &target, links);
                }
            }
        }
    }
}

/// When a file last changed. `touch` can set the modification time back, but not the status time.
#[cfg(unix)]
pub(crate) fn changed(found: &Metadata) -> Option<Timestamp> {
    use std::os::unix::fs::MetadataExt;
    Timestamp::new(found.ctime(), found.ctime_nsec().try_into().ok()?).ok()
}

#[cfg(not(unix))]
pub(crate) fn changed(found: &Metadata) -> Option<Timestamp> {
    Timestamp::try_from(found.modified().ok()?).ok()
}
