//! `lapply()` and its kin, over a function of the user's or of the table's.

use native::{BinaryOp, Condition, Value};

use super::Arguments;
use super::algorithms::require;
use super::own::{self, OwnFunction};
use crate::lift::{Collection, Lift, Lifter, Mapping, Val, first_item, unsupported};
use crate::r::Sexp;
use crate::run::lists;
use crate::types::{Element, Shape, Ty};

/// The functions whose calls are regions of their own, so that they need no loop around them.
pub const LOOPING: [&str; 8] = [
    "apply",
    "lapply",
    "sapply",
    "vapply",
    "mapply",
    "Map",
    "Reduce",
    "replicate",
];

pub fn lapply(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (function, x) = (function(l, a, "FUN")?, given(l, a.index_of("X"))?);
    let name = |l: &mut Lifter, results, x| named(l, results, x, false);
    each_case(l, x, Element::List, &name, &|l, x| {
        let extras = a.dot_indices().collect();
        let results = over(l, function, &[(Sexp::null(), x)], extras, Collection::List)?;
        name(l, results, x)
    })
}

pub fn sapply(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (function, x) = (function(l, a, "FUN")?, given(l, a.index_of("X"))?);
    let (simplifies, uses_names) = (
        flag(l, a, "simplify", true)?,
        flag(l, a, "USE.NAMES", true)?,
    );
    let name = |l: &mut Lifter, results, x| named(l, results, x, uses_names);
    each_case(l, x, Element::List, &name, &|l, x| {
        let (extras, collection) = (a.dot_indices().collect(), collection(simplifies));
        let results = over(l, function, &[(Sexp::null(), x)], extras, collection)?;
        let results = name(l, results, x)?;
        if simplifies {
            simplify(l, results, false)
        } else {
            Ok(results)
        }
    })
}

pub fn vapply(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (function, x) = (function(l, a, "FUN")?, given(l, a.index_of("X"))?);
    let template = given(l, a.index_of("FUN.VALUE"))?.1;
    let (Some(element), Shape::PLAIN) = (
        template.ty.element().filter(|&e| e != Element::List),
        template.shape(),
    ) else {
        return unsupported();
    };
    l.as_scalar(template)?;
    let uses_names = flag(l, a, "USE.NAMES", true)?;
    let name = |l: &mut Lifter, results, x| match uses_names {
        true => named(l, results, x, true),
        false => Ok(results),
    };
    each_case(l, x, element, &name, &|l, x| {
        let (extras, collection) = (a.dot_indices().collect(), Collection::Vector(element));
        let results = over(l, function, &[(Sexp::null(), x)], extras, collection)?;
        name(l, results, x)
    })
}

/// Lifts `map` for each type that the sequence has had. Where that is empty, the result is a vector of
/// `element`, which `name` finishes.
fn each_case(
    l: &mut Lifter,
    (index, x): (usize, Val),
    element: Element,
    name: &dyn Fn(&mut Lifter, Val, Val) -> Lift<Val>,
    map: &dyn Fn(&mut Lifter, Val) -> Lift<Val>,
) -> Lift<Val> {
    l.for_each_class(index, x, &mut |l, x| {
        let mut nothing = |l: &mut Lifter| {
            let zero = l.int(0);
            let results = l.allocate(element, zero)?;
            l.set_visible(true);
            name(l, results, x)
        };
        if x.ty == Ty::Null {
            l.assume_own_methods("as.list", &["NULL", "default"])?;
            return nothing(l);
        }
        require(is_sequence(x))?;
        if l.is_speculative() || x.ty.is_scalar() {
            return map(l, x);
        }
        let count = l.length(&x).expect("it is a sequence");
        let is_empty = l.is(count, Condition::Eq, 0);
        l.fork(is_empty, &mut nothing, &mut |l| {
            l.keeping_call(|l| map(l, x))
        })
    })
}

/// `mapply()`, or `Map()` if the function is called `f`.
pub fn mapply(l: &mut Lifter, a: &Arguments, parameter: &str) -> Lift<Val> {
    let function = function(l, a, parameter)?;
    let is_option = |name: Sexp| {
        !name.is_null() && ["SIMPLIFY", "USE.NAMES", "MoreArgs"].contains(&&*name.name())
    };
    let mut sequences = Vec::new();
    for (index, argument) in a.dot_indices().zip(a.dots()) {
        if is_option(argument.name) {
            return unsupported();
        }
        sequences.push((argument.name, sequence(l, Some(index))?));
    }
    let (simplifies, uses_names) = (
        parameter == "FUN" && flag(l, a, "SIMPLIFY", true)?,
        flag(l, a, "USE.NAMES", true)?,
    );
    let first = sequences
        .first()
        .map_or_else(unsupported, |first| Ok(first.1))?;
    let mut results = over(l, function, &sequences, Vec::new(), collection(simplifies))?;
    if uses_names {
        results = named(l, results, first, true)?;
    }
    if simplifies {
        simplify(l, results, false)
    } else {
        Ok(results)
    }
}

pub fn replicate(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (Some(n), Some(source)) = (a.index_of("n"), a.index_of("expr")) else {
        return unsupported();
    };
    let simplifies = flag(l, a, "simplify", true)?;
    let count = l.argument(n)?;
    let (count, function) = (l.as_count(count)?, l.function_of_argument(source)?);
    guard_not_empty(l, count)?;
    let elements = &|_: &mut Lifter, _, _| Ok(Vec::new());
    let collection = collection(simplifies);
    let results = l.map(&Mapping {
        function,
        source,
        count,
        names: Vec::new(),
        elements,
        extras: Vec::new(),
        collection,
    })?;
    if simplifies {
        simplify(l, results, a.index_of("simplify").is_none())
    } else {
        Ok(results)
    }
}

/// Calls the function on the elements of sequences of one length.
pub(super) fn over(
    l: &mut Lifter,
    (source, function): (usize, Val),
    sequences: &[(Sexp, Val)],
    extras: Vec<usize>,
    collection: Collection,
) -> Lift<Val> {
    let count = l.length(&sequences[0].1).expect("it is a sequence");
    guard_not_empty(l, count)?;
    // A scalar is recycled.
    for (_, other) in sequences[1..]
        .iter()
        .filter(|other| !other.1.ty.is_scalar())
    {
        let length = l.length(other).expect("it is a sequence");
        let is_same = l.b.compare(Condition::Eq, length, count);
        l.guard(is_same)?;
    }
    let elements = &|l: &mut Lifter, index, _| {
        let items = sequences
            .iter()
            .enumerate()
            .map(|(place, &(_, x))| item_as(l, 5 + place, x, index));
        items.collect()
    };
    let names: Vec<_> = sequences.iter().map(|sequence| sequence.0).collect();
    if !matches!(function.ty, Ty::Function(_)) {
        require(names.iter().all(|name| name.is_null()))?;
        let own = OwnFunction::new(l, function, &extras)?;
        let results = own::map(l, count, collection, |l, index| {
            let values: Lift<Vec<_>> = elements(l, index, function);
            own.call(l, &values?)
        })?;
        l.set_visible(true);
        return Ok(results);
    }
    l.map(&Mapping {
        function,
        source,
        count,
        names,
        elements,
        extras,
        collection,
    })
}

pub(super) fn item(l: &mut Lifter, x: Val, index: Value) -> Lift<Val> {
    item_as(l, 5, x, index)
}

fn item_as(l: &mut Lifter, purpose: usize, x: Val, index: Value) -> Lift<Val> {
    match l.element(&x, index) {
        object if object.ty == Ty::Other => {
            let item =
                l.narrow_object_as(purpose, object.value(), x.sample.and_then(first_item))?;
            l.expect_variants(item, x.sample)?;
            Ok(item)
        }
        scalar => Ok(scalar),
    }
}

/// No results make an empty list, whatever the function would have given.
pub(super) fn guard_not_empty(l: &mut Lifter, count: Value) -> Lift<()> {
    let below = l.with(count, BinaryOp::Sub, 1);
    let is_usual = l.is(below, Condition::Below, i32::MAX.into());
    l.guard(is_usual)
}

pub(super) fn function(l: &mut Lifter, a: &Arguments, parameter: &str) -> Lift<(usize, Val)> {
    let index = a.index_of(parameter).map_or_else(unsupported, Ok)?;
    let function = l.sealed(|l| l.argument(index))?;
    let may_be_own = function.ty == Ty::Other || function.constant_string().is_some();
    require(matches!(function.ty, Ty::Function(_)) || may_be_own)?;
    require(l.generality() < crate::version::Generality::Pure)?;
    Ok((index, function))
}

/// An argument that must be there, with its place.
fn given(l: &mut Lifter, index: Option<usize>) -> Lift<(usize, Val)> {
    let index = index.map_or_else(unsupported, Ok)?;
    Ok((index, l.argument(index)?))
}

pub(super) fn sequence(l: &mut Lifter, index: Option<usize>) -> Lift<Val> {
    let (_, x) = given(l, index)?;
    require(is_sequence(x)).map(|()| x)
}

fn is_sequence(x: Val) -> bool {
    let is_plain = x.shape().rank == 0 && !x.shape().decorated && x.name().is_none();
    is_plain
        && x.ty
            .element()
            .is_some_and(|element| element != Element::Complex)
}

/// An option that is a constant.
pub(super) fn flag(l: &mut Lifter, a: &Arguments, name: &str, default: bool) -> Lift<bool> {
    let Some(index) = a.index_of(name) else {
        return Ok(default);
    };
    let flag = l.timeless_argument(index)?;
    flag.constant_flag().map_or_else(unsupported, Ok)
}

fn collection(simplifies: bool) -> Collection {
    if simplifies {
        Collection::Simplest
    } else {
        Collection::List
    }
}

/// Gives the results the sequence's names. Strings without names may serve as their own.
pub(super) fn named(l: &mut Lifter, results: Val, x: Val, uses_strings: bool) -> Lift<Val> {
    let names = match x.ty {
        Ty::Vector(_, shape) if shape.labelled => x.labels(),
        _ if uses_strings && x.ty.element() == Some(Element::String) => {
            l.coerce(x, Ty::vector(Element::String))?.parts()[0]
        }
        _ => return Ok(results),
    };
    let set = l.call(lists::set_names as _, &[results.parts()[0], names]);
    l.must(set);
    Ok(l.open_vector(
        Ty::Vector(
            results.ty.element().unwrap_or(Element::List),
            Shape::named(true),
        ),
        results.parts()[0],
        false,
    ))
}

fn simplify(l: &mut Lifter, results: Val, to_array: bool) -> Lift<Val> {
    if results.ty.element() != Some(Element::List) {
        return Ok(results);
    }
    let higher = l.known_logical(to_array);
    super::call_in_r(l, "simplify2array", &[results, higher])
}
