//! R code and values as one line of text that reads back as the same object.
//!
//! R's `deparse()` spreads braces over lines, rounds doubles, and adds parentheses that the call did
//! not have. Here a call that its usual syntax would not bring back is written as `` `op`(a, b) ``.

use diagnostic::{Result, limits};

use super::{NO_TEXT_MARK, VALUE_MARK, literal};
use crate::{Cell, Characters, Elements, Heap, Kind, Value, are_formals};

pub struct Deparser<'a> {
    heap: &'a dyn Heap,
    pub text: String,
    /// False once a source reference has been left out, or a value has had no text form.
    pub is_exact: bool,
    depth: usize,
}

/// How tightly the operators on each side of an expression bind.
#[derive(Clone, Copy)]
struct Between {
    left: u8,
    right: u8,
    /// Whether `else` follows, which an `if` without its own would take.
    before_else: bool,
}

const STATEMENT: Between = Between {
    left: 0,
    right: 0,
    before_else: false,
};
const ARGUMENT: Between = Between {
    left: 2,
    ..STATEMENT
};
const KEYWORD: u8 = 3;
const POSTFIX: u8 = 20;
const SOURCE_ATTRIBUTES: [&str; 3] = ["srcref", "srcfile", "wholeSrcref"];

#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    Left,
    Right,
    Neither,
}

fn binary(name: &str) -> Option<(u8, Grouping)> {
    let special = name
        .strip_prefix('%')
        .and_then(|rest| rest.strip_suffix('%'));
    let is_plain = |found: char| found.is_ascii_graphic() && !"%\\".contains(found);
    Some(match name {
        "=" => (1, Grouping::Right),
        "<-" | "<<-" => (5, Grouping::Right),
        "~" => (6, Grouping::Left),
        "|" | "||" => (7, Grouping::Left),
        "&" | "&&" => (8, Grouping::Left),
        "==" | "!=" | "<" | "<=" | ">" | ">=" => (10, Grouping::Neither),
        "+" | "-" => (11, Grouping::Left),
        "*" | "/" => (12, Grouping::Left),
        _ if special.is_some_and(|inside| inside.chars().all(is_plain)) => (13, Grouping::Left),
        ":" => (14, Grouping::Left),
        "^" => (16, Grouping::Right),
        _ => return None,
    })
}

fn unary(name: &str) -> Option<u8> {
    match name {
        "~" => Some(6),
        "!" => Some(9),
        "+" | "-" => Some(15),
        _ => None,
    }
}

impl<'a> Deparser<'a> {
    pub fn new(heap: &'a dyn Heap) -> Self {
        Self {
            heap,
            text: String::new(),
            is_exact: true,
            depth: 0,
        }
    }

    /// Text that parses to `code`.
    pub fn code(&mut self, code: Value) -> Result<()> {
        self.expression(code, STATEMENT)
    }

    /// Text that evaluates to `value`.
    pub fn value(&mut self, value: Value) -> Result<()> {
        self.nested(value, |this| {
            let attributes = this.attributes(value)?;
            if attributes.is_empty() {
                return this.bare_value(value);
            }
            this.push("structure(");
            this.bare_value(value)?;
            for (name, attribute) in attributes {
                this.push(&format!(", {} = ", literal::name(&name)));
                this.value(attribute)?;
            }
            this.push(")");
            Ok(())
        })
    }

    pub fn formals(&mut self, formals: Value, separator: &str) -> Result<()> {
        self.each(self.heap.cells(formals), separator, |this, cell| {
            if let Some(tag) = cell.tag {
                this.symbol(tag)?;
            }
            if cell.value == this.heap.empty() {
                return Ok(());
            }
            this.push(" = ");
            this.expression(cell.value, ARGUMENT)
        })
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn expression(&mut self, code: Value, between: Between) -> Result<()> {
        match self.heap.kind(code) {
            Kind::Symbol => self.symbol(code),
            Kind::Call if self.attributes(code)?.is_empty() => {
                self.nested(code, |this| this.call(code, between))
            }
            _ => match self.token(code)? {
                Some(token) => {
                    self.push(&token);
                    Ok(())
                }
                None => self.embedded(code),
            },
        }
    }

    fn embedded(&mut self, value: Value) -> Result<()> {
        self.enclosed(VALUE_MARK, |this| this.value(value))
    }

    /// The text of a value that R's parser can make by itself.
    fn token(&mut self, value: Value) -> Result<Option<String>> {
        if value == self.heap.null() {
            return Ok(Some("NULL".to_owned()));
        }
        let is_scalar = self.heap.kind(value) == Kind::Atomic && self.heap.length(value) == 1;
        if !is_scalar || !self.attributes(value)?.is_empty() {
            return Ok(None);
        }
        let element = self
            .heap
            .elements(value)?
            .map(|elements| self.element(&elements, 0));
        Ok(element.and_then(|(text, is_token)| is_token.then_some(text)))
    }

    fn call(&mut self, call: Value, between: Between) -> Result<()> {
        let cells = self.heap.cells(call);
        let (head, arguments) = (cells[0].value, &cells[1..]);
        match self.heap.kind(head) {
            Kind::Symbol if self.syntax(&self.heap.name(head)?, arguments, between)? => {
                return Ok(());
            }
            // The parser would turn a string here into a name.
            Kind::Atomic => self.embedded(head)?,
            _ => self.before_postfix(head, between)?,
        }
        match arguments {
            [only] if only.tag.is_none() => {
                self.enclosed("", |this| this.expression(only.value, ARGUMENT))
            }
            _ => self.enclosed("", |this| this.arguments(arguments)),
        }
    }

    /// Writes a call in its function's own syntax, if that would read back as the same call.
    fn syntax(&mut self, name: &str, arguments: &[Cell], between: Between) -> Result<bool> {
        let heap = self.heap;
        let is_plain = |cell: &Cell| cell.tag.is_none() && cell.value != heap.empty();
        if let ("[" | "[[", [object, indices @ ..]) = (name, arguments)
            && is_plain(object)
            && !indices.is_empty()
        {
            self.before_postfix(object.value, between)?;
            self.push(name);
            self.arguments(indices)?;
            self.push(&"]]"[..name.len()]);
            return Ok(true);
        }
        if !arguments.iter().all(is_plain) {
            return Ok(false);
        }
        let values: Vec<_> = arguments.iter().map(|cell| cell.value).collect();
        let is_symbol = |value| heap.kind(value) == Kind::Symbol;
        match (name, &values[..]) {
            ("(", &[inside]) => self.enclosed("", |this| this.code(inside))?,
            ("{", _) => {
                self.push("{");
                self.each(values, "; ", Self::code)?;
                self.push("}");
            }
            ("break" | "next", []) => self.push(name),
            ("$" | "@" | "::" | ":::", &[object, field])
                if is_symbol(field) && (is_symbol(object) || !name.starts_with(':')) =>
            {
                self.before_postfix(object, between)?;
                self.push(name);
                self.symbol(field)?;
            }
            _ => {
                return Ok(self.operator(name, &values, between)?
                    || self.keyword(name, &values, between)?);
            }
        }
        Ok(true)
    }

    fn operator(&mut self, name: &str, values: &[Value], between: Between) -> Result<bool> {
        match (values, unary(name), binary(name)) {
            (&[operand], Some(power), _) if power > between.right => {
                self.push(name);
                self.expression(
                    operand,
                    Between {
                        left: power,
                        ..between
                    },
                )?;
            }
            (&[left, right], _, Some((power, grouping)))
                if (power > between.left
                    || power == between.left && grouping == Grouping::Right)
                    && (power > between.right
                        || power == between.right && grouping == Grouping::Left) =>
            {
                let gap = if matches!(name, ":" | "^") { "" } else { " " };
                self.expression(
                    left,
                    Between {
                        right: power,
                        before_else: false,
                        ..between
                    },
                )?;
                self.push(&format!("{gap}{name}{gap}"));
                self.expression(
                    right,
                    Between {
                        left: power,
                        ..between
                    },
                )?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The forms whose body takes in everything to its right.
    fn keyword(&mut self, name: &str, values: &[Value], between: Between) -> Result<bool> {
        let heap = self.heap;
        let as_body = Between {
            left: KEYWORD,
            ..between
        };
        let body = match (name, values) {
            _ if between.right > 0 => return Ok(false),
            ("if", [_, _]) if between.before_else => return Ok(false),
            ("if" | "while", &[test, body]) => {
                self.enclosed(&format!("{name} "), |this| this.expression(test, ARGUMENT))?;
                body
            }
            ("if", &[test, yes, no]) => {
                self.enclosed("if ", |this| this.expression(test, ARGUMENT))?;
                self.push(" ");
                self.expression(
                    yes,
                    Between {
                        before_else: true,
                        ..as_body
                    },
                )?;
                self.push(" else");
                no
            }
            ("for", &[variable, sequence, body]) if heap.kind(variable) == Kind::Symbol => {
                self.enclosed("for ", |this| {
                    this.symbol(variable)?;
                    this.push(" in ");
                    this.expression(sequence, ARGUMENT)
                })?;
                body
            }
            ("repeat", &[body]) => {
                self.push(name);
                body
            }
            ("function", &[formals, body, srcref])
                if are_formals(heap, formals)
                    && (srcref == heap.null() || heap.inherits(srcref, "srcref")?) =>
            {
                self.is_exact &= srcref == heap.null();
                self.enclosed(name, |this| this.formals(formals, ", "))?;
                body
            }
            _ => return Ok(false),
        };
        self.push(" ");
        self.expression(body, as_body)?;
        Ok(true)
    }

    fn before_postfix(&mut self, object: Value, between: Between) -> Result<()> {
        self.expression(
            object,
            Between {
                right: POSTFIX,
                before_else: false,
                ..between
            },
        )
    }

    fn arguments(&mut self, arguments: &[Cell]) -> Result<()> {
        self.each(arguments, ", ", |this, cell| {
            this.tag(cell)?;
            match cell.value == this.heap.empty() {
                true => Ok(()),
                false => this.expression(cell.value, ARGUMENT),
            }
        })
    }

    fn bare_value(&mut self, value: Value) -> Result<()> {
        let heap = self.heap;
        match heap.kind(value) {
            _ if heap.length(value) > limits::TEXT_ELEMENTS.value => return self.no_text(value),
            Kind::Null => self.push("NULL"),
            Kind::Empty => self.push("quote(expr = )"),
            Kind::Symbol => self.enclosed("quote", |this| this.symbol(value))?,
            Kind::Call => self.enclosed("quote", |this| this.call(value, ARGUMENT))?,
            Kind::Pairlist => self.enclosed("pairlist", |this| {
                this.each(heap.cells(value), ", ", |this, cell| {
                    this.tag(&cell)?;
                    this.value(cell.value)
                })
            })?,
            Kind::List => self.enclosed("list", |this| {
                this.each(heap.items(value), ", ", Self::value)
            })?,
            Kind::Expression => self.enclosed("expression", |this| {
                this.each(heap.items(value), ", ", |this, item| {
                    this.expression(item, ARGUMENT)
                })
            })?,
            Kind::Atomic => self.vector(value)?,
            Kind::Bytecode | Kind::Other => self.no_text(value)?,
        }
        Ok(())
    }

    fn vector(&mut self, vector: Value) -> Result<()> {
        let is_run = |integers: &[i32]| {
            integers[0] != i32::MIN
                && integers
                    .windows(2)
                    .all(|two| two[0].checked_add(1) == Some(two[1]))
        };
        let text = match (self.heap.elements(vector)?, self.heap.length(vector)) {
            (None, _) | (_, 0) => format!("{}(0)", self.heap.type_name(vector)?),
            (Some(elements), 1) => self.element(&elements, 0).0,
            (Some(Elements::Integer(run @ [first, .., last])), _) if is_run(run) => {
                format!("{first}:{last}")
            }
            (Some(elements), length) => {
                let texts: Vec<_> = (0..length)
                    .map(|at| self.element(&elements, at).0)
                    .collect();
                format!("c({})", texts.join(", "))
            }
        };
        self.push(&text);
        Ok(())
    }

    /// R code for one element, and whether it is a single token.
    fn element(&self, elements: &Elements, at: usize) -> (String, bool) {
        let double = |value| literal::double(self.heap, value);
        match elements {
            Elements::Logical(values) => match values[at] {
                i32::MIN => ("NA".to_owned(), true),
                0 => ("FALSE".to_owned(), true),
                _ => ("TRUE".to_owned(), true),
            },
            Elements::Integer(values) => match values[at] {
                i32::MIN => ("NA_integer_".to_owned(), true),
                value => (format!("{value}L"), value >= 0),
            },
            Elements::Double(values) => double(values[at]),
            Elements::Complex(values) => match values[at].map(double) {
                [(real, _), (part, true)] if real == "0" && values[at][1].is_finite() => {
                    (format!("{part}i"), true)
                }
                [(real, _), (part, _)] => {
                    (format!("complex(real = {real}, imaginary = {part})"), false)
                }
            },
            Elements::Raw(values) => (format!("as.raw(0x{:02x})", values[at]), false),
            Elements::Strings(values) => (literal::string(&values[at], self.heap.is_utf8()), true),
        }
    }

    fn no_text(&mut self, value: Value) -> Result<()> {
        self.is_exact = false;
        let kind = literal::string(&Characters::Text(self.heap.type_name(value)?), false);
        self.push(&format!("{NO_TEXT_MARK}({kind})"));
        Ok(())
    }

    /// The attributes, but for those that say where code was read from.
    fn attributes(&mut self, value: Value) -> Result<Vec<(String, Value)>> {
        let kind = self.heap.kind(value);
        if !matches!(
            kind,
            Kind::Call | Kind::Pairlist | Kind::Atomic | Kind::List | Kind::Expression
        ) {
            return Ok(Vec::new());
        }
        let mut attributes = self.heap.attributes(value)?;
        attributes.retain(|(name, _)| {
            let is_source = kind != Kind::Atomic && SOURCE_ATTRIBUTES.contains(&name.as_str());
            self.is_exact &= !is_source;
            !(is_source || kind == Kind::Pairlist && name == "names")
        });
        Ok(attributes)
    }

    fn symbol(&mut self, symbol: Value) -> Result<()> {
        self.push(&literal::name(&self.heap.name(symbol)?));
        Ok(())
    }

    fn tag(&mut self, cell: &Cell) -> Result<()> {
        if let Some(tag) = cell.tag {
            self.symbol(tag)?;
            self.push(" = ");
        }
        Ok(())
    }

    fn nested(&mut self, value: Value, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        limits::SOURCE_BYTES.check(self.text.len())?;
        if self.depth == limits::EXPRESSION_DEPTH.value {
            return self.no_text(value);
        }
        self.depth += 1;
        write(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// `head(...)`.
    fn enclosed(&mut self, head: &str, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.push(head);
        self.push("(");
        write(self)?;
        self.push(")");
        Ok(())
    }

    fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        items.into_iter().enumerate().try_for_each(|(index, item)| {
            self.push(if index == 0 { "" } else { separator });
            write(self, item)
        })
    }
}
