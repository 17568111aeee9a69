use serde::{Deserialize, Serialize};

use crate::Error;
use crate::store::{Author, CallKey};

/// Who a session acts for. The harness gives it, never the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Principal {
    /// The organisation.
    pub org: String,
    /// The user; `None` in a run that no person started.
    pub user: Option<String>,
    /// The roles that rules may name.
    pub roles: Vec<String>,
    /// The session. Call ids are unique within it.
    pub session: String,
}

impl Principal {
    /// A user of an organisation, in a new random session.
    pub fn user(org: impl Into<String>, user: impl Into<String>) -> Self {
        Self { user: Some(user.into()), ..Self::org(org) }
    }

    /// An organisation with no user, in a new random session. It has no private areas.
    pub fn org(org: impl Into<String>) -> Self {
        Self { org: org.into(), user: None, roles: Vec::new(), session: random_id() }
    }

    /// Names the session, as every replica that serves it must.
    pub fn in_session(self, session: impl Into<String>) -> Self {
        Self { session: session.into(), ..self }
    }

    /// Sets the roles.
    pub fn with_roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { roles: roles.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether this is one of `users` or holds one of `roles`.
    pub(crate) fn is_among(&self, users: &[String], roles: &[String]) -> bool {
        self.user.as_ref().is_some_and(|user| users.contains(user))
            || self.roles.iter().any(|role| roles.contains(role))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        check_name("the organisation", &self.org)
            .and(check_name("the session", &self.session))
            .and(self.user.as_deref().map_or(Ok(()), |user| check_name("the user", user)))
            .map_err(Error::Config)
    }

    pub(crate) fn author(&self) -> Author {
        Author { user: self.user.clone(), session: self.session.clone() }
    }

    pub(crate) fn call_key(&self, id: impl Into<String>) -> CallKey {
        CallKey { org: self.org.clone(), author: self.author(), id: id.into() }
    }
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Names are parts of keys, where the empty text has a meaning and length is limited.
pub(crate) fn check_name(what: &str, name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > 255 || name.contains(char::is_control) {
        return Err(format!("{what} must be 1 to 255 bytes with no control character"));
    }
    Ok(())
}
