//! Starts commands and waits for them, in requests that fit the transport's time limit.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use vfs_core::sandbox::{Command, JobId, JobReport, JobState, SandboxError};

use super::client::Client;
use super::files::MAX_OFFSET;
use super::link::reason;
use super::mounts::{Archive, Mount};
use super::reply::{Reply, nonsense};
use super::report::{MAX_OUTPUT, MAX_REPORT, Progress, read_progress};
use super::request::{Request, hundredths};
use crate::prelude::{self, quote};

/// How long the far side may take to put a command's files in place.
const START_TIME: Duration = Duration::from_secs(600);

/// The wait of a request while the command has not started.
const START_POLL: Duration = Duration::from_millis(100);

/// Starts a command with `exports` before it. `mark` is the number that its processes carry.
pub(super) async fn spawn(
    client: &Client,
    command: &Command,
    exports: &str,
    mark: &str,
    wait: Duration,
) -> Result<JobReport, SandboxError> {
    let began = Instant::now();
    let state = client.state().await?;
    let record = format!("{state}/jobs/{}/record", command.job);
    let variables = command.variables.as_ref().map(|name| format!("{state}/variables-{name}"));
    let setup = prelude::setup(&command.text, &record, variables.as_deref());
    let setup = format!("exec 7<&-\n{exports}\n{setup}");
    let views = &command.views;
    let mut mounts: Vec<Mount> =
        views.iter().map(|view| Mount::new(view, views, &client.workspace)).collect();
    for mount in mounts.iter_mut().filter(|mount| mount.is_private()) {
        mount.pack_missing(b"").await?;
    }
    let plan = plan(command, &mounts, mark);
    // The far side first says what it lacks. If another harness then changes its cache, the third
    // attempt, which relies on nothing there, settles it.
    for attempt in 1..=4 {
        let mut archive = Archive::new();
        archive.add("plan", 0o600, plan.as_bytes())?;
        archive.add("setup", 0o600, setup.as_bytes())?;
        mounts.iter().try_for_each(|mount| mount.attach(&mut archive))?;
        let waiter = Waiter { client, job: &command.job, from: 0, began, wait };
        let start = Request { reply_limit: MAX_REPORT, ..Request::change("start_job") }
            .arg(&command.job)
            .arg(hundredths(waiter.next_wait().max(START_POLL)))
            .input(archive.finish()?);
        let mut refusal = match waiter.follow(start).await? {
            Outcome::Report(report) => return Ok(report),
            Outcome::Unstarted(refusal) => refusal,
        };
        loop {
            let verdict = refusal.field()?;
            if verdict != "lacking" {
                return Err(refusal.refusal(&verdict)?);
            }
            let (key, listing) = (refusal.field()?, refusal.field()?);
            let mount = mounts.iter_mut().find(|mount| mount.key == key).ok_or_else(nonsense)?;
            mount.pack_missing(if attempt == 1 { &listing } else { b"" }).await?;
            if refusal.rest().is_empty() {
                break;
            }
        }
    }
    Err(SandboxError::Refused("the sandbox's copy of a mount keeps coming out wrong".to_owned()))
}

/// The settings that the far side keeps with a job.
fn plan(command: &Command, mounts: &[Mount], mark: &str) -> String {
    format!(
        "mark={mark} directory={} time_limit={} separate={} output_limit={} has_copies={}\n\
         each_view() {{\n{}:\n}}\n",
        quote(command.directory.as_str()),
        hundredths(command.timeout),
        command.separate_stderr,
        command.output_limit.min(MAX_OUTPUT),
        mounts.iter().any(Mount::has_copy),
        mounts.iter().map(Mount::step).collect::<String>(),
    )
}

pub(super) async fn collect(
    client: &Client,
    job: &JobId,
    from: u64,
    wait: Duration,
) -> Result<JobReport, SandboxError> {
    let waiter = Waiter { client, job, from: from.min(MAX_OFFSET), began: Instant::now(), wait };
    match waiter.follow(waiter.request(waiter.next_wait())).await? {
        Outcome::Report(report) => Ok(report),
        Outcome::Unstarted(_) => Err(SandboxError::NotFound),
    }
}

enum Outcome {
    Report(JobReport),
    /// The rest of the reply says why.
    Unstarted(Reply),
}

struct Waiter<'a> {
    client: &'a Client,
    job: &'a JobId,
    from: u64,
    began: Instant,
    wait: Duration,
}

impl Waiter<'_> {
    fn next_wait(&self) -> Duration {
        self.wait.saturating_sub(self.began.elapsed()).min(self.client.longest_wait())
    }

    fn request(&self, wait: Duration) -> Request {
        Request::query("collect_job", MAX_REPORT).arg(self.job).arg(hundredths(wait)).arg(self.from)
    }

    /// Makes the first request, then asks again until the job ends or the wait is over.
    async fn follow(&self, first: Request) -> Result<Outcome, SandboxError> {
        // As a task of its own, the request is completed even if this future is dropped.
        let client = self.client.clone();
        let first = tokio::spawn(async move { client.call(&first).await });
        let mut answer = first.await.map_err(|error| SandboxError::Lost(error.to_string()))?;
        loop {
            let reply = match answer {
                Err(SandboxError::Lost(why)) => self.reattach(why).await?,
                other => other?,
            };
            let state = self.client.state().await?;
            let folder = state.join(&format!("jobs/{}", self.job)).map_err(|_| nonsense())?;
            let wait = match read_progress(reply, &folder, self.from)? {
                Progress::Unstarted(refusal) => return Ok(Outcome::Unstarted(refusal)),
                Progress::Starting if self.began.elapsed() > START_TIME => {
                    return Err(SandboxError::Lost("the command did not start in time".to_owned()));
                }
                Progress::Starting => self.next_wait().max(START_POLL),
                Progress::Started(report)
                    if report.state != JobState::Running || self.next_wait().is_zero() =>
                {
                    return Ok(Outcome::Report(report));
                }
                Progress::Started(_) => self.next_wait(),
            };
            // A far side that never waits must not be asked in a tight loop.
            sleep(Duration::from_millis(10)).await;
            // The job exists by now, so no error may say that it did not start.
            answer = self.client.call_without_waking(&self.request(wait)).await.map_err(|error| {
                SandboxError::Lost(match error {
                    SandboxError::NotFound => "it no longer knows the command".to_owned(),
                    other => reason(other),
                })
            });
        }
    }

    /// Only the connection may have been lost, and then the job has gone on without it.
    async fn reattach(&self, why: String) -> Result<Reply, SandboxError> {
        for pause in [0, 200, 1000] {
            sleep(Duration::from_millis(pause)).await;
            match self.client.call_without_waking(&self.request(Duration::ZERO)).await {
                Ok(reply) => return Ok(reply),
                Err(SandboxError::NotFound) => break,
                Err(_) => {}
            }
        }
        Err(SandboxError::Lost(why))
    }
}
