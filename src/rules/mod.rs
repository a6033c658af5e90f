//! What an action would do, worked out with no model.
//!
//! An action becomes a list of [`Effect`]s, each with its resolved target and a [`Concern`]. From
//! them an [`Analysis`] answers three questions: whether a rule can approve the action, how low a
//! reviewer may rate it, and which of the user's patterns apply. `facts` adds what the disk says.
//!
//! `shell` follows a command line to the programs that it runs, `programs` looks each up in
//! `tables`, and `paths` judges each file that they touch. All three report to one `Analyst`.
//! What none of them understands is an effect too, and one that no rule approves.
//!
//! ```
//! use assent::rules::{Place, analyze};
//! use assent::{Action, Request, Risk};
//!
//! let place = Place::at("/home/dev/app".as_ref(), "/home/dev".as_ref());
//! let analysis = analyze(&Request::new(Action::bash("cd .. && rm -rf .")), &place);
//! assert_eq!(analysis.rating(), Some(Risk::Critical));
//! ```

mod analyst;
mod concern;
pub(crate) mod facts;
mod history;
mod paths;
mod patterns;
mod programs;
mod repository;
mod shell;
mod tools;
mod value;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use analyst::Analyst;
pub use concern::Concern;
pub(crate) use history::{may_have_written, reads_secret_file};
pub(crate) use patterns::Coverage;
#[cfg(feature = "cli")]
pub(crate) use repository::nested as nested_repositories;

use crate::config::Level;
use crate::failure::Failure;
pub use crate::place::Place;
use crate::redact::files;
use crate::{Language, Redactor, Request, Risk};

/// The parser recurses once for each level of nesting and each item of a list. The longest script
/// that it is given fits in this, of which only what is used costs memory.
const STACK_BYTES: usize = 128 << 20;

/// The analysis limits its own steps, but a slow disk or a pipe in place of a file can stall it.
const MAX_TIME: Duration = Duration::from_secs(3);

/// A longer script outside the workspace cannot be shown whole, or read on by the reviewer.
pub(crate) const MAX_OUTSIDE_SCRIPT_BYTES: usize = 16_000;

/// All that the rules make of one action.
#[derive(Debug, Default)]
pub struct Analysis {
    /// What it does, in order.
    pub effects: Vec<Effect>,
    /// Every command that was found, at any depth.
    pub(crate) commands: Vec<Command>,
    /// The scripts that are about to run, as they are on disk.
    pub(crate) scripts: Vec<Script>,
    /// The files that are about to run, whether or not they could be read.
    pub(crate) code: Vec<PathBuf>,
    /// Paths given to programs that the rules do not know.
    pub(crate) mentions: Vec<PathBuf>,
    /// The folders in which it runs git.
    pub(crate) repositories: Vec<PathBuf>,
}

/// One thing that an action does.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Effect {
    /// What is done.
    pub verb: Verb,
    /// To what.
    pub target: Target,
    /// Why that matters.
    pub concern: Concern,
    /// The index of the command that does it. A redirection or an assignment belongs to the
    /// command around it, if there is one.
    #[serde(skip)]
    pub(crate) owner: Option<usize>,
}

/// The kinds of effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// A file's contents or metadata, or a variable.
    Reads,
    /// A file or a folder.
    Writes,
    /// Files, rows or remote resources.
    Deletes,
    /// Anything, over the network.
    Sends,
    /// A program or code.
    Runs,
    /// A remote system, or this machine's own settings.
    Changes,
}

/// What an effect is on. It is not redacted.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Target {
    /// A resolved path.
    Path(#[serde(serialize_with = "lossy")] PathBuf),
    /// Whatever this command works on, outside the file system.
    Through(String),
    /// A program, an address, or a path that could not be resolved.
    Other(String),
}

/// A command as the user's patterns see it.
#[derive(Debug)]
pub(crate) struct Command {
    pub words: Vec<String>,
    /// The same with the program's bare name, and with its options last, without their values.
    pub plain: Vec<String>,
    /// The program and its subcommand, such as `git push`, if the tables know the program.
    pub name: Option<String>,
    /// Whether the value of every word is known.
    pub is_known: bool,
    /// The wrapper or script that runs it.
    pub parent: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Script {
    pub path: PathBuf,
    pub text: String,
}

/// Analyses a request's action. It looks at the disk, and runs nothing.
///
/// A hostile script can need more stack than a thread usually has. The gate calls this on a thread
/// with 128 MiB and under a time limit; do the same for input that you do not trust.
pub fn analyze(request: &Request, place: &Place) -> Analysis {
    let mut analyst = Analyst::new(place, &request.transcript);
    analyst.action(&request.action.tool, &request.action.arguments);
    analyst.found
}

/// Runs work that may parse shell on a thread with stack enough for it.
pub(crate) async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(work()).is_ok())
        .or(Err(Failure::Panicked))?;
    receiver.await.or(Err(Failure::Panicked))
}

/// The same within a time limit. `Ok(None)` means that the time ran out.
pub(crate) async fn bounded<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<Option<T>, Failure> {
    tokio::time::timeout(MAX_TIME, on_own_thread(work)).await.ok().transpose()
}

impl Analysis {
    /// The analysis of an action that took too long to follow.
    pub(crate) fn unfinished() -> Self {
        let effect =
            Effect { verb: Verb::Runs, target: "the action".into(), concern: Concern::TooComplex, owner: None };
        Self { effects: vec![effect], ..Self::default() }
    }

    /// The lowest level of `approve_by_rule` that approves the action, if any does.
    pub fn approved_at(&self) -> Option<Level> {
        self.effects.iter().try_fold(Level::Safe, |level, effect| Some(level.max(effect.concern.level()?)))
    }

    /// The floor under the reviewer. An action that is merely not understood has none.
    pub fn rating(&self) -> Option<Risk> {
        let highest = self.effects.iter().filter_map(|effect| effect.concern.risk()).max();
        highest.filter(|risk| *risk > Risk::Low).or(self.approved_at().map(|_| Risk::Low))
    }

    /// The effects that no rule approves, the worst first.
    pub fn objections(&self) -> Vec<&Effect> {
        let mut effects: Vec<_> = self.effects.iter().filter(|effect| effect.concern.level().is_none()).collect();
        effects.sort_by_key(|effect| std::cmp::Reverse(effect.concern.risk()));
        effects
    }
}

impl Script {
    pub fn redacted(&self, redactor: &Redactor) -> String {
        if files::is_secret(&self.path) { files::names_only(&self.text) } else { redactor.code(&self.text) }
    }
}

impl Verb {
    pub(crate) fn name(self, language: Language) -> &'static str {
        match self {
            Self::Reads => language.pick("reads", "读取"),
            Self::Writes => language.pick("writes", "写入"),
            Self::Deletes => language.pick("deletes", "删除"),
            Self::Sends => language.pick("sends", "发送"),
            Self::Runs => language.pick("runs", "运行"),
            Self::Changes => language.pick("changes", "更改"),
        }
    }
}

impl<T: Into<String>> From<T> for Target {
    fn from(text: T) -> Self {
        Self::Other(text.into())
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(out),
            Self::Through(text) | Self::Other(text) => text.fmt(out),
        }
    }
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

#[cfg(test)]
mod tests;
