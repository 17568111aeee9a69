//! Reads the patch format of `apply_patch`.

use crate::Error;
use crate::call::{Delete, Hunk, HunkLine, Move, Operation, Patch, Write};
use crate::dialect::words::cut;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

/// Each line takes memory, however short it is.
const MOST_LINES: usize = 1_000_000;

/// A line without its `\n`, and its number.
type Line<'a> = (usize, &'a str);

/// Reads a whole `apply_patch` envelope into the operations of one [`Call::Change`].
///
/// [`Call::Change`]: crate::Call::Change
pub fn parse_patch(text: &str) -> Result<Vec<Operation>, Error> {
    let mut lines = numbered(text)?;
    // A carriage return is content only in a patch whose own lines end without one.
    if lines.iter().find(|line| !is_blank(line)).is_some_and(|(_, line)| line.ends_with('\r')) {
        lines.iter_mut().for_each(|(_, line)| *line = without_return(line));
    }
    let mut rest = match unwrapped(trimmed(&lines)) {
        [(_, first), body @ .., (_, last)] if first.trim() == BEGIN && last.trim() == END => body,
        [(_, first), ..] if first.trim() == BEGIN => {
            return Err(invalid_patch(&format!("its last line must be '{END}'")));
        }
        _ => return Err(invalid_patch(&format!("its first line must be '{BEGIN}'"))),
    };
    let mut operations = Vec::new();
    while let [header, after @ ..] = rest {
        // In an update, a leading space makes a line context, whatever it says.
        let is_update = header.1.trim_start().starts_with(UPDATE);
        let is_header = |(_, line): &Line<'_>| {
            let line = if is_update { line } else { line.trim_start() };
            [ADD, DELETE, UPDATE].iter().any(|marker| line.starts_with(marker))
        };
        if is_blank(header) {
            rest = after;
            continue;
        }
        let body;
        (body, rest) = after.split_at(after.iter().position(is_header).unwrap_or(after.len()));
        operations.extend(section(header, body)?.into_iter().flatten());
    }
    if operations.is_empty() {
        return Err(invalid_patch("it names no file"));
    }
    Ok(operations)
}

/// The body of an add section, as an `apply_patch_call` holds it.
pub(super) fn create(file_path: String, diff: &str) -> Result<Operation, Error> {
    added(file_path, &numbered(diff)?)
}

/// The body of an update section, as an `apply_patch_call` holds it.
pub(super) fn update(file_path: String, diff: &str) -> Result<Operation, Error> {
    updated(file_path, &numbered(diff)?, 1)
}

pub(super) fn delete(path: String) -> Operation {
    Operation::Delete(Delete { path, file_only: true })
}

fn section(header: &Line<'_>, body: &[Line<'_>]) -> Result<[Option<Operation>; 2], Error> {
    if let Some(path) = path_after(ADD, header)? {
        return Ok([Some(added(path, body)?), None]);
    }
    if let Some(path) = path_after(DELETE, header)? {
        return match trimmed(body) {
            [] => Ok([Some(delete(path)), None]),
            [line, ..] => Err(invalid_line(line, "a deleted file takes no lines")),
        };
    }
    let Some(source) = path_after(UPDATE, header)? else {
        return Err(invalid_line(header, &format!("expected '{ADD}', '{DELETE}' or '{UPDATE}'")));
    };
    let destination = match body {
        [first, ..] if first.1.starts_with(MOVE) => path_after(MOVE, first)?,
        _ => None,
    };
    let body = &body[usize::from(destination.is_some())..];
    let destination = destination.filter(|destination| *destination != source);
    let only_moves = destination.is_some() && trimmed(body).is_empty();
    let patch = (!only_moves).then(|| updated(source.clone(), body, header.0)).transpose()?;
    Ok([patch, destination.map(|destination| Operation::Move(Move { source, destination }))])
}

fn path_after(marker: &str, line: &Line<'_>) -> Result<Option<String>, Error> {
    match line.1.trim_start().strip_prefix(marker).map(str::trim) {
        Some("") => Err(invalid_line(line, "the path is missing")),
        path => Ok(path.map(str::to_owned)),
    }
}

fn added(file_path: String, body: &[Line<'_>]) -> Result<Operation, Error> {
    let mut content = String::new();
    for line in &body[..body.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1)] {
        let Some(text) = line.1.strip_prefix('+') else {
            return Err(invalid_line(line, "every line of a new file must start with '+'"));
        };
        content.extend([text, "\n"]);
    }
    Ok(Operation::Write(Write { file_path, content }))
}

fn updated(file_path: String, body: &[Line<'_>], start: usize) -> Result<Operation, Error> {
    // Empty lines at either end part sections; any other is context that lost its space.
    let body = trim_by(body, |(_, line)| without_return(line).is_empty());
    let (mut hunks, mut hunk) = (Vec::new(), Hunk::default());
    for line in body {
        let text = without_return(line.1);
        if let Some(anchor) = text.strip_prefix("@@") {
            if !hunk.lines.is_empty() {
                hunks.push(std::mem::take(&mut hunk));
            }
            let anchor = anchor.strip_prefix(' ').unwrap_or(anchor);
            hunk.anchors.extend((!anchor.trim().is_empty()).then(|| anchor.to_owned()));
        } else if text.trim_end() == END_OF_FILE && !hunk.lines.is_empty() {
            hunk.at_end = true;
        } else if !hunk.at_end {
            hunk.lines.push(match text.split_at_checked(1) {
                Some((" ", kept)) => HunkLine::Keep(kept.to_owned()),
                Some(("-", removed)) => HunkLine::Remove(removed.to_owned()),
                Some(("+", added)) => HunkLine::Add(added.to_owned()),
                _ if text.is_empty() => HunkLine::Keep(String::new()),
                _ => {
                    return Err(invalid_line(line, "a line must start with ' ', '-', '+' or '@@'"));
                }
            });
        } else if !is_blank(line) {
            return Err(invalid_line(line, &format!("no line can follow '{END_OF_FILE}'")));
        }
    }
    if !hunk.lines.is_empty() {
        hunks.push(hunk);
    } else if hunks.is_empty() || !hunk.anchors.is_empty() {
        let line = body.last().copied().unwrap_or((start, file_path.as_str()));
        return Err(invalid_line(&line, "the hunk has no lines"));
    }
    Ok(Operation::Patch(Patch { file_path, hunks }))
}

fn numbered(text: &str) -> Result<Vec<Line<'_>>, Error> {
    if memchr::memchr_iter(b'\n', text.as_bytes()).count() > MOST_LINES {
        let (what, limit) = ("The patch".to_owned(), MOST_LINES as u64);
        return Err(Error::Limit { what, limit, unit: "lines", advice: "Send it in parts." });
    }
    Ok((1..).zip(text.trim_start_matches('\u{feff}').split_terminator('\n')).collect())
}

/// Models wrap the patch in a here-document even where no shell reads it.
fn unwrapped<'a, 'b>(lines: &'a [Line<'b>]) -> &'a [Line<'b>] {
    let openings = ["<<EOF", "<<'EOF'", "<<\"EOF\""];
    match lines {
        [(_, first), inner @ .., (_, last)]
            if openings.contains(&first.trim()) && last.trim() == "EOF" =>
        {
            trimmed(inner)
        }
        _ => lines,
    }
}

fn trimmed<'a, 'b>(lines: &'a [Line<'b>]) -> &'a [Line<'b>] {
    trim_by(lines, is_blank)
}

fn trim_by<'a, 'b>(lines: &'a [Line<'b>], goes: impl Fn(&Line<'_>) -> bool) -> &'a [Line<'b>] {
    let lines = &lines[lines.iter().take_while(|line| goes(line)).count()..];
    &lines[..lines.len() - lines.iter().rev().take_while(|line| goes(line)).count()]
}

fn is_blank((_, line): &Line<'_>) -> bool {
    line.trim().is_empty()
}

fn without_return(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line)
}

fn invalid_patch(why: &str) -> Error {
    Error::Input(format!("Invalid patch: {why}. Mend it and send it again."))
}

fn invalid_line((number, line): &Line<'_>, why: &str) -> Error {
    let line = cut(line, 200);
    Error::Input(format!("Invalid patch hunk on line {number}: {why}: {line:?}. Mend that line."))
}
