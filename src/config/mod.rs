//! Settings. A [`Config`] holds named [`Profile`]s and [`Provider`]s: the built-in ones, overridden
//! key by key by `config.toml` in Assent's [`Home`].
//!
//! ```
//! use assent::config::Config;
//!
//! let config = Config::parse("[profiles.auto-approve]\ntimeout_ms = 30000", "config.toml")?;
//! assert_eq!(config.profile(None)?.timeout_ms, 30_000);
//! # Ok::<(), assent::config::ConfigError>(())
//! ```

mod agent;
mod home;
mod profile;
mod provider;
mod repository;
mod source;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

pub use agent::{Agent, Mode};
pub use home::Home;
pub use profile::{Approver, Fallback, Level, Profile};
pub use provider::{Api, Provider, Vendor};
pub(crate) use repository::Tightening;
pub use source::ConfigError;
#[cfg(feature = "cli")]
pub(crate) use source::choice;

use provider::ProviderTable;
use source::Source;

/// The profile that is used when none is named.
pub const DEFAULT_PROFILE: &str = "auto-approve";

/// Everything that the user configured, over the built-in defaults.
#[derive(Clone, Debug)]
pub struct Config {
    /// The providers that a profile can name.
    pub providers: BTreeMap<String, Provider>,
    /// Settings that were ignored, and why.
    pub warnings: Vec<String>,
    /// The runner's own settings.
    pub agent: Agent,
    /// How long a decision's arguments, reasons and trace are kept.
    pub keep_days: usize,
    profile: String,
    profiles: BTreeMap<String, Profile>,
}

/// A model at a provider.
#[derive(Clone, Debug)]
pub struct Route {
    /// The provider's name.
    pub provider: String,
    /// The model's name there.
    pub model: String,
    /// Sent only when set.
    pub reasoning_effort: Option<String>,
}

/// `config.toml`. `docs/configuration.md` explains each key.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConfigFile {
    profile: Option<String>,
    #[serde(default = "keep_days", deserialize_with = "profile::positive")]
    #[schemars(range(min = 1))]
    keep_days: usize,
    #[serde(default)]
    providers: BTreeMap<String, ProviderTable>,
    #[serde(default)]
    agent: Agent,
    #[serde(default)]
    profiles: BTreeMap<String, Profile>,
}

pub(crate) fn keep_days() -> usize {
    14
}

impl Default for Config {
    fn default() -> Self {
        Self {
            providers: Provider::built_in(),
            warnings: Vec::new(),
            keep_days: keep_days(),
            profile: DEFAULT_PROFILE.into(),
            profiles: Profile::built_in(),
            agent: Agent::default(),
        }
    }
}

impl Config {
    /// Reads `config.toml`. With no such file, the defaults apply.
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let path = home.config_file();
        match Self::read(&path)? {
            Some(text) => Self::parse(&text, path),
            None => Ok(Self::default()),
        }
    }

    /// The text of a config file, or `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<String>, ConfigError> {
        source::read(path)
    }

    /// Reads a config from text. `path` names it in errors.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let source = Source::parse(text, path.as_ref())?;
        let file: ConfigFile = source.deserialize()?;
        let mut config = Self { agent: file.agent, keep_days: file.keep_days, ..Self::default() };
        for (name, table) in file.providers {
            let provider = table.over(&name, config.providers.get(&name), &source)?;
            config.providers.insert(name, provider);
        }
        config.check_route(&config.agent.provider, &config.agent.model, &["agent"], &source)?;
        for (name, profile) in file.profiles {
            if let Some(alike) = config.profile(Some(&name)).ok().filter(|known| known.name != name) {
                return Err(
                    source.error(&["profiles", &name], format!("write this profile's name as `{}`", alike.name))
                );
            }
            let profile = profile.over(&name, config.profiles.get(&name), &source)?;
            config.check_route(&profile.provider, &profile.model, &["profiles", &name], &source)?;
            config.warnings.extend(profile.language_warning(&source));
            config.profiles.insert(name, profile);
        }
        if let Some(name) = file.profile {
            config.profile(Some(&name)).map_err(|error| source.error(&["profile"], error))?;
            config.profile = name;
        }
        Ok(config)
    }

    /// The profile of that name or title, in any letter case, or the configured one.
    pub fn profile(&self, name: Option<&str>) -> Result<&Profile, ConfigError> {
        let name = name.unwrap_or(&self.profile);
        let by_title = || {
            self.profiles().find(|profile| profile.title().eq_ignore_ascii_case(name.trim().replace('-', " ").as_str()))
        };
        self.profiles.get(name).or_else(by_title).ok_or_else(|| unknown("profile", name, &self.profiles))
    }

    /// Every profile, by name.
    pub fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.values()
    }

    /// The provider of that name.
    pub fn provider(&self, name: &str) -> Result<&Provider, ConfigError> {
        self.providers
            .get(name)
            .or_else(|| self.providers.get(&name.to_lowercase()))
            .ok_or_else(|| unknown("provider", name, &self.providers))
    }

    /// The model that reviews for a profile: its own, else the agent's.
    pub fn reviewer(&self, profile: &Profile) -> Option<Route> {
        let mut route = profile.route().or_else(|| self.agent.route())?;
        route.reasoning_effort = profile.reasoning_effort.clone().or(route.reasoning_effort);
        Some(route)
    }

    /// The keys that the environment holds for any provider, so that they can be redacted.
    pub fn keys(&self) -> Vec<String> {
        self.providers.values().filter_map(Provider::key).collect()
    }

    fn check_route(
        &self,
        provider: &Option<String>,
        model: &Option<String>,
        table: &[&str],
        source: &Source,
    ) -> Result<(), ConfigError> {
        let error = |name, problem: &str| source.error(&[table, &[name]].concat(), problem);
        let apart = "set `provider` and `model` together, or neither";
        match (provider, model) {
            (None, None) => Ok(()),
            (Some(_), None) => Err(error("provider", apart)),
            (None, Some(_)) => Err(error("model", apart)),
            (_, Some(model)) if model.trim().is_empty() => Err(error("model", "must not be blank")),
            (Some(name), _) => self.provider(name).map(drop).map_err(|unknown| error("provider", &unknown.0)),
        }
    }
}

fn unknown<T>(kind: &str, name: &str, known: &BTreeMap<String, T>) -> ConfigError {
    let known = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    ConfigError(format!("there is no {kind} `{name}`; choose one of {known}"))
}
