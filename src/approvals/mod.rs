//! The person's side: what waits for them, what they answer, and what their answers allow.
//!
//! The gate files an `Offer` for each decision that the person may answer. [`Approvals`] lists them
//! as [`Filed`] requests, each with a [`Card`] to show, and takes an [`Answer`]. An answer leaves
//! `grants`, bound by `terms` or by `kind`, and `news` for the agent. Nothing runs on an answer:
//! the agent tries again, and the gate finds the grant. A [`Plan`] is one request with many items.
//!
//! ```
//! use assent::approvals::{Answer, Choice};
//! use assent::{Action, Gate, Outcome, Request, Store, config::Config};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! let gate = Gate::new(Config::default().profile(Some("deferred"))?.clone(), Store::in_memory());
//! let request = Request { session: Some("s1".into()), ..Request::new(Action::bash("npm install left-pad")) };
//! assert_eq!(gate.decide(request.clone()).await.outcome, Outcome::Pending);
//!
//! let waiting = gate.approvals().waiting(None)?;
//! gate.approvals().answer(waiting[0].id, &Answer::new(Choice::Once))?;
//! assert!(gate.decide(request).await.is_allowed());
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```

mod answer;
mod card;
pub(crate) mod grants;
mod kind;
mod news;
pub(crate) mod plan;
pub(crate) mod queue;
#[cfg(feature = "cli")]
pub(crate) mod story;
mod terms;
#[cfg(feature = "cli")]
pub(crate) mod tools;

pub use answer::{Answer, AnswerError, Answered, Given, Via};
pub use card::{Card, Finding, Point, Voice};
pub use grants::Grant;
pub use plan::{Grantable, Item, Plan};
pub use queue::{Filed, State};
pub(crate) use terms::{Terms, fingerprint};

use crate::Store;
pub use crate::choice::Choice;

/// The requests, answers and grants in a store.
#[derive(Clone, Copy)]
pub struct Approvals<'a> {
    store: &'a Store,
}

impl<'a> Approvals<'a> {
    /// Whoever holds this can approve. Never let an agent's words reach [`Approvals::answer`].
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }
}
