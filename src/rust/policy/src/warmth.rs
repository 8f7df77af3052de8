//! How much R has run of a region since it was last compiled.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A longer gap between visits is mostly time that R has spent elsewhere.
const LONGEST_PASS: Duration = Duration::from_micros(50);
/// The same for a loop that nothing is known to run again, whose passes may work on long vectors.
const LONGEST_OUTER_PASS: Duration = Duration::from_micros(500);

/// Long passes are native already, but threads may share them once the loop around is compiled.
const ELAPSED_PER_COST: u32 = 6;

const QUICK_PASS: Duration = Duration::from_micros(2);
const MOST_TO_SKIP: u64 = 31;

#[derive(Default)]
pub struct Warmth {
    /// The first visit and the latest.
    span: Cell<Option<(Instant, Instant)>>,
    visits: Cell<u64>,
    skipped: Cell<u32>,
    spent: Cell<Duration>,
    /// How long the `jit()` had compiled for by the first visit.
    compiled_before: Cell<Duration>,
}

impl Warmth {
    /// `compiled` is how long the `jit()` has compiled for.
    pub fn visit(&self, now: Instant, is_outer_loop: bool, compiled: Duration) {
        if self.visits.get() == 0 {
            self.compiled_before.set(compiled);
        }
        let longest = match is_outer_loop {
            true => LONGEST_OUTER_PASS,
            false => LONGEST_PASS,
        };
        let (first, latest) = self.span.get().unwrap_or((now, now));
        self.span.set(Some((first, now)));
        let count = 1 + self.skipped.take();
        self.visits.set(self.visits.get() + u64::from(count));
        self.spent
            .set(self.spent.get() + (now - latest).min(longest * count));
    }

    /// How many visits may go by unseen before the next, since seeing one costs more than a quick pass.
    pub fn visits_to_skip(&self) -> u32 {
        let is_quick = self.spent() < QUICK_PASS * self.visits() as u32;
        let count = if is_quick { self.visits() / 4 } else { 0 };
        self.skipped.set(count.min(MOST_TO_SKIP) as u32);
        self.skipped.get()
    }

    /// Whether to take in what has been compiled during the region's passes, and so compile that again.
    pub fn repays(&self, compiled: Duration) -> bool {
        let inner = compiled - self.compiled_before.get();
        self.spent() >= inner || self.elapsed() >= inner * ELAPSED_PER_COST
    }

    pub fn reset(&self) {
        self.span.take();
        self.visits.take();
        self.skipped.take();
        self.spent.take();
    }

    pub fn visits(&self) -> u64 {
        self.visits.get()
    }

    /// From the first visit to the latest.
    pub fn elapsed(&self) -> Duration {
        self.span
            .get()
            .map_or(Duration::ZERO, |(first, latest)| latest - first)
    }

    /// The part of that which native code could have saved.
    pub fn spent(&self) -> Duration {
        self.spent.get()
    }
}
