//! The built-in functions on numbers.

use diagnostic::{Result, Span};
use machine::ops::c;
use machine::{Instruction, MathFunction, Scalar, Type};

use super::built_in::{BuiltIn, formatted};
use super::convert::{convert_number, needs_sign, promote};
use super::{Checker, fail};
use crate::ast::Expr;
use crate::tree::{Effect, Flavour, Node};

impl<'a> Checker<'a> {
    /// An argument of `function` as a plain number.
    pub(super) fn number_for(&self, function: &str, argument: Node) -> Result<Node> {
        let value = promote(argument);
        match (value.ty, value.flavour) {
            (Type::Long, Flavour::Unsigned) => Err(needs_sign(value.span)),
            (_, Flavour::Unsigned) => convert_number(value, Type::Long),
            (ty, _) if ty.is_number() => Ok(value),
            (ty, _) => fail(
                format!("`{function}` takes a number, not {}", self.quote(ty)),
                value.span,
            ),
        }
    }

    pub(super) fn on_numbers(
        &mut self,
        built_in: BuiltIn,
        mut numbers: Vec<Node>,
        span: Span,
    ) -> Result<Node> {
        let is_float = numbers.iter().all(|number| number.ty == Type::Float);
        let real = if is_float { Type::Float } else { Type::Double };
        let math = |function, ty, numbers: Vec<Node>| {
            let operands = numbers.into_iter().map(|number| number.cast(ty));
            Node::apply(
                Instruction::Math(function, ty),
                operands.collect(),
                ty,
                span,
            )
        };
        let infinity = Node::constant(Scalar::Float(f32::INFINITY), span).cast(real);
        Ok(match built_in {
            BuiltIn::Math(function) => math(function, real, numbers),
            BuiltIn::FloatMath(function) => math(function, Type::Float, numbers),
            BuiltIn::ToLong(function) => math(function, real, numbers).cast(Type::Long),
            BuiltIn::LongAbs => {
                Node::unary(c::Unary::Abs, numbers.remove(0).cast(Type::Long), span)
            }
            BuiltIn::Magnitude(operator) => Node::compare(
                operator,
                math(MathFunction::Fabs, real, numbers),
                infinity,
                span,
            ),
            BuiltIn::Scale => self.scale(numbers.remove(0), numbers.remove(0), span),
            BuiltIn::IsNan => {
                let is_number =
                    Node::compare(c::Compare::Le, numbers.remove(0).cast(real), infinity, span);
                Node::unary(c::Unary::Not, is_number, span)
            }
            BuiltIn::SignBit => {
                let signed = math(
                    MathFunction::Copysign,
                    real,
                    vec![infinity, numbers.remove(0)],
                );
                Node::compare(c::Compare::Lt, signed, Node::zero(real, span), span)
            }
            BuiltIn::ToString => {
                let text = if numbers[0].ty.is_float() { "%f" } else { "%d" };
                formatted(vec![Node::text(text, span), numbers.remove(0)], span)
            }
            _ => Node::unary(c::Unary::Abs, numbers.remove(0), span),
        })
    }

    /// `x` times a power of two, in factors that are all finite. Only the last product can round.
    fn scale(&mut self, x: Node, exponent: Node, span: Span) -> Node {
        let result = if x.ty == Type::Float {
            x.ty
        } else {
            Type::Double
        };
        let (int, mut setup) = (|value| Node::number(value, Type::Int, span), Vec::new());
        let mut product = self.remember(x.cast(Type::Double), &mut setup);
        let mut rest = self.remember(exponent.cast(Type::Int), &mut setup);
        let mut parts = Vec::new();
        for _ in 0..3 {
            let capped = Node::binary(c::Binary::Min, rest.clone(), int(1000), span);
            let part = self.remember(
                Node::binary(c::Binary::Max, capped, int(-1000), span),
                &mut setup,
            );
            rest = Node::binary(c::Binary::Sub, rest, part.clone(), span);
            parts.push(part.cast(Type::Double));
        }
        for part in parts.into_iter().rev() {
            let power = Instruction::Math(MathFunction::Exp2, Type::Double);
            product = Node::binary(
                c::Binary::Mul,
                product,
                Node::apply(power, vec![part], Type::Double, span),
                span,
            );
        }
        product.cast(result).after(setup)
    }

    pub(super) fn extreme(
        &mut self,
        operator: c::Binary,
        name: &str,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let (a, b) = (self.value(arguments[0])?, self.value(arguments[1])?);
        let shared = Some((a.ty, a.flavour)).filter(|&it| it == (b.ty, b.flavour));
        let (a, b) = (self.number_for(name, a)?, self.number_for(name, b)?);
        let (mut a, b) = self.unify(a, b, name, span)?;
        if a.ty.is_integer() {
            // `std::min` and `std::max` do not promote.
            let chosen = Node::binary(operator, a, b, span);
            return Ok(match shared {
                Some((Type::Bool, _)) => chosen.cast(Type::Bool),
                Some((_, Flavour::Character)) => chosen.flavoured(Flavour::Character),
                _ => chosen,
            });
        }
        // Given a NaN or two zeros, they keep their first argument and the machine its second.
        let mut setup = Vec::new();
        if a.effect.max(b.effect) == Effect::Writes {
            a = self.remember(a, &mut setup);
        }
        Ok(Node::binary(operator, b, a, span).after(setup))
    }
}
