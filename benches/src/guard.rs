//! The shell analyzer beside the bare parse, and the hook beside a process that does nothing.

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use bash_guard::{Guard, VPath};
use serde_json::{Value, json};

use crate::measure::{Table, holding, output, timed};
use crate::world::program;

const TABLE: Table = Table("bash-guard", Duration::from_secs(2));
const COLUMNS: [&str; 2] = ["bash-guard", "floor"];
const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../bash-guard/tests/corpus/cases.jsonl");
const PREFIXES: [&str; 2] = ["/memories", "/skills"];

pub(crate) async fn run() -> Result<()> {
    let mut commands = Vec::new();
    for line in std::fs::read_to_string(CASES).context(CASES)?.lines() {
        let case: Value = serde_json::from_str(line)?;
        commands.push(case["command"].as_str().context("no command")?.to_owned());
    }
    analyzer("A command of the corpus (tree-sitter's parse)", &commands).await?;
    let line = "name=notes; cd /workspace && grep -r \"$name\" src | sort >\"/tmp/$name.txt\"\n";
    for (size, bytes) in [("64 KiB", 64 << 10), ("1 MiB", 1 << 20)] {
        let script = line.repeat(bytes / line.len());
        analyzer(&format!("A script of {size} (tree-sitter's parse)"), &[script]).await?;
    }

    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": "/workspace",
        "tool_input": {"command": "cd /memories && echo x >> notes.md"}});
    let (event, mut hook) = (event.to_string(), program("bash-guard")?);
    hook.arg("hook");
    let both = async |_| {
        let ours = timed(async { holding(output(&mut hook, &event).await?, "deny") }).await?;
        Ok([ours, timed(output(&mut Command::new("/bin/true"), &event)).await?])
    };
    TABLE.compare("The hook as a process (/bin/true)", COLUMNS, both).await
}

/// Reports the mean time for one of the commands. They are only parsed, never run.
async fn analyzer(row: &str, commands: &[String]) -> Result<()> {
    let (guard, cwd, home) =
        (Guard::new(PREFIXES)?, VPath::new("/workspace")?, VPath::new("/home/agent")?);
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
    let mean = async |work: &mut dyn FnMut(&str)| {
        let all = timed(async {
            commands.iter().for_each(|command| work(command));
            Ok(())
        });
        anyhow::Ok(all.await? / commands.len() as u32)
    };
    let both = async |_| {
        let ours = mean(&mut |text| drop(black_box(guard.analyze(text, &cwd, &home)))).await?;
        Ok([ours, mean(&mut |text| drop(black_box(parser.parse(text, None)))).await?])
    };
    TABLE.compare(row, COLUMNS, both).await
}
