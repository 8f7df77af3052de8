//! The instructions for operators: Rust's answer if `operators` has one, and otherwise a method's or R's.

use gnur::Instr;
use rir::{Binary, Operand, Slot, Unary};

use super::dispatch::Choice;
use super::formal::is_formal;
use super::operators::{Operator, apply_binary, apply_unary, scalar_unary};
use super::primitives::{Operands, Primitive};
use super::requests::CALL;
use super::value::Value;
use super::{Flow, Vm, answer, world};
use crate::r::{Attempt, Sexp};

impl Operator {
    fn instruction(self) -> Option<Instr<gnur::Label>> {
        let call = CALL;
        Some(match self {
            Self::Add => Instr::Add { call },
            Self::Subtract => Instr::Sub { call },
            Self::Multiply => Instr::Mul { call },
            Self::Divide => Instr::Div { call },
            Self::Other(Binary::Power) => Instr::Expt { call },
            Self::Other(Binary::LogBase) => Instr::LogBase { call },
            _ => return None,
        })
    }
}

impl Vm {
    pub(super) fn binary(&mut self, operator: Operator, to: Slot, operands: [Operand; 2]) -> Flow {
        let (values @ [a, b], to) = (self.fetch(operands)?, self.frame.slot(to));
        self.consume_for_r(&operands);
        let are_scalars = a.is_unboxed_number() && b.is_unboxed_number();
        let has_class = a.has_class() || b.has_class();
        let result = if has_class {
            None
        } else {
            apply_binary(operator, a, b)?
        };
        match (result, operator.instruction()) {
            (Some(result), _) => answer(to, result),
            // R's VM has ways of its own with scalars.
            (None, Some(instr)) if are_scalars || operator == Operator::Other(Binary::LogBase) => {
                self.ask_instruction(to, instr, &values)
            }
            _ => self.ask_operator(
                to,
                world().primitives.of_operator(operator),
                &values,
                has_class,
            ),
        }
    }

    pub(super) fn unary(&mut self, operator: Unary, to: Slot, operand: Operand) -> Flow {
        let ([x], to) = (self.fetch([operand])?, self.frame.slot(to));
        self.consume_for_r(&[operand]);
        let is_default = !x.has_class() || self.lacks_math_method(operator, x)?;
        let result = match is_default {
            true => apply_unary(operator, x)?,
            false => scalar_unary(operator, x),
        };
        if let Some(result) = result {
            return answer(to, result);
        }
        let (call, is_scalar) = (CALL, x.is_unboxed_number());
        let instr = match operator {
            Unary::IsInteger => Instr::IsInteger,
            Unary::Sqrt if is_scalar => Instr::Sqrt { call },
            Unary::Exp if is_scalar => Instr::Exp { call },
            Unary::Log
                if is_scalar || x.has_class() || !x.as_object().is_none_or(Sexp::is_vector) =>
            {
                Instr::Log { call }
            }
            Unary::Math(index) if is_scalar => Instr::Math1 {
                call,
                function: index.into(),
            },
            _ => {
                return self.ask_operator(
                    to,
                    world().primitives.of_unary(operator),
                    &[x],
                    !is_default,
                );
            }
        };
        self.ask_instruction(to, instr, &[x])
    }

    fn lacks_math_method(&mut self, operator: Unary, x: Value) -> Attempt<bool> {
        let is_math = matches!(
            operator,
            Unary::Sqrt | Unary::Exp | Unary::Log | Unary::Math(_)
        );
        if !is_math || is_formal(x) {
            return Ok(false);
        }
        let generic = world().primitives.of_unary(operator).name;
        let choice = self.choose_for_operator(generic, world().symbols.math, &[x])?;
        Ok(matches!(choice, Choice::Default))
    }

    fn ask_operator(
        &mut self,
        to: super::Place,
        primitive: &'static Primitive,
        values: &[Value],
        tries_native: bool,
    ) -> Flow {
        let operands = Operands {
            values,
            names: &[],
            call: self.own_call(),
            dispatches: true,
        };
        self.dispatch_or_ask(to, primitive, &operands, tries_native)
    }
}
