//! Random draws, with parameters for which R's routines do not warn.

use super::View;
use crate::r::generator::distributions::{self, Routine, c};
use crate::r::generator::sampling::{MOST_TO_SAMPLE, Sample};
use crate::r::{self, Attempt, Sexp, kind};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

/// `.Call()` of the routine of one of the `r` functions of stats.
pub fn call(_: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let &[routine, count, ref parameters @ ..] = values else {
        return Ok(false);
    };
    let name = routine
        .as_object()
        .and_then(|routine| world().parts.inert_routines.get(&routine));
    let is_plain = |view: &View| view.is_numeric() && !view.value.has_class();
    let numbers = |value: Option<&Value>| View::of(*value?).filter(is_plain);
    let (Some(name), Some(count), Some(first), Some(second)) = (
        name,
        how_many(count),
        numbers(parameters.first()),
        numbers(parameters.last()),
    ) else {
        return Ok(false);
    };
    let given @ [a, b] = [first.doubles()?, second.doubles()?];
    let all = |values: &[f64], holds: fn(f64) -> bool| {
        !values.is_empty() && values.iter().all(|&x| x.abs() < 1e9 && holds(x))
    };
    let (routine, kind): (Routine, _) = match (name.bytes(), parameters.len(), a, b) {
        (b"C_runif", 2, &[min], &[max]) if all(&[min, max], |_| true) && min <= max => {
            (c::Rf_runif, kind::DOUBLE)
        }
        (b"C_rnorm", 2, ..) if all(a, |_| true) && all(b, |sd| sd >= 0.0) => {
            (c::Rf_rnorm, kind::DOUBLE)
        }
        (b"C_rlnorm", 2, ..) if all(a, |_| true) && all(b, |sd| sd >= 0.0) => {
            (c::Rf_rlnorm, kind::DOUBLE)
        }
        (b"C_rbeta", 2, ..) if all(a, |shape| shape > 0.0) && all(b, |shape| shape > 0.0) => {
            (c::Rf_rbeta, kind::DOUBLE)
        }
        (b"C_rweibull", 2, ..) if all(a, |shape| shape > 0.0) && all(b, |scale| scale > 0.0) => {
            (c::Rf_rweibull, kind::DOUBLE)
        }
        (b"C_rexp", 1, ..) if all(a, |scale| scale > 0.0) => (c::Rf_rexp, kind::DOUBLE),
        (b"C_rgamma", 2, ..) if all(a, |shape| shape > 0.0) && all(b, |scale| scale > 0.0) => {
            (c::Rf_rgamma, kind::DOUBLE)
        }
        (b"C_rbinom", 2, ..)
            if all(a, |size| size >= 0.0 && size.fract() == 0.0)
                && all(b, |probability| (0.0..=1.0).contains(&probability)) =>
        {
            (c::Rf_rbinom, kind::INTEGER)
        }
        (b"C_rpois", 1, ..) if all(a, |mean| mean >= 0.0) => (c::Rf_rpois, kind::INTEGER),
        _ => return Ok(false),
    };
    let drawn = match kind {
        kind::DOUBLE => drawn(kind, count, Value::double, |out| {
            distributions::fill(routine, given, out);
        })?,
        _ => drawn(kind, count, Value::integer, |out| {
            distributions::fill_counts(routine, given, out);
        })?,
    };
    Ok(drawn.map(|drawn| put(to, drawn)).is_some())
}

pub fn sample(values: &[Value]) -> Attempt<Option<Value>> {
    let &[population, size, replaces, weights] = values else {
        return Ok(None);
    };
    let is_usable = |view: &View| view.is_numeric() || view.kind == kind::NULL;
    let (Some(population), Some(size), Some(replaces), Some(weights)) = (
        how_many(population),
        how_many(size),
        replaces.as_flag(),
        View::of(weights).filter(is_usable),
    ) else {
        return Ok(None);
    };
    let weights = weights.is_numeric().then(|| weights.doubles());
    let Some(sample) = Sample::new(population, size, replaces, weights.transpose()?) else {
        return Ok(None);
    };
    drawn(kind::INTEGER, size, Value::integer, |out| {
        sample.draw(out);
        out.iter_mut().for_each(|index| *index += 1);
    })
}

fn how_many(count: Value) -> Option<usize> {
    Some(count.as_whole()? as usize).filter(|count| (1..=MOST_TO_SAMPLE).contains(count))
}

fn drawn<T: r::Number + Default>(
    kind: u32,
    count: usize,
    scalar: fn(T) -> Value,
    fill: impl FnOnce(&mut [T]),
) -> Attempt<Option<Value>> {
    let vector: Option<Sexp> = (count > 1)
        .then(|| world().heap.vector(kind, count))
        .transpose()?;
    if !r::start_drawing()? {
        return Ok(None);
    }
    let mut only = [T::default()];
    fill(vector.map_or(&mut only, Sexp::slice_mut));
    Ok(Some(vector.map_or_else(|| scalar(only[0]), Value::object)))
}
