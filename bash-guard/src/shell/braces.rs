//! Brace expansion, on a word whose unquoted braces and commas are [marks](crate::marks).

use crate::marks::{CLOSE, COMMA, NAME, OPEN};

/// The most text that one word may grow to.
const MOST_BYTES: usize = 128 << 10;
/// A longer range of numbers becomes one unknown name.
const LONGEST_RANGE: u64 = 16;

/// An open brace: the words so far of each alternative within it.
struct Group {
    finished: Vec<String>,
    current: Vec<String>,
}

/// The words that `text` stands for, or `None` if there are too many.
pub(super) fn expand(text: &str) -> Option<Vec<String>> {
    let new_group = || Group { finished: Vec::new(), current: vec![String::new()] };
    let (mut group, mut outer) = (new_group(), Vec::new());
    let mut budget = MOST_BYTES + 4 * text.len();
    for piece in text.split_inclusive([OPEN, COMMA, CLOSE]) {
        let plain = piece.trim_end_matches([OPEN, COMMA, CLOSE]);
        append(&mut group.current, &[plain], &mut budget)?;
        match piece[plain.len()..].chars().next() {
            Some(OPEN) => outer.push(std::mem::replace(&mut group, new_group())),
            Some(COMMA) if !outer.is_empty() => {
                group.finished.extend(std::mem::replace(&mut group.current, vec![String::new()]));
            }
            Some(CLOSE) if !outer.is_empty() => {
                let words = close(std::mem::replace(&mut group, outer.pop()?));
                append(&mut group.current, &words, &mut budget)?;
            }
            Some(_) => append(&mut group.current, &[&piece[plain.len()..]], &mut budget)?,
            None => {}
        }
    }
    Some(if outer.is_empty() { group.current } else { vec![text.to_owned()] })
}

fn close(Group { mut finished, mut current }: Group) -> Vec<String> {
    if !finished.is_empty() {
        finished.append(&mut current);
        return finished;
    }
    current
        .iter()
        .flat_map(|inner| range(inner).unwrap_or_else(|| vec![format!("{{{inner}}}")]))
        .collect()
}

/// Replaces each of `words` by one for each of `endings`.
fn append(words: &mut Vec<String>, endings: &[impl AsRef<str>], budget: &mut usize) -> Option<()> {
    let mut longer = Vec::new();
    for mut word in words.drain(..) {
        let (last, others) = endings.split_last()?;
        for ending in others {
            *budget = budget.checked_sub(word.len() + ending.as_ref().len() + 8)?;
            longer.push(word.clone() + ending.as_ref());
        }
        *budget = budget.checked_sub(last.as_ref().len() + 1)?;
        word.push_str(last.as_ref());
        longer.push(word);
    }
    *words = longer;
    Some(())
}

/// `1..5` or `a..e`. A step is passed over, which only adds words.
fn range(text: &str) -> Option<Vec<String>> {
    let mut bounds = text.splitn(3, "..");
    let (first, last) = (bounds.next()?, bounds.next()?);
    if let (Ok(from), Ok(to)) = (first.parse::<i64>(), last.parse::<i64>()) {
        let is_simple = from <= to && from.abs_diff(to) < LONGEST_RANGE && bounds.next().is_none();
        let width = if first.starts_with('0') { first.len().min(32) } else { 0 };
        return Some(if is_simple {
            (from..=to).map(|n| format!("{n:0width$}")).collect()
        } else {
            vec![NAME.into()]
        });
    }
    let letter = |bound: &str| bound.parse().ok().filter(char::is_ascii_alphabetic);
    let (from, to) = (letter(first)?, letter(last)?);
    Some((from.min(to)..=from.max(to)).map(String::from).collect())
}
