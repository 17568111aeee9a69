//! The value of a string in inline code.

use super::Language;
use super::expressions::{LONGEST_VALUE, Reader, Values};
use super::tokens::is_name_byte;
use crate::escapes::unescape;

impl<'r> Reader<'r, '_, '_> {
    /// A string's text, with the variables in `{name}`, `${name}` or `$name` filled in.
    pub(super) fn string(&mut self, raw: &'r str, fills: bool) -> Values {
        let raw = &raw[..raw.floor_char_boundary(LONGEST_VALUE)];
        let opening = match self.language {
            Language::Python => "{",
            Language::Javascript => "${",
            Language::Ruby => "#{",
            _ => "$",
        };
        let Some((first, holes)) = raw.split_once(opening).filter(|_| fills) else {
            return vec![unescape(raw)];
        };
        let mut values = vec![unescape(first)];
        for hole in holes.split(opening) {
            let (inner, after) = match hole.split_once('}') {
                Some(split) if opening != "$" || hole.starts_with("ENV{") => split,
                _ => hole.split_at(hole.bytes().take_while(|byte| is_name_byte(*byte)).count()),
            };
            let filling = self.hole(inner);
            values = self.combine(&values, &filling, "");
            values = self.combine(&values, &[unescape(after)], "");
        }
        values
    }

    /// What is filled into a string: a variable, the home folder, or else something unknown.
    fn hole(&mut self, inner: &str) -> Values {
        let known =
            self.names.get(inner).or_else(|| self.names.get(format!("${inner}").as_str())).cloned();
        let is_home =
            inner.contains("HOME") || inner.contains("home()") || inner.contains("homedir()");
        known.unwrap_or_else(
            || if is_home { self.environment(&["HOME".into()]) } else { Vec::new() },
        )
    }
}
