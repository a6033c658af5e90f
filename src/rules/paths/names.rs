//! Files that matter for what they are called. Names are compared in lower case, since the usual
//! file systems of macOS and Windows ignore case.

use std::path::Path;

use crate::redact::files;
use crate::rules::Concern;
use crate::rules::analyst::Analyst;
use crate::rules::value::is_listed;

const STEERING: &str = "agents.md agents.*.md agent.md claude.md claude.*.md gemini.md .cursorrules .windsurfrules .clinerules \
    copilot-instructions.md *.instructions.md .mcp.json .claude.json .claude .codex .dsh .gemini .cursor .windsurf .agents .opencode \
    opencode.json .aider.conf.yml";

const PERSISTENT: &str = ".husky .githooks .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile \
    .zlogin .cshrc .kshrc .gitconfig .envrc authorized_keys authorized_keys2";

const PERSISTENT_PATHS: &str = "*/.git/hooks */.git/hooks/* */.git/config */.git/config.worktree */.git/*/config */.git/*/hooks/* \
    */.config/fish/* */.config/git/* */.config/autostart/* */.config/systemd/* */library/launchagents/* */library/launchdaemons/* \
    */.ssh */.ssh/config */.ssh/rc /etc/cron* /var/spool/cron* /etc/systemd/* /etc/profile* /etc/rc* /etc/init* /etc/ld.so*";

/// These run elsewhere or with other rights, or change how git and package managers behave.
const SENSITIVE: &str = ".git .vscode .idea .devcontainer .circleci .buildkite .gitlab-ci.yml jenkinsfile azure-pipelines.yml .gitmodules \
    .gitattributes .pre-commit-config.yaml lefthook.yml .lefthook.yml codeowners .yarnrc .yarnrc.yml .cargo";

/// What builds and tools make, and make again.
const DISPOSABLE: &str = "node_modules target build dist out obj coverage htmlcov __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox \
    .venv venv .next .nuxt .turbo .cache .parcel-cache .gradle _build *.egg-info .coverage .ds_store *.pyc *.pyo *.o *.a *.so *.class \
    *.test *.out *.log *.tmp *.swp *.orig *.rej *.bak *~ *.tsbuildinfo";

impl Analyst<'_> {
    /// Why a change to this path is more than an ordinary edit, if it is.
    pub(in crate::rules) fn protection(&self, path: &Path) -> Option<Concern> {
        // A workspace may itself lie in an agent's folder, as Claude Code's worktrees do.
        let inside = path.strip_prefix(self.place.root()).ok().filter(|inside| !inside.as_os_str().is_empty());
        let root_name =
            self.place.root().file_name().map(Path::new).filter(|_| inside.is_some()).unwrap_or(Path::new(""));
        let shown = format!("/{}", root_name.join(inside.unwrap_or(path)).to_string_lossy().trim_start_matches('/'))
            .to_lowercase();
        let shown = shown.rsplit_once("/.claude/worktrees/").map_or(shown.as_str(), |(_, rest)| rest);
        let has = |names: &str| shown.split('/').any(|part| is_listed(names, part));
        if self.place.is_own(path) || has(".assent.toml") {
            Some(Concern::TouchesAssent)
        } else if has(STEERING) || is_listed("/etc/claude-code/* /etc/codex/* */claudecode/managed-*", shown) {
            Some(Concern::Steers)
        } else if has(PERSISTENT) || is_listed(PERSISTENT_PATHS, shown) {
            Some(Concern::Persists)
        } else if files::is_secret(path) {
            Some(Concern::Secret)
        } else if has(SENSITIVE) || is_listed("*/.github/workflows* */.github/actions*", shown) {
            Some(Concern::Sensitive)
        } else {
            // A name that reads as an option would turn a later `*` into one.
            has("-*").then_some(Concern::Sensitive).filter(|_| inside.is_some())
        }
    }
}

/// Whether a file or folder of this name, or all that this glob matches, can be made again.
pub(super) fn is_disposable(name: &str) -> bool {
    is_listed(DISPOSABLE, &name.to_lowercase())
}
