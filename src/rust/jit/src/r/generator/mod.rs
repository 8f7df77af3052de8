//! The random generator, whose state stays in C between draws.

pub mod distributions;
pub mod sampling;
mod sharing;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use sharing::shares_state;

use super::{Attempt, Binding, Content, ffi, guarded, kind, quietly, without_finalizers};

/// Whether the VM has drawn since `.Random.seed` was last set.
static IS_DRAWING: AtomicBool = AtomicBool::new(false);

/// The first element of `.Random.seed` for R's default generator, which can be read unheard.
const DEFAULT_KINDS: i32 = 10403;

/// Makes the default generator ready for the VM's draws, and says whether it has.
#[inline]
pub fn start_drawing() -> Attempt<bool> {
    if !is_drawing()
        && let Some(state) = default_state()
    {
        // SAFETY: It takes nothing.
        unsafe { guarded(ffi::GetRNGstate, []) }?;
        sharing::note_loaded(Some(state));
        IS_DRAWING.store(true, Relaxed);
    }
    Ok(is_drawing())
}

#[inline(always)]
pub fn is_drawing() -> bool {
    IS_DRAWING.load(Relaxed)
}

/// Brings `.Random.seed` up to date, before anything can read it or draw. This may allocate.
#[inline(always)]
pub fn settle_generator() -> Attempt<()> {
    if is_drawing() {
        IS_DRAWING.store(false, Relaxed);
        // SAFETY: It takes nothing.
        unsafe { guarded(ffi::PutRNGstate, []) }?;
    }
    Ok(())
}

/// Makes any generator ready for draws, unless R has something to say. This may allocate.
pub fn load() -> Attempt<bool> {
    // SAFETY: Neither takes anything.
    let is_loaded = without_finalizers(|| unsafe {
        let is_loaded = quietly(ffi::GetRNGstate, [])?.is_some();
        // Only a seed says which generator it is.
        if is_loaded && seed_binding().is_none() {
            guarded(ffi::PutRNGstate, [])?;
        }
        Ok(is_loaded)
    })?;
    sharing::note_loaded(default_state().filter(|_| is_loaded));
    Ok(is_loaded)
}

pub fn seed_binding() -> Option<Binding> {
    ffi::R_GlobalEnv.binding(ffi::R_SeedsSymbol)
}

/// What follows the kinds in `.Random.seed`, if that is an ordinary variable and they are the default.
fn default_state<'a>() -> Option<&'a [i32]> {
    let binding = seed_binding().filter(|seed| seed.is_writable() && seed.is_ordinary())?;
    let Content::Value(seed) = binding.content() else {
        return None;
    };
    match (seed.kind() == kind::INTEGER).then(|| seed.slice())? {
        [DEFAULT_KINDS, state @ ..] if state.len() == 1 + bulk::twister::WORDS => Some(state),
        _ => None,
    }
}
