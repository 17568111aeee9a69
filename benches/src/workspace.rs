//! The local sandbox beside the programs that it stands in for.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::client::ask;
use crate::measure::{Table, holding, naming, output, timed};
use crate::workload::*;
use crate::world::{Store, World};

const TABLE: Table = Table("Workspace", Duration::from_secs(2));
const COLUMNS: [&str; 2] = ["vfs", "the program"];
/// Far less than a model takes between two calls.
const PAUSE: Duration = Duration::from_millis(20);

pub(crate) async fn run() -> Result<()> {
    let world = World::new(Store::Postgres).await?;
    shell(&world).await?;
    searches(&world).await
}

async fn searches(world: &World) -> Result<()> {
    let folder = |index| format!("{}/{}", index / 1000, index / 50 % 20);
    save(&world.workspace(), &files(50_000, FILE_BYTES, folder))?;
    world.settle().await?;
    let session = world.session(&world.replica().await?).await?;
    let no_literal = r"[a-y]{4,}\w[a-y]{6}";
    let cases = [
        ("Grep 50,000 (rg -l)", grep(".", NEEDLE), vec!["-l", NEEDLE]),
        ("Grep 50,000, no literal (rg -l)", grep(".", no_literal), vec!["-l", no_literal]),
        ("Glob 50,000 (rg --files)", glob(".", &format!("**/{GLOB}")), vec!["--files", "-g", GLOB]),
    ];
    for (row, call, arguments) in cases {
        let mut rg = Command::new("rg");
        rg.arg("--no-config").args(arguments).arg(".").current_dir(world.workspace());
        let theirs = naming(output(&mut rg, "").await?, 50)?.replace("./", "/workspace/");
        let ours = naming(ask(&session, call.clone()).await?, 50)?;
        ensure!(theirs.lines().all(|path| ours.contains(path)), "{row}: ripgrep disagrees");
        let both = async |_| {
            let ours = timed(async { naming(ask(&session, call.clone()).await?, 50) }).await?;
            Ok([ours, timed(output(&mut rg, "")).await?])
        };
        TABLE.compare(row, COLUMNS, both).await?;
    }
    Ok(())
}

async fn shell(world: &World) -> Result<()> {
    let skill = files(400, 25_000, |index| format!("big/{}", index / 20));
    let on_disk = world.folder.path().join("skills");
    world.fill("/skills", &skill).await?;
    save(&on_disk, &skill)?;
    let session = world.session(&world.replica().await?).await?;
    let naming_mount = |root| format!("test -s {root}/big/19/00399.md && echo fine");
    let (mount, disk) = (naming_mount("/skills"), naming_mount(&on_disk.to_string_lossy()));
    let run = async |session, command| holding(ask(session, bash(command)).await?, "fine");

    let cases = [
        ("Bash (bash -c)", "echo fine", "echo fine", PAUSE),
        ("Bash, with no pause between calls (bash -c)", "echo fine", "echo fine", Duration::ZERO),
        ("Bash naming a 10 MB mount (bash -c)", &mount, &disk, PAUSE),
    ];
    for (row, ours, theirs, pause) in cases {
        let mut bare = Command::new("bash");
        bare.args(["-c", theirs]);
        let paused = async || {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
        };
        let both = async |_| {
            paused().await;
            let ours = timed(run(&session, ours)).await?;
            paused().await;
            Ok([ours, timed(async { holding(output(&mut bare, "").await?, "fine") }).await?])
        };
        TABLE.compare(row, COLUMNS, both).await?;
    }

    let first_copy = async |step| {
        let session = world.session(&world.replica().await?).await?;
        ask(&session, bash("true")).await?;
        tokio::time::sleep(PAUSE).await;
        let ours = timed(async { holding(ask(&session, bash(&mount)).await?, "fine") }).await?;
        tokio::time::sleep(PAUSE).await;
        let mut cp = Command::new("cp");
        cp.arg("-r").arg(&on_disk).arg(world.folder.path().join(format!("copy{step}")));
        let theirs = timed(output(&mut cp, "")).await?;
        session.close().await?;
        Ok([ours, theirs])
    };
    TABLE.compare("First copy of that mount (cp -r)", COLUMNS, first_copy).await
}
