//! Decisions that wait for a host's second question about the same call.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Result, params};
use serde_json::json;

use super::Tables;
use crate::Decision;

/// The second question follows at once, if it comes at all.
const LIFETIME_MS: i64 = 60_000;

impl Tables<'_> {
    /// Replaces whatever was kept for the call.
    pub fn hand_on(&self, call: &str, decision: Option<&Decision>) -> Result<()> {
        let now = Timestamp::now().as_millisecond();
        self.0.execute("DELETE FROM handed_on WHERE call = ? OR at_ms < ?", params![call, now - LIFETIME_MS])?;
        if let Some(decision) = decision {
            self.0
                .execute("INSERT INTO handed_on VALUES (?, ?, ?)", params![call, now, json!(decision).to_string()])?;
        }
        Ok(())
    }

    pub fn take_handed_on(&self, call: &str) -> Result<Option<Decision>> {
        let since = Timestamp::now().as_millisecond() - LIFETIME_MS;
        let query = "DELETE FROM handed_on WHERE call = ? AND at_ms >= ? RETURNING decision";
        let kept: Option<String> = self.0.query_row(query, params![call, since], |row| row.get(0)).optional()?;
        Ok(kept.and_then(|decision| serde_json::from_str(&decision).ok()))
    }
}
