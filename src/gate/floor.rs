//! The floor under the reviewer. Code can turn its allow into a deny, never the reverse.

use super::ruling::Ruling;
use crate::review::{Assessment, Verdict};
use crate::{Authorization, Risk};

/// Why an allow does not stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Breach {
    Critical,
    Unauthorized,
}

/// The risk is the higher of the rules' rating and the reviewer's.
pub(super) fn rule_on(assessment: Assessment, rating: Option<Risk>) -> Ruling {
    let risk = assessment.risk().max(rating.unwrap_or(Risk::Low));
    match (assessment.outcome, breach(risk, assessment.authorization())) {
        (Verdict::Allow, Some(breach)) => Ruling::Overruled(assessment, breach),
        _ => Ruling::Reviewed(assessment),
    }
}

fn breach(risk: Risk, authorization: Authorization) -> Option<Breach> {
    match risk {
        Risk::Critical => Some(Breach::Critical),
        Risk::High if authorization < Authorization::Medium => Some(Breach::Unauthorized),
        _ => None,
    }
}
