//! Helpers that have R do part of the work.

use super::{Run, Slot};
use crate::r::{self, Attempt, Sexp, ffi, kind};
use crate::types::tag;

/// A call of one of R's own functions that has no effect but its result, and perhaps random draws.
/// It needs neither the variables nor the frames, so it is cheap and may be made anywhere.
pub struct PureCall {
    /// The function itself and its arguments, with NULL where an operand goes.
    pub call: Sexp,
    /// The cells of `call` that take the operands.
    pub operands: Vec<Sexp>,
    pub draws: bool,
}

/// What [`run_snippet`] gives when R has done the work, but native code's assumptions have broken.
pub const DONE_AND_STALE: i64 = 2;

/// The fuel that a call into R burns, since it stands for many passes of a tight loop.
const CALL_FUEL: usize = 1 << 13;

/// Runs part of the root's bytecode on the operands in `spill`.
pub extern "C" fn run_snippet(run: &mut Run, index: usize) -> i64 {
    run.helper(|run| {
        let snippet = &run.version().snippets[index];
        run.count_call();
        run.protect();
        run.write_back()?;
        for operand in 0..snippet.operands.length() {
            snippet
                .operands
                .set_item(operand, run.realise(run.spill[operand])?);
        }
        let value = r::eval(snippet.code, run.environment());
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
/// class or if the call signals a condition.
pub extern "C" fn call_purely(run: &mut Run, index: usize) -> i64 {
    run.helper(|run| {
        let pure = &run.version().pure_calls[index];
        if !run.spill[..pure.operands.len()].iter().all(is_plain_data) {
            return Ok(None);
        }
        run.count_call();
        run.protect();
        let seed = if pure.draws {
            run.set_seed_aside()?
        } else {
            None
        };
        for (operand, cell) in pure.operands.iter().enumerate() {
            cell.set_car(run.realise(run.spill[operand])?);
        }
        let arguments = [pure.call.word(), ffi::R_GlobalEnv.word()];
        // SAFETY: It takes two objects.
        let value = unsafe { r::quietly(ffi::Rf_eval, arguments) };
        run.is_visible = r::is_visible().into();
        pure.operands
            .iter()
            .for_each(|cell| cell.set_car(Sexp::null()));
        let Some(value) = value? else {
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
    pub fn count_call(&mut self) {
        self.calls_left -= 1;
        self.burn(CALL_FUEL);
        self.version().calls_into_r.update(|calls| calls + 1);
    }

    /// Hands the generator to R, and gives the state to go back to if the call has to be made again.
    fn set_seed_aside(&mut self) -> Attempt<Option<Sexp>> {
        self.stop_drawing()?;
        self.note_first_seed();
        let Some(seed) = super::seed() else {
            return Ok(None);
        };
        seed.set_references(seed.references() + 1);
        Ok(Some(self.pin(seed)))
    }
}

/// Whether a value stands for itself in a call, and leads to none of the user's methods.
fn is_plain_data(value: &Slot) -> bool {
    match value.tag {
        tag::OBJECT | tag::DATA_FRAME | tag::ENVIRONMENT | tag::FUNCTION.. => false,
        tag::OTHER => value.object().is_vector() || value.object().kind() == kind::BUILTIN,
        _ => true,
    }
}

/// Notes the type of the value in `result` for a site that was compiled before any had been seen.
/// It fails once the code should be compiled again.
pub extern "C" fn observe(run: &mut Run, site: usize) -> i64 {
    run.helper(|run| Ok(run.version().observe(site, run.result)?.then_some(1)))
}
