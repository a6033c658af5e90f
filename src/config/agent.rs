use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Route;
use super::profile::positive;
use super::source::choice;

/// The `[agent]` table: how `assent run` works. `docs/runner.md` explains each key.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the keys of the config file, documented once there")]
pub struct Agent {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    #[serde(deserialize_with = "choice")]
    pub sandbox: Mode,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_steps: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub context_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_output_tokens: usize,
}

/// What the sandbox lets a command do, from the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Reads all but credentials, and has no network
    ReadOnly,
    /// Also writes to the workspace and to temp
    WorkspaceWrite,
    /// No sandbox, so every command goes through the gate
    DangerFullAccess,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            provider: None,
            model: None,
            reasoning_effort: None,
            sandbox: Mode::WorkspaceWrite,
            max_steps: 200,
            context_tokens: 100_000,
            max_output_tokens: 16_384,
        }
    }
}

impl Agent {
    /// The agent's own model, if the table names one.
    pub fn route(&self) -> Option<Route> {
        let (provider, model) = self.provider.clone().zip(self.model.clone())?;
        Some(Route { provider, model, reasoning_effort: self.reasoning_effort.clone() })
    }
}
