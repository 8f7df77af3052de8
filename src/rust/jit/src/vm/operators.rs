//! Arithmetic, comparison and logic, on scalars and on short vectors. R has whatever may warn, and
//! every case in which NA meets NaN, since the result then depends on how R was built.

use crate::r::complex::Function;
use rir::{Binary, Relation, Unary};

use super::inheritance::{Shape, with_attributes_of, with_shape_of};
use super::primitives::{View, unless_declined};
use super::value::{Value, tag};
use super::{masks, vector_arithmetic, world};
use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind};

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Compare(Relation),
    Other(Binary),
}

/// R's call costs little beside work on more elements than this.
const SHORT: usize = 256;
/// R polls for interrupts in a longer vector.
const LONGEST: usize = 1 << 20;

/// Whole doubles below this divide without rounding, however R's platform does it.
const EXACT: f64 = (1u64 << 52) as f64;

#[allow(
    clashing_extern_declarations,
    reason = "the lifter declares these only for their addresses"
)]
unsafe extern "C" {
    /// It warns only of operands that are not finite.
    safe fn R_pow(x: f64, y: f64) -> f64;
    safe fn Rf_gammafn(x: f64) -> f64;
    safe fn Rf_lgammafn(x: f64) -> f64;
    safe fn Rf_digamma(x: f64) -> f64;
    safe fn Rf_trigamma(x: f64) -> f64;
}

#[inline(always)]
fn numbers(a: Value, b: Value) -> Option<(f64, f64)> {
    match (a.tag(), b.tag()) {
        (tag::DOUBLE, tag::DOUBLE) => Some((a.as_f64(), b.as_f64())),
        _ => Some((a.as_number()?, b.as_number()?)),
    }
}

/// `+`, `-` or `*` of scalars, unless the result is missing.
#[inline(always)]
pub fn ring(operator: Operator, a: Value, b: Value) -> Option<Value> {
    let is_whole = |x: Value| matches!(x.tag(), tag::INTEGER | tag::LOGICAL);
    if is_whole(a) && is_whole(b) {
        let result = integer_result(operator, a.as_int(), b.as_int())?;
        return (result != NA_INTEGER).then(|| Value::integer(result));
    }
    let (x, y) = numbers(a, b)?;
    Some(double_result(operator, x, y)?)
        .filter(|result| !result.is_nan())
        .map(Value::double)
}

#[inline(always)]
pub fn divide(a: Value, b: Value) -> Option<Value> {
    let (x, y) = numbers(a, b)?;
    Some(x / y)
        .filter(|result| !result.is_nan())
        .map(Value::double)
}

#[inline(always)]
pub fn compare(relation: Relation, a: Value, b: Value) -> Option<Value> {
    if (a.tag(), b.tag()) == (tag::STRING, tag::STRING)
        && matches!(relation, Relation::Eq | Relation::Ne)
    {
        return string_result(relation, a.sexp(), b.sexp()).map(Value::truth);
    }
    let (x, y) = numbers(a, b)?;
    (!x.is_nan() && !y.is_nan()).then(|| Value::logical(holds(relation, x, y)))
}

/// The other operators on scalars, unless the result is missing.
#[inline]
pub fn other(operator: Binary, a: Value, b: Value) -> Option<Value> {
    let ((x, y), whole) = (numbers(a, b)?, Operator::Other(operator));
    match (operator, a.tag(), b.tag()) {
        (Binary::And | Binary::Or, ..) => {
            Some(Value::truth(logical_result(operator == Binary::And, x, y)))
        }
        (_, tag::LOGICAL, _) | (_, _, tag::LOGICAL) => None,
        (Binary::Modulo | Binary::Quotient, tag::INTEGER, tag::INTEGER) => {
            integer_result(whole, a.as_int(), b.as_int()).map(Value::integer)
        }
        _ => double_result(whole, x, y)
            .filter(|result| !result.is_nan())
            .map(Value::double),
    }
}

#[inline(always)]
pub fn colon(a: Value, b: Value) -> Option<Value> {
    Some(Value::range(a.as_whole()?, b.as_whole()?))
}

#[inline(always)]
fn holds(relation: Relation, x: f64, y: f64) -> bool {
    masks::outcomes(relation)[usize::from(x >= y) + usize::from(x > y)]
}

/// `None` on overflow.
#[inline(always)]
fn integer_result(operator: Operator, x: i32, y: i32) -> Option<i32> {
    if x == NA_INTEGER || y == NA_INTEGER {
        return Some(NA_INTEGER);
    }
    let result = match operator {
        Operator::Add => x.checked_add(y),
        Operator::Subtract => x.checked_sub(y),
        Operator::Multiply => x.checked_mul(y),
        _ if y == 0 => return Some(NA_INTEGER),
        _ => Some(floored(operator, x.into(), y.into()) as i32),
    };
    result.filter(|&result| result != NA_INTEGER)
}

/// `%%` or `%/%`.
#[inline(always)]
fn floored(operator: Operator, x: i64, y: i64) -> i64 {
    // Narrow division is much the faster.
    let quotient = if (x | y) >> 32 == 0 {
        (x as u32 / y as u32).into()
    } else {
        x / y
    };
    let rest = x - quotient * y;
    let overshoots = i64::from(rest != 0 && (rest < 0) != (y < 0));
    match operator {
        Operator::Other(Binary::Modulo) => rest + overshoots * y,
        _ => quotient - overshoots,
    }
}

#[inline(always)]
pub fn double_result(operator: Operator, x: f64, y: f64) -> Option<f64> {
    let is_whole = |number: f64| number.abs() < EXACT && number as i64 as f64 == number;
    Some(match operator {
        Operator::Add => x + y,
        Operator::Subtract => x - y,
        Operator::Multiply => x * y,
        Operator::Divide => x / y,
        Operator::Other(Binary::Power) if y == 2.0 => x * x,
        Operator::Other(Binary::Power) if x.is_finite() && y.is_finite() => R_pow(x, y),
        // The sign of a zero is R's to say.
        Operator::Other(Binary::Modulo | Binary::Quotient)
            if is_whole(x) && is_whole(y) && y > 0.0 && (x != 0.0 || x.is_sign_positive()) =>
        {
            floored(operator, x as i64, y as i64) as f64
        }
        _ => return None,
    })
}

fn logical_result(is_and: bool, x: f64, y: f64) -> i32 {
    let settles = |side: f64| !side.is_nan() && (side != 0.0) != is_and;
    match settles(x) || settles(y) {
        true => (!is_and).into(),
        false if x.is_nan() || y.is_nan() => NA_INTEGER,
        false => is_and.into(),
    }
}

/// Two strings are equal if they are one object, and differ otherwise if either is ASCII.
fn string_result(relation: Relation, x: Sexp, y: Sexp) -> Option<i32> {
    match x == ffi::R_NaString || y == ffi::R_NaString {
        true => Some(NA_INTEGER),
        false => (x == y || x.is_ascii() || y.is_ascii())
            .then(|| ((x == y) == (relation == Relation::Eq)).into()),
    }
}

/// Any operator on values that have no method for it. `None` leaves it to R.
pub fn apply_binary(operator: Operator, a: Value, b: Value) -> Attempt<Option<Value>> {
    unless_declined(vector_arithmetic::apply(operator, a, b))
}

/// `-x`, `abs(x)` and the like, element by element. An integer stays one if there is a function for
/// that, which must keep NA.
#[inline(always)]
pub fn map_numbers(
    x: Value,
    on_integer: Option<fn(i32) -> i32>,
    on_double: impl Fn(f64) -> f64,
) -> Attempt<Option<Value>> {
    let is_known = |view: &View| view.is_numeric() && (1..=LONGEST).contains(&view.length);
    // Negating a logical vector has R make its attributes again, and not always the same ones.
    let keeps_all = |shape| shape <= Shape::Array || x.kind() != kind::LOGICAL;
    let Some(x) = View::of(x).filter(|view| is_known(view) && Shape::of(x).is_some_and(keeps_all))
    else {
        return Ok(None);
    };
    let on_integer = on_integer.filter(|_| x.kind != kind::DOUBLE);
    let checked = move |number| {
        let result = on_double(number);
        (result, !result.is_nan())
    };
    let result = match (on_integer, x.value.as_number()) {
        (Some(on_integer), Some(_)) => return Ok(Some(Value::integer(on_integer(x.int(0))))),
        (None, Some(number)) => {
            let (result, is_known) = checked(number);
            return Ok(is_known.then(|| Value::double(result)));
        }
        (Some(on_integer), None) => {
            let result = world().heap.vector(kind::INTEGER, x.length)?;
            bulk::map(result.slice_mut(), &x.integers(), |x| (on_integer(x), true));
            result
        }
        (None, None) => {
            let (numbers, result) = (x.doubles()?, world().heap.vector(kind::DOUBLE, x.length)?);
            if !bulk::map(result.slice_mut(), numbers, checked) {
                return Ok(None);
            }
            result
        }
    };
    with_attributes_of(x, result).map(Some)
}

/// `!`, which keeps every attribute of a logical vector.
pub fn negate(x: Value) -> Attempt<Option<Value>> {
    match Shape::of(x) {
        Some(Shape::Other) => Ok(None),
        _ => test_each(x, masks::not),
    }
}

/// [`map_numbers`] for a function that takes R no longer than it does us.
pub fn map_slowly(x: Value, on_double: impl Fn(f64) -> f64) -> Attempt<Option<Value>> {
    match View::length_of(x).is_some_and(|length| length <= SHORT) {
        true => map_numbers(x, None, on_double),
        false => Ok(None),
    }
}

/// A logical for each element, with the names or the extents.
pub fn test_each(x: Value, test: fn(View) -> Attempt<Option<Sexp>>) -> Attempt<Option<Value>> {
    let view = View::of(x).filter(|view| view.length > 0 && Shape::of(x).is_some());
    view.map_or(Ok(None), |view| {
        let mask = test(view.written_out()?)?;
        mask.map(|mask| with_shape_of(view, mask)).transpose()
    })
}

pub fn sequence_to(length: usize) -> Attempt<Option<Value>> {
    match i32::try_from(length) {
        Ok(0) => Ok(Some(Value::object(world().heap.vector(kind::INTEGER, 0)?))),
        last => Ok(last.ok().map(|last| Value::range(1, last))),
    }
}

/// What R's VM calls for a scalar, where that is C's function, and never warns but of NaN.
#[inline]
fn scalar_function(operator: Unary, x: f64) -> Option<f64> {
    Some(match operator {
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Math(index) => match gnur::MATH1_FUNCTIONS[usize::from(index)].as_bytes() {
            b"floor" => x.floor(),
            b"ceiling" => x.ceil(),
            b"cos" => x.cos(),
            b"sin" => x.sin(),
            b"tan" => x.tan(),
            b"acos" => x.acos(),
            b"asin" => x.asin(),
            b"atan" => x.atan(),
            b"tanh" => x.tanh(),
            b"expm1" => x.exp_m1(),
            b"log1p" => x.ln_1p(),
            b"sinh" => x.sinh(),
            b"cosh" => x.cosh(),
            b"sign" if !x.is_nan() => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
            // R's own routines warn only outside these bounds.
            _ if !(x > 1e-100 && x < 1e100) => return None,
            b"gamma" if x < 171.0 => Rf_gammafn(x),
            b"lgamma" => Rf_lgammafn(x),
            b"digamma" => Rf_digamma(x),
            b"trigamma" => Rf_trigamma(x),
            _ => return None,
        },
        _ => return None,
    })
}

/// An operator on any value, where the result takes no new object.
#[inline]
pub fn scalar_unary(operator: Unary, x: Value) -> Option<Value> {
    let is = |kind| Some(Value::logical(x.kind() == kind));
    let sequence = |length: usize| {
        i32::try_from(length)
            .ok()
            .filter(|&last| last > 0)
            .map(|last| Value::range(1, last))
    };
    match (operator, x.tag()) {
        (Unary::IsNull, _) => is(kind::NULL),
        (Unary::IsLogical, _) => is(kind::LOGICAL),
        (Unary::IsDouble, _) => is(kind::DOUBLE),
        (Unary::IsComplex, _) => is(kind::COMPLEX),
        (Unary::IsCharacter, _) => is(kind::STRING),
        (Unary::IsSymbol, _) => is(kind::SYMBOL),
        (Unary::IsObject, _) => Some(Value::logical(x.has_class())),
        _ if x.has_class() => None,
        (Unary::IsInteger, _) => is(kind::INTEGER),
        (Unary::SeqAlong, _) => sequence(View::length_of(x)?),
        (Unary::SeqLen, _) => sequence(x.as_whole()?.try_into().ok()?),
        (Unary::Minus, tag::DOUBLE) if !x.as_f64().is_nan() => Some(Value::double(-x.as_f64())),
        (Unary::Not, tag::INTEGER | tag::DOUBLE) => x
            .as_number()
            .filter(|x| !x.is_nan())
            .map(|x| Value::logical(x == 0.0)),
        (Unary::Minus, tag::INTEGER) => Some(Value::integer(x.as_int().wrapping_neg())),
        // Whether an integer stays one under floor() or sign() depends on the version of R.
        (Unary::Math(0..=2), tag::INTEGER) => None,
        (Unary::Sqrt | Unary::Exp | Unary::Log | Unary::Math(_), tag::DOUBLE)
            if x.as_f64().is_nan() =>
        {
            Some(x)
        }
        (_, tag::DOUBLE | tag::INTEGER) => scalar_function(operator, x.as_number()?)
            .filter(|result| !result.is_nan())
            .map(Value::double),
        _ => None,
    }
}

/// The operand has no method for it.
pub fn apply_unary(operator: Unary, x: Value) -> Attempt<Option<Value>> {
    if let Some(result) = scalar_unary(operator, x) {
        return Ok(Some(result));
    }
    let of_complex = |function| {
        let z = View::of(x).filter(|z| (1..=SHORT).contains(&z.length) && Shape::of(x).is_some());
        let result = z.map(|z| {
            Ok(with_attributes_of(
                z,
                super::complex::apply_function(function, z)?,
            )?)
        });
        result.map_or(Ok(None), unless_declined)
    };
    match operator {
        Unary::Exp if x.kind() == kind::COMPLEX => of_complex(Function::Exp),
        Unary::Sqrt if x.kind() == kind::COMPLEX => of_complex(Function::Sqrt),
        Unary::Minus => map_numbers(x, Some(i32::wrapping_neg), |x| -x),
        Unary::Not => negate(x),
        Unary::Sqrt => map_numbers(x, None, f64::sqrt),
        Unary::Log => map_slowly(x, f64::ln),
        Unary::Math(0) if x.kind() == kind::DOUBLE => map_numbers(x, None, f64::floor),
        Unary::Math(1) if x.kind() == kind::DOUBLE => map_numbers(x, None, f64::ceil),
        // Near zero, some versions of R have a series of their own for vectors. NaN leaves it to R.
        Unary::Exp | Unary::Math(_) if x.kind() == kind::DOUBLE => map_slowly(x, |x| {
            scalar_function(operator, x)
                .filter(|_| x.abs() > 1e-3)
                .unwrap_or(f64::NAN)
        }),
        _ if x.has_class() => Ok(None),
        Unary::SeqAlong => View::length_of(x).map_or(Ok(None), sequence_to),
        Unary::SeqLen => x
            .as_whole()
            .and_then(|length| length.try_into().ok())
            .map_or(Ok(None), sequence_to),
        _ => Ok(None),
    }
}
