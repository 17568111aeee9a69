//! One tokeniser for the languages that have strings, names, calls and operators.

use std::ops::Range;

use super::Language;
use super::sed::after;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// The text between the quotes, and whether variables are filled into it.
    Text {
        raw: &'a str,
        fills: bool,
    },
    /// A command in backticks.
    Command(&'a str),
    /// A name or a number.
    Name(&'a str),
    Symbol(u8),
    /// A regular expression, or an operator such as `==`.
    Other,
}

pub(super) fn tokenize(language: Language, code: &str) -> Vec<(Token<'_>, Range<usize>)> {
    let (mut tokens, mut rest) =
        (Vec::<(Token, Range<usize>)>::with_capacity(code.len() / 4), code);
    let is_script = matches!(language, Language::Perl | Language::Ruby);
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let Some(&byte) = rest.as_bytes().first() else { return tokens };
        let start = code.len() - rest.len();
        let previous =
            tokens.last().filter(|(_, place)| place.end == start).map(|(token, _)| *token);
        let follows_value = || match tokens.last().map(|(token, _)| *token) {
            Some(Token::Name(name)) => {
                !matches!(name, "if" | "unless" | "and" | "or" | "split" | "grep" | "return")
            }
            last => matches!(last, Some(Token::Text { .. } | Token::Symbol(b')' | b']'))),
        };
        let is_javascript = language == Language::Javascript;
        let token = match byte {
            b'#' if !is_javascript => {
                rest = rest.trim_start_matches(|c| c != '\n');
                continue;
            }
            b'/' if is_javascript && rest.starts_with("//") => {
                rest = rest.trim_start_matches(|c| c != '\n');
                continue;
            }
            b'/' if is_javascript && rest.starts_with("/*") => {
                rest = rest.split_once("*/").map_or("", |(_, after)| after);
                continue;
            }
            b'/' if language != Language::Python && !follows_value() => {
                rest = after(&rest[1..], '/');
                Token::Other
            }
            b'"' | b'\''
                if language == Language::Python && rest.as_bytes().starts_with(&[byte; 3]) =>
            {
                let (raw, after) = rest[3..].split_once(&rest[..3]).unwrap_or((&rest[3..], ""));
                rest = after;
                Token::Text { raw, fills: false }
            }
            b'"' | b'\'' | b'`' => {
                let raw = quoted(&mut rest, char::from(byte));
                let fills = is_script && byte == b'"'
                    || byte == b'`'
                    || matches!(previous, Some(Token::Name("f" | "rf" | "fr")));
                if language == Language::Python
                    && matches!(previous, Some(Token::Name(prefix)) if prefix.len() <= 2)
                {
                    tokens.pop();
                }
                if byte == b'`' && is_script {
                    Token::Command(raw)
                } else {
                    Token::Text { raw, fills }
                }
            }
            // Perl's `</some/glob/*>`.
            b'<' if language == Language::Perl
                && rest[1..].starts_with(['/', '~'])
                && !follows_value() =>
            {
                tokens.push((Token::Name("glob"), start..start));
                Token::Text { raw: quoted(&mut rest, '>'), fills: true }
            }
            b'=' | b'!' | b'<' | b'>'
                if rest[1..].starts_with(['=', '~']) || rest.starts_with("=>") =>
            {
                rest = &rest[2..];
                Token::Other
            }
            _ if is_name_byte(byte) => {
                let (name, after) =
                    rest.split_at(rest.bytes().take_while(|byte| is_name_byte(*byte)).count());
                rest = after;
                let is_operator =
                    language == Language::Perl && previous != Some(Token::Symbol(b'-'));
                is_operator
                    .then(|| perl_quote(name, &mut rest))
                    .flatten()
                    .unwrap_or(Token::Name(name))
            }
            _ => {
                rest = &rest[1..];
                Token::Symbol(byte)
            }
        };
        tokens.push((token, start..code.len() - rest.len()));
    }
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'@' | 0x80..)
}

/// Takes an opening character and the text through `end` from `rest`, and returns that text.
fn quoted<'a>(rest: &mut &'a str, end: char) -> &'a str {
    let inner = rest.get(1..).unwrap_or_default();
    *rest = after(inner, end);
    let taken = &inner[..inner.len() - rest.len()];
    taken.strip_suffix(end).unwrap_or(taken)
}

/// Perl's `q(…)`, `m{…}`, `s/…/…/` and their kin.
fn perl_quote<'a>(name: &str, rest: &mut &'a str) -> Option<Token<'a>> {
    let open = rest.chars().next().filter(|c| "/|#!({[:".contains(*c))?;
    let close = "({[".find(open).map_or(open, |place| char::from(b")}]"[place]));
    Some(match name {
        "q" | "qq" | "qw" => Token::Text { raw: quoted(rest, close), fills: name == "qq" },
        "qx" => Token::Command(quoted(rest, close)),
        "m" | "qr" | "s" | "tr" | "y" => {
            quoted(rest, close);
            if !matches!(name, "m" | "qr") {
                *rest = after(rest, close);
            }
            Token::Other
        }
        _ => return None,
    })
}
