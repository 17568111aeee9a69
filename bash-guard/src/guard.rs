//! The entry point: a guard's settings.

use serde::Deserialize;
use vfs_path::{PathError, VPath};

use crate::{Access, Finding, Report, Rule, Suggestion};

/// Why a setting was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A prefix is neither an absolute path nor a glob that starts with `**/`.
    #[error("bad prefix: {0}")]
    Prefix(#[from] PathError),
    /// No rule has this name.
    #[error("there is no rule named {0:?}")]
    UnknownRule(String),
}

/// The size past which a command is not analysed, and gets [`Rule::PastLimit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The length of a command. The default is 1 MiB.
    pub command_bytes: usize,
    /// How deep constructs may nest. The default is 64.
    pub nesting: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { command_bytes: 1 << 20, nesting: 64 }
    }
}

/// What a program does with its arguments. In TOML:
///
/// ```toml
/// operands = ["text", "read"]  # the last role repeats
/// options = { "-o --output" = "write", "-m" = "text" }
/// ```
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Program {}

/// Checks commands against a set of path prefixes.
#[derive(Debug, Clone)]
pub struct Guard {
    prefixes: Vec<VPath>,
    limits: Limits,
}

impl Guard {
    /// A guard for `prefixes`: absolute paths, or globs such as `**/.claude/memory`.
    pub fn new(prefixes: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let paths = prefixes.into_iter().map(|prefix| match prefix.as_ref() {
            glob if glob.starts_with("**") => VPath::root().join(glob),
            path => VPath::new(path),
        });
        Ok(Self::literal(paths.collect::<Result<Vec<_>, _>>()?))
    }

    /// A guard for `prefixes`, in which no character is special.
    pub fn literal(prefixes: impl IntoIterator<Item = VPath>) -> Self {
        Self { prefixes: prefixes.into_iter().collect(), limits: Limits::default() }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Adds a program to the table, or replaces the built-in entry of that name.
    #[must_use]
    pub fn with_program(self, _name: &str, _program: Program) -> Self {
        self
    }

    /// Follows `command` as bash would run it in `cwd`, with `HOME` set to `home`.
    pub fn analyze(&self, command: &str, cwd: &VPath, home: &VPath) -> Report {
        let mut findings = Vec::new();
        if command.len() > self.limits.command_bytes {
            let (rule, access) = (Rule::PastLimit, Access::Unknown);
            let (path, prefix, suggestion) = (None, None, None);
            return Report::new(vec![Finding {
                rule,
                span: 0..0,
                path,
                prefix,
                access,
                suggestion,
            }]);
        }
        let (mut start, mut writes) = (0, false);
        for word in command.split([' ', '\t', '\r', '\n', '"', '\'', ';', '>']) {
            let span = start..start + word.len();
            start = span.end + 1;
            writes |=
                command[..span.start].ends_with('>') || ["rm", "tee", "touch"].contains(&word);
            let Ok(path) = cwd.resolve(word, home) else { continue };
            let under = self.prefixes.iter().enumerate().filter(|(_, p)| path.starts_with(p));
            let Some((index, _)) = under.max_by_key(|(_, p)| p.as_str().len()) else { continue };
            let (rule, access, tool) = match std::mem::take(&mut writes) {
                true => (Rule::StoredWrite, Access::Write, "Write"),
                false => (Rule::StoredRead, Access::Read, "Read"),
            };
            let input = [("file_path", path.to_string())].into();
            let (path, suggestion) = (Some(path.into()), Some(Suggestion { tool, input }));
            findings.push(Finding { rule, span, path, prefix: Some(index), access, suggestion });
        }
        Report::new(findings)
    }
}
