//! Keeping finalizers from running where native code does not expect the user's code.
//!
//! R may run them in any `eval()`, newest first. So ours is made the newest, and is always ready. It
//! hides from R that the others are ready, and they run after a later collection.

use std::cell::{Cell, RefCell};

use super::{Attempt, Sexp, ffi, guarded};

/// A weak reference's parts.
const KEY: usize = 0;
const NEXT: usize = 3;
/// On a weak reference: its finalizer is to run.
const READY: u64 = 1 << 8;

thread_local! {
    static IS_NEWEST: Cell<bool> = const { Cell::new(false) };
    static IS_HOLDING: Cell<bool> = const { Cell::new(false) };
    /// R keeps a weak reference alive until its finalizer has run.
    static HELD: RefCell<Vec<Sexp>> = const { RefCell::new(Vec::new()) };
}

/// Runs `body`, which may call R, with finalizers put off. This allocates first.
pub fn without_finalizers<T>(body: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
    struct Hold(bool);
    impl Drop for Hold {
        fn drop(&mut self) {
            IS_HOLDING.set(self.0);
            if !self.0 {
                HELD.with_borrow_mut(|held| {
                    held.drain(..)
                        .for_each(|other| other.set_bits(READY, READY))
                });
            }
        }
    }

    if !IS_NEWEST.get() {
        register(true)?;
    }
    let _hold = Hold(IS_HOLDING.replace(true));
    body()
}

/// Notes that code has run which may have registered a finalizer.
pub fn note_users_code() {
    IS_NEWEST.set(false);
}

/// Whether a new weak reference has its key, and the one before it, where we expect them.
pub(super) fn are_chained() -> bool {
    matches!([register(false), register(false)], [Ok(older), Ok(newer)]
        if [KEY, NEXT].map(|part| newer.items().get(part).copied()) == [ffi::R_EmptyEnv, older].map(Some))
}

/// With `replaces`, it takes the place of our last one if that is still the newest.
fn register(replaces: bool) -> Attempt<Sexp> {
    let key = ffi::R_EmptyEnv;
    let arguments = [
        key.word(),
        Sexp::null().word(),
        hold_others as *const () as u64,
        0,
    ];
    // SAFETY: It takes a key, a value, a finalizer and a flag.
    let ours = unsafe { guarded(ffi::R_MakeWeakRefC, arguments) }?;
    ours.set_bits(READY, READY);
    // This key never dies, so only one of ours is ready with it.
    let next = ours.items()[NEXT];
    if replaces && !next.is_null() && next.has(READY) && next.items()[KEY] == key {
        // SAFETY: R keeps every weak reference on this chain alive itself.
        unsafe { ours.items_mut()[NEXT] = next.items()[NEXT] };
    }
    IS_NEWEST.set(true);
    Ok(ours)
}

extern "C" fn hold_others(_key: Sexp) {
    IS_NEWEST.set(false);
    if !IS_HOLDING.get() {
        return;
    }
    // The call may collect again. If even this cannot be allocated, the call is about to fail.
    let Ok(ours) = register(false) else { return };
    let next = |reference: &Sexp| Some(reference.items()[NEXT]).filter(|next| !next.is_null());
    for other in std::iter::successors(next(&ours), next).filter(|other| other.has(READY)) {
        other.set_bits(READY, 0);
        HELD.with_borrow_mut(|held| held.push(other));
    }
}
