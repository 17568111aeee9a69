//! Takes one change out of a file that others may have changed since.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use bytes::Bytes;
use similar::{Algorithm, DiffOp, DiffTag};

/// After this a diff is coarser, which can only make a merge give up sooner.
const DIFF_TIME: Duration = Duration::from_secs(5);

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
    let ended = [before, after, current].map(|text| match is_ended(text) {
        true => Cow::Borrowed(&text[..]),
        false => Cow::Owned([text, ending].concat()),
    });
    let [old, base, now] =
        ended.each_ref().map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let mut merged =
        merge_lines(&old, &base, &now).ok_or("someone has since changed the same lines")?;
    if !pick(is_ended(before), &is_ended(after), is_ended(current)) && merged.ends_with(ending) {
        merged.truncate(merged.len() - ending.len());
    }
    Ok(merged.into())
}

/// Does to `now` what turns `base` into `old`.
///
/// Merges for source code give up on edits that merely touch. Here that is the usual case: a bad
/// line is added to a list, and good ones after it. So only a line that both rewrote is a conflict.
fn merge_lines(old: &[&[u8]], base: &[&[u8]], now: &[&[u8]]) -> Option<Vec<u8>> {
    let mut position = vec![None; base.len()];
    let mut others = Vec::new();
    for (is_same, in_base, in_now) in compare(base, now) {
        if is_same {
            in_base.zip(in_now).for_each(|(line, at)| position[line] = Some(at));
        } else {
            others.push((in_base, &now[in_now]));
        }
    }
    // For each line of `now`, and for its end: what goes back in before it, and the line itself.
    let mut slots: Vec<_> = now.iter().chain([&&b""[..]]).map(|line| (Vec::new(), *line)).collect();
    for (_, bad, good) in compare(base, old).filter(|(is_same, ..)| !is_same) {
        let good = &old[good];
        let first = others.partition_point(|(lines, _)| lines.end < bad.start);
        let near = || others[first..].iter().take_while(|(lines, _)| lines.start <= bad.end);
        let holds_good = |new: &[&[u8]]| new.windows(good.len()).any(|lines| lines == good);
        let is_gone = position[bad.clone()].iter().all(Option::is_none);
        if is_gone && !good.is_empty() && near().any(|(_, new)| holds_good(new)) {
            continue;
        }
        if near().any(|(lines, new)| {
            let overlaps = !lines.is_empty() && lines.start < bad.end && bad.start < lines.end;
            overlaps && !(new.is_empty() && good.is_empty())
        }) {
            return None;
        }
        let after_previous = bad.start.checked_sub(1).map_or(Some(0), |it| Some(position[it]? + 1));
        let own = position.get(bad.start).copied().flatten();
        let at = if bad.is_empty() { after_previous.or(own) } else { own };
        slots[at.unwrap_or(now.len())].0.extend(good.concat());
        position[bad].iter().flatten().for_each(|&at| slots[at].1 = b"");
    }
    Some(bstr::concat(slots.iter().flat_map(|(restored, line)| [restored, *line])))
}

/// Runs of lines: whether they are the same, and where they are on each side.
fn compare(a: &[&[u8]], b: &[&[u8]]) -> impl Iterator<Item = (bool, Range<usize>, Range<usize>)> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let run = |it: DiffOp| (it.tag() == DiffTag::Equal, it.old_range(), it.new_range());
    similar::capture_diff_slices_deadline(Algorithm::Myers, a, b, deadline).into_iter().map(run)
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
            ("a\n", "a\nx\ny\n", "a\nx\nb\ny\n", "a\nb\n"),
            ("a\n", "a\nx\ny\n", "a\ny\nb\n", "a\nb\n"),
            ("a\nlost\n", "a\n", "a\nb\n", "a\nlost\nb\n"),
            ("a\nlost\nb\n", "a\nb\n", "A\nb\n", "A\nlost\nb\n"),
            ("a\nlost\n", "a\n", "a\nlost\nb\n", "a\nlost\nb\n"),
            ("a\nb\n", "bad\nb\n", "a\nB\n", "a\nB\n"),
        ] {
            assert_eq!(merged(before, after, current), Some(expected.into()), "{current:?}");
        }
    }

    #[test]
    fn a_later_change_to_the_same_line_or_to_binary_data_is_a_conflict() {
        assert_eq!(merged("a\n", "bad\n", "worse\n"), None);
        assert_eq!(merged("a\n", "a\nbad\n", "a\nbad!\n"), None);
        assert_eq!(merged("a\nlost\nb\n", "a\nb\n", "rewritten\n"), None);
        assert_eq!(merged("\0\na\n", "\0\na\nbad\n", "b\n\0\na\nbad\n"), None);
    }
}
