//! What a harness tells its model: `vfs tools` and `vfs prompt`.

use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use vfs_core::{ToolDefinition, dialect};

use super::call::DialectOption;
use crate::context::Context;

#[derive(Args)]
pub(crate) struct Tools {
    #[command(flatten)]
    dialect: DialectOption,
    /// The API whose `tools` list to print [default: openai for that dialect, else anthropic]
    #[arg(long)]
    api: Option<Api>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Api {
    Anthropic,
    Openai,
}

impl Tools {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let name = &self.dialect.dialect;
        let builder =
            context.vfs().await?.session(context.principal()?).dialect(dialect::by_name(name)?);
        let session = builder.shared_sandbox(context.sandbox()?.shared()).open().await?;
        let shape =
            match self.api.unwrap_or(if name == "openai" { Api::Openai } else { Api::Anthropic }) {
                Api::Anthropic => ToolDefinition::anthropic,
                Api::Openai => ToolDefinition::openai,
            };
        let tools: serde_json::Value = session.tools().iter().map(shape).collect();
        Ok(writeln!(std::io::stdout(), "{tools:#}")?)
    }
}

pub(crate) async fn prompt(context: &Context) -> Result<()> {
    let builder = context.vfs().await?.session(context.principal()?);
    let session = builder.shared_sandbox(context.sandbox()?.shared()).open().await?;
    let parts = [session.prompt(), session.skills_prompt().await?, session.memory_prompt().await?];
    let parts: Vec<_> =
        parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    Ok(writeln!(std::io::stdout(), "{}", parts.join("\n\n"))?)
}
