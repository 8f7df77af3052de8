//! The default methods of `[`, `[[` and `$`, and of assignment through them.

mod extract;
mod positions;
mod replace;
mod sharing;

pub use extract::{field_of, gather, part_of, plain_element};
pub use positions::{Positions, masked, plain_cell, symbol_for};
pub use replace::{set_list_element, set_plain_element};
