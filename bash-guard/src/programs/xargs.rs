//! `xargs`, which makes arguments of its input.

use super::arguments::Arguments;
use super::find::filled_in;
use super::program::Role;
use super::table::look_up;
use crate::Access;
use crate::shell::{Arg, Input, Shell, Status, Touch};

impl Shell<'_> {
    pub(super) fn xargs(&mut self, name: &Arg, args: &[Arg]) -> Status {
        let Some(program) = look_up(self.guard, "xargs options") else { return Status::Unknown };
        let arguments = Arguments::parse(program, args);
        let echo = [name.with("echo")];
        let command = arguments.rest.map_or(&echo[..], |(_, command)| command);
        let options = &args[..args.len() - arguments.rest.map_or(0, |(_, command)| command.len())];
        let has = |starts: &[&str]| {
            options.iter().any(|arg| starts.iter().any(|start| arg.text.starts_with(start)))
        };
        let input = match arguments.values(Role::Read).next() {
            Some(file) => {
                self.touch(file, &Touch::new(Access::Read));
                self.content_or_unknown(file)
            }
            None => self.read_input(),
        };
        let placeholder =
            arguments.values(Role::Script).next().map(|placeholder| placeholder.text.as_str());
        let placeholder = placeholder
            .or(has(&["-i", "--replace"]).then_some("{}"))
            .filter(|text| !text.is_empty());
        let delimiter = arguments
            .values(Role::Exclude)
            .next()
            .and_then(|delimiter| delimiter.text.parse().ok());
        let by_line = placeholder.is_some() || has(&["-0", "-r0", "--null", "-d", "--delimiter"]);
        let items = input.text.split(|c| c == '\n' || Some(c) == delimiter || c == ' ' && !by_line);
        let items: Vec<_> = items
            .map(|item| item.trim_matches(['"', '\'']))
            .filter(|item| !item.is_empty())
            .collect();
        let batch = arguments.values(Role::Depth).next().and_then(|count| count.text.parse().ok());

        let outer = std::mem::replace(&mut self.input, Input::unknown());
        for items in items.chunks(if placeholder.is_some() {
            1
        } else {
            batch.unwrap_or(items.len()).max(1)
        }) {
            if !self.spend(command.iter().map(|arg| 4 + arg.text.len()).sum()) {
                break;
            }
            self.wrapped(&match placeholder {
                Some(placeholder) => filled_in(command, placeholder, items[0]),
                None => command
                    .iter()
                    .cloned()
                    .chain(items.iter().map(|item| name.with(*item)))
                    .collect(),
            });
        }
        self.input = outer;
        Status::Likely
    }
}
