//! Telling the agent what the person answered. News is the host's word, never the person's message,
//! and it allows nothing: only a grant does.

use rusqlite::{Result, params};
use serde::Deserialize;

use super::{Approvals, Choice, Filed, grants};
use crate::Id;
use crate::store::{StoreError, Tables};
use crate::text::{clip, visible};

const MAX_SUMMARY_BYTES: usize = 200;

#[derive(Deserialize)]
struct News {
    request: Id,
    text: String,
}

/// A later answer to the same request replaces news that has not gone out.
pub(super) fn post(tables: &Tables, filed: &Filed, choice: Choice, items: &[String]) -> Result<()> {
    let (language, subject) = (filed.card.language, subject(filed));
    let kind = filed.card.kind.as_ref().map_or("", |kind| kind.get(language));
    let others = filed.plan.iter().flat_map(|plan| &plan.items).map(|item| item.id.as_str());
    let others = others.filter(|id| !items.iter().any(|granted| granted == id)).collect::<Vec<_>>().join(", ");
    let items = items.join(", ");
    let mut text = match choice {
        Choice::Once => language.pick(
            format!("The person allowed {subject} once. It has not run: if it is still needed, make exactly the same call again now."),
            format!("用户已允许 {subject} 执行一次。它尚未执行：如仍有需要，请立即原样重新调用。"),
        ),
        Choice::Kind => language.pick(
            format!("The person allowed {subject}, and for this conversation its kind: {kind}. It has not run: if it is still needed, make the call again."),
            format!("用户已允许 {subject}，并在本次对话中允许同类操作：{kind}。它尚未执行：如仍有需要，请重新调用。"),
        ),
        Choice::Plan => language.pick(
            format!("The person approved these items of {subject}: {items}. None has run. Make each call in this turn, in order, exactly as you declared it."),
            format!("用户已批准 {subject} 中的以下各项：{items}。它们均未执行。请在本轮内按顺序、严格按声明的参数逐项调用。"),
        ),
        Choice::Deny => language.pick(
            format!("The person denied {subject}. Do not retry it or work around it."),
            format!("用户已拒绝 {subject}。请勿重试或绕过。"),
        ),
        Choice::Revoke => language.pick(
            format!("The person took back their approval of {subject}."),
            format!("用户已撤销对 {subject} 的批准。"),
        ),
    };
    if choice == Choice::Plan && !others.is_empty() {
        text += &language.pick(format!(" Not granted: {others}."), format!("未获批准：{others}。"));
    }
    if let Some(note) = &filed.note {
        text += &language.pick(format!(" Their note: {note}"), format!("用户备注：{note}"));
    }
    tables.change("REPLACE INTO news VALUES (?, ?, ?)", params![filed.id.0, filed.session, text]).map(drop)
}

pub(super) fn subject(filed: &Filed) -> String {
    format!("#{} (`{}`)", filed.id, visible(&clip(&filed.card.summary(), MAX_SUMMARY_BYTES)))
}

impl Approvals<'_> {
    /// Whether a conversation has news.
    pub fn has_news(&self, session: &str) -> std::result::Result<bool, StoreError> {
        Ok(self.store.read(|tables| tables.first::<u8>("SELECT 1 FROM news WHERE session = ?", [session]))?.is_some())
    }

    /// What the conversation's agent has not yet been told, in one text. It is given once. `turn` is
    /// the turn in which the agent will hear it, and so the one for which approved plans hold.
    pub fn take_news(&self, session: &str, turn: Option<&str>) -> std::result::Result<Option<String>, StoreError> {
        if !self.has_news(session)? {
            return Ok(None);
        }
        self.store.write(|tables| {
            turn.map(|turn| grants::begin_plans(tables, session, turn)).transpose()?;
            let mut news: Vec<News> =
                tables.all("DELETE FROM news WHERE session = ? RETURNING request, text", [session])?;
            news.sort_by_key(|news| news.request);
            let lines: Vec<String> = news.into_iter().map(|news| format!("[Assent] {}", news.text)).collect();
            Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
        })
    }

    /// The same for one request, whose agent is waiting for the answer.
    #[cfg(feature = "cli")]
    pub(crate) fn take_news_of(
        &self,
        id: Id,
        session: &str,
        turn: &str,
    ) -> std::result::Result<Option<String>, StoreError> {
        self.store.write(|tables| {
            grants::begin_plans(tables, session, turn)?;
            tables.first("DELETE FROM news WHERE request = ? RETURNING text", [id.0])
        })
    }

    /// Binds approved plans to the turn in which the agent hears of them, for a host that learns it late.
    #[cfg(feature = "cli")]
    pub(crate) fn begin_plans(&self, session: &str, turn: &str) -> std::result::Result<(), StoreError> {
        self.store.write(|tables| grants::begin_plans(tables, session, turn))
    }

    /// Whether the end of this turn would void part of a plan.
    #[cfg(feature = "cli")]
    pub(crate) fn is_under_plan(&self, session: &str, turn: &str) -> std::result::Result<bool, StoreError> {
        let query = "SELECT 1 FROM grants WHERE session = ? AND turn = ? AND used < uses";
        Ok(self.store.read(|tables| tables.first::<u8>(query, [session, turn]))?.is_some())
    }

    /// The conversations that have news.
    #[cfg(feature = "cli")]
    pub(crate) fn sessions_with_news(&self) -> std::result::Result<Vec<String>, StoreError> {
        self.store.read(|tables| tables.all("SELECT DISTINCT session FROM news", []))
    }
}
