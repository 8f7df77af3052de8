//! Helpers that have R do part of the work.

use std::time::Instant;

use policy::CALL_TOLL;

use super::promises::is_cheap;
use super::{Run, Slot};
use crate::code::Unit;
use crate::profile::{Activity, during, during_call};
use crate::r::{self, Sexp, Signal, ffi, kind};
use crate::types::tag;

/// A call of one of R's own functions that has no effect but its result, and perhaps random draws.
/// It needs neither the variables nor the frames, so it is cheap and may be made anywhere.
pub struct PureCall {
    /// The function itself and its arguments, with NULL where an operand goes.
    pub call: Sexp,
    /// The cells of `call` that take the operands.
    pub operands: Vec<Sexp>,
    /// Whether an operand may have a class, or be something other than a vector.
    pub takes_objects: bool,
    pub draws: bool,
    /// The name of the function, if R might never need its result.
    pub must_be_cheap: Option<&'static str>,
    /// The instruction that it stands for.
    pub place: (&'static Unit, usize),
}

/// What [`run_snippet`] gives when R has done the work, but native code's assumptions have broken.
pub const DONE_AND_STALE: i64 = 2;

/// The fuel that a call into R burns, since it stands for many passes of a tight loop.
const CALL_FUEL: usize = 1 << 13;

/// With the variables that it writes back and reads again, a snippet costs as much as so many calls.
const CALLS_PER_SNIPPET: i64 = 4;

/// Runs part of the root's bytecode on the operands in `spill`.
pub extern "C" fn run_snippet(run: &mut Run, index: usize) -> i64 {
    run.helper(|run| {
        let snippet = &run.version().snippets[index];
        run.count_call();
        run.calls_left -= CALLS_PER_SNIPPET - 1;
        run.protect();
        run.write_back()?;
        for operand in 0..snippet.operands.length() {
            snippet
                .operands
                .set_item(operand, run.realise(run.spill[operand])?);
        }
        let value = during(Activity::Interpreter, || {
            r::eval(snippet.code, run.environment())
        });
        run.is_visible = r::is_visible().into();
        for operand in 0..snippet.operands.length() {
            snippet.operands.set_item(operand, Sexp::null());
        }
        let value = run.pin(value?);
        let holds = run.refresh(false)?;
        run.result = run.sort(value)?;
        Ok(Some(if holds { 1 } else { DONE_AND_STALE }))
    })
}

/// Makes a pure call on the operands in `spill`. It fails, having done nothing, if an operand has a
/// class, if the call signals a condition, or if its draws could not be undone.
pub extern "C" fn call_purely(run: &mut Run, index: usize) -> i64 {
    run.helper(|run| {
        let pure = &run.version().pure_calls[index];
        let is_fit = if pure.takes_objects {
            stands_for_itself
        } else {
            is_plain_data
        };
        if !run.spill[..pure.operands.len()].iter().all(is_fit) || !run.has_current_data() {
            return Ok(None);
        }
        run.count_call();
        run.protect();
        let seed = if pure.draws {
            run.set_seed_aside()?
        } else {
            None
        };
        if pure.draws && seed.is_none() {
            return Ok(None);
        }
        for (operand, cell) in pure.operands.iter().enumerate() {
            cell.set_car(run.object_of(run.spill[operand])?);
        }
        let is_timed = pure.call.car().kind() == kind::CLOSURE && !pure.place.0.family.is_strict;
        let start = is_timed.then(Instant::now);
        let value = match pure.must_be_cheap {
            Some(name) if !is_cheap(name.as_bytes(), pure.call.cdr()) => Ok(Err(Signal::Condition)),
            _ => during_call(pure.place, || crate::vm::computing::compute(pure.call)),
        };
        start.inspect(|&start| run.pay_for_time_since(start));
        run.is_visible = r::is_visible().into();
        pure.operands
            .iter()
            .for_each(|cell| cell.set_car(Sexp::null()));
        let value = match value? {
            Ok(value) => run.has_current_data().then_some(value),
            Err(Signal::Condition) => None,
            Err(Signal::Interrupt) => {
                run.is_disturbed = true;
                None
            }
            Err(Signal::TimeLimit(message)) => {
                run.state.error = Some(message);
                None
            }
        };
        let Some(value) = value else {
            seed.map(|seed| r::define(ffi::R_SeedsSymbol, seed, ffi::R_GlobalEnv))
                .transpose()?;
            return Ok(None);
        };
        seed.inspect(|seed| seed.release());
        run.pin(value);
        run.result = run.sort(value)?;
        Ok(Some(1))
    })
}

impl Run {
    /// R has run code that the VM might have run faster, so all of that time is a toll.
    pub(super) fn pay_for_time_since(&mut self, start: Instant) {
        self.calls_left -= (start.elapsed().as_nanos() as u64 / CALL_TOLL) as i64;
    }

    pub fn count_call(&mut self) {
        self.calls_left -= 1;
        self.burn(CALL_FUEL);
        self.version().calls_into_r.update(|calls| calls + 1);
    }
}

/// Whether R would not evaluate the value to something else, as an argument in a call.
fn stands_for_itself(value: &Slot) -> bool {
    let is_code = matches!(
        value.objects()[0].kind(),
        kind::SYMBOL | kind::CALL | kind::PROMISE | kind::BYTECODE | kind::DOTS
    );
    !is_code
}

/// Whether a value stands for itself in a call, and leads to none of the user's methods.
fn is_plain_data(value: &Slot) -> bool {
    match value.tag {
        tag::DATA_FRAME | tag::ENVIRONMENT | tag::FUNCTION.. => false,
        tag::OTHER => value.object().is_vector() || value.object().kind() == kind::BUILTIN,
        _ => true,
    }
}

/// Notes the type of the value in `result` for a site that was compiled before any had been seen.
/// It fails once the code should be compiled again.
pub extern "C" fn observe(run: &mut Run, site: usize) -> i64 {
    run.helper(|run| Ok(run.version().observe(site, run.result)?.then_some(1)))
}
