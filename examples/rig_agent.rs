//! The tools, given to a rig agent.

use anyhow::{Result, bail};
use rig::AgentBuilder;
use rig::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig::providers::anthropic::{Anthropic, CLAUDE_SONNET_4_6};
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use serde_json::json;
use vfs_core::{Principal, Reply, Session, ToolDefinition, Vfs};
use vfs_sandbox::LocalSandbox;
use vfs_sqlite::SqliteStore;

#[tokio::main]
async fn main() -> Result<()> {
    let [_, store, task] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: rig_agent STORE_FILE TASK");
    };

    let vfs = Vfs::new(SqliteStore::open(store).await?);
    let workspace = tempfile::tempdir()?;
    let sandbox = LocalSandbox::new(&workspace)?;
    let session = vfs.session(Principal::user("acme", "alice")).sandbox(sandbox).open().await?;

    let tools = session.tools().into_iter().map(|tool| rig_tool(session.clone(), tool));
    let agent = AgentBuilder::new(Anthropic::from_env()?.completion(CLAUDE_SONNET_4_6))
        .preamble(session.system_prompt().await?)
        .max_tokens(8192)
        .dynamic_tools(tools.collect::<Result<_>>()?)
        .build();

    println!("{}", agent.prompt(task.as_str()).max_turns(50).await?.output());
    Ok(session.close().await?)
}

/// rig does not pass on the model's call id, so a call that it repeats would run again.
fn rig_tool(session: Session, tool: ToolDefinition) -> Result<DynamicTool> {
    let ToolDefinition { name, description, input_schema, .. } = tool;
    Ok(DynamicTool::new(ToolName::new(&name)?, description, input_schema, move |input| {
        let (session, call) = (session.clone(), json!({"name": name, "input": input}));
        Box::pin(async move { rig_result(&session.call(call).await) })
    }))
}

fn rig_result(reply: &Reply) -> Result<ToolOutput, ToolExecutionError> {
    if reply.is_error() {
        return Err(ToolExecutionError::other(reply.text()));
    }
    let image = reply.image().map(|image| {
        let kind = ImageMediaType::from_mime_type(image.media_type);
        ToolResultContent::image_base64(&image.base64, kind, None)
    });
    let text = (!reply.text().is_empty()).then(|| ToolResultContent::text(reply.text()));
    ToolOutput::content(image.into_iter().chain(text).collect())
}
