//! Facts about a function, held in side tables. A change to the function outdates them.

mod cfg;
mod dominators;
mod loops;
mod memory;

pub use cfg::Cfg;
pub use loops::{Loop, Loops};
pub use memory::{Footprint, place};
