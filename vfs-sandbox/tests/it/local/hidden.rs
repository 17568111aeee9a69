//! Host folders that must not show.

use std::os::unix::fs::symlink;

use vfs_core::conformance::sandbox::Probe;
use vfs_core::sandbox::Change;
use vfs_sandbox::LocalSandbox;

use super::{Host, assert_all_fail, assert_refused};

#[tokio::test]
async fn a_folder_in_the_workspace_stays_hidden_and_in_place() {
    let host = Host::new();
    host.write("workspace/a/b/store/db", "secret");
    let probe = Probe::new(host.sandbox().hide(host.path("workspace/a/b/store")).unwrap());
    assert_eq!(probe.sh("find . -type f; : >a/b/beside; rm a/b/beside").await, "");
    host.write("workspace/a/b/store/db-wal", "secret");

    assert_eq!(probe.list(".", |_| {}).await.unwrap(), ["a/", "a/b/", "a/b/store/"]);
    assert_refused(probe.get("a/b/store/db").await, "hidden");
    assert_refused(probe.list("a/b/store", |_| {}).await, "hidden");
    assert_refused(probe.put("a/b/store/new", "", None).await, "hidden");
    for path in ["a", "a/b", "a/b/store"] {
        for change in [Change::Remove(None), Change::Rename(probe.path("x"))] {
            assert_refused(probe.change(path, change).await, "fixed");
        }
    }
    let texts = ["grep -r secret .", ": >a/b/store/new", "rm -rf a", "mv -T a x", "mv -T a/b a/x"];
    assert_all_fail(&probe, &[], &texts).await;
    assert_eq!(host.read("workspace/a/b/store/db"), "secret");
}

#[tokio::test]
async fn a_folder_that_the_host_makes_later_or_anew_is_hidden() {
    let host = Host::new();
    let folder = host.path("workspace/config");
    let probe = Probe::new(host.sandbox().hide(&folder).unwrap());
    assert_all_fail(&probe, &[], &["mkdir -p config && : >config/planted"]).await;
    for _ in 0..2 {
        host.write("workspace/config/vfs.toml", "secret");
        assert_eq!(probe.sh("find . -type f").await, "");
        assert_refused(probe.get("config/vfs.toml").await, "hidden");
        std::fs::remove_dir_all(&folder).unwrap();
    }
}

#[tokio::test]
async fn a_folder_is_hidden_in_a_read_only_folder_under_any_name() {
    let host = Host::new();
    host.write("tools/store/db", "secret");
    host.write("tools/cc", "compiler");
    symlink("tools", host.path("alias")).unwrap();
    let sandbox = host.sandbox().hide(host.path("tools/store")).unwrap();
    let probe = Probe::new(sandbox.read_only(host.path("alias")));
    let alias = host.path("alias").to_str().unwrap().to_owned();
    assert_eq!(probe.list(&alias, |_| {}).await.unwrap(), ["cc=compiler", "store/"]);
    assert_eq!(probe.sh(&format!("cd {alias}; find . -type f")).await, "./cc\n");
}

#[tokio::test]
async fn what_cannot_be_hidden_is_an_error() {
    let host = Host::new();
    host.write("elsewhere/db", "");
    symlink(host.path("elsewhere"), host.path("workspace/link")).unwrap();
    assert_refused(host.sandbox().hide(host.path("workspace")), "workspace itself");
    assert_refused(host.sandbox().hide(host.path("workspace/link")), "symbolic link");
    assert_refused(host.sandbox().hide(host.path("elsewhere/db")), "not a folder");
    host.sandbox().hide(host.0.path()).unwrap().check().await.unwrap();
}

#[tokio::test]
async fn one_sandbox_never_sees_the_temporary_files_of_another() {
    let host = Host::new();
    let first = host.probe();
    first.put("/tmp/private", "secret", None).await.unwrap();
    let above = LocalSandbox::new(host.0.path()).unwrap().temporary_folder(host.path("temporary"));
    let second = Probe::new(above);
    assert_eq!(second.sh("find . /tmp -type f").await, "");
    assert!(second.list(".", |_| {}).await.unwrap().iter().all(|entry| entry.ends_with('/')));
}
