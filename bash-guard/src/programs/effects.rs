//! What a listed program does to the paths among its arguments, and what it prints.

use super::Tool;
use super::arguments::Arguments;
use super::program::{Mode, Program, Role};
use crate::Access;
use crate::inline::Language;
use crate::marks::{self, BELOW, NAME, OR, UNKNOWN};
use crate::shell::{Arg, Shell, Touch, Walk};

impl Arguments<'_> {
    fn walk(&self) -> Option<Walk> {
        let globs = self.values(Role::Glob).filter_map(|glob| glob.text.strip_prefix('!'));
        let excludes =
            self.values(Role::Exclude).flat_map(|globs| globs.text.split('|')).chain(globs);
        (self.is(Mode::Recursive) && !self.is(Mode::Shallow)).then(|| Walk {
            depth: self.values(Role::Depth).last().and_then(|depth| depth.text.parse().ok()),
            skips_hidden: self.is(Mode::SkipsHidden) && !self.is(Mode::Hidden),
            skips_ignored: self.is(Mode::SkipsIgnored) && !self.is(Mode::Ignored),
            excludes: excludes.map(str::to_owned).collect(),
        })
    }

    fn access(&self, role: Role, is_operand: bool) -> Option<Access> {
        let access = match role {
            Role::Argument if !self.is(Mode::ReadsArguments) => return None,
            Role::ScriptFile if self.is(Mode::Inline) => return None,
            Role::Read | Role::Argument if is_operand && self.is(Mode::Writes) => Access::Write,
            Role::Read | Role::Argument | Role::ScriptFile | Role::List => Access::Read,
            Role::Write | Role::Target => Access::Write,
            Role::Path => Access::Unknown,
            _ => return None,
        };
        Some(if self.is(Mode::DryRun) { Access::Read } else { access })
    }
}

impl Shell<'_> {
    pub(super) fn use_paths(&mut self, program: &Program, arguments: &Arguments, name: &Arg) {
        arguments.unlisted.iter().for_each(|arg| self.touch_argument(arg));
        for (role, value) in &arguments.options {
            match (role, arguments.access(*role, false)) {
                (Role::Path, _) => self.touch_argument(value),
                (Role::SearchPath, _) => value
                    .text
                    .split(':')
                    .for_each(|path| _ = self.touch(&value.with(path), &Touch::new(Access::Read))),
                (_, Some(access)) => _ = self.touch(value, &Touch::new(access)),
                (_, None) => {}
            }
        }
        if arguments.is(Mode::WritesHere) && !arguments.is(Mode::DryRun) {
            self.touch_inside(&name.with("."), Access::Write);
        }
        let sources = self.sources(program, arguments, name);
        let (walk, target) = (arguments.walk(), arguments.values(Role::Target).next());
        let destination = target.and_then(|target| self.resolve(&target.text, true));
        let detail = match program.tool {
            Some(Tool::Move) => destination.as_ref().map(|path| path.as_str()),
            _ => arguments.values(Role::Script).next().map(|pattern| pattern.text.as_str()),
        };
        for (role, source) in &sources {
            let Some(access) = arguments.access(*role, true) else { continue };
            let keeps_link = arguments.is(Mode::KeepsLinks);
            let touch =
                Touch { access, walk: walk.as_ref(), keeps_link, tool: program.tool, detail };
            if *role == Role::Path && walk.is_none() {
                self.touch_argument(source);
            } else if arguments.is(Mode::Links) {
                self.touch_inside(source, Access::Read);
            } else if self.touch(source, &touch) && arguments.is(Mode::Lists) {
                self.print_found(source, true);
                continue;
            }
            if let Some(target) = target.filter(|_| !arguments.is(Mode::DryRun)) {
                self.place(source, target, arguments);
            }
            if keeps_link && access == Access::Write {
                self.remove_link(&source.text);
            }
            if self.is_heard() && *role != Role::ScriptFile {
                self.print_path(source, arguments);
            }
        }
        if let Some(target) = target {
            let access = if arguments.is(Mode::DryRun) { Access::Read } else { Access::Write };
            let walk = walk.as_ref().filter(|_| arguments.is(Mode::Mirrors));
            self.touch(
                target,
                &Touch { walk, keeps_link: arguments.is(Mode::Links), ..Touch::new(access) },
            );
        } else if let ([(_, only)], true) = (sources.as_slice(), arguments.is(Mode::Links)) {
            self.place(only, &only.with("./"), arguments);
        }
        self.pass_text(program, arguments, &sources);
    }

    /// The operands that are paths, other than the target: those given, listed in a file or implied.
    fn sources(
        &mut self,
        program: &Program,
        arguments: &Arguments,
        name: &Arg,
    ) -> Vec<(Role, Arg)> {
        let is_source = |role: Role| role != Role::Target && arguments.access(role, true).is_some();
        let mut sources: Vec<_> =
            arguments.operands.iter().filter(|(role, _)| is_source(*role)).cloned().collect();
        let usual =
            program.operands.iter().copied().rfind(|role| is_source(*role)).unwrap_or(Role::Read);
        for list in arguments.values(Role::List) {
            let paths = self.content_or_unknown(list).text;
            sources.extend(paths.lines().map(|path| (usual, list.with(path))));
        }
        let reads_input = arguments.is(Mode::Filters) && !arguments.is(Mode::Recursive);
        if sources.is_empty()
            && arguments.is(Mode::Here)
            && !reads_input
            && !(arguments.is(Mode::Filters) && self.input.is_given())
        {
            sources.push((usual, name.with(".")));
        }
        sources
    }

    /// Copies, moves or links `source` to `target`, which may be a folder.
    fn place(&mut self, source: &Arg, target: &Arg, arguments: &Arguments) {
        let file_name = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let inside = target.with(format!("{}/{file_name}", target.text));
        let is_folder = target.text.ends_with(['/', '.']);
        // `cp -r memories /` writes to a prefix that neither word names.
        if marks::is_exact(file_name)
            && !file_name.ends_with('.')
            && !source.text.ends_with('/')
            && !self.is_inside(&target.text)
        {
            self.touch_inside(&inside, Access::Write);
        }
        let link = if arguments.is(Mode::Links) { Some(source.text.clone()) } else { None };
        let link = link
            .or_else(|| arguments.is(Mode::KeepsLinks).then(|| self.remove_link(&source.text))?);
        let content = self.content(source);
        for place in [Some(&inside), Some(target).filter(|_| !is_folder)].into_iter().flatten() {
            match (&link, &content) {
                (Some(link), _) => self.make_link(&place.text, link),
                (None, Some(content)) => self.store(place, &content.text, false),
                (None, None) => {}
            }
        }
    }

    /// Prints what a walk from `root` finds. Only if it `swept` a prefix can that be a stored path.
    pub(super) fn print_found(&mut self, root: &Arg, swept: bool) {
        self.print_line(&found_below(root, swept));
    }

    fn print_path(&mut self, path: &Arg, arguments: &Arguments) {
        if arguments.is(Mode::Resolves) {
            let resolved = self.resolve(&path.text, true);
            self.print_line(resolved.as_ref().map_or("", |path| path.as_str()));
        } else if arguments.is(Mode::Lists) {
            // The operand may be a file or a folder. A wildcard or an extension suggests a file.
            let file_name = path.text.rsplit('/').next().unwrap_or_default();
            if arguments.is(Mode::Shallow)
                || marks::has_wildcard(&path.text)
                || file_name.trim_start_matches('.').contains('.')
            {
                self.print_line(&path.text);
            } else if arguments.is(Mode::Recursive) {
                self.print_found(path, false);
            } else {
                self.print_mark(NAME);
            }
        }
    }

    /// Passes text on from the program's input to its output and to the files that it writes.
    fn pass_text(&mut self, program: &Program, arguments: &Arguments, sources: &[(Role, Arg)]) {
        let written =
            || sources.iter().filter(|(role, _)| *role == Role::Write).map(|(_, file)| file);
        let copies = arguments.is(Mode::Echoes) && written().next().is_some();
        if !self.is_heard() && !copies || arguments.is(Mode::Lists) || arguments.is(Mode::Resolves)
        {
            return;
        }
        if arguments.is(Mode::PrintsNames) && !arguments.is(Mode::PrintsRoot) {
            self.print_mark(NAME);
        } else if arguments.is(Mode::PrintsRoot) {
            let root = self.project_root(".").map_or_else(|| UNKNOWN.into(), ToString::to_string);
            self.print_line(&root);
        } else if arguments.is(Mode::Echoes) || arguments.is(Mode::Filters) {
            let read = sources.iter().filter(|(role, _)| *role == Role::Read);
            let mut texts: Vec<_> =
                read.map(|(_, file)| self.content_or_unknown(file).text).collect();
            if arguments.is(Mode::TakesText) {
                let words = arguments.operands.iter().filter(|(role, _)| *role == Role::Text);
                texts.extend(words.map(|(_, word)| format!("{}\n", word.text)));
            }
            if texts.is_empty() {
                texts.push(self.read_input().text);
            }
            let text = texts.concat();
            written()
                .filter(|_| copies)
                .for_each(|file| self.store(file, &text, arguments.is(Mode::Writes)));
            // A filter may pass on any one line.
            self.print(&if arguments.is(Mode::Filters) {
                text.replace('\n', &format!("\n{OR}"))
            } else {
                text
            });
        } else {
            let only_writes =
                program.operands.iter().any(|role| matches!(role, Role::Write | Role::Target));
            if arguments.rest.is_none() && program.language != Some(Language::Shell) && !only_writes
            {
                self.print_mark(UNKNOWN);
            }
        }
    }
}

pub(super) fn found_below(root: &Arg, swept: bool) -> String {
    format!("{}/{}", root.text.trim_end_matches('/'), if swept { BELOW } else { NAME })
}
