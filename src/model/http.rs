//! A model at a configured provider: its key, its retries, and the check for a cut prompt.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::SecretString;
use serde_json::Value;

use super::{Conversation, Listener, Model, ModelError, Reply, async_trait, transport, wire};
use crate::config::{Api, Config, ConfigError, Profile, Provider, Route};

/// The waits before the second and the third try. Each grows by up to half, at random.
const BACKOFF: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const ANTHROPIC_VERSION: &str = "2023-06-01";

/// A model that is reached over HTTP.
pub struct HttpModel {
    provider: Provider,
    route: Route,
    client: OnceLock<Result<reqwest::Client, ModelError>>,
}

impl HttpModel {
    /// Connects to nothing and reads no key until a reply is needed.
    pub fn new(provider: Provider, route: Route) -> Self {
        Self { provider, route, client: OnceLock::new() }
    }

    /// The model that reviews for a profile, if the config names one.
    pub fn reviewer(config: &Config, profile: &Profile) -> Result<Option<Self>, ConfigError> {
        let Some(route) = config.reviewer(profile) else { return Ok(None) };
        Ok(Some(Self::new(config.provider(&route.provider)?.clone(), route)))
    }

    /// The JSON that [`Model::reply`] would send.
    pub fn body(&self, conversation: &Conversation) -> Value {
        wire::encode(&self.provider, &self.route, conversation)
    }

    fn client(&self) -> Result<reqwest::Client, ModelError> {
        self.client.get_or_init(|| transport::client(&self.provider.base_url)).clone()
    }

    fn headers(&self) -> Result<HeaderMap, ModelError> {
        let mut headers = HeaderMap::new();
        if self.provider.api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let Some(variable) = &self.provider.api_key_env else { return Ok(headers) };
        let key = self.provider.key().ok_or_else(|| {
            ModelError::new(format!("{variable} is not set; export your {} key in it", self.route.provider))
        })?;
        let (name, value) = match self.provider.api {
            Api::Messages if !self.provider.sends_bearer => (http::HeaderName::from_static("x-api-key"), key),
            _ => (AUTHORIZATION, format!("Bearer {key}")),
        };
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| ModelError::new(format!("{variable} holds a character that no key has")))?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok(headers)
    }

    async fn post(&self, body: &Value, listener: Option<&Listener>) -> Result<Value, ModelError> {
        let (client, headers, base_url) = (self.client()?, self.headers()?, self.provider.base_url.clone());
        let path = match self.provider.api {
            Api::Messages => "/messages",
            Api::Ollama => "/api/chat",
            api => {
                let endpoint = Endpoint { base_url, headers, no_key: "".into() };
                return post_openai(client, endpoint, api, body, listener.cloned()).await;
            }
        };
        let request = client.post(base_url + path).headers(headers).json(body).build();
        let request = request.map_err(|error| ModelError::new(error.to_string()))?;
        transport::send(&client, request, self.provider.api, listener).await
    }

    async fn attempt(&self, body: &Value, conversation: &Conversation) -> Result<Reply, ModelError> {
        let reply = wire::decode(self.provider.api, &self.post(body, conversation.listener.as_ref()).await?)?;
        // Ollama was told to fail instead of cutting, and may leave cached tokens out of its count.
        if self.provider.api != Api::Ollama {
            check_read_whole(conversation, reply.usage.input_tokens)?;
        }
        Ok(reply)
    }
}

#[async_trait]
impl Model for HttpModel {
    fn route(&self) -> String {
        format!("{}/{}", self.route.provider, self.route.model)
    }

    fn prepare(&self) {
        // A failure is kept, and reported by the first reply.
        let _ = self.client();
    }

    async fn reply(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let body = self.body(conversation);
        for backoff in BACKOFF {
            let error = match self.attempt(&body, conversation).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let time_left = conversation.deadline.saturating_duration_since(Instant::now());
            let wait = error.retry_after.map(|asked| asked.max(backoff.mul_f64(1.0 + fastrand::f64() / 2.0)));
            match wait {
                Some(wait) if wait < time_left => tokio::time::sleep(wait).await,
                _ => return Err(error),
            }
        }
        self.attempt(&body, conversation).await
    }
}

/// Some servers drop part of a long prompt and answer as if they had read it all. Tokenizers spend
/// a token on nearly every word, and on every two Chinese characters, so a lower count gives that
/// away. The policy gets more leeway, as some servers leave part of a cached prefix uncounted.
fn check_read_whole(conversation: &Conversation, input_tokens: u32) -> Result<(), ModelError> {
    let count = |text: &str| {
        let runs = text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty());
        runs.map(|run| run.chars().filter(|c| *c >= '\u{2E80}').count().div_ceil(2).max(1)).sum::<usize>()
    };
    let (words, policy) = (conversation.input().map(count).sum::<usize>(), count(&conversation.system));
    if (1..(words - policy) * 9 / 10 + policy / 2).contains(&(input_tokens as usize)) {
        return Err(ModelError::new(format!(
            "the provider read {input_tokens} tokens of a prompt of {words} words, so it cut the prompt; give the model a larger context"
        )));
    }
    Ok(())
}

/// async-openai builds the request, and the shared transport sends it.
async fn post_openai(
    client: reqwest::Client,
    endpoint: Endpoint,
    api: Api,
    body: &Value,
    listener: Option<Listener>,
) -> Result<Value, ModelError> {
    let openai = async_openai::Client::build(client.clone(), endpoint).with_http_service(tower::service_fn(
        move |request: HttpRequestFactory| {
            let (client, listener) = (client.clone(), listener.clone());
            async move {
                let body = transport::send(&client, request.build().await?, api, listener.as_ref()).await;
                let body = body.map_err(|error| OpenAIError::Boxed(error.into()))?;
                Ok::<_, OpenAIError>(reqwest::Response::from(http::Response::new(body.to_string())))
            }
        },
    ));
    let reply = match api {
        Api::Responses => openai.responses().create_byot(body).await,
        _ => openai.chat().create_byot(body).await,
    };
    reply.map_err(|error| match error {
        OpenAIError::Boxed(error) => {
            error.downcast().map_or_else(|other| ModelError::new(other.to_string()), |own| *own)
        }
        other => ModelError::new(other.to_string()),
    })
}

/// async-openai's own config reads `OPENAI_*` variables, and would send them to any provider.
struct Endpoint {
    base_url: String,
    headers: HeaderMap,
    no_key: SecretString,
}

impl async_openai::config::Config for Endpoint {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        &self.base_url
    }

    fn api_key(&self) -> &SecretString {
        &self.no_key
    }
}
