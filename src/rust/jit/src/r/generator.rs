//! The random generator's state, which the VM leaves in C between draws.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{Attempt, Content, ffi, guarded, kind};

static IS_DRAWING: AtomicBool = AtomicBool::new(false);

/// The kinds and the length of `.Random.seed` for R's default generator, which can be read unheard.
const DEFAULT_KINDS: i32 = 10403;
const DEFAULT_LENGTH: usize = 626;

/// Makes the generator ready for draws, and says whether it has.
#[inline]
pub fn start_drawing() -> Attempt<bool> {
    if !is_drawing() {
        let binding = ffi::R_GlobalEnv
            .binding(ffi::R_SeedsSymbol)
            .filter(|seed| seed.is_writable() && seed.is_ordinary());
        let Some(Content::Value(seed)) = binding.map(|seed| seed.content()) else {
            return Ok(false);
        };
        let state = if seed.kind() == kind::INTEGER {
            seed.slice::<i32>()
        } else {
            &[]
        };
        if state.len() != DEFAULT_LENGTH || state[0] != DEFAULT_KINDS {
            return Ok(false);
        }
        // SAFETY: It takes nothing.
        unsafe { guarded(ffi::GetRNGstate, []) }?;
        IS_DRAWING.store(true, Relaxed);
    }
    Ok(true)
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
