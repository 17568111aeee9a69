//! Cutting a text into pages, from a stream of any length.

use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use encoding_rs::{Decoder, UTF_8};

use super::document::Document;
use super::{clip, count_breaks, first_chars};
use crate::outcome::Page;

/// What a line costs beside its text and its number's digits: padding, a tab and a line break.
const LINE_OVERHEAD: usize = 7;
/// How much is shown of a line that is longer than a page.
const CUT_LINE_CHARS: usize = 2000;
/// Room for the notice after such a line.
const CUT_NOTICE_CHARS: usize = 100;
/// How far to look for the end of such a line before leaving that to the next page.
const CUT_LINE_BYTES: usize = 32 << 20;
const DECODED_BYTES: usize = 32 << 10;
const EXCERPT_BYTES: usize = 2000;
const EXCERPT_LINE_CHARS: usize = 160;

/// Builds one page from the bytes of a file, given in order. Holds little more than that page.
pub(crate) struct Pager {
    decoder: Decoder,
    page: Page,
    /// The first line past those asked for.
    end_line: usize,
    /// Where to start in the first line, which then may fill the page.
    column: Option<usize>,
    capacity: usize,
    room: usize,
    /// The line being read: its number, its bytes so far, and as much of it as could be shown.
    number: usize,
    length: usize,
    line: String,
    chars_to_skip: usize,
}

impl Pager {
    /// A page of `limit` lines from `offset` on, in `capacity` characters with their numbers.
    pub(crate) fn new(offset: usize, limit: usize, column: Option<usize>, capacity: usize) -> Self {
        let first_line = offset.max(1);
        let column = column.map(|column| column.max(1));
        Self {
            decoder: UTF_8.new_decoder(),
            page: Page { first_line, ..Page::default() },
            end_line: first_line.saturating_add(limit),
            column,
            capacity,
            room: capacity,
            number: 1,
            length: 0,
            line: String::new(),
            chars_to_skip: column.map_or(0, |column| column - 1),
        }
    }

    /// Whether more bytes would only add to the count of lines.
    pub(crate) fn is_full(&self) -> bool {
        self.page.next.is_some()
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(DECODED_BYTES) {
            self.decode(piece, false);
        }
    }

    /// Feeds no more of `bytes` than the page needs.
    pub(crate) fn fill(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(DECODED_BYTES) {
            if !self.is_full() {
                self.decode(piece, false);
            }
        }
    }

    /// The page. `is_whole` says that every byte was fed, so that the lines can be counted.
    pub(crate) fn finish(mut self, is_whole: bool) -> Page {
        if is_whole || !self.is_full() {
            self.decode(&[], true);
            if self.length > 0 {
                self.end_line();
            }
            self.page.total_lines = Some(self.number - 1);
        }
        self.page
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) {
        let most = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default();
        let mut text = String::with_capacity(most);
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        if self.number < self.page.first_line || self.is_full() {
            // Lines that are only counted need not be looked at one by one.
            let breaks = count_breaks(text.as_bytes());
            if self.number + breaks < self.page.first_line || self.is_full() {
                let open = text.len() - text.as_bytes().rfind_byte(b'\n').map_or(0, |end| end + 1);
                self.length = if breaks == 0 { self.length + open } else { open };
                self.number += breaks;
                return;
            }
        }
        self.page.text.reserve(text.len().min(self.room));
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            self.extend_line(&text[start..end]);
            if self.line.ends_with('\r') {
                self.line.pop();
            }
            self.end_line();
            start = end + 1;
        }
        if start < text.len() {
            self.extend_line(&text[start..]);
        }
    }

    fn extend_line(&mut self, mut text: &str) {
        self.length += text.len();
        if self.number < self.page.first_line || self.is_full() {
            return;
        }
        if self.number >= self.end_line {
            self.page.next = Some((self.number, 1));
            return;
        }
        if self.chars_to_skip > 0 {
            let skipped = first_chars(text, self.chars_to_skip);
            self.chars_to_skip -= skipped.chars().count();
            text = &text[skipped.len()..];
        }
        // A character has at most four bytes, so this much is sure to be more than a page.
        if self.line.len() / 4 <= self.capacity {
            self.line.push_str(text);
        } else if self.is_continued() || self.length > CUT_LINE_BYTES {
            self.show_line();
            self.page.next.get_or_insert((self.number + 1, 1));
        }
    }

    fn end_line(&mut self) {
        if self.number >= self.page.first_line && !self.is_full() {
            self.show_line();
            self.chars_to_skip = 0;
        }
        self.line.clear();
        (self.number, self.length) = (self.number + 1, 0);
    }

    fn is_continued(&self) -> bool {
        self.column.is_some() && self.number == self.page.first_line
    }

    fn show_line(&mut self) {
        let number = self.number;
        let overhead = LINE_OVERHEAD + number.ilog10().saturating_sub(4) as usize + 1;
        let length = if self.line.is_ascii() { self.line.len() } else { self.line.chars().count() };
        let most = self.capacity.saturating_sub(overhead).max(1);
        let (shown, notice) = match length > most {
            false => (length, 0),
            true if self.is_continued() => (most, 0),
            true => (CUT_LINE_CHARS.min(most.div_ceil(4)), CUT_NOTICE_CHARS),
        };
        let cost = overhead + shown + notice;
        if cost > self.room && number > self.page.first_line {
            self.page.next = Some((number, 1));
            return;
        }
        self.room = self.room.saturating_sub(cost);
        self.page.text.push_str(first_chars(&self.line, shown));
        if notice > 0 {
            let column = shown + 1;
            self.page.cuts.push((number, column));
            let _ = write!(
                self.page.text,
                "… [line cut; for the rest read with offset={number}, column={column}, limit=1]"
            );
        } else if shown < length {
            self.page.next = Some((number, self.column.unwrap_or(1) + shown));
        }
        self.page.text.push('\n');
    }
}

/// These lines with two more on each side, as far as they fit a short page.
pub(crate) fn excerpt(bytes: &[u8], lines: Range<usize>) -> Page {
    let first_line = lines.start.saturating_sub(2).max(1);
    let document = Document::decode(bytes);
    let body = document.as_ref().map_or(bytes, |document| &document.body);
    let mut text = String::new();
    for line in body.lines().take(lines.end + 1).skip(first_line - 1) {
        let line = clip(line, 0, EXCERPT_LINE_CHARS);
        if text.len() + line.len() >= EXCERPT_BYTES {
            break;
        }
        text.extend([&line, "\n"]);
    }
    Page { first_line, text, ..Page::default() }
}
