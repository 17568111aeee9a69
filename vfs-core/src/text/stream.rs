//! A stream of bytes as the text that a read shows.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::document::without_returns;

/// Decoded, with no byte order mark, and with every line ending as `\n`.
pub(crate) fn as_shown(bytes: impl Read) -> impl Read {
    let mut decoder = DecodeReaderBytesBuilder::new();
    WithoutReturns(BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(bytes)))
}

struct WithoutReturns<R>(R);

impl<R: BufRead> Read for WithoutReturns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut length = self.0.read(buffer)?;
        if let Cow::Owned(text) = without_returns(&buffer[..length]) {
            length = text.len();
            buffer[..length].copy_from_slice(&text);
        }
        if buffer[..length].ends_with(b"\r") && self.0.fill_buf()?.starts_with(b"\n") {
            self.0.consume(1);
            buffer[length - 1] = b'\n';
        }
        Ok(length)
    }
}
