//! Files that exist to hold secrets.

use std::path::Path;

use super::MARKER;

/// Everything in these is treated as secret, wherever they are.
pub(crate) const FOLDERS: &[&str] =
    &[".ssh", ".aws", ".gnupg", ".azure", ".kube", ".password-store", ".secrets", ".oci", "keyrings", "keychains"];

/// Known by how their path ends.
pub(crate) const FILES: &[&str] = &[
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".git-credentials",
    ".htpasswd",
    ".vault-token",
    ".vault_pass",
    ".envrc",
    ".dev.vars",
    ".s3cfg",
    ".boto",
    ".dockercfg",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "credentials.tfrc.json",
    ".credentials.json",
    "kubeconfig",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    ".docker/config.json",
    ".config/gh/hosts.yml",
    ".codex/auth.json",
    ".composer/auth.json",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".config/rclone/rclone.conf",
    ".bash_history",
    ".zsh_history",
    "etc/shadow",
    "etc/gshadow",
    "login data",
    "logins.json",
    "key4.db",
    "cookies.sqlite",
    "wallet.dat",
];

const EXTENSIONS: &[&str] =
    &["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate", "tfvars", "ovpn", "secret"];

const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "defaults"];

/// Whether the file or folder at `path` holds secrets, going by its name.
pub(crate) fn is_secret(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    let path = path.trim_end_matches('/');
    let name = path.rsplit('/').next().unwrap_or_default();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if matches!(extension, "pub" | "md") || name == "known_hosts" {
        return false;
    }
    let ends_with = |end: &&str| path.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
    let is_template = name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word));
    let is_json = |start| name.starts_with(start) && extension == "json";
    path.split('/').any(|folder| FOLDERS.contains(&folder))
        || path.contains(".config/gcloud")
        || path.starts_with("/run/secrets")
        || path.starts_with("/proc/") && name == "environ"
        || !is_template
            && (FILES.iter().any(ends_with)
                || EXTENSIONS.contains(&extension)
                || [".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
                    .iter()
                    .any(|start| name.starts_with(start))
                || name.contains(".tfstate.")
                || ["service-account", "service_account", "client_secret"].into_iter().any(is_json))
}

/// Whether a secret file holds anything but plain settings, so that running it runs hidden code.
pub(crate) fn holds_code(text: &str) -> bool {
    let is_plain = |line: &str| {
        let value = line.split_once('=').map_or("", |(_, value)| value);
        let is_quoted = ['"', '\'']
            .iter()
            .any(|quote| value.starts_with(*quote) && value.ends_with(*quote) && value.matches(*quote).count() == 2);
        setting(line).is_some_and(|(name, _)| is_wordy(name))
            && !super::may_run(value)
            && (is_quoted || !value.contains([' ', ';', '|', '(']))
    };
    !text
        .lines()
        .map(|line| line.split(" #").next().unwrap_or_default().trim())
        .all(|line| line.is_empty() || line.starts_with('#') || is_plain(line))
}

pub(super) fn is_script(path: &Path, text: &str) -> bool {
    let is_shell =
        |extension: &std::ffi::OsStr| ["sh", "bash", "zsh", "mk", "ps1"].iter().any(|shell| extension == *shell);
    text.starts_with("#!") || path.ends_with("package.json") || path.extension().is_none_or(is_shell)
}

/// A secret file with every value hidden, line for line. The names that it sets stay.
pub(crate) fn names_only(text: &str) -> String {
    let line = |line: &str| match setting(line) {
        _ if line.trim().is_empty() => "\n".to_owned(),
        Some((name, value)) if is_wordy(name) && !value.starts_with('=') => {
            format!("{name}={}\n", if value.is_empty() { "" } else { MARKER })
        }
        _ => format!("{MARKER}\n"),
    };
    text.lines().map(line).collect()
}

/// Splits `NAME=value` or `name: value`, without quotes.
pub(super) fn setting(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let line = line.strip_prefix("export ").unwrap_or(line);
    let (name, value) = line.split_once('=').or_else(|| line.split_once(": "))?;
    let value = value.split(" #").next()?;
    Some((name.trim().trim_matches('"'), value.trim().trim_matches(['"', '\''])))
}

/// Tells a name from the last line of a base64 value, which also ends in `=`.
fn is_wordy(name: &str) -> bool {
    let mixed_case = name.contains(char::is_uppercase) && name.contains(char::is_lowercase);
    let long_with_digits = name.contains(char::is_numeric) && name.len() > 12;
    let is_random = (mixed_case || long_with_digits) && !name.contains('_');
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) && !is_random
}
