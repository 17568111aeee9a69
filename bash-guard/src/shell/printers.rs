//! Commands whose output can be worked out, and so may become a path or more code.

use super::builtins::{Options, join};
use super::{Arg, CWD, Shell, Status, Touch};
use crate::Access;
use crate::escapes::{quote, unescape};
use crate::marks::{self, BELOW, NAME, UNKNOWN};

impl Shell<'_> {
    /// Runs `name`, or returns `None` if it is not one of these commands.
    pub(crate) fn printer(&mut self, name: &str, args: &[Arg]) -> Option<Status> {
        match name {
            "test" => return Some(self.test(args)),
            "[" => return Some(self.test(&args[..args.len().saturating_sub(1)])),
            "echo" if self.is_heard() => self.echo(args),
            "echo" => {}
            "printf" => match Options::parse(args, "v") {
                (options, args) if options.has('v') => {
                    let text = self.capture(|shell| shell.printf(args)).1;
                    self.set_text(options.value('v')?, &text);
                }
                (_, args) => _ = self.printf(args),
            },
            "pwd" | "whoami" => {
                let text = self.text_of(if name == "pwd" { CWD } else { "USER" });
                self.print_line(&text.unwrap_or_default());
            }
            "printenv" => {
                let text =
                    args.first().map_or(Some(UNKNOWN.into()), |name| self.text_of(&name.text));
                self.print_line(&text.unwrap_or_default());
                return Some(Status::Unknown);
            }
            "dirname" => Options::parse(args, "")
                .1
                .iter()
                .for_each(|path| self.print_line(dirname(&path.text))),
            "basename" => self.basename(args),
            "mktemp" => self.mktemp(args),
            _ => return None,
        }
        Some(Status::Success)
    }

    fn echo(&mut self, args: &[Arg]) {
        let is_option = |arg: &&Arg| {
            arg.text.strip_prefix('-').is_some_and(|letters| {
                !letters.is_empty() && letters.chars().all(|c| "neE".contains(c))
            })
        };
        let (options, words) = args.split_at(args.iter().take_while(is_option).count());
        let has = |letter| options.iter().any(|option| option.text.contains(letter));
        let text = join(words).map(|joined| joined.text).unwrap_or_default();
        self.print(&if has('e') { unescape(&text) } else { text });
        self.print(if has('n') { "" } else { "\n" });
    }

    fn printf(&mut self, args: &[Arg]) -> Status {
        let Some((format, args)) = args.split_first().filter(|_| self.is_heard()) else {
            return Status::Success;
        };
        let (format, mut args) = (unescape(&format.text), args.iter());
        loop {
            let (left, mut rest) = (args.len(), format.as_str());
            while let Some((before, after)) = rest.split_once('%') {
                self.print(before);
                let conversion =
                    after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+#. ".contains(c));
                let (letter, after_letter) = conversion.split_at(conversion.ceil_char_boundary(1));
                rest = after_letter;
                let value =
                    if letter == "%" { "%" } else { args.next().map_or("", |arg| &arg.text) };
                match letter {
                    "b" => self.print(&unescape(value)),
                    "q" => self.print(&quote(value)),
                    "s" | "%" => self.print(value),
                    "d" if conversion.len() == after.len() => self.print(value),
                    _ => self.print(&NAME.to_string()),
                }
            }
            self.print(rest);
            if args.len() == 0 || args.len() == left || !self.spend(format.len()) {
                return Status::Success;
            }
        }
    }

    fn basename(&mut self, args: &[Arg]) {
        let (options, operands) = Options::parse(args, "s");
        let (paths, suffix) = match operands {
            [_, suffix] if !options.has('a') && !options.has('s') => {
                (&operands[..1], suffix.text.as_str())
            }
            _ => (operands, options.value('s').unwrap_or_default()),
        };
        for path in paths {
            let name = path.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let name = name.strip_suffix(suffix).unwrap_or(name);
            self.print_line(&name.replace([UNKNOWN, BELOW], &NAME.to_string()));
        }
    }

    fn mktemp(&mut self, args: &[Arg]) {
        let (mut folder, mut template, mut args) = (None, None, args.iter());
        while let Some(arg) = args.next() {
            match arg.text.split_once('=') {
                Some(("--tmpdir", path)) => folder = Some(arg.with(path)),
                _ if !arg.text.starts_with('-') => template = Some(arg),
                _ if arg.text.starts_with("--") => {}
                _ if arg.text.ends_with('p') => folder = args.next().cloned(),
                _ if arg.text.ends_with('t') => {
                    folder = folder.or_else(|| Some(self.temporary_folder()))
                }
                _ => {}
            }
        }
        // Each call makes another name, which the count of steps stands for.
        let unique = format!(".{}{NAME}", self.steps);
        let path = match (folder, template) {
            (None, Some(template)) => template.with(template.text.replacen("XXX", &unique, 1)),
            (folder, _) => {
                let folder = folder.unwrap_or_else(|| self.temporary_folder());
                folder.with(format!("{}/tmp{unique}", folder.text))
            }
        };
        self.touch(
            &path.with(path.text.replace(&unique, &NAME.to_string())),
            &Touch::new(Access::Write),
        );
        self.print_line(&path.text);
    }

    fn temporary_folder(&mut self) -> Arg {
        let set = self.variables.assigned("TMPDIR").is_some().then(|| self.text_of("TMPDIR"));
        Arg { text: set.flatten().unwrap_or_else(|| "/tmp".into()), span: self.at }
    }
}

fn dirname(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        _ if path.ends_with([UNKNOWN, marks::BELOW]) => path,
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None if path.starts_with('/') => "/",
        None if path.contains(UNKNOWN) => path,
        None => ".",
    }
}
