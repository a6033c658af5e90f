//! Files and folders that only their owner can read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// Creates the folder that `file` will be in, and those above it.
pub(crate) fn create_parent(file: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    file.parent().map_or(Ok(()), |folder| builder.recursive(true).create(folder))
}

/// Opens a file for appending, and creates it if need be.
pub(crate) fn append(path: &Path) -> io::Result<File> {
    create_parent(path)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.append(true).create(true).open(path)
}

/// Replaces or creates a file of settings.
#[cfg(feature = "cli")]
pub(crate) fn save(path: &Path, text: &str) -> io::Result<()> {
    create_parent(path)?;
    replace(path, text, 0o600)
}

/// Replaces a file in one step, and follows a link to it, as kept by people who version dotfiles.
/// A new file gets `mode`, less the umask.
#[cfg(feature = "cli")]
pub(crate) fn replace(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    use std::io::Write;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut builder = tempfile::Builder::new();
    let mut file = builder.permissions(PermissionsExt::from_mode(mode)).tempfile_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        // Only root can give a file away, and only root needs to.
        let _ = std::os::unix::fs::fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
