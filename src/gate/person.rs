//! The steps that turn on the person: what they have answered, and what is left to them.

use super::ruling::Ruling;
use super::{Gate, Spent, by_rule};
use crate::approvals::grants::{self, Standing};
use crate::approvals::plan::Proposal;
use crate::approvals::queue;
use crate::case::Case;
use crate::config::Approver;
use crate::failure::Failure;
use crate::rules::Analysis;
use crate::store::StoreError;

impl Gate {
    /// What the person has already said about the action. A grant is used up as it is found.
    pub(super) fn persons_answer(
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

    pub(super) fn leave_to_person(&self, case: &Case, reserved_by: Option<String>) -> Result<Ruling, Failure> {
        let is_deferred = self.profile.approver == Approver::Queue;
        Ok(match is_deferred && self.store.read(|tables| queue::has_room(tables, case, &self.profile))? {
            true => Ruling::Queued(reserved_by),
            false => reserved_by.map_or(Ruling::LeftToPerson, Ruling::Reserved),
        })
    }

    pub(super) async fn propose(&self, case: &Case) -> Result<Ruling, Failure> {
        if self.breaker_has_tripped(&case.request)? {
            return Ok(Ruling::Tripped);
        }
        let is_forbidden = |step: &Case, analysis: &Analysis| {
            Ok(matches!(by_rule::settle(step, analysis, &self.profile)?, Some(Ruling::Critical | Ruling::Forbidden(_))))
        };
        Ok(Proposal::judge(case, &self.profile, is_forbidden).await?.map_or_else(Ruling::BadPlan, Ruling::Planned))
    }
}
