//! The gate as the runner uses it. A tool runs only with a [`Permit`], and only this module makes one.

use std::sync::Arc;
use std::time::Instant;

use super::Gate;
use crate::case::Case;
use crate::rules::{Analysis, Concern};
use crate::{Action, DecidedBy, Decision, Request};

/// Leave to run one action, one time.
pub(crate) struct Permit {
    case: Arc<Case>,
    decision: Option<Decision>,
}

#[must_use]
pub(crate) enum Admission {
    Permitted(Permit),
    Refused(Decision),
}

impl Permit {
    pub fn action(&self) -> &Action {
        &self.case.request.action
    }

    pub fn analysis(&self) -> Option<&Analysis> {
        self.case.analysis()
    }

    pub fn only_reads(&self) -> bool {
        self.analysis().is_some_and(|analysis| analysis.effects.iter().all(|effect| effect.concern == Concern::Reads))
    }

    /// Whether it is a query of git's that only a rule has judged.
    pub fn is_unreviewed_git_query(&self) -> bool {
        let runs_git = self.analysis().is_some_and(|analysis| !analysis.repositories.is_empty());
        runs_git && self.only_reads() && self.decision().is_some_and(|decision| decision.decided_by == DecidedBy::Rules)
    }

    /// `None` for an action that the sandbox answers for.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }
}

impl Gate {
    /// Lets an action pass if the sandbox contains it and the gate need not see it. Decides any other.
    pub(crate) async fn admit(&self, request: Request, is_contained: impl FnOnce(&Analysis) -> bool) -> Admission {
        let (began, case) = (Instant::now(), self.case(request));
        let decision = match case.analyze().await.is_ok_and(is_contained) && !self.must_see_case(&case).await {
            true => self.count_for_plan(&case, began).await.unwrap_or_default(),
            false => Some(self.decide_case(&case, began).await),
        };
        match decision {
            Some(decision) if !decision.is_allowed() => Admission::Refused(decision),
            decision => Admission::Permitted(Permit { case, decision }),
        }
    }
}
