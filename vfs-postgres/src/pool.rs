//! Connections, from the host's pool or from our own.
//!
//! sqlx's pool pings a connection when it is returned, which would double the round trips of every
//! operation, and answers a refused connection only after its whole time-out.

use std::time::Duration;

use parking_lot::Mutex;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};
use vfs_core::store::StoreError;

use crate::Result;
use crate::errors::unreachable;

const CONNECTIONS: usize = 16;
const ACQUIRE: Duration = Duration::from_secs(30);
const CONNECT: Duration = Duration::from_secs(10);
/// A connection that has been idle for longer may have been dropped by a firewall, and is tested.
const TRUSTED_IDLE: Duration = Duration::from_secs(30);
const PING: Duration = Duration::from_secs(2);

pub(crate) enum Pool {
    Own(Box<OwnPool>),
    Host(PgPool),
}

pub(crate) struct OwnPool {
    options: PgConnectOptions,
    permits: Semaphore,
    idle: Mutex<Vec<(PgConnection, Instant)>>,
}

/// A connection in use. Unless it is released it is closed, because a request that was abandoned
/// halfway leaves it in no known state.
pub(crate) enum Lease<'a> {
    Own { db: PgConnection, pool: &'a OwnPool, _permit: SemaphorePermit<'a> },
    Host(Borrowed),
}

pub(crate) struct Borrowed {
    db: PoolConnection<Postgres>,
    reusable: bool,
}

impl Pool {
    pub(crate) fn from_url(url: &str) -> Result<Self> {
        // The parser's own message could quote a part of the password.
        let options = Some(url)
            .filter(|url| url.starts_with("postgres://") || url.starts_with("postgresql://"))
            .and_then(|url| url.parse::<PgConnectOptions>().ok())
            .ok_or_else(|| {
                StoreError::Failed(
                    "its URL is not of the form postgres://user:password@host:port/database; \
                     percent-encode special characters in the password"
                        .into(),
                )
            })?;
        let name = options.get_application_name().unwrap_or("vfs").to_owned();
        // PgBouncer refuses `extra_float_digits`, and a logged statement could hold a file.
        let options =
            options.application_name(&name).extra_float_digits(None).disable_statement_logging();
        let permits = Semaphore::new(CONNECTIONS);
        Ok(Self::Own(Box::new(OwnPool { options, permits, idle: Mutex::default() })))
    }

    pub(crate) async fn acquire(&self) -> Result<Lease<'_>> {
        let acquire = async {
            match self {
                Self::Own(pool) => pool.acquire().await,
                Self::Host(pool) => {
                    let db = pool.acquire().await.map_err(unreachable)?;
                    Ok(Lease::Host(Borrowed { db, reusable: false }))
                }
            }
        };
        let late = |_| StoreError::Unavailable("no connection became free in time".into());
        timeout(ACQUIRE, acquire).await.map_err(late)?
    }

    /// Whatever ended one connection has probably ended the idle ones too. Returns how many dead
    /// ones the pool may still hand out.
    pub(crate) fn distrust_idle(&self) -> usize {
        match self {
            Self::Own(pool) => {
                pool.idle.lock().clear();
                0
            }
            Self::Host(pool) => pool.num_idle(),
        }
    }
}

impl OwnPool {
    async fn acquire(&self) -> Result<Lease<'_>> {
        let closed = |_| StoreError::Unavailable("the pool is closed".into());
        let _permit = self.permits.acquire().await.map_err(closed)?;
        let idle = self.idle.lock().pop();
        if let Some((mut db, since)) = idle {
            if since.elapsed() < TRUSTED_IDLE
                || matches!(timeout(PING, db.ping()).await, Ok(Ok(())))
            {
                return Ok(Lease::Own { db, pool: self, _permit });
            }
            self.idle.lock().clear();
        }
        let late =
            |_| StoreError::Unavailable("Postgres did not accept a connection in time".into());
        let db =
            timeout(CONNECT, self.options.connect()).await.map_err(late)?.map_err(unreachable)?;
        Ok(Lease::Own { db, pool: self, _permit })
    }
}

impl Lease<'_> {
    pub(crate) fn db(&mut self) -> &mut PgConnection {
        match self {
            Self::Own { db, .. } => db,
            Self::Host(borrowed) => &mut borrowed.db,
        }
    }

    pub(crate) fn release(mut self) {
        self.db().shrink_buffers();
        match self {
            Self::Own { db, pool, _permit } => pool.idle.lock().push((db, Instant::now())),
            Self::Host(ref mut borrowed) => borrowed.reusable = true,
        }
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        if !self.reusable {
            self.db.close_on_drop();
        }
    }
}
