//! The local sandbox, on the real bubblewrap.

use tempfile::TempDir;
use vfs_sandbox::LocalSandbox;

mod conformance {
    async fn fresh() -> (super::LocalSandbox, super::TempDir) {
        let workspace = tempfile::tempdir().unwrap();
        (super::LocalSandbox::new(&workspace).unwrap(), workspace)
    }

    vfs_core::sandbox_conformance!(fresh);
}
