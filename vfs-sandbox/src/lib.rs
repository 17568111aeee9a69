//! Local (bubblewrap) and remote sandboxes for vfs-core.

#[allow(dead_code)]
mod prelude;
