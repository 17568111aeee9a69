//! Each command's own view of the mounts.

use vfs_core::conformance::sandbox::{Probe, Stored};
use vfs_core::sandbox::{Command, JobState, MARKER_TEXT};

use super::{Host, assert_all_fail, assert_refused, children};

const PREFIXES: [&str; 5] =
    ["/skills", "/srv/a/m", "/workspace/a/b/m", "/tmp/a/m", "/home/agent/a/m"];

#[tokio::test]
async fn nothing_can_be_written_under_or_in_place_of_a_mount() {
    let host = Host::new();
    let probe = host.probe();
    let stored = Stored::new(&[("f", "stored")]);
    for stored in [None, Some(&stored)] {
        let views = PREFIXES.map(|prefix| probe.view(prefix, stored));
        for at in PREFIXES {
            let texts = [
                format!("mkdir -p {at} && echo x >>{at}/f"),
                format!("mkdir {at}/d"),
                format!("chmod 777 {at}"),
                format!("ln {at}/f /tmp/link"),
                format!("rm -rf {at}"),
                format!("mv -T {at} {at}2"),
                format!("cd {at}/.. && mv -T $PWD ${{PWD}}2"),
                format!("cd {at}/../.. && mv -T $PWD ${{PWD}}2"),
                format!("umount {at}"),
                format!("mount -o remount,bind,rw {at}"),
            ];
            assert_all_fail(&probe, &views, &texts.each_ref().map(String::as_str)).await;
            if stored.is_some() {
                assert_eq!(probe.sh_with(&views, &format!("cat {at}/f")).await, "stored");
            }
        }
    }
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["a/", "a/b/", "a/b/m/"]);
}

#[tokio::test]
async fn parallel_and_background_commands_never_see_anothers_files() {
    let host = Host::new();
    let probe = host.probe();
    let stored = Stored::new(&[("note", "private\n".repeat(10_000))]);
    let with = |stored, text| Command {
        views: vec![probe.view("/memories", stored)],
        ..probe.command(text)
    };
    let search =
        "until [ -s /tmp/pid ]; do sleep 0.05; done; p=/proc/$(cat /tmp/pid); [ -d $p ] || exit
        cat /memories/note $p/root/memories/note $p/cwd/note $p/fd/7 /proc/*/root/shell/*/note \
            2>/dev/null; grep -rl '^private' /memories /var /run /tmp ~; echo searched";
    let earlier = probe.start(with(None, search)).await;
    let holder = "cd /memories; exec 7<note; cat note note note; echo $$ >/tmp/pid; sleep 600";
    let holder = probe.start(with(Some(&stored), holder)).await;

    let earlier = probe.collect(&earlier, 0, Probe::PATIENCE).await.unwrap();
    for report in [earlier, probe.run(with(None, search)).await] {
        assert_eq!(Probe::output(&report), "searched\n");
    }
    let saved = probe.collect(&holder, 0, Default::default()).await.unwrap().stdout.saved_at;
    assert!(probe.get(saved.unwrap().as_str()).await.unwrap().starts_with(b"private\n"));
}

#[tokio::test]
async fn a_background_job_keeps_its_copy_which_is_collected_afterwards() {
    let host = Host::new();
    let probe = host.probe();
    let views = |content: &str| [probe.view("/skills", Some(&Stored::new(&[("f", content)])))];
    let late = "(until [ -e go ]; do sleep 0.05; done; cat /skills/f >seen; : >done) &";
    probe.sh_with(&views("first"), late).await;
    for content in ["second", "third", "fourth"] {
        assert_eq!(probe.sh_with(&views(content), "cat /skills/f").await, content);
    }
    let await_copies = |count| {
        let (host, probe, views) = (&host, &probe, &views);
        Probe::until("old copies are collected", move || async move {
            probe.sh_with(&views("fourth"), "").await;
            let folders = children(&host.scratch()[0].join("shell"));
            folders.iter().filter(|folder| folder.join("f").exists()).count() == count
        })
    };
    await_copies(2).await;
    probe.put("go", "", None).await.unwrap();
    probe.await_file("done").await;
    assert_eq!(host.read("workspace/seen"), "first");
    await_copies(1).await;
}

#[tokio::test]
async fn git_sees_nothing_of_a_mount() {
    let host = Host::new();
    let probe = host.probe();
    let git = "git() { command git -c user.name=alice -c user.email=alice@localhost \"$@\"; }";
    probe.sh(&format!("{git}; git init -q; : >f; git add f; git commit -qm one")).await;
    let stored = Stored::new(&[("note", "x"), (".gitignore", "!*"), ("d/.gitignore", "!*")]);
    for stored in [None, Some(&stored)] {
        let text = format!(
            "set -e; {git}; git status --porcelain; git add -A; git diff --cached --name-only
             : >new; git stash -qu; git clean -fd; cat .claude/memory/.gitignore"
        );
        assert_eq!(
            probe.sh_with(&[probe.view(".claude/memory", stored)], &text).await,
            MARKER_TEXT
        );
    }
}

#[tokio::test]
async fn outside_the_workspace_a_snapshot_is_exactly_its_files() {
    let host = Host::new();
    let probe = host.probe();
    let large = "x".repeat(3 << 20);
    let stored =
        Stored::new(&[(".gitignore", "own\n"), ("a", &large), ("b", &large), ("c", &large)]);
    let views = [probe.view("/skills", Some(&stored)), probe.view("/bare", None)];
    let text = "cd /skills; ls -A; cat .gitignore; cat ? | wc -c; cp a /tmp; echo more >>/tmp/a";
    assert_eq!(probe.sh_with(&views, text).await, ".gitignore\na\nb\nc\nown\n9437184\n");
    assert_eq!(stored.fetched(), [".gitignore", "a", "b", "c"]);
}

#[tokio::test]
async fn a_mount_point_that_the_host_replaced_is_covered_again() {
    let host = Host::new();
    let probe = host.probe();
    let views = [probe.view("m", None)];
    for _ in 0..5 {
        probe.sh_with(&views, "sleep 0.05").await;
        std::fs::remove_dir(host.path("workspace/m")).unwrap();
        // A slot that is just starting may get there first.
        std::fs::create_dir_all(host.path("workspace/m")).unwrap();
        let report = probe.run(Command { views: views.to_vec(), ..probe.command(": >m/f") }).await;
        assert_eq!(report.state, JobState::Exited(1));
    }
}

#[tokio::test]
async fn a_mount_that_would_cover_something_is_refused_before_any_command() {
    let host = Host::new();
    host.write("workspace/notes/a.md", "mine");
    std::os::unix::fs::symlink("notes", host.path("workspace/link")).unwrap();
    let probe = host.probe();
    for (prefix, naming) in [
        ("notes", "vfs import"),
        ("link/m", "vfs import"),
        ("/usr/bin", "vfs import"),
        ("/usr/no-such-folder", "read-only"),
        ("/home", "another prefix"),
        ("/proc/m", "/proc"),
    ] {
        assert_refused(probe.check_mounts(&[probe.path(prefix)]).await, naming);
    }
    assert_eq!(probe.instance(), None);
}
