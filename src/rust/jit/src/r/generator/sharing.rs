//! Drawing straight from the state that R keeps for its default generator. R's routines and ours
//! can then take turns at no cost.
//!
//! R does not export that state, so it is looked for among R's static data. Unless it is found, and
//! our draws from it are R's to the bit, R makes every draw.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use bulk::twister::{Twister, WORDS};

use super::distributions::{self, c};
use super::sampling;
use crate::r::ffi;

/// How far the state may lie from another of R's static variables.
const FARTHEST: usize = 8 << 20;

/// Null unless R's draws would come from this too.
static IN_USE: AtomicPtr<Twister> = AtomicPtr::new(null_mut());

/// The borrow must end before R draws, and before the next call of this.
#[inline(always)]
pub(super) fn twister<'a>() -> Option<&'a mut Twister> {
    // SAFETY: It is null or R's static state, which only R's thread uses, one borrower at a time.
    unsafe { IN_USE.load(Relaxed).as_mut() }
}

pub fn shares_state() -> bool {
    twister().is_some()
}

/// R has just loaded its generator: the default one with this state, or another.
pub(super) fn note_loaded(state: Option<&[i32]>) {
    static ADDRESS: OnceLock<Option<usize>> = OnceLock::new();
    // R repairs any other position.
    let is_usual = |state: &&[i32]| (1..=WORDS as i32).contains(&state[0]);
    let address = state
        .filter(is_usual)
        .and_then(|state| *ADDRESS.get_or_init(|| find(state).filter(|&at| draws_as_r(at as _))));
    IN_USE.store(address.map_or(null_mut(), |at| at as _), Relaxed);
}

/// The first copy of `state` in the writable memory around R's buffer for error messages.
fn find(state: &[i32]) -> Option<usize> {
    // SAFETY: It only gives an address.
    let anchor = unsafe { ffi::R_curErrorBuf() } as usize;
    let start = anchor.saturating_sub(FARTHEST);
    let mut span = 0..0;
    for region in region::query_range(start as *const u8, 2 * FARTHEST).ok()? {
        let region = region.ok()?;
        let is_data = region.is_readable() && region.is_writable() && !region.is_guarded();
        let next = region.as_range();
        if is_data && next.start == span.end {
            span.end = next.end;
        } else if span.contains(&anchor) {
            break;
        } else if is_data {
            span = next;
        }
    }
    let last = span
        .end
        .min(anchor + FARTHEST)
        .checked_sub(size_of::<Twister>())?;
    let is_state = |&at: &usize| {
        // SAFETY: The span is mapped and aligned. R's own data, which is never unmapped, comes first.
        let word = |index: usize| unsafe { (at as *const i32).add(index).read_volatile() };
        (0..=WORDS).all(|index| word(index) == state[index])
    };
    (span.start..=last).step_by(size_of::<i32>()).find(is_state)
}

/// Whether R draws from `state`, and its compiler has rounded each step as ours has. It leaves the
/// generator as it was.
fn draws_as_r(state: *mut Twister) -> bool {
    let draws_from = |ours: *mut Twister| {
        IN_USE.store(ours, Relaxed);
        let mut draws = Vec::new();
        for _ in 0..64 {
            let routines: [distributions::Routine; 3] = [c::Rf_runif, c::Rf_rnorm, c::Rf_rexp];
            draws.extend(routines.map(|routine| distributions::one(routine, 0.3, 1.7)));
            draws.push(distributions::one(c::Rf_rbinom, 1.0, 0.7));
            draws.push(sampling::index_below(70_000) as f64);
        }
        draws
    };
    // SAFETY: `find` has vouched for this memory, and nothing else is using it.
    let first = unsafe { state.read_volatile() };
    let mut ours = first.clone();
    let are_same = draws_from(&raw mut ours) == draws_from(null_mut());
    // SAFETY: The same.
    let theirs = unsafe { state.read_volatile() };
    if theirs == first {
        // It was only a copy. `.Random.seed` undoes the draws.
        // SAFETY: R has just loaded that seed without complaint.
        _ = unsafe { crate::r::guarded(ffi::GetRNGstate, []) };
    } else {
        // SAFETY: The same.
        unsafe { state.write_volatile(first) };
    }
    are_same && theirs == ours
}
