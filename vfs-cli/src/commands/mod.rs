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
        Command::Call(call) => call.run(&context()?).await,
        Command::Tools(tools) => tools.run(&context()?).await,
        Command::Prompt => describe::prompt(&context()?).await,
        Command::Migrate => context()?.store().await?.migrate().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "vfs", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}
