//! Finds values that look like secrets.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::Mode;
use super::literal::{Subject, is_location, looks_like_name, looks_random, looks_secret};

/// A kind of secret. Its expression is compiled only once a text holds one of its lower-case
/// `hints`, because compiling them all would take longer than a decision by rule.
struct Pattern {
    hints: &'static [&'static str],
    expression: &'static str,
    kind: Kind,
}

enum Kind {
    /// Group 1 is a secret by its form.
    Token,
    /// Group 1 is a secret by what stands around it.
    Login,
    /// Group 1 is a name and group 2 a separator; a value follows.
    Setting,
    /// Group 1 is the body of a private key.
    KeyBlock,
}

const SECRET_WORDS: &[&str] = &[
    "secret",
    "token",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "masterkey",
    "accountkey",
    "authkey",
    "licensekey",
    "keydata",
    "keybase",
];

/// These also end ordinary words (`monkey`, `bypass`), so they count only as the last word of a name.
const SECRET_LAST_WORDS: &[&str] = &["key", "pass", "pwd", "auth", "pat", "dsn", "salt", "cookie"];

const PATTERNS: [Pattern; 9] = [
    Pattern {
        hints: &[
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "npm_",
            "pypi-",
            "hf_",
            "gsk_",
            "xai-",
            "dop_v1_",
            "shpat_",
            "hvs.",
        ],
        expression: r"\b((?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|pypi-|hf_|gsk_|xai-|dop_v1_|shpat_|hvs\.)[\w-]{16,})",
        kind: Kind::Token,
    },
    Pattern {
        hints: &["akia", "asia", "aiza", "ya29.", "eyj", "sg.", "age-secret-key-"],
        expression: r"\b(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:eyJ[\w-]{8,}|SG)\.[\w-]{8,}\.[\w-]{8,}|AGE-SECRET-KEY-\w+)",
        kind: Kind::Token,
    },
    Pattern {
        hints: &["hooks.slack.com", "/api/webhooks/"],
        expression: r"(?:hooks\.slack\.com/services/\w+/\w+|/api/webhooks/\d+)/([\w-]{16,})",
        kind: Kind::Login,
    },
    Pattern { hints: &["@"], expression: r#"://[^\s/:@'"]*:([^\s/'"?#\\]+)@"#, kind: Kind::Login },
    Pattern {
        hints: &["authorization"],
        expression: r#"(?i)authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?(?:(?:bearer|basic|token|bot|apikey)[ \t]+)?([\w.~+/=-]{8,})"#,
        kind: Kind::Login,
    },
    Pattern { hints: &["bearer "], expression: r"(?i)\bbearer ([\w.~+/=-]{16,})", kind: Kind::Token },
    Pattern {
        hints: &["curl ", "mysql", "mariadb", "sshpass ", "redis-cli ", " login "],
        expression: r#"\b(?:curl [^\n;|&]*?(?:-u|--user) ?["']?[\w.@-]*:|(?:mysql|mariadb)\w* (?:[^\n;|&]*? )?-p["']?|(?:sshpass|login) (?:[^\n;|&]*? )??-p ?["']?|redis-cli (?:[^\n;|&]*? )?-a ["']?)([^\s"';|&]+)"#,
        kind: Kind::Login,
    },
    Pattern {
        hints: &[
            "secret",
            "token",
            "pass",
            "credential",
            "key",
            "pwd",
            "auth",
            "_pat",
            "dsn",
            "salt",
            "cookie",
            "密码",
            "密钥",
        ],
        expression: r#"(?i)([\w.-]*(?:secret|token|pass|credential|key|pwd|auth|_pat|dsn|salt|cookie)[\w-]*|(?u:密码|密钥))\\?["']?([ \t]*(?:=>|:=|[=:]|(?u:：|是))[ \t]*| is | )"#,
        kind: Kind::Setting,
    },
    Pattern {
        hints: &["private key"],
        expression: r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----((?s:.*?))(?:-----END|\z)",
        kind: Kind::KeyBlock,
    },
];

static COMPILED: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

/// Where the secrets in `text` are. Ranges may overlap.
pub(super) fn find(text: &str, mode: Mode) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let subject = Subject::new(text, mode);
    let mut secrets = Vec::new();
    for (pattern, compiled) in PATTERNS.iter().zip(&COMPILED) {
        if !pattern.hints.iter().any(|hint| lower.contains(hint)) {
            continue;
        }
        for found in compiled.get_or_init(|| compile(pattern)).captures_iter(text.as_bytes()) {
            let group = |index| found.get(index).map_or(0..0, |group| group.range());
            let slice = |index| text.get(group(index)).unwrap_or_default();
            match pattern.kind {
                Kind::Token if looks_random(slice(1)) => secrets.push(group(1)),
                Kind::Login if subject.may_hide(&group(1)) => secrets.push(group(1)),
                Kind::Setting if is_secret_name(slice(1)) => {
                    secrets.extend(setting_value(&subject, slice(1), group(2)))
                }
                Kind::KeyBlock => secrets.extend(key_lines(slice(1), group(1).start)),
                _ => {}
            }
        }
    }
    secrets
}

#[expect(clippy::expect_used, reason = "the expressions are constants, and a test compiles each")]
fn compile(pattern: &Pattern) -> Regex {
    RegexBuilder::new(pattern.expression).unicode(false).build().expect("a valid expression")
}

/// The value that follows `name` and its separator, if it is a secret that may be hidden.
fn setting_value(subject: &Subject, name: &str, separator: Range<usize>) -> Option<Range<usize>> {
    /// Longer than any secret, and short enough that a line full of names stays linear.
    const MAX_VALUE_BYTES: usize = 8192;
    let (before, rest) = subject.text.split_at_checked(separator.end)?;
    let separator = subject.text.get(separator)?;
    let rest = crate::text::head(rest, MAX_VALUE_BYTES);
    let opening = ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or_default();
    let rest = rest.strip_prefix(opening)?;
    let value = match opening {
        // In output, an `&` is part of a password unless another parameter follows it.
        "" => {
            let word = rest.split(|c: char| !c.is_ascii_graphic() || "\"'`;|<>(){}[],\\".contains(c)).next()?;
            let is_whole = !word.contains('=') && subject.may_hide(&(before.len()..before.len() + word.len()));
            if is_whole { word } else { word.split('&').next()? }
        }
        quote => rest.split_once(quote).map(|(value, _)| value).filter(|value| !value.contains('\n'))?,
    };
    let is_call = opening.is_empty() && rest.strip_prefix(value)?.starts_with(['(', '[']);
    let is_flag = name.starts_with("--");
    let plausible = match separator {
        " " | " is " if !is_flag => name.to_ascii_lowercase().ends_with("password") && looks_secret(value),
        _ if separator == "=" || is_flag || !opening.is_empty() => value.len() >= 4 && !is_keyword(value),
        _ => looks_secret(value),
    };
    let start = before.len() + opening.len();
    let range = start..start + value.len();
    let may_be_target =
        || (!looks_secret(value) || looks_like_name(value) || value.contains(' ')) && subject.reuses(name, start);
    (plausible && !is_call && subject.may_hide(&range) && !may_be_target()).then_some(range)
}

/// The base64 lines of a key. Whatever else stands between its markers stays in view.
fn key_lines(body: &str, offset: usize) -> Vec<Range<usize>> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let mut start = offset;
    let mut lines = Vec::new();
    for piece in body.split_inclusive(|c| !is_base64(c)) {
        let line = piece.trim_end_matches(|c| !is_base64(c));
        let is_mixed = line.contains(char::is_uppercase) && line.contains(|c: char| c.is_ascii_digit() || c == '+');
        if (line.len() >= 40 || line.len() >= 16 && is_mixed || line.ends_with('=')) && !is_location(line) {
            lines.push(start..start + line.len());
        }
        start += piece.len();
    }
    lines
}

/// Whether a variable, key or flag of this name holds a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let lower = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let joined = lower.replace(['_', '-', '.'], "");
    let last_word = lower.rsplit_once(['_', '-']).map_or(lower, |(_, word)| word);
    // `sort_key` and `--key` are everywhere in code; `STRIPE_KEY` is a secret.
    let is_plain_key = last_word == "key" && (name.contains(char::is_lowercase) || lower == "key");
    SECRET_WORDS.iter().any(|word| joined.ends_with(word))
        || SECRET_LAST_WORDS.contains(&last_word) && !is_plain_key && !matches!(name, "PWD" | "PASS" | "pass")
        || matches!(name, "密码" | "密钥")
}

fn is_keyword(value: &str) -> bool {
    ["true", "false", "null", "none", "undefined"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

#[test]
fn every_expression_compiles() {
    assert!(PATTERNS.iter().all(|pattern| compile(pattern).captures_len() > 1));
}
