//! Unified diffs in which every changed byte shows.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use encoding_rs::UTF_8;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, DiffTag};

use super::document::{Document, without_returns};
use super::{count_breaks, escape, first_chars, is_binary};
use crate::Digest;

const CONTEXT_LINES: usize = 3;
/// After this, the diff is still right but may name more lines than it must.
const TIME: Duration = Duration::from_millis(200);
/// A larger binary file is described, not spelt out.
const SPELT_BYTES: usize = 1 << 20;
const CUT_NOTICE: &str = "\n[the diff is cut here]\n";

/// The hunks that turn `before` into `after`; empty only if they are equal.
pub(crate) fn diff(before: &[u8], after: &[u8], max_chars: Option<usize>) -> String {
    if before == after {
        return String::new();
    }
    let is_described =
        |bytes: &[u8]| is_binary(bytes) && (max_chars.is_some() || bytes.len() > SPELT_BYTES);
    let mut text = String::new();
    let [old, new] = [("old", before), ("new", after)].map(|(side, bytes)| {
        let raw = |body| Document { mark: &[], encoding: UTF_8, body: Cow::Borrowed(body) };
        if is_described(bytes) {
            let (size, digest) = (bytes.len(), Digest::of(bytes));
            let _ = writeln!(text, "\\ The {side} file is binary: {size} bytes, SHA-256 {digest}");
            return raw(&[]);
        }
        Document::decode(bytes).filter(|_| !is_binary(bytes)).unwrap_or_else(|| raw(bytes))
    });
    if old.mark != new.mark {
        let _ = writeln!(text, "\\ The encoding was {} and is {}", name(&old), name(&new));
    }

    // Where every line of both ends in CRLF, showing it would only be noise.
    let is_crlf = |body: &[u8]| body.find_iter("\r\n").count() == count_breaks(body);
    let bodies = [&*old.body, &*new.body];
    let [old, new] = if bodies.into_iter().all(is_crlf) {
        bodies.map(without_returns)
    } else {
        bodies.map(Cow::from)
    };
    let most_bytes = max_chars.map_or(usize::MAX, |chars| chars.saturating_mul(4));
    write_hunks(&mut text, &old, &new, most_bytes);

    if let Some(most) = max_chars.filter(|&most| first_chars(&text, most).len() < text.len()) {
        let kept = first_chars(&text, most.saturating_sub(CUT_NOTICE.len()));
        return format!("{}{CUT_NOTICE}", kept.trim_end_matches('\n'));
    }
    text
}

fn name(document: &Document<'_>) -> String {
    let mark = if document.mark.is_empty() { "without" } else { "with" };
    format!("{} {mark} a byte order mark", document.encoding.name())
}

/// Stops once `text` has more than `most_bytes`.
fn write_hunks(text: &mut String, old: &[u8], new: &[u8], most_bytes: usize) {
    let [old, new] = [old, new].map(|body| body.lines_with_terminator().collect::<Vec<_>>());
    let deadline = Some(Instant::now() + TIME);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    for hunk in similar::group_diff_ops(operations, CONTEXT_LINES) {
        let _ = writeln!(text, "{}", UnifiedHunkHeader::new(&hunk));
        for (tag, removed, added) in hunk.iter().map(|operation| operation.as_tag_tuple()) {
            let (sign, added) = if tag == DiffTag::Equal { (' ', 0..0) } else { ('-', added) };
            let removed = old[removed].iter().map(|line| (sign, line));
            for (sign, line) in removed.chain(new[added].iter().map(|line| ('+', line))) {
                let content = line.strip_suffix(b"\n").unwrap_or(line);
                let shown = &content[..content.len().min(most_bytes)];
                let _ = writeln!(text, "{sign}{}", escape(shown));
                if content.len() == line.len() {
                    text.push_str("\\ No newline at end of file\n");
                }
                if text.len() > most_bytes {
                    return;
                }
            }
        }
    }
}
