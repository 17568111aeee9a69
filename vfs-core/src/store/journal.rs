use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Author, FileKey, StoreError, Written};
use crate::{Digest, VPath};

/// The record of calls: one row per call serves both at-most-once execution and the audit trail.
///
/// At most one record *holds* an id. Records in the states `Refused`, `Pending` and `NotStarted`
/// do not, so any number of them may share it.
#[async_trait]
pub trait Journal: Send + Sync {
    /// Durably records the intent of an effect outside the store, and spends its approval.
    /// The call counts as running for `lease`, and as unknown after that.
    async fn begin(&self, call: &CallRecord, lease: Duration) -> Result<Begun, StoreError>;

    /// Says that a begun call with no outcome is still running, for `lease` from now.
    async fn renew(&self, key: &CallKey, lease: Duration) -> Result<(), StoreError>;

    /// Records how a running or unknown call ended. Returns whether there was such a call.
    async fn finish(&self, key: &CallKey, finish: &Finish) -> Result<bool, StoreError>;

    /// Forgets a running call that turned out to do nothing, and gives back its approval.
    async fn withdraw(&self, key: &CallKey) -> Result<(), StoreError>;

    /// Records a call that was not attempted, as `Refused` or `Pending`. Spends no approval.
    async fn decline(&self, call: &CallRecord, state: CallState) -> Result<(), StoreError>;

    /// The record that holds this id.
    async fn find(&self, key: &CallKey) -> Result<Option<CallEntry>, StoreError>;

    /// One page of records, newest first, without their output.
    async fn calls(&self, query: &CallQuery<'_>) -> Result<Vec<CallEntry>, StoreError>;
}

/// A call id together with the principal that it belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallKey {
    /// The organisation.
    pub org: String,
    /// The user and session.
    #[serde(flatten)]
    pub author: Author,
    /// The id.
    pub id: String,
}

/// What was proposed and what the gate said. Holds no file content. Any text may contain NUL,
/// except in the key and in paths.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    /// Whose call.
    pub key: CallKey,
    /// The tool's name.
    pub tool: String,
    /// The digest of the arguments, to tell a repeat from another use of the id.
    pub arguments: Digest,
    /// What it reaches. In a commit, the first of these are the changes, in order.
    pub targets: Vec<Target>,
    /// A shell command, without its heredoc bodies.
    pub command: Option<String>,
    /// The gate's verdict.
    pub verdict: Verdict,
    /// The rule or policy behind a verdict other than allow, or the kind of a refusal.
    pub rule: Option<String>,
    /// The approval that the call spends or waits for.
    pub approval: Option<String>,
    /// What the pipeline needs to answer a repeat. Opaque to the store.
    pub note: Value,
}

/// One path that a call reaches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The resolved path, as the session sees it.
    pub path: VPath,
    /// Where it is stored; `None` in the sandbox.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<FileKey>,
    /// What is done to it.
    pub access: Access,
    /// The size and digest of the bytes to be written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<(u64, Digest)>,
}

/// What is done to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It is read, listed or searched.
    Read,
    /// It is written, deleted or moved.
    Change,
}

/// The gate's answer, from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Go ahead.
    Allow,
    /// Only with a person's approval.
    Ask,
    /// Never.
    Deny,
}

/// How far a call got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// It was refused, or failed before any effect.
    Refused,
    /// It was held for an approval.
    Pending,
    /// It was begun, and someone has since checked that it had no effect.
    NotStarted,
    /// It was begun, and the process that runs it is alive.
    Running,
    /// It was begun, and nobody knows how it ended.
    Unknown,
    /// It took effect.
    Done,
    /// It was attempted and failed.
    Failed,
}

/// The answer to [`Journal::begin`].
#[derive(Debug, Clone, PartialEq)]
pub enum Begun {
    /// The id is now this call's.
    Started,
    /// An earlier call holds the id. Outranks `Unapproved`.
    Claimed(Box<CallEntry>),
    /// The approval is not an approved, unspent and unexpired one of this organisation and user.
    Unapproved,
}

/// How a begun call ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Finish {
    /// `Done`, `Failed`, `Unknown` or `NotStarted`.
    pub state: CallState,
    /// What to answer a repeat with. Opaque to the store; its text may contain NUL.
    pub output: Option<Value>,
    /// How long the output is kept. After that it is never returned, and is removed in due course.
    pub keep_for: Duration,
}

/// A recorded call.
#[derive(Debug, Clone, PartialEq)]
pub struct CallEntry {
    /// Its position in the trail, for paging.
    pub position: u64,
    /// What was proposed.
    pub record: CallRecord,
    /// When.
    pub time: Timestamp,
    /// How far it got.
    pub state: CallState,
    /// Who gave the approval that it spent.
    pub approver: Option<String>,
    /// What its commit did, if it made one.
    pub receipt: Option<Vec<Written>>,
    /// The recorded output, until it expires or is redacted.
    pub output: Option<Value>,
}

/// A request for one page of an organisation's calls.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallQuery<'a> {
    /// The organisation.
    pub org: &'a str,
    /// Only this user's.
    pub user: Option<&'a str>,
    /// Only this session's.
    pub session: Option<&'a str>,
    /// Only those made at or after this time.
    pub since: Option<Timestamp>,
    /// Only those made before this time.
    pub until: Option<Timestamp>,
    /// Only those before this position.
    pub before: Option<u64>,
    /// The most to return.
    pub limit: usize,
}
