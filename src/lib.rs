//! Assent answers a coding agent's permission requests in place of the person.
//!
//! A [`Gate`] turns a [`Request`] into a [`Decision`]. Rules settle what can be proved, an isolated
//! read-only reviewer [`model`] judges the rest, and every failure is a denial.
//!
//! ```
//! use assent::{Action, Gate, Request, Store, config::Profile};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! let gate = Gate::new(Profile::default(), Store::in_memory()); // or Gate::open(), for the user's config
//! let request = Request::new(Action::bash("git push origin main")).with_user("Fix the typo.");
//! let decision = gate.decide(request).await;
//! assert!(!decision.is_allowed()); // this gate has no model, so it fails closed
//! println!("{}", decision.rationale);
//! # });
//! ```

#[cfg(all(feature = "cli", not(unix)))]
compile_error!("the command line needs a Unix system; for the library alone, set `default-features = false`");

mod agent;
pub mod approvals;
#[cfg(feature = "cli")]
mod bounded;
mod case;
mod choice;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod config;
mod decision;
#[cfg(feature = "cli")]
mod eval;
mod failure;
mod gate;
#[cfg(feature = "cli")]
mod hosts;
mod id;
#[cfg(feature = "cli")]
mod inbox;
mod json;
mod language;
pub mod model;
mod pattern;
mod place;
mod private;
mod redact;
mod request;
mod review;
pub mod rules;
#[cfg(feature = "cli")]
mod runner;
mod store;
mod text;
mod tools;

pub use decision::{Authorization, DecidedBy, Decision, Outcome, Risk, Usage};
pub use gate::Gate;
pub use id::Id;
pub use language::{Language, Wording};
pub use redact::Redactor;
pub use request::{Action, Entry, Instruction, Request, Reserved};
pub use store::{Store, StoreError};
pub use text::visible;
