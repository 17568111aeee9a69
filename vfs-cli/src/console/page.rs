//! What all pages share: the frame around them, errors, links, and words for values.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use url::form_urlencoded;
use vfs_core::operator::{ApprovalFilter, Paging, explain, printable, printable_line};
use vfs_core::store::StoreError;
use vfs_core::{Error, Operator};

pub(super) type Answer = Result<Response, Failure>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Approvals,
    Files,
    Activity,
}

/// The header of a page.
pub(super) struct Frame {
    pub(super) tab: Option<Tab>,
    /// Who the console acts as.
    pub(super) who: String,
    /// How many requests wait; empty if none does.
    pub(super) pending: String,
}

impl Frame {
    pub(super) async fn new(operator: &Operator, tab: Tab) -> Result<Self, Error> {
        let pending = operator.approvals(ApprovalFilter::Pending, &Paging::first(20)).await?;
        let more = if pending.next.is_some() { "+" } else { "" };
        let pending = match pending.items.len() {
            0 => String::new(),
            count => format!("{count}{more}"),
        };
        let principal = operator.principal();
        let who = format!("{} · {}", user(&principal.user), principal.org);
        Ok(Self { tab: Some(tab), who, pending })
    }

    pub(super) fn is_on(&self, tab: Tab) -> bool {
        self.tab == Some(tab)
    }
}

/// The whole page is made printable, so that no field of any template can be forgotten.
pub(super) fn render(page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => Html(printable(&html).into_owned()).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

#[derive(Template)]
#[template(path = "failure.html")]
pub(super) struct Failure {
    frame: Frame,
    status: StatusCode,
    text: String,
}

impl Failure {
    fn new(status: StatusCode, text: String) -> Self {
        Self {
            frame: Frame { tab: None, who: String::new(), pending: String::new() },
            status,
            text,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NotFound(_) | Error::NoVersion { .. } | Error::NoRequest(_) => {
                StatusCode::NOT_FOUND
            }
            Error::NotApprover { .. } => StatusCode::FORBIDDEN,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Store(StoreError::Unavailable(_) | StoreError::Interrupted(_)) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Error::Store(_) | Error::Failed(_) | Error::Unknown(_) => {
                StatusCode::INTERNAL_SERVER_ERROR
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, explain(&error))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, render(&self)).into_response()
    }
}

pub(super) async fn not_found() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "There is no such page.".to_owned())
}

/// A relative link. Parameters with no value are left out.
pub(super) fn link(page: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => page.to_owned(),
        query => format!("{page}?{query}"),
    }
}

/// The links below one page of a list.
#[derive(Template)]
#[template(path = "pager.html")]
pub(super) struct Pager {
    first: Option<String>,
    next: Option<String>,
}

impl Pager {
    /// `here` is the link to the first page, and `name` the parameter that picks another.
    pub(super) fn new(here: String, name: &str, paging: &Paging, next: Option<String>) -> Self {
        let join = if here.contains('?') { "&" } else { "?" };
        let parameter =
            |next| form_urlencoded::Serializer::new(String::new()).append_pair(name, next).finish();
        let next = next.as_deref().map(|next| format!("{here}{join}{}", parameter(next)));
        Self { first: paging.after.is_some().then_some(here), next }
    }
}

/// A name that an agent chose, on one line.
pub(super) fn name(text: &impl AsRef<str>) -> String {
    printable_line(text.as_ref()).into_owned()
}

pub(super) fn user(user: &Option<String>) -> &str {
    user.as_deref().unwrap_or("no user")
}

/// Enough of a session's name to tell it from its neighbours.
pub(super) fn short(session: &str) -> String {
    match session.char_indices().nth(20) {
        Some(_) => session.chars().take(8).chain(['…']).collect(),
        None => session.to_owned(),
    }
}

/// In the time zone of the machine that serves the console.
pub(super) fn time(time: &Timestamp) -> String {
    crate::time::local(*time)
}
