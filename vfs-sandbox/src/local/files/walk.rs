//! Walking a directory on all cores.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rayon::Scope;
use rustix::fs::{Dir, DirEntry, FileType};
use rustix::io::Errno;
use vfs_core::VPath;
use vfs_core::sandbox::{Ignores, Kind, SandboxError, Step, Walk};

use super::tree::is_self_or_parent;
use super::{Files, Missing, failed, file_type, look, open_directory, open_file};
use crate::local::layout::{Bind, Source};

/// A large directory is shared between threads in runs of this many entries.
const RUN: usize = 256;
const LARGEST_IGNORE_FILE: u64 = 4 << 20;

struct Walker<'a> {
    files: &'a Files<'a>,
    walk: &'a Walk,
    /// The binds below the root, where the walk must change to another host folder.
    binds: Vec<&'a Bind>,
    stop: &'a AtomicBool,
    unreadable: AtomicU64,
}

/// An open directory.
struct Level {
    handle: Dir,
    /// With a slash at its end.
    path: String,
    ignores: Ignores,
    /// That of its entries.
    depth: usize,
}

impl Files<'_> {
    /// Ends early when `stop` is set.
    pub(in crate::local) fn walk(
        &self,
        walk: &Walk,
        stop: &AtomicBool,
    ) -> Result<u64, SandboxError> {
        let root = self.directory(&walk.root, Missing::Fail)?;
        let is_below = |bind: &&Bind| bind.at != walk.root && bind.at.starts_with(&walk.root);
        let binds = self.layout.binds.iter().filter(is_below).collect();
        let walker = Walker { files: self, walk, binds, stop, unreadable: AtomicU64::new(0) };
        let ignores = match walk.honour_ignores {
            true => self.ignores_above(&walk.root),
            false => Ignores::default(),
        };
        if walk.depth > 0 {
            let path = with_slash(&walk.root);
            rayon::in_place_scope(|scope| walker.enter(scope, root, path, &ignores, 1))
                .map_err(failed)?;
        }
        Ok(walker.unreadable.into_inner())
    }

    fn ignores_above(&self, root: &VPath) -> Ignores {
        let top = &self.layout.locate(root).0.at;
        let above: Vec<_> = std::iter::successors(root.parent(), VPath::parent)
            .take_while(|directory| directory.starts_with(top))
            .collect();
        above.iter().rev().fold(Ignores::default(), |ignores, path| {
            match self.directory(path, Missing::Fail) {
                Ok(directory) => with_own_rules(&ignores, directory, &with_slash(path)),
                Err(_) => ignores,
            }
        })
    }
}

impl<'a> Walker<'a> {
    fn enter<'s>(
        &'s self,
        scope: &Scope<'s>,
        directory: OwnedFd,
        path: String,
        above: &Ignores,
        depth: usize,
    ) -> rustix::io::Result<()> {
        let mut handle = Dir::new(directory)?;
        let mut entries = handle.by_ref().collect::<Result<Vec<_>, _>>()?;
        entries.retain(|entry| !is_self_or_parent(entry.file_name()));
        let is_rules =
            |entry: &DirEntry| entry.file_name().to_bytes() == Ignores::FILE_NAME.as_bytes();
        let ignores = match self.walk.honour_ignores && entries.iter().any(is_rules) {
            true => with_own_rules(above, handle.fd()?, &path),
            false => above.clone(),
        };
        let level = Arc::new(Level { handle, path, ignores, depth });
        while entries.len() > RUN {
            let (level, run) = (level.clone(), entries.split_off(entries.len() - RUN));
            scope.spawn(move |scope| self.show_all(scope, &level, run));
        }
        self.show_all(scope, &level, entries);
        Ok(())
    }

    fn show_all<'s>(&'s self, scope: &Scope<'s>, level: &Arc<Level>, entries: Vec<DirEntry>) {
        let mut path = level.path.clone();
        for entry in entries.into_iter().take_while(|_| !self.stop.load(Relaxed)) {
            path.truncate(level.path.len());
            path.push_str(&entry.file_name().to_string_lossy());
            self.count(self.show(scope, level, entry, &path));
        }
    }

    fn show<'s>(
        &'s self,
        scope: &Scope<'s>,
        level: &Arc<Level>,
        entry: DirEntry,
        path: &str,
    ) -> rustix::io::Result<()> {
        let Walk { skip, honour_ignores, sizes, visitor, depth, .. } = self.walk;
        let parent = level.handle.fd()?;
        let (kind, size) = describe(parent, &entry, *sizes)?;
        if skip.iter().any(|skipped| skipped.as_str() == path)
            || *honour_ignores && level.ignores.ignores(path, kind == Kind::Directory)
        {
            return Ok(());
        }
        match (visitor.entry(path, kind, size), kind) {
            (Step::Stop, _) => self.stop.store(true, Relaxed),
            (Step::Open, Kind::File) => {
                visitor.contents(path, &mut open_file(parent, entry.file_name())?);
            }
            (Step::Open, Kind::Directory) if level.depth < *depth => {
                let (level, path) = (level.clone(), path.to_owned());
                scope.spawn(move |scope| self.count(self.descend(scope, &level, &entry, path)));
            }
            _ => {}
        }
        Ok(())
    }

    fn descend<'s>(
        &'s self,
        scope: &Scope<'s>,
        level: &Level,
        entry: &DirEntry,
        path: String,
    ) -> rustix::io::Result<()> {
        let directory = match self.binds.iter().find(|bind| bind.at.as_str() == path) {
            Some(Bind { source: Source::PerCommand, .. }) => return Ok(()),
            Some(bind) => self.files.open_bind(bind).map_err(|_| Errno::IO)?,
            None => open_directory(level.handle.fd()?, entry.file_name())?,
        };
        if self.stop.load(Relaxed) || self.files.is_hidden(&directory) {
            return Ok(());
        }
        self.enter(scope, directory, path + "/", &level.ignores, level.depth + 1)
    }

    /// What was removed during the walk is not a failure.
    fn count(&self, outcome: rustix::io::Result<()>) {
        if outcome.is_err_and(|error| error != Errno::NOENT) {
            self.unreadable.fetch_add(1, Relaxed);
        }
    }
}

fn describe(parent: BorrowedFd, entry: &DirEntry, sizes: bool) -> rustix::io::Result<(Kind, u64)> {
    let (mut found, mut size) = (entry.file_type(), 0);
    if found == FileType::Unknown || sizes && found == FileType::RegularFile {
        let stat = look(parent, entry.file_name())?;
        (found, size) = (file_type(&stat), stat.st_size as u64);
    }
    Ok(match found {
        FileType::RegularFile => (Kind::File, if sizes { size } else { 0 }),
        FileType::Directory => (Kind::Directory, 0),
        FileType::Symlink => (Kind::Symlink, 0),
        _ => (Kind::Other, 0),
    })
}

/// `above`, and the rules in a directory's own file if it has one.
fn with_own_rules(above: &Ignores, directory: impl AsFd, path: &str) -> Ignores {
    let mut bytes = Vec::new();
    let file = open_file(directory, Ignores::FILE_NAME);
    match file.map(|file| file.take(LARGEST_IGNORE_FILE).read_to_end(&mut bytes)) {
        Ok(Ok(_)) => above.with_file(path, &bytes),
        _ => above.clone(),
    }
}

fn with_slash(directory: &VPath) -> String {
    format!("{}/", directory.as_str().trim_end_matches('/'))
}
