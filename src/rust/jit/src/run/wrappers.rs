//! ALTREP wrappers, which `structure()`, `sort()` and their kin put around another vector.
//!
//! Native code holds the address of the inner vector's elements. R swaps that vector for a copy when
//! its C code asks to write, so each wrapper that has been opened is checked after R has run.

use super::slot::altrep_class;
use super::{MAX_WRAPPERS, Run, WRAPPERS};
use crate::r::{Sexp, layout};

impl Run {
    /// Notes what is inside an ALTREP vector whose elements native code is about to read.
    pub(super) fn watch_wrappers(&mut self, mut vector: Sexp) {
        let is_wrapper = |vector: Sexp| {
            vector.has(layout::ALTREP)
                && altrep_class(vector).is_some_and(|class| class.starts_with(b"wrap_"))
        };
        while self.state.wrappers <= MAX_WRAPPERS && is_wrapper(vector) {
            let pair = [vector, vector.car()];
            if !self.wrappers().contains(&pair) {
                if self.state.wrappers < MAX_WRAPPERS {
                    let place = WRAPPERS + 2 * self.state.wrappers;
                    self.state.kept_objects()[place..][..2].copy_from_slice(&pair);
                }
                self.state.wrappers += 1;
            }
            vector = vector.car();
        }
    }

    /// Whether every address that native code has taken is known to be good still. If not, the guard
    /// that fails for it has nothing to learn.
    pub(super) fn has_current_data(&mut self) -> bool {
        let is_current = self.state.wrappers <= MAX_WRAPPERS
            && self
                .wrappers()
                .iter()
                .all(|&[wrapper, inner]| wrapper.car() == inner);
        self.is_disturbed |= !is_current;
        is_current
    }

    fn wrappers(&self) -> &[[Sexp; 2]] {
        let pairs = self.state.kept.items()[WRAPPERS..].as_chunks().0;
        &pairs[..self.state.wrappers.min(MAX_WRAPPERS)]
    }
}
