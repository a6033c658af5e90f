//! The runner's conversations, saved step by step.

use rusqlite::{Result, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Tables;

impl Tables<'_> {
    pub fn write_step(&self, session: &str, step: &impl Serialize) -> Result<()> {
        self.change("INSERT INTO journal VALUES (NULL, ?, ?)", params![session, json!(step).to_string()]).map(drop)
    }

    pub fn steps<T: DeserializeOwned>(&self, session: &str) -> Result<Vec<T>> {
        self.all("SELECT step AS step_json FROM journal WHERE session = ? ORDER BY id", [session])
    }

    /// The first step of each conversation, from the one that went on last.
    pub fn openings<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let spans = "SELECT min(id) AS id, max(id) AS last FROM journal GROUP BY session";
        self.all(&format!("SELECT step AS step_json FROM ({spans}) JOIN journal USING (id) ORDER BY last DESC"), [])
    }
}
