//! The life cycle: wakes the far side for a request, and puts it to sleep when it is idle.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::RwLock;
use tokio::time::{Instant, sleep, timeout};
use vfs_core::VPath;
use vfs_core::sandbox::SandboxError;

use super::link::{Link, reason};
use super::reply::{Reply, nonsense};
use super::request::{Request, word};
use super::transport::Transport;

/// How long a machine may take to start or to stop.
const HOOK_TIME: Duration = Duration::from_secs(600);

/// The longest that one request waits for a job. Proxies drop connections that are silent for long.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub(super) struct Client {
    pub(super) workspace: VPath,
    pub(super) home: VPath,
    pub(super) suspend_after: Option<Duration>,
    machine: Arc<Machine>,
}

struct Machine {
    link: Link,
    /// Shared by requests, and held alone while the machine is put to sleep.
    in_use: RwLock<()>,
    last_used: Mutex<Instant>,
    /// Held while the machine is woken, so that requests that come together wake it once.
    waking: tokio::sync::Mutex<()>,
    awake: AtomicBool,
    watched: AtomicBool,
}

impl Client {
    pub(super) fn new(transport: Box<dyn Transport>, workspace: VPath, home: VPath) -> Self {
        let machine = Machine {
            link: Link::new(transport),
            in_use: RwLock::default(),
            last_used: Mutex::new(Instant::now()),
            waking: tokio::sync::Mutex::default(),
            awake: AtomicBool::new(false),
            watched: AtomicBool::new(false),
        };
        Self { workspace, home, suspend_after: None, machine: Arc::new(machine) }
    }

    pub(super) fn instance(&self) -> Option<String> {
        self.machine.link.far_side().map(|far_side| far_side.instance)
    }

    /// The far side's own folder. Only the first request needs a round trip to learn it.
    pub(super) async fn state(&self) -> Result<VPath, SandboxError> {
        if self.machine.link.far_side().is_none() {
            self.greet().await?;
        }
        self.machine.link.far_side().map(|far_side| far_side.state).ok_or_else(nonsense)
    }

    pub(super) async fn greet(&self) -> Result<(), SandboxError> {
        match self.call(&Request::query("greet", 0)).await {
            Err(SandboxError::Lost(why)) => Err(SandboxError::Unavailable(why)),
            other => other.map(drop),
        }
    }

    /// How long one request may wait for a job.
    pub(super) fn longest_wait(&self) -> Duration {
        LONGEST_WAIT.min(self.machine.link.transport.limits().time / 2)
    }

    /// Makes a request, waking the machine if need be.
    pub(super) async fn call(&self, request: &Request) -> Result<Reply, SandboxError> {
        let _in_use = self.machine.in_use.read().await;
        let was_awake = self.wake().await?;
        // The machine may have died, or been suspended by someone else, since its last reply.
        match self.send(request).await {
            Err(SandboxError::Unavailable(_)) if was_awake => {}
            Err(SandboxError::Lost(_)) if was_awake && request.repeatable => {}
            reply => return reply?.accept(),
        }
        self.wake().await?;
        self.send(request).await?.accept()
    }

    /// Makes a request of the machine as it is, since a new one could not know the answer.
    pub(super) async fn call_without_waking(
        &self,
        request: &Request,
    ) -> Result<Reply, SandboxError> {
        let _in_use = self.machine.in_use.read().await;
        self.send(request).await?.accept()
    }

    async fn send(&self, request: &Request) -> Result<Reply, SandboxError> {
        let Machine { link, last_used, awake, .. } = &*self.machine;
        let reply = link.send(&places(&self.workspace, &self.home), request).await;
        *last_used.lock() = Instant::now();
        if let Err(SandboxError::Lost(_) | SandboxError::Unavailable(_)) = reply {
            link.close_idle_channels();
            awake.store(false, Ordering::SeqCst);
        }
        reply
    }

    /// Returns whether the machine was taken to be awake already.
    async fn wake(&self) -> Result<bool, SandboxError> {
        let machine = &self.machine;
        let _waking = machine.waking.lock().await;
        if machine.awake.load(Ordering::SeqCst) {
            return Ok(true);
        }
        if let Some(idle) = self.suspend_after
            && !machine.watched.swap(true, Ordering::SeqCst)
        {
            tokio::spawn(suspend_when_idle(Arc::downgrade(machine), idle));
        }
        run_hook(machine.link.transport.resume()).await?;
        machine.awake.store(true, Ordering::SeqCst);
        Ok(false)
    }
}

fn places(workspace: &VPath, home: &VPath) -> String {
    format!("workspace={} home={}", word(workspace.as_str()), word(home.as_str()))
}

async fn run_hook(
    hook: impl Future<Output = Result<(), SandboxError>>,
) -> Result<(), SandboxError> {
    let late = || Err(SandboxError::Unavailable("it did not start or stop in time".to_owned()));
    let outcome = timeout(HOOK_TIME, hook).await.unwrap_or_else(|_| late());
    outcome.map_err(|error| SandboxError::Unavailable(reason(error)))
}

/// Ends when the machine has been put to sleep, or the sandbox dropped.
async fn suspend_when_idle(machine: Weak<Machine>, idle: Duration) {
    let mut idle_for = Duration::ZERO;
    loop {
        sleep(idle.saturating_sub(idle_for).max(Duration::from_millis(20))).await;
        let Some(machine) = machine.upgrade() else { return };
        idle_for = Duration::ZERO;
        let Ok(_alone) = machine.in_use.try_write() else { continue };
        idle_for = machine.last_used.lock().elapsed();
        if idle_for < idle {
            continue;
        }
        // Another harness may have a job there, or may have frozen the machine under a channel.
        machine.link.close_idle_channels();
        let far_idle_for = machine.idleness().await;
        machine.link.close_idle_channels();
        match far_idle_for {
            Ok(time) if time < idle || time.is_zero() => {
                idle_for = time;
                continue;
            }
            Ok(_) => {
                if let Err(error) = run_hook(machine.link.transport.suspend()).await {
                    tracing::warn!(%error, "the sandbox was not suspended");
                }
            }
            Err(error) => tracing::debug!(%error, "the idle sandbox is asleep or gone"),
        }
        machine.awake.store(false, Ordering::SeqCst);
        machine.watched.store(false, Ordering::SeqCst);
        return;
    }
}

impl Machine {
    async fn idleness(&self) -> Result<Duration, SandboxError> {
        let anywhere = places(&VPath::root(), &VPath::root());
        let reply = self.link.send(&anywhere, &Request::query("report_idleness", 0)).await?;
        Ok(Duration::from_millis(reply.accept()?.parse::<u64>()?.saturating_mul(10)))
    }
}
