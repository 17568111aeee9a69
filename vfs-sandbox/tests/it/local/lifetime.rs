//! When processes and temporary folders come and go.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::{Pid, Signal};
use vfs_core::conformance::sandbox::Probe;
use vfs_core::sandbox::{JobState, SandboxError};

use super::{Host, children, sandbox_in};

/// Leaves a process that holds a lock on `lock`, and a folder that its owner cannot enter.
const LINGER: &str = "exec 9>lock; flock 9; setsid sleep 600 &
    mkdir -p ~/cache/a && chmod 0 ~/cache/a ~/cache && : >started";

fn is_lingering(host: &Host) -> bool {
    fs::File::open(host.path("workspace/lock")).unwrap().try_lock().is_err()
}

async fn await_nothing_left(host: &Host) {
    Probe::until("all is gone", || async { !is_lingering(host) && host.scratch().is_empty() })
        .await;
}

/// Process 1 of the sandbox with this name, which this process started.
fn first_process(instance: &str) -> Pid {
    let read =
        |path: PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let children_of = |pid: &str| -> Vec<String> {
        let threads = children(format!("/proc/{pid}/task").as_ref());
        let lists = threads.into_iter().map(|thread| read(thread.join("children")));
        lists.collect::<String>().split_whitespace().map(str::to_owned).collect()
    };
    let bubblewrap = children_of("self").into_iter().find(|pid| {
        let line = read(format!("/proc/{pid}/cmdline").into());
        line.contains(instance) && line.contains("--as-pid-1")
    });
    Pid::from_raw(children_of(&bubblewrap.unwrap())[0].parse().unwrap()).unwrap()
}

#[tokio::test]
async fn work_in_the_workspace_starts_and_creates_nothing() {
    let host = Host::new();
    let probe = host.probe();
    probe.check_mounts(&["/skills", "/tmp/m", "a/m"].map(|path| probe.path(path))).await.unwrap();
    probe.put("f", "x", None).await.unwrap();
    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["f=x"]);
    assert_eq!(probe.instance(), None);
    assert_eq!(children(&host.path("temporary")), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn closing_leaves_nothing() {
    let host = Host::new();
    let probe = host.probe();
    probe.sh(LINGER).await;
    let job = probe.start(probe.command("sleep 600")).await;
    assert!(is_lingering(&host) && host.scratch().len() == 1);
    probe.close().await.unwrap();
    assert!(!is_lingering(&host) && host.scratch().is_empty());
    assert_eq!(probe.collect(&job, 0, Probe::PATIENCE).await.unwrap().state, JobState::Stopped);
}

#[tokio::test]
async fn dropping_leaves_nothing() {
    let host = Host::new();
    let (with_shell, without) = (host.probe(), host.probe());
    with_shell.sh(LINGER).await;
    without.put("/tmp/f", "", None).await.unwrap();
    assert!(is_lingering(&host) && host.scratch().len() == 2);
    drop((with_shell, without));
    await_nothing_left(&host).await;
}

#[tokio::test]
async fn the_death_of_the_harness_leaves_nothing() {
    const HARNESS: &str = "VFS_TEST_HARNESS_FOLDER";
    if let Some(folder) = std::env::var_os(HARNESS) {
        Probe::new(sandbox_in(folder.as_ref())).sh(&format!("{LINGER}; sleep 600")).await;
        return;
    }
    let host = Host::new();
    let mut harness = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("local::lifetime::the_death_of_the_harness_leaves_nothing")
        .env(HARNESS, host.0.path())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    host.probe().await_file("started").await;
    assert!(is_lingering(&host) && host.scratch().len() == 1);
    harness.kill().await.unwrap();
    await_nothing_left(&host).await;
}

#[tokio::test]
async fn a_dead_sandbox_loses_its_command_and_is_replaced() {
    let host = Host::new();
    let probe = host.probe();
    let job = probe.start(probe.command(": >/tmp/f; : >started; sleep 600")).await;
    probe.await_file("started").await;
    for is_running_a_command in [true, false] {
        let instance = probe.instance().unwrap();
        rustix::process::kill_process(first_process(&instance), Signal::KILL).unwrap();
        if is_running_a_command {
            let outcome = probe.collect(&job, 0, Probe::PATIENCE).await;
            assert!(matches!(outcome, Err(SandboxError::Lost(_))), "{outcome:?}");
            assert_eq!(probe.instance().unwrap(), instance);
        }
        assert_eq!(probe.sh("ls /tmp .").await, ".:\nstarted\n\n/tmp:\n");
        assert_ne!(probe.instance().unwrap(), instance);
    }
    Probe::until("the old folders are gone", || async { host.scratch().len() == 1 }).await;
}

#[tokio::test]
async fn a_command_that_kills_its_helpers_does_not_end_the_sandbox() {
    let host = Host::new();
    let probe = host.probe();
    probe.sh(": >/tmp/kept").await;
    let waiting_slots = "until set -- $(tr ' ' '\\n' </proc/1/task/1/children | grep -vx $PPID)
        [ $# != 0 ]; do sleep 0.05; done; kill -9 $@";
    let supervisor = "kill -INT 1; kill -HUP 1; kill 1; kill -9 1";
    for text in ["kill 0", supervisor, waiting_slots, "kill -9 $PPID; sleep 600"] {
        assert!(matches!(probe.run(probe.command(text)).await.state, JobState::Exited(_)));
        assert_eq!(probe.sh("ls /tmp").await, "kept\n", "{text}");
    }
}

#[tokio::test]
async fn folders_that_the_host_replaced_or_cleaned_are_followed() {
    let host = Host::new();
    let probe = host.probe();
    probe.sh(": >old").await;
    fs::remove_dir_all(host.path("workspace")).unwrap();
    host.write("workspace/new", "");
    assert_eq!(probe.sh("ls").await, "new\n");
    fs::remove_dir_all(
        host.scratch().iter().find(|it| it.ends_with(probe.instance().unwrap())).unwrap(),
    )
    .unwrap();
    assert_eq!(probe.sh(": >/tmp/f; ls /tmp").await, "f\n");
}

#[tokio::test]
async fn a_job_id_runs_once() {
    let host = Host::new();
    let probe = host.probe();
    let command = probe.command("echo x >>f; cat f");
    let reports = tokio::join!(probe.run(command.clone()), probe.run(command));
    assert_eq!(reports.0, reports.1);
    assert_eq!(host.read("workspace/f"), "x\n");
}

#[tokio::test]
async fn a_check_says_how_to_allow_namespaces() {
    let host = Host::new();
    host.sandbox().check().await.unwrap();
    // Commands may make no namespaces, so bubblewrap fails there as it does on such a host.
    let printed = host.probe().sh("bwrap --unshare-user --bind / / true || :").await;
    host.write("message", &printed);
    let script = format!("#!/bin/sh\ncat {} >&2; exit 1", host.path("message").display());
    let writer = std::process::Command::new("sh")
        .args(["-c", r#"printf %s "$1" >bwrap && chmod +x bwrap"#, "sh", &script])
        .current_dir(host.0.path())
        .status();
    assert!(writer.unwrap().success());
    let error = host.sandbox().bubblewrap(host.path("bwrap")).check().await.unwrap_err();
    assert!(error.to_string().contains("user.max_user_namespaces"), "{error}");
}
