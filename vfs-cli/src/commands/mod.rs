//! One module for each group of commands.

pub(crate) mod call;
pub(crate) mod describe;

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

use crate::args::{Arguments, Command};
use crate::context::Context;

pub(crate) async fn run(Arguments { options, command }: Arguments) -> Result<()> {
    let context = || Context::load(options);
    match command {
        Command::Call(session) => call::run(&session, &context()?).await,
        Command::Mcp(session) => crate::mcp::run(&session, &context()?).await,
        Command::Tools(tools) => tools.run(&context()?).await,
        Command::Prompt(session) => describe::prompt(&session, &context()?).await,
        Command::Migrate => context()?.store().await?.migrate().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "vfs", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
