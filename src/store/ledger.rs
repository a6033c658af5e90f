//! Writing the record of each decision, and pruning what was said about old ones.

use std::time::Duration;

use rusqlite::{Result, params};
use serde_json::Value;

use super::{Tables, now_ms};
use crate::{Decision, Id, Request};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// What is stored beside a decision. All that is not in `request` is redacted already.
pub(crate) struct Record<'a> {
    pub request: &'a Request,
    pub profile: &'a str,
    pub latency: Duration,
    pub tool: String,
    pub cwd: String,
    pub fingerprint: String,
    pub action: String,
    pub trace: Option<Value>,
    /// The request whose answer settled it, and the item of that plan.
    pub source: Option<(Id, &'a str)>,
}

impl Tables<'_> {
    pub fn append(&self, decision: &Decision, record: &Record) -> Result<Id> {
        let Record { request, tool, cwd, fingerprint, action, trace, source, .. } = record;
        let usage = decision.usage;
        self.change(
            "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                now_ms(),
                request.agent,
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
                source.map(|(id, _)| id.0),
                source.map(|(_, item)| item).filter(|item| !item.is_empty()),
            ],
        )?;
        let id = self.0.last_insert_rowid();
        let trace = trace.as_ref().map(Value::to_string);
        self.change(
            "INSERT INTO details VALUES (?, ?, ?, ?, ?, ?)",
            params![id, cwd, action, decision.rationale, decision.authorization_quote, trace],
        )?;
        Ok(Id(id))
    }

    pub fn has_old(&self, days: usize) -> Result<bool> {
        let query = "SELECT 1 FROM ledger WHERE id = (SELECT min(id) FROM details) AND at_ms < ?";
        Ok(self.first::<u8>(query, [days_ago(days)])?.is_some())
    }

    /// Forgets all but the metadata of up to `most` decisions that are older than `days`.
    pub fn prune(&self, days: usize, most: i64) -> Result<()> {
        if !self.has_old(days)? {
            return Ok(());
        }
        let last_old =
            "SELECT max(id) FROM ledger JOIN (SELECT id FROM details ORDER BY id LIMIT ?) USING (id) WHERE at_ms < ?";
        let last: Option<i64> = self.first(last_old, [most, days_ago(days)])?;
        for rows in ["details WHERE id", "requests WHERE id", "grants WHERE request", "news WHERE request"] {
            self.change(&format!("DELETE FROM {rows} <= ?"), [last])?;
        }
        Ok(())
    }
}

fn days_ago(days: usize) -> i64 {
    now_ms() - DAY_MS * days as i64
}
