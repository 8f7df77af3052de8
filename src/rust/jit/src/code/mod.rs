//! R bytecode: reading it, and writing the copies that enter and leave native code.

mod assembler;
mod detour;
mod patch;
mod rebuild;
mod unit;

pub use assembler::Assembler;
pub use patch::{Copier, HOOK_ARGUMENTS, Selector, hooks_in_a_row, patched};
pub use rebuild::{Rebuilder, Snippet};
pub use unit::{Loop, MOST_DOTS, Unit};
