//! Checks that need a look at a store from outside: at its stored format, and at its raw bytes.

use bstr::ByteSlice;

use super::bench::{Bench, names};
use crate::Digest;
use crate::store::{
    ApprovalQuery, ApprovalState, At, Backend, Body, CallQuery, CallRecord, CallState, Committed,
    Cursor, Finish, Purge,
};

fn bench(store: impl Backend) -> Bench {
    Bench::new(store).in_area("acme", "alice", "memories")
}

fn command(b: &Bench) -> CallRecord {
    let mut call = b.call(&[b.delete("other")]);
    call.key.id = "command".into();
    call
}

/// Puts something of every kind into an empty store, to be kept as a fixture.
pub async fn fill(store: impl Backend) -> Bench {
    let (b, forever) = (bench(store), std::time::Duration::MAX);
    for content in ["redacted", "old", "a\0é"] {
        b.write("d/a", content).await;
    }
    b.write("gone", "x").await;
    b.apply(&[b.delete("gone")]).await;
    b.store.purge(&Purge::Versions { file: b.file("d/a"), numbers: vec![1] }).await.unwrap();
    let finish =
        Finish { state: CallState::Failed, output: Some("out\0".into()), keep_for: forever };
    b.store.begin(&command(&b), forever).await.unwrap();
    b.store.finish(&command(&b).key, &finish).await.unwrap();
    b.store.open(&b.request("new", "x"), "shown", forever).await.unwrap();
    b
}

/// Reads back what [`fill`] put into a store, perhaps with older code, and adds to it.
pub async fn verify(store: impl Backend) {
    let b = bench(store);
    let history = b.follow(&mut { Cursor::START }).await.unwrap();
    assert_eq!(names(&history[..5]), ["d/a@1", "d/a@2", "d/a@3", "gone@1", "gone@2"]);
    assert_eq!((history[0].version.body, history[4].version.body), (Body::Redacted, Body::Deleted));
    assert_eq!(b.version("d/a", At::Version(2)).await.1.unwrap(), "old");
    assert_eq!(b.read("d/a").await, "a\0é");
    assert!(b.paths().await.contains(&"d/a".into()));

    let Ok(Committed::Claimed(entry)) = b.send(&command(&b), &[]).await else { panic!() };
    assert_eq!((entry.record, entry.output), (command(&b), Some("out\0".into())));
    let trail = b.store.calls(&CallQuery { org: "acme", limit: 99, ..CallQuery::default() }).await;
    let third = trail.unwrap().into_iter().nth_back(2).unwrap();
    assert_eq!(third.receipt.unwrap()[0].before.as_ref(), Some(&history[1].version));
    let query = ApprovalQuery { limit: 1, ..ApprovalQuery::default() };
    let request = b.store.requests(&query).await.unwrap().remove(0);
    assert_eq!((request.state, &request.request), (ApprovalState::Pending, &b.request("new", "x")));
    assert_eq!(b.ask("new", "x").await, request);
    assert_eq!(b.write("d/a", "next").await.after, Some(4));
}

/// Plants a canary for each kind of purge, and looks for it and its digest, also in hexadecimal,
/// in what `raw` returns: a dump, or the store's files.
pub async fn purges_leave_no_trace(b: &Bench, raw: impl Fn() -> Vec<u8>) {
    let (private, doomed) =
        (b.in_area(b.org(), "bob", "private").by(Some("bob"), "one"), b.other_org());
    let command = CallRecord { command: Some("canary-call".into()), ..b.call(&[]) };
    b.run(&command, "canary-call").await;
    for (b, canary) in [(b, "canary-version"), (&private, "canary-user"), (&doomed, "canary-org")] {
        for content in [canary.to_owned(), canary.repeat(5000), "clean".to_owned()] {
            b.write("a", content).await;
        }
        b.run(&b.call(&[b.put("a", canary)]), canary).await;
        b.ask("a", canary).await;
    }
    for (canary, purge) in [
        ("canary-version", Purge::Versions { file: b.file("a"), numbers: vec![1, 2] }),
        ("canary-call", Purge::Calls(vec![command.key])),
        ("canary-user", Purge::User { org: b.org().into(), user: "bob".into() }),
        ("canary-org", Purge::Org(doomed.org().into())),
    ] {
        let found = || {
            let (raw, digest) = (raw(), Digest::of(canary.as_bytes()));
            let traces = [canary.as_bytes(), &digest.0];
            traces
                .iter()
                .any(|trace| raw.contains_str(trace) || raw.contains_str(hex::encode(trace)))
        };
        assert!(found(), "{canary} was never stored");
        b.store.purge(&purge).await.unwrap();
        assert!(!found(), "{canary} outlived its purge");
    }
}
