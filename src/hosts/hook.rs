//! One hook call, from payload to reply, the same for every host.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;

use super::hooks_file::ADDS_CONTEXT;
use super::{Adapter, Host, claude_code, codex, dsh, news};
use crate::bounded::Bounded;
use crate::config::{Config, Fallback, Home, Profile};
use crate::failure::Failure;
use crate::json::Lenient;
use crate::model::{Conversation, Model, ModelError, Reply, async_trait};
use crate::{Decision, Gate, Request, Store};

/// Hooks are installed with a timeout of 600 seconds, and an answer must come before that.
const MAX_REVIEW_MS: usize = 570_000;

pub(crate) struct Invocation {
    pub host: Host,
    pub profile: Option<String>,
    pub home: Option<PathBuf>,
    /// The hook is also installed before each tool use.
    pub is_strict: bool,
}

/// Reads the payload from stdin, and returns the reply, whatever goes wrong.
pub(crate) async fn answer(invocation: Invocation) -> Option<Value> {
    let payload = read_payload(invocation.host);
    let known = payload.as_ref().cloned().unwrap_or_default();
    let adapter: Box<dyn Adapter> = match invocation.host {
        Host::Dsh if known.get("errand").is_some() => {
            return Some(dsh::errands::run(&dsh::Call(known), &invocation).await);
        }
        _ if ADDS_CONTEXT.contains(&known.text("/hook_event_name")) => return news::deliver(&known, &invocation),
        Host::ClaudeCode => Box::new(claude_code::Call(known)),
        Host::Codex => Box::new(codex::Call::new(known)),
        Host::Dsh => Box::new(dsh::Call(known)),
    };
    let mut on_failure = Fallback::Deny;
    let work = decide(&invocation, &*adapter, payload.map(drop), &mut on_failure);
    let result = AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Err(Failure::Panicked));
    adapter.reply(result.unwrap_or_else(|failure| Some(crate::gate::unrecorded(&failure, on_failure))).as_ref())
}

fn read_payload(host: Host) -> Result<Value, String> {
    // The DSH plugin keeps the pipe open, to answer questions.
    let payload = Bounded::new(std::io::stdin().lock()).parse((host == Host::Dsh).then_some(b'\n'));
    payload.map_err(|error| format!("the hook's input cannot be read: {error}"))
}

async fn decide(
    invocation: &Invocation,
    adapter: &dyn Adapter,
    payload: Result<(), String>,
    on_failure: &mut Fallback,
) -> Result<Option<Decision>, Failure> {
    let gate = invocation.gate(adapter.profile());
    *on_failure = gate.as_ref().map_or(Fallback::Deny, |gate| gate.profile().on_failure);
    let Some(mut request) = payload.and_then(|()| adapter.request()).map_err(Failure::Host)? else { return Ok(None) };
    request.agent = Some(invocation.host.to_string());
    if adapter.is_before_use() {
        // A broken config must not stop every harmless call that the host would never ask about.
        let fallback = Gate::new(Profile::default(), Store::in_memory());
        if !gate.as_ref().unwrap_or(&fallback).must_see(&request).await {
            return Ok(None);
        }
    }
    let mut gate = gate?;
    if !adapter.is_before_use() {
        let handed = if invocation.is_strict { gate.take_handed_on(&request)? } else { None };
        if let Some(decision) = handed {
            return Ok(Some(decision));
        }
        if let Some(decision) = gate.approve_by_rule(&request).await {
            return Ok(Some(decision));
        }
    }

    gate.warm_up();
    let as_asked = request.clone();
    match (adapter.add_conversation(&mut request), gate.route().is_some()) {
        (Err(problem), _) => gate = gate.with_model(Arc::new(Withheld(problem))),
        (Ok(()), false) => gate = adapter.own_model().into_iter().fold(gate, Gate::with_model),
        (Ok(()), true) => {}
    }
    let decision = gate.decide(request).await;
    if adapter.is_before_use() {
        gate.hand_on(&as_asked, &decision)?;
    }
    Ok(Some(decision))
}

impl Invocation {
    pub(super) fn home(&self) -> Result<Home, Failure> {
        Ok(self.home.clone().map_or_else(Home::locate, |folder| Ok(Home::at(folder)))?)
    }

    pub(super) fn gate(&self, chosen: Option<&str>) -> Result<Gate, Failure> {
        let home = self.home()?;
        let gate = Gate::from_config(&Config::load(&home)?, &home, chosen.or(self.profile.as_deref()))?;
        Ok(gate.within(MAX_REVIEW_MS))
    }
}

/// Stands in for the model when the log cannot be relied on. The rules still decide what they can,
/// and the rest fails, is counted and is recorded like any other failure.
struct Withheld(String);

#[async_trait]
impl Model for Withheld {
    fn route(&self) -> String {
        "none".into()
    }

    async fn reply(&self, _: &Conversation) -> Result<Reply, ModelError> {
        Err(ModelError::new(&self.0))
    }
}

/// The workspace is the conversation's root. The agent chooses a call's folder, so that never is.
pub(super) fn in_hook_folder(mut request: Request, root: Option<PathBuf>) -> Request {
    request.workspace = root.or_else(|| std::env::current_dir().ok());
    request
}
