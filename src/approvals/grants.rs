//! What the person's answers allow, and how an action finds and uses one.

use rusqlite::{Result, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::kind::Kind;
use super::{Approvals, Choice, Terms, fingerprint, queue, terms};
use crate::case::Case;
use crate::config::Profile;
use crate::rules::Analysis;
use crate::store::{StoreError, Tables, now_ms};
use crate::{Action, Id, Language, Wording};

/// A grant that can still be used.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// The request whose answer made it.
    pub id: Id,
    /// The conversation.
    pub session: String,
    /// How far the answer went.
    pub scope: Choice,
    /// The action that was asked about.
    pub action: Action,
    /// For a kind, what it covers.
    pub kind: Option<Wording>,
    /// When it lapses, in milliseconds since 1970.
    pub expires_ms: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "scope", rename_all = "lowercase")]
pub(super) enum Cover {
    Once {
        terms: Terms,
    },
    Kind {
        kind: Kind,
    },
    /// An item that was not granted has no uses, but others may wait for it to run.
    Plan {
        terms: Terms,
        after: Vec<String>,
    },
}

#[derive(Deserialize)]
pub(super) struct Row {
    pub request: Id,
    pub item: String,
    pub cover: Cover,
    turn: Option<String>,
    pub expires_ms: Option<i64>,
    uses: Option<u32>,
    pub used: u32,
    /// The number of the answer that made it.
    answer: i64,
}

/// The person's latest answer to exactly this action.
#[derive(Deserialize)]
struct Latest {
    id: Id,
    answer: i64,
    at_ms: i64,
    said: String,
    state: queue::State,
    note: Option<String>,
}

/// What the person has already said about an action.
#[derive(Clone, Debug)]
pub(crate) enum Standing {
    Granted { by: Id, item: String, is_kind: bool },
    Denied { by: Id, note: Option<String> },
}

/// A plan's request, and an item of it.
pub(crate) type PlanItem = (Id, String);

impl Grant {
    /// What it allows, in a few words.
    pub fn covers(&self, language: Language) -> String {
        let kind = self.kind.as_ref().filter(|_| self.scope == Choice::Kind);
        kind.map_or_else(|| self.action.summary(), |kind| kind.get(language).into())
    }
}

impl Row {
    fn is_live(&self) -> bool {
        self.uses.is_none_or(|uses| self.used < uses) && self.expires_ms.is_none_or(|end| now_ms() < end)
    }

    pub fn kind(&self) -> Option<&Kind> {
        if let Cover::Kind { kind } = &self.cover { Some(kind) } else { None }
    }
}

pub(super) fn of_session(tables: &Tables, session: &str) -> Result<Vec<Row>> {
    let query = "SELECT request, item, cover AS cover_json, turn, expires_ms, uses, used,
        (SELECT max(id) FROM answers WHERE answers.request = grants.request) AS answer FROM grants WHERE session = ?";
    tables.all(query, [session])
}

/// Sets what a request's answer allows. What was used under an earlier answer stays used.
pub(super) fn set(
    tables: &Tables,
    filed: &queue::Filed,
    item: &str,
    cover: &Cover,
    uses: Option<u32>,
    expires_ms: Option<i64>,
) -> Result<()> {
    let row = params![filed.session, filed.id.0, item, json!(cover).to_string(), expires_ms, uses];
    let statement = "INSERT INTO grants VALUES (?1, ?2, ?3, ?4, NULL, ?5, ?6, 0)
        ON CONFLICT DO UPDATE SET cover = ?4, turn = NULL, expires_ms = ?5, uses = ?6";
    tables.change(statement, row).map(drop)
}

pub(super) fn revoke(tables: &Tables, filed: &queue::Filed) -> Result<()> {
    tables.change("DELETE FROM grants WHERE session = ? AND request = ?", params![filed.session, filed.id.0]).map(drop)
}

/// A plan lasts for the first turn that goes on after its approval.
pub(crate) fn begin_plans(tables: &Tables, session: &str, turn: &str) -> Result<()> {
    tables
        .change("UPDATE grants SET turn = ? WHERE session = ? AND item != '' AND turn IS NULL", [turn, session])
        .map(drop)
}

/// Whether the conversation has a plan that may cover this turn.
#[cfg(feature = "cli")]
pub(crate) fn has_plan(tables: &Tables, session: &str, turn: &str) -> Result<bool> {
    let query = "SELECT 1 FROM grants WHERE session = ? AND item != '' AND (turn IS NULL OR turn = ?)";
    Ok(tables.first::<u8>(query, [session, turn])?.is_some())
}

/// Of an exact grant and a denial, the later counts. No kind covers what was denied. Also returns
/// the item that the action is in a plan which does not grant it, since others may wait for it.
pub(crate) fn standing(
    tables: &Tables,
    case: &Case,
    analysis: &Analysis,
    profile: &Profile,
    reserved_by: Option<&str>,
) -> Result<(Option<Standing>, Option<PlanItem>)> {
    let request = &case.request;
    let Some(session) = &request.session else { return Ok((None, None)) };
    let (rows, turn) = (of_session(tables, session)?, request.turn_name());
    let names = [Some(fingerprint(case, &request.action)), terms::by_path(case)];
    let fits =
        |terms: &Terms| names.iter().flatten().any(|name| *name == terms.fingerprint) && terms.hold_for(analysis);
    let is_it = |row: &&Row| match &row.cover {
        Cover::Once { terms } => fits(terms),
        Cover::Plan { terms, after } => {
            let has_run = |item: &String| {
                rows.iter().any(|other| (other.request, &other.item) == (row.request, item) && other.used > 0)
            };
            row.turn.as_ref().is_none_or(|own| *own == turn) && after.iter().all(has_run) && fits(terms)
        }
        Cover::Kind { .. } => false,
    };
    let query = "SELECT requests.id, answers.id AS answer, at_ms, said, state, note FROM requests
        JOIN answers ON request = requests.id WHERE session = ? AND fingerprint = ? ORDER BY answers.id DESC";
    let latest: Option<Latest> = tables.first(query, params![session, names.first()])?;
    let denial = latest.filter(|latest| latest.state == queue::State::Denied);
    let is_later = |row: &&Row| denial.as_ref().is_none_or(|denial| row.answer > denial.answer);
    let exact = rows.iter().filter(|row| row.is_live()).filter(is_later).find(is_it);

    let by_kind = || {
        let kinds = rows.iter().filter_map(Row::kind);
        kinds.clone().next().filter(|_| denial.is_none())?;
        let kind =
            Kind::of(case, analysis, profile.approve_by_rule, reserved_by).filter(|kind| kind.is_within(kinds))?;
        rows.iter().find(|row| row.kind().is_some_and(|granted| granted.shares_part_with(&kind)))
    };
    let granted =
        |row: &Row| Standing::Granted { by: row.request, item: row.item.clone(), is_kind: row.kind().is_some() };
    let granted = exact.or_else(by_kind).map(granted);
    // Once the person has spoken again, or time has passed, they may be asked again.
    let stands = |denial: &Latest| {
        denial.said == queue::said(request) && now_ms() - denial.at_ms < queue::MINUTE_MS * profile.ttl_minutes as i64
    };
    let denied = denial.filter(stands).map(|Latest { id, note, .. }| Standing::Denied { by: id, note });
    let declared = rows.iter().filter(|row| row.uses == Some(0) && row.used == 0).find(is_it);
    let declared = declared.filter(|_| exact.is_none_or(|row| row.item.is_empty()));
    Ok((granted.or(denied), declared.map(|row| (row.request, row.item.clone()))))
}

/// Counts one use. In the transaction that found the grant, no other process can use it too.
pub(crate) fn spend(tables: &Tables, session: Option<&str>, by: Id, item: &str) -> Result<()> {
    let statement = "UPDATE grants SET used = used + 1 WHERE session = ? AND request = ? AND item = ?";
    tables.change(statement, params![session, by.0, item]).map(drop)
}

impl Approvals<'_> {
    /// The grants that can still be used, the newest first. A plan is listed once.
    pub fn grants(&self) -> std::result::Result<Vec<Grant>, StoreError> {
        let query = "SELECT request AS id, grants.session, cover ->> 'scope' AS scope, grants.expires_ms,
                card -> '$.card.action' AS action_json, card -> '$.card.kind' AS kind_json
            FROM grants CROSS JOIN requests ON id = request
            WHERE (uses IS NULL OR used < uses) AND (grants.expires_ms IS NULL OR grants.expires_ms > ?)
            GROUP BY request ORDER BY request DESC";
        self.store.read(|tables| tables.all(query, [now_ms()]))
    }
}
