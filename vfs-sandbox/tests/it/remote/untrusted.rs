//! A far side that floods, stalls or talks nonsense gives an error.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use vfs_core::sandbox::{Sandbox, SandboxError};
use vfs_core::{Bytes, Digest, async_trait};
use vfs_sandbox::{Channel, ExecTransport, Limits, RemoteSandbox, Transport};

use super::helpers::*;

async fn every_operation_fails(sandbox: RemoteSandbox) {
    let errors = [
        sandbox.read(&path("/workspace/a"), 0..100, 0).await.unwrap_err(),
        create(&sandbox, "/workspace/a", "").await.unwrap_err(),
        sandbox.walk(walk(1).0).await.unwrap_err(),
        sandbox.spawn(command("true", &[]), LONG).await.unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, SandboxError::Lost(_) | SandboxError::Unavailable(_)), "{error}");
        let text = error.to_string();
        assert!(text.len() < 1000 && !text.contains('\x1b'), "{text}");
    }
}

#[tokio::test]
async fn a_prefix_that_floods() {
    let scripts = [
        "exec yes",
        "echo vfs-ready; exec 3<&0; cat <&3 >/dev/null & exec yes",
        "yes '\x1b[2J' | head -c 999999 >&2",
    ];
    for script in scripts {
        let transport = ExecTransport::new(["sh", "-c", script]).unwrap();
        every_operation_fails(RemoteSandbox::new(transport)).await;
    }
}

/// Gives this output for every command; with none, never answers.
struct Says(Option<String>);

#[async_trait]
impl Transport for Says {
    async fn run(&self, _command: &str) -> Result<String, SandboxError> {
        match &self.0 {
            Some(output) => Ok(output.clone()),
            None => std::future::pending().await,
        }
    }

    fn limits(&self) -> Limits {
        Limits { time: Duration::from_millis(50), ..Limits::default() }
    }
}

#[tokio::test]
async fn a_vendor_that_stalls_or_talks_nonsense() {
    every_operation_fails(RemoteSandbox::new(Says(None))).await;
    let flood = "\x1b[2J".repeat(100_000);
    for output in ["", &flood, "vfs-reply !", "vfs-reply b2sA", "vfs-download 99999999999 /a"] {
        every_operation_fails(RemoteSandbox::new(Says(Some(output.to_owned())))).await;
    }
}

/// Frames its replies properly, but fills them with seeded nonsense made of the protocol's words.
struct Babbler(AtomicU64);

struct Babble {
    seed: u64,
    reply: Vec<u8>,
}

#[async_trait]
impl Transport for Babbler {
    async fn run(&self, _command: &str) -> Result<String, SandboxError> {
        panic!("a transport with channels is asked for nothing else");
    }

    async fn open(&self, _command: &str) -> Result<Option<Box<dyn Channel>>, SandboxError> {
        Ok(Some(Box::new(Babble { seed: self.0.fetch_add(1 << 32, SeqCst), reply: Vec::new() })))
    }
}

#[async_trait]
impl Channel for Babble {
    async fn send(&mut self, bytes: &[u8]) -> Result<(), SandboxError> {
        let line = String::from_utf8_lossy(bytes);
        let Some((_, call)) = line.split_once("; answer_on_channel ") else { return Ok(()) };
        let [first, second, _, _, function] =
            call.split([' ', '\n']).take(5).collect::<Vec<_>>()[..]
        else {
            return Ok(());
        };
        let divider = second.repeat(2);
        let (opening, words) = match function {
            "greet" => ("", "x"),
            "read_file" => ("644\0", "whole\0|part\0|0\0|9\0|18446744073709551615\0|\0|x"),
            "start_job" => ("exited 0\0##", "0\0|5\0|18446744073709551615\0|end\0|#|abc#|0\0end\0"),
            _ => (
                "",
                "#0\0|#|41ed 0 /workspace/a//\n|81a4 x /workspace/../b//\n|\
                 later 0 /workspace/a//\n|rules ! /a//\n|81a4 1 /workspace/é//\n|0\0",
            ),
        };
        let words: Vec<&str> = words.split('|').collect();
        self.seed += 1;
        let dice = Digest::of(&self.seed.to_le_bytes()).0;
        let chosen = dice[1..].iter().take(usize::from(dice[0] % 9));
        let body: String = chosen.map(|&die| words[usize::from(die) % words.len()]).collect();
        let body = format!("{opening}{body}").replace('#', &divider);
        let mark = format!("{first}{second}");
        self.reply = format!("{mark}name\0/state\0ok\0{body}{mark}0\0{mark}").into_bytes();
        Ok(())
    }

    async fn receive(&mut self) -> Result<Bytes, SandboxError> {
        Ok(std::mem::take(&mut self.reply).into())
    }
}

#[tokio::test]
async fn well_framed_nonsense_gives_an_error_or_a_possible_answer() {
    let sandbox = RemoteSandbox::new(Babbler(AtomicU64::new(0)));
    let (mut answers, mut errors) = (0, 0);
    for _ in 0..1000 {
        let chunk = sandbox.read(&path("/workspace/a"), 2..6, 4).await;
        assert!(chunk.iter().all(|chunk| chunk.bytes.len() <= 4));
        let report = sandbox.spawn(command("true", &[]), LONG).await;
        let (walk, seen) = walk(1);
        let walked = sandbox.walk(walk).await;
        assert!(seen.entries.lock().keys().all(|name| path(name).starts_with(&path("/workspace"))));
        for is_answer in [chunk.is_ok(), report.is_ok(), walked.is_ok()] {
            *if is_answer { &mut answers } else { &mut errors } += 1;
        }
    }
    assert!(answers > 100 && errors > 100, "{answers} {errors}");
}
