//! What the file tools do beyond the shared suite.

use std::os::unix::fs::{MetadataExt, symlink};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{CWD, RenameFlags};
use vfs_core::conformance::sandbox::Probe;
use vfs_core::sandbox::{Change, SandboxError};
use vfs_sandbox::LocalSandbox;

use super::{Host, assert_all_fail, assert_refused, children};

#[tokio::test]
async fn they_see_what_the_shell_sees() {
    let host = Host::new();
    let probe = host.probe();
    for path in ["/tmp/a", "/home/agent/a", "/workspace/a"] {
        probe.put(path, "tool ", None).await.unwrap();
        probe.sh(&format!("printf shell >>{path}")).await;
        assert_eq!(probe.get(path).await.unwrap(), "tool shell");
    }
    for folder in ["/", "/etc", "/home", "/home/agent", "/tmp", "/usr", "/var"] {
        let listed = probe.list(folder, |walk| walk.depth = 1).await.unwrap();
        let names = listed.iter().map(|entry| entry.split(['/', '@', '=']).next().unwrap());
        let shell = probe.sh(&format!("LC_ALL=C ls -A {folder}")).await;
        assert_eq!(names.collect::<Vec<_>>(), shell.lines().collect::<Vec<_>>(), "{folder}");
    }
    let all = probe.list("/", |walk| walk.skip = vec![probe.path("/usr"), probe.path("/etc")]);
    let all = all.await.unwrap();
    assert!(["home/agent/a=tool shell", "proc/"].iter().all(|it| all.contains(&it.to_string())));
    assert_eq!(probe.get("/etc/passwd").await.unwrap(), probe.sh("cat /etc/passwd").await);
    assert_refused(probe.get("/proc/self/environ").await, "shell");
    assert_refused(probe.get("/dev/zero").await, "shell");
}

#[tokio::test]
async fn they_work_without_bubblewrap_and_commands_say_what_they_need() {
    let host = Host::new();
    let sandbox = host.sandbox().bubblewrap(host.path("missing"));
    assert_refused(sandbox.check().await, "apt-get install bubblewrap");
    let probe = Probe::new(sandbox);
    for path in ["a", "/tmp/a"] {
        probe.put(path, "x", None).await.unwrap();
        assert_eq!(probe.get(path).await.unwrap(), "x");
    }
    assert_refused(probe.spawn(probe.command(": >ran"), Probe::PATIENCE).await, "bubblewrap");
    assert!(!host.path("workspace/ran").exists());
}

#[tokio::test]
async fn only_the_workspace_tmp_and_home_are_writable() {
    let host = Host::new();
    host.write("tools/bin/cc", "compiler");
    let tools = host.path("tools").to_str().unwrap().to_owned();
    let probe = Probe::new(host.sandbox().read_only(&tools));
    let compiler = format!("{tools}/bin/cc");
    assert_eq!(probe.get(&compiler).await.unwrap(), "compiler");
    assert_eq!(probe.sh(&format!("cat {compiler}")).await, "compiler");
    for folder in ["", "/etc", "/home", "/var/output", &tools] {
        assert_refused(probe.put(&format!("{folder}/new"), "x", None).await, "read-only");
        assert_all_fail(&probe, &[], &[&format!(": >{folder}/new")]).await;
    }
    assert_refused(probe.change(&compiler, Change::Remove(None)).await, "read-only");
    for path in ["/workspace", "/tmp", &tools, host.0.path().to_str().unwrap()] {
        assert_refused(probe.change(path, Change::Remove(None)).await, "fixed");
        assert_all_fail(&probe, &[], &[&format!("mv -T {path} /tmp/moved")]).await;
    }
}

#[tokio::test]
async fn bad_settings_are_named() {
    let host = Host::new();
    host.write("file", "");
    assert_refused(LocalSandbox::new(host.path("missing")), "missing");
    assert_refused(LocalSandbox::new(host.path("file")), "not a folder");
    assert_refused(host.sandbox().read_only(host.path("missing")).check().await, "missing");
    assert_refused(host.sandbox().read_only("/").check().await, "of its own");
    assert_refused(host.sandbox().env("A", "b\0--bind").check().await, "NUL");
}

#[tokio::test]
async fn a_process_that_swaps_symlinks_cannot_lead_them_out() {
    let host = Host::new();
    host.write("outside/f", "secret");
    host.write("workspace/d/f", "inside");
    symlink(host.path("outside"), host.path("workspace/link")).unwrap();
    let done = Arc::new(AtomicBool::new(false));
    let swapper = std::thread::spawn({
        let (done, a, b) = (done.clone(), host.path("workspace/d"), host.path("workspace/link"));
        move || {
            while !done.load(Ordering::Relaxed)
                && rustix::fs::renameat_with(CWD, &a, CWD, &b, RenameFlags::EXCHANGE).is_ok()
            {
                std::thread::sleep(std::time::Duration::from_micros(20));
            }
        }
    });
    let probe = host.probe();
    let (mut read, mut reported) = (0, 0);
    while read < 300 || reported < 300 {
        match probe.get("d/f").await {
            Ok(bytes) if bytes == "inside" => read += 1,
            Err(SandboxError::Symlink { .. } | SandboxError::NotDirectory(_)) => reported += 1,
            other => panic!("{other:?}"),
        }
        let _ = probe.put("d/new", "x", None).await;
        let _ = probe.change("d/new", Change::Remove(None)).await;
        assert_eq!(children(&host.path("outside")), [host.path("outside/f")]);
    }
    done.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
}

#[tokio::test]
async fn a_put_keeps_the_owner_and_respects_a_read_only_file() {
    let host = Host::new();
    let (probe, file) = (host.probe(), host.path("workspace/f"));
    host.write("workspace/f", "old");
    if rustix::process::geteuid().is_root() {
        std::os::unix::fs::chown(&file, Some(1234), Some(5678)).unwrap();
    }
    let owner = || file.metadata().map(|found| (found.uid(), found.gid())).unwrap();
    let before = owner();
    probe.put("f", "new", Some(b"old")).await.unwrap();
    assert_eq!(owner(), before);

    probe.sh("printf old >locked; chmod 444 locked").await;
    assert_refused(probe.put("locked", "new", Some(b"old")).await, "chmod");
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["f=new", "locked=old"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn puts_through_two_sandboxes_never_interleave() {
    let host = Host::new();
    host.write("workspace/d/count", "0");
    let inner = LocalSandbox::new(host.path("workspace/d")).unwrap();
    let writers = [(host.probe(), "d/count"), (Probe::new(inner), "count")].map(|(probe, path)| {
        tokio::spawn(async move {
            let mut landed = 0;
            while landed < 200 {
                let old = probe.get(path).await.unwrap();
                let new = str::from_utf8(&old).unwrap().parse::<u32>().unwrap() + 1;
                landed += u32::from(probe.put(path, new.to_string(), Some(&old)).await.is_ok());
            }
        })
    });
    for writer in writers {
        writer.await.unwrap();
    }
    assert_eq!(host.read("workspace/d/count"), "400");
}

#[tokio::test]
async fn a_tree_moves_between_filesystems_whole_or_not_at_all() {
    let (host, other) = (Host::new(), tempfile::tempdir_in("/dev/shm").unwrap());
    let device = |path: &std::path::Path| path.metadata().unwrap().dev();
    assert_ne!(device(host.0.path()), device(other.path()));
    let probe = Probe::new(host.sandbox().temporary_folder(&other));
    probe.sh("mkdir -p t/d odd; printf x >t/d/f; chmod 750 t/d/f; ln -s d t/l; mkfifo odd/p").await;

    probe.change("t", Change::Rename(probe.path("/tmp/t"))).await.unwrap();
    assert_refused(probe.change("odd", Change::Rename(probe.path("/tmp/odd"))).await, "pipe");
    assert_eq!(probe.list("/tmp", |_| {}).await.unwrap(), ["t/", "t/d/", "t/d/f=x", "t/l@"]);
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["odd/", "odd/p|"]);
    assert_eq!(probe.sh("stat -c %a /tmp/t/d/f").await, "750\n");
    probe.close().await.unwrap();
}
