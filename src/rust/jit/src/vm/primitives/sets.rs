//! Looking elements up by value.

use bulk::sets::{self, ABSENT, Keys};

use super::vectors::integers;
use super::{OrDecline, Try, View, exactly, with_strings};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::heap::fill_item;
use crate::vm::subscripts::{Positions, gather};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R polls for interrupts in a longer vector, and may know that it is sorted.
const LONGEST: usize = 1 << 21;

/// Whether a string is not missing, and equals another such string only if it is the same object.
#[inline(always)]
pub fn is_canonical(string: Sexp) -> bool {
    string != ffi::R_NaString && string.has(layout::ASCII | layout::UTF8)
}

pub fn keys(x: View) -> Try<Keys> {
    keys_of_up_to(x, LONGEST)
}

pub fn keys_of_up_to(x: View, longest: usize) -> Try<Keys> {
    (x.length <= longest).or_decline()?;
    if x.kind == kind::STRING {
        let strings = x.elements::<Sexp>().or_decline()?;
        let is_known = |&string: &Sexp| is_canonical(string) || string == ffi::R_NaString;
        strings.iter().all(is_known).or_decline()?;
        return Ok(Keys::from_slice(Sexp::words(strings)));
    }
    (x.is_numeric() || x.kind == kind::NULL).or_decline()?;
    Ok(match x.kind {
        kind::DOUBLE => sets::double_keys(x.elements().or_decline()?),
        _ => sets::integer_keys(&x.integers()),
    })
}

/// Where each element first is in the table, from 0, or [`ABSENT`].
pub fn places(x: View, table: View) -> Try<Positions> {
    let are_strings = x.kind == kind::STRING;
    (table.length <= LONGEST
        && (table.kind == kind::NULL || are_strings == (table.kind == kind::STRING)))
        .or_decline()?;
    let place = |found: Option<usize>| found.map_or(ABSENT, |at| at as u32);
    if x.length <= 4 && are_strings && (0..x.length).all(|at| x.item(at).is_ascii()) {
        let strings = table.elements::<Sexp>().unwrap_or_default();
        let find = |wanted| bulk::position(strings, move |other| other == wanted);
        return Ok((0..x.length).map(|at| place(find(x.item(at)))).collect());
    }
    if x.length <= 4 && x.is_numeric() && table.is_numeric() && !x.has_missing() {
        let find = |number: f64| match (table.kind, bulk::truncate(number)) {
            (kind::DOUBLE, _) => bulk::position(table.elements()?, move |x: f64| x == number),
            (_, (whole, _)) if f64::from(whole) != number => None,
            (_, (whole, _)) => bulk::position(&table.integers(), move |x| x == whole),
        };
        return Ok((0..x.length).map(|at| place(find(x.double(at)))).collect());
    }
    Ok(sets::places(&keys(x)?, &keys(table)?))
}

/// The strings that the elements of a factor stand for.
pub fn labels_of(x: Value) -> Try<Sexp> {
    let is_factor = |x: &Sexp| x.is_object() && !x.has(layout::S4) && x.has_class("factor");
    let levels = x
        .of_kind(kind::INTEGER)
        .filter(is_factor)
        .or_decline()?
        .attribute(world().symbols.levels);
    let levels =
        View::of(with_strings(Value::object(levels))?).filter(|levels| levels.kind == kind::STRING);
    let (codes, levels) = View::of(x)
        .filter(|x| x.length <= LONGEST)
        .zip(levels)
        .or_decline()?;
    let labels = world().heap.vector(kind::STRING, codes.length)?;
    for at in 0..codes.length {
        let label = match codes.int(at) {
            NA_INTEGER => ffi::R_NaString,
            code => (1..=levels.length)
                .contains(&(code as usize))
                .then(|| levels.item(code as usize - 1))
                .or_decline()?,
        };
        fill_item(labels, at, label);
    }
    Ok(labels)
}

/// What `match()` compares, for a factor or a value without a class.
pub fn compared(x: Value) -> Try<View> {
    let x = if x.has_class() {
        Value::object(labels_of(x)?)
    } else {
        with_strings(x)?
    };
    View::of(x).or_decline()
}

/// `match()`.
pub fn position(values: &[Value]) -> Try<Value> {
    let [x, table, otherwise, incomparables] = exactly(values)?;
    let has_none = incomparables.is_null() || incomparables.as_flag() == Some(false);
    let otherwise = match otherwise.tag() {
        tag::INTEGER | tag::LOGICAL => otherwise.as_int(),
        _ => otherwise.as_whole().or_decline()?,
    };
    has_none.or_decline()?;
    let places = places(compared(x)?, compared(table)?)?;
    let number = |&at: &u32| {
        if at == ABSENT {
            otherwise
        } else {
            at as i32 + 1
        }
    };
    Ok(integers(kind::INTEGER, places.iter().map(number))?)
}

/// The vector that `unique()` or one of its kin searches from its start.
fn searched(values: &[Value]) -> Try<(View, Keys)> {
    let [x, incomparables, from_last] = *values.first_chunk().or_decline()?;
    let x = View::of(x).filter(|x| x.length > 0).or_decline()?;
    let has_room = |most: &Value| {
        most.as_number()
            .is_some_and(|most| most.is_nan() || most >= x.length as f64)
    };
    let is_off = |flag: Value| flag.as_flag() == Some(false);
    (is_off(incomparables) && is_off(from_last) && values.get(3).is_none_or(has_room))
        .or_decline()?;
    Ok((x, keys(x)?))
}

pub fn unique(values: &[Value]) -> Try<Value> {
    let (x, keys) = searched(values)?;
    // R has its own way with a sequence.
    (x.length == 1 || x.value.as_object().is_some_and(Sexp::is_plain_vector)).or_decline()?;
    Ok(Value::of(gather(x, &sets::distinct(&keys))?))
}

pub fn duplicated(values: &[Value]) -> Try<Value> {
    if let &[x, incomparables, from_last, most] = values
        && from_last.as_flag() == Some(true)
    {
        let mut keys = searched(&[x, incomparables, Value::logical(false), most])?.1;
        keys.reverse();
        let truths: Positions = sets::repeats(&keys).map(u32::from).collect();
        return Ok(integers(
            kind::LOGICAL,
            truths.iter().rev().map(|&truth| truth as i32),
        )?);
    }
    let truths = sets::repeats(&searched(values)?.1).map(i32::from);
    Ok(integers(kind::LOGICAL, truths)?)
}

pub fn any_duplicated(values: &[Value]) -> Try<Value> {
    let repeat = sets::repeats(&searched(values)?.1).position(|is_repeat| is_repeat);
    Ok(Value::count(repeat.map_or(0, |at| at + 1)))
}
