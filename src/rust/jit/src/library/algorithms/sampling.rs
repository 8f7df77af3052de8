//! `sample()` and its kin. Nothing here declines once it has drawn.

use native::{BinaryOp, Condition, Effect, Type};

use super::job::integer;
use super::{
    Algorithm, Arguments, Job, Operand, Outcome, compute, ensure, needed, optional, part_of,
    require, takes,
};
use crate::library::distributions::start_drawing;
use crate::lift::{Lift, Lifter, Val};
use crate::r::{self, Sexp};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

unsafe extern "C" {
    safe fn unif_rand() -> f64;
    safe fn R_unif_index(count: f64) -> f64;
    safe fn R_sample_kind() -> i32;
    fn Rf_rmultinom(size: i32, probabilities: *const f64, count: i32, out: *mut i32);
}

/// What [`R_sample_kind`] gives unless the user has asked for the sampler of R before 3.6.
const REJECTION: i32 = 1;
/// Past this many to choose from, R takes another route.
const MOST_TO_SAMPLE: usize = 10_000_000;
/// R uses Walker's alias method once more than this many outcomes are at all likely.
const MOST_TO_SEARCH: usize = 200;

/// [`compute`] for an algorithm that draws. Its result's type must be known beforehand.
pub(super) fn draw(l: &mut Lifter, operands: &[Val], ty: Ty, algorithm: Algorithm) -> Lift<Val> {
    require(ty != Ty::Any)?;
    start_drawing(l)?;
    let result = compute(l, operands, ty, algorithm)?;
    l.side_effect(None);
    Ok(result)
}

/// `sample()`. Without `may_be_vector`, `sample.int()`.
pub fn sample(l: &mut Lifter, a: &Arguments, may_be_vector: bool) -> Lift<Val> {
    let x = needed(a.at(0).ok(), takes::vector)?;
    let is_count = x.ty.is_scalar();
    require(if is_count {
        x.ty.is_number()
    } else {
        may_be_vector
    })?;
    let [size, replace] = ["size", "replace"].map(|name| optional(a.get(name), takes::numbers));
    let weights = optional(a.get("prob"), |prob| {
        takes::numbers(prob) || takes::null(prob)
    })?;
    let operands @ [_, size, replace, _] = [x, size?, replace?, weights];
    let is_atomic = !matches!(x.ty.element(), Some(Element::List | Element::Complex));
    if size.constant_number() != Some(1.0) || !is_atomic || x.shape().labelled {
        return match is_count {
            true => draw(l, &operands, Ty::vector(Element::Integer), of_count),
            false => draw(l, &operands, part_of(x), of_vector),
        };
    }
    let count = match l.length(&x).filter(|_| !is_count) {
        Some(length) => {
            // A single number would stand for a range.
            let is_several = l.is(length, Condition::Gt, x.ty.is_numeric().into());
            l.guard(is_several)?;
            Val::integer(length)
        }
        None => x,
    };
    let is_simple = takes::null(&replace) || replace.constant_flag().is_some();
    let position = match takes::null(&weights) && is_simple {
        true => one_of(l, count)?,
        false => draw(l, &[count, size, replace, weights], Ty::INTEGER, of_count)?.value(),
    };
    let index = l.with(position, BinaryOp::Sub, 1);
    Ok(if is_count {
        Val::integer(position)
    } else {
        l.element(&x, index)
    })
}

/// A random position from 1 to `count`.
fn one_of(l: &mut Lifter, count: Val) -> Lift<native::Value> {
    extern "C" fn draw_one(count: usize) -> usize {
        Indices::new().below(count) + 1
    }

    let whole = l.as_count(count)?;
    if l.b.type_of(count.value()) == Type::F64 {
        let is_whole = l.is_whole(count.value());
        l.guard(is_whole)?;
    }
    let last = l.with(whole, BinaryOp::Sub, 1);
    let is_usual = l.is(last, Condition::Below, MOST_TO_SAMPLE as i64);
    l.guard(is_usual)?;
    start_drawing(l)?;
    let position = l.call_plain(draw_one as _, Type::I64, Effect::Private, &[whole]);
    l.side_effect(None);
    Ok(position)
}

fn of_count(job: &mut Job) -> Outcome<Slot> {
    let [count] = job.operands();
    positions(job, count.count()?)
}

fn positions(job: &mut Job, count: usize) -> Outcome<Slot> {
    let mut plan = Plan::new(job, count)?;
    if job.wants(Ty::INTEGER) {
        let mut index = [0];
        plan.draw(&mut index);
        return Ok(integer(Element::Integer, index[0] + 1));
    }
    let draft = job.draft(Element::Integer, plan.size)?;
    plan.draw(draft.elements());
    draft
        .elements::<i32>()
        .iter_mut()
        .for_each(|index| *index += 1);
    Ok(draft.plain())
}

fn of_vector(job: &mut Job) -> Outcome<Slot> {
    let [x] = job.operands();
    if x.length() == 1 && matches!(x.element(), Element::Integer | Element::Double) {
        ensure(job.wants(Ty::vector(Element::Integer)))?;
        return positions(job, x.count()?);
    }
    let mut plan = Plan::new(job, x.length())?;
    let mut indices = vec![0; plan.size];
    plan.draw(&mut indices);
    job.pick(x, plan.size, indices.iter().map(|&index| index as usize))
}

/// A request for a sample that R would accept.
struct Plan {
    count: usize,
    size: usize,
    replaces: bool,
    probabilities: Option<Vec<f64>>,
}

impl Plan {
    fn new(job: &mut Job, count: usize) -> Outcome<Self> {
        let [_, size, replaces, weights] = job.operands();
        let (size, replaces) = (size.count_or(count)?, replaces.flag()?);
        ensure((1..=MOST_TO_SAMPLE).contains(&count) && size <= MOST_TO_SAMPLE)?;
        ensure(replaces || size <= count)?;
        let probabilities = weights
            .is_given()
            .then(|| normalised(weights))
            .transpose()?;
        if let Some(probabilities) = &probabilities {
            let possible = weights
                .doubles()?
                .iter()
                .filter(|&&weight| weight > 0.0)
                .count();
            ensure(probabilities.len() == count && (replaces || size <= possible))?;
            job.spend(8 * count)?;
            // Without replacement, each draw goes through the outcomes that are left.
            job.spend(if replaces { 0 } else { size * count / 4 })?;
        }
        job.spend(8 * size)?;
        job.commit();
        Ok(Self {
            count,
            size,
            replaces,
            probabilities,
        })
    }

    /// Fills `out` with indices from 0.
    fn draw(&mut self, out: &mut [i32]) {
        let (count, indices) = (self.count, Indices::new());
        let Some(p) = &mut self.probabilities else {
            return match self.replaces {
                true => out.fill_with(|| indices.below(count) as i32),
                false => shuffle(count, indices, out),
            };
        };
        let likely = || p.iter().filter(|&&p| count as f64 * p > 0.1).count();
        if self.replaces && count > MOST_TO_SEARCH && likely() > MOST_TO_SEARCH {
            return by_alias(p, indices, out);
        }
        r::draw_by_weight(p, self.replaces, out);
    }
}

fn normalised(weights: Operand) -> Outcome<Vec<f64>> {
    let mut weights = weights.finite()?.to_vec();
    ensure(r::normalise(&mut weights))?;
    Ok(weights)
}

/// Draws without replacement: the last index that is left moves into the place of each one taken.
fn shuffle(count: usize, indices: Indices, out: &mut [i32]) {
    let places = (1..=count)
        .rev()
        .map(|left| (indices.below(left), left - 1));
    if out.len().pow(2) > count {
        let mut pool: Vec<_> = (0..count as i32).collect();
        for (taken, (place, _)) in out.iter_mut().zip(places) {
            *taken = pool.swap_remove(place);
        }
        return;
    }
    // For a few out of many, only the moves are written down.
    let mut moves: Vec<(usize, usize)> = Vec::with_capacity(out.len());
    for (taken, (place, last)) in out.iter_mut().zip(places) {
        let at = |place| moves.iter().rfind(|m| m.0 == place).map_or(place, |m| m.1);
        *taken = at(place) as i32;
        moves.push((place, at(last)));
    }
}

/// Walker's method, with the table built in R's order.
fn by_alias(probabilities: &[f64], indices: Indices, out: &mut [i32]) {
    let count = probabilities.len();
    let mut shares: Vec<_> = probabilities.iter().map(|p| p * count as f64).collect();
    let (mut queue, large): (Vec<_>, Vec<_>) = (0..count).partition(|&index| shares[index] < 1.0);
    let (mut donor, mut aliases) = (queue.len(), (0..count).collect::<Vec<_>>());
    queue.extend(large.iter().rev());
    for &small in queue[..count - 1].iter().filter(|_| large.len() < count) {
        let Some(&giver) = queue.get(donor) else {
            break;
        };
        aliases[small] = giver;
        shares[giver] += shares[small] - 1.0;
        donor += usize::from(shares[giver] < 1.0);
    }
    out.fill_with(|| {
        let (cell, point) = if indices.rejects {
            let cell = indices.below(count);
            (cell, cell as f64 + unif_rand())
        } else {
            let point = unif_rand() * count as f64;
            (point as usize, point)
        };
        (if point < shares[cell] + cell as f64 {
            cell
        } else {
            aliases[cell]
        }) as i32
    });
}

/// R's way of drawing an index, without the logarithm that it takes each time.
#[derive(Clone, Copy)]
struct Indices {
    rejects: bool,
}

impl Indices {
    fn new() -> Self {
        Self {
            rejects: R_sample_kind() == REJECTION,
        }
    }

    #[inline]
    fn below(self, count: usize) -> usize {
        if !self.rejects {
            return R_unif_index(count as f64) as usize;
        }
        let span = count.next_power_of_two();
        loop {
            let sixteen_more =
                |bits: usize, _| bits << 16 | (unif_rand() * 65536.0) as i32 as usize;
            let index = (0..span.ilog2() / 16 + 1).fold(0, sixteen_more) & (span - 1);
            if index < count {
                return index;
            }
        }
    }
}

pub fn rmultinom(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands @ [_, _, weights] = [a.at(0)?, a.at(1)?, a.at(2)?];
    require(operands.iter().all(takes::numbers) && weights.name().is_none())?;
    let shape = Shape {
        rank: 2,
        ..Shape::named(weights.shape().has_names())
    };
    draw(l, &operands, Ty::Vector(Element::Integer, shape), |job| {
        let [draws, size, weights] = job.operands();
        let (draws, size, p) = (draws.count()?, size.count()?, normalised(weights)?);
        let names = weights
            .names()
            .map_or(Ok(Sexp::null()), |names| job.strings(names))?;
        job.spend(draws.saturating_mul(16 * p.len()))?;
        let draft = job.draft(Element::Integer, draws * p.len())?;
        let matrix = job.matrix(draft, [p.len(), draws], [names, Sexp::null()])?;
        for column in draft.elements().chunks_mut(p.len()) {
            // SAFETY: Both have this many elements. The probabilities sum to one, so it cannot fail.
            unsafe { Rf_rmultinom(size as i32, p.as_ptr(), p.len() as i32, column.as_mut_ptr()) };
        }
        Ok(matrix)
    })
}
