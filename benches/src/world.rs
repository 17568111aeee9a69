//! A fresh store and workspace. Databases go with the throwaway server.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use url::Url;
use vfs_core::operator::Update;
use vfs_core::{Limits, Principal, Session, Vfs, VfsBuilder};
use vfs_postgres::PostgresStore;
use vfs_sandbox::{ExecTransport, LocalSandbox, RemoteSandbox};
use vfs_sqlite::SqliteStore;

use crate::workload::Files;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Store {
    Postgres,
    Sqlite,
}

impl Store {
    pub(crate) const BOTH: [Self; 2] = [Self::Postgres, Self::Sqlite];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Postgres => "Postgres",
            Self::Sqlite => "SQLite",
        }
    }
}

pub(crate) struct World {
    pub(crate) store: Store,
    /// As `vfs --store` takes it.
    pub(crate) url: String,
    /// Whether the sandbox is reached through a command prefix.
    pub(crate) is_remote: bool,
    pub(crate) folder: TempDir,
}

pub(crate) fn alice() -> Principal {
    Principal::user("acme", "alice")
}

pub(crate) fn unique() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// One of the product's programs, which were built beside this one.
pub(crate) fn program(name: &str) -> Result<Command> {
    Ok(Command::new(std::env::current_exe()?.with_file_name(name)))
}

async fn execute(url: &str, statement: String) -> Result<()> {
    let mut db = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut db).await?;
    Ok(())
}

impl World {
    pub(crate) async fn new(store: Store) -> Result<Self> {
        let folder = TempDir::new()?;
        for name in ["root/workspace", "root/tmp", "root/home/agent", "store"] {
            std::fs::create_dir_all(folder.path().join(name))?;
        }
        let url = match store {
            Store::Sqlite => format!("sqlite://{}/store/vfs.db", folder.path().display()),
            Store::Postgres => {
                let server = std::env::var("VFS_TEST_POSTGRES").context("use benches/run")?;
                let name = format!("bench_{}", unique());
                execute(&server, format!("CREATE DATABASE {name}")).await?;
                let mut url = Url::parse(&server)?;
                url.set_path(&name);
                url.into()
            }
        };
        Ok(Self { store, url, is_remote: false, folder })
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.folder.path().join("root/workspace")
    }

    /// Another replica, with connections and a cache of its own.
    pub(crate) async fn builder(&self) -> Result<VfsBuilder> {
        Ok(match self.url.strip_prefix("sqlite://") {
            Some(path) => Vfs::builder(SqliteStore::open(path).await?),
            None => Vfs::builder(PostgresStore::connect(&self.url).await?),
        })
    }

    pub(crate) async fn replica(&self) -> Result<Vfs> {
        Ok(self.builder().await?.build()?)
    }

    /// A replica with no room in its cache.
    pub(crate) async fn forgetful(&self) -> Result<Vfs> {
        let mut limits = Limits::default();
        limits.cache = 1;
        Ok(self.builder().await?.limits(limits).build()?)
    }

    /// A new session of alice, with the sandbox.
    pub(crate) async fn session(&self, vfs: &Vfs) -> Result<Session> {
        let builder = vfs.session(alice());
        let builder = match self.is_remote {
            true => builder.sandbox(RemoteSandbox::new(ExecTransport::new(self.exec())?)),
            false => builder.sandbox(LocalSandbox::new(self.workspace())?),
        };
        Ok(builder.open().await?)
    }

    /// A container on this machine, so that the remote sandbox's own cost shows, and no network's.
    fn exec(&self) -> Vec<String> {
        let root = self.folder.path().join("root").display().to_string();
        let system = ["/usr", "/bin", "/lib", "/lib64"].map(|path| ["--ro-bind-try", path, path]);
        let words = ["bwrap", "--unshare-net", "--bind", &root, "/", "--dev", "/dev"];
        let words = words.into_iter().chain(["--ro-bind", "/proc", "/proc"]);
        words.chain(system.into_iter().flatten()).map(String::from).collect()
    }

    /// The `vfs` program, as alice.
    pub(crate) fn vfs(&self) -> Result<Command> {
        let (mut vfs, config) = (program("vfs")?, self.folder.path().join("store/config.toml"));
        if self.is_remote {
            std::fs::write(&config, format!("[sandbox]\nexec = {:?}", self.exec()))?;
        } else {
            std::fs::write(&config, "")?;
            vfs.arg("--workspace").arg(self.workspace());
        }
        vfs.arg("--config").arg(config).args(["--org", "acme", "--user", "alice"]);
        vfs.env("VFS_STORE", &self.url);
        Ok(vfs)
    }

    /// Stores files below `root`, in a way that leaves no replica's cache warm.
    pub(crate) async fn fill(&self, root: &str, files: &Files) -> Result<()> {
        let put =
            |(name, content): &(_, String)| Update::put(format!("{root}/{name}"), content.clone());
        self.replica().await?.operator(alice())?.commit(files.iter().map(put)).await?;
        self.settle().await
    }

    /// Does now what the server and the kernel would do in the middle of a measurement.
    /// The peers' tables are vacuumed too.
    pub(crate) async fn settle(&self) -> Result<()> {
        if self.store == Store::Postgres {
            execute(&self.url, "VACUUM ANALYZE".into()).await?;
            execute(&self.url, "CHECKPOINT".into()).await?;
        }
        Command::new("sync").arg("--file-system").arg(self.folder.path()).status()?;
        Ok(())
    }

    pub(crate) async fn connect(&self) -> Result<PgConnection> {
        Ok(PgConnection::connect(&self.url).await?)
    }
}
