//! Follows literal text through the expressions of Python, Node, Perl, Ruby and awk.
//!
//! It knows no statements: only assignments, joining, lists and calls. Every branch counts.

use std::collections::HashMap;
use std::ops::Range;

use super::calls::{Call, classify, is_writing_mode};
use super::tokens::{Token, is_name_byte, tokenize};
use super::{Code, Effect, Language};
use crate::Access;
use crate::escapes::unescape;
use crate::marks::{self, NAME, UNKNOWN};
use crate::shell::Arg;

const DEEPEST: usize = 32;
const MOST_VALUES: usize = 16;
const LONGEST_VALUE: usize = 4096;

/// The texts that an expression may be, or that a list holds. None, if nothing is known.
type Values = Vec<String>;

pub(super) fn read(
    code: &mut Code,
    language: Language,
    text: &str,
    args: &[Arg],
    variables: &[&Arg],
) {
    let tokens = tokenize(language, text);
    let assigned = variables.iter().copied().chain(args).filter_map(|arg| arg.text.split_once('='));
    let names = assigned.map(|(name, value)| (name, vec![value.to_owned()])).collect();
    let mut reader =
        Reader { code, language, tokens: &tokens, at: 0, depth: 0, names, args, uses_args: false };
    while reader.at < tokens.len() {
        reader.list(None);
        reader.at += 1;
    }
    // Code that hands its arguments to a library does unknown things with them.
    if !reader.uses_args
        && ["argparse", "fileinput", "<>", "click"].iter().any(|library| text.contains(library))
    {
        args.iter().for_each(|arg| code.shell.touch_argument(arg));
    }
}

struct Reader<'r, 's, 'a> {
    code: &'r mut Code<'s, 'a>,
    language: Language,
    tokens: &'r [(Token<'r>, Range<usize>)],
    at: usize,
    depth: usize,
    names: HashMap<&'r str, Values>,
    args: &'r [Arg],
    uses_args: bool,
}

impl<'r> Reader<'r, '_, '_> {
    fn peek(&self, ahead: usize) -> Option<Token<'r>> {
        self.tokens.get(self.at + ahead).map(|(token, _)| *token)
    }

    fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek(0) == Some(Token::Symbol(symbol));
        self.at += usize::from(found);
        found
    }

    /// Applies `effect` to each of `values`, blaming the tokens from `start` on.
    fn apply(&mut self, effect: Effect, values: &[String], start: usize) {
        let end = self.at.clamp(start + 1, self.tokens.len()) - 1;
        let place = self.tokens[start].1.start..self.tokens[end].1.end;
        let unknown = (values.is_empty() && effect != Effect::Pass).then(|| UNKNOWN.to_string());
        for value in values
            .iter()
            .chain(&unknown)
            .filter(|value| effect != Effect::Pass || value.contains('/'))
        {
            self.code.apply(effect, value, place.clone());
        }
    }

    /// Reads expressions up to a closing bracket or, for a call without brackets, to `end`.
    fn list(&mut self, end: Option<u8>) -> Vec<Values> {
        let mut items = Vec::new();
        self.depth += 1;
        while let Some(token) = self.peek(0).filter(|_| self.code.shell.spend(1)) {
            match token {
                Token::Symbol(b')' | b']' | b'}') => break,
                Token::Symbol(symbol) if Some(symbol) == end => break,
                Token::Name("or" | "and" | "if") if end.is_some() => break,
                Token::Symbol(b'(' | b'[' | b'{' | b'-' | b'>' | b'|')
                | Token::Name(_)
                | Token::Text { .. }
                | Token::Command(_) => {
                    let values = self.expression();
                    items.extend((self.depth > 1).then_some(values));
                }
                _ => self.at += 1,
            }
        }
        self.depth -= 1;
        items
    }

    fn expression(&mut self) -> Values {
        let start = self.at;
        let mut values = self.term();
        loop {
            let (separator, skip) = match (self.peek(0), self.language) {
                (Some(Token::Symbol(b'+')), _) | (Some(Token::Symbol(b'.')), Language::Perl) => {
                    ("", 1)
                }
                (Some(Token::Symbol(b'/')), Language::Python) => ("/", 1),
                (Some(Token::Symbol(b'%')), Language::Python) => ("%", 1),
                (Some(Token::Text { .. } | Token::Name(_)), Language::Awk)
                    if !values.is_empty() =>
                {
                    ("", 0)
                }
                (Some(Token::Text { .. }), Language::Awk)
                    if self.tokens[self.at - 1].0 != Token::Name("print")
                        && self.tokens[self.at - 1].0 != Token::Name("printf") =>
                {
                    ("", 0)
                }
                (Some(Token::Symbol(b'|')), Language::Awk)
                    if self.peek(1) == Some(Token::Name("getline")) =>
                {
                    self.apply(Effect::Shell, &values, start);
                    self.at += 1;
                    return Vec::new();
                }
                _ => return values,
            };
            self.at += skip;
            let right = self.term();
            values = self.combine(&values, &right, separator);
        }
    }

    fn combine(&mut self, left: &[String], right: &[String], separator: &str) -> Values {
        if left.is_empty() && right.is_empty() {
            return Vec::new();
        }
        let unknown = [UNKNOWN.to_string()];
        let [left, right] = [left, right].map(|side| if side.is_empty() { &unknown } else { side });
        let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
        let combined = pairs.take(MOST_VALUES).map(|(left, right)| {
            let mut text = match separator {
                "%" => left.replacen("%s", right, 1).replacen("{}", right, 1),
                "/" if right.starts_with('/') && self.language == Language::Python => right.clone(),
                _ => format!("{left}{separator}{right}"),
            };
            marks::shorten(&mut text, LONGEST_VALUE);
            self.code.shell.spend(text.len() / 16);
            text
        });
        combined.collect()
    }

    /// A value, with the methods and indices that follow it.
    fn term(&mut self) -> Values {
        let start = self.at;
        let Some(token) =
            self.peek(0).filter(|token| !matches!(token, Token::Symbol(b')' | b']' | b'}')))
        else {
            return Vec::new();
        };
        self.at += 1;
        if self.depth > DEEPEST {
            if let Token::Text { raw, .. } = token {
                self.apply(Effect::Pass, &[raw.to_owned()], start);
            }
            return Vec::new();
        }
        self.depth += 1;
        let mut owner = "";
        let mut values = match token {
            Token::Text { raw, fills } => self.string(raw, fills),
            Token::Command(raw) => {
                let code = self.string(raw, true);
                self.apply(Effect::Shell, &code, start);
                Vec::new()
            }
            Token::Symbol(b'(' | b'[' | b'{') => {
                self.brackets().into_iter().flatten().take(MOST_VALUES).collect()
            }
            Token::Name(name) => {
                owner = name;
                self.name(name, start)
            }
            Token::Symbol(symbol) => self.operator(symbol, start),
            Token::Other => Vec::new(),
        };
        loop {
            match (self.peek(0), self.peek(1)) {
                (Some(Token::Symbol(b'.')), Some(Token::Name(name)))
                    if self.language != Language::Perl =>
                {
                    self.at += 2;
                    values = self.member(owner, name, values, start);
                    owner = name;
                }
                (Some(Token::Symbol(open @ (b'[' | b'{'))), _)
                    if open == b'[' || owner == "$ENV" =>
                {
                    self.at += 1;
                    values = self.index(owner, values);
                }
                _ => break,
            }
        }
        self.depth -= 1;
        values
    }

    fn brackets(&mut self) -> Vec<Values> {
        let items = self.list(None);
        self.at += 1;
        items
    }

    /// Perl's file tests, and awk's redirects.
    fn operator(&mut self, symbol: u8, start: usize) -> Values {
        let is_printing = || {
            let statement = self.tokens[..start].iter().rev().take(64).map(|(token, _)| *token);
            let mut statement = statement
                .take_while(|token| !matches!(token, Token::Symbol(b';' | b'{' | b'}' | b'\n')));
            statement.any(|token| matches!(token, Token::Name("print" | "printf")))
        };
        let effect = match (self.language, symbol, self.peek(0)) {
            (
                Language::Perl,
                b'-',
                Some(Token::Name("e" | "f" | "d" | "s" | "r" | "w" | "x" | "M" | "l")),
            ) => {
                self.at += 1;
                Effect::Touch(Access::Read)
            }
            (Language::Awk, b'>', _) if is_printing() => {
                self.eat(b'>');
                Effect::Touch(Access::Write)
            }
            (Language::Awk, b'|', Some(Token::Text { .. })) if is_printing() => Effect::Shell,
            _ => return Vec::new(),
        };
        let values = self.expression();
        self.apply(effect, &values, start);
        Vec::new()
    }

    fn name(&mut self, name: &'r str, start: usize) -> Values {
        let is_perl = self.language == Language::Perl;
        if name == "for" || name == "foreach" {
            self.bind_loop();
        } else if name == "getline" {
            self.at += usize::from(matches!(self.peek(0), Some(Token::Name(_))));
            if self.eat(b'<') {
                let file = self.expression();
                self.apply(Effect::Touch(Access::Read), &file, start);
            }
        } else if self.eat(b'=') {
            let values = self.expression();
            if name == "cwd" && self.depth > 2 {
                self.apply(Effect::Pass, &values, start);
            }
            self.names.insert(name, values.clone());
            return values;
        } else if self.eat(b'(') {
            let args = self.brackets();
            return self.call("", name, Vec::new(), args, start);
        } else if name == "from" && matches!(self.peek(0), Some(Token::Text { .. })) {
            let module = self.term();
            self.apply(Effect::Touch(Access::Read), &module, start);
        } else if is_perl
            && !matches!(classify(name), Call::Other | Call::Text)
            && self.peek(0) != Some(Token::Symbol(b'{'))
        {
            let args = self.list(Some(b';'));
            return self.call("", name, Vec::new(), args, start);
        } else if matches!(name, "argv" | "ARGV" | "$ARGV" | "@ARGV") || is_perl && name == "shift"
        {
            return self.arguments();
        } else if let Some(values) = self.names.get(name) {
            self.code.shell.spend(values.iter().map(|value| value.len() / 16).sum());
            return values.clone();
        }
        Vec::new()
    }

    /// `for name in list`, `for (const name of list)` and `for my $name (list)`.
    fn bind_loop(&mut self) {
        let bracket = usize::from(self.peek(0) == Some(Token::Symbol(b'(')));
        let skip = bracket
            + usize::from(matches!(
                self.peek(bracket),
                Some(Token::Name("const" | "let" | "var" | "my"))
            ));
        if let (
            Some(Token::Name(name)),
            Some(next @ (Token::Name("in" | "of") | Token::Symbol(b'('))),
        ) = (self.peek(skip), self.peek(skip + 1))
        {
            self.at += skip + 1 + usize::from(next != Token::Symbol(b'('));
            let values = self.expression();
            self.names.insert(name, values);
            self.at += usize::from(bracket == 1 && self.peek(0) == Some(Token::Symbol(b')')));
        }
    }

    fn arguments(&mut self) -> Values {
        self.uses_args = true;
        self.args
            .iter()
            .take(MOST_VALUES)
            .map(|arg| arg.text.chars().take(LONGEST_VALUE).collect())
            .collect()
    }

    fn environment(&mut self, names: &[String]) -> Values {
        names.first().and_then(|name| self.code.shell.text_of(name)).into_iter().collect()
    }

    fn index(&mut self, owner: &str, values: Values) -> Values {
        let (bare, is_single) =
            (self.peek(0), matches!(self.peek(1), Some(Token::Symbol(b']' | b'}'))));
        let keys = self.brackets().concat();
        match (owner, bare) {
            ("$ENV", Some(Token::Name(name))) => self.environment(&[name.to_owned()]),
            ("environ" | "env" | "ENV" | "$ENV" | "ENVIRON", _) => self.environment(&keys),
            ("argv", Some(Token::Name(number)))
                if is_single && self.language == Language::Python =>
            {
                let place = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                place
                    .and_then(|place| values.get(place))
                    .map_or_else(|| values.clone(), |value| vec![value.clone()])
            }
            _ => values,
        }
    }

    fn member(&mut self, owner: &str, name: &str, receiver: Values, start: usize) -> Values {
        if self.eat(b'(') {
            let args = self.brackets();
            return self.call(owner, name, receiver, args, start);
        }
        match (owner, name) {
            (_, "argv") => self.arguments(),
            ("env", _) => self.environment(&[name.to_owned()]),
            (_, "name" | "stem" | "suffix" | "length") => Vec::new(),
            _ => receiver,
        }
    }

    fn call(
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
            ("path", "insert" | "append") | ("File", "read" | "readlines") => {
                Call::Uses(Effect::Touch(Access::Read), None)
            }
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
                second.into_iter().for_each(|effect| {
                    self.apply(effect, args.get(1).map_or(&[], Vec::as_slice), start)
                });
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
                let quoted = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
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

    /// A string's text, with the variables in `{name}`, `${name}` or `$name` filled in.
    fn string(&mut self, raw: &'r str, fills: bool) -> Values {
        let raw = &raw[..raw.floor_char_boundary(LONGEST_VALUE)];
        let opening = match self.language {
            Language::Python => "{",
            Language::Javascript => "${",
            Language::Ruby => "#{",
            _ => "$",
        };
        let Some((first, holes)) = raw.split_once(opening).filter(|_| fills) else {
            return vec![unescape(raw)];
        };
        let mut values = vec![unescape(first)];
        for hole in holes.split(opening) {
            let (inner, after) = match hole.split_once('}') {
                Some(split) if opening != "$" || hole.starts_with("ENV{") => split,
                _ => hole.split_at(hole.bytes().take_while(|byte| is_name_byte(*byte)).count()),
            };
            let filling = self.hole(inner);
            values = self.combine(&values, &filling, "");
            values = self.combine(&values, &[unescape(after)], "");
        }
        values
    }

    /// What is filled into a string: a variable, the home folder, or else something unknown.
    fn hole(&mut self, inner: &str) -> Values {
        let known =
            self.names.get(inner).or_else(|| self.names.get(format!("${inner}").as_str())).cloned();
        let is_home =
            inner.contains("HOME") || inner.contains("home()") || inner.contains("homedir()");
        known.unwrap_or_else(
            || if is_home { self.environment(&["HOME".into()]) } else { Vec::new() },
        )
    }
}
