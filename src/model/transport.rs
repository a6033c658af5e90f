//! The one HTTP path under all four wire formats: client settings, size cap, and what each
//! status or error body means.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use reqwest::{Client, Request, StatusCode, Url, redirect};
use serde_json::Value;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use super::wire::stream::Assembly;
use super::{Listener, ModelError};
use crate::config::Api;
use crate::json::Lenient;
use crate::text::clip;

const MAX_BODY_BYTES: usize = 8 << 20;
/// Each token of a stream comes in an envelope of its own.
const MAX_STREAM_BYTES: usize = 128 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_MESSAGE_BYTES: usize = 300;
const PASSING_STATUSES: [u64; 7] = [408, 429, 500, 502, 503, 504, 529];

/// A 429 that says one of these means that the money ran out, and waiting will not help.
const OUT_OF_FUNDS: [&str; 3] = ["insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached"];

pub(super) fn client(base_url: &str) -> Result<Client, ModelError> {
    let url = Url::parse(base_url).map_err(|error| ModelError::new(format!("bad base_url: {error}")))?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    // A redirect would carry `x-api-key` and the evidence to a host that the user never named.
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("assent/", env!("CARGO_PKG_VERSION")));
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's certificates takes longer than all else that a review does.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| ModelError::new(format!("no HTTP client: {}", root_cause(&error))))
}

/// Makes one attempt, and returns a JSON body that holds no error. With a listener, the reply may be a stream.
pub(super) async fn send(
    client: &Client,
    request: Request,
    api: Api,
    listener: Option<&Listener>,
) -> Result<Value, ModelError> {
    let origin = request.url().origin().ascii_serialization();
    let broken = |error: reqwest::Error| ModelError::passing(format!("cannot reach {origin}: {}", root_cause(&error)));
    let response = client.execute(request).await.map_err(broken)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let listener =
        listener.filter(|_| status.is_success() && (kind.contains("event-stream") || kind.contains("ndjson")));
    let limit = if listener.is_some() { MAX_STREAM_BYTES } else { MAX_BODY_BYTES };
    let mut size = 0;
    let chunks = response.bytes_stream().map(|chunk| {
        let chunk = chunk.map_err(broken)?;
        size += chunk.len();
        (size <= limit)
            .then_some(chunk)
            .ok_or_else(|| ModelError::new(format!("the reply is larger than {} MiB", limit >> 20)))
    });
    let checked = |body: Value| match error_in(&body) {
        None if status.is_success() => Ok(body),
        error => Err(refusal(status, &headers, error.unwrap_or(&body))),
    };
    let Some(Listener(hear)) = listener else {
        let bytes = chunks.map_ok(Vec::from).try_concat().await?;
        return whole(checked(serde_json::from_slice(&bytes).unwrap_or_default())?, &bytes);
    };
    let cut = |error: &dyn Error| ModelError::passing(format!("the reply broke off: {error}"));
    let mut events = match kind.contains("ndjson") {
        true => FramedRead::new(StreamReader::new(chunks.map_err(io::Error::other)), LinesCodec::new())
            .map_err(|error| cut(&error))
            .boxed(),
        false => chunks.eventsource().map_ok(|event| event.data).map_err(|error| cut(&error)).boxed(),
    };
    let mut assembly = Assembly::new(api);
    while let Some(data) = events.try_next().await?.filter(|data| data != "[DONE]") {
        hear(assembly.add(&checked(serde_json::from_str(&data).unwrap_or_default())?));
    }
    Ok(assembly.finish())
}

/// Gemini wraps its errors in an array, OpenRouter puts some inside the choice, and in a stream of
/// the Responses API an error is an event of its own.
fn error_in(body: &Value) -> Option<&Value> {
    let nested = ["/error", "/0/error", "/choices/0/error", "/response/error"].map(|pointer| body.at(pointer));
    nested.into_iter().find(|error| !error.is_null()).or((body.text("/type") == "error").then_some(body))
}

fn whole(body: Value, bytes: &[u8]) -> Result<Value, ModelError> {
    // A map keeps only the last of a repeated key, so a deny could turn into an allow unseen.
    let quotes = |json: &[u8]| json.iter().filter(|byte| **byte == b'"').count();
    match body {
        Value::Object(_) if quotes(bytes) > quotes(body.to_string().as_bytes()) => {
            Err(ModelError::new("the provider's reply repeats a key"))
        }
        Value::Object(_) => Ok(body),
        _ if bytes.trim_ascii().is_empty() => Err(ModelError::passing("the provider closed without a reply")),
        _ => Err(ModelError::new("the provider's reply is not a JSON object; check `base_url` and `api`")),
    }
}

fn refusal(status: StatusCode, headers: &HeaderMap, error: &Value) -> ModelError {
    let code_in_body = error.get("code").and_then(Value::as_u64).filter(|_| status.is_success());
    let overloaded = (error.text("/type") == "overloaded_error").then_some(529);
    let code = code_in_body.or(overloaded).unwrap_or(status.as_u16().into());
    let detail = error.get("message").unwrap_or(error).as_str().or(status.canonical_reason());
    let hint = match code {
        300..=399 => " (redirects are not followed; check `base_url`)",
        401 => " (check the API key)",
        404 => " (check `model`, and `base_url`, which often ends in /v1)",
        _ => "",
    };
    let asked_wait = retry_after(headers);
    let out_of_funds = OUT_OF_FUNDS.iter().any(|word| error.to_string().contains(word));
    let passing = PASSING_STATUSES.contains(&code) && !out_of_funds || code == 402 && asked_wait.is_some();
    ModelError {
        message: format!(
            "the provider answered {code}{hint}: {}",
            clip(detail.unwrap_or("no reason given"), MAX_MESSAGE_BYTES)
        ),
        retry_after: passing.then(|| asked_wait.unwrap_or_default()),
        usage: Default::default(),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    if let Some(milliseconds) = header("retry-after-ms").and_then(|text| text.parse::<f64>().ok()) {
        return Duration::try_from_secs_f64(milliseconds / 1000.0).ok();
    }
    let text = header(RETRY_AFTER.as_str())?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            date.duration_since(jiff::Timestamp::now()).try_into().ok()
        }
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
