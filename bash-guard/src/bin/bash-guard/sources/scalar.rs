//! Places the value of a YAML scalar in its file.
//!
//! The parser gives the value and where the scalar starts. Indenting and folding change only
//! blanks, so the other characters of the value pair up, in order, with those that are written.

use std::ops::Range;

use super::Source;

/// `written` is the scalar's bytes in `file`, with its anchor, tag, quotes or block header.
pub(super) fn locate(file: &str, mut written: Range<usize>, value: &str) -> Source {
    while let Some(property) = file[written.clone()].strip_prefix(['&', '!']) {
        let rest = property.trim_start_matches(|c| !is_blank(c)).trim_start_matches(is_blank);
        written.start = written.end - rest.len();
    }
    let mut source = Source::default();
    let style = file[written.clone()].chars().next().unwrap_or_default();
    let mut at = match style {
        '|' | '>' => file[written.start..].find('\n').map_or(file.len(), |n| written.start + n + 1),
        '"' | '\'' => written.start + 1,
        // An alias: the value is written elsewhere.
        '*' => {
            source.substitute(value, written);
            return source;
        }
        _ => written.start,
    };
    for character in value.chars() {
        let mut buffer = [0; 4];
        let text = &*character.encode_utf8(&mut buffer);
        let mut length = 0;
        if !is_blank(character) {
            while let Some(unit) = Unit::first(&file[at..], style) {
                if !unit.blank {
                    length = unit.length;
                    break;
                }
                at += unit.length;
            }
        } else if file[at..].starts_with(character) {
            length = text.len();
        }
        match file[at..at + length] == *text {
            true => source.copy(file, at..at + length),
            false => source.substitute(text, at..at + length),
        }
        at += length;
    }
    source
}

/// One written character, or one escape sequence.
struct Unit {
    length: usize,
    blank: bool,
}

impl Unit {
    fn first(text: &str, style: char) -> Option<Self> {
        let mut characters = text.chars();
        Some(match (style, characters.next()?, characters.next()) {
            ('\'', '\'', Some('\'')) => Self { length: 2, blank: false },
            ('"', '\\', Some(kind @ ('x' | 'u' | 'U'))) => {
                let length = if kind == 'x' {
                    4
                } else if kind == 'u' {
                    6
                } else {
                    10
                };
                let code = u32::from_str_radix(text.get(2..length)?, 16).ok()?;
                Self { length, blank: char::from_u32(code).is_some_and(is_blank) }
            }
            ('"', '\\', Some(kind)) => {
                Self { length: 1 + kind.len_utf8(), blank: is_blank(kind) || "tnr".contains(kind) }
            }
            (_, first, _) => Self { length: first.len_utf8(), blank: is_blank(first) },
        })
    }
}

fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}
