//! The store that `--store` names.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use percent_encoding::percent_decode_str;
use url::Url;
use vfs_core::store::Health;
use vfs_core::{Vfs, VfsBuilder};
use vfs_postgres::PostgresStore;
use vfs_sqlite::SqliteStore;

use crate::config;
use crate::private::Private;

const MEMORY: &str = ":memory:";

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
    /// A relative path starts at `folder`.
    pub(crate) fn parse(url: String, folder: &Path) -> Result<Self> {
        match url.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url)),
            Some(("sqlite", MEMORY)) => Ok(Self::Sqlite(MEMORY.into())),
            Some(("sqlite", path)) if !path.is_empty() => {
                Ok(Self::Sqlite(config::resolve(Path::new(path), folder)))
            }
            _ => bail!("The store must be postgres://… or sqlite://PATH."),
        }
    }

    /// Adds what on this machine would lead a command to the store.
    pub(crate) fn keep_private(&self, private: &mut Private) {
        match self {
            Self::Sqlite(path) if path == Path::new(MEMORY) => {}
            Self::Sqlite(path) => private.add_file(path),
            Self::Postgres(url) => {
                let Ok(url) = Url::parse(url) else { return };
                let given = |keys: &[&str], variables: &[&str]| -> Vec<PathBuf> {
                    let pairs = url.query_pairs().filter(|(key, _)| keys.contains(&&**key));
                    let variables = variables.iter().filter_map(std::env::var_os).map(Into::into);
                    pairs.map(|(_, value)| (*value).into()).chain(variables).collect()
                };
                let host = percent_decode_str(url.host_str().unwrap_or_default());
                let mut hosts = given(&["host"], &["PGHOST"]);
                hosts.push((*host.decode_utf8_lossy()).into());
                // A socket needs no network.
                hosts.iter().filter(|it| it.is_absolute()).for_each(|it| private.add_folder(it));
                let mut files = given(&["sslkey", "ssl-key"], &["PGPASSFILE", "PGSSLKEY"]);
                files.extend(std::env::home_dir().map(|home| home.join(".pgpass")));
                files.iter().filter(|it| it.is_file()).for_each(|it| private.add_file(it));
            }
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
