//! The program that scripts/check-packages builds in a new crate. It uses every library.

use vfs_core::{Error, Principal, Vfs};
use vfs_path::VPath;
use vfs_postgres::PostgresStore;
use vfs_sandbox::LocalSandbox;
use vfs_sqlite::SqliteStore;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    assert!(PostgresStore::connect_lazy("not a URL").is_err());

    let vfs = Vfs::new(SqliteStore::memory().await?);
    let sandbox = LocalSandbox::new("src")?;
    let session = vfs.session(Principal::user("acme", "alice")).sandbox(sandbox).open().await?;

    let written = session.write("/memories/a.md", "kept\n").await?;
    assert_eq!(written.path, VPath::new("/memories/a.md")?);
    assert!(matches!(session.bash("rm /memories/a.md").await, Err(Error::Flagged { .. })));
    assert_eq!(session.bash("cat /memories/a.md; ls").await?.stdout, "kept\nmain.rs\n");
    Ok(session.close().await?)
}
