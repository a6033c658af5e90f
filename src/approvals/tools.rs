//! The two tools with which an agent uses the queue, in the runner and in DSH.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::news::subject;
use super::plan::Declared;
use super::{Approvals, State};
use crate::Id;
use crate::model::ToolSpec;
use crate::request::PLAN_TOOL;
use crate::store::StoreError;

pub(crate) const PENDING_TOOL: &str = "pending";

#[derive(Deserialize, JsonSchema)]
struct Pending {
    /// The id of a request that you no longer need, such as A7.
    #[schemars(with = "Option<String>")]
    withdraw: Option<Id>,
}

pub(crate) fn specs() -> [ToolSpec; 2] {
    let plan = "Declare several calls that need approval, so that the person decides once. Nothing runs: \
        once it is approved, make each call yourself, exactly as declared.";
    let pending =
        "List your requests that wait for the person, or withdraw one. Do not poll: you will be told of an answer.";
    [ToolSpec::of::<Declared>(PLAN_TOOL, plan), ToolSpec::of::<Pending>(PENDING_TOOL, pending)]
}

impl Approvals<'_> {
    /// What the `pending` tool answers.
    pub(crate) fn pending_tool(&self, session: &str, arguments: &Value) -> Result<String, StoreError> {
        let id = match Pending::deserialize(arguments) {
            Ok(Pending { withdraw: Some(id) }) => id,
            Ok(Pending { withdraw: None }) => return self.outlook(session),
            Err(error) => return Ok(format!("bad arguments: {error}")),
        };
        Ok(match self.withdraw(session, id)?.map(|filed| filed.state) {
            None => format!("This conversation has no request #{id}."),
            Some(State::Allowed) => format!(
                "#{id} is already approved, so there is nothing to withdraw. Make the call, or leave the approval unused."
            ),
            Some(State::Withdrawn) => format!("#{id} is withdrawn."),
            Some(state) => format!("#{id} is not waiting: it is {state}."),
        })
    }

    fn outlook(&self, session: &str) -> Result<String, StoreError> {
        let waiting = self.waiting(Some(session))?.into_iter().map(|filed| format!("{} waits.", subject(&filed)));
        let granted = self.grants()?.into_iter().filter(|grant| grant.session == session);
        let granted =
            granted.map(|grant| format!("#{} is already approved ({}): make the call.", grant.id, grant.scope));
        let lines: Vec<String> = waiting.chain(granted).collect();
        Ok(if lines.is_empty() { "Nothing waits.".into() } else { lines.join("\n") })
    }
}
