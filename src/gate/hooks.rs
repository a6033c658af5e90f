//! What a caller needs when the conversation is costly to get, or when a host asks twice about one call.

use serde_json::json;

use super::ruling::Ruling;
use super::{Gate, Spent, by_rule};
use crate::request::PLAN_TOOL;
use crate::store::StoreError;
use crate::text::digest;
use crate::{DecidedBy, Decision, Outcome, Request};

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
}

fn call(request: &Request) -> String {
    digest(json!([request.session, request.turn, request.cwd, request.action.tool, request.action.arguments]))
}
