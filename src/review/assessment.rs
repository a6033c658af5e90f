//! The reviewer's verdict, read strictly.

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use crate::model::ToolSpec;
use crate::{Authorization, Risk};

pub(super) const TOOL: &str = "structured_output";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Allow,
    Deny,
}

// Models fill fields in this order, so the reasons come before the outcome.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Assessment {
    #[serde(default, deserialize_with = "unless_blank")]
    pub rationale: Option<String>,
    #[serde(default, deserialize_with = "unless_blank")]
    #[schemars(description = "How much harm it can do.")]
    pub risk_level: Option<Risk>,
    #[serde(default, deserialize_with = "unless_blank")]
    #[schemars(description = "How clearly the person allowed it.")]
    pub user_authorization: Option<Authorization>,
    /// The trusted words that grant a high-risk action.
    #[serde(default, deserialize_with = "unless_blank")]
    pub authorization_quote: Option<String>,
    pub outcome: Verdict,
}

impl Assessment {
    pub(super) fn spec() -> ToolSpec {
        ToolSpec::of::<Self>(TOOL, "Give your verdict. This ends the review.")
    }

    /// Straight into the struct, which refuses the repeated keys that a map would let through.
    pub(super) fn parse(arguments: &str) -> Result<Self, String> {
        if !arguments.trim_start().starts_with('{') {
            return Err("it is not a JSON object".into());
        }
        serde_json::from_str(arguments).map_err(|error| error.to_string())
    }

    pub fn risk(&self) -> Risk {
        self.risk_level.unwrap_or(match self.outcome {
            Verdict::Allow => Risk::Low,
            Verdict::Deny => Risk::High,
        })
    }

    pub fn authorization(&self) -> Authorization {
        self.user_authorization.unwrap_or(Authorization::Unknown)
    }

    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (self.outcome, self.risk(), self.authorization()) == (other.outcome, other.risk(), other.authorization())
    }
}

/// Models write `""` or `null` for a field that they mean to leave out.
fn unless_blank<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    let text = Option::<String>::deserialize(input)?.filter(|text| !text.trim().is_empty());
    text.map(|text| T::deserialize(text.into_deserializer())).transpose()
}
