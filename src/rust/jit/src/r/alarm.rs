//! Hooks that sleep. A hook whose flag is clear calls nothing, so R's polling for events sets the flag
//! again. `src/alarm.c` is the other half.

use std::cell::RefCell;
use std::ffi::c_int;
use std::time::Instant;

use super::{Attempt, Protected, Sexp, ffi, guarded, kind, vector};

pub const HAS_ALARM: bool = cfg!(unix);

thread_local! {
    /// Each flag and when it is due, latest first.
    static SLEEPERS: RefCell<Vec<(Instant, Protected)>> = const { RefCell::new(Vec::new()) };
}

/// Has a flag, which the caller clears, set again soon after `due`.
pub fn wake_at(flag: Sexp, due: Instant) {
    if HAS_ALARM {
        let sleeper = (due, Protected::new(flag));
        SLEEPERS.with_borrow_mut(|sleepers| {
            let place = sleepers.partition_point(|other| other.0 > due);
            sleepers.insert(place, sleeper);
        });
        ffi::rbc_set_alarm();
    }
}

/// A raw vector that wakes every hook when it is saved.
pub fn tripwire(bytes: &[u8]) -> Attempt<Sexp> {
    let bytes = Protected::new(vector(kind::RAW, bytes)?);
    // SAFETY: It takes a raw vector.
    unsafe { guarded(ffi::rbc_tripwire, [bytes.word()]) }
}

#[unsafe(no_mangle)]
extern "C" fn rbc_wake_hooks(all: c_int) -> c_int {
    let now = Instant::now();
    SLEEPERS.with_borrow_mut(|sleepers| {
        while let Some((_, flag)) = sleepers.pop_if(|sleeper| all != 0 || sleeper.0 <= now) {
            // Any other value is a choice that the hook has yet to act on.
            let flag = &mut flag.slice_mut::<i32>()[0];
            *flag = (*flag).max(1);
        }
        (!sleepers.is_empty()).into()
    })
}
