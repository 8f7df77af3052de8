//! Native code for ordinary R functions, with R's exact behaviour.
//!
//! [`patch`] copies R's bytecode and adds hooks at its loops and at its start. Once a hook has been
//! passed a few times, its [`region`] is [`lift`]ed to the IR for the types at hand. What native
//! code does not cover R does: as a call in the middle, or by taking over ([`resume`]).

mod code;
mod family;
mod frames;
pub mod hooks;
mod library;
mod lift;
mod links;
mod pardon;
mod r;
mod region;
mod report;
mod resume;
mod run;
mod surroundings;
mod trial;
mod types;
mod version;

use diagnostic::Error;

use family::Family;
pub use family::original;
pub use library::catalogue;
pub use r::{Jump, Sexp, probe, start};
pub use report::Row;
pub use trial::Trial;

/// Why a routine did not finish.
pub enum Failure {
    Error(Error),
    Jump(Jump),
}

/// A copy of a closure, or of top-level bytecode, that runs natively where it can. It is `original`
/// itself if that cannot be compiled. The result is not protected.
pub fn patch(
    original: Sexp,
    environment: Sexp,
    name: &str,
    is_strict: bool,
    trial: Option<Trial>,
) -> Result<Sexp, Failure> {
    let (family, _anchor) = Family::new(is_strict, trial)?;
    family.add_home(environment)?;
    let patched = match original.kind() {
        r::kind::CLOSURE => family.twin(original, name)?,
        _ => family
            .code(original, name)?
            .map(code::patched)
            .transpose()?,
    };
    Ok(patched.unwrap_or(original))
}

impl Failure {
    fn damaged() -> Self {
        let message = "this function was saved by a newer version of rbc, or is damaged";
        Self::Error(Error::verify(message).note("call `jit()` on it again"))
    }
}

impl From<Jump> for Failure {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}
