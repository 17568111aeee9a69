//! Parts that stores on SQL databases share: how values become columns and back, and the
//! arithmetic of paths and cursors. A store need not use them.

mod calls;
mod feed;
mod paths;
mod requests;
mod rows;

use std::time::Duration;

pub use calls::{CallColumns, decode_receipt, encode_receipt, state_name};
pub use feed::{FeedPage, Watchers, position_of};
pub use paths::{Span, ancestors, rooted};
pub use requests::RequestColumns;
pub use rows::{Columns, Reader};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Author, StoreError};

/// A count as a signed column, where anything too large stands for "no limit".
pub fn int(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// A duration in microseconds, capped at a century so that adding it to a time cannot overflow.
pub fn micros(duration: Duration) -> i64 {
    int(duration.min(Duration::from_hours(100 * 365 * 24)).as_micros())
}

/// The user column of an author: empty for a run that no person started.
pub fn user_of(author: &Author) -> &str {
    author.user.as_deref().unwrap_or_default()
}

/// A value as JSON text, in which a NUL is escaped and so fits any text column.
pub fn to_json(value: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value).map_err(|error| StoreError::Failed(error.to_string()))
}

/// The inverse of [`to_json`].
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    // serde's own message could quote the content.
    serde_json::from_str(text).map_err(|_| damaged("a column holds unexpected JSON"))
}

/// Accepts a schema that code of version `code` may use: one at least as new as the code, which
/// does not ask for newer code. Returns whether migrations are due.
pub fn needs_migration(code: i64, schema: i64, oldest_code: i64) -> Result<bool, StoreError> {
    if oldest_code > code {
        return Err(StoreError::Schema(format!(
            "the store has schema {schema}, which needs a program that knows schema {oldest_code} \
             or later; this one knows schema {code}, so upgrade it"
        )));
    }
    Ok(schema < code)
}

fn damaged(what: &str) -> StoreError {
    StoreError::Failed(format!("a stored row is damaged: {what}"))
}

fn author(user: String, session: String) -> Author {
    Author { user: Some(user).filter(|user| !user.is_empty()), session }
}

fn instant(micros: i64) -> Result<jiff::Timestamp, StoreError> {
    jiff::Timestamp::from_microsecond(micros).map_err(|_| damaged("a time is out of range"))
}
