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

/// A seeded generator for each of `count` cases, which `RBC_TEST_SCALE` multiplies. `RBC_TEST_SEED`
/// is the first seed.
fn seeds(count: u64) -> impl Iterator<Item = fastrand::Rng> {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = setting("RBC_TEST_SEED", 0.0) as u64;
    let count = (count as f64 * setting("RBC_TEST_SCALE", 1.0)) as u64;
    (first..first + count).map(fastrand::Rng::with_seed)
}
