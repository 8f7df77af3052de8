//! A mode for tests, in which nothing waits for warmth or is judged by its speed.
//!
//! Each region is compiled when it is first reached, its passes are counted exactly, and any guard may
//! be made to fail on a seeded schedule. A guard may always fail, so the results must stay R's.

use std::cell::Cell;

use crate::run::Run;

#[derive(Clone)]
pub struct Trial {
    /// One guard in this many fails at first; none does if it is zero.
    period: u32,
    /// The state of the schedule.
    state: Cell<u64>,
    pub stumbles: Cell<u64>,
    /// Whether code is compiled as it would be for long vectors, which one seed in four asks for.
    pub has_long_vectors: bool,
    /// Whether nothing is compiled, so that the VM runs it all. A period of -1 asks for that.
    pub is_only_vm: bool,
    /// Whether each function is left to R, as after many quick calls. A period of -2 asks for that.
    pub starts_in_r: bool,
}

/// The period grows by its first value after each this many failures, so that long loops get on.
const STUMBLES_PER_STEP: u64 = 8;

impl Trial {
    pub fn new(seed: u32, period: i32) -> Self {
        Self {
            period: period.max(0) as u32,
            is_only_vm: period == -1,
            starts_in_r: period == -2,
            state: Cell::new(seed.into()),
            stumbles: Cell::new(0),
            has_long_vectors: seed.is_multiple_of(4),
        }
    }

    /// If guards never fail on purpose, the code has nothing extra that could hinder the optimiser.
    pub fn has_stumbles(&self) -> bool {
        self.period > 0
    }

    fn draw(&self) -> u64 {
        self.state.update(|state| {
            state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1)
        });
        self.state.get() >> 33
    }
}

/// Whether a guard is to fail. With `may_teach`, half such failures count as its operands' fault.
pub extern "C" fn stumbles(run: &mut Run, trial: &Trial, may_teach: i64) -> i64 {
    let period = u64::from(trial.period) * (1 + trial.stumbles.get() / STUMBLES_PER_STEP);
    let fails = trial.draw().is_multiple_of(period);
    if fails {
        trial.stumbles.update(|count| count + 1);
        run.is_disturbed = may_teach == 0 || trial.draw().is_multiple_of(2);
    }
    fails.into()
}
