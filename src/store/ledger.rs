//! The record of each decision.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Result, params};
use serde_json::{Value, json};

use super::Tables;
use crate::Decision;
use crate::case::Case;
use crate::text::{clip, digest};

/// An action that is refused for its size is kept only in part.
const MAX_ACTION_BYTES: usize = 256 << 10;

/// What is stored beside a decision.
pub(crate) struct Record<'a> {
    pub case: &'a Case,
    pub profile: &'a str,
    pub latency: Duration,
    pub trace: Option<Value>,
}

impl Tables<'_> {
    /// Appends a decision, and returns its id.
    pub fn append(&self, decision: &Decision, record: &Record) -> Result<String> {
        let Case { request, place, redactor, .. } = record.case;
        let (action, usage) = (&request.action, decision.usage);
        let (tool, cwd) = (redactor.code(&action.tool), redactor.code(&place.cwd.to_string_lossy()));
        let mut arguments = redactor.arguments(&action.arguments);
        let fingerprint = digest(json!([tool, arguments, cwd, request.permissions]));
        if let Some(large) = Some(arguments.to_string()).filter(|text| text.len() > MAX_ACTION_BYTES) {
            arguments = clip(&large, MAX_ACTION_BYTES).into();
        }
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
        let reason = action.reason.as_deref().map(|reason| clip(&redactor.text(reason), MAX_ACTION_BYTES));
        self.0.execute(
            "INSERT INTO details VALUES (?, ?, ?, ?, ?, ?)",
            params![
                id,
                cwd,
                json!({"tool": tool, "arguments": arguments, "reason": reason}).to_string(),
                decision.rationale,
                decision.authorization_quote,
                record.trace.as_ref().map(Value::to_string),
            ],
        )?;
        Ok(format!("A{id}"))
    }
}
