//! The stack machine, for R.

mod arguments;
mod describe;
mod expression;
mod host;
mod notation;
mod object;
mod read;
mod run;
mod trace;
mod typed;
mod variables;
mod vm;

pub use arguments::{engine, environment};
pub use host::{Variable, assign};
pub use notation::read_number;
pub use object::{program, program_object};
pub use run::RAN_NATIVELY;
