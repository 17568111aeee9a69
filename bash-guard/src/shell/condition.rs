//! `test`, `[` and `[[`: the files that they look at, and their result where it is plain.

use super::arithmetic::compare;
use super::{Arg, Shell, Status, Touch};
use crate::Access;
use crate::marks::{self, UNKNOWN};
use crate::syntax::Word;

impl Shell<'_> {
    pub(super) fn extended_test(&mut self, words: &[Word]) -> Status {
        if let [left, operator, pattern] = words
            && let Some(operator @ ("=" | "==" | "!=")) = operator.bare()
        {
            let subject = self.expand_text(&left.parts);
            return Status::of(
                self.matches(&subject, &pattern.parts).map(|found| found != (operator == "!=")),
            );
        }
        let args: Vec<_> = words
            .iter()
            .map(|word| Arg { text: self.expand_text(&word.parts), span: word.span })
            .collect();
        let status = self.test(&args);
        // Past the simplest forms, `==` would compare with a pattern.
        if args.len() > 3 { Status::Unknown } else { status }
    }

    pub(super) fn test(&mut self, args: &[Arg]) -> Status {
        for (place, arg) in args.iter().enumerate() {
            let (before, after) =
                (place.checked_sub(1).map(|place| &args[place]), args.get(place + 1));
            let starts_term = before.is_none_or(|arg| {
                matches!(arg.text.as_str(), "!" | "(" | "&&" | "||" | "-a" | "-o")
            });
            let files = match arg.text.as_bytes() {
                b"-nt" | b"-ot" | b"-ef" => [before, after],
                [b'-', letter] if starts_term && b"abcdefghkprsuwxGLNOS".contains(letter) => {
                    [None, after]
                }
                _ => continue,
            };
            for file in files.into_iter().flatten() {
                self.touch(file, &Touch::new(Access::Read));
            }
        }
        let texts: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
        Status::of(match texts.as_slice() {
            ["!", rest @ ..] if !rest.is_empty() => holds(rest).map(|holds| !holds),
            texts => holds(texts),
        })
    }
}

fn holds(args: &[&str]) -> Option<bool> {
    let is_filled = |text: &str| {
        let is_vague = !text.is_empty() && text.chars().all(|c| c == UNKNOWN || c == marks::NAME);
        (!is_vague).then_some(!text.is_empty())
    };
    match *args {
        [text] | ["-n", text] => is_filled(text),
        ["-z", text] => is_filled(text).map(|filled| !filled),
        [left, operator, right] if marks::is_exact(left) && marks::is_exact(right) => {
            match operator {
                "=" | "==" | "!=" => Some((left == right) != (operator == "!=")),
                "<" | ">" => None,
                _ => compare(left.parse().ok()?, operator, right.parse().ok()?),
            }
        }
        _ => None,
    }
}
