use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use strum::Display;

use super::source::{Source, choice};
use super::{ConfigError, DEFAULT_PROFILE, Route};
use crate::pattern::Pattern;
use crate::{Language, Request};

/// Far above any useful setting, and low enough that no sum or deadline overflows.
const MAX_LIMIT: usize = 100_000_000;

/// One way of deciding: who approves, with which model, and within which limits.
/// `docs/configuration.md` explains each key.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the keys of the config file, documented once there")]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    #[serde(deserialize_with = "choice")]
    pub approver: Approver,
    #[serde(deserialize_with = "choice")]
    pub approve_by_rule: Level,
    #[serde(deserialize_with = "patterns")]
    pub allow: Vec<String>,
    #[serde(deserialize_with = "patterns")]
    pub ask: Vec<String>,
    #[serde(deserialize_with = "patterns")]
    pub deny: Vec<String>,
    pub policy: String,
    #[serde(deserialize_with = "choice")]
    pub on_deny: Fallback,
    #[serde(deserialize_with = "choice")]
    pub on_failure: Fallback,
    pub observe: bool,
    #[serde(deserialize_with = "any_value")]
    pub language: String,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub timeout_ms: usize,
    pub max_investigation_steps: u8,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_consecutive_denials: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_denials_per_turn: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_user_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_message_transcript_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_tool_transcript_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_message_entry_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_tool_entry_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_system_instruction_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_agent_instruction_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_recent_non_user_entries: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_action_chars: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub max_output_tokens: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub ttl_minutes: usize,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub grant_minutes: usize,
    pub exclude_tools: Vec<String>,
    #[serde(deserialize_with = "positive")]
    #[schemars(range(min = 1))]
    pub soft_cap_away: usize,
    pub require_live_client: bool,
    pub interrupt_on_decision: bool,
    pub plan_high_risk: bool,
}

/// Who decides what the rules leave open.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Approver {
    /// The reviewer model.
    Reviewer,
    /// The person, at the host's own prompt.
    Person,
    /// The person, whenever they come back. Until then the request waits, and the agent does not.
    Queue,
}

/// How much the rules may approve with no model call.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// Nothing.
    None,
    /// What provably only reads.
    Safe,
    /// Also recoverable work inside the workspace.
    Workspace,
}

/// What a denial or a failure turns into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fallback {
    /// It stands as a denial.
    Deny,
    /// The host asks the person.
    Ask,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            name: DEFAULT_PROFILE.into(),
            provider: None,
            model: None,
            reasoning_effort: None,
            approver: Approver::Reviewer,
            approve_by_rule: Level::Safe,
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
            policy: String::new(),
            on_deny: Fallback::Deny,
            on_failure: Fallback::Deny,
            observe: false,
            language: "auto".into(),
            timeout_ms: 90_000,
            max_investigation_steps: 4,
            max_consecutive_denials: 3,
            max_denials_per_turn: 10,
            max_user_tokens: 32_000,
            max_message_transcript_tokens: 4_000,
            max_tool_transcript_tokens: 3_000,
            max_message_entry_tokens: 1_000,
            max_tool_entry_tokens: 512,
            max_system_instruction_tokens: 6_000,
            max_agent_instruction_tokens: 6_000,
            max_recent_non_user_entries: 20,
            max_action_chars: 16_000,
            max_output_tokens: 8_192,
            ttl_minutes: 15,
            grant_minutes: 5,
            exclude_tools: Vec::new(),
            soft_cap_away: 20,
            require_live_client: false,
            interrupt_on_decision: true,
            plan_high_risk: false,
        }
    }
}

impl Profile {
    /// The language of the notices for a request.
    pub fn language_for(&self, request: &Request) -> Language {
        self.fixed_language().unwrap_or_else(|| Language::of(request))
    }

    /// The name as people are shown it, such as `Auto Approve`.
    pub fn title(&self) -> String {
        let capitalized = |word: &str| {
            let mut letters = word.chars();
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
        };
        self.name.split('-').map(capitalized).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn fixed_language(&self) -> Option<Language> {
        match self.language.split(['-', '_']).next()? {
            "en" => Some(Language::English),
            "zh" => Some(Language::Chinese),
            _ => None,
        }
    }

    pub(super) fn built_in() -> BTreeMap<String, Self> {
        [
            (DEFAULT_PROFILE, Approver::Reviewer, Level::Safe),
            ("assisted", Approver::Person, Level::Safe),
            ("deferred", Approver::Queue, Level::Safe),
            ("manual", Approver::Person, Level::None),
        ]
        .map(|(name, approver, approve_by_rule)| {
            (name.into(), Self { name: name.into(), approver, approve_by_rule, ..Self::default() })
        })
        .into()
    }

    /// Completes a table from the file with what the built-in profile of its name sets.
    pub(super) fn over(mut self, name: &str, built_in: Option<&Self>, source: &Source) -> Result<Self, ConfigError> {
        let key = |key| ["profiles", name, key];
        self.name = name.into();
        if let Some(built_in) = built_in {
            if !source.has(&key("approver")) {
                self.approver = built_in.approver;
            }
            if !source.has(&key("approve_by_rule")) {
                self.approve_by_rule = built_in.approve_by_rule;
            }
        }
        if self.reasoning_effort.as_ref().is_some_and(|effort| effort.trim().is_empty()) {
            return Err(source.error(&key("reasoning_effort"), "must not be blank"));
        }
        Ok(self)
    }

    pub(super) fn route(&self) -> Option<Route> {
        Some(Route { provider: self.provider.clone()?, model: self.model.clone()?, reasoning_effort: None })
    }

    pub(super) fn language_warning(&self, source: &Source) -> Option<String> {
        (self.fixed_language().is_none() && self.language != "auto").then(|| {
            let problem = format!("`{}` is not auto, en or zh; using auto", self.language);
            source.error(&["profiles", &self.name, "language"], problem).to_string()
        })
    }
}

pub(super) fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    match toml::Value::deserialize(input)?.as_integer().map(usize::try_from) {
        Some(Ok(number @ 1..=MAX_LIMIT)) => Ok(number),
        _ => Err(serde::de::Error::custom(format!("must be a whole number from 1 to {MAX_LIMIT}"))),
    }
}

/// A bad language only warns, whatever its type.
fn any_value<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let value = toml::Value::deserialize(input)?;
    Ok(value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase()))
}

pub(super) fn patterns<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let checked = |text: String| match Pattern::parse(&text) {
        Ok(_) => Ok(text),
        Err(problem) => Err(serde::de::Error::custom(format!("the pattern `{text}` {problem}"))),
    };
    Vec::deserialize(input)?.into_iter().map(checked).collect()
}
