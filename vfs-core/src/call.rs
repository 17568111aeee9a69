//! Typed calls. Every dialect maps its JSON to these, and [`Session::execute`] runs them.
//!
//! Their fields are the parameters of Claude Code's tools, and their doc comments are what the
//! model reads. A path may be relative to the session's directory, or start with `~`.
//!
//! [`Session::execute`]: crate::Session::execute

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Anything that a session can be asked to do.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "input", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Call {
    /// Reads a file.
    Read(Read),
    /// Lists a directory.
    List(List),
    /// Finds files by name.
    Glob(Glob),
    /// Finds files by content.
    Grep(Grep),
    /// Changes files. All operations are checked before any is applied, each sees the ones before
    /// it, and those on stored files commit atomically.
    Change(Vec<Operation>),
    /// Runs a command.
    Bash(Bash),
    /// Reads the output of a background command.
    BashOutput(BashOutput),
    /// Stops a background command.
    KillShell(KillShell),
    /// Calls a tool that the harness registered.
    Custom(Custom),
}

/// One change to one path.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operation {
    /// Creates or replaces a file.
    Write(Write),
    /// Replaces text.
    Edit(Edit),
    /// Adds lines.
    Insert(Insert),
    /// Replaces lines that are found by their context.
    Patch(Patch),
    /// Deletes a file or a folder.
    Delete(Delete),
    /// Moves a file or a folder.
    Move(Move),
}

/// Reads a file. Text comes as numbered lines, a page at a time; an image comes as an image.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// The absolute path of the file.
    pub file_path: String,
    /// The line to start from, counted from 1. Leave it out to start at the top.
    pub offset: Option<usize>,
    /// How many lines to read. Default: as many as fit.
    pub limit: Option<usize>,
    /// The character of the first line to start from, counted from 1, to go on in a line that was cut.
    pub column: Option<usize>,
    /// An older version of a stored file, as a notice named it.
    pub version: Option<u64>,
}

/// Lists a directory. The names of subdirectories end in a slash.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// The absolute path of the directory.
    pub path: String,
    /// How many entries to skip, to go on in a listing that was cut.
    pub offset: Option<usize>,
    /// Go two levels deep and tell sizes, leaving out hidden entries and `node_modules`.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub overview: bool,
}

/// Finds files by name, and returns their absolute paths in sorted order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    /// A glob such as `**/*.rs` or `src/**/*.{ts,tsx}`.
    pub pattern: String,
    /// The directory to search. Default: the current one.
    pub path: Option<String>,
}

/// Searches the contents of files with a ripgrep regular expression. Honours .gitignore.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// The regular expression.
    pub pattern: String,
    /// The file or directory to search. Default: the current directory.
    pub path: Option<String>,
    /// Search only files that match these globs, such as `*.js` or `*.{ts,tsx}`.
    pub glob: Option<String>,
    /// Search only files of this ripgrep type, such as `py` or `rust`.
    #[serde(rename = "type")]
    pub file_type: Option<String>,
    /// What to return. Default: `files_with_matches`.
    pub output_mode: Option<GrepMode>,
    /// Ignore case.
    #[serde(rename = "-i")]
    pub ignore_case: Option<bool>,
    /// Let a match span lines, and `.` match a line break.
    pub multiline: Option<bool>,
    /// The most entries to return. Default: 250; 0 for no limit.
    pub head_limit: Option<usize>,
    /// How many entries to skip.
    pub offset: Option<usize>,
    /// In `content` mode, lines to show after each match.
    #[serde(rename = "-A")]
    pub after: Option<usize>,
    /// In `content` mode, lines to show before each match.
    #[serde(rename = "-B")]
    pub before: Option<usize>,
    /// In `content` mode, lines to show on both sides of each match.
    #[serde(rename = "-C")]
    pub around: Option<usize>,
    /// The same as `-C`.
    pub context: Option<usize>,
    /// In `content` mode, show line numbers. Default: true.
    #[serde(rename = "-n")]
    pub line_numbers: Option<bool>,
    /// In `content` mode, show only the matched text.
    #[serde(rename = "-o")]
    pub only_matching: Option<bool>,
}

/// What a search returns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GrepMode {
    /// The matching lines.
    Content,
    /// The paths of the files that match.
    #[default]
    FilesWithMatches,
    /// The number of matching lines in each file.
    Count,
}

/// Creates a file and its folders, or replaces a file whole. Read an existing file first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// The absolute path of the file.
    pub file_path: String,
    /// All that the file is to hold.
    pub content: String,
}

/// Replaces exact text in a file. Copy the text from a read, without the line numbers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// The absolute path of the file.
    pub file_path: String,
    /// The text to replace. It must occur exactly once, unless `replace_all` is set.
    pub old_string: String,
    /// The text to put in its place.
    pub new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    pub replace_all: bool,
}

/// Adds whole lines to a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Insert {
    /// The path of the file.
    pub file_path: String,
    /// The line that they go after; 0 for the top.
    pub after_line: usize,
    /// The lines.
    pub text: String,
}

/// Applies hunks to a file, each one after the place of the one before.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Patch {
    /// The path of the file.
    pub file_path: String,
    /// The hunks.
    pub hunks: Vec<Hunk>,
}

/// Lines to remove and add, among lines of context.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Hunk {
    /// Lines to find in turn, before the hunk's own are looked for.
    pub anchors: Vec<String>,
    /// The lines, without their endings.
    pub lines: Vec<HunkLine>,
    /// The hunk ends where the file does.
    pub at_end: bool,
}

/// One line of a [`Hunk`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HunkLine {
    /// Is there, and stays as it is.
    Keep(String),
    /// Is there, and goes.
    Remove(String),
    /// Is added.
    Add(String),
}

/// Deletes a file, or a folder with all that it holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// The absolute path of the file or folder.
    pub path: String,
    /// Refuse a folder.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub file_only: bool,
}

/// Moves or renames a file or a folder. Never replaces one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// The absolute path that it has.
    pub source: String,
    /// The absolute path that it is to have, its own name included.
    pub destination: String,
}

/// Runs a shell command in the sandbox. The directory carries over to the next call; variables do not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    /// The command.
    pub command: String,
    /// Milliseconds after which it is ended. Give one for a command that may take minutes.
    pub timeout: Option<u64>,
    /// What it does, in a few words.
    #[serde(skip_serializing)]
    pub description: Option<String>,
    /// Return at once with an id, to read its output or stop it later.
    #[serde(default)]
    pub run_in_background: bool,
    /// Keep standard error apart from standard output.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub separate_stderr: bool,
    /// Carry variables over between the commands that set this, until
    /// [`Session::restart_shell`](crate::Session::restart_shell).
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub keep_variables: bool,
}

/// Returns what a background command has printed since you last asked, and whether it has ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BashOutput {
    /// The id that starting it returned.
    pub bash_id: String,
    /// Milliseconds to wait for it to end. Default: 0.
    pub timeout: Option<u64>,
}

/// Stops a background command and all that it started.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KillShell {
    /// The id that starting it returned.
    pub shell_id: String,
}

/// A call of a [`CustomTool`](crate::CustomTool).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Custom {
    /// The tool's name.
    pub name: String,
    /// Its arguments.
    pub input: Value,
}

impl Call {
    /// The name by which rules and the audit trail know this call, in every dialect.
    pub fn tool(&self) -> &str {
        match self {
            Self::Read(_) => "Read",
            Self::List(_) => "LS",
            Self::Glob(_) => "Glob",
            Self::Grep(_) => "Grep",
            Self::Change(operations) => match operations.as_slice() {
                [only] => only.tool(),
                _ => "Patch",
            },
            Self::Bash(_) => "Bash",
            Self::BashOutput(_) => "BashOutput",
            Self::KillShell(_) => "KillShell",
            Self::Custom(custom) => &custom.name,
        }
    }

    /// About how many bytes of text it carries.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Change(operations) => operations.iter().map(Operation::size).sum(),
            Self::Bash(bash) => bash.command.len(),
            _ => 0,
        }
    }
}

impl Operation {
    pub(crate) fn tool(&self) -> &'static str {
        match self {
            Self::Write(_) => "Write",
            Self::Edit(_) | Self::Insert(_) | Self::Patch(_) => "Edit",
            Self::Delete(_) => "Delete",
            Self::Move(_) => "Move",
        }
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Write(write) => write.content.len(),
            Self::Edit(edit) => edit.old_string.len() + edit.new_string.len(),
            Self::Insert(insert) => insert.text.len(),
            Self::Patch(patch) => {
                let lines = patch.hunks.iter().flat_map(|hunk| &hunk.lines);
                lines
                    .map(|(HunkLine::Keep(line) | HunkLine::Remove(line) | HunkLine::Add(line))| {
                        line.len()
                    })
                    .sum()
            }
            Self::Delete(_) | Self::Move(_) => 0,
        }
    }

    /// The path that it acts on first.
    pub(crate) fn path(&self) -> &str {
        match self {
            Self::Write(Write { file_path, .. })
            | Self::Edit(Edit { file_path, .. })
            | Self::Insert(Insert { file_path, .. })
            | Self::Patch(Patch { file_path, .. }) => file_path,
            Self::Delete(delete) => &delete.path,
            Self::Move(movement) => &movement.source,
        }
    }
}

macro_rules! into_call {
    ($($call:ident)*; $($operation:ident)*) => {
        $(impl From<$call> for Call {
            fn from(call: $call) -> Self {
                Self::$call(call)
            }
        })*
        $(impl From<$operation> for Call {
            fn from(operation: $operation) -> Self {
                Self::Change(vec![Operation::$operation(operation)])
            }
        })*
    };
}

into_call!(Read List Glob Grep Bash BashOutput KillShell Custom; Write Edit Insert Patch Delete Move);
