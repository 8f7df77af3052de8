//! R code and values as one line of text that reads back as the same object.
//!
//! R's `deparse()` spreads braces over lines, rounds doubles, and adds parentheses that the call did
//! not have. Here a call that its usual syntax would not bring back is written as `` `op`(a, b) ``.

mod value;

use diagnostic::{Result, limits};

use super::literal;
use crate::{Cell, Heap, Kind, Value, are_formals, measure};

pub struct Deparser<'a> {
    heap: &'a dyn Heap,
    pub text: String,
    /// False once a source reference has been left out, or a value has had no text form.
    pub is_exact: bool,
    depth: usize,
    /// The outermost value that is being written, and how many of its parts have been.
    root: Option<Value>,
    parts: usize,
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
            root: None,
            parts: 0,
        }
    }

    /// Text that parses to `code`.
    pub fn code(&mut self, code: Value) -> Result<()> {
        self.expression(code, STATEMENT)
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
        /// A value that turns out to have this many parts is measured before it goes on.
        const MANY_PARTS: usize = 1 << 16;
        limits::SOURCE_BYTES.check(self.text.len())?;
        if self.depth == 0 {
            (self.root, self.parts) = (Some(value), 0);
        }
        self.parts += 1;
        if let Some(root) = self.root.filter(|_| self.parts == MANY_PARTS) {
            limits::TEXT_ELEMENTS.check(measure(self.heap, root).parts)?;
        }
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
