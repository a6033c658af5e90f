//! `assent inbox`: one page, on loopback, where the person answers what waits.
//!
//! The `guard` admits only the person's own page. The `routes` read the store and take answers, and
//! the `views` render what they return, so that all foreign text is escaped in one place, [`Marked`].

mod chart;
mod guard;
mod routes;
mod views;

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::net::TcpListener;

use guard::Guard;
pub(crate) use views::Marked;

use crate::{Language, Store};

pub(crate) struct Inbox {
    guard: Guard,
    store: Store,
    /// A query that may read the whole ledger opens it again, so that it holds up no answer.
    store_file: PathBuf,
    /// Set by the config. Otherwise the browser's.
    language: Option<Language>,
}

impl Inbox {
    /// Listens on `port`, or with 0 on any that is free. The future serves for ever.
    pub async fn listen(
        port: u16,
        store_file: PathBuf,
        language: Option<Language>,
    ) -> io::Result<(Arc<Self>, impl Future<Output = io::Result<()>>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let guard = Guard::new(listener.local_addr()?)?;
        let inbox = Arc::new(Self { guard, store: Store::at(&store_file), store_file, language });
        Ok((inbox.clone(), axum::serve(listener, routes::router(inbox)).into_future()))
    }

    /// A link that opens the page once. It replaces any that has not been used.
    pub fn invite(&self) -> io::Result<String> {
        self.guard.invite()
    }
}
