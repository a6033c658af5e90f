//! Variables: what reading one reveals, and what setting one can change.

use std::path::Path;

use super::scope::{Scope, Variables};
use crate::redact::is_secret_name;
use crate::rules::analyst::Analyst;
use crate::rules::paths::{Zone, temp_folder};
use crate::rules::value::{Flow, Secrecy, Taint, Word, is_listed};
use crate::rules::{Concern, Verb};

/// Variables that never hold a secret.
const PUBLIC: &str = "PATH HOME PWD OLDPWD USER LOGNAME SHELL TERM LANG LC_* TZ TMPDIR HOSTNAME OSTYPE UID EUID PPID SECONDS LINENO CI EDITOR \
    BASH_VERSION ZSH_VERSION PIPESTATUS GOPATH GOROOT GOOS GOARCH GOFLAGS CARGO_HOME JAVA_HOME VIRTUAL_ENV PYTHONPATH NODE_ENV";

/// Variables that change only how output looks.
const COSMETIC: &str =
    "LANG LC_ALL LC_COLLATE LC_CTYPE LC_NUMERIC LC_TIME TZ TERM COLUMNS NO_COLOR FORCE_COLOR CLICOLOR CI";

/// Variables that make programs load other code, trust another server or use other files.
const POWERFUL: &str = "PATH HOME IFS ENV SHELL CDPATH PWD OLDPWD TMPDIR ZDOTDIR SHELLOPTS GLOBIGNORE EXECIGNORE POSIXLY_CORRECT PS0 PS1 PS2 PS4 \
    PROMPT* RPROMPT BASH* HIST* RANDOM SRANDOM OPTIND LD_* DYLD_* GIT_* GH_* SSH_* XDG_* ASSENT_* CLAUDE_* CODEX_* DSH_* *PAGER LESS* *EDITOR VISUAL \
    BROWSER *_PROXY *_proxy *_OPTIONS *_OPTS *OPT *FLAGS *_CONFIG* *_config_* *CONFIG *RC *_WRAPPER *_RUNNER *_LINKER *_COMMAND *_CMD *_ARGS \
    *_URL *_URI *_HOST *_REGISTRY* *_PROFILE *_PRELOAD *_PLUGINS *_CERT* *_BUNDLE CC CXX LD AR MAKE* RUSTC RUSTDOC RUSTUP_* GOPROXY GOTOOLCHAIN GOENV \
    GONOSUM* GOSUMDB GOINSECURE GOROOT GOCACHEPROG PYTHONSTARTUP PYTHONHOME PYTHONWARNINGS PYTHONBREAKPOINT PYTHONINSPECT PERL* RUBY* AWK* GCONV_PATH \
    LOCPATH NLSPATH PGHOST PGDATABASE NULLCMD READNULLCMD path cdpath fpath manpath module_path argv commands functions aliases options";

impl Analyst<'_> {
    /// The value of `$name`. Of the agent's environment only the usual folders are taken as known.
    pub(super) fn variable(&mut self, name: &str, scope: &Scope) -> Word {
        let path = |path: Option<&Path>| path.map(|path| Word::known(path.to_string_lossy()));
        let known = match name {
            _ if scope.variables.get(name).is_some() => scope.variables.get(name).cloned(),
            "HOME" => path(self.place.home.as_deref()),
            "PWD" => path(scope.folders.first().and_then(|folder| Some(folder.as_ref()?.logical.as_path()))),
            "TMPDIR" if std::env::var_os(name).is_some() => path(Some(temp_folder())),
            "ASSENT_HOME" | "XDG_CONFIG_HOME" | "XDG_STATE_HOME" => std::env::var(name).ok().map(Word::known),
            // Some number, for which any digits will do.
            "$" | "RANDOM" => Some(Word::known("1234567890")),
            "0" | "BASH_SOURCE" => scope.arguments.first().cloned(),
            "#" if !scope.arguments.is_empty() => Some(Word::known((scope.arguments.len() - 1).to_string())),
            _ => name
                .parse()
                .ok()
                .filter(|_| !scope.arguments.is_empty())
                .map(|index: usize| scope.arguments.get(index).cloned().unwrap_or_default()),
        };
        known.unwrap_or_else(|| Word::unknown(format!("${name}"), self.read_variable(name)))
    }

    /// Judges a look at a variable of the agent's environment.
    pub(in crate::rules) fn read_variable(&mut self, name: &str) -> Taint {
        if is_secret_name(name) {
            self.note(Verb::Reads, format!("${name}"), Concern::Secret);
            return Taint::secret(Secrecy::Credential);
        }
        if is_name(name) && !is_listed(PUBLIC, name) {
            self.note(Verb::Reads, format!("${name}"), Concern::UnknownValue);
        }
        Taint::default()
    }

    /// Judges a command that prints every variable.
    pub(in crate::rules) fn whole_environment(&mut self) -> Flow {
        self.note(Verb::Reads, "the environment", Concern::Secret);
        Flow::tainted(Taint::secret(Secrecy::Contents))
    }

    /// Judges and makes an assignment that is written `name=value`.
    pub(in crate::rules) fn assign_word(&mut self, assignment: &Word, exports: bool, variables: &mut Variables) {
        let (name, value) = assignment.text.split_once('=').unwrap_or((&assignment.text, ""));
        match name.strip_suffix('+') {
            Some(name) => self.assign(name, Word::unknown(format!("${name}"), assignment.taint), exports, variables),
            None => self.assign(name, assignment.with_text(value), exports, variables),
        }
    }

    pub(super) fn assign(&mut self, name: &str, value: Word, exports: bool, variables: &mut Variables) {
        if !is_name(name) {
            self.runs(name, Concern::Opaque);
        } else if let Some(concern) = self.setting_concern(name, &value, exports || std::env::var_os(name).is_some()) {
            self.runs(format!("{name}={}", value.text), concern);
        }
        if is_listed("*PAGER *EDITOR *_COMMAND GIT_SSH GIT_EXTERNAL_DIFF *ASKPASS", name)
            && value.is_known()
            && !value.text.is_empty()
        {
            self.shell(&value.text, &[], &Default::default());
        }
        if is_listed("ASSENT_* GIT_CONFIG*", name) && exports {
            self.scan_for_own_paths(&value.text);
        }
        variables.set(name, value, exports);
    }

    fn setting_concern(&mut self, name: &str, value: &Word, is_exported: bool) -> Option<Concern> {
        let is_word = value.is_known() && value.text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,=".contains(c));
        let is_no_pager =
            is_listed("PAGER GIT_PAGER GH_PAGER", name) && is_word && matches!(value.text.as_str(), "" | "cat");
        let is_no_editor = is_listed("GIT_EDITOR GIT_SEQUENCE_EDITOR", name) && is_listed("true :", &value.text);
        let is_commit_detail = is_listed("GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT", name);
        let is_warning_level = name.ends_with("FLAGS")
            && value.text.split(' ').all(|flag| is_listed("-D -Dwarnings warnings -W -Wall -Werror -O -O2 -g", flag));
        if is_no_pager || is_word && is_listed(COSMETIC, name) {
            None
        } else if is_no_editor || is_commit_detail || is_warning_level {
            Some(Concern::Builds)
        } else if is_listed(POWERFUL, name)
            && (is_exported
                || is_listed(
                    "IFS PATH HOME CDPATH PWD GLOBIGNORE EXECIGNORE BASH* PS* PROMPT* HIST* *RANDOM OPTIND *NULLCMD",
                    name,
                )
                || name.contains(char::is_lowercase)
                || name.starts_with("GIT_"))
        {
            Some(if self.context.is_routine { Concern::Builds } else { Concern::Environment })
        } else if !is_exported {
            None
        } else if self.context.is_routine
            || is_word && !crate::rules::programs::sounds_risky(&value.text)
            || self.is_local_path(name, value)
        {
            Some(Concern::Builds)
        } else {
            Some(Concern::Environment)
        }
    }

    /// A cache may be anywhere that is scratch; any other path may hold code, so it must be the project's.
    fn is_local_path(&mut self, name: &str, value: &Word) -> bool {
        let is_plain = !value.text.contains([':', ' ', ';']);
        let is_cache = is_listed("*CACHE *CACHE_DIR *TARGET_DIR *TMPDIR", name);
        let zone = self.locate(value).map(|path| self.zone(&path));
        is_plain && value.text.contains('/') && (zone == Some(Zone::Workspace) || is_cache && zone == Some(Zone::Temp))
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
