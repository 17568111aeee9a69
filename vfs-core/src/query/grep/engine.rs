//! Runs a regular expression over one file, seeing its text as a read shows it.

use std::io::{self, Read};

use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder};
use parking_lot::Mutex;

use super::lines::{Lines, Style};
use crate::Error;
use crate::call::{self, GrepMode};
use crate::text::{self, first_chars};

const PATTERN_BYTES: usize = 64 << 10;
const COMPILED_BYTES: usize = 16 << 20;
/// The most that is held of one file: a line with its context, or in multiline mode all of it.
const HELD_BYTES: usize = 32 << 20;
/// A file no longer than this is searched in one piece.
const HEAD_BYTES: usize = 64 << 10;
const DIAGNOSTIC_CHARS: usize = 1000;

pub(super) struct Engine {
    matcher: RegexMatcher,
    builder: SearcherBuilder,
    /// The pattern names `\r`, so it gets the line endings as they are.
    sees_returns: bool,
    idle: Mutex<Vec<Worker>>,
}

/// What a thread reuses from file to file.
struct Worker {
    matcher: RegexMatcher,
    searcher: Searcher,
    head: Vec<u8>,
}

impl Engine {
    pub(super) fn new(call: &call::Grep, style: &Style) -> Result<Self, Error> {
        if call.pattern.len() > PATTERN_BYTES {
            return Err(Error::too_large("The pattern", PATTERN_BYTES, "Use a shorter one."));
        }
        // The engine puts the pattern in a group, which would make `a)|(b` valid.
        regex_syntax::ast::parse::Parser::new().parse(&call.pattern).map_err(not_valid)?;
        let is_multiline = call.multiline == Some(true);
        let sees_returns = names_return(&call.pattern);
        let mut matcher = RegexMatcherBuilder::new();
        matcher
            .case_insensitive(call.ignore_case == Some(true))
            .multi_line(true)
            .dot_matches_new_line(is_multiline)
            .size_limit(COMPILED_BYTES)
            .dfa_size_limit(COMPILED_BYTES)
            .line_terminator((!is_multiline).then_some(b'\n'));
        let mut builder = SearcherBuilder::new();
        builder
            .multi_line(is_multiline)
            .heap_limit(Some(HELD_BYTES))
            .line_number(style.mode == GrepMode::Content)
            .before_context(style.before)
            .after_context(style.after);
        let matcher = matcher.build(&call.pattern).map_err(explain)?;
        Ok(Self { matcher, builder, sees_returns, idle: Mutex::default() })
    }

    /// Passes over a binary file, unless `even_binary`.
    pub(super) fn search(
        &self,
        bytes: &mut dyn Read,
        even_binary: bool,
        lines: &mut Lines<'_>,
    ) -> io::Result<()> {
        let idle = self.idle.lock().pop();
        let mut worker = idle.unwrap_or_else(|| {
            let (matcher, searcher) = (self.matcher.clone(), self.builder.build());
            Worker { matcher, searcher, head: vec![0; HEAD_BYTES] }
        });
        let searched = self.search_with(&mut worker, bytes, even_binary, lines);
        self.idle.lock().push(worker);
        searched.map_err(|error| match error.to_string().contains("allocation limit") {
            true => io::Error::other(format!(
                "a line, or with multiline the whole file, is past the limit of {HELD_BYTES} bytes"
            )),
            false => error,
        })
    }

    fn search_with(
        &self,
        Worker { matcher, searcher, head }: &mut Worker,
        bytes: &mut dyn Read,
        even_binary: bool,
        lines: &mut Lines<'_>,
    ) -> io::Result<()> {
        let head = fill(head, bytes)?;
        if !even_binary && text::is_binary(head) {
            return Ok(());
        }
        let (matcher, is_whole) = (&*matcher, head.len() < HEAD_BYTES);
        let sink = lines.sink(matcher);
        let is_as_shown = self.sees_returns || is_whole && memchr::memchr(b'\r', head).is_none();
        match (is_as_shown, is_whole) {
            (true, true) => searcher.search_slice(matcher, head, sink),
            (true, false) => searcher.search_reader(matcher, head.chain(bytes), sink),
            (false, _) => searcher.search_reader(matcher, text::as_shown(head.chain(bytes)), sink),
        }
    }
}

/// Reads until the buffer is full or the file ends.
fn fill<'a>(buffer: &'a mut [u8], bytes: &mut dyn Read) -> io::Result<&'a [u8]> {
    let mut length = 0;
    while length < buffer.len() {
        match bytes.read(&mut buffer[length..]) {
            Ok(0) => break,
            Ok(count) => length += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(&buffer[..length])
}

fn names_return(pattern: &str) -> bool {
    let pattern = pattern.replace(r"\\", "");
    ["\r", r"\r", r"\x0d", r"\x0D"].iter().any(|spelling| pattern.contains(spelling))
}

fn explain(error: grep_regex::Error) -> Error {
    match error.kind() {
        ErrorKind::NotAllowed(_) => Error::Input(
            "The pattern has a line break, which no single line does. Set multiline to true."
                .into(),
        ),
        _ => not_valid(error),
    }
}

fn not_valid(error: impl ToString) -> Error {
    // The reason comes last, after a copy of the pattern.
    let whole = error.to_string();
    let is_short = first_chars(&whole, DIAGNOSTIC_CHARS).len() == whole.len();
    let reason = if is_short { &whole } else { whole.lines().last().unwrap_or_default() };
    Error::Input(format!(
        "The pattern is not valid: {reason}\nUse ripgrep's syntax, which has no look-around \
         or back-references, and put a backslash before a literal ( ) [ ] {{ }} . * + or ?"
    ))
}
