//! Makes visible what could forge a line, drive a terminal or hide from a reader.

use std::borrow::Cow;
use std::fmt::Write;

/// Spells out control characters but the tab, invisible ones, and bytes that are not UTF-8.
pub(crate) fn escape(bytes: &[u8]) -> Cow<'_, str> {
    let is_printable = |plain, byte: &u8| plain & (b' '..=b'~').contains(byte);
    if bytes.iter().fold(true, is_printable)
        && let Ok(text) = str::from_utf8(bytes)
    {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_hidden(character) {
                text.extend(character.escape_default());
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    Cow::Owned(text)
}

/// Joiners and variation selectors are left alone, because ordinary words and emoji need them.
fn is_hidden(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(
            character,
            '\u{200B}'
                | '\u{2028}'..='\u{202E}'
                | '\u{2060}'..='\u{2069}'
                | '\u{FEFF}'
                | '\u{E0000}'..='\u{E007F}'
        )
}
