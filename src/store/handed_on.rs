//! Decisions that wait for a host's second question about the same call.

use rusqlite::{Result, params};
use serde_json::json;

use super::{Tables, now_ms};
use crate::Decision;

/// The second question follows at once, if it comes at all.
const LIFETIME_MS: i64 = 60_000;

impl Tables<'_> {
    /// Replaces whatever was kept for the call.
    pub fn hand_on(&self, call: &str, decision: Option<&Decision>) -> Result<()> {
        let now = now_ms();
        self.0.execute("DELETE FROM handed_on WHERE call = ? OR at_ms < ?", params![call, now - LIFETIME_MS])?;
        if let Some(decision) = decision {
            self.0
                .execute("INSERT INTO handed_on VALUES (?, ?, ?)", params![call, now, json!(decision).to_string()])?;
        }
        Ok(())
    }

    pub fn take_handed_on(&self, call: &str) -> Result<Option<Decision>> {
        let since = now_ms() - LIFETIME_MS;
        self.first(
            "DELETE FROM handed_on WHERE call = ? AND at_ms >= ? RETURNING decision AS decision_json",
            params![call, since],
        )
    }
}
