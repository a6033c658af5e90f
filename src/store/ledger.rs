//! The record of each decision.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Result, params};
use serde_json::{Value, json};

use super::Tables;
use crate::case::Case;
use crate::text::{clip, digest};
use crate::{Decision, Request};

/// An action that is refused for its size is kept only in part.
const MAX_ACTION_BYTES: usize = 256 << 10;

/// What is stored beside a decision, redacted.
pub(crate) struct Record<'a> {
    request: &'a Request,
    profile: &'a str,
    latency: Duration,
    tool: String,
    cwd: String,
    fingerprint: String,
    action: String,
    trace: Option<String>,
}

impl<'a> Record<'a> {
    /// Does the slow part, before the store's write lock is taken.
    pub fn new(case: &'a Case, profile: &'a str, latency: Duration, trace: Option<Value>) -> Self {
        let Case { request, place, redactor, .. } = case;
        let (tool, cwd) = (redactor.code(&request.action.tool), redactor.code(&place.cwd.to_string_lossy()));
        let mut arguments = redactor.arguments(&request.action.arguments);
        let fingerprint = digest(json!([tool, arguments, cwd, request.permissions]));
        if let Some(large) = Some(arguments.to_string()).filter(|text| text.len() > MAX_ACTION_BYTES) {
            arguments = clip(&large, MAX_ACTION_BYTES).into();
        }
        let reason = request.action.reason.as_deref().map(|reason| clip(&redactor.text(reason), MAX_ACTION_BYTES));
        let action = json!({"tool": tool, "arguments": arguments, "reason": reason}).to_string();
        Self { request, profile, latency, tool, cwd, fingerprint, action, trace: trace.as_ref().map(Value::to_string) }
    }
}

impl Tables<'_> {
    /// Appends a decision, and returns its id.
    pub fn append(&self, decision: &Decision, record: &Record) -> Result<String> {
        let Record { request, tool, cwd, fingerprint, action, trace, .. } = record;
        let usage = decision.usage;
        self.0.execute(
            "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                Timestamp::now().as_millisecond(),
                request.session,
                request.turn,
                request.call_id,
                record.profile,
                tool,
                fingerprint,
                decision.outcome.to_string(),
                decision.observed.map(|outcome| outcome.to_string()),
                decision.decided_by.to_string(),
                decision.risk_level.map(|risk| risk.to_string()),
                decision.user_authorization.map(|level| level.to_string()),
                decision.interrupt,
                decision.route,
                usage.model_calls,
                usage.input_tokens,
                usage.cached_tokens,
                usage.output_tokens,
                i64::try_from(record.latency.as_micros()).unwrap_or(i64::MAX),
            ],
        )?;
        let id = self.0.last_insert_rowid();
        self.0.execute(
            "INSERT INTO details VALUES (?, ?, ?, ?, ?, ?)",
            params![id, cwd, action, decision.rationale, decision.authorization_quote, trace],
        )?;
        Ok(format!("A{id}"))
    }
}
