//! Finding processes by what is mounted for them. A command's descendants can leave its session
//! and its process group, but not its mounts.

use std::ffi::CString;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::fs::{Dir, Mode, OFlags};
use rustix::process::Signal;

use crate::local::files::open_file;

/// How long to go on killing processes that do not die, such as one stuck on a disk.
const PATIENCE: Duration = Duration::from_secs(10);

/// A sandbox's `/proc`.
pub(super) struct Processes(OwnedFd);

impl Processes {
    pub(super) fn open(supervisor: &OwnedFd) -> io::Result<Self> {
        Ok(Self(open_folder(supervisor, c"root/proc")?))
    }

    /// Kills each process that has a folder of this name mounted, and waits until none is left.
    pub(super) fn kill(&self, name: &str) -> io::Result<()> {
        let start = Instant::now();
        // A process that forks and exits can slip between the listing and the look.
        let mut empty_passes = 0;
        while empty_passes < 2 {
            if start.elapsed() > PATIENCE {
                return Err(io::Error::other("some of its processes have not died yet"));
            }
            empty_passes += 1;
            for (process, _) in self.with_mounts()?.filter(|(_, mounts)| mounts.contains(name)) {
                let _ = rustix::process::pidfd_send_signal(process, Signal::KILL);
                empty_passes = 0;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Each live process, and its table of mounts.
    pub(super) fn with_mounts(&self) -> io::Result<impl Iterator<Item = (OwnedFd, String)>> {
        Ok(numbered(&self.0)?.into_iter().filter_map(|pid| {
            let process = open_folder(&self.0, &pid).ok()?;
            // The first thread may have ended before the others.
            let mounts = mounts_of(&process).or_else(|| {
                let threads = open_folder(&process, c"task").ok()?;
                let mut ids = numbered(&threads).ok()?.into_iter();
                ids.find_map(|id| mounts_of(&open_folder(&threads, &id).ok()?))
            })?;
            Some((process, mounts))
        }))
    }
}

fn open_folder(parent: impl AsFd, path: &std::ffi::CStr) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(parent, path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
}

fn numbered(folder: &OwnedFd) -> io::Result<Vec<CString>> {
    let names = Dir::read_from(folder)?.flatten().map(|entry| entry.file_name().to_owned());
    Ok(names.filter(|name| name.to_bytes().iter().all(u8::is_ascii_digit)).collect())
}

fn mounts_of(process: &OwnedFd) -> Option<String> {
    let mut bytes = Vec::new();
    open_file(process, "mountinfo").ok()?.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
