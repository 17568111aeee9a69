//! Reads files and JSON requests, within limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};

const FILE_BYTES: u64 = 16 << 20;
const REQUEST_BYTES: u64 = 32 << 20;
/// How much of a request to read: one byte more than is allowed shows that it is too long.
pub(crate) const REQUEST_READ: u64 = REQUEST_BYTES + 1;

/// A file's text with no byte order mark, and `\n` for every line ending.
/// Lines and columns are the same in this text as in an editor.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read_start(path, FILE_BYTES + 1)?;
    ensure!(bytes.len() as u64 <= FILE_BYTES, "larger than the limit of {} MiB", FILE_BYTES >> 20);
    let text = decode(&bytes);
    Ok(text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n"))
}

/// As much of a file's first line as the kernel would read for `#!`.
pub(crate) fn read_first_line(path: &Path) -> Result<String> {
    let start = read_start(path, 256)?;
    Ok(decode(&start).lines().next().unwrap_or_default().to_owned())
}

pub(crate) fn parse_request(bytes: &[u8]) -> Result<Map<String, Value>> {
    let limit = REQUEST_BYTES >> 20;
    ensure!(bytes.len() as u64 <= REQUEST_BYTES, "larger than the limit of {limit} MiB");
    ensure!(!bytes.trim_ascii().is_empty(), "empty, where a JSON object was expected");
    serde_json::from_str(&decode(bytes)).context("not a JSON object")
}

/// A field of a request that must be there, as a string.
pub(crate) fn string_field<'a>(object: &'a Map<String, Value>, name: &str) -> Result<&'a str> {
    let text = object.get(name).and_then(Value::as_str);
    text.with_context(|| format!("\"{name}\" is missing or is not a string"))
}

fn read_start(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
