//! The text engine: paging, editing and diffing bytes. Pure, synchronous, and the same for every
//! backend.

mod diff;
mod document;
mod escape;
mod fold;
mod hint;
mod insert;
mod page;
mod patch;
mod replace;

use std::ops::Range;

pub(crate) use diff::diff;
pub(crate) use document::{SNIFF_BYTES, is_binary};
pub(crate) use escape::escape;
pub(crate) use insert::insert;
pub(crate) use page::{Pager, excerpt};
pub(crate) use patch::patch;
pub(crate) use replace::replace;

/// A file after a change to its text.
#[derive(Debug)]
pub(crate) struct Edited {
    pub(crate) bytes: Vec<u8>,
    pub(crate) replacements: usize,
    /// The lines of the first change in the new text, counted from 1.
    pub(crate) lines: Range<usize>,
}

/// The first `count` characters.
pub(crate) fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

fn count_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
