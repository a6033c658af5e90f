//! The one place where a request becomes a decision: [`Gate::decide`].
//!
//! Its steps, some of which are in `by_rule` and `person`, give a `Ruling`. `floor` and `breaker` bound what
//! the reviewer and the agent can do, `notice` puts the result into words, and `record` stores it.

mod breaker;
mod by_rule;
mod floor;
#[cfg(feature = "cli")]
mod hooks;
mod notice;
#[cfg(feature = "cli")]
mod permit;
mod person;
mod record;
mod ruling;
mod setup;
#[cfg(feature = "cli")]
mod unasked;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use serde_json::Value;

#[cfg(feature = "cli")]
pub(crate) use permit::{Admission, Permit};
use ruling::Ruling;

use crate::approvals::Approvals;
use crate::approvals::grants::PlanItem;
use crate::case::Case;
use crate::config::{Approver, Fallback, Profile};
use crate::failure::Failure;
use crate::model::{Conversation, Model, ModelError};
use crate::place::Place;
use crate::request::PLAN_TOOL;
use crate::store::{Baseline, Store, StoreError};
use crate::{DecidedBy, Decision, Language, Outcome, Redactor, Request, Usage, review};

/// Decides requests under one profile. Share it freely: decisions can run at the same time.
pub struct Gate {
    profile: Arc<Profile>,
    store: Store,
    model: Option<Arc<dyn Model>>,
    /// Assent's own folders and files.
    own: Vec<PathBuf>,
    /// The provider keys that this process holds.
    keys: Vec<String>,
    keep_days: usize,
}

/// What a review spent and left behind, whatever came of it.
#[derive(Default)]
struct Spent {
    route: Option<String>,
    usage: Usage,
    trace: Option<Value>,
    /// The item of a plan that the action is, though the plan does not grant it.
    declared: Option<PlanItem>,
}

impl Gate {
    /// The profile that it decides under.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The person's side of this gate's store.
    pub fn approvals(&self) -> Approvals<'_> {
        Approvals::new(&self.store)
    }

    /// Decides one request. Whatever goes wrong, the answer is a decision, and not an allow.
    ///
    /// To cancel, drop the future: the review stops, and nothing is recorded or counted.
    pub async fn decide(&self, request: Request) -> Decision {
        let began = Instant::now();
        let attempt = AssertUnwindSafe(async { self.decide_case(&self.case(request), began).await });
        attempt.catch_unwind().await.unwrap_or_else(|_| unrecorded(&Failure::Panicked, Fallback::Deny))
    }

    async fn decide_case(&self, case: &Arc<Case>, began: Instant) -> Decision {
        let mut spent = Spent::default();
        let ruling = AssertUnwindSafe(self.rule_on(case, &mut spent)).catch_unwind().await;
        let ruling = ruling.unwrap_or(Err(Failure::Panicked)).unwrap_or_else(Ruling::Failed);
        self.record(case, &ruling, spent, began)
    }

    async fn rule_on(&self, case: &Arc<Case>, spent: &mut Spent) -> Result<Ruling, Failure> {
        if !case.request.action.is_complete() {
            return Err(Failure::MissingArguments);
        }
        let analysis = case.analyze().await?;
        let by_rule = by_rule::settle(case, analysis, &self.profile);
        if let Ok(Some(denial @ (Ruling::Critical | Ruling::Forbidden(_)))) = by_rule {
            return Ok(denial);
        }
        let reserved_by = by_rule.as_ref().ok().and_then(Option::as_ref).and_then(Ruling::reserved_by);
        if let Some(answered) = self.persons_answer(case, analysis, reserved_by, spent)? {
            return Ok(answered);
        }
        match by_rule? {
            _ if case.request.action.tool == PLAN_TOOL => self.propose(case).await,
            Some(Ruling::Reserved(pattern)) => self.leave_to_person(case, Some(pattern)),
            Some(approval) => Ok(approval),
            None if self.breaker_has_tripped(&case.request)? => Ok(Ruling::Tripped),
            None if self.profile.approver != Approver::Reviewer => self.leave_to_person(case, None),
            None => Ok(floor::rule_on(self.review(case, spent).await?, case.rating())),
        }
    }

    /// Tells the gate that the person allowed a request at the host's own prompt, which clears the
    /// turn's run of denials.
    pub fn person_allowed(&self, request: &Request) -> Result<(), StoreError> {
        let Some(turn) = breaker::turn(request) else { return Ok(()) };
        self.store.write(|tables| tables.set_denials(&turn, breaker::cleared(tables.denials(&turn)?)))
    }

    /// What the reviewer would first be sent for a request. Nothing is sent or recorded.
    pub async fn preview(&self, request: Request) -> Result<Conversation, ModelError> {
        let case = self.case(request);
        let preview = async {
            review::check_size(&case, &self.profile)?;
            review::preview(&case, &self.profile, self.baseline(&case.request)?).await
        };
        preview.await.map_err(|failure| ModelError::new(notice::cause(&failure, case.language)))
    }

    /// The case with its analysis, and the decision if the rules alone make one. Nothing is recorded.
    #[cfg(feature = "cli")]
    pub(crate) async fn explain(&self, request: Request) -> Result<(Arc<Case>, Option<Decision>), String> {
        let case = self.case(request);
        let settle = async { by_rule::settle(&case, case.analyze().await?, &self.profile) };
        let ruling = settle.await.map_err(|failure| notice::cause(&failure, case.language))?;
        let decision = ruling.map(|ruling| ruling.decision(&case, &self.profile));
        Ok((case, decision))
    }

    /// Redacts as the gate does for this request.
    pub fn redactor(&self, request: &Request) -> Redactor {
        Redactor::new(self.keys.clone(), Place::of(request, &self.own).workspace.as_deref())
    }

    fn case(&self, request: Request) -> Arc<Case> {
        Arc::new(Case::new(request, &self.profile, &self.own, self.keys.clone()))
    }

    fn breaker_has_tripped(&self, request: &Request) -> Result<bool, StoreError> {
        let Some(turn) = breaker::turn(request) else { return Ok(false) };
        Ok(breaker::is_tripped(self.store.read(|tables| tables.denials(&turn))?, &self.profile))
    }

    fn baseline(&self, request: &Request) -> Result<Option<Baseline>, StoreError> {
        request.session.as_ref().map_or(Ok(None), |session| self.store.read(|tables| tables.baseline(session)))
    }

    async fn review(&self, case: &Arc<Case>, spent: &mut Spent) -> Result<review::Assessment, Failure> {
        review::check_size(case, &self.profile)?;
        let model = self.model.as_deref().ok_or(Failure::NoModel)?;
        let review = review::review(case, &self.profile, self.baseline(&case.request)?, model).await;
        (spent.route, spent.usage, spent.trace) = (Some(model.route()), review.usage, review.trace);
        review.assessment
    }
}

/// The answer to a failure that comes before there is a case to record.
pub(crate) fn unrecorded(failure: &Failure, fallback: Fallback) -> Decision {
    let outcome = if fallback == Fallback::Ask { Outcome::Ask } else { Outcome::Deny };
    let rationale = notice::failed(failure, Language::English);
    let agent_message =
        (outcome == Outcome::Deny).then(|| format!("{rationale} Tell the person, and do not work around this."));
    Decision { agent_message, ..Decision::new(outcome, DecidedBy::Failure, rationale) }
}
