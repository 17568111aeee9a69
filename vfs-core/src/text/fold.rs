//! Typography that a model tends to type as ASCII.

/// Replaces typographic dashes, quotes and spaces with their ASCII twins.
pub(super) fn plain_typography(text: &str) -> String {
    let plain = |character| match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    };
    text.chars().map(plain).collect()
}
