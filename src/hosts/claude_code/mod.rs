//! Claude Code: a command hook on `PermissionRequest`, and with `--strict` on `PreToolUse`.

pub(super) mod settings;
mod transcript;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Adapter;
use super::hook::in_hook_folder;
use super::hooks_file::{APPROVAL, BEFORE_USE, reply};
use super::log::{Log, STALE, Span, unreadable, wait_for};
use crate::config::{Api, Provider, Route};
use crate::json::Lenient;
use crate::model::{HttpModel, Model};
use crate::{Action, Decision, Outcome, Request};

/// These ask the person something.
const QUESTIONS: [&str; 3] = ["AskUserQuestion", "ExitPlanMode", "EnterPlanMode"];
/// Enough of a log's end to hold the call that is waiting.
const TAIL_BYTES: u64 = 256 << 10;

pub(super) struct Call(pub Value);

impl Adapter for Call {
    fn request(&self) -> Result<Option<Request>, String> {
        let (payload, tool, input) = (&self.0, self.0.text("/tool_name"), self.0.at("/tool_input"));
        if QUESTIONS.contains(&tool) || ![APPROVAL, BEFORE_USE, ""].contains(&payload.text("/hook_event_name")) {
            return Ok(None);
        }
        let mut permissions = json!({"mode": payload.text("/permission_mode")});
        if let (Some(fields), Value::Bool(true)) = (permissions.as_object_mut(), input.at("/dangerouslyDisableSandbox"))
        {
            fields.insert("leaves_sandbox".into(), true.into());
        }
        let request = Request {
            session: payload.filled("/session_id"),
            turn: payload.filled("/prompt_id"),
            call_id: payload.filled("/tool_use_id"),
            delegated: payload.filled("/agent_id").is_some(),
            cwd: payload.filled("/cwd").map(Into::into),
            permissions,
            ..Request::new(action(tool, input))
        };
        let mut request = in_hook_folder(
            request,
            std::env::var_os("CLAUDE_PROJECT_DIR").filter(|root| !root.is_empty()).map(Into::into),
        );
        request.reserved = settings::reserved(tool, request.workspace.as_deref().unwrap_or(Path::new(".")));
        Ok(Some(request))
    }

    fn add_conversation(&self, request: &mut Request) -> Result<(), String> {
        let Some(root) = self.0.filled("/transcript_path").map(std::path::PathBuf::from) else { return Ok(()) };
        let child = self
            .0
            .filled("/agent_id")
            .map(|agent| root.with_extension("").join(format!("subagents/agent-{agent}.jsonl")));
        let acting = child.as_ref().unwrap_or(&root);
        let span = Span::Last(TAIL_BYTES + 4 * request.action.arguments.to_string().len() as u64);
        let mut seen_bytes = 0;
        let found = wait_for(|| {
            let bytes = acting.metadata().ok()?.len();
            (std::mem::replace(&mut seen_bytes, bytes) != bytes)
                .then(|| pending_id(&transcript::read(acting, span).ok()?, request))?
        });
        // With `--no-session-persistence` there never is a log.
        if !root.exists() {
            return Ok(());
        }
        let mut log = transcript::read(&root, Span::All).map_err(unreadable(&root))?;
        if let Some(child) = &child {
            log.append_delegated(transcript::read(child, Span::All).map_err(unreadable(child))?);
        }
        request.call_id = found.or_else(|| pending_id(&log, request));
        log.fill(request);
        request.call_id.as_ref().map(drop).ok_or_else(|| STALE.into())
    }

    fn own_model(&self) -> Option<Arc<dyn Model>> {
        let model = self.0.filled("/model").or_else(|| std::env::var("ANTHROPIC_MODEL").ok())?;
        // `[1m]` asks the host for a larger context, and is no part of the model's name.
        let model = model.split('[').next()?.to_owned();
        Some(Arc::new(HttpModel::new(
            provider()?,
            Route { provider: "claude-code".into(), model, reasoning_effort: None },
        )))
    }

    fn is_before_use(&self) -> bool {
        self.0.text("/hook_event_name") == BEFORE_USE
    }

    fn reply(&self, decision: Option<&Decision>) -> Option<Value> {
        let decision = decision.filter(|decision| decision.observed.is_none())?;
        let message = decision.agent_message.as_ref().unwrap_or(&decision.rationale);
        let before_use =
            |verdict| reply(BEFORE_USE, json!({"permissionDecision": verdict, "permissionDecisionReason": message}));
        match (self.is_before_use(), decision.outcome) {
            (false, Outcome::Allow) => Some(reply(APPROVAL, json!({"decision": {"behavior": "allow"}}))),
            (false, Outcome::Deny | Outcome::Pending) => Some(reply(
                APPROVAL,
                json!({"decision": {"behavior": "deny", "message": message, "interrupt": decision.interrupt}}),
            )),
            (true, Outcome::Deny) if decision.interrupt => {
                let mut reply = before_use("deny");
                reply
                    .as_object_mut()?
                    .extend([("continue".into(), false.into()), ("stopReason".into(), message.as_str().into())]);
                Some(reply)
            }
            (true, Outcome::Deny | Outcome::Pending) => Some(before_use("deny")),
            (true, Outcome::Ask) => Some(before_use("ask")),
            // An allow here would skip the host's own checks. If it goes on to ask, the answer is ready.
            (true, Outcome::Allow) | (false, Outcome::Ask) => None,
        }
    }
}

/// The endpoint that the agent uses, if it has an API key for it. A subscription's login is never used.
pub(super) fn provider() -> Option<Provider> {
    let is_key =
        |name: &&str| std::env::var(name).is_ok_and(|key| !key.trim().is_empty() && !key.starts_with("sk-ant-oat"));
    let is_elsewhere = ["BEDROCK", "VERTEX", "FOUNDRY"]
        .iter()
        .any(|cloud| std::env::var_os(format!("CLAUDE_CODE_USE_{cloud}")).is_some());
    let variable = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].into_iter().find(is_key).filter(|_| !is_elsewhere)?;
    let base = std::env::var("ANTHROPIC_BASE_URL")
        .ok()
        .filter(|url| !url.is_empty())
        .unwrap_or("https://api.anthropic.com".into());
    let provider = Provider::new(Api::Messages, &format!("{}/v1", base.trim_end_matches('/')), Some(variable));
    Some(Provider { sends_bearer: variable == "ANTHROPIC_AUTH_TOKEN", ..provider })
}

/// The host's tools under the names that the rules know. Any other keeps its own.
fn action(tool: &str, input: &Value) -> Action {
    let edits = |key: &str| input.list("/edits").iter().map(|edit| edit.text(key)).collect::<Vec<_>>().join("\n…\n");
    let everywhere: Vec<_> = input.list("/edits").iter().map(|edit| edit.at("/replace_all") == true).collect();
    let (name, arguments) = match tool {
        "Bash" | "Monitor" if input.get("command").is_some() => {
            return Action {
                reason: input.filled("/description"),
                ..Action::new("bash", json!({"command": input.at("/command")}))
            };
        }
        "Bash" | "Read" | "Write" | "Edit" | "Glob" | "Grep" => (tool.to_lowercase(), input.clone()),
        "MultiEdit" => (
            "edit".into(),
            json!({"file_path": input.at("/file_path"), "old_string": edits("/old_string"), "new_string": edits("/new_string"), "replace_all": everywhere}),
        ),
        "NotebookEdit" => {
            let cell =
                format!("{} cell {}", input.filled("/edit_mode").unwrap_or("replace".into()), input.text("/cell_id"));
            (
                "edit".into(),
                json!({"file_path": input.at("/notebook_path"), "old_string": cell, "new_string": input.text("/new_source")}),
            )
        }
        "WebFetch" => ("fetch".into(), input.clone()),
        _ => (tool.into(), input.clone()),
    };
    Action::new(name, arguments)
}

/// `PermissionRequest` carries no call id, and the host makes paths absolute and drops a leading
/// `cd` to the current folder, so the call is found by what it says.
fn pending_id(log: &Log, request: &Request) -> Option<String> {
    let asked = &request.action;
    let dense = |text: &str| text.split_whitespace().collect::<String>().replace("\\\\;", "\\;");
    let is_same = |(name, logged): (&String, &Value)| match (logged.as_str(), asked.text(name)) {
        (Some(logged), Some(asked)) if name.ends_with("path") => {
            Path::new(asked).ends_with(logged.rsplit("./").next().unwrap_or_default().trim_start_matches("~/"))
                || logged == "."
        }
        (Some(logged), Some(asked)) if name == "command" && logged.starts_with("cd ") => {
            dense(logged).ends_with(&dense(asked))
        }
        // The host also mends the quotes in an edit.
        (Some(_), Some(_)) if name.ends_with("_string") => true,
        (Some(logged), Some(asked)) => dense(logged) == dense(asked),
        _ => true,
    };
    let is_it = |(id, logged): &&(String, Action)| match &request.call_id {
        Some(wanted) => wanted == id,
        None => {
            logged.tool == asked.tool && logged.arguments.as_object().is_some_and(|fields| fields.iter().all(is_same))
        }
    };
    log.pending.iter().rfind(is_it).map(|(id, _)| id.clone())
}
