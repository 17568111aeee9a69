//! Reading part of a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use bytes::Bytes;
use vfs_core::sandbox::{Chunk, SandboxError};
use vfs_core::{Digest, VPath};

use super::{Files, Missing, failed, open_regular};

impl Files<'_> {
    pub(in crate::local) fn read(
        &self,
        path: &VPath,
        range: Range<u64>,
        digest_up_to: u64,
    ) -> Result<Chunk, SandboxError> {
        let (parent, name) = self.parent(path, Missing::Fail)?;
        let (file, stat) = open_regular(&parent, name, path)?;
        let size = stat.st_size as u64;
        let executable = stat.st_mode & 0o100 != 0;
        let within = |size: u64| range.start.min(range.end).min(size)..range.end.min(size);
        if size > digest_up_to {
            let bytes = read_range(&file, within(size)).map_err(failed)?;
            return Ok(Chunk { bytes, size, digest: None, executable });
        }
        let whole = read_range(&file, 0..size).map_err(failed)?;
        let size = whole.len() as u64;
        let part = within(size);
        let bytes = whole.slice(part.start as usize..part.end as usize);
        Ok(Chunk { bytes, size, digest: Some(Digest::of(&whole)), executable })
    }
}

/// The bytes in a range; fewer at the end of the file.
pub(in crate::local) fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let length = range.end - range.start;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))?;
    file.seek(SeekFrom::Start(range.start))?;
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}
