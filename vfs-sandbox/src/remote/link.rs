//! Carries one request and its reply: over an open channel, or else as one command line.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use vfs_core::VPath;
use vfs_core::sandbox::SandboxError;

use super::reply::{FarSide, MAX_NOISE, Marks, Reply, nonsense, parse, printable};
use super::request::{LIBRARY, NEWLINE, Request, word};
use super::transport::{Channel, Transport, base64_room};

const MAX_IDLE_CHANNELS: usize = 8;

/// sshd drops connections when more than ten are logging in.
const MAX_OPENING: usize = 4;

/// A transfer that is slower than this, in bytes a second, is taken for a dead one.
const SLOWEST_TRANSFER: u64 = 32 << 10;

pub(super) struct Link {
    pub(super) transport: Box<dyn Transport>,
    idle: Mutex<Vec<Box<dyn Channel>>>,
    opening: Semaphore,
    far_side: Mutex<Option<FarSide>>,
}

impl Link {
    pub(super) fn new(transport: Box<dyn Transport>) -> Self {
        let opening = Semaphore::new(MAX_OPENING);
        Self { transport, idle: Mutex::default(), opening, far_side: Mutex::default() }
    }

    /// Who gave the latest reply.
    pub(super) fn far_side(&self) -> Option<FarSide> {
        self.far_side.lock().clone()
    }

    pub(super) fn close_idle_channels(&self) {
        self.idle.lock().clear();
    }

    /// `places` assigns the far side's `workspace` and `home`.
    pub(super) async fn send(
        &self,
        places: &str,
        request: &Request,
    ) -> Result<Reply, SandboxError> {
        match self.channel().await.map_err(nothing_done)? {
            Some(channel) => self.send_on_channel(channel, places, request).await,
            None => self.send_as_text(places, request).await,
        }
    }

    async fn channel(&self) -> Result<Option<Box<dyn Channel>>, SandboxError> {
        let reused = std::iter::from_fn(|| self.idle.lock().pop())
            .find_map(|mut channel| (!channel.is_closed()).then_some(channel));
        if reused.is_some() {
            return Ok(reused);
        }
        let _turn = self.opening.acquire().await;
        let serve = format!(r#"{NEWLINE}; while IFS= read -r line; do eval "$line"; done"#);
        self.in_time(0, async {
            let mut channel = self.transport.open(&serve).await?;
            if let Some(channel) = &mut channel {
                channel.send(format!("{}\n", LIBRARY.loader).as_bytes()).await?;
            }
            Ok(channel)
        })
        .await
    }

    async fn send_on_channel(
        &self,
        mut channel: Box<dyn Channel>,
        places: &str,
        request: &Request,
    ) -> Result<Reply, SandboxError> {
        let marks = Marks::new();
        let line = format!("{places}; answer_on_channel {}\n", call(&marks, "channel", request));
        let sent = self
            .in_time(request.input.len(), async {
                // A far side that refuses the input hangs up, but first says why.
                if channel.send(line.as_bytes()).await.is_ok() && !request.input.is_empty() {
                    let _ = channel.send(&request.input).await;
                }
                Ok(Instant::now())
            })
            .await?;
        let boundary = marks.boundary();
        let mut bytes = Vec::new();
        while !bytes.ends_with(boundary.as_bytes())
            || memmem::find_iter(&bytes, &boundary).count() < 3
        {
            let deadline = sent + self.allowance(request.input.len() + bytes.len());
            let more = timeout_at(deadline, channel.receive()).await.map_err(|_| too_slow())??;
            if more.is_empty() || bytes.len() + more.len() > request.reply_limit + MAX_NOISE {
                return Err(nonsense());
            }
            bytes.extend_from_slice(&more);
        }
        let reply = self.unframe(bytes.into(), &marks)?;
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CHANNELS {
            idle.push(channel);
        }
        Ok(reply)
    }

    async fn send_as_text(&self, places: &str, request: &Request) -> Result<Reply, SandboxError> {
        if let Some(FarSide { state, .. }) = self.far_side()
            && let Some(reply) = self.send_to_installed(&state, places, request).await?
        {
            return Ok(reply);
        }
        let state = self.install(places).await.map_err(nothing_done)?;
        self.send_to_installed(&state, places, request).await?.ok_or_else(nonsense)
    }

    /// Puts the library on the far side, and returns the folder that holds it.
    async fn install(&self, places: &str) -> Result<VPath, SandboxError> {
        let marks = Marks::new();
        let file = format!("/tmp/.vfs-{}", marks.request);
        self.upload(&file, LIBRARY.loader.clone().into()).await?;
        let greeting = Request::query("greet", 0);
        let load = format!("{NEWLINE}; . {file}; rm -f {file}; {places}");
        let output = self.run(&self.command(&load, &marks, "text", &greeting)).await?;
        self.fetch_reply(&output, &marks, &greeting).await?;
        self.far_side().map(|far_side| far_side.state).ok_or_else(nonsense)
    }

    /// Answers `None`, having done nothing, if the library is not there.
    async fn send_to_installed(
        &self,
        state: &VPath,
        places: &str,
        request: &Request,
    ) -> Result<Option<Reply>, SandboxError> {
        let marks = Marks::new();
        let library = word(&format!("{state}/{}.sh", LIBRARY.version));
        let load = format!(
            "{NEWLINE}; [ -O {library} ] || {{ echo; echo vfs-absent; exit; }}; \
             . {library}; {places}"
        );
        let spare = self.transport.limits().command.saturating_sub(load.len() + request.call.len());
        let command = if request.input.len() <= base64_room(spare) {
            let load = format!("{load}; text={}", BASE64_STANDARD.encode(&request.input));
            self.command(&load, &marks, "text", request)
        } else {
            let file = format!("{state}/tmp/{}", marks.request);
            if let Err(error) = self.upload(&file, request.input.clone()).await {
                let output = self.run(&load).await.map_err(nothing_done)?;
                return if is_absent(&output) { Ok(None) } else { Err(nothing_done(error)) };
            }
            self.command(&load, &marks, "upload", request)
        };
        let output = self.run(&command).await?;
        if is_absent(&output) {
            return Ok(None);
        }
        self.fetch_reply(&output, &marks, request).await.map(Some)
    }

    fn command(&self, load: &str, marks: &Marks, source: &str, request: &Request) -> String {
        let room = base64_room(self.transport.limits().output);
        format!("exec 2>&1; {load}; answer_as_text {room} {}", call(marks, source, request))
    }

    async fn fetch_reply(
        &self,
        output: &str,
        marks: &Marks,
        request: &Request,
    ) -> Result<Reply, SandboxError> {
        let line = |tag: &str| output.lines().find_map(|line| line.trim_end().strip_prefix(tag));
        let limit = request.reply_limit + MAX_NOISE;
        let bytes = if let Some(text) = line("vfs-reply ") {
            BASE64_STANDARD.decode(text).map_err(|_| nonsense())?.into()
        } else if let Some((size, file)) = line("vfs-download ").and_then(|l| l.split_once(' ')) {
            let size = parse::<usize>(size.as_bytes())?;
            if size > limit || !file.ends_with(&marks.request) {
                return Err(nonsense());
            }
            let bytes = self.in_time(size, self.transport.download(file, size)).await;
            let _ = self.run(&format!("{NEWLINE}; rm -f {}", word(file))).await;
            // The request has been carried out, whatever the transport says of the download.
            bytes.map_err(|error| SandboxError::Lost(reason(error)))?
        } else {
            let said = printable(output.as_bytes());
            return Err(SandboxError::Lost(format!("it gave no reply, but said {said:?}")));
        };
        if bytes.len() > limit { Err(nonsense()) } else { self.unframe(bytes, marks) }
    }

    fn unframe(&self, bytes: Bytes, marks: &Marks) -> Result<Reply, SandboxError> {
        let (far_side, reply) = Reply::open(bytes, marks)?;
        *self.far_side.lock() = Some(far_side);
        Ok(reply)
    }

    async fn run(&self, command: &str) -> Result<String, SandboxError> {
        self.in_time(0, self.transport.run(command)).await
    }

    async fn upload(&self, file: &str, bytes: Bytes) -> Result<(), SandboxError> {
        self.in_time(bytes.len(), self.transport.upload(file, bytes)).await
    }

    async fn in_time<T>(
        &self,
        size: usize,
        work: impl Future<Output = Result<T, SandboxError>>,
    ) -> Result<T, SandboxError> {
        timeout(self.allowance(size), work).await.map_err(|_| too_slow())?
    }

    /// How long a step that moves `size` bytes may take.
    fn allowance(&self, size: usize) -> Duration {
        let time = self.transport.limits().time.min(Duration::from_secs(3600));
        time + Duration::from_secs(size as u64 / SLOWEST_TRANSFER)
    }
}

fn call(marks: &Marks, source: &str, request: &Request) -> String {
    let size = request.input.len();
    format!("{} {} {size} from_{source} {}", marks.request, marks.secret, request.call)
}

fn is_absent(output: &str) -> bool {
    output.lines().any(|line| line == "vfs-absent")
}

fn too_slow() -> SandboxError {
    SandboxError::Lost("it did not answer in time".to_owned())
}

/// The error of a step that comes before the request itself.
fn nothing_done(error: SandboxError) -> SandboxError {
    match error {
        SandboxError::Lost(why) => SandboxError::Unavailable(why),
        other => other,
    }
}

/// An error's text, without the words that its kind puts before it.
pub(super) fn reason(error: SandboxError) -> String {
    match error {
        SandboxError::Lost(why) | SandboxError::Unavailable(why) => why,
        other => other.to_string(),
    }
}
