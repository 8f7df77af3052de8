//! Putting numbers in order, and searching those that are. The order of strings is R's work.

use super::job::integer;
use super::operand::{LONG_ALTREP, has_nan};
use super::{
    Arguments, Job, Operand, Outcome, compute_purely, ensure, needed, optional, part_of, require,
    takes, vector_of,
};
use crate::lift::{Lift, Lifter, Val};
use crate::types::{Element, Ty};

pub fn sort(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_vector)?;
    let operands = [x, optional(a.get("decreasing"), takes::numbers)?];
    compute_purely(l, &operands, part_of(x), |job| {
        let [x, decreasing] = job.operands();
        ensure(!r_sorts_faster(x))?;
        let is_negative_zero = |&bits: &u64| bits == (-0.0f64).to_bits();
        // Unless ties can be told apart, the values alone need sorting.
        if x.element() == Element::Double
            && x.names().is_none()
            && !x.stored().iter().any(is_negative_zero)
        {
            let (flip, values) = (flip_of(decreasing)?, x.stored::<f64>());
            ensure(!has_nan(values))?;
            let draft = job.filled(Element::Double, values.iter().map(|&x| key_of(x) ^ flip))?;
            let keys = draft.elements::<i64>();
            keys.sort_unstable();
            keys.iter_mut().for_each(|key| *key = by_size(*key ^ flip));
            return Ok(draft.plain());
        }
        let ranked = ranked(job, x, decreasing)?;
        job.pick(x, x.length(), ranked.iter().map(|entry| entry.1))
    })
}

/// `order()` by any number of numeric keys.
pub fn order(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (keys, decreasing) = (a.values()?, optional(a.get("decreasing"), takes::numbers)?);
    require(!keys.is_empty() && keys.iter().all(takes::numbers))?;
    require(a.dots().all(|key| key.name.is_null()))?;
    let operands = [&[decreasing], &keys[..]].concat();
    compute_purely(l, &operands, Ty::vector(Element::Integer), |job| {
        let [decreasing, first] = job.operands();
        ensure(!r_sorts_faster(first))?;
        let (mut ranked, flip) = (ranked(job, first, decreasing)?, flip_of(decreasing)?);
        let others = job
            .rest(2)
            .map(Operand::finite)
            .collect::<Outcome<Vec<_>>>()?;
        ensure(others.iter().all(|key| key.len() == first.length()))?;
        if !others.is_empty() {
            let keys = |at: usize| others.iter().map(move |key| key_of(key[at]) ^ flip);
            for ties in ranked.chunk_by_mut(|a, b| a.0 == b.0) {
                ties.sort_by(|a, b| keys(a.1).cmp(keys(b.1)));
            }
        }
        let places = ranked.iter().map(|entry| entry.1 as i32 + 1);
        Ok(job.filled(Element::Integer, places)?.plain())
    })
}

/// `rank()`, where ties share the average.
pub fn rank(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::numeric_vector)?;
    let ty = vector_of(Some(Element::Double), x.shape().has_names());
    compute_purely(l, &[x, Val::null()], ty, |job| {
        let [x, decreasing] = job.operands();
        ensure(x.length() > 0)?;
        let ranked = ranked(job, x, decreasing)?;
        let (draft, mut before) = (job.draft(Element::Double, x.length())?, 0);
        for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
            let rank = (2 * before + ties.len() + 1) as f64 / 2.0;
            ties.iter().for_each(|tie| draft.elements()[tie.1] = rank);
            before += ties.len();
        }
        job.named(draft, x.names())
    })
}

/// R sorts many integers by counting, and knows of some ALTREP vectors that they are in order.
fn r_sorts_faster(x: Operand) -> bool {
    const MOST_TO_COMPARE: usize = 1500;
    match x.is_altrep() {
        true => x.length() > LONG_ALTREP,
        false => x.length() > MOST_TO_COMPARE && x.element() != Element::Double,
    }
}

/// Each element's key and index, in order. Ties keep the order that they had.
fn ranked(job: &mut Job, x: Operand, decreasing: Operand) -> Outcome<Vec<(i64, usize)>> {
    let (values, flip) = (x.doubles()?, flip_of(decreasing)?);
    ensure(!has_nan(&values))?;
    job.spend(8 * values.len())?;
    let mut ranked: Vec<_> = values.iter().map(|&x| key_of(x) ^ flip).zip(0..).collect();
    ranked.sort_by_key(|entry| entry.0);
    Ok(ranked)
}

/// What to `^` a key with to get the order that is asked for.
fn flip_of(decreasing: Operand) -> Outcome<i64> {
    Ok(-i64::from(decreasing.flag()?))
}

/// An integer that is ordered as the number is. Both zeros have the same one.
fn key_of(number: f64) -> i64 {
    by_size((number + 0.0).to_bits() as i64)
}

/// Turns a double's bits into its key, and back.
fn by_size(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

pub fn find_interval(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, breaks) = (
        needed(a.get("x"), takes::numbers)?,
        needed(a.get("vec"), takes::numeric_vector)?,
    );
    let ty = if x.ty.is_scalar() {
        Ty::INTEGER
    } else {
        Ty::vector(Element::Integer)
    };
    compute_purely(l, &[x, breaks], ty, |job| {
        let [x, breaks] = job.operands();
        let (x, breaks) = (x.finite()?, breaks.doubles()?);
        ensure(breaks.first().is_some_and(|first| !first.is_nan()) && breaks.is_sorted())?;
        job.spend(breaks.len())?;
        let interval = |x: &f64| breaks.partition_point(|start| start <= x) as i32;
        match job.wants(Ty::INTEGER) {
            true => Ok(integer(Element::Integer, interval(&x[0]))),
            false => Ok(job
                .filled(Element::Integer, x.iter().map(interval))?
                .plain()),
        }
    })
}
