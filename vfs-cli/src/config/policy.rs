//! A policy that is a command: it gets the proposal as JSON and prints a ruling.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::ensure;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use vfs_core::{Policy, PolicyError, Proposal, Ruling, async_trait};

const MAX_ANSWER_BYTES: u64 = 64 << 10;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PolicyCommand {
    command: Vec<String>,
    /// The configuration's folder. The current one is often the workspace, which the agent fills.
    #[serde(skip)]
    directory: PathBuf,
}

impl PolicyCommand {
    pub(super) fn settle(&mut self, folder: &Path) -> anyhow::Result<()> {
        ensure!(!self.command.is_empty(), "[policy] `command` must name a program");
        self.directory = folder.to_owned();
        Ok(())
    }

    fn start(&self) -> Result<Running, PolicyError> {
        let (program, arguments) = self.command.split_first().ok_or("no command")?;
        let mut command = match program.contains('/') {
            true => Command::new(super::resolve(Path::new(program), &self.directory)),
            false => Command::new(program),
        };
        command.args(arguments).current_dir(&self.directory).process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Ok(Running(child.map_err(|error| format!("cannot run {program}: {error}"))?))
    }
}

/// A command that is abandoned ends, together with what it started.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[async_trait]
impl Policy for PolicyCommand {
    async fn review(&self, proposal: &Proposal<'_>) -> Result<Ruling, PolicyError> {
        let mut question = serde_json::to_vec(proposal)?;
        question.push(b'\n');
        let Running(child) = &mut self.start()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        let ask = async move {
            // A command may answer without reading all of its input.
            let _ = input.write_all(&question).await;
            Ok(())
        };
        let listen = async {
            let mut answer = Vec::new();
            let length = output.take(MAX_ANSWER_BYTES + 1).read_to_end(&mut answer).await?;
            if length as u64 > MAX_ANSWER_BYTES {
                return Err(format!("its answer is over {MAX_ANSWER_BYTES} bytes long").into());
            }
            Ok::<_, PolicyError>(answer)
        };
        let ((), answer) = tokio::try_join!(ask, listen)?;
        match child.wait().await? {
            status if !status.success() => Err(format!("it ended with {status}").into()),
            // serde would also take a list for a ruling.
            _ if !answer.trim_ascii().starts_with(b"{") => Err("it printed no JSON object".into()),
            _ => Ok(serde_json::from_slice(&answer)?),
        }
    }
}
