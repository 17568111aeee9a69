//! What stands between the backends and a tourist.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::{Entry, Tourist};
use crate::VPath;
use crate::gate::Sight;
use crate::namespace::{Bound, below};
use crate::query::Query;
use crate::sandbox::{Kind, Step, Visitor};
use crate::text::escape;

/// Hides what the session may not see, lets mounts win over what is in their way, and stops.
pub(super) struct Guide {
    tourist: Arc<dyn Tourist>,
    sight: Sight,
    /// Where the relative part of a path begins.
    relative_from: usize,
    /// The directories on the way to mounts, which were shown already, and what the tourist said.
    shown: Vec<(VPath, Step)>,
    only: Option<VPath>,
    stopped: AtomicBool,
    unread: AtomicU64,
    /// The first file whose contents failed, and why.
    first_fault: Mutex<Option<String>>,
}

impl Guide {
    pub(super) fn new(query: &Query<'_>, root: &VPath, tourist: Arc<dyn Tourist>) -> Self {
        Self {
            tourist,
            sight: query.sight.clone(),
            relative_from: root.as_str().trim_end_matches('/').len() + 1,
            shown: Vec::new(),
            only: None,
            stopped: AtomicBool::new(false),
            unread: AtomicU64::new(0),
            first_fault: Mutex::default(),
        }
    }

    /// Opens this file unasked, and shows nothing else.
    pub(super) fn only(self, file: &VPath) -> Self {
        Self { only: Some(file.clone()), ..self }
    }

    /// Shows the directories that lead to mounts, and returns the mounts that the tourist enters.
    pub(super) fn show_mounts<'a>(&mut self, query: &Query<'a>, depth: usize) -> Vec<&'a Bound> {
        let root = &query.place.path;
        let mut entered = Vec::new();
        for bound in &query.namespace.mounts {
            let Some(way) = bound.prefix().strip_prefix(&root.nfc()).filter(|way| !way.is_empty())
            else {
                continue;
            };
            let mut path = root.clone();
            let is_entered = way.split('/').enumerate().all(|(above, name)| {
                path = below(&path, name);
                let step = self.entry(path.as_str(), Kind::Directory, 0);
                self.shown.push((path.clone(), step));
                step == Step::Open && above + 1 < depth
            });
            entered.extend(is_entered.then_some(bound));
        }
        entered
    }

    pub(super) fn is_done_before(&self, path: &str) -> bool {
        self.stopped.load(Relaxed) || self.tourist.is_done_before(path)
    }

    pub(super) fn count_unread(&self, count: u64) {
        self.unread.fetch_add(count, Relaxed);
    }

    pub(super) fn unread_note(&self) -> Option<String> {
        let count = Some(self.unread.load(Relaxed)).filter(|&count| count > 0)?;
        let fault = self.first_fault.lock().take().unwrap_or_default();
        Some(format!(
            "This result may be incomplete: {count} of the files and folders could not be read \
             in full.{fault}"
        ))
    }

    pub(super) fn stop_on_drop(&self) -> impl Drop {
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
            }
        }
        Stop(&self.stopped)
    }
}

impl Visitor for Guide {
    fn entry(&self, path: &str, kind: Kind, size: u64) -> Step {
        if self.stopped.load(Relaxed) {
            return Step::Stop;
        }
        if let Some((_, step)) = self.shown.iter().find(|(shown, _)| shown.as_str() == path) {
            return if kind == Kind::Directory { *step } else { Step::Pass };
        }
        let relative = path.get(self.relative_from..).unwrap_or_default();
        let opens = match &self.only {
            Some(file) => file.as_str() == path,
            None => {
                self.sight.sees(path) && self.tourist.entry(&Entry { path, relative, kind, size })
            }
        };
        if opens { Step::Open } else { Step::Pass }
    }

    fn contents(&self, path: &str, bytes: &mut dyn Read) {
        let mut bytes = Stoppable { bytes, stopped: &self.stopped };
        if let Err(error) = self.tourist.contents(path, &mut bytes) {
            self.count_unread(1);
            let fault = format!(" {}: {error}.", escape(path.as_bytes()));
            let mut first = self.first_fault.lock();
            *first = first.take().into_iter().chain([fault]).min();
        }
    }
}

/// Ends the search of a large file with the tour.
struct Stoppable<'a> {
    bytes: &'a mut dyn Read,
    stopped: &'a AtomicBool,
}

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stopped.load(Relaxed) {
            true => Err(io::ErrorKind::TimedOut.into()),
            false => self.bytes.read(buffer),
        }
    }
}
