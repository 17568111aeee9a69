//! Claude Code's tools, whose parameters are the typed calls' own.

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value;

use super::input::take;
use super::{Answer, Dialect, Exchange, ToolDefinition, parse};
use crate::call::{Bash, BashOutput, Delete, Edit, Glob, Grep, KillShell, List, Move, Read, Write};
use crate::{Call, Error};

/// The default dialect: `Read`, `Write`, `Edit`, `Glob`, `Grep`, `LS`, `Delete`, `Move`, `Bash`,
/// `BashOutput` and `KillShell`.
#[derive(Debug, Clone, Copy, Default)]
pub struct ClaudeCode;

static TOOLS: LazyLock<[ToolDefinition; 11]> = LazyLock::new(|| {
    [
        ToolDefinition::of::<Read>("Read").reads_only(),
        ToolDefinition::of::<Write>("Write"),
        ToolDefinition::of::<Edit>("Edit"),
        ToolDefinition::of::<Glob>("Glob").reads_only(),
        ToolDefinition::of::<Grep>("Grep").reads_only(),
        ToolDefinition::of::<List>("LS").reads_only(),
        ToolDefinition::of::<Delete>("Delete"),
        ToolDefinition::of::<Move>("Move"),
        ToolDefinition::of::<Bash>("Bash").needs_shell(),
        ToolDefinition::of::<BashOutput>("BashOutput").needs_shell().reads_only(),
        ToolDefinition::of::<KillShell>("KillShell").needs_shell(),
    ]
});

#[async_trait]
impl Dialect for ClaudeCode {
    fn tools(&self) -> &[ToolDefinition] {
        &*TOOLS
    }

    async fn run(
        &self,
        tool: &str,
        input: Value,
        exchange: &mut Exchange,
    ) -> Result<Answer, Error> {
        let call: Call = match tool {
            "Read" => parse::<Read>(without(input, &["pages", "allow_large"]))?.into(),
            "Write" => parse::<Write>(input)?.into(),
            "Edit" => parse::<Edit>(input)?.into(),
            "Glob" => parse::<Glob>(input)?.into(),
            "Grep" => parse::<Grep>(input)?.into(),
            "LS" => parse::<List>(without(input, &["ignore"]))?.into(),
            "Delete" => parse::<Delete>(input)?.into(),
            "Move" => parse::<Move>(input)?.into(),
            "Bash" => confined(input, exchange).await?.into(),
            "BashOutput" => parse::<BashOutput>(without(input, &["filter"]))?.into(),
            "KillShell" => parse::<KillShell>(input)?.into(),
            _ => return Err(Error::UnknownTool(tool.to_owned())),
        };
        exchange.run(call).await
    }
}

/// Drops parameters that models know from Claude Code, and that only choose how much is shown.
fn without(mut input: Value, harmless: &[&str]) -> Value {
    for name in harmless {
        take(&mut input, name);
    }
    input
}

async fn confined(mut input: Value, exchange: &mut Exchange) -> Result<Bash, Error> {
    let loosens = |value: Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(domains) => !domains.is_empty(),
        other => other != "false",
    };
    let mut loose = vec!["dangerouslyDisableSandbox", "allowed_domains"];
    loose.retain(|name| loosens(take(&mut input, name)));
    let bash = parse::<Bash>(input)?;
    let Some(name) = loose.first() else { return Ok(bash) };
    let why = format!("`{name}` would loosen it, so the command runs only without that");
    Err(exchange.refuse(bash, Error::Denied { rule: "the sandbox".to_owned(), why }).await)
}
