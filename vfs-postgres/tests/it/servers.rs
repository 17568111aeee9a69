//! Databases and servers for tests to use.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use url::Url;
use vfs_core::conformance::store::Bench;
use vfs_postgres::PostgresStore;

pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

pub(crate) fn unique(prefix: &str) -> String {
    format!("{prefix}_{:016x}", fastrand::u64(..))
}

pub(crate) async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// A database, which goes when its throwaway server does.
pub(crate) struct Database {
    pub(crate) url: Url,
}

impl Database {
    pub(crate) fn new() -> Self {
        Self::with("encoding 'UTF8'")
    }

    pub(crate) fn with(options: &str) -> Self {
        let url = std::env::var("VFS_TEST_POSTGRES").expect("run the tests with scripts/test");
        let (mut database, name) = (Self { url: url.parse().unwrap() }, unique("vfs"));
        database.sql(&format!("create database {name} template template0 {options}"));
        database.url.set_path(&name);
        database
    }

    pub(crate) fn shared() -> &'static Self {
        static SHARED: LazyLock<Database> = LazyLock::new(Database::new);
        &SHARED
    }

    pub(crate) fn unusual() -> &'static Self {
        static UNUSUAL: LazyLock<Database> = LazyLock::new(|| {
            let database = Database::with("encoding 'UTF8' locale_provider icu icu_locale 'en-US'");
            database.set("default_transaction_isolation = serializable");
            database.set("timezone = 'Pacific/Chatham'");
            database.set("standard_conforming_strings = off");
            database
        });
        &UNUSUAL
    }

    pub(crate) fn name(&self) -> &str {
        &self.url.path()[1..]
    }

    pub(crate) fn set(&self, setting: &str) {
        self.sql(&format!("alter database {} set {setting}", self.name()));
    }

    pub(crate) fn psql(&self) -> Command {
        let mut psql = Command::new("psql");
        psql.args(["-XAtq", "-vON_ERROR_STOP=1", self.url.as_str()]);
        psql
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        output(self.psql().args(["-c", sql]))
    }

    pub(crate) fn dump(&self) -> String {
        output(Command::new("pg_dump").args(["--no-owner", self.url.as_str()]))
    }

    pub(crate) fn store(&self) -> PostgresStore {
        PostgresStore::connect_lazy(self.url.as_str()).unwrap()
    }

    pub(crate) fn bench(&self) -> Bench {
        Bench::new(self.store())
    }
}

/// A folder for a server, which refuses to run as root.
struct Home {
    folder: TempDir,
    /// Whom to run as, if the tests run as root.
    user: Option<u32>,
    port: u16,
}

impl Home {
    fn new() -> Self {
        const NOBODY: u32 = 65534;
        let folder = tempfile::tempdir().unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&folder, user, user).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        Self { folder, user, port }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.current_dir(&self.folder);
        command
    }
}

/// A new Postgres cluster that accepts only TLS, with a certificate for `localhost`.
pub(crate) struct Cluster {
    home: Home,
    pub(crate) database: Database,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        let home = Home::new();
        let run = |line: &str| {
            let mut words = line.split_whitespace();
            output(home.command(words.next().unwrap()).args(words))
        };
        run("initdb --no-sync --encoding UTF8 --no-locale --username postgres data");
        run("openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost
             -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false
             -keyout data/server.key -out data/server.crt");
        let data = home.folder.path().join("data");
        fs::write(data.join("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust").unwrap();
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n\
             ssl = on\nfsync = off\nshared_buffers = 16MB",
            home.port
        );
        fs::write(data.join("postgresql.auto.conf"), settings).unwrap();
        run("pg_ctl start --wait --pgdata data --log log");
        let url = format!("postgres://postgres@localhost:{}/postgres", home.port);
        Self { home, database: Database { url: url.parse().unwrap() } }
    }

    pub(crate) fn certificate(&self) -> PathBuf {
        self.home.folder.path().join("data/server.crt")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.home.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output().ok();
    }
}

/// PgBouncer in transaction mode, with its other settings left as they come.
pub(crate) struct PgBouncer {
    process: Child,
    _home: Home,
    pub(crate) url: String,
}

impl PgBouncer {
    pub(crate) async fn start(database: &Database) -> Self {
        let (home, server) = (Home::new(), &database.url);
        let password = server.password().map(|word| format!("password={word}")).unwrap_or_default();
        let settings = format!(
            "[databases]\napp = host={} port={} dbname={} user={} {password}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n",
            server.host_str().unwrap(),
            server.port().unwrap_or(5432),
            database.name(),
            server.username(),
            home.port,
        );
        fs::write(home.folder.path().join("pgbouncer.ini"), settings).unwrap();
        // Debian keeps it off an ordinary user's PATH.
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = home.command("pgbouncer");
        command.env("PATH", path).arg("pgbouncer.ini").stderr(Stdio::null());
        let (process, port) = (command.spawn().expect("pgbouncer is not installed"), home.port);
        let pooler =
            Self { process, _home: home, url: format!("postgres://any@127.0.0.1:{port}/app") };
        until("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        pooler
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
