//! The agent's tools that touch the machine. Each runs only with a permit from the gate.

mod bash;
mod files;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::sandbox::Sandbox;
use crate::config::Mode;
use crate::gate::Permit;
use crate::model::ToolSpec;
use crate::place::Place;
use crate::redact::MARKER;
use crate::tools::{Folder, LookUp, Refusal};
use crate::{Action, Redactor};

/// Where the tools work.
pub(super) struct Bench<'a> {
    pub place: &'a Place,
    pub sandbox: &'a Sandbox,
    pub redactor: Redactor,
    /// The mode of this one call.
    pub mode: Mode,
}

/// What a tool gave, redacted.
#[derive(Default)]
pub(super) struct Done {
    pub text: String,
    pub failed: bool,
    /// For the person: what a change to a file was.
    pub diff: Option<String>,
}

/// How a call asks to leave the sandbox.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Escalation {
    /// A wider sandbox for this one call. It needs approval.
    pub sandbox_permissions: Option<Mode>,
    /// With `sandbox_permissions`: why the task needs it, in one sentence.
    pub justification: Option<String>,
}

pub(super) fn specs() -> impl Iterator<Item = ToolSpec> {
    let bash = "Run a command in a new bash, with no terminal and no input. Output is cut in the middle if it is long. \
        What a command leaves running in the sandbox is ended with it.";
    let own = [
        ToolSpec::of::<bash::Bash>("bash", bash),
        ToolSpec::of::<files::Write>("write", "Create a file, or replace all of it."),
        ToolSpec::of::<files::Edit>("edit", "Replace exact text in a file."),
    ];
    own.into_iter().chain(LookUp::specs())
}

/// What is wrong with a call, so that nobody is asked about one that cannot run.
pub(super) fn check(action: &Action) -> Result<Escalation, Refusal> {
    match action.tool.as_str() {
        "bash" => parse::<bash::Bash>(&action.arguments).map(|bash| bash.escalation),
        "write" => parse::<files::Write>(&action.arguments).map(|write| write.escalation),
        "edit" => parse::<files::Edit>(&action.arguments).map(|edit| edit.escalation),
        tool => match LookUp::parse(tool, &action.arguments.to_string()) {
            None => Err(format!("there is no tool `{tool}`")),
            Some(LookUp::BadArguments(error)) => Err(format!("bad arguments: {error}")),
            Some(_) => Ok(Escalation { sandbox_permissions: None, justification: None }),
        },
    }
}

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("bad arguments: {error}"))
}

impl Bench<'_> {
    pub async fn run(&self, permit: &Permit) -> Result<Done, Refusal> {
        let Action { tool, arguments, .. } = permit.action();
        match tool.as_str() {
            "bash" if !permit.only_reads() && permit.action().text("command").is_some_and(|command| markers(command) > 0) => {
                Err("the command holds a redaction marker, which could replace a real value; use `edit` on text that has none".into())
            }
            "bash" => parse::<bash::Bash>(arguments)?.run(self, arguments).await,
            "write" => parse::<files::Write>(arguments)?.run(self),
            "edit" => parse::<files::Edit>(arguments)?.run(self),
            _ => self.look_up(LookUp::parse(tool, &arguments.to_string()).ok_or("there is no such tool")?).await,
        }
    }

    async fn look_up(&self, look_up: LookUp) -> Result<Done, Refusal> {
        let (place, redactor) = (self.place.clone(), self.redactor.clone());
        let (hidden, waiting) = (self.sandbox.boundary(self.mode).hidden, Arc::new(()));
        let wanted = Arc::downgrade(&waiting);
        let run = move || look_up.run(&Folder::everywhere(&place, &redactor, wanted, &hidden)?);
        tokio::task::spawn_blocking(run).await.map_err(|error| error.to_string())?.map(Done::saying)
    }
}

impl Done {
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, ..Self::saying(text) }
    }
}

/// Numbered ones too.
fn markers(text: &str) -> usize {
    text.matches(MARKER.trim_end_matches(']')).count()
}
