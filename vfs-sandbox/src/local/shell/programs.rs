//! The programs that commands need, and what to say when they fail.

use std::path::{Path, PathBuf};

use vfs_core::sandbox::SandboxError;

use crate::local::settings::Settings;

/// Where programs are looked for, on the host and by commands.
pub(super) const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) fn bubblewrap(settings: &Settings) -> Result<PathBuf, SandboxError> {
    let found = settings.bubblewrap.clone().or_else(|| find("bwrap"));
    found.and_then(|path| path.canonicalize().ok()).ok_or_else(|| missing("bubblewrap"))
}

pub(super) fn bash() -> Result<PathBuf, SandboxError> {
    find("bash").ok_or_else(|| missing("bash"))
}

/// Explains what bubblewrap printed when it failed.
pub(super) fn failure(printed: &str) -> SandboxError {
    let printed = printed.trim();
    let advice = if printed.contains("Unknown option") {
        "Install bubblewrap 0.8 or later"
    } else if ["namespace", "id map", "Operation not permitted"]
        .iter()
        .any(|it| printed.contains(it))
    {
        "The host must allow user namespaces, one inside another: check the sysctls \
         user.max_user_namespaces, kernel.unprivileged_userns_clone and \
         kernel.apparmor_restrict_unprivileged_userns, and a container's security profile. Or \
         configure a remote sandbox"
    } else {
        "Try again"
    };
    SandboxError::Unavailable(format!("bubblewrap failed ({printed}). {advice}"))
}

fn find(program: &str) -> Option<PathBuf> {
    PATH.split(':').map(|folder| Path::new(folder).join(program)).find(|path| path.is_file())
}

fn missing(package: &str) -> SandboxError {
    SandboxError::Refused(format!(
        "commands need {package}, which is not installed on the host. Install that package (for \
         example, `apt-get install {package}`) or configure a remote sandbox. The file tools work \
         without it"
    ))
}
