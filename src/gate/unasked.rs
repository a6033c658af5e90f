//! Actions that a host runs without asking: which of them the gate must see, and which a plan waits for.

use std::sync::Arc;
use std::time::Instant;

use super::ruling::Ruling;
use super::{Gate, Spent, by_rule};
use crate::approvals::grants;
use crate::case::Case;
use crate::failure::Failure;
use crate::store::StoreError;
use crate::{Decision, Request, Risk};

impl Gate {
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
        let _ = self.count_for_plan(&self.case(request), Instant::now()).await;
    }

    pub(super) fn has_plan(&self, request: &Request) -> Result<bool, StoreError> {
        let Some(session) = &request.session else { return Ok(false) };
        self.store.read(|tables| grants::has_plan(tables, session, &request.turn_name()))
    }

    /// An action that needs no approval may still be an item for which the rest of a plan waits.
    /// If this fails, the rest takes the ordinary route.
    pub(super) async fn count_for_plan(&self, case: &Arc<Case>, began: Instant) -> Result<Option<Decision>, Failure> {
        if !self.has_plan(&case.request)? {
            return Ok(None);
        }
        let mut spent = Spent::default();
        let answered = self.persons_answer(case, case.analyze().await?, None, &mut spent)?;
        if let Some((by, item)) = spent.declared.take() {
            self.store.write(|tables| grants::spend(tables, case.request.session.as_deref(), by, &item))?;
        }
        Ok(answered
            .filter(|ruling| matches!(ruling, Ruling::Granted { .. }))
            .map(|ruling| self.record(case, &ruling, spent, began)))
    }
}
