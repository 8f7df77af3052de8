//! Making a version of what has been lifted, if it is worth having.

use super::{Lift, Lifter, Note, Stop};
use crate::code::Snippet;
use crate::r::{Attempt, Sexp};
use crate::region::RegionKind;
use crate::report::{Coverage, TOO_SHORT};
use crate::run::Threads;
use crate::run::heap::Spares;
use crate::version::Version;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// Savings are counted in R's time, and the VM is about this many times as fast.
pub(super) const VM_SPEED: i64 = 3;

/// The nanoseconds that the VM takes to make a function's environment and context.
const FRAME_COST: i64 = 200;

/// How many causes a refusal names.
const MOST_CAUSES: usize = 3;

/// A version that lacks only its machine code. Making that does not involve R.
pub struct Lifted {
    pub module: native::Module,
    pub entry: native::FunctionId,
    pub host: Option<Arc<dyn native::threads::Host>>,
    pub with_code: Box<dyn FnOnce(native::Code) -> Version>,
}

impl Lifter {
    pub(super) fn finish(mut self, entry: native::FunctionId) -> Lift<Lifted> {
        let is_restartable = !self
            .draft
            .log
            .iter()
            .any(|note| matches!(note, Note::Writes(..) | Note::Acts));
        let is_provisional = self
            .draft
            .log
            .iter()
            .any(|note| matches!(note, Note::IsProvisional));
        let (coverage, gain) = self.apply_log(is_provisional)?;
        // The VM cannot hand over a call such as `sapply()` that it has begun. That is no loss if each
        // element is much work, or if R would have to finish the call.
        let has_loops = (coverage.regions.iter()).any(|(inner, _)| inner.kind == RegionKind::Loop);
        let can_wait = has_loops || !self.plan.procedures.is_empty() || !is_restartable;
        if is_provisional && self.profile.needs_every_type && can_wait {
            return Err(Stop::Unobserved);
        }
        let snippets = self.draft.requests.iter().map(|request| request.build());
        let snippets = snippets.collect::<Attempt<Vec<Snippet>>>()?;
        let pure_calls = self
            .draft
            .pure_requests
            .iter()
            .map(|request| request.build(self.region.unit.family));
        let pure_calls = pure_calls.collect::<Attempt<_>>()?;
        let variables = self
            .links
            .variables
            .iter()
            .map(|variable| variable.name.name().into());
        let threads = Threads {
            variables: variables.collect(),
        };
        // A worker does not count a trial's passes.
        let may_share = self.region.unit.family.trial.is_none() || native::threads::is_eager();
        let functions = &self.links.functions;
        let procedures = self.plan.procedures.iter();
        let units = procedures.map(|procedure| functions[procedure.function as usize].unit);
        let is_recursive = units.clone().any(|unit| unit == self.region.unit);
        let recursive_constants = units.map(|unit| unit.constants().len()).max();
        let (module, spares) = (
            std::mem::take(&mut self.draft.module),
            Spares::new(self.draft.recyclers)?,
        );
        let with_code = Box::new(move |code: native::Code| Version {
            is_recursive,
            counts_rounds: self.draft.counts_rounds,
            recursive_constants,
            entry: code.entry(entry),
            code,
            links: self.links,
            sequence: self.sequence.and_then(|sequence| sequence.ty()),
            roots: self.draft.root_count,
            recyclers: self.draft.recyclers,
            spares,
            snippets,
            pure_calls,
            sites: self.draft.sites,
            exits: self.draft.exits,
            endings: self.draft.endings,
            gain,
            is_restartable,
            coverage,
            profile: RefCell::new(self.profile),
            failures: RefCell::default(),
            has_learned: Cell::new(false),
            work: Cell::new(0),
            calls_into_r: Cell::new(0),
            compiled_at: std::time::Instant::now(),
        });
        let host = may_share.then(|| Arc::new(threads) as _);
        Ok(Lifted {
            module,
            entry,
            host,
            with_code,
        })
    }

    /// Fills in the links from what the code does, and refuses code that would be slower than the VM.
    fn apply_log(&mut self, is_provisional: bool) -> Lift<(Coverage, i64)> {
        let (mut coverage, mut assumptions) = (Coverage::default(), Vec::new());
        let (mut r_time, mut gain) = (0, 0);
        let variables = &mut self.links.variables;
        for note in std::mem::take(&mut self.draft.log) {
            match note {
                Note::Reaches(index, search) if !variables[index].searches.contains(&search) => {
                    variables[index].searches.push(search);
                }
                Note::ReadsThrough(index) => variables[index].reads_through = true,
                Note::Enters(index, ty) => _ = variables[index].on_entry.get_or_insert(ty),
                Note::Writes(index, _) => variables[index].is_written = true,
                Note::Updates(index) => variables[index].is_updated = true,
                Note::Assumes(assumption) if !assumptions.contains(&assumption) => {
                    assumptions.push(assumption)
                }
                Note::Covers(region, types) => coverage.regions.push((region, types)),
                Note::Leaves(unit, position, reason) => {
                    coverage.notes.push((unit, position, reason))
                }
                Note::Saves(time, saved) => (r_time, gain) = (r_time + time, gain + saved),
                _ => {}
            }
        }
        let mut uses: FxHashMap<Sexp, usize> = FxHashMap::default();
        for variable in variables
            .iter()
            .filter(|variable| !variable.searches.is_empty())
        {
            *uses.entry(variable.name).or_default() += 1;
        }
        for variable in variables {
            variable.has_namesake = uses.get(&variable.name).is_some_and(|&count| count > 1);
            let is_assigned_from_within = variable.searches.iter().any(|search| search.is_outer);
            variable.reads_through &= !variable.has_namesake && !is_assigned_from_within;
        }
        self.links.set_assumptions(assumptions);
        if is_provisional {
            coverage.notes.retain(|note| !note.2.contains("any value"));
        }
        let is_slower = match self.region.kind {
            // With `strict = TRUE`, the measure is R itself.
            RegionKind::Loop if self.region.unit.family.is_strict => gain * 20 < -r_time,
            RegionKind::Loop => gain < 0,
            RegionKind::Call => gain <= 0,
            _ => gain / VM_SPEED < self.links.entry_cost() + FRAME_COST,
        };
        let is_all_rs = self.region.kind == RegionKind::Call && !self.draft.requests.is_empty();
        let is_judged = !is_provisional && self.region.unit.family.trial.is_none();
        if is_all_rs || (is_judged && (is_slower || self.spoils_a_loop(&coverage))) {
            let causes: Vec<_> = coverage.notes.into_iter().map(|note| note.2).collect();
            return Err(Stop::Refused(match causes.len() {
                0 => TOO_SHORT.into(),
                count => causes[..count.min(MOST_CAUSES)].join("; "),
            }));
        }
        Ok((coverage, gain.max(if is_provisional { 200 } else { 1 })))
    }

    /// Whether a function's code has R do what a loop's own code does not. The loop was compiled with
    /// the function's values and closures at hand, of which there are none yet at its start.
    fn spoils_a_loop(&self, coverage: &Coverage) -> bool {
        let unit = self.region.unit;
        let is_native = |at| unit.regions().iter().any(|inner| inner.is_native_at(at));
        let mut own = coverage.notes.iter().filter(|note| note.0 == unit);
        self.region.kind == RegionKind::Function && own.any(|note| is_native(note.1))
    }
}
