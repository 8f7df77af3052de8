//! Vectors of random draws. A draw cannot be taken back, so every parameter is checked first.

use std::ops::RangeInclusive;

use super::operand::whole;
use super::sampling::draw;
use super::{Job, Outcome, ensure, require, takes};
use crate::library::distributions::Drawn;
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::generator::distributions::{self, Routine};
use crate::run::Slot;
use crate::types::{Element, Ty};

/// The values of a parameter for which a draw is neither NaN nor too large a count.
struct Domain {
    names: &'static [&'static str],
    is_unbounded_count: bool,
    values: RangeInclusive<f64>,
}

const fn domain(names: &'static [&'static str], values: RangeInclusive<f64>) -> Domain {
    Domain {
        names,
        is_unbounded_count: false,
        values,
    }
}

#[rustfmt::skip]
static DOMAINS: [Domain; 11] = [
    domain(&["min"], -1e100..=1e100),
    domain(&["size"], 0.0..=1e9),
    domain(&["mean", "meanlog", "location", "max"], -1e100..=1e100),
    domain(&["sd", "sdlog"], 0.0..=1e100),
    domain(&["rate", "scale", "shape", "shape1", "shape2"], 1e-100..=1e100),
    domain(&["df", "df1", "df2"], 0.1..=1e100),
    domain(&["lambda"], 0.0..=1e9),
    domain(&["prob"], 0.0..=1.0),
    Domain { is_unbounded_count: true, ..domain(&["size"], 1e-4..=1e4) },
    Domain { is_unbounded_count: true, ..domain(&["mu"], 0.0..=1e3) },
    Domain { is_unbounded_count: true, ..domain(&["prob"], 1e-4..=1.0) },
];

/// The places in [`DOMAINS`] of a parameter that must not exceed the next, and of a whole one.
const LOWER_END: usize = 0;
const TRIALS: usize = 1;

/// `count` draws from a distribution, whose one or two parameters have these names.
pub fn several(
    l: &mut Lifter,
    count: Val,
    generator: unsafe extern "C" fn(),
    parameters: &[(&str, Val)],
    drawn: Drawn,
) -> Lift<Val> {
    let mut operands = vec![count, Val::integer(l.int(generator as usize as i64))];
    let is_unbounded = drawn == Drawn::AnyCount || parameters.iter().any(|named| named.0 == "mu");
    for &(name, value) in parameters.iter().cycle().take(2) {
        let applies = |domain: &Domain| {
            domain.names.contains(&name) && domain.is_unbounded_count == is_unbounded
        };
        let Some(place) = DOMAINS.iter().position(applies) else {
            return unsupported();
        };
        operands.extend([value, Val::integer(l.int(place as i64))]);
    }
    require(operands.iter().all(takes::numbers))?;
    let element = match drawn {
        Drawn::Double => Element::Double,
        _ => Element::Integer,
    };
    draw(l, &operands, Ty::vector(element), fill)
}

fn fill(job: &mut Job) -> Outcome<Slot> {
    let [count, generator, first, first_domain, second, second_domain] = job.operands();
    let count = match count.length() {
        1 => {
            ensure(count.number()? >= 0.0)?;
            whole(f64::from(count.number()? as u32))?
        }
        length => length,
    };
    let (first, second, kind) = (first.doubles()?, second.doubles()?, first_domain.count()?);
    for (values, domain) in [(&first, kind), (&second, second_domain.count()?)] {
        let is_valid = |value| DOMAINS[domain].values.contains(value);
        ensure(!values.is_empty() && values.iter().all(is_valid))?;
    }
    let pairs = first.iter().cycle().zip(second.iter().cycle());
    let mut distinct = pairs.take(count.min(first.len().saturating_mul(second.len())));
    ensure(kind != LOWER_END || distinct.all(|(lower, upper)| lower <= upper))?;
    ensure(kind != TRIALS || first.iter().all(|&trials| whole(trials).is_ok()))?;
    // SAFETY: It is a function of one or two doubles.
    let routine: Routine = unsafe { std::mem::transmute(generator.word() as usize) };
    job.spend(16 * count)?;
    if job.wants(Ty::vector(Element::Double)) {
        let draft = job.draft(Element::Double, count)?;
        distributions::fill(routine, [&first, &second], draft.elements());
        return Ok(draft.plain());
    }
    let draft = job.draft(Element::Integer, count)?;
    distributions::fill_counts(routine, [&first, &second], draft.elements());
    Ok(draft.plain())
}
