//! A `Transport` for a vendor whose whole API is "send a command, get its output".
//!
//! The vendor is played by a small server under bubblewrap, with no network and a disk in memory.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use vfs_core::async_trait;
use vfs_core::sandbox::SandboxError;
use vfs_sandbox::Transport;

/// One rented machine. It starts on first need, and ends with its last clone.
#[derive(Clone)]
pub struct Machine {
    folder: Arc<TempDir>,
    server: Arc<Mutex<Option<Child>>>,
}

#[async_trait]
impl Transport for Machine {
    async fn run(&self, command: &str) -> Result<String, SandboxError> {
        // Nothing has been sent, so it is safe to try again.
        let connection = UnixStream::connect(self.address()).await.map_err(unavailable)?;
        // From here on, the command may have run.
        let output = request(connection, command, self.limits().output).await;
        output.map_err(|error| SandboxError::Lost(error.to_string()))
    }

    async fn resume(&self) -> Result<(), SandboxError> {
        let mut server = self.server.lock().await;
        if !server.as_mut().is_some_and(|server| matches!(server.try_wait(), Ok(None))) {
            *server = Some(self.boot().map_err(unavailable)?);
        }
        Ok(())
    }
}

async fn request(mut connection: UnixStream, command: &str, limit: usize) -> io::Result<String> {
    connection.write_all(command.as_bytes()).await?;
    connection.shutdown().await?;
    let mut output = String::new();
    connection.take(limit as u64).read_to_string(&mut output).await?;
    Ok(output)
}

fn unavailable(error: io::Error) -> SandboxError {
    SandboxError::Unavailable(error.to_string())
}

// The rest is the vendor's side.

const ISOLATION: &str = "--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL \
    --die-with-parent --new-session --proc /proc --dev /dev --dir /tmp --chdir / \
    --ro-bind /usr /usr --ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 \
    --ro-bind-try /etc/alternatives /etc/alternatives --clearenv --setenv PATH /usr/bin:/bin";

const SERVER: &str = r#"
import socket, subprocess
listener = socket.socket(fileno=0)
while True:
    with listener.accept()[0] as client:
        subprocess.Popen('exec sh -c "$(cat)" </dev/null', shell=True, stdin=client, stdout=client)
"#;

impl Machine {
    /// A machine that is not running yet.
    pub fn new() -> io::Result<Self> {
        // The folder is what keeps other users from the socket.
        let folder =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        Ok(Self { folder: Arc::new(folder), server: Arc::default() })
    }

    /// Pulls the plug: its processes and its disk are gone.
    pub async fn crash(&self) -> io::Result<()> {
        match self.server.lock().await.as_mut() {
            Some(server) => server.kill().await,
            None => Ok(()),
        }
    }

    fn address(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    fn boot(&self) -> io::Result<Child> {
        let _ = fs::remove_file(self.address());
        let listener = OwnedFd::from(UnixListener::bind(self.address())?);
        Command::new("bwrap")
            .args(ISOLATION.split_whitespace())
            .args(["python3", "-c", SERVER])
            .env_clear()
            .stdin(listener)
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
    }
}
