//! Every tool on a vendor's machine, through the two methods in `transport.rs`.

use serde_json::json;
use vfs_core::{Principal, Vfs};
use vfs_examples::Machine;
use vfs_sandbox::RemoteSandbox;
use vfs_sqlite::SqliteStore;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let vfs = Vfs::new(SqliteStore::memory().await?);
    let sandbox = RemoteSandbox::new(Machine::new()?);
    let session = vfs.session(Principal::user("acme", "alice")).sandbox(sandbox).open().await?;

    let calls = [
        // A stored file does not start the machine,
        (
            "Write",
            json!({"file_path": "/memories/total.awk", "content": "{n += $2} END {print n}"}),
        ),
        // a file in the workspace does,
        ("Write", json!({"file_path": "stock.txt", "content": "bolts 40\nnuts 1\n"})),
        ("Edit", json!({"file_path": "stock.txt", "old_string": "1", "new_string": "2"})),
        ("Grep", json!({"pattern": "nuts", "output_mode": "content"})),
        // and a command there can read both.
        ("Bash", json!({"command": "awk -f /memories/total.awk stock.txt"})),
    ];
    for (name, input) in calls {
        let reply = session.call(json!({"name": name, "input": input})).await;
        anyhow::ensure!(!reply.is_error(), "{name}: {}", reply.text());
        println!("{name}: {}", reply.text().trim_end());
    }
    Ok(session.close().await?)
}
