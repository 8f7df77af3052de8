//! The commonest cases of `$` and `$<-`: the name is there exactly, and no class has a method.

use super::heap::set_item;
use super::lookup::value_of;
use super::value::Value;
use super::variables::set_binding;
use super::world;
use crate::r::{Attempt, Sexp, ffi, kind, layout};

/// Where a field is kept.
enum Field {
    Element(Sexp, usize),
    Binding(Sexp),
}

#[inline(always)]
fn find(x: Value, symbol: Sexp, generic: Sexp) -> Option<Field> {
    let x = x.as_object()?;
    if x.is_object() && !world().methods.are_absent(generic, x) {
        return None;
    }
    match (x.header() & (layout::KIND | layout::ALTREP)) as u32 {
        kind::LIST => position(x.names(), symbol.print_name()).map(|at| Field::Element(x, at)),
        kind::ENVIRONMENT if symbol != ffi::R_SeedsSymbol => {
            Some(Field::Binding(x.binding(symbol)?.cell()))
        }
        _ => None,
    }
}

/// R takes a missing name for "NA", and compares other encodings by their text.
#[inline(always)]
fn position(names: Sexp, name: Sexp) -> Option<usize> {
    (names.header() & (layout::KIND | layout::ALTREP) == kind::STRING.into() && name.is_ascii())
        .then_some(())?;
    let is_end = |&at: &usize| [name, ffi::R_NaString].contains(&names.element(at));
    (0..names.stored_length())
        .find(is_end)
        .filter(|&at| names.element::<Sexp>(at) == name)
}

/// `EMPTY` in any other case.
#[inline]
pub fn plain_field(x: Value, symbol: Sexp) -> Value {
    match find(x, symbol, world().symbols.dollar) {
        Some(Field::Element(list, at)) if at < list.stored_length() => Value::of(list.element(at)),
        Some(Field::Binding(binding)) => {
            world().latest_member.set(symbol);
            value_of(binding)
        }
        _ => Value::EMPTY,
    }
}

/// Says whether it has made the assignment. The temporary is one of the holders of `x`.
#[inline]
pub fn set_plain_field(x: Value, symbol: Sexp, value: Value) -> Attempt<bool> {
    match find(x, symbol, world().symbols.set_dollar).filter(|_| value.is_value()) {
        Some(Field::Element(list, at))
            if list.references() <= 2
                && !list.has(layout::S4)
                && at < list.stored_length()
                && !value.is_null()
                && value != x =>
        {
            set_item(list, at, world().heap.boxed(value)?);
            Ok(true)
        }
        Some(Field::Binding(binding)) => set_binding(binding, value),
        _ => Ok(false),
    }
}
