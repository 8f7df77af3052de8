//! Making, combining and searching vectors.

use smallvec::SmallVec;

use super::{Operands, OrDecline, Try, View, exactly};
use crate::r::{Attempt, Sexp, ffi, kind};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::subscripts::{Positions, gather, masked, names_of};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R's call costs little beside work on more elements than this.
const LONGEST: usize = 256;

#[inline(always)]
fn plain(x: Value) -> Option<View> {
    View::of(x).filter(|_| !x.has_attributes())
}

pub fn identity(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(values.first().copied().filter(|_| values.len() == 1))
}

fn with_names(vector: Sexp, names: &[Sexp]) -> Attempt<Option<Value>> {
    if !names.is_empty() {
        let (heap, text) = (&world().heap, |name: &Sexp| {
            if name.is_null() {
                ffi::R_BlankString
            } else {
                name.print_name()
            }
        });
        let names: SmallVec<[_; 16]> = names.iter().map(text).collect();
        heap.append_attribute(
            vector,
            ffi::R_NamesSymbol,
            heap.items(kind::STRING, &names)?,
        )?;
    }
    Ok(Some(Value::of(vector)))
}

pub fn list(operands: &Operands) -> Attempt<Option<Value>> {
    let heap = &world().heap;
    let list = heap.vector(kind::LIST, operands.values.len())?;
    for (index, &value) in operands.values.iter().enumerate() {
        let _scope = Scope::new();
        fill_item(list, index, heap.boxed(value)?);
    }
    with_names(list, operands.names)
}

/// Writes a vector's elements into a longer one of its own kind or of a wider one.
pub fn write(to: Sexp, at: usize, part: View) -> Attempt<()> {
    let indices = 0..part.length;
    match to.kind() {
        kind if kind == part.kind && part.has_memory() => {
            copy_elements(to, at, part.value.sexp(), indices)
        }
        kind::DOUBLE => indices.for_each(|index| to.set_element(at + index, part.double(index))),
        kind::STRING => indices.for_each(|index| fill_item(to, at + index, part.item(index))),
        kind::LIST => {
            for index in indices {
                let _scope = Scope::new();
                fill_item(to, at + index, world().heap.boxed(part.element(index))?);
            }
        }
        _ => indices.for_each(|index| to.set_element(at + index, part.int(index))),
    }
    Ok(())
}

/// Joins vectors without attributes, unless a number would become a string.
fn join(values: impl Iterator<Item = Value> + Clone) -> Attempt<Option<Sexp>> {
    if values.clone().any(Value::has_attributes) {
        Ok(None)
    } else {
        join_elements(values)
    }
}

fn join_elements(values: impl Iterator<Item = Value> + Clone) -> Attempt<Option<Sexp>> {
    let (mut kinds, mut length) = (0u32, 0);
    for value in values.clone() {
        let Some(part) = View::of(value) else {
            return Ok(None);
        };
        (kinds, length) = (kinds | 1 << part.kind, length + part.length);
    }
    let numbers = 1 << kind::LOGICAL | 1 << kind::INTEGER | 1 << kind::DOUBLE;
    let kind = (kinds | 1).ilog2();
    let allowed = match kind {
        kind::NULL => return Ok(Some(Sexp::null())),
        kind::LIST => numbers | 1 << kind::STRING,
        kind::LOGICAL..=kind::DOUBLE => numbers,
        _ => 0,
    };
    if kinds & !(allowed | 1 << kind | 1 << kind::NULL) != 0 {
        return Ok(None);
    }
    let (result, mut at) = (world().heap.vector(kind, length)?, 0);
    for part in values.filter_map(View::of).filter(|part| part.length > 0) {
        write(result, at, part)?;
        at += part.length;
    }
    Ok(Some(result))
}

pub fn c(operands: &Operands) -> Attempt<Option<Value>> {
    let is_option = |name: &Sexp| {
        let text = if name.is_null() {
            &[][..]
        } else {
            name.print_name().bytes()
        };
        !text.is_empty()
            && (b"recursive".starts_with(text) || b"use.names".starts_with(text))
            && text.len() > 1
    };
    if operands.names.iter().any(is_option) {
        return Ok(None);
    }
    if operands.names.is_empty() && !operands.values.iter().any(|value| value.has_attributes()) {
        return Ok(join(operands.values.iter().copied())?.map(Value::of));
    }
    // Each name is an argument's own, or that of an element, and never made of both.
    let mut names: SmallVec<[Sexp; 16]> = SmallVec::new();
    for (name, value) in operands.named() {
        let (attributes, length) = (
            value.as_object().map_or_else(Sexp::null, Sexp::attributes),
            View::length_of(value),
        );
        match length.filter(|&length| length > 0 && names.len() + length <= LONGEST) {
            Some(length) if attributes.is_null() && name.is_null() => {
                names.extend(std::iter::repeat_n(ffi::R_BlankString, length))
            }
            Some(1) if attributes.is_null() && value.kind() != kind::LIST => {
                names.push(name.print_name())
            }
            Some(length)
                if name.is_null()
                    && attributes.tag() == ffi::R_NamesSymbol
                    && attributes.cdr().is_null()
                    && attributes.car().items().len() == length =>
            {
                names.extend_from_slice(attributes.car().items());
            }
            _ => return Ok(None),
        }
    }
    let Some(joined) = join_elements(operands.values.iter().copied())? else {
        return Ok(None);
    };
    world().heap.append_attribute(
        joined,
        ffi::R_NamesSymbol,
        world().heap.items(kind::STRING, &names)?,
    )?;
    Ok(Some(Value::object(joined)))
}

pub fn unlist(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, recursive, uses_names] = values else {
        return Ok(None);
    };
    let Some(uses_names) = uses_names
        .as_flag()
        .filter(|_| recursive.as_flag().is_some())
    else {
        return Ok(None);
    };
    let is_known = |list: &View| list.kind == kind::LIST && !x.has_class();
    let Some((list, names)) = View::of(x).filter(is_known).zip(names_of(x)) else {
        return Ok(None);
    };
    let items = (0..list.length).map(|at| list.element(at));
    // Each name is then that of an item.
    let has_names = uses_names && names.kind != kind::NULL;
    let is_known =
        |item: Value| item.kind() != kind::LIST && (!has_names || item.as_object().is_none());
    let is_usual = |at| names.item(at).is_ascii() && names.item(at) != ffi::R_NaString;
    if !items.clone().all(is_known) || has_names && !(0..names.length).all(is_usual) {
        return Ok(None);
    }
    let joined = join(items)?;
    if let Some(joined) = joined.filter(|joined| has_names && !joined.is_null()) {
        let heap = &world().heap;
        heap.append_attribute(
            joined,
            ffi::R_NamesSymbol,
            heap.resized(names.value.sexp(), names.length)?,
        )?;
    }
    Ok(joined.map(Value::of))
}

pub fn is_list_of_factors(values: &[Value]) -> Attempt<Option<Value>> {
    let first = values
        .first()
        .and_then(|&x| View::of(x))
        .filter(|x| x.kind == kind::LIST && x.length > 0)
        .map(|x| x.item(0));
    let is_known =
        |first: &Sexp| !first.is_object() && first.is_vector() && first.kind() != kind::LIST;
    Ok(first.filter(is_known).map(|_| Value::logical(false)))
}

pub fn vector(values: &[Value]) -> Attempt<Option<Value>> {
    let &[mode, length] = values else {
        return Ok(None);
    };
    let kind = match mode.as_string().map(Sexp::bytes) {
        Some(b"logical") => kind::LOGICAL,
        Some(b"integer") => kind::INTEGER,
        Some(b"numeric" | b"double") => kind::DOUBLE,
        Some(b"character") => kind::STRING,
        Some(b"list") => kind::LIST,
        _ => return Ok(None),
    };
    let Some(length) = length
        .as_whole()
        .filter(|length| (0..=LONGEST as i32).contains(length))
    else {
        return Ok(None);
    };
    let vector = world().heap.vector(kind, length as usize)?;
    match kind {
        kind::DOUBLE => vector.slice_mut().fill(0f64),
        kind::LOGICAL | kind::INTEGER => vector.slice_mut().fill(0i32),
        _ => {}
    }
    Ok(Some(Value::of(vector)))
}

/// `rep()`, with one count of any kind.
pub fn rep(operands: &Operands) -> Try<Value> {
    let [x, count] = exactly(operands.values)?;
    let x = plain(x)
        .filter(|x| x.length > 0 && x.kind != kind::LIST)
        .or_decline()?;
    let count = count.as_whole().filter(|&count| count > 0).or_decline()? as usize;
    let name = match *operands.names {
        [] => &b"times"[..],
        [first, second] if first.is_null() => second.print_name().bytes(),
        _ => return None.or_decline(),
    };
    let (each, length) = match name {
        b"times" => (1, x.length * count),
        b"each" => (count, x.length * count),
        b"length.out" => (1, count),
        _ => return None.or_decline(),
    };
    repeated(x, each, length)
}

fn repeated(x: View, each: usize, length: usize) -> Try<Value> {
    (length <= LONGEST).or_decline()?;
    let sources = (0..x.length as u32)
        .cycle()
        .flat_map(|at| std::iter::repeat_n(at, each));
    Ok(Value::of(gather(
        x,
        &sources.take(length).collect::<SmallVec<[_; LONGEST]>>(),
    )?))
}

pub fn rep_len(values: &[Value]) -> Try<Value> {
    let [x, length] = exactly(values)?;
    let x = plain(x)
        .filter(|x| x.length > 0 && x.kind != kind::LIST)
        .or_decline()?;
    repeated(
        x,
        1,
        length
            .as_whole()
            .filter(|&length| length > 0)
            .or_decline()? as usize,
    )
}

pub fn as_vector(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, mode] = values else {
        return Ok(None);
    };
    Ok(match (plain(x), mode.as_string().map(Sexp::bytes)) {
        (None, Some(b"list")) => x.as_object().map(named_list).transpose()?.flatten(),
        (Some(_), Some(b"any")) => Some(x),
        (None, Some(b"any")) => {
            let is_known =
                |view: &View| view.is_numeric() && view.length <= LONGEST && !x.has_class();
            let view = View::of(x)
                .filter(is_known)
                .filter(|_| x.sexp().is_plain_vector());
            let copy = view.map(|view| world().heap.resized(x.sexp(), view.length));
            copy.transpose()?.map(Value::of)
        }
        (Some(view), Some(b"list")) if view.kind == kind::LIST => Some(x),
        (Some(view), Some(b"list"))
            if view.length <= LONGEST && (view.is_numeric() || view.kind == kind::STRING) =>
        {
            let list = world().heap.vector(kind::LIST, view.length)?;
            write(list, 0, view)?;
            Some(Value::object(list))
        }
        _ => None,
    })
}

/// The list of a call's parts, or of the elements of a vector that has only names.
fn named_list(x: Sexp) -> Attempt<Option<Value>> {
    let (heap, attributes) = (&world().heap, x.attributes());
    if x.kind() == kind::CALL && attributes.is_null() {
        let (parts, mut names): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) =
            x.cells().map(|cell| (cell.car(), cell.tag())).unzip();
        if names.iter().all(|name| name.is_null()) {
            names.clear();
        }
        return with_names(heap.items(kind::LIST, &parts)?, &names);
    }
    let has_only_names = attributes.tag() == ffi::R_NamesSymbol && attributes.cdr().is_null();
    let is_known = |view: &View| {
        has_only_names && view.length <= LONGEST && (view.is_numeric() || view.kind == kind::STRING)
    };
    let Some(view) = View::of(Value::object(x)).filter(is_known) else {
        return Ok(None);
    };
    let list = heap.vector(kind::LIST, view.length)?;
    write(list, 0, view)?;
    heap.append_attribute(
        list,
        ffi::R_NamesSymbol,
        heap.shallow_copy(attributes.car())?,
    )?;
    Ok(Some(Value::object(list)))
}

/// Whether two scalars are the same, whatever `identical()`'s options.
fn are_same(a: Value, b: Value) -> Option<bool> {
    match (a.tag(), b.tag()) {
        (tag::STRING, tag::STRING) => {
            (a == b || a.sexp().is_ascii() || b.sexp().is_ascii()).then_some(a == b)
        }
        (tag::DOUBLE, tag::DOUBLE) => {
            let (x, y) = (a.as_f64(), b.as_f64());
            (a == b || x < y || x > y).then_some(a == b)
        }
        (tag::INTEGER, tag::INTEGER) | (tag::LOGICAL, tag::LOGICAL) => {
            Some(a.as_int() == b.as_int())
        }
        _ if a.kind() != b.kind() => Some(false),
        _ if a == b => Some(true),
        _ => {
            let is_short =
                |x: &View| x.length <= LONGEST && (x.is_numeric() || x.kind == kind::STRING);
            let (a, b) = plain(a).filter(is_short).zip(plain(b))?;
            let mut verdicts =
                (0..a.length.min(b.length)).map(|at| are_same(a.element(at), b.element(at)));
            verdicts
                .find(|&verdict| verdict != Some(true))
                .unwrap_or(Some(a.length == b.length))
        }
    }
}

pub fn identical(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(match values {
        [a, b, options @ ..] if options.iter().all(|option| option.as_flag().is_some()) => {
            are_same(*a, *b).map(Value::logical)
        }
        _ => None,
    })
}

/// Integers or logicals.
#[inline(always)]
pub fn integers(kind: u32, mut numbers: impl ExactSizeIterator<Item = i32>) -> Attempt<Value> {
    if let (1, Some(only)) = (
        numbers.len(),
        (numbers.len() == 1).then(|| numbers.next()).flatten(),
    ) {
        return Ok(Value::new(kind, only as u64));
    }
    let result = world().heap.vector(kind, numbers.len())?;
    std::iter::zip(result.slice_mut(), numbers).for_each(|(place, number)| *place = number);
    Ok(Value::object(result))
}

#[inline(always)]
pub fn doubles(numbers: impl ExactSizeIterator<Item = f64>) -> Attempt<Value> {
    let result = world().heap.vector(kind::DOUBLE, numbers.len())?;
    std::iter::zip(result.slice_mut(), numbers).for_each(|(place, number)| *place = number);
    Ok(Value::of(result))
}

pub fn which(values: &[Value]) -> Try<Value> {
    let [mask] = exactly(values)?;
    let positions = View::of(mask)
        .filter(|x| x.kind == kind::LOGICAL)
        .and_then(|x| masked(x, true))
        .or_decline()?;
    let indices = integers(kind::INTEGER, positions.iter().map(|&at| at as i32 + 1))?;
    let names = names_of(mask).or_decline()?;
    if names.kind == kind::NULL {
        return Ok(indices);
    }
    let (heap, names) = (&world().heap, gather(names, &positions)?);
    let indices = heap.boxed(indices)?;
    heap.append_attribute(indices, ffi::R_NamesSymbol, names)?;
    Ok(Value::object(indices))
}

/// `matrix()` of atomic data that fill it evenly, column by column.
pub fn matrix(values: &[Value]) -> Try<Value> {
    let [
        data,
        rows,
        columns,
        by_row,
        labels,
        lacks_rows,
        lacks_columns,
    ] = exactly(values)?;
    let data = View::of(data)
        .filter(|x| x.length > 0 && (x.is_numeric() || x.kind == kind::STRING))
        .or_decline()?;
    let extent = |given: Value| {
        given
            .as_whole()
            .filter(|&n| n > 0)
            .map(|n| n as usize)
            .or_decline()
    };
    let [rows, columns] = match lacks_rows
        .as_flag()
        .zip(lacks_columns.as_flag())
        .or_decline()?
    {
        (true, true) => [data.length, 1],
        (true, false) => [data.length.div_ceil(extent(columns)?), extent(columns)?],
        (false, true) => [extent(rows)?, data.length.div_ceil(extent(rows)?)],
        (false, false) => [extent(rows)?, extent(columns)?],
    };
    let (heap, length, by_row) = (
        &world().heap,
        rows * columns,
        by_row.as_flag().or_decline()?,
    );
    (labels.is_null() && length <= LONGEST && (data.length == 1 || data.length == length))
        .or_decline()?;
    let source = |at: usize| {
        data.recycled(if by_row {
            at % rows * columns + at / rows
        } else {
            at
        }) as u32
    };
    let result = gather(data, &(0..length).map(source).collect::<Positions>())?;
    let extents = heap.numbers(kind::INTEGER, &[rows as i32, columns as i32])?;
    heap.append_attribute(result, ffi::R_DimSymbol, extents)?;
    Ok(Value::object(result))
}
