//! The page's templates, and what each is given.

use std::fmt::{self, Write};

use askama::Template;
use askama::filters::{Escaper, Html};

use super::chart::Bar;
use crate::approvals::story::Story;
use crate::approvals::{Filed, Grant, Grantable, Item, Point, State, Voice};
use crate::store::history::{Conversation, Logged};
use crate::store::stats::Stats;
use crate::text::{clip, is_invisible};
use crate::{Language, Outcome, Risk};

/// Escapes all that a template prints, and shows each invisible character by its number.
#[derive(Clone, Copy)]
pub(crate) struct Marked;

impl Escaper for Marked {
    fn write_escaped_str<W: Write>(&self, mut out: W, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match is_invisible(c) && c != '\n' && c != '\t' {
            true => write!(out, "<mark>U+{:04X}</mark>", u32::from(c)),
            false => Html.write_escaped_char(&mut out, c),
        })
    }
}

#[derive(Template)]
#[template(path = "shell.html")]
pub(super) struct Shell {
    pub language: Language,
}

#[derive(Template)]
#[template(path = "card.html")]
pub(super) struct Card<'a> {
    pub filed: &'a Filed,
    pub language: Language,
}

#[derive(Template)]
#[template(path = "sidebar.html")]
pub(super) struct Sidebar {
    /// Each with the number of its requests that wait.
    pub conversations: Vec<(usize, Conversation)>,
    pub grants: Vec<Grant>,
    pub language: Language,
}

#[derive(Template)]
#[template(path = "rows.html")]
pub(super) struct Rows<'a> {
    pub rows: &'a [Logged],
    pub has_more: bool,
    pub language: Language,
}

#[derive(Template)]
#[template(path = "story.html")]
pub(super) struct Whole {
    pub story: Story,
    pub language: Language,
}

#[derive(Template)]
#[template(path = "stats.html")]
pub(super) struct Summary {
    pub stats: Stats,
    pub bars: Vec<Bar>,
    pub language: Language,
}

/// The latest conversations, and any other that waits.
pub(super) fn conversations(mut latest: Vec<Conversation>, waiting: &[Filed]) -> Vec<(usize, Conversation)> {
    for Filed { session, agent, card, .. } in waiting {
        if latest.iter().all(|known| known.session != *session) {
            latest.push(Conversation { session: session.clone(), agent: agent.clone(), cwd: Some(card.cwd.clone()) });
        }
    }
    let count = |session: &str| waiting.iter().filter(|filed| filed.session == session).count();
    latest.into_iter().map(|conversation| (count(&conversation.session), conversation)).collect()
}

/// Whether a plan's item says more than its row, so that it must not be approved folded.
fn needs_reading(item: &Item) -> bool {
    let has_more = Point::of(&item.card.action, Language::English).iter().any(|point| point.voice == Voice::Argument);
    has_more || item.uses > 1 || item.grantable != Grantable::Yes
}

/// A folder's own name.
fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn one_line(text: &str) -> String {
    clip(text, 300).replace('\n', " ⏎ ")
}
