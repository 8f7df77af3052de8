//! R values that Rust keeps from the collector.
//!
//! Each takes a slot in one of a few R lists, which extendr protects. An `Robj` for every value would
//! cost two locks and a hash look-up, which is half of a call from a script into R.

use std::cell::RefCell;
use std::ops::Deref;

use extendr_api::Robj;

use super::{Sexp, SexpType, allocate, ffi};

/// An R value that is protected until this is dropped. R's collector takes it for a root, so inside
/// an [`external`](super::external) it would keep a cycle alive: use the pointer's `kept` there.
pub struct Owned {
    sexp: Sexp,
    slot: Slot,
}

#[derive(Clone, Copy)]
struct Slot {
    list: Sexp,
    index: isize,
}

const SLOTS_IN_A_LIST: usize = 512;
/// Slots kept back, so that R's failure to make another list can still be carried out.
const RESERVE: usize = 64;

thread_local! {
    static FREE: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

impl Sexp {
    pub fn own(self) -> Owned {
        let (slot, left) =
            FREE.with_borrow_mut(|free| (free.pop().expect("a slot is in reserve"), free.len()));
        // SAFETY: The slot is inside a list that is never collected.
        unsafe { ffi::SET_VECTOR_ELT(slot.list, slot.index, self) };
        if left == RESERVE {
            add_slots();
        }
        Owned { sexp: self, slot }
    }
}

/// If R has no memory, its error is signalled when the current entry returns.
#[cold]
pub(super) fn add_slots() {
    let Ok(list) = allocate(SexpType::VECSXP, SLOTS_IN_A_LIST) else {
        return;
    };
    std::mem::forget(Robj::from(list));
    let slots = (0..SLOTS_IN_A_LIST as isize).map(|index| Slot { list, index });
    FREE.with_borrow_mut(|free| free.extend(slots));
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: The slot is inside a list that is never collected.
        unsafe { ffi::SET_VECTOR_ELT(self.slot.list, self.slot.index, Sexp::null()) };
        // The free list is gone only when the process is ending.
        let _ = FREE.try_with(|free| free.borrow_mut().push(self.slot));
    }
}

impl Clone for Owned {
    fn clone(&self) -> Self {
        self.sexp.own()
    }
}

impl Deref for Owned {
    type Target = Sexp;

    fn deref(&self) -> &Sexp {
        &self.sexp
    }
}

impl AsRef<Sexp> for Owned {
    fn as_ref(&self) -> &Sexp {
        self
    }
}

/// Gives up the protection, so the value must reach R before anything allocates.
impl From<Owned> for Sexp {
    fn from(owned: Owned) -> Self {
        owned.sexp
    }
}

impl From<Owned> for Robj {
    fn from(owned: Owned) -> Self {
        owned.sexp.into()
    }
}
