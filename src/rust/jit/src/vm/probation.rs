//! Leaving a small function to R while its calls from R are too quick to repay entering the VM.
//!
//! Its entry tests a flag, and has R run a copy of the code while that is zero. A positive flag counts
//! the quick calls, and a negative one the calls that go by before they are counted again. A closure
//! that has been lent an entry has no flag: it loses that entry.

use std::time::{Duration, Instant};

use rir::Op;

use super::callbacks::Loan;
use super::code::{Code, sexp};
use super::lookup::value_of;
use super::world;
use crate::handle::unit_of;
use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind};

const QUICK: Duration = Duration::from_micros(2);
const QUICK_CALLS: i32 = 200;
/// How many quick calls a slow one undoes.
const SLOW_CALL: i32 = 20;
/// After each collection an entry is tried again for this many calls, since its callees or the lengths
/// of its vectors may have changed.
const RETRIAL_CALLS: i32 = 4;
/// How many calls an entry stays open once R's copy has proved to be the wrong place for it.
const REPRIEVE: i32 = 100_000;
/// R makes this many calls in the time that it takes to enter the VM.
const MOST_CALLS: usize = 2;

/// A lent closure has so few calls to prove itself, since the next loan starts afresh.
const QUICK_CALLBACKS: u8 = 2;

/// A call that is being timed.
pub struct Probation {
    subject: Subject,
    start: Instant,
}

enum Subject {
    Flag(Sexp),
    /// The activation that has made the loan waits until this call has ended.
    Loan(*mut Loan),
}

impl Probation {
    /// `flag` is NULL for an entry that is always open.
    #[inline]
    pub fn begin(flag: Sexp, loan: Option<&mut Loan>) -> Option<Self> {
        let subject = match flag.slice_mut::<i32>().first_mut() {
            Some(count @ ..0) => {
                *count = if *count == -1 { 1 } else { *count + 1 };
                return None;
            }
            Some(_) => Subject::Flag(flag),
            None => Subject::Loan(loan.filter(|loan| loan.trials_left > 0)?),
        };
        let start = Instant::now();
        Some(Self { subject, start })
    }

    /// The code has run in this environment. Whatever it gives is protected.
    pub fn end(self, code: &Code, environment: Sexp) -> Attempt<()> {
        let flag = match self.subject {
            Subject::Flag(flag) => flag,
            Subject::Loan(loan) => {
                // SAFETY: See `Subject`.
                let loan = unsafe { &mut *loan };
                loan.trials_left = loan.trials_left.saturating_sub(1);
                if self.start.elapsed() < QUICK / 2 {
                    loan.quick_calls = loan.quick_calls.saturating_add(1);
                }
                if loan.quick_calls >= QUICK_CALLBACKS {
                    loan.trials_left = 0;
                    calls_in(code, environment, MOST_CALLS).inspect(|_| loan.end());
                }
                return Ok(());
            }
        };
        let count = match flag.element::<i32>(0) {
            ..=0 => return Ok(()),
            count if self.start.elapsed() > QUICK => (count - SLOW_CALL).max(1),
            count @ ..QUICK_CALLS => count + 1,
            _ if calls_in(code, environment, MOST_CALLS).is_none() => -REPRIEVE,
            _ => {
                let heap = &world().heap;
                let alarm = r::external_pointer(std::ptr::null(), Sexp::null(), flag);
                Keeper::tied_to(heap.adopt(alarm)?, retry)?;
                if let Some(unit) = code.handle.map(unit_of).transpose()?.flatten() {
                    crate::report::note_left_to_r(unit);
                }
                0
            }
        };
        flag.set_element(0, count);
        Ok(())
    }
}

/// How many calls of closures the code has, with those in its callees. `None` if there are more than
/// `most`, or if one could take long. R's copy leaves the code's own loops in time.
fn calls_in(code: &Code, environment: Sexp, most: usize) -> Option<usize> {
    let mut count = 0;
    for op in &code.ir.ops {
        let name = match *op {
            Op::Function { name, variable, .. } if variable.0 == 0 => code.ir.names[name as usize],
            Op::Function { .. } | Op::CheckFunction { .. } | Op::UseMethod { .. } => return None,
            _ => continue,
        };
        let function = value_of(r::find_function(sexp(name), environment)?.cell()).as_object()?;
        let is_base =
            function.kind() == kind::CLOSURE && function.environment() == ffi::R_BaseNamespace;
        if function.kind() != kind::CLOSURE || is_base && sexp(name) == world().symbols.stop {
            continue;
        }
        let callee = world().cache.known(function).filter(|_| !is_base)?;
        callee.ir.checkpoints.is_empty().then_some(())?;
        let left = most.checked_sub(count + 1)?;
        count += 1 + calls_in(callee, function.environment(), left)?;
    }
    let is_own = |checkpoint: &rir::Checkpoint| sexp(checkpoint.bytecode) == code.source;
    code.ir.checkpoints.iter().all(is_own).then_some(count)
}

/// Nothing refers to the pointer, so R calls this after its next collection.
extern "C" fn retry(alarm: Sexp) {
    let flag = alarm.cdr();
    if flag.element::<i32>(0) == 0 {
        flag.set_element(0, QUICK_CALLS - RETRIAL_CALLS);
    }
}

/// A .Call entry: R's copy has come to more passes than a quick call makes.
#[unsafe(no_mangle)]
extern "C" fn rbc_jit_reopen(flag: Sexp) -> Sexp {
    if flag.kind() == kind::LOGICAL {
        flag.slice_mut().fill(-REPRIEVE);
    }
    Sexp::null()
}
