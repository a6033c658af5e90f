//! The variables that a command gets.

use std::ffi::OsString;
use std::path::Path;

use crate::redact::{holds_secret, is_secret_name};

pub(super) type Variables = Vec<(OsString, OsString)>;

/// Nobody is at a command's terminal.
const UNATTENDED: [(&str, &str); 6] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Where tools write as they build, and that may lie outside `XDG_CACHE_HOME`.
const CACHES: [&str; 6] =
    ["GOCACHE", "npm_config_cache", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CCACHE_DIR", "MPLCONFIGDIR"];

/// Programs and data that were downloaded into the person's cache, and that cannot be fetched again with no network.
const DOWNLOADS: [&str; 9] =
    ["ms-playwright", "puppeteer", "Cypress", "huggingface", "torch", "node", "deno", "pypoetry", "coursier"];

/// All of the person's own, but for the keys of model providers.
pub(super) fn unconfined(keys: &[String]) -> Variables {
    let holds_key = |value: &OsString| keys.iter().any(|key| value.to_string_lossy().trim() == key);
    let own = std::env::vars_os().filter(|(_, value)| !holds_key(value));
    own.chain(UNATTENDED.map(|(name, value)| (name.into(), value.into()))).collect()
}

/// No secret at all, and somewhere to write.
pub(super) fn confined(keys: &[String], temp: &Path, cache: &Path) -> Variables {
    let mut variables = unconfined(keys);
    variables.retain_mut(|(name, value)| {
        let (name, text) = (name.to_string_lossy(), value.to_string_lossy());
        let is_secret = holds_secret(&text) || keys.iter().any(|key| text.contains(key));
        // Git fails if one of its numbered settings is missing.
        let is_gits = name.starts_with("GIT_CONFIG_");
        if is_gits && is_secret {
            value.clear();
        }
        is_gits || !is_secret && !is_secret_name(&name)
    });
    variables.extend([("TMPDIR".into(), temp.into()), ("XDG_CACHE_HOME".into(), cache.into())]);
    let shared_builds = std::env::var_os("CARGO_TARGET_DIR").filter(|folder| Path::new(folder).is_absolute());
    let caches = CACHES.into_iter().chain(shared_builds.map(|_| "CARGO_TARGET_DIR"));
    variables.extend(caches.map(|name| (name.into(), cache.join(name.to_lowercase()).into())));
    variables
}

/// Links the person's downloads into the sandbox's cache, where they can be read and not changed.
pub(super) fn lend_downloads(cache: &Path) {
    let Ok(platform) = etcetera::choose_base_strategy() else { return };
    let own = etcetera::BaseStrategy::cache_dir(&platform);
    for name in DOWNLOADS.into_iter().filter(|name| own.join(name).is_dir()) {
        // It is there already, from the second conversation on.
        let _ = std::os::unix::fs::symlink(own.join(name), cache.join(name));
    }
}
