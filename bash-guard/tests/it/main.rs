//! The analyzer, through its public API.

mod corpus;
mod findings;
mod limits;
mod respelling;

use bash_guard::{Guard, Report, VPath};

/// The scenario that the oracle sets up.
fn guard() -> Guard {
    Guard::new(["/memories", "/skills", "/workspace/.claude/memory", "/home/agent/.claude/skills"])
        .unwrap()
}

fn analyze_with(guard: &Guard, command: &str) -> Report {
    guard.analyze(command, &VPath::new("/workspace").unwrap(), &VPath::new("/home/agent").unwrap())
}

fn analyze(command: &str) -> Report {
    analyze_with(&guard(), command)
}
