//! The local sandbox, on the real bubblewrap.

mod files;
mod hidden;
mod isolation;
mod lifetime;
mod mounts;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use vfs_core::conformance::sandbox::Probe;
use vfs_core::sandbox::{Command, JobState, SandboxError, View};
use vfs_sandbox::LocalSandbox;

mod conformance {
    async fn fresh() -> (super::LocalSandbox, super::Host) {
        let host = super::Host::new();
        (host.sandbox(), host)
    }

    vfs_core::sandbox_conformance!(fresh);
}

/// A host folder that holds `workspace`, `temporary` and whatever else a test puts there.
struct Host(TempDir);

impl Host {
    fn new() -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        for name in ["workspace", "temporary"] {
            std::fs::create_dir(host.path(name)).unwrap();
        }
        host
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, content: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    fn sandbox(&self) -> LocalSandbox {
        sandbox_in(self.0.path())
    }

    fn probe(&self) -> Probe {
        Probe::new(self.sandbox())
    }

    /// The scratch folders of its sandboxes.
    fn scratch(&self) -> Vec<PathBuf> {
        children(&self.path("temporary")).iter().flat_map(|parent| children(parent)).collect()
    }
}

fn sandbox_in(host: &Path) -> LocalSandbox {
    LocalSandbox::new(host.join("workspace")).unwrap().temporary_folder(host.join("temporary"))
}

fn children(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Each of these commands must start, and fail.
async fn assert_all_fail(probe: &Probe, views: &[View], texts: &[&str]) {
    for text in texts {
        let report = probe.run(Command { views: views.to_vec(), ..probe.command(text) }).await;
        let failed = matches!(report.state, JobState::Exited(1..127));
        assert!(failed, "{text}: {:?} {}", report.state, Probe::output(&report));
    }
}

#[track_caller]
fn assert_refused(outcome: Result<impl Debug, SandboxError>, naming: &str) {
    let is_named = matches!(&outcome, Err(SandboxError::Refused(why)) if why.contains(naming));
    assert!(is_named, "expected a refusal that names {naming:?}: {outcome:?}");
}

/// Root runs all the other tests here again as `nobody`. Anyone else repeats only a few.
#[test]
fn everything_holds_for_an_ordinary_user() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("tests");
    // A copy made by this process could be open for writing in a child when it is run.
    let copy = std::process::Command::new("cp")
        .arg(std::env::current_exe().unwrap())
        .arg(&program)
        .status();
    assert!(copy.unwrap().success());
    // Started as `&` would start a harness, with SIGINT ignored.
    let mut tests = std::process::Command::new("sh");
    tests.args(["-c", r#"trap '' INT; exec "$@""#, "sh"]).arg(&program);
    for path in [folder.path(), &program] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    if rustix::process::geteuid().is_root() {
        tests.uid(65534).gid(65534).args(["local::", "--skip", "ordinary_user"]);
    } else {
        tests.arg("local::isolation");
    }
    let output = tests.current_dir("/").env_remove("TMPDIR").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !printed.contains(" 0 passed"), "{printed}");
}
