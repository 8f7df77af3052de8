//! R's arithmetic on scalars.

use gnur::Op;
use native::{BinaryOp, Condition, Effect, Type, UnaryOp, Value};

use super::Arguments;
use super::elementwise::{Attributes, elementwise};
use super::scalars::common_element;
use crate::lift::{Lift, Lifter, Shifted, Val, unsupported};
use crate::types::{Element, Ty};

unsafe extern "C" {
    safe fn R_pow(x: f64, y: f64) -> f64;
    safe fn rbc_modulo(x: f64, y: f64) -> f64;
    safe fn rbc_quotient(x: f64, y: f64) -> f64;
}

/// Below this, R's `%%` is exact on whole numbers. It works in long double, where there is one.
const EXACT_BELOW: i64 = if cfg!(target_arch = "x86_64") {
    1 << 62
} else {
    1 << 52
};

/// `+`, `-` and `*`, and the first two with one operand.
pub fn ring(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    match (a.at(0)?, a.get("e2")) {
        (x, Some(y)) => {
            let shifted =
                shift(l, op, x, y).or_else(|| shift(l, op, y, x).filter(|_| op == BinaryOp::Add));
            let result = elementwise(l, &[x, y], Attributes::Merged, move |l, v| {
                combine(l, op, v[0], v[1])
            })?;
            shifted
                .into_iter()
                .for_each(|shifted| l.note_shifted(&result, shifted));
            let mut result = [result];
            // The optimiser needs no wager to see that a small multiple is exact.
            let is_small = |factor: Val| factor.constant_number().is_some_and(|k| k <= 16.0);
            if op == BinaryOp::Mul
                && result[0].ty == Ty::DOUBLE
                && !is_small(x)
                && !is_small(y)
                && l.b.may_be_whole(result[0].value())
            {
                l.wager(&mut result)?;
            }
            Ok(result[0])
        }
        (_, None) if op == BinaryOp::Mul => unsupported(),
        (x, None)
            if op == BinaryOp::Add
                && matches!(
                    x.ty,
                    Ty::Vector(Element::Integer | Element::Double, _) | Ty::Range { .. }
                ) =>
        {
            Ok(x)
        }
        (x, None) => {
            let negation = (op == BinaryOp::Sub).then_some(UnaryOp::Neg);
            let result = elementwise(l, &[x], Attributes::First, move |l, v| {
                with_sign(l, v[0], negation)
            })?;
            negation.inspect(|_| l.note_negated(&result, &x));
            Ok(result)
        }
    }
}

/// A range that is moved along still picks consecutive elements.
fn shift(l: &Lifter, op: BinaryOp, range: Val, amount: Val) -> Option<Shifted> {
    let mut shifted = l
        .as_shifted(&range)
        .filter(|_| op != BinaryOp::Mul && amount.ty.is_number())?;
    shifted.shifts.push((op, amount));
    Some(shifted)
}

pub fn abs(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::First, |l, v| {
        with_sign(l, v[0], Some(UnaryOp::Abs))
    })
}

pub fn divide(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?];
    let is_same = |a: &Val, b: &Val| {
        a.parts() == b.parts()
            || a.constant_number()
                .is_some_and(|a| b.constant_number() == Some(a))
    };
    let is_tested = |tested: &[Val; 2]| tested.iter().zip(&operands).all(|(a, b)| is_same(a, b));
    // As in `if (n %% 2 == 0) n <- n / 2`, after which `n` can stay an integer.
    let is_exact = l.remainders().iter().any(is_tested)
        && l.is_speculative()
        && matches!(l.op_ahead(1), Some(Op::SetVar | Op::Goto | Op::Return));
    elementwise(l, &operands, Attributes::Merged, move |l, v| {
        let (x, y) = (l.as_double(v[0])?, l.as_double(v[1])?);
        let constant = v[1].constant_number();
        if !is_exact || constant.is_some_and(|y| y.fract() != 0.0 || y < 1.0) {
            return Ok(Val::double(l.b.div(x, y)));
        }
        let (dividend, divisor, _) = as_integers(l, x, y, constant, EXACT_BELOW)?;
        let rest = floored(l, dividend, divisor, true, false);
        l.guard_is(rest, Condition::Eq, 0)?;
        // Minus zero would lose its sign.
        let again = l.b.convert(Type::F64, dividend);
        let [before, after] = [x, again].map(|number| l.b.bitcast(Type::I64, number));
        let is_same = l.b.compare(Condition::Eq, before, after);
        l.guard(is_same)?;
        let quotient = floored(l, dividend, divisor, true, true);
        Ok(Val::double(l.b.convert(Type::F64, quotient)))
    })
}

pub fn power(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    /// R warns for some powers of minus infinity, and this may run ahead of the guard against that.
    extern "C" fn raise(x: f64, y: f64) -> f64 {
        if x == f64::NEG_INFINITY {
            f64::NAN
        } else {
            R_pow(x, y)
        }
    }
    elementwise(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, |l, v| {
        let (x, y) = (l.as_double(v[0])?, l.as_double(v[1])?);
        if v[1].constant_number() == Some(2.0) {
            return Ok(Val::double(l.b.mul(x, x)));
        }
        let may_be_small = v[1]
            .constant_number()
            .is_none_or(|y| (0.0..53.0).contains(&y));
        if may_be_small && let Some(exact) = exact_power(l, v[0], y)? {
            return Ok(exact);
        }
        let is_usual = l.is_double(x, Condition::Ne, f64::NEG_INFINITY);
        l.guard(is_usual)?;
        Ok(Val::double(l.call_plain(
            raise as _,
            Type::F64,
            Effect::Pure,
            &[x, y],
        )))
    })
}

/// A whole power of 2 or of -1, as for a mask of bits or an alternating sign.
fn exact_power(l: &mut Lifter, base: Val, exponent: Value) -> Lift<Option<Val>> {
    let base = base
        .constant_number()
        .filter(|base| [2.0, -1.0].contains(base));
    if base.is_none() || !l.is_speculative() || !l.b.may_be_whole(exponent) {
        return Ok(None);
    }
    let (is_sign, one) = (base == Some(-1.0), l.int(1));
    let count = l.b.convert(Type::I64, exponent);
    let again = l.b.convert(Type::F64, count);
    let is_whole = l.b.compare(Condition::Eq, again, exponent);
    l.guard(is_whole)?;
    l.guard_is(count, Condition::Below, if is_sign { 1 << 53 } else { 53 })?;
    let power = if is_sign {
        let is_odd = l.with(count, BinaryOp::And, 1);
        let drop = l.b.add(is_odd, is_odd);
        l.b.sub(one, drop)
    } else {
        let shifted = l.b.binary(BinaryOp::ShiftLeft, one, count);
        l.b.bounded(shifted, 1, 53)
    };
    Ok(Some(Val::double(l.b.convert(Type::F64, power))))
}

/// `%%`, or `%/%` if `is_quotient`.
pub fn floor_divide(l: &mut Lifter, a: &Arguments, is_quotient: bool) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?];
    let is_tested = !is_quotient && matches!(l.op_ahead(2), Some(Op::Eq | Op::Ne));
    if is_tested && l.is_speculative() && operands.iter().all(|x| x.ty.is_number()) {
        l.remainders().push(operands);
    }
    elementwise(l, &operands, Attributes::Merged, move |l, v| {
        if !v.iter().all(|operand| operand.ty.is_number()) {
            return unsupported();
        }
        if common_element(v) == Some(Element::Integer) {
            return divide_integers(l, v[0], v[1], is_quotient);
        }
        let (x, y) = (l.as_double(v[0])?, l.as_double(v[1])?);
        let result = divide_doubles(l, x, y, v[1].constant_number(), is_quotient)?;
        Ok(if common_element(v).is_some() {
            Val::double(result)
        } else {
            number(l, result, v)
        })
    })
}

/// `min()` and `max()` of scalars.
pub fn extreme(l: &mut Lifter, values: &[Val], op: BinaryOp) -> Lift<Val> {
    if values.is_empty() || !values.iter().all(|value| value.ty.is_number()) {
        return unsupported();
    }
    if common_element(values) == Some(Element::Integer) {
        let values = values
            .iter()
            .map(|&value| l.hoped_known(value))
            .collect::<Lift<Vec<_>>>()?;
        let best = values[1..].iter().fold(values[0].value(), |best, value| {
            l.b.binary(op, value.value(), best)
        });
        let is_na = l.any_na(&values);
        return Ok(l.or_na(Element::Integer, best, is_na));
    }
    let mut best = l.as_double(values[0])?;
    for &value in &values[1..] {
        let next = l.as_double(value)?;
        let (chosen, is_unordered) = (
            l.b.binary(op, next, best),
            l.b.compare(Condition::Unordered, next, best),
        );
        best = if l.is_speculative() {
            l.guard_not(is_unordered)?;
            chosen
        } else {
            // NA wins over NaN, and both win over numbers.
            let (is_na, is_nan) = (super::inspect::is_na_real(l, best), l.is_nan(next));
            let missing = l.b.select(is_nan, next, best);
            let missing = l.b.select(is_na, best, missing);
            l.b.select(is_unordered, missing, chosen)
        };
    }
    Ok(if common_element(values).is_some() {
        Val::double(best)
    } else {
        number(l, best, values)
    })
}

/// `bitwAnd()` and its kin.
pub fn bitwise(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    elementwise(
        l,
        &[a.at(0)?, a.at(1)?],
        Attributes::Dropped,
        move |l, v| {
            let (x, y) = (bits(l, v[0])?, bits(l, v[1])?);
            let (mut first, mut is_na) = (x.value(), l.any_na(&[x, y]));
            let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::UnsignedShiftRight);
            if is_shift {
                let is_short = l.is(y.value(), Condition::Below, 32);
                l.guard(is_short)?;
                first = l.with(first, BinaryOp::And, u32::MAX.into());
                is_na = l.any_na(&[x]);
            }
            let mut result = l.b.binary(op, first, y.value());
            if is_shift {
                result = l.b.convert(Type::I32, result);
                result = l.b.convert(Type::I64, result);
            }
            // The top bit alone is NA.
            Ok(Val::scalar(
                Element::Integer,
                l.or_na(Element::Integer, result, is_na).value(),
                true,
            ))
        },
    )
}

pub fn bitwise_not(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::Dropped, |l, v| {
        let x = bits(l, v[0])?;
        let (result, is_na) = (l.b.not(x.value()), l.any_na(&[x]));
        Ok(Val::scalar(
            Element::Integer,
            l.or_na(Element::Integer, result, is_na).value(),
            true,
        ))
    })
}

/// The bitwise functions take no logicals.
fn bits(l: &mut Lifter, value: Val) -> Lift<Val> {
    if !value.ty.is_number() || value.ty.element() == Some(Element::Logical) {
        return unsupported();
    }
    let tag = l.tag_of_number(value);
    let is_number = l.is(tag, Condition::Ne, Ty::LOGICAL.tag() as i64);
    l.guard(is_number)?;
    let integer = l.as_integer(value)?;
    l.hoped_known(integer)
}

pub fn combine(l: &mut Lifter, op: BinaryOp, x: Val, y: Val) -> Lift<Val> {
    if !x.ty.is_number() || !y.ty.is_number() {
        return unsupported();
    }
    if common_element(&[x, y]) == Some(Element::Integer) {
        let (x, y) = (l.hoped_known(x)?, l.hoped_known(y)?);
        let (result, is_na) = (l.b.binary(op, x.value(), y.value()), l.any_na(&[x, y]));
        let fits = l.fits_integer(result);
        let is_quiet = is_na.map_or(fits, |is_na| l.b.or(fits, is_na));
        l.guard(is_quiet)?;
        return Ok(l.or_na(Element::Integer, result, is_na));
    }
    let (first, second) = (l.as_double(x)?, l.as_double(y)?);
    let result = l.b.binary(op, first, second);
    if common_element(&[x, y]).is_some() {
        return Ok(Val::double(result));
    }
    let result = number(l, result, &[x, y]);
    let (size, tag) = (
        l.b.unary(UnaryOp::Abs, result.value()),
        l.tag_of_number(result),
    );
    let (is_large, is_integer) = (
        l.is_double(size, Condition::Gt, i32::MAX.into()),
        l.is(tag, Condition::Ne, Ty::DOUBLE.tag() as i64),
    );
    let overflows = l.b.and(is_large, is_integer);
    l.guard_not(overflows)?;
    Ok(result)
}

/// The result of arithmetic on operands that may all turn out to be integers.
fn number(l: &mut Lifter, result: Value, operands: &[Val]) -> Val {
    let mut tag = l.int(Ty::INTEGER.tag() as i64);
    for &operand in operands {
        let other = l.tag_of_number(operand);
        tag = l.b.binary(BinaryOp::Max, tag, other);
    }
    // An integer has no negative zero.
    let (is_double, zero) = (
        l.is(tag, Condition::Eq, Ty::DOUBLE.tag() as i64),
        l.b.f64(0.0),
    );
    let unsigned = l.b.add(result, zero);
    Val::new(Ty::Number, &[l.b.select(is_double, result, unsigned), tag])
}

fn with_sign(l: &mut Lifter, x: Val, op: Option<UnaryOp>) -> Lift<Val> {
    if !x.ty.is_number() {
        return unsupported();
    }
    let x = if common_element(&[x]) == Some(Element::Integer) {
        l.hoped_known(x)?
    } else {
        x
    };
    let result = op.map_or(x.value(), |op| l.b.unary(op, x.value()));
    Ok(match common_element(&[x]) {
        Some(Element::Double) => Val::double(result),
        Some(_) => {
            let is_na = l.any_na(&[x]);
            l.or_na(Element::Integer, result, is_na)
        }
        None => number(l, result, &[x]),
    })
}

fn divide_integers(l: &mut Lifter, x: Val, y: Val, is_quotient: bool) -> Lift<Val> {
    let (x, y) = (l.hoped_known(x)?, l.hoped_known(y)?);
    let (mut divisor, mut is_na) = (y.value(), l.any_na(&[x, y]));
    let is_positive =
        l.b.as_int(divisor)
            .map_or(l.is_speculative(), |known| known > 0);
    if is_positive {
        l.guard_is(divisor, Condition::Gt, 0)?;
    } else {
        let (is_zero, one) = (l.is(divisor, Condition::Eq, 0), l.int(1));
        divisor = l.b.select(is_zero, one, divisor);
        is_na = Some(is_na.map_or(is_zero, |is_na| l.b.or(is_na, is_zero)));
    }
    let result = floored(l, x.value(), divisor, is_positive, is_quotient);
    Ok(l.or_na(Element::Integer, result, is_na))
}

/// Division of `I64`s that rounds down, by a `y` that is not zero and may be known to be positive.
fn floored(l: &mut Lifter, x: Value, y: Value, is_positive: bool, is_quotient: bool) -> Value {
    if let Some(power) = l.b.as_int(y).filter(|&y| y > 0 && y.count_ones() == 1) {
        return match is_quotient {
            true => l.with(x, BinaryOp::ShiftRight, power.trailing_zeros().into()),
            false => l.with(x, BinaryOp::And, power - 1),
        };
    }
    if is_positive {
        let op = if is_quotient {
            BinaryOp::FlooredDiv
        } else {
            BinaryOp::FlooredRem
        };
        return l.b.binary(op, x, y);
    }
    let rest = l.b.binary(BinaryOp::Rem, x, y);
    let signs = l.b.binary(BinaryOp::Xor, rest, y);
    let (differs, is_inexact) = (l.is(signs, Condition::Lt, 0), l.is(rest, Condition::Ne, 0));
    let is_over = l.b.and(differs, is_inexact);
    let usual = if is_quotient { l.b.div(x, y) } else { rest };
    let corrected = match is_quotient {
        true => l.with(usual, BinaryOp::Sub, 1),
        false => l.b.add(usual, y),
    };
    l.b.select(is_over, corrected, usual)
}

/// A dividend and a divisor that are whole and smaller than `limit`, and whether the divisor is positive.
/// It is, unless it is a `constant`, and it is never zero.
fn as_integers(
    l: &mut Lifter,
    x: Value,
    y: Value,
    constant: Option<f64>,
    limit: i64,
) -> Lift<(Value, Value, bool)> {
    let mut whole = |double| {
        let integer = l.b.convert(Type::I64, double);
        let (back, shifted) = (
            l.b.convert(Type::F64, integer),
            l.with(integer, BinaryOp::Add, limit - 1),
        );
        let (is_whole, is_small) = (
            l.b.compare(Condition::Eq, back, double),
            l.is(shifted, Condition::Below, (limit - 1) * 2),
        );
        l.guard(is_whole)
            .and_then(|()| l.guard(is_small))
            .map(|()| integer)
    };
    let dividend = whole(x)?;
    let divisor = match constant.filter(|y| y.abs() < limit as f64 && *y != 0.0) {
        Some(y) => l.int(y as i64),
        None => whole(y)?,
    };
    let is_positive = l.b.as_int(divisor).is_none_or(|known| known > 0);
    l.guard_is(
        divisor,
        if is_positive {
            Condition::Gt
        } else {
            Condition::Ne
        },
        0,
    )?;
    Ok((dividend, divisor, is_positive))
}

/// Whole numbers are divided as integers. Once others have turned up, R's own steps are taken.
fn divide_doubles(
    l: &mut Lifter,
    x: Value,
    y: Value,
    constant: Option<f64>,
    is_quotient: bool,
) -> Lift<Value> {
    if l.is_speculative() && constant.is_none_or(|y| y.fract() == 0.0) {
        let limit = if is_quotient { 1 << 52 } else { EXACT_BELOW };
        let (dividend, divisor, is_positive) = as_integers(l, x, y, constant, limit)?;
        let result = floored(l, dividend, divisor, is_positive, is_quotient);
        return Ok(l.b.convert(Type::F64, result));
    }
    if is_quotient {
        return divide_as_r_does(l, x, y, true);
    }
    // As when an angle or a position wraps round. Neither difference is rounded.
    let (rest, limit) = if constant == Some(1.0) {
        let whole = l.b.unary(UnaryOp::Floor, x);
        (l.b.sub(x, whole), l.b.f64(2f64.powi(52)))
    } else {
        let (is_less, beyond) = (l.b.compare(Condition::Lt, x, y), l.b.sub(x, y));
        (l.b.select(is_less, x, beyond), l.b.add(y, y))
    };
    let (is_positive, is_near) = (
        l.is_double(x, Condition::Gt, 0.0),
        l.b.compare(Condition::Lt, x, limit),
    );
    let is_easy = l.b.and(is_positive, is_near);
    let is_hard = l.b.not(is_easy);
    let chosen = l.choose(is_hard, false, &[rest], |l| {
        Ok(vec![divide_as_r_does(l, x, y, false)?])
    })?;
    Ok(chosen[0])
}

fn divide_as_r_does(l: &mut Lifter, x: Value, y: Value, is_quotient: bool) -> Lift<Value> {
    let (ratio, size) = (l.b.div(x, y), l.b.unary(UnaryOp::Abs, y));
    let ratio = l.b.unary(UnaryOp::Abs, ratio);
    let (is_modest, is_finite) = (
        l.is_double(ratio, Condition::Lt, 2f64.powi(52)),
        l.is_double(size, Condition::Lt, 2f64.powi(52)),
    );
    let (is_usual, is_missing, is_zero) = (
        l.b.and(is_modest, is_finite),
        l.is_nan(x),
        l.is_double(size, Condition::Gt, 0.0),
    );
    let is_missing = l.b.and(is_missing, is_zero);
    let is_covered = l.b.or(is_usual, is_missing);
    l.guard(is_covered)?;
    let routine = if is_quotient {
        rbc_quotient as *const ()
    } else {
        rbc_modulo as _
    };
    let result = l.call_plain(routine, Type::F64, Effect::Pure, &[x, y]);
    Ok(l.b.select(is_missing, x, result))
}
