use std::io::Read;
use std::sync::Arc;

use crate::VPath;

/// A request to walk a directory. Symlinks are shown and never followed. `/proc`, `/sys` and
/// `/dev` are never entered.
#[derive(Clone)]
pub struct Walk {
    /// The directory, which is not itself shown. A file is an error.
    pub root: VPath,
    /// How many levels to show; 1 is the root's own entries.
    pub depth: usize,
    /// Paths to leave out with all below them: the mounts, whose files the store has.
    pub skip: Vec<VPath>,
    /// Leave out what git ignores, by the [`Ignores`](super::Ignores) of the directories above,
    /// at and below the root.
    pub honour_ignores: bool,
    /// Tell the size of each file.
    pub sizes: bool,
    /// What a file must contain to be worth opening.
    pub prefilter: Option<Prefilter>,
    /// Who sees the entries.
    pub visitor: Arc<dyn Visitor>,
}

/// Lets a far side skip files that cannot match. Showing more files is harmless.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prefilter {
    /// A file can match only if it contains one of these, or starts with a UTF-16 byte order mark.
    /// None is empty or holds a line break or NUL.
    pub literals: Vec<String>,
    /// Compare without regard to case. The literals are then ASCII.
    pub ignore_case: bool,
}

/// What an entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symlink.
    Symlink,
    /// A device, a pipe or a socket.
    Other,
}

/// What a visitor wants done with an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Nothing more.
    Pass,
    /// Enter the directory, or show the file's contents.
    Open,
    /// End the whole walk.
    Stop,
}

/// Sees the entries of a walk: a directory before what it holds, but otherwise in any order and
/// from any number of threads. It may compute for long, so it is never called on the runtime.
pub trait Visitor: Send + Sync {
    /// Sees an entry by its absolute path, made valid UTF-8. `size` is 0 unless asked for.
    fn entry(&self, path: &str, kind: Kind, size: u64) -> Step;

    /// Sees the bytes of a file that it asked to open.
    fn contents(&self, path: &str, bytes: &mut dyn Read);
}
