//! Setting the attributes of short vectors and of lists, where R would store the value as it is.

use super::Operands;
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::heap::set_car;
use crate::vm::subscripts::symbol_for;
use crate::vm::value::Value;
use crate::vm::world;

/// R wraps a longer vector instead of copying it, which `serialize()` shows.
const LONGEST_COPIED: usize = 63;

/// Classes that `class<-` takes for a type or a shape.
#[rustfmt::skip]
const BASIC_CLASSES: [&str; 20] = [
    "logical", "integer", "numeric", "double", "raw", "complex", "character", "expression", "list",
    "environment", "name", "symbol", "pairlist", "language", "NULL", "matrix", "array", "function", "closure",
    "factor",
];

/// The object to change: itself, if only the variable that is being assigned has it, or else a copy.
fn changeable(x: Value, call: Sexp) -> Attempt<Option<Sexp>> {
    let (heap, owners) = (
        &world().heap,
        u32::from(call.kind() == kind::CALL && call.has(layout::ASSIGNMENT_PENDING)),
    );
    Ok(match x.as_object() {
        None => (x.is_unboxed_number() || x.as_string().is_some())
            .then(|| heap.boxed(x))
            .transpose()?,
        Some(x) if !x.is_vector() || x.has(layout::S4 | layout::TRACE) => None,
        Some(x) if x.references() <= owners => Some(x),
        Some(x) => (x.is_plain_vector() && x.length() <= LONGEST_COPIED)
            .then(|| heap.shallow_copy(x))
            .transpose()?,
    })
}

pub fn unclass(values: &[Value]) -> Attempt<Option<Value>> {
    match *values {
        [x] if !x.has_class() => Ok(Some(x)),
        [x] => store(x, ffi::R_ClassSymbol, Value::null(), Sexp::null()),
        _ => Ok(None),
    }
}

pub fn attr(operands: &Operands) -> Attempt<Option<Value>> {
    match *operands.values {
        [x, name, value] if has_usual_names(operands) => {
            symbol_for(name)?.map_or(Ok(None), |name| store(x, name, value, operands.call))
        }
        _ => Ok(None),
    }
}

pub fn set(operands: &Operands, name: Sexp) -> Attempt<Option<Value>> {
    match *operands.values {
        [x, value] if has_usual_names(operands) => store(x, name, value, operands.call),
        _ => Ok(None),
    }
}

fn has_usual_names(operands: &Operands) -> bool {
    operands.names.split_last().is_none_or(|(&last, others)| {
        last == world().symbols.value && others.iter().all(|name| name.is_null())
    })
}

fn store(x: Value, name: Sexp, value: Value, call: Sexp) -> Attempt<Option<Value>> {
    let (heap, length) = (&world().heap, super::View::length_of(x));
    let strings =
        super::View::of(value).filter(|view| view.kind == kind::STRING && !value.has_attributes());
    let is_custom = |class: Sexp| {
        class != ffi::R_NaString && !BASIC_CLASSES.map(str::as_bytes).contains(&class.bytes())
    };
    let is_known = match name.print_name().bytes() {
        b"dim" | b"dimnames" | b"row.names" | b"tsp" | b"comment" => false,
        b"names"
            if x.as_object()
                .is_some_and(|x| !x.attribute(ffi::R_DimSymbol).is_null()) =>
        {
            false
        }
        _ if value.is_null() => true,
        b"names" => {
            strings.is_some_and(|strings| Some(strings.length) == length && strings.length > 0)
        }
        b"class" => strings.is_some_and(|strings| {
            strings.length > 0 && (0..strings.length).all(|at| is_custom(strings.item(at)))
        }),
        _ => value != x,
    };
    // An environment is never copied, and `unclass()` refuses it.
    let environment = x.of_kind(kind::ENVIRONMENT).filter(|x| {
        name == ffi::R_ClassSymbol
            && !value.is_null()
            && !x.has(layout::S4)
            && *x != ffi::R_EmptyEnv
    });
    let object = || environment.map_or_else(|| changeable(x, call), |x| Ok(Some(x)));
    let Some(object) = is_known.then(object).transpose()?.flatten() else {
        return Ok(None);
    };
    let (stored, mut cells) = (heap.boxed(value)?, object.attributes().cells());
    match (
        cells.clone().find(|cell| cell.tag() == name),
        value.is_null(),
    ) {
        (Some(cell), false) => set_car(cell, stored),
        (None, false) => heap.append_attribute(object, name, stored)?,
        (Some(cell), true) => match cells.find(|before| before.cdr() == cell) {
            Some(before) => before.set_cdr(cell.cdr()),
            None => object.set_attributes(cell.cdr()),
        },
        (None, true) => {}
    }
    if name == ffi::R_ClassSymbol {
        object.set_bits(
            layout::OBJECT,
            if value.is_null() { 0 } else { layout::OBJECT },
        );
    }
    Ok(Some(Value::of(object)))
}
