//! The raw entries of `jit()`. `src/entries.h` says why each is one.

use jit::{Owner, hooks};

use super::{jumped, object, ours};
use crate::r::{self, Logical, Sexp};

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_start(parts: jit::Sexp, caller: jit::Sexp, frame: jit::Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(jit::start(parts, caller, frame))))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_probe(question: Sexp, specimen: jit::Sexp) -> Sexp {
    r::enter(|| {
        let question = question.text()?.unwrap_or_default();
        r::scalar(Logical::from(jit::probe(&question, specimen)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_take_block(frame: jit::Sexp, strict: Sexp) -> Sexp {
    r::enter(|| {
        let entry = jit::take_argument(frame, strict.flag("strict")?).map_err(jumped)?;
        Ok(entry.map_or_else(Sexp::null, object))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_adopt_statement(source: jit::Sexp, environment: jit::Sexp) -> Sexp {
    r::enter(|| {
        let entry = jit::block(source, environment, Owner::Switch).map_err(jumped)?;
        Ok(entry.map_or_else(Sexp::null, object))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_enter(handle: jit::Sexp, flag: jit::Sexp, witness: jit::Sexp) -> Sexp {
    // SAFETY: Only a region's hook calls this entry.
    r::enter(|| ours(unsafe { hooks::enter(handle, flag, witness) }))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_twin(handle: jit::Sexp, name: jit::Sexp, flag: jit::Sexp) -> Sexp {
    // SAFETY: Only the hook that redirects a call calls this entry.
    r::enter(|| ours(unsafe { hooks::redirect(handle, name, flag) }))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_seek(taken: jit::Sexp) -> Sexp {
    // SAFETY: Only code that has just started a loop calls this entry.
    r::enter(|| ours(Ok(unsafe { hooks::seek(taken) })))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_restore(record: jit::Sexp, flag: jit::Sexp, witness: jit::Sexp) -> Sexp {
    r::enter(|| ours(hooks::restore(record, flag, witness)))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_set_cell(change: jit::Sexp) -> Sexp {
    object(hooks::set_cell(change))
}
