//! The machine, tested without R.

mod assembly;
mod bytes;
mod generate;
mod typed;
mod verifier;

use diagnostic::{Result, Source};
use machine::{Plain, Printer, Program};

fn assemble(text: &str) -> Result<Program> {
    machine::assemble(Source::new(None, text), &Plain)
}

fn disassemble(program: &Program) -> String {
    Printer::new(program, &Plain).assembly().unwrap().join("\n")
}

/// The message of the error that `text` gives.
fn refusal(text: &str) -> String {
    assemble(text)
        .err()
        .expect("the program is refused")
        .message
        .clone()
}

/// A seeded generator for each of `count` cases, which `RBC_TEST_SCALE` multiplies.
fn seeds(count: u64) -> impl Iterator<Item = fastrand::Rng> {
    let scale = std::env::var("RBC_TEST_SCALE").map_or(1.0, |scale| scale.parse().unwrap());
    (0..(count as f64 * scale) as u64).map(fastrand::Rng::with_seed)
}
