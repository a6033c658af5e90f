//! The agents that Assent plugs into.
//!
//! Each host has an `Adapter`, which turns its payload and log into a request and a decision into
//! its reply, and a `settings` module, which installs the hook and checks it. No policy is here.

mod claude_code;
mod codex;
mod dsh;
mod hook;
mod hooks_file;
mod log;
mod news;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

pub(crate) use hook::{Invocation, answer};

use crate::model::Model;
use crate::{Decision, Request};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Host {
    ClaudeCode,
    Codex,
    Dsh,
}

/// One call of a hook.
trait Adapter {
    /// The request as the payload alone gives it. `None` if the call is the host's own question.
    fn request(&self) -> Result<Option<Request>, String>;

    /// Adds the conversation from the host's log. An error says why no review may rest on it.
    fn add_conversation(&self, request: &mut Request) -> Result<(), String>;

    /// The agent's own model, where the host offers it.
    fn own_model(&self) -> Option<Arc<dyn Model>>;

    /// The profile that the person chose in the host itself.
    fn profile(&self) -> Option<&str> {
        None
    }

    /// Whether the host is about to run the call, rather than asking whether it may.
    fn is_before_use(&self) -> bool;

    /// What to print. With `None`, the host goes on as if there were no hook.
    fn reply(&self, decision: Option<&Decision>) -> Option<Value>;
}

/// How the hook is to be installed.
#[derive(Clone)]
pub(crate) struct Hook {
    pub profile: Option<String>,
    pub program: PathBuf,
    /// `ASSENT_HOME`, which the agent's environment may lack.
    pub home: Option<PathBuf>,
    pub is_strict: bool,
}

/// What one file is to become. `None` is a file that does not exist.
pub(crate) struct Change {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Dsh];

    /// The changes that install the hook, or with `None` remove it.
    pub fn plan(self, hook: Option<&Hook>) -> Result<Vec<Change>, String> {
        let mut changes = match self {
            Self::ClaudeCode => claude_code::settings::plan(hook),
            Self::Codex => codex::settings::plan(hook),
            Self::Dsh => dsh::settings::plan(hook),
        }?;
        changes.retain(|change| change.before != change.after);
        Ok(changes)
    }

    /// `None` if the hook is not installed. Otherwise whatever would keep it from running in
    /// `project`, each with how to mend it.
    pub fn faults(self, project: &Path) -> Result<Option<Vec<String>>, String> {
        match self {
            Self::ClaudeCode => claude_code::settings::faults(project),
            Self::Codex => codex::settings::faults(),
            Self::Dsh => dsh::settings::faults(),
        }
    }

    /// The profile that the installed hook names, if it names one.
    pub fn profile(self) -> Option<String> {
        let file = match self {
            Self::ClaudeCode => claude_code::settings::user_file(),
            Self::Codex => codex::settings::user_file(),
            Self::Dsh => return dsh::settings::profile(),
        };
        let file = Change::to(file).ok()?;
        hooks_file::installed(&hooks_file::parse(&file, file.before.as_deref()).ok()?, self).into_iter().next()?.profile
    }

    /// Whether, in this environment, the host would lend its own model to the reviewer.
    pub fn lends_model(self) -> bool {
        match self {
            Self::ClaudeCode => claude_code::provider().is_some(),
            Self::Codex => codex::settings::provider(None).is_some(),
            Self::Dsh => true,
        }
    }
}

impl Hook {
    fn arguments(&self, host: Host) -> Vec<String> {
        let mut arguments = vec!["hook".to_owned(), host.to_string()];
        arguments.extend(self.is_strict.then(|| "--strict".into()));
        arguments.extend(self.profile.iter().flat_map(|name| ["--profile".into(), name.clone()]));
        arguments.extend(self.home.iter().flat_map(|home| ["--home".into(), home.to_string_lossy().into()]));
        arguments
    }
}

impl Change {
    /// A change that so far leaves the file as it is.
    fn to(path: PathBuf) -> Result<Self, String> {
        let before = crate::config::Config::read(&path).map_err(|error| error.to_string())?;
        Ok(Self { after: before.clone(), before, path })
    }

    fn problem(&self, problem: impl std::fmt::Display) -> String {
        format!("{}: {problem}", self.path.display())
    }
}

/// A host's own folder: where its variable says, else under home.
fn folder(variable: &str, usual: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or_default().join(usual), Into::into)
}

fn check_program(program: &str, host: Host) -> Option<String> {
    (!Path::new(program).is_file())
        .then(|| format!("the hook runs {program}, which is gone; run `assent install {host}`"))
}
