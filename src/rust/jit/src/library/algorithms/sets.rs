//! Looking elements up by value: `match()`, `%in%`, `unique()` and the set operations.

use bulk::sets::{self, ABSENT, Keys};
use native::Condition;

use super::job::integer;
use super::operand::{LONG_ALTREP, has_nan};
use super::{
    Arguments, Job, Operand, Outcome, calls_within, compute_purely, ensure, needed, optional,
    require, takes, vector_of, widest,
};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{NA_INTEGER, Sexp, ffi, layout};
use crate::run::Slot;
use crate::types::{Element, Ty};

/// Fewer constants than this are compared in place.
const SHORT: usize = 24;

pub fn is_in(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, table) = (a.at(0)?, a.at(1)?);
    let ty = answer_type(x, table, Element::Logical)?;
    // Folding this decides the branches in a group's method.
    if let (Some(name), Some(names)) = (x.constant_string(), table.constant())
        && name.is_ascii()
        && names.kind() == crate::r::kind::STRING
        && names.is_plain_vector()
    {
        return Ok(l.known_logical(names.items().contains(&name)));
    }
    if let Some(truth) = among_constants(l, x, table)? {
        l.saves(300, 300);
        return Ok(l.logical(truth));
    }
    compute_purely(l, &[x, table], ty, |job| {
        answer(job, Element::Logical, |place| place.is_some().into())
    })
}

/// `match()`.
pub fn position(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, table) = (a.at(0)?, a.at(1)?);
    optional(a.get("incomparables"), takes::null)?;
    let absent = optional(a.get("nomatch"), |absent| absent.ty.is_number())?;
    let ty = answer_type(x, table, Element::Integer)?;
    compute_purely(l, &[x, table, absent], ty, |job| {
        let [_, _, absent] = job.operands();
        let absent = match absent.element() {
            Element::Double => absent.count()? as i32,
            _ => absent.stored().first().copied().unwrap_or(NA_INTEGER),
        };
        answer(job, Element::Integer, |place| {
            place.map_or(absent, |place| place as i32 + 1)
        })
    })
}

fn answer_type(x: Val, table: Val, element: Element) -> Lift<Ty> {
    require(is_searchable(&x) && (is_searchable(&table) || takes::null(&table)))?;
    widest(&[x, table])?;
    Ok(if x.ty.is_scalar() {
        Ty::scalar(element)
    } else {
        Ty::vector(element)
    })
}

fn is_searchable(x: &Val) -> bool {
    x.ty.is_numeric() || x.ty.element() == Some(Element::String)
}

/// Compares a scalar with each of a few constants, in place.
fn among_constants(l: &mut Lifter, x: Val, table: Val) -> Lift<Option<native::Value>> {
    let is_short = |table: &Sexp| (1..SHORT).contains(&table.length());
    let Some(constants) = table
        .constant()
        .filter(is_short)
        .filter(|_| x.ty.is_scalar())
    else {
        return Ok(None);
    };
    let tests: Vec<_> = match table.ty.element() {
        Some(Element::String) if constants.items().iter().all(|item| item.is_ascii()) => {
            let test = |item: &Sexp| l.is(x.value(), Condition::Eq, item.word() as i64);
            constants.items().iter().map(test).collect()
        }
        Some(Element::Double) if !has_nan(constants.slice()) => {
            let x = l.as_double(x)?;
            let test = |&item: &f64| l.is_double(x, Condition::Eq, item);
            constants.slice().iter().map(test).collect()
        }
        _ => return Ok(None),
    };
    Ok(tests.into_iter().reduce(|a, b| l.b.or(a, b)))
}

/// The result that has, for each element of the first operand, what its place in the second gives.
fn answer(job: &mut Job, element: Element, of: impl Fn(Option<usize>) -> i32) -> Outcome<Slot> {
    let [x, table] = job.operands();
    job.spend(table.length())?;
    if job.wants(Ty::scalar(element)) {
        return Ok(integer(element, of(place_of_one(x, table)?)));
    }
    let [x, table] = keys([x, table])?;
    let places = sets::places(&x, &table);
    let found = |&place: &u32| of((place != ABSENT).then_some(place as usize));
    Ok(job.filled(element, places.iter().map(found))?.plain())
}

fn place_of_one(x: Operand, table: Operand) -> Outcome<Option<usize>> {
    if x.element() == Element::String {
        let string = x.stored::<Sexp>()[0];
        if !string.is_ascii() {
            check_encodings(&[x, table])?;
        }
        return Ok(bulk::position(table.stored(), move |x: Sexp| x == string));
    }
    let number = match x.element() {
        Element::Double => x.stored()[0],
        _ => f64::from(x.known_integers()?[0]),
    };
    ensure(!number.is_nan())?;
    if table.element() == Element::Double {
        return Ok(bulk::position(table.stored(), move |x: f64| x == number));
    }
    let whole = number as i32;
    if f64::from(whole) != number || whole == NA_INTEGER {
        return Ok(None);
    }
    Ok(match table.as_range() {
        Some((first, step)) => {
            let offset = (i64::from(whole) - i64::from(first)) * i64::from(step);
            usize::try_from(offset)
                .ok()
                .filter(|&offset| offset < table.length())
        }
        None => bulk::position(table.stored(), move |x: i32| x == whole),
    })
}

fn keys<const N: usize>(operands: [Operand; N]) -> Outcome<[Keys; N]> {
    check_encodings(&operands)?;
    let mut keys = operands.map(|_| Keys::new());
    for (keys, x) in keys.iter_mut().zip(operands) {
        *keys = match x.element() {
            Element::String => Keys::from_slice(Sexp::words(x.stored())),
            Element::Double => sets::double_keys(x.stored()),
            _ => sets::integer_keys(&x.integers()?),
        };
    }
    Ok(keys)
}

/// Equal strings are one object, as long as those that are not ASCII have one encoding.
fn check_encodings(operands: &[Operand]) -> Outcome<()> {
    let strings = operands
        .iter()
        .flat_map(|x| x.strings().unwrap_or_default());
    in_one_encoding(strings)
}

fn in_one_encoding<'a>(strings: impl Iterator<Item = &'a Sexp>) -> Outcome<()> {
    let others = strings.filter(|&&string| !string.is_ascii() && string != ffi::R_NaString);
    let mut marks = others.map(|string| string.header() & layout::ENCODING);
    let first = marks.next();
    ensure(marks.all(|mark| Some(mark) == first))
}

/// R looks for repeats faster in a long vector that it knows to be in order, in logicals, and in so
/// many elements that our keys would double the memory.
fn check_worth_hashing(x: Operand) -> Outcome<()> {
    let has_shortcut = x.is_altrep() || x.element() == Element::Logical;
    ensure(x.length() <= if has_shortcut { LONG_ALTREP } else { 1 << 21 })
}

fn searchable_vector(argument: Lift<Val>) -> Lift<Val> {
    needed(argument.ok(), |x| is_searchable(x) && takes::vector(x))
}

pub fn duplicated(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = searchable_vector(a.at(0))?;
    compute_purely(l, &[x], Ty::vector(Element::Logical), |job| {
        check_worth_hashing(job.operands::<1>()[0])?;
        let [keys] = keys(job.operands())?;
        Ok(job
            .filled(Element::Logical, sets::repeats(&keys).map(i32::from))?
            .plain())
    })
}

pub fn any_duplicated(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    compute_purely(l, &[searchable_vector(a.at(0))?], Ty::INTEGER, |job| {
        check_worth_hashing(job.operands::<1>()[0])?;
        let [keys] = keys(job.operands())?;
        job.spend(keys.len())?;
        let first = sets::repeats(&keys).position(|is_repeat| is_repeat);
        Ok(integer(
            Element::Integer,
            first.map_or(0, |index| index as i32 + 1),
        ))
    })
}

pub fn unique(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = searchable_vector(a.at(0))?;
    let ty = vector_of(x.ty.element(), false);
    compute_purely(l, &[x, Val::null()], ty, |job| distinct(job, false))
}

/// `intersect()`, or `setdiff()`.
pub fn filter(l: &mut Lifter, a: &Arguments, keeps_shared: bool) -> Lift<Val> {
    let (x, y) = (searchable_vector(a.at(0))?, searchable_vector(a.at(1))?);
    let element = widest(&[x, y])?;
    for generic in ["unique", "duplicated"] {
        calls_within(l, generic, x)?;
        calls_within(l, generic, y)?;
    }
    let ty = vector_of(x.ty.element(), false);
    match keeps_shared {
        false => compute_purely(l, &[x, y], ty, |job| distinct(job, false)),
        true if element.is_some() && element == x.ty.element() => {
            compute_purely(l, &[x, y], ty, |job| distinct(job, true))
        }
        true => unsupported(),
    }
}

pub fn union(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, y) = (searchable_vector(a.at(0))?, searchable_vector(a.at(1))?);
    require(x.ty.element().is_some() && x.ty.element() == y.ty.element())?;
    calls_within(l, "unique", x)?;
    let both = compute_purely(l, &[x, y], vector_of(x.ty.element(), false), |job| {
        Ok(super::combine::concatenate(job, job.rest(0))?.plain())
    })?;
    compute_purely(l, &[both, Val::null()], both.ty, |job| distinct(job, false))
}

/// The distinct elements of the first operand that are in the second, or those that are not.
fn distinct(job: &mut Job, keeps_shared: bool) -> Outcome<Slot> {
    let operands @ [x, _] = job.operands();
    if !operands[1].is_given() {
        check_worth_hashing(x)?;
    }
    let [own, others] = keys(operands)?;
    job.spend(own.len() + others.len())?;
    let kept = sets::sifted(&own, &others, keeps_shared);
    let indices = kept.iter().map(|&at| at as usize);
    Ok(job.gather(x, kept.len(), indices)?.plain())
}

/// `identical()` of two vectors without attributes.
pub fn identical(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?];
    require(
        operands
            .iter()
            .all(|x| takes::null(x) || (is_searchable(x) && takes::bare(x))),
    )?;
    // R's compiler supplies the options, whose defaults matter only for zeros and NaNs here.
    let mut options = a.all.iter().skip(2);
    require(options.all(|option| option.value.and_then(|v| v.constant_flag()).is_some()))?;
    require(a.flag("num.eq", true)?)?;
    compute_purely(l, &operands, Ty::LOGICAL, |job| {
        let [x, y] = job.operands();
        let describe = |x: Operand| (x.is_given(), x.element(), x.length());
        job.spend(x.length())?;
        let is_same = describe(x) == describe(y) && have_same_elements(x, y)?;
        Ok(integer(Element::Logical, is_same.into()))
    })
}

/// Only the first difference is looked at, and R is left one that it might not count.
fn have_same_elements(x: Operand, y: Operand) -> Outcome<bool> {
    fn first_difference<T: Copy>(
        x: &[T],
        y: &[T],
        is_same: impl Fn(T, T) -> bool,
    ) -> Option<[T; 2]> {
        if std::ptr::eq(x, y) {
            return None;
        }
        let pair = x.iter().zip(y).find(|&(&a, &b)| !is_same(a, b));
        pair.map(|(&a, &b)| [a, b])
    }
    match x.element() {
        Element::Double => {
            let is_same = |a: f64, b: f64| a == b || a.to_bits() == b.to_bits();
            let pair = first_difference(x.stored(), y.stored(), is_same);
            ensure(pair.is_none_or(|pair| !pair.iter().all(|x| x.is_nan())))?;
            Ok(pair.is_none())
        }
        Element::String => {
            let pair = first_difference(x.stored(), y.stored(), |a: Sexp, b| a == b);
            pair.map_or(Ok(true), |pair| {
                in_one_encoding(pair.iter()).map(|()| false)
            })
        }
        _ if x.as_range().is_some() && x.as_range() == y.as_range() => Ok(true),
        _ => Ok(first_difference(&x.integers()?, &y.integers()?, |a, b| a == b).is_none()),
    }
}
