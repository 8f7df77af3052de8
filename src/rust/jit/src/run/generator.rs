//! The random generator, whose state stays in C between draws.

use super::Run;
use crate::r::generator::{self, seed_binding};
use crate::r::{self, Attempt, Binding, Content, Protected, Sexp, ffi, kind};

/// In the first element of `.Random.seed`, the kinds of uniform and of normal generator that have
/// state elsewhere.
const USER_UNIFORM: i32 = 5;
const BOX_MULLER: i32 = 2;
const USER_NORMAL: i32 = 3;

impl Run {
    /// Makes the generator's state ready for draws.
    pub fn start_drawing(&mut self) -> Attempt<bool> {
        // R would run an active binding, or fail on a locked one, at every draw.
        let is_plain = |seed: Binding| seed.is_writable() && seed.is_ordinary();
        if self.is_drawing == 0 && seed_binding().is_none_or(is_plain) {
            self.note_first_seed();
            self.protect();
            self.is_drawing = generator::load()?.into();
        }
        Ok(self.is_drawing != 0)
    }

    /// Brings `.Random.seed` up to date.
    pub fn stop_drawing(&mut self) -> Attempt<()> {
        if std::mem::take(&mut self.is_drawing) != 0 {
            self.protect();
            // SAFETY: It takes nothing.
            unsafe { r::guarded(ffi::PutRNGstate, []) }?;
        }
        Ok(())
    }

    /// Hands the generator to R, and gives the state to go back to if a call has to be made again.
    /// `None` if there would be no way back.
    pub(super) fn set_seed_aside(&mut self) -> Attempt<Option<Sexp>> {
        self.stop_drawing()?;
        self.note_first_seed();
        Ok(whole_state().map(|seed| {
            seed.set_references(seed.references() + 1);
            self.pin(seed)
        }))
    }

    fn note_first_seed(&mut self) {
        if self.state.may_restart && self.state.first_seed.is_none() {
            self.protect();
            self.state.first_seed = whole_state().map(Protected::new);
            self.state.may_restart = self.state.first_seed.is_some();
        }
    }

    /// Whether the run could start again as if it had not happened.
    pub fn has_done_nothing(&self) -> bool {
        self.state.may_restart && self.state.first_seed.is_none()
    }

    /// Undoes the draws of a run that has done nothing else, and gives whether that was possible.
    pub fn rewind(&mut self) -> Attempt<bool> {
        if let Some(seed) = self
            .state
            .first_seed
            .take()
            .filter(|_| self.state.may_restart)
        {
            r::define(ffi::R_SeedsSymbol, *seed, ffi::R_GlobalEnv)?;
        }
        Ok(self.state.may_restart)
    }
}

pub extern "C" fn start_drawing(run: &mut Run) -> i64 {
    run.helper(|run| Ok(run.start_drawing()?.then_some(1)))
}

/// `.Random.seed`, if assigning it again would undo any draws.
fn whole_state() -> Option<Sexp> {
    let Content::Value(seed) = seed_binding().filter(|seed| seed.is_writable())?.content() else {
        return None;
    };
    let &[kinds, _, ..] = (seed.kind() == kind::INTEGER).then(|| seed.slice::<i32>())? else {
        return None;
    };
    let (uniform, normal) = (kinds % 100, kinds / 100 % 100);
    (uniform != USER_UNIFORM && !matches!(normal, BOX_MULLER | USER_NORMAL)).then_some(seed)
}
