//! Translates arithmetic, comparisons and conversions, on scalars and vectors alike.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Value, types};

use super::machine_type;
use crate::ir::{BinaryOp, Condition, Op, Type, UnaryOp};

const LANE_ORDER: MemFlagsData = MemFlagsData::new().with_endianness(Endianness::Little);

/// `from` is the type of the first argument.
pub fn translate(c: &mut FuncCursor, op: Op, ty: Type, from: Type, args: &[Value]) -> Value {
    match op {
        Op::Unary(UnaryOp::Convert) => convert(c, ty, from, args[0]),
        Op::Unary(op) => unary(c, op, ty, args[0]),
        Op::Binary(op) if ty.lane().is_float() => float_binary(c, op, ty, args[0], args[1]),
        Op::Binary(op) => integer_binary(c, op, args[0], args[1]),
        Op::Compare(condition) => compare(c, condition, true, from, [args[0], args[1]]),
        Op::Select if from.is_vector() => blend(c, ty, args[0], args[1], args[2]),
        Op::Select => c.ins().select(args[0], args[1], args[2]),
        Op::Widen(upper) => widen(c, ty, from, upper, args[0]),
        Op::Narrow if ty == Type::F32x4 => {
            let halves = [args[0], args[1]].map(|half| c.ins().fvdemote(half));
            shuffle(c, ty, halves, [0, 1, 4, 5])
        }
        Op::Narrow => shuffle(c, ty, [args[0], args[1]], [0, 2, 4, 6]),
        Op::Lane(lane) => c.ins().extractlane(args[0], lane),
        Op::Pack => {
            let first = c.ins().scalar_to_vector(machine_type(ty), args[0]);
            (1..).zip(&args[1..]).fold(first, |vector, (lane, &arg)| {
                c.ins().insertlane(vector, arg, lane)
            })
        }
        _ => unreachable!("{op:?} is not arithmetic"),
    }
}

/// A vector constant has `bits` in every lane.
pub fn constant(c: &mut FuncCursor, ty: Type, bits: i64) -> Value {
    if !ty.is_float() && !ty.is_vector() {
        let mask = u64::MAX >> (64 - 8 * ty.bytes());
        return c.ins().iconst(machine_type(ty), bits & mask as i64);
    }
    // One load from the constant pool beats Cranelift's two moves through an integer register.
    let lane = &bits.to_le_bytes()[..ty.lane().bytes() as usize];
    let pooled = c
        .func
        .dfg
        .constants
        .insert(lane.repeat(16 / lane.len()).into());
    let vector = c.ins().vconst(machine_type(ty.lane().vector()), pooled);
    if ty.is_vector() {
        vector
    } else {
        c.ins().extractlane(vector, 0)
    }
}

/// Selects a float without the branch that Cranelift would use. `compared` is the condition, if it
/// compares two floats of the same type.
pub fn select_float(
    c: &mut FuncCursor,
    ty: Type,
    compared: Option<(Condition, Value, Value)>,
    args: &[Value],
) -> Value {
    let vector = ty.vector();
    let widen = |c: &mut FuncCursor, scalar| c.ins().splat(machine_type(vector), scalar);
    let mask = match compared {
        Some((condition, a, b)) => {
            let (a, b) = (widen(c, a), widen(c, b));
            compare(c, condition, true, vector, [a, b])
        }
        None => {
            let mask_type = machine_type(vector).as_int();
            let mask = c.ins().bmask(mask_type.lane_type(), args[0]);
            c.ins().scalar_to_vector(mask_type, mask)
        }
    };
    let (yes, no) = (widen(c, args[1]), widen(c, args[2]));
    let chosen = blend(c, vector, mask, yes, no);
    c.ins().extractlane(chosen, 0)
}

fn widen(c: &mut FuncCursor, to: Type, from: Type, upper: bool, a: Value) -> Value {
    let a = if upper {
        shuffle(c, from, [a, a], [2, 3, 2, 3])
    } else {
        a
    };
    if from == Type::F32x4 {
        return c.ins().fvpromote_low(a);
    }
    let wide = c.ins().swiden_low(a);
    if to == Type::F64x2 {
        c.ins().fcvt_from_sint(types::F64X2, wide)
    } else {
        wide
    }
}

/// Picks four of the eight four-byte lanes of two vectors.
fn shuffle(c: &mut FuncCursor, ty: Type, vectors: [Value; 2], lanes: [u8; 4]) -> Value {
    let bytes: Vec<u8> = lanes
        .into_iter()
        .flat_map(|lane| 4 * lane..4 * lane + 4)
        .collect();
    let mask = c.func.dfg.immediates.push(bytes.into());
    let [a, b] = vectors.map(|vector| c.ins().bitcast(types::I8X16, LANE_ORDER, vector));
    let picked = c.ins().shuffle(a, b, mask);
    bitcast(c, ty, picked)
}

fn blend(c: &mut FuncCursor, ty: Type, mask: Value, yes: Value, no: Value) -> Value {
    let mask = bitcast(c, ty, mask);
    c.ins().bitselect(mask, yes, no)
}

fn bitcast(c: &mut FuncCursor, to: Type, a: Value) -> Value {
    if c.func.dfg.value_type(a) == machine_type(to) {
        return a;
    }
    c.ins().bitcast(machine_type(to), LANE_ORDER, a)
}

fn unary(c: &mut FuncCursor, op: UnaryOp, ty: Type, a: Value) -> Value {
    match op {
        UnaryOp::Neg => c.ins().ineg(a),
        UnaryOp::Abs => c.ins().iabs(a),
        UnaryOp::Not if ty == Type::Bool => c.ins().bxor_imm_u(a, 1),
        UnaryOp::Not => c.ins().bnot(a),
        UnaryOp::Sqrt => c.ins().sqrt(a),
        UnaryOp::Floor => c.ins().floor(a),
        UnaryOp::Ceil => c.ins().ceil(a),
        UnaryOp::Trunc => c.ins().trunc(a),
        UnaryOp::Nearest => c.ins().nearest(a),
        UnaryOp::Bitcast | UnaryOp::Convert => bitcast(c, ty, a),
        UnaryOp::Splat => c.ins().splat(machine_type(ty), a),
        UnaryOp::AnyLane => c.ins().vany_true(a),
    }
}

fn convert(c: &mut FuncCursor, to: Type, from: Type, a: Value) -> Value {
    let target = machine_type(to);
    match (from.lane().is_float(), to.lane().is_float()) {
        (true, true) if to == Type::F64 => c.ins().fpromote(types::F64, a),
        (true, true) => c.ins().fdemote(types::F32, a),
        (true, false) => c.ins().fcvt_to_sint_sat(target, a),
        (false, true) => c.ins().fcvt_from_sint(target, a),
        _ if to.bytes() == from.bytes() => a,
        _ if to.bytes() < from.bytes() => c.ins().ireduce(target, a),
        _ if from.bytes() == 1 => c.ins().uextend(target, a),
        _ => c.ins().sextend(target, a),
    }
}

fn float_binary(c: &mut FuncCursor, op: BinaryOp, ty: Type, a: Value, b: Value) -> Value {
    match op {
        BinaryOp::Add => c.ins().fadd(a, b),
        BinaryOp::Sub => c.ins().fsub(a, b),
        BinaryOp::Mul => c.ins().fmul(a, b),
        BinaryOp::Div => c.ins().fdiv(a, b),
        BinaryOp::Min | BinaryOp::Max => {
            // Cranelift knows these shapes as single instructions.
            let (low, high) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
            let first = c.ins().fcmp(FloatCC::LessThan, low, high);
            if ty.is_vector() {
                blend(c, ty, first, a, b)
            } else {
                c.ins().select(first, a, b)
            }
        }
        _ => unreachable!("{op:?} does not take floats"),
    }
}

fn integer_binary(c: &mut FuncCursor, op: BinaryOp, a: Value, b: Value) -> Value {
    let ins = c.ins();
    match op {
        BinaryOp::Add => ins.iadd(a, b),
        BinaryOp::Sub => ins.isub(a, b),
        BinaryOp::Mul => ins.imul(a, b),
        BinaryOp::Div => ins.sdiv(a, b),
        BinaryOp::Rem => ins.srem(a, b),
        BinaryOp::UnsignedDiv | BinaryOp::NaturalDiv => ins.udiv(a, b),
        BinaryOp::UnsignedRem | BinaryOp::NaturalRem => ins.urem(a, b),
        BinaryOp::FlooredDiv | BinaryOp::FlooredRem => unreachable!("{op:?} has been lowered"),
        BinaryOp::MulHigh => ins.smulhi(a, b),
        BinaryOp::And => ins.band(a, b),
        BinaryOp::Or => ins.bor(a, b),
        BinaryOp::Xor => ins.bxor(a, b),
        BinaryOp::ShiftLeft => ins.ishl(a, b),
        BinaryOp::ShiftRight => ins.sshr(a, b),
        BinaryOp::UnsignedShiftRight => ins.ushr(a, b),
        BinaryOp::Min => ins.smin(a, b),
        BinaryOp::Max => ins.smax(a, b),
    }
}

/// Whether the comparison gives `holds`.
pub fn compare(
    c: &mut FuncCursor,
    condition: Condition,
    holds: bool,
    ty: Type,
    [a, b]: [Value; 2],
) -> Value {
    let (integer, float) = match condition {
        Condition::Eq => (IntCC::Equal, FloatCC::Equal),
        Condition::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
        Condition::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
        Condition::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Condition::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Condition::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        Condition::Below | Condition::Unordered => (IntCC::UnsignedLessThan, FloatCC::Unordered),
    };
    let (integer, float) = if holds {
        (integer, float)
    } else {
        (integer.complement(), float.complement())
    };
    match ty.lane() {
        Type::F32 | Type::F64 => c.ins().fcmp(float, a, b),
        Type::U8 => c.ins().icmp(integer.unsigned(), a, b),
        _ => c.ins().icmp(integer, a, b),
    }
}
