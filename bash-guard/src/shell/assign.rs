//! Everything that sets a variable: assignments, `declare` and its kin, `read`, `mapfile`, `getopts`.

use super::builtins::Options;
use super::options::{EXPORT_ALL, LETTERS};
use super::variables::Value;
use super::{Arg, POSITIONAL, Shell, Status};
use crate::marks::{self, NAME, UNKNOWN};
use crate::syntax::{Assigned, Assignment, Part, is_name};

impl Shell<'_> {
    pub(super) fn set_text(&mut self, name: &str, text: &str) {
        self.set_value(name, Value::text(text));
    }

    fn set_value(&mut self, name: &str, value: Value) {
        if is_name(name) {
            let name = self.dereference(name);
            self.variables.set(&name, value);
            if self.is_on(EXPORT_ALL) {
                self.variables.export(&name);
            }
        }
    }

    pub(super) fn assign(&mut self, assignment: &Assignment) {
        let value = self.assigned_value(assignment, false);
        self.set_value(&assignment.name, value);
    }

    fn assigned_value(&mut self, assignment: &Assignment, associative: bool) -> Value {
        let Assignment { name, index, appends, value } = assignment;
        let name = self.dereference(name);
        if let (Assigned::Text(word), None) = (value, index) {
            let before = if *appends { self.text_of(&name) } else { None };
            let text = before.unwrap_or_default() + &self.expand_text(&word.parts);
            self.spend(text.len() / 16);
            return Value::text(text);
        }
        // An array that the command has not set is taken to start empty.
        let old =
            if self.variables.assigned(&name).is_some() { self.value(&name) } else { Value::Unset };
        let associative = associative || old.is_associative();
        let mut elements =
            if *appends || index.is_some() { old.elements().to_vec() } else { Vec::new() };
        let shape = if associative { Value::array(Vec::new(), true) } else { old };
        let mut put = |shell: &mut Self, index: Option<&[Part]>, text: String| {
            let key = match index {
                Some(index) => shell.key(&shape, index).unwrap_or_else(|| NAME.into()),
                None => elements.len().to_string(),
            };
            if index.is_some() && marks::is_exact(&key) && shell.spend(elements.len() / 4) {
                elements.retain(|(own, _)| **own != *key);
            }
            elements.push((key.into(), text.into()));
        };
        let keyed: Vec<_> = match value {
            Assigned::Text(word) => vec![(index.as_deref(), word)],
            Assigned::Array(words) => {
                words.iter().map(|(index, word)| (index.as_deref(), word)).collect()
            }
        };
        for (index, word) in keyed {
            if index.is_some() {
                let text = self.expand_text(&word.parts);
                put(self, index, text);
            } else {
                self.expand_words(std::slice::from_ref(word))
                    .into_iter()
                    .for_each(|arg| put(self, None, arg.text));
            }
        }
        self.spend(elements.len() / 4);
        Value::array(elements, associative)
    }

    pub(super) fn declare(
        &mut self,
        builtin: &str,
        args: &[Arg],
        assignments: &[Assignment],
    ) -> Status {
        let (options, names) = Options::parse(args, "");
        if options.has('f') || options.has('p') || options.has('F') {
            self.print_mark(UNKNOWN);
            return Status::Unknown;
        }
        // `local -` keeps what `set` changes within the function.
        if let Some((_, hidden)) = self.calls.last_mut()
            && names.iter().any(|name| name.text == "-")
        {
            hidden.extend(LETTERS.map(|(_, option)| self.variables.save(option)));
        }
        let mut declared = Vec::new();
        for assignment in assignments {
            declared.push((
                assignment.name.as_str(),
                Some(self.assigned_value(assignment, options.has('A'))),
            ));
        }
        declared.extend(names.iter().map(|arg| match arg.text.split_once('=') {
            Some((name, text)) => (name, Some(Value::text(text))),
            None if options.has('A') || options.has('a') => {
                (&*arg.text, Some(Value::array(Vec::new(), options.has('A'))))
            }
            None => (&*arg.text, (builtin == "local").then_some(Value::Unset)),
        }));
        let is_local = !matches!(builtin, "export" | "readonly") && !options.has('g');
        for (name, value) in declared.into_iter().filter(|(name, _)| is_name(name)) {
            if let Some((_, hidden)) = self.calls.last_mut().filter(|_| is_local) {
                hidden.push(self.variables.save(name));
            }
            match value {
                Some(Value::Text(text)) if options.has('n') && is_local => {
                    self.variables.set(name, Value::Reference(text))
                }
                Some(Value::Text(text)) if options.has('l') => {
                    self.set_text(name, &text.to_lowercase())
                }
                // Later assignments to an integer are sums, which are not followed.
                Some(Value::Text(_)) if options.has('i') => {
                    self.variables.set(name, Value::text(NAME))
                }
                Some(value) => self.variables.set(name, value),
                None => {}
            }
            if builtin == "export" || options.has('x') {
                self.variables.export(name);
            }
        }
        Status::Success
    }

    pub(super) fn read(&mut self, args: &[Arg]) -> Status {
        let (options, names) = Options::parse(args, "adinNptu");
        let (line, status) = match options.value('d').map(|delimiter| delimiter.chars().next()) {
            _ if "unN".chars().any(|option| options.has(option)) => {
                (UNKNOWN.into(), Status::Unknown)
            }
            // `-d ''` reads up to a NUL. A list has newlines in their place; a heredoc has none.
            Some(None) if self.input.is_heredoc => (self.input.line(None).0, Status::Unknown),
            delimiter => self.input.line(Some(delimiter.flatten().unwrap_or('\n'))),
        };
        self.spend(line.len() / 4);
        let separators = self.separators();
        let separates = |c: char| separators.contains(c);
        let is_blank = |c: char| c.is_whitespace() && separates(c);
        let mut rest = line.trim_matches(is_blank);
        if let Some(name) = options.value('a') {
            self.set_value(
                name,
                Value::list(rest.split(separates).filter(|field| !field.is_empty())),
            );
        } else if names.is_empty() {
            self.set_text("REPLY", &line);
        }
        for (place, name) in names.iter().enumerate() {
            let split = rest.split_once(separates).filter(|_| place + 1 < names.len());
            let (field, after) =
                split.unwrap_or((rest, if rest.contains(UNKNOWN) { rest } else { "" }));
            self.set_text(&name.text, field);
            rest = after.trim_start_matches(is_blank);
        }
        status
    }

    pub(super) fn mapfile(&mut self, args: &[Arg]) -> Status {
        let (_, names) = Options::parse(args, "dnOsuCc");
        let lines = self.read_input().text;
        self.set_value(
            names.first().map_or("MAPFILE", |name| &name.text),
            Value::list(lines.lines()),
        );
        Status::Likely
    }

    /// The option is unknown, and its argument is any parameter that follows an option.
    pub(super) fn getopts(&mut self, args: &[Arg]) -> Status {
        let parameters = self.items(POSITIONAL);
        let after_options =
            parameters.windows(2).filter(|pair| pair[0].starts_with('-')).map(|pair| &pair[1]);
        let vague = parameters.iter().filter(|parameter| parameter.contains(UNKNOWN));
        self.variables
            .set_alternatives("OPTARG", after_options.chain(vague).map(Value::text).collect());
        self.variables.set("OPTIND", Value::text(NAME));
        if let Some(name) = args.get(1) {
            self.set_value(&name.text, Value::text(NAME));
        }
        Status::Unknown
    }
}
