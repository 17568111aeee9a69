//! The files and calls, in the shape that `peers/store_peers.py` gives the peers.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

pub(crate) const FILE_BYTES: usize = 4096;
pub(crate) const TREE_FILES: usize = 10_000;
pub(crate) const NEEDLE: &str = "zebra_needle";
/// One file in a thousand. The same files hold the needle.
pub(crate) const GLOB: &str = "*007.md";

pub(crate) type Files = Vec<(String, String)>;

/// Lines of random words, the same for the same arguments.
pub(crate) fn text(seed: usize, first_line: &str, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let mut text = format!("{first_line}\n");
    while text.len() < bytes {
        for end in "           \n".chars() {
            write!(text, "w{}{end}", random.u32(..5000)).ok();
        }
    }
    text.truncate(bytes - 1);
    text + "\n"
}

pub(crate) fn marker(step: usize) -> String {
    format!("revision={step:06}")
}

/// A file's content before the edit of this step.
pub(crate) fn revision(step: usize, bytes: usize) -> String {
    text(0, &marker(step), bytes)
}

/// `count` files, each in the folder that its number gives it.
pub(crate) fn files(count: usize, bytes: usize, folder: impl Fn(usize) -> String) -> Files {
    let file = |index| {
        let first_line = if index % 1000 == 7 { NEEDLE } else { "" };
        (format!("{}/{index:05}.md", folder(index)), text(index, first_line, bytes))
    };
    (0..count).map(file).collect()
}

/// 10,000 files in `big`, and 10 in `small`.
pub(crate) fn tree() -> Files {
    let small = (0..10).map(|index| (format!("small/{index}.md"), text(index, "", FILE_BYTES)));
    files(TREE_FILES, FILE_BYTES, |_| "big".into()).into_iter().chain(small).collect()
}

pub(crate) fn save(folder: &Path, files: &Files) -> Result<()> {
    for (name, content) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, content)?;
    }
    Ok(())
}

/// A tool's name and its input.
pub(crate) type Call = (&'static str, Value);

pub(crate) fn read(path: &str) -> Call {
    ("Read", json!({"file_path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Call {
    ("Write", json!({"file_path": path, "content": content}))
}

pub(crate) fn replace(path: &str, old: &str, new: &str) -> Call {
    ("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// Turns one revision into the next.
pub(crate) fn edit(path: &str, step: usize) -> Call {
    replace(path, &marker(step), &marker(step + 1))
}

pub(crate) fn list(path: &str) -> Call {
    ("LS", json!({"path": path}))
}

pub(crate) fn glob(path: &str, pattern: &str) -> Call {
    ("Glob", json!({"path": path, "pattern": pattern}))
}

pub(crate) fn grep(path: &str, pattern: &str) -> Call {
    ("Grep", json!({"path": path, "pattern": pattern}))
}

pub(crate) fn bash(command: &str) -> Call {
    ("Bash", json!({"command": command}))
}
