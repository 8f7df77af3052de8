//! A run, recorded step by step.

use diagnostic::{Result, limits};
use machine::dynamic::Packed;

use super::arguments;
use super::host::scalar;
use super::vm::{Paused, resume};
use crate::r::{self, Owned, Sexp};

/// How many of the top values each row keeps.
pub const TRACED_VALUES: usize = 16;
/// Steps between polls, and objects that are protected one by one before they move to a list.
const BATCH: usize = 1024;

/// Gives columns with a row for each step. `is_last_use` says that `vm` is then thrown away.
#[unsafe(no_mangle)]
extern "C" fn rbc_trace_vm(vm: Sexp, max_steps: Sexp, is_last_use: Sexp) -> Sexp {
    r::enter(|| {
        resume(vm, |machine| {
            let trace = Trace::of(machine, arguments::count(max_steps, "max_steps")?)?;
            if is_last_use.flag("is_last_use")? {
                machine.close()?;
            }
            trace.columns()
        })
    })
}

/// A step changes little of the stack, so only the changes are kept. R's lists are made at the end,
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
}

struct Row {
    ip: i32,
    depth: i32,
    calls: i32,
    change_count: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    /// A logical, an integer or a double, which R need not hold yet.
    Scalar(Packed),
    Object(Sexp),
}

impl Trace {
    fn of(machine: &mut dyn Paused, max_steps: u64) -> Result<Self> {
        let mut trace = Self::default();
        for step in (1..=max_steps).map(|step| step as usize) {
            let Some(at) = machine.next() else { break };
            limits::TRACE_STEPS.check(step)?;
            machine.step(1)?;
            let earlier_changes = trace.changes.len();
            machine.record_stack(&mut trace)?;
            let (depth, calls) = machine.depths();
            trace.rows.push(Row {
                ip: at as i32 + 1,
                depth: depth as i32,
                calls: calls as i32,
                change_count: (trace.changes.len() - earlier_changes) as u8,
            });
            if step.is_multiple_of(BATCH) {
                let objects = r::list(trace.latest_objects.drain(..))?;
                trace.earlier_objects.push(objects);
                r::check_interrupt()?;
            }
        }
        Ok(trace)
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
            ("stack", stacks),
        ])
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
