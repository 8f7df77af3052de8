//! `sample()` and its kin. Nothing here declines once it has drawn.

use native::{BinaryOp, Condition, Effect, Type};
use smallvec::{SmallVec, smallvec};

use super::job::{Decline, integer};
use super::{
    Algorithm, Arguments, Job, Operand, Outcome, compute, ensure, needed, optional, part_of,
    require, takes,
};
use crate::library::distributions::start_drawing;
use crate::lift::{Lift, Lifter, Val};
use crate::r::Sexp;
use crate::r::generator::sampling::{MOST_TO_SAMPLE, Sample, index_below, normalise};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

unsafe extern "C" {
    fn Rf_rmultinom(size: i32, probabilities: *const f64, count: i32, out: *mut i32);
}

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
    let is_one = size.constant_number() == Some(1.0) && size.ty.element() != Some(Element::Logical);
    if !is_one || !is_atomic || x.shape().labelled {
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
        index_below(count) + 1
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
    let plan = plan(job, count)?;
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
    let plan = plan(job, x.length())?;
    let mut indices: SmallVec<[i32; 32]> = smallvec![0; plan.size];
    plan.draw(&mut indices);
    job.pick(
        x,
        indices.len(),
        indices.iter().map(|&index| index as usize),
    )
}

fn plan(job: &mut Job, count: usize) -> Outcome<Sample> {
    let [_, size, replaces, weights] = job.operands();
    let (size, replaces) = (size.count_or(count)?, replaces.flag()?);
    let weights = weights.is_given().then(|| weights.doubles()).transpose()?;
    if weights.is_some() {
        // Without replacement, each draw goes through the outcomes that are left.
        job.spend(count.saturating_mul(8 + if replaces { 0 } else { size / 4 }))?;
    }
    job.spend(8 * size)?;
    let sample = Sample::new(count, size, replaces, weights.as_deref()).ok_or(Decline::Unusual)?;
    job.commit();
    Ok(sample)
}

fn normalised(weights: Operand) -> Outcome<Vec<f64>> {
    let mut weights = weights.finite()?.to_vec();
    ensure(normalise(&mut weights))?;
    Ok(weights)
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
