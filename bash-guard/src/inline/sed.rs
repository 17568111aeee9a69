//! The commands of a sed script that read, write or run something.

use super::{Code, Effect};
use crate::Access;

pub(super) fn read(code: &mut Code, script: &str) {
    let mut rest = script;
    loop {
        let mut chars = rest.chars();
        let Some(command) = chars.next() else { return };
        rest = chars.as_str();
        let effect = match command {
            '/' => {
                rest = after(rest, '/');
                continue;
            }
            '\\' | 's' | 'y' => {
                let Some(delimiter) = chars.next() else { return };
                rest = after(chars.as_str(), delimiter);
                if command != '\\' {
                    // A `w` flag is then read as the command of that name.
                    rest =
                        after(rest, delimiter).trim_start_matches(|c: char| "gpiImMe".contains(c));
                }
                continue;
            }
            'b' | 't' | 'T' | ':' => {
                rest = rest.trim_start_matches(|c| c != ';' && c != '\n');
                continue;
            }
            'a' | 'i' | 'c' | '#' => {
                rest = after(rest, '\n');
                continue;
            }
            'r' | 'R' => Effect::Touch(Access::Read),
            'w' | 'W' => Effect::Touch(Access::Write),
            'e' => Effect::Shell,
            _ => continue,
        };
        rest = rest.trim_start_matches(' ');
        let (start, line) = (script.len() - rest.len(), rest.lines().next().unwrap_or_default());
        code.apply(effect, line, start..start + line.len());
        rest = &rest[line.len()..];
    }
}

/// The text after the first `end` that no backslash escapes.
pub(super) fn after(text: &str, end: char) -> &str {
    let mut chars = text.chars();
    while let Some(c) = chars.next().filter(|c| *c != end) {
        if c == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}
