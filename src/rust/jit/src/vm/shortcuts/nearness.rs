//! Shortcuts for `all.equal()` and `isSymmetric()`. They answer only TRUE, and only where each pair of numbers
//! is so near that the rounding of R's sums cannot matter.

use super::generics::Generics;
use super::{Call, OrDecline, Try};
use crate::r::{Sexp, ffi, kind};
use crate::vm::primitives::View;
use crate::vm::value::Value;

/// R polls for interrupts in a longer one.
const LONGEST: usize = 1 << 18;

static COMPARING: Generics = Generics::new(&[
    ("all.equal t", "matrix array integer double numeric default"),
    ("unique", "integer numeric default"),
]);

/// Numbers with no attribute but dimensions, and those.
fn numbers(x: Value) -> Try<(View, &'static [i32])> {
    let is_known = |x: &View| matches!(x.kind, kind::INTEGER | kind::DOUBLE) && x.length <= LONGEST;
    let view = View::of(x).filter(is_known).or_decline()?;
    let mut attributes = x.as_object().map_or(Sexp::null(), Sexp::attributes).cells();
    let is_bare = |cell: &Sexp| cell.tag() == ffi::R_DimSymbol && cell.car().attributes().is_null();
    attributes
        .clone()
        .all(|cell| is_bare(&cell) && cell.car().is_plain_vector())
        .or_decline()?;
    Ok((
        view,
        attributes.next().map_or(&[], |cell| cell.car().slice()),
    ))
}

fn tolerance(given: Option<Value>, default: f64) -> Try<f64> {
    let is_plain = |value: &Value| value.kind() == kind::DOUBLE && !value.has_attributes();
    let number = given.map_or(Some(default), |value| {
        Some(value).filter(is_plain)?.as_number()
    });
    number
        .filter(|number| (0.0..1.0).contains(number))
        .or_decline()
}

fn are_near(a: f64, b: f64, tolerance: f64) -> bool {
    let least = a.abs().min(b.abs());
    a == b || (1e-200..1e200).contains(&least) && (a - b).abs() < least * tolerance / 2.0
}

/// `all.equal.numeric()`.
pub fn all_equal(call: &mut Call) -> Try<Value> {
    call.takes_only(2, &[2])?;
    let given = call.has(2)?.then(|| call.force(2)).transpose()?;
    let tolerance = tolerance(given, f64::EPSILON.sqrt())?;
    let ((a, extents), (b, others)) = (numbers(call.foresee(0)?)?, numbers(call.foresee(1)?)?);
    call.rule_out_methods(&COMPARING)?;
    let is_near = |at| are_near(a.double(at), b.double(at), tolerance);
    (a.length == b.length && extents == others && (0..a.length).all(is_near)).or_decline()?;
    Ok(Value::logical(true))
}

/// `isSymmetric.matrix()`.
pub fn is_symmetric(call: &mut Call) -> Try<Value> {
    let (x, extents) = numbers(call.foresee(0)?)?;
    let options = call.dots();
    call.takes_only(1 + options.clone().count(), &[1])?;
    let side = match *extents {
        [rows @ (1..), columns] if rows == columns && options.clone().count() <= 1 => rows as usize,
        _ => return None.or_decline(),
    };
    let given = call.has(1)?.then(|| call.foresee(1)).transpose()?;
    let tolerance = tolerance(given, 100.0 * f64::EPSILON)?;
    for (name, option) in options {
        (!name.is_null() && name.print_name().bytes() == b"check.attributes").or_decline()?;
        call.foresee_argument(option)?.as_flag().or_decline()?;
    }
    call.rule_out_methods(&COMPARING)?;
    let is_near = |at| {
        are_near(
            x.double(at),
            x.double(at % side * side + at / side),
            tolerance,
        )
    };
    (0..x.length).all(is_near).or_decline()?;
    Ok(Value::logical(true))
}
