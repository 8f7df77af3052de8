//! Looking elements up by value.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::vectors::integers;
use super::{OrDecline, Try, View, exactly, with_strings};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::heap::fill_item;
use crate::vm::subscripts::{Positions, gather};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R polls for interrupts in a longer vector, and may know that it is sorted.
const LONGEST: usize = 1 << 18;
/// A search through so many beats hashing them.
const FEW: usize = 16;

pub const ABSENT: u32 = u32::MAX;

/// Words that are equal just where R takes the elements for equal.
pub type Keys = SmallVec<[u64; 32]>;

/// Whether a string is not missing, and equals another such string only if it is the same object.
#[inline(always)]
pub fn is_canonical(string: Sexp) -> bool {
    string != ffi::R_NaString && string.has(layout::ASCII | layout::UTF8)
}

#[inline(always)]
fn key_of(number: f64) -> u64 {
    let bits = match number.is_nan() {
        true => f64::NAN.to_bits() | u64::from(number.to_bits() as u32 == 1954),
        false => (number + 0.0).to_bits(),
    };
    // The hasher needs the low bits to differ, and those of whole numbers do not.
    bits ^ bits >> 32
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
        return Ok(strings.iter().map(|string| string.word()).collect());
    }
    (x.is_numeric() || x.kind == kind::NULL).or_decline()?;
    Ok((0..x.length).map(|at| key_of(x.double(at))).collect())
}

/// For each key the index of its value among the distinct ones, and where each of those first is.
pub fn distinct(keys: &[u64]) -> (Positions, Positions) {
    let (mut firsts, mut few, mut many) = (Positions::new(), Keys::new(), FxHashMap::default());
    let codes = keys.iter().enumerate().map(|(at, &key)| {
        let next = firsts.len() as u32;
        let code = match few.iter().position(|&other| other == key) {
            Some(code) => code as u32,
            None if firsts.len() < FEW => {
                few.push(key);
                next
            }
            None => {
                if many.is_empty() {
                    many.reserve((keys.len() - at).min(2048) + FEW);
                    many.extend(few.drain(..).zip(0..));
                }
                *many.entry(key).or_insert(next)
            }
        };
        if code == next {
            firsts.push(at as u32);
        }
        code
    });
    (codes.collect(), firsts)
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
        let find = |at| strings.iter().position(|&other| other == x.item(at));
        return Ok((0..x.length).map(|at| place(find(at))).collect());
    }
    if x.length <= 4 && x.is_numeric() && table.is_numeric() && !x.has_missing() {
        let find = |number| (0..table.length).position(|at| table.double(at) == number);
        return Ok((0..x.length).map(|at| place(find(x.double(at)))).collect());
    }
    let (x, table) = (keys(x)?, keys(table)?);
    if x.len().min(table.len()) <= FEW {
        let find = |key| table.iter().position(|other| other == key);
        return Ok(x.iter().map(|key| place(find(key))).collect());
    }
    let index: FxHashMap<_, _> = table.iter().copied().zip(0..table.len()).rev().collect();
    Ok(x.iter().map(|key| place(index.get(key).copied())).collect())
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
fn searched(values: &[Value]) -> Try<(View, Positions, Positions)> {
    let [x, incomparables, from_last] = *values.first_chunk().or_decline()?;
    let x = View::of(x).filter(|x| x.length > 0).or_decline()?;
    let has_room = |most: &Value| {
        most.as_number()
            .is_some_and(|most| most.is_nan() || most >= x.length as f64)
    };
    let is_off = |flag: Value| flag.as_flag() == Some(false);
    (is_off(incomparables) && is_off(from_last) && values.get(3).is_none_or(has_room))
        .or_decline()?;
    let (codes, firsts) = distinct(&keys(x)?);
    Ok((x, codes, firsts))
}

pub fn unique(values: &[Value]) -> Try<Value> {
    let (x, _, firsts) = searched(values)?;
    // R has its own way with a sequence.
    (x.length == 1 || x.value.as_object().is_some_and(Sexp::is_plain_vector)).or_decline()?;
    Ok(Value::of(gather(x, &firsts)?))
}

pub fn duplicated(values: &[Value]) -> Try<Value> {
    let (x, _, firsts) = searched(values)?;
    let result = world().heap.vector(kind::LOGICAL, x.length)?;
    result.slice_mut().fill(1i32);
    firsts
        .iter()
        .for_each(|&at| result.set_element(at as usize, 0i32));
    Ok(Value::of(result))
}

pub fn any_duplicated(values: &[Value]) -> Try<Value> {
    let (_, codes, _) = searched(values)?;
    let first = codes.iter().zip(0..).position(|(&code, at)| code != at);
    Ok(Value::count(first.map_or(0, |at| at + 1)))
}
