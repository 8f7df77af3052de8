//! When a region is worth compiling, and whether to wait for its code.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{Region, RegionKind};
use crate::feedback;
use crate::lift::{self, Lifted};
use crate::profile::{Activity, during};
use crate::r::{self, Attempt, ForState, Sexp, ffi};
use crate::version::{Generality, Profile, Version};

/// R's own passes force the promises and show the types.
pub(super) const PASSES_BEFORE_COMPILING: u64 = 2;
pub(super) const CALLS_BEFORE_COMPILING: u64 = 20;
/// A loop whose first pass has taken this long does not wait for a second.
const SLOW_PASS: Duration = Duration::from_millis(1);
/// An inner loop or a callee waits until R has spent about as long as compiling it would take, or
/// else for this many visits if no loop around it is about to be compiled.
const WORTH_COMPILING: Duration = Duration::from_millis(3);
const INNER_VISITS: u64 = 2500;
/// A region of more instructions waits until R has spent about as long as compiling it would take.
const ORDINARY_LENGTH: usize = 1500;
const COMPILING_PER_INSTRUCTION: Duration = Duration::from_micros(20);
/// Code that odd values have made not worth having is tried afresh after this many times what the
/// attempt cost: its compiling, and about this much for its exits.
const REST_PER_COST: u32 = 40;
const EXITS_OF_AN_ATTEMPT: Duration = Duration::from_millis(2);
/// How much compiling a `jit()` may owe: for the function that it was given, unless that is long, and otherwise.
const ADVANCE_FOR_ROOT: Duration = Duration::from_millis(25);
const ADVANCE: Duration = Duration::from_millis(6);
/// A whole compilation takes about this many times as long as its lifting.
const COST_PER_LIFTING: u32 = 6;
const STACK_TO_COMPILE: usize = 512 << 10;
const MAX_VERSIONS: usize = 6;
pub(super) const MAX_COMPILATIONS: u32 = 48;

/// A version whose machine code is being made.
pub(super) struct Pending {
    compilation: native::Compilation,
    with_code: Box<dyn FnOnce(native::Code) -> Version>,
}

impl Region {
    pub(super) fn compile_if_due(
        &'static self,
        environment: Sexp,
        for_state: Option<ForState>,
    ) -> Attempt<bool> {
        if !(self.is_due.take() || self.has_become_due())
            || ffi::rbc_stack_left() < STACK_TO_COMPILE
        {
            return Ok(false);
        }
        let compilations = self.compilations.get() + 1;
        self.compilations.set(compilations);
        self.warmth.reset();
        if compilations > MAX_COMPILATIONS {
            self.switch_off("its types or its functions keep changing".into());
            return Ok(false);
        }
        // Types that last only for a pass or two are not worth compiling for.
        self.wait
            .set((1 << (compilations / 3)) - u64::from(self.kind == RegionKind::Call));
        let mut profile = self
            .inherited
            .take()
            .unwrap_or_else(|| self.feedback_for_any_types());
        // The VM can show the types for less than code that only waits for them costs.
        profile.needs_every_type = !self.has_been_watched.get() && self.unit.family.trial.is_none();
        let has_met_odd_values = profile
            .sites
            .values()
            .any(|site| site.generality >= Generality::Pure);
        let respeculated = profile.with_first_respeculation();
        let start = Instant::now();
        // A finalizer could change the variables that types are guessed from.
        let lift = |profile| {
            r::without_finalizers(|| {
                during(Activity::Compiling, || {
                    lift::lift(self, environment, for_state, profile)
                })
            })
        };
        r::note_users_code();
        let lifted = lift(profile.clone())?;
        self.log(format_args!("lifted in {:.1?}", start.elapsed()));
        let Some(mut lifted) = lifted else {
            self.inherited.replace(Some(profile));
            self.unit.family.budget.spend(start, start.elapsed());
            self.watch();
            return Ok(false);
        };
        if let Some(respeculated) = respeculated.filter(|_| lifted.is_err()) {
            lifted = lift(respeculated)?.unwrap_or(lifted);
        }
        self.cost.set(start.elapsed() * COST_PER_LIFTING);
        let waits = self.waits_for_code();
        let compiled =
            lifted.and_then(|lifted| during(Activity::Compiling, || self.make_code(lifted, waits)));
        self.compiling.set(self.compiling.get() + start.elapsed());
        self.unit.family.budget.spend(start, start.elapsed());
        if compiled.is_ok() {
            (self.unit.family.compiling).update(|total| total + self.cost.get());
        }
        self.race.call_off();
        self.log(format_args!("{compiled:?} after {:.1?}", start.elapsed()));
        match compiled {
            Ok(()) => return Ok(waits),
            Err(reason) if !self.has_code() && has_met_odd_values => {
                let cost = self.compiling.take() + EXITS_OF_AN_ATTEMPT;
                self.compilations.set(1);
                self.give_way(
                    reason,
                    self.race.begin_rest(Instant::now(), cost * REST_PER_COST),
                );
            }
            Err(reason) => self.note_failure(reason),
        }
        Ok(false)
    }

    /// Whether the machine code is made at once, and not on another core while the VM goes on.
    fn waits_for_code(&self) -> bool {
        let family = self.unit.family;
        // The VM cannot hand over a call such as `sapply()` that it has begun, and it may be the only one.
        let is_only_chance = self.kind == RegionKind::Call && self.compilations.get() == 1;
        let advance = self.advance().checked_sub(self.cost.get());
        family.ignores_cost()
            || is_only_chance
            || native::threads::count() == 1
            || advance.is_some_and(|advance| family.budget.allows(Instant::now(), advance))
    }

    fn make_code(&self, lifted: Lifted, waits: bool) -> Result<(), String> {
        let Lifted {
            module,
            entry,
            host,
            with_code,
            ..
        } = lifted;
        if !waits {
            let compilation = module.compile_in_background(entry, host);
            self.pending.replace(Some(Pending {
                compilation,
                with_code,
            }));
            return Ok(());
        }
        let code = catch_unwind(AssertUnwindSafe(|| module.compile_for(&[entry], host)));
        let code = code.map_err(|_| "rbc has a bug here; please report it")?;
        self.install(with_code(code.map_err(|error| error.message.clone())?));
        Ok(())
    }

    /// Takes the code that another core has been making, if it is ready.
    #[cold]
    pub(super) fn collect_code(&self) {
        let polled = self
            .pending
            .borrow_mut()
            .as_mut()
            .and_then(|pending| pending.compilation.poll());
        let Some(((code, taken), pending)) =
            polled.and_then(|polled| Some((polled, self.pending.take()?)))
        else {
            return;
        };
        self.compiling.set(self.compiling.get() + taken);
        self.unit
            .family
            .budget
            .spend_in_background(Instant::now(), taken);
        self.race.call_off();
        match code {
            Ok(code) => self.install((pending.with_code)(code)),
            Err(error) => self.note_failure(error.message.clone()),
        }
    }

    #[inline]
    pub fn is_being_compiled(&self) -> bool {
        self.pending.borrow().is_some()
    }

    pub fn has_code(&self) -> bool {
        !self.versions.borrow().is_empty()
    }

    fn install(&self, version: Version) {
        let mut versions = self.versions.borrow_mut();
        versions.insert(0, Rc::new(version));
        versions.truncate(MAX_VERSIONS);
        self.balance.set(self.balance.get().max(0));
    }

    fn note_failure(&self, reason: String) {
        if !self.has_code() {
            return self.switch_off(reason);
        }
        self.record.note(reason);
        self.wait.set(8 << self.compilations.get().min(40));
    }

    /// Whether it has used up much of the compiling that it may have.
    pub fn is_worn(&self) -> bool {
        (MAX_COMPILATIONS / 3..).contains(&self.compilations.get())
    }

    pub(super) fn has_become_due(&self) -> bool {
        // Code that nobody waits for may as well allow for all that the VM is noting.
        let awaits_feedback =
            || feedback::is_watching() && !self.cost.get().is_zero() && !self.waits_for_code();
        !self.is_being_compiled() && self.is_warm() && self.is_affordable() && !awaits_feedback()
    }

    pub(super) fn is_affordable(&self) -> bool {
        let family = self.unit.family;
        family.ignores_cost() || family.budget.allows(Instant::now(), self.advance())
    }

    fn advance(&self) -> Duration {
        match self.unit.family.is_root(self.unit) && self.unit.length() <= ORDINARY_LENGTH {
            true => ADVANCE_FOR_ROOT,
            false => ADVANCE,
        }
    }

    fn is_warm(&self) -> bool {
        let is_waiting = self.wait.replace(self.wait.get().saturating_sub(1)) > 0;
        if self.kind == RegionKind::Call || self.unit.family.trial.is_some() {
            return !is_waiting;
        }
        let (warmth, is_new) = (&self.warmth, self.compilations.get() == 0);
        // Under the switch no function is the root, so any loop may be the one that the user waits for.
        warmth.visit(
            Instant::now(),
            self.kind == RegionKind::Loop
                && self.unit.family.is_shared.get()
                && self.loops_around().next().is_none(),
            self.unit.family.compiling.get(),
        );
        if self.unit.family.is_strict {
            let is_hot = self.is_hot() && !self.is_about_to_be_taken_in();
            return !is_waiting
                && (self.is_outermost() || is_hot || warmth.visits() >= INNER_VISITS);
        }
        let excess = self.range.len().saturating_sub(ORDINARY_LENGTH) as u32;
        if is_new && warmth.elapsed() < COMPILING_PER_INSTRUCTION * excess {
            return false;
        }
        if is_new
            && self.kind == RegionKind::Loop
            && !warmth.repays(self.unit.family.compiling.get())
        {
            return false;
        }
        if self.is_outermost() {
            let is_slow = is_new && self.kind == RegionKind::Loop && warmth.elapsed() >= SLOW_PASS;
            return !is_waiting || is_slow;
        }
        let is_frequent = || warmth.visits() >= INNER_VISITS && !self.is_about_to_be_taken_in();
        !is_waiting && (warmth.spent() >= WORTH_COMPILING || is_frequent())
    }

    /// Whether there is no loop around the region that may yet take it in, as far as can be told.
    fn is_outermost(&self) -> bool {
        self.unit.family.is_root(self.unit) && self.loops_around().next().is_none()
    }

    /// Whether a loop around it, or one of the root's that may call it, is in its first passes.
    fn is_about_to_be_taken_in(&self) -> bool {
        let callers = self.unit.family.root().filter(|&root| root != self.unit);
        let callers = callers.into_iter().flat_map(|root| root.regions());
        let is_starting = |outer: &Region| {
            outer.kind == RegionKind::Loop
                && outer.compilations.get() == 0
                && outer.warmth.visits() > 0
        };
        self.loops_around().chain(callers).any(is_starting)
    }

    fn loops_around(&self) -> impl Iterator<Item = &Region> {
        self.unit.regions().iter().filter(|outer| {
            outer.kind == RegionKind::Loop
                && !outer.is_off()
                && !outer.is_resting()
                && !std::ptr::eq(*outer, self)
                && outer.range.contains(&self.header)
                && outer.range.len() >= self.range.len()
        })
    }

    /// Which branches are taken holds for new types too.
    fn feedback_for_any_types(&self) -> Profile {
        let mut profile = self
            .versions
            .borrow()
            .first()
            .map(|v| v.profile.borrow().clone())
            .unwrap_or_default();
        for feedback in profile.sites.values_mut() {
            *feedback = crate::version::Feedback {
                is_reached: feedback.is_reached,
                generality: feedback.generality.min(Generality::Checked),
                ..Default::default()
            };
        }
        profile
    }
}
