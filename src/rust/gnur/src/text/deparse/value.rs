//! Values, as the R code that makes them.

use diagnostic::{Result, limits};

use super::{ARGUMENT, Deparser};
use crate::text::{NO_TEXT_MARK, VALUE_MARK, literal};
use crate::{Characters, Elements, Kind, Value};

const SOURCE_ATTRIBUTES: [&str; 3] = ["srcref", "srcfile", "wholeSrcref"];

impl Deparser<'_> {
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

    pub(super) fn embedded(&mut self, value: Value) -> Result<()> {
        self.enclosed(VALUE_MARK, |this| this.value(value))
    }

    /// The text of a value that R's parser can make by itself.
    pub(super) fn token(&mut self, value: Value) -> Result<Option<String>> {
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

    pub(super) fn no_text(&mut self, value: Value) -> Result<()> {
        self.is_exact = false;
        let kind = literal::string(&Characters::Text(self.heap.type_name(value)?), false);
        self.push(&format!("{NO_TEXT_MARK}({kind})"));
        Ok(())
    }

    /// The attributes, but for those that say where code was read from.
    pub(super) fn attributes(&mut self, value: Value) -> Result<Vec<(String, Value)>> {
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
}
