//! The loop optimiser.
//!
//! A loop is first split in two by [`version`]: a fast copy of its hot path, and the original, to
//! which the copy goes back for anything unusual. [`count`] works out ahead of the fast copy how many
//! passes are sure to get through its guards, and drops them. The rest work on that counted loop.

mod affine;
mod count;
mod defer;
mod hoist;
mod narrow;
mod recurrences;
mod shape;
mod split;
mod survey;
mod unroll;
mod version;
mod widen;

pub use count::count_loops;
pub use defer::defer_stores;
pub use hoist::hoist_invariants;
pub use recurrences::carry_recurrences;
pub use shape::{Forest, Shape};
pub use split::split_loops;
pub use unroll::unroll_short_loops;
pub use version::{Versioned, loops_to_version, version_loops};
pub use widen::widen_loops;
