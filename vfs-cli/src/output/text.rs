//! Text for a person, into which nothing gets unescaped.

use serde::Serialize;
use vfs_core::operator::{printable, printable_line};

#[derive(Default)]
pub(crate) struct Text(String);

impl Text {
    /// Adds one line, whatever it holds.
    pub(crate) fn line(&mut self, line: impl AsRef<str>) {
        self.0.extend([&*printable_line(line.as_ref().trim_end_matches(' ')), "\n"]);
    }

    /// Adds lines behind a margin, so that none can pass for one of ours.
    pub(crate) fn block(&mut self, margin: &str, block: &str) {
        for line in printable(block).split_terminator('\n') {
            self.0.extend([margin, line, "\n"]);
        }
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0
    }
}

/// "1 file", "2 files".
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The word that JSON has for a variant, so that both formats speak alike.
pub(crate) fn word(variant: impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().replace('_', " ")
}
