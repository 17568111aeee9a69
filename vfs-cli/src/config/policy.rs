//! A policy that is a command: it gets the proposal as JSON and prints a ruling.

use std::process::Stdio;

use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use vfs_core::{Policy, PolicyError, Proposal, Ruling, async_trait};

const MAX_ANSWER_BYTES: u64 = 64 << 10;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PolicyCommand {
    command: Vec<String>,
}

#[async_trait]
impl Policy for PolicyCommand {
    async fn review(&self, proposal: &Proposal<'_>) -> Result<Ruling, PolicyError> {
        let (program, arguments) =
            self.command.split_first().ok_or("the policy command is empty")?;
        let mut command = tokio::process::Command::new(program);
        // Not the current directory, which is often the workspace and so the agent's to fill.
        command.args(arguments).current_dir("/").kill_on_drop(true);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
        let question = serde_json::to_vec(proposal)?;
        let mut answer = Vec::new();
        // A command may answer without reading all of its input.
        let ask = async move { input.write_all(&question).await.ok() };
        let (_, read) = tokio::join!(ask, async {
            output.take(MAX_ANSWER_BYTES).read_to_end(&mut answer).await
        });
        read?;
        match child.wait().await? {
            status if status.success() => Ok(serde_json::from_slice(&answer)?),
            status => Err(format!("the policy command ended with {status}").into()),
        }
    }
}
