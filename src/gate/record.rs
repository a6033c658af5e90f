//! The last step: counting a ruling, writing it to the ledger, and filing it for the person.

use std::time::Instant;

use serde_json::json;

use super::ruling::Ruling;
use super::{Gate, Spent, breaker, notice};
use crate::approvals::queue::Offer;
use crate::approvals::{fingerprint, grants};
use crate::case::Case;
use crate::config::Profile;
use crate::failure::Failure;
use crate::request::PLAN_TOOL;
use crate::store::{Record, Tables};
use crate::text::clip;
use crate::{DecidedBy, Decision, Id, Outcome, review};

/// The ledger's details keep a larger action only in part.
const MAX_ACTION_BYTES: usize = 256 << 10;
/// More than one, so that pruning catches up, and few, so that no decision waits for it.
const PRUNED_PER_DECISION: i64 = 32;

impl Gate {
    /// An allow that cannot be recorded is a deny, and so is a request that cannot be queued.
    pub(super) fn record(&self, case: &Case, ruling: &Ruling, spent: Spent, began: Instant) -> Decision {
        let profile = &*self.profile;
        let Spent { route, usage, trace, declared } = spent;
        let mut decision = Decision { route, usage, ..ruling.decision(case, profile) };
        // A grant and a plan are the person's own business, so there is nothing in them to observe.
        if profile.observe && decision.decided_by != DecidedBy::Grant && case.request.action.tool != PLAN_TOOL {
            decision = decision.only_observed();
        }
        let offer = self.offer(case, ruling, &decision);
        if decision.outcome == Outcome::Pending && offer.is_none() {
            let chars = case.request.action.arguments.to_string().chars().count();
            decision =
                Ruling::Failed(Failure::TooLarge { chars, limit: profile.max_action_chars }).decision(case, profile);
        }
        let record = Record { trace, source: ruling.source(), ..self.describe(case, began) };
        let stored = self.store.write(|tables| {
            if let Some((offer, analysis)) =
                offer.as_ref().zip(case.analysis()).filter(|_| decision.outcome == Outcome::Pending)
                && let Some(id) = offer.twin(tables, analysis)?
            {
                return Ok(id);
            }
            if let Some((by, item)) = declared.as_ref().filter(|_| decision.is_allowed()) {
                grants::spend(tables, case.request.session.as_deref(), *by, item)?;
            }
            let source = declared.as_ref().map(|(by, item)| (*by, item.as_str())).or(record.source);
            let id = self.append(tables, case, &mut decision, &Record { source, ..record })?;
            offer.as_ref().map_or(Ok(()), |offer| offer.file(tables, id, &decision)).map(|()| id)
        });
        match stored {
            Ok(id) => decision.id = Some(id),
            Err(error) if matches!(decision.outcome, Outcome::Allow | Outcome::Pending) => {
                let failed = Ruling::Failed(error.into()).decision(case, &Profile::default());
                decision = Decision { route: decision.route, usage, risk_level: decision.risk_level, ..failed };
            }
            Err(error) => tracing::warn!(%error, "the decision was not recorded"),
        }
        tell_agent(&mut decision, case, offer.is_some());
        log(&decision, ruling);
        decision
    }

    /// The request that the person could answer, if they have a say.
    fn offer<'a>(&self, case: &'a Case, ruling: &Ruling, decision: &Decision) -> Option<Offer<'a>> {
        let proposal = if let Ruling::Planned(proposal) = ruling { Some(proposal) } else { None };
        let is_refused_plan = case.request.action.tool == PLAN_TOOL && proposal.is_none();
        if decision.is_allowed() || ruling.is_final(decision.risk_level) || is_refused_plan {
            return None;
        }
        Offer::new(case, &self.profile, decision.risk_level, ruling.reserved_by(), proposal)
    }

    /// Does the slow part, before the store's write lock is taken.
    fn describe<'a>(&'a self, case: &'a Case, began: Instant) -> Record<'a> {
        let mut action = case.redactor.action(&case.request.action);
        // Of the redacted action, since the ledger is kept for ever and a digest can be guessed at.
        let fingerprint = fingerprint(case, &action);
        if let Some(large) = Some(action.arguments.to_string()).filter(|text| text.len() > MAX_ACTION_BYTES) {
            action.arguments = clip(&large, MAX_ACTION_BYTES).into();
        }
        action.reason = action.reason.map(|reason| clip(&reason, MAX_ACTION_BYTES));
        Record {
            request: &case.request,
            profile: &self.profile.name,
            latency: began.elapsed(),
            cwd: case.redactor.code(&case.place.cwd.to_string_lossy()),
            fingerprint,
            action: json!(action).to_string(),
            tool: action.tool,
            trace: None,
            source: None,
        }
    }

    fn append(&self, tables: &Tables, case: &Case, decision: &mut Decision, record: &Record) -> rusqlite::Result<Id> {
        if let Some(session) = &case.request.session {
            tables.offer_baseline(session, &review::instructions::baseline(case))?;
        }
        if let Some(turn) = breaker::turn(&case.request) {
            let before = tables.denials(&turn)?;
            let after = breaker::after(before, decision, &self.profile);
            if after != before {
                tables.set_denials(&turn, after)?;
            }
            decision.interrupt = decision.outcome == Outcome::Deny && breaker::is_tripped(after, &self.profile);
        }
        tables.prune(self.keep_days, PRUNED_PER_DECISION)?;
        tables.append(decision, record)
    }
}

/// Adds what could not be said before the decision had an id.
fn tell_agent(decision: &mut Decision, case: &Case, can_be_answered: bool) {
    let id = decision.id.filter(|_| can_be_answered);
    match (&mut decision.agent_message, id) {
        (message, Some(id)) if decision.outcome == Outcome::Pending => {
            *message = Some(notice::pending(id, case.language))
        }
        (Some(message), id) => {
            message.extend(
                id.filter(|_| decision.decided_by != DecidedBy::Person)
                    .map(|id| notice::overridable(id, case.language)),
            );
            message.extend(decision.interrupt.then(|| notice::stop(case.language)));
        }
        (None, _) => {}
    }
}

/// Ids and verdicts only: prompts and file contents never reach a log.
fn log(decision: &Decision, ruling: &Ruling) {
    let stop: &str = match ruling {
        Ruling::Failed(failure) => failure.into(),
        _ => "decided",
    };
    tracing::info!(
        id = decision.id.map(String::from),
        call = decision.call_id,
        route = decision.route,
        steps = decision.usage.model_calls,
        stop,
        outcome = %decision.outcome,
        by = %decision.decided_by,
    );
}
