//! Arithmetic and comparisons on complex vectors whose parts are finite.

use smallvec::SmallVec;

use super::broadcast::pairwise;
use super::operators::Operator;
use super::primitives::{OrDecline, Try, View};
use super::vector_arithmetic::combine;
use super::world;
use crate::r::complex::{Complex, Function};
use crate::r::{Sexp, kind};

/// No product of smaller parts overflows.
const MODERATE: f64 = 1e150;

/// A real operand as complex numbers.
type Widened = SmallVec<[Complex; 8]>;

pub fn apply(operator: Operator, a: View, b: View, model: View) -> Try<Sexp> {
    let (left, right) = (widened(a)?, widened(b)?);
    let (x, y) = (numbers(a, &left)?, numbers(b, &right)?);
    let sides = [(a.value, x), (b.value, y)];
    (is_moderate(x) && (a.value == b.value || is_moderate(y))).or_decline()?;
    Ok(match operator {
        Operator::Add => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            Complex(x.0 + y.0, x.1 + y.1)
        })?,
        Operator::Subtract => combine(kind::COMPLEX, sides, model, |x: Complex, y| {
            Complex(x.0 - y.0, x.1 - y.1)
        })?,
        // Elsewhere R's compiler fuses the steps of a product.
        Operator::Multiply if cfg!(target_arch = "x86_64") => combine(
            kind::COMPLEX,
            sides,
            model,
            |Complex(a, b), Complex(c, d)| Complex(a * c - b * d, a * d + b * c),
        )?,
        Operator::Divide => map(Function::Quotient, [x, y], model.length)?,
        _ => None.or_decline()?,
    })
}

/// A function of one number, for each element.
pub fn apply_function(function: Function, z: View) -> Try<Sexp> {
    let numbers = numbers(z, &[])?;
    map(function, [numbers, numbers], z.length)
}

fn map(function: Function, [x, y]: [&[Complex]; 2], length: usize) -> Try<Sexp> {
    let heap = &world().heap;
    let is_known = function.is_like_rs()?;
    heap.notice_collection()?;
    is_known.or_decline()?;
    let result = heap.vector(kind::COMPLEX, length)?;
    let pairs = x.iter().cycle().zip(y.iter().cycle());
    for (place, (&z, &w)) in result.slice_mut().iter_mut().zip(pairs) {
        *place = function.apply(z, w).or_decline()?;
    }
    Ok(result)
}

/// `==`, or else `!=`.
pub fn equal(wants_equal: bool, a: View, b: View, model: View) -> Try<Sexp> {
    let (left, right) = (widened(a)?, widened(b)?);
    let (x, y) = (numbers(a, &left)?, numbers(b, &right)?);
    (is_moderate(x) && is_moderate(y)).or_decline()?;
    let mask = world().heap.vector(kind::LOGICAL, model.length)?;
    pairwise(mask.slice_mut(), x, y, |x, y| {
        i32::from((x == y) == wants_equal)
    });
    Ok(mask)
}

/// It is empty for a complex operand. R is as quick with a long one.
fn widened(x: View) -> Try<Widened> {
    const LONGEST: usize = 256;
    match x.kind {
        kind::COMPLEX => Ok(Widened::new()),
        _ if x.is_numeric() && x.length <= LONGEST => {
            Ok((0..x.length).map(|at| Complex(x.double(at), 0.0)).collect())
        }
        _ => None.or_decline(),
    }
}

fn numbers(x: View, widened: &[Complex]) -> Try<&[Complex]> {
    match x.value.of_kind(kind::COMPLEX) {
        Some(own) => own.is_plain_vector().then(|| own.slice()).or_decline(),
        None => Ok(widened),
    }
}

fn is_moderate(numbers: &[Complex]) -> bool {
    let is_odd = |part: f64| part.is_nan() | (part.abs() >= MODERATE);
    !bulk::any(numbers, |z| is_odd(z.0) | is_odd(z.1))
}
