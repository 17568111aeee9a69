//! Reads `$name` and `${…}`.

use super::reader::{Parsed, Reader, name_length};
use super::word::Quoting;
use super::{Operation, Parameter, Part, Side};

impl Reader<'_> {
    /// Reads the parameter after a `$`, if there is one.
    pub(super) fn parameter(&mut self, quoted: bool) -> Parsed<Option<Parameter>> {
        if self.eat("{") {
            return self.nested(|reader| reader.braced(quoted)).map(Some);
        }
        let name = self.parameter_name(1);
        Ok((!name.is_empty()).then(|| Parameter { name, ..Parameter::default() }))
    }

    fn parameter_name(&mut self, most_digits: usize) -> String {
        let length = match self.peek() {
            Some(b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => 1,
            Some(b'0'..=b'9') => {
                self.rest().bytes().take(most_digits).take_while(u8::is_ascii_digit).count()
            }
            _ => name_length(self.rest()),
        };
        self.take(length).to_owned()
    }

    fn braced(&mut self, quoted: bool) -> Parsed<Parameter> {
        let has_name = self.peek_at(1) != Some(b'}');
        let length = has_name && self.eat("#");
        let indirect = has_name && self.eat("!");
        let name = self.parameter_name(usize::MAX);
        if name.is_empty() {
            let operation = Some(Operation::Other(self.enclosed(Quoting::None, b'{', b'}')?));
            return Ok(Parameter { operation, ..Parameter::default() });
        }
        let index = self.eat("[").then(|| self.enclosed(Quoting::None, b'[', b']')).transpose()?;
        let operation = match self.peek() {
            Some(b'}') => length.then_some(Operation::Length),
            _ => Some(self.operation(quoted)?),
        };
        self.expect("}")?;
        Ok(Parameter { name, index, indirect, operation })
    }

    fn operation(&mut self, quoted: bool) -> Parsed<Operation> {
        let quoting = if quoted { Quoting::Double } else { Quoting::None };
        let colon = self.eat(":");
        let assigns = self.eat("=");
        Ok(if assigns || self.eat("-") {
            Operation::Default { colon, assigns, word: self.operand(quoting, b'}')? }
        } else if self.eat("+") {
            Operation::Alternative { colon, word: self.operand(quoting, b'}')? }
        } else if self.eat("?") {
            Operation::Required(self.operand(quoting, b'}')?)
        } else if colon {
            let offset = self.operand(Quoting::Double, b':')?;
            let length = self.eat(":").then(|| self.operand(Quoting::Double, b'}')).transpose()?;
            Operation::Slice { offset, length }
        } else if let Some(side) = self.side() {
            let longest = self.eat(if side == Side::Start { "#" } else { "%" });
            Operation::Trim { side, longest, pattern: self.operand(Quoting::None, b'}')? }
        } else if self.eat("/") {
            let all = self.eat("/");
            let anchor = if all { None } else { self.side() };
            let pattern = self.operand(Quoting::None, b'/')?;
            self.eat("/");
            Operation::Replace { anchor, all, pattern, with: self.operand(Quoting::None, b'}')? }
        } else {
            let rest = self.operand(Quoting::None, b'}')?;
            match rest.as_slice() {
                [Part::Bare(text)] => match text.as_str() {
                    "^^" | "@U" => Operation::Case { upper: true, all: true },
                    "^" | "@u" => Operation::Case { upper: true, all: false },
                    ",," | "@L" => Operation::Case { upper: false, all: true },
                    "," => Operation::Case { upper: false, all: false },
                    "@Q" => Operation::Quote,
                    _ => Operation::Other(rest),
                },
                _ => Operation::Other(rest),
            }
        })
    }

    fn side(&mut self) -> Option<Side> {
        if self.eat("#") { Some(Side::Start) } else { self.eat("%").then_some(Side::End) }
    }

    fn operand(&mut self, quoting: Quoting, end: u8) -> Parsed<Vec<Part>> {
        self.parts(quoting, |byte| byte == end || byte == b'}')
    }
}
