//! Shell patterns, whose wildcards are [marks](crate::marks).

use std::ops::RangeInclusive;

use crate::marks::{CLASS, ONE, STAR, show};

enum Token {
    Char(char),
    One,
    Star,
    Class { negated: bool, ranges: Vec<RangeInclusive<char>> },
}

/// A pattern that matches in time proportional to its length times the text's.
pub(crate) struct Pattern(Vec<Token>);

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let (mut tokens, mut rest) = (Vec::new(), text.chars());
        while let Some(c) = rest.next() {
            tokens.push(match c {
                STAR => Token::Star,
                ONE => Token::One,
                CLASS => match class(rest.as_str()) {
                    Some((token, after)) => {
                        rest = after.chars();
                        token
                    }
                    None => Token::Char('['),
                },
                c => Token::Char(c),
            });
        }
        Self(tokens)
    }

    /// The pattern for matching a text from its end.
    pub(crate) fn reversed(mut self) -> Self {
        self.0.reverse();
        self
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.match_lengths(text.chars()).last() == Some(&text.len())
    }

    /// The length in bytes of every match at the start of `text`, the shortest first.
    pub(crate) fn match_lengths(&self, mut text: impl Iterator<Item = char>) -> Vec<usize> {
        // `reached[n]` says whether the first `n` tokens can match the text so far.
        let mut reached = vec![false; self.0.len() + 1];
        reached[0] = true;
        let (mut lengths, mut length) = (Vec::new(), 0);
        while reached.contains(&true) {
            for (n, token) in self.0.iter().enumerate() {
                reached[n + 1] |= reached[n] && matches!(token, Token::Star);
            }
            lengths.extend(reached[self.0.len()].then_some(length));
            let Some(c) = text.next() else { break };
            length += c.len_utf8();
            for (n, token) in self.0.iter().enumerate().rev() {
                reached[n + 1] = match token {
                    Token::Star => reached[n + 1],
                    Token::One => reached[n],
                    Token::Char(expected) => reached[n] && c == *expected,
                    Token::Class { negated, ranges } => {
                        reached[n] && ranges.iter().any(|range| range.contains(&c)) != *negated
                    }
                };
            }
            reached[0] = false;
        }
        lengths
    }
}

/// Whether `pattern` matches the whole of `text`.
pub(crate) fn matches(pattern: &str, text: &str, ignores_case: bool) -> bool {
    if ignores_case {
        Pattern::new(&pattern.to_lowercase()).matches(&text.to_lowercase())
    } else {
        Pattern::new(pattern).matches(text)
    }
}

/// Reads a bracket expression after its `[`, and returns the text that follows it.
fn class(text: &str) -> Option<(Token, &str)> {
    const LONGEST: usize = 256;
    let body = text.strip_prefix(['!', '^']);
    let (negated, body) = (body.is_some(), body.unwrap_or(text));
    let mut ends = body[..body.floor_char_boundary(LONGEST)].match_indices(']');
    let (end, _) = ends.find(|(at, _)| *at > 0 && !body[..*at].ends_with(':'))?;
    let members = show(&body[..end]);
    if members.contains("[:") {
        // A named class is taken to match any character.
        return Some((Token::One, &body[end + 1..]));
    }
    let members: Vec<char> = members.chars().collect();
    let (mut ranges, mut rest) = (Vec::new(), members.as_slice());
    while let [low, '-', high, after @ ..] | [low @ high, after @ ..] = rest {
        ranges.push(*low..=*high);
        rest = after;
    }
    Some((Token::Class { negated, ranges }, &body[end + 1..]))
}
