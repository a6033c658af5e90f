//! One review: a fresh session in which a model that can only read judges one action.
//!
//! `prompt` builds what the model is shown, within the budgets of `budget` and with the trust that
//! `instructions` allows. `reviewer` answers its look-ups and guards its tools, and `assessment`
//! checks its verdict. Nothing here decides: the gate lays its floor under the result.

mod activity;
mod assessment;
mod budget;
mod escape;
mod findings;
pub(crate) mod instructions;
mod prompt;
mod reviewer;
mod tokens;
mod trusted;
mod words;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::store::Baseline;
pub(crate) use assessment::{Assessment, Verdict};
use reviewer::Reviewer;
use trusted::Trusted;

use crate::agent::Session;
use crate::case::Case;
use crate::config::Profile;
use crate::failure::Failure;
use crate::model::{Conversation, Message, Model};
use crate::{Usage, rules};

/// How a review ended, and what it took.
pub(crate) struct Review {
    pub assessment: Result<Assessment, Failure>,
    pub usage: Usage,
    /// The session's messages, redacted, for the store.
    pub trace: Option<Value>,
}

/// Reviews a case within the profile's one deadline. Dropping the future stops the review.
pub(crate) async fn review(
    case: &Arc<Case>,
    profile: &Arc<Profile>,
    baseline: Option<Baseline>,
    model: &dyn Model,
) -> Review {
    let deadline = deadline(profile);
    let mut session = None;
    let work = async {
        let opening = open(case, profile, baseline, deadline);
        let (opening, ()) = tokio::join!(biased; opening, async { model.prepare() });
        let (conversation, trusted) = opening?;
        let mut reviewer = Reviewer::new(case.clone(), trusted);
        let steps = usize::from(profile.max_investigation_steps) + 1;
        let result = session.insert(Session::new(conversation)).run(model, &mut reviewer, steps).await;
        reviewer.conclude(result)
    };
    let timed_out = Failure::TimedOut(Duration::from_millis(profile.timeout_ms as u64));
    Review {
        assessment: tokio::time::timeout_at(deadline.into(), work).await.unwrap_or(Err(timed_out)),
        usage: session.as_ref().map(|session| session.usage).unwrap_or_default(),
        trace: session.map(|session| trace(case, session.conversation)),
    }
}

/// The conversation that a review of this case would open with.
pub(crate) async fn preview(
    case: &Arc<Case>,
    profile: &Arc<Profile>,
    baseline: Option<Baseline>,
) -> Result<Conversation, Failure> {
    Ok(open(case, profile, baseline, deadline(profile)).await?.0)
}

/// Does the part of a first count that is slow.
#[cfg(feature = "cli")]
pub(crate) fn load_tokenizer() {
    tokens::tokens("a");
}

/// No model approves an action that it cannot be shown whole.
pub(crate) fn check_size(case: &Case, profile: &Profile) -> Result<(), Failure> {
    let action = &case.request.action;
    let chars = action.tool.chars().count() + action.arguments.to_string().chars().count();
    match chars > profile.max_action_chars {
        true => Err(Failure::TooLarge { chars, limit: profile.max_action_chars }),
        false => Ok(()),
    }
}

fn deadline(profile: &Profile) -> Instant {
    Instant::now() + Duration::from_millis(profile.timeout_ms as u64)
}

/// Gathers the facts while another thread builds the prompt.
async fn open(
    case: &Arc<Case>,
    profile: &Arc<Profile>,
    baseline: Option<Baseline>,
    deadline: Instant,
) -> Result<(Conversation, Trusted), Failure> {
    case.analyze().await?;
    let (shared, profile) = (case.clone(), profile.clone());
    let draft = rules::on_own_thread(move || prompt::Draft::new(&shared, &profile, baseline.as_ref(), deadline));
    let (draft, facts) = tokio::try_join!(draft, case.facts())?;
    Ok(draft.finish(&facts))
}

fn trace(case: &Case, mut conversation: Conversation) -> Value {
    for message in &mut conversation.messages {
        if let Message::Assistant(reply) = message {
            *reply = reply.redacted(&case.redactor);
        }
    }
    json!({"label": conversation.label, "messages": conversation.messages})
}
