//! A loop or a function that the VM can hand to native code, and the choice of when to.

mod compiling;
mod learning;
mod log;
mod resting;
mod strict;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use gnur::Instr;
use policy::{Race, Turn, Warmth};

use crate::code::Unit;
use crate::r::{Attempt, ForState, Setting, Sexp};
use crate::report::Record;
use crate::resume::{Stopped, force, resume};
use crate::run::{Awaited, Run};
use crate::version::{Ending, Profile, Test, Version};
use compiling::{CALLS_BEFORE_COMPILING, PASSES_BEFORE_COMPILING};
use learning::RARE;

pub struct Region {
    pub unit: &'static Unit,
    pub kind: RegionKind,
    pub range: Range<usize>,
    pub header: usize,
    /// Where R may have to go on: a loop's header, and each place outside that the code jumps to.
    pub targets: Vec<usize>,
    pub record: Record,
    versions: RefCell<Vec<Rc<Version>>>,
    pending: RefCell<Option<compiling::Pending>>,
    /// The profile of a version that has been dropped, for the one that takes its place.
    inherited: RefCell<Option<Profile>>,
    /// How many more times R goes alone before the region is compiled.
    wait: Cell<u64>,
    warmth: Warmth,
    has_been_watched: Cell<bool>,
    /// Whether R has taken so long over the rest of a pass that the next exit is one too many.
    has_dear_exits: Cell<bool>,
    compilations: Cell<u32>,
    /// The time that those have taken.
    compiling: Cell<Duration>,
    /// About how long the latest takes as a whole.
    cost: Cell<Duration>,
    race: Race,
    /// Without races, the nanoseconds that native code has saved lately, by a rough count.
    balance: Cell<i64>,
    rests_until: Cell<Option<Instant>>,
    is_off: Cell<bool>,
    /// Whether this visit has been found to be one at which to compile.
    is_due: Cell<bool>,
    /// How many visits lately no version has fitted, and how many are therefore to go by next.
    misfits: Cell<u32>,
    pause: Cell<u32>,
    tally: strict::Tally,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RegionKind {
    Loop,
    Function,
    /// One call of a function that loops, such as `sapply()`.
    Call,
}

/// Whether a visit to the header may go into native code.
pub enum Admission {
    Granted,
    /// No, and the next so many need not ask.
    Deferred(u32),
    Never,
    /// It never may, and `strict = TRUE` makes that an error with this message.
    Forbidden(String),
}

/// Where the code goes on.
pub enum Outcome {
    Header,
    Jump(usize),
    Result { value: Sexp, is_visible: bool },
}

/// What is left of a run once its values are R's.
enum Finished {
    Outcome(Outcome),
    Stopped(Stopped),
    /// Nothing has happened, and once R has forced an argument the region can start again.
    Forcing(Stopped, Awaited),
    /// Nothing has happened, and the region is to be compiled again and run from its start.
    Restart,
}

/// The rough cost of an exit, in nanoseconds.
const RESUMING_COST: i64 = 20_000;

/// How often a region that rests, or waits for the budget, reads the clock.
const VISITS_PER_READING: u32 = 64;
/// How often one that is being compiled looks for its code.
const VISITS_PER_POLL: u32 = 8;

impl Region {
    pub fn new(unit: &'static Unit, kind: RegionKind, range: Range<usize>, header: usize) -> Self {
        let mut targets = Vec::new();
        if kind == RegionKind::Loop {
            targets.extend(
                range
                    .clone()
                    .flat_map(|at| unit.targets(at))
                    .filter(|to| !range.contains(to)),
            );
            targets.extend(
                [header]
                    .into_iter()
                    .chain(Some(range.end).filter(|&end| end < unit.length())),
            );
            targets.sort_unstable();
            targets.dedup();
        }
        let wait = match kind {
            _ if unit.family.trial.is_some() => 0,
            RegionKind::Loop => PASSES_BEFORE_COMPILING,
            RegionKind::Function => CALLS_BEFORE_COMPILING,
            RegionKind::Call => 0,
        };
        Self {
            unit,
            kind,
            range,
            header,
            targets,
            record: Record::default(),
            versions: RefCell::default(),
            pending: RefCell::default(),
            inherited: RefCell::default(),
            wait: Cell::new(wait),
            warmth: Warmth::default(),
            has_been_watched: Cell::new(false),
            has_dear_exits: Cell::new(false),
            compilations: Cell::new(0),
            compiling: Cell::default(),
            cost: Cell::default(),
            balance: Cell::new(0),
            race: Race::default(),
            rests_until: Cell::new(None),
            is_off: Cell::new(false),
            is_due: Cell::new(false),
            misfits: Cell::new(0),
            pause: Cell::new(0),
            tally: strict::Tally::default(),
        }
    }

    pub fn is_loop_at(&self, position: usize) -> bool {
        self.kind == RegionKind::Loop && self.header == position
    }

    pub fn is_for_loop(&self) -> bool {
        self.kind == RegionKind::Loop && self.header != self.range.start
    }

    pub fn has_value_at_end(&self) -> bool {
        self.kind == RegionKind::Call
    }

    /// Whether the instruction is in a loop that has been compiled without R's help for it.
    pub fn is_native_at(&self, position: usize) -> bool {
        let is_native = |version: &Rc<Version>| !version.needs_r_at(self.unit, position);
        self.kind == RegionKind::Loop
            && self.range.contains(&position)
            && self.versions.borrow().iter().any(is_native)
    }

    /// Whether the region can end with a value.
    pub fn has_result(&self) -> bool {
        self.kind != RegionKind::Loop
            || self
                .range
                .clone()
                .any(|at| self.unit.at(at) == Instr::Return)
    }

    /// The other functions that are compiled into a version.
    pub fn inlined_in(&self, version: &Version) -> impl Iterator<Item = &'static Unit> {
        let units = version.links.functions.iter().map(|function| function.unit);
        units.filter(|&unit| unit != self.unit)
    }

    /// Each visit to the header starts with this.
    pub fn admit(&'static self) -> Admission {
        self.record.visits.set(self.record.visits.get() + 1);
        if self.is_off() {
            return self.refusal();
        }
        if self
            .unit
            .family
            .trial
            .as_ref()
            .is_some_and(|trial| trial.is_only_vm)
        {
            return Admission::Deferred(0);
        }
        if self.is_being_compiled() {
            self.collect_code();
            if !self.has_code() {
                let is_call = self.kind == RegionKind::Call;
                return Admission::Deferred(if is_call { 0 } else { VISITS_PER_POLL });
            }
        }
        if self.pause.get() > 0 {
            return Admission::Deferred(self.pause.take());
        }
        match self.turn() {
            Turn::Native if self.has_code() => Admission::Granted,
            Turn::Native if self.has_become_due() => {
                self.is_due.set(true);
                Admission::Granted
            }
            Turn::Native if self.kind != RegionKind::Call && !self.is_affordable() => {
                self.record.deferrals.update(|deferrals| deferrals + 1);
                Admission::Deferred(VISITS_PER_READING)
            }
            Turn::Native if self.wait.get() == 0 && !self.unit.family.ignores_cost() => {
                Admission::Deferred(self.warmth.visits_to_skip())
            }
            Turn::Native | Turn::Vm => Admission::Deferred(0),
            Turn::VmUntil(_) if self.kind == RegionKind::Call => Admission::Deferred(0),
            Turn::VmUntil(_) => Admission::Deferred(VISITS_PER_READING),
        }
    }

    /// Runs as much as native code can from the header on, for a visit that has been admitted.
    pub fn enter(
        &'static self,
        environment: Sexp,
        for_state: Option<ForState>,
    ) -> Attempt<Outcome> {
        let is_empty = for_state.is_some_and(|state| state.sequence.is_null());
        if is_empty || Setting::CheckBounds.is_on() {
            self.race.pass_in_vain();
            return Ok(Outcome::Header);
        }
        loop {
            match self.run_any_version(environment, for_state)? {
                None | Some(Finished::Restart)
                    if self.compile_if_due(environment, for_state)? => {}
                None | Some(Finished::Restart) => {
                    self.race.pass_in_vain();
                    self.note_misfit();
                    return Ok(Outcome::Header);
                }
                Some(Finished::Outcome(outcome)) => return Ok(outcome),
                Some(Finished::Stopped(stopped)) => {
                    let start = Instant::now();
                    let outcome = resume(self, environment, stopped);
                    self.pay_for_exit(start.elapsed());
                    return outcome;
                }
                Some(Finished::Forcing(stopped, awaited)) => {
                    if let Some(outcome) = force(self, environment, stopped, awaited)? {
                        return Ok(outcome);
                    }
                }
            }
        }
    }

    fn run_any_version(
        &'static self,
        environment: Sexp,
        for_state: Option<ForState>,
    ) -> Attempt<Option<Finished>> {
        for index in 0.. {
            let Some(version) = self.versions.borrow().get(index).cloned() else {
                break;
            };
            if crate::profile::forbids_inlining() && self.inlined_in(&version).next().is_some() {
                crate::report::note_calls_kept_apart(self);
                return Ok(Some(Finished::Outcome(Outcome::Header)));
            }
            let is_trial = self.unit.family.trial.is_some();
            let finished = Run::with(&version, |run| {
                match run.enter(environment, for_state, is_trial)? {
                    true => self.run(&version, run, for_state).map(Some),
                    false => Ok(None),
                }
            })?;
            match finished {
                None => {
                    self.race.pass_in_vain();
                    return Ok(Some(Finished::Outcome(Outcome::Header)));
                }
                Some(None) => self.pay(version.links.entry_cost()),
                Some(finished) => {
                    self.misfits.update(|misfits| misfits.saturating_sub(1));
                    return Ok(finished);
                }
            }
        }
        Ok(None)
    }

    fn run(
        &'static self,
        version: &Rc<Version>,
        run: &mut Run,
        for_state: Option<ForState>,
    ) -> Attempt<Finished> {
        if self.kind != RegionKind::Call && self.unit.family.trial.is_none() {
            self.wait.set(self.wait.get().max(PASSES_BEFORE_COMPILING));
        }
        if version.work.get() == 0 {
            crate::report::note_first_run(self, version);
        }
        // R cannot come back to native code in the middle of a call such as `sapply()`.
        let may_restart = self.kind == RegionKind::Call && version.is_restartable;
        let allowance = self.allow(run);
        let ending = run.execute(may_restart, self.kind == RegionKind::Function)?;
        // R makes a call of a procedure without effects again from its start.
        let is_wasted = ending.is_none()
            && version.sites[run.failed_site as usize].exit.is_none()
            && run.exits_taken() == 1
            && self.kind == RegionKind::Function;
        let work = if is_wasted { 1 } else { run.work() + 1 };
        version.work.set(version.work.get() + work);
        // A loop polls once before its first pass.
        let has_progressed = ending.is_some() || run.work() > 1;
        self.record
            .runs
            .update(|runs| runs + u64::from(has_progressed));
        self.settle(run, allowance, work, for_state);
        if version.is_due_for_respeculation() {
            self.respeculate(version);
        }
        Ok(Finished::Outcome(
            match ending.map(|index| version.endings[index]) {
                Some(Ending::Jump(position)) => Outcome::Jump(position),
                Some(Ending::Result) => {
                    run.protect();
                    Outcome::Result {
                        value: run.realise(run.result)?,
                        is_visible: run.is_visible != 0,
                    }
                }
                None => {
                    let stopped = version.stopped(run)?;
                    if stopped.sequel.is_some() {
                        return Ok(Finished::Stopped(stopped));
                    }
                    if version.sites[run.failed_site as usize].test == Test::Unforced
                        && run.has_done_nothing()
                        && let Some(awaited) = run.take_awaited()
                    {
                        self.pay(RESUMING_COST);
                        return Ok(Finished::Forcing(stopped, awaited));
                    }
                    let is_early = may_restart && work < RARE;
                    if self.learn(version, run, is_early)? && is_early && run.rewind()? {
                        return Ok(Finished::Restart);
                    }
                    match &stopped.activations[..] {
                        [root]
                            if root.position == self.header
                                && root.stack.len() == usize::from(self.is_for_loop()) =>
                        {
                            Outcome::Header
                        }
                        _ => {
                            self.pay(RESUMING_COST);
                            return Ok(Finished::Stopped(stopped));
                        }
                    }
                }
            },
        ))
    }
}
