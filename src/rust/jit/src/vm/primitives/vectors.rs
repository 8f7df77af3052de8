//! Making, combining and searching vectors.

use smallvec::SmallVec;

use super::{Operands, View};
use crate::r::{Attempt, Sexp, ffi, kind};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::subscripts::masked;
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
fn write(to: Sexp, at: usize, part: View) -> Attempt<()> {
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
    let has_flags = recursive.as_flag().is_some() && uses_names.as_flag().is_some();
    let Some(list) = plain(x).filter(|list| list.kind == kind::LIST && has_flags) else {
        return Ok(None);
    };
    let items = (0..list.length).map(|at| list.element(at));
    match items.clone().any(|item| item.kind() == kind::LIST) {
        true => Ok(None),
        false => Ok(join(items)?.map(Value::of)),
    }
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

pub fn rep(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, times] = values else {
        return Ok(None);
    };
    let (Some(x), Some(times @ 1..)) = (plain(x).filter(|x| x.length > 0), times.as_whole()) else {
        return Ok(None);
    };
    match x.length * times as usize <= LONGEST {
        true => Ok(join(std::iter::repeat_n(x.value, times as usize))?.map(Value::of)),
        false => Ok(None),
    }
}

pub fn rep_len(values: &[Value]) -> Attempt<Option<Value>> {
    match *values {
        [x, _] if plain(x).is_some_and(|x| x.length == 1) => rep(values),
        _ => Ok(None),
    }
}

/// Of a few integers, or ASCII strings.
pub fn unique(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, incomparables, from_last, most] = values else {
        return Ok(None);
    };
    let is_usual = most.as_number().is_some_and(|most| {
        most.is_nan() || Some(most) >= View::length_of(x).map(|length| length as f64)
    }) && incomparables.as_flag() == Some(false)
        && from_last.as_flag() == Some(false);
    let is_known = |x: &View| {
        x.kind == kind::INTEGER
            || x.kind == kind::STRING && (0..x.length).all(|at| x.item(at).is_ascii())
    };
    let Some(x) = plain(x)
        .filter(|x| is_usual && (1..=32).contains(&x.length))
        .filter(is_known)
    else {
        return Ok(None);
    };
    let elements = (0..x.length).map(|at| x.element(at)).enumerate();
    let firsts: SmallVec<[_; 32]> = elements
        .filter(|&(at, element)| (0..at).all(|before| x.element(before) != element))
        .map(|found| found.1)
        .collect();
    Ok(join_elements(firsts.iter().copied())?.map(Value::of))
}

pub fn as_vector(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, mode] = values else {
        return Ok(None);
    };
    Ok(match (plain(x), mode.as_string().map(Sexp::bytes)) {
        (None, Some(b"list")) => x.as_object().map(named_list).transpose()?.flatten(),
        (Some(_), Some(b"any")) => Some(x),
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
        _ => (a == b).then_some(true),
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

/// `match()` of a few values.
pub fn position(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, table, otherwise, incomparables] = values else {
        return Ok(None);
    };
    let is_short = |(x, table): &(View, View)| {
        x.length.min(table.length) <= 4 && x.length.max(table.length) < 1 << 20
            || x.length * table.length <= LONGEST
    };
    let is_known = !x.has_class()
        && !table.has_class()
        && incomparables.is_null()
        && matches!(otherwise.tag(), tag::INTEGER | tag::LOGICAL);
    let Some((x, table)) = View::of(x)
        .zip(View::of(table))
        .filter(is_short)
        .filter(|_| is_known)
    else {
        return Ok(None);
    };
    let mut found: SmallVec<[i32; 8]> = SmallVec::new();
    for index in 0..x.length {
        let position = match (x.kind, table.kind) {
            (kind::STRING, kind::STRING | kind::NULL) if x.item(index).is_ascii() => {
                (0..table.length).position(|at| table.item(at) == x.item(index))
            }
            _ if x.is_numeric() && table.is_numeric() && !x.double(index).is_nan() => {
                (0..table.length).position(|at| table.double(at) == x.double(index))
            }
            _ => return Ok(None),
        };
        found.push(position.map_or(otherwise.as_int(), |at| at as i32 + 1));
    }
    integers(&found)
}

pub fn integers(numbers: &[i32]) -> Attempt<Option<Value>> {
    Ok(Some(match *numbers {
        [only] => Value::integer(only),
        _ => Value::object(world().heap.numbers(kind::INTEGER, numbers)?),
    }))
}

pub fn which(values: &[Value]) -> Attempt<Option<Value>> {
    let mask = values
        .first()
        .and_then(|&x| plain(x))
        .filter(|x| x.kind == kind::LOGICAL);
    let Some(positions) = mask.and_then(masked) else {
        return Ok(None);
    };
    let indices = world().heap.vector(kind::INTEGER, positions.len())?;
    for (index, position) in indices.slice_mut().iter_mut().zip(positions) {
        *index = position + 1;
    }
    Ok(Some(Value::of(indices)))
}
