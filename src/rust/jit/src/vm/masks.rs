//! Logical vectors from comparisons and tests, in loops without branches.

use rir::Relation;

use super::primitives::View;
use super::value::widen;
use super::{broadcast, world};
use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind};

/// R polls for interrupts in a longer one.
const LONGEST: usize = 1 << 22;

/// The shorter fits into the longer a whole number of times.
#[inline(always)]
fn pairwise<A: Copy, B: Copy>(
    a: Option<&[A]>,
    b: Option<&[B]>,
    test: impl Fn(A, B) -> i32,
) -> Attempt<Option<Sexp>> {
    let Some((a, b)) = a.zip(b).filter(|(a, b)| a.len().max(b.len()) <= LONGEST) else {
        return Ok(None);
    };
    let length = if a.is_empty() || b.is_empty() {
        0
    } else {
        a.len().max(b.len())
    };
    let mask = world().heap.vector(kind::LOGICAL, length)?;
    bulk::with_wide_registers(
        length,
        #[inline(always)]
        move || broadcast::pairwise(mask.slice_mut(), a, b, test),
    );
    Ok(Some(mask))
}

#[inline(always)]
fn each<T: Copy>(x: Option<&[T]>, test: impl Fn(T) -> i32) -> Attempt<Option<Sexp>> {
    pairwise(x, Some(&[()]), move |x, ()| test(x))
}

#[inline(always)]
fn unless_missing(is_missing: bool, truth: bool) -> i32 {
    if is_missing { NA_INTEGER } else { truth.into() }
}

/// Whether the relation holds of what is less, equal and greater.
#[inline(always)]
pub fn outcomes(relation: Relation) -> [bool; 3] {
    let bits = match relation {
        Relation::Lt => 0b001,
        Relation::Le => 0b011,
        Relation::Eq => 0b010,
        Relation::Ge => 0b110,
        Relation::Gt => 0b100,
        Relation::Ne => 0b101,
    };
    [bits & 1 != 0, bits & 2 != 0, bits & 4 != 0]
}

/// The result has no attributes.
pub fn compare(relation: Relation, a: View, b: View) -> Attempt<Option<Sexp>> {
    let [less, equal, greater] = outcomes(relation);
    let doubles = move |x: f64, y: f64| {
        unless_missing(
            x.is_nan() | y.is_nan(),
            less & (x < y) | equal & (x == y) | greater & (x > y),
        )
    };
    let (a, b) = (a.written_out()?, b.written_out()?);
    match (a.kind, b.kind) {
        (kind::STRING, kind::STRING) if less == greater => strings(equal, a, b),
        _ if !a.is_numeric() || !b.is_numeric() => Ok(None),
        (kind::DOUBLE, kind::DOUBLE) => pairwise(a.elements(), b.elements(), doubles),
        (kind::DOUBLE, _) => pairwise(a.elements(), b.elements(), move |x, y| doubles(x, widen(y))),
        (_, kind::DOUBLE) => pairwise(a.elements(), b.elements(), move |x, y| doubles(widen(x), y)),
        _ => pairwise(a.elements(), b.elements(), move |x: i32, y: i32| {
            unless_missing(
                (x == NA_INTEGER) | (y == NA_INTEGER),
                less & (x < y) | equal & (x == y) | greater & (x > y),
            )
        }),
    }
}

/// Two strings are equal if they are one object, and differ otherwise if either is ASCII.
fn strings(wants_equal: bool, a: View, b: View) -> Attempt<Option<Sexp>> {
    let (shorter, missing) = (if a.length < b.length { a } else { b }, ffi::R_NaString);
    let is_known = |string: &Sexp| string.is_ascii() || *string == missing;
    if !shorter
        .elements()
        .is_some_and(|strings| strings.iter().all(is_known))
    {
        return Ok(None);
    }
    pairwise(a.elements(), b.elements(), move |x: Sexp, y: Sexp| {
        unless_missing((x == missing) | (y == missing), (x == y) == wants_equal)
    })
}

/// `&` or `|` of logicals or integers.
pub fn connect(is_and: bool, a: View, b: View) -> Attempt<Option<Sexp>> {
    let settles = move |x: i32| (x != NA_INTEGER) & ((x != 0) != is_and);
    let is_known = |x: View| matches!(x.kind, kind::LOGICAL | kind::INTEGER);
    if !is_known(a) || !is_known(b) {
        return Ok(None);
    }
    pairwise(a.elements(), b.elements(), move |x: i32, y: i32| {
        let is_settled = settles(x) | settles(y);
        unless_missing(
            !is_settled & ((x == NA_INTEGER) | (y == NA_INTEGER)),
            is_settled != is_and,
        )
    })
}

pub fn not(x: View) -> Attempt<Option<Sexp>> {
    match x.kind {
        kind::LOGICAL => each(x.elements(), |x: i32| {
            unless_missing(x == NA_INTEGER, x == 0)
        }),
        _ => Ok(None),
    }
}

pub fn is_na(x: View) -> Attempt<Option<Sexp>> {
    let missing = ffi::R_NaString;
    match x.kind {
        kind::LOGICAL | kind::INTEGER => each(x.elements(), |x: i32| (x == NA_INTEGER).into()),
        kind::DOUBLE => each(x.elements(), |x: f64| x.is_nan().into()),
        kind::STRING => each(x.elements(), move |x: Sexp| (x == missing).into()),
        _ => Ok(None),
    }
}

pub fn is_finite(x: View) -> Attempt<Option<Sexp>> {
    match x.kind {
        kind::LOGICAL | kind::INTEGER => each(x.elements(), |x: i32| (x != NA_INTEGER).into()),
        kind::DOUBLE => each(x.elements(), |x: f64| x.is_finite().into()),
        _ => Ok(None),
    }
}
