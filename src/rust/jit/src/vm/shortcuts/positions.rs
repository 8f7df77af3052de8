//! The rows or columns that a subscript selects, where each of them exists.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::column::is_canonical;
use super::{OrDecline, Try};
use crate::r::{Sexp, kind};
use crate::vm::primitives::View;
use crate::vm::subscripts::{self, has_only_names};
pub use crate::vm::subscripts::{Positions, position_of};
use crate::vm::value::Value;

pub fn all(extent: usize) -> Positions {
    (0..extent as u32).collect()
}

/// It declines a subscript that is recycled or has zeros or fractions, for which methods have rules of
/// their own. `names` is empty if a string selects nothing.
pub fn positions(subscript: Value, extent: usize, names: &[Sexp]) -> Try<Positions> {
    let index = View::of(subscript)
        .filter(|_| has_only_names(subscript))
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

/// Rows of a data frame, of which some may not exist.
pub struct Rows {
    /// The first stands in for those.
    pub positions: Positions,
    /// Where those are among the positions.
    pub gaps: Positions,
}

impl From<Positions> for Rows {
    fn from(positions: Positions) -> Self {
        Self {
            positions,
            gaps: Positions::new(),
        }
    }
}

impl Rows {
    #[inline]
    pub fn of(subscript: Value, extent: usize, names: &[Sexp]) -> Try<Self> {
        positions(subscript, extent, names)
            .map(Self::from)
            .or_else(|_| Self::with_gaps(subscript, extent))
    }

    fn with_gaps(subscript: Value, extent: usize) -> Try<Self> {
        let is_known = |index: &View| {
            index.is_numeric() && has_only_names(subscript) && index.length < 1 << 22
        };
        let (index, mut rows) = (
            View::of(subscript).filter(is_known).or_decline()?,
            Self::from(Positions::new()),
        );
        (extent > 0 && (index.kind != kind::LOGICAL || index.length == extent)).or_decline()?;
        for at in 0..index.length {
            let position = match index.kind {
                _ if index.is_missing(at) => extent,
                kind::LOGICAL if index.int(at) == 0 => continue,
                kind::LOGICAL => at,
                _ => {
                    index
                        .element(at)
                        .as_whole()
                        .filter(|&row| row > 0)
                        .or_decline()? as usize
                        - 1
                }
            };
            rows.gaps
                .extend((position >= extent).then_some(rows.positions.len() as u32));
            rows.positions.push(if position < extent {
                position as u32
            } else {
                0
            });
        }
        Ok(rows)
    }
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
