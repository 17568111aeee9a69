//! Why a text was not found, and what the file has instead. Takes time linear in the two.

use std::collections::VecDeque;
use std::fmt::Write;

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;

use super::fold::plain_typography;
use super::{char_start, clip, count_breaks, first_chars};

const SHOWN_LINES: usize = 20;
const SHOWN_LINE_CHARS: usize = 300;
/// A longer text is explained by its start.
const COMPARED_CHARS: usize = 16_384;

type Fold = fn(&str) -> String;

/// Each fold adds to those before it. The first that makes the text match is the cause.
const CAUSES: [(Fold, &str); 7] = [
    (
        |text| text.split_whitespace().collect(),
        "It differs from the file in whitespace: indentation, tabs, trailing spaces or line breaks.",
    ),
    (
        |text| plain_typography(text).replace('\'', "\""),
        "It differs from the file in the kind of quotes or dashes.",
    ),
    (
        |text| text.replace("\\n", "").replace("\\t", "").replace('\\', ""),
        "It differs from the file in backslashes: give the characters themselves, not escapes.",
    ),
    (str::to_lowercase, "It differs from the file in upper and lower case."),
    (
        |text| text.nfc().collect(),
        "The file composes its accented letters differently (Unicode normalisation).",
    ),
    (
        |text| text.replace(['\u{AD}', '\u{200B}', '\u{200C}', '\u{200D}', '\u{FEFF}'], ""),
        "It differs from the file in invisible characters.",
    ),
    (
        |text| text.replace(|character: char| !character.is_ascii(), ""),
        "It differs from the file in characters outside ASCII.",
    ),
];

/// Explains why `file`, whose lines end in `\n`, lacks `wanted`. `new` was to replace it.
pub(super) fn explain(file: &[u8], wanted: &str, new: Option<&[u8]>) -> String {
    if file.is_empty() {
        return "The file is empty. Write it whole.".to_owned();
    }
    let wanted = first_chars(wanted, COMPARED_CHARS);
    let unnumbered = without_line_numbers(wanted).filter(|text| file.contains_str(text));
    let Some((first, count)) = nearest(file, unnumbered.as_deref().unwrap_or(wanted)) else {
        return "Nothing like it is there. Read the file again, and copy the text exactly."
            .to_owned();
    };
    let first = first.saturating_sub(1);
    let near: Vec<_> = file.lines().skip(first).take(count + 2).collect();
    let near: Vec<_> = near.into_iter().map(|line| part_like(line, wanted)).collect();
    let text = bstr::join("\n", &near);

    let cause = if unnumbered.is_some() {
        "It starts with the line numbers of a read, which are not in the file."
    } else if new.is_some_and(|new| new.len() * 2 > wanted.len() && text.contains_str(new)) {
        "The new text is there already, so this edit may have been made before."
    } else {
        cause(&text, wanted).unwrap_or("The file may have changed since you read it.")
    };

    // Of a long text, show the part around the first line that the file lacks.
    let differs = wanted.lines().position(|line| !text.contains_str(line)).unwrap_or(0);
    let skipped = differs.saturating_sub(SHOWN_LINES / 2).min(near.len().saturating_sub(1));
    let mut hint = format!("{cause} Copy from the nearest text, without the numbers:");
    for (index, line) in near.iter().enumerate().skip(skipped).take(SHOWN_LINES) {
        let shown = clip(line, focus(line, wanted), SHOWN_LINE_CHARS);
        let _ = write!(hint, "\n{}\t{shown}", first + index + 1);
    }
    hint
}

fn cause(text: &[u8], wanted: &str) -> Option<&'static str> {
    let is_damaged = !text.is_utf8();
    let (mut text, mut folded) = (text.to_str_lossy().into_owned(), wanted.to_owned());
    let cause = CAUSES.iter().find(|(fold, _)| {
        (text, folded) = (fold(&text), fold(&folded));
        !folded.is_empty() && text.contains(&folded)
    });
    if cause.is_some() && is_damaged && !wanted.is_ascii() {
        return Some(
            "The file has bytes there that are not UTF-8, shown as \u{FFFD}, which no text \
             matches: edit the text beside them.",
        );
    }
    cause.map(|(_, cause)| *cause)
}

/// The text without the number before each line, if each has one.
fn without_line_numbers(text: &str) -> Option<String> {
    let bare = text.split_inclusive('\n').map(|line| {
        let rest = line.trim_start_matches(' ').strip_prefix(|c: char| c.is_ascii_digit())?;
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        ["\t", "→", ": ", ":"].into_iter().find_map(|separator| rest.strip_prefix(separator))
    });
    bare.collect::<Option<String>>().filter(|bare| !bare.is_empty())
}

/// Hashes of each three bytes in a row, leaving out whitespace and case.
fn trigrams(line: &[u8]) -> impl Iterator<Item = usize> {
    line.iter().filter(|byte| !byte.is_ascii_whitespace()).scan(0_u32, |last, byte| {
        *last = (*last << 8 | u32::from(byte.to_ascii_lowercase())) & 0xFF_FFFF;
        Some((last.wrapping_mul(0x9E37_79B1) >> 16) as usize)
    })
}

/// The first line and the length of the run of lines that has most in common with `wanted`.
fn nearest(file: &[u8], wanted: &str) -> Option<(usize, usize)> {
    const UNWANTED: usize = usize::MAX;
    // For each wanted trigram, the number of the last line that had it.
    let mut met = vec![UNWANTED; 1 << 16];
    let mut distinct = 0;
    for hash in wanted.as_bytes().lines().flat_map(trigrams) {
        distinct += usize::from(std::mem::replace(&mut met[hash], 0) == UNWANTED);
    }
    let count = 1 + count_breaks(wanted.trim().as_bytes());
    let (mut run, mut sum, mut best) = (VecDeque::new(), 0, (0, 0));
    for (index, line) in file.lines().enumerate() {
        let (mut hits, mut misses) = (0, 0);
        for hash in trigrams(line) {
            match met[hash] {
                UNWANTED => misses += 1,
                last => (hits, met[hash]) = (hits + usize::from(last != index + 1), index + 1),
            }
        }
        // What else a line holds only settles ties, since the text may be part of a line.
        let score = 16 * hits - misses.min(15 * hits).min(15);
        run.push_back(score);
        sum += score;
        if run.len() > count {
            sum -= run.pop_front().unwrap_or(0);
        }
        if sum > best.0 {
            best = (sum, index + 1 - run.len());
        }
    }
    (best.0 > 4 * distinct).then_some((best.1, count))
}

/// Where in a line the longest start of `wanted` is.
fn focus(line: &[u8], wanted: &str) -> usize {
    let wanted = wanted.trim_start().as_bytes();
    let starts = [256, 64, 32, 16, 8, 4].map(|length| &wanted[..wanted.len().min(length)]);
    starts.into_iter().find_map(|start| line.find(start)).unwrap_or(0)
}

/// As much of a line as is worth comparing.
fn part_like<'a>(line: &'a [u8], wanted: &str) -> &'a [u8] {
    let length = 2 * (wanted.len() + SHOWN_LINE_CHARS);
    if line.len() <= length {
        return line;
    }
    let start = focus(line, wanted).saturating_sub(SHOWN_LINE_CHARS);
    &line[char_start(line, start)..char_start(line, start + length)]
}
