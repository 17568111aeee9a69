//! One entry of the program table.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Tool;
use crate::inline::Language;

/// What a program does with its arguments. `docs/guard.md` lists the roles and modes. In TOML:
///
/// ```toml
/// operands = ["text", "read"]  # the last role repeats
/// options = { "-o --output" = "write", "-m" = "text", "-r" = "recursive" }
/// modes = ["here"]
/// ```
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    pub(super) operands: Vec<Role>,
    /// The keys are an option's spellings, with spaces between.
    pub(super) options: BTreeMap<String, Meaning>,
    pub(super) modes: Vec<Mode>,
    pub(super) language: Option<Language>,
    pub(super) tool: Option<Tool>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(
    untagged,
    expecting = "a role such as \"read\", \"write\" or \"text\", or a mode such as \"recursive\""
)]
pub(super) enum Meaning {
    /// The option takes a value.
    Value(Role),
    Switch(Mode),
}

/// What an operand, or the value of an option, is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Role {
    Text,
    Read,
    Write,
    /// Perhaps a path, read or written.
    Path,
    /// Where the other operands are copied to. As an operand, it is the last one.
    Target,
    Chdir,
    /// Folders to read, with colons between.
    SearchPath,
    /// A file that lists the operands.
    List,
    /// This word and all after it are a command.
    Command,
    /// The entry `PROGRAM WORD`, or else `PROGRAM *`, describes the words after it.
    Subcommand,
    /// Shell code. As an operand, it takes in the words after it.
    Shell,
    /// A pattern, or code in the program's language. An option takes the place of the operand.
    Script,
    ScriptFile,
    /// An argument for the script.
    Argument,
    /// `NAME=VALUE`, for the script.
    Variable,
    /// `NAME=VALUE`, where a value that starts with `!` is shell code.
    Setting,
    /// Globs that a walk leaves out, with `|` between.
    Exclude,
    /// A glob that a walk leaves out if it starts with `!`.
    Glob,
    Depth,
}

/// How a program behaves, always or with some option.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Mode {
    /// Changes nothing. It marks an option as having no value.
    Flag,
    /// Its operands are walked.
    Recursive,
    /// Cancels `recursive`.
    Shallow,
    /// With no path among its operands, it works on the current directory.
    Here,
    /// It writes in the current directory, or the one that it changes to.
    WritesHere,
    /// Its operands are written, not only read.
    Writes,
    /// As `writes`. The rest of the option is a suffix, as in `-i.bak`.
    InPlace,
    /// It only reads what it would otherwise write, and runs no script.
    DryRun,
    SkipsHidden,
    SkipsIgnored,
    /// Cancels `skips-hidden`.
    Hidden,
    /// Cancels `skips-ignored`.
    Ignored,
    /// Once it is `ignored`, and twice also `hidden`.
    Unrestricted,
    /// Its target is walked, to delete what the source lacks.
    Mirrors,
    /// It makes symlinks to its operands.
    Links,
    /// It acts on a symlink, not on the link's target.
    KeepsLinks,
    /// Its `script-file` operand is the script itself.
    Inline,
    /// Its script comes from standard input.
    Stdin,
    /// The arguments for its script are files that it reads.
    ReadsArguments,
    /// The operands from here on are text, not files to read.
    TakesText,
    /// Its exit status answers a question.
    Asks,
    /// It prints its input whole.
    Echoes,
    /// It prints some lines of its input.
    Filters,
    /// It prints the paths that it visits.
    Lists,
    /// It prints the absolute path of each operand.
    Resolves,
    /// It prints nothing that can lead to another folder.
    PrintsNames,
    /// It prints the root of the project.
    PrintsRoot,
}

impl Program {
    pub(super) fn option(&self, name: &str) -> Option<Meaning> {
        let mut options = self.options.iter();
        options
            .find(|(spellings, _)| spellings.split(' ').any(|own| own == name))
            .map(|(_, meaning)| *meaning)
    }
}
