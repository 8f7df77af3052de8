//! Shortcuts for the summaries of stats, which share their arithmetic with machine code.

use super::generics::Generics;
use super::vectors::doubles;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::library::{can_rank, middle_of, percentage, quantile_of};
use crate::r::{ffi, kind};
use crate::vm::primitives::View;
use crate::vm::primitives::writing::{prints_plainly, written};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::world;

/// R polls for interrupts in a longer one.
const LONGEST: usize = 1 << 18;

static RANKING: Generics =
    Generics::new(&[("sort mean unique seq", "integer double numeric default")]);

fn numbers(x: Value, skips_missing: bool) -> Try<Vec<f64>> {
    let is_known =
        |view: &View| matches!(view.kind, kind::INTEGER | kind::DOUBLE) && view.length <= LONGEST;
    let x = View::of(x)
        .filter(is_known)
        .filter(|_| has_only_names(x))
        .or_decline()?;
    let kept = x
        .doubles()?
        .iter()
        .copied()
        .filter(|x| !(skips_missing && x.is_nan()));
    let kept: Vec<_> = kept.collect();
    can_rank(&kept).then_some(kept).or_decline()
}

fn flag(call: &mut Call, parameter: usize) -> Try<bool> {
    call.foresee(parameter)?.as_flag().or_decline()
}

pub fn median(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?;
    let mut values = numbers(x, flag(call, 1)?)?;
    call.rule_out_methods(&RANKING)?;
    let middle = middle_of(&mut values);
    Ok(match x.kind() == kind::INTEGER && values.len() % 2 == 1 {
        true => Value::integer(middle as i32),
        false => Value::double(middle),
    })
}

/// For the default type.
pub fn quantile(call: &mut Call) -> Try<Value> {
    let given = [call.has(1)?, call.has(2)?, call.has(3)?];
    (call.frame.arguments.count == 1 + given.into_iter().filter(|&has| has).count())
        .or_decline()?;
    let x = call.foresee(0)?;
    let mut values = numbers(x, flag(call, 2)?)?;
    let probabilities = match given[0] {
        true => numbers(call.force(1)?, false)?,
        false => vec![0.0, 0.25, 0.5, 0.75, 1.0],
    };
    (probabilities.len() < 100 && probabilities.iter().all(|p| (0.0..=1.0).contains(p)))
        .or_decline()?;
    let is_named = flag(call, 3)?;
    (if is_named {
        prints_plainly()
    } else {
        !x.has_attributes()
    })
    .or_decline()?;
    call.rule_out_methods(&RANKING)?;
    let quantiles: Vec<_> = probabilities
        .iter()
        .map(|&p| quantile_of(&mut values, p))
        .collect();
    let (heap, result) = (&world().heap, doubles(quantiles.len(), |at| quantiles[at])?);
    if !is_named {
        return Ok(result);
    }
    let names = written(quantiles.len(), |at, text| {
        text.extend_from_slice(percentage(probabilities[at]).or_decline()?.as_bytes());
        Ok(())
    })?;
    let result = heap.boxed(result)?;
    heap.append_attribute(result, ffi::R_NamesSymbol, heap.boxed(names)?)?;
    Ok(Value::object(result))
}

fn of_pairs(
    x: &[f64],
    y: &[f64],
    statistic: unsafe extern "C" fn(*const f64, *const f64, usize) -> f64,
) -> Try<f64> {
    (x.len() == y.len() && x.len() > 1).or_decline()?;
    // SAFETY: Both have this many elements.
    Some(unsafe { statistic(x.as_ptr(), y.as_ptr(), x.len()) })
        .filter(|x| x.is_finite())
        .or_decline()
}

fn variance_of(x: Value, skips_missing: bool) -> Try<f64> {
    let x = numbers(x, skips_missing)?;
    of_pairs(&x, &x, ffi::rbc_covariance)
}

pub fn variance(call: &mut Call) -> Try<Value> {
    (!call.has(1)? && !call.has(3)?).or_decline()?;
    let skips_missing = flag(call, 2)?;
    variance_of(call.force_in(words().is_data_frame, 0)?, skips_missing).map(Value::double)
}

pub fn deviation(call: &mut Call) -> Try<Value> {
    let skips_missing = flag(call, 1)?;
    Ok(Value::double(
        variance_of(call.foresee(0)?, skips_missing)?.sqrt(),
    ))
}

pub fn correlation(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 2).or_decline()?;
    let (y, x) = (
        numbers(call.foresee(1)?, false)?,
        numbers(call.foresee(0)?, false)?,
    );
    of_pairs(&x, &y, ffi::rbc_correlation).map(Value::double)
}
