use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Area, Author, CallEntry, CallRecord, FileKey, StoreError};
use crate::Digest;

/// The files of a store.
#[async_trait]
pub trait Store: Send + Sync {
    /// Looks up one path, leaving out the bytes if their digest is `cached`.
    async fn get(
        &self,
        file: &FileKey,
        at: At,
        cached: Option<Digest>,
    ) -> Result<Lookup, StoreError>;

    /// The bytes of the given versions, in order; `None` for one that has none or is gone.
    async fn contents(
        &self,
        area: &Area,
        versions: &[(&str, u64)],
    ) -> Result<Vec<Option<Bytes>>, StoreError>;

    /// One page of what lies below a directory, from one snapshot, in the byte order of the paths.
    /// A directory sorts as if it ended in a slash. A page shorter than the limit is the last.
    async fn scan(&self, scan: &Scan<'_>) -> Result<Vec<Entry>, StoreError>;

    /// Applies all of the changes and records the call, durably, or does nothing.
    ///
    /// Sending the same commit again is safe: it is applied at most once.
    async fn commit(&self, commit: &Commit<'_>) -> Result<Committed, StoreError>;
}

/// Which state of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum At {
    /// The current one.
    #[default]
    Newest,
    /// The version with this number.
    Version(u64),
    /// The last version made no later than this.
    Time(Timestamp),
}

/// What a path holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
pub enum Lookup {
    /// A version, which may be a deletion.
    Version {
        /// Its description.
        version: Version,
        /// Its bytes, unless it has none or the caller has them.
        content: Option<Bytes>,
    },
    /// Files exist below this path. Only for [`At::Newest`], where it outranks a deletion.
    Directory,
    /// There is no such version.
    Missing,
}

/// One state of a stored file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// 1, 2, 3 per path, on through deletions.
    pub number: u64,
    /// What the file held.
    pub body: Body,
    /// Who made it.
    pub author: Author,
    /// The id of the call that made it.
    pub call: String,
    /// When. The same for a whole commit, and never earlier than the version before.
    pub time: Timestamp,
    /// Where in the same area it was moved from.
    pub moved_from: Option<Origin>,
}

impl Version {
    /// The description of its bytes, if it has any.
    pub fn blob(&self) -> Option<Blob> {
        match self.body {
            Body::File(blob) => Some(blob),
            Body::Deleted | Body::Redacted => None,
        }
    }
}

/// What a version holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Bytes.
    File(Blob),
    /// The file was deleted, or moved away.
    Deleted,
    /// It had bytes, which were removed.
    Redacted,
}

/// A description of a file's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    /// Their digest.
    pub digest: Digest,
    /// Their count.
    pub size: u64,
    /// The executable bit.
    pub executable: bool,
}

/// The version that a moved file had at its former path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The former path in the area.
    pub path: String,
    /// The version's number there.
    pub number: u64,
}

/// A request for one page of a listing. All text is literal, never a pattern.
#[derive(Debug, Clone, Copy)]
pub struct Scan<'a> {
    /// The area.
    pub area: &'a Area,
    /// The directory; empty for the root.
    pub directory: &'a str,
    /// Yield each subdirectory as one entry, without paying for what it holds.
    pub shallow: bool,
    /// Unless this is empty, yield only files whose path ends with it, and no directory.
    pub suffix: &'a str,
    /// The files as they were at this time, less redacted ones. Not combined with `shallow`.
    pub time: Option<Timestamp>,
    /// The last entry of the page before.
    pub after: Option<&'a Entry>,
    /// The most entries to return.
    pub limit: usize,
}

impl<'a> Scan<'a> {
    /// Every file below `directory`, in one page.
    pub fn all(area: &'a Area, directory: &'a str) -> Self {
        let limit = i32::MAX as usize;
        Self { area, directory, shallow: false, suffix: "", time: None, after: None, limit }
    }
}

/// A file or a directory in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The whole path in the area, with no trailing slash.
    pub path: String,
    /// A file's version number and bytes; `None` for a directory.
    pub file: Option<(u64, Blob)>,
}

/// An atomic change to any number of files, each named at most once, in any areas.
#[derive(Debug, Clone, Copy)]
pub struct Commit<'a> {
    /// Recorded as done, with the receipt. Its approval, if any, is spent.
    pub call: &'a CallRecord,
    /// The call was already recorded by [`begin`](super::Journal::begin), because it also has
    /// effects elsewhere. The receipt is added to that record, which is otherwise left alone;
    /// if it has a receipt already, the answer is [`Committed::Claimed`].
    pub begun: bool,
    /// The changes. Name clashes are judged on the state after all of them.
    pub changes: &'a [Change],
    /// The limit for each area that gains bytes.
    pub quota: Quota,
}

/// An approximate limit on one area. A deletion is never refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quota {
    /// The bytes of all versions that are kept.
    pub bytes: u64,
    /// The number of versions that are kept.
    pub versions: u64,
}

/// A change to one file.
#[derive(Debug, Clone)]
pub struct Change {
    /// The file.
    pub file: FileKey,
    /// What must hold before it.
    pub expect: Expect,
    /// What to do.
    pub action: Action,
}

impl Change {
    /// A put that keeps the executable bit.
    pub fn put(area: &Arc<Area>, path: &str, expect: Expect, content: impl Into<Bytes>) -> Self {
        let file = FileKey { area: area.clone(), path: path.to_owned() };
        Self { file, expect, action: Action::put(content.into(), None) }
    }
}

/// The condition of a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    /// None: the last writer wins.
    Any,
    /// No file is there: there never was one, or it was deleted.
    Absent,
    /// The newest version has this number and digest. The digest tells apart versions that an
    /// erasure or a database restore numbered alike.
    Version(u64, Digest),
}

/// What a change does. One that would leave the file as it is makes no version.
#[derive(Debug, Clone)]
pub enum Action {
    /// Creates or replaces the file.
    Put {
        /// The new bytes.
        content: Bytes,
        /// Their digest.
        digest: Digest,
        /// `None` keeps the bit of the file being replaced, and is off for a new one.
        executable: Option<bool>,
        /// Set by a move within the area.
        moved_from: Option<Origin>,
    },
    /// Deletes the file, if there is one.
    Delete,
}

impl Action {
    /// A put that is not a move.
    pub fn put(content: Bytes, executable: Option<bool>) -> Self {
        Self::Put { digest: Digest::of(&content), content, executable, moved_from: None }
    }
}

/// The answer to a commit. Only `Applied` changed or recorded anything.
#[derive(Debug, Clone, PartialEq)]
pub enum Committed {
    /// Done. The receipt has one item for each change, in order.
    Applied(Vec<Written>),
    /// An earlier call holds this id. Outranks every other answer.
    Claimed(Box<CallEntry>),
    /// The condition of the change at this index does not hold.
    Conflict(usize),
    /// A file and a directory would share a name.
    Clash {
        /// The index of the put.
        index: usize,
        /// The shared name: an ancestor that is a file, or the put's own path if it is a directory.
        name: String,
    },
    /// The approval is not an approved, unspent and unexpired one of this organisation and user.
    Unapproved,
    /// The area of the change at this index is full.
    OverQuota(usize),
}

/// What one change did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    /// The newest version before it, unless there was none or that was a deletion.
    pub before: Option<Version>,
    /// The number of the version that it made; `None` if it changed nothing.
    pub after: Option<u64>,
}
