//! Handlers that stop a call into R at any condition, before the user's can hear of it.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Attempt, Protected, Sexp, allocate, collect, cons, ffi, kind, layout, symbol};

/// A cell for R's list of handlers. It counts no references, or R would never free the frames that it names.
pub(super) struct Trap(Protected);

/// The parts of a handler's entry, after its class, its caller and its function.
const TARGET: usize = 3;
/// How many parts the record has that R jumps with.
const RECORD_LENGTH: usize = 4;

static HANDLERS_WORD: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static SPARES: RefCell<Vec<Trap>> = const { RefCell::new(Vec::new()) };
}

/// Until this has said which word of a context holds the list of handlers, no trap can be set.
pub fn locate_handlers(word: usize) {
    HANDLERS_WORD.store(word, Relaxed);
}

pub(super) fn handlers_word() -> Option<usize> {
    Some(HANDLERS_WORD.load(Relaxed)).filter(|&word| word != 0)
}

impl Trap {
    /// One that jumps toward the function with this frame.
    #[inline]
    pub fn toward(frame: Sexp) -> Attempt<Self> {
        let trap = SPARES
            .with_borrow_mut(Vec::pop)
            .map_or_else(Self::new, Ok)?;
        trap.0.car().set_item(TARGET, frame);
        Ok(trap)
    }

    #[cold]
    fn new() -> Attempt<Self> {
        let (class, null) = (symbol("condition")?.print_name(), Sexp::null());
        let record = Protected::new(allocate(kind::LIST, RECORD_LENGTH)?);
        let entry = collect(kind::LIST, &[class, ffi::R_BaseEnv, null, null, *record])?;
        let cell = Protected::new(cons(entry, null)?);
        for object in [entry, *cell] {
            object.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
        }
        Ok(Self(cell))
    }

    pub fn cell(&self) -> Sexp {
        *self.0
    }

    /// Keeps one that has not been sprung for the next call. Nothing that it has named stays alive.
    #[inline]
    pub fn put_away(self) {
        // SAFETY: NULL is never collected.
        unsafe {
            self.0.write(layout::CDR, Sexp::null());
            self.0.car().items_mut()[TARGET] = Sexp::null();
        }
        SPARES.with_borrow_mut(|spares| spares.push(self));
    }
}
