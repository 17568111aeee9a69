//! Reading and changing files.

use futures_util::future::{join, join_all};

use super::Probe;
use crate::Digest;
use crate::sandbox::SandboxError::{
    Changed, IsDirectory, NotDirectory, NotFound, Refused, Symlink,
};
use crate::sandbox::{Change, Chunk};

/// Empty, binary and large contents come back exactly, and the shell sees them too.
pub async fn any_bytes_round_trip(probe: &Probe) {
    let large: Vec<u8> = (0..3_000_000_u32).map(|n| (n ^ n >> 9) as u8).collect();
    for (name, content) in
        [("empty", &b""[..]), ("a/b/odd", b"a\0b\r\n\xff\n\n"), ("large", &large)]
    {
        probe.put(name, content, None).await.unwrap();
        assert!(probe.get(name).await.unwrap() == content, "{name}");
        let summed = probe.sh(&format!("sha256sum <{name}")).await;
        assert_eq!(summed[..64], Digest::of(content).to_string());
    }
    assert_eq!(probe.sh("ls -A . a/b").await, ".:\na\nempty\nlarge\n\na/b:\nodd\n");
}

/// A range is cut to the file, and the digest comes only up to the size asked for.
pub async fn a_read_gives_its_range_and_the_whole_digest(probe: &Probe) {
    probe.put("f", "0123456789", None).await.unwrap();
    for (range, bytes) in
        [(2..5, "234"), (8..99, "89"), (0..0, ""), (10..11, ""), (50..u64::MAX, "")]
    {
        for (up_to, digest) in [(10, Some(Digest::of(b"0123456789"))), (9, None)] {
            let chunk = probe.read(&probe.path("f"), range.clone(), up_to).await;
            assert_eq!(
                chunk,
                Ok(Chunk { bytes: bytes.into(), size: 10, digest, executable: false })
            );
        }
    }
}

/// No character of a name means anything.
pub async fn names_stay_data(probe: &Probe) {
    let names = [" a b ", "$(touch x)", "'\"`", "*", "-rf", "[a]?", "a\\n", "line\nbreak\n", "é€"];
    for name in names {
        probe.put(&format!("{name}/old"), name, None).await.unwrap();
        let new = format!("{name}/{name}");
        probe.change(&format!("{name}/old"), Change::Rename(probe.path(&new))).await.unwrap();
        assert_eq!(probe.get(&new).await.unwrap(), name);
        assert_eq!(probe.list(name, |_| {}).await.unwrap(), [format!("{name}={name}")]);
    }
    for (gone, name) in names.into_iter().enumerate() {
        assert_eq!(probe.list(".", |walk| walk.depth = 1).await.unwrap().len(), names.len() - gone);
        probe.change(name, Change::Remove(None)).await.unwrap();
    }
}

/// Each wrong kind of thing has its own error, and a pipe blocks nothing.
pub async fn what_is_not_a_file_is_told_apart(probe: &Probe) {
    probe.sh("mkdir d; echo x >f; mkfifo pipe").await;
    assert_eq!(probe.get("missing").await, Err(NotFound));
    assert_eq!(probe.get("missing/below").await, Err(NotFound));
    assert_eq!(probe.get("d").await, Err(IsDirectory));
    assert_eq!(probe.get(".").await, Err(IsDirectory));
    assert_eq!(probe.get("f/a/b").await, Err(NotDirectory(probe.path("f"))));
    assert!(matches!(probe.get("pipe").await, Err(Refused(_))));
    assert_eq!(probe.put("d", "x", None).await, Err(IsDirectory));
    assert_eq!(probe.put("f/a/b", "x", None).await, Err(NotDirectory(probe.path("f"))));
    assert!(matches!(probe.put("pipe", "x", Some(b"")).await, Err(Refused(_))));
}

/// A put that expects another state changes nothing.
pub async fn a_put_needs_the_expected_state(probe: &Probe) {
    assert_eq!(probe.put("f", "new", Some(b"old")).await, Err(Changed));
    assert_eq!(probe.put("d/f", "new", Some(b"old")).await, Err(Changed));
    probe.put("f", "one", None).await.unwrap();
    assert_eq!(probe.put("f", "new", None).await, Err(Changed));
    assert_eq!(probe.put("f", "new", Some(b"other")).await, Err(Changed));
    probe.put("f", "two", Some(b"one")).await.unwrap();
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["f=two"]);
}

/// Only the executable bits change, and only when asked.
pub async fn a_put_keeps_the_mode(probe: &Probe) {
    probe.sh("printf x >f; chmod 750 f").await;
    let put = |executable, expect| Change::Put { content: "x".into(), executable, expect };
    for (executable, mode) in [(None, "750\n"), (Some(false), "640\n"), (None, "640\n")] {
        probe.change("f", put(executable, Some(Digest::of(b"x")))).await.unwrap();
        assert_eq!(probe.sh("stat -c %a f").await, mode);
    }
    probe.change("f", put(Some(true), Some(Digest::of(b"x")))).await.unwrap();
    probe.change("new", put(Some(true), None)).await.unwrap();
    probe.change("plain", put(None, None)).await.unwrap();
    for (name, executable) in [("f", true), ("new", true), ("plain", false)] {
        let chunk = probe.read(&probe.path(name), 0..1, 0).await.unwrap();
        assert_eq!(chunk.executable, executable, "{name}");
    }
}

/// Of two puts that expect one state, only one succeeds.
pub async fn racing_puts_lose_nothing(probe: &Probe) {
    probe.put("f", "", None).await.unwrap();
    join_all((b'a'..=b'h').map(|letter| async move {
        loop {
            let old = probe.get("f").await.unwrap();
            match probe.put("f", [&old[..], &[letter]].concat(), Some(&old)).await {
                Err(Changed) => {}
                outcome => break outcome.unwrap(),
            }
        }
    }))
    .await;
    let mut letters = probe.get("f").await.unwrap().to_vec();
    letters.sort_unstable();
    assert_eq!(letters, b"abcdefgh");
}

/// Bytes, size and digest are of one state of the file.
pub async fn a_reader_never_sees_half_a_put(probe: &Probe) {
    let states = [vec![b'a'; 200_000], vec![b'b'; 100_000]];
    probe.put("f", &states[0], None).await.unwrap();
    let writer = async {
        for turn in 0..10 {
            probe.put("f", &states[(turn + 1) % 2], Some(&states[turn % 2])).await.unwrap();
        }
    };
    let reader = async {
        for _ in 0..20 {
            let chunk = probe.read(&probe.path("f"), 0..u64::MAX, u64::MAX).await.unwrap();
            assert!(states.iter().any(|state| chunk.bytes == state));
            assert_eq!(chunk.size, chunk.bytes.len() as u64);
            assert_eq!(chunk.digest, Some(Digest::of(&chunk.bytes)));
        }
    };
    join(writer, reader).await;
}

/// The first link on a path is reported with its text. A final one can be moved and removed.
pub async fn symlinks_are_reported_and_not_followed(probe: &Probe) {
    probe.sh("mkdir d; printf x >d/f; ln -s d dir; ln -s f d/file; ln -s '/no where' broken").await;
    let link = |link, target: &str| Symlink { link: probe.path(link), target: target.to_owned() };
    for (path, error) in [
        ("dir/file", link("dir", "d")),
        ("dir/new/deeper", link("dir", "d")),
        ("d/file", link("d/file", "f")),
        ("broken", link("broken", "/no where")),
    ] {
        assert_eq!(probe.get(path).await, Err(error.clone()));
        assert_eq!(probe.put(path, "y", None).await, Err(error));
    }
    assert_eq!(probe.list("dir", |_| {}).await, Err(link("dir", "d")));
    assert_eq!(probe.change("dir/f", Change::Remove(None)).await, Err(link("dir", "d")));
    let through = Change::Rename(probe.path("dir/g"));
    assert_eq!(probe.change("d/f", through).await, Err(link("dir", "d")));

    probe.change("broken", Change::Rename(probe.path("moved"))).await.unwrap();
    probe.change("dir", Change::Remove(None)).await.unwrap();
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["d/", "d/f=x", "d/file@", "moved@"]);
}

/// A digest must match, and a tree's links are not followed.
pub async fn a_removal_takes_only_what_it_names(probe: &Probe) {
    probe.sh("mkdir -p keep t/a; printf x >f; printf y >keep/f; : >t/a/f; ln -s ../keep t/l").await;
    let remove = |content: &[u8]| Change::Remove(Some(Digest::of(content)));
    assert_eq!(probe.change("f", remove(b"other")).await, Err(Changed));
    assert!(probe.change("keep", remove(b"")).await.is_err());
    assert_eq!(probe.change("missing", Change::Remove(None)).await, Err(NotFound));
    probe.change("f", remove(b"x")).await.unwrap();
    probe.change("t", Change::Remove(None)).await.unwrap();
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["keep/", "keep/f=y"]);
}

/// A directory that holds anything else stays.
pub async fn empty_directories_are_removed(probe: &Probe) {
    probe
        .sh("mkdir -p all/a/b some/empty/a some/full other; : >some/full/f; ln -s ../other some/l")
        .await;
    probe.change("all", Change::RemoveEmptyDirectories).await.unwrap();
    probe.change("some", Change::RemoveEmptyDirectories).await.unwrap();
    let left = ["other/", "some/", "some/full/", "some/full/f=", "some/l@"];
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), left);
}

/// Files and trees move, with new parents, but onto nothing and not into themselves.
pub async fn a_rename_never_replaces(probe: &Probe) {
    probe.sh("mkdir d empty; printf 1 >d/f; printf 2 >f; printf 3 >g; ln -s nowhere broken").await;
    let rename = |from, to| probe.change(from, Change::Rename(probe.path(to)));
    for (from, to) in [("f", "g"), ("f", "d"), ("d", "empty"), ("f", "broken")] {
        assert_eq!(rename(from, to).await, Err(Changed), "{from} to {to}");
    }
    assert_eq!(rename("missing", "new/name").await, Err(NotFound));
    assert!(rename("d", "d/inside").await.is_err());
    rename("f", "a/b/f").await.unwrap();
    rename("d", "a/d").await.unwrap();
    let after = ["a/", "a/b/", "a/b/f=2", "a/d/", "a/d/f=1", "broken@", "empty/", "g=3"];
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), after);
}
