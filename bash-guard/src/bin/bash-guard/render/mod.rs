//! The output formats, one module each.

mod github;
mod json;
mod sarif;
mod text;

use anyhow::Result;
use clap::ValueEnum;

use crate::diagnostic::Diagnostic;
use crate::policy::Level;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    /// Annotated source
    Text,
    /// One JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
}

/// The result of one run.
pub(crate) struct Outcome {
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// How many files were checked; `None` for `-c`.
    pub(crate) files: Option<usize>,
}

impl Outcome {
    pub(crate) fn count(&self, level: Level) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.level == level).count()
    }

    /// Nearly every script computes some path, so notes on files would bury the rest.
    fn shown(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|it| it.level != Level::Note || self.files.is_none())
    }
}

pub(crate) fn render(format: Format, outcome: &Outcome) -> Result<String> {
    Ok(match format {
        Format::Text => text::render(outcome),
        Format::Json => to_json(&json::render(outcome))?,
        Format::Sarif => to_json(&sarif::render(outcome))?,
        Format::Github => github::render(outcome),
    })
}

/// `text` with a visible stand-in for each character that would drive a terminal or start a line.
/// One character replaces one, so columns stay right.
pub(crate) fn printable(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let visible = |character: char| match character {
        '\t' => character,
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or_default(),
        _ if is_invisible(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(visible).collect()
}

/// The controls above ASCII's own, line separators, and the marks that reorder text.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON that is safe to show too: the serialiser escapes only ASCII's controls.
fn to_json(value: &serde_json::Value) -> Result<String> {
    let mut json = String::new();
    for character in serde_json::to_string_pretty(value)?.chars() {
        match is_invisible(character) {
            true => json += &format!("\\u{:04x}", u32::from(character)),
            false => json.push(character),
        }
    }
    Ok(json + "\n")
}
