//! The rows or columns that a subscript selects, where each of them exists.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::column::is_canonical;
use super::{OrDecline, Try};
use crate::r::{Sexp, ffi, kind};
use crate::vm::primitives::View;
use crate::vm::subscripts;
pub use crate::vm::subscripts::{Positions, position_of};
use crate::vm::value::Value;

pub fn all(extent: usize) -> Positions {
    (0..extent as u32).collect()
}

/// It declines a subscript that is recycled or has zeros or fractions, for which methods have rules of
/// their own. `names` is empty if a string selects nothing.
pub fn positions(subscript: Value, extent: usize, names: &[Sexp]) -> Try<Positions> {
    let has_only_names = |x: Sexp| {
        x.attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let index = View::of(subscript)
        .filter(|_| subscript.as_object().is_none_or(has_only_names))
        .or_decline()?;
    let is_exact = |at| {
        index
            .element(at)
            .as_whole()
            .is_some_and(|n| n != 0 && n.unsigned_abs() as usize <= extent)
    };
    let selected = subscripts::positions(subscript, extent, names).or_decline()?;
    match index.kind {
        kind::LOGICAL => index.length == extent,
        kind::INTEGER | kind::DOUBLE => (0..index.length).all(is_exact),
        kind => kind == kind::STRING,
    }
    .then_some(selected)
    .or_decline()
}

pub fn are_distinct<T: Copy + Eq + Hash>(items: &[T]) -> bool {
    if items.len() <= 24 {
        return (1..items.len()).all(|at| !items[..at].contains(&items[at]));
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), Default::default());
    items.iter().all(|&item| seen.insert(item))
}

/// Whether strings are known to differ from each other, and none is missing.
pub fn are_distinct_strings(strings: &[Sexp]) -> bool {
    strings.iter().copied().all(is_canonical) && are_distinct(strings)
}
