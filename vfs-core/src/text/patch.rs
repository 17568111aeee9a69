//! Applying hunks that are placed by their context.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use bstr::ByteSlice;

use super::document::{Document, ending_near, push_line, without_returns};
use super::fold::plain_typography;
use super::{Edited, count_breaks, first_chars, hint};
use crate::EditError;
use crate::call::{Hunk, HunkLine};

/// The bytes that one patch may scan. Only thousands of inexact hunks on a large file get there.
const SCAN_BYTES: usize = 1 << 31;
/// How much of what was not found an error repeats.
const QUOTED_CHARS: usize = 1000;

type Step = fn(&[u8]) -> Cow<'_, [u8]>;

/// The forms in which lines are compared, from exact to loose. The first that matches wins.
const STEPS: [Step; 4] = [
    |line| line.into(),
    |line| line.trim_ascii_end().into(),
    |line| line.trim_ascii().into(),
    |line| match str::from_utf8(line) {
        Ok(text) if !text.is_ascii() => plain_typography(text).trim().as_bytes().to_vec().into(),
        _ => line.trim_ascii().into(),
    },
];

/// Applies all hunks or none. Context lines keep the file's own bytes.
pub(crate) fn patch(bytes: &[u8], hunks: &[Hunk], max_bytes: usize) -> Result<Edited, EditError> {
    let document = Document::to_edit(bytes)?;
    let body = &*document.body;
    let file = File { body, forms: Default::default(), scanned: Cell::new(0) };
    let mut output = Output { body, at: 0, text: Vec::with_capacity(body.len()), ending: None };
    let (mut cursor, mut first_change, mut replacements) = (0, None, 0);

    // A hunk with nothing to place it by goes at the end, so the others must come first.
    let mut hunks: Vec<_> = hunks.iter().collect();
    hunks.sort_by_key(|hunk| is_appended(hunk));
    for (index, hunk) in hunks.iter().enumerate() {
        let is_continued = hunks.get(index + 1).is_some_and(|next| next.anchors == hunk.anchors);
        let (start, lines) = file.place(hunk, cursor, is_continued)?;
        output.keep(start - cursor);
        cursor = start + lines.iter().filter_map(old_line).count();
        let is_change = |line: &HunkLine| !matches!(line, HunkLine::Keep(_));
        if let (Some(first), Some(last)) =
            (lines.iter().position(is_change), lines.iter().rposition(is_change))
        {
            let stays = |line: &&HunkLine| !matches!(line, HunkLine::Remove(_));
            let count = lines[first..=last].iter().filter(stays).count().max(1);
            first_change.get_or_insert(start + first + 1..start + first + 1 + count);
            replacements += 1;
        }
        for line in lines {
            match line {
                HunkLine::Keep(_) => output.keep(1),
                HunkLine::Remove(_) => drop(output.advance()),
                HunkLine::Add(text) => output.add(text),
            }
        }
    }
    let bytes = document.encode(output.finish(), max_bytes)?;
    Ok(Edited { bytes, replacements, lines: first_change.unwrap_or(1..1) })
}

fn is_appended(hunk: &Hunk) -> bool {
    (hunk.at_end || hunk.anchors.is_empty()) && hunk.lines.iter().find_map(old_line).is_none()
}

fn old_line(line: &HunkLine) -> Option<&str> {
    match line {
        HunkLine::Keep(text) | HunkLine::Remove(text) => Some(text),
        HunkLine::Add(_) => None,
    }
}

/// The text before the patch. Lines are counted from 0.
struct File<'a> {
    body: &'a [u8],
    forms: [OnceCell<Form>; STEPS.len()],
    scanned: Cell<usize>,
}

/// Lines in the form of one step, each between two `\n`, so that a run of them is a substring.
struct Form {
    text: Vec<u8>,
    /// Where each `\n` is.
    breaks: Vec<usize>,
}

impl Form {
    fn new<'a>(step: usize, lines: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut form = Self { text: vec![b'\n'], breaks: vec![0] };
        for line in lines {
            form.text.extend_from_slice(&STEPS[step](line));
            form.breaks.push(form.text.len());
            form.text.push(b'\n');
        }
        form
    }
}

impl File<'_> {
    /// The line at which a hunk applies, and the lines of it that do.
    fn place<'h>(
        &self,
        hunk: &'h Hunk,
        cursor: usize,
        is_continued: bool,
    ) -> Result<(usize, &'h [HunkLine]), EditError> {
        let old: Vec<_> = hunk.lines.iter().filter_map(old_line).collect();
        let from = match self.pass_anchors(hunk, cursor) {
            // The hunk before may have passed the same class or function.
            Err(EditError::AnchorNotFound(_)) if !old.is_empty() && cursor > 0 => {
                self.pass_anchors(hunk, 0)?.max(cursor)
            }
            from => from?,
        };
        if old.is_empty() {
            let start = if is_appended(hunk) { self.form(0).breaks.len() - 1 } else { from };
            return Ok((start, &hunk.lines));
        }

        // The context may begin with the anchor itself.
        let repeats_anchor = hunk.anchors.last().is_some_and(|last| last.trim() == old[0].trim());
        let from = from - usize::from(repeats_anchor && from > cursor);
        if let Some(start) = self.find(&old, from, hunk.at_end)? {
            if !is_continued {
                self.check_rival(hunk, &old, start)?;
            }
            return Ok((start, &hunk.lines));
        }
        // A blank line that only set the hunk apart from the next.
        if let [lines @ .., HunkLine::Keep(last)] = hunk.lines.as_slice()
            && last.is_empty()
            && old.len() > 1
            && let Some(start) = self.find(&old[..old.len() - 1], from, hunk.at_end)?
        {
            return Ok((start, lines));
        }
        Err(self.not_found(&old, hunk.at_end))
    }

    /// The line after the last anchor.
    fn pass_anchors(&self, hunk: &Hunk, cursor: usize) -> Result<usize, EditError> {
        hunk.anchors.iter().try_fold(cursor, |from, anchor| {
            let missing = || EditError::AnchorNotFound(first_chars(anchor, QUOTED_CHARS).into());
            Ok(self.find(&[anchor], from, false)?.ok_or_else(missing)? + 1)
        })
    }

    /// Refuses a hunk whose anchors and lines all occur again further down.
    fn check_rival(&self, hunk: &Hunk, old: &[&str], start: usize) -> Result<(), EditError> {
        if !hunk.anchors.is_empty()
            && let Ok(from) = self.pass_anchors(hunk, start + old.len())
            && let Some(rival) = self.find(old, from - 1, hunk.at_end)?
        {
            return Err(EditError::HunkAmbiguous { lines: [start + 1, rival + 1] });
        }
        Ok(())
    }

    fn form(&self, step: usize) -> &Form {
        self.forms[step].get_or_init(|| Form::new(step, self.body.lines()))
    }

    fn find(&self, lines: &[&str], from: usize, at_end: bool) -> Result<Option<usize>, EditError> {
        for step in 0..STEPS.len() {
            let form = self.form(step);
            let wanted = Form::new(step, lines.iter().map(|line| line.as_bytes())).text;
            // No line holds a line break.
            if count_breaks(&wanted) != lines.len() + 1 {
                return Ok(None);
            }
            let rest = &form.text[form.breaks[from]..];
            let found = match at_end {
                true => rest.strip_suffix(wanted.as_slice()).map(<[u8]>::len),
                false => rest.find(&wanted),
            };
            self.scanned.set(self.scanned.get() + found.unwrap_or(rest.len()));
            if self.scanned.get() > SCAN_BYTES {
                return Err(EditError::TooManyHunks);
            }
            if let Some(distance) = found {
                return Ok(form.breaks.binary_search(&(form.breaks[from] + distance)).ok());
            }
        }
        Ok(None)
    }

    fn not_found(&self, old: &[&str], at_end: bool) -> EditError {
        let expected = old.join("\n");
        let hint = match self.find(old, 0, false) {
            Ok(Some(start)) if at_end => {
                format!("They are at line {}, not at the end of the file.", start + 1)
            }
            Ok(Some(start)) => format!(
                "They are at line {}, before the anchor or the end of the hunk before. \
                 Give hunks in the order of the file, without overlap.",
                start + 1
            ),
            _ => hint::explain(&without_returns(self.body), &expected, None),
        };
        EditError::HunkNotFound { expected: first_chars(&expected, QUOTED_CHARS).into(), hint }
    }
}

/// The text after the patch, built while the old one is passed line by line.
struct Output<'a> {
    body: &'a [u8],
    at: usize,
    text: Vec<u8>,
    /// What an added line ends in: the same as the last line that was passed.
    ending: Option<&'static [u8]>,
}

impl<'a> Output<'a> {
    fn advance(&mut self) -> &'a [u8] {
        let line = self.body[self.at..].lines_with_terminator().next().unwrap_or_default();
        self.at += line.len();
        self.ending = None;
        line
    }

    fn keep(&mut self, count: usize) {
        for _ in 0..count {
            let line = self.advance();
            self.text.extend_from_slice(line);
        }
    }

    fn add(&mut self, line: &str) {
        let ending =
            *self.ending.get_or_insert_with(|| ending_near(self.body, self.at.saturating_sub(1)));
        if self.text.last().is_some_and(|&last| last != b'\n') {
            self.text.extend_from_slice(ending);
        }
        push_line(&mut self.text, line.as_bytes(), ending);
    }

    /// Ends in a line break if the old text did, or if the last line is blank and so needs one.
    fn finish(mut self) -> Vec<u8> {
        self.text.extend_from_slice(&self.body[self.at..]);
        if self.body.last().is_some_and(|&last| last != b'\n')
            && let Some(open) = self.text.strip_suffix(b"\n")
        {
            let open = open.strip_suffix(b"\r").unwrap_or(open);
            if open.last().is_some_and(|&last| last != b'\n') {
                self.text.truncate(open.len());
            }
        }
        self.text
    }
}
