//! Compiling is paid for in advance: it gets a share of the time that passes, and of what it saves.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Compiling gets one part of the time in this many.
const SHARE: u32 = 10;

pub struct Budget {
    /// When all the compiling so far will have been paid for.
    paid_until: Cell<Instant>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            paid_until: Cell::new(Instant::now()),
        }
    }
}

impl Budget {
    /// Whether more may be compiled at `now`, if as much as `advance` may be owed.
    pub fn allows(&self, now: Instant, advance: Duration) -> bool {
        self.paid_until.get() <= now + advance * SHARE
    }

    pub fn spend(&self, start: Instant, taken: Duration) {
        self.paid_until
            .set(self.paid_until.get().max(start) + taken * SHARE);
    }

    /// Another core's time is cheap, but it may be wanted for other work.
    pub fn spend_in_background(&self, now: Instant, taken: Duration) {
        self.spend(now.checked_sub(taken).unwrap_or(now), taken / SHARE);
    }

    /// Notes time that compiled code has saved.
    pub fn earn(&self, saved: Duration) {
        let until = self.paid_until.get();
        self.paid_until.set(
            until
                .checked_sub(saved.saturating_mul(SHARE))
                .unwrap_or(until),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: Duration = Duration::from_millis(1);

    #[test]
    fn a_debt_is_paid_by_time_or_by_savings() {
        let budget = Budget::default();
        let start = budget.paid_until.get() + 1000 * MILLISECOND;
        assert!(budget.allows(start, Duration::ZERO));
        budget.spend(start, 5 * MILLISECOND);
        assert!(!budget.allows(start + 49 * MILLISECOND, Duration::ZERO));
        assert!(budget.allows(start + 50 * MILLISECOND, Duration::ZERO));
        assert!(budget.allows(start, 5 * MILLISECOND));
        budget.earn(4 * MILLISECOND);
        assert!(budget.allows(start + 10 * MILLISECOND, Duration::ZERO));
    }
}
