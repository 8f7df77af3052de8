//! The values in generated programs.

use std::mem::offset_of;

use super::Writer;
use crate::BinaryOp::{self, *};
use crate::Condition::{self, *};
use crate::Type::{self, F32, F64, I32, I64};
use crate::tests::world::{TYPES, World, random_bits, wobble};
use crate::{AliasSet, Effect, Helper, UnaryOp, Value};

impl Writer<'_> {
    pub(super) fn array(&mut self, ty: Type) -> usize {
        2 * TYPES.iter().position(|&t| t == ty).unwrap() + self.rng.usize(..2)
    }

    pub(super) fn access(&mut self, ty: Type, stored: Option<Value>) -> Value {
        let (array, index) = (self.array(ty), self.index());
        self.access_at(array, index, stored)
    }

    /// Loads an element, or stores `stored`. A bad index fails, or is noted and then passed over.
    pub(super) fn access_at(&mut self, array: usize, index: Value, stored: Option<Value>) -> Value {
        let (ty, context) = (TYPES[array / 2], self.b.context());
        let header = (offset_of!(World, headers) + 16 * array) as i32;
        let length = self.b.load(I64, AliasSet::Fields(0), context, header + 8);
        let (result, outside, join) = (self.b.variable(ty), self.b.cold_block(), self.b.block());
        let is_inside = self.b.compare(Below, index, length);
        self.b.guard(is_inside, outside);
        let base = self.b.load(I64, AliasSet::Fields(0), context, header);
        let (alias_set, address) = (
            AliasSet::Elements(array as u32 / 2),
            self.b.element(base, index, ty.bytes()),
        );
        let value = stored.unwrap_or_else(|| self.b.load(ty, alias_set, address, 0));
        stored.inspect(|&value| self.b.store(alias_set, address, 0, value));
        self.b.set(result, value);
        self.b.jump(join);

        self.b.switch_to(outside);
        let answer = self.note(index);
        let answer = self.b.convert(ty, answer);
        self.b.set(result, answer);
        let target = if self.rng.u8(..8) == 0 {
            self.failed
        } else {
            join
        };
        self.b.jump(target);
        self.b.switch_to(join);
        self.b.get(result)
    }

    pub(super) fn index(&mut self) -> Value {
        let mut index = match self.counters.last() {
            Some(&counter) if self.is_tame || self.rng.u8(..8) > 0 => self.b.get(counter),
            _ => {
                let ty = self.pick([I32, I64, F64]);
                self.expression(ty, 0)
            }
        };
        let ty = self.pick([self.b.type_of(index), self.b.type_of(index), F64, I64]);
        index = self.b.convert(ty, index);
        for _ in 0..self.rng.u8(..3 - u8::from(self.is_tame)) {
            let (op, other) = match self.rng.u8(..6) {
                0 => (Mul, self.small(ty, 3)),
                1 | 2 if self.counters.len() > 1 => {
                    let outer = self.b.get(self.counters[self.counters.len() - 2]);
                    (Add, self.b.convert(ty, outer))
                }
                _ => (self.pick([Add, Add, Sub]), self.small(ty, 2)),
            };
            index = self.b.binary(op, index, other);
        }
        self.b.convert(I64, index)
    }

    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        match self.rng.u8(..if depth == 0 { 7 } else { 22 }) {
            0..=1 => self.literal(ty),
            2..=5 => {
                let locals = self
                    .locals
                    .iter()
                    .filter(|local| local.1 == ty)
                    .map(|local| local.0);
                let variable = self.pick(
                    locals
                        .chain(self.counters.iter().copied())
                        .collect::<Vec<_>>(),
                );
                let value = self.b.get(variable);
                self.b.convert(ty, value)
            }
            6 => {
                let (alias_set, context, offset) = self.global(ty);
                self.b.load(ty, alias_set, context, offset)
            }
            7..=11 => self.access(ty, None),
            12 => {
                let from = self.pick(TYPES);
                let value = self.expression(from, depth - 1);
                self.b.convert(ty, value)
            }
            13 => {
                let (condition, yes, no) = (
                    self.condition(0),
                    self.expression(ty, depth - 1),
                    self.expression(ty, 0),
                );
                self.b.select(condition, yes, no)
            }
            14 => self.unary(ty, depth),
            15..=16 if ty.is_integer() => self.division(ty, depth),
            _ => {
                let (a, b) = (
                    self.expression(ty, depth - 1),
                    self.expression(ty, depth - 1),
                );
                let rare: &[BinaryOp] = match ty.is_float() {
                    true => &[Div, Min, Max],
                    false => &[
                        And,
                        Or,
                        Xor,
                        ShiftLeft,
                        ShiftRight,
                        UnsignedShiftRight,
                        Min,
                        Max,
                    ],
                };
                let op = if self.rng.u8(..3) == 0 {
                    *self.pick(rare)
                } else {
                    self.pick([Add, Sub, Mul])
                };
                self.b.binary(op, a, b)
            }
        }
    }

    pub(super) fn unary(&mut self, ty: Type, depth: u32) -> Value {
        use UnaryOp::*;
        let value = self.expression(ty, depth - 1);
        if ty == F64 && self.rng.u8(..4) == 0 {
            return self.b.call_helper(
                Helper::new(wobble as *const (), F64, Effect::Pure),
                &[value],
            );
        }
        let ops: &[UnaryOp] = if ty.is_float() {
            &[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Nearest]
        } else {
            &[Neg, Abs, Not]
        };
        let op = *self.pick(ops);
        self.b.unary(op, value)
    }

    pub(super) fn division(&mut self, ty: Type, depth: u32) -> Value {
        let (a, mut b) = (self.expression(ty, depth - 1), self.expression(ty, 0));
        let (zero, minus_one, seven) =
            (self.number(ty, 0), self.number(ty, -1), self.number(ty, 7));
        for unsafe_divisor in [zero, minus_one] {
            let is_unsafe = self.b.compare(Eq, b, unsafe_divisor);
            b = self.b.select(is_unsafe, seven, b);
        }
        let op = self.pick([Div, Rem, Div, Rem, UnsignedDiv, UnsignedRem]);
        self.b.binary(op, a, b)
    }

    pub(super) fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.rng.u8(..4) == 0 {
            let (a, b, op) = (self.condition(0), self.condition(0), self.pick([And, Or]));
            return self.b.binary(op, a, b);
        }
        let ty = self.pick(TYPES);
        let (a, b) = (self.expression(ty, depth), self.expression(ty, 0));
        let condition: Condition = self.pick([
            Eq,
            Ne,
            Lt,
            Le,
            Gt,
            Ge,
            if ty.is_float() { Unordered } else { Below },
        ]);
        self.b.compare(condition, a, b)
    }

    pub(super) fn global(&mut self, ty: Type) -> (AliasSet, Value, i32) {
        let index = TYPES.iter().position(|&t| t == ty).unwrap();
        (
            AliasSet::Fields(0),
            self.b.context(),
            (offset_of!(World, globals) + 8 * index) as i32,
        )
    }

    /// A value from 0 to `most`, either constant or known only at run time.
    pub(super) fn small(&mut self, ty: Type, most: i64) -> Value {
        if self.rng.bool() {
            let value = self.rng.i64(most / 3..=most);
            return self.number(ty, value);
        }
        let (source, limit) = (self.pick([0, 1]), self.b.i64(most + 1));
        let source = self.b.convert(I64, self.b.param(source));
        let value = self.b.binary(UnsignedRem, source, limit);
        let value = self.b.convert(ty, value);
        if ty == F64 && self.rng.u8(..3) == 0 {
            // The optimiser cannot tell that this is whole, and sometimes it is not.
            let scale = self.pick([0.5, 1.0, 1.0]);
            let scale = self.b.f64(scale);
            let half = self.b.f64(0.5);
            let scaled = self.b.mul(value, scale);
            let shifted = self.b.add(scaled, half);
            return self.b.sub(shifted, half);
        }
        value
    }

    pub(super) fn number(&mut self, ty: Type, value: i64) -> Value {
        match ty {
            F64 => self.b.f64(value as f64),
            F32 => self.b.f32(value as f32),
            _ => self.b.constant(ty, value as u64),
        }
    }

    pub(super) fn literal(&mut self, ty: Type) -> Value {
        self.b.constant(ty, random_bits(&mut self.rng, ty))
    }

    pub(super) fn pick<T>(
        &mut self,
        options: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> T {
        self.rng.choice(options).unwrap()
    }
}
