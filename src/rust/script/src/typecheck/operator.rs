//! Unary and binary operators.

use diagnostic::{Result, Span};
use machine::Type;
use machine::ops::c;

use super::assignment::is_ascii;
use super::built_in::formatted;
use super::convert::{convert_number, needs_sign, promote};
use super::{Checker, fail};
use crate::ast::{Binary, Expr, Unary};
use crate::tree::{Flavour, Node};

enum Operation {
    Arithmetic(c::Binary),
    Comparison(c::Compare),
}

impl<'a> Checker<'a> {
    pub(super) fn unary(
        &mut self,
        operator: Unary,
        operand: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        if operator == Unary::Not {
            return Ok(Node::unary(c::Unary::Not, self.condition(operand)?, span));
        }
        let value = promote(self.value(operand)?);
        let flavour = value.flavour;
        let result = match operator {
            Unary::Plus if value.ty.is_number() => value,
            Unary::Minus if value.ty.is_number() => Node::unary(c::Unary::Neg, value, span),
            Unary::Complement if value.ty.is_integer() => Node::unary(c::Unary::Not, value, span),
            _ => {
                return fail(
                    format!("this operator cannot take {}", self.quote(value.ty)),
                    span,
                );
            }
        };
        Ok(result.flavoured(flavour))
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: &'a Expr<'a>,
        right: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        if !matches!(operator, Binary::And | Binary::Or) {
            let (a, b) = (self.value(left)?, self.value(right)?);
            return self.operate(operator, a, b, span);
        }
        let (a, b) = (self.condition(left)?, self.condition(right)?);
        Ok(match operator {
            Binary::And => Node::choose(a, b, Node::number(0, Type::Bool, span), span),
            _ => Node::choose(a, Node::number(1, Type::Bool, span), b, span),
        })
    }

    /// Any operator but `&&` and `||`.
    pub(super) fn operate(
        &mut self,
        operator: Binary,
        a: Node,
        b: Node,
        span: Span,
    ) -> Result<Node> {
        let (types, operation) = ((a.ty, b.ty), operation(operator));
        let is_shift = matches!(operator, Binary::ShiftLeft | Binary::ShiftRight);
        let is_join = operator == Binary::Add && (a.ty == Type::String || b.ty == Type::String);
        let (a, b) = match is_join {
            true => (self.character_as_string(a), self.character_as_string(b)),
            false => (promote(a), promote(b)),
        };
        let (a, b) = if is_shift && a.ty.is_integer() && b.ty.is_integer() {
            let count = b.cast(a.ty);
            (a, count)
        } else {
            self.unify(a, b, operator.mark(), span)?
        };
        let accepts = match operation {
            Operation::Arithmetic(operator) => operator.accepts(a.ty),
            Operation::Comparison(operator) => operator.accepts(a.ty),
        };
        if !accepts {
            return Err(self.mismatch(operator.mark(), types.0, types.1, span));
        }
        if a.flavour == Flavour::Unsigned {
            return on_unsigned(operation, a, b, span);
        }
        Ok(operation.apply(a, b, span))
    }

    /// One byte of a longer UTF-8 character would make a string that is not text.
    pub(super) fn character_as_string(&mut self, value: Node) -> Node {
        if value.flavour != Flavour::Character {
            return value;
        }
        let (span, mut setup) = (value.span, Vec::new());
        if let Some(code @ 1..128) = value.as_integer() {
            return Node::text(&char::from(code as u8).to_string(), span);
        }
        let code = self.remember(value, &mut setup);
        setup.push(Node::require(
            is_ascii(&code),
            "only an ASCII character can be joined to a string",
            span,
        ));
        formatted(vec![Node::text("%c", span), code], span).after(setup)
    }
}

/// Most operations give the same bits with or without a sign. The rest are done in a `long`.
fn on_unsigned(operation: Operation, a: Node, b: Node, span: Span) -> Result<Node> {
    let ty = a.ty;
    let result = match operation {
        Operation::Arithmetic(c::Binary::Div | c::Binary::Rem | c::Binary::Shr)
        | Operation::Comparison(
            c::Compare::Lt | c::Compare::Le | c::Compare::Gt | c::Compare::Ge,
        ) => {
            if ty == Type::Long {
                return Err(needs_sign(span));
            }
            operation.apply(
                convert_number(a, Type::Long)?,
                convert_number(b, Type::Long)?,
                span,
            )
        }
        _ => operation.apply(a, b, span),
    };
    Ok(match result.ty {
        Type::Bool => result,
        _ => result.cast(ty).flavoured(Flavour::Unsigned),
    })
}

impl Operation {
    fn apply(self, a: Node, b: Node, span: Span) -> Node {
        match self {
            Self::Arithmetic(operator) => Node::binary(operator, a, b, span),
            Self::Comparison(operator) => Node::compare(operator, a, b, span),
        }
    }
}

fn operation(operator: Binary) -> Operation {
    use Operation::{Arithmetic, Comparison};
    match operator {
        Binary::Multiply => Arithmetic(c::Binary::Mul),
        Binary::Divide => Arithmetic(c::Binary::Div),
        Binary::Remainder => Arithmetic(c::Binary::Rem),
        Binary::Add => Arithmetic(c::Binary::Add),
        Binary::Subtract => Arithmetic(c::Binary::Sub),
        Binary::ShiftLeft => Arithmetic(c::Binary::Shl),
        Binary::ShiftRight => Arithmetic(c::Binary::Shr),
        Binary::BitAnd | Binary::And => Arithmetic(c::Binary::And),
        Binary::BitOr | Binary::Or => Arithmetic(c::Binary::Or),
        Binary::BitXor => Arithmetic(c::Binary::Xor),
        Binary::Less => Comparison(c::Compare::Lt),
        Binary::LessOrEqual => Comparison(c::Compare::Le),
        Binary::Greater => Comparison(c::Compare::Gt),
        Binary::GreaterOrEqual => Comparison(c::Compare::Ge),
        Binary::Equal => Comparison(c::Compare::Eq),
        Binary::NotEqual => Comparison(c::Compare::Ne),
    }
}
