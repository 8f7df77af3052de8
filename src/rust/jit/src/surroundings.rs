//! What compiling source depends on, beside the source.
//!
//! R's compiler builds in the base package's functions and constants unless it sees them hidden. So
//! bytecode serves for the same source elsewhere only if the same ones are hidden there.

use crate::r::{Sexp, ffi, kind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Surroundings {
    top_level: Sexp,
    /// A hash of the names that the environments inside that one hide.
    hidden: u64,
}

impl Surroundings {
    /// `names` are the source's [`base_names`].
    pub fn new(environment: Sexp, names: &[Sexp]) -> Self {
        Self::inside(environment.top_level(), environment, names)
    }

    /// For code that R would not compile, and for which the top level's own variables count too.
    pub fn of_eval(environment: Sexp, names: &[Sexp]) -> Self {
        let top_level = environment.top_level();
        let outer = if top_level == ffi::R_BaseNamespace {
            top_level
        } else {
            top_level.parent()
        };
        Self::inside(outer, environment, names)
    }

    fn inside(top_level: Sexp, environment: Sexp, names: &[Sexp]) -> Self {
        let frames = || {
            let is_inner = move |&frame: &Sexp| frame != top_level && frame != ffi::R_BaseEnv;
            environment.ancestors().take_while(is_inner)
        };
        let hidden = names
            .iter()
            .filter(|&&name| frames().any(|frame| frame.binding(name).is_some()));
        let mix = |hash: u64, name: &Sexp| {
            (hash.rotate_left(23) ^ name.word()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        Self {
            top_level,
            hidden: hidden.fold(0, mix),
        }
    }
}

/// The names in this code that the base package has variables for, and the setters of its brackets.
pub fn base_names(code: impl IntoIterator<Item = Sexp>) -> crate::r::Attempt<Vec<Sexp>> {
    let (mut names, mut waiting) = (Vec::new(), Vec::from_iter(code));
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(code) = waiting.pop() {
        match code.kind() {
            kind::SYMBOL
                if code != ffi::R_MissingArg
                    && ffi::R_BaseEnv.binding(code).is_some()
                    && seen.insert(code) =>
            {
                names.push(code);
                if matches!(code.print_name().bytes(), b"[" | b"[[" | b"$") {
                    waiting.push(crate::r::symbol(&format!("{}<-", code.name()))?);
                }
            }
            kind::CALL | kind::PAIRLIST => waiting.extend(code.cells().map(Sexp::car)),
            _ => {}
        }
    }
    Ok(names)
}
