//! Sums, differences, products and comparisons of complex vectors whose parts are finite.

use super::broadcast::pairwise;
use super::operators::Operator;
use super::primitives::{OrDecline, Try, View};
use super::vector_arithmetic::combine;
use super::world;
use crate::r::{Sexp, kind};

type Complex = [f64; 2];

/// No product of smaller parts overflows.
const MODERATE: f64 = 1e150;

pub fn apply(operator: Operator, a: View, b: View, model: View) -> Try<Sexp> {
    // Elsewhere R's compiler fuses the steps of a product.
    cfg!(target_arch = "x86_64").or_decline()?;
    let (left, right) = (real_scalar(a), real_scalar(b));
    let (x, y) = (numbers(a, &left)?, numbers(b, &right)?);
    let sides = [(a.value, x), (b.value, y)];
    (is_moderate(x) && (a.value == b.value || is_moderate(y))).or_decline()?;
    Ok(match operator {
        Operator::Add => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            [x[0] + y[0], x[1] + y[1]]
        })?,
        Operator::Subtract => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            [x[0] - y[0], x[1] - y[1]]
        })?,
        Operator::Multiply => combine(kind::COMPLEX, sides, model, |[a, b]: Complex, [c, d]| {
            [a * c - b * d, a * d + b * c]
        })?,
        _ => None.or_decline()?,
    })
}

/// `==`, or else `!=`.
pub fn equal(wants_equal: bool, a: View, b: View, model: View) -> Try<Sexp> {
    let (left, right) = (real_scalar(a), real_scalar(b));
    let (x, y) = (numbers(a, &left)?, numbers(b, &right)?);
    (is_moderate(x) && is_moderate(y)).or_decline()?;
    let mask = world().heap.vector(kind::LOGICAL, model.length)?;
    pairwise(mask.slice_mut(), x, y, |x, y| {
        i32::from((x == y) == wants_equal)
    });
    Ok(mask)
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

fn is_moderate(numbers: &[Complex]) -> bool {
    !bulk::any(numbers.as_flattened(), |part| {
        part.is_nan() | (part.abs() >= MODERATE)
    })
}
