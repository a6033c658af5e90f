//! What the page can ask for.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Inbox, chart, guard, views};
use crate::approvals::{Answer, Approvals, Via};
use crate::store::history::{Filter, Page};
use crate::text::{clip, digest, visible};
use crate::{Language, Outcome, Store};

const RECENT_ROWS: u32 = 8;
const PAGE_ROWS: u32 = 50;
const LOOK_INTERVAL: Duration = Duration::from_millis(150);
/// A page that waits for a change says this often that it is open, and gets an answer within ten such spells.
const LOOKS_PER_SPELL: usize = 12;
const ATTENDS_FOR: Duration = Duration::from_secs(5);

type Shared = State<Arc<Inbox>>;
type Reply<T> = Result<T, (StatusCode, String)>;

#[derive(Clone, Deserialize)]
struct Wanted {
    lang: Option<Language>,
    session: Option<String>,
    /// The revision that the page already shows.
    seen: Option<String>,
    search: Option<String>,
    outcome: Option<Outcome>,
    before: Option<String>,
}

pub(super) fn router(inbox: Arc<Inbox>) -> Router {
    let file =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/api/now", get(now))
        .route("/api/history", get(history))
        .route("/api/stats", get(stats))
        .route("/api/story/{id}", get(story))
        .route("/api/answer/{id}", post(answer))
        .route_layer(from_fn_with_state(inbox.clone(), guard::only_the_person))
        .route("/api/open", post(guard::accept_invitation))
        .route("/", get(shell))
        .route("/inbox.js", file("text/javascript; charset=utf-8", include_str!("page/inbox.js")))
        .route("/inbox.css", file("text/css; charset=utf-8", include_str!("page/inbox.css")))
        .route("/icon.svg", file("image/svg+xml", include_str!("page/icon.svg")))
        .layer(from_fn_with_state(inbox.clone(), guard::same_origin))
        .with_state(inbox)
}

impl Wanted {
    fn language(&self) -> Language {
        self.lang.unwrap_or(Language::English)
    }
}

/// The store may wait for a lock.
async fn blocking<T: Send + 'static>(
    inbox: &Arc<Inbox>,
    work: impl FnOnce(&Inbox) -> Result<T, Box<dyn Error>> + Send + 'static,
) -> Reply<T> {
    let inbox = inbox.clone();
    let done = tokio::task::spawn_blocking(move || work(&inbox).map_err(|error| visible(&error.to_string()))).await;
    done.map_err(|error| error.to_string()).flatten().map_err(|problem| (StatusCode::CONFLICT, problem))
}

async fn shell(State(inbox): Shared, Query(wanted): Query<Wanted>, headers: HeaderMap) -> Reply<Html<String>> {
    let reads_chinese = headers.get(header::ACCEPT_LANGUAGE).is_some_and(|tags| tags.as_bytes().starts_with(b"zh"));
    let language = wanted.lang.or(inbox.language).or(reads_chinese.then_some(Language::Chinese));
    blocking(&inbox, move |_| Ok(Html(views::Shell { language: language.unwrap_or(Language::English) }.render()?)))
        .await
}

/// Answers as soon as there is something that the page has not seen.
async fn now(State(inbox): Shared, Query(wanted): Query<Wanted>) -> Reply<Json<Value>> {
    for look in 0..10 * LOOKS_PER_SPELL {
        let wanted = wanted.clone();
        let changes = blocking(&inbox, move |inbox| {
            if look % LOOKS_PER_SPELL == 0 {
                // A store that cannot be written can still be shown.
                let _ = Approvals::new(&inbox.store).attend(ATTENDS_FOR);
            }
            changes(&inbox.store, &wanted)
        });
        match changes.await? {
            Some(changes) => return Ok(Json(changes)),
            None => tokio::time::sleep(LOOK_INTERVAL).await,
        }
    }
    Ok(Json(Value::Null))
}

fn changes(store: &Store, wanted: &Wanted) -> Result<Option<Value>, Box<dyn Error>> {
    let (approvals, language) = (Approvals::new(store), wanted.language());
    let (written, waiting, grants) = (store.revision()?, approvals.waiting(None)?, approvals.grants()?);
    // Requests and grants also lapse with time.
    let ids = waiting.iter().map(|filed| filed.id).chain(grants.iter().map(|grant| grant.id));
    let revision = digest(json!([written, ids.collect::<Vec<_>>()]));
    if wanted.seen.as_ref() == Some(&revision) {
        return Ok(None);
    }
    let mut cards = Vec::new();
    for filed in &waiting {
        let (html, summary) = (views::Card { filed, language }.render()?, visible(&clip(&filed.card.summary(), 200)));
        cards.push(json!({"id": filed.id, "session": filed.session, "summary": summary, "html": html}));
    }
    let conversations = views::conversations(store.conversations()?, &waiting);
    let mut recent = store.decisions(&Filter::default(), Page::Before(None), RECENT_ROWS + waiting.len() as u32)?;
    recent.retain(|row| waiting.iter().all(|filed| filed.id != row.id));
    recent.truncate(RECENT_ROWS as usize);
    Ok(Some(json!({
        "revision": revision,
        "cards": cards,
        "sidebar": views::Sidebar { conversations, grants, language }.render()?,
        "recent": views::Rows { rows: &recent, has_more: false, language }.render()?,
    })))
}

async fn history(State(inbox): Shared, Query(wanted): Query<Wanted>) -> Reply<Html<String>> {
    let (language, Wanted { session, search, outcome, before, .. }) = (wanted.language(), wanted);
    let filter = Filter { session, outcome, text: search, ..Filter::default() };
    blocking(&inbox, move |inbox| {
        let before = before.map(|id| id.parse()).transpose()?;
        let rows = Store::at(&inbox.store_file).decisions(&filter, Page::Before(before), PAGE_ROWS)?;
        Ok(Html(views::Rows { has_more: rows.len() == PAGE_ROWS as usize, rows: &rows, language }.render()?))
    })
    .await
}

async fn stats(State(inbox): Shared, Query(wanted): Query<Wanted>) -> Reply<Html<String>> {
    blocking(&inbox, move |inbox| {
        let first_day = chart::first_day()?;
        let stats = Store::at(&inbox.store_file).stats(first_day.timestamp().as_millisecond(), None)?;
        let bars = chart::bars(&stats, first_day.date());
        Ok(Html(views::Summary { stats, bars, language: wanted.language() }.render()?))
    })
    .await
}

async fn story(State(inbox): Shared, Path(id): Path<String>, Query(wanted): Query<Wanted>) -> Reply<Html<String>> {
    blocking(&inbox, move |inbox| {
        let story = Approvals::new(&inbox.store).story(id.parse()?)?.ok_or("there is no such decision")?;
        Ok(Html(views::Whole { story, language: wanted.language() }.render()?))
    })
    .await
}

async fn answer(
    State(inbox): Shared,
    Path(id): Path<String>,
    Query(wanted): Query<Wanted>,
    Json(answer): Json<Answer>,
) -> Reply<String> {
    blocking(&inbox, move |inbox| {
        let (id, answer) = (id.parse()?, Answer { via: Via::Inbox, ..answer });
        Ok(Approvals::new(&inbox.store).answer(id, &answer)?.report(id, answer.choice, wanted.language()))
    })
    .await
}
