//! What the driver's errors mean to the caller. A server's message is passed on without its
//! detail, which can quote a row.

use sqlx::postgres::{PgDatabaseError, PgSeverity};
use vfs_core::store::StoreError;

pub(crate) const GRANTS: &str = "have the schema's owner run `vfs migrate` and then GRANT USAGE ON \
    SCHEMA vfs, SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA vfs and USAGE ON ALL \
    SEQUENCES IN SCHEMA vfs to this role";

fn from_server(error: &sqlx::Error) -> Option<&PgDatabaseError> {
    error.as_database_error()?.try_downcast_ref()
}

fn describe(error: &sqlx::Error) -> String {
    from_server(error).map_or_else(|| error.to_string(), |error| error.message().to_owned())
}

/// An error from before anything was sent.
pub(crate) fn unreachable(error: sqlx::Error) -> StoreError {
    StoreError::Unavailable(format!("cannot connect to Postgres: {}", describe(&error)))
}

/// An error from a request that may have been sent.
pub(crate) fn failure(error: sqlx::Error) -> StoreError {
    let text = describe(&error);
    let Some(server) = from_server(&error) else {
        return match error {
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => {
                StoreError::Interrupted(text)
            }
            _ => StoreError::Failed(text),
        };
    };
    match server.code() {
        // A shutdown, a cancellation or a pooler's fault can come after a procedure has committed.
        code if server.severity() != PgSeverity::Error
            || matches!(code.get(..2), Some("08" | "57")) =>
        {
            StoreError::Interrupted(text)
        }
        // A lock time-out, a deadlock, a read-only server or too many connections.
        "55P03" | "40001" | "40P01" | "25006" | "53300" => StoreError::Unavailable(text),
        "42501" => StoreError::Schema(format!("{text}; {GRANTS}")),
        // No such schema, table or routine.
        "3F000" | "42P01" | "42883" => StoreError::Schema(format!("{text}; run `vfs migrate`")),
        _ => StoreError::Failed(text),
    }
}

/// For a request that changes nothing, a lost answer leaves no doubt.
pub(crate) fn harmless(error: StoreError) -> StoreError {
    match error {
        StoreError::Interrupted(why) => StoreError::Unavailable(why),
        other => other,
    }
}
