//! One stream of output: its end in memory, and its start on disk once there is too much.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use bytes::Bytes;
use vfs_core::VPath;
use vfs_core::sandbox::Captured;

use crate::local::files::read_range;

/// How much of a stream is saved.
const LARGEST_SAVED: u64 = 32 << 20;

pub(super) struct Capture {
    limit: usize,
    /// The last `limit` bytes.
    recent: VecDeque<u8>,
    total: u64,
    /// Open while more can be saved.
    file: Option<File>,
    saved: u64,
    host_path: PathBuf,
    shown_at: VPath,
}

impl Capture {
    pub(super) fn new(limit: usize, host_path: PathBuf, shown_at: VPath) -> Self {
        Self { limit, recent: VecDeque::new(), total: 0, file: None, saved: 0, host_path, shown_at }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let had_room = self.total <= self.limit as u64;
        self.total += bytes.len() as u64;
        if had_room && self.total > self.limit as u64 {
            self.file = File::create(&self.host_path).ok();
            let so_far = self.recent.make_contiguous().to_vec();
            self.save(&so_far);
        }
        self.save(bytes);
        let kept = &bytes[bytes.len().saturating_sub(self.limit)..];
        self.recent.drain(..(self.recent.len() + kept.len()).saturating_sub(self.limit));
        self.recent.extend(kept);
    }

    /// The stream from byte `from` on.
    pub(super) fn since(&self, from: u64) -> Captured {
        let last = |count: usize| self.recent.range(self.recent.len() - count..).copied().collect();
        let count = self.total.saturating_sub(from);
        if count <= self.limit as u64 {
            return Captured { head: last(count as usize), ..Captured::default() };
        }
        let half = self.limit / 2;
        let head = File::open(&self.host_path)
            .and_then(|file| read_range(&file, from..from + (self.limit - half) as u64))
            .unwrap_or_else(|_| Bytes::new());
        Captured {
            skipped: count - (head.len() + half) as u64,
            head,
            tail: last(half),
            saved_at: (self.saved > 0).then(|| self.shown_at.clone()),
        }
    }

    /// No more will come. Returns how many bytes are on disk.
    pub(super) fn close(&mut self) -> u64 {
        self.file = None;
        self.saved
    }

    pub(super) fn remove_saved(&mut self) {
        if std::mem::take(&mut self.saved) > 0 {
            let _ = fs::remove_file(&self.host_path);
        }
    }

    fn save(&mut self, bytes: &[u8]) {
        let Some(file) = &mut self.file else { return };
        let part = &bytes[..bytes.len().min((LARGEST_SAVED - self.saved) as usize)];
        match file.write_all(part) {
            Ok(()) => self.saved += part.len() as u64,
            // With the disk full, the command runs on and the end of its output is still kept.
            Err(_) => self.file = None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Capture, VPath};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_report_is_the_two_ends_of_what_follows_its_offset(
            writes in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 0..8),
            limit in 0..60_usize,
            from in 0..200_usize,
        ) {
            let folder = tempfile::tempdir().unwrap();
            let mut capture = Capture::new(limit, folder.path().join("saved"), VPath::root());
            writes.iter().for_each(|bytes| capture.push(bytes));
            let all = writes.concat();
            let rest = &all[from.min(all.len())..];
            let report = capture.since(from as u64);
            prop_assert!(rest.starts_with(&report.head) && rest.ends_with(&report.tail));
            prop_assert_eq!(report.head.len() + report.tail.len(), rest.len().min(limit));
            prop_assert_eq!(report.skipped as usize, rest.len().saturating_sub(limit));
            if report.skipped > 0 {
                prop_assert_eq!(std::fs::read(folder.path().join("saved")).unwrap(), all);
            }
        }
    }
}
