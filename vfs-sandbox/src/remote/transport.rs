//! What an integrator implements for a vendor.

use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use vfs_core::sandbox::SandboxError;

use super::reply::nonsense;
use crate::prelude::quote;

/// Reaches one Linux machine that has a POSIX shell. Only [`run`](Self::run) is required.
///
/// Methods are called concurrently, and their futures may be dropped. Fail with
/// [`SandboxError::Unavailable`] only when it is certain that nothing was done, since the request
/// may then be repeated. Otherwise fail with [`SandboxError::Lost`].
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Runs `command` as `sh -c` would, and returns its standard output, which is ASCII.
    ///
    /// The exit code does not matter, and standard error may be mixed in. Processes that detach
    /// themselves must outlive the request. Do not buffer much more than [`Limits::output`].
    async fn run(&self, command: &str) -> Result<String, SandboxError>;

    /// What one call of [`run`](Self::run) can take.
    fn limits(&self) -> Limits {
        Limits::default()
    }

    /// Creates a file that commands can read, in a folder that exists.
    ///
    /// The default sends it in pieces through [`run`](Self::run), which is slow for large files.
    async fn upload(&self, path: &str, bytes: Bytes) -> Result<(), SandboxError> {
        let room = base64_room(self.limits().command.saturating_sub(path.len()));
        for piece in bytes.chunks(room) {
            let text = BASE64_STANDARD.encode(piece);
            self.run(&format!("printf %s {text} | base64 -d >>{}", quote(path))).await?;
        }
        Ok(())
    }

    /// Fetches a file that is said to have `size` bytes. Do not buffer more than that.
    ///
    /// The default fetches it in pieces through [`run`](Self::run), which is slow for large files.
    async fn download(&self, path: &str, size: usize) -> Result<Bytes, SandboxError> {
        let room = base64_room(self.limits().output);
        let mut bytes = Vec::new();
        for index in 0..size.div_ceil(room) {
            let piece = format!("dd if={} bs={room} skip={index} count=1", quote(path));
            let text = self.run(&format!("echo; {piece} 2>/dev/null | base64 -w0; echo .")).await?;
            let line = text.lines().rev().find_map(|line| line.strip_suffix('.'));
            let piece = line.and_then(|line| BASE64_STANDARD.decode(line).ok());
            bytes.extend(piece.filter(|piece| piece.len() <= room).ok_or_else(nonsense)?);
        }
        Ok(bytes.into())
    }

    /// Starts `command` as `sh -c` would, with its standard input and output open to any bytes.
    ///
    /// Where this is offered, it replaces the three methods above. Several may be open at once.
    async fn open(&self, command: &str) -> Result<Option<Box<dyn Channel>>, SandboxError> {
        let _ = command;
        Ok(None)
    }

    /// Makes sure that the machine runs: creates it, wakes it, or does nothing.
    ///
    /// Called before the first request, after [`suspend`](Self::suspend), and after a failure.
    async fn resume(&self) -> Result<(), SandboxError> {
        Ok(())
    }

    /// Puts the machine to sleep. Called only if
    /// [`suspend_after`](super::RemoteSandbox::suspend_after) is set.
    async fn suspend(&self) -> Result<(), SandboxError> {
        Ok(())
    }
}

/// The standard input and output of a running command. Dropping it closes both.
#[async_trait]
pub trait Channel: Send {
    /// Writes all of `bytes`, and flushes.
    async fn send(&mut self, bytes: &[u8]) -> Result<(), SandboxError>;

    /// Waits for some more output. Its end is an error.
    async fn receive(&mut self) -> Result<Bytes, SandboxError>;

    /// Whether it is known to have closed. A change is not sent twice, so saying so here spares
    /// the caller an unknown outcome.
    fn is_closed(&mut self) -> bool {
        false
    }
}

/// What one request can take. The defaults fit the usual hosted sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The longest command line, in bytes: 64 KiB. Longer input is uploaded.
    pub command: usize,
    /// The longest output that arrives whole, in bytes: 16 KiB. Longer replies are downloaded.
    pub output: usize,
    /// How long a request may last: 60 seconds. A longer wait is split over several.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { command: 64 << 10, output: 16 << 10, time: Duration::from_secs(60) }
    }
}

/// How many bytes fit, as base64 and with some words around them, in `length` characters.
pub(super) fn base64_room(length: usize) -> usize {
    (length.saturating_sub(512) / 4 * 3).max(3)
}
