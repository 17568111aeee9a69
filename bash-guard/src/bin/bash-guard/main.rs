//! The `bash-guard` program: a linter for CI and a pre-tool hook for agents.
//!
//! `check` runs in steps: [`walk`] lists files, [`config`] gives each its [`policy`], [`sources`]
//! cuts the shell text out, the library analyses it, [`suppress`] drops what comments excuse,
//! [`diagnostic`] places the rest in the file, and [`render`] prints it.

mod args;
mod check;
mod config;
mod diagnostic;
mod hook;
mod input;
mod jsonl;
mod policy;
mod render;
mod sources;
mod suppress;
mod syntax;
mod walk;

use std::io::{self, Write};
use std::panic;
use std::process::{self, ExitCode};

use clap::{CommandFactory, Parser};

use crate::args::{Cli, Command};

/// The exit status; the gravest one of a run wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Passed = 0,
    Failed = 1,
    /// Also the one status that makes every hook client block the command.
    Error = 2,
}

fn main() -> ExitCode {
    // Hook clients run the command after any other status, such as a panic's 101.
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report_panic(info);
        process::exit(Status::Error as i32);
    }));

    let status = match Cli::parse().command {
        Command::Check(args) => check::run(&args),
        Command::Hook(args) => hook::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        tell("error", &format!("{error:#}"));
        Status::Error
    }) as u8)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "bash-guard", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Passed)
}

/// Prints one line about the run itself on standard error.
fn tell(label: &str, message: &str) {
    // With standard error closed, the exit status is all that is left to report with.
    let _ = writeln!(io::stderr(), "bash-guard: {label}: {}", render::printable(message));
}
