//! The breaker stops an agent that keeps trying what it is denied.

use serde_json::json;

use crate::config::Profile;
use crate::store::Denials;
use crate::text::digest;
use crate::{DecidedBy, Decision, Outcome, Request};

/// Names the stretch over which denials are counted. A new turn, or a new message from the person,
/// gives a new name. A request with no session has none.
pub(super) fn turn(request: &Request) -> Option<String> {
    Some(digest(json!([request.session.as_ref()?, request.turn, request.last_said()])))
}

pub(super) fn is_tripped(denials: Denials, profile: &Profile) -> bool {
    denials.in_a_row as usize >= profile.max_consecutive_denials
        || denials.total as usize >= profile.max_denials_per_turn
}

/// An approval by rule leaves the run of denials, or an `ls` between tries would hide them.
pub(super) fn after(denials: Denials, decision: &Decision, profile: &Profile) -> Denials {
    match (decision.outcome, decision.decided_by) {
        // A review that was under way when the breaker tripped does not mend it.
        _ if is_tripped(denials, profile) => denials,
        (Outcome::Deny, _) => Denials { in_a_row: denials.in_a_row + 1, total: denials.total + 1 },
        (Outcome::Allow, DecidedBy::Reviewer | DecidedBy::Grant) => cleared(denials),
        _ => denials,
    }
}

pub(super) fn cleared(denials: Denials) -> Denials {
    Denials { in_a_row: 0, ..denials }
}

#[test]
fn an_allow_that_comes_after_the_breaker_has_tripped_does_not_mend_it() {
    let (profile, tripped) = (Profile::default(), Denials { in_a_row: 3, total: 3 });
    let late = Decision::new(Outcome::Allow, DecidedBy::Reviewer, String::new());
    assert!(is_tripped(after(tripped, &late, &profile), &profile));
}
