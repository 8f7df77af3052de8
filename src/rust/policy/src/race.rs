//! Timing native code against the VM, where crossing into R may cost more than native code saves.
//!
//! Each entry, exit and call into R adds its rough cost to a *toll*. Once that has mounted up, native
//! code is timed over some passes, and the VM over as many. No estimate of what code saves is good
//! enough to tell 0.8 of the VM's time from 1.5, so only the clock decides.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Tolls, in nanoseconds.
pub const ENTRY_TOLL: u64 = 200;
pub const CALL_TOLL: u64 = 200;
/// The toll over which native code is timed. It must lose over twice as much to be rested.
const HEAT: u64 = 200_000;
/// A region that has just rested is timed over this part of that, and rests as long if it loses again.
const RETRIAL_SHARE: u32 = 4;
/// The toll before the first race. Each win multiplies it, up to the last.
const FIRST_WAIT: u64 = 500_000;
const LAST_WAIT: u64 = 128_000_000;
const BACKING_OFF: u64 = 4;

/// Native code wins without a race if it took this many times its toll, or less than the VM's fastest pass.
const NEGLIGIBLE: u64 = 20;
pub const FASTEST_PASS: u64 = 10;
/// The VM is slower for its first passes, and while it asks at each, than when it is left alone.
const MARGIN: f64 = 1.1;
/// A region rests for this many times what its lost race cost.
const REST_PER_COST: u32 = 80;
/// Rests in a row grow to this many times the first.
const MOST_LENGTHENING: u32 = 5;
/// Rests queue for up to this long each, so that many regions cost no more races than one.
const LONGEST_IN_QUEUE: Duration = Duration::from_millis(25);
const MOST_CREDIT: u64 = 10_000_000;

pub struct Race {
    stage: Cell<Stage>,
    toll: Cell<u64>,
    /// The toll at which the stage ends.
    due: Cell<u64>,
    wait: Cell<u64>,
    /// The visits to the header that native code has stood for in this heat, less the VM's.
    passes: Cell<u64>,
    /// The toll of the heats that have been lost in a row.
    lost: Cell<u64>,
    /// The rests that it has had in a row.
    rests: Cell<u32>,
    /// Time that native code has surely saved, which pays tolls while it lasts.
    credit: Cell<u64>,
}

#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    Native(Instant),
    /// It wins if it has made as many passes by then.
    Vm(Instant),
}

/// Who runs the next pass.
#[derive(Debug, PartialEq)]
pub enum Turn {
    Native,
    Vm,
    VmUntil(Instant),
}

thread_local! {
    static END_OF_QUEUE: Cell<Option<Instant>> = const { Cell::new(None) };
}

impl Default for Race {
    fn default() -> Self {
        Self {
            stage: Cell::new(Stage::Waiting),
            toll: Cell::new(0),
            due: Cell::new(FIRST_WAIT),
            wait: Cell::new(FIRST_WAIT),
            passes: Cell::new(0),
            lost: Cell::new(0),
            rests: Cell::new(0),
            credit: Cell::new(0),
        }
    }
}

impl Race {
    pub fn pay(&self, toll: u64) {
        let covered = self.credit.get().min(toll);
        self.credit.set(self.credit.get() - covered);
        self.toll.set(self.toll.get() + toll - covered);
    }

    /// Notes a run that has made this many passes of any loop, at this toll. A long one that has
    /// hardly needed R makes up for many short ones.
    pub fn settle(&self, work: u64, toll: u64) {
        let saved = work.saturating_mul(FASTEST_PASS);
        if saved < HEAT.max(NEGLIGIBLE * toll) {
            return self.pay(toll);
        }
        self.credit
            .set(self.credit.get().saturating_add(saved).min(MOST_CREDIT));
        self.clear_losses();
        self.call_off();
    }

    pub fn count(&self, passes: u64) {
        self.passes.set(self.passes.get() + passes);
    }

    /// Notes a visit to the hook that has left the pass to R.
    pub fn pass_in_vain(&self) {
        self.pay(ENTRY_TOLL);
        self.count(1);
    }

    /// How many calls into R a loop may make before it should come back to its hook.
    pub fn calls_allowed(&self) -> u64 {
        (self.due.get().saturating_sub(self.toll.get()) + self.credit.get()) / CALL_TOLL + 1
    }

    /// Forgets the heat that is under way, since something else has taken time.
    pub fn call_off(&self) {
        self.begin(Stage::Waiting, self.wait.get());
    }

    /// Most visits do not read the clock.
    #[inline]
    pub fn turn(&self, clock: impl Fn() -> Instant) -> Turn {
        if self.toll.get() < self.due.get() {
            return Turn::Native;
        }
        match self.stage.get() {
            Stage::Waiting => self.time_native_code(clock()),
            Stage::Native(start) => self.time_vm(start, clock()),
            Stage::Vm(deadline) => self.after_vms_pass(deadline, &clock),
        }
    }

    fn time_native_code(&self, now: Instant) -> Turn {
        self.begin(Stage::Native(now), HEAT / u64::from(self.share()));
        Turn::Native
    }

    fn time_vm(&self, start: Instant, now: Instant) -> Turn {
        let native = now - start;
        let doubtful = FASTEST_PASS * self.passes.get()..NEGLIGIBLE * self.toll.get();
        if !doubtful.contains(&(native.as_nanos() as u64)) {
            return self.win(now);
        }
        self.stage.set(Stage::Vm(now + native.mul_f64(MARGIN)));
        Turn::Vm
    }

    fn after_vms_pass(&self, deadline: Instant, clock: &dyn Fn() -> Instant) -> Turn {
        const PASSES_PER_READING: u64 = 8;
        self.passes.set(self.passes.get().saturating_sub(1));
        if self.passes.get().is_multiple_of(PASSES_PER_READING) && clock() > deadline {
            return self.win(clock());
        }
        if self.passes.get() > 0 {
            return Turn::Vm;
        }
        let share = self.share();
        self.lost.set(self.lost.get() + self.toll.get());
        self.wait.set(FIRST_WAIT);
        if !self.has_lost() {
            return self.time_native_code(clock());
        }
        let cost = Duration::from_nanos(self.toll.get());
        self.begin(Stage::Waiting, 0);
        Turn::VmUntil(self.begin_rest(clock(), cost * REST_PER_COST * share))
    }

    /// Gives the end of a rest that is at least this long.
    pub fn begin_rest(&self, now: Instant, least: Duration) -> Instant {
        self.rests.set(self.rests.get().saturating_add(1));
        let rest = least * (self.rests.get() / 2).clamp(1, MOST_LENGTHENING);
        let queue = END_OF_QUEUE.get().map_or(now, |end| end.max(now)) + rest.min(LONGEST_IN_QUEUE);
        END_OF_QUEUE.set(Some(queue));
        queue.max(now + rest)
    }

    fn share(&self) -> u32 {
        if self.has_lost() { RETRIAL_SHARE } else { 1 }
    }

    fn has_lost(&self) -> bool {
        self.lost.get() >= 2 * HEAT
    }

    fn win(&self, now: Instant) -> Turn {
        // One heat is easily won by chance, as when R collects garbage in its own.
        if self.lost.take() > 0 {
            return self.time_native_code(now);
        }
        self.clear_losses();
        self.wait
            .set((self.wait.get() * BACKING_OFF).min(LAST_WAIT));
        self.call_off();
        Turn::Native
    }

    fn clear_losses(&self) {
        self.lost.set(0);
        self.rests.set(0);
    }

    fn begin(&self, stage: Stage, due: u64) {
        self.stage.set(stage);
        self.due.set(due);
        self.toll.set(0);
        self.passes.set(0);
    }
}
