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

pub(super) fn rule_on(assessment: Assessment) -> Ruling {
    match (assessment.outcome, breach(assessment.risk(), assessment.authorization())) {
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
