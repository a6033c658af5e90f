//! The sandbox that the runner's commands run in.
//!
//! A [`Sandbox`] knows the `boundary` and the `environment` of each [`Mode`]. It starts a command
//! through a `supervisor` process, which has the `kernel` enforce that boundary, and which ends all
//! that the command started, even if the runner itself is killed.

mod boundary;
mod environment;
#[cfg(target_os = "linux")]
mod kernel;
pub(crate) mod supervisor;

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use boundary::Boundary;
use supervisor::{Setting, Supervisor};
use tempfile::TempDir;

use crate::config::{Config, Mode};
use crate::place::Place;
use crate::text::digest;

pub(crate) struct Sandbox {
    place: Place,
    workspace: PathBuf,
    /// Found before the agent can change where they seem to be.
    git_folders: Vec<PathBuf>,
    bash: PathBuf,
    temp: TempDir,
    /// Apart from the person's own caches, which their unconfined builds trust.
    cache: PathBuf,
    keys: Vec<String>,
    /// The last confined command's, which serves the next if its boundary is still the right one.
    idle: Cell<Option<Supervisor>>,
    /// Why the kernel confines nothing here, if it does not.
    pub missing: Option<String>,
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    const MISSING: &str = "only Linux has the means";

    pub fn check(_: &std::path::Path) -> Result<(), String> {
        Err(MISSING.into())
    }

    pub struct Confinement;

    impl Confinement {
        pub fn new(_: &super::Boundary) -> Result<Self, String> {
            Err(MISSING.into())
        }

        pub fn run<T>(&self, _: impl FnOnce() -> T) -> Result<T, String> {
            Err(MISSING.into())
        }
    }

    pub fn adopt_orphans() {}

    pub fn end_orphans() -> Result<(), &'static str> {
        Ok(())
    }
}

impl Sandbox {
    pub fn new(place: &Place, workspace: &Path, config: &Config) -> io::Result<Self> {
        let temp = tempfile::Builder::new().prefix("assent-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let lasting = etcetera::choose_base_strategy().ok().map(|platform| {
            etcetera::BaseStrategy::cache_dir(&platform)
                .join("assent-sandbox")
                .join(digest(workspace.to_string_lossy().into()))
        });
        // A command may have left a link in its place, if the folder above is writable.
        let lasting = lasting.filter(|folder| std::fs::create_dir_all(folder).is_ok() && !folder.is_symlink());
        let is_plain = |folder: &PathBuf| folder.parent().is_some_and(|above| !above.is_symlink());
        let cache = lasting.filter(is_plain).and_then(|folder| folder.canonicalize().ok());
        let cache = cache.unwrap_or_else(|| temp.path().into());
        environment::lend_downloads(&cache);
        Ok(Self {
            missing: kernel::check(temp.path()).err(),
            git_folders: boundary::git_folders(workspace),
            bash: bash(place),
            keys: config.keys(),
            idle: Cell::default(),
            place: place.clone(),
            workspace: workspace.into(),
            temp,
            cache,
        })
    }

    /// Whether the kernel holds a command to this mode.
    pub fn confines(&self, mode: Mode) -> bool {
        self.missing.is_none() && mode != Mode::DangerFullAccess
    }

    pub fn boundary(&self, mode: Mode) -> Boundary {
        let mut writable = vec![self.temp.path().to_owned()];
        match mode {
            Mode::ReadOnly => {}
            Mode::WorkspaceWrite => {
                writable.extend([self.workspace.clone(), self.cache.clone()]);
                writable.extend(boundary::temp_folders(&self.place).chain(self.git_folders.clone()));
            }
            Mode::DangerFullAccess => return Boundary { writable: vec!["/".into()], hidden: self.place.own.clone() },
        }
        Boundary { writable, hidden: boundary::hidden(&self.place) }
    }

    pub fn supervisor(&self, mode: Mode) -> io::Result<Supervisor> {
        let boundary = self.confines(mode).then(|| self.boundary(mode));
        let state = boundary.as_ref().map(Boundary::state).unwrap_or_default();
        if let Some(idle) = self.idle.take().filter(|idle| idle.drawn_for == state) {
            return Ok(idle);
        }
        let cache = if mode == Mode::ReadOnly { self.temp.path() } else { &self.cache };
        let variables = match boundary {
            Some(_) => environment::confined(&self.keys, self.temp.path(), cache),
            None => environment::unconfined(&self.keys),
        };
        Supervisor::start(&Setting { bash: self.bash.clone(), boundary, variables }, state)
    }

    /// Takes back a supervisor whose command has ended by itself.
    pub fn take_back(&self, supervisor: Supervisor, mode: Mode) {
        if self.confines(mode) { self.idle.set(Some(supervisor)) } else { supervisor.discard_output() }
    }
}

/// The first on the search path that no sandboxed command can replace, as it could one in `.venv/bin`.
fn bash(place: &Place) -> PathBuf {
    let writable: Vec<PathBuf> = boundary::temp_folders(place).chain([place.root().into()]).collect();
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let mut found = std::env::split_paths(&search_path)
        .filter_map(|folder| folder.join("bash").canonicalize().ok().zip(folder.canonicalize().ok()));
    let is_safe = |path: &Path| !writable.iter().any(|folder| path.starts_with(folder));
    found.find(|(file, folder)| is_safe(file) && is_safe(folder)).map_or("/bin/bash".into(), |(file, _)| file)
}
