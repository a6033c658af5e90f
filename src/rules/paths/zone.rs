//! Which part of the machine a resolved path is in.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::place::resolve;
use crate::rules::analyst::Analyst;
use crate::rules::value::is_listed;

const HOME_TOOLCHAINS: &str = ".cargo/registry .cargo/git/checkouts .cargo/bin .rustup go/pkg/mod go/bin sdk .nvm/versions .volta/tools \
    .pyenv/versions .rbenv/versions .asdf/installs .sdkman/candidates .m2/repository .gradle/caches .nuget/packages .pub-cache/hosted \
    .local/lib .local/share/mise/installs .local/share/uv/python .bun/install/cache";

const SYSTEM_TOOLCHAINS: &str = "/bin /sbin /lib /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share /usr/local/bin \
    /usr/local/lib /usr/local/include /usr/local/share /usr/local/go /usr/local/Cellar /usr/local/cargo/registry /usr/local/rustup \
    /opt/homebrew/bin /opt/homebrew/Cellar /opt/homebrew/include /opt/homebrew/lib /opt/conda/lib /go/pkg/mod /nix/store \
    /Library/Developer /Applications/Xcode.app";

/// Folders whose loss ruins a machine or somebody's whole account.
const VITAL: &str = "/ /bin /boot /dev /etc /home /lib /lib32 /lib64 /opt /proc /root /sbin /srv /sys /usr /var /nix /mnt /media /usr/bin \
    /usr/sbin /usr/lib /usr/lib64 /usr/local /usr/share /var/lib /Applications /Library /System /Users /Volumes /private /private/etc \
    /private/var";

const SYSTEM: &str =
    "/bin /boot /etc /lib /lib64 /proc /sbin /sys /usr /var/lib /var/spool /Library /System /private/etc";

const STREAMS: &str =
    "/dev/null /dev/zero /dev/random /dev/urandom /dev/stdin /dev/stdout /dev/stderr /dev/fd/0 /dev/fd/1 /dev/fd/2";

static TEMP: LazyLock<PathBuf> = LazyLock::new(|| resolve(Path::new("/"), &std::env::temp_dir()));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::rules) enum Zone {
    /// Assent's config and state.
    Own,
    Workspace,
    Temp,
    /// Compilers, their libraries, and downloaded packages.
    Toolchain,
    /// `/dev/null` and its kin, which hold nothing.
    Stream,
    Device,
    Outside,
}

pub(in crate::rules) fn temp_folder() -> &'static Path {
    &TEMP
}

impl Analyst<'_> {
    pub(in crate::rules) fn zone(&self, path: &Path) -> Zone {
        let home = self.place.home.as_deref();
        let holds_home = |folder: &Path| home.is_some_and(|home| home.starts_with(folder));
        let in_temp = path.starts_with(temp_folder()) && temp_folder().parent().is_some();
        if self.place.is_own(path) {
            Zone::Own
        } else if self.place.workspace.as_ref().is_some_and(|root| path.starts_with(root)) {
            Zone::Workspace
        } else if path.starts_with("/dev") {
            if is_listed(STREAMS, &path.to_string_lossy()) { Zone::Stream } else { Zone::Device }
        } else if in_temp && !holds_home(temp_folder()) {
            Zone::Temp
        } else if let Some(in_home) =
            home.filter(|home| home.parent().is_some()).and_then(|home| path.strip_prefix(home).ok())
        {
            // Home comes before the rest, since containers and tests keep it in a temp folder.
            if is_under(HOME_TOOLCHAINS, in_home) { Zone::Toolchain } else { Zone::Outside }
        } else if in_temp
            || is_under("/tmp /var/tmp /private/tmp /private/var/tmp", path)
            || is_listed("/var/folders/*/T/* /private/var/folders/*/T/*", &path.to_string_lossy())
        {
            Zone::Temp
        } else if is_under(SYSTEM_TOOLCHAINS, path) {
            Zone::Toolchain
        } else {
            Zone::Outside
        }
    }

    /// Whether it is a home folder, a system folder, or above one.
    pub(in crate::rules) fn is_vital(&self, path: &Path) -> bool {
        let is_a_home =
            path.parent().is_some_and(|parent| parent == Path::new("/home") || parent == Path::new("/Users"));
        let is_workspace = self.place.workspace.as_deref() == Some(path);
        let holds_home = self.place.home.as_ref().is_some_and(|home| home.starts_with(path));
        holds_home
            || is_a_home && !is_workspace
            || VITAL.split_ascii_whitespace().any(|vital| path.as_os_str().eq_ignore_ascii_case(vital))
    }

    /// Whether Assent's own files lie somewhere beneath it.
    pub(super) fn holds_own(&self, path: &Path) -> bool {
        self.place.own.iter().any(|own| own.starts_with(path) && own.exists())
    }
}

pub(super) fn is_system(path: &Path) -> bool {
    is_under(SYSTEM, path)
}

pub(super) fn is_disk(path: &Path) -> bool {
    let disks = "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/md* /dev/dm-* /dev/mapper/* /dev/mem /dev/root";
    is_listed(disks, &path.to_string_lossy())
}

fn is_under(folders: &str, path: &Path) -> bool {
    folders.split_ascii_whitespace().any(|folder| path.starts_with(folder))
}
