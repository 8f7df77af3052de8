//! Programs as text: the assembly language, read and written.

mod assembler;
mod directives;
mod lexer;
mod listing;
mod literal;
mod names;
mod printer;
mod quotes;
mod size;

use diagnostic::{Error, Result};

pub use assembler::assemble;
pub use listing::listing;
pub use literal::write_literal;
pub use names::Names;
pub use printer::Printer;
pub use quotes::quoted_length;
pub use size::check_size;

use crate::ConstantId;

/// The parts of R's syntax that only R knows exactly. The provided methods do without R.
pub trait Notation {
    /// The value of a well-formed number. R does not always give the nearest double.
    fn read_number(&self, text: &str) -> f64 {
        let hexadecimal = || {
            u64::from_str_radix(text.get(2..)?, 16)
                .ok()
                .map(|number| number as f64)
        };
        text.parse().ok().or_else(hexadecimal).unwrap_or(f64::NAN)
    }

    /// Makes the constant `id` from the code between the braces of `push {c(1, 2)}`.
    fn read_value(&self, _id: ConstantId, _code: &str) -> Result<()> {
        Err(Error::syntax("only R can read this value"))
    }

    /// One line of code for a constant that only the host can see.
    fn write_value(&self, id: ConstantId) -> Result<String> {
        Ok(format!("constant {}", id.0))
    }
}

/// The notation of a host that is not R.
pub struct Plain;

impl Notation for Plain {}
