//! Native code for ordinary R functions, with R's exact behaviour.
//!
//! [`patch`] gives a function an entry into the [`vm`], which runs it and all that it calls. A loop or a
//! function that is hot there is a [`region`], and is [`lift`]ed to machine code for the types at hand.
//! What that does not cover R does: as a call in the middle, or by taking over ([`resume`]).

mod classes;
mod code;
mod family;
mod feedback;
mod frames;
mod handle;
pub mod hooks;
mod interception;
mod library;
mod lift;
mod links;
mod pools;
pub mod profile;
mod r;
mod region;
mod report;
mod respeculation;
mod resume;
mod reuse;
mod run;
mod surroundings;
pub mod switch;
mod trial;
mod types;
mod version;
mod vm;

use diagnostic::Error;

use family::Family;
pub use handle::original;
pub use library::catalogue;
pub use r::{Jump, Sexp, start};
pub use report::Row;
pub use reuse::{Owner, block, take_argument};
pub use trial::Trial;
pub use vm::start as start_vm;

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
    let is_closure = original.kind() == r::kind::CLOSURE;
    let unit = if is_closure {
        family.function(original, name)
    } else {
        family.code(original, name)
    };
    Ok(match unit?.map(code::entry).transpose()? {
        Some(entry) if is_closure => {
            handle::note_asked_for(entry);
            r::with_body(original, entry)?
        }
        entry => entry.unwrap_or(original),
    })
}

/// For each of a list of closures, an entry or else its body. They share their machine code. The
/// result is not protected.
pub fn patch_all(closures: Sexp, names: &[String], is_strict: bool) -> Result<Sexp, Failure> {
    let (family, _anchor) = Family::new(is_strict, None)?;
    let mut bodies = Vec::new();
    for (&closure, name) in closures.items().iter().zip(names) {
        family.add_home(closure.environment())?;
        let entry = family
            .function(closure, name)?
            .map(code::entry)
            .transpose()?;
        bodies.push(
            entry
                .inspect(|&entry| handle::note_asked_for(entry))
                .unwrap_or(closure.body()),
        );
    }
    Ok(r::collect(r::kind::LIST, &bodies)?)
}

/// Whether `specimen` is what a question of the self-test names.
pub fn probe(question: &str, specimen: Sexp) -> bool {
    match question {
        "code that the VM runs" => vm::can_build(specimen),
        _ => r::probe(question, specimen),
    }
}

/// Whether this is the body of a function that was given to `jit()`.
pub fn is_asked_for(code: Sexp) -> bool {
    let record = handle::handle_in(code).and_then(handle::read);
    record.is_some_and(|record| record.is_asked_for)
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
