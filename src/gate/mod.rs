//! The one place where a request becomes a decision: [`Gate::decide`].
//!
//! Its steps, the first of which are in `by_rule`, give a `Ruling`. `floor` and `breaker` bound what
//! the reviewer and the agent can do, `notice` puts the result into words, and `record` stores it.

mod breaker;
mod by_rule;
mod floor;
#[cfg(feature = "cli")]
mod hooks;
mod notice;
#[cfg(feature = "cli")]
mod permit;
mod record;
mod ruling;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use serde_json::Value;

#[cfg(feature = "cli")]
pub(crate) use permit::{Admission, Permit};
use ruling::Ruling;

use crate::approvals::grants::{self, PlanItem, Standing};
use crate::approvals::plan::Proposal;
use crate::approvals::{Approvals, queue};
use crate::case::Case;
use crate::config::{Approver, Config, ConfigError, Fallback, Home, Profile};
use crate::failure::Failure;
use crate::model::{Conversation, HttpModel, Model, ModelError};
use crate::place::Place;
use crate::request::PLAN_TOOL;
use crate::rules::Analysis;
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
    /// A gate with no model, which reads no config.
    pub fn new(profile: Profile, store: Store) -> Self {
        let own = store.path().map(Into::into).into_iter().collect();
        Self {
            profile: Arc::new(profile),
            store,
            model: None,
            own,
            keys: Vec::new(),
            keep_days: crate::config::keep_days(),
        }
    }

    /// The gate that the user configured: their profile, model and store.
    pub fn open() -> Result<Self, ConfigError> {
        let home = Home::locate()?;
        Self::from_config(&Config::load(&home)?, &home, None)
    }

    /// The gate for a named profile of a config, or for its default one.
    pub fn from_config(config: &Config, home: &Home, profile: Option<&str>) -> Result<Self, ConfigError> {
        let profile = config.profile(profile)?;
        Ok(Self {
            model: HttpModel::reviewer(config, profile)?.map(|model| Arc::new(model) as _),
            own: home.folders(),
            keys: config.keys(),
            keep_days: config.keep_days,
            ..Self::new(profile.clone(), Store::at(home.store_file()))
        })
    }

    /// Reviews with this model instead.
    #[must_use]
    pub fn with_model(self, model: Arc<dyn Model>) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Also redacts these exact values, wherever they appear.
    #[must_use]
    pub fn with_keys(mut self, keys: impl IntoIterator<Item = String>) -> Self {
        self.keys.extend(keys);
        self
    }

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

    /// What the person has already said about the action. A grant is used up as it is found.
    fn persons_answer(
        &self,
        case: &Case,
        analysis: &Analysis,
        reserved_by: Option<&str>,
        spent: &mut Spent,
    ) -> Result<Option<Ruling>, StoreError> {
        let Some(session) = &case.request.session else { return Ok(None) };
        self.store.write(|tables| {
            grants::begin_plans(tables, session, &case.request.turn_name())?;
            let standing;
            (standing, spent.declared) = grants::standing(tables, case, analysis, &self.profile, reserved_by)?;
            Ok(match standing {
                Some(Standing::Granted { by, item, is_kind }) => {
                    grants::spend(tables, Some(session), by, &item)?;
                    Some(Ruling::Granted { by, item, is_kind })
                }
                Some(Standing::Denied { by, note }) => Some(Ruling::Refused { by, note }),
                None => None,
            })
        })
    }

    fn leave_to_person(&self, case: &Case, reserved_by: Option<String>) -> Result<Ruling, Failure> {
        let is_deferred = self.profile.approver == Approver::Queue;
        Ok(match is_deferred && self.store.read(|tables| queue::has_room(tables, case, &self.profile))? {
            true => Ruling::Queued(reserved_by),
            false => reserved_by.map_or(Ruling::LeftToPerson, Ruling::Reserved),
        })
    }

    async fn propose(&self, case: &Case) -> Result<Ruling, Failure> {
        if self.breaker_has_tripped(&case.request)? {
            return Ok(Ruling::Tripped);
        }
        let is_forbidden = |step: &Case, analysis: &Analysis| {
            Ok(matches!(by_rule::settle(step, analysis, &self.profile)?, Some(Ruling::Critical | Ruling::Forbidden(_))))
        };
        Ok(Proposal::judge(case, &self.profile, is_forbidden).await?.map_or_else(Ruling::BadPlan, Ruling::Planned))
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
