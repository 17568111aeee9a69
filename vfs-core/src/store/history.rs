use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Area, CallKey, FileKey, StoreError, Version};

/// The past of a store's files.
#[async_trait]
pub trait History: Send + Sync {
    /// One page of versions, newest first.
    async fn versions(&self, query: &VersionQuery<'_>) -> Result<Vec<Revision>, StoreError>;

    /// Up to `limit` versions made in `areas` after `cursor`, oldest first.
    ///
    /// Following the returned cursor yields every version exactly once, also when transactions
    /// commit out of order and after the database is dumped and restored. With no cursor the
    /// answer is empty and its cursor stands for now. [`Cursor::START`] yields all that is kept;
    /// any other cursor is [`StoreError::CursorExpired`] once a later version of `areas` is pruned.
    async fn since(
        &self,
        areas: &[Arc<Area>],
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Feed, StoreError>;

    /// Returns when `areas` may have changed, or after `timeout`. Only a hint: it may miss a change.
    async fn changed(&self, areas: &[Arc<Area>], timeout: Duration);

    /// Removes data for good.
    async fn purge(&self, purge: &Purge) -> Result<Purged, StoreError>;
}

/// A position in the order of a store's versions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cursor(pub u64);

impl Cursor {
    /// Before every version.
    pub const START: Self = Self(0);
}

/// A version together with its file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    /// Its position. A later version of a file has a later one.
    pub cursor: Cursor,
    /// The file.
    pub file: FileKey,
    /// The version.
    pub version: Version,
}

/// A request for one page of versions.
#[derive(Debug, Clone, Copy)]
pub struct VersionQuery<'a> {
    /// Versions of this path and of every path below it.
    pub under: &'a FileKey,
    /// Only those by this user.
    pub user: Option<&'a str>,
    /// Only those by this session.
    pub session: Option<&'a str>,
    /// Only those before this position.
    pub before: Option<Cursor>,
    /// The most to return.
    pub limit: usize,
}

/// One page of the change feed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    /// The versions, oldest first.
    pub revisions: Vec<Revision>,
    /// Where to go on from.
    pub cursor: Cursor,
}

/// What to remove.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Purge {
    /// Redacts these versions of a file, except its newest: bytes, digest and size go, wherever
    /// they are recorded; who and when stay. Requests pending on the file expire. Any command
    /// may have printed it, so all recorded output goes too, of everyone who can reach its area.
    Versions {
        /// The file.
        file: FileKey,
        /// The versions.
        numbers: Vec<u64>,
    },
    /// Removes the command, note and output of these calls, and expires the requests that they
    /// wait for. Their ids stay spent.
    Calls(Vec<CallKey>),
    /// Erases a user's private areas, calls and requests. What they wrote to shared areas stays.
    User {
        /// The organisation.
        org: String,
        /// The user.
        user: String,
    },
    /// Erases everything of an organisation.
    Org(String),
    /// Drops an organisation's old versions, never a file's newest; its old calls, never one
    /// without an outcome; its old settled requests; and all expired output.
    /// A thing is dropped only if it meets every condition given; with none, only output goes.
    Prune {
        /// The organisation; empty for the global areas.
        org: String,
        /// Only what is older than this.
        before: Option<Timestamp>,
        /// Only beyond this many newest versions of each file, and calls of each session.
        keep: Option<u64>,
    },
}

/// How much a purge removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Purged {
    /// Versions redacted or dropped.
    pub versions: u64,
    /// Call records redacted or dropped.
    pub calls: u64,
}
