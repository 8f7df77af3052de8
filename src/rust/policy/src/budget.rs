//! Compiling is paid for in advance: it gets a share of the time that passes, and of what it saves.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Compiling gets one part of the time in this many.
const SHARE: u32 = 10;
/// In nanoseconds.
const SAVED_PER_STEP: u64 = 60;
const SAVED_PER_SHORTCUT: u64 = 400;

#[derive(Default)]
pub struct Budget {
    /// When all the compiling so far will have been paid for.
    paid_until: Cell<Option<Instant>>,
}

impl Budget {
    /// Whether more may be compiled at `now`, if as much as `advance` may be owed.
    pub fn allows(&self, now: Instant, advance: Duration) -> bool {
        self.paid_until.get() <= Some(now + advance * SHARE)
    }

    pub fn spend(&self, start: Instant, taken: Duration) {
        let from = self.paid_until.get().map_or(start, |end| end.max(start));
        self.paid_until.set(Some(from + taken * SHARE));
    }

    /// Another core's time is cheap, but it may be wanted for other work.
    pub fn spend_in_background(&self, now: Instant, taken: Duration) {
        self.spend(now.checked_sub(taken).unwrap_or(now), taken / SHARE);
    }

    /// Notes what the VM has saved over R, at a low estimate, in so many calls or passes and so many shortcuts.
    pub fn earn_in_vm(&self, steps: u64, shortcuts: u64) {
        self.earn(Duration::from_nanos(
            steps * SAVED_PER_STEP + shortcuts * SAVED_PER_SHORTCUT,
        ));
    }

    /// Notes time that compiled code has saved.
    pub fn earn(&self, saved: Duration) {
        let earlier = |end: Instant| end.checked_sub(saved.saturating_mul(SHARE));
        self.paid_until.update(|end| end.and_then(earlier));
    }
}
