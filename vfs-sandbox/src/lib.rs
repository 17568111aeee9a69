//! Local (bubblewrap) and remote sandboxes for vfs-core.
