//! The Postgres store for vfs-core.
