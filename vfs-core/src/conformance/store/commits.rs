//! What a commit does, and when it does nothing.

use super::bench::Bench;
use crate::Digest;
use crate::store::{
    Action, At, CallRecord, CallState, Change, Committed, Expect, Lookup, Origin, Purge, Quota,
    Written,
};

/// A receipt names the displaced version exactly, and a deletion is a version too.
pub async fn numbers_run_on_through_deletions(b: &Bench) {
    let (mut moved, origin) = (b.put("a", "1"), Origin { path: "old/\"é\"".into(), number: 7 });
    if let Action::Put { moved_from, .. } = &mut moved.action {
        *moved_from = Some(origin.clone());
    }
    let receipt = b.by(None, "alert").apply(&[moved]).await;
    assert_eq!(receipt, [Written { before: None, after: Some(1) }]);
    let first = b.version("a", At::Newest).await.0;
    assert_eq!(first.moved_from, Some(origin));
    assert_eq!(b.apply(&[b.delete("a")]).await, [Written { before: Some(first), after: Some(2) }]);
    assert!(b.paths().await.is_empty());
    assert_eq!(b.write("a", "1").await, Written { before: None, after: Some(3) });
}

/// The call is still recorded.
pub async fn no_change_makes_no_version(b: &Bench) {
    b.write("a", "same").await;
    let before = Some(b.version("a", At::Newest).await.0);
    let changes = [b.put("a", "same"), b.delete("never")];
    let call = b.call(&changes);
    let receipt = vec![Written { before, after: None }, Written { before: None, after: None }];
    assert_eq!(b.send(&call, &changes).await.unwrap(), Committed::Applied(receipt.clone()));
    assert_eq!(b.find(&call).await.unwrap().receipt, Some(receipt));
    assert_eq!(b.get("never", At::Newest).await, Lookup::Missing);
    assert!(b.apply(&[]).await.is_empty());
}

/// Changing only the bit makes a version, and a deletion forgets it.
pub async fn executable_bit_is_kept(b: &Bench) {
    let put = async |content: &'static str, bit| {
        b.apply(&[Change { action: Action::put(content.into(), bit), ..b.delete("go.sh") }]).await;
        let version = b.version("go.sh", At::Newest).await.0;
        (version.number, version.blob().unwrap().executable)
    };
    assert_eq!(put("1", None).await, (1, false));
    assert_eq!(put("1", Some(true)).await, (2, true));
    assert_eq!(put("2", None).await, (3, true));
    b.apply(&[b.delete("go.sh")]).await;
    assert_eq!(put("2", None).await, (5, false));
}

/// One failed condition leaves every file, and the call's id, untouched.
pub async fn conditions_guard_the_whole_commit(b: &Bench) {
    b.create(&["a", "gone"]).await;
    b.apply(&[b.delete("gone")]).await;
    let (right, wrong) = (Digest::of(b"a"), Digest::of(b"other"));
    for (path, expect) in [
        ("a", Expect::Absent),
        ("a", Expect::Version(2, right)),
        ("a", Expect::Version(1, wrong)),
        ("gone", Expect::Version(1, Digest::of(b"gone"))),
        ("gone", Expect::Version(2, wrong)),
        ("never", Expect::Version(0, wrong)),
    ] {
        let changes = [b.put("beside", "x"), Change { expect, ..b.put(path, "new") }];
        let call = b.call(&changes);
        assert_eq!(b.send(&call, &changes).await.unwrap(), Committed::Conflict(1), "{expect:?}");
        assert_eq!((b.paths().await, b.find(&call).await), (vec!["a".into()], None));
    }
    let other = b.in_area(b.org(), "alice", "private");
    b.apply(&[
        Change { expect: Expect::Absent, ..other.put("a", "new") },
        Change { expect: Expect::Version(1, right), ..b.delete("a") },
        Change { expect: Expect::Absent, ..b.put("gone", "back") },
    ])
    .await;
    assert_eq!((b.paths().await, other.read("a").await), (vec!["gone".into()], "new".into()));
    let time = other.version("a", At::Newest).await.0.time;
    assert_eq!(b.version("gone", At::Newest).await.0.time, time);
}

/// With what is stored, and within one commit.
pub async fn files_and_directories_clash(b: &Bench) {
    b.create(&["x/file", "x/dir/deep/a"]).await;
    for (path, name) in [("x/file/a/b", "x/file"), ("x/dir", "x/dir"), ("x", "x"), ("", "")] {
        let answer = b.commit(&[b.put("fine", ""), b.put(path, "")]).await;
        assert_eq!(answer, Committed::Clash { index: 1, name: name.into() });
    }
    for [first, second] in [["n", "n/a"], ["n/a", "n"]] {
        let answer = b.commit(&[b.put(first, ""), b.put(second, "")]).await;
        assert!(matches!(&answer, Committed::Clash { name, .. } if name == "n"), "{answer:?}");
    }
    assert_eq!(b.paths().await, ["x/dir/deep/a", "x/file"]);
}

/// Clashes are judged on the state after all of the changes.
pub async fn a_file_can_become_a_directory(b: &Bench) {
    b.write("a", "file").await;
    b.apply(&[b.put("a/b", "below"), b.delete("a")]).await;
    b.apply(&[b.put("a", "again"), b.delete("a/b")]).await;
    assert_eq!(b.paths().await, ["a"]);
}

/// The earlier call outranks a conflict, other changes and a missing approval.
pub async fn a_repeat_returns_the_first_receipt(b: &Bench) {
    b.write("a", "1").await;
    let changes = [Change { expect: Expect::Version(1, Digest::of(b"1")), ..b.put("a", "2") }];
    let call = b.call(&changes);
    let Committed::Applied(receipt) = b.send(&call, &changes).await.unwrap() else { panic!() };
    let entry = b.find(&call).await.unwrap();
    assert_eq!(
        (&entry.record, entry.state, &entry.receipt),
        (&call, CallState::Done, &Some(receipt))
    );
    let unapproved = CallRecord { approval: Some("none".into()), ..call.clone() };
    for (call, changes) in [(&call, &changes), (&call, &[b.put("b", "")]), (&unapproved, &changes)]
    {
        assert_eq!(b.send(call, changes).await.unwrap(), Committed::Claimed(entry.clone().into()));
    }
    assert_eq!(b.paths().await, ["a"]);
}

/// Another organisation, user or session may use the same id.
pub async fn ids_belong_to_a_principal(b: &Bench) {
    let others =
        [b.other_org(), b.by(Some("bob"), "one"), b.by(None, "one"), b.by(Some("alice"), "two")];
    for b in others.iter().chain([b]) {
        let mut call = b.call(&[]);
        call.key.id = "t1".into();
        assert_eq!(b.send(&call, &[]).await.unwrap(), Committed::Applied(Vec::new()));
        assert!(matches!(b.send(&call, &[]).await.unwrap(), Committed::Claimed(_)));
    }
}

/// A full area still takes deletions, leaves other areas alone, and has room again after a prune.
pub async fn a_full_area_refuses_puts(b: &Bench) {
    let by_bytes = Quota { bytes: 10_000, versions: u64::MAX };
    for (b, quota) in
        [(b.clone(), by_bytes), (b.other_org(), Quota { bytes: u64::MAX, versions: 10 })]
    {
        let b = Bench { quota, ..b };
        let mut written = 0;
        while let Committed::Applied(_) = b.commit(&[b.put("a", [written; 1000])]).await {
            written += 1;
            assert!(written <= 20, "{quota:?} was not enforced");
        }
        assert!(written >= 5, "{quota:?} was enforced after {written} writes");
        let (other, more) = (b.in_area(b.org(), "", "other"), b.put("b", [0; 1000]));
        assert_eq!(b.commit(&[other.put("a", "x"), more.clone()]).await, Committed::OverQuota(1));
        other.write("a", "x").await;
        b.apply(&[b.delete("a")]).await;
        let prune = Purge::Prune { org: b.org().into(), before: None, keep: Some(1) };
        b.store.purge(&prune).await.unwrap();
        b.apply(&[more]).await;
    }
}

/// A large import is one commit.
pub async fn ten_thousand_files_at_once(b: &Bench) {
    let paths: Vec<_> = (0..10_000).map(|n| format!("{:03}/{n:05}.md", n / 10)).collect();
    b.create(&paths.iter().map(String::as_str).collect::<Vec<_>>()).await;
    assert_eq!(b.paths().await, paths);
    assert_eq!(b.read(&paths[9_999]).await, paths[9_999]);
}
