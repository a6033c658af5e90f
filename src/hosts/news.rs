//! Tells the agent of Claude Code or Codex what the person has answered, through a hook that can add context.

use serde_json::{Value, json};

use super::Invocation;
use super::hooks_file::reply;
use crate::Store;
use crate::approvals::Approvals;
use crate::json::Lenient;

/// It runs after every tool use, so it reads no config. News allows nothing, so a failure is silent.
pub(super) fn deliver(payload: &Value, invocation: &Invocation) -> Option<Value> {
    // A sub-agent would take the news from the root conversation, and may end without passing it on.
    let session = payload.filled("/session_id").filter(|_| payload.filled("/agent_id").is_none())?;
    let store = Store::at(Some(invocation.home().ok()?.store_file()).filter(|file| file.exists())?);
    let news = Approvals::new(&store).take_news(&session, None).ok()??;
    Some(reply(payload.text("/hook_event_name"), json!({"additionalContext": news})))
}
