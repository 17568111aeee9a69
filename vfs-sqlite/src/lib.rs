//! The embedded SQLite store for vfs-core.
