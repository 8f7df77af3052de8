//! Running totals and extremes, and differences.

use super::operand::has_nan;
use super::statistics::c;
use super::{
    Algorithm, Arguments, Job, Outcome, compute_purely, ensure, needed, optional, passed_on, takes,
    vector_of,
};
use crate::lift::{Lift, Lifter, Val};
use crate::run::Slot;
use crate::types::{Element, Ty};

/// `cumsum()` and its kin, whose result is at least as wide as `least`.
pub fn cumulative(
    l: &mut Lifter,
    a: &Arguments,
    least: Element,
    algorithm: Algorithm,
) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numbers)?;
    compute_purely(l, &[x], widened(x, least), algorithm)
}

fn widened(x: Val, least: Element) -> Ty {
    let element = x.ty.element().map(|element| element.max(least));
    vector_of(element, x.shape().has_names())
}

pub fn sums(job: &mut Job) -> Outcome<Slot> {
    match job.operands() {
        [x] if x.element() == Element::Double => in_long_double(job, c::rbc_running_sums),
        _ => of_integers(job, |sum, x| sum + x),
    }
}

pub fn products(job: &mut Job) -> Outcome<Slot> {
    in_long_double(job, c::rbc_running_products)
}

pub fn maxima(job: &mut Job) -> Outcome<Slot> {
    extremes(job, |best, x| best > x)
}

pub fn minima(job: &mut Job) -> Outcome<Slot> {
    extremes(job, |best, x| best < x)
}

fn in_long_double(job: &mut Job, run: c::Running) -> Outcome<Slot> {
    let [x] = job.operands();
    let (values, draft) = (x.doubles()?, job.draft(Element::Double, x.length())?);
    // Long double takes a hundred times as long over a NaN.
    ensure(!has_nan(&values))?;
    let results = draft.elements::<f64>();
    // SAFETY: Both have this many elements.
    unsafe { run(values.as_ptr(), values.len(), results.as_mut_ptr()) };
    ensure(!results.last().is_some_and(|last| last.is_nan()))?;
    job.named(draft, x.names())
}

fn of_integers(job: &mut Job, step: impl Fn(i64, i64) -> i64) -> Outcome<Slot> {
    let [x] = job.operands();
    let (values, draft) = (
        x.known_integers()?,
        job.draft(Element::Integer, x.length())?,
    );
    let mut so_far = None;
    for (place, &value) in draft.elements().iter_mut().zip(values.iter()) {
        let next = so_far.map_or(value.into(), |so_far| step(so_far, value.into()));
        ensure(next.abs() <= i32::MAX.into())?;
        (*place, so_far) = (next as i32, Some(next));
    }
    job.named(draft, x.names())
}

/// A tie goes to the later element, which shows in the sign of a zero.
fn extremes(job: &mut Job, beats: impl Fn(f64, f64) -> bool) -> Outcome<Slot> {
    let [x] = job.operands();
    if x.element() != Element::Double {
        return of_integers(job, |a, b| if beats(a as f64, b as f64) { a } else { b });
    }
    let (values, mut best) = (x.stored::<f64>(), f64::NAN);
    ensure(!has_nan(values))?;
    let results = values.iter().map(|&value| {
        best = if beats(best, value) { best } else { value };
        best
    });
    let draft = job.filled(Element::Double, results)?;
    job.named(draft, x.names())
}

pub fn diff(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, [lag]) = (
        needed(a.get("x"), takes::numeric_vector)?,
        passed_on(l, a, ["lag"])?,
    );
    let operands = [x, optional(lag, takes::numbers)?];
    compute_purely(l, &operands, widened(x, Element::Integer), |job| {
        let [x, lag] = job.operands();
        let lag = lag.count_or(1)?;
        ensure(0 < lag && lag < x.length())?;
        let draft = if x.element() == Element::Double {
            let values = x.stored::<f64>();
            let pairs = values[lag..].iter().zip(values);
            job.filled(
                Element::Double,
                pairs.map(|(later, earlier)| later - earlier),
            )?
        } else {
            let values = x.known_integers()?;
            let pairs = values[lag..].iter().zip(values.iter());
            ensure(
                pairs
                    .clone()
                    .all(|(&a, &b)| a.abs_diff(b) <= i32::MAX as u32),
            )?;
            job.filled(
                Element::Integer,
                pairs.map(|(later, earlier)| later - earlier),
            )?
        };
        job.named(draft, x.names().map(|names| &names[lag..]))
    })
}
