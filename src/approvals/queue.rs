//! Requests that the person can answer: those that wait, and denials that they may override.

use rusqlite::{Result, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::kind::Kind;
use super::plan::{Plan, Proposal};
use super::{Approvals, Card, Terms, fingerprint};
use crate::case::Case;
use crate::config::Profile;
use crate::rules::Analysis;
use crate::store::{StoreError, Tables, now_ms};
use crate::text::digest;
use crate::{Decision, Id, Language, Outcome, Request, Risk};

pub(super) const MINUTE_MS: i64 = 60_000;
/// Nobody can read more, and nobody approves what they cannot read.
const MAX_SHOWN_BYTES: usize = 2 << 20;
const FILED: &str = "SELECT id, at_ms, agent, requests.session, expires_ms, note,
    iif(state = 'waiting' AND expires_ms <= ?1, 'expired', state) AS state,
    card -> 'card' AS card_json, card -> 'plan' AS plan_json FROM requests JOIN ledger USING (id)";

/// A request that the person can answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filed {
    /// The decision that filed it.
    pub id: Id,
    /// When, in milliseconds since 1970.
    pub at_ms: i64,
    /// The program that asked.
    pub agent: Option<String>,
    /// The conversation.
    pub session: String,
    /// Where it stands.
    pub state: State,
    /// When it stops waiting.
    pub expires_ms: i64,
    /// What the person wrote with their answer.
    pub note: Option<String>,
    /// The action.
    pub card: Card,
    /// If the action proposes a plan, the plan.
    pub plan: Option<Plan>,
}

/// Where a request stands. It can be answered in any state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// In the queue.
    Waiting,
    /// Denied or asked about at the time, and not in the queue.
    Unanswered,
    /// It waited for `ttl_minutes`.
    Expired,
    /// The agent no longer wants it.
    Withdrawn,
    /// By the person.
    Allowed,
    /// By the person.
    Denied,
    /// The person took back what they had allowed.
    Revoked,
}

/// What an answer would bind, which is never shown.
#[derive(Serialize, Deserialize)]
pub(super) struct Bindings {
    pub action: Terms,
    pub kind: Option<Kind>,
    /// One for each item of a plan.
    pub items: Vec<Terms>,
    pub grant_ms: i64,
}

/// A request that is ready to be filed.
pub(crate) struct Offer<'a> {
    request: &'a Request,
    fingerprint: String,
    bindings: Bindings,
    shown: String,
    ttl_ms: i64,
}

impl State {
    /// Its name for people.
    pub fn name(self, language: Language) -> String {
        let chinese = match self {
            Self::Waiting => "等待中",
            Self::Unanswered => "未答复",
            Self::Expired => "已过期",
            Self::Withdrawn => "已撤回",
            Self::Allowed => "已允许",
            Self::Denied => "已拒绝",
            Self::Revoked => "已撤销",
        };
        language.pick(self.to_string(), chinese.into())
    }
}

impl<'a> Offer<'a> {
    /// Does the slow part, before the store's write lock is taken.
    pub fn new(
        case: &'a Case,
        profile: &Profile,
        risk: Option<Risk>,
        reserved_by: Option<&str>,
        proposal: Option<&Proposal>,
    ) -> Option<Self> {
        let analysis = case.analysis().filter(|_| case.request.session.is_some())?;
        let kind = Kind::of(case, analysis, profile.approve_by_rule, reserved_by);
        let kind = kind.filter(|_| risk < Some(Risk::High) && proposal.is_none());
        let mut card = Card { risk, kind: kind.as_ref().map(Kind::label), ..Card::of(case, analysis) };
        card.findings.retain(|_| proposal.is_none());
        let bindings = Bindings {
            action: Terms::of(case, analysis),
            kind,
            items: proposal.map(|proposal| proposal.terms.clone()).unwrap_or_default(),
            grant_ms: MINUTE_MS * profile.grant_minutes as i64,
        };
        let shown = json!({"card": card, "plan": proposal.map(|proposal| &proposal.plan)}).to_string();
        (shown.len() <= MAX_SHOWN_BYTES).then(|| Self {
            request: &case.request,
            fingerprint: fingerprint(case, &case.request.action),
            bindings,
            shown,
            ttl_ms: MINUTE_MS * profile.ttl_minutes as i64,
        })
    }

    /// The id under which this very request already waits. If the disk has changed its meaning
    /// since, the old one is withdrawn.
    pub fn twin(&self, tables: &Tables, analysis: &Analysis) -> Result<Option<Id>> {
        let Some(id) = waiting_id(tables, self.request, &self.fingerprint)? else { return Ok(None) };
        if bindings(tables, id)?
            .is_some_and(|old| old.action.hold_for(analysis) && json!(old.items) == json!(self.bindings.items))
        {
            return Ok(Some(id));
        }
        set_state(tables, id, State::Withdrawn).map(|()| None)
    }

    pub fn file(&self, tables: &Tables, id: Id, decision: &Decision) -> Result<()> {
        let state = if decision.outcome == Outcome::Pending { State::Waiting } else { State::Unanswered };
        let (said, terms) = (said(self.request), json!(self.bindings).to_string());
        let expires_ms = now_ms() + self.ttl_ms;
        let row = params![
            id.0,
            self.request.session,
            said,
            self.fingerprint,
            state.to_string(),
            expires_ms,
            terms,
            self.shown
        ];
        tables.change("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, NULL, ?, ?)", row).map(drop)
    }
}

/// Whether the queue takes a request. If not, the person is asked the ordinary way.
pub(crate) fn has_room(tables: &Tables, case: &Case, profile: &Profile) -> Result<bool> {
    let request = &case.request;
    if request.session.is_none()
        || profile.exclude_tools.iter().any(|tool| tool.trim().eq_ignore_ascii_case(&request.action.tool))
    {
        return Ok(false);
    }
    let is_watched = tables.first::<u8>("SELECT 1 FROM inboxes WHERE until_ms > ?", [now_ms()])?.is_some();
    let waiting =
        tables.first("SELECT count(*) FROM requests WHERE state = 'waiting' AND expires_ms > ?", [now_ms()])?;
    Ok(is_watched
        || !profile.require_live_client && waiting < Some(profile.soft_cap_away)
        || waiting_id(tables, request, &fingerprint(case, &request.action))?.is_some())
}

fn waiting_id(tables: &Tables, request: &Request, fingerprint: &str) -> Result<Option<Id>> {
    let query =
        "SELECT id FROM requests WHERE session = ? AND fingerprint = ? AND state = 'waiting' AND expires_ms > ?";
    tables.first(query, params![request.session, fingerprint, now_ms()])
}

/// Changes whenever the person says something new.
pub(super) fn said(request: &Request) -> String {
    digest(json!(request.last_said()))
}

pub(super) fn bindings(tables: &Tables, id: Id) -> Result<Option<Bindings>> {
    tables.first("SELECT terms AS terms_json FROM requests WHERE id = ?", [id.0])
}

pub(super) fn set_state(tables: &Tables, id: Id, state: State) -> Result<()> {
    tables.change("UPDATE requests SET state = ? WHERE id = ?", params![state.to_string(), id.0]).map(drop)
}

pub(super) fn find(tables: &Tables, id: Id) -> Result<Option<Filed>> {
    tables.first(&format!("{FILED} WHERE id = ?2"), [now_ms(), id.0])
}

pub(super) fn waiting(tables: &Tables, session: Option<&str>) -> Result<Vec<Filed>> {
    let condition = "state = 'waiting' AND expires_ms > ?1 AND (?2 IS NULL OR requests.session = ?2)";
    let mut waiting: Vec<Filed> = tables.all(&format!("{FILED} WHERE {condition}"), params![now_ms(), session])?;
    // Left to SQLite, the order would make it walk every request and not the index of waiting ones.
    waiting.sort_by_key(|filed| filed.id);
    Ok(waiting)
}

impl Approvals<'_> {
    /// What waits, the oldest first: in one conversation, or in all.
    pub fn waiting(&self, session: Option<&str>) -> std::result::Result<Vec<Filed>, StoreError> {
        self.store.read(|tables| waiting(tables, session))
    }

    /// The request with this id, unless it cannot be answered or has been pruned.
    pub fn find(&self, id: Id) -> std::result::Result<Option<Filed>, StoreError> {
        self.store.read(|tables| find(tables, id))
    }

    /// Takes a conversation's own request out of the queue, if it still waits. Returns it as it now stands.
    pub fn withdraw(&self, session: &str, id: Id) -> std::result::Result<Option<Filed>, StoreError> {
        self.store.write(|tables| match find(tables, id)?.filter(|filed| filed.session == session) {
            Some(Filed { state: State::Waiting, .. }) => {
                set_state(tables, id, State::Withdrawn).and_then(|()| find(tables, id))
            }
            other => Ok(other),
        })
    }

    /// Says that the person is watching the queue for this much longer.
    pub fn attend(&self, time: std::time::Duration) -> std::result::Result<(), StoreError> {
        let row = [std::process::id().into(), now_ms() + time.as_millis() as i64];
        self.store.write(|tables| {
            tables.change("DELETE FROM inboxes WHERE until_ms < ?", [now_ms()])?;
            tables.change("REPLACE INTO inboxes VALUES (?, ?)", row).map(drop)
        })
    }
}
