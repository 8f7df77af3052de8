//! What `strict = TRUE` makes an error. None of it depends on the clock.

use std::cell::Cell;

use super::{Admission, Region, RegionKind};
use crate::report::TOO_SHORT;

/// With `strict = TRUE`, a loop that has made this many passes without native code is an error.
const HOT_PASSES: u64 = 100;
/// And so is a function without loops that has had this many calls.
const HOT_CALLS: u64 = 1000;

/// Native code is judged each time that it has called R this often.
const CALLS_PER_VERDICT: u64 = HOT_PASSES;
/// A call into R takes longer than this many passes of a native loop, so R then has most of the work.
const PASSES_PER_CALL: u64 = 20;

/// The counts are of what native code has done since its last verdict.
#[derive(Default)]
pub(super) struct Tally {
    calls: Cell<u64>,
    passes: Cell<u64>,
    /// Whether the region is a function that `lapply()` or the like calls, and so a loop's body.
    is_mapped: Cell<bool>,
    /// Whether it is a function that the user's own code calls.
    has_own_caller: Cell<bool>,
    has_failed: Cell<bool>,
}

impl Region {
    /// The answer to a visit once the region is off.
    pub(super) fn refusal(&self) -> Admission {
        if !self.unit.family.is_strict {
            return Admission::Never;
        }
        let is_idle = |inner: &Region| {
            inner.kind != RegionKind::Loop
                || inner.record.visits.get() == 0 && !inner.record.has_run.get()
        };
        let (what, place) = match self.kind {
            RegionKind::Loop => ("the loop", self.range.end - 1),
            // A loop in C or in another package, as with `optim()`, shows only as calls of a function.
            RegionKind::Function if self.unit.regions().iter().all(is_idle) => {
                ("the code", self.header)
            }
            _ => return Admission::Never,
        };
        // Its caller may yet take it in, and is judged by itself.
        if self.tally.has_own_caller.get() && self.record.reason() == TOO_SHORT {
            return Admission::Never;
        }
        if !self.is_hot() {
            return Admission::Deferred(0);
        }
        Admission::Forbidden(self.complaint(what, place))
    }

    /// A call such as `sapply()` has no next visit at which to be refused, so it is asked as it ends.
    pub fn complaint_after_call(&self) -> Option<String> {
        (self.kind == RegionKind::Call && self.tally.has_failed.get())
            .then(|| self.complaint("the call", self.header))
    }

    fn complaint(&self, what: &str, position: usize) -> String {
        let line = self.unit.line_at(position);
        let place = line.map_or_else(String::new, |line| format!(" on line {line}"));
        let (name, reason) = (self.unit.name.borrow(), self.record.reason());
        let reason = match self.kind {
            RegionKind::Function if reason.is_empty() || reason == TOO_SHORT => {
                "it is too short to gain by itself, and the loop that calls it has no machine code"
            }
            _ => &reason,
        };
        format!("{what}{place} in `{name}` cannot run natively: {reason}")
    }

    pub fn note_mapped(&self) {
        self.tally.is_mapped.set(true);
    }

    pub fn note_own_caller(&self) {
        self.tally.has_own_caller.set(true);
    }

    pub(super) fn is_hot(&self) -> bool {
        let is_loop = self.kind == RegionKind::Loop || self.tally.is_mapped.get();
        self.record.visits.get() >= if is_loop { HOT_PASSES } else { HOT_CALLS }
    }

    pub(super) fn calls_until_verdict(&self) -> u64 {
        CALLS_PER_VERDICT - self.tally.calls.get()
    }

    /// Counts a run's calls into R and its passes of any loop, and refuses code that is native only in name.
    pub(super) fn judge(&self, calls: u64, passes: u64) {
        let tally = &self.tally;
        tally.calls.update(|before| before + calls);
        tally.passes.update(|before| before + passes);
        if tally.calls.get() < CALLS_PER_VERDICT {
            return;
        }
        let (calls, passes) = (tally.calls.take(), tally.passes.take());
        if passes < calls.saturating_mul(PASSES_PER_CALL) {
            self.record.visits.update(|visits| visits + HOT_CALLS);
            tally.has_failed.set(true);
            self.switch_off("too little of its work is in machine code".into());
        }
    }
}
