//! The front page of `--help`, and what a wrong command line is told.

use std::fmt::Write;

use clap::builder::StyledStr;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches};

use crate::args::Arguments;
use crate::store::without_urls;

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
    let words = std::env::args_os();
    let help = (words.len() == 1).then(|| "--help".into());
    let matches = command().try_get_matches_from(words.chain(help));
    matches.and_then(|mut it| Arguments::from_arg_matches_mut(&mut it)).unwrap_or_else(|error| {
        let text = error.to_string();
        let is_help = matches!(
            error.kind(),
            ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        );
        if is_help || without_urls(&text) == text {
            error.exit();
        }
        text.lines().for_each(|line| crate::output::tell(&without_urls(line)));
        std::process::exit(error.exit_code())
    })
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
