//! Gives each of a program's arguments its role, the way `getopt` would read them.

use super::program::{Meaning, Mode, Program, Role};
use crate::shell::Arg;

pub(super) struct Arguments<'a> {
    /// The values of options, in order.
    pub(super) options: Vec<(Role, Arg)>,
    pub(super) operands: Vec<(Role, Arg)>,
    /// Options that the table does not list and that carry a value, as in `--name=value`.
    pub(super) unlisted: Vec<&'a Arg>,
    /// The words from a `command`, `subcommand` or `shell` operand on.
    pub(super) rest: Option<(Role, &'a [Arg])>,
    /// One bit for each [`Mode`].
    modes: u32,
}

impl<'a> Arguments<'a> {
    pub(super) fn parse(program: &Program, args: &'a [Arg]) -> Self {
        let (options, operands, unlisted) = Default::default();
        let mut parsed = Self { options, operands, unlisted, rest: None, modes: 0 };
        program.modes.iter().for_each(|mode| parsed.turn_on(*mode));
        let (mut left, mut options_ended, mut has_script) = (args, false, false);
        let mut before_text = 0;
        while let Some((arg, after)) = left.split_first() {
            let (from_here, known) = (std::mem::replace(&mut left, after), parsed.options.len());
            if !options_ended && arg.text == "--" {
                options_ended = true;
            } else if !options_ended && parsed.option(program, arg, &mut left) {
                match parsed.options.get(known) {
                    Some((Role::Command, module)) => {
                        // In `python -m module`, the command starts at the option's value.
                        let start = usize::from(module.span != arg.span || arg.text.len() == 2);
                        parsed.rest = Some((Role::Command, &from_here[start..]));
                        break;
                    }
                    Some((Role::Script | Role::ScriptFile, _)) => has_script = true,
                    _ => {}
                }
            } else {
                let role =
                    role_at(program, parsed.operands.len(), has_script || parsed.is(Mode::Stdin));
                if matches!(role, Role::Command | Role::Subcommand | Role::Shell) {
                    parsed.rest = Some((role, from_here));
                    break;
                }
                options_ended |= matches!(role, Role::ScriptFile | Role::Argument);
                parsed.operands.push((role, arg.clone()));
                before_text += usize::from(!parsed.is(Mode::TakesText));
            }
        }
        // An option that comes after the operands still decides what they are.
        for (place, (role, _)) in parsed.operands.iter_mut().enumerate().filter(|_| has_script) {
            *role = role_at(program, place, true);
        }
        for (role, _) in
            parsed.operands[before_text..].iter_mut().filter(|(role, _)| *role == Role::Read)
        {
            *role = Role::Text;
        }
        let is_open = program.operands.last() == Some(&Role::Target)
            && parsed.values(Role::Target).next().is_none();
        if let [_, .., (role, _)] = parsed.operands.as_mut_slice()
            && is_open
        {
            *role = Role::Target;
        }
        parsed
    }

    /// Reads `arg` if it is an option, taking its value from `left` if need be.
    fn option(&mut self, program: &Program, arg: &'a Arg, left: &mut &'a [Arg]) -> bool {
        let text = arg.text.as_str();
        let is_dashed = text.len() > 1 && text.starts_with(['-', '+']);
        let (name, value) =
            text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if !is_dashed {
            // `dd` has options like `of=FILE`.
            let meaning = value.and_then(|_| program.option(&text[..=name.len()]));
            return meaning
                .map(|meaning| self.apply(program, (name, meaning), arg, value, left))
                .is_some();
        }
        if let Some(meaning) = program.option(name).filter(|_| name.len() > 2 || value.is_none()) {
            self.apply(program, (name, meaning), arg, value, left);
        } else if text.starts_with('+') {
            return false;
        } else if text.starts_with("--") {
            self.unlisted.extend(value.map(|_| arg));
        } else {
            for (at, letter) in text.char_indices().skip(1).take(16) {
                let attached =
                    Some(&text[at + letter.len_utf8()..]).filter(|rest| !rest.is_empty());
                let name = format!("-{letter}");
                let Some(meaning) = program.option(&name) else {
                    if letter.is_ascii_alphanumeric() {
                        continue;
                    }
                    self.unlisted.push(arg);
                    break;
                };
                self.apply(program, (&name, meaning), arg, attached, left);
                if matches!(meaning, Meaning::Value(_) | Meaning::Switch(Mode::InPlace)) {
                    break;
                }
            }
        }
        true
    }

    fn apply(
        &mut self,
        program: &Program,
        (name, meaning): (&str, Meaning),
        arg: &Arg,
        attached: Option<&str>,
        left: &mut &'a [Arg],
    ) {
        match meaning {
            Meaning::Switch(mode) => self.turn_on(mode),
            Meaning::Value(role) => {
                let value = attached
                    .map(|value| arg.with(value))
                    .or_else(|| left.split_off_first().cloned());
                // An option listed again as `NAME=VALUE` turns a mode on, as grep's `-d recurse` does.
                if let Some(value) = &value
                    && let Some(Meaning::Switch(mode)) =
                        program.option(&format!("{name}={}", value.text))
                {
                    self.turn_on(mode);
                }
                self.options.extend(value.map(|value| (role, value)));
                // An option listed again as `NAME:2` takes a second value, as jq's `--arg` does.
                if let Some(Meaning::Value(role)) = program.option(&format!("{name}:2")) {
                    self.options.extend(left.split_off_first().map(|value| (role, value.clone())));
                }
            }
        }
    }

    fn turn_on(&mut self, mode: Mode) {
        match mode {
            Mode::Unrestricted if self.is(Mode::Ignored) => self.turn_on(Mode::Hidden),
            Mode::Unrestricted => self.turn_on(Mode::Ignored),
            Mode::InPlace => self.turn_on(Mode::Writes),
            mode => self.modes |= 1 << mode as u32,
        }
    }

    pub(super) fn is(&self, mode: Mode) -> bool {
        self.modes & 1 << mode as u32 != 0
    }

    /// The options' values and the operands that have `role`.
    pub(super) fn values(&self, role: Role) -> impl Iterator<Item = &Arg> {
        self.options
            .iter()
            .chain(&self.operands)
            .filter(move |(own, _)| *own == role)
            .map(|(_, arg)| arg)
    }
}

fn role_at(program: &Program, place: usize, has_script: bool) -> Role {
    let skipped =
        has_script && matches!(program.operands.first(), Some(Role::Script | Role::ScriptFile));
    let roles = program.operands.strip_suffix(&[Role::Target]).unwrap_or(&program.operands);
    roles.get(place + usize::from(skipped)).or(roles.last()).copied().unwrap_or(Role::Path)
}
