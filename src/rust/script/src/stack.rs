//! The stack that the recursive phases run on.

use std::cell::Cell;
use std::panic::resume_unwind;

use diagnostic::{Error, Result, limits};

/// Room for every phase to recurse to `limits::SCRIPT_NESTING`. Only what is used is ever touched.
const OWN_BYTES: usize = 128 << 20;
/// Most scripts nest no deeper than this, for which the caller's stack will do if it has these bytes.
const SHALLOW: usize = 100;
const SHALLOW_BYTES: usize = 4 << 20;

thread_local! {
    /// How deep this thread may go. It is zero once that has not been enough.
    static DEEPEST: Cell<usize> = const { Cell::new(usize::MAX) };
}

pub fn check_nesting(depth: usize) -> Result<()> {
    if depth > DEEPEST.get() {
        DEEPEST.set(0);
        return Err(limits::SCRIPT_NESTING.exceeded());
    }
    limits::SCRIPT_NESTING.check(depth)
}

/// Runs `work` where it has room. A thread is the last resort, since a busy system takes longer to
/// start one than a script takes to compile.
///
/// # Safety
/// The result holds every clone of each `Rc` in it.
pub unsafe fn with_room<T>(bytes_left: usize, work: impl Fn() -> Result<T> + Sync) -> Result<T> {
    struct Finished<T>(T);
    // SAFETY: The caller vouches for it, and the thread that made it ends.
    unsafe impl<T> Send for Finished<T> {}

    if bytes_left >= SHALLOW_BYTES {
        DEEPEST.set(SHALLOW);
        let result = work();
        if DEEPEST.replace(usize::MAX) > 0 {
            return result;
        }
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(OWN_BYTES);
        let thread = thread.spawn_scoped(scope, || Finished(work()));
        let thread = thread.map_err(|cause| Error::limit(format!("cannot compile: {cause}")))?;
        thread.join().unwrap_or_else(|panic| resume_unwind(panic)).0
    })
}
