//! The compiler's tests.

mod errors;
mod limits;

use diagnostic::{Result, Source};
use machine::Program;

fn compile(code: &str, optimise: bool) -> Result<Program> {
    script::compile(Source::new(None, code), &[], optimise)
}
