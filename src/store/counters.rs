//! What is remembered about a conversation between its requests.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Result, params};
use serde::Deserialize;
use serde_json::json;

use super::Tables;

/// The denials of one turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) struct Denials {
    pub in_a_row: u32,
    pub total: u32,
}

/// What a conversation's first request showed.
#[derive(Deserialize)]
pub(crate) struct Baseline {
    pub began: Timestamp,
    /// The digest of each instruction file's text, by the digest of its path.
    pub files: BTreeMap<String, String>,
}

impl Tables<'_> {
    pub fn denials(&self, turn: &str) -> Result<Denials> {
        Ok(self.first("SELECT in_a_row, total FROM denials WHERE turn = ?", [turn])?.unwrap_or_default())
    }

    pub fn set_denials(&self, turn: &str, denials: Denials) -> Result<()> {
        self.0.execute("REPLACE INTO denials VALUES (?, ?, ?)", params![turn, denials.in_a_row, denials.total])?;
        Ok(())
    }

    pub fn baseline(&self, session: &str) -> Result<Option<Baseline>> {
        self.first("SELECT began, instructions AS files_json FROM conversations WHERE session = ?", [session])
    }

    /// Keeps the first baseline that a conversation offers.
    pub fn offer_baseline(&self, session: &str, baseline: &Baseline) -> Result<()> {
        let row = params![session, baseline.began.to_string(), json!(baseline.files).to_string()];
        self.0.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)", row)?;
        Ok(())
    }
}
