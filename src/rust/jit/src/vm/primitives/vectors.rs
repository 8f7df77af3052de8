//! Making and searching vectors.

use smallvec::SmallVec;

use super::{Operands, OrDecline, Try, View, exactly};
use crate::r::{Attempt, Sexp, ffi, kind};
use crate::vm::calls::call_of;
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::subscripts::symbol_for;
use crate::vm::subscripts::{Positions, gather, masked, names_of};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R's call costs little beside work on more elements than this.
const LONGEST: usize = 256;
/// It takes longer than we do to copy any vector, but polls for interrupts.
const LONGEST_COPIED: usize = 1 << 20;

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
    if each == 1
        && x.has_memory()
        && x.length > 8
        && length.is_multiple_of(x.length)
        && length <= LONGEST_COPIED
    {
        let result = world().heap.vector(x.kind, length)?;
        (0..length)
            .step_by(x.length)
            .try_for_each(|at| write(result, at, x))?;
        return Ok(Value::object(result));
    }
    if x.length == 1 && length > 8 && length <= LONGEST_COPIED {
        return Ok(Value::object(gather(x, &vec![0; length])?));
    }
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
        (Some(_), Some(b"symbol")) => symbol_for(x)?.map(Value::object),
        (None, Some(b"any")) => {
            let is_known =
                |view: &View| view.is_numeric() && view.length <= LONGEST_COPIED && !x.has_class();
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
        _ if matches!(a.kind(), kind::ENVIRONMENT | kind::SYMBOL) => Some(false),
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

/// `call()`.
pub fn call(operands: &Operands) -> Attempt<Option<Value>> {
    let mut given = operands.named();
    let Some((_, name)) = given.next().filter(|first| first.0.is_null()) else {
        return Ok(None);
    };
    // R checks the argument of this one.
    let Some(head) = symbol_for(name)?.filter(|head| head.print_name().bytes() != b".Internal")
    else {
        return Ok(None);
    };
    let boxed = given.map(|(name, value)| Ok((name, world().heap.boxed(value)?)));
    let arguments = boxed.collect::<Attempt<SmallVec<[_; 4]>>>()?;
    arguments
        .iter()
        .for_each(|argument| argument.1.mark_shared());
    call_of(head, &arguments).map(|call| Some(Value::object(call)))
}
