//! Redacting, erasing and pruning.

use super::bench::{Bench, HOUR, names, tick};
use crate::store::{ApprovalState, At, Body, CallRecord, CallState, Cursor, Lookup, Purge, Purged};
use crate::{Digest, Timestamp};

async fn purge(b: &Bench, purge: Purge) -> Purged {
    b.store.purge(&purge).await.unwrap()
}

async fn kept(b: &Bench) -> Vec<String> {
    names(&b.follow(&mut { Cursor::START }).await.unwrap())
}

async fn written(b: &Bench, path: &str, content: &str) -> CallRecord {
    let changes = [b.put(path, content)];
    let call = b.call(&changes);
    b.send(&call, &changes).await.unwrap();
    call
}

/// The bytes and their description go from every record; who and when stay.
pub async fn redacting_versions(b: &Bench) {
    let (wrote, replaced) = (written(b, "d/a", "secret").await, written(b, "d/a", "clean").await);
    let before = b.version("d/a", At::Version(1)).await.0;
    let commands = [b.call(&[b.delete("d/a")]), b.call(&[b.delete("d/*")]), b.call(&[])];
    for command in &commands {
        b.run(command, "secret").await;
    }
    let (pending, unrelated) = (b.ask("d/a", "secret").await.id, b.ask("d/ab", "x").await.id);

    let redact = Purge::Versions { file: b.file("d/a"), numbers: vec![1, 1, 2, 9] };
    assert_eq!(purge(b, redact.clone()).await.versions, 1);
    assert_eq!(purge(b, redact).await.versions, 0);
    let redacted = crate::store::Version { body: Body::Redacted, ..before };
    let cached = b.store.get(&b.file("d/a"), At::Version(1), Some(Digest::of(b"secret"))).await;
    assert_eq!(cached.unwrap(), Lookup::Version { version: redacted.clone(), content: None });
    assert_eq!(b.store.contents(&b.area, &[("d/a", 1)]).await.unwrap(), [None]);
    assert_eq!(b.read("d/a").await, "clean");

    assert_eq!(b.find(&wrote).await.unwrap().record.targets[0].content, None);
    let entry = b.find(&replaced).await.unwrap();
    assert_eq!((entry.record, entry.receipt.unwrap().remove(0).before), (replaced, Some(redacted)));
    for command in &commands {
        assert_eq!(b.find(command).await.unwrap().output, None);
    }
    let request = b.approval(&pending).await.unwrap();
    assert_eq!((request.state, request.shown), (ApprovalState::Expired, None));
    assert_eq!(request.request.targets[0].content, None);
    assert_eq!(b.approval(&unrelated).await.unwrap().state, ApprovalState::Pending);

    // Those who cannot reach an area keep their output.
    let outsiders = [b.other_org(), b.in_area(b.org(), "bob", "private").by(Some("bob"), "one")];
    for outsider in outsiders {
        let command = outsider.call(&[]);
        outsider.run(&command, "fine").await;
        let file = b.in_area(b.org(), "alice", "private").file("a");
        purge(b, Purge::Versions { file, numbers: vec![1] }).await;
        assert!(outsider.find(&command).await.unwrap().output.is_some());
    }
}

/// Refusals under the same id and their requests are redacted too, and the id stays spent.
pub async fn redacting_calls(b: &Bench) {
    let (secret, other) = (b.call(&[]), b.call(&[]));
    let (pending, unrelated) = (b.ask("a", "secret").await.id, b.ask("b", "x").await.id);
    let waiting = CallRecord { approval: Some(pending.clone()), ..secret.clone() };
    b.store.decline(&waiting, CallState::Pending).await.unwrap();
    b.run(&secret, "secret").await;
    b.run(&other, "fine").await;
    assert_eq!(purge(b, Purge::Calls(vec![secret.key.clone()])).await.calls, 2);
    let entry = b.find(&secret).await.unwrap();
    let bare = CallRecord { command: None, note: serde_json::Value::Null, ..secret };
    assert_eq!((entry.record, entry.state, entry.output), (bare, CallState::Done, None));
    assert_eq!(b.find(&other).await.unwrap().record, other);
    let request = b.approval(&pending).await.unwrap();
    assert_eq!((request.state, request.shown), (ApprovalState::Expired, None));
    assert_eq!(b.approval(&unrelated).await.unwrap().state, ApprovalState::Pending);
}

/// Shared areas and other users keep what they have.
pub async fn erasing_a_user(b: &Bench) {
    let private = b.in_area(b.org(), "alice", "private");
    let bob = b.in_area(b.org(), "bob", "private").by(Some("bob"), "one");
    let (call, bobs_call) = (written(&private, "a", "x").await, written(&bob, "a", "x").await);
    b.write("shared", "x").await;
    let (request, mut cursor) = (private.ask("a", "y").await.id, private.now().await);
    let erase = |user: &str| purge(b, Purge::User { org: b.org().into(), user: user.into() });

    assert_eq!(erase("").await, Purged::default());
    assert_eq!(erase("alice").await, Purged { versions: 1, calls: 2 });
    assert_eq!(
        (private.get("a", At::Newest).await, private.paths().await),
        (Lookup::Missing, vec![])
    );
    assert_eq!((b.find(&call).await, b.approval(&request).await), (None, None));
    assert_eq!((b.read("shared").await, bob.read("a").await), ("x".into(), "x".into()));
    assert!(bob.find(&bobs_call).await.is_some());
    private.write("a", "anew").await;
    assert_eq!(names(&private.follow(&mut cursor).await.unwrap()), ["a@1"]);
}

/// Another organisation keeps what it has, and no position is given out twice.
pub async fn erasing_an_organisation(b: &Bench) {
    let (other, private) = (b.other_org(), b.in_area(b.org(), "bob", "private"));
    other.write("a", "x").await;
    private.write("a", "x").await;
    b.write("a", "x").await;
    let (request, mut cursor) = (b.ask("a", "y").await.id, b.now().await);
    assert_eq!(purge(b, Purge::Org(b.org().into())).await, Purged { versions: 2, calls: 2 });
    assert!(b.paths().await.is_empty() && kept(&private).await.is_empty());
    assert_eq!((b.approval(&request).await, other.read("a").await), (None, "x".into()));
    b.write("new", "x").await;
    assert_eq!(names(&b.follow(&mut cursor).await.unwrap()), ["new@1"]);
}

/// The newest version stays, as does a call with no outcome, and a receipt outlives its versions.
pub async fn pruning_by_count(b: &Bench) {
    let (running, other) = (b.call(&[]), b.other_org());
    b.store.begin(&running, HOUR).await.unwrap();
    let mut calls = Vec::new();
    for content in ["1", "2", "3"] {
        calls.push(written(b, "a", content).await);
        other.write("a", content).await;
    }
    let last = b.find(&calls[2]).await;
    let prune = |keep| purge(b, Purge::Prune { org: b.org().into(), before: None, keep });

    assert_eq!(prune(None).await, Purged::default());
    assert_eq!(prune(Some(2)).await, Purged { versions: 1, calls: 1 });
    assert_eq!((kept(b).await, b.find(&calls[0]).await), (vec!["a@2".into(), "a@3".into()], None));
    prune(Some(1)).await;
    assert_eq!(b.find(&calls[2]).await, last);
    b.apply(&[b.delete("a")]).await;
    prune(Some(0)).await;
    assert_eq!(b.write("a", "back").await.after, Some(5));
    assert!(b.find(&running).await.is_some());
    assert_eq!(kept(&other).await.len(), 3);
}

/// With both conditions, only what meets both goes. A request goes once it is settled.
pub async fn pruning_by_age(b: &Bench) {
    let (pending, spent) = (b.ask("p", "x").await.id, b.ask("s", "x").await.id);
    b.decide(&spent, true).await;
    b.send(&b.spending(&spent), &[]).await.unwrap();
    for content in ["1", "2", "3", "4"] {
        tick().await;
        b.write("a", content).await;
    }
    let prune =
        |time, keep| purge(b, Purge::Prune { org: b.org().into(), before: Some(time), keep });
    let third = b.version("a", At::Version(3)).await.0.time;

    assert_eq!(prune(third, Some(3)).await.versions, 1);
    assert_eq!(prune(third, None).await.versions, 1);
    assert_eq!(kept(b).await, ["a@3", "a@4"]);
    prune(Timestamp::MAX, None).await;
    assert_eq!(kept(b).await, ["a@4"]);
    assert!(b.approval(&spent).await.is_none() && b.approval(&pending).await.is_some());
}
