//! A loop or a function that R can hand to native code, and the choice of when to.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use gnur::Instr;

use crate::code::Unit;
use crate::lift;
use crate::pardon::FAILURES_TO_JUDGE;
use crate::r::{Attempt, ForState, Setting, Sexp, ffi};
use crate::report::Record;
use crate::resume::{Stopped, force, resume};
use crate::run::Run;
use crate::types::tag;
use crate::version::{Care, Ending, Profile, Test, Version};
use crate::warmth::Warmth;

pub struct Region {
    pub unit: &'static Unit,
    pub kind: RegionKind,
    pub range: Range<usize>,
    pub header: usize,
    /// Where R may have to go on: a loop's header, and each place outside that the code jumps to.
    pub targets: Vec<usize>,
    pub record: Record,
    versions: RefCell<Vec<Rc<Version>>>,
    /// The profile of a version that has been dropped, for the one that takes its place.
    inherited: RefCell<Option<Profile>>,
    /// How many more times R goes alone before the region is compiled.
    wait: Cell<u64>,
    warmth: Warmth,
    compilations: Cell<u32>,
    /// The nanoseconds that native code has saved lately, by a rough count.
    balance: Cell<i64>,
    is_off: Cell<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RegionKind {
    Loop,
    Function,
    /// One call of a function that loops, such as `sapply()`.
    Call,
}

/// Where R goes on.
pub enum Outcome {
    /// At the header, and it need not ask again.
    Off,
    Header,
    Jump(usize),
    Result {
        value: Sexp,
        is_visible: bool,
    },
}

/// What is left of a run once its values are R's.
enum Finished {
    Outcome(Outcome),
    Stopped(Stopped),
    /// Nothing has happened, and once R has forced an argument the region can start again.
    Forcing(Stopped),
    /// Nothing has happened, and the region is to be compiled again and run from its start.
    Restart,
}

/// R's own passes force the promises and show the types.
const PASSES_BEFORE_COMPILING: u64 = 2;
const CALLS_BEFORE_COMPILING: u64 = 20;
/// A loop whose first pass has taken this long does not wait for a second.
const SLOW_PASS: Duration = Duration::from_millis(1);
/// An inner loop or a callee waits until R has spent about as long as compiling it would take, or
/// else for this many visits if no loop around it is about to be compiled.
const WORTH_COMPILING: Duration = Duration::from_millis(3);
const INNER_VISITS: u64 = 2500;
/// A region of more instructions waits until R has spent about as long as compiling it would take.
const ORDINARY_LENGTH: usize = 1500;
const COMPILING_PER_INSTRUCTION: Duration = Duration::from_micros(20);
const STACK_TO_COMPILE: usize = 512 << 10;
const MAX_VERSIONS: usize = 6;
const MAX_COMPILATIONS: u32 = 48;

/// Rough costs, in nanoseconds.
const RESUMING_COST: i64 = 20_000;
/// A region is switched off once it has lost this much, and never has more than this in hand.
const PATIENCE: i64 = 1_500_000;

/// A guard that fails less often than once in this many passes is left as it is.
const RARE: u64 = 3000;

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
            inherited: RefCell::default(),
            wait: Cell::new(wait),
            warmth: Warmth::default(),
            compilations: Cell::new(0),
            balance: Cell::new(0),
            is_off: Cell::new(false),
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

    pub fn is_off(&self) -> bool {
        self.is_off.get()
    }

    /// Whether it is a function that is being called, and will be compiled, or compiled again, if that
    /// goes on.
    pub fn is_warming_up(&self) -> bool {
        let is_near = self.warmth.visits() > 0 && self.wait.get() <= CALLS_BEFORE_COMPILING;
        self.kind == RegionKind::Function && is_near && !self.is_off()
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

    /// Runs as much as native code can from the header on.
    pub fn enter(
        &'static self,
        environment: Sexp,
        for_state: Option<ForState>,
    ) -> Attempt<Outcome> {
        self.record.visits.set(self.record.visits.get() + 1);
        if self.is_off() {
            return Ok(Outcome::Off);
        }
        let is_empty = for_state.is_some_and(|state| state.sequence.is_null());
        if is_empty || Setting::CheckBounds.is_on() {
            return Ok(Outcome::Header);
        }
        loop {
            match self.run_any_version(environment, for_state)? {
                None | Some(Finished::Restart)
                    if self.compile_if_due(environment, for_state)? => {}
                None | Some(Finished::Restart) => return Ok(Outcome::Header),
                Some(Finished::Outcome(outcome)) => return Ok(outcome),
                Some(Finished::Stopped(stopped)) => return resume(self, environment, stopped),
                Some(Finished::Forcing(stopped)) => {
                    if let Some(outcome) = force(self, environment, stopped)? {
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
            let finished = Run::with(&version, |run| match run.enter(environment, for_state)? {
                true => self.run(&version, run).map(Some),
                false => Ok(None),
            })?;
            match finished {
                None => return Ok(Some(Finished::Outcome(Outcome::Header))),
                Some(None) => self.account(-version.links.entry_cost()),
                Some(finished) => return Ok(finished),
            }
        }
        Ok(None)
    }

    fn run(&'static self, version: &Rc<Version>, run: &mut Run) -> Attempt<Finished> {
        let entries = &self.unit.family.native_entries;
        entries.set(entries.get() + 1);
        if self.kind != RegionKind::Call {
            self.wait.set(self.wait.get().max(PASSES_BEFORE_COMPILING));
        }
        if version.work.get() == 0 {
            crate::report::note_first_run(self, version);
        }
        // R cannot come back to native code in the middle of a call such as `sapply()`.
        let may_restart = self.kind == RegionKind::Call && version.is_restartable;
        let ending = run.execute(may_restart, self.kind == RegionKind::Function)?;
        // R makes a call of a procedure without effects again from its start.
        let is_wasted = ending.is_none()
            && version.sites[run.failed_site as usize].exit.is_none()
            && run.exits_taken() == 1
            && self.kind == RegionKind::Function;
        let work = if is_wasted { 1 } else { run.work() + 1 };
        version.work.set(version.work.get() + work);
        self.account((work as i64).saturating_mul(version.gain) - version.links.entry_cost());
        if version.is_due_for_pardon() {
            let passes_per_call = version.work.get() / version.calls_into_r.get();
            version.profile.borrow_mut().pardon(passes_per_call);
            self.retire(version);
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
                    {
                        self.account(-RESUMING_COST);
                        return Ok(Finished::Forcing(stopped));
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
                            self.account(-RESUMING_COST);
                            return Ok(Finished::Stopped(stopped));
                        }
                    }
                }
            },
        ))
    }

    /// Counts a failed guard, and drops the version if it is worth compiling for what was found.
    /// Gives whether it did.
    fn learn(&self, version: &Rc<Version>, run: &mut Run, is_urgent: bool) -> Attempt<bool> {
        let index = run.failed_site as usize;
        let site = &version.sites[index];
        let mut value = run.result;
        if matches!(site.test, Test::Type(_)) && value.tag == tag::UNSORTED {
            value = run.sort(value.object())?;
        }
        if site.test == Test::Variant {
            site.add_variant(value);
        }
        crate::report::note_exit(self, site, value);
        let (count, since) = {
            let mut failures = version.failures.borrow_mut();
            let failures = failures.entry(index).or_default();
            if failures.count == 0 {
                failures.since = version.work.get();
            }
            failures.count += 1;
            (failures.count, failures.since)
        };
        let lesson = version.profile.borrow().sites.get(&site.key).copied();
        let mut lesson = lesson.unwrap_or_default();
        let (enough, rare) = match lesson.tolerable_gap.filter(|_| site.care == Care::Careful) {
            Some(gap) => (FAILURES_TO_JUDGE, gap.min(RARE)),
            None => (3 << (self.compilations.get() / 8), RARE),
        };
        if site.test != Test::Observed && !is_urgent && count < enough {
            return Ok(false);
        }
        let is_rare = (version.work.get() - since) / count > rare;
        if site.test == Test::Operands {
            lesson.care = site.care;
        }
        match site.test {
            Test::Observed | Test::Variant => {}
            Test::Operands | Test::Whole if lesson.care == Care::Hopeful => {
                lesson.care = Care::Careful
            }
            _ if is_rare => {
                version.failures.borrow_mut().remove(&index);
                return Ok(false);
            }
            Test::Operands if lesson.care == Care::Careful => {
                lesson.care = Care::Pure;
                if self.can_afford_pardons() {
                    let pardons = &mut version.profile.borrow_mut().pardons;
                    pardons.candidates.push(site.key);
                }
            }
            Test::Operands if lesson.care == Care::Pure => lesson.care = Care::Full,
            Test::Unreached(_) => lesson.is_reached = true,
            Test::Type(_) if lesson.care < Care::Full => {}
            _ => return Ok(false),
        }
        version.profile.borrow_mut().sites.insert(site.key, lesson);
        if site.test != Test::Observed {
            site.share(lesson);
        }
        if let Test::Type(expected) = site.test {
            version.see(index, value, Some(expected))?;
        }
        self.retire(version);
        Ok(true)
    }

    /// R cannot come back to native code within a call such as `sapply()`, so its exits are dear.
    fn can_afford_pardons(&self) -> bool {
        self.kind != RegionKind::Call && self.compilations.get() < MAX_COMPILATIONS / 3
    }

    /// Drops a version, so that the next is compiled from what it has learned.
    fn retire(&self, version: &Rc<Version>) {
        let mut versions = self.versions.borrow_mut();
        if let Some(place) = versions.iter().position(|other| Rc::ptr_eq(other, version)) {
            versions.remove(place);
            self.inherited
                .replace(Some(version.profile.borrow().clone()));
            self.wait.set(0);
        }
    }

    fn compile_if_due(
        &'static self,
        environment: Sexp,
        for_state: Option<ForState>,
    ) -> Attempt<bool> {
        if !self.is_due() || ffi::rbc_stack_left() < STACK_TO_COMPILE {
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
        let profile = self
            .inherited
            .take()
            .unwrap_or_else(|| self.lessons_for_any_types());
        let pardoned = profile.with_first_pardon();
        let mut compiled = lift::compile(self, environment, for_state, profile)?;
        if let Some(pardoned) = pardoned.filter(|_| compiled.is_err()) {
            compiled = lift::compile(self, environment, for_state, pardoned)?;
        }
        match compiled {
            Ok(version) => {
                let mut versions = self.versions.borrow_mut();
                versions.insert(0, Rc::new(version));
                versions.truncate(MAX_VERSIONS);
                self.balance.set(self.balance.get().max(0));
                Ok(true)
            }
            Err(reason) if self.versions.borrow().is_empty() => {
                self.switch_off(reason);
                Ok(false)
            }
            Err(reason) => {
                self.record.note(reason);
                self.wait.set(8 << compilations.min(40));
                Ok(false)
            }
        }
    }

    fn is_due(&self) -> bool {
        let is_waiting = self.wait.replace(self.wait.get().saturating_sub(1)) > 0;
        if self.kind == RegionKind::Call {
            return !is_waiting;
        }
        let (warmth, is_new) = (&self.warmth, self.compilations.get() == 0);
        warmth.visit();
        let excess = self.range.len().saturating_sub(ORDINARY_LENGTH) as u32;
        if is_new && warmth.elapsed() < COMPILING_PER_INSTRUCTION * excess {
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
                && !std::ptr::eq(*outer, self)
                && outer.range.contains(&self.header)
                && outer.range.len() >= self.range.len()
        })
    }

    /// Which branches are taken holds for new types too.
    fn lessons_for_any_types(&self) -> Profile {
        let mut profile = self
            .versions
            .borrow()
            .first()
            .map(|v| v.profile.borrow().clone())
            .unwrap_or_default();
        for lesson in profile.sites.values_mut() {
            *lesson = crate::version::Lesson {
                is_reached: lesson.is_reached,
                care: lesson.care.min(Care::Careful),
                ..Default::default()
            };
        }
        profile
    }

    fn account(&self, saved: i64) {
        let balance = self.balance.get().saturating_add(saved).min(PATIENCE);
        self.balance.set(balance);
        if balance < -PATIENCE {
            self.switch_off("it did too little each time to repay entering native code".into());
        }
    }

    fn switch_off(&self, reason: String) {
        self.is_off.set(true);
        self.versions.borrow_mut().clear();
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
