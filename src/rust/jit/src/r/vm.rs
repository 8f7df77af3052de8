//! The stack of R's VM: the entries under a hook's arguments, and the room that is left.

use super::{Sexp, ffi, kind, session};

#[derive(Clone, Copy)]
#[repr(C)]
struct StackEntry {
    tag: i32,
    flags: i32,
    value: Sexp,
}

/// The tag of an integer range that is held as its two ends.
const RANGE_TAG: i32 = 9999;

/// A `for` loop that R's VM is running.
#[derive(Clone, Copy)]
pub struct ForState {
    pub sequence: Sexp,
    /// Whether `sequence` holds only the ends of a range.
    pub is_range: bool,
    /// The index of the latest element, from 0.
    latest: *mut i64,
}

/// The entry that has `above` others on top of it.
fn entry(above: usize) -> *mut StackEntry {
    // SAFETY: R has one thread.
    unsafe { ffi::R_BCNodeStackTop }
        .cast::<StackEntry>()
        .wrapping_sub(above + 1)
}

impl ForState {
    /// # Safety
    /// The VM's stack holds a loop's state under `above` other entries.
    pub unsafe fn under(above: usize) -> Self {
        // SAFETY: The caller vouches for these entries.
        let (sequence, counter) = unsafe { (*entry(above + 3), *entry(above + 1)) };
        Self {
            sequence: sequence.value,
            is_range: sequence.tag == RANGE_TAG,
            latest: counter.value.data(),
        }
    }

    /// A loop of our own VM, for as long as `latest` lasts.
    pub fn new(sequence: Sexp, is_range: bool, latest: &std::cell::Cell<i64>) -> Self {
        Self {
            sequence,
            is_range,
            latest: latest.as_ptr(),
        }
    }

    /// How many elements the loop has taken.
    pub fn position(self) -> i64 {
        // SAFETY: The state is used only while its loop runs.
        unsafe { *self.latest + 1 }
    }

    pub fn length(self) -> usize {
        match self.is_range.then(|| self.sequence.slice::<i32>()) {
            Some(&[from, to]) => from.abs_diff(to) as usize + 1,
            _ => self.sequence.length(),
        }
    }

    pub fn set_position(self, taken: i64) {
        // SAFETY: As for `position`.
        unsafe { *self.latest = taken - 1 };
    }
}

/// The function of a call whose arguments are being collected; NULL for an unboxed scalar.
///
/// # Safety
/// The VM's stack holds an open call under `above` other entries.
pub unsafe fn open_function(above: usize) -> Sexp {
    // SAFETY: The caller vouches for the entry.
    let entry = unsafe { *entry(above + 2) };
    if entry.tag == 0 {
        entry.value
    } else {
        Sexp::null()
    }
}

/// # Safety
/// As for [`open_function`]. The entry's reference has not been counted.
pub unsafe fn set_open_function(above: usize, function: Sexp) {
    // SAFETY: The caller vouches for the entry.
    unsafe { (*entry(above + 2)).value = function };
}

/// The entries that a call of [`probe`](super::probe) has pushed: the routine and two arguments.
const PROBE_ARGUMENTS: usize = 3;

/// Whether R's VM is running the call of the probe, whose last argument is `specimen`.
pub(super) fn has_on_top(specimen: Sexp) -> bool {
    // SAFETY: R has one thread. Even an empty stack has its allocator's header under it.
    unsafe { ffi::R_BCNodeStackTop < ffi::R_BCNodeStackEnd && holds(*entry(0), specimen) }
}

/// Whether the call of the probe is the first argument of a builtin `function`.
pub(super) fn is_open_call_of(function: Sexp) -> bool {
    // SAFETY: A deep stack is under the probe, since it runs as the package loads.
    has_on_top(function) && unsafe { open_function(PROBE_ARGUMENTS) } == function
}

/// If the call of the probe is in the first pass of a loop over `sequence`, or up to that number,
/// and it has four elements, this skips the next two.
pub(super) fn skips_in_loop(sequence: Sexp) -> bool {
    // SAFETY: As above. Nothing is read through an entry until its tag has been checked.
    let counter = unsafe { *entry(PROBE_ARGUMENTS + 1) };
    if counter.tag != 0 || counter.value.kind() != kind::RAW {
        return false;
    }
    // SAFETY: As above.
    let state = unsafe { ForState::under(PROBE_ARGUMENTS) };
    let is_first_pass = (state.is_range || state.sequence == sequence)
        && state.is_range == (sequence.kind() == kind::INTEGER)
        && (state.position(), state.length()) == (1, 4);
    if is_first_pass {
        state.set_position(3);
    }
    is_first_pass
}

fn holds(entry: StackEntry, object: Sexp) -> bool {
    entry.tag == 0 && entry.value == object
}

/// How many calls and promises R could surely nest from here, in code with this many constants.
pub fn room_to_recurse(constants: usize) -> usize {
    /// A call takes this many entries, and one for each constant up to the most that R caches.
    const CALL_ENTRIES: usize = 64;
    const MOST_CACHED: usize = 256;
    /// For the hook, and for R's own functions at the deepest point.
    const RESERVE: usize = 10;

    // SAFETY: R has one thread.
    let bytes = unsafe { ffi::R_BCNodeStackEnd as usize - ffi::R_BCNodeStackTop as usize };
    let entries = CALL_ENTRIES + constants.min(MOST_CACHED);
    let session = session();
    (session.evaluations_left())
        .min(ffi::rbc_stack_left() / session.stack_per_call)
        .min(bytes / size_of::<StackEntry>() / entries)
        .saturating_sub(RESERVE)
}
