//! Lists whose elements become arguments or variables.

use native::{Condition, Effect, Type, Value};

use super::algorithms::{require, takes};
use super::apply::named;
use crate::frames::Argument;
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{self, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// The most elements that are taken out of a list, and that it may have.
const MOST_TAKEN: usize = 48;
const LONGEST: usize = 256;
/// Each element has a site of its own, which is numbered from here.
const FIRST_PURPOSE: usize = 16;

/// `as.list()` of a vector with no attribute but names.
pub fn as_list(l: &mut Lifter, x: Val) -> Lift<Val> {
    require(takes::vector(&x) && x.name().is_none() && x.ty.element() != Some(Element::Complex))?;
    if x.ty.element() == Some(Element::List) {
        return Ok(x);
    }
    let count = l.length(&x).expect("it is a vector");
    l.guard_is(count, Condition::Le, LONGEST as i64)?;
    let mut list = l.allocate(Element::List, count)?;
    l.repeat(count, |l, index| {
        let element = l.element(&x, index);
        l.collect(list, index, element, false).map(drop)
    })?;
    list = named(l, list, x, false)?;
    let example = l.example_of(x)?;
    let is_short = example.is_plain_vector() && example.length() <= LONGEST;
    let sample = is_short
        .then(|| r::session().call("as.list.default", &[example]))
        .transpose()?;
    Ok(list.with_sample(sample.map(|sample| l.keep_sample(*sample))))
}

/// The elements of a list whose names are wanted, as arguments with those names. It must have the length and
/// the names of its sample.
pub fn elements_of(
    l: &mut Lifter,
    list: Val,
    is_wanted: impl Fn(Sexp) -> bool,
) -> Lift<Vec<Argument<Val>>> {
    let is_list = list.ty == Ty::DataFrame
        || list.ty.element() == Some(Element::List) && list.shape().rank == 0;
    let is_fit = |sample: &Sexp| {
        is_list
            && sample.kind() == kind::LIST
            && sample.is_plain_vector()
            && sample.length() <= LONGEST
    };
    let sample = list.sample.filter(is_fit).map_or_else(unsupported, Ok)?;
    let names = symbols_in(sample.names())?;
    require(list.shape().labelled != names.is_empty())?;
    l.guard_is(list.parts()[2], Condition::Eq, sample.length() as i64)?;
    if list.shape().labelled {
        let wanted = l
            .top()
            .unit
            .family
            .keep(r::collect(kind::STRING, sample.names().items())?)?;
        let wanted = l.address(wanted);
        guard_same_strings(l, list.labels(), wanted)?;
    }
    let mut elements = Vec::new();
    for (index, &item) in sample.items().iter().enumerate() {
        let name = names.get(index).copied().unwrap_or_else(Sexp::null);
        if is_wanted(name) {
            require(elements.len() < MOST_TAKEN)?;
            let place = l.int(index as i64);
            let (object, item) = (
                l.element(&list, place).value(),
                Some(item).filter(|&item| item != ffi::R_MissingArg),
            );
            let value = l.narrow_object_as(FIRST_PURPOSE + index, object, item)?;
            l.rule_out_empty_symbol(value)?;
            elements.push(Argument {
                name,
                ..Argument::pushed(value)
            });
        }
    }
    Ok(elements)
}

/// The symbol of each name, or NULL for one that is empty.
fn symbols_in(names: Sexp) -> Lift<Vec<Sexp>> {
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

/// Goes on if two character vectors, whose elements are in memory, have the very same ones.
pub fn guard_same_strings(l: &mut Lifter, first: Value, second: Value) -> Lift<()> {
    extern "C" fn are_same(first: Sexp, second: Sexp) -> i64 {
        (first == second || first.items() == second.items()).into()
    }
    let is_same = l.call_plain(are_same as _, Type::I64, Effect::Reads, &[first, second]);
    l.guard_is(is_same, Condition::Ne, 0)
}
