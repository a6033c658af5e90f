//! What is remembered about a conversation between its requests.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Error, OptionalExtension, Result, params};
use serde_json::json;

use super::Tables;

/// The denials of one turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Denials {
    pub in_a_row: u32,
    pub total: u32,
}

/// What a conversation's first request showed.
pub(crate) struct Baseline {
    pub began: Timestamp,
    /// The digest of each instruction file's text, by the digest of its path.
    pub files: BTreeMap<String, String>,
}

impl Tables<'_> {
    pub fn denials(&self, turn: &str) -> Result<Denials> {
        let denials = self.0.query_row("SELECT in_a_row, total FROM denials WHERE turn = ?", [turn], |row| {
            Ok(Denials { in_a_row: row.get(0)?, total: row.get(1)? })
        });
        Ok(denials.optional()?.unwrap_or_default())
    }

    pub fn set_denials(&self, turn: &str, denials: Denials) -> Result<()> {
        self.0.execute("REPLACE INTO denials VALUES (?, ?, ?)", params![turn, denials.in_a_row, denials.total])?;
        Ok(())
    }

    pub fn baseline(&self, session: &str) -> Result<Option<Baseline>> {
        let unreadable = |column, error| Error::FromSqlConversionFailure(column, Type::Text, error);
        let baseline =
            self.0.query_row("SELECT began, instructions FROM conversations WHERE session = ?", [session], |row| {
                Ok(Baseline {
                    began: row.get::<_, String>(0)?.parse().map_err(|error| unreadable(0, Box::new(error)))?,
                    files: serde_json::from_str(&row.get::<_, String>(1)?)
                        .map_err(|error| unreadable(1, Box::new(error)))?,
                })
            });
        baseline.optional()
    }

    /// Keeps the first baseline that a conversation offers.
    pub fn offer_baseline(&self, session: &str, baseline: &Baseline) -> Result<()> {
        let row = params![session, baseline.began.to_string(), json!(baseline.files).to_string()];
        self.0.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, ?)", row)?;
        Ok(())
    }
}
