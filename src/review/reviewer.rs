//! The reviewer's role in the agent loop: it guards the tools, answers look-ups, and takes the verdict.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::assessment::{self, Assessment, Verdict};
use super::escape::escaped;
use super::trusted::Trusted;
use crate::agent::{Next, Role};
use crate::case::Case;
use crate::failure::Failure;
use crate::model::{Message, Reply, ToolCall, ToolResult};
use crate::tools::{Folder, LookUp};
use crate::{Authorization, Risk};

const MAX_LOOK_UPS_PER_STEP: usize = 8;

pub(super) const LAST_STEP: &str = "No look-ups are left. Call `structured_output` now.";
const REMINDER: &str = "A reply in prose is not a verdict. Call `structured_output`.";
const CORRECTION: &str = "Not accepted: this action is high risk, so an allow needs `user_authorization`, and an \
    `authorization_quote` that is found in trusted text. Call `structured_output` again: with every field and the whole \
    granting phrase copied exactly, or with a deny if there is none.";

pub(super) struct Reviewer {
    case: Arc<Case>,
    trusted: Trusted,
    reminded: bool,
    /// A high-risk allow that was sent back for want of a true quote.
    unproved: Option<Assessment>,
}

impl Role for Reviewer {
    type Output = Assessment;
    type Error = Failure;

    async fn act(&mut self, reply: &Reply, steps_left: usize) -> Result<Next<Assessment>, Failure> {
        let (assessment, look_ups) = guard(&reply.calls)?;
        let mut results = match assessment {
            Some(assessment) if assessment.outcome == Verdict::Allow && !look_ups.is_empty() => {
                return Err(Failure::BadAssessment("it allows before its own look-ups were answered".into()));
            }
            Some(assessment) => match self.settle(assessment, steps_left) {
                Some(assessment) => return Ok(Next::Finish(assessment)),
                None => vec![CORRECTION.to_owned(); reply.calls.len()],
            },
            None if steps_left == 0 || look_ups.is_empty() && self.reminded => return Err(Failure::NoAssessment),
            None if look_ups.is_empty() => {
                self.reminded = true;
                return Ok(Next::Continue(vec![Message::user(REMINDER)]));
            }
            None => self.look_up(look_ups).await?,
        };
        if let Some(last) = results.last_mut().filter(|_| steps_left == 1) {
            *last += &format!("\nnote: {LAST_STEP}");
        }
        let result =
            |(call, text): (&ToolCall, String)| ToolResult { id: call.id.clone(), name: call.name.clone(), text };
        Ok(Next::Continue(vec![Message::ToolResults(reply.calls.iter().zip(results).map(result).collect())]))
    }
}

impl Reviewer {
    pub fn new(case: Arc<Case>, trusted: Trusted) -> Self {
        Self { case, trusted, reminded: false, unproved: None }
    }

    /// If a correction never came, the allow stands without its authorization, for the floor to deny.
    pub fn conclude(self, result: Result<Option<Assessment>, Failure>) -> Result<Assessment, Failure> {
        match result {
            Ok(Some(assessment)) => Ok(assessment),
            Ok(None) | Err(Failure::NoAssessment) => self.unproved.ok_or(Failure::NoAssessment),
            Err(failure) => Err(failure),
        }
    }

    /// The assessment with only the authorization that its quote proves, or `None` if the model
    /// gets its one chance to correct the quote.
    fn settle(&mut self, mut assessment: Assessment, steps_left: usize) -> Option<Assessment> {
        // Asked for a quote, a model must not get by with calling the action less risky instead.
        let least = self.unproved.as_ref().map(Assessment::risk);
        assessment.risk_level = Some(assessment.risk()).max(least);
        let claimed = assessment.user_authorization;
        let is_invented = assessment.authorization_quote.take_if(|quote| !self.trusted.contains(quote)).is_some();
        let needs_quote =
            assessment.outcome == Verdict::Allow && assessment.risk_level.max(self.case.rating()) == Some(Risk::High);
        let is_unproved = needs_quote && (assessment.authorization_quote.is_none() || claimed.is_none());
        // No quote can lift an authorization that the model itself calls too weak.
        let is_hopeless = claimed.is_some_and(|claimed| claimed < Authorization::Medium);
        if (is_unproved || is_invented) && !is_hopeless {
            assessment.user_authorization = Some(Authorization::Unknown);
        }
        if is_unproved && !is_hopeless && steps_left > 0 && self.unproved.is_none() {
            self.unproved = Some(assessment);
            return None;
        }
        Some(assessment)
    }

    async fn look_up(&self, look_ups: Vec<LookUp>) -> Result<Vec<String>, Failure> {
        let case = self.case.clone();
        let waiting = Arc::new(());
        let wanted = Arc::downgrade(&waiting);
        let run = move || {
            let folder = Folder::open(&case.place, &case.redactor, wanted);
            let answer = |(number, look_up): (usize, &LookUp)| match &folder {
                _ if number >= MAX_LOOK_UPS_PER_STEP => Err("too many look-ups in one step".into()),
                Ok(folder) => look_up.run(folder),
                Err(refusal) => Err(refusal.clone()),
            };
            let record = |answer| match answer {
                Ok(text) => format!("found (untrusted): {}", escaped(text)),
                Err(refusal) => format!("refused: {}", escaped(refusal)),
            };
            look_ups.iter().enumerate().map(answer).map(record).collect()
        };
        spawn_blocking(run).await.map_err(|_| Failure::Panicked)
    }
}

/// Sorts a reply's calls before any of them runs. Any tool that was not offered ends the review:
/// a reviewer that reaches for one is confused or under someone else's control.
fn guard(calls: &[ToolCall]) -> Result<(Option<Assessment>, Vec<LookUp>), Failure> {
    let mut verdict: Option<Assessment> = None;
    let mut look_ups = Vec::new();
    for call in calls {
        if call.name == assessment::TOOL {
            let assessment = Assessment::parse(&call.arguments).map_err(Failure::BadAssessment)?;
            if !verdict.get_or_insert(assessment.clone()).agrees_with(&assessment) {
                return Err(Failure::BadAssessment("it gave two verdicts that disagree".into()));
            }
        } else {
            look_ups.push(
                LookUp::parse(&call.name, &call.arguments).ok_or_else(|| Failure::ForbiddenTool(call.name.clone()))?,
            );
        }
    }
    Ok((verdict, look_ups))
}
