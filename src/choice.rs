//! What the person can say to a request.

use serde::{Deserialize, Serialize};

use crate::Language;

/// How far an answer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Choice {
    /// This action, one time.
    Once,
    /// This kind of action, for this conversation.
    Kind,
    /// Some or all items of a plan.
    Plan,
    /// No. It also takes back what an earlier answer allowed.
    Deny,
    /// Takes back what an earlier answer allowed, and lets the agent ask again.
    Revoke,
}

impl Choice {
    /// What the person did, for them to read.
    pub fn name(self, language: Language) -> &'static str {
        match self {
            Self::Once => language.pick("allowed once", "已允许一次"),
            Self::Kind => language.pick("allowed this kind", "已允许此类操作"),
            Self::Plan => language.pick("approved the plan", "已批准计划"),
            Self::Deny => language.pick("denied", "已拒绝"),
            Self::Revoke => language.pick("revoked", "已撤销"),
        }
    }
}
