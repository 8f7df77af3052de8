//! Taking instructions back from R.
//!
//! A guard that fails a few times close together has its instruction left to R. That is right if it
//! seldom runs or always fails, and wrong if it runs on every pass and meets an odd value now and
//! then. Only counting the calls into R tells the two apart.

use std::time::Duration;

use crate::version::{Generality, Profile, SiteKey, Version};

/// The calls into R that cost about as much as compiling twice. Each respeculation waits for eight times
/// as many as the last.
const CALLS_BEFORE_RESPECULATION: u64 = 50_000;
/// Fewer will do if they have taken this long.
const FEWEST_CALLS: u64 = 2000;
const TIME_BEFORE_RESPECULATION: Duration = Duration::from_millis(100);
const MAX_RESPECULATIONS: u32 = 4;
/// An exit costs about as much as this many calls into R.
const CALLS_PER_EXIT: u64 = 64;
/// How many failures a respeculated instruction is judged on.
pub const FAILURES_TO_JUDGE: u64 = 50;

#[derive(Clone, Default)]
pub struct Respeculations {
    /// The sites that have gone to R because of the values that they met.
    pub candidates: Vec<SiteKey>,
    granted: u32,
}

impl Profile {
    /// Has the candidates compiled as native code again. They have been calling R once in this many
    /// passes.
    pub fn respeculate(&mut self, passes_per_call: u64) {
        self.respeculations.granted += 1;
        for key in self.respeculations.candidates.drain(..) {
            let feedback = self.sites.entry(key).or_default();
            feedback.generality = Generality::Checked;
            feedback.tolerable_gap = Some(CALLS_PER_EXIT * passes_per_call.max(1));
        }
    }

    /// What to try once, if calling R on every pass has made the code not worth having.
    pub fn with_first_respeculation(&self) -> Option<Self> {
        if self.respeculations.granted > 0 || self.respeculations.candidates.is_empty() {
            return None;
        }
        let mut profile = self.clone();
        profile.respeculate(1);
        Some(profile)
    }
}

impl Version {
    pub fn is_due_for_respeculation(&self) -> bool {
        let calls = self.calls_into_r.get();
        let is_due = |granted: u32| {
            let wait = 1 << (3 * granted);
            granted < MAX_RESPECULATIONS
                && (calls >= CALLS_BEFORE_RESPECULATION * u64::from(wait)
                    || self.compiled_at.elapsed() >= TIME_BEFORE_RESPECULATION * wait)
        };
        calls >= FEWEST_CALLS && self.respeculations_so_far().is_some_and(is_due)
    }

    /// Whether it has yet to be tried without its calls into R.
    pub fn deserves_respeculation(&self) -> bool {
        self.calls_into_r.get() > 0 && self.respeculations_so_far() == Some(0)
    }

    /// `None` if there is nothing to take back.
    fn respeculations_so_far(&self) -> Option<u32> {
        let respeculations = &self.profile.borrow().respeculations;
        // An exit from deep in a recursion costs far more than one from a loop.
        let is_possible =
            !respeculations.candidates.is_empty() && self.recursive_constants.is_none();
        is_possible.then_some(respeculations.granted)
    }
}
