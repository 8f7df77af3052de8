//! What each operation gives for constant operands.

use super::{BinaryOp, Condition, Op, Type, UnaryOp};

/// The constant that `op` gives as a `ty`, from constants of type `from`. `None` leaves it to run
/// time: it has no defined value, or is a NaN, whose bits are the processor's to choose.
pub fn evaluate(op: Op, ty: Type, from: Type, args: &[i64]) -> Option<i64> {
    if ty.is_vector() || from.is_vector() {
        return None;
    }
    let bits = match (op, args) {
        (Op::Select, &[condition, a, b]) => {
            if condition != 0 {
                a
            } else {
                b
            }
        }
        (Op::Unary(UnaryOp::Bitcast) | Op::Bounded(..), &[a]) => a,
        (Op::Unary(UnaryOp::Convert), &[a]) => convert(ty, from, a)?,
        (Op::Compare(condition), &[a, b]) => compare(condition, from, a, b).into(),
        (Op::Unary(op), &[a]) if ty.is_float() => {
            float_bits(ty, float_unary(op, float_value(ty, a))?)?
        }
        (Op::Binary(op), &[a, b]) if ty.is_float() => float_bits(
            ty,
            float_binary(op, float_value(ty, a), float_value(ty, b))?,
        )?,
        (Op::Unary(UnaryOp::Neg), &[a]) => a.wrapping_neg(),
        (Op::Unary(UnaryOp::Abs), &[a]) => a.wrapping_abs(),
        (Op::Unary(UnaryOp::Not), &[a]) => !a,
        (Op::Binary(op), &[a, b]) => integer_binary(op, ty, a, b)?,
        _ => return None,
    };
    Some(ty.normalise(bits))
}

pub fn float_value(ty: Type, bits: i64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

/// Rounding an `F64` result again gives the right `F32` for each operation here.
pub fn float_bits(ty: Type, value: f64) -> Option<i64> {
    match ty {
        _ if value.is_nan() => None,
        Type::F32 => Some((value as f32).to_bits().into()),
        _ => Some(value.to_bits() as i64),
    }
}

fn convert(to: Type, from: Type, a: i64) -> Option<i64> {
    match (from.is_float(), to) {
        (true, Type::I32) => Some((float_value(from, a) as i32).into()),
        (true, Type::I64) => Some(float_value(from, a) as i64),
        (true, _) => float_bits(to, float_value(from, a)),
        (false, Type::F32) => Some((a as f32).to_bits().into()),
        (false, Type::F64) => float_bits(to, a as f64),
        (false, _) => Some(a),
    }
}

fn compare(condition: Condition, ty: Type, a: i64, b: i64) -> bool {
    let order = match ty.is_float() {
        true => float_value(ty, a).partial_cmp(&float_value(ty, b)),
        false => Some(a.cmp(&b)),
    };
    match condition {
        Condition::Eq => order.is_some_and(|o| o.is_eq()),
        Condition::Ne => order.is_none_or(|o| o.is_ne()),
        Condition::Lt => order.is_some_and(|o| o.is_lt()),
        Condition::Le => order.is_some_and(|o| o.is_le()),
        Condition::Gt => order.is_some_and(|o| o.is_gt()),
        Condition::Ge => order.is_some_and(|o| o.is_ge()),
        // Sign extension keeps the unsigned order.
        Condition::Below => (a as u64) < (b as u64),
        Condition::Unordered => order.is_none(),
    }
}

fn float_unary(op: UnaryOp, a: f64) -> Option<f64> {
    Some(match op {
        UnaryOp::Neg => -a,
        UnaryOp::Abs => a.abs(),
        UnaryOp::Sqrt => a.sqrt(),
        UnaryOp::Floor => a.floor(),
        UnaryOp::Ceil => a.ceil(),
        UnaryOp::Trunc => a.trunc(),
        UnaryOp::Nearest => a.round_ties_even(),
        _ => return None,
    })
}

fn float_binary(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::Min => {
            if a < b {
                a
            } else {
                b
            }
        }
        BinaryOp::Max => {
            if a > b {
                a
            } else {
                b
            }
        }
        _ => return None,
    })
}

fn integer_binary(op: BinaryOp, ty: Type, a: i64, b: i64) -> Option<i64> {
    let width = ty.bytes() * 8;
    let unsigned = |bits: i64| bits as u64 & (u64::MAX >> (64 - width));
    let count = b as u32 % width;
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div | BinaryOp::NaturalDiv => a.checked_div(b)?,
        BinaryOp::Rem | BinaryOp::NaturalRem => a.checked_rem(b)?,
        BinaryOp::UnsignedDiv => unsigned(a).checked_div(unsigned(b))? as i64,
        BinaryOp::UnsignedRem => unsigned(a).checked_rem(unsigned(b))? as i64,
        BinaryOp::FlooredDiv => a.checked_div_euclid(b).filter(|_| b > 0)?,
        BinaryOp::FlooredRem => a.checked_rem_euclid(b).filter(|_| b > 0)?,
        BinaryOp::MulHigh => ((i128::from(a) * i128::from(b)) >> width) as i64,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::ShiftLeft => a << count,
        BinaryOp::ShiftRight => a >> count,
        BinaryOp::UnsignedShiftRight => (unsigned(a) >> count) as i64,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
    })
}
