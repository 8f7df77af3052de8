//! Vectors with room to spare.
//!
//! R marks such a vector, so that it knows how much it frees. But `serialize()` writes the mark, so a
//! vector that R would have made exactly must lose it before the user's code sees it. R then counts
//! too little as freed, and a small vector that claims to be larger makes up for that.

use std::cell::Cell;

use super::{Attempt, Sexp, allocate, kind, layout};

/// The fewest bytes that are worth giving back at once.
const LEAST_TO_RETURN: usize = 1 << 16;
/// R counts a vector of this many bytes by its length, and not as a node of a fixed size.
const LARGE: usize = 256;

thread_local! {
    static LOST_BYTES: Cell<usize> = const { Cell::new(0) };
}

impl Sexp {
    /// Makes a vector that is [`layout::STRETCHED`] like one that never had more room.
    pub(crate) fn give_up_room(self) {
        if !self.has(layout::STRETCHED) {
            return;
        }
        self.lose_room(self.capacity());
        self.set_bits(layout::STRETCHED | layout::GROWABLE, 0);
        // SAFETY: R has this in a vector that has no room to grow.
        unsafe { self.write(layout::CAPACITY, 0usize) };
    }

    /// Notes that R will not know of the room that the vector was made with.
    pub(crate) fn lose_room(self, capacity: usize) {
        if self.header() & layout::NODE_CLASS == layout::NODE_CLASS {
            let size = match self.kind() {
                kind::RAW => 1,
                kind::LOGICAL | kind::INTEGER => 4,
                kind::COMPLEX => 16,
                _ => 8,
            };
            let [all, used] =
                [capacity, self.length()].map(|count| (count * size).next_multiple_of(8));
            LOST_BYTES.set(LOST_BYTES.get() + all - used);
        }
    }
}

/// Has R's next collection count the room that has been given up. `protect` is called if it allocates.
#[inline]
pub fn return_room(protect: impl FnOnce()) -> Attempt<()> {
    if LOST_BYTES.get() >= LEAST_TO_RETURN {
        protect();
        let garbage = allocate(kind::RAW, LARGE)?;
        // SAFETY: Nothing refers to it, so only the collector reads this, for its accounts.
        unsafe { garbage.write(layout::CAPACITY, LARGE + LOST_BYTES.take()) };
        garbage.set_bits(layout::GROWABLE, layout::GROWABLE);
    }
    Ok(())
}
