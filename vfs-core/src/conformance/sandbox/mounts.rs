//! What commands find at the mounts.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use super::{Probe, Stored};
use crate::sandbox::{Command, JobState, MARKER_NAME, MARKER_TEXT, SandboxError, SnapshotSource};

/// With their bytes, their executable bits and any names, also for a command that starts there.
pub async fn a_snapshot_shows_as_files(probe: &Probe) {
    let stored = Stored::new(&[
        ("pdf/a.sh*", "#!/bin/sh\n\"$(dirname \"$0\")/b.sh\"\n"),
        ("pdf/b.sh*", "#!/bin/sh\necho ran\n"),
        ("pdf/it's -a\nname", "odd\0\n"),
        ("empty", ""),
    ]);
    let views = [probe.view("my skills", Some(&stored))];
    let text = "'my skills/pdf/a.sh' && cd my\\ skills && cat empty pdf/it* && [ ! -x empty ]";
    assert_eq!(probe.sh_with(&views, text).await, "ran\nodd\0\n");
    assert_eq!(probe.sh_with(&views, &format!("cat my*/{MARKER_NAME}")).await, MARKER_TEXT);

    let directory = probe.path("my skills/pdf");
    let report =
        probe.run(Command { views: views.into(), directory, ..probe.command("./b.sh") }).await;
    assert_eq!(Probe::output(&report), "ran\n");
}

/// Before and after one that got the files.
pub async fn other_commands_find_only_the_marker(probe: &Probe) {
    let stored = Stored::new(&[("d/secret", "hidden\n")]);
    for _ in 0..2 {
        let found = probe.sh_with(&[probe.view("m", None)], "ls -A m; cat m/.git*").await;
        assert_eq!(found, format!("{MARKER_NAME}\n{MARKER_TEXT}"));
        assert_eq!(probe.sh_with(&[probe.view("m", Some(&stored))], "cat m/d/*").await, "hidden\n");
    }
}

/// Changed, added and removed files all show at once.
pub async fn only_changes_are_fetched_again(probe: &Probe) {
    let first = Stored::new(&[("same", "1"), ("changed", "2"), ("gone/f", "3"), ("mode", "4")]);
    let second = Stored::new(&[("same", "1"), ("changed", "5"), ("gone", "6"), ("mode*", "4")]);
    let text = "cd m; cat $(find * -type f | sort); if [ -x mode ]; then echo x; fi";
    for (stored, output) in [(&first, "2341"), (&first, "2341"), (&second, "5641x\n")] {
        assert_eq!(probe.sh_with(&[probe.view("m", Some(stored))], text).await, output);
    }
    assert_eq!(first.fetched().len(), 4);
    assert!(!second.fetched().contains(&"same".to_owned()));
}

/// Each is given or withheld on its own.
pub async fn mounts_nest(probe: &Probe) {
    let (outer, inner) = (Stored::new(&[("a/f", "outer\n")]), Stored::new(&[("f", "inner\n")]));
    for (outer, inner, output) in [
        (Some(&outer), Some(&inner), "outer\ninner\n"),
        (None, Some(&inner), "inner\n"),
        (Some(&outer), None, "outer\n"),
        (None, None, ""),
    ] {
        let views = [probe.view("m", outer), probe.view("m/a/shared", inner)];
        let text = "cat m/a/f m/a/shared/f 2>/dev/null; [ -d m/a/shared ]";
        assert_eq!(probe.sh_with(&views, text).await, output);
    }
}

/// It fails where the command can see that, or it is reported. The next command sees no trace.
pub async fn no_write_is_silently_dropped(probe: &Probe) {
    let stored = Stored::new(&[("f", "stored\n")]);
    let (full, bare) = ([probe.view("a/m", Some(&stored))], [probe.view("a/m", None)]);
    let anywhere = ["echo stray >a/m/new", "mkdir -p a/m/d && echo stray >a/m/d/new"];
    let on_files = ["echo stray >>a/m/f", "chmod u+w a/m/f; echo stray >a/m/f", "rm -f a/m/f"];
    let writes = anywhere.iter().flat_map(|text| [(text, &bare), (text, &full)]);
    for (text, views) in writes.chain(on_files.iter().map(|text| (text, &full))) {
        let report = probe.run(Command { views: views.to_vec(), ..probe.command(text) }).await;
        assert!(report.state != JobState::Exited(0) || !report.strays.is_empty(), "{text}");
        for stray in report.strays {
            assert!(stray.path.starts_with(&probe.path("a/m")), "{stray:?}");
            assert_eq!(stray.moved_to.is_none(), text.starts_with("rm"), "{stray:?}");
            if let Some(moved_to) = stray.moved_to {
                assert!(probe.get(moved_to.as_str()).await.unwrap().ends_with(b"stray\n"));
            }
        }
        assert_eq!(probe.sh_with(&full, "ls a/m; cat a/m/f").await, "f\nstored\n", "{text}");
    }
}

/// Nor does it go through a symlink. The refusal names the fix, and the files stay.
pub async fn a_mount_never_covers_files(probe: &Probe) {
    probe.sh("mkdir -p full/d empty real; printf mine >full/d/f; : >file; ln -s real link").await;
    for prefix in ["full", "file", "link", "link/m"] {
        let command = Command { views: vec![probe.view(prefix, None)], ..probe.command(": >ran") };
        let outcome = probe.spawn(command, Probe::PATIENCE).await;
        let names_fix =
            matches!(&outcome, Err(SandboxError::Refused(why)) if why.contains("vfs import"));
        assert!(names_fix, "{prefix}: {outcome:?}");
    }
    assert_eq!(probe.get("full/d/f").await.unwrap(), "mine");
    assert_eq!(probe.get("ran").await, Err(SandboxError::NotFound));
    probe.check_mounts(&[probe.path("empty"), probe.path("missing/m")]).await.unwrap();
    probe.sh_with(&[probe.view("empty", None)], "true").await;
}

/// A store that is down never looks like an empty mount.
pub async fn a_failed_fetch_runs_nothing(probe: &Probe) {
    #[derive(Debug)]
    struct Down;
    #[async_trait]
    impl SnapshotSource for Down {
        async fn fetch(&self, _: &[usize]) -> Result<Vec<Bytes>, SandboxError> {
            Err(SandboxError::Unavailable("the store is down".to_owned()))
        }
    }
    let view = probe.view("m", Some(&Stored::new(&[("f", "stored")])));
    let mut broken = view.clone();
    broken.snapshot.as_mut().unwrap().source = Arc::new(Down);
    let command = Command { views: vec![broken], ..probe.command(": >ran") };
    assert!(probe.spawn(command, Probe::PATIENCE).await.is_err());
    assert_eq!(probe.get("ran").await, Err(SandboxError::NotFound));
    assert_eq!(probe.sh_with(&[view], "cat m/f").await, "stored");
}
