//! Two engineers share memory on Postgres, and a sandbox crashes under one of them.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use vfs_core::operator::{LogFilter, Paging};
use vfs_core::{Error, Principal, Vfs};
use vfs_examples::Machine;
use vfs_postgres::PostgresStore;
use vfs_sandbox::RemoteSandbox;

const NOTES: &str = "/memories/shared/incident.md";

#[tokio::main]
async fn main() -> Result<()> {
    let url = std::env::var("VFS_STORE").context("set VFS_STORE to a postgres:// URL")?;
    let org = format!("example-{}", uuid::Uuid::new_v4());

    // Each is served by another replica of the harness. Only the database is common to both.
    let east = Vfs::new(PostgresStore::connect(&url).await?);
    let west = Vfs::new(PostgresStore::connect(&url).await?);
    let machine = Machine::new()?;
    let sandbox = RemoteSandbox::new(machine.clone());
    let alice = east.session(Principal::user(&org, "alice")).sandbox(sandbox).open().await?;
    let bob = west.session(Principal::user(&org, "bob")).open().await?;

    alice.write(NOTES, "Cause: a stale index.\nFix: not known.\n").await?;
    alice.write("/memories/todo.md", "Rebuild the index.\n").await?;

    // Her machine dies in the middle of a command.
    let rebuild = json!({"id": "t1", "name": "Bash", "input": {"command": "touch log; sleep 60"}});
    let (reply, crashed) = tokio::join!(alice.call(rebuild.clone()), async {
        while let Err(Error::NotFound(_)) = alice.read("log").await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        machine.crash().await
    });
    crashed?;
    println!("alice's command: {}", reply.text());
    println!("the same call again: {}", alice.call(rebuild).await.text());

    // Bob goes on from her shared notes, and cannot see her private ones.
    bob.edit(NOTES, "not known", "rebuild it in batches").await?;
    println!("bob finds: {:?}", bob.grep("index", "/memories").await?.lines);

    // She gets a new machine. The workspace is empty, and every memory is there.
    let look =
        json!({"name": "Bash", "input": {"command": format!("ls; cat /memories/*.md {NOTES}")}});
    println!("alice sees:\n{}", alice.call(look).await.text().trim_end());

    let log = bob.operator().log(NOTES, &LogFilter::default(), &Paging::all()).await?;
    for change in log.items {
        println!("version {} by {}", change.version, change.user.unwrap_or_default());
    }
    Ok(alice.close().await?)
}
