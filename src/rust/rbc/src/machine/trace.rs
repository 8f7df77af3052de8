//! A run, recorded step by step.

use std::collections::hash_map::Entry;

use diagnostic::{Result, limits};
use extendr_api::{Robj, extendr, extendr_module};
use machine::dynamic::Packed;
use rustc_hash::FxHashMap;

use super::arguments;
use super::host::scalar;
use super::vm::{Paused, resume};
use crate::r::{self, Owned, Sexp};

extendr_module! {
    mod trace;
    fn trace_vm;
}

/// How many of the top values each row keeps.
pub const TRACED_VALUES: usize = 16;
/// Steps between polls, and objects that are protected one by one before they move to a list.
const BATCH: usize = 1024;

/// Assigns `steps` in the environment `sink`: columns with a row for each step, up to an error if
/// there is one. `is_last_use` says that `vm` is then thrown away.
#[extendr]
fn trace_vm(vm: Sexp, max_steps: Sexp, is_last_use: bool, sink: Sexp) -> Robj {
    r::reply(|| {
        resume(vm, |machine| {
            let (mut trace, max_steps) =
                (Trace::default(), arguments::count(max_steps, "max_steps")?);
            let outcome = trace.record(machine, max_steps.min(limits::TRACE_STEPS.value as u64));
            let is_cut_short = outcome.is_ok()
                && machine.next().is_some()
                && (trace.rows.len() as u64) < max_steps;
            let closed = if is_last_use { machine.close() } else { Ok(()) };
            if is_cut_short {
                return Err(limits::TRACE_STEPS.exceeded());
            }
            r::assign(r::symbol("steps")?, *trace.columns()?, sink)?;
            outcome.and(closed)
        })
    })
}

/// A step changes little of the machine, so only the changes are kept. R's lists are made at the end,
/// and not at all for a run that passes the limit.
#[derive(Default)]
pub struct Trace {
    rows: Vec<Row>,
    /// Each names its slot of the window.
    changes: Vec<(u8, Item)>,
    /// The top of the stack, with each value in the slot that is its place modulo the length.
    window: [Option<Item>; TRACED_VALUES],
    /// These protect the objects among the changes.
    latest_objects: Vec<Owned>,
    earlier_objects: Vec<Owned>,
    /// The latest long vectors, newest last.
    long_vectors: Vec<Owned>,
    variable_changes: Vec<VariableChange>,
    /// The latest whole list of global variables.
    globals: Option<Owned>,
    /// The types on the stack before each instruction that has come next.
    types: FxHashMap<Option<u32>, Owned>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Global,
    Local,
}

struct VariableChange {
    row: u32,
    scope: Scope,
    /// With `None`, the value is a new list of all the scope's variables.
    position: Option<u32>,
    value: Sexp,
}

struct Row {
    ip: i32,
    depth: i32,
    calls: i32,
    /// The number of the innermost call that has yet to return, or 0.
    call: i32,
    next: Option<u32>,
    change_count: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// A logical, an integer or a double, which R need not hold yet.
    Scalar(Packed),
    Object(Sexp),
}

impl Trace {
    fn record(&mut self, machine: &mut dyn Paused, max_steps: u64) -> Result<()> {
        machine.record_variables(None, self)?;
        let mut calls = machine.calls();
        for step in (1..=max_steps).map(|step| step as usize) {
            let Some(at) = machine.next() else { break };
            machine.step(1)?;
            let earlier_changes = self.changes.len();
            machine.record_stack(self)?;
            machine.record_variables(Some(at), self)?;
            let ((depth, call_count), next) =
                (machine.depths(), machine.next().map(|at| at as u32));
            calls.resize(call_count, at);
            if let Entry::Vacant(gap) = self.types.entry(next) {
                gap.insert(machine.stack_types(TRACED_VALUES)?);
            }
            self.rows.push(Row {
                ip: at as i32 + 1,
                depth: depth as i32,
                calls: call_count as i32,
                call: calls.last().map_or(0, |&call| call as i32 + 1),
                next,
                change_count: (self.changes.len() - earlier_changes) as u8,
            });
            if step.is_multiple_of(BATCH) {
                let objects = r::list(self.latest_objects.drain(..))?;
                self.earlier_objects.push(objects);
                r::check_interrupt()?;
            }
        }
        Ok(())
    }

    /// Says what a variable now holds, or with no `position` gives the list of them all.
    pub fn note_variable(&mut self, scope: Scope, position: Option<usize>, value: Owned) {
        if scope == Scope::Global && position.is_none() {
            self.globals = Some(value.clone());
        }
        self.variable_changes.push(VariableChange {
            row: self.rows.len() as u32,
            scope,
            position: position.map(|position| position as u32),
            value: *value,
        });
        self.latest_objects.push(value);
    }

    /// Where a global variable is in the latest list of them.
    pub fn position_of(&self, name: &str) -> Result<Option<usize>> {
        self.globals
            .as_ref()
            .map_or(Ok(None), |list| list.position_of(name))
    }

    /// Says what the stack holds at `place`, which counts from its bottom.
    #[inline]
    pub fn note(&mut self, place: usize, item: Item) {
        let slot = place % TRACED_VALUES;
        if self.window[slot].replace(item) != Some(item) {
            self.changes.push((slot as u8, item));
            if let Item::Object(object) = item {
                self.latest_objects.push(object.own());
            }
        }
    }

    /// A typed machine makes R's values afresh at each step. If this is a long vector that was made
    /// a short while ago too, the rows share that copy.
    pub fn earlier_copy(&mut self, object: Sexp) -> Result<Sexp> {
        const LONG: usize = 1000;
        if object.length() < LONG {
            return Ok(object);
        }
        let by_bits = r::scalar(r::Logical::from(false))?;
        for earlier in self.long_vectors.iter().rev() {
            if r::call_package("identical", &[object, **earlier, *by_bits])?.flag("identical")? {
                return Ok(**earlier);
            }
        }
        if self.long_vectors.len() == TRACED_VALUES {
            self.long_vectors.remove(0);
        }
        self.long_vectors.push(object.own());
        Ok(object)
    }

    fn columns(&self) -> Result<Owned> {
        let mut window = [Item::Object(Sexp::null()); TRACED_VALUES];
        let mut changes = self.changes.iter();
        let stacks = r::try_list(self.rows.iter().map(|row| {
            for &(slot, item) in changes.by_ref().take(row.change_count.into()) {
                window[usize::from(slot)] = item;
            }
            let places = (0..row.depth as usize).rev().take(TRACED_VALUES);
            r::try_list(places.map(|place| window[place % TRACED_VALUES].object()))
        }))?;
        r::record([
            ("ip", r::vector(self.rows.iter().map(|row| row.ip))?),
            ("depth", r::vector(self.rows.iter().map(|row| row.depth))?),
            ("calls", r::vector(self.rows.iter().map(|row| row.calls))?),
            ("call", r::vector(self.rows.iter().map(|row| row.call))?),
            (
                "next_ip",
                r::vector(
                    self.rows
                        .iter()
                        .map(|row| row.next.map_or(0, |at| at as i32 + 1)),
                )?,
            ),
            ("stack", stacks),
            (
                "types",
                r::list(self.rows.iter().map(|row| *self.types[&row.next]))?,
            ),
            ("variables", self.variables(Scope::Global)?),
            ("locals", self.variables(Scope::Local)?),
        ])
    }

    /// A list for each row. Rows share one until a variable changes.
    fn variables(&self, scope: Scope) -> Result<Owned> {
        let changes = self
            .variable_changes
            .iter()
            .filter(|change| change.scope == scope);
        let (mut changes, mut latest) = (changes.peekable(), r::record([])?);
        r::try_list((0..self.rows.len() as u32).map(|row| {
            while let Some(change) = changes.next_if(|change| change.row == row) {
                latest = match change.position {
                    Some(position) => r::with_item(*latest, position as usize, change.value)?,
                    None => change.value.own(),
                };
            }
            Ok(*latest)
        }))
    }
}

impl Item {
    /// Makes a scalar once, for later rows to share. The first row that it goes in protects it.
    fn object(&mut self) -> Result<Sexp> {
        let object = match *self {
            Self::Scalar(value) => scalar(value.value())?,
            Self::Object(object) => object,
        };
        *self = Self::Object(object);
        Ok(object)
    }
}
