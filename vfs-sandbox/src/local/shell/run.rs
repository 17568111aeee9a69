//! The thread that sees one command through, whether or not anyone waits for it.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags};
use vfs_core::sandbox::{Command, JobState, SandboxError};

use super::job::{Job, Phase};
use super::plan::Plan;
use super::slot::{Slot, await_any, waiting_bytes};
use super::supervisor::Supervisor;
use super::unavailable;
use super::views::Tree;
use crate::local::state::{Instance, State};

/// The exit code of a process that got `SIGKILL`.
const KILLED: i32 = 137;

pub(super) fn begin(
    state: Arc<State>,
    instance: Arc<Instance>,
    command: Arc<Command>,
    trees: Vec<Arc<Tree>>,
    job: Arc<Job>,
) {
    let thread = std::thread::Builder::new().name("vfs-command".to_owned()).spawn({
        let (state, job) = (state.clone(), job.clone());
        move || {
            if let Err(error) = run(&state, &instance, &command, trees, &job) {
                state.jobs.discard(&job, error);
            }
        }
    });
    if let Err(error) = thread {
        state.jobs.discard(&job, unavailable(error));
    }
}

/// An error means that the command did not start.
fn run(
    state: &State,
    instance: &Instance,
    command: &Command,
    trees: Vec<Arc<Tree>>,
    job: &Job,
) -> Result<(), SandboxError> {
    let shell = &instance.shell;
    let supervisor = shell.supervisor()?;
    let plan = Plan::new(state, trees)?;
    let mut slot = shell.standby.take(supervisor, plan).map_err(unavailable)?;
    slot.start(supervisor, command).inspect_err(|_| kill(supervisor, &slot))?;
    let deadline = Instant::now().checked_add(command.timeout);
    job.set_running(&slot.name);
    shell.standby.refill(supervisor, &slot.plan);

    let mut output = Output { job, open: slot.streams.drain(..).enumerate().collect() };
    if !output.follow(Some(&slot.status), deadline).unwrap_or(false) {
        job.intend(JobState::TimedOut);
    }
    let code = slot.exit_code();
    if code.is_none() {
        kill(supervisor, &slot);
    }
    output.take_waiting();
    job.finish(match (job.intent(), code.unwrap_or(KILLED)) {
        (Some(state), _) if code.is_none_or(|code| code == KILLED) => Phase::Ended(state, None),
        (_, KILLED) if !supervisor.is_alive() => {
            Phase::Failed(SandboxError::Lost("it died while the command ran".to_owned()))
        }
        (_, code) => Phase::Ended(JobState::Exited(code), slot.last_directory()),
    });
    drop(slot);
    shell.views.collect(supervisor);

    // What the command left running must be able to go on printing.
    let _ = output.follow(None, None);
    state.jobs.retire(job);
    Ok(())
}

fn kill(supervisor: &Supervisor, slot: &Slot) {
    if let Err(error) = supervisor.processes().and_then(|all| all.kill(&slot.name))
        && supervisor.is_alive()
    {
        tracing::warn!(%error, "a command could not be ended");
    }
}

/// The streams that are still open, by their index in the job.
struct Output<'a> {
    job: &'a Job,
    open: Vec<(usize, File)>,
}

impl Output<'_> {
    /// Captures output until `status` closes, or with none, until the streams do. False if the
    /// deadline comes first.
    fn follow(&mut self, status: Option<&File>, deadline: Option<Instant>) -> io::Result<bool> {
        while status.is_some() || !self.open.is_empty() {
            let streams = self.open.iter().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN));
            let status = status.map(|pipe| PollFd::new(pipe, PollFlags::empty()));
            let mut watched: Vec<_> = streams.chain(status).collect();
            await_any(&mut watched, deadline)?;
            let events: Vec<_> = watched.iter().map(PollFd::revents).collect();
            let mut events = events.into_iter();
            self.take_waiting();
            self.open.retain(|_| events.next().is_none_or(|event| event != PollFlags::HUP));
            if events.next().is_some_and(|event| !event.is_empty()) {
                break;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn take_waiting(&self) {
        for (index, pipe) in &self.open {
            self.job.streams[*index].lock().push(&waiting_bytes(pipe));
        }
    }
}
