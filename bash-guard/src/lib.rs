//! Finds the shell commands that touch given path prefixes: a library, a CI linter and an agent hook.
//!
//! A [`Guard`] follows a bash command as the shell would, without running it or looking at any
//! file, and returns a [`Report`]. It advises: only a sandbox can enforce.
//!
//! ```
//! use bash_guard::{Access, Guard, VPath, Verdict};
//!
//! let guard = Guard::new(["/memories", "/skills"])?;
//! let (cwd, home) = (VPath::new("/workspace")?, VPath::new("/home/agent")?);
//!
//! let report = guard.analyze("echo hi >> ../memories/log.md", &cwd, &home);
//! assert_eq!(report.verdict, Verdict::Touch);
//! assert_eq!(report.findings[0].path.as_deref(), Some("/memories/log.md"));
//! assert_eq!(report.findings[0].access, Access::Write);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod escapes;
mod guard;
mod inline;
mod marks;
mod pattern;
mod prefix;
mod programs;
mod report;
mod rule;
mod shell;
mod syntax;

pub use guard::{Error, Guard, Limits};
pub use programs::Program;
pub use report::{Access, Finding, Report, Suggestion, Verdict};
pub use rule::Rule;
pub use vfs_path::VPath;
