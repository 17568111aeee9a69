//! What a database implements to hold stored files.
//!
//! A store supplies a few atomic operations on bytes, in four traits: [`Store`] for the files,
//! [`History`] for their past, [`Journal`] for the calls and [`Approvals`] for requests that wait
//! on a person. Editing, matching, permissions and every message belong to the pipeline.
//!
//! Every operation has a time-out, is safe to drop at any await, and sees every change that was
//! acknowledged before it began. Times come from the store's clock.

mod approvals;
mod files;
mod history;
mod journal;
pub mod sql;

use std::sync::Arc;

pub use approvals::{
    Approval, ApprovalQuery, ApprovalState, Approvals, Approvers, Basis, Decision, Request,
};
pub use files::{
    Action, At, Blob, Body, Change, Commit, Committed, Entry, Expect, Lookup, Origin, Quota, Scan,
    Store, Version, Written,
};
pub use history::{Cursor, Feed, History, Purge, Purged, Revision, VersionQuery};
pub use journal::{
    Access, Begun, CallEntry, CallKey, CallQuery, CallRecord, CallState, Finish, Journal, Target,
    Verdict,
};
use serde::{Deserialize, Serialize};

/// A whole store. Implemented for every type that has the four parts.
pub trait Backend: Store + History + Journal + Approvals + 'static {}

impl<T: Store + History + Journal + Approvals + 'static> Backend for T {}

/// A named set of stored files. No part contains NUL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Area {
    /// The organisation; empty for a global area.
    pub org: String,
    /// The user who owns a private area; empty for any other.
    pub owner: String,
    /// The name that mounts refer to.
    pub name: String,
}

/// A place in an area.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileKey {
    /// The area.
    pub area: Arc<Area>,
    /// Normalised, in NFC, with no leading slash; empty for the area's root.
    pub path: String,
}

/// Who did something.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Author {
    /// The user; `None` in a run that no person started.
    pub user: Option<String>,
    /// The session.
    pub session: String,
}

/// What a check of a reachable store with a usable schema found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Health {
    /// The database, its version and the schema's, in one line.
    pub summary: String,
    /// Settings that put data at risk, each with its fix.
    pub warnings: Vec<String>,
}

/// Why a store could not answer. No text holds a password or file content.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The store could not be reached or was too busy. Nothing was changed.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The request was sent and no answer came, so it may have taken effect.
    #[error("the store did not answer: {0}")]
    Interrupted(String),
    /// The schema is missing, or needs newer code. The text names the fix.
    #[error("{0}")]
    Schema(String),
    /// Changes after the cursor were pruned, or the cursor is from another store.
    #[error("the cursor is older than the history that is kept; list the files and watch from now")]
    CursorExpired,
    /// Any other fault. Nothing was changed.
    #[error("the store failed: {0}")]
    Failed(String),
}
