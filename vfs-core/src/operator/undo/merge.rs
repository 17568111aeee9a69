//! Takes one change out of a file that others may have changed since.

use std::borrow::Cow;

use bytes::Bytes;
use similar::TextMerge;

/// A file at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct State {
    pub(super) path: String,
    pub(super) content: Bytes,
    pub(super) executable: bool,
}

/// What `current` would be without the change from `before` to `after`, or why that cannot be told.
pub(super) fn revert(
    before: Option<State>,
    after: Option<State>,
    current: Option<State>,
) -> Result<Option<State>, &'static str> {
    if current == after {
        return Ok(before);
    }
    if before == after || before == current {
        return Ok(current);
    }
    let Some(current) = current else { return Ok(None) };
    let Some(after) = after else {
        return Err("the session deleted it, and someone has since written another file there");
    };
    let Some(before) = before else {
        let content = merge(&Bytes::new(), &after.content, &current.content)?;
        return Ok((!content.is_empty()).then_some(State { content, ..current }));
    };
    Ok(Some(State {
        content: merge(&before.content, &after.content, &current.content)?,
        path: pick(before.path, &after.path, current.path),
        executable: pick(before.executable, &after.executable, current.executable),
    }))
}

/// The old value, unless someone else has set another since.
fn pick<T: PartialEq>(before: T, after: &T, current: T) -> T {
    if current == *after { before } else { current }
}

fn merge(before: &Bytes, after: &Bytes, current: &Bytes) -> Result<Bytes, &'static str> {
    if current == after || before == after || before == current {
        return Ok(pick(before, &after, current).clone());
    }
    if [before, after, current].iter().any(|bytes| bytes.contains(&0)) {
        return Err("it is not text, and someone has changed it since");
    }
    // Otherwise adding a line after an unended last one would count as changing that one.
    let ending: &[u8] =
        if memchr::memmem::find(current, b"\r\n").is_some() { b"\r\n" } else { b"\n" };
    let [old, base, ours] = [before, after, current].map(|text| match is_ended(text) {
        true => Cow::Borrowed(&text[..]),
        false => Cow::Owned([text, ending].concat()),
    });
    let merge = TextMerge::from_lines(&*base, &*ours, &*old);
    let mut merged = Vec::with_capacity(current.len());
    if merge.is_conflicted() || merge.to_writer(&mut merged).is_err() {
        return Err("someone has since changed the same lines");
    }
    if !pick(is_ended(before), &is_ended(after), is_ended(current)) && merged.ends_with(ending) {
        merged.truncate(merged.len() - ending.len());
    }
    Ok(merged.into())
}

fn is_ended(text: &[u8]) -> bool {
    text.is_empty() || text.ends_with(b"\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(before: &'static str, after: &'static str, current: &'static str) -> Option<Bytes> {
        merge(&before.into(), &after.into(), &current.into()).ok()
    }

    #[test]
    fn lines_next_to_the_change_are_kept() {
        for (before, after, current, expected) in [
            ("a\n", "a\nbad\n", "a\nbad\nb\n", "a\nb\n"),
            ("a\n", "a\nbad\n", "a\nb\nbad\n", "a\nb\n"),
            ("a\nb\n", "bad\nb\n", "bad\nB\n", "a\nB\n"),
            ("a", "a\nbad", "a\nbad\nb", "a\nb"),
            ("a\r\nb", "a\r\nb\r\nbad", "a\r\nb\r\nbad\r\nc", "a\r\nb\r\nc"),
            ("", "bad\n", "bad\ngood\n", "good\n"),
        ] {
            assert_eq!(merged(before, after, current), Some(expected.into()), "{current:?}");
        }
    }

    #[test]
    fn a_later_change_to_the_same_line_or_to_binary_data_is_a_conflict() {
        assert_eq!(merged("a\n", "bad\n", "worse\n"), None);
        assert_eq!(merged("\0\na\n", "\0\na\nbad\n", "b\n\0\na\nbad\n"), None);
    }
}
