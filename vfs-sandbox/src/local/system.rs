//! The parts of the host's system that a sandbox shows. `/etc` holds secrets, so it is shown by a
//! list of what programs need.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The user and the group that commands run as.
pub(super) const AGENT_ID: &str = "1000";
pub(super) const HOST_NAME: &str = "sandbox";

const FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ca-certificates/extracted",
    "/etc/crypto-policies",
    "/etc/fonts",
    "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/certs",
    "/etc/ssl/certs",
    "/etc/terminfo",
    "/etc/texmf",
];

/// Where hosts keep their own settings and applications, among the system's programs.
const PRIVATE_FOLDERS: &[&str] = &["/usr/local/etc", "/usr/src"];

/// Folders in `/etc` whose names end in a version.
const VERSIONED_FOLDERS: &[&str] = &["java", "ImageMagick-", "libreoffice"];

/// These are copied, since every mount makes each command start later.
const FILES: &[&str] = &[
    "/etc/debian_version",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/timezone",
];

/// The host's system folders.
#[derive(Debug, Default)]
pub(super) struct System {
    pub(super) folders: Vec<PathBuf>,
    /// Those that are symlinks, such as `/bin`, with their targets.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
    /// Folders in those that are hidden unless the host asks for them.
    pub(super) private: Vec<PathBuf>,
}

pub(super) static SYSTEM: LazyLock<System> = LazyLock::new(|| {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        VERSIONED_FOLDERS.iter().any(|stem| entry.file_name().to_string_lossy().starts_with(stem))
    });
    let mut system = System::default();
    for path in FOLDERS.iter().map(PathBuf::from).chain(versioned.map(|entry| entry.path())) {
        match path.read_link() {
            Ok(target) => system.links.push((path, target)),
            Err(_) if path.is_dir() => system.folders.push(path),
            Err(_) => {}
        }
    }
    let private = PRIVATE_FOLDERS.iter().filter_map(|folder| fs::canonicalize(folder).ok());
    system.private = private.filter(|folder| folder.is_dir()).collect();
    system
});

/// Fills the folder that a sandbox sees as `/` with the system's links and small files.
pub(super) fn furnish(root: &Path, network: bool) -> io::Result<()> {
    let place = |path: &Path| {
        let place = root.join(path.strip_prefix("/").unwrap_or(path));
        place.parent().map_or(Ok(()), fs::create_dir_all).map(|()| place)
    };
    for (link, target) in &SYSTEM.links {
        symlink(target, place(link)?)?;
    }
    let users = format!(
        "agent:x:{AGENT_ID}:{AGENT_ID}::/home/agent:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"
    );
    let generated = [
        ("/etc/passwd", users),
        ("/etc/group", format!("agent:x:{AGENT_ID}:\nnogroup:x:65534:\n")),
        ("/etc/hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost\n")),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".to_owned()),
    ];
    for (path, text) in generated {
        fs::write(place(Path::new(path))?, text)?;
    }
    let for_network: &[&str] = if network { &["/etc/resolv.conf"] } else { &[] };
    for path in FILES.iter().chain(for_network).map(Path::new) {
        if let Ok(bytes) = fs::read(path) {
            fs::write(place(path)?, bytes)?;
        }
    }
    Ok(())
}
