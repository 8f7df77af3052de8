//! purrr's `map()` and its kin, which call a function once for each element, in order.

use super::algorithms::require;
use super::{Arguments, apply, quoting};
use crate::lift::{Collection, Lift, Lifter, Val, unsupported};
use crate::r::Sexp;
use crate::types::{Element, Ty};

/// The results are a vector of this type. With `.y`, it is `map2()`.
pub fn map(l: &mut Lifter, a: &Arguments, element: Element) -> Lift<Val> {
    let mut sequences = vec![(Sexp::null(), apply::sequence(l, a.index_of(".x"))?)];
    if a.has_parameter(".y") {
        sequences.push((Sexp::null(), apply::sequence(l, a.index_of(".y"))?));
    }
    let index = a.index_of(".f").map_or_else(unsupported, Ok)?;
    let function = match quoting::lambda(l, a, index)? {
        Some(lambda) => (index, lambda),
        None => apply::function(l, a, ".f")?,
    };
    // purrr gives a primitive parameters of its own, and its inner calls have some that start with a dot.
    let is_closure = matches!(function.1.ty, Ty::Function(_));
    require(
        a.dots()
            .all(|extra| extra.name.is_null() || is_closure && !extra.name.name().starts_with('.')),
    )?;
    // A string names a part to take.
    require(function.1.constant_string().is_none())?;
    l.assume_own_methods("as_mapper", &["function", "formula"])?;
    let collection = match element {
        Element::List => Collection::List,
        _ => Collection::Vector(element),
    };
    let results = apply::over(
        l,
        function,
        &sequences,
        a.dot_indices().collect(),
        collection,
    )?;
    apply::named(l, results, sequences[0].1, false)
}
