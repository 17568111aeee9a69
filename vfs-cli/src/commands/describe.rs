//! What a harness tells its model: `vfs tools` and `vfs prompt`.

use anyhow::Result;
use clap::{Args, ValueEnum};
use vfs_core::ToolDefinition;

use super::call::SessionOptions;
use crate::context::Context;
use crate::output;

#[derive(Args)]
pub(crate) struct Tools {
    #[command(flatten)]
    session: SessionOptions,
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
        let name = &self.session.dialect;
        let (_, session) = self.session.open(context).await?;
        let shape =
            match self.api.unwrap_or(if name == "openai" { Api::Openai } else { Api::Anthropic }) {
                Api::Anthropic => ToolDefinition::anthropic,
                Api::Openai => ToolDefinition::openai,
            };
        let tools: serde_json::Value = session.tools().iter().map(shape).collect();
        output::write(format!("{tools:#}\n"))
    }
}

pub(crate) async fn prompt(options: &SessionOptions, context: &Context) -> Result<()> {
    let (_, session) = options.open(context).await?;
    output::write(session.system_prompt().await? + "\n")
}
