//! What ran natively, what R had to do, and why.

pub mod operands;
mod source;
mod wording;

use std::cell::{Cell, RefCell};

use gnur::Instr;
use native::threads::{Obstacle, Parallelism};

use crate::code::Unit;
use crate::r::{Sexp, kind};
use crate::region::{Region, RegionKind};
use crate::run::Slot;
use crate::types::{Ty, tag};
use crate::version::{Site, Test, Version};
pub use wording::{
    TOO_SHORT, UNCOVERED, describe, describe_expression, is_accessor, mention, subject,
};

/// The most reasons that one row lists.
const MAX_NOTES: usize = 6;
/// Code that has waited this often has been visited about a thousand times.
const MANY_DEFERRALS: u64 = 16;

#[derive(Default)]
pub struct Record {
    /// How often R has come to the header.
    pub visits: Cell<u64>,
    /// How often it has been told to wait for the budget, each time for many visits.
    pub deferrals: Cell<u64>,
    /// Its `runs` when the function's entry last went back to R's own copy of the code.
    left_to_r_at: Cell<Option<u64>>,
    /// Whether native code has run the region, by itself or as part of a larger one.
    pub has_run: Cell<bool>,
    /// How often native code that was entered here has finished, or made a whole pass.
    pub runs: Cell<u64>,
    /// In a trial, how many passes of the loop or calls of the function any native code has started.
    pub passes: Cell<u64>,
    pub types: RefCell<String>,
    exits: Cell<u64>,
    refusal: RefCell<Option<String>>,
    notes: RefCell<Vec<String>>,
    /// The functions that are compiled into the latest version.
    inlined: RefCell<Vec<&'static Unit>>,
    /// All that has run on threads, and the latest obstacle.
    parallelism: RefCell<Parallelism>,
}

/// What a version's code takes in. It goes into the records when the code first runs.
#[derive(Default)]
pub struct Coverage {
    /// The loops and functions, with the types of their variables.
    pub regions: Vec<(&'static Region, String)>,
    /// The instructions that R does for it, and why.
    pub notes: Vec<(&'static Unit, usize, String)>,
}

/// One row of `jit_report()`.
pub struct Row {
    pub function: String,
    pub line: Option<i32>,
    /// The loop or the call, or NULL for a whole function.
    pub code: Sexp,
    pub formals: Sexp,
    pub is_native: bool,
    pub types: String,
    pub exits: u64,
    pub runs: u64,
    pub passes: u64,
    /// Whether R has the region for good.
    pub is_refused: bool,
    /// How many guards the trial has made fail, in all the regions.
    pub stumbles: u64,
    pub reason: String,
    pub threads: String,
}

impl Record {
    pub fn note(&self, note: String) {
        let mut notes = self.notes.borrow_mut();
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn refuse(&self, reason: String) {
        self.refusal.replace(Some(reason));
    }

    pub fn withdraw_refusal(&self) {
        self.refusal.take();
    }

    /// The functions that are compiled in.
    pub fn inlined(&self) -> String {
        let inlined = self.inlined.borrow();
        let mut names: Vec<_> = inlined.iter().map(|unit| called(unit)).collect();
        names.sort();
        names.dedup();
        names.join(", ")
    }

    /// Whether the loop's passes ran on threads, or why not. It is empty if they were never tried.
    pub fn threads(&self) -> String {
        let all = self.parallelism.borrow();
        let shared = (all.passes > 0).then(|| {
            let ordered = 100.0 * all.serial_seconds / (all.seconds * all.threads as f64);
            format!(
                "{} passes ran on {} threads ({ordered:.1}% of their work in order)",
                all.passes, all.threads
            )
        });
        let obstacle = all
            .obstacle
            .as_ref()
            .filter(|_| self.has_run.get())
            .map(|obstacle| {
                let cause = match obstacle {
                    Obstacle::Dependency(Some(name)) => {
                        &format!("passes depend on each other through `{name}`")
                    }
                    Obstacle::Dependency(None) => "passes depend on each other",
                    Obstacle::Helper => {
                        "it draws random numbers, makes lists or strings, or needs R"
                    }
                    Obstacle::Detours => "passes often need R, or leave the loop",
                    Obstacle::Uncounted => "its passes cannot be counted beforehand",
                    Obstacle::NoGain => "more would be no faster",
                    Obstacle::TooLarge => "it is too large",
                };
                format!("one thread, as {cause}")
            });
        shared
            .into_iter()
            .chain(obstacle)
            .collect::<Vec<_>>()
            .join("; then ")
    }

    /// Why R ran the region, or parts of it.
    pub fn reason(&self) -> String {
        let (refusal, notes) = (self.refusal.borrow(), self.notes.borrow());
        let is_waiting = !self.has_run.get() && self.deferrals.get() >= MANY_DEFERRALS;
        if is_waiting && refusal.is_none() && notes.is_empty() {
            return "it is waiting its turn, since compiling gets a tenth of the time".into();
        }
        let causes = refusal.iter().flat_map(|text| text.split("; "));
        let mut reasons = Vec::new();
        for reason in causes.chain(notes.iter().map(String::as_str)) {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        if reasons.len() > 1 {
            reasons.retain(|&reason| reason != TOO_SHORT);
        }
        reasons.join("; ")
    }
}

/// A row for each loop and function that the unit's family has reached.
pub fn rows(unit: &'static Unit) -> Vec<Row> {
    let mut units = unit.family.units();
    units.retain(|other| *other.name.borrow() != "replicate");
    units.sort_by_key(|&other| other != unit);
    let regions = units.into_iter().flat_map(Unit::regions);
    regions
        .filter(|region| region.record.visits.get() > 0 || region.record.has_run.get())
        .map(row)
        .collect()
}

fn row(region: &'static Region) -> Row {
    let (unit, record) = (region.unit, &region.record);
    let is_function = region.kind == RegionKind::Function;
    let mut is_native = record.has_run.get();
    let mut reason = record.reason();
    if !is_native && region.is_being_compiled() {
        reason = "its machine code was still being made".into();
    } else if !is_native && reason.is_empty() && region.has_code() {
        reason = "its machine code has not fitted the variables that it met".into();
    }
    if is_function
        && unit.regions()[1..]
            .iter()
            .any(|inner| inner.record.has_run.get())
        && !is_native
    {
        (is_native, reason) = (true, String::new());
    }
    let mut loops = unit
        .regions()
        .iter()
        .filter(|inner| inner.kind == RegionKind::Loop);
    if is_function && is_native && reason.is_empty() && loops.any(Region::is_off) {
        reason = "the VM runs a loop in it".into();
    }
    if let Some(runs) = record.left_to_r_at.get() {
        is_native &= record.runs.get() > runs;
        reason = "R runs its quick calls, which would not repay entering rbc".into();
    }
    let place = if region.kind == RegionKind::Loop {
        region.range.end - 1
    } else {
        region.header
    };
    Row {
        function: function_name(unit),
        line: unit.line_at(place),
        code: if is_function {
            Sexp::null()
        } else {
            unit.expression_at(place)
        },
        formals: unit.formals.unwrap_or_else(Sexp::null),
        is_native,
        types: record.types.borrow().clone(),
        exits: record.exits.get(),
        runs: record.runs.get(),
        passes: record.passes.get(),
        is_refused: region.is_off(),
        stumbles: unit
            .family
            .trial
            .as_ref()
            .map_or(0, |trial| trial.stumbles.get()),
        reason,
        threads: record.threads(),
    }
}

pub fn function_name(unit: &Unit) -> String {
    Some(unit.name.borrow().clone())
        .filter(|name| !name.is_empty())
        .unwrap_or("<top level>".into())
}

/// A function as a sentence names it.
pub fn called(unit: &Unit) -> String {
    match &*function_name(unit) {
        "<anonymous>" => "an anonymous function".into(),
        name => format!("{name}()"),
    }
}

/// The innermost region around an instruction.
pub fn region_around(unit: &'static Unit, position: usize) -> Option<&'static Region> {
    let around = unit
        .regions()
        .iter()
        .filter(|region| region.range.contains(&position));
    around.min_by_key(|region| (region.range.len(), region.kind == RegionKind::Function))
}

pub fn note_first_run(region: &Region, version: &Version) {
    region.record.has_run.set(true);
    // The code may have been linked to a function, and then have declined it.
    let is_covered = |unit: &&Unit| {
        version
            .coverage
            .regions
            .iter()
            .any(|(own, _)| own.unit == *unit)
    };
    region
        .record
        .inlined
        .replace(region.inlined_in(version).filter(is_covered).collect());
    for (covered, types) in &version.coverage.regions {
        covered.record.has_run.set(true);
        covered.record.types.replace(types.clone());
        covered.record.notes.borrow_mut().clear();
        covered.record.withdraw_refusal();
    }
    for (unit, position, note) in &version.coverage.notes {
        region_around(unit, *position)
            .unwrap_or(region)
            .record
            .note(note.clone());
    }
}

/// [`Record::threads`] for the loop in a region's code that has spent longest on threads, or else its outermost.
pub fn threads_within(region: &Region) -> String {
    let own = region
        .unit
        .regions()
        .iter()
        .filter(|inner| region.range.contains(&inner.range.start));
    let inlined = region.record.inlined.borrow();
    let loops = own
        .chain(inlined.iter().flat_map(|unit| unit.regions()))
        .filter(|inner| !inner.record.threads().is_empty());
    let rank = |inner: &&Region| {
        let all = inner.record.parallelism.borrow();
        (
            if all.passes > 0 {
                all.seconds.to_bits()
            } else {
                0
            },
            inner.unit == region.unit,
            inner.range.len(),
        )
    };
    loops
        .max_by_key(rank)
        .map_or_else(String::new, |inner| inner.record.threads())
}

pub fn note_threads(region: &Region, news: Parallelism) {
    let mut all = region.record.parallelism.borrow_mut();
    // A copy of the loop that is refused says little of one that has run.
    if news.threads > 0 || all.passes == 0 {
        all.obstacle = news.obstacle;
    }
    all.passes += news.passes;
    all.threads = all.threads.max(news.threads);
    all.seconds += news.seconds;
    all.serial_seconds += news.serial_seconds;
}

pub fn note_calls_kept_apart(region: &Region) {
    if !region.record.has_run.get() && region.record.notes.borrow().is_empty() {
        region
            .record
            .note("a profile was timing its calls apart".into());
    }
}

pub fn note_left_to_r(unit: &'static Unit) {
    for Region { record, .. } in unit.regions() {
        record.left_to_r_at.set(Some(record.runs.get()));
    }
}

/// Once a function's code is dropped, the report is again about the code of its loops.
pub fn note_handing_back(function: &Region, inner: &Region, version: &Version) {
    function.record.has_run.set(false);
    function.record.types.take();
    if version.work.get() > 0 {
        note_first_run(inner, version);
    }
}

pub fn note_exit(region: &Region, site: &Site, value: Slot) {
    let record = &region_around(site.unit, site.position)
        .unwrap_or(region)
        .record;
    record.exits.set(record.exits.get() + 1);
    if record.notes.borrow().len() >= MAX_NOTES {
        return;
    }
    let what = || match site.variable {
        Some(name) => format!("`{}`", name.name()),
        None => match (
            site.unit.at(site.position),
            site.unit.expression_at(site.position),
        ) {
            (Instr::StepFor { .. }, code) if code.kind() == kind::CALL && !code.cdr().is_null() => {
                describe_expression(code.cdr().car())
            }
            _ => mention(site.unit, site.position),
        },
    };
    let unforced = || {
        format!(
            "the argument {} is first used here, so force() it beforehand",
            what()
        )
    };
    record.note(match (&site.test, value.ty()) {
        (
            Test::Observed
            | Test::Variant
            | Test::Event
            | Test::Unforced
            | Test::Whole
            | Test::Short
            | Test::Shape,
            _,
        ) => return,
        (Test::Unreached(reason) | Test::Always(reason), _) => reason.clone(),
        (Test::Operands, _)
            if matches!(
                site.unit.at(site.position),
                Instr::GetVar { .. } | Instr::DdVal { .. }
            ) =>
        {
            unforced()
        }
        (Test::Operands, _) => format!("{} met an NA, a warning or an unusual value", what()),
        (Test::Type(Ty::Function(_)), Some(Ty::Other | Ty::Function(_))) => {
            format!("{} is not always the same function", what())
        }
        (Test::Type(expected), Some(found)) if expected.to_string() != found.to_string() => {
            format!("{} changed from {expected} to {found}", what())
        }
        (Test::Type(expected @ Ty::Vector(..)), Some(found)) if *expected != found => {
            format!("the attributes of {} changed", what())
        }
        (Test::Type(_), Some(_)) => return,
        (Test::Type(_), None) if value.tag == tag::UNFORCED => unforced(),
        (Test::Type(_), None) => format!("{} was missing, undefined or an active binding", what()),
    });
}
