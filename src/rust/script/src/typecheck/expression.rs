//! Expressions, by what the context wants of them.

use diagnostic::{Result, Span};
use machine::{Scalar, Type};

use super::place::Operand;
use super::{Checker, fail};
use crate::ast::{Expr, ExprKind, Literal, TypeName};
use crate::tree::{Flavour, Node};

impl<'a> Checker<'a> {
    /// Any expression, even a `void` one.
    pub(super) fn expression(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        self.operand(written).map(|operand| self.read(operand))
    }

    /// Any expression. A variable or a part of one is not read yet.
    pub(super) fn operand(&mut self, written: &'a Expr<'a>) -> Result<Operand> {
        let span = written.span;
        self.nested(span, |this| match written.kind {
            ExprKind::Path(path) => this.named(path),
            ExprKind::Index(array, index) => this.element(array, index, span),
            ExprKind::Field(structure, ref name) => this.field_of(structure, name, span),
            ExprKind::Method(receiver, name, arguments) => {
                this.call_method(receiver, name, arguments, span)
            }
            _ => this.computed(written).map(Operand::Value),
        })
    }

    fn computed(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let span = written.span;
        match written.kind {
            ExprKind::Literal(value) => Ok(literal(value, span)),
            ExprKind::Unary(operator, operand) => self.unary(operator, operand, span),
            ExprKind::Binary(operator, left, right) => self.binary(operator, left, right, span),
            ExprKind::Assign(operator, target, value) => {
                self.assign(operator, target, value, true, span)
            }
            ExprKind::Postfix(operator, target) => self.postfix(operator, target, true, span),
            ExprKind::Conditional(condition, a, b) => self.conditional(condition, a, b, span),
            ExprKind::Comma(first, second) => {
                let first = self.effect(first)?;
                Ok(self.expression(second)?.after(vec![first]))
            }
            ExprKind::Cast(to, value) => self.cast(to, value, span),
            ExprKind::Call(path, arguments) => self.call(path, arguments, span),
            ExprKind::New(class, arguments) => self.new_object(class, arguments, span),
            ExprKind::SizeOf(operand) => self.size_of(operand, span),
            ExprKind::SizeOfType(ty) if ty.is_char() && ty.sizes.is_empty() => {
                self.size_of_type(Type::Bool, span)
            }
            ExprKind::SizeOfType(ty) => self
                .fixed_type(ty)
                .and_then(|ty| self.size_of_type(ty, span)),
            ExprKind::List(_) => fail("a list needs a type here, as in `(Point){1, 2}`", span),
            ExprKind::Path(_)
            | ExprKind::Index(..)
            | ExprKind::Field(..)
            | ExprKind::Method(..) => self.expression(written),
        }
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let span = written.span;
        self.nested(span, |this| match written.kind {
            ExprKind::Assign(operator, target, value) => {
                this.assign(operator, target, value, false, span)
            }
            ExprKind::Postfix(operator, target) => this.postfix(operator, target, false, span),
            ExprKind::Comma(first, second) => {
                let first = this.effect(first)?;
                Ok(this.effect(second)?.after(vec![first]))
            }
            _ => this.expression(written).map(Node::discarded),
        })
    }

    /// An expression that is not `void`.
    pub(super) fn value(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        match self.expression(written)? {
            value if value.ty == Type::Void => {
                fail("this is `void`, so it has no value", written.span)
            }
            value => Ok(value),
        }
    }

    /// An expression or a list, converted as by assignment.
    pub(super) fn value_as(&mut self, written: &'a Expr<'a>, ty: Type) -> Result<Node> {
        match written.kind {
            ExprKind::List(items) => self.list(ty, items, written.span),
            _ => self
                .value(written)
                .and_then(|value| self.convert(value, ty)),
        }
    }

    /// What the top level returns, which may have any type.
    pub(super) fn result(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let value = self.expression(written)?;
        match value.flavour {
            Flavour::Unsigned => self.convert(value, Type::Long),
            _ => Ok(value),
        }
    }

    pub(super) fn condition(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let value = self.value(written)?;
        if !value.ty.is_arithmetic() && !matches!(value.ty, Type::Object(_)) {
            return fail(
                format!("{} cannot be a condition", self.quote(value.ty)),
                written.span,
            );
        }
        self.convert(value, Type::Bool)
    }

    /// An `int` or a `long`. `what` names it in a message.
    pub(super) fn whole_number(&mut self, written: &'a Expr<'a>, what: &str) -> Result<Node> {
        let value = self.value(written)?;
        match value.ty {
            Type::Bool | Type::Int if value.flavour != Flavour::Unsigned => {
                Ok(value.cast(Type::Int))
            }
            Type::Int | Type::Long => self.convert(value, Type::Long),
            other => fail(
                format!("{what} must be an integer, not {}", self.quote(other)),
                written.span,
            ),
        }
    }

    pub(super) fn whole_constant(&mut self, written: &'a Expr<'a>, what: &str) -> Result<i64> {
        match self
            .whole_number(written, what)?
            .evaluate()
            .and_then(|value| value.as_integer())
        {
            Some(value) => Ok(value),
            None => fail(format!("{what} must be a constant"), written.span),
        }
    }

    fn cast(&mut self, to: &TypeName<'a>, value: &'a Expr<'a>, span: Span) -> Result<Node> {
        match self.fixed_type(to)? {
            Type::Void => self.effect(value),
            _ if to.is_char() => Ok(Node {
                span,
                ..self.value_as(value, Type::Int)?.narrowed()
            }),
            ty => self.value_as(value, ty).map(|value| Node { span, ..value }),
        }
    }

    fn conditional(
        &mut self,
        condition: &'a Expr<'a>,
        a: &'a Expr<'a>,
        b: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        let condition = self.condition(condition)?;
        let (a, b) = (self.expression(a)?, self.expression(b)?);
        let (a, b) = self.unify(a, b, "?:", span)?;
        let flavour = a.flavour;
        Ok(Node::choose(condition, a, b, span).flavoured(flavour))
    }
}

fn literal(value: Literal, span: Span) -> Node {
    match value {
        Literal::Bool(value) => Node::constant(Scalar::Bool(value), span),
        Literal::Float(value) => Node::constant(Scalar::Float(value), span),
        Literal::Double(value) => Node::constant(Scalar::Double(value), span),
        Literal::Text(text) => Node::text(text, span),
        Literal::Character(byte) => Node::number(byte.into(), Type::Int, span).narrowed(),
        Literal::Integer {
            value,
            is_long,
            is_unsigned,
        } => {
            let number = Node::number(value, if is_long { Type::Long } else { Type::Int }, span);
            number.flavoured(if is_unsigned {
                Flavour::Unsigned
            } else {
                Flavour::Plain
            })
        }
    }
}
