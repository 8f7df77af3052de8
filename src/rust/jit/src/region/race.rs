//! Timing native code against R, where crossing between the two may cost more than it saves.
//!
//! Each entry, exit and call into R adds its rough cost to a *toll*. Once that has mounted up, native
//! code is timed over some passes, and R over as many. No estimate of what code saves is good enough
//! to tell 0.8 of R's time from 1.5, so only the clock decides.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::Region;
use crate::family::Family;
use crate::r::{self, Attempt, ffi};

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

/// Native code wins without a race if it took this many times its toll, or less than R's fastest pass.
const NEGLIGIBLE: u64 = 20;
const FASTEST_PASS: u64 = 10;
/// R is slower for its first passes, and with hooks in its way, than when it is left alone.
const MARGIN: f64 = 1.25;
/// A hook takes longer among other code than in a row of hooks.
const HOOK_MARGIN: f64 = 1.3;
/// Hooks make R at most this many times slower.
const MOST_SLOWED: u32 = 8;
/// After this long, the loops and functions inside one long pass may run natively again.
const LONGEST_ALONE: Duration = Duration::from_millis(4);
/// Reading the clock costs as much as a hook.
const HOOKS_PER_READING: u64 = 16;
/// A region rests for this many times what its lost race cost.
const REST_PER_COST: u32 = 80;
/// Rests in a row grow to this many times the first.
const MOST_LENGTHENING: u32 = 5;
/// Rests queue for up to this long each, so that many regions cost no more races than one.
const LONGEST_IN_QUEUE: Duration = Duration::from_millis(25);
/// After more rests in a row than this, a region is not expected to have a long run.
const RESTS_IN_HOPE: u32 = 2;
const MOST_CREDIT: u64 = 10_000_000;

pub struct Race {
    stage: Cell<Stage>,
    toll: Cell<u64>,
    /// The toll at which the stage ends.
    due: Cell<u64>,
    wait: Cell<u64>,
    /// The visits to the header that native code has stood for in this heat, less R's.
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
    R(Stint),
}

/// The time that R has.
#[derive(Clone, Copy)]
pub struct Stint {
    start: Instant,
    hooks_before: u64,
    /// `None` while a hook is being timed, which nothing may cut short.
    allowed: Option<Duration>,
}

/// Who runs the next pass.
pub enum Turn {
    Native,
    R,
    RUntil(Instant),
}

thread_local! {
    /// How many hooks have been passed while R ran alone, and what each takes.
    static HOOKS: Cell<u64> = const { Cell::new(0) };
    static HOOK_COST: Cell<Option<Duration>> = const { Cell::new(None) };
    static END_OF_QUEUE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Whether R is being timed. Each hook asks once, and says how many of a region's hooks it is worth.
#[inline]
pub fn r_runs_alone(family: &Family, weight: u64) -> bool {
    let Some(stint) = family.alone.get() else {
        return false;
    };
    HOOKS.set(HOOKS.get() + weight);
    let is_due = HOOKS.get() % HOOKS_PER_READING < weight;
    if is_due && stint.is_over(LONGEST_ALONE) {
        family.alone.set(None);
    }
    family.alone.get().is_some()
}

impl Race {
    pub fn new() -> Self {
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

    /// Whether it has had only short runs for so long that a long one is not to be expected.
    pub fn is_hopeless(&self) -> bool {
        self.rests.get() > RESTS_IN_HOPE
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

    pub fn is_rs_turn(&self) -> bool {
        matches!(self.stage.get(), Stage::R(_))
    }

    /// Forgets the heat that is under way, since something else has taken time.
    pub fn call_off(&self) {
        self.begin(Stage::Waiting, self.wait.get());
    }

    #[inline]
    pub fn turn(&self, region: &'static Region) -> Attempt<Turn> {
        if self.toll.get() < self.due.get() {
            return Ok(Turn::Native);
        }
        Ok(match self.stage.get() {
            Stage::Waiting => self.time_native_code(),
            Stage::Native(start) => self.time_r(start.elapsed(), region)?,
            Stage::R(stint) => self.after_rs_pass(stint, &region.unit.family.alone),
        })
    }

    fn time_native_code(&self) -> Turn {
        self.begin(
            Stage::Native(Instant::now()),
            HEAT / u64::from(self.share()),
        );
        Turn::Native
    }

    fn time_r(&self, native: Duration, region: &'static Region) -> Attempt<Turn> {
        let doubtful = FASTEST_PASS * self.passes.get()..NEGLIGIBLE * self.toll.get();
        if !doubtful.contains(&(native.as_nanos() as u64)) {
            return Ok(self.win());
        }
        if HOOK_COST.get().is_none() {
            HOOK_COST.set(Some(time_a_hook(region)?));
        }
        let allowed = native.mul_f64(MARGIN);
        let stint = Stint::new(Some(allowed));
        region.unit.family.alone.set(Some(stint));
        self.stage.set(Stage::R(stint));
        Ok(Turn::R)
    }

    fn after_rs_pass(&self, stint: Stint, alone: &Cell<Option<Stint>>) -> Turn {
        self.passes.set(self.passes.get().saturating_sub(1));
        if (self.passes.get() == 0 || alone.get().is_none()) && stint.is_over(Duration::MAX) {
            alone.set(None);
            return self.win();
        }
        if self.passes.get() > 0 {
            return Turn::R;
        }
        alone.set(None);
        let share = self.share();
        self.lost.set(self.lost.get() + self.toll.get());
        self.wait.set(FIRST_WAIT);
        if !self.has_lost() {
            return self.time_native_code();
        }
        let cost = Duration::from_nanos(self.toll.get()) + stint.in_hooks();
        self.begin(Stage::Waiting, 0);
        Turn::RUntil(self.begin_rest(cost * REST_PER_COST * share))
    }

    /// Gives the end of a rest that is at least this long.
    pub fn begin_rest(&self, least: Duration) -> Instant {
        self.rests.set(self.rests.get().saturating_add(1));
        let (now, rest) = (
            Instant::now(),
            least * (self.rests.get() / 2).clamp(1, MOST_LENGTHENING),
        );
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

    fn win(&self) -> Turn {
        // One heat is easily won by chance, as when R collects garbage in its own.
        if self.lost.take() > 0 {
            return self.time_native_code();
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

impl Stint {
    fn new(allowed: Option<Duration>) -> Self {
        Self {
            start: Instant::now(),
            hooks_before: HOOKS.get(),
            allowed,
        }
    }

    /// R would not spend this if the hooks were asleep.
    fn in_hooks(self) -> Duration {
        let hooks = u32::try_from(HOOKS.get() - self.hooks_before).unwrap_or(u32::MAX);
        HOOK_COST.get().unwrap_or_default() * hooks
    }

    fn is_over(self, longest: Duration) -> bool {
        let elapsed = self.start.elapsed();
        // The hooks' cost is a guess, and must not stop the clock.
        let spent = elapsed
            .saturating_sub(self.in_hooks())
            .max(elapsed / MOST_SLOWED);
        self.allowed
            .is_some_and(|allowed| spent > allowed || elapsed > longest)
    }
}

/// What a hook takes on this machine, when it leaves its region to R.
fn time_a_hook(region: &'static Region) -> Attempt<Duration> {
    const HOOKS_IN_A_ROW: u32 = 32;
    const TRIES: usize = 8;

    let code = crate::code::hooks_in_a_row(region, HOOKS_IN_A_ROW)?;
    let (alone, mut best) = (&region.unit.family.alone, Duration::MAX);
    for _ in 0..TRIES {
        let stint = Stint::new(None);
        alone.set(Some(stint));
        let outcome = r::eval(*code, ffi::R_BaseEnv);
        alone.set(None);
        outcome?;
        best = best.min(stint.start.elapsed());
    }
    Ok(best.mul_f64(HOOK_MARGIN) / HOOKS_IN_A_ROW)
}
