//! A workflow's `${{ }}` expressions, which become a variable that nothing sets.

use std::ops::Range;

use super::Source;
use crate::syntax;

pub(super) const OPEN: &str = "${{";
const UNKNOWN: &str = "${WORKFLOW_EXPRESSION}";

/// `value` as one shell word.
pub(super) fn quote(value: &str) -> String {
    let literal = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let (mut word, mut done) = (String::new(), 0);
    for expression in find(value) {
        word += &format!("{}\"{UNKNOWN}\"", literal(&value[done..expression.start]));
        done = expression.end;
    }
    word + &literal(&value[done..])
}

/// Appends `body` with its expressions replaced.
pub(super) fn append_script(script: &mut Source, body: &Source) {
    let expressions = find(body.text());
    let quoted = single_quoted(body.text(), &expressions);
    let mut done = 0;
    for expression in expressions {
        script.append(body, done..expression.start);
        let next = quoted.partition_point(|quotes| quotes.end <= expression.start);
        // The runner pastes the value in before the shell sees any quotes.
        let unknown = match quoted.get(next) {
            Some(quotes) if quotes.contains(&expression.start) => &format!("'\"{UNKNOWN}\"'"),
            _ => UNKNOWN,
        };
        script.substitute(unknown, body.in_file(&expression));
        done = expression.end;
    }
    script.append(body, done..body.text().len());
}

fn find(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut done) = (Vec::new(), 0);
    while let Some(start) = text[done..].find(OPEN).map(|at| done + at) {
        let mut in_string = false;
        let closes = |pair: &[u8]| {
            in_string ^= pair[0] == b'\'';
            !in_string && pair == b"}}"
        };
        let Some(length) = text.as_bytes()[start..].windows(2).position(closes) else { break };
        done = start + length + 2;
        found.push(start..done);
    }
    found
}

/// The single-quoted strings of a script, whatever quotes its expressions hold.
fn single_quoted(text: &str, expressions: &[Range<usize>]) -> Vec<Range<usize>> {
    if expressions.is_empty() {
        return Vec::new();
    }
    let mut masked = text.to_owned();
    for expression in expressions {
        masked.replace_range(expression.clone(), &"x".repeat(expression.len()));
    }
    let Some(tree) = syntax::parse(&masked) else { return Vec::new() };
    let strings = syntax::nodes(&tree).filter(|node| node.kind() == "raw_string");
    strings.map(|node| node.byte_range()).collect()
}
