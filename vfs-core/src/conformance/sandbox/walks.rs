//! Walking directories.

use std::io::Read;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Probe;
use crate::sandbox::SandboxError::{NotDirectory, NotFound};
use crate::sandbox::{Kind, Prefilter, Step, Visitor};

/// Every entry is shown once, after its parent.
pub async fn a_walk_shows_kinds_sizes_and_contents(probe: &Probe) {
    probe.sh("mkdir -p a/b e; printf one >a/b/f; printf 22 >.h; ln -s a link; mkfifo pipe").await;
    let plain = [".h=22", "a/", "a/b/", "a/b/f=one", "e/", "link@", "pipe|"];
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), plain);
    assert_eq!(probe.list("a", |walk| walk.sizes = true).await.unwrap(), ["b/", "b/f(3)=one"]);

    probe.sh("cd e; for n in $(seq 1 600); do printf $n >$n; done").await;
    let mut many: Vec<_> = (1..=600).map(|n| format!("{n}={n}")).collect();
    let mut shown = probe.list("e", |_| {}).await.unwrap();
    many.sort();
    shown.sort();
    assert_eq!(shown, many);
}

/// Depth, skipped paths and the visitor's answers all limit it.
pub async fn a_walk_keeps_to_its_bounds(probe: &Probe) {
    probe.sh("mkdir -p a/b/c ab; : >a/f; : >a/b/c/f; : >ab/f").await;
    assert_eq!(probe.list(".", |walk| walk.depth = 1).await.unwrap(), ["a/", "ab/"]);
    let two = ["a/", "a/b/", "a/f=", "ab/", "ab/f="];
    assert_eq!(probe.list(".", |walk| walk.depth = 2).await.unwrap(), two);
    let skipping = probe.list(".", |walk| walk.skip = vec![probe.path("a")]).await;
    assert_eq!(skipping.unwrap(), ["ab/", "ab/f="]);

    struct Always(Step, Mutex<usize>);
    impl Visitor for Always {
        fn entry(&self, _: &str, _: Kind, _: u64) -> Step {
            *self.1.lock() += 1;
            self.0
        }

        fn contents(&self, path: &str, _: &mut dyn Read) {
            panic!("{path} was opened unasked");
        }
    }
    for (step, entries) in [(Step::Pass, 2), (Step::Stop, 1)] {
        let visitor = Arc::new(Always(step, Mutex::new(0)));
        probe.list("a", |walk| walk.visitor = visitor.clone()).await.unwrap();
        assert_eq!(*visitor.1.lock(), entries, "{step:?}");
    }
}

/// A missing root does not look empty.
pub async fn a_walk_needs_a_directory(probe: &Probe) {
    assert_eq!(probe.list(".", |_| {}).await, Ok(Vec::new()));
    probe.put("f", "", None).await.unwrap();
    assert_eq!(probe.list("missing", |_| {}).await, Err(NotFound));
    assert_eq!(probe.list("f", |_| {}).await, Err(NotDirectory(probe.path("f"))));
}

/// Rules above, at and below the root count, but the root itself is never ignored.
pub async fn a_walk_honours_ignore_files(probe: &Probe) {
    probe.put(".gitignore", "*.log\r\nbuild/\r\n/top\r\n", None).await.unwrap();
    probe.put("a/b/.gitignore", "!keep.log", None).await.unwrap();
    probe.sh("mkdir a/build a/.git; touch top a/top a/x.log a/b/keep.log a/build/f a/.git/f").await;
    let list = |root, depth| {
        probe.list(root, move |walk| (walk.honour_ignores, walk.depth) = (true, depth))
    };
    assert_eq!(
        list("a", 9).await.unwrap(),
        ["b/", "b/.gitignore=!keep.log", "b/keep.log=", "top="]
    );
    assert_eq!(list(".", 1).await.unwrap()[1..], ["a/"]);
    assert_eq!(list("a/build", 9).await.unwrap(), ["f="]);
    assert_eq!(probe.list("a", |walk| walk.depth = 1).await.unwrap().len(), 5);
}

/// Whatever holds a literal, in any case if so asked, or is UTF-16, is still opened.
pub async fn a_prefilter_drops_no_match(probe: &Probe) {
    let files: [(&str, &[u8]); 4] =
        [("a", b"x -N.eedle"), ("d/b", b"\xff\0 other"), ("utf16", b"\xff\xfeo\0"), ("z", b"hay")];
    for (name, content) in files {
        probe.put(name, content, None).await.unwrap();
    }
    for (first, ignore_case) in [("-N.eedle", false), ("-n.EEDLE", true)] {
        let prefilter = Prefilter { literals: vec![first.into(), "other".into()], ignore_case };
        let shown = probe.list(".", |walk| walk.prefilter = Some(prefilter)).await.unwrap();
        for (name, content) in &files[..3] {
            let entry = format!("{name}={}", String::from_utf8_lossy(content));
            assert!(shown.contains(&entry), "{name} is not in {shown:?}");
        }
    }
}
