//! `c()` and `unlist()`.

use super::vectors::write;
use super::writing::{Text, append_digits, as_strings, ascii};
use super::{Operands, OrDecline, Try, View, exactly};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::subscripts::names_of;
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R polls for interrupts while it makes more names than this.
const MOST_NAMES: usize = 1 << 16;

pub fn c(operands: &Operands) -> Try<Value> {
    let is_option = |name: &Sexp| {
        let text = text_of(*name).bytes();
        text.len() > 1 && (b"recursive".starts_with(text) || b"use.names".starts_with(text))
    };
    (!operands.names.iter().any(is_option)).or_decline()?;
    let joined = match *operands.values {
        [first, ref others @ ..]
            if (first.is_unboxed_number() || first.tag() == tag::STRING)
                && others.iter().all(|other| other.tag() == first.tag()) =>
        {
            of_scalars(first.kind(), operands.values)?
        }
        _ => join(operands.values.iter().copied())?,
    };
    if !operands.names.is_empty() || operands.values.iter().any(|value| value.has_attributes()) {
        let parts = operands.named().map(|(name, part)| (text_of(name), part));
        name_elements(joined, parts, !operands.names.is_empty())?;
    }
    Ok(Value::of(joined))
}

pub fn unlist(values: &[Value]) -> Try<Value> {
    let [x, recursive, uses_names] = exactly(values)?;
    let (recursive, uses_names) = recursive.as_flag().zip(uses_names.as_flag()).or_decline()?;
    let list = x.of_kind(kind::LIST).filter(|x| x.is_plain_vector());
    let (list, names) = list.zip(names_of(x)).or_decline()?;
    let items = list.items();
    (!recursive || items.iter().all(|item| item.kind() != kind::LIST)).or_decline()?;
    let joined = join(items.iter().map(|&item| Value::object(item)))?;
    let has_names = names.kind != kind::NULL;
    if uses_names && (has_names || items.iter().any(|item| !item.attributes().is_null())) {
        let name = |at| {
            if has_names {
                names.item(at)
            } else {
                ffi::R_BlankString
            }
        };
        let parts = (0..items.len()).map(|at| (name(at), Value::object(items[at])));
        name_elements(joined, parts, has_names)?;
    }
    Ok(Value::of(joined))
}

fn text_of(name: Sexp) -> Sexp {
    if name.is_null() {
        ffi::R_BlankString
    } else {
        name.print_name()
    }
}

fn of_scalars(kind: u32, values: &[Value]) -> Try<Sexp> {
    let (result, values) = (
        world().heap.vector(kind, values.len())?,
        values.iter().enumerate(),
    );
    match kind {
        kind::DOUBLE => values.for_each(|(at, value)| result.set_element(at, value.as_f64())),
        kind::STRING => values.for_each(|(at, value)| fill_item(result, at, value.sexp())),
        _ => values.for_each(|(at, value)| result.set_element(at, value.as_int())),
    }
    Ok(result)
}

/// The elements of vectors, without their attributes.
pub fn join(values: impl Iterator<Item = Value> + Clone) -> Try<Sexp> {
    let (mut kinds, mut length) = (0u32, 0);
    for value in values.clone() {
        let part = View::of(value).or_decline()?;
        (kinds, length) = (kinds | 1 << part.kind, length + part.length);
    }
    let numbers = 1 << kind::LOGICAL | 1 << kind::INTEGER | 1 << kind::DOUBLE;
    let kind = (kinds | 1).ilog2();
    let allowed = match kind {
        kind::NULL => return Ok(Sexp::null()),
        kind::LIST => numbers | 1 << kind::STRING,
        kind::LOGICAL..=kind::DOUBLE | kind::STRING => numbers,
        _ => 0,
    };
    (kinds & !(allowed | 1 << kind | 1 << kind::NULL) == 0).or_decline()?;
    let (result, mut at) = (world().heap.vector(kind, length)?, 0);
    for part in values.filter_map(View::of).filter(|part| part.length > 0) {
        if kind == kind::STRING && part.kind != kind {
            let _scope = Scope::new();
            write(result, at, as_strings(part)?)?;
        } else {
            write(result, at, part)?;
        }
        at += part.length;
    }
    Ok(result)
}

/// Names each element for its part and for itself, if the parts have names or any of their elements has.
fn name_elements(
    joined: Sexp,
    parts: impl Iterator<Item = (Sexp, Value)> + Clone,
    mut has_names: bool,
) -> Try<()> {
    for (_, part) in parts.clone() {
        has_names |= names_of(part).or_decline()?.kind != kind::NULL;
    }
    if !has_names || joined.length() == 0 {
        return Ok(());
    }
    (joined.length() <= MOST_NAMES).or_decline()?;
    let heap = &world().heap;
    let (names, mut next) = (heap.vector(kind::STRING, joined.length())?, 0);
    for (base, part) in parts {
        let (length, own) = View::length_of(part).zip(names_of(part)).or_decline()?;
        for at in 0..length {
            let _scope = Scope::new();
            let own = if own.kind == kind::NULL {
                ffi::R_BlankString
            } else {
                own.item(at)
            };
            let name = match (ascii(base)?, own.length()) {
                ([], _) => own,
                (_, 0) if length == 1 => base,
                (base, 0) => {
                    let mut text = Text::from_slice(base);
                    append_digits(&mut text, at as u64 + 1, 1);
                    heap.string(&text)?
                }
                (base, _) => {
                    let mut text = Text::from_slice(base);
                    text.push(b'.');
                    text.extend_from_slice(ascii(own)?);
                    heap.string(&text)?
                }
            };
            fill_item(names, next + at, name);
        }
        next += length;
    }
    Ok(heap.append_attribute(joined, ffi::R_NamesSymbol, names)?)
}
