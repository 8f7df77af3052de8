//! Lists whose elements become arguments or variables.

use native::{Condition, Effect, Type};

use super::algorithms::require;
use crate::frames::Argument;
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{self, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// The most elements that a list is taken apart into.
const MOST_ELEMENTS: usize = 32;
/// Each element has a site of its own, which is numbered from here.
const FIRST_PURPOSE: usize = 16;

/// The elements of a list, as arguments with its names. It must have the length and the names of its sample.
pub fn elements_of(l: &mut Lifter, list: Val) -> Lift<Vec<Argument<Val>>> {
    let (Ty::Vector(Element::List, shape), Some(sample)) = (list.ty, list.sample) else {
        return unsupported();
    };
    require(
        shape.rank == 0
            && sample.kind() == kind::LIST
            && sample.is_plain_vector()
            && sample.length() <= MOST_ELEMENTS,
    )?;
    let names = symbols_in(sample.names())?;
    require(shape.labelled != names.is_empty())?;
    l.guard_is(list.parts()[2], Condition::Eq, sample.length() as i64)?;
    if shape.labelled {
        guard_names(l, list, sample.names())?;
    }
    let element = |(index, &item): (usize, &Sexp)| {
        let place = l.int(index as i64);
        let (object, item) = (
            l.element(&list, place).value(),
            Some(item).filter(|&item| item != ffi::R_MissingArg),
        );
        Ok(Argument {
            name: names.get(index).copied().unwrap_or_else(Sexp::null),
            ..Argument::pushed(l.narrow_object_as(FIRST_PURPOSE + index, object, item)?)
        })
    };
    sample.items().iter().enumerate().map(element).collect()
}

/// The symbol of each name, or NULL for one that is empty.
pub fn symbols_in(names: Sexp) -> Lift<Vec<Sexp>> {
    require(names.items().len() == names.length())?;
    let symbol = |&name: &Sexp| {
        require(name.is_ascii() && name != ffi::R_NaString && name.length() < 200)?;
        match name.length() {
            0 => Ok(Sexp::null()),
            _ => Ok(r::symbol(&String::from_utf8_lossy(name.bytes()))?),
        }
    };
    names.items().iter().map(symbol).collect()
}

/// Goes on if a vector that has names has these.
pub fn guard_names(l: &mut Lifter, vector: Val, names: Sexp) -> Lift<()> {
    extern "C" fn are_same(own: Sexp, wanted: Sexp) -> i64 {
        (own.items() == wanted.items()).into()
    }
    if l.known_object(vector.labels())
        .is_some_and(|own| own.items() == names.items())
    {
        return Ok(());
    }
    let wanted = l
        .top()
        .unit
        .family
        .keep(r::collect(kind::STRING, names.items())?)?;
    let arguments = [vector.labels(), l.address(wanted)];
    let is_same = l.call_plain(are_same as _, Type::I64, Effect::Reads, &arguments);
    l.guard_is(is_same, Condition::Ne, 0)
}
