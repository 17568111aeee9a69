//! A position in the text being parsed.

use super::{Origin, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    Syntax,
    TooDeep,
}

pub(super) type Parsed<T> = Result<T, Fault>;

pub(super) struct Reader<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) origin: Origin,
    /// How many more levels may open.
    pub(super) nesting: usize,
}

/// Whether `text` can name a variable.
pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// Whether `byte` ends an unquoted word. A carriage return does, so that CRLF reads like LF.
pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, origin: Origin, nesting: usize) -> Self {
        Self { text, at: 0, origin, nesting }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.peek_at(0)
    }

    pub(super) fn peek_at(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    pub(super) fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    /// Steps over `expected` if it comes next.
    pub(super) fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    pub(super) fn expect(&mut self, expected: &str) -> Parsed<()> {
        if self.eat(expected) { Ok(()) } else { Err(Fault::Syntax) }
    }

    /// Steps over `keyword` if it comes next as a whole word.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek_at(keyword.len()).is_none_or(ends_word) && self.eat(keyword)
    }

    pub(super) fn eat_continuation(&mut self) -> bool {
        self.eat("\\\n") || self.eat("\\\r\n")
    }

    /// Skips blanks and a comment, up to the end of the line.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'#') => self.at += self.line().len(),
                Some(b'\\') if self.eat_continuation() => {}
                _ => return,
            }
        }
    }

    pub(super) fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    /// The rest of this line, without its newline.
    pub(super) fn line(&self) -> &'a str {
        self.rest().split('\n').next().unwrap_or_default()
    }

    pub(super) fn span_from(&self, start: usize) -> Span {
        self.origin.span(start, self.at)
    }

    pub(super) fn descend(&mut self) -> Parsed<()> {
        self.nesting = self.nesting.checked_sub(1).ok_or(Fault::TooDeep)?;
        Ok(())
    }

    /// Runs `read` one level deeper.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let nesting = self.nesting;
        self.descend()?;
        let result = read(self);
        self.nesting = nesting;
        result
    }
}
