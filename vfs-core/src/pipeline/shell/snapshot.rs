//! The read-only copies of mounts that a command gets.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use super::flags::Flags;
use crate::namespace::{Bound, below};
use crate::pipeline::Run;
use crate::sandbox::{SandboxError, Snapshot, SnapshotFile, SnapshotSource, View};
use crate::store::{Area, Scan};
use crate::vfs::Shared;
use crate::{Digest, Error, Timestamp};

impl Run {
    pub(super) async fn views(&self, flags: &Flags) -> Result<Vec<View>, Error> {
        let views = self.namespace().mounts.iter().map(|bound| async move {
            let is_filled = flags.filled.contains(bound.prefix());
            let snapshot = if is_filled { Some(self.snapshot(bound).await?) } else { None };
            Ok(View { prefix: bound.prefix().clone(), snapshot })
        });
        futures_util::future::join_all(views).await.into_iter().collect()
    }

    /// Listed in one page, so that an atomic import is in it whole or not at all.
    async fn snapshot(&self, bound: &Bound) -> Result<Snapshot, Error> {
        let (area, prefix) = (bound.area()?, bound.prefix());
        let nested: Vec<_> = self.namespace().mounts_below(prefix).map(Bound::prefix).collect();
        let sight = self.sight("Bash");
        let listed_at = Timestamp::now();
        let (mut files, mut numbers) = (Vec::new(), Vec::new());
        for entry in self.shared().store.scan(&Scan::all(area, "")).await? {
            let Some((number, blob)) = entry.file else { continue };
            let path = below(prefix, &entry.path);
            let is_covered =
                nested.iter().any(|mount| path.starts_with(mount) || mount.starts_with(&path));
            if !is_covered && sight.sees(path.as_str()) {
                let (digest, size, executable) = (blob.digest, blob.size, blob.executable);
                files.push(SnapshotFile { path: entry.path, digest, size, executable });
                numbers.push(number);
            }
        }
        let limit = self.shared().limits.change;
        if files.iter().map(|file| file.size).sum::<u64>() > limit as u64 {
            let what = format!("A copy of {prefix} for the shell");
            return Err(Error::too_large(what, limit, "Use the Read, Glob or Grep tool instead."));
        }
        let fingerprint = Digest::of_parts(files.iter().flat_map(|file| {
            [file.path.as_bytes(), &file.digest.0, if file.executable { b"x" } else { b"" }]
        }));
        let files: Arc<[_]> = files.into();
        let source = Stored {
            shared: self.shared().clone(),
            area: area.clone(),
            files: files.clone(),
            numbers,
        };
        Ok(Snapshot {
            fingerprint,
            listed_at,
            private: !area.owner.is_empty(),
            files,
            source: Arc::new(source),
        })
    }
}

struct Stored {
    shared: Arc<Shared>,
    area: Arc<Area>,
    files: Arc<[SnapshotFile]>,
    numbers: Vec<u64>,
}

#[async_trait]
impl SnapshotSource for Stored {
    async fn fetch(&self, indexes: &[usize]) -> Result<Vec<Bytes>, SandboxError> {
        let version =
            |&at: &usize| (self.files[at].path.as_str(), self.numbers[at], self.files[at].digest);
        let versions: Vec<_> = indexes.iter().map(version).collect();
        let failed = |why: String| {
            SandboxError::Refused(format!("The command was not run: {why}. Try again."))
        };
        let contents = self.shared.files.contents(&self.area, &versions).await;
        let contents = contents.map_err(|error| failed(error.to_string()))?;
        let whole: Option<_> = contents.into_iter().collect();
        whole.ok_or_else(|| failed("a stored file was purged while it was being copied".to_owned()))
    }
}

impl fmt::Debug for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stored").field("area", &self.area).finish_non_exhaustive()
    }
}
