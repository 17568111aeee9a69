use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::SandboxError;
use crate::{Digest, Timestamp, VPath};

/// The file that a command finds in a mount whose content it was not given. A mount inside the
/// workspace always holds it, so that git sees nothing there.
pub const MARKER_NAME: &str = ".gitignore";

/// What [`MARKER_NAME`] holds.
pub const MARKER_TEXT: &str = "\
# The files of this folder are kept in a database, not on this disk.
# A command gets a read-only copy only if it names the folder's path in its own text.
# Change them with the file tools.
*
";

/// Names a command in a sandbox: lower-case hex digits, the same on every replica.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct JobId(String);

impl JobId {
    /// The job of whatever has this digest.
    pub fn new(digest: Digest) -> Self {
        Self(format!("{digest:.24}"))
    }

    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for JobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id =
            text.len() == 24 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        if is_id { Ok(Self(text)) } else { Err("a job id is 24 hex digits") }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A shell command. It gets an empty standard input, and ends when its top shell does: processes
/// that it left in the background run on.
#[derive(Debug, Clone)]
pub struct Command {
    /// Its name.
    pub job: JobId,
    /// The script, with no NUL. It may be longer than a command line can hold.
    pub text: String,
    /// Where it starts. If that is gone, it is not run: [`SandboxError::NotDirectory`].
    pub directory: VPath,
    /// After this long the sandbox ends it and all that it started, whether or not anyone waits.
    pub timeout: Duration,
    /// Every mount of the session, parents before the mounts nested in them.
    pub views: Vec<View>,
    /// Keep standard error apart, and not interleaved into standard output.
    pub separate_stderr: bool,
    /// Commands that give the same name here see the variables that the earlier ones set.
    pub variables: Option<JobId>,
    /// How many bytes of each stream a report holds: half from its start, half from its end.
    pub output_limit: usize,
}

/// What a command finds at a mount. Either way it cannot write there.
#[derive(Debug, Clone)]
pub struct View {
    /// The mount's prefix.
    pub prefix: VPath,
    /// The files, or `None` for just the marker.
    pub snapshot: Option<Snapshot>,
}

/// The files of a mount at one moment.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// Equal for equal lists of files.
    pub fingerprint: Digest,
    /// Just before the files were listed, by the harness's clock. Where commands share one copy, it
    /// must be the one that was listed last.
    pub listed_at: Timestamp,
    /// The files, sorted by path. None lies at or below a nested mount.
    pub files: Arc<[SnapshotFile]>,
    /// Where to get the bytes that the sandbox does not have yet.
    pub source: Arc<dyn SnapshotSource>,
    /// The files are one user's own. A sandbox that cannot hide a cache from its commands keeps
    /// none of these, and fetches them again for each command.
    pub private: bool,
}

/// One file of a [`Snapshot`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnapshotFile {
    /// Normalised and relative to the mount.
    pub path: String,
    /// The digest of its bytes.
    pub digest: Digest,
    /// Their count.
    pub size: u64,
    /// The executable bit.
    pub executable: bool,
}

/// Supplies the bytes of a [`Snapshot`].
#[async_trait]
pub trait SnapshotSource: fmt::Debug + Send + Sync {
    /// The bytes of the files at these indexes, in order. Ask for a few megabytes at a time.
    async fn fetch(&self, indexes: &[usize]) -> Result<Vec<Bytes>, SandboxError>;
}

/// How a command is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobReport {
    /// Whether and how it ended.
    pub state: JobState,
    /// The shell's directory when it exited, if that is known.
    pub directory: Option<VPath>,
    /// Standard output.
    pub stdout: Captured,
    /// Standard error, if it was kept apart.
    pub stderr: Captured,
    /// Changes under a mount that the sandbox could not prevent, and undid afterwards.
    pub strays: Vec<Stray>,
}

/// Whether and how a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// Not yet.
    Running,
    /// With this exit code; 128 plus the number for a signal.
    Exited(i32),
    /// Its time ran out.
    TimedOut,
    /// It was stopped.
    Stopped,
}

/// The start and the end of a stream. A cut may fall inside a character.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Captured {
    /// The first bytes.
    pub head: Bytes,
    /// How many bytes lie between `head` and `tail`.
    pub skipped: u64,
    /// The last bytes.
    pub tail: Bytes,
    /// If some were skipped, a file in the sandbox that holds the stream, up to a size limit.
    pub saved_at: Option<VPath>,
}

/// A change that a command made under a mount, and that the store does not have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stray {
    /// The path under the mount.
    pub path: VPath,
    /// Where the written file was moved to; `None` if the command deleted the file.
    pub moved_to: Option<VPath>,
}
