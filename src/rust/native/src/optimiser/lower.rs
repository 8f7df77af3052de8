//! The last step: promises go, and products and divisions by constants become shifts and multiplications.

use rustc_hash::FxHashMap;

use super::tidy::Replacements;
use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::BinaryOp::{self, *};
use crate::ir::{Condition, Edge, Exit, Function, Op, Type, UnaryOp, Value};

/// Those that a block has worked out, by dividend and divisor.
type Quotients = FxHashMap<(Value, i64), Value>;

pub fn lower_arithmetic(f: &mut Function) {
    let order = Cfg::order_of(f);
    let mut replacements = Replacements::default();
    for &block in &order[1..] {
        let body = std::mem::take(&mut f.blocks[block].body);
        let mut quotients = Quotients::default();
        Builder::insert(f, block, |b| {
            for value in body {
                match lower(b, value, &mut quotients) {
                    Some(cheaper) => replacements.insert(value, cheaper),
                    None => b.keep(value),
                }
            }
        });
    }
    replacements.apply(f, &Cfg::order_of(f));
}

fn lower(b: &mut Builder, value: Value, quotients: &mut Quotients) -> Option<Value> {
    let op = match b.function.nodes[value].parts() {
        (Op::Bounded(..), &[same]) => return Some(same),
        (Op::Store(..), &[_, stored]) => {
            // A float is stored straight from its own register.
            let [source] = b
                .function
                .operands_of(stored, Op::Unary(UnaryOp::Bitcast))?;
            b.function.nodes[value].args[1] = source;
            return None;
        }
        (Op::Binary(op @ (FlooredDiv | FlooredRem)), &[x, y]) => return Some(floored(b, op, x, y)),
        (Op::Binary(op), _) => op,
        _ => return None,
    };
    let (x, k) = b
        .function
        .with_constant(value, op)
        .filter(|&(x, k)| b.type_of(x).is_integer() && k > 1)?;
    let mut quotient = |b: &mut Builder, is_natural| {
        *quotients
            .entry((x, k))
            .or_insert_with(|| quotient(b, x, k, is_natural))
    };
    match op {
        Mul => (k.count_ones() == 1).then(|| multiply(b, x, k)),
        Div | NaturalDiv => Some(quotient(b, op == NaturalDiv)),
        NaturalRem if k.count_ones() == 1 => Some(with(b, And, x, k - 1)),
        Rem | NaturalRem => {
            let quotient = quotient(b, op == NaturalRem);
            let multiple = multiply(b, quotient, k);
            Some(b.sub(x, multiple))
        }
        _ => None,
    }
}

/// It branches on the sign, which seldom changes: whatever takes the result would wait for a correction.
fn floored(b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Value {
    let natural = |b: &mut Builder, x: Value| {
        let op = if op == FlooredDiv {
            NaturalDiv
        } else {
            NaturalRem
        };
        let divided = b.function.add_node(Op::Binary(op), b.type_of(x), &[x, y]);
        lower(b, divided, &mut Quotients::default()).unwrap_or_else(|| {
            b.keep(divided);
            divided
        })
    };
    let (negative, after) = (b.cold_block(), b.function.add_block(b.is_cold()));
    let join = |b: &mut Builder, result: Value| {
        b.function
            .end(b.current(), Exit::Jump, [Edge::new(after, &[result])]);
    };
    let minus_one = b.constant(b.type_of(x), u64::MAX);
    let is_natural = b.compare(Condition::Lt, minus_one, x);
    b.guard(is_natural, negative);
    let usual = natural(b, x);
    join(b, usual);

    // Below zero, the complement of a number has the complement of its quotient.
    b.switch_to(negative);
    let complement = b.not(x);
    let mirrored = natural(b, complement);
    let mut result = b.not(mirrored);
    if op == FlooredRem {
        result = b.add(result, y);
    }
    join(b, result);
    b.switch_to(after);
    b.function.add_param(after, b.type_of(x))
}

fn multiply(b: &mut Builder, x: Value, k: i64) -> Value {
    match k.count_ones() {
        1 => with(b, ShiftLeft, x, k.trailing_zeros().into()),
        _ => with(b, Mul, x, k),
    }
}

/// `x / divisor` rounded towards zero, by Granlund and Montgomery's method.
fn quotient(b: &mut Builder, x: Value, divisor: i64, is_natural: bool) -> Value {
    let ty = b.type_of(x);
    let width = 8 * i64::from(ty.bytes());
    let log = i64::from(64 - (divisor - 1).leading_zeros());
    if divisor.count_ones() == 1 {
        let mut raised = x;
        if !is_natural {
            let sign = if log == 1 {
                x
            } else {
                with(b, ShiftRight, x, width - 1)
            };
            let bias = with(b, UnsignedShiftRight, sign, width - log);
            raised = b.add(x, bias);
        }
        return with(b, ShiftRight, raised, log);
    }
    let multiplier = ((1_u128 << (width - 1 + log)) / divisor as u128 + 1) as i64;
    let floor = if ty == Type::I32 {
        let wide = b.convert(Type::I64, x);
        let product = with(b, Mul, wide, multiplier);
        let shifted = with(b, ShiftRight, product, width - 1 + log);
        b.convert(ty, shifted)
    } else {
        // The multiplier has wrapped to a negative number, which adding `x` makes up for.
        let high = with(b, MulHigh, x, multiplier);
        let product = b.add(high, x);
        with(b, ShiftRight, product, log - 1)
    };
    if is_natural {
        return floor;
    }
    let sign = with(b, ShiftRight, x, width - 1);
    b.sub(floor, sign)
}

fn with(b: &mut Builder, op: BinaryOp, x: Value, k: i64) -> Value {
    let k = b.constant(b.type_of(x), k as u64);
    b.binary(op, x, k)
}
