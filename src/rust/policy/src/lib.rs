//! The arithmetic behind `jit()`'s choices: when code is warm enough to compile ([`Warmth`]), how much
//! compiling can be afforded ([`Budget`]), and whether machine code beats the VM ([`Race`]).
//!
//! Nothing here reads a clock. Callers say what the time is, so tests can too.

mod budget;
mod race;
mod warmth;

pub use budget::Budget;
pub use race::{CALL_TOLL, ENTRY_TOLL, FASTEST_PASS, Race, Turn};
pub use warmth::Warmth;
