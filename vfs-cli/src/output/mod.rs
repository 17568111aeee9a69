//! Standard output, for people or as JSON lines. All of it is safe to show on a terminal.

mod show;
mod text;

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
pub(crate) use text::{Text, count, word};
use vfs_core::Error;
use vfs_core::operator::{Page, Paging, printable_line};

const PAGE: usize = 1000;

/// What a command can print.
pub(crate) trait Show: Serialize {
    fn show(&self, text: &mut Text);
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
}

impl Format {
    pub(crate) fn print(self, item: &impl Show) -> Result<()> {
        self.print_all(std::slice::from_ref(item))
    }

    pub(crate) fn print_all(self, items: &[impl Show]) -> Result<()> {
        let (mut text, mut json) = (Text::default(), String::new());
        for item in items {
            if self.json {
                writeln!(json, "{}", printable_json(&serde_json::to_string(item)?))?;
            } else {
                item.show(&mut text);
            }
        }
        write(if self.json { json } else { text.into() })
    }

    /// Tells a person something that is no item, and so would disturb a program's input.
    pub(crate) fn note(self, note: &str) {
        if !self.json {
            tell(note);
        }
    }
}

/// The options of a list that may be long.
#[derive(Args, Clone, Copy)]
pub(crate) struct Listing {
    /// Print no more than this many
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
}

impl Listing {
    pub(crate) fn is_json(self) -> bool {
        self.format.json
    }

    /// Prints each page before it fetches the next.
    pub(crate) async fn print<T: Show>(
        self,
        if_empty: &str,
        fetch: impl AsyncFn(&Paging) -> Result<Page<T>, Error>,
    ) -> Result<()> {
        let (mut left, mut after) = (self.limit.unwrap_or(usize::MAX), None);
        while left > 0 {
            let paging = Paging { after, limit: left.min(PAGE) };
            let page = fetch(&paging).await?;
            if page.items.is_empty() && page.next.is_none() && paging.after.is_none() {
                self.format.note(if_empty);
            }
            self.format.print_all(&page.items)?;
            left = if page.next.is_some() { left.saturating_sub(page.items.len()) } else { 0 };
            after = page.next;
        }
        Ok(())
    }
}

pub(crate) fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut output = std::io::stdout().lock();
    output.write_all(bytes.as_ref())?;
    Ok(output.flush()?)
}

/// Writes a line to standard error, which may be closed.
pub(crate) fn tell(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable_line(line));
}

/// JSON escapes only the lowest control characters. A line that has others is spelt in ASCII.
fn printable_json(json: &str) -> Cow<'_, str> {
    if printable_line(json) == json {
        return json.into();
    }
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii.into()
}
