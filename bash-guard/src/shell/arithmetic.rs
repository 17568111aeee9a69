//! Just enough arithmetic for counters and indices. Anything more gives an unknown number.

use super::Shell;
use crate::marks::NAME;
use crate::syntax::{Part, is_name};

const LONGEST_EXPRESSION: usize = 128;

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

impl Shell<'_> {
    pub(super) fn arithmetic(&mut self, parts: &[Part]) -> Option<i64> {
        let text = self.expand_text(parts);
        self.calculate(&text)
    }

    pub(super) fn calculate(&mut self, text: &str) -> Option<i64> {
        let mut result = None;
        for expression in text.split(',') {
            let expression: String = expression.split_whitespace().collect();
            self.spend(8 + 2 * expression.len());
            result = self.statement(&expression);
        }
        result
    }

    /// An expression, or one assignment. A variable set in any other way becomes unknown.
    fn statement(&mut self, text: &str) -> Option<i64> {
        if text.is_empty() {
            return None;
        }
        for (operator, step) in [("++", 1), ("--", -1)] {
            let (before, after) = (text.strip_prefix(operator), text.strip_suffix(operator));
            if let Some(name) = before.or(after).filter(|name| is_name(name)) {
                let old = self.number(name);
                let new = self.set_number(name, old.and_then(|old| old.checked_add(step)));
                return if before.is_some() { new } else { old };
            }
        }
        if let Some((left, right)) =
            text.split_once('=').filter(|(_, right)| !right.starts_with('='))
        {
            let name = left.trim_end_matches(['+', '-', '*', '/', '%']);
            if is_name(name) {
                let number = if name == left {
                    self.formula(right)
                } else {
                    self.formula(&format!("{left}({right})"))
                };
                return self.set_number(name, number);
            }
        }
        self.formula(text)
    }

    fn formula(&mut self, text: &str) -> Option<i64> {
        let assigns =
            text.contains("++") || text.contains("--") || text.replace("==", "").contains('=');
        let number = (text.len() <= LONGEST_EXPRESSION).then(|| self.binary(text)).flatten();
        if number.is_none() && assigns {
            for name in text
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .filter(|name| is_name(name))
            {
                if self.number(name).is_some() {
                    self.set_number(name, None);
                }
            }
        }
        number
    }

    fn binary(&mut self, text: &str) -> Option<i64> {
        let Some((left, operator, right)) = OPERATORS.iter().find_map(|level| split(text, level))
        else {
            return match text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')) {
                Some(inner) => self.binary(inner),
                None => self.number(text),
            };
        };
        let (left, right) = (self.binary(left)?, self.binary(right)?);
        match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "%" => left.checked_rem(right),
            "&&" => Some(i64::from(left != 0 && right != 0)),
            "||" => Some(i64::from(left != 0 || right != 0)),
            _ => compare(left, operator, right).map(i64::from),
        }
    }

    fn number(&mut self, text: &str) -> Option<i64> {
        if !is_name(text) {
            return text.parse().ok();
        }
        self.text_of(text).map_or(Some(0), |value| value.parse().ok())
    }

    fn set_number(&mut self, name: &str, number: Option<i64>) -> Option<i64> {
        self.set_text(name, &number.map_or_else(|| NAME.into(), |number| number.to_string()));
        number
    }
}

/// Splits at the last of `operators` that is outside brackets and follows an operand.
fn split<'t>(
    text: &'t str,
    operators: &[&'static str],
) -> Option<(&'t str, &'static str, &'t str)> {
    let mut depth = 0;
    text.char_indices().rev().find_map(|(at, c)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        let (left, rest) = text.split_at(at);
        let follows_operand = left.ends_with(|c: char| c.is_alphanumeric() || c == ')' || c == '_');
        let operator = operators
            .iter()
            .find(|operator| depth == 0 && follows_operand && rest.starts_with(**operator))?;
        Some((left, *operator, &rest[operator.len()..]))
    })
}

/// Compares numbers with an operator of arithmetic or of `test`.
pub(super) fn compare(left: i64, operator: &str, right: i64) -> Option<bool> {
    match operator {
        "==" | "-eq" => Some(left == right),
        "!=" | "-ne" => Some(left != right),
        "<" | "-lt" => Some(left < right),
        "<=" | "-le" => Some(left <= right),
        ">" | "-gt" => Some(left > right),
        ">=" | "-ge" => Some(left >= right),
        _ => None,
    }
}
