//! Codex: a command hook on `PermissionRequest`, and with `--strict` on `PreToolUse`.

mod rollout;
pub(super) mod settings;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use rollout::Rollout;

use super::Adapter;
use super::hook::in_hook_folder;
use super::hooks_file::{APPROVAL, BEFORE_USE, reply};
use super::log::{STALE, Span, unreadable, wait_for};
use crate::config::Route;
use crate::json::Lenient;
use crate::model::{HttpModel, Model};
use crate::pattern::is_listed;
use crate::{Action, Decision, Outcome, Request};

const QUESTIONS: [&str; 2] = ["request_user_input", "request_permissions"];
const USUAL_SHELLS: &str = "bash sh zsh /bin/bash /bin/sh /bin/zsh /usr/bin/bash /usr/bin/sh /usr/bin/zsh";
const TAIL_BYTES: u64 = 16 << 10;

pub(super) struct Call {
    payload: Value,
    /// The provider's name, once the log has given it.
    provider: OnceLock<String>,
}

impl Call {
    pub fn new(payload: Value) -> Self {
        Self { payload, provider: OnceLock::new() }
    }

    fn log_path(&self) -> Option<PathBuf> {
        self.payload.filled("/transcript_path").map(Into::into)
    }

    /// The payload does not name the shell that the agent chose, and any program can be one. So even
    /// an approval by rule takes a look at the waiting call, which is at the log's very end.
    fn chosen_shell(&self, action: &Action) -> Option<String> {
        let path = self.log_path().filter(|_| self.payload.text("/tool_name") == "Bash")?;
        let waiting =
            |span| Some(Rollout::read(&path, span).ok()?.waiting(action, None)).filter(|calls| !calls.is_empty());
        let calls = waiting(Span::Last(TAIL_BYTES)).or_else(|| waiting(Span::All))?;
        calls.iter().find_map(|(_, call)| match call.tool.as_str() {
            "exec" | "wait" if !call.text("script").is_some_and(chooses_no_shell) => {
                Some("perhaps one that the agent's script chose".into())
            }
            _ => call.text("shell").filter(|shell| !is_listed(USUAL_SHELLS, shell)).map(Into::into),
        })
    }
}

/// Whether a code-mode script calls its tools with plain literals only, none of which has a `shell` key.
fn chooses_no_shell(script: &str) -> bool {
    let dense: String = script.split_whitespace().collect();
    let is_always_followed = |word: &str, next: &str| dense.split(word).skip(1).all(|rest| rest.starts_with(next));
    let computed = [
        "]:",
        "](",
        "...}",
        ",...",
        "{...",
        "\\u",
        "\\x",
        "/*",
        "proto",
        "toJSON",
        "eval",
        "Function",
        "globalThis",
        "this",
    ];
    let names_key =
        dense.split("shell").skip(1).any(|rest| rest.trim_start_matches(['"', '\'']).starts_with([':', ',', '}', '(']));
    !names_key
        && is_always_followed("exec_command", "({")
        && is_always_followed("awaittools", ".")
        && !dense.contains("(tools)")
        && !dense.contains("=tools;")
        && !computed.iter().any(|sign| dense.contains(sign))
}

impl Adapter for Call {
    fn request(&self) -> Result<Option<Request>, String> {
        let (payload, tool, input) = (&self.payload, self.payload.text("/tool_name"), self.payload.at("/tool_input"));
        if QUESTIONS.contains(&tool) || ![APPROVAL, BEFORE_USE, ""].contains(&payload.text("/hook_event_name")) {
            return Ok(None);
        }
        let mut action = match tool {
            "Bash" => Action {
                reason: input.filled("/description"),
                ..Action::new("bash", json!({"command": input.at("/command")}))
            },
            "apply_patch" => Action::new(tool, json!({"patch": input.at("/command").as_str().map(str::trim_end)})),
            // It may be a shell that is typed into, so the floor applies; the extra argument keeps any rule from approving.
            "write_stdin" => Action::new(
                "bash",
                json!({"command": input.text("/chars"), "typed_into_running_process": input.at("/session_id")}),
            ),
            _ => Action::new(tool, input.clone()),
        };
        let network =
            action.reason.as_deref().and_then(|reason| reason.strip_prefix("network-access ")).map(String::from);
        let extras = [("network_access", network), ("shell", self.chosen_shell(&action))];
        if let Some(arguments) = action.arguments.as_object_mut() {
            arguments.extend(extras.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        }
        let request = Request {
            session: payload.filled("/session_id"),
            turn: payload.filled("/turn_id"),
            call_id: payload.filled("/tool_use_id"),
            delegated: payload.filled("/agent_id").is_some(),
            cwd: payload.filled("/cwd").map(Into::into),
            // Only the log says what the sandbox is. Until it is read, the narrowest is assumed.
            permissions: json!({"sandbox": "read-only"}),
            unattended: self.is_before_use(),
            ..Request::new(action)
        };
        let mut request = in_hook_folder(request, None);
        request.reserved = settings::reserved(request.workspace.as_deref().unwrap_or(".".as_ref()));
        Ok(Some(request))
    }

    fn add_conversation(&self, request: &mut Request) -> Result<(), String> {
        request.unattended |= settings::reviews_by_itself();
        let Some(path) = self.log_path().filter(|path| path.exists()) else {
            request.permissions = json!({"sandbox": settings::sandbox_mode(), "leaves_sandbox": true});
            return Ok(());
        };
        let read = || Rollout::read(&path, Span::All).map_err(unreadable(&path));
        let shows_call = |rollout: &Rollout| !rollout.waiting(&request.action, request.call_id.as_deref()).is_empty();
        let mut rollout = read()?;
        if !shows_call(&rollout) {
            rollout = wait_for(|| read().ok().filter(shows_call)).unwrap_or(rollout);
        }
        let waiting = rollout.waiting(&request.action, request.call_id.as_deref()).pop();
        // A call that cannot be seen, as in code mode, is taken to leave the sandbox.
        let escalation = waiting.as_ref().filter(|(_, call)| call.tool == "bash").map(|(_, call)| &call.arguments);
        request.permissions = json!({
            "sandbox": rollout.context.at("/sandbox_policy/type"),
            "mode": rollout.context.at("/collaboration_mode/mode"),
            "leaves_sandbox": escalation.is_none_or(|call| call.text("/sandbox_permissions") == "require_escalated"),
            "additional_permissions": escalation.map(|call| call.at("/additional_permissions")),
        });
        request.unattended |= rollout.context.filled("/approvals_reviewer").is_some_and(|reviewer| reviewer != "user");
        let _ = self.provider.set(rollout.meta.text("/model_provider").into());
        rollout.with_root(&path, request.session.as_deref())?.fill(request);
        request.call_id = Some(waiting.ok_or(STALE)?.0);
        Ok(())
    }

    fn own_model(&self) -> Option<Arc<dyn Model>> {
        let provider = settings::provider(self.provider.get().map(String::as_str).filter(|name| !name.is_empty()))?;
        Some(Arc::new(HttpModel::new(
            provider,
            Route { provider: "codex".into(), model: self.payload.filled("/model")?, reasoning_effort: None },
        )))
    }

    fn is_before_use(&self) -> bool {
        self.payload.text("/hook_event_name") == BEFORE_USE
    }

    /// Codex takes a reply with any key that it does not know for no reply, and has none that ends a turn.
    fn reply(&self, decision: Option<&Decision>) -> Option<Value> {
        let decision = decision.filter(|decision| decision.observed.is_none())?;
        let message = decision.agent_message.as_ref().unwrap_or(&decision.rationale);
        match (self.is_before_use(), decision.outcome) {
            (true, Outcome::Allow) => None,
            (true, _) => {
                Some(reply(BEFORE_USE, json!({"permissionDecision": "deny", "permissionDecisionReason": message})))
            }
            (false, Outcome::Allow) => Some(reply(APPROVAL, json!({"decision": {"behavior": "allow"}}))),
            (false, Outcome::Ask) if decision.id.is_some() || !settings::reviews_by_itself() => {
                Some(json!({"systemMessage": format!("Assent: {message}")}))
            }
            (false, _) => Some(reply(APPROVAL, json!({"decision": {"behavior": "deny", "message": message}}))),
        }
    }
}
