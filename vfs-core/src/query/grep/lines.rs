//! Turns the matches in one file into the lines of a result.

use std::io;
use std::sync::Arc;

use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use parking_lot::Mutex;

use crate::call::{self, GrepMode};
use crate::query::shortlist::Shortlist;
use crate::text::{clip, escape};

/// Stands between lines that are not adjacent, if context was asked for.
pub(super) const GAP: &str = "--";
/// More than can be paged through.
const MOST_CONTEXT: usize = 1 << 20;
const LINE_CHARS: usize = 500;

/// What a search prints.
pub(super) struct Style {
    pub(super) mode: GrepMode,
    pub(super) before: usize,
    pub(super) after: usize,
    numbered: bool,
    only_matching: bool,
    line_chars: usize,
}

impl Style {
    pub(super) fn new(call: &call::Grep, room: usize) -> Self {
        let mode = call.output_mode.unwrap_or_default();
        let only_matching = call.only_matching == Some(true);
        let context = |side: Option<usize>| match mode == GrepMode::Content && !only_matching {
            true => side.or(call.around).or(call.context).unwrap_or(0).min(MOST_CONTEXT),
            false => 0,
        };
        Self {
            mode,
            before: context(call.before),
            after: context(call.after),
            numbered: call.line_numbers != Some(false),
            only_matching,
            line_chars: LINE_CHARS.min(room / 2),
        }
    }
}

/// One entry of a result, ordered by file and then by its place among that file's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Line {
    pub(super) path: Arc<str>,
    index: usize,
    pub(super) follows_gap: bool,
    pub(super) text: String,
}

/// The entries of one file.
pub(super) struct Lines<'a> {
    path: &'a str,
    shared_path: Option<Arc<str>>,
    style: &'a Style,
    shortlist: &'a Mutex<Shortlist<Line>>,
    pushed: usize,
    matching: u64,
    follows_gap: bool,
}

impl<'a> Lines<'a> {
    pub(super) fn new(
        path: &'a str,
        style: &'a Style,
        shortlist: &'a Mutex<Shortlist<Line>>,
    ) -> Self {
        let follows_gap = style.before > 0 || style.after > 0;
        Self { path, shared_path: None, style, shortlist, pushed: 0, matching: 0, follows_gap }
    }

    pub(super) fn sink<'s>(
        &'s mut self,
        matcher: &'s RegexMatcher,
    ) -> impl Sink<Error = io::Error> {
        Printer { lines: self, matcher }
    }

    /// Returns how many matching lines were seen.
    pub(super) fn finish(mut self) -> u64 {
        match self.style.mode {
            GrepMode::FilesWithMatches if self.matching > 0 => self.push(""),
            GrepMode::Count if self.matching > 0 => self.push(&format!(":{}", self.matching)),
            _ => false,
        };
        self.matching
    }

    /// Adds an entry. `false` if none after it can get onto the page.
    fn push(&mut self, after_path: &str) -> bool {
        let text = [&escape(self.path.as_bytes()), after_path].concat();
        let follows_gap = std::mem::take(&mut self.follows_gap);
        let chars = text.chars().count() + 1 + if follows_gap { GAP.len() + 1 } else { 0 };
        let path = self.shared_path.get_or_insert_with(|| self.path.into()).clone();
        let mut shortlist = self.shortlist.lock();
        shortlist.push(Line { path, index: self.pushed, follows_gap, text }, chars);
        self.pushed += 1;
        shortlist.first_left_out().is_none_or(|first| *self.path < *first.path)
    }

    /// `focus` is the byte of `line` that must show if it is cut.
    fn push_text(&mut self, mark: char, number: u64, line: &[u8], focus: usize) -> bool {
        let text = clip(line, focus, self.style.line_chars);
        let text = escape(text.as_bytes());
        self.push(&match self.style.numbered {
            true => format!("{mark}{number}{mark}{text}"),
            false => format!("{mark}{text}"),
        })
    }
}

struct Printer<'s, 'a> {
    lines: &'s mut Lines<'a>,
    matcher: &'s RegexMatcher,
}

impl Printer<'_, '_> {
    fn print_lines(&mut self, found: &SinkMatch<'_>) -> bool {
        let first = found.line_number().unwrap_or(1);
        (first..).zip(found.bytes().lines()).all(|(number, line)| {
            let is_cut = line.len() > self.lines.style.line_chars;
            let place = is_cut.then(|| self.matcher.find(line).ok().flatten()).flatten();
            self.lines.push_text(':', number, line, place.map_or(0, |place| place.start()))
        })
    }

    fn print_parts(&mut self, found: &SinkMatch<'_>) -> bool {
        let bytes = found.bytes();
        let (mut number, mut counted, mut wants_more) = (found.line_number().unwrap_or(1), 0, true);
        let _ = self.matcher.find_iter(bytes, |place| {
            number += bytes[counted..place.start()].find_iter("\n").count() as u64;
            counted = place.start();
            let mut parts =
                (number..).zip(bytes[place].lines()).filter(|(_, part)| !part.is_empty());
            wants_more = parts.all(|(number, part)| self.lines.push_text(':', number, part, 0));
            wants_more
        });
        wants_more
    }
}

impl Sink for Printer<'_, '_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.lines.matching += found.lines().count() as u64;
        Ok(match self.lines.style.mode {
            GrepMode::FilesWithMatches => false,
            GrepMode::Count => true,
            GrepMode::Content if self.lines.style.only_matching => self.print_parts(found),
            GrepMode::Content => self.print_lines(found),
        })
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let line = context.bytes().lines().next().unwrap_or_default();
        Ok(self.lines.push_text('-', context.line_number().unwrap_or(1), line, 0))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.lines.follows_gap = true;
        Ok(true)
    }
}
