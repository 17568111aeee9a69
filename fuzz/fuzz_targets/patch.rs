//! Any text as a patch, and as the hunks for a file. The input is `PATCH` or `HUNKS\0FILE`.

#![no_main]

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use vfs_core::call::{HunkLine, Operation};
use vfs_core::dialect::parse_patch;
use vfs_core::store::At;
use vfs_core::{Call, Principal, Vfs};
use vfs_sqlite::SqliteStore;

const PATH: &str = "/memories/file";

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((hunks, file)) = text.split_once('\0') else {
        parse(text);
        parse(&format!("*** Begin Patch\n{text}\n*** End Patch"));
        return;
    };
    let patch = format!("*** Begin Patch\n*** Update File: {PATH}\n{hunks}\n*** End Patch");
    if let Some(operations) = parse(&patch) {
        RUNTIME.block_on(apply(operations, &format!("{file}\n")));
    }
});

/// A patch that was saved with CRLF means the same.
fn parse(patch: &str) -> Option<Vec<Operation>> {
    let operations = parse_patch(patch).ok();
    if !patch.contains('\r') {
        assert_eq!(parse_patch(&patch.replace('\n', "\r\n")).ok(), operations);
    }
    operations
}

/// A patch that fails changes nothing; one that applies adds and removes just its own lines.
async fn apply(operations: Vec<Operation>, before: &str) {
    let [Operation::Patch(patch)] = &operations[..] else { return };
    let lines = || patch.hunks.iter().flat_map(|hunk| &hunk.lines);
    let added = lines().filter(|line| matches!(line, HunkLine::Add(_))).count();
    let removed = lines().filter(|line| matches!(line, HunkLine::Remove(_))).count();

    let vfs = Vfs::new(SqliteStore::memory().await.unwrap());
    let session = vfs.session(Principal::user("acme", "alice")).open().await.unwrap();
    session.write(PATH, before).await.unwrap();
    let outcome = session.execute(None, Call::Change(operations)).await;
    let after = session.operator().cat(PATH, At::Newest).await.unwrap().content;
    let count = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'\n').count();
    match outcome {
        Ok(_) => assert_eq!(count(&after) + removed, count(before.as_bytes()) + added),
        Err(_) => assert_eq!(after, before),
    }
}
