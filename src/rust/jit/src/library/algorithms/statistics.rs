//! Moments, quantiles, margins and counts. `src/moments.c` does what R does in long double.

use super::job::{double, integer};
use super::operand::has_nan;
use super::{
    Algorithm, Arguments, Job, Operand, Outcome, calls_within, compute_purely, ensure, matrix_of,
    needed, optional, passed_on, require, takes, vector_of,
};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{self, Sexp};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

#[allow(clashing_extern_declarations)]
pub(super) mod c {
    pub type Running = unsafe extern "C" fn(*const f64, usize, *mut f64);

    unsafe extern "C" {
        pub fn rbc_running_sums(x: *const f64, n: usize, out: *mut f64);
        pub fn rbc_running_products(x: *const f64, n: usize, out: *mut f64);
        pub fn rbc_mean(x: *const f64, n: usize) -> f64;
        pub fn rbc_comoment(x: *const f64, a: f64, y: *const f64, b: f64, n: usize) -> f64;
        pub fn rbc_covariance(x: *const f64, y: *const f64, n: usize) -> f64;
        pub fn rbc_correlation(x: *const f64, y: *const f64, n: usize) -> f64;
        pub fn rbc_weighted_mean(x: *const f64, w: *const f64, n: usize) -> f64;
        pub fn rbc_margin(x: *const f64, n: usize, stride: usize, is_mean: i32, skips: i32) -> f64;
    }
}

/// `var()`, of a vector, of two, or of a matrix's columns.
pub fn var(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    if a.get("y").is_none() && a.at(0)?.shape().rank == 0 {
        return spread(l, a, variance);
    }
    require(a.get("na.rm").is_none())?;
    association(l, a, false)
}

/// `cor()`, or `cov()`, of two vectors or of a matrix's columns.
pub fn association(l: &mut Lifter, a: &Arguments, is_scaled: bool) -> Lift<Val> {
    if a.get("y").is_some() {
        return paired(l, a, if is_scaled { correlation } else { covariance });
    }
    let x = needed(a.get("x"), takes::numeric_matrix)?;
    let operands = [x, l.known_logical(is_scaled)];
    compute_purely(
        l,
        &operands,
        matrix_of(Some(Element::Double), &[x]),
        |job| {
            let [x, is_scaled] = job.operands();
            let ([rows, order], values, is_scaled) = (x.extents()?, x.finite()?, is_scaled.flag()?);
            ensure(rows > 1 && order > 0)?;
            job.spend(values.len() * order)?;
            let starts = values.chunks(rows).map(<[f64]>::as_ptr);
            // SAFETY: Each column has this many elements.
            let columns: Vec<_> = starts
                .map(|x| (x, unsafe { c::rbc_mean(x, rows) }))
                .collect();
            let draft = job.draft(Element::Double, order * order)?;
            let out = draft.elements::<f64>();
            for (i, &(x, x_mean)) in columns.iter().enumerate() {
                for (j, &(y, y_mean)) in columns[..=i].iter().enumerate() {
                    // SAFETY: As above.
                    let moment = unsafe { c::rbc_comoment(x, x_mean, y, y_mean, rows) };
                    (out[i + j * order], out[j + i * order]) = (moment, moment);
                }
            }
            ensure(out.iter().all(|moment| moment.is_finite()))?;
            if is_scaled {
                let spreads: Vec<_> = out.iter().step_by(order + 1).map(|x| x.sqrt()).collect();
                ensure(spreads.iter().all(|&spread| spread > 1e-150))?;
                for (index, moment) in out.iter_mut().enumerate() {
                    let (i, j) = (index % order, index / order);
                    let scaled = (*moment / (spreads[i] * spreads[j])).clamp(-1.0, 1.0);
                    *moment = if i == j { 1.0 } else { scaled };
                }
            }
            job.matrix(draft, [order; 2], [x.labels()?[1]; 2])
        },
    )
}

/// `var()` and `sd()` of one vector.
pub fn spread(l: &mut Lifter, a: &Arguments, algorithm: Algorithm) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_vector)?;
    let operands = [x, optional(a.get("na.rm"), takes::numbers)?];
    compute_purely(l, &operands, Ty::DOUBLE, algorithm)
}

fn variance(job: &mut Job) -> Outcome<Slot> {
    double(variance_of(job)?)
}

pub fn deviation(job: &mut Job) -> Outcome<Slot> {
    double(variance_of(job)?.sqrt())
}

fn variance_of(job: &mut Job) -> Outcome<f64> {
    let [x, skips] = job.operands();
    let mut values = x.doubles()?;
    if skips.flag()? && has_nan(&values) {
        values.to_mut().retain(|value| !value.is_nan());
    }
    ensure(values.len() > 1)?;
    job.spend(values.len())?;
    // SAFETY: It has this many elements.
    Ok(unsafe { c::rbc_covariance(values.as_ptr(), values.as_ptr(), values.len()) })
}

/// A statistic of two vectors, which are the row's first two parameters.
pub fn paired(l: &mut Lifter, a: &Arguments, algorithm: Algorithm) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?];
    require(operands.iter().all(takes::numeric_vector))?;
    compute_purely(l, &operands, Ty::DOUBLE, algorithm)
}

fn covariance(job: &mut Job) -> Outcome<Slot> {
    of_pairs(job, 2, c::rbc_covariance)
}

fn correlation(job: &mut Job) -> Outcome<Slot> {
    of_pairs(job, 2, c::rbc_correlation)
}

pub fn weighted_mean(job: &mut Job) -> Outcome<Slot> {
    let [x, w] = job.operands();
    if w.element() != Element::Double {
        // R would work in integers, which can overflow.
        let total: i64 = w.integers()?.iter().map(|&w| i64::from(w).abs()).sum();
        ensure(x.element() == Element::Double && total <= i32::MAX.into())?;
    }
    of_pairs(job, 1, c::rbc_weighted_mean)
}

fn of_pairs(
    job: &mut Job,
    least: usize,
    statistic: unsafe extern "C" fn(*const f64, *const f64, usize) -> f64,
) -> Outcome<Slot> {
    let [x, y] = job.operands();
    let (x, y) = (x.finite()?, y.finite()?);
    ensure(x.len() == y.len() && x.len() >= least)?;
    job.spend(x.len())?;
    // SAFETY: Both have this many elements.
    double(unsafe { statistic(x.as_ptr(), y.as_ptr(), x.len()) })
}

pub fn median(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands @ [x, _] = to_rank(l, a, &["sort", "mean"])?;
    let ty = match x.ty.element() {
        Some(Element::Double) => Ty::DOUBLE,
        _ => Ty::Any,
    };
    compute_purely(l, &operands, ty, |job| {
        let [x, skips] = job.operands();
        let mut values = sample_of(job, x, skips)?;
        let middle = middle_of(&mut values);
        match x.element() {
            element if element != Element::Double && values.len() % 2 == 1 => {
                Ok(integer(element, middle as i32))
            }
            _ => double(middle),
        }
    })
}

pub fn mad(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands @ [x, _] = to_rank(l, a, &["sort", "mean", "median"])?;
    require(x.ty.element() == Some(Element::Double))?;
    compute_purely(l, &operands, Ty::DOUBLE, |job| {
        let [x, skips] = job.operands();
        let mut values = sample_of(job, x, skips)?;
        let centre = middle_of(&mut values);
        values
            .iter_mut()
            .for_each(|value| *value = (*value - centre).abs());
        double(1.4826 * middle_of(&mut values))
    })
}

pub fn iqr(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands = to_rank(l, a, &["sort", "unique", "quantile", "diff"])?;
    compute_purely(l, &operands, Ty::DOUBLE, |job| {
        let [x, skips] = job.operands();
        let mut values = sample_of(job, x, skips)?;
        double(quantile_of(&mut values, 0.75) - quantile_of(&mut values, 0.25))
    })
}

/// The arguments `x` and `na.rm` of a function that hands its numbers to these generics.
fn to_rank(l: &mut Lifter, a: &Arguments, generics: &[&str]) -> Lift<[Val; 2]> {
    let (x, any_double) = (
        needed(a.get("x"), takes::numeric_vector)?,
        Val::double(l.b.f64(0.0)),
    );
    for generic in generics {
        calls_within(l, generic, x)?;
        calls_within(l, generic, any_double)?;
    }
    Ok([x, optional(a.get("na.rm"), takes::numbers)?])
}

/// The element with this rank, from 0, and the one after it unless `is_alone`.
fn neighbours(values: &mut [f64], rank: usize, is_alone: bool) -> [f64; 2] {
    let (_, &mut low, above) = values.select_nth_unstable_by(rank, f64::total_cmp);
    [
        low,
        if is_alone {
            low
        } else {
            above.iter().copied().fold(f64::MAX, f64::min)
        },
    ]
}

pub fn middle_of(values: &mut [f64]) -> f64 {
    let middle = neighbours(values, (values.len() - 1) / 2, values.len() % 2 == 1);
    // SAFETY: It has two elements.
    unsafe { c::rbc_mean(middle.as_ptr(), 2) }
}

pub fn quantile_of(values: &mut [f64], probability: f64) -> f64 {
    let place = 1.0 + (values.len() - 1) as f64 * probability;
    let share = place - place.floor();
    let [low, high] = neighbours(values, place as usize - 1, share == 0.0);
    if low == high {
        low
    } else {
        (1.0 - share) * low + share * high
    }
}

/// `quantile()` of the default type. Its names are R's work, so they need constant probabilities.
pub fn quantile(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let [x, _] = to_rank(l, a, &["sort", "unique"])?;
    let [probabilities, skips, is_named] = passed_on(l, a, ["probs", "na.rm", "names"])?;
    let probabilities = match probabilities {
        Some(_) => needed(probabilities, takes::numeric_vector)?,
        None => {
            calls_within(l, "seq", Val::double(x.value()))?;
            let quartiles = r::vector(r::kind::DOUBLE, &[0.0, 0.25, 0.5, 0.75, 1.0])?;
            let quartiles = l.top().unit.family.keep(quartiles)?;
            l.constant(quartiles)?
        }
    };
    let names = match is_named.map_or(Some(true), |flag| flag.constant_flag()) {
        Some(false) => Val::null(),
        Some(true) => percentages(l, probabilities)?,
        None => return crate::lift::unsupported(),
    };
    let ty = match probabilities.ty.is_scalar() {
        true => Ty::Scalar {
            element: Element::Double,
            named: names.ty != Ty::Null,
            na: true,
        },
        false => vector_of(Some(Element::Double), names.ty != Ty::Null),
    };
    let operands = [x, probabilities, optional(skips, takes::numbers)?, names];
    compute_purely(l, &operands, ty, |job| {
        let [x, probabilities, skips, names] = job.operands();
        let (mut values, probabilities) = (sample_of(job, x, skips)?, probabilities.doubles()?);
        ensure(probabilities.len() < 100 && probabilities.iter().all(|p| (0.0..=1.0).contains(p)))?;
        ensure(!names.is_given() || super::format::prints_plainly())?;
        let quantiles = probabilities.iter().map(|&p| quantile_of(&mut values, p));
        let draft = job.filled(Element::Double, quantiles)?;
        job.named(draft, names.strings().ok())
    })
}

/// The names of quantiles at whole tenths of a percent.
fn percentages(l: &mut Lifter, probabilities: Val) -> Lift<Val> {
    let constant = probabilities
        .constant()
        .filter(|p| p.kind() == r::kind::DOUBLE);
    let probabilities = constant.map_or(&[][..], Sexp::slice::<f64>);
    require((1..100).contains(&probabilities.len()))?;
    let names = l
        .top()
        .unit
        .family
        .keep(r::allocate(r::kind::STRING, probabilities.len())?)?;
    for (index, &p) in probabilities.iter().enumerate() {
        let name = percentage(p).map_or_else(crate::lift::unsupported, Ok)?;
        names.set_item(index, r::symbol(&name)?.print_name());
    }
    l.constant(names)
}

pub fn percentage(p: f64) -> Option<String> {
    let tenths = (p * 1000.0).round();
    ((p * 1000.0 - tenths).abs() < 1e-9 && p.is_sign_positive() && (tenths > 0.0 || p == 0.0))
        .then(|| format!("{}%", tenths / 10.0))
}

/// Whether there are values, and all are finite. Where a partial sort leaves a negative zero is R's own
/// affair.
pub fn can_rank(values: &[f64]) -> bool {
    let is_plain = |value: &f64| value.abs() < 1e300 && value.to_bits() != (-0.0f64).to_bits();
    !values.is_empty() && values.iter().all(is_plain)
}

fn sample_of(job: &mut Job, x: Operand, skips: Operand) -> Outcome<Vec<f64>> {
    let mut values = x.doubles()?.into_owned();
    if skips.flag()? {
        values.retain(|value| !value.is_nan());
    }
    ensure(can_rank(&values))?;
    job.spend(4 * values.len())?;
    Ok(values)
}

/// `rowSums()` and its kin. The result runs along `axis`.
pub fn margin(l: &mut Lifter, a: &Arguments, axis: i64, is_mean: bool) -> Lift<Val> {
    let x = needed(a.get("x"), |x| {
        takes::numeric_matrix(x) || takes::numbers(x) && takes::bare_array(x)
    })?;
    // So many of the first extents count as rows.
    let dims = a
        .get("dims")
        .map_or(Some(1.0), |dims| dims.constant_number());
    let Some(dims) = (1..x.shape().rank).find(|&count| dims == Some(count.into())) else {
        return unsupported();
    };
    let ty = match [dims, x.shape().rank - dims][axis as usize] {
        rank @ 2.. => Ty::Vector(
            Element::Double,
            Shape {
                rank,
                ..Shape::PLAIN
            },
        ),
        _ => vector_of((!x.shape().labelled).then_some(Element::Double), false),
    };
    let skips = optional(a.get("na.rm"), takes::numbers)?;
    let operands = [
        x,
        skips,
        Val::integer(l.int(axis)),
        l.known_logical(is_mean),
        Val::integer(l.int(dims.into())),
    ];
    compute_purely(l, &operands, ty, |job| {
        let [x, skips, axis, is_mean, dims] = job.operands();
        let (all, axis, values) = (x.all_extents(), axis.count()?, x.doubles()?);
        let sides = <[_; 2]>::from(all.split_at(dims.count()?));
        let extents = sides.map(|side| side.iter().product::<usize>());
        let (is_mean, skips) = (is_mean.flag()?.into(), skips.flag()?.into());
        let strides = [1, extents[0]];
        ensure(!values.is_empty())?;
        job.spend(values.len())?;
        let totals = (0..extents[axis]).map(|index| {
            let (first, other) = (values[index * strides[axis]..].as_ptr(), 1 - axis);
            // SAFETY: The row or column is within the matrix.
            unsafe { c::rbc_margin(first, extents[other], strides[other], is_mean, skips) }
        });
        let draft = job.filled(Element::Double, totals)?;
        ensure(!has_nan(draft.elements()))?;
        match (all.len(), sides[axis]) {
            (2, _) => {
                let names = x.labels()?[axis];
                job.named(draft, (!names.is_null()).then(|| names.items()))
            }
            (_, [_]) => Ok(draft.plain()),
            (_, side) => job.shaped(draft, side),
        }
    })
}

pub fn tabulate(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands = [
        needed(a.get("bin"), takes::numbers)?,
        optional(a.get("nbins"), takes::numbers)?,
    ];
    compute_purely(l, &operands, Ty::vector(Element::Integer), |job| {
        let [bins, count] = job.operands();
        let bins = match bins.element() {
            Element::Double => {
                ensure(bins.stored::<f64>().iter().all(|bin| bin.abs() < 2e9))?;
                bins.stored::<f64>().iter().map(|&bin| bin as i32).collect()
            }
            element => {
                ensure(element == Element::Integer)?;
                bins.integers()?
            }
        };
        let count = match count.is_given() {
            true => count.count()?,
            false => bins.iter().copied().fold(1, i32::max) as usize,
        };
        job.spend(bins.len())?;
        let draft = job.filled(Element::Integer, std::iter::repeat_n(0i32, count))?;
        let counts = draft.elements::<i32>();
        for &bin in bins.iter().filter(|&&bin| bin > 0 && bin as usize <= count) {
            counts[bin as usize - 1] += 1;
        }
        Ok(draft.plain())
    })
}
