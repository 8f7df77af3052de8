//! Operators on whole vectors. As in R, the result takes the place of an operand that nothing holds.

use bulk::with_wide_registers;
use rir::{Binary, Relation};

use super::broadcast::{pairwise, update};
use super::inheritance::{Heir, Shape};
use super::operators::{Operator, double_result};
use super::primitives::{OrDecline, Try, View};
use super::value::{Value, tag};
use super::{complex, masks, world};
use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind, layout};

/// R polls for interrupts in a longer one.
const LONGEST: usize = 1 << 20;

/// A double with at most a name, such as an element of a named vector, and the object if it has one.
#[inline(always)]
fn element(x: Value) -> Option<(f64, Option<Sexp>)> {
    let Some(object) = x.as_object() else {
        return (x.tag() == tag::DOUBLE).then(|| (x.as_f64(), None));
    };
    let is_single = object.header() & (layout::KIND | layout::ALTREP) == kind::DOUBLE.into()
        && object.length() == 1;
    (is_single && Shape::of(x)? == Shape::Names).then(|| (object.element(0), Some(object)))
}

#[inline(always)]
fn on_elements(operator: Operator, a: Value, b: Value) -> Option<Attempt<Value>> {
    let ((x, left), (y, right)) = (element(a)?, element(b)?);
    let is_usual = !matches!(operator, Operator::Other(_))
        || operator == Operator::Other(Binary::Power) && y == 2.0;
    let (model, number) = (
        left.or(right).filter(|_| is_usual)?,
        double_result(operator, x, y)?,
    );
    let result = || {
        let heap = &world().heap;
        if model.references() == 0 {
            return Ok(model);
        }
        let result = heap.vector(kind::DOUBLE, 1)?;
        heap.append_attribute(result, ffi::R_NamesSymbol, model.attributes().car())
            .map(|()| result)
    };
    (!number.is_nan()).then(|| {
        result()
            .inspect(|result| result.set_element(0, number))
            .map(Value::object)
    })
}

/// Any operator on values that have no method for it.
pub fn apply(operator: Operator, a: Value, b: Value) -> Try<Value> {
    if let Some(result) = on_elements(operator, a, b) {
        return Ok(result?);
    }
    let (a, b) = View::of(a).zip(View::of(b)).or_decline()?;
    let heir = Heir::of(a, b).or_decline()?;
    let is_test = matches!(
        operator,
        Operator::Compare(_) | Operator::Other(Binary::And | Binary::Or)
    );
    let gives_doubles = matches!(operator, Operator::Divide | Operator::Other(Binary::Power))
        || a.kind == kind::DOUBLE
        || b.kind == kind::DOUBLE;
    (is_test || heir.has_known_order([a, b], gives_doubles)).or_decline()?;
    let model = heir.model;
    let result = match operator {
        Operator::Compare(relation @ (Relation::Eq | Relation::Ne))
            if a.kind == kind::COMPLEX || b.kind == kind::COMPLEX =>
        {
            complex::equal(relation == Relation::Eq, a, b, model)?
        }
        Operator::Compare(relation) => masks::compare(relation, a, b)?.or_decline()?,
        Operator::Other(connective @ (Binary::And | Binary::Or)) => {
            masks::connect(connective == Binary::And, a, b)?.or_decline()?
        }
        Operator::Other(Binary::Colon | Binary::LogBase) => None.or_decline()?,
        _ if model.length > LONGEST => None.or_decline()?,
        _ if a.kind == kind::COMPLEX || b.kind == kind::COMPLEX => {
            complex::apply(operator, a, b, model)?
        }
        _ if !a.is_numeric() || !b.is_numeric() => None.or_decline()?,
        _ if gives_doubles => on_doubles(operator, a, b, model)?,
        _ => on_integers(operator, a.written_out()?, b.written_out()?, model.length)?,
    };
    Ok(match is_test {
        true => heir.of_test(result)?,
        false => heir.of_arithmetic(result)?,
    })
}

/// Doubles hold each result exactly, unless it overflows.
fn on_integers(operator: Operator, a: View, b: View, length: usize) -> Try<Sexp> {
    #[inline(always)]
    fn each(out: &mut [i32], [a, b]: [&[i32]; 2], compute: impl Fn(f64, f64) -> f64) -> bool {
        with_wide_registers(
            out.len(),
            #[inline(always)]
            move || {
                let mut overflows = 0;
                pairwise(out, a, b, |x, y| {
                    let is_missing = (x == NA_INTEGER) | (y == NA_INTEGER);
                    let (result, fits) = bulk::truncate(compute(x.into(), y.into()));
                    overflows |= u32::from(!fits & !is_missing);
                    if is_missing { NA_INTEGER } else { result }
                });
                overflows == 0
            },
        )
    }

    let (a, b) = a.elements().zip(b.elements()).or_decline()?;
    let result = world().heap.vector(kind::INTEGER, length)?;
    let (out, sides) = (result.slice_mut(), [a, b]);
    let is_known = match operator {
        Operator::Add => each(out, sides, |x, y| x + y),
        Operator::Subtract => each(out, sides, |x, y| x - y),
        Operator::Multiply => each(out, sides, |x, y| x * y),
        Operator::Other(Binary::Modulo) => each(out, sides, |x, y| x - (x / y).floor() * y),
        _ => each(out, sides, |x, y| (x / y).floor()),
    };
    is_known.then_some(result).or_decline()
}

/// Integers become doubles, unless one is missing: R has more than one way with those.
#[inline(always)]
fn widened(x: View) -> Try<View> {
    if x.kind == kind::DOUBLE {
        return Ok(x);
    }
    (!x.has_missing()).or_decline()?;
    let doubles = match x.length {
        1 => Value::double(x.double(0)),
        _ => Value::object(x.to_doubles()?),
    };
    View::of(doubles).or_decline()
}

/// Whether it is a whole number whose quotients doubles round down rightly. R has its own way with -0.
#[inline(always)]
fn is_exact(x: f64) -> bool {
    (x.abs() < (1u64 << 50) as f64) & (x.floor() == x) & (x.to_bits() != (-0f64).to_bits())
}

fn on_doubles(operator: Operator, a: View, b: View, model: View) -> Try<Sexp> {
    let (a, b) = (widened(a)?, widened(b)?);
    let (x, y) = a.elements::<f64>().zip(b.elements::<f64>()).or_decline()?;
    // Which of two missing values R gives depends on its compiler.
    let has_nan = |side: &[f64]| bulk::any(side, f64::is_nan);
    let (shorter, longer) = if x.len() < y.len() { (x, y) } else { (y, x) };
    (!has_nan(shorter) || !has_nan(longer)).or_decline()?;
    let sides = [(a.value, x), (b.value, y)];
    Ok(match operator {
        Operator::Add => combine(kind::DOUBLE, sides, model, |x, y| x + y)?,
        Operator::Subtract => combine(kind::DOUBLE, sides, model, |x, y| x - y)?,
        Operator::Multiply => combine(kind::DOUBLE, sides, model, |x, y| x * y)?,
        Operator::Divide => combine(kind::DOUBLE, sides, model, |x, y| x / y)?,
        // R has more than one way to raise a vector to any other power.
        Operator::Other(Binary::Power) => {
            (y == [2.0]).or_decline()?;
            combine(kind::DOUBLE, sides, model, |x, _| x * x)?
        }
        _ if matches!(*y, [divisor] if is_exact(divisor) && divisor > 0.0) => {
            let (result, y) = (world().heap.vector(kind::DOUBLE, x.len())?, y[0]);
            let out = result.slice_mut();
            match operator {
                Operator::Other(Binary::Quotient) => {
                    bulk::map(out, x, |x| ((x / y).floor(), is_exact(x)))
                }
                _ => bulk::map(out, x, |x| (x - (x / y).floor() * y, is_exact(x))),
            }
            .then_some(result)
            .or_decline()?
        }
        _ => {
            let (result, mut is_known) = (world().heap.vector(kind::DOUBLE, model.length)?, true);
            pairwise(result.slice_mut(), x, y, |x, y| {
                let element = double_result(operator, x, y);
                is_known &= element.is_some();
                element.unwrap_or_default()
            });
            is_known.then_some(result).or_decline()?
        }
    })
}

/// Each side is an operand and its elements.
#[inline(always)]
pub fn combine<T: crate::r::Number>(
    kind: u32,
    [(a, x), (b, y)]: [(Value, &[T]); 2],
    model: View,
    compute: impl Fn(T, T) -> T,
) -> Attempt<Sexp> {
    let spare = |own: Value| {
        own.of_kind(kind).filter(|object| {
            object.references() == 0
                && object.is_plain_vector()
                && object.length() == model.length
                && a != b
                && (own == model.value || !own.has_attributes())
        })
    };
    let (left, right) = (spare(a), spare(b));
    let result = right
        .or(left)
        .map_or_else(|| world().heap.vector(kind, model.length), Ok)?;
    with_wide_registers(
        model.length,
        #[inline(always)]
        || match (left, right) {
            (_, Some(_)) => update(result.slice_mut(), x, |y, x| compute(x, y)),
            (Some(_), _) => update(result.slice_mut(), y, compute),
            _ => pairwise(result.slice_mut(), x, y, compute),
        },
    );
    Ok(result)
}
