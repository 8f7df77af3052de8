//! What generated code reads to poll for interrupts and to check its stack.

use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering};

static NO_INTERRUPT: AtomicI32 = AtomicI32::new(0);
static INTERRUPT: AtomicPtr<i32> = AtomicPtr::new(NO_INTERRUPT.as_ptr());

/// In code that is compiled from now on, a poll is due while `flag` is positive, wherever fuel alone could
/// answer an interrupt late: a pass that holds a loop or calls a helper may take any time.
///
/// # Safety
/// `flag` can be read for as long as any such code runs.
pub unsafe fn watch_for_interrupts(flag: *mut i32) {
    INTERRUPT.store(flag, Ordering::Relaxed);
}

pub(crate) fn interrupt_flag() -> *mut i32 {
    INTERRUPT.load(Ordering::Relaxed)
}

/// The head of the state that a run shares with its helpers.
///
/// A front end makes this the first field of its own `#[repr(C)]` struct, and reaches the rest
/// through [`Builder::context`](crate::Builder::context).
#[repr(C)]
#[derive(Debug)]
pub struct Context {
    /// Counts down as loops turn and functions are entered. A poll is due when it is negative, and
    /// whoever answers the poll sets it back to [`Context::FULL_TANK`].
    pub fuel: i64,
    /// The lowest address that the machine stack may reach.
    pub stack_floor: usize,
    /// Whether it is the copy that a [`Worker`](crate::threads::Worker) has.
    pub is_workers: bool,
}

impl Context {
    /// About a millisecond of work in a tight loop.
    pub const FULL_TANK: i64 = 1 << 19;

    pub(crate) const FUEL_OFFSET: i32 = std::mem::offset_of!(Self, fuel) as i32;
    pub(crate) const STACK_FLOOR_OFFSET: i32 = std::mem::offset_of!(Self, stack_floor) as i32;

    /// A context for code that does not recurse.
    pub const fn new() -> Self {
        Self {
            fuel: Self::FULL_TANK,
            stack_floor: 0,
            is_workers: false,
        }
    }

    /// A context that lets generated code take `bytes` of stack below the caller's frame.
    #[inline]
    pub fn with_stack(bytes: usize) -> Self {
        let here = 0u8;
        Self {
            fuel: Self::FULL_TANK,
            stack_floor: (&raw const here as usize).saturating_sub(bytes),
            is_workers: false,
        }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}
