//! The person's answer to a request, and what it sets in motion.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::grants::{self, Cover, Row};
use super::queue::{self, Bindings, Filed, State};
use super::{Approvals, Choice, Grantable, Plan, news};
use crate::store::{StoreError, Tables, now_ms};
use crate::text::clip;
use crate::{Id, Language, Redactor};

const MAX_NOTE_BYTES: usize = 2000;

/// What the person says to a request.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Answer {
    /// Yes, no, or how far.
    pub choice: Choice,
    /// With [`Choice::Plan`], the items that they approve.
    #[serde(default)]
    pub items: Vec<String>,
    /// Those of `items` that they confirmed a second time.
    #[serde(default)]
    pub confirmed: Vec<String>,
    /// For the agent.
    pub note: Option<String>,
    /// The conversation that they believe the request to be in.
    pub session: Option<String>,
    /// Where they answered.
    #[serde(skip)]
    pub via: Via,
}

/// Where the person answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Via {
    /// In a program that embeds Assent.
    #[default]
    Library,
    /// With `assent approve` or `assent deny`.
    Terminal,
    /// On the inbox page.
    Inbox,
    /// At the runner's prompt, while the agent waited.
    Prompt,
}

/// An answer as it was recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Given {
    /// When, in milliseconds since 1970.
    pub at_ms: i64,
    /// How far it went.
    pub choice: Choice,
    /// The items of a plan that it granted.
    pub items: Vec<String>,
    /// Where.
    pub via: Via,
}

/// What came of an answer.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Answered {
    /// False if this was their answer already.
    pub is_new: bool,
    /// Other waiting requests that the kind covers.
    pub cleared: Vec<Id>,
    /// Whether the action had already run under an earlier answer.
    pub was_used: bool,
}

/// Why an answer was not taken.
#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    /// It does not fit the request.
    #[error("{0}")]
    Refused(String),
    /// It could not be stored.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Answer {
    /// An answer with no note.
    pub fn new(choice: Choice) -> Self {
        Self { choice, items: Vec::new(), confirmed: Vec::new(), note: None, session: None, via: Via::Library }
    }
}

impl Answered {
    /// For the person who gave `choice` as their answer to `id`.
    pub fn report(&self, id: Id, choice: Choice, language: Language) -> String {
        let remark = match (self.is_new, choice) {
            (false, _) => language.pick("That was your answer already.", "你此前已作出同样的答复。"),
            (true, Choice::Deny | Choice::Revoke) if self.was_used => {
                language.pick("It has run already, under your earlier answer.", "它已按你此前的答复执行过。")
            }
            (true, Choice::Deny | Choice::Revoke) => language.pick("The agent will be told.", "智能体将收到通知。"),
            (true, _) => language.pick(
                "Nothing has run: the agent will be told to try again.",
                "尚未执行任何操作：智能体将收到通知并重试。",
            ),
        };
        let (ids, done) = ([&id].into_iter().chain(&self.cleared).map(Id::to_string), choice.name(language));
        let ids = ids.collect::<Vec<_>>().join(", ");
        language.pick(format!("{ids}: {done}. {remark}"), format!("{ids}：{done}。{remark}"))
    }
}

impl Approvals<'_> {
    /// Takes the person's answer, however late. The same answer twice is one answer.
    pub fn answer(&self, id: Id, answer: &Answer) -> Result<Answered, AnswerError> {
        let taken = self.store.write(|tables| {
            let Some((filed, bindings)) = queue::find(tables, id)?.zip(queue::bindings(tables, id)?) else {
                return Ok(Err(format!("{id} is not a request that can be answered")));
            };
            let mut own = grants::of_session(tables, &filed.session)?;
            own.retain(|row| row.request == id);
            match check(&filed, answer, !own.is_empty()) {
                Ok(items) => take(tables, &filed, bindings, &own, answer, &items).map(Ok),
                Err(problem) => Ok(Err(problem)),
            }
        });
        taken?.map_err(AnswerError::Refused)
    }

    /// Each answer that a request was given, the oldest first.
    pub fn answers(&self, id: Id) -> Result<Vec<Given>, StoreError> {
        self.store.read(|tables| given(tables, id))
    }
}

fn given(tables: &Tables, id: Id) -> rusqlite::Result<Vec<Given>> {
    tables.all("SELECT at_ms, choice, items AS items_json, via FROM answers WHERE request = ? ORDER BY id", [id.0])
}

/// Returns the items to grant, in the plan's order.
fn check(filed: &Filed, answer: &Answer, has_grant: bool) -> Result<Vec<String>, String> {
    let id = filed.id;
    match (answer.choice, &filed.plan) {
        _ if answer.session.as_ref().is_some_and(|named| *named != filed.session) => {
            Err(format!("{id} belongs to another conversation"))
        }
        (Choice::Revoke, _) if !has_grant && filed.state != State::Revoked => {
            Err(format!("{id} has no grant of its own; `assent grants` lists those that stand"))
        }
        (Choice::Plan, Some(plan)) => check_items(plan, answer),
        (Choice::Plan, None) => Err(format!("{id} is not a plan")),
        (Choice::Once | Choice::Kind, Some(_)) => Err(format!("{id} is a plan; name the items to approve")),
        (Choice::Kind, None) if filed.card.kind.is_none() => {
            Err(format!("{id} can only be allowed once: it is high risk, or its name does not say what it does"))
        }
        _ => Ok(Vec::new()),
    }
}

fn check_items(plan: &Plan, answer: &Answer) -> Result<Vec<String>, String> {
    for name in &answer.items {
        match plan.items.iter().find(|item| item.id == *name).map(|item| item.grantable) {
            None => return Err(format!("the plan has no item `{name}`")),
            Some(Grantable::Yes) => {}
            Some(Grantable::IfConfirmed) if answer.confirmed.contains(name) => {}
            Some(Grantable::IfConfirmed) => return Err(format!("`{name}` must be confirmed a second time")),
            Some(_) => return Err(format!("`{name}` cannot be granted with a plan")),
        }
    }
    let items: Vec<_> = plan.items.iter().map(|item| item.id.clone()).filter(|id| answer.items.contains(id)).collect();
    if items.is_empty() { Err("choose at least one item, or deny the plan".into()) } else { Ok(items) }
}

fn take(
    tables: &Tables,
    filed: &Filed,
    bindings: Bindings,
    own: &[Row],
    answer: &Answer,
    items: &[String],
) -> rusqlite::Result<Answered> {
    let was_used = own.iter().any(|row| row.used > 0);
    let has_lapsed = !was_used && own.iter().any(|row| row.expires_ms.is_some_and(|end| end <= now_ms()));
    let note = answer.note.as_deref().map(str::trim).filter(|note| !note.is_empty());
    let note =
        note.map(|note| clip(&Redactor::new([], Some(filed.card.workspace.as_ref())).words(note), MAX_NOTE_BYTES));
    let is_repeat =
        given(tables, filed.id)?.last().is_some_and(|last| last.choice == answer.choice && last.items == items);
    if is_repeat && !has_lapsed && (note.is_none() || note == filed.note) {
        return Ok(Answered { is_new: false, cleared: Vec::new(), was_used });
    }

    match (answer.choice, bindings.kind, &filed.plan) {
        (Choice::Once, ..) => {
            let expires_ms = Some(now_ms() + bindings.grant_ms);
            grants::set(tables, filed, "", &Cover::Once { terms: bindings.action }, Some(1), expires_ms)?;
        }
        (Choice::Kind, Some(kind), _) => grants::set(tables, filed, "", &Cover::Kind { kind }, None, None)?,
        (Choice::Plan, _, Some(plan)) => {
            for (item, terms) in plan.items.iter().zip(bindings.items) {
                let uses = if items.contains(&item.id) { item.uses } else { 0 };
                let cover = Cover::Plan { terms, after: item.depends_on.clone() };
                grants::set(tables, filed, &item.id, &cover, Some(uses), None)?;
            }
        }
        _ => grants::revoke(tables, filed)?,
    }
    record(tables, &Filed { note, ..filed.clone() }, answer, items)?;
    let cleared = if answer.choice == Choice::Kind { clear_kind(tables, &filed.session, answer)? } else { Vec::new() };
    Ok(Answered { is_new: true, cleared, was_used })
}

fn record(tables: &Tables, filed: &Filed, answer: &Answer, items: &[String]) -> rusqlite::Result<()> {
    let state = match answer.choice {
        Choice::Deny => State::Denied,
        Choice::Revoke => State::Revoked,
        Choice::Once | Choice::Kind | Choice::Plan => State::Allowed,
    };
    tables.change(
        "UPDATE requests SET state = ?, note = ? WHERE id = ?",
        params![state.to_string(), filed.note, filed.id.0],
    )?;
    let row =
        params![filed.id.0, now_ms(), answer.choice.to_string(), json!(items).to_string(), answer.via.to_string()];
    tables.change("INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?)", row)?;
    news::post(tables, filed, answer.choice, items)
}

fn clear_kind(tables: &Tables, session: &str, answer: &Answer) -> rusqlite::Result<Vec<Id>> {
    let granted = grants::of_session(tables, session)?;
    let mut cleared = Vec::new();
    for filed in queue::waiting(tables, Some(session))? {
        let kind = queue::bindings(tables, filed.id)?.and_then(|bindings| bindings.kind);
        if kind.is_some_and(|kind| kind.is_within(granted.iter().filter_map(Row::kind))) {
            record(tables, &filed, answer, &[])?;
            cleared.push(filed.id);
        }
    }
    Ok(cleared)
}
