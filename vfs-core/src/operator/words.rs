//! Text for people to read.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::Error;

/// Control, format, unassigned and private-use characters, every blank but the plain space, and
/// all that a font draws as nothing. The first branch spares the selector that colours an emoji.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(\p{Extended_Pictographic}\x{FE0F})|[[\p{C}\p{Z}\p{DI}\x{2800}]--\x20]";
    Regex::new(pattern).expect("the pattern is valid")
});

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
    escape(text, &["\n", "\t"])
}

/// Like [`printable`], for a name that must stay on its line: line feeds and tabs are escaped too.
pub fn printable_line(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

fn escape<'a>(text: &'a str, spared: &[&str]) -> Cow<'a, str> {
    UNSEEN.replace_all(text, |found: &Captures<'_>| {
        if found.get(1).is_some() || spared.contains(&&found[0]) {
            found[0].to_owned()
        } else {
            found[0].escape_default().to_string()
        }
    })
}

/// An error in words for a person, where its own text speaks to a model. It is [`printable_line`].
pub fn explain(error: &Error) -> String {
    let text = match error {
        Error::Store(fault) => {
            let mut text = fault.to_string();
            if let Some(first) = text.get_mut(..1) {
                first.make_ascii_uppercase();
            }
            text
        }
        Error::NotFound(path) => format!("{path} does not exist."),
        Error::IsDirectory(path) => format!("{path} is a folder, not a file."),
        Error::NoVersion { path, why } => format!("{path} has no content at that version: {why}."),
        Error::NoUser(path) => format!("{path} is private to a user, and no user was given."),
        Error::Quota(path) => format!("The area of {path} is full. Prune its history."),
        Error::Conflict(path) => format!("{path} has changed meanwhile, so nothing was done."),
        Error::Unknown(why) => {
            format!("It is not known whether that took effect: {why}. Check the audit trail.")
        }
        other => other.to_string(),
    };
    printable_line(&text).into_owned()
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
    fn a_name_stays_on_its_line() {
        assert_eq!(printable_line("a\nb\tc\r"), "a\\nb\\tc\\r");
    }
}
