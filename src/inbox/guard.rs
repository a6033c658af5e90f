//! Who may use the page.
//!
//! A browser keeps every link in its history, so a link works once. It is traded for two secrets, and
//! a request needs both: a cookie, which the browser also sends to other ports, and a key in the
//! tab's own storage, which it may write to disk. This process keeps them only in memory.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Inbox;
use crate::text::digest;

const POLICIES: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) struct Guard {
    address: SocketAddr,
    invitation: Mutex<Option<String>>,
    key: String,
    cookie: String,
}

impl Guard {
    pub fn new(address: SocketAddr) -> io::Result<Self> {
        // Another process of the same user, such as an agent's command, could read them from memory.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        let cookie = format!("assent-{}={}", address.port(), secret()?);
        Ok(Self { address, invitation: Mutex::default(), key: secret()?, cookie })
    }

    pub fn invite(&self) -> io::Result<String> {
        let invitation = secret()?;
        let link = format!("http://{}/#{invitation}", self.address);
        *self.invitation.lock().unwrap_or_else(PoisonError::into_inner) = Some(invitation);
        Ok(link)
    }

    fn knows(&self, headers: &HeaderMap) -> bool {
        let cookies = text(headers, header::COOKIE).unwrap_or_default();
        let key = text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        key.is_some_and(|key| is_same(key, &self.key))
            && cookies.split("; ").any(|cookie| is_same(cookie, &self.cookie))
    }
}

/// Refuses a request for another host, as after DNS rebinding, and one from another site's page.
pub(super) async fn same_origin(State(inbox): State<Arc<Inbox>>, request: Request, next: Next) -> Response {
    let (own, headers) = (inbox.guard.address.to_string(), request.headers());
    let is_own_page = match text(headers, header::ORIGIN) {
        Some(origin) => origin.strip_prefix("http://") == Some(&own),
        None => request.method() == Method::GET,
    };
    let mut response = match text(headers, header::HOST) == Some(&own) && is_own_page {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "Open the link that `assent inbox` printed.").into_response(),
    };
    for (name, value) in POLICIES {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub(super) async fn only_the_person(State(inbox): State<Arc<Inbox>>, request: Request, next: Next) -> Response {
    match inbox.guard.knows(request.headers()) {
        true => next.run(request).await,
        false => StatusCode::UNAUTHORIZED.into_response(),
    }
}

pub(super) async fn accept_invitation(State(inbox): State<Arc<Inbox>>, offered: String) -> Response {
    let Guard { invitation, key, cookie, .. } = &inbox.guard;
    match invitation.lock().unwrap_or_else(PoisonError::into_inner).take_if(|open| is_same(open, &offered)) {
        Some(_) => ([(header::SET_COOKIE, format!("{cookie}; HttpOnly; SameSite=Strict; Path=/api"))], key.clone())
            .into_response(),
        None => StatusCode::UNAUTHORIZED.into_response(),
    }
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The time that it takes to compare digests says nothing of the secret.
fn is_same(one: &str, other: &str) -> bool {
    digest(one.into()) == digest(other.into())
}

fn secret() -> io::Result<String> {
    Ok(format!(
        "{:016x}{:016x}",
        getrandom::u64().map_err(io::Error::other)?,
        getrandom::u64().map_err(io::Error::other)?
    ))
}
