//! The command line. Help and completions derive from it.

use std::path::PathBuf;

use bash_guard::VPath;
use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::policy::FailOn;
use crate::render::Format;

/// Finds the shell commands that touch given path prefixes.
#[derive(Parser)]
#[command(name = "bash-guard", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check a command, or the scripts, Markdown and GitHub workflows under some paths
    #[command(after_help = "Exits 0 when it passes, 1 on a failing finding and 2 on an error.")]
    Check(Check),
    /// Answer a pre-tool hook of Claude Code, Codex, Gemini CLI or Cursor on standard input
    Hook(Hook),
    /// Print a completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Args)]
pub(crate) struct Prefixes {
    /// Forbid any use of this path or glob; may repeat [default: /memories, and writes to /skills]
    #[arg(long = "prefix", value_name = "P")]
    pub(crate) closed: Vec<String>,
    /// Forbid only writes to this path or glob; may repeat
    #[arg(long, value_name = "P")]
    pub(crate) readable: Vec<String>,
}

#[derive(Clone, Args)]
#[command(group(ArgGroup::new("input").required(true)))]
pub(crate) struct Check {
    /// Files and folders to check
    #[arg(value_name = "PATH", group = "input")]
    pub(crate) paths: Vec<PathBuf>,
    /// Check this command
    #[arg(short, long, group = "input", allow_hyphen_values = true)]
    pub(crate) command: Option<String>,
    /// Answer each {"command":"…"} line of standard input with one line of JSON
    #[arg(long, group = "input", conflicts_with = "format")]
    pub(crate) jsonl: bool,
    #[command(flatten)]
    pub(crate) prefixes: Prefixes,
    /// The folder in which commands start [default: /workspace]
    #[arg(long, value_name = "DIR")]
    pub(crate) cwd: Option<VPath>,
    /// The value of ~ and $HOME [default: /home/agent]
    #[arg(long, value_name = "DIR")]
    pub(crate) home: Option<VPath>,
    /// Fail on this verdict and all graver ones [default: touch]
    #[arg(long, value_name = "VERDICT", value_delimiter = ',')]
    pub(crate) fail_on: Vec<FailOn>,
    /// How to print findings
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
    /// Use this file in place of the nearest bash-guard.toml
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "jsonl"])]
    pub(crate) config: Option<PathBuf>,
    /// PATHs are a list of changed files: skip the excluded ones and those of other kinds, and pass
    /// if none is left
    #[arg(long, conflicts_with_all = ["command", "jsonl"])]
    pub(crate) changed: bool,
}

#[derive(Clone, Args)]
pub(crate) struct Hook {
    #[command(flatten)]
    pub(crate) prefixes: Prefixes,
    /// The value of ~ and $HOME [default: the user's home folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) home: Option<VPath>,
}
