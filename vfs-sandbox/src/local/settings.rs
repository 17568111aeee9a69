//! What the host chose for one sandbox.

use std::path::{Path, PathBuf};

use vfs_core::sandbox::SandboxError;

#[derive(Debug, Clone)]
pub(super) struct Settings {
    /// Canonical.
    pub(super) workspace: PathBuf,
    pub(super) network: bool,
    pub(super) read_only: Vec<PathBuf>,
    pub(super) variables: Vec<(String, String)>,
    /// Canonical as far as they exist.
    pub(super) hidden: Vec<PathBuf>,
    pub(super) bubblewrap: Option<PathBuf>,
    pub(super) temporary: PathBuf,
}

impl Settings {
    pub(super) fn new(workspace: &Path) -> Result<Self, SandboxError> {
        Ok(Self {
            workspace: existing_folder(workspace, "the workspace")?,
            network: false,
            read_only: Vec::new(),
            variables: Vec::new(),
            hidden: Vec::new(),
            bubblewrap: None,
            temporary: PathBuf::from("/tmp"),
        })
    }

    /// The real place of a folder that is to be hidden, if hiding it there would hold.
    pub(super) fn hideable(&self, folder: &Path) -> Result<PathBuf, SandboxError> {
        let refuse = |why: &dyn std::fmt::Display| {
            SandboxError::Refused(format!("{} cannot be hidden: {why}", folder.display()))
        };
        let absolute = std::path::absolute(folder).map_err(|error| refuse(&error))?;
        let mut real = PathBuf::new();
        for part in absolute.components() {
            let is_in_workspace = real.starts_with(&self.workspace);
            real.push(part);
            if is_in_workspace && real.is_symlink() {
                return Err(refuse(&format_args!(
                    "a command could point the symbolic link {} elsewhere. Name the folder by its \
                     real path, or choose another workspace",
                    real.display()
                )));
            }
            real = real.canonicalize().unwrap_or(real);
        }
        if real == self.workspace {
            return Err(refuse(
                &"it is the workspace itself. Move the store or the configuration into a folder \
                  of its own",
            ));
        }
        if real.exists() && !real.is_dir() {
            return Err(refuse(&"it is not a folder"));
        }
        Ok(real)
    }

    /// The folder that holds the scratch folders of all this user's sandboxes.
    pub(super) fn scratch_parent(&self) -> Result<PathBuf, SandboxError> {
        let user = rustix::process::geteuid().as_raw();
        Ok(existing_folder(&self.temporary, "the temporary folder")?.join(format!("vfs-{user}")))
    }
}

/// The canonical path of a folder that plays this role.
pub(super) fn existing_folder(path: &Path, role: &str) -> Result<PathBuf, SandboxError> {
    let why = match path.canonicalize() {
        Ok(real) if real.is_dir() => return Ok(real),
        Ok(_) => "it is not a folder".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(SandboxError::Refused(format!("{} cannot be {role}: {why}", path.display())))
}
