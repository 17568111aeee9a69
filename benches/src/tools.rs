//! Every tool, through every interface, on every backend, with plain and awkward inputs.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::client::{Client, Interface, succeeded};
use crate::measure::{Table, holding, timed};
use crate::workload::*;
use crate::world::{Store, World, unique};

const SAMPLING: Duration = Duration::from_millis(150);
const LARGEST: usize = 16 << 20;
const DEPTH: usize = 200;

struct Case {
    row: &'static str,
    /// The calls for a root and a step. Only the last is timed.
    calls: fn(&str, usize) -> Vec<Call>,
    expect: Expect,
}

enum Expect {
    /// An answer with this text, and otherwise too the same on every backend and interface.
    Same(&'static str),
    Success(&'static str),
    Refusal(&'static str),
}

use Expect::{Refusal, Same, Success};

const fn case(row: &'static str, expect: Expect, calls: fn(&str, usize) -> Vec<Call>) -> Case {
    Case { row, calls, expect }
}

fn with(mut call: Call, name: &str, value: impl Into<serde_json::Value>) -> Call {
    call.1[name] = value.into();
    call
}

/// Makes the file before the first edit.
fn edits(path: &str, step: usize, content: fn() -> String) -> Vec<Call> {
    (step == 0).then(|| write(path, &content())).into_iter().chain([edit(path, step)]).collect()
}

fn long_line() -> String {
    format!("{} {NEEDLE}\n", revision(0, LARGEST / 2).replace('\n', " "))
}

fn deep() -> String {
    format!("deep/{}end.md", "d/".repeat(DEPTH))
}

fn moved(source: &str, destination: &str) -> Call {
    ("Move", json!({"source": source, "destination": destination}))
}

/// Away and back.
fn moves(path: &str) -> Vec<Call> {
    let other = format!("{path}.moved");
    vec![moved(path, &other), moved(&other, path)]
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    case("Read 4 KB", Same("w"), |root, _| vec![read(&format!("{root}/small/1.md"))]),
    case("Write 4 KB", Success("file.md"), |root, step| vec![write(&format!("{root}/out/file.md"), &revision(step, FILE_BYTES))]),
    case("Write a new file", Success("Created"), |root, _| vec![write(&format!("{root}/out/{}", unique()), "new\n")]),
    case("Edit 4 KB", Success("edited.md"), |root, step| edits(&format!("{root}/out/edited.md"), step, || revision(0, FILE_BYTES))),
    case("Edit that finds no text", Refusal("1.md"), |root, _| vec![replace(&format!("{root}/small/1.md"), "w1 w2 w3 w4", "")]),
    case("Move a file", Success("file.md"), |root, _| moves(&format!("{root}/out/file.md"))),
    case("Delete a file", Success("gone"), |root, _| vec![write(&format!("{root}/out/gone"), "x"), ("Delete", json!({"path": format!("{root}/out/gone")}))]),
    case("Move a folder of 1,000", Success("folder"), |root, _| moves(&format!("{root}/folder"))),
    case("LS 10", Same("9.md"), |root, _| vec![list(&format!("{root}/small"))]),
    case("LS 10,000, first page", Success("00000.md"), |root, _| vec![list(&format!("{root}/big"))]),
    case("LS 10,000, last page", Same("09999.md"), |root, _| vec![with(list(&format!("{root}/big")), "offset", 9000)]),
    case("Glob 10 of 10,000", Same("09007.md"), |root, _| vec![glob(&format!("{root}/big"), GLOB)]),
    case("Glob all of 10,000", Success("10000"), |root, _| vec![glob(&format!("{root}/big"), "**/*")]),
    case("Grep 10", Same("9.md"), |root, _| vec![grep(&format!("{root}/small"), "w1")]),
    case("Grep 10,000", Same("09007.md"), |root, _| vec![grep(&format!("{root}/big"), NEEDLE)]),
    case("Grep 10,000, no literal", Same("09007.md"), |root, _| vec![grep(&format!("{root}/big"), r"[a-y]{4,}\w[a-y]{6}")]),
    case("Grep 10,000, every line", Success("offset="), |root, _| vec![with(grep(&format!("{root}/big"), "w"), "output_mode", "content")]),
    case("Read 16 MiB, first page", Success("revision"), |root, _| vec![read(&format!("{root}/large.txt"))]),
    case("Read 16 MiB, far line", Same("240000\t"), |root, _| vec![with(with(read(&format!("{root}/large.txt")), "offset", 240_000), "limit", 10)]),
    case("Grep 16 MiB", Same("large.txt"), |root, _| vec![with(grep(&format!("{root}/large.txt"), "w1 w"), "output_mode", "count")]),
    case("Write 16 MiB", Success("large"), |root, step| vec![write(&format!("{root}/out/large"), &revision(step + 1, LARGEST))]),
    case("Edit 16 MiB", Success("large"), |root, step| edits(&format!("{root}/out/large-edited"), step, || revision(0, LARGEST))),
    case("Edit 16 MiB that finds no text", Refusal("large.txt"), |root, _| vec![replace(&format!("{root}/large.txt"), "w1 w2 w3 w4\nw5 w6", "")]),
    case("Read one line of 8 MiB", Same("column="), |root, _| vec![read(&format!("{root}/line.txt"))]),
    case("Grep one line of 8 MiB", Same(NEEDLE), |root, _| vec![with(grep(&format!("{root}/line.txt"), NEEDLE), "output_mode", "content")]),
    case("Edit one line of 8 MiB", Success("line"), |root, step| edits(&format!("{root}/out/line"), step, long_line)),
    case("Read 200 folders deep", Same(NEEDLE), |root, _| vec![read(&format!("{root}/{}", deep()))]),
    case("Write 200 folders deep", Success("Created"), |root, _| vec![write(&format!("{root}/out/{}{}", deep(), unique()), "new\n")]),
    case("Grep 200 folders deep", Same("end.md"), |root, _| vec![grep(&format!("{root}/deep"), NEEDLE)]),
    case("Bash reading a file", Same(NEEDLE), |root, _| vec![bash(&format!("head -n 1 {root}/big/00007.md"))]),
];

pub(crate) fn fixture() -> Files {
    let odd = [
        ("large.txt".to_owned(), revision(0, LARGEST)),
        ("line.txt".to_owned(), long_line()),
        (deep(), format!("{NEEDLE}\n")),
    ];
    tree().into_iter().chain(files(1000, FILE_BYTES, |_| "folder".into())).chain(odd).collect()
}

pub(crate) async fn run() -> Result<()> {
    let (fixture, mut answers) = (fixture(), Answers::new());
    for (name, store, root, is_remote) in [
        ("Tools on Postgres", Store::Postgres, "/memories", false),
        ("Tools on SQLite", Store::Sqlite, "/memories", false),
        ("Tools in the local sandbox", Store::Postgres, "/workspace", false),
        ("Tools in a remote sandbox", Store::Postgres, "/workspace", true),
    ] {
        for interface in Interface::ALL {
            let world = World { is_remote, ..World::new(store).await? };
            match root {
                "/workspace" => save(&world.workspace(), &fixture)?,
                _ => world.fill(root, &fixture).await?,
            }
            world.settle().await?;
            let mut client = Client::open(&world, interface).await?;
            cases(name, interface.name(), &mut client, root, &mut answers).await?;
        }
    }
    Ok(())
}

/// The first answer to each case that must be the same everywhere.
pub(crate) type Answers = HashMap<&'static str, String>;

pub(crate) async fn cases(
    table: &'static str,
    column: &str,
    client: &mut Client,
    root: &str,
    answers: &mut Answers,
) -> Result<()> {
    for Case { row, calls, expect } in CASES {
        let sample = async |step| {
            let mut calls = calls(root, step);
            let last = calls.pop();
            for call in calls {
                succeeded(client.answer(call).await?)?;
            }
            let mut answer = Default::default();
            let time = timed(async {
                if let Some(call) = last {
                    answer = client.answer(call).await?;
                }
                Ok(())
            });
            let (time, (text, is_error)) = (time.await?, answer);
            let (Same(part) | Success(part) | Refusal(part)) = expect;
            ensure!(is_error == matches!(expect, Refusal(_)), "unexpected: {text:.600}");
            let text = holding(text, part)?.replace(root, "");
            if let Same(_) = expect {
                let first = answers.entry(row).or_insert_with(|| text.clone());
                ensure!(*first == text, "{table} disagrees:\n{text:.600}\nagainst\n{first:.600}");
            }
            Ok([time])
        };
        Table(table, SAMPLING).compare(row, [column], sample).await?;
    }
    Ok(())
}
