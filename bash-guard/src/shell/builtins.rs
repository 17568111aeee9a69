//! The commands that change the shell itself.

use super::branch::Jump;
use super::variables::Value;
use super::{Arg, CWD, POSITIONAL, Shell, Status, Touch};
use crate::marks::{self, NAME, UNKNOWN};
use crate::syntax::is_name;
use crate::{Access, Rule};

/// The folders that `pushd` has left, the latest first.
const DIRECTORY_STACK: &str = "-dirs";
/// A deeper working directory is unknown, so that many a `cd a` cannot make each later path costly.
const DEEPEST_DIRECTORY: usize = 64;

/// The leading options of a builtin, each with its value.
pub(super) struct Options<'a>(Vec<(char, &'a str)>);

impl<'a> Options<'a> {
    /// Returns the options and the operands. The letters in `valued` take a value.
    pub(super) fn parse(mut args: &'a [Arg], valued: &str) -> (Self, &'a [Arg]) {
        let mut options = Vec::new();
        while let Some((first, rest)) = args.split_first()
            && let Some(letters) =
                first.text.strip_prefix('-').filter(|letters| !letters.is_empty())
        {
            args = rest;
            if letters == "-" {
                break;
            }
            let (flags, last) =
                letters.split_at(letters.find(|c| valued.contains(c)).unwrap_or(letters.len()));
            options.extend(flags.chars().map(|letter| (letter, "")));
            let mut last = last.chars();
            match (last.next(), last.as_str(), args) {
                (Some(letter), "", [value, rest @ ..]) => {
                    options.push((letter, value.text.as_str()));
                    args = rest;
                }
                (letter, value, _) => options.extend(letter.map(|letter| (letter, value))),
            }
        }
        options.sort_by_key(|(letter, _)| *letter);
        options.dedup_by_key(|(letter, _)| *letter);
        (Self(options), args)
    }

    pub(super) fn value(&self, letter: char) -> Option<&'a str> {
        self.0.binary_search_by_key(&letter, |(own, _)| *own).ok().map(|place| self.0[place].1)
    }

    pub(super) fn has(&self, letter: char) -> bool {
        self.value(letter).is_some()
    }
}

impl Shell<'_> {
    /// Runs the builtin `name`, or returns `None` if there is no such builtin.
    pub(super) fn builtin(&mut self, name: &Arg, args: &[Arg]) -> Option<Status> {
        Some(match name.text.as_str() {
            ":" | "true" => Status::Success,
            "false" => Status::Failure,
            "cd" => self.cd(name, args),
            "pushd" | "popd" => self.change_directory_stack(name, args),
            "declare" | "export" | "local" | "readonly" | "typeset" => {
                self.declare(&name.text, args, &[])
            }
            "read" => self.read(args),
            "mapfile" | "readarray" => self.mapfile(args),
            "getopts" => self.getopts(args),
            "let" => Status::of(
                args.iter().fold(None, |_, arg| self.calculate(&arg.text)).map(|n| n != 0),
            ),
            "set" => self.set(args),
            "shopt" => self.shopt(args),
            "shift" => self.shift(args),
            "unset" => self.unset(args),
            "eval" => self.eval(&join(Options::parse(args, "").1).unwrap_or_else(|| name.with(""))),
            "source" | "." => self.source(args),
            "break" | "continue" | "return" | "exit" => self.jump(&name.text, args),
            "trap" => {
                let code = Options::parse(args, "").1.first();
                self.traps.extend(code.filter(|code| code.text != "-").cloned());
                Status::Success
            }
            "alias" => {
                for (name, code) in args.iter().filter_map(|arg| arg.text.split_once('=')) {
                    let key = format!("{name}()");
                    // Aliases are off unless `expand_aliases` is set, so both meanings are kept.
                    let mut meanings = self.variables.get(&key).alternatives;
                    meanings.push(Value::text(code));
                    self.variables.set_alternatives(&key, meanings);
                }
                Status::Success
            }
            "command" | "builtin" | "exec" => match Options::parse(args, "a") {
                (options, names) if options.has('v') || options.has('V') => {
                    self.program(&name.with("which"), names)
                }
                (_, command) => self.nested(|shell| shell.builtin_or_program(command)),
            },
            "echo" | "printf" | "pwd" | "test" | "[" => return self.printer(&name.text, args),
            _ => return None,
        })
    }

    fn cd(&mut self, name: &Arg, args: &[Arg]) -> Status {
        let folder = match Options::parse(args, "").1.first() {
            Some(folder) if folder.text != "-" => folder.clone(),
            Some(dash) => dash.with(self.text_of("OLDPWD").unwrap_or_default()),
            None => name.with(self.text_of("HOME").unwrap_or_default()),
        };
        let mut places = vec![folder.clone()];
        let is_searched = !matches!(folder.text.split('/').next(), Some("" | "." | ".."));
        if is_searched && self.variables.assigned("CDPATH").is_some() {
            let bases = self.text_of("CDPATH").unwrap_or_default();
            let bases = bases.split(':').filter(|base| !base.is_empty()).take(8);
            places.extend(bases.map(|base| folder.with(format!("{base}/{}", folder.text))));
        }
        let place = self.choices.pick(places.len());
        self.enter(&places[place]);
        Status::Likely
    }

    /// Changes the working directory.
    pub(crate) fn enter(&mut self, folder: &Arg) {
        self.touch(folder, &Touch::new(Access::Read));
        if let Some(path) = self.resolve(&folder.text, true) {
            let is_too_deep = path.segments().nth(DEEPEST_DIRECTORY).is_some();
            let path = if is_too_deep { Value::unknown() } else { Value::text(path) };
            let old = self.value(CWD);
            self.variables.set("OLDPWD", old);
            self.variables.set(CWD, path.clone());
            self.variables.set("PWD", path);
        }
    }

    /// The working directory, then the folders that `pushd` has left.
    pub(super) fn directory_stack(&mut self) -> Vec<String> {
        let mut stack = self.items(DIRECTORY_STACK);
        stack.insert(0, self.text_of(CWD).unwrap_or_default());
        stack
    }

    fn change_directory_stack(&mut self, name: &Arg, args: &[Arg]) -> Status {
        let mut stack = self.directory_stack();
        let stays = args.iter().any(|arg| arg.text == "-n");
        let operand = args.iter().find(|arg| arg.text != "-n" && arg.text != "--");
        let place = operand.and_then(|operand| stack_place(&operand.text, stack.len()));
        match (name.text == "pushd", operand, place) {
            (true, _, Some(place)) => stack.rotate_left(place),
            (true, Some(folder), None) => stack.insert(usize::from(stays), folder.text.clone()),
            _ if stack.len() < 2 => return Status::Likely,
            (true, None, None) => stack.swap(0, 1),
            (false, ..) => _ = stack.remove(place.unwrap_or(usize::from(stays))),
        }
        let top = operand.unwrap_or(name).with(stack.remove(0));
        self.variables.set(DIRECTORY_STACK, Value::list(stack));
        if stays { Status::Likely } else { self.cd(name, &[top]) }
    }

    fn shift(&mut self, args: &[Arg]) -> Status {
        let items = self.items(POSITIONAL);
        let count = args.first().map_or(Ok(1), |count| count.text.parse());
        let mut count = count.unwrap_or_else(|_| self.choices.pick(items.len()));
        // A last item that is not exact stands for any number of them.
        if items.last().is_some_and(|last| !marks::is_exact(last)) {
            count = count.min(items.len() - 1);
        }
        self.variables.set(POSITIONAL, Value::list(items.into_iter().skip(count)));
        Status::Likely
    }

    fn unset(&mut self, args: &[Arg]) -> Status {
        let (options, names) = Options::parse(args, "");
        for name in names.iter().map(|name| marks::show(&name.text)) {
            if options.has('f') {
                self.variables.set(&format!("{name}()"), Value::Unset);
            } else if is_name(&name) {
                self.variables.set(&name, Value::Unset);
            } else if let Some((name, key)) =
                name.strip_suffix(']').and_then(|name| name.split_once('['))
            {
                let array = self.value(name);
                let kept =
                    array.elements().iter().filter(|(own, _)| **own != *key).cloned().collect();
                self.spend(array.elements().len());
                self.variables.set(name, Value::array(kept, array.is_associative()));
            }
        }
        Status::Success
    }

    fn source(&mut self, args: &[Arg]) -> Status {
        let Some((file, args)) = Options::parse(args, "").1.split_first() else {
            return Status::Failure;
        };
        self.touch(file, &Touch::new(Access::Read));
        let Some(code) = self.content(file) else {
            args.iter().for_each(|arg| self.touch_argument(arg));
            return Status::Likely;
        };
        let saved = Vec::from_iter((!args.is_empty()).then(|| self.variables.save(POSITIONAL)));
        if !args.is_empty() {
            self.set_positional(args);
        }
        let status = self.catching(Jump::Return, |shell| shell.eval(&code));
        self.variables.restore(saved);
        status
    }

    fn jump(&mut self, builtin: &str, args: &[Arg]) -> Status {
        let code = args.first().and_then(|code| code.text.parse::<u8>().ok());
        let status = Status::of(code.map(|code| code == 0));
        self.gone = match builtin {
            "break" => self.may_jump(Jump::Break, Status::Success),
            "continue" => self.may_jump(Jump::Continue, Status::Success),
            "return" => self.may_jump(Jump::Return, status),
            _ => true,
        };
        status
    }

    /// Notes a command whose name is not known, and which may print anything.
    pub(crate) fn unknown_command(&mut self, name: &Arg) {
        if name.text.contains([UNKNOWN, NAME]) {
            self.flag(Rule::ComputedCommand, name.span);
        }
        self.print_mark(UNKNOWN);
    }
}

/// The place that `+N` or `-N` names in a directory stack of `length` folders.
pub(super) fn stack_place(text: &str, length: usize) -> Option<usize> {
    let count = text.strip_prefix(['+', '-'])?.parse().ok().filter(|count| *count < length)?;
    Some(if text.starts_with('+') { count } else { length - 1 - count })
}

/// The words as one, with spaces between.
pub(crate) fn join(args: &[Arg]) -> Option<Arg> {
    let mut joined =
        args.first()?.with(args.iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>().join(" "));
    joined.span.end = joined.span.end.max(args.last()?.span.end);
    Some(joined)
}
