//! Sums, differences and products of complex vectors.

use super::operators::Operator;
use super::primitives::{OrDecline, Try, View};
use super::vector_arithmetic::{combine, has_any};
use crate::r::{Sexp, kind};

type Complex = [f64; 2];

/// The NaN that x86 makes of numbers. If it is the only one, the order of operands cannot show.
const DEFAULT_NAN: u64 = 0xfff8 << 48;

/// No product of smaller parts overflows.
const MODERATE: f64 = 1e150;

pub fn apply(operator: Operator, a: View, b: View, model: View) -> Try<Sexp> {
    // Elsewhere R's compiler fuses the steps of a product, and NaN has other bits.
    cfg!(target_arch = "x86_64").or_decline()?;
    let (left, right) = (real_scalar(a), real_scalar(b));
    let (x, y) = (numbers(a, &left)?, numbers(b, &right)?);
    let sides = [(a.value, x), (b.value, y)];
    let are_moderate = is_moderate(x)? & (a.value == b.value || is_moderate(y)?);
    Ok(match operator {
        Operator::Add => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            [x[0] + y[0], x[1] + y[1]]
        })?,
        Operator::Subtract => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            [x[0] - y[0], x[1] - y[1]]
        })?,
        Operator::Multiply if are_moderate => combine(kind::COMPLEX, sides, model, plain_product)?,
        Operator::Multiply => combine(kind::COMPLEX, sides, model, product)?,
        _ => None.or_decline()?,
    })
}

fn real_scalar(x: View) -> Option<Complex> {
    let number = (x.length == 1 && x.is_numeric()).then(|| x.double(0))?;
    (!number.is_nan()).then_some([number, 0.0])
}

fn numbers(x: View, real: &Option<Complex>) -> Try<&[Complex]> {
    match x.value.of_kind(kind::COMPLEX) {
        Some(own) if own.is_plain_vector() => Ok(own.slice()),
        _ => real.as_ref().map(std::slice::from_ref).or_decline(),
    }
}

/// Declines if a part is NA, or another NaN that R might pass on.
#[inline(always)]
fn is_moderate(numbers: &[Complex]) -> Try<bool> {
    let parts = numbers.as_flattened();
    if !has_any(parts, |part| part.is_nan() | (part.abs() >= MODERATE)) {
        return Ok(true);
    }
    (!has_any(parts, is_left_to_r))
        .then_some(false)
        .or_decline()
}

#[inline(always)]
pub fn is_left_to_r(part: f64) -> bool {
    part.is_nan() & (part.to_bits() != DEFAULT_NAN)
}

#[inline(always)]
fn plain_product([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

/// C's product, which is infinite where both parts would be NaN because of an infinity. It has no
/// branches, so that several can be worked out at once.
#[inline(always)]
pub fn product(x @ [a, b]: Complex, y @ [c, d]: Complex) -> Complex {
    let has_infinity = |p: f64, q: f64| p.is_infinite() | q.is_infinite();
    let (is_left, is_right) = (has_infinity(a, b), has_infinity(c, d));
    let overflows = has_infinity(a * c, b * d) | has_infinity(a * d, b * c);
    let direction = |part: f64, is_infinite: bool| {
        let size = if part.is_infinite() { 1.0f64 } else { 0.0 };
        if is_infinite | part.is_nan() {
            size.copysign(part)
        } else {
            part
        }
    };
    let [real, imaginary] = plain_product(x, y);
    let towards = plain_product(
        [direction(a, is_left), direction(b, is_left)],
        [direction(c, is_right), direction(d, is_right)],
    );
    let recovers = real.is_nan() & imaginary.is_nan() & (is_left | is_right | overflows);
    let choose = |plain, sign: f64| {
        if recovers {
            f64::INFINITY * sign
        } else {
            plain
        }
    };
    [choose(real, towards[0]), choose(imaginary, towards[1])]
}
