//! Lookups and listings.

use super::bench::{Bench, names, tick};
use crate::store::{At, Blob, Body, Entry, Lookup, Purge, Scan, VersionQuery};
use crate::{Digest, Timestamp};

/// Any bytes come back as they went in, with their description.
pub async fn bytes_round_trip(b: &Bench) {
    let mut random = fastrand::Rng::with_seed(1);
    let large: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(1 << 20).collect();
    for content in [&b""[..], b"a\0b", b"\xff\xfe\r\n'\\", &large] {
        let changes = [b.put("é 'x'.md", content)];
        let call = b.call(&changes);
        b.send(&call, &changes).await.unwrap();
        let (version, bytes) = b.version("é 'x'.md", At::Newest).await;
        assert_eq!(bytes.as_deref(), Some(content));
        let blob =
            Blob { digest: Digest::of(content), size: content.len() as u64, executable: false };
        assert_eq!(version.body, Body::File(blob));
        assert_eq!((version.author, version.call), (call.key.author, call.key.id));
        let entry = Entry { path: "é 'x'.md".into(), file: Some((version.number, blob)) };
        assert_eq!(b.store.scan(&Scan::all(&b.area, "")).await.unwrap(), [entry]);
    }
}

/// Only the bytes that the caller has are left out.
pub async fn cached_bytes_are_left_out(b: &Bench) {
    b.write("a", "old").await;
    b.write("a", "new").await;
    let (version, content) = b.version("a", At::Newest).await;
    for (cached, content) in [("old", content), ("new", None)] {
        let found =
            b.store.get(&b.file("a"), At::Newest, Some(Digest::of(cached.as_bytes()))).await;
        assert_eq!(found.unwrap(), Lookup::Version { version: version.clone(), content });
    }
}

/// A version is found by its number, and by any time until the next.
pub async fn old_versions_by_number_and_time(b: &Bench) {
    b.write("a", "1").await;
    tick().await;
    b.write("a", "2").await;
    let (first, second) = (b.version("a", At::Version(1)).await, b.version("a", At::Newest).await);
    assert_eq!(first.1.as_deref(), Some(&b"1"[..]));
    let just_before = |time: Timestamp| At::Time(time - std::time::Duration::from_micros(1));
    assert_eq!(b.version("a", At::Time(first.0.time)).await, first);
    assert_eq!(b.version("a", just_before(second.0.time)).await, first);
    assert_eq!(b.version("a", At::Time(Timestamp::MAX)).await, second);
    let absent = [0, 3, u64::MAX].map(At::Version);
    for at in absent.into_iter().chain([just_before(first.0.time), At::Time(Timestamp::MIN)]) {
        assert_eq!(b.get("a", at).await, Lookup::Missing, "{at:?}");
    }
}

/// A directory exists for as long as it holds a file, and outranks a deletion.
pub async fn directories_are_implicit(b: &Bench) {
    b.write("a", "file").await;
    b.apply(&[b.delete("a")]).await;
    b.create(&["a/b/c", "d.x", "d0"]).await;
    for directory in ["", "a", "a/b"] {
        assert_eq!(b.get(directory, At::Newest).await, Lookup::Directory);
    }
    assert_eq!(b.get("d", At::Newest).await, Lookup::Missing);
    assert_eq!(b.get("a/b", At::Version(1)).await, Lookup::Missing);
    b.apply(&[b.delete("a/b/c")]).await;
    assert_eq!(b.get("a/b", At::Newest).await, Lookup::Missing);
    assert_eq!(b.version("a", At::Newest).await.0.body, Body::Deleted);
}

/// No locale orders these names as their bytes do.
pub async fn scans_are_in_byte_order(b: &Bench) {
    let sorted = ["\u{1}", "B", "a b", "a.b", "a/b", "a0", "z", "z\u{1}", "é", "\u{10FFFF}z"];
    b.create(&sorted.into_iter().rev().collect::<Vec<_>>()).await;
    for limit in [1, 3, 100] {
        assert_eq!(b.list(Scan { limit, ..Scan::all(&b.area, "") }).await, sorted);
    }
}

/// Wildcards in a directory or a suffix stand for themselves, and case matters.
pub async fn names_are_never_patterns(b: &Bench) {
    b.create(&["a_b/1", "acb/2", "A_B/3", "a%/4", "a\\/5", "a_b2/6", "x_é", "x%é", "x\\é", "x*é"])
        .await;
    for (directory, only) in [("a_b", "a_b/1"), ("a%", "a%/4"), ("a\\", "a\\/5")] {
        assert_eq!(b.list(Scan::all(&b.area, directory)).await, [only]);
    }
    for (shallow, time) in [(false, None), (true, None), (false, Some(Timestamp::MAX))] {
        let files = |suffix| b.list(Scan { suffix, shallow, time, ..Scan::all(&b.area, "") });
        for suffix in ["_é", "%é", "\\é", "*é"] {
            assert_eq!(files(suffix).await, [format!("x{suffix}")]);
        }
        assert_eq!(files("x_é").await, ["x_é"]);
        assert!(files("X_é").await.is_empty() && files("/x_é").await.is_empty());
    }
    assert_eq!(b.list(Scan { suffix: "_b/1", ..Scan::all(&b.area, "") }).await, ["a_b/1"]);
}

/// A suffix that few files have and one that many have are found alike, on any page.
pub async fn scans_by_a_rare_or_a_common_suffix(b: &Bench) {
    let name = |n: usize| format!("{}{n}.md", ["d/", "d/5/", "d/é/x/", "e/", "d/é"][n % 5]);
    let mut names: Vec<_> = (0..300).map(name).chain(["d/x.md/y".to_owned()]).collect();
    names.sort();
    b.create(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    for suffix in [".md", "5.md", "1.md", "é4.md", "/10.md", ".txt"] {
        for (shallow, limit) in [(false, 7), (false, 1000), (true, 7), (true, 1000)] {
            let is_wanted = |name: &&str| {
                let inside = name.strip_prefix("d/").filter(|_| name.ends_with(suffix));
                inside.is_some_and(|inside| !(shallow && inside.contains('/')))
            };
            let wanted: Vec<_> = names.iter().map(String::as_str).filter(is_wanted).collect();
            let scan = Scan { suffix, shallow, limit, ..Scan::all(&b.area, "d") };
            assert_eq!(b.list(scan).await, wanted, "{scan:?}");
        }
    }
}

/// A subdirectory is one entry, sorted as if it ended in a slash, on any page.
pub async fn shallow_scans_page_over_directories(b: &Bench) {
    b.create(&["é/a.b", "é/a/1", "é/a/x/2", "é/a0", "é/ü/3", "é/gone/4", "top"]).await;
    b.apply(&[b.delete("é/gone/4")]).await;
    for limit in [1, 2, 100] {
        let scan = |directory| Scan { shallow: true, limit, ..Scan::all(&b.area, directory) };
        assert_eq!(b.list(scan("é")).await, ["é/a.b", "é/a/", "é/a0", "é/ü/"]);
        assert_eq!(b.list(scan("")).await, ["top", "é/"]);
        assert!(b.list(scan("top")).await.is_empty());
    }
}

/// A listing of the past has what existed then, less what has been redacted since.
pub async fn scans_at_a_time(b: &Bench) {
    b.create(&["changed", "deleted", "early", "redacted"]).await;
    b.apply(&[b.delete("early")]).await;
    let time = Some(b.version("early", At::Newest).await.0.time);
    tick().await;
    b.apply(&[
        b.put("changed", "2"),
        b.put("redacted", "2"),
        b.delete("deleted"),
        b.put("new", ""),
    ])
    .await;
    b.store.purge(&Purge::Versions { file: b.file("redacted"), numbers: vec![1] }).await.unwrap();
    let scan = Scan { time, limit: 1, ..Scan::all(&b.area, "") };
    assert_eq!(b.list(scan).await, ["changed", "deleted"]);
    let (number, blob) = b.store.scan(&scan).await.unwrap()[0].file.unwrap();
    assert_eq!((number, blob.digest), (1, Digest::of(b"changed")));
}

/// Areas whose parts run together alike are still apart.
pub async fn areas_never_cross(b: &Bench) {
    let (org, longer) = (b.org(), format!("{}/alice", b.org()));
    let areas = [(org, "", "alice"), (org, "alice", ""), (org, "Alice", ""), (&longer, "", "")];
    let benches = areas.map(|(org, owner, name)| b.in_area(org, owner, name));
    for (index, b) in benches.iter().enumerate() {
        assert_eq!(b.write("same", index.to_string()).await.after, Some(1));
    }
    for (index, b) in benches.iter().enumerate() {
        assert_eq!(b.read("same").await, index.to_string());
        assert_eq!(b.paths().await, ["same"]);
    }
    assert!(b.paths().await.is_empty());
}

/// Paths of 1,024 bytes work, whether they have one segment or 512.
pub async fn long_and_deep_paths(b: &Bench) {
    let mut random = fastrand::Rng::with_seed(2);
    let long: String = std::iter::repeat_with(|| random.alphanumeric()).take(1024).collect();
    for path in [long, "d/".repeat(511) + "ab"] {
        b.write(&path, "x").await;
        assert_eq!(b.read(&path).await, "x");
        assert!(b.paths().await.contains(&path));
    }
    assert_eq!(b.get(&("d/".repeat(300) + "d"), At::Newest).await, Lookup::Directory);
}

/// Each asked-for version has its place in the answer, even if it has no bytes.
pub async fn contents_come_in_order(b: &Bench) {
    b.apply(&[b.put("a", "a1"), b.put("b", "")]).await;
    b.apply(&[b.put("a", "a2"), b.delete("b")]).await;
    let wanted = [("b", 2), ("a", 2), ("none", 1), ("b", 1), ("a", 1), ("a", 2)];
    let expected = [None, Some("a2"), None, Some(""), Some("a1"), Some("a2")];
    assert_eq!(
        b.store.contents(&b.area, &wanted).await.unwrap(),
        expected.map(|text| text.map(Into::into))
    );
    assert!(b.store.contents(&b.area, &[]).await.unwrap().is_empty());
}

/// History covers a path and what lies below it, newest first.
pub async fn versions_page_and_filter(b: &Bench) {
    b.write("d", "file").await;
    b.apply(&[b.delete("d")]).await;
    b.by(Some("bob"), "one").write("d/z", "1").await;
    b.write("d.x", "beside").await;
    b.by(None, "two").write("d/a", "1").await;
    let (folder, root) = (b.file("d"), b.file(""));
    let all = VersionQuery { under: &folder, user: None, session: None, before: None, limit: 10 };
    let log = async |query| names(&b.store.versions(&query).await.unwrap());
    assert_eq!(log(all).await, ["d/a@1", "d/z@1", "d@2", "d@1"]);
    assert_eq!(log(VersionQuery { user: Some("bob"), ..all }).await, ["d/z@1"]);
    assert_eq!(log(VersionQuery { session: Some("two"), ..all }).await, ["d/a@1"]);
    assert_eq!(log(VersionQuery { under: &root, limit: 2, ..all }).await, ["d/a@1", "d.x@1"]);
    let newest = b.store.versions(&all).await.unwrap().remove(0);
    assert_eq!(newest.version.author.user, None);
    let next = VersionQuery { before: Some(newest.cursor), limit: 2, ..all };
    assert_eq!(log(next).await, ["d/z@1", "d@2"]);
}
