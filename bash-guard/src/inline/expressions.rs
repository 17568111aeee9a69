//! Follows literal text through the expressions of Python, Node, Perl, Ruby and awk.
//!
//! It knows no statements: only assignments, joining, lists and calls. Every branch counts.

use std::collections::HashMap;
use std::ops::Range;

use super::functions::{Call, classify};
use super::tokens::{Token, tokenize};
use super::{Code, Effect, Language};
use crate::Access;
use crate::marks::{self, UNKNOWN};
use crate::shell::Arg;

const DEEPEST: usize = 32;
const MOST_VALUES: usize = 16;
pub(super) const LONGEST_VALUE: usize = 4096;

/// The texts that an expression may be, or that a list holds. None, if nothing is known.
pub(super) type Values = Vec<String>;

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

pub(super) struct Reader<'r, 's, 'a> {
    pub(super) code: &'r mut Code<'s, 'a>,
    pub(super) language: Language,
    pub(super) tokens: &'r [(Token<'r>, Range<usize>)],
    at: usize,
    depth: usize,
    pub(super) names: HashMap<&'r str, Values>,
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
    pub(super) fn apply(&mut self, effect: Effect, values: &[String], start: usize) {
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

    pub(super) fn combine(&mut self, left: &[String], right: &[String], separator: &str) -> Values {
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
        self.bind_comprehension();
        let items = self.list(None);
        self.at += 1;
        items
    }

    /// Python's `[use(x) for x in list]` names its variable after using it.
    fn bind_comprehension(&mut self) {
        const LOOK_AHEAD: usize = 32;
        let (start, mut depth) = (self.at, 0);
        let mut within = self.tokens.iter().skip(start).take(LOOK_AHEAD).map_while(|(token, _)| {
            depth += i32::from(matches!(token, Token::Symbol(b'(' | b'[' | b'{')));
            depth -= i32::from(matches!(token, Token::Symbol(b')' | b']' | b'}')));
            (depth >= 0).then_some(depth == 0 && *token == Token::Name("for"))
        });
        if self.language == Language::Python
            && let Some(ahead) = within.position(|is_loop| is_loop)
        {
            self.at += ahead + 1;
            self.bind_loop();
            self.at = start;
        }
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

    pub(super) fn environment(&mut self, names: &[String]) -> Values {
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
}
