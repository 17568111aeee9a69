//! Makes visible what could forge a line, drive a terminal or hide from a reader.
//!
//! A model copies what it reads into edits, so it keeps the joiners and odd blanks of ordinary
//! text. A person approves what they see, so nothing unseen reaches them.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Control characters but the tab, and those that change direction or carry hidden text.
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"[\p{Cc}\x{200B}\x{2028}-\x{202E}\x{2060}-\x{2069}\x{FEFF}\x{E0000}-\x{E007F}--\t]";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Control, format, unassigned and private-use characters, every blank but the plain space, and
/// all that a font draws as nothing. The first branch spares the selector that colours an emoji.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(\p{Extended_Pictographic}\x{FE0F})|[[\p{C}\p{Z}\p{DI}\x{2800}]--\x20]";
    Regex::new(pattern).expect("the pattern is valid")
});

/// One line for a model: spells out hidden characters, and bytes that are not UTF-8.
pub(crate) fn escape(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return spell_out(text, &HIDDEN, &[]);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += &escape(chunk.valid().as_bytes());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    Cow::Owned(text)
}

/// Makes text that an agent wrote safe to show to a person. Control characters, and characters that
/// are invisible or change the direction of text, become escapes such as `\u{202e}`.
/// Line feeds and tabs stay. It does not escape HTML.
///
/// ```
/// use vfs_core::operator::printable;
///
/// assert_eq!(printable("rm x\r\x1b[2Kls\u{200b}\n"), "rm x\\r\\u{1b}[2Kls\\u{200b}\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, &UNSEEN, &["\n", "\t"])
}

/// Like [`printable`], for a name that must stay on its line: line feeds and tabs are escaped too.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    spell_out(text, &UNSEEN, &[])
}

fn spell_out<'a>(text: &'a str, pattern: &LazyLock<Regex>, spared: &[&str]) -> Cow<'a, str> {
    // Most text is plain ASCII, and then the pattern is not even compiled.
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        return Cow::Borrowed(text);
    }
    pattern.replace_all(text, |found: &Captures<'_>| {
        if found.get(1).is_some() || spared.contains(&&found[0]) {
            found[0].to_owned()
        } else {
            found[0].escape_default().to_string()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_unseen_character_is_escaped() {
        let controls = "\0\x07\x08\x1b\x7f\u{85}\u{9b}";
        let direction = "\u{61c}\u{200e}\u{202a}\u{202e}\u{2066}\u{2069}";
        let invisible = "\u{ad}\u{34f}\u{200b}\u{200d}\u{2060}\u{3164}\u{fe0f}\u{feff}\u{e0041}";
        let blanks = "\u{a0}\u{2028}\u{2029}\u{2800}\u{3000}";
        for unseen in [controls, direction, invisible, blanks].concat().chars() {
            let expected = format!("a\\u{{{:x}}}b", u32::from(unseen));
            assert_eq!(printable(&format!("a{unseen}b")), expected);
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "é e\u{301} 日本語 שלום ⚠\u{fe0f} \"a\\b\" <p>\n\tx";
        assert_eq!(printable(text), text);
    }

    #[test]
    fn an_emoji_carries_no_hidden_selectors() {
        assert_eq!(printable("⚠\u{fe0f}\u{fe0f}\u{e0100}"), "⚠\u{fe0f}\\u{fe0f}\\u{e0100}");
    }

    #[test]
    fn a_model_keeps_what_words_need() {
        let kept = "a\tb\u{a0}c\u{200d}é";
        let text = [kept.as_bytes(), "\n\u{202e}\u{e0041}".as_bytes(), b"\xFF"].concat();
        assert_eq!(escape(&text), format!(r"{kept}\n\u{{202e}}\u{{e0041}}\xFF"));
    }

    #[test]
    fn a_name_stays_on_its_line() {
        assert_eq!(printable_line("a\nb\tc\r"), "a\\nb\\tc\\r");
    }
}
