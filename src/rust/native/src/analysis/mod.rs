//! Facts about a function, held in side tables. A change to the function outdates them.

mod cfg;
mod dominators;
mod loops;
mod memory;

use cranelift_entity::{EntityRef, SecondaryMap};

pub use cfg::Cfg;
pub use loops::{Loop, Loops};
pub use memory::{Footprint, place};

/// A table with room for `length` keys. One that starts empty grows by a slow call for each new key.
pub fn side_table<K: EntityRef, V: Clone + Default>(length: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::new();
    table.resize(length);
    table
}
