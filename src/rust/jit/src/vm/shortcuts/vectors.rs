//! Shortcuts for functions of plain vectors.

use std::cmp::Ordering;

use bulk::sets::{self, ABSENT};
use rir::Bracket;
use smallvec::{SmallVec, smallvec};

use super::column::{Class, gather, write};
use super::generics::{Generics, PLAIN};
use super::positions::Positions;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, NA_REAL, Sexp, ffi, kind};
use crate::vm::broadcast::update;
use crate::vm::heap::fill_item;
use crate::vm::operators;
use crate::vm::primitives::combining::join;
use crate::vm::primitives::sets::{compared, keys, places};
use crate::vm::primitives::{View, draws, vectors, with_strings};
use crate::vm::subscripts::{self, has_only_names, names_of, part_of};
use crate::vm::value::Value;
use crate::vm::world;

/// R polls for interrupts in a longer vector.
const LONGEST: usize = 1 << 20;

static COUNTING: Generics = Generics::new(&[("unique", "integer numeric default")]);
static SIFTING: Generics = Generics::new(&[("unique duplicated", PLAIN)]);
static MATCHING: Generics = Generics::new(&[(
    "mtfrm as.vector as.character format as.POSIXlt length",
    "Date default",
)]);

/// Logicals, numbers or strings without attributes.
pub fn plain(x: Value) -> Try<View> {
    View::of(x)
        .filter(|view| !x.has_attributes() && (view.is_numeric() || view.kind == kind::STRING))
        .or_decline()
}

/// Integers or doubles of which none is missing.
fn complete_numbers(x: View) -> Try<View> {
    let is_number =
        matches!(x.kind, kind::INTEGER | kind::DOUBLE) && (1..=LONGEST).contains(&x.length);
    (is_number && !x.has_missing()).then_some(x).or_decline()
}

pub fn doubles(length: usize, number: impl Fn(usize) -> f64) -> Try<Value> {
    Ok(vectors::doubles((0..length).map(number))?)
}

pub fn integers(length: usize, number: impl Fn(usize) -> i32) -> Try<Value> {
    Ok(vectors::integers(kind::INTEGER, (0..length).map(number))?)
}

/// `%in%`. R forces both arguments in the frame of `match()`.
pub fn is_in(call: &mut Call) -> Try<Value> {
    let (x, table) = (call.foresee(0)?, call.foresee(1)?);
    let (x, table) =
        match x.has_class() && table.has_class() && call.column(x)?.class == Class::Date {
            true => (days(call, x)?, days(call, table)?),
            false => (compared(x)?, compared(table)?),
        };
    let places = places(x, table)?;
    let truths = places.iter().map(|&place| i32::from(place != ABSENT));
    Ok(vectors::integers(kind::LOGICAL, truths)?)
}

/// Dates that are equal just where their text is, which some versions of R compare.
pub fn days(call: &mut Call, x: Value) -> Try<View> {
    let x = call.column(x)?;
    let is_whole = |at| x.view.double(at).fract() == 0.0 && x.view.double(at).abs() < 1e6;
    (x.class == Class::Date && (0..x.view.length).all(is_whole)).or_decline()?;
    call.rule_out_methods(&MATCHING)?;
    Ok(x.view)
}

pub fn if_else(call: &mut Call) -> Try<Value> {
    let test = View::of(call.force(0)?)
        .filter(|test| test.kind == kind::LOGICAL && !test.value.has_class())
        .or_decline()?;
    let mut branch =
        |parameter, truth: fn(i32) -> bool| match (0..test.length).any(|at| truth(test.int(at))) {
            true => {
                let given = View::of(call.force(parameter)?)
                    .filter(|x| !x.value.has_class() && x.length > 0);
                given
                    .filter(|x| x.is_numeric() || x.kind == kind::STRING)
                    .map(Some)
                    .or_decline()
            }
            false => Ok(None),
        };
    let (yes, no) = (
        branch(1, |truth| truth != 0 && truth != NA_INTEGER)?,
        branch(2, |truth| truth == 0)?,
    );
    let chosen = |at| {
        if test.int(at) == 0 {
            no
        } else {
            yes.filter(|_| test.int(at) != NA_INTEGER)
        }
    };
    if test.length == 1 && !test.value.has_attributes() {
        return Ok(chosen(0).map_or(test.value, |x| x.element(0)));
    }
    let (heap, mut given) = (&world().heap, [yes, no].into_iter().flatten());
    let kind = given
        .clone()
        .fold(kind::LOGICAL, |kind, x| kind.max(x.kind));
    let is_missing = |x: View| x.value == Value::truth(NA_INTEGER);
    (kind != kind::STRING || given.all(|x| x.kind == kind || is_missing(x))).or_decline()?;
    let (result, truths) = (heap.vector(kind, test.length)?, &*test.integers());
    let sides = [yes.as_ref(), no.as_ref()];
    match kind {
        kind::DOUBLE => {
            let [yes, no] = sides.map(|side| side.map(View::doubles).transpose());
            choose(result.slice_mut(), truths, [yes?, no?], NA_REAL);
        }
        kind::STRING => {
            let mut chosen: SmallVec<[_; 32]> = smallvec![ffi::R_NaString; test.length];
            let strings = sides.map(|side| side.filter(|x| x.kind == kind)?.elements());
            choose(&mut chosen, truths, strings, ffi::R_NaString);
            (chosen.iter().enumerate()).for_each(|(at, &string)| fill_item(result, at, string));
        }
        _ => {
            let [yes, no] = sides.map(|side| side.map(View::integers));
            let integers = [yes.as_deref(), no.as_deref()];
            choose(result.slice_mut(), truths, integers, NA_INTEGER);
        }
    }
    test.value
        .as_object()
        .map(|test| heap.copy_attributes(result, test))
        .transpose()?;
    Ok(Value::object(result))
}

/// Each side is recycled, and one that is absent is missing.
fn choose<T: Copy>(out: &mut [T], truths: &[i32], sides: [Option<&[T]>; 2], missing: T) {
    let absent = [missing];
    let [yes, no] = sides.map(|side| side.unwrap_or(&absent));
    let pairs = yes.iter().cycle().zip(no.iter().cycle());
    for ((place, &truth), (&yes, &no)) in out.iter_mut().zip(truths).zip(pairs) {
        let known = std::hint::select_unpredictable(truth == 0, no, yes);
        *place = if truth == NA_INTEGER { missing } else { known };
    }
}

pub fn reverse(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let x = call.column(x)?;
    (1..=LONGEST).contains(&x.view.length).or_decline()?;
    Ok(Value::of(x.select(
        &(0..x.view.length as u32).rev().collect::<Positions>(),
    )?))
}

/// `head()` or `tail()`.
pub fn end(call: &mut Call, is_tail: bool) -> Try<Value> {
    let x = call.foresee(0)?;
    let chosen = call.end_of(View::length_of(x).or_decline()?, is_tail)?;
    match x.has_class() || !x.has_attributes() {
        true => Ok(Value::of(call.column(x)?.select(&chosen)?)),
        false => {
            has_only_names(x).or_decline()?;
            part_of(
                Bracket::Single,
                x,
                &[integers(chosen.len(), |at| chosen[at] as i32 + 1)?],
            )?
            .or_decline()
        }
    }
}

impl Call<'_> {
    /// The positions that `head()` or `tail()` takes from an extent.
    pub fn end_of(&mut self, extent: usize, is_tail: bool) -> Try<Positions> {
        (self.frame.arguments.count == 1 + usize::from(self.has(1)?)
            && extent <= i32::MAX as usize)
            .or_decline()?;
        let (extent, wanted) = (extent as i32, self.foresee(1)?.as_whole().or_decline()?);
        let count = if wanted < 0 {
            (extent + wanted).max(0)
        } else {
            wanted.min(extent)
        };
        let start = if is_tail { extent - count } else { 0 };
        (count as usize <= LONGEST)
            .then(|| (start as u32..(start + count) as u32).collect())
            .or_decline()
    }
}

/// Two plain vectors of one type.
fn of_one_type(x: Value, y: Value) -> Try<(View, View)> {
    let (x, y) = (plain(with_strings(x)?)?, plain(with_strings(y)?)?);
    (x.kind == y.kind).then_some((x, y)).or_decline()
}

/// `intersect()`, or else `setdiff()`.
pub fn sifted(call: &mut Call, keeps_shared: bool) -> Try<Value> {
    let x = if keeps_shared {
        call.force(0)?
    } else {
        call.foresee(0)?
    };
    (!x.is_null()).or_decline()?;
    let (x, y) = of_one_type(
        x,
        if keeps_shared {
            call.force(1)?
        } else {
            call.foresee(1)?
        },
    )?;
    call.rule_out_methods(&SIFTING)?;
    let firsts = sets::sifted(&keys(x)?, &keys(y)?, keeps_shared);
    Ok(Value::of(gather(x, &firsts)?))
}

pub fn union(call: &mut Call) -> Try<Value> {
    let (x, y) = of_one_type(call.foresee(0)?, call.foresee(1)?)?;
    call.rule_out_methods(&SIFTING)?;
    let both = plain(Value::object(join([x.value, y.value].into_iter())?))?;
    Ok(Value::of(gather(both, &sets::distinct(&keys(both)?))?))
}

pub fn differences(call: &mut Call) -> Try<Value> {
    let x = complete_numbers(plain(call.force(0)?)?)?;
    (!call.has(1)? && !call.has(2)? && x.length > 1).or_decline()?;
    let numbers = x.doubles()?;
    let step = |at: usize| numbers[at + 1] - numbers[at];
    if x.kind == kind::DOUBLE {
        return doubles(x.length - 1, step);
    }
    (0..x.length - 1)
        .all(|at| step(at).abs() <= f64::from(i32::MAX))
        .or_decline()?;
    integers(x.length - 1, |at| step(at) as i32)
}

/// `pmin()` or `pmax()`. Of equal numbers, the first stays.
pub fn parallel_extreme(call: &mut Call, wanted: Ordering) -> Try<Value> {
    (!call.has(1)?).or_decline()?;
    let values = call.force_dots()?;
    let parts = values
        .iter()
        .map(|&(_, value)| complete_numbers(plain(value)?))
        .collect::<Try<SmallVec<[_; 2]>>>()?;
    let length = parts.iter().map(|part| part.length).max().or_decline()?;
    parts
        .iter()
        .all(|part| part.length == 1 || part.length == length)
        .or_decline()?;
    let best = world().heap.vector(kind::DOUBLE, length)?;
    let (ends, is_max) = (best.slice_mut::<f64>(), wanted == Ordering::Greater);
    update(ends, parts[0].doubles()?, |_, first| first);
    for part in &parts[1..] {
        let better = move |best: f64, x: f64| match is_max {
            true if x > best => x,
            false if x < best => x,
            _ => best,
        };
        update(ends, part.doubles()?, better);
    }
    match parts.iter().any(|part| part.kind == kind::DOUBLE) {
        true => Ok(Value::of(best)),
        false => integers(length, |at| ends[at] as i32),
    }
}

/// `sample()` of a count, or of a vector that has no attribute but names.
pub fn sample(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let view = View::of(x).filter(|_| has_only_names(x)).or_decline()?;
    let is_count = view.length == 1 && matches!(view.kind, kind::INTEGER | kind::DOUBLE);
    let count = if is_count {
        x
    } else {
        Value::count(view.length)
    };
    let size = if call.has(1)? {
        call.foresee(1)?
    } else {
        count
    };
    let arguments = [count, size, call.foresee(2)?, call.foresee(3)?];
    // Nothing may decline after the draw.
    let is_usual = (view.is_numeric() || matches!(view.kind, kind::STRING | kind::LIST))
        && size.as_whole().is_some_and(|size| size <= LONGEST as i32);
    let names = names_of(x).filter(|_| is_usual).or_decline()?;
    let drawn = draws::sample(&arguments)?.or_decline()?;
    if is_count {
        return Ok(drawn);
    }
    if names.kind == kind::NULL && view.kind != kind::LIST && drawn.is_unboxed_number() {
        return Ok(view.element(drawn.as_index()));
    }
    let drawn = View::of(drawn).expect("it is a vector");
    let places: Positions = drawn.integers().iter().map(|&at| at as u32 - 1).collect();
    let result = subscripts::gather(view, &places)?;
    if names.kind != kind::NULL {
        let names = subscripts::gather(names, &places)?;
        (world().heap).append_attribute(result, ffi::R_NamesSymbol, names)?;
    }
    Ok(Value::of(result))
}

/// `arrayInd()` for a matrix without labels, as `which()` calls it.
pub fn cells(call: &mut Call) -> Try<Value> {
    let (found, extents) = (plain(call.force(0)?)?, plain(call.force(1)?)?);
    let are_integers = found.kind == kind::INTEGER && extents.kind == kind::INTEGER;
    (are_integers && extents.length == 2 && extents.int(0) > 0 && extents.int(1) > 0)
        .or_decline()?;
    (call.force(3)?.as_flag() == Some(true) && call.force(2)?.is_null()).or_decline()?;
    let (heap, places, [rows, columns]) = (
        &world().heap,
        found.integers(),
        [0, 1].map(|at| extents.int(at)),
    );
    (!bulk::any(&places, |place| place < 1)).or_decline()?;
    let result = heap.vector(kind::INTEGER, 2 * found.length)?;
    let (downs, acrosses) = result.slice_mut::<i32>().split_at_mut(found.length);
    for ((down, across), place) in downs.iter_mut().zip(acrosses).zip(&*places) {
        (*down, *across) = ((place - 1) % rows + 1, (place - 1) / rows % columns + 1);
    }
    let shape = heap.numbers(kind::INTEGER, &[found.length as i32, 2])?;
    heap.append_attribute(result, ffi::R_DimSymbol, shape)?;
    let titles = [words().row, words().column].map(Sexp::print_name);
    let labels = [Sexp::null(), heap.items(kind::STRING, &titles)?];
    heap.append_attribute(
        result,
        ffi::R_DimNamesSymbol,
        heap.items(kind::LIST, &labels)?,
    )?;
    Ok(Value::object(result))
}

/// `seq.default()` between two numbers, perhaps by a third.
pub fn sequence(call: &mut Call) -> Try<Value> {
    let has_step = call.has(2)?;
    (call.has(0)? && call.has(1)? && call.frame.arguments.count == 2 + usize::from(has_step))
        .or_decline()?;
    let mut number = |parameter| {
        let value = call.force(parameter)?;
        let number = value
            .as_number()
            .filter(|x| x.abs() < 1e15 && value.kind() != kind::LOGICAL);
        number.map(|number| (value, number)).or_decline()
    };
    let ((first, from), (last, to)) = (number(0)?, number(1)?);
    if !has_step {
        return operators::colon(first, last).or_decline();
    }
    // R gives an end as it is if the two are all but equal.
    ((to - from).abs() > 1e-12 * from.abs().max(to.abs())).or_decline()?;
    let (step, by) = number(2)?;
    let steps = (to - from) / by;
    (0.0..LONGEST as f64).contains(&steps).or_decline()?;
    match [first, last, step].map(|value| value.kind() == kind::INTEGER) {
        [true, true, true] => integers(steps as usize + 1, |at| (from + at as f64 * by) as i32),
        // The type of this one has changed between versions of R.
        [true, false, true] => None.or_decline(),
        _ => doubles((steps + 1e-10) as usize + 1, |at| {
            let x = from + at as f64 * by;
            if by > 0.0 && to < x || by < 0.0 && to > x {
                to
            } else {
                x
            }
        }),
    }
}

/// `simplify2array()`, for plain vectors that all have one length.
pub fn simplify(call: &mut Call) -> Try<Value> {
    let list = call
        .force(0)?
        .of_kind(kind::LIST)
        .filter(|list| list.is_plain_vector())
        .or_decline()?;
    let (heap, items, names) = (&world().heap, list.items(), list.names());
    let has_only_names = list
        .attributes()
        .cells()
        .all(|cell| cell.tag() == ffi::R_NamesSymbol);
    let has_plain_names = names.attributes().is_null()
        && names.items().len() == names.length()
        && names
            .items()
            .iter()
            .all(|&name| name.is_ascii() && name != ffi::R_NaString);
    (has_only_names
        && has_plain_names
        && call.frame.arguments.count <= 1 + usize::from(call.has(1)?))
    .or_decline()?;
    let first = plain(Value::object(*items.first().or_decline()?))?;
    let mut kind = first.kind;
    for &item in items {
        let part = plain(Value::object(item))?;
        (part.length == first.length && part.is_numeric() == first.is_numeric()).or_decline()?;
        kind = kind.max(part.kind);
    }
    (first.length > 0 && first.length * items.len() <= i32::MAX as usize).or_decline()?;
    call.rule_out_methods(&COUNTING)?;
    (first.length == 1 || call.force(1)?.as_flag() == Some(false)).or_decline()?;
    let result = heap.vector(kind, first.length * items.len())?;
    for (index, &item) in items.iter().enumerate() {
        write(result, index * first.length, plain(Value::object(item))?)?;
    }
    if first.length > 1 {
        let extents = heap.numbers(kind::INTEGER, &[first.length as i32, items.len() as i32])?;
        heap.append_attribute(result, ffi::R_DimSymbol, extents)?;
    }
    match first.length {
        _ if names.is_null() => {}
        1 => heap.append_attribute(result, ffi::R_NamesSymbol, names)?,
        _ => heap.append_attribute(
            result,
            ffi::R_DimNamesSymbol,
            heap.items(kind::LIST, &[Sexp::null(), names])?,
        )?,
    }
    Ok(Value::of(result))
}
