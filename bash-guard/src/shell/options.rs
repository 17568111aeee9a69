//! The shell's options. One that is on is kept as the state `-NAME`.

use super::builtins::Options;
use super::variables::Value;
use super::{Arg, Shell, Status};

pub(super) const EXPORT_ALL: &str = "-allexport";
pub(super) const NO_GLOB: &str = "-noglob";
/// The options of `set` that bear on paths, by their letters.
pub(super) const LETTERS: [(char, &str); 2] = [('a', EXPORT_ALL), ('f', NO_GLOB)];

impl Shell<'_> {
    /// Whether the shell option `name` may be on.
    pub(super) fn is_on(&self, name: &str) -> bool {
        self.variables
            .assigned(name)
            .is_some_and(|values| values.iter().any(|value| *value != Value::Unset))
    }

    pub(super) fn set(&mut self, args: &[Arg]) -> Status {
        if let Some(parameters) = self.read_options(args) {
            self.set_positional(parameters);
        }
        Status::Success
    }

    pub(super) fn shopt(&mut self, args: &[Arg]) -> Status {
        let (options, names) = Options::parse(args, "");
        for name in names.iter().filter(|_| options.has('s') || options.has('u')) {
            self.turn(&format!("-{}", name.text), options.has('s'));
        }
        Status::Unknown
    }

    /// Sets the options at the start of `args` for the shell that is about to start with them.
    pub(crate) fn set_child_options(&mut self, args: &[Arg]) {
        self.variables.depth += 1;
        self.read_options(args);
        self.variables.depth -= 1;
    }

    /// Applies the leading options. Returns the parameters after them, if any are given.
    fn read_options<'a>(&mut self, mut args: &'a [Arg]) -> Option<&'a [Arg]> {
        loop {
            let (first, rest) = args.split_first()?;
            let Some(letters) = first.text.strip_prefix(['-', '+']) else { return Some(args) };
            let on = first.text.starts_with('-');
            args = rest;
            match letters {
                "-" => return Some(args),
                "" => return Some(args).filter(|args| !args.is_empty()),
                long if long.starts_with('-') => continue,
                _ => {}
            }
            for letter in letters.chars() {
                if matches!(letter, 'o' | 'O') {
                    self.turn(&format!("-{}", args.split_off_first()?.text), on);
                } else if let Some((_, name)) = LETTERS.iter().find(|(own, _)| *own == letter) {
                    self.turn(name, on);
                }
            }
        }
    }

    fn turn(&mut self, name: &str, on: bool) {
        self.variables.set(name, if on { Value::text("on") } else { Value::Unset });
    }
}
