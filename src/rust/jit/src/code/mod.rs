//! R bytecode: reading it, and writing the copies that enter and leave native code.

mod assembler;
mod entry;
mod patch;
mod rebuild;
mod unit;

pub use assembler::Assembler;
pub use entry::{EXPRESSION_CONSTANT, entry, entry_without_unit, with_entry};
pub use patch::{Copier, HOOK_ARGUMENTS, Selector};
pub use rebuild::{Rebuilder, Snippet, set_cell};
pub use unit::{Loop, MOST_DOTS, Unit};
