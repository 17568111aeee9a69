//! The `shell` tool: several commands, each with an output of its own.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::heredoc::PatchCommand;
use super::{APPLY_PATCH, SHELL, apply};
use crate::call::Bash;
use crate::dialect::status::least_failing_code;
use crate::dialect::wire::Form;
use crate::dialect::{Answer, Exchange, Reply, parse, words};
use crate::sandbox::JobState;
use crate::{Error, Outcome};

/// More would leave each too small a share of the result.
const MOST_COMMANDS: usize = 32;

/// What shells give a command that could not be run.
const NOT_RUN: i32 = 126;

/// Runs shell commands in the sandbox, one after another. The directory carries over; variables do not.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Action {
    /// The commands.
    commands: Vec<String>,
    /// Milliseconds after which each is ended.
    timeout_ms: Option<u64>,
    /// The most characters of each one's output to return.
    max_output_length: Option<usize>,
}

/// What became of one command.
pub(super) struct Output {
    stdout: String,
    stderr: String,
    /// `None` if its time ran out.
    code: Option<i32>,
    error: Option<Error>,
}

impl Output {
    fn not_run(stderr: String, error: Option<Error>) -> Self {
        Self { stdout: String::new(), stderr, code: Some(NOT_RUN), error }
    }

    fn status(&self) -> String {
        self.code.map_or("The command timed out.".to_owned(), |code| format!("Exit code {code}"))
    }
}

/// Answers a `shell_call` item.
pub(super) async fn call(action: Value, exchange: &mut Exchange) -> Reply {
    let length = action["max_output_length"].as_u64();
    let outputs = async {
        exchange.admit(SHELL).await?;
        run(parse(action)?, exchange).await
    };
    let outputs = outputs.await.unwrap_or_else(|error| {
        vec![Output::not_run(exchange.close(error.to_string(), exchange.limit()), Some(error))]
    });
    let item = |Output { stdout, stderr, code, .. }: &Output| {
        let outcome = match code {
            Some(code) => json!({ "type": "exit", "exit_code": code }),
            None => json!({ "type": "timeout" }),
        };
        json!({ "stdout": stdout, "stderr": stderr, "outcome": outcome })
    };
    let mut reply = Reply::new(Form::ToolUse, exchange.id(), answer(&outputs));
    reply.json = json!({
        "type": "shell_call_output",
        "call_id": exchange.id(),
        "max_output_length": length,
        "output": outputs.iter().map(item).collect::<Vec<_>>(),
    });
    reply
}

/// The outputs as one text. The error is the last one, which is the one that stopped the rest.
pub(super) fn answer(outputs: &[Output]) -> Answer {
    let mut lines = Vec::new();
    for output in outputs {
        lines.push(output.status());
        let texts = [&output.stdout, &output.stderr].into_iter().filter(|text| !text.is_empty());
        lines.extend(texts.map(|text| text.strip_suffix('\n').unwrap_or(text).to_owned()));
    }
    let error = outputs.iter().rev().find_map(|output| output.error.clone());
    Answer { text: lines.join("\n"), image: None, error }
}

/// Goes on after an exit code, and stops at a refusal, a failed patch or a time-out.
pub(super) async fn run(action: Action, exchange: &mut Exchange) -> Result<Vec<Output>, Error> {
    let Action { commands, timeout_ms, max_output_length } = action;
    if commands.is_empty() || commands.len() > MOST_COMMANDS {
        let advice = format!("Bad input: give from 1 to {MOST_COMMANDS} `commands`.");
        return Err(Error::Input(advice));
    }
    let (count, mut left, mut stopped) = (commands.len(), exchange.limit(), false);
    let mut outputs = Vec::with_capacity(count);
    for (index, command) in commands.into_iter().enumerate() {
        let mut output = if stopped {
            Output::not_run("Not run, because an earlier command did not finish.".to_owned(), None)
        } else {
            let output = run_one(command, timeout_ms, max_output_length, exchange).await;
            stopped = !output.as_ref().is_ok_and(|output| output.code.is_some());
            output.unwrap_or_else(|error| {
                if index > 0 {
                    exchange.note("The commands before this one did run. Do not repeat them.");
                }
                Output::not_run(error.to_string(), Some(error))
            })
        };
        let share = (left / (count - index)).saturating_sub(output.status().len() + 3);
        let for_stderr = share.saturating_sub(output.stdout.chars().count()).max(share / 2);
        output.stderr = exchange.close(output.stderr, for_stderr);
        let for_stdout = share.saturating_sub(output.stderr.chars().count());
        output.stdout = words::cut(&output.stdout, for_stdout).into_owned();
        let used = output.stdout.chars().count() + output.stderr.chars().count();
        left = left.saturating_sub(used + output.status().len() + 3);
        outputs.push(output);
    }
    Ok(outputs)
}

async fn run_one(
    command: String,
    timeout: Option<u64>,
    length: Option<usize>,
    exchange: &mut Exchange,
) -> Result<Output, Error> {
    let succeeded = |Answer { text, .. }| Output {
        stdout: text + "\n",
        stderr: String::new(),
        code: Some(0),
        error: None,
    };
    if let Some(patch) = PatchCommand::of(&command) {
        exchange.admit(APPLY_PATCH).await?;
        return apply(patch.operations().await, exchange).await.map(succeeded);
    }
    let failing = least_failing_code(&command);
    let bash = Bash { command, timeout, separate_stderr: true, ..Bash::default() };
    let shell = match exchange.execute(bash).await {
        Ok(Outcome::Shell(shell)) => shell,
        Ok(other) => return Ok(succeeded(exchange.say(other))),
        Err(error) => {
            if let Error::Flagged { .. } = error {
                exchange.note(format!("Here the tool that changes files is {APPLY_PATCH}."));
            }
            return Err(error);
        }
    };
    let Answer { error, .. } = words::shell(&shell, Some(failing));
    let code = match shell.state {
        JobState::Exited(code) => Some(code),
        JobState::Stopped => Some(128 + 9),
        JobState::Running | JobState::TimedOut => None,
    };
    let length = length.unwrap_or(usize::MAX);
    let for_stderr = length.saturating_sub(shell.stdout.chars().count()).max(length / 2);
    let stderr = words::cut(&shell.stderr, for_stderr).into_owned();
    let stdout = words::cut(&shell.stdout, length - stderr.chars().count()).into_owned();
    Ok(Output { stdout, stderr, code, error })
}
