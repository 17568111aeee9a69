//! The SQLite store's tests.

mod file;

use vfs_sqlite::SqliteStore;

mod in_a_file {
    vfs_core::store_conformance!(async {
        let folder = tempfile::tempdir().unwrap();
        (super::SqliteStore::open(folder.path().join("store.db")).await.unwrap(), folder)
    });
}

mod in_memory {
    vfs_core::store_conformance!(async { (super::SqliteStore::memory().await.unwrap(), ()) });
}
