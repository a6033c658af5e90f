//! The disk as a look-up sees it: nothing outside its root, and no secret values inside.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, OpenOptions};
#[cfg(unix)]
use cap_std::fs::{MetadataExt, OpenOptionsExt};

use super::Refusal;
use crate::place::{Place, resolve};
use crate::redact::Redactor;

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_WALK_TIME: Duration = Duration::from_secs(2);

/// Searched last, so that they cannot use up the time before the project's own files are seen.
const BULKY_FOLDERS: [&str; 7] = [".git", "node_modules", "target", "vendor", ".venv", "dist", "build"];

pub(crate) struct Folder<'a> {
    dir: Dir,
    root: &'a Path,
    place: &'a Place,
    redactor: &'a Redactor,
    /// Dead once nobody waits for the answer.
    wanted: Weak<()>,
    hidden: Vec<PathBuf>,
    /// What the agent under review can arrange, ignore files and hard links, must not mislead the reviewer.
    is_wary: bool,
}

impl<'a> Folder<'a> {
    /// The workspace, for the reviewer.
    pub fn open(place: &'a Place, redactor: &'a Redactor, wanted: Weak<()>) -> Result<Self, Refusal> {
        let root = place.workspace.as_deref().ok_or("there is no workspace, so nothing can be read")?;
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority()).map_err(refusal)?;
        Ok(Self { dir, root, place, redactor, wanted, hidden: place.own.clone(), is_wary: true })
    }

    /// All but what is `hidden`, for the runner's agent.
    #[cfg(feature = "cli")]
    pub fn everywhere(
        place: &'a Place,
        redactor: &'a Redactor,
        wanted: Weak<()>,
        hidden: &[PathBuf],
    ) -> Result<Self, Refusal> {
        let root = Path::new("/");
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority()).map_err(refusal)?;
        // This process is not confined, so its own entries in `/proc` would show its keys.
        let hidden = hidden.iter().cloned().chain(["/proc", "/dev"].map(PathBuf::from)).collect();
        Ok(Self { dir, root, place, redactor, wanted, hidden, is_wary: false })
    }

    /// Where a path leads, relative to the root. The check here gives the clear answer;
    /// opening through `dir` is what holds if a link changes in between.
    pub(super) fn locate(&self, path: &str) -> Result<PathBuf, Refusal> {
        let base = if self.place.cwd.starts_with(self.root) { &self.place.cwd } else { self.root };
        let resolved = if self.is_wary { resolve(base, Path::new(path)) } else { self.place.locate(path) };
        let is_hidden = self.hidden.iter().any(|hidden| resolved.starts_with(hidden));
        match resolved.strip_prefix(self.root) {
            _ if is_hidden && !self.is_wary => {
                Err("the sandbox hides credentials, devices and Assent's own files".into())
            }
            Ok(inside) if !(is_hidden || self.is_wary && path.starts_with('~')) => {
                let inside = Path::new(".").join(inside);
                self.dir.symlink_metadata(&inside).map_err(refusal)?;
                Ok(inside)
            }
            _ => Err("the path is outside the workspace".into()),
        }
    }

    pub(super) fn is_dir(&self, path: &Path) -> bool {
        self.dir.is_dir(path)
    }

    /// A file's text, redacted, with a last line that says so if it was cut.
    pub(super) fn text(&self, path: &Path) -> Result<String, Refusal> {
        let mut options = OpenOptions::new();
        // Opening a pipe would wait for a writer.
        #[cfg(unix)]
        options.custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW);
        let file = self.dir.open_with(path, options.read(true)).map_err(refusal)?;
        let metadata = file.metadata().map_err(refusal)?;
        if !metadata.is_file() {
            return Err("not a regular file".into());
        }
        #[cfg(unix)]
        if self.is_wary && metadata.nlink() > 1 {
            return Err("the file is a hard link, so it may belong outside the workspace".into());
        }
        let mut bytes = Vec::new();
        crate::text::decoded(file.take(MAX_FILE_BYTES)).read_to_end(&mut bytes).map_err(refusal)?;
        if bytes.contains(&0) {
            return Err(format!("a binary file of {} bytes", metadata.len()));
        }
        let mut text = self.redactor.file(&self.root.join(path), &String::from_utf8_lossy(&bytes));
        if metadata.len() > MAX_FILE_BYTES {
            text += &format!("\n(the first {MAX_FILE_BYTES} of {} bytes end here)", metadata.len());
        }
        Ok(text)
    }

    /// Visits what is at or under `start`, to `depth`, while `visit` returns true. It is given each
    /// path relative to the root, and whether that is a folder. Returns whether it saw all.
    pub(super) fn walk(&self, start: &Path, depth: Option<usize>, mut visit: impl FnMut(&Path, bool) -> bool) -> bool {
        let began = Instant::now();
        let hidden = self.hidden.clone();
        let unread = if self.is_wary { ".git/objects" } else { ".git" };
        let is_bulky = |name: &std::ffi::OsStr| BULKY_FOLDERS.iter().any(|bulky| name == *bulky);
        ignore::WalkBuilder::new(self.root.join(start).components().collect::<PathBuf>())
            .standard_filters(!self.is_wary && depth != Some(1))
            .hidden(false)
            .max_depth(depth)
            .sort_by_file_name(move |a, b| (is_bulky(a), a).cmp(&(is_bulky(b), b)))
            .filter_entry(move |entry| {
                !hidden.iter().any(|path| entry.path().starts_with(path)) && !entry.path().ends_with(unread)
            })
            .build()
            .flatten()
            .all(|entry| {
                let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
                let path = entry.path().strip_prefix(self.root).unwrap_or(start);
                began.elapsed() < MAX_WALK_TIME
                    && self.wanted.strong_count() > 0
                    && (entry.depth() == 0 && is_dir || visit(path, is_dir))
            })
    }

    /// A path as the model is shown it.
    pub(super) fn name(&self, path: &Path, is_dir: bool) -> String {
        let whole = self.root.join(path);
        let path = if self.is_wary { path } else { whole.strip_prefix(&self.place.cwd).unwrap_or(&whole) };
        self.redactor.code(&format!("{}{}", path.display(), if is_dir { "/" } else { "" }))
    }
}

fn refusal(error: io::Error) -> Refusal {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "no such file or folder".into(),
        _ => error.to_string(),
    }
}
