//! The front page of `--help`, and what a wrong command line is told.

use std::ffi::OsStr;
use std::fmt::Write;

use clap::builder::StyledStr;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use crate::args::Arguments;

/// Each heading, with the first of its commands. They follow in the order of their declaration.
const HEADINGS: [(&str, &str); 5] = [
    ("call", "Serve an agent"),
    ("ls", "Stored files and their history"),
    ("approvals", "Oversee agents"),
    ("redact", "Remove for good"),
    ("doctor", "Set up"),
];

const EXAMPLES: &str = r#"  echo '{"name":"Write","input":{"file_path":"/memories/a.md","content":"hi"}}' | vfs call
  vfs log /memories
  vfs import ./my-skill /skills/my-skill
  vfs help undo"#;

/// Ends the process if the command line is wrong, or asks for help.
pub(crate) fn parse() -> Arguments {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.len() == 1 {
        words.push("--help".into());
    }
    if words.windows(2).any(|pair| pair[0] != "--store" && is_stray_url(&pair[1])) {
        command().error(ErrorKind::InvalidValue, "a Postgres URL belongs after --store").exit();
    }
    let mut matches = command().get_matches_from(words);
    Arguments::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit())
}

/// Anywhere else a message could quote it, with its password.
fn is_stray_url(word: &OsStr) -> bool {
    let word = word.to_string_lossy();
    let scheme = word.split_once("://").map(|(scheme, _)| scheme).unwrap_or_default();
    scheme.contains("postgres") && !scheme.starts_with("--store=") && !scheme.contains(' ')
}

/// clap lists subcommands under one heading only.
fn command() -> clap::Command {
    let command = Arguments::command();
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut page = StyledStr::from("{about}\n\n{usage-heading} {usage}\n");
    for subcommand in command.get_subcommands() {
        let (name, about) = (subcommand.get_name(), subcommand.get_about().unwrap_or_default());
        if let Some((_, heading)) = HEADINGS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(page, "\n{header}{heading}:{header:#}");
        }
        let _ = writeln!(page, "  {literal}{name:<13}{literal:#}{about}");
    }
    let _ = write!(page, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    let examples = format!("{header}Examples:{header:#}\n{EXAMPLES}");
    command.help_template(page).after_help(examples)
}
