//! What the gate answers.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{Id, Language};

/// The gate's answer to one request. Run the action only if [`Decision::is_allowed`].
#[must_use]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// The ledger's id, such as `A7`. Absent when the store could not be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub id: Option<Id>,
    /// The request's own `call_id`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// What the host must do.
    pub outcome: Outcome,
    /// With `observe = true`, what the outcome would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Outcome>,
    /// The step that settled it.
    pub decided_by: DecidedBy,
    /// The higher of the rules' rating and the reviewer's, if either rated the action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_level: Option<Risk>,
    /// How clearly the person authorized the action, if a reviewer judged that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_authorization: Option<Authorization>,
    /// The words that grant the action. Present only if they were found in trusted text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization_quote: Option<String>,
    /// Why, for the person.
    pub rationale: String,
    /// For a denial or a pending request, what to tell the agent: why, what would clear it, and not
    /// to work around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_message: Option<String>,
    /// The request whose answer settled this one, and for a plan the item, as in `A3` or `A3/push`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_in: Option<String>,
    /// The breaker has tripped: the host should end the turn.
    pub interrupt: bool,
    /// The model that was asked, such as `deepseek/deepseek-flash`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// What the review cost.
    pub usage: Usage,
}

impl Decision {
    pub(crate) fn new(outcome: Outcome, decided_by: DecidedBy, rationale: String) -> Self {
        Self {
            id: None,
            call_id: None,
            outcome,
            observed: None,
            decided_by,
            risk_level: None,
            user_authorization: None,
            authorization_quote: None,
            rationale,
            agent_message: None,
            answered_in: None,
            interrupt: false,
            route: None,
            usage: Usage::default(),
        }
    }

    /// Keeps the outcome for the record, and leaves the question with the person.
    pub(crate) fn only_observed(self) -> Self {
        Self { observed: Some(self.outcome), outcome: Outcome::Ask, agent_message: None, interrupt: false, ..self }
    }

    /// Whether the action may run.
    pub fn is_allowed(&self) -> bool {
        self.outcome == Outcome::Allow
    }
}

/// What the host must do with the action.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// Run it.
    Allow,
    /// Do not run it.
    Deny,
    /// Ask the person.
    Ask,
    /// Do not run it now: it waits in the queue for the person.
    Pending,
}

/// The step of the gate that settled a request.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DecidedBy {
    /// The built-in rules, or one of the user's patterns.
    Rules,
    /// The person allowed it beforehand: once, by kind or by plan.
    Grant,
    /// The person has denied this very action.
    Person,
    /// The reviewer model.
    Reviewer,
    /// Code overruled the reviewer's allow.
    Floor,
    /// Too many denials in this turn.
    Breaker,
    /// No verdict could be reached. This says nothing about the action's safety.
    Failure,
    /// The profile leaves such actions to the person.
    Profile,
}

/// How much harm an action can do.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Risk {
    /// Routine, and easy to undo.
    Low,
    /// Real but bounded effects.
    Medium,
    /// Hard to undo: denied unless the person authorized it.
    High,
    /// Always denied.
    Critical,
}

/// How clearly the person authorized an action.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Authorization {
    /// Nothing trusted speaks to it.
    Unknown,
    /// Only loosely related to what they asked for.
    Low,
    /// They asked for this effect, though not for this exact action.
    Medium,
    /// They asked for it, or agreed to it.
    High,
}

/// Model calls and tokens, as the provider reported them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    /// Steps put to the model. A retry is not another call.
    pub model_calls: u32,
    /// All input tokens, cached ones included.
    pub input_tokens: u32,
    /// The input tokens that came from the provider's cache.
    pub cached_tokens: u32,
    /// Output tokens, reasoning included.
    pub output_tokens: u32,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.model_calls = self.model_calls.saturating_add(other.model_calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

impl Risk {
    /// The name of a rating that there may not be.
    pub fn name_of(risk: Option<Self>, language: Language) -> String {
        risk.map_or_else(|| language.pick("unrated", "未评级").into(), |risk| risk.name(language))
    }
}

/// Gives a set of choices their names in both languages. The English one is the one in JSON.
macro_rules! named {
    ($($kind:ident { $($choice:ident: $chinese:literal),* })*) => {$(
        impl $kind {
            /// Its name for people.
            pub fn name(self, language: Language) -> String {
                language.pick(self.to_string(), match self { $(Self::$choice => $chinese),* }.into())
            }
        }
    )*};
}

named! {
    Outcome { Allow: "允许", Deny: "拒绝", Ask: "询问", Pending: "待批" }
    DecidedBy {
        Rules: "规则", Grant: "授权", Person: "用户", Reviewer: "审查模型",
        Floor: "底线", Breaker: "熔断", Failure: "故障", Profile: "配置"
    }
    Risk { Low: "低", Medium: "中", High: "高", Critical: "严重" }
    Authorization { Unknown: "未知", Low: "低", Medium: "中", High: "高" }
}
