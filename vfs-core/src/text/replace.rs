//! Replacing exact text.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::document::{Document, ending_near, push_line, without_returns};
use super::{Edited, count_breaks, hint};
use crate::{EditError, call};

/// How many matches of an ambiguous text are named by their line.
const NAMED_MATCHES: usize = 10;

/// Replaces `old_string` as a read shows it, or byte for byte if it names a `\r` that is there.
pub(crate) fn replace(
    bytes: &[u8],
    edit: &call::Edit,
    max_bytes: usize,
) -> Result<Edited, EditError> {
    let (old, new) = (edit.old_string.as_bytes(), edit.new_string.as_bytes());
    if old.is_empty() {
        return Err(EditError::Empty);
    }
    if old == new {
        return Err(EditError::Same);
    }
    let document = Document::to_edit(bytes)?;
    let body = &*document.body;
    let [view, old, new] = match old.contains(&b'\r') {
        true if body.contains_str(old) => [body, old, new].map(Cow::Borrowed),
        true => [body, old, new].map(without_returns),
        false => [without_returns(body), old.into(), new.into()],
    };

    let finder = Finder::new(&old);
    let Some(first) = finder.find(&view) else {
        let hint = hint::explain(&view, &old.to_str_lossy(), Some(&new));
        return Err(EditError::NotFound { hint });
    };
    if !edit.replace_all {
        check_unique(&view, &finder, first)?;
    }

    let swap = Swap::new(&old, &new);
    let mut source = Source { body, at: 0, has_returns: view.len() != body.len(), local: None };
    let mut text = Vec::with_capacity(body.len() + new.len());
    let (mut done, mut replacements) = (0, 0);
    let wanted = if edit.replace_all { usize::MAX } else { 1 };
    for start in finder.find_iter(&view[first..]).take(wanted).map(|start| first + start) {
        text.extend_from_slice(source.take(&view[done..start]));
        let replaced = source.take(&old);
        if source.has_returns {
            swap.write(&mut text, replaced, source.ending());
        } else {
            text.extend_from_slice(&new);
        }
        (done, replacements) = (start + old.len(), replacements + 1);
        // UTF-16 can be a third shorter than this UTF-8.
        if text.len() / 2 > max_bytes {
            return Err(EditError::TooLarge(max_bytes));
        }
    }
    text.extend_from_slice(&body[source.at..]);
    let lines = swap.lines(1 + count_breaks(&view[..first]));
    Ok(Edited { bytes: document.encode(text, max_bytes)?, replacements, lines })
}

fn check_unique(view: &[u8], finder: &Finder<'_>, first: usize) -> Result<(), EditError> {
    // From the next byte, so that a match which overlaps the first counts too.
    let mut others = finder.find_iter(&view[first + 1..]).map(|start| first + 1 + start).peekable();
    if others.peek().is_none() {
        return Ok(());
    }
    let (mut line, mut counted) = (1, 0);
    let mut lines = Vec::new();
    for start in std::iter::once(first).chain(others.by_ref()).take(NAMED_MATCHES) {
        line += count_breaks(&view[counted..start]);
        counted = start;
        lines.push(line);
    }
    let count = lines.len() + others.count();
    lines.dedup();
    Err(EditError::Ambiguous { count, lines })
}

/// Walks the file's own bytes in step with the view that was searched.
struct Source<'a> {
    body: &'a [u8],
    at: usize,
    /// The view lacks the `\r` of some line endings.
    has_returns: bool,
    /// The ending of the current line, kept so that a long line is scanned once.
    local: Option<&'static [u8]>,
}

impl<'a> Source<'a> {
    /// The bytes that the next part of the view stands for.
    fn take(&mut self, viewed: &[u8]) -> &'a [u8] {
        let (start, mut returns) = (self.at, 0);
        if self.has_returns {
            for end in memchr::memchr_iter(b'\n', viewed) {
                returns += usize::from(self.body[start + returns + end] == b'\r');
                self.local = None;
            }
        }
        self.at += viewed.len() + returns;
        &self.body[start..self.at]
    }

    fn ending(&mut self) -> &'static [u8] {
        self.local.get_or_insert_with(|| ending_near(self.body, self.at))
    }
}

/// The new text, and what it shares with the old at each end.
struct Swap<'a> {
    new: &'a [u8],
    changed: Range<usize>,
    breaks: usize,
    shared_last_breaks: usize,
}

impl<'a> Swap<'a> {
    fn new(old: &[u8], new: &'a [u8]) -> Self {
        let same = |(a, b): &(&u8, &u8)| a == b;
        let start = old.iter().zip(new).take_while(same).count();
        let shared = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(same);
        let end = new.len() - shared.count();
        let shared_last_breaks = count_breaks(&new[end..]);
        Self { new, changed: start..end, breaks: count_breaks(new), shared_last_breaks }
    }

    /// Writes the new text. Each line takes the ending of the one in `replaced` that it stands for.
    fn write(&self, text: &mut Vec<u8>, replaced: &[u8], local: &'static [u8]) {
        let endings: Vec<_> =
            memchr::memchr_iter(b'\n', replaced).map(|end| ending_near(replaced, end)).collect();
        let mut lines = self.new.split_str("\n");
        for (index, line) in lines.by_ref().take(self.breaks).enumerate() {
            let from_end = self.breaks - index;
            let twin =
                if from_end <= self.shared_last_breaks { endings.len() - from_end } else { index };
            push_line(text, line, endings.get(twin).or(endings.last()).unwrap_or(&local));
        }
        text.extend_from_slice(lines.next().unwrap_or_default());
    }

    /// The lines that differ, if the new text starts on line `first`.
    fn lines(&self, first: usize) -> Range<usize> {
        let start = first + count_breaks(&self.new[..self.changed.start]);
        start..start + self.new[self.changed.clone()].lines().count().max(1)
    }
}
