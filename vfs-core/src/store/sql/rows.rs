use super::{author, damaged, instant};
use crate::store::{Author, Blob, Body, Entry, Origin, StoreError, Version};
use crate::{Digest, Timestamp};

/// One row of a database driver. `None` is SQL's null.
pub trait Columns {
    /// A 64-bit integer.
    fn int(&self, index: usize) -> Result<Option<i64>, StoreError>;
    /// A boolean.
    fn flag(&self, index: usize) -> Result<Option<bool>, StoreError>;
    /// Text.
    fn text(&self, index: usize) -> Result<Option<&str>, StoreError>;
    /// Bytes.
    fn bytes(&self, index: usize) -> Result<Option<Vec<u8>>, StoreError>;
}

/// Reads the columns of a row from left to right.
#[derive(Debug)]
pub struct Reader<R> {
    row: R,
    next: usize,
}

impl<R: Columns> Reader<R> {
    /// Starts at the first column.
    pub fn new(row: R) -> Self {
        Self { row, next: 0 }
    }

    fn advance(&mut self) -> usize {
        self.next += 1;
        self.next - 1
    }

    /// A count, or null.
    pub fn maybe_count(&mut self) -> Result<Option<u64>, StoreError> {
        let index = self.advance();
        let count = self.row.int(index)?.map(u64::try_from).transpose();
        count.map_err(|_| damaged("a count is negative"))
    }

    /// A count.
    pub fn count(&mut self) -> Result<u64, StoreError> {
        required(self.maybe_count()?)
    }

    /// A boolean, where null is false.
    pub fn flag(&mut self) -> Result<bool, StoreError> {
        let index = self.advance();
        Ok(self.row.flag(index)?.unwrap_or(false))
    }

    /// Text, or null.
    pub fn maybe_text(&mut self) -> Result<Option<&str>, StoreError> {
        let index = self.advance();
        self.row.text(index)
    }

    /// Text.
    pub fn text(&mut self) -> Result<&str, StoreError> {
        required(self.maybe_text()?)
    }

    /// Bytes, or null.
    pub fn bytes(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let index = self.advance();
        self.row.bytes(index)
    }

    /// A time in microseconds since the Unix epoch.
    pub fn time(&mut self) -> Result<Timestamp, StoreError> {
        let index = self.advance();
        instant(required(self.row.int(index)?)?)
    }

    /// A [`rooted`](super::rooted) path.
    pub fn path(&mut self) -> Result<String, StoreError> {
        let path = self.text()?.strip_prefix('/');
        path.map(str::to_owned).ok_or_else(|| damaged("a path has no leading slash"))
    }

    /// The columns `user, session`.
    pub fn author(&mut self) -> Result<Author, StoreError> {
        Ok(author(self.text()?.to_owned(), self.text()?.to_owned()))
    }

    /// The columns `digest, size, executable`, which are null where there are no bytes.
    pub fn blob(&mut self) -> Result<Option<Blob>, StoreError> {
        let (digest, size, executable) = (self.bytes()?, self.maybe_count()?, self.flag()?);
        let Some(digest) = digest else { return Ok(None) };
        let digest = digest.try_into().map_err(|_| damaged("a digest has the wrong length"))?;
        Ok(Some(Blob { digest: Digest(digest), size: required(size)?, executable }))
    }

    /// The columns `path, number, digest, size, executable`; a directory has only the first.
    pub fn entry(&mut self) -> Result<Entry, StoreError> {
        Ok(Entry { path: self.path()?, file: self.maybe_count()?.zip(self.blob()?) })
    }

    /// The columns `number, digest, size, executable, redacted, user, session, call, time,
    /// moved_from_path, moved_from_number`.
    pub fn version(&mut self) -> Result<Version, StoreError> {
        let number = self.count()?;
        let body = match (self.blob()?, self.flag()?) {
            (Some(blob), _) => Body::File(blob),
            (None, true) => Body::Redacted,
            (None, false) => Body::Deleted,
        };
        let (author, call, time) = (self.author()?, self.text()?.to_owned(), self.time()?);
        let origin = self.maybe_text()?.map(str::to_owned).zip(self.maybe_count()?);
        let moved_from = origin.map(|(path, number)| Origin { path, number });
        Ok(Version { number, body, author, call, time, moved_from })
    }
}

fn required<T>(value: Option<T>) -> Result<T, StoreError> {
    value.ok_or_else(|| damaged("a required column is null"))
}
