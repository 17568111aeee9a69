//! Terminal transcripts: commands after `$ ` prompts, among their output.

use std::ops::Range;

use super::Source;
use crate::syntax;

/// A command still open after this many lines takes all up to the next prompt, with no more parsing.
const PARSED_LINES: usize = 50;

pub(super) fn opens_with_prompt(text: &str) -> bool {
    let first = text.lines().find(|line| !line.trim().is_empty() && !is_comment(line));
    first.and_then(prompt_length).is_some()
}

/// The commands and comments of a transcript, as one script.
pub(super) fn commands(transcript: &Source) -> Source {
    let mut script = Source::default();
    // Where the command being typed starts in the script, and how many lines it has.
    let mut open: Option<(usize, usize)> = None;
    for (line, range) in lines(transcript.text()) {
        let (prompt, (start, count)) = match (prompt_length(line), open) {
            (Some(prompt), _) => (prompt, (script.text().len(), 0)),
            (None, Some(command)) => (if line.starts_with("> ") { 2 } else { 0 }, command),
            (None, None) if is_comment(line) => (0, (script.text().len(), 0)),
            (None, None) => continue,
        };
        script.append(transcript, range.start + prompt..range.end);
        let goes_on = count >= PARSED_LINES || is_unfinished(&script.text()[start..]);
        open = goes_on.then_some((start, count + 1));
    }
    script
}

fn lines(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line, *end - line.len()..*end))
    })
}

/// The length of a prompt such as `$ `, `(venv) $ ` or `alice@host:~/src$ `.
fn prompt_length(line: &str) -> Option<usize> {
    let (label, _) = line.split_once("$ ")?;
    let place = match label.trim().strip_prefix('(') {
        Some(rest) => rest.split_once(')')?.1.trim(),
        None => label.trim(),
    };
    let is_word = !place.contains(|c: char| c.is_whitespace() || "'\"=".contains(c));
    let is_place = (is_word && place.contains(['@', '~', '/']))
        || place.starts_with('[') && place.contains('@');
    (place.is_empty() || is_place).then_some(label.len() + 2)
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Whether bash would ask for another line.
fn is_unfinished(command: &str) -> bool {
    command.ends_with("\\\n")
        || syntax::parse(command).is_some_and(|tree| {
            let unclosed = |node: tree_sitter::Node| {
                node.kind() == "heredoc_end" && node.byte_range().is_empty()
            };
            tree.root_node().has_error() || syntax::nodes(&tree).any(unclosed)
        })
}
