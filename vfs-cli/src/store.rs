//! The store that `--store` names.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail};
use vfs_core::store::Health;
use vfs_core::{Vfs, VfsBuilder};
use vfs_postgres::PostgresStore;
use vfs_sqlite::SqliteStore;

/// Has no `Debug`, because a URL can hold a password.
pub(crate) enum Location {
    Postgres(String),
    Sqlite(PathBuf),
}

pub(crate) enum Store {
    Postgres(PostgresStore),
    Sqlite(SqliteStore),
}

impl Location {
    pub(crate) fn parse(url: String) -> Result<Self> {
        match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url)),
            Some(("sqlite", path)) if !path.is_empty() => Ok(Self::Sqlite(path.into())),
            _ => bail!("the store must be postgres://… or sqlite://PATH"),
        }
    }

    /// Postgres is first reached when it is needed, so that the workspace can be read without it.
    pub(crate) async fn open(&self) -> Result<Store> {
        Ok(match self {
            Self::Postgres(url) => Store::Postgres(PostgresStore::connect_lazy(url)?),
            Self::Sqlite(path) => Store::Sqlite(SqliteStore::open(path).await?),
        })
    }
}

/// Names no part of a URL: in a malformed one, any part may be a piece of the password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "SQLite at {}", path.display()),
            Self::Postgres(_) => f.write_str("Postgres"),
        }
    }
}

impl Store {
    pub(crate) async fn check(&self) -> Result<Health> {
        Ok(match self {
            Self::Postgres(store) => store.check().await?,
            Self::Sqlite(store) => store.check().await?,
        })
    }

    pub(crate) fn into_builder(self) -> VfsBuilder {
        match self {
            Self::Postgres(store) => Vfs::builder(store),
            Self::Sqlite(store) => Vfs::builder(store),
        }
    }

    pub(crate) async fn migrate(&self) -> Result<()> {
        match self {
            Self::Postgres(store) => store.migrate().await?,
            Self::Sqlite(store) => store.migrate().await?,
        }
        crate::output::write("The store's tables are up to date.\n")
    }
}
