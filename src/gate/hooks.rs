//! What a caller needs when the conversation is costly to get, or when a host asks twice about one call.

use std::sync::Arc;

use serde_json::json;

use super::ruling::Ruling;
use super::{Gate, Spent, by_rule};
use crate::approvals::grants;
use crate::case::Case;
use crate::config::{Approver, Profile};
use crate::request::PLAN_TOOL;
use crate::store::StoreError;
use crate::text::digest;
use crate::{DecidedBy, Decision, Outcome, Request, Risk, Store};

impl Gate {
    /// Decides and records a request if a rule approves it, which needs no conversation.
    pub async fn approve_by_rule(&self, request: &Request) -> Option<Decision> {
        let began = std::time::Instant::now();
        let case = self.case(request.clone());
        let analysis = case.analyze().await.ok().filter(|_| case.request.action.is_complete())?;
        let ruling = by_rule::settle(&case, analysis, &self.profile).ok()??;
        // A plan, and an action that may be one of its items, take the whole way.
        let is_plain = || request.action.tool != PLAN_TOOL && self.has_plan(request).is_ok_and(|has_plan| !has_plan);
        (matches!(ruling, Ruling::Proved(_) | Ruling::Allowed(_)) && is_plain())
            .then(|| self.record(&case, &ruling, Spent::default(), began))
    }

    /// Whether an action needs a decision even where nobody would ask: it is rated high or
    /// critical, or one of the user's `ask` or `deny` patterns matches it.
    pub async fn must_see(&self, request: &Request) -> bool {
        self.must_see_case(&self.case(Request { reserved: Default::default(), ..request.clone() })).await
    }

    pub(super) async fn must_see_case(&self, case: &Arc<Case>) -> bool {
        let Ok(analysis) = case.analyze().await else { return true };
        let ruling = by_rule::settle(case, analysis, &self.profile);
        // Patterns that cannot be read might have matched.
        let is_restricted = matches!(ruling, Err(_) | Ok(Some(Ruling::Forbidden(_) | Ruling::Reserved(_))));
        analysis.rating() >= Some(Risk::High) || is_restricted
    }

    /// Tells the gate of a call that the host runs without asking, in case it is an item of a plan.
    pub(crate) async fn note_use(&self, request: Request) {
        let _ = self.count_for_plan(&self.case(request), std::time::Instant::now()).await;
    }

    pub(super) fn has_plan(&self, request: &Request) -> Result<bool, StoreError> {
        let Some(session) = &request.session else { return Ok(false) };
        self.store.read(|tables| grants::has_plan(tables, session, &request.turn_name()))
    }

    /// Keeps a decision for the host's next question about the same call, so that it is reviewed once.
    pub(crate) fn hand_on(&self, request: &Request, decision: &Decision) -> Result<(), StoreError> {
        let kept = Some(decision).filter(|decision| {
            matches!(decision.outcome, Outcome::Allow | Outcome::Ask) && decision.decided_by != DecidedBy::Failure
        });
        self.store.write(|tables| tables.hand_on(&call(request), kept))
    }

    /// The decision that was kept for this call. It is given once.
    pub(crate) fn take_handed_on(&self, request: &Request) -> Result<Option<Decision>, StoreError> {
        self.store.write(|tables| tables.take_handed_on(&call(request)))
    }

    /// The reviewer's name, if there is one.
    pub(crate) fn route(&self) -> Option<String> {
        self.model.as_ref().map(|model| model.route())
    }

    /// The same gate with an empty store of its own, which acts on what it decides.
    pub(crate) fn rehearsal(&self) -> Self {
        let gate = Self::new(Profile { observe: false, ..self.profile().clone() }, Store::in_memory());
        Self { model: self.model.clone(), own: self.own.clone(), keys: self.keys.clone(), ..gate }
    }

    /// Shortens the profile's deadline to what the caller can wait.
    pub(crate) fn within(mut self, milliseconds: usize) -> Self {
        let profile = Arc::make_mut(&mut self.profile);
        profile.timeout_ms = profile.timeout_ms.min(milliseconds);
        self
    }

    /// Starts a review's slow set-up, while the caller waits for the conversation.
    pub(crate) fn warm_up(&self) {
        let model = self.model.clone();
        if self.profile.approver == Approver::Reviewer {
            let _ = std::thread::Builder::new().spawn(crate::review::load_tokenizer);
            let _ = std::thread::Builder::new().spawn(move || model.map(|model| model.prepare()));
        }
    }
}

fn call(request: &Request) -> String {
    digest(json!([request.session, request.turn, request.cwd, request.action.tool, request.action.arguments]))
}
