//! Adding whole lines.

use bstr::ByteSlice;

use super::Edited;
use super::document::{Document, ending_near, push_line};
use crate::{EditError, call};

/// Adds lines with the ending of the line that they follow.
pub(crate) fn insert(
    bytes: &[u8],
    insert: &call::Insert,
    max_bytes: usize,
) -> Result<Edited, EditError> {
    let document = Document::to_edit(bytes)?;
    let body = &*document.body;
    let above = body.lines_with_terminator().take(insert.after_line);
    let (lines, at) = above.fold((0, 0), |(lines, at), line| (lines + 1, at + line.len()));
    if lines < insert.after_line {
        return Err(EditError::NoSuchLine { line: insert.after_line, lines });
    }
    let ending = ending_near(body, at.saturating_sub(1));
    let follows_open_line = at > 0 && body[at - 1] != b'\n';

    let mut text = Vec::with_capacity(body.len() + insert.text.len() + ending.len());
    text.extend_from_slice(&body[..at]);
    if follows_open_line {
        text.extend_from_slice(ending);
    }
    let mut added = 0;
    for line in insert.text.strip_suffix('\n').unwrap_or(&insert.text).split('\n') {
        push_line(&mut text, line.as_bytes(), ending);
        added += 1;
    }
    if follows_open_line && insert.text.ends_with(|last| last != '\n' && last != '\r') {
        text.truncate(text.len() - ending.len());
    }
    text.extend_from_slice(&body[at..]);
    let lines = lines + 1..lines + 1 + added;
    Ok(Edited { bytes: document.encode(text, max_bytes)?, replacements: 1, lines })
}
