//! What typed calls return. Each dialect puts these into its own words.

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::VPath;
use crate::sandbox::{JobId, JobState, Kind};
use crate::store::Author;

/// What a call that succeeded returns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// Of a read.
    Contents(Contents),
    /// Of a listing.
    Listing(Listing),
    /// Of a search by name or by content.
    Found(Found),
    /// Of a change: one item for each operation.
    Changed(Vec<Changed>),
    /// Of a command, or of a look at a background one.
    Shell(Shell),
    /// Of a tool that the harness registered.
    Custom(String),
}

/// What a file holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Contents {
    /// Text.
    Text(Page),
    /// A picture that a model can look at.
    Image {
        /// Such as `image/png`.
        media_type: &'static str,
        /// The whole file.
        bytes: Bytes,
    },
    /// Anything else.
    Binary {
        /// A sentence that says what it is and what to do with it.
        description: String,
    },
}

/// Consecutive lines of a text, which fit the result limit even with their numbers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// The number of the first line, counted from 1.
    pub first_line: usize,
    /// The lines, each followed by `\n` whatever its ending in the file.
    pub text: String,
    /// Where the rest begins, as the `offset` and `column` of another read.
    pub next: Option<(usize, usize)>,
    /// The lines that are longer than a page, of which `text` has the start and a notice: each as
    /// the `offset` and `column` of the read that goes on in it.
    pub cuts: Vec<(usize, usize)>,
    /// How many lines the file has, if that is known without reading further.
    pub total_lines: Option<usize>,
}

impl Page {
    /// Each line with its number.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.first_line..).zip(self.text.split_terminator('\n'))
    }
}

/// The entries of a directory, sorted by path, as far as they fit the result limit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// The directory.
    pub path: VPath,
    /// Its entries.
    pub entries: Vec<Listed>,
    /// The `offset` that lists the rest, if there is any.
    pub next: Option<usize>,
    /// Sentences on what was left out.
    pub notes: Vec<String>,
}

/// One entry of a [`Listing`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// Relative to the directory, with control characters escaped.
    pub path: String,
    /// What it is.
    pub kind: Kind,
    /// A file's size, in an overview; otherwise 0.
    pub size: u64,
}

/// The results of a search, as far as they fit the result limit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Found {
    /// Absolute paths, or lines as ripgrep prints them.
    pub lines: Vec<String>,
    /// Sentences on totals, on what was left out, and on how to get it.
    pub notes: Vec<String>,
}

/// What one operation did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changed {
    /// The resolved path; of a move, the destination.
    pub path: VPath,
    /// What happened to it.
    pub effect: Effect,
    /// The version that a stored file now has.
    pub version: Option<u64>,
    /// How many places an edit changed.
    pub replacements: usize,
    /// The first place that an edit changed, with two lines on each side.
    pub excerpt: Option<Page>,
    /// The version that a write replaced, if this session had not seen it.
    pub displaced: Option<Displaced>,
    /// Why the written file will not work as its name suggests.
    pub warning: Option<String>,
}

/// What happened to a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// A file is there that was not.
    Created,
    /// The file has other bytes.
    Updated,
    /// The file had these bytes already.
    Unchanged,
    /// It is gone.
    Deleted,
    /// It came from this path.
    Moved(VPath),
}

/// A version that was replaced unseen. It stays in history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Displaced {
    /// Its number.
    pub version: u64,
    /// Who wrote it.
    pub author: Author,
    /// When.
    pub time: Timestamp,
    /// A short diff from it to what was written; empty if the session may not read it.
    pub diff: String,
}

/// What a command did. Its texts together fit the result limit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shell {
    /// Its id, by which a running one can be read and stopped.
    pub job: JobId,
    /// Whether and how it ended.
    pub state: JobState,
    /// Its output, with standard error interleaved unless that was kept apart.
    pub stdout: String,
    /// Its standard error, if that was kept apart.
    pub stderr: String,
    /// Sentences that the model must see: on stored files, and on output that was cut.
    pub notes: Vec<String>,
}
