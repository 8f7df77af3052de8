//! Algebra that keeps every bit of every result.
//!
//! The rules also give values one form, which later phases match: an integer constant is added
//! last, a left shift by a constant is a product, and integers compare by `Eq`, `Lt` and `Below`.

use super::Simplifier;
use crate::ir::BinaryOp::{self, *};
use crate::ir::UnaryOp::{self, Abs, Bitcast, Convert, Neg, Not, Splat};
use crate::ir::{AliasSet, Condition, Node, Op, Type, Value, evaluate, float_bits, float_value};
use crate::optimiser::wagers::is_whole_constant;

impl Simplifier<'_> {
    /// A simpler value for `node`, if there is one. It may also put `node` in its usual form.
    pub(super) fn apply_rules(&mut self, node: &mut Node) -> Option<Value> {
        let ty = node.ty;
        match (node.op, &mut node.args[..]) {
            (Op::Unary(Splat), &mut [a]) => Some(self.constant(ty, self.f.constant(a)?)),
            (Op::Lane(lane), &mut [vector]) => {
                let source = &self.f.nodes[vector];
                (source.op == Op::Pack).then(|| source.args[usize::from(lane)])
            }
            (Op::Load(alias_set @ AliasSet::Elements(_), offset), [address]) => {
                node.op = Op::Load(alias_set, self.absorb_offset(address, offset)?);
                None
            }
            (Op::Store(alias_set @ AliasSet::Elements(_), offset), [address, _]) => {
                node.op = Op::Store(alias_set, self.absorb_offset(address, offset)?);
                None
            }
            _ if ty.is_vector() => None,
            (Op::Unary(op), &mut [a]) => self.unary_rule(op, ty, a),
            (Op::Binary(op), &mut [a, b]) if ty.is_float() => self.float_rule(op, ty, a, b),
            (Op::Binary(op), [a, b]) => {
                if matches!(op, Add | Mul | And | Or | Xor | Min | Max) {
                    self.order_operands(a, b);
                }
                match self.f.constant(*b) {
                    Some(k) => self.constant_operand_rule(op, ty, *a, k),
                    None => self.integer_rule(op, ty, *a, *b),
                }
            }
            (Op::Compare(condition), [a, b]) => {
                if matches!(condition, Condition::Eq | Condition::Unordered) {
                    self.order_operands(a, b);
                }
                self.compare_rule(condition, *a, *b)
            }
            (Op::Select, &mut [condition, yes, no]) => self.select_rule(ty, condition, yes, no),
            _ => None,
        }
    }

    fn unary_rule(&mut self, op: UnaryOp, ty: Type, a: Value) -> Option<Value> {
        if op == Convert
            && let Some((word, bit)) = self
                .tested_bit(a)
                .filter(|&(word, _)| self.f.ty(word) == ty)
        {
            let shifted = self.binary_with(UnsignedShiftRight, word, bit.trailing_zeros().into());
            return Some(self.binary_with(And, shifted, 1));
        }
        let Op::Unary(inner) = self.f.nodes[a].op else {
            return None;
        };
        let source = self.f.nodes[a].args[0];
        let (from, through) = (self.f.ty(source), self.f.ty(a));
        match (op, inner) {
            (Not, Not) | (Neg, Neg) => Some(source),
            (Abs, Abs) => Some(a),
            (Bitcast, Bitcast) if from == ty => Some(source),
            (UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Nearest, Convert) => {
                from.is_integer().then_some(a)
            }
            (Convert, UnaryOp::Trunc) if ty.is_integer() => {
                Some(self.make(Op::Unary(Convert), ty, &[source]))
            }
            (Convert, Convert) => {
                let is_exact = match through {
                    Type::I32 | Type::I64 => !from.is_float() && from.bytes() < through.bytes(),
                    Type::F64 => from == Type::I32 && ty.is_integer() || from == Type::F32,
                    _ => false,
                };
                // A byte does not convert to a float in one step.
                if !is_exact || from.bytes() == 1 && ty.is_float() {
                    None
                } else if from == ty {
                    Some(source)
                } else {
                    Some(self.make(Op::Unary(Convert), ty, &[source]))
                }
            }
            _ => None,
        }
    }

    /// The word and the bit, if `flag` is whether one bit of a word is set.
    fn tested_bit(&self, flag: Value) -> Option<(Value, i64)> {
        let [is_clear] = self.f.operands_of(flag, Op::Unary(Not))?;
        let [masked, zero] = self.f.operands_of(is_clear, Op::Compare(Condition::Eq))?;
        let (word, bit) = self.f.with_constant(masked, And)?;
        (self.f.constant(zero) == Some(0) && bit > 0 && bit.count_ones() == 1)
            .then_some((word, bit))
    }

    fn float_rule(&mut self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        // The reciprocal of a power of two is exact.
        let divisor = float_value(ty, self.f.constant(b)?);
        let is_power_of_two =
            divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
        if op != Div || !is_power_of_two {
            return None;
        }
        let reciprocal = self.constant(ty, float_bits(ty, divisor.recip())?);
        Some(self.binary(Mul, a, reciprocal))
    }

    fn constant_operand_rule(&mut self, op: BinaryOp, ty: Type, a: Value, k: i64) -> Option<Value> {
        let all_ones = ty.normalise(-1);
        let inner = self
            .f
            .with_constant(a, op)
            .filter(|_| matches!(op, Add | Mul | And | Or | Xor));
        if let Some((x, first)) = inner {
            return Some(self.binary_with(op, x, evaluate(Op::Binary(op), ty, ty, &[first, k])?));
        }
        Some(match (op, k) {
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | UnsignedShiftRight, 0) => a,
            (Mul | Div | UnsignedDiv | NaturalDiv, 1) => a,
            (Mul | And, 0) | (Rem | UnsignedRem | NaturalRem, 1) => self.constant(ty, 0),
            (And, _) if k == all_ones => a,
            (Or, _) if k == all_ones => self.constant(ty, k),
            (Xor, _) if k == all_ones => self.make(Op::Unary(Not), ty, &[a]),
            (Sub, _) => self.binary_with(Add, a, k.wrapping_neg()),
            (ShiftLeft, _) => self.binary_with(Mul, a, 1 << (k as u32 % (8 * ty.bytes()))),
            (UnsignedDiv | NaturalDiv, 2..) if k.count_ones() == 1 => {
                self.binary_with(UnsignedShiftRight, a, k.trailing_zeros().into())
            }
            (UnsignedRem | NaturalRem, 2..) if k.count_ones() == 1 => {
                self.binary_with(And, a, k - 1)
            }
            (Mul, -1) if self.f.with_constant(a, Add).is_none() => {
                self.make(Op::Unary(Neg), ty, &[a])
            }
            (Mul, _) => {
                let (x, addend) = self.f.with_constant(a, Add)?;
                let product = self.binary_with(Mul, x, k);
                self.binary_with(Add, product, addend.wrapping_mul(k))
            }
            _ => return None,
        })
    }

    fn integer_rule(&mut self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        match op {
            And | Or | Min | Max if a == b => Some(a),
            Sub | Xor if a == b => Some(self.constant(ty, 0)),
            Add if let Some([negated]) = self.f.operands_of(b, Op::Unary(Neg)) => {
                Some(self.binary(Sub, a, negated))
            }
            Add | Sub => {
                let (left, right) = (self.f.with_constant(a, Add), self.f.with_constant(b, Add));
                if left.is_none() && right.is_none() {
                    return self.cancel(op, a, b);
                }
                let ((a, j), (b, k)) = (left.unwrap_or((a, 0)), right.unwrap_or((b, 0)));
                let sum = self.binary(op, a, b);
                Some(self.binary_with(Add, sum, evaluate(Op::Binary(op), ty, ty, &[j, k])?))
            }
            _ => None,
        }
    }

    /// `(x + y) - y` and `(x - y) + y`.
    fn cancel(&self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let undone = |opposite, outer, other| {
            let [x, y] = self.f.operands_of(outer, Op::Binary(opposite))?;
            (y == other)
                .then_some(x)
                .or((x == other && opposite == Add).then_some(y))
        };
        match op {
            Sub => undone(Add, a, b),
            _ => undone(Sub, a, b).or_else(|| undone(Sub, b, a)),
        }
    }

    fn compare_rule(&mut self, condition: Condition, a: Value, b: Value) -> Option<Value> {
        use Condition::*;
        let is_float = self.f.ty(a).is_float();
        Some(match condition {
            Gt => self.compare(Lt, b, a),
            Ge => self.compare(Le, b, a),
            Ne => self.compare_not(Eq, a, b),
            Le if !is_float => self.compare_not(Lt, b, a),
            Eq if a == b && is_float => self.compare_not(Unordered, a, a),
            Eq | Lt | Below if a == b => self.constant(Type::Bool, (condition == Eq).into()),
            Unordered if a != b && self.is_a_number(b) => self.compare(Unordered, a, a),
            Unordered if a != b && self.is_a_number(a) => self.compare(Unordered, b, b),
            Unordered if self.is_a_number(a) => self.constant(Type::Bool, 0),
            Eq | Lt | Le if let Some([a, b]) = self.as_integers([a, b]) => {
                self.compare(condition, a, b)
            }
            _ if self.f.constant(a).is_some() => {
                return self.compare_choice(b, |s, x| s.compare(condition, a, x));
            }
            _ => {
                let (ty, k) = (self.f.ty(a), self.f.constant(b)?);
                if condition == Eq && !is_float {
                    if ty == Type::Bool {
                        return Some(if k == 1 {
                            a
                        } else {
                            self.make(Op::Unary(Not), ty, &[a])
                        });
                    }
                    if let Some((x, divisor @ 1..)) = self.f.with_constant(a, Rem)
                        && k == 0
                        && divisor.count_ones() == 1
                    {
                        let low_bits = self.binary_with(And, x, divisor - 1);
                        return Some(self.compare(Eq, low_bits, b));
                    }
                }
                return self.compare_choice(a, |s, x| s.compare(condition, x, b));
            }
        })
    }

    /// Integers that compare as these do, if one is an `I64` made a double and the other a whole constant.
    /// Rounding takes no integer to or past a constant of this size.
    fn as_integers(&mut self, sides: [Value; 2]) -> Option<[Value; 2]> {
        let fixed = sides
            .iter()
            .position(|&side| is_whole_constant(self.f, side))?;
        let [integer] = self.f.operands_of(sides[1 - fixed], Op::Unary(Convert))?;
        let mut integers = (self.f.ty(integer) == Type::I64).then_some([integer; 2])?;
        integers[fixed] = self.make(Op::Unary(Convert), Type::I64, &[sides[fixed]]);
        Some(integers)
    }

    /// Moves a `test` against a constant into the arms of `choice`, if one of them is a constant.
    fn compare_choice(
        &mut self,
        choice: Value,
        test: impl Fn(&mut Self, Value) -> Value,
    ) -> Option<Value> {
        let ty = self.f.ty(choice);
        let [condition, yes, no] = match self.f.operands_of(choice, Op::Unary(Convert)) {
            Some([flag]) if self.f.ty(flag) == Type::Bool => {
                [flag, self.constant(ty, 1), self.constant(ty, 0)]
            }
            _ => self.f.operands_of(choice, Op::Select)?,
        };
        self.f
            .constant(yes)
            .or(self.f.constant(no))
            .filter(|_| !ty.is_float())?;
        let (yes, no) = (test(self, yes), test(self, no));
        Some(self.make(Op::Select, Type::Bool, &[condition, yes, no]))
    }

    fn select_rule(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        if let Some(holds) = self.f.constant(condition) {
            return Some(if holds != 0 { yes } else { no });
        }
        if yes == no {
            return Some(yes);
        }
        if let Some([opposite]) = self.f.operands_of(condition, Op::Unary(Not)) {
            return Some(self.make(Op::Select, ty, &[opposite, no, yes]));
        }
        match self
            .f
            .operands_of(condition, Op::Compare(Condition::Lt))
            .filter(|_| ty.bytes() > 1)
        {
            Some(compared) if compared == [yes, no] => return Some(self.binary(Min, yes, no)),
            Some(compared) if compared == [no, yes] => return Some(self.binary(Max, yes, no)),
            _ => {}
        }
        let not = |s: &mut Self| s.make(Op::Unary(Not), Type::Bool, &[condition]);
        let (op, flag, other) = match (ty, self.f.constant(yes), self.f.constant(no)) {
            (Type::Bool, Some(1), _) => (Or, condition, no),
            (Type::Bool, Some(_), _) => (And, not(self), no),
            (Type::Bool, _, Some(0)) => (And, condition, yes),
            (Type::Bool, _, Some(_)) => (Or, not(self), yes),
            (Type::I32 | Type::I64, Some(1), Some(0)) => {
                return Some(self.make(Op::Unary(Convert), ty, &[condition]));
            }
            (Type::I32 | Type::I64, Some(0), Some(1)) => {
                let opposite = not(self);
                return Some(self.make(Op::Unary(Convert), ty, &[opposite]));
            }
            _ => return None,
        };
        Some(self.binary(op, flag, other))
    }

    /// Moves a constant from `address` into the offset of its load or store.
    fn absorb_offset(&self, address: &mut Value, offset: i32) -> Option<i32> {
        let (base, addend) = self.f.with_constant(*address, Add)?;
        let offset = i32::try_from(addend).ok()?.checked_add(offset)?;
        *address = base;
        Some(offset)
    }

    /// Whether the float `value` is surely not NaN.
    fn is_a_number(&self, value: Value) -> bool {
        match self.f.operands_of(value, Op::Unary(Convert)) {
            Some([source]) => self.f.ty(source).is_integer(),
            None => self
                .f
                .constant(value)
                .is_some_and(|bits| !float_value(self.f.ty(value), bits).is_nan()),
        }
    }

    fn order_operands(&self, a: &mut Value, b: &mut Value) {
        let rank = |value: Value| (self.f.constant(value).is_some(), value);
        if rank(*a) > rank(*b) {
            std::mem::swap(a, b);
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.make(Op::Binary(op), self.f.ty(a), &[a, b])
    }

    fn binary_with(&mut self, op: BinaryOp, a: Value, k: i64) -> Value {
        let k = self.constant(self.f.ty(a), k);
        self.binary(op, a, k)
    }

    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.make(Op::Compare(condition), Type::Bool, &[a, b])
    }

    fn compare_not(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let holds = self.compare(condition, a, b);
        self.make(Op::Unary(Not), Type::Bool, &[holds])
    }
}
