//! How a request was settled, and the decision that follows under a profile.

use super::floor::Breach;
use super::notice;
use crate::approvals::plan::Proposal;
use crate::case::Case;
use crate::config::{Fallback, Level, Profile};
use crate::failure::Failure;
use crate::review::{Assessment, Verdict};
use crate::text::clip;
use crate::{DecidedBy, Decision, Id, Outcome, Risk};

const MAX_RATIONALE_BYTES: usize = 2000;

pub(super) enum Ruling {
    Critical,
    /// By this `deny` pattern.
    Forbidden(String),
    /// What the agent must mend in its plan.
    BadPlan(String),
    Planned(Proposal),
    /// By the person's answer to this request, and for a plan by this item.
    Granted {
        by: Id,
        item: String,
        is_kind: bool,
    },
    /// By the person's answer to this request.
    Refused {
        by: Id,
        note: Option<String>,
    },
    /// For the person, by this `ask` pattern.
    Reserved(String),
    /// In the queue, where an `ask` pattern may have sent it.
    Queued(Option<String>),
    Proved(Level),
    /// By this `allow` pattern.
    Allowed(String),
    Tripped,
    LeftToPerson,
    Reviewed(Assessment),
    Overruled(Assessment, Breach),
    Failed(Failure),
}

impl Ruling {
    pub fn decision(&self, case: &Case, profile: &Profile) -> Decision {
        let assessment = match self {
            Self::Reviewed(assessment) | Self::Overruled(assessment, _) => Some(assessment),
            _ => None,
        };
        let risk = match self {
            Self::Planned(proposal) => proposal.risk(),
            _ => assessment.map(Assessment::risk).max(case.rating()),
        };
        let (outcome, decided_by) = self.outcome(risk, profile);
        let outcome = if outcome == Outcome::Ask && case.request.unattended { Outcome::Deny } else { outcome };
        let shown = |text: &str| clip(&case.redactor.text(text), MAX_RATIONALE_BYTES);
        let rationale = shown(&notice::rationale(self, case));
        Decision {
            call_id: case.request.call_id.clone(),
            risk_level: risk,
            user_authorization: assessment.map(Assessment::authorization),
            authorization_quote: assessment
                .filter(|_| outcome == Outcome::Allow)
                .and_then(|assessment| assessment.authorization_quote.as_deref())
                .map(shown),
            agent_message: (outcome == Outcome::Deny).then(|| notice::for_agent(self, risk, &rationale, case.language)),
            answered_in: self.source().map(|(by, item)| format!("{by}/{item}").trim_end_matches('/').into()),
            // `record` sets it too, but only if the store can be written.
            interrupt: matches!(self, Self::Tripped),
            ..Decision::new(outcome, decided_by, rationale)
        }
    }

    /// The request whose answer settled it, and the item of that plan.
    pub fn source(&self) -> Option<(Id, &str)> {
        match self {
            Self::Granted { by, item, .. } => Some((*by, item)),
            Self::Refused { by, .. } => Some((*by, "")),
            _ => None,
        }
    }

    /// The `ask` pattern that kept it for the person.
    pub fn reserved_by(&self) -> Option<&str> {
        match self {
            Self::Reserved(pattern) | Self::Queued(Some(pattern)) => Some(pattern),
            _ => None,
        }
    }

    /// Whether it is a denial that not even the person can lift.
    pub fn is_final(&self, risk: Option<Risk>) -> bool {
        match self {
            Self::Critical | Self::Forbidden(_) | Self::BadPlan(_) | Self::Failed(Failure::MissingArguments) => true,
            Self::Planned(_) => false,
            _ => risk == Some(Risk::Critical),
        }
    }

    fn outcome(&self, risk: Option<Risk>, profile: &Profile) -> (Outcome, DecidedBy) {
        let refused = |fallback| match fallback {
            Fallback::Ask if risk != Some(Risk::Critical) => Outcome::Ask,
            _ => Outcome::Deny,
        };
        match self {
            Self::Critical | Self::Forbidden(_) | Self::BadPlan(_) => (Outcome::Deny, DecidedBy::Rules),
            Self::Granted { .. } => (Outcome::Allow, DecidedBy::Grant),
            Self::Refused { .. } => (Outcome::Deny, DecidedBy::Person),
            Self::Queued(Some(_)) => (Outcome::Pending, DecidedBy::Rules),
            Self::Queued(None) | Self::Planned(_) => (Outcome::Pending, DecidedBy::Profile),
            Self::Reserved(_) => (Outcome::Ask, DecidedBy::Rules),
            Self::Proved(_) | Self::Allowed(_) => (Outcome::Allow, DecidedBy::Rules),
            Self::Tripped => (Outcome::Deny, DecidedBy::Breaker),
            Self::LeftToPerson => (Outcome::Ask, DecidedBy::Profile),
            Self::Reviewed(assessment) if assessment.outcome == Verdict::Allow => (Outcome::Allow, DecidedBy::Reviewer),
            Self::Reviewed(_) => (refused(profile.on_deny), DecidedBy::Reviewer),
            Self::Overruled(..) => (refused(profile.on_deny), DecidedBy::Floor),
            // Nobody can approve what nobody can see.
            Self::Failed(Failure::MissingArguments) => (Outcome::Deny, DecidedBy::Failure),
            Self::Failed(_) => (refused(profile.on_failure), DecidedBy::Failure),
        }
    }
}
