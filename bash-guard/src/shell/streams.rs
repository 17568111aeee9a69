//! Input, output and redirects, so that text can be followed through pipes and files.

use std::mem::replace;
use std::rc::Rc;

use super::{Arg, Shell, Status, Touch};
use crate::Access;
use crate::marks::{self, OR, UNKNOWN};
use crate::programs::Tool;
use crate::syntax::{Redirect, RedirectKind, Span};

/// Standard input.
#[derive(Clone)]
pub(crate) struct Input {
    /// `None` if nothing is known of it.
    text: Option<Rc<str>>,
    position: usize,
    /// Where the text came from.
    span: Option<Span>,
    pub(super) is_heredoc: bool,
}

impl Input {
    pub(crate) fn unknown() -> Self {
        Self { text: None, position: 0, span: None, is_heredoc: false }
    }

    pub(super) fn new(text: &str, span: Span) -> Self {
        let text = if text.contains(OR) { text.replace(OR, "").into() } else { text.into() };
        Self { text: Some(text), position: 0, span: Some(span), is_heredoc: false }
    }

    /// Whether it comes from a pipe or a redirect in the command.
    pub(crate) fn is_given(&self) -> bool {
        self.text.is_some()
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    /// Takes the text up to `delimiter`, and tells whether there was any.
    pub(super) fn line(&mut self, delimiter: Option<char>) -> (String, Status) {
        let Some(text) = &self.text else { return (UNKNOWN.into(), Status::Unknown) };
        let rest = &text[self.position..];
        let (line, after) = delimiter.and_then(|end| rest.split_once(end)).unwrap_or((rest, ""));
        // An unknown line stands for any number of them, so the last one is never used up.
        let exact = marks::is_exact(line);
        if exact || !after.is_empty() {
            self.position = text.len() - after.len();
        }
        let complete = exact && line.len() < rest.len();
        (line.to_owned(), Status::of((complete || rest.is_empty()).then_some(complete)))
    }
}

impl Shell<'_> {
    /// Whether anything will read what is printed.
    pub(crate) fn is_heard(&self) -> bool {
        self.output.is_some()
    }

    pub(crate) fn print(&mut self, text: &str) {
        if self.is_heard()
            && self.spend(text.len() / 4)
            && let Some(output) = &mut self.output
        {
            output.push_str(text);
        }
    }

    pub(crate) fn print_line(&mut self, text: &str) {
        self.print(text);
        self.print("\n");
    }

    pub(crate) fn print_mark(&mut self, mark: char) {
        self.print_line(mark.encode_utf8(&mut [0; 4]));
    }

    /// Runs `run`, and returns what it prints.
    pub(super) fn capture(&mut self, run: impl FnOnce(&mut Self) -> Status) -> (Status, String) {
        let outer = self.output.replace(String::new());
        let status = run(self);
        (status, replace(&mut self.output, outer).unwrap_or_default())
    }

    /// The rest of standard input. It is not used up, since a program may read none of it.
    pub(crate) fn read_input(&mut self) -> Arg {
        let text = self.input.text.as_ref().map(|text| text[self.input.position..].to_owned());
        let text = text.unwrap_or_else(|| format!("{UNKNOWN}\n"));
        self.spend(text.len() / 4);
        Arg { text, span: self.input.span.unwrap_or(self.at) }
    }

    /// What is in `file`, if it is standard input or an earlier command wrote it.
    pub(crate) fn content(&mut self, file: &Arg) -> Option<Arg> {
        if matches!(file.text.as_str(), "-" | "/dev/stdin" | "/dev/fd/0") {
            return Some(self.read_input());
        }
        if self.files.is_empty() {
            return None;
        }
        let path = self.resolve(&file.text, true)?;
        let content = self.files.get(path.as_str())?.clone();
        self.spend(content.len() / 4).then(|| file.with(&*content))
    }

    pub(crate) fn content_or_unknown(&mut self, file: &Arg) -> Arg {
        self.content(file).unwrap_or_else(|| file.with(format!("{UNKNOWN}\n")))
    }

    /// Remembers what was written to `file`.
    pub(crate) fn store(&mut self, file: &Arg, text: &str, appends: bool) {
        if self.variables.unreachable || file.text == "/dev/null" {
            return;
        }
        let before = if appends { self.content_or_unknown(file).text } else { String::new() };
        if let Some(path) = self.resolve(&file.text, true) {
            self.files.insert(path.into(), (before + &text.replace(OR, "")).into());
        }
    }

    /// Runs `run` with its input and output redirected.
    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        run: impl FnOnce(&mut Self) -> Status,
    ) -> Status {
        let (mut input, mut output) = (None, None);
        for Redirect { kind, descriptor, target } in redirects {
            if *kind == RedirectKind::Text {
                let text = self.expand_text(&target.parts);
                input = if *descriptor == 0 {
                    Some(Input { is_heredoc: true, ..Input::new(&text, target.span) })
                } else {
                    input
                };
                continue;
            }
            for file in self.expand_words(std::slice::from_ref(target)) {
                let is_descriptor = *kind == RedirectKind::Duplicate
                    && (*descriptor != 1
                        || file.text.trim_end_matches('-').chars().all(|c| c.is_ascii_digit()));
                let (access, tool) = match kind {
                    RedirectKind::Read => (Access::Read, Tool::Read),
                    RedirectKind::Append => (Access::Write, Tool::Edit),
                    _ => (Access::Write, Tool::Write),
                };
                if !is_descriptor {
                    self.touch(&file, &Touch { tool: Some(tool), ..Touch::new(access) });
                }
                match descriptor {
                    0 => {
                        let content = self.content(&file);
                        input = Some(content.map_or_else(Input::unknown, |content| {
                            Input::new(&content.text, content.span)
                        }));
                    }
                    1 if is_descriptor => output = Some((file.with("/dev/null"), false)),
                    1 => output = Some((file, *kind == RedirectKind::Append)),
                    _ => {}
                }
            }
        }
        let outer_input = input.map(|input| replace(&mut self.input, input));
        let status = match output {
            Some((file, appends)) => {
                // The file is opened before the command can change directory.
                let path = self.resolve(&file.text, true);
                let (status, text) = self.capture(run);
                self.store(&file.with(path.map(String::from).unwrap_or_default()), &text, appends);
                status
            }
            None => run(self),
        };
        if let Some(input) = outer_input {
            self.input = input;
        }
        if redirects.is_empty() { status } else { status.or(Status::Likely) }
    }

    /// Makes a file of what a process substitution prints, and returns its name.
    pub(super) fn pipe_file(&mut self, text: &str) -> String {
        let path = format!("/dev/fd/{}", 63 + self.files.len());
        self.files.insert(path.clone(), text.replace(OR, "").into());
        path
    }
}
