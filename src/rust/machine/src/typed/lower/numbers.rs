//! Lowers the operations of [`crate::ops::c`].

use native::{BinaryOp, Builder, Condition, Effect, Helper, Type as Ir, UnaryOp, Value};
use smallvec::smallvec;

use super::function::Lowering;
use super::helpers;
use crate::ops::c;
use crate::typed::fault::Fault;
use crate::{Instruction, Type};

impl Lowering<'_, '_> {
    pub fn compute(&mut self, instruction: Instruction) {
        let operands = self.pop_operands();
        let (x, y) = (operands[0].words[0], operands[operands.len() - 1].words[0]);
        let (ty, result) = match instruction {
            Instruction::Unary(op, ty) => (ty, self.b.unary(unary(op), x)),
            Instruction::Binary(op, ty) => (ty, self.binary(op, x, y)),
            Instruction::Compare(op, ty) => (Type::Bool, compare(&mut self.b, op, ty, [x, y])),
            Instruction::Math(function, ty) => (ty, function.lower(&mut self.b, x, y)),
            _ => unreachable!("it is not an operation"),
        };
        operands.iter().for_each(|operand| self.discard(operand));
        self.push(ty, smallvec![result]);
    }

    pub fn binary(&mut self, op: c::Binary, x: Value, y: Value) -> Value {
        let (op, ty) = (binary(op), self.b.type_of(x));
        let is_safe = self
            .b
            .as_int(y)
            .is_some_and(|divisor| divisor != 0 && divisor != -1);
        if !matches!(op, BinaryOp::Div | BinaryOp::Rem) || ty.is_float() || is_safe {
            return self.b.binary(op, x, y);
        }
        // The processor faults on 0, and on -1 with the least integer. One test finds both.
        let [zero, one, two] = [0, 1, 2].map(|number| self.b.constant(ty, number));
        let (result, next) = (self.b.variable(ty), self.b.block());
        let rare = self.aside(true, |it| {
            let (is_minus_one, failed) = (
                it.b.compare(Condition::Ne, y, zero),
                it.fault(Fault::DivisionByZero, &[]),
            );
            it.b.guard(is_minus_one, failed);
            let answer = if op == BinaryOp::Div {
                it.b.unary(UnaryOp::Neg, x)
            } else {
                zero
            };
            it.b.set(result, answer);
            it.b.jump(next);
        });
        let shifted = self.b.add(y, one);
        let is_rare = self.b.compare(Condition::Below, shifted, two);
        let is_usual = self.b.not(is_rare);
        self.b.guard(is_usual, rare);
        let answer = self.b.binary(op, x, y);
        self.b.set(result, answer);
        self.b.jump(next);
        self.b.switch_to(next);
        self.b.get(result)
    }
}

fn compare(b: &mut Builder, op: c::Compare, ty: Type, operands: [Value; 2]) -> Value {
    let [x, y] = match ty {
        Type::Bool => operands.map(|operand| b.convert(Ir::I32, operand)),
        Type::String => {
            let helper = Helper::new(helpers::compare_strings as _, Ir::I32, Effect::Private);
            [b.call_helper(helper, &operands), b.i32(0)]
        }
        _ => operands,
    };
    b.compare(op.condition(), x, y)
}

fn unary(op: c::Unary) -> UnaryOp {
    match op {
        c::Unary::Neg => UnaryOp::Neg,
        c::Unary::Not => UnaryOp::Not,
        c::Unary::Abs => UnaryOp::Abs,
    }
}

fn binary(op: c::Binary) -> BinaryOp {
    match op {
        c::Binary::Add => BinaryOp::Add,
        c::Binary::Sub => BinaryOp::Sub,
        c::Binary::Mul => BinaryOp::Mul,
        c::Binary::Div => BinaryOp::Div,
        c::Binary::Rem => BinaryOp::Rem,
        c::Binary::And => BinaryOp::And,
        c::Binary::Or => BinaryOp::Or,
        c::Binary::Xor => BinaryOp::Xor,
        c::Binary::Shl => BinaryOp::ShiftLeft,
        c::Binary::Shr => BinaryOp::ShiftRight,
        c::Binary::Min => BinaryOp::Min,
        c::Binary::Max => BinaryOp::Max,
    }
}
