//! The host folder behind a sandbox's `/`, `/tmp` and home, and the process that removes it.

use std::fs::{self, DirBuilder};
use std::io::{self, PipeWriter};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use parking_lot::Mutex;
use vfs_core::VPath;

use super::layout::{Layout, Source};
use super::system;

/// Waits for its input to close, which happens however the harness ends. Commands may have left
/// folders that their owner cannot enter or change.
const JANITOR: &str = r#"trap '' HUP INT TERM
read -r _
rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }"#;

#[derive(Debug)]
pub(super) struct Scratch {
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// The janitor and its input.
    janitor: Mutex<Option<(Child, PipeWriter)>>,
}

impl Scratch {
    pub(super) fn create(parent: &Path, layout: &Layout, network: bool) -> io::Result<Self> {
        claim(parent)?;
        let name = format!("{:.16}", uuid::Uuid::new_v4().simple().to_string());
        let path = parent.join(&name);
        let (input, lease) = io::pipe()?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR, "vfs-janitor"])
            .arg(&path)
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let scratch = Self { name, path, janitor: Mutex::new(Some((janitor, lease))) };
        system::furnish(&scratch.folder(&VPath::root()), network)?;
        for bind in &layout.binds {
            if matches!(bind.source, Source::Scratch) {
                fs::create_dir_all(scratch.folder(&bind.at))?;
            }
            let Some(parent) = bind.at.parent() else { continue };
            let (holder, _) = layout.locate(&parent);
            if let (Source::Scratch, Some(rest)) =
                (&holder.source, bind.at.strip_prefix(&holder.at))
            {
                fs::create_dir_all(scratch.folder(&holder.at).join(rest))?;
            }
        }
        Ok(scratch)
    }

    /// The host folder that shows at the path of one of the layout's scratch binds.
    pub(super) fn folder(&self, at: &VPath) -> PathBuf {
        self.path.join(at.file_name().unwrap_or("root"))
    }

    /// A descriptor that keeps the folder in being while it is open.
    #[cfg(target_os = "linux")]
    pub(super) fn lease(&self) -> io::Result<PipeWriter> {
        let janitor = self.janitor.lock();
        janitor.as_ref().ok_or_else(|| io::Error::other("it was closed"))?.1.try_clone()
    }

    /// Removes the folder once every lease has ended, and waits for that.
    pub(super) fn remove(&self) {
        let janitor = self.janitor.lock().take();
        if let Some((mut janitor, lease)) = janitor {
            drop(lease);
            let _ = janitor.wait();
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some((janitor, _)) = self.janitor.get_mut().take() {
            reap(janitor);
        }
    }
}

/// Collects a process that is about to end, without waiting for it here.
pub(super) fn reap(mut child: Child) {
    let _ = std::thread::Builder::new().spawn(move || child.wait());
}

/// Makes sure that a folder with a predictable name exists and is this user's alone.
fn claim(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    let is_mine = found.uid() == rustix::process::geteuid().as_raw();
    if found.is_dir() && is_mine && found.mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::Error::other("it is not a folder that only this user can open. Remove it"))
    }
}
