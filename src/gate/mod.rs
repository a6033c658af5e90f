//! The one place where a request becomes a decision: [`Gate::decide`].
//!
//! Its steps, the first of which are in `by_rule`, give a `Ruling`. `floor` and `breaker` bound what the reviewer and the agent can do,
//! and `notice` puts the result into words.

mod breaker;
mod by_rule;
mod floor;
#[cfg(feature = "cli")]
mod hooks;
mod notice;
mod ruling;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use serde_json::Value;

use ruling::Ruling;

use crate::case::Case;
use crate::config::{Approver, Config, ConfigError, Fallback, Home, Profile};
use crate::failure::Failure;
use crate::model::{Conversation, HttpModel, Model, ModelError};
use crate::place::Place;
use crate::store::{Baseline, Record, Store, StoreError};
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
}

/// What a review spent and left behind, whatever came of it.
#[derive(Default)]
struct Spent {
    route: Option<String>,
    usage: Usage,
    trace: Option<Value>,
}

impl Gate {
    /// A gate with no model, which reads no config.
    pub fn new(profile: Profile, store: Store) -> Self {
        let own = store.path().map(Into::into).into_iter().collect();
        Self { profile: Arc::new(profile), store, model: None, own, keys: Vec::new() }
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

    /// Decides one request. Whatever goes wrong, the answer is a decision, and not an allow.
    ///
    /// To cancel, drop the future: the review stops, and nothing is recorded or counted.
    pub async fn decide(&self, request: Request) -> Decision {
        let began = Instant::now();
        let attempt = async {
            let case = self.case(request);
            let mut spent = Spent::default();
            let ruling = AssertUnwindSafe(self.rule_on(&case, &mut spent)).catch_unwind().await;
            let ruling = ruling.unwrap_or(Err(Failure::Panicked)).unwrap_or_else(Ruling::Failed);
            self.record(&case, &ruling, spent, began)
        };
        AssertUnwindSafe(attempt)
            .catch_unwind()
            .await
            .unwrap_or_else(|_| unrecorded(&Failure::Panicked, Fallback::Deny))
    }

    async fn rule_on(&self, case: &Arc<Case>, spent: &mut Spent) -> Result<Ruling, Failure> {
        if !case.request.action.is_complete() {
            return Err(Failure::MissingArguments);
        }
        if let Some(ruling) = by_rule::settle(case, case.analyze().await?, &self.profile)? {
            return Ok(ruling);
        }
        if self.breaker_has_tripped(&case.request)? {
            return Ok(Ruling::Tripped);
        }
        match self.profile.approver {
            Approver::Person => Ok(Ruling::LeftToPerson),
            Approver::Reviewer => Ok(floor::rule_on(self.review(case, spent).await?, case.rating())),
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
        *spent = Spent { route: Some(model.route()), usage: review.usage, trace: review.trace };
        review.assessment
    }

    /// Counts and stores a ruling. An allow that cannot be recorded is a deny.
    fn record(&self, case: &Case, ruling: &Ruling, spent: Spent, began: Instant) -> Decision {
        let profile = &*self.profile;
        let Spent { route, usage, trace } = spent;
        let mut decision = Decision { route, usage, ..ruling.decision(case, profile) };
        if profile.observe {
            decision = decision.only_observed();
        }
        let record = Record::new(case, &profile.name, began.elapsed(), trace);
        let stored = self.store.write(|tables| {
            if let Some(session) = &case.request.session {
                tables.offer_baseline(session, &review::instructions::baseline(case))?;
            }
            if let Some(turn) = breaker::turn(&case.request) {
                let before = tables.denials(&turn)?;
                let after = breaker::after(before, &decision, profile);
                if after != before {
                    tables.set_denials(&turn, after)?;
                }
                decision.interrupt = decision.outcome == Outcome::Deny && breaker::is_tripped(after, profile);
            }
            tables.append(&decision, &record)
        });
        match stored {
            Ok(id) => decision.id = Some(id),
            Err(error) if decision.is_allowed() => {
                let failed = Ruling::Failed(error.into()).decision(case, &Profile::default());
                decision = Decision { route: decision.route, usage, risk_level: decision.risk_level, ..failed };
            }
            Err(error) => tracing::warn!(%error, "the decision was not recorded"),
        }
        if let Some(message) = decision.agent_message.as_mut().filter(|_| decision.interrupt) {
            message.push_str(notice::stop(case.language));
        }
        log(&decision, ruling);
        decision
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

/// Ids and verdicts only: prompts and file contents never reach a log.
fn log(decision: &Decision, ruling: &Ruling) {
    let stop: &str = match ruling {
        Ruling::Failed(failure) => failure.into(),
        _ => "decided",
    };
    tracing::info!(
        id = decision.id,
        call = decision.call_id,
        route = decision.route,
        steps = decision.usage.model_calls,
        stop,
        outcome = %decision.outcome,
        by = %decision.decided_by,
    );
}
