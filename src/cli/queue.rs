//! `assent pending`, `approve`, `deny`, `grants` and `revoke`

use std::io::{Write, stdout};

use console::style;

use super::terminal::Terminal;
use super::{Result, card, open_store, print, prompt};
use crate::approvals::{Answer, Approvals, Choice, Filed, Via};
use crate::text::{clip, visible};
use crate::{Id, Language};

#[derive(clap::Args)]
pub(super) struct Listing {
    /// Only this conversation's
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print one JSON record a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Target {
    /// The request, such as A7
    id: Id,
    /// Refuse if the request is in any other conversation
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Approval {
    #[command(flatten)]
    target: Target,
    /// Allow this kind of action for the rest of the conversation
    #[arg(long)]
    kind: bool,
}

#[derive(clap::Args)]
pub(super) struct Denial {
    #[command(flatten)]
    target: Target,
    /// Words for the agent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
}

pub(super) fn pending(Listing { session, json }: Listing) -> Result {
    let (store, language) = open_store()?;
    let waiting = Approvals::new(&store).waiting(session.as_deref())?;
    if json {
        waiting.iter().try_for_each(print::json)?;
        return Ok(0.into());
    }
    for filed in &waiting {
        writeln!(stdout(), "{}", card::filed(filed, language.unwrap_or(filed.card.language)))?;
    }
    let closing = match waiting.last() {
        None => language.unwrap_or(Language::English).pick("Nothing waits for you.", "没有等待你处理的请求。"),
        Some(last) => language.unwrap_or(last.card.language).pick(
            "Answer with `assent approve ID` or `assent deny ID`, or open `assent inbox`.",
            "用 `assent approve ID` 或 `assent deny ID` 答复，或打开 `assent inbox`。",
        ),
    };
    writeln!(stdout(), "{}", style(closing).dim())?;
    Ok(0.into())
}

pub(super) fn approve(Approval { target, kind }: Approval) -> Result {
    let mut terminal = Terminal::open(None)
        .ok_or("only a person at a terminal can approve; run this in your own, or use `assent inbox`")?;
    answer(target, |filed, language| {
        if kind && filed.card.kind.is_none() {
            return Ok(Answer::new(Choice::Kind));
        }
        let yes = if kind { Choice::Kind } else { Choice::Once };
        prompt::ask(&mut terminal, filed, yes, language).ok_or("nothing was decided")
    })
}

pub(super) fn deny(Denial { target, note }: Denial) -> Result {
    answer(target, |_, _| Ok(Answer { note, ..Answer::new(Choice::Deny) }))
}

pub(super) fn revoke(target: Target) -> Result {
    answer(target, |_, _| Ok(Answer::new(Choice::Revoke)))
}

fn answer(
    Target { id, session }: Target,
    ask: impl FnOnce(&Filed, Language) -> std::result::Result<Answer, &'static str>,
) -> Result {
    let (store, language) = open_store()?;
    let approvals = Approvals::new(&store);
    let Some(filed) = approvals.find(id)? else {
        return Err(match store.decision(id)? {
            None => format!("there is no decision {id}"),
            Some(decision) => format!("{id} cannot be answered: {}", decision.why_final()),
        }
        .into());
    };
    let language = language.unwrap_or(filed.card.language);
    let answer = Answer { session, via: Via::Terminal, ..ask(&filed, language)? };
    writeln!(stdout(), "{}", approvals.answer(id, &answer)?.report(id, answer.choice, language))?;
    Ok(0.into())
}

pub(super) fn grants(Listing { session, json }: Listing) -> Result {
    let (store, language) = open_store()?;
    let language = language.unwrap_or(Language::English);
    let mut grants = Approvals::new(&store).grants()?;
    grants.retain(|grant| session.as_ref().is_none_or(|wanted| *wanted == grant.session));
    for grant in &grants {
        let (id, scope, covers) =
            (style(grant.id).bold(), grant.scope.name(language), clip(&grant.covers(language), 100));
        match json {
            true => print::json(grant)?,
            false => {
                writeln!(stdout(), "{id:6} {scope}: {}  {}", visible(&covers), style(visible(&grant.session)).dim())?
            }
        }
    }
    if grants.is_empty() && !json {
        writeln!(stdout(), "{}", language.pick("No grant stands.", "当前没有有效的授权。"))?;
    }
    Ok(0.into())
}
