//! DeepSeek Harness: `plugin.mjs` runs inside it, and starts one hook process for each approval.
//!
//! They speak in JSON lines. The plugin sends the call. The hook may then ask for the session's
//! `events`, and for replies of DSH's own `model`; its last line is the `decision`.
//! A first line that names an `errand` asks for one of the `errands` instead.

pub(super) mod errands;
mod events;
mod relay;
pub(super) mod settings;

use std::sync::Arc;

use serde_json::{Value, json};

use super::Adapter;
use crate::json::Lenient;
use crate::model::Model;
use crate::{Action, Decision, Request};

pub(super) struct Call(pub Value);

impl Adapter for Call {
    fn request(&self) -> Result<Option<Request>, String> {
        let payload = &self.0;
        let arguments = payload.at("/arguments");
        let request = Request {
            session: payload.filled("/header/id"),
            turn: Some(payload.count("/turn").to_string()),
            call_id: payload.filled("/callId"),
            delegated: payload.text("/header/origin") == "subagent",
            workspace: payload.filled("/header/cwd").map(Into::into),
            permissions: json!({"sandbox": payload.at("/sandbox"), "mode": payload.at("/mode"), "asks_for": arguments.at("/sandbox_permissions")}),
            ..Request::new(action(payload.text("/tool"), arguments.clone()))
        };
        Ok(Some(request))
    }

    fn add_conversation(&self, request: &mut Request) -> Result<(), String> {
        let session = relay::ask(&json!({"need": "events"}))
            .map_err(|error| format!("DSH did not give the conversation: {error}"))?;
        events::read(self.0.at("/header"), &session).fill(request);
        Ok(())
    }

    fn own_model(&self) -> Option<Arc<dyn Model>> {
        Some(Arc::new(relay::OwnModel(self.0.filled("/model")?)))
    }

    fn profile(&self) -> Option<&str> {
        Some(self.0.text("/preset")).filter(|preset| *preset == settings::DEFERRED)
    }

    fn is_before_use(&self) -> bool {
        false
    }

    fn reply(&self, decision: Option<&Decision>) -> Option<Value> {
        Some(json!({"decision": decision}))
    }
}

/// DSH's tools already have the names and arguments that the rules know.
fn action(tool: &str, mut arguments: Value) -> Action {
    let reason = arguments.filled("/justification");
    if let Some(fields) = arguments.as_object_mut().filter(|_| matches!(tool, "bash" | "pwsh" | "write" | "edit")) {
        fields.retain(|name, _| !["justification", "sandbox_permissions", "description"].contains(&name.as_str()));
    }
    Action { reason, ..Action::new(if tool == "web_fetch" { "fetch" } else { tool }, arguments) }
}
