//! Servers of a test's own. Each runs under bubblewrap, and ends when its input is closed.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::World;

struct Boxed {
    child: Child,
    /// The first process inside.
    pid: String,
}

impl Boxed {
    /// Returns once `script` has succeeded, or `None` if it fails.
    fn start(options: &[&str], script: &str) -> Option<Self> {
        let script = format!("{script} || exit; exec 4<&0; read -r _ <&4 & echo up; wait $!");
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec bwrap "$@" 3>&1"#, "sh", "--info-fd", "3", "--as-pid-1"]);
        command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc"]).args(options);
        command.args(["--proc", "/proc", "--chdir", "/", "/bin/sh", "-c", &script]);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut boxed = Self { child, pid: String::new() };
        for line in BufReader::new(boxed.child.stdout.take().unwrap()).lines().map(Result::unwrap) {
            if let Some(pid) = line.trim().strip_prefix("\"child-pid\": ") {
                boxed.pid = pid.trim_end_matches(',').to_owned();
            } else if line == "up" {
                return Some(boxed);
            }
        }
        None
    }
}

impl Drop for Boxed {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.child.wait();
    }
}

/// A machine with its own root folder and processes, which the world's configuration names.
pub(crate) struct FarSide {
    boxed: Option<Boxed>,
    root: PathBuf,
}

impl FarSide {
    pub(crate) fn start(world: &World, more_configuration: &str) -> Self {
        let root = world.path("far");
        for name in ["tmp", "var/tmp"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        for name in ["bin", "sbin", "lib", "lib64"] {
            symlink(format!("usr/{name}"), root.join(name)).unwrap();
        }
        let shown = "--uid 0 --gid 0 --ro-bind /usr /usr --tmpfs /dev --dev-bind /dev/null /dev/null \
            --dev-bind /dev/urandom /dev/urandom --symlink /proc/self/fd /dev/fd \
            --ro-bind-try /etc/alternatives /etc/alternatives";
        let mut options = vec!["--bind", root.to_str().unwrap(), "/"];
        options.extend(shown.split_whitespace());
        let boxed = Boxed::start(&options, "true").expect("bubblewrap starts");
        let enter = "env -i PATH=/usr/bin:/bin nsenter -U -m -p --preserve-credentials -t";
        let exec: Vec<_> = enter.split(' ').chain([&*boxed.pid]).collect();
        world.configure(&format!("[sandbox]\nexec = {}\n{more_configuration}", json!(exec)));
        Self { boxed: Some(boxed), root }
    }

    /// Where a far-side path is on this side.
    pub(crate) fn host(&self, path: &str) -> PathBuf {
        self.root.join(&path[1..])
    }
}

impl Drop for FarSide {
    fn drop(&mut self) {
        self.boxed = None;
        // Mount points are read-only, which an ordinary user must undo to clear up.
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.root).status();
    }
}

/// A Postgres cluster with its data and socket in `folder`. Its user is `owner`, with a password.
pub(crate) struct OwnPostgres {
    _boxed: Boxed,
    pub(crate) port: u16,
}

impl OwnPostgres {
    pub(crate) fn start(folder: &Path, password: &str) -> Self {
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("password"), password).unwrap();
        // Postgres does not run as root, and wants its user to have a name.
        fs::write(folder.join("users"), "owner:x:1000:1000::/:/bin/sh\n").unwrap();
        let (folder, users) = (folder.display(), folder.join("users"));
        let mut options: Vec<_> =
            "--uid 1000 --gid 1000 --bind / / --dev /dev".split(' ').collect();
        options.extend(["--ro-bind", users.to_str().unwrap(), "/etc/passwd"]);
        let create = "initdb -N -D data -A scram-sha-256 --pwfile password --locale C -E UTF8";
        // Another process may take the port first.
        let mut tries = (0..5).filter_map(|_| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let script = format!(
                "cd {folder} && {{ [ -d data ] || {create}; }} >/dev/null && pg_ctl -s -t 300 -D data \
                 -l log -o '-F -h 127.0.0.1 -p {port} -k {folder}' start >/dev/null"
            );
            Some(Self { _boxed: Boxed::start(&options, &script)?, port })
        });
        tries.next().expect("Postgres starts")
    }
}
