//! Handing hot loops and functions to the compiler, and running what it has made.

use std::cell::Cell;

use rir::{Checkpoint, Place};

use super::backtrace::name_of;
use super::code::sexp;
use super::frame::Frame;
use super::value::{Value, tag};
use super::{Flow, Vm, put, world};
use crate::code::Unit;
use crate::family::Family;
use crate::profile::{self, Activity};
use crate::r::{self, Attempt, ForState, ffi, kind};
use crate::region::{Admission, Outcome, Region, RegionKind};

/// What is known of the start of a function, or of a checkpoint, for one `jit()`.
#[derive(Default)]
pub struct Counter {
    /// How many more visits go by before the next is offered.
    waiting: Cell<u32>,
    family: Cell<u64>,
    /// Found at the first offer. It is good only while the family is the running one.
    region: Cell<Option<&'static Region>>,
}

/// Code of other packages is offered only once it has been visited this often.
const FOREIGN_PASSES: u32 = 2000;
const FOREIGN_CALLS: u32 = 20_000;

impl Counter {
    pub fn region(&self, frame: &Frame) -> Option<&'static Region> {
        self.region.get().filter(|_| {
            frame
                .family
                .is_some_and(|family| family.serial == self.family.get())
        })
    }

    #[inline(always)]
    pub fn is_due(&self, frame: &Frame) -> bool {
        let waiting = self.waiting.get();
        self.waiting.set(waiting.saturating_sub(1));
        waiting == 0 || self.family.get() != frame.family.map_or(0, |family| family.serial)
    }
}

impl Vm {
    /// The running frame has just been pushed.
    #[inline(always)]
    pub(super) fn start_function(&mut self) -> Flow {
        self.fuel -= 1;
        match self.frame.code.counters[0].is_due(self.frame) || self.fuel < 0 {
            true => self.offer_function(),
            false => Ok(()),
        }
    }

    #[cold]
    fn offer_function(&mut self) -> Flow {
        let (frame, counter) = (self.frame, &self.frame.code.counters[0]);
        if counter.is_due(frame)
            && let Some(region) = self.admitted(counter, None)?
            && let Outcome::Result { value, is_visible } = self.enter(region, None)?
        {
            r::set_visible(is_visible);
            return self.leave_with(Value::of(value).retained());
        }
        if self.fuel < 0 { self.poll() } else { Ok(()) }
    }

    pub(super) fn checkpoint(&mut self, index: usize, target: rir::Ip) -> Flow {
        profile::catch_up();
        let (frame, code) = (self.frame, self.frame.code);
        let (checkpoint, counter) = (&code.ir.checkpoints[index], &code.counters[1 + index]);
        let region = if counter.is_due(frame) {
            self.admitted(counter, Some(checkpoint))?
        } else {
            None
        };
        let Some(region) = region else {
            let polled = if self.fuel < 0 { self.poll() } else { Ok(()) };
            self.jump(target);
            return polled;
        };
        let (state, exits) = match &checkpoint.place {
            Place::Loop { state, exits } => (*state, &exits[..]),
            Place::Call => (None, &[][..]),
        };
        let next = match self.enter(region, state)? {
            Outcome::Header => target,
            Outcome::Jump(position) => {
                exits
                    .iter()
                    .find(|exit| exit.0 == position)
                    .expect("the loop has this exit")
                    .1
            }
            Outcome::Result { value, is_visible } => {
                put(frame.slot(checkpoint.with_result.1), Value::of(value));
                r::set_visible(is_visible);
                if let Some(message) = region.complaint_after_call() {
                    return Err(self.fail("runtime", &message));
                }
                checkpoint.with_result.0
            }
        };
        self.jump(next);
        Ok(())
    }

    /// The region, if this visit goes into native code.
    fn admitted(
        &mut self,
        counter: &Counter,
        checkpoint: Option<&Checkpoint>,
    ) -> Flow<Option<&'static Region>> {
        let (frame, serial) = (
            self.frame,
            self.frame.family.map_or(0, |family| family.serial),
        );
        counter.waiting.set(u32::MAX);
        let is_new = counter.family.replace(serial) != serial;
        if is_new {
            counter.region.set(None);
        }
        let Some(family) = frame.family else {
            return Ok(None);
        };
        if counter.region.get().is_none() {
            if frame.code.handle.is_none() && !family.is_at_home(frame.scope()) {
                if frame.scope().top_level() == ffi::R_BaseNamespace || family.ignores_cost() {
                    return Ok(None);
                }
                if is_new {
                    counter.waiting.set(if checkpoint.is_some() {
                        FOREIGN_PASSES
                    } else {
                        FOREIGN_CALLS
                    });
                    return Ok(None);
                }
            }
            if checkpoint.is_none() && (!frame.has_closure() || frame.code.ir.may_return_argument())
            {
                return Ok(None);
            }
            counter.region.set(region_at(frame, family, checkpoint)?);
            if checkpoint.is_none() && frame.call == world().parts.mapping_call {
                counter.region.get().inspect(|region| region.note_mapped());
            } else if checkpoint.is_none()
                && frame.is_called()
                && family.is_at_home(frame.caller.scope())
            {
                counter.region.get().inspect(|it| it.note_own_caller());
            }
            world().heap.notice_collection()?;
        }
        let Some(region) = counter.region.get() else {
            return Ok(None);
        };
        match region.admit() {
            Admission::Granted => counter.waiting.set(0),
            Admission::Deferred(visits) => {
                return Ok(None).inspect(|_| counter.waiting.set(visits));
            }
            Admission::Never => return Ok(None),
            Admission::Forbidden(message) => {
                counter.waiting.set(0);
                return Err(self.fail("runtime", &message));
            }
        }
        Ok(Some(region))
    }

    /// `state` is that of a `for` loop.
    fn enter(&mut self, region: &'static Region, state: Option<rir::Slot>) -> Attempt<Outcome> {
        let (frame, heap, environment) = (self.frame, &world().heap, self.expose()?);
        if region.record.runs.get() == 0 {
            region.unit.family.add_home(environment)?;
        }
        let taken = state.map(|state| frame.slot(state.after(1)));
        let latest = Cell::new(taken.map_or(0, |taken| taken.get().bits as i64 - 1));
        let for_state = match state.map(|state| frame.slot(state).get()) {
            Some(range) if range.tag() == tag::RANGE => Some(ForState::new(
                heap.numbers(kind::INTEGER, &<[i32; 2]>::from(range.ends()))?,
                true,
                &latest,
            )),
            Some(sequence) => Some(ForState::new(heap.boxed(sequence)?, false, &latest)),
            None => None,
        };
        let outcome = profile::during(Activity::Native, || region.enter(environment, for_state));
        taken.inspect(|taken| taken.set(Value::new(tag::EMPTY, (latest.get() + 1) as u64)));
        if let Ok(Outcome::Result { value, .. }) = outcome {
            super::heap::keep(value);
        }
        heap.note_definition();
        let outcome = outcome?;
        heap.notice_collection().map(|()| outcome)
    }
}

/// Without a checkpoint, the region of the whole function.
fn region_at(
    frame: &Frame,
    family: &'static Family,
    checkpoint: Option<&Checkpoint>,
) -> Attempt<Option<&'static Region>> {
    let code = frame.code;
    let bytecode = checkpoint.map_or(code.source, |checkpoint| sexp(checkpoint.bytecode));
    let own = match code.handle {
        // R's own JIT shares a body among functions whose formal arguments differ.
        Some(handle) => match crate::handle::unit_of(handle)? {
            Some(unit)
                if unit.family.is_shared.get()
                    && frame.has_closure()
                    && unit.formals != Some(code.formals) =>
            {
                family.body(code.source, code.formals, &name_of(frame))?
            }
            unit => unit,
        },
        None if frame.has_closure() => family.body(code.source, code.formals, &name_of(frame))?,
        None => None,
    };
    let unit = match own {
        Some(_) if bytecode == code.source => own,
        _ => {
            let name = own.or(family.root()).map(|unit| unit.name.borrow().clone());
            family.code(bytecode, &name.unwrap_or_default())?
        }
    };
    let (kind, header) = match checkpoint {
        None => (RegionKind::Function, 0),
        Some(Checkpoint {
            with_result: (0, _),
            ..
        }) => return Ok(None),
        Some(Checkpoint {
            place: Place::Call,
            position,
            ..
        }) => (RegionKind::Call, *position),
        Some(Checkpoint { position, .. }) => (RegionKind::Loop, *position),
    };
    let can_enter = |unit: &&Unit| kind != RegionKind::Function || unit.needs_own_context.is_none();
    let mut regions = unit.filter(can_enter).into_iter().flat_map(Unit::regions);
    Ok(regions.find(|region| (region.kind, region.header) == (kind, header)))
}
