//! What a sandbox implements to hold the workspace and run commands.
//!
//! A sandbox never follows a symlink on behalf of a file tool. It reports the first one on the
//! path as [`SandboxError::Symlink`], and the pipeline resolves, routes and gates the target.

mod command;
mod ignores;
mod walk;

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
pub use command::{
    Captured, Command, JobId, JobReport, JobState, MARKER_NAME, MARKER_TEXT, Snapshot,
    SnapshotFile, SnapshotSource, Stray, View,
};
pub use ignores::{IgnoreTree, Ignores};
pub use walk::{Kind, Prefilter, Step, Visitor, Walk};

use crate::{Digest, VPath};

/// A filesystem and a shell. It starts on first need, and every operation is safe to drop.
#[async_trait]
pub trait Sandbox: Send + Sync + 'static {
    /// The directory in which a session starts. Does not wake the sandbox.
    fn workspace(&self) -> &VPath;

    /// What `~` and `$HOME` stand for. Does not wake the sandbox.
    fn home(&self) -> &VPath;

    /// Names the running instance that served the latest operation, if any has. A new name means
    /// that processes and temporary files are gone. Does not wake the sandbox.
    fn instance(&self) -> Option<String>;

    /// Called when a session opens, to refuse mounts over existing files if that can be told
    /// without waking the sandbox. Otherwise [`spawn`](Self::spawn) refuses them.
    async fn check_mounts(&self, prefixes: &[VPath]) -> Result<(), SandboxError>;

    /// Reads the part of a regular file that lies in `range`. If the file has no more than
    /// `digest_up_to` bytes, the digest of all of it comes too, from the same state of the file.
    async fn read(
        &self,
        path: &VPath,
        range: Range<u64>,
        digest_up_to: u64,
    ) -> Result<Chunk, SandboxError>;

    /// Shows a visitor what lies below a directory. Returns how many entries could not be read.
    async fn walk(&self, walk: Walk) -> Result<u64, SandboxError>;

    /// Makes one change. Changes to one file from this process never interleave, even through
    /// different sandboxes.
    async fn apply(&self, path: &VPath, change: Change) -> Result<(), SandboxError>;

    /// Starts a command and reports on it when it ends, or after `wait`.
    ///
    /// The command runs on if this future is dropped. Any error but [`SandboxError::Lost`] means
    /// that it did not start.
    async fn spawn(&self, command: Command, wait: Duration) -> Result<JobReport, SandboxError>;

    /// Reports on a command when it ends, or after `wait`, with its standard output from byte
    /// `from` on. An unknown job is [`SandboxError::NotFound`].
    async fn collect(
        &self,
        job: &JobId,
        from: u64,
        wait: Duration,
    ) -> Result<JobReport, SandboxError>;

    /// Ends a command and every process that it started.
    async fn stop(&self, job: &JobId) -> Result<(), SandboxError>;

    /// Ends every process that was started through this value.
    async fn close(&self) -> Result<(), SandboxError>;
}

/// Part of a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    /// The bytes in the range; fewer only at the end of the file.
    pub bytes: Bytes,
    /// The size of the whole file.
    pub size: u64,
    /// The digest of the whole file, if it was asked for.
    pub digest: Option<Digest>,
    /// Whether its owner may run it.
    pub executable: bool,
}

/// A change to a path. All but `Put` act on a final symlink itself and do not report it.
#[derive(Debug, Clone)]
pub enum Change {
    /// Creates a file and its parents, or replaces one and keeps its mode. Atomic.
    Put {
        /// The new bytes.
        content: Bytes,
        /// Sets or clears the executable bits.
        executable: Option<bool>,
        /// The digest that the file has now; `None` if there must be none.
        expect: Option<Digest>,
    },
    /// Removes a file with this digest, or with none given, whatever is there and all below it.
    Remove(Option<Digest>),
    /// Removes a directory and those below it, as far as they are empty.
    RemoveEmptyDirectories,
    /// Moves whatever is there to this path, creating its parents, across filesystems too.
    /// If something is there, the answer is [`SandboxError::Changed`].
    Rename(VPath),
}

/// Why a sandbox did not do something. After any but `Lost`, nothing was changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    /// The path, or one of its ancestors, is a symlink.
    #[error("{link} is a symbolic link to {target}")]
    Symlink {
        /// The first link on the path.
        link: VPath,
        /// Its text.
        target: String,
    },
    /// Nothing is there.
    #[error("it does not exist")]
    NotFound,
    /// A file was needed.
    #[error("it is a directory")]
    IsDirectory,
    /// A directory was needed at this path, which is the one asked for or an ancestor.
    #[error("{0} is not a directory")]
    NotDirectory(VPath),
    /// The path is not in the state that the change expects.
    #[error("it changed in the meantime")]
    Changed,
    /// The sandbox will not do this: a read-only folder, a device, a limit, a mount over existing
    /// files, a missing program. The text says why, and what to do.
    #[error("{0}")]
    Refused(String),
    /// The sandbox could not be started or reached.
    #[error("the sandbox is unavailable: {0}")]
    Unavailable(String),
    /// The sandbox or the connection died during the operation, which may have taken effect.
    #[error("the sandbox was lost: {0}")]
    Lost(String),
}
