//! `vfs mcp`: one session's tools, served over standard input and output.

mod approval;
mod server;

use anyhow::{Context as _, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use vfs_core::Session;

use crate::commands::call::{SessionOptions, longest_line};
use crate::context::Context;

pub(crate) async fn run(options: &SessionOptions, context: &Context) -> Result<()> {
    let (vfs, session) = options.open(context).await?;
    context.serve(&session, serve(session.clone(), longest_line(vfs.limits().input))).await
}

/// Serves until the client disconnects.
async fn serve(session: Session, longest_line: usize) -> Result<()> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let transport = AsyncRwTransport::new(input, output).with_max_line_length(longest_line);
    match server::Server::new(session).serve(transport).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        running => drop(running.context("the client did not start as MCP does")?.waiting().await?),
    }
    Ok(())
}
