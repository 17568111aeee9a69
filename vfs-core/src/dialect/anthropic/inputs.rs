//! The inputs of Anthropic's tools. Their doc comments are what a model of another vendor reads.

use schemars::JsonSchema;
use serde::Deserialize;

/// Shows a file with line numbers, an image, or a directory two levels deep.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct View {
    /// The absolute path.
    pub(super) path: String,
    /// The first and the last line to show, counted from 1; -1 stands for the end.
    pub(super) view_range: Option<[i64; 2]>,
    /// The character of the first line to start from, to go on in a line that was cut.
    pub(super) column: Option<usize>,
    /// An older version of a stored file, as a notice named it.
    pub(super) version: Option<u64>,
}

/// Creates a file, or replaces one whole.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Create {
    /// The absolute path.
    pub(super) path: String,
    /// All that the file is to hold.
    pub(super) file_text: String,
}

/// Replaces text that occurs exactly once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    /// The absolute path.
    pub(super) path: String,
    /// The exact text to replace.
    pub(super) old_str: String,
    /// The text to put in its place. Default: none.
    pub(super) new_str: Option<String>,
}

/// Adds lines.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Insert {
    /// The absolute path.
    pub(super) path: String,
    /// The line that they go after; 0 for the top.
    pub(super) insert_line: usize,
    /// The lines.
    #[serde(alias = "new_str")]
    pub(super) insert_text: String,
}

/// Deletes a file, or a directory with all that it holds.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    /// The absolute path.
    pub(super) path: String,
}

/// Moves a file or a directory. Never replaces one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rename {
    /// The absolute path that it has.
    pub(super) old_path: String,
    /// The absolute path that it is to have.
    pub(super) new_path: String,
}

/// Runs a shell command in the sandbox. The directory and variables carry over to the next call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Bash {
    /// The command.
    pub(super) command: Option<String>,
    /// Return to the workspace and forget the variables.
    #[serde(default)]
    pub(super) restart: bool,
}
