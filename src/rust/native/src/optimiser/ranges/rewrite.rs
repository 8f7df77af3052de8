//! Uses ranges to drop checks, to do the arithmetic of whole doubles in integers, and to make
//! divisions and conversions cheaper.

use cranelift_entity::SecondaryMap;

use super::{Interval, REACH, Ranges};
use crate::Builder;
use crate::analysis::{Cfg, Loops};
use crate::ir::BinaryOp::{self, *};
use crate::ir::UnaryOp::{Abs, Ceil, Convert, Floor, Neg};
use crate::ir::{Block, Condition, Function, Node, Op, Type, Value};

struct Rewriter<'a> {
    ranges: Ranges<'a>,
    loops: Loops,
    homes: SecondaryMap<Value, Block>,
    /// The `I64` that equals each whole double.
    integers: SecondaryMap<Value, Option<Value>>,
}

/// Leaves copies and dead values for the simplifier.
pub fn apply_ranges(f: &mut Function) {
    let cfg = Cfg::new(f);
    // Ranges are read from the function as it was, while the new one is written.
    let old = f.clone();
    let mut rewriter = Rewriter {
        ranges: Ranges::solve(&old, &cfg),
        loops: Loops::new(&cfg),
        homes: cfg.homes(f),
        integers: SecondaryMap::new(),
    };
    for &block in cfg.tree_order() {
        rewriter.ranges.enter(&old, block);
        f.blocks[block].body.clear();
        Builder::insert(f, block, |b| rewriter.block(&old, b, block));
    }
    // Arguments are narrowed once every parameter has been.
    for &block in &cfg.order {
        for (index, edge) in old.blocks[block].edges.iter().enumerate() {
            for (slot, (&param, &arg)) in old.blocks[edge.to]
                .params
                .iter()
                .zip(&edge.args)
                .enumerate()
            {
                if rewriter.integers[param].is_some() {
                    let integer = Builder::insert(f, block, |b| rewriter.integer_of(b, arg));
                    f.blocks[block].edges[index].args[slot] = integer;
                }
            }
        }
    }
}

impl Rewriter<'_> {
    fn block(&mut self, old: &Function, b: &mut Builder, block: Block) {
        for (slot, &param) in old.blocks[block].params.iter().enumerate() {
            if self.is_whole(old, param) {
                let integer = b.function.add_node(Op::Param, Type::I64, &[]);
                b.function.blocks[block].params[slot] = integer;
                self.integers[param] = Some(integer);
                let double = b.convert(Type::F64, integer);
                b.function.make_copy_of(param, double);
                b.keep(param);
            }
        }
        for &value in &old.blocks[block].body {
            self.ranges.define(old, value);
            let is_leaf = old.nodes[value].op.is_leaf();
            if let Some(better) = (!is_leaf).then(|| self.improve(old, b, value)).flatten() {
                b.function.make_copy_of(value, better);
            }
            b.keep(value);
        }
    }

    fn improve(&mut self, old: &Function, b: &mut Builder, value: Value) -> Option<Value> {
        let Node { op, ty, ref args } = old.nodes[value];
        if self.is_whole(old, value) {
            let integer = self.integer_version(old, b, value);
            self.integers[value] = Some(integer);
            return Some(b.convert(Type::F64, integer));
        }
        if let Some(bits) = self
            .ranges
            .refresh(old, value, 0)
            .constant()
            .filter(|_| op.is_pure())
        {
            return Some(b.constant(ty, bits as u64));
        }
        match (op, &args[..]) {
            (Op::Compare(condition), &[x, y]) if old.ty(x) == Type::F64 => {
                self.compare_doubles(old, b, condition, [x, y])
            }
            (Op::Unary(Convert), &[x]) if ty.is_integer() && self.is_whole(old, x) => {
                let range = self.ranges.of(old, x);
                let integer = (range.fit(ty) == range).then(|| self.integer_of(b, x))?;
                Some(b.convert(ty, integer))
            }
            (Op::Unary(Convert), &[x]) if ty == Type::I64 && old.ty(x) == Type::F64 => {
                let (dividend, _, divisor) = self.ranges.whole_quotient(old, x, 0)?;
                let (dividend, divisor) = (self.integer_of(b, dividend), b.i64(divisor));
                Some(b.div(dividend, divisor))
            }
            _ if !ty.is_integer() => None,
            (Op::Unary(Convert), &[x]) if ty == Type::I64 && old.ty(x) == Type::I32 => {
                self.extend(old, b, x)
            }
            (Op::Bounded(..), &[x]) => {
                (self.ranges.of(old, x) == self.ranges.of(old, value)).then_some(x)
            }
            (Op::Unary(Abs), &[x]) => (self.ranges.of(old, x).low >= 0).then_some(x),
            (Op::Binary(op), &[x, y]) => self.binary(old, b, op, [x, y]),
            _ => None,
        }
    }

    fn binary(
        &self,
        old: &Function,
        b: &mut Builder,
        op: BinaryOp,
        [x, y]: [Value; 2],
    ) -> Option<Value> {
        let (left, right) = (self.ranges.of(old, x), self.ranges.of(old, y));
        let are_natural = left.low >= 0 && right.low >= 0;
        let are_flags = are_natural && left.high.max(right.high) == 1;
        // Narrower numbers divide faster. The least of them is left out, since -1 overflows it.
        let short = Interval::new(-i64::from(i32::MAX), i32::MAX.into());
        let is_by_shift = old.constant(y).is_some_and(|k| k.count_ones() == 1);
        let is_short = left.is_within(short) && right.is_within(short) && !is_by_shift;
        let ty = if is_short { Type::I32 } else { old.ty(x) };
        let mut divide = |op| {
            let (x, y, result) = (b.convert(ty, x), b.convert(ty, y), old.ty(x));
            let divided = b.binary(op, x, y);
            Some(b.convert(result, divided))
        };
        match op {
            Div | UnsignedDiv | FlooredDiv if are_natural => divide(NaturalDiv),
            Rem | UnsignedRem | NaturalRem | FlooredRem if are_natural && left.high < right.low => {
                Some(x)
            }
            Rem | UnsignedRem | FlooredRem if are_natural => divide(NaturalRem),
            Div | Rem | NaturalDiv | NaturalRem | FlooredDiv | FlooredRem if ty != old.ty(x) => {
                divide(op)
            }
            And if right == Interval::exactly(1) && are_flags => Some(x),
            Min | Max if left.high <= right.low => Some(if op == Min { x } else { y }),
            Min | Max if right.high <= left.low => Some(if op == Min { y } else { x }),
            Max if are_flags => Some(b.or(x, y)),
            _ => None,
        }
    }

    /// Widens the `I32` value `x` by widening what it is made from, if nothing wrapped on the way.
    fn extend(&self, old: &Function, b: &mut Builder, x: Value) -> Option<Value> {
        let fits = |range: Interval| range.is_within(Interval::of_type(Type::I32));
        if let Some([wide]) = old.operands_of(x, Op::Unary(Convert)) {
            return (old.ty(wide) == Type::I64 && fits(self.ranges.of(old, wide))).then_some(wide);
        }
        let (base, addend) = old.with_constant(x, Add)?;
        let sum = self.ranges.refresh(old, base, REACH).binary(
            Add,
            Interval::exactly(addend),
            Type::I64,
        )?;
        let (base, addend) = fits(sum).then(|| (b.convert(Type::I64, base), b.i64(addend)))?;
        Some(b.add(base, addend))
    }

    fn compare_doubles(
        &self,
        old: &Function,
        b: &mut Builder,
        condition: Condition,
        sides: [Value; 2],
    ) -> Option<Value> {
        let [x, y] = match sides.map(|side| self.is_whole(old, side)) {
            [true, true] => sides.map(|side| self.integer_of(b, side)),
            [false, false] => return None,
            [left_is_whole, _] => {
                // A bound that the loop does not change is rounded once, to the side that keeps the test.
                let [whole, bound] = if left_is_whole {
                    sides
                } else {
                    [sides[1], sides[0]]
                };
                let around = self.loops.innermost(b.current())?;
                let is_ordering = matches!(condition, Condition::Lt | Condition::Le);
                if !is_ordering || self.loops.contains(around, self.homes[bound]) {
                    return None;
                }
                let rounding = if (condition == Condition::Le) == left_is_whole {
                    Floor
                } else {
                    Ceil
                };
                let rounded = b.unary(rounding, bound);
                let rounded = b.convert(Type::I64, rounded);
                let never = b.i64(if left_is_whole { i64::MIN } else { i64::MAX });
                let is_nan = b.compare(Condition::Unordered, bound, bound);
                let (whole, bound) = (self.integer_of(b, whole), b.select(is_nan, never, rounded));
                if left_is_whole {
                    [whole, bound]
                } else {
                    [bound, whole]
                }
            }
        };
        Some(b.compare(condition, x, y))
    }

    fn integer_version(&self, old: &Function, b: &mut Builder, whole: Value) -> Value {
        let Node { op, ref args, .. } = old.nodes[whole];
        let mut integer = |index: usize| self.integer_of(b, args[index]);
        match op {
            Op::Binary(op) => {
                let (x, y) = (integer(0), integer(1));
                b.binary(op, x, y)
            }
            Op::Select => {
                let (yes, no) = (integer(1), integer(2));
                b.select(args[0], yes, no)
            }
            Op::Unary(Floor)
                if let Some((x, _, divisor)) = self.ranges.whole_quotient(old, args[0], REACH) =>
            {
                let dividend = self.integer_of(b, x);
                floored(b, dividend, divisor)
            }
            Op::Unary(op @ (Neg | Abs)) => {
                let x = integer(0);
                b.unary(op, x)
            }
            _ => integer(0),
        }
    }

    fn is_whole(&self, old: &Function, value: Value) -> bool {
        old.ty(value) == Type::F64 && self.ranges.refresh(old, value, 0) != Interval::ANY
    }

    /// The `I64` that equals `number`, an integer or a whole double.
    fn integer_of(&self, b: &mut Builder, number: Value) -> Value {
        self.integers[number].unwrap_or_else(|| b.convert(Type::I64, number))
    }
}

/// An `I64` divided by a positive constant and rounded down.
fn floored(b: &mut Builder, x: Value, divisor: i64) -> Value {
    if divisor.count_ones() == 1 {
        let count = b.i64(divisor.trailing_zeros().into());
        return b.binary(ShiftRight, x, count);
    }
    let divisor = b.i64(divisor);
    b.binary(FlooredDiv, x, divisor)
}
