//! The far side's library of shell functions, and calls to it.

use std::fmt::{Display, Write as _};
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use vfs_core::Digest;
use vfs_core::sandbox::MARKER_TEXT;

use super::mounts::marker_line;
use crate::prelude::{RUN, quote};

/// Defines `$nl`, which [`word`] relies on.
pub(super) const NEWLINE: &str = "nl='\n'";

const SOURCES: [&str; 8] = [
    include_str!("sh/serve.sh"),
    include_str!("sh/processes.sh"),
    include_str!("sh/files.sh"),
    include_str!("sh/walk.sh"),
    include_str!("sh/output.sh"),
    include_str!("sh/jobs.sh"),
    include_str!("sh/trees.sh"),
    include_str!("sh/mounts.sh"),
];

pub(super) struct Library {
    /// Names its file on the far side, so that harnesses of different releases can share one.
    pub(super) version: String,
    /// One line that loads it.
    pub(super) loader: String,
}

pub(super) static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut text = format!(
        "{NEWLINE} run_text={} marker_text={} marker_line={}\n",
        quote(RUN),
        quote(MARKER_TEXT),
        quote(&marker_line()),
    );
    let lines = SOURCES.iter().flat_map(|source| source.lines()).map(str::trim_start);
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        text.extend([line, "\n"]);
    }
    let version = format!("{:.16}", Digest::of(text.as_bytes()));
    let text = format!("version={version} {text}");
    Library { version, loader: format!(r#"library={}; eval "$library""#, word(&text)) }
});

/// `text` as one shell word that takes up one line.
pub(super) fn word(text: &str) -> String {
    quote(text).replace('\n', r#"'"$nl"'"#)
}

/// A pattern for `find -path` that matches only `path`.
pub(super) fn literal_pattern(path: &str) -> String {
    escape(path, r"\*?[")
}

/// `text` with a backslash before each of the `special` characters.
pub(super) fn escape(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// A time as the far side counts it.
pub(super) fn hundredths(time: Duration) -> u128 {
    time.as_millis().div_ceil(10).min(1 << 31)
}

/// One call of a function in the library.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) call: String,
    /// Bytes that the function finds in a file.
    pub(super) input: Bytes,
    /// The longest reply that is believed.
    pub(super) reply_limit: usize,
    /// Doing it twice is harmless.
    pub(super) repeatable: bool,
}

impl Request {
    /// A call that changes something. `function` is shell text.
    pub(super) fn change(function: &str) -> Self {
        Self { call: function.to_owned(), input: Bytes::new(), reply_limit: 0, repeatable: false }
    }

    /// A call that may be repeated, whose reply holds up to `reply_limit` bytes of data.
    pub(super) fn query(function: &str, reply_limit: usize) -> Self {
        Self { reply_limit, repeatable: true, ..Self::change(function) }
    }

    pub(super) fn arg(mut self, argument: impl Display) -> Self {
        let _ = write!(self.call, " {}", word(&argument.to_string()));
        self
    }

    pub(super) fn optional_arg(self, argument: Option<impl Display>) -> Self {
        self.arg(argument.map(|argument| argument.to_string()).unwrap_or_default())
    }

    pub(super) fn input(self, input: impl Into<Bytes>) -> Self {
        Self { input: input.into(), ..self }
    }
}
