//! A file's text apart from its byte order mark and encoding, which an edit puts back.

use std::borrow::Cow;

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::EditError;

/// How much of a file decides whether it is text.
const SNIFF_BYTES: usize = 8192;

/// Whether a file that starts like this is not text: it has a NUL character near its start.
pub(crate) fn is_binary(head: &[u8]) -> bool {
    let head = &head[..head.len().min(SNIFF_BYTES)];
    match Encoding::for_bom(head) {
        Some((encoding, _)) if encoding != UTF_8 => head.as_chunks().0.contains(&[0, 0]),
        _ => memchr::memchr(0, head).is_some(),
    }
}

pub(super) struct Document<'a> {
    pub(super) mark: &'a [u8],
    pub(super) encoding: &'static Encoding,
    /// UTF-8, except for bytes that were not valid in the file either.
    pub(super) body: Cow<'a, [u8]>,
}

impl<'a> Document<'a> {
    /// Loses nothing, so it is `None` for UTF-16 that is not valid.
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (encoding, length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (mark, rest) = bytes.split_at(length);
        let body = if encoding == UTF_8 {
            Cow::Borrowed(rest)
        } else {
            let text = encoding.decode_without_bom_handling_and_without_replacement(rest)?;
            Cow::Owned(text.into_owned().into_bytes())
        };
        Some(Self { mark, encoding, body })
    }

    pub(super) fn to_edit(bytes: &'a [u8]) -> Result<Self, EditError> {
        if is_binary(bytes) {
            return Err(EditError::NotText("a binary file"));
        }
        Self::decode(bytes).ok_or(EditError::NotText("damaged UTF-16"))
    }

    /// The bytes of this file with another body.
    pub(super) fn encode(&self, mut body: Vec<u8>, max_bytes: usize) -> Result<Vec<u8>, EditError> {
        if self.encoding != UTF_8 {
            let unit = if self.encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            body = body.to_str_lossy().encode_utf16().flat_map(unit).collect();
        }
        body.splice(..0, self.mark.iter().copied());
        if body.len() > max_bytes { Err(EditError::TooLarge(max_bytes)) } else { Ok(body) }
    }
}

/// The text with every line ending as `\n`.
pub(super) fn without_returns(text: &[u8]) -> Cow<'_, [u8]> {
    match memchr::memchr(b'\r', text) {
        Some(_) => Cow::Owned(text.replace("\r\n", "\n")),
        None => Cow::Borrowed(text),
    }
}

/// The ending of the line that holds the byte at `at`, or if it has none, of the line before.
pub(super) fn ending_near(text: &[u8], at: usize) -> &'static [u8] {
    let after = memchr::memchr(b'\n', &text[at..]).map(|distance| at + distance);
    match after.or_else(|| memchr::memrchr(b'\n', text)) {
        Some(end) if text[..end].ends_with(b"\r") => b"\r\n",
        _ => b"\n",
    }
}

/// Appends a line that was given without its `\n`. One that names its own `\r` keeps it.
pub(super) fn push_line(text: &mut Vec<u8>, line: &[u8], ending: &[u8]) {
    text.extend_from_slice(line);
    text.extend_from_slice(if line.ends_with(b"\r") { b"\n" } else { ending });
}
