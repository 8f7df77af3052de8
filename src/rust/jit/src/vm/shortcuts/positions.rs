//! The rows or columns that a subscript selects, where each of them exists.

use std::hash::Hash;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::column::is_canonical;
use super::{OrDecline, Try};
use crate::r::{Sexp, ffi, kind};
use crate::vm::primitives::View;
pub use crate::vm::subscripts::Positions;
use crate::vm::subscripts::masked;
use crate::vm::value::Value;

pub fn all(extent: usize) -> Positions {
    (0..extent as u32).collect()
}

/// `names` is empty if a string selects nothing.
pub fn positions(subscript: Value, extent: usize, names: &[Sexp]) -> Try<Positions> {
    (extent <= i32::MAX as usize).or_decline()?;
    if let Some(only) = subscript
        .as_whole()
        .filter(|&only| only >= 1 && only as usize <= extent)
    {
        return Ok(smallvec![only as u32 - 1]);
    }
    let has_only_names = |x: Sexp| {
        x.attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let index = View::of(subscript)
        .filter(|_| subscript.as_object().is_none_or(has_only_names))
        .or_decline()?;
    let numbers = (0..index.length).map(|at| index.element(at).as_whole());
    match index.kind {
        kind::LOGICAL if index.length == extent => masked(index).or_decline(),
        kind::INTEGER | kind::DOUBLE if index.length > 0 && index.double(0) < 0.0 => {
            let mut is_kept = vec![true; extent];
            for number in numbers {
                let left_out = number
                    .filter(|&number| number < 0)
                    .or_decline()?
                    .unsigned_abs() as usize;
                *is_kept.get_mut(left_out - 1).or_decline()? = false;
            }
            Ok((0..extent as u32)
                .filter(|&at| is_kept[at as usize])
                .collect())
        }
        kind::INTEGER | kind::DOUBLE => numbers
            .map(|number| {
                Ok(number
                    .filter(|&number| number >= 1 && number as usize <= extent)
                    .or_decline()? as u32
                    - 1)
            })
            .collect(),
        kind::STRING if index.length <= 64 && !names.is_empty() => (0..index.length)
            .map(|at| Ok(position_of(index.item(at), names)?.or_decline()? as u32))
            .collect(),
        _ => None.or_decline(),
    }
}

/// Where a name first is. It declines if that depends on encodings.
pub fn position_of(name: Sexp, names: &[Sexp]) -> Try<Option<usize>> {
    let is_known = name.is_ascii() || names.iter().copied().all(is_canonical);
    (is_canonical(name) && name.length() > 0 && is_known).or_decline()?;
    Ok(names.iter().position(|&other| other == name))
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
