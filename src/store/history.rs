//! Reading the ledger.

use rusqlite::named_params;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Store, StoreError};
use crate::choice::Choice;
use crate::{Action, Authorization, DecidedBy, Id, Outcome, Risk};

const ROWS: &str = "SELECT id, at_ms, agent, session, turn, call_id, profile, tool, fingerprint, outcome, observed, decided_by,
        risk_level, user_authorization, iif(interrupt, 'true', 'false') AS interrupt_json, route, model_calls, input_tokens,
        cached_tokens, output_tokens, latency_us, request, item, cwd, action AS action_json, rationale, authorization_quote,
        (SELECT choice FROM answers WHERE answers.request = ledger.id ORDER BY answers.id DESC) AS answer
    FROM ledger LEFT JOIN details USING (id)";
const FILTER: &str = "(:agent IS NULL OR agent = :agent) AND (:tool IS NULL OR tool = :tool)
    AND (:outcome IS NULL OR coalesce(observed, outcome) = :outcome) AND (:by IS NULL OR decided_by = :by)
    AND (:risk IS NULL OR risk_level = :risk) AND (:since IS NULL OR at_ms >= :since)
    AND (:text IS NULL OR action LIKE :quoted ESCAPE '!' OR rationale LIKE :text ESCAPE '!' OR 'A' || id = upper(:id))";

/// A decision as the ledger has it. The fields from `cwd` on are gone once it has been pruned.
#[derive(Serialize, Deserialize)]
pub(crate) struct Logged {
    pub id: Id,
    pub at_ms: i64,
    pub agent: Option<String>,
    pub session: Option<String>,
    pub turn: Option<String>,
    pub call_id: Option<String>,
    pub profile: String,
    pub tool: String,
    pub fingerprint: String,
    pub outcome: Outcome,
    pub observed: Option<Outcome>,
    pub decided_by: DecidedBy,
    pub risk_level: Option<Risk>,
    pub user_authorization: Option<Authorization>,
    pub interrupt: bool,
    pub route: Option<String>,
    pub model_calls: u32,
    pub input_tokens: u32,
    pub cached_tokens: u32,
    pub output_tokens: u32,
    pub latency_us: i64,
    /// The request whose answer settled it, and the item of that plan.
    pub request: Option<Id>,
    pub item: Option<String>,
    /// The person's latest answer to it.
    pub answer: Option<Choice>,
    pub cwd: Option<String>,
    pub action: Option<Action>,
    pub rationale: Option<String>,
    pub authorization_quote: Option<String>,
}

/// Which decisions to read. With `observe`, the outcome is the one that would have been.
#[derive(Default)]
pub(crate) struct Filter {
    pub session: Option<String>,
    pub agent: Option<String>,
    pub tool: Option<String>,
    pub outcome: Option<Outcome>,
    pub by: Option<DecidedBy>,
    pub risk: Option<Risk>,
    pub since_ms: Option<i64>,
    /// In the action or the rationale, or the id itself.
    pub text: Option<String>,
}

/// Which way to read, from beside an id.
#[derive(Clone, Copy)]
pub(crate) enum Page {
    Before(Option<Id>),
    After(Option<Id>),
}

#[derive(Deserialize)]
pub(crate) struct Conversation {
    pub session: String,
    pub agent: Option<String>,
    pub cwd: Option<String>,
}

impl Logged {
    pub fn summary(&self) -> String {
        self.action.as_ref().map_or_else(
            || self.tool.clone(),
            |action| match &action.arguments {
                Value::String(part) => format!("{} {part}", action.tool),
                _ => action.summary(),
            },
        )
    }

    /// Why the person has no say in it.
    pub fn why_final(&self) -> &'static str {
        match (self.observed.unwrap_or(self.outcome), self.decided_by) {
            (Outcome::Allow, _) => "it was allowed",
            _ if self.action.is_none() => "it is too old, and its action has been pruned",
            _ if self.risk_level == Some(Risk::Critical) => "it is rated critical; if it is needed, do it yourself",
            (_, DecidedBy::Rules) if self.tool != crate::request::PLAN_TOOL => {
                "a `deny` rule matches it; change the rule instead"
            }
            _ if self.session.is_none() => "it belongs to no conversation, so there is nothing to bind a grant to",
            _ => "its action is incomplete, malformed or too large to be shown",
        }
    }
}

/// SQLite uses no index for a condition that may not apply.
pub(super) fn of_session(session: Option<&str>) -> &'static str {
    if session.is_some() { "session = :session" } else { ":session IS NULL" }
}

impl Store {
    pub(crate) fn decisions(&self, filter: &Filter, page: Page, most: u32) -> Result<Vec<Logged>, StoreError> {
        let (range, bound) = match page {
            Page::Before(id) => ("id < :bound ORDER BY id DESC", id.map_or(i64::MAX, |id| id.0)),
            Page::After(id) => ("id > :bound ORDER BY id", id.map_or(0, |id| id.0)),
        };
        let like = |text: &str| format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        let in_json =
            |text: &str| json!(text).to_string().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(like);
        let text = filter.text.as_deref();
        let parameters = named_params! {
            ":session": filter.session,
            ":agent": filter.agent,
            ":tool": filter.tool,
            ":outcome": filter.outcome.map(|outcome| outcome.to_string()),
            ":by": filter.by.map(|by| by.to_string()),
            ":risk": filter.risk.map(|risk| risk.to_string()),
            ":since": filter.since_ms,
            ":text": text.map(like),
            ":quoted": text.and_then(in_json),
            ":id": text,
            ":bound": bound,
            ":most": most,
        };
        let session = of_session(filter.session.as_deref());
        self.read(|tables| {
            tables.all(&format!("{ROWS} WHERE {session} AND {FILTER} AND {range} LIMIT :most"), parameters)
        })
    }

    pub(crate) fn decision(&self, id: Id) -> Result<Option<Logged>, StoreError> {
        self.read(|tables| tables.first(&format!("{ROWS} WHERE id = ?"), [id.0]))
    }

    /// The decisions that rest on the answer to a request, or that were items of its plan.
    pub(crate) fn decisions_under(&self, id: Id) -> Result<Vec<Logged>, StoreError> {
        self.read(|tables| tables.all(&format!("{ROWS} WHERE request = ? ORDER BY id LIMIT 500"), [id.0]))
    }

    /// The reviewer's session, as its messages.
    pub(crate) fn trace(&self, id: Id) -> Result<Option<Value>, StoreError> {
        self.read(|tables| {
            tables.first("SELECT trace AS trace_json FROM details WHERE id = ? AND trace NOT NULL", [id.0])
        })
    }

    /// Those of the latest decisions, the most recent first.
    pub(crate) fn conversations(&self) -> Result<Vec<Conversation>, StoreError> {
        let latest =
            "SELECT max(id) AS id FROM (SELECT id, session FROM ledger ORDER BY id DESC LIMIT 2000) GROUP BY session";
        let query = format!(
            "SELECT session, agent, cwd FROM ({latest}) JOIN ledger USING (id) LEFT JOIN details USING (id)
            WHERE session NOT NULL ORDER BY id DESC LIMIT 12"
        );
        self.read(|tables| tables.all(&query, []))
    }

    /// Changes whenever there is a new decision or a new answer.
    pub(crate) fn revision(&self) -> Result<i64, StoreError> {
        let query = "SELECT (SELECT coalesce(max(id), 0) FROM ledger) + (SELECT coalesce(max(id), 0) FROM answers)";
        Ok(self.read(|tables| tables.first(query, []))?.unwrap_or(0))
    }

    pub(crate) fn prune(&self, days: usize) -> Result<(), StoreError> {
        const BATCH: i64 = 5000;
        while self.read(|tables| tables.has_old(days))? {
            self.write(|tables| tables.prune(days, BATCH))?;
            // Closing the store empties its write-ahead log, which may hold the same words.
            drop(self.connection.lock().map(|mut open| open.take()));
        }
        Ok(())
    }
}
