//! What a call in inline code does with the values that it is given.

use super::expressions::{Reader, Values};
use super::functions::{Call, classify, is_writing_mode};
use super::tokens::Token;
use super::{Effect, Language};
use crate::Access;
use crate::marks::{self, NAME};

impl Reader<'_, '_, '_> {
    pub(super) fn call(
        &mut self,
        owner: &str,
        name: &str,
        receiver: Values,
        mut args: Vec<Values>,
        start: usize,
    ) -> Values {
        let call = match (owner, name) {
            ("environ", "get") | (_, "getenv") => {
                let mut values = self.environment(args.first().map_or(&[], Vec::as_slice));
                values.extend(args.into_iter().skip(1).flatten());
                return values;
            }
            (_, "format") => {
                return args.iter().fold(receiver, |text, arg| self.combine(&text, arg, "%"));
            }
            // `require("fs")` is a module, not a value.
            (_, "require") if args.concat().iter().all(|module| !module.contains('/')) => {
                return Vec::new();
            }
            // Importing from a folder also writes bytecode there.
            ("path", "insert" | "append") => Call::Uses(Effect::Touch(Access::Unknown), None),
            ("File", "read" | "readlines") => Call::Uses(Effect::Touch(Access::Read), None),
            ("File", "write" | "delete") => Call::Uses(Effect::Touch(Access::Write), None),
            ("os", "replace") => classify("rename"),
            (_, "exec" | "run" | "call")
                if self.language == Language::Python && owner != "subprocess" && owner != "sp" =>
            {
                Call::Other
            }
            _ => classify(name),
        };
        // A method of a path acts on that path. Some functions take a handle, a mode or a place first.
        if !receiver.is_empty() {
            args.insert(0, receiver);
        } else if owner == "path" && name == "insert"
            || self.language == Language::Perl
                && matches!(name, "open" | "sysopen" | "opendir" | "chmod")
        {
            args.drain(..args.len().saturating_sub(if name == "open" { 2 } else { 1 }));
        }
        let first = args.first().cloned().unwrap_or_default();
        match call {
            Call::Uses(effect, second) => {
                self.apply(effect, &first, start);
                // With no second argument, the first is a list that was spread: `copy(*paths)`.
                let other = args.get(1).unwrap_or(&first);
                second.into_iter().for_each(|effect| self.apply(effect, other, start));
                if matches!(name, "iterdir" | "rglob" | "walk" | "scandir") {
                    return self.combine(&first, &[NAME.into()], "/");
                }
            }
            Call::Open => self.open(owner, args, start),
            Call::Glob => {
                let pattern = args
                    .iter()
                    .skip(1)
                    .filter(|arg| !arg.is_empty())
                    .fold(first, |path, arg| self.combine(&path, arg, "/"));
                let globs: Values = pattern.iter().map(|glob| marks::as_glob(glob)).collect();
                self.apply(Effect::Touch(Access::Read), &globs, start);
                return globs;
            }
            Call::Run => {
                let words: Values = args.concat();
                let quoted = words.iter().map(|word| crate::escapes::quote(word));
                let is_code = first.len() == 1 && first[0].contains(' ') || words.len() < 2;
                let code = if is_code { first } else { vec![quoted.collect::<Values>().join(" ")] };
                self.apply(Effect::Shell, &code, start);
            }
            Call::Join
                if name == "join"
                    && args.len() == 2
                    && first.iter().any(|separator| separator.len() < 2)
                    && owner != "path" =>
            {
                return vec![args[1].join(&first[0])];
            }
            Call::Join => {
                return args.iter().skip(1).fold(first, |path, arg| self.combine(&path, arg, "/"));
            }
            Call::Same => {
                let home = self.code.shell.text_of("HOME").filter(|_| name.starts_with("expand"));
                let expand = |path: String| {
                    home.as_ref()
                        .and_then(|home| {
                            Some(
                                home.clone()
                                    + path.strip_prefix('~').or(path.strip_prefix("$HOME"))?,
                            )
                        })
                        .unwrap_or(path)
                };
                return first.into_iter().map(expand).collect();
            }
            Call::Home => return self.environment(&["HOME".into()]),
            Call::Cwd => return vec![".".into()],
            Call::Text => {}
            Call::Other => {
                let own = usize::from(
                    !owner.is_empty()
                        && self.names.get(owner).is_some_and(|values| !values.is_empty())
                        || matches!(self.tokens[start].0, Token::Text { .. }),
                );
                args.iter().skip(own).for_each(|arg| self.apply(Effect::Pass, arg, start));
            }
        }
        Vec::new()
    }

    fn open(&mut self, owner: &str, mut args: Vec<Values>, start: usize) {
        let mut writes = args.iter().flatten().any(|text| is_writing_mode(text));
        let mut paths = match self.language {
            Language::Perl => args.pop().unwrap_or_default(),
            _ => args.first().cloned().unwrap_or_default(),
        };
        // Perl may have the mode in front of the path.
        for path in paths.iter_mut().filter(|_| self.language == Language::Perl) {
            writes |= path.starts_with(['>', '+']);
            *path = path.trim_start_matches(['<', '>', '+', ' ']).to_owned();
        }
        let is_vague =
            matches!(owner, "os" | "shelve" | "dbm") || args.get(1).is_some_and(Vec::is_empty);
        let access = if writes {
            Access::Write
        } else if is_vague {
            Access::Unknown
        } else {
            Access::Read
        };
        self.apply(Effect::Touch(access), &paths, start);
    }
}
