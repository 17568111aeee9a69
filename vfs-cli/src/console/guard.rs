//! Lets in only the browser that has the link, and only from the console's own pages.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use vfs_core::Digest;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // With no-referrer, a browser would send `Origin: null` with our own forms.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(super) struct Guard {
    /// Compared as a digest, so that the time taken says nothing of the token.
    token: Digest,
    address: IpAddr,
    names: Vec<String>,
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let response = match guard.refusal(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    (HEADERS, response).into_response()
}

impl Guard {
    pub(super) fn new(token: &str, address: IpAddr, mut names: Vec<String>) -> Self {
        names.push("localhost".to_owned());
        Self { token: Digest::of(token.as_bytes()), address, names }
    }

    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let header = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let Some(host) = header(HOST).filter(|host| self.answers_to(host)) else {
            return Some("The console does not answer to this host name. See --allow-host.\n");
        };
        let is_ours = match header(ORIGIN) {
            Some(origin) => {
                matches!(origin.split_once("://"), Some(("http" | "https", it)) if it == host)
            }
            None => matches!(*request.method(), Method::GET | Method::HEAD),
        };
        if !is_ours {
            return Some("This request did not come from one of the console's pages.\n");
        }
        let token = request.uri().path().split('/').nth(1).unwrap_or_default();
        (Digest::of(token.as_bytes()) != self.token)
            .then_some("Open the link that `vfs console` printed. It is new each time it starts.\n")
    }

    /// Any port will do, since a tunnel changes it. It is a name that DNS rebinding needs.
    fn answers_to(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || ip == self.address || self.address.is_unspecified() => {
                true
            }
            _ => self.names.iter().any(|name| name.eq_ignore_ascii_case(authority.host())),
        }
    }
}
