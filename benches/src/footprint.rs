//! Memory, connections and disk.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::client::{Process, ask, succeeded};
use crate::measure::{Table, holding, naming, timed};
use crate::workload::*;
use crate::world::{Store, World};

const MEMORY: Table = Table("Memory", Duration::ZERO);
const HISTORY: Table = Table("Disk for each small edit, journal included", Duration::ZERO);
const SESSIONS: usize = 10_000;
const EDITS: usize = 1000;
const FILE: &str = "/memories/file.md";

pub(crate) async fn run() -> Result<()> {
    // First, while this process has no freed memory to reuse.
    idle_sessions().await?;
    long_log().await?;
    for store in Store::BOTH {
        large_area(store).await?;
        for (row, bytes) in [("A 4 KB file", FILE_BYTES), ("A 64 KB file", 16 * FILE_BYTES)] {
            HISTORY.put(row, store.name(), history(store, bytes).await?, "B");
        }
    }
    Ok(())
}

/// A line of a process's status, in bytes.
fn status(process: u32, name: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)).context("no such line")?;
    Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? * 1024.0)
}

async fn idle_sessions() -> Result<()> {
    const ROW: &str = "Each of 10,000 idle sessions";
    let world = World::new(Store::Postgres).await?;
    let (vfs, mut db) = (world.replica().await?, world.connect().await?);
    ask(&world.session(&vfs).await?, write(FILE, &revision(0, FILE_BYTES))).await?;
    let (before, mut sessions) = (status(std::process::id(), "VmRSS")?, Vec::new());
    for _ in 0..SESSIONS {
        let session = world.session(&vfs).await?;
        holding(ask(&session, read(FILE)).await?, "revision")?;
        sessions.push(session);
    }
    MEMORY.put(
        ROW,
        "memory",
        (status(std::process::id(), "VmRSS")? - before) / SESSIONS as f64,
        "B",
    );
    let others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
        AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    let connections: i64 = sqlx::query_scalar(others).fetch_one(&mut db).await?;
    MEMORY.put(ROW, "connections in all", connections as f64, "");
    Ok(())
}

/// Reports the most that a whole `vfs call` process held, its cache included.
async fn peak(
    world: &World,
    row: &str,
    call: Call,
    check: fn(String) -> Result<String>,
) -> Result<()> {
    let mut process = Process::start(world, "call")?;
    let time =
        timed(async { check(succeeded(process.call(call)?)?) }).await.context(row.to_owned())?;
    MEMORY.put(row, "memory", status(process.id(), "VmHWM")?, "B");
    MEMORY.put_time(row, "time", time);
    Ok(())
}

async fn long_log() -> Result<()> {
    let world = World::new(Store::Sqlite).await?;
    let (mut log, piece) =
        (std::fs::File::create(world.workspace().join("log"))?, text(0, "", 1 << 20));
    for _ in 0..2048 {
        log.write_all(piece.as_bytes())?;
    }
    writeln!(log, "{NEEDLE}")?;
    world.settle().await?;
    let last = 2048 * piece.lines().count() - 100;
    let far = ("Read", json!({"file_path": "log", "offset": last}));
    peak(&world, "Read the first page of a 2 GiB log", read("log"), |text| holding(text, "w1"))
        .await?;
    peak(&world, "Read its last page", far, |text| holding(text, NEEDLE)).await?;
    peak(&world, "Grep it", grep("log", NEEDLE), |text| holding(text, "/workspace/log")).await
}

async fn large_area(store: Store) -> Result<()> {
    let world = World::new(store).await?;
    world.fill("/memories", &files(TREE_FILES, 40_000, |_| "big".into())).await?;
    let row = format!("Grep 400 MB on {}, with the 128 MiB cache", store.name());
    peak(&world, &row, grep("/memories", NEEDLE), |text| naming(text, 10)).await
}

async fn history(store: Store, bytes: usize) -> Result<f64> {
    let world = World::new(store).await?;
    let session = world.session(&world.replica().await?).await?;
    ask(&session, write(FILE, &revision(0, bytes))).await?;
    let mut sizes = [0; 2];
    // The first round fills what a new store has set aside.
    for (round, size) in sizes.iter_mut().enumerate() {
        for step in round * EDITS..(round + 1) * EDITS {
            ask(&session, edit(FILE, step)).await?;
        }
        world.settle().await?;
        *size = match world.url.strip_prefix("sqlite://") {
            Some(path) => {
                let pages =
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
                rusqlite::Connection::open(path)?.query_row(pages, [], |row| row.get(0))?
            }
            None => {
                let size = sqlx::query_scalar("SELECT pg_database_size(current_database())");
                size.fetch_one(&mut world.connect().await?).await?
            }
        };
    }
    let [before, after]: [i64; 2] = sizes;
    Ok((after - before) as f64 / EDITS as f64)
}
