//! An agent on the Anthropic Messages API, whose memory and skills last from run to run.

use std::env;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use vfs_core::{Principal, Session, ToolDefinition, Vfs};
use vfs_sandbox::LocalSandbox;
use vfs_sqlite::SqliteStore;

const MODEL: &str = "claude-sonnet-4-6";
const MAX_TURNS: usize = 50;

#[tokio::main]
async fn main() -> Result<()> {
    let [_, store, task] = &env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: agent_loop STORE_FILE TASK");
    };

    let vfs = Vfs::new(SqliteStore::open(store).await?);
    let workspace = tempfile::tempdir()?;
    let sandbox = LocalSandbox::new(&workspace)?;
    let session = vfs.session(Principal::user("acme", "alice")).sandbox(sandbox).open().await?;

    work(&session, task).await?;
    Ok(session.close().await?)
}

async fn work(session: &Session, task: &str) -> Result<()> {
    let client = reqwest::Client::new();
    let system = session.system_prompt().await?;
    let tools: Vec<_> = session.tools().iter().map(ToolDefinition::anthropic).collect();
    let mut messages = vec![json!({"role": "user", "content": task})];

    for _ in 0..MAX_TURNS {
        let request = json!({
            "model": MODEL, "max_tokens": 8192,
            "system": system, "tools": tools, "messages": messages,
        });
        let answer = send(&client, &request).await?;
        let stop = answer["stop_reason"].as_str().unwrap_or_default();
        // A call that was cut short must not run.
        ensure!(matches!(stop, "tool_use" | "end_turn"), "the model stopped early: {stop}");

        let mut results = Vec::new();
        for block in answer["content"].as_array().into_iter().flatten() {
            if block["type"] == "tool_use" {
                // A refusal is a result too: it tells the model what to do instead.
                results.push(session.call(block.clone()).await.json);
            } else if let Some(text) = block["text"].as_str() {
                println!("{text}");
            }
        }
        if results.is_empty() {
            return Ok(());
        }
        messages.push(json!({"role": "assistant", "content": answer["content"]}));
        messages.push(json!({"role": "user", "content": results}));
    }
    bail!("not done after {MAX_TURNS} turns")
}

async fn send(client: &reqwest::Client, request: &Value) -> Result<Value> {
    let key = env::var("ANTHROPIC_API_KEY").context("set ANTHROPIC_API_KEY")?;
    let base = env::var("ANTHROPIC_BASE_URL").unwrap_or("https://api.anthropic.com".into());
    let response = client
        .post(format!("{}/v1/messages", base.trim_end_matches('/')))
        .header("x-api-key", key)
        .header("anthropic-version", "2023-06-01")
        .json(request)
        .send()
        .await?;
    let status = response.status();
    ensure!(status.is_success(), "{status}: {}", response.text().await?);
    Ok(response.json().await?)
}
