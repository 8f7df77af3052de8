//! When a region leaves its work to the VM, and for how long.

use std::time::{Duration, Instant};

use policy::{CALL_TOLL, ENTRY_TOLL, FASTEST_PASS, Turn};

use super::{Region, RegionKind};
use crate::r::ForState;
use crate::run::Run;

/// A region that is not raced gives way once its balance has lost this many nanoseconds, and never has
/// more than this in hand.
const PATIENCE: i64 = 1_500_000;
const REST_AFTER_LOSSES: Duration = Duration::from_millis(100);

/// Each visit that fits no version, past the first few, has one more go by before the next try.
const FREE_MISFITS: u32 = 16;
const MOST_MISFITS: u32 = 80;

/// An exit is dear if this many cost more than compiling again.
const DEAR_EXITS: u32 = 20;

/// A shorter run saves about what entering it costs.
const WORK_TO_EARN: u64 = 50;

/// A run's counters as it starts.
pub(super) struct Allowance {
    calls: i64,
    taken: i64,
    calls_made: u64,
}

impl Region {
    pub fn is_off(&self) -> bool {
        self.is_off.get()
    }

    pub fn is_resting(&self) -> bool {
        self.rests_until
            .get()
            .is_some_and(|end| Instant::now() < end)
    }

    #[inline]
    pub(super) fn turn(&self) -> Turn {
        if let Some(end) = self.rests_until.get() {
            if self.is_resting() {
                return Turn::VmUntil(end);
            }
            self.rests_until.set(None);
            self.record.withdraw_refusal();
        }
        if !self.is_raced() {
            return Turn::Native;
        }
        let turn = self.race.turn(Instant::now);
        if let Turn::VmUntil(end) = turn {
            // It may be the instructions that were left to R too soon that have lost the race.
            let versions = self.versions.borrow().clone();
            if let Some(version) = versions
                .iter()
                .find(|version| version.deserves_respeculation())
            {
                self.respeculate(version);
                return Turn::Native;
            }
            // Or exits that the next version would not take.
            if let Some(version) = versions.iter().find(|version| version.has_learned.get()) {
                self.retire(version);
                return Turn::Native;
            }
            self.give_way("the VM ran it faster, and has it for now".into(), end);
        }
        turn
    }

    /// Tells a run how often it may call R.
    #[inline]
    pub(super) fn allow(&self, run: &mut Run) -> Allowance {
        run.calls_left = match self.is_raced() {
            true => self.race.calls_allowed() as i64,
            false if self.unit.family.is_strict => self.calls_until_verdict() as i64,
            false => i64::MAX,
        };
        Allowance {
            calls: run.calls_left,
            taken: run.taken,
            calls_made: run.version().calls_into_r.get(),
        }
    }

    /// Counts what a run has cost, and the `work` that it has done.
    #[inline]
    pub(super) fn settle(
        &self,
        run: &Run,
        start: Allowance,
        work: u64,
        for_state: Option<ForState>,
    ) {
        let version = run.version();
        let entry = version.links.entry_cost();
        if work >= WORK_TO_EARN {
            self.unit
                .family
                .budget
                .earn(Duration::from_nanos(work.saturating_mul(FASTEST_PASS)));
        }
        if self.unit.family.is_strict {
            let calls = version.calls_into_r.get().saturating_sub(start.calls_made);
            self.judge(calls, work.min(run.work_in_own_code() + 1));
        }
        if !self.is_raced() {
            return self.account((work as i64).saturating_mul(version.gain) - entry);
        }
        let calls = (start.calls - run.calls_left) as u64;
        self.race.settle(
            work.min(run.work_in_own_code()),
            ENTRY_TOLL + entry as u64 + calls * CALL_TOLL,
        );
        let passes = match (self.kind, for_state) {
            // The visit that finds no more elements counts too.
            (_, Some(state)) => {
                (run.taken - start.taken) as u64 + u64::from(run.taken as usize == state.length())
            }
            (RegionKind::Function, _) if version.is_recursive => work,
            (RegionKind::Function, _) => 1,
            _ if version.counts_rounds => run.rounds + 1,
            _ => run.work(),
        };
        self.race.count(passes.max(1));
    }

    /// With `strict = TRUE`, what is an error must not depend on the clock.
    fn can_rest(&self) -> bool {
        !self.unit.family.ignores_cost()
    }

    /// A call such as `sapply()` that is left to R might be a long one, and has no way back.
    fn is_raced(&self) -> bool {
        self.can_rest() && self.kind != RegionKind::Call
    }

    pub(super) fn pay(&self, cost: i64) {
        match self.is_raced() {
            true => self.race.pay(cost as u64),
            false => self.account(-cost),
        }
    }

    /// Trying every version costs more than the VM takes for most visits, so the tries grow rarer.
    pub(super) fn note_misfit(&self) {
        if self.is_raced() && self.unit.family.trial.is_none() && self.has_code() {
            let misfits = (self.misfits.get() + 1).min(MOST_MISFITS);
            self.misfits.set(misfits);
            self.pause.set(misfits.saturating_sub(FREE_MISFITS));
        }
    }

    /// R has finished a pass or a call, which the VM might have done faster.
    pub(super) fn pay_for_exit(&self, taken: Duration) {
        // A version that has been dropped for it says nothing of the next.
        if self.is_raced() && self.inherited.borrow().is_none() {
            self.race.pay(taken.as_nanos() as u64);
            self.has_dear_exits
                .set(taken * DEAR_EXITS > self.cost.get());
        }
    }

    fn account(&self, saved: i64) {
        if self.unit.family.trial.is_some() {
            return;
        }
        let balance = self.balance.get().saturating_add(saved).min(PATIENCE);
        self.balance.set(balance);
        if balance < -PATIENCE {
            self.balance.set(0);
            let reason = "it did too little each time to repay entering native code";
            self.give_way(
                reason.into(),
                self.race.begin_rest(Instant::now(), REST_AFTER_LOSSES),
            );
        }
    }

    /// Leaves the region to R, for a reason that other values may not give.
    pub(super) fn give_way(&self, reason: String, until: Instant) {
        if self.can_rest() {
            let rest = until.saturating_duration_since(Instant::now());
            self.log(format_args!("rests for {rest:.1?}: {reason}"));
            self.rests_until.set(Some(until));
            self.record.refuse(reason);
        } else {
            self.switch_off(reason);
        }
    }

    pub(super) fn switch_off(&self, reason: String) {
        self.is_off.set(true);
        self.versions.borrow_mut().clear();
        self.pending.take();
        self.record.refuse(reason);
        if self.kind == RegionKind::Function {
            for inner in self.unit.regions() {
                if let Some(version) = inner.versions.borrow().first() {
                    crate::report::note_handing_back(self, inner, version);
                }
            }
        }
    }
}
