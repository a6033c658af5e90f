use std::collections::BTreeMap;

use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ConfigError;
use super::source::{Source, some_choice};

const OLLAMA_PORT: u16 = 11434;

/// A model server, and how to speak to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Provider {
    /// The wire format.
    pub api: Api,
    /// Where requests go, with no slash at the end.
    pub base_url: String,
    /// The environment variable that holds this provider's key, if it needs one.
    pub api_key_env: Option<String>,
    /// Whose particular fields to send.
    pub vendor: Option<Vendor>,
    /// A gateway to the Messages API that wants its key as a bearer token.
    pub(crate) sends_bearer: bool,
}

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI Chat Completions, which most servers speak.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
    /// Ollama's own API, the only one of its two that can turn truncation off.
    Ollama,
}

/// A provider that needs fields which others would reject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// `api.openai.com`
    OpenAi,
    /// `openrouter.ai`
    OpenRouter,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderTable {
    #[serde(default, deserialize_with = "some_choice")]
    api: Option<Api>,
    base_url: Option<String>,
    api_key_env: Option<String>,
}

impl Provider {
    /// A provider at an address, whose key is in that environment variable.
    pub fn new(api: Api, base_url: &str, api_key_env: Option<&str>) -> Self {
        let base_url = base_url.trim_end_matches('/');
        Self {
            api,
            base_url: base_url.into(),
            api_key_env: api_key_env.map(Into::into),
            vendor: Vendor::at(base_url),
            sends_bearer: false,
        }
    }

    pub(super) fn built_in() -> BTreeMap<String, Self> {
        let gemini = "https://generativelanguage.googleapis.com/v1beta/openai";
        [
            ("deepseek", Api::Chat, "https://api.deepseek.com", Some("DEEPSEEK_API_KEY")),
            ("openai", Api::Responses, "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
            ("anthropic", Api::Messages, "https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY")),
            ("gemini", Api::Chat, gemini, Some("GEMINI_API_KEY")),
            ("openrouter", Api::Chat, "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
            ("ollama", Api::Ollama, "http://127.0.0.1:11434", None),
        ]
        .map(|(name, api, base_url, key)| (name.into(), Self::new(api, base_url, key)))
        .into()
    }

    /// The key from the environment, without the newline that `$(cat key)` and editors leave.
    pub fn key(&self) -> Option<String> {
        let key = std::env::var(self.api_key_env.as_ref()?).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }
}

impl Vendor {
    fn at(base_url: &str) -> Option<Self> {
        match base_url.split('/').nth(2)? {
            host if host == "api.openai.com" || host.ends_with(".api.openai.com") => Some(Self::OpenAi),
            host if host == "openrouter.ai" || host.ends_with(".openrouter.ai") => Some(Self::OpenRouter),
            _ => None,
        }
    }
}

impl ProviderTable {
    /// Completes a table from the file with the built-in provider of its name.
    pub fn over(self, name: &str, built_in: Option<&Provider>, source: &Source) -> Result<Provider, ConfigError> {
        let error = |key, problem| source.error(&["providers", name, key], problem);
        let api = self.api.or(built_in.map(|provider| provider.api)).unwrap_or(Api::Chat);
        let base_url = self.base_url.or_else(|| Some(built_in?.base_url.clone()));
        let url = Url::parse(&base_url.ok_or_else(|| error("base_url", "is required"))?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| error("base_url", "must be a URL that starts with http:// or https://"))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(error("base_url", "must hold no login or query; name the key in `api_key_env`"));
        }
        if url.port() == Some(OLLAMA_PORT) && api != Api::Ollama {
            return Err(error(
                "api",
                "Ollama silently cuts long prompts on this API; set api = \"ollama\" and drop /v1 from base_url",
            ));
        }
        let api_key_env = self.api_key_env.or_else(|| built_in?.api_key_env.clone());
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !api_key_env.as_deref().is_none_or(is_name) {
            return Err(error("api_key_env", "must be the name of an environment variable, not the key"));
        }
        let provider = Provider::new(api, url.as_str(), api_key_env.as_deref().filter(|name| !name.is_empty()));
        Ok(Provider { vendor: provider.vendor.or_else(|| built_in?.vendor), ..provider })
    }
}
