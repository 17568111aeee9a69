//! A shell in a bubblewrap of its own that waits for its command, and the pipes to it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::io::Errno;
use vfs_core::VPath;
use vfs_core::sandbox::{Command, SandboxError};

use super::plan::Plan;
use super::supervisor::{Supervisor, reported};
use super::{programs, unavailable, unique_name};
use crate::local::layout::{JOB, VARIABLES};
use crate::prelude;

const LONGEST_START: Duration = Duration::from_secs(60);

pub(super) struct Slot {
    pub(super) name: String,
    pub(super) plan: Arc<Plan>,
    folder: Folder,
    /// A line tells the shell to run its script. If this closes first, the shell exits.
    go: File,
    /// One byte when the command starts, and then its last directory.
    record: File,
    /// Bubblewrap's reports. It closes when the top shell has ended.
    pub(super) status: File,
    /// Standard output and standard error.
    pub(super) streams: Vec<File>,
}

/// Holds the pipes and the script, until it is dropped.
struct Folder {
    path: PathBuf,
    /// The path leads through this descriptor.
    _parent: Arc<File>,
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

impl Slot {
    pub(super) fn launch(supervisor: &Supervisor, plan: Arc<Plan>) -> io::Result<Self> {
        let name = unique_name("job");
        let path = format!("/proc/self/fd/{}/{name}", supervisor.slots.as_raw_fd()).into();
        let folder = Folder { path, _parent: supervisor.slots.clone() };
        fs::create_dir(&folder.path)?;
        fs::write(folder.path.join("arguments"), plan.arguments(&name))?;
        let pipe = |name: &str, access: OFlags| -> io::Result<File> {
            let path = folder.path.join(name);
            rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            let flags = access | OFlags::NONBLOCK | OFlags::CLOEXEC;
            Ok(rustix::fs::open(&path, flags, Mode::empty())?.into())
        };
        let slot = Self {
            go: pipe("go", OFlags::RDWR)?,
            record: pipe("record", OFlags::RDONLY)?,
            status: pipe("status", OFlags::RDONLY)?,
            streams: vec![pipe("out", OFlags::RDONLY)?, pipe("err", OFlags::RDONLY)?],
            name,
            plan,
            folder,
        };
        supervisor.launch(&slot.name)?;
        Ok(slot)
    }

    /// False if it has died, as it does when a command kills every shell.
    pub(super) fn is_waiting(&self) -> bool {
        let mut status = [PollFd::new(&self.status, PollFlags::empty())];
        await_any(&mut status, Some(Instant::now())).is_ok() && status[0].revents().is_empty()
    }

    /// Hands over a command. After an error it has not started, and must be kept from starting.
    pub(super) fn start(
        &self,
        supervisor: &Supervisor,
        command: &Command,
    ) -> Result<(), SandboxError> {
        fs::write(self.folder.path.join("script"), script(command)).map_err(unavailable)?;
        (&self.go).write_all(b"\n").map_err(unavailable)?;
        // Asked for no events, the other two wake this only by closing.
        let mut watched = vec![
            PollFd::new(&self.record, PollFlags::IN),
            PollFd::new(&self.status, PollFlags::empty()),
        ];
        watched.extend(supervisor.input().map(|input| PollFd::new(input, PollFlags::empty())));
        await_any(&mut watched, Instant::now().checked_add(LONGEST_START)).map_err(unavailable)?;
        let mut answer = [0];
        match ((&self.record).read(&mut answer), answer) {
            (Ok(1), [0]) => Ok(()),
            (Ok(1), _) => Err(SandboxError::NotDirectory(command.directory.clone())),
            _ => {
                let printed: Vec<u8> = self.streams.iter().flat_map(waiting_bytes).collect();
                Err(programs::failure(&String::from_utf8_lossy(&printed)))
            }
        }
    }

    /// Once the top shell has ended: its exit code, unless its bubblewrap was killed.
    pub(super) fn exit_code(&self) -> Option<i32> {
        reported(&String::from_utf8_lossy(&waiting_bytes(&self.status)), "exit-code")
    }

    /// Once the top shell has ended: where it was.
    pub(super) fn last_directory(&self) -> Option<VPath> {
        prelude::last_directory(&waiting_bytes(&self.record))
    }
}

fn script(command: &Command) -> String {
    let record = format!("{JOB}/record");
    let variables = command.variables.as_ref().map(|name| format!("{VARIABLES}/{name}"));
    format!(
        "cd {} || {{ printf n >{record}; exit; }}\nunset OLDPWD\nprintf '\\0' >{record}\n{}\n{}",
        prelude::quote(command.directory.as_str()),
        if command.separate_stderr { "" } else { "exec 2>&1" },
        prelude::setup(&command.text, &record, variables.as_deref()),
    )
}

/// What is in a pipe now, and nothing that is written to it later.
pub(super) fn waiting_bytes(pipe: &File) -> Vec<u8> {
    let count = rustix::io::ioctl_fionread(pipe).unwrap_or(0);
    let mut bytes = Vec::with_capacity(count as usize);
    let _ = pipe.take(count).read_to_end(&mut bytes);
    bytes
}

/// Waits for an event on any of these, or for the deadline.
pub(super) fn await_any(watched: &mut [PollFd], deadline: Option<Instant>) -> io::Result<()> {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left = left.and_then(|left| Timespec::try_from(left).ok());
        match rustix::event::poll(watched, left.as_ref()) {
            Err(Errno::INTR) => {}
            polled => return Ok(polled.map(drop)?),
        }
    }
}
