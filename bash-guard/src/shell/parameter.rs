//! Parameter expansion: `$name`, `${name[@]}`, `${name%pattern}` and the rest.

use super::expand::Context;
use super::variables::Value;
use super::{POSITIONAL, Shell};
use crate::escapes::quote;
use crate::marks::{self, NAME, SPLIT, UNKNOWN};
use crate::pattern::Pattern;
use crate::syntax::{Operation, Parameter, Part, Side, is_name};

impl Shell<'_> {
    /// The variable that `name` stands for, through `declare -n`.
    pub(super) fn dereference(&mut self, name: &str) -> String {
        let refers = |value: &Value| matches!(value, Value::Reference(_));
        if self.variables.assigned(name).is_some_and(|values| values.iter().any(refers))
            && let Value::Reference(other) = self.value(name)
        {
            return other.to_string();
        }
        name.to_owned()
    }

    /// What `$name` gives, or `None` if it is unset.
    pub(crate) fn text_of(&mut self, name: &str) -> Option<String> {
        match self.value(name) {
            Value::Text(text) => Some(text.to_string()),
            value => element(&value, "0"),
        }
    }

    /// What `"${name[@]}"` gives.
    pub(super) fn items(&mut self, name: &str) -> Vec<String> {
        let elements = self.value(name).elements();
        let within = self.spend(elements.iter().map(|(_, item)| 1 + item.len() / 4).sum());
        elements.iter().filter(|_| within).map(|(_, item)| item.to_string()).collect()
    }

    pub(super) fn push_parameter(
        &mut self,
        text: &mut String,
        parameter: &Parameter,
        quoted: bool,
        context: Context,
    ) {
        let spread = match parameter.index.as_deref() {
            Some([Part::Bare(index)]) => index.as_str(),
            _ => parameter.name.as_str(),
        };
        let is_list = matches!(spread, "@" | "*");
        let mut values = self.look_up(parameter, is_list);
        match &parameter.operation {
            None => {}
            Some(Operation::Default { colon, assigns: false, word })
                if !self.is_set(&values, *colon) =>
            {
                return self.push_operand(text, word, context);
            }
            Some(Operation::Alternative { colon, word }) if self.is_set(&values, *colon) => {
                return self.push_operand(text, word, context);
            }
            Some(operation) => values = self.operate(parameter, operation, values, is_list),
        }
        let splits =
            matches!(context, Context::Fields | Context::Operand) && !(quoted && spread == "*");
        if values.is_empty() && spread != "@" {
            values.push(String::new());
        }
        for (place, value) in values.iter().enumerate() {
            if place > 0 {
                text.extend(match spread {
                    _ if splits => Some(SPLIT),
                    "*" => self.separators().chars().next(),
                    _ => Some(' '),
                });
            }
            self.push_value(text, value, quoted, context);
        }
    }

    fn push_operand(&mut self, text: &mut String, word: &[Part], context: Context) {
        *text +=
            &self.expand(word, if context == Context::Fields { Context::Operand } else { context });
    }

    /// The parameter's values: none if it is unset, and several only for a list.
    fn look_up(&mut self, parameter: &Parameter, is_list: bool) -> Vec<String> {
        let name = if parameter.name == "*" {
            POSITIONAL.to_owned()
        } else {
            self.dereference(&parameter.name)
        };
        if is_list && parameter.indirect {
            let value = self.value(&name);
            let keys = value.elements().iter().map(|(key, _)| key.to_string()).collect();
            return if matches!(value, Value::Text(_)) { vec![UNKNOWN.into()] } else { keys };
        }
        if is_list {
            return self.items(&name);
        }
        let found = match &parameter.index {
            Some(index) => {
                let value = self.value(&name);
                match self.key(&value, index).filter(|key| marks::is_exact(key)) {
                    Some(key) => element(&value, &key),
                    None => {
                        let elements = value.elements();
                        elements
                            .get(self.choices.pick(elements.len()))
                            .map(|(_, item)| item.to_string())
                    }
                }
            }
            None => self.scalar(&name),
        };
        match found {
            Some(name)
                if parameter.indirect && (is_name(&name) || name.parse::<usize>().is_ok()) =>
            {
                Vec::from_iter(self.scalar(&name))
            }
            _ if parameter.indirect => vec![UNKNOWN.into()],
            found => Vec::from_iter(found),
        }
    }

    fn scalar(&mut self, name: &str) -> Option<String> {
        match name.parse::<usize>() {
            Ok(number @ 1..) => element(&self.value(POSITIONAL), &(number - 1).to_string()),
            _ if name == "#" => Some(count(&self.items(POSITIONAL))),
            _ if name.is_empty() => Some(UNKNOWN.into()),
            _ => self.text_of(name),
        }
    }

    /// The key that `index` names in `array`.
    pub(super) fn key(&mut self, array: &Value, index: &[Part]) -> Option<String> {
        if array.is_associative() {
            return Some(self.expand_text(index));
        }
        let length = i64::try_from(array.elements().len()).ok()?;
        self.arithmetic(index)
            .map(|number| if number < 0 { number + length } else { number }.to_string())
    }

    /// An unknown value is tried both as set and as unset.
    fn is_set(&mut self, values: &[String], empty_is_unset: bool) -> bool {
        match values {
            [] => false,
            [only] if only.chars().eq([UNKNOWN]) => self.choices.pick(2) == 0,
            [only] => !(empty_is_unset && only.is_empty()),
            _ => true,
        }
    }

    fn operate(
        &mut self,
        parameter: &Parameter,
        operation: &Operation,
        mut values: Vec<String>,
        is_list: bool,
    ) -> Vec<String> {
        match operation {
            Operation::Default { colon, assigns: true, word } if !self.is_set(&values, *colon) => {
                values = vec![self.expand_text(word)];
                self.set_text(&parameter.name, &values[0]);
            }
            Operation::Default { .. } => {}
            Operation::Alternative { .. } => values.clear(),
            Operation::Required(message) => _ = self.expand_text(message),
            Operation::Other(parts) => {
                self.expand_text(parts);
                values = vec![UNKNOWN.into()];
            }
            Operation::Length if is_list => values = vec![count(&values)],
            Operation::Length => {
                let text = values.concat();
                values = vec![if marks::is_exact(&text) {
                    text.chars().count().to_string()
                } else {
                    NAME.into()
                }];
            }
            Operation::Slice { offset, length } => {
                if matches!(parameter.name.as_str(), "@" | "*") {
                    values.insert(0, UNKNOWN.into());
                }
                let (offset, length) = (
                    self.arithmetic(offset),
                    length.as_ref().map(|length| self.arithmetic(length)),
                );
                let text = values.concat();
                values = if is_list {
                    // Where an item stands for many, any of them may be in the slice.
                    let last_is_vague = values.last().filter(|last| !marks::is_exact(last));
                    let sliced = slice(&values, offset, length).unwrap_or(&values);
                    if sliced.is_empty() {
                        Vec::from_iter(last_is_vague.cloned())
                    } else {
                        sliced.to_vec()
                    }
                } else {
                    let chars: Vec<char> = text.chars().collect();
                    let sliced = slice(&chars, offset, length).filter(|_| marks::is_exact(&text));
                    vec![sliced.map_or_else(|| UNKNOWN.into(), String::from_iter)]
                };
            }
            Operation::Trim { side, longest, pattern } => {
                let pattern = self.expand_pattern(pattern);
                self.edit(&mut values, &pattern, 1, |value| {
                    replace_end(value, &pattern, *side, *longest, "")
                });
            }
            Operation::Replace { anchor, all, pattern, with } => {
                let (pattern, with) = (self.expand_pattern(pattern), self.expand_text(with));
                let passes = if marks::has_wildcard(&pattern) {
                    values.iter().map(String::len).max()
                } else {
                    None
                };
                self.edit(&mut values, &pattern, 1 + with.len() + passes.unwrap_or(0), |value| {
                    match anchor {
                        Some(side) => replace_end(value, &pattern, *side, true, &with),
                        None => replace(value, &pattern, *all, &with),
                    }
                });
            }
            Operation::Case { upper, all } => self.edit(&mut values, "", 1, |value| {
                let (changed, kept) =
                    value.split_at(if *all { value.len() } else { value.ceil_char_boundary(1) });
                (if *upper { changed.to_uppercase() } else { changed.to_lowercase() }) + kept
            }),
            Operation::Quote => self.edit(&mut values, "", 1, quote),
        }
        values
    }

    /// Changes each value, which takes about `passes` matches of `pattern` over it.
    fn edit(
        &mut self,
        values: &mut [String],
        pattern: &str,
        passes: usize,
        change: impl Fn(&str) -> String,
    ) {
        for value in values {
            let cost = value.len().saturating_mul(1 + pattern.len()).saturating_mul(passes) / 16;
            let is_known = !pattern.contains(UNKNOWN) && cost < 20_000 && self.spend(cost);
            *value = if is_known { change(value) } else { UNKNOWN.into() };
        }
    }
}

/// An element that is not exact may stand for many, so it also answers for keys past it.
fn element(value: &Value, key: &str) -> Option<String> {
    let elements = value.elements();
    let keyed = elements.iter().find(|(own, _)| **own == *key);
    let vague =
        || elements.iter().rfind(|(own, item)| !marks::is_exact(item) || !marks::is_exact(own));
    keyed.or_else(vague).map(|(_, item)| item.to_string())
}

fn count(items: &[String]) -> String {
    if items.iter().all(|item| marks::is_exact(item)) {
        items.len().to_string()
    } else {
        NAME.into()
    }
}

/// A negative offset or length counts from the end.
fn slice<T>(items: &[T], offset: Option<i64>, length: Option<Option<i64>>) -> Option<&[T]> {
    let place = |from: usize, by: i64| {
        let from = if by < 0 { items.len() } else { from };
        Some(from.saturating_add_signed(isize::try_from(by).ok()?).min(items.len()))
    };
    let start = place(0, offset?)?;
    items.get(start..length.map_or(Some(items.len()), |length| place(start, length?))?)
}

fn replace_end(value: &str, pattern: &str, side: Side, longest: bool, with: &str) -> String {
    let lengths = match side {
        Side::Start => Pattern::new(pattern).match_lengths(value.chars()),
        Side::End => Pattern::new(pattern).reversed().match_lengths(value.chars().rev()),
    };
    match (if longest { lengths.last() } else { lengths.first() }, side) {
        (Some(&length), Side::Start) => format!("{with}{}", &value[length..]),
        (Some(&length), Side::End) => format!("{}{with}", &value[..value.len() - length]),
        (None, _) => value.to_owned(),
    }
}

fn replace(value: &str, pattern: &str, all: bool, with: &str) -> String {
    let (pattern, mut result, mut rest) = (Pattern::new(pattern), String::new(), value);
    while !rest.is_empty() {
        let matched = pattern.match_lengths(rest.chars()).pop().filter(|length| *length > 0);
        let (taken, after) = rest.split_at(matched.unwrap_or(rest.ceil_char_boundary(1)));
        result += if matched.is_some() { with } else { taken };
        rest = after;
        if matched.is_some() && !all {
            break;
        }
    }
    result + rest
}
