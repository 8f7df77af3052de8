//! C's conversions.

use diagnostic::{Error, Result, Span};
use machine::ops::c;
use machine::{ArrayType, Type};

use super::Checker;
use crate::tree::{Flavour, Node};

impl Checker<'_> {
    /// Converts as assignment does. A cast can do no more.
    pub(super) fn convert(&mut self, value: Node, to: Type) -> Result<Node> {
        let (from, span) = (value.ty, value.span);
        let arrays = self
            .declarations
            .as_array(from)
            .zip(self.declarations.as_array(to));
        match (from, to) {
            _ if from.is_arithmetic() && to.is_arithmetic() => convert_number(value, to),
            _ if from == to || arrays.is_some_and(|(from, to)| may_fit(from, to)) => {
                Ok(value.cast(to))
            }
            (Type::Int, Type::Object(_)) if value.as_integer() == Some(0) => {
                Ok(Node::zero(to, span))
            }
            (Type::Object(_), Type::Bool) => Ok(Node::compare(
                c::Compare::Ne,
                value,
                Node::zero(from, span),
                span,
            )),
            _ => {
                let message = format!("cannot convert {} to {}", self.quote(from), self.quote(to));
                Err(with_advice(Error::wrong_type(message).at(span), from, to))
            }
        }
    }

    /// Gives two operands of `mark` one type. Numbers of different types get C's usual conversions.
    pub(super) fn unify(
        &mut self,
        a: Node,
        b: Node,
        mark: &str,
        span: Span,
    ) -> Result<(Node, Node)> {
        let arrays = self
            .declarations
            .as_array(a.ty)
            .zip(self.declarations.as_array(b.ty));
        let ty = match (a.ty, b.ty) {
            _ if a.ty == b.ty && a.flavour == b.flavour => return Ok((a, b)),
            _ if a.ty.is_arithmetic() && b.ty.is_arithmetic() => return usual_conversions(a, b),
            (ty @ Type::Object(_), Type::Int) if b.as_integer() == Some(0) => ty,
            (Type::Int, ty @ Type::Object(_)) if a.as_integer() == Some(0) => ty,
            _ => match arrays.map(|(a, b)| {
                [a, b].map(|array| ArrayType {
                    size: None,
                    ..array
                })
            }) {
                Some([a, b]) if a == b => self.declarations.array_of(a),
                _ => return Err(self.mismatch(mark, a.ty, b.ty, span)),
            },
        };
        Ok((self.convert(a, ty)?, self.convert(b, ty)?))
    }

    pub(super) fn mismatch(&self, mark: &str, a: Type, b: Type, span: Span) -> Error {
        let message = format!(
            "`{mark}` cannot take {} and {}",
            self.quote(a),
            self.quote(b)
        );
        let error = Error::wrong_type(message).at(span);
        match mark {
            "%" if a.is_arithmetic() && b.is_arithmetic() => error.note("use fmod(a, b)"),
            "^" if a.is_arithmetic() && b.is_arithmetic() => {
                error.note("for a power, use pow(a, b)")
            }
            "+" if a == Type::String => with_advice(error, b, a),
            "+" => with_advice(error, a, b),
            _ => error,
        }
    }
}

/// Makes a `bool` an `int`.
pub fn promote(value: Node) -> Node {
    match (value.ty, value.flavour) {
        (_, Flavour::Unsigned) => value,
        (Type::Bool, _) => value.cast(Type::Int),
        _ => value.flavoured(Flavour::Plain),
    }
}

fn usual_conversions(a: Node, b: Node) -> Result<(Node, Node)> {
    let ranked = [Type::Double, Type::Float, Type::Long];
    let ty = ranked
        .into_iter()
        .find(|&ty| a.ty == ty || b.ty == ty)
        .unwrap_or(Type::Int);
    let is_unsigned = |value: &Node| value.ty == ty && value.flavour == Flavour::Unsigned;
    let flavour = if is_unsigned(&a) || is_unsigned(&b) {
        Flavour::Unsigned
    } else {
        Flavour::Plain
    };
    let convert = |value| convert_number(value, ty).map(|value| value.flavoured(flavour));
    Ok((convert(a)?, convert(b)?))
}

pub fn convert_number(value: Node, to: Type) -> Result<Node> {
    let span = value.span;
    match (value.flavour, value.ty) {
        (Flavour::Unsigned, Type::Int) if !matches!(to, Type::Int | Type::Bool) => {
            let low_half = Node::number(u32::MAX.into(), Type::Long, span);
            Ok(Node::binary(c::Binary::And, value.cast(Type::Long), low_half, span).cast(to))
        }
        (Flavour::Unsigned, Type::Long) if to.is_float() => Err(needs_sign(span)),
        _ => Ok(value.cast(to)),
    }
}

/// The error for an operation that gives another result on 64 unsigned bits than on a `long`.
pub fn needs_sign(span: Span) -> Error {
    Error::wrong_type("a literal makes this an `unsigned long`, which scripts do not have")
        .at(span)
        .note("cast the literal to `long`")
}

/// Whether they differ at most in that one of them has no fixed size.
fn may_fit(from: ArrayType, to: ArrayType) -> bool {
    (from.element, from.rank) == (to.element, to.rank) && (from.size.is_none() || to.size.is_none())
}

fn with_advice(error: Error, from: Type, to: Type) -> Error {
    match to {
        Type::String if from.is_arithmetic() => {
            error.note("to_string(x) gives a number's digits, and (char)x its character")
        }
        _ => error,
    }
}
