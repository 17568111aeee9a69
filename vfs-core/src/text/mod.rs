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
mod stream;
#[cfg(test)]
mod tests;

use std::ops::Range;

use bstr::ByteSlice;
pub(crate) use diff::diff;
pub(crate) use document::is_binary;
pub(crate) use escape::escape;
pub use escape::{printable, printable_line};
pub(crate) use insert::insert;
pub(crate) use page::{Pager, excerpt};
pub(crate) use patch::patch;
pub(crate) use replace::replace;
pub(crate) use stream::as_shown;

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

/// At most `chars` characters of a line, among them the byte at `focus`, with `…` where it is cut.
pub(crate) fn clip(line: &[u8], focus: usize, chars: usize) -> String {
    let is_long = line.len() > chars && line.chars().nth(chars).is_some();
    let start = if is_long { char_start(line, focus.saturating_sub(chars / 4)) } else { 0 };
    let rest = &line[start..];
    let end = if is_long { rest.char_indices().nth(chars).map(|(end, ..)| end) } else { None };
    let mark = |is_cut| if is_cut { "…" } else { "" };
    let shown = rest[..end.unwrap_or(rest.len())].to_str_lossy();
    [mark(start > 0), &shown, mark(end.is_some())].concat()
}

/// The first place from `at` on that is not inside a character.
fn char_start(bytes: &[u8], at: usize) -> usize {
    let is_start = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
    (at..at + 4).find(is_start).unwrap_or(at).min(bytes.len())
}

fn count_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
