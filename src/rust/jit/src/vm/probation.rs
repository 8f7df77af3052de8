//! Leaving a small function to R while its calls from R are too quick to repay entering the VM.
//!
//! Its entry tests a flag, and has R run a copy of the code while that is zero. A positive flag counts
//! the quick calls, and a negative one the calls that go by before they are counted again. A closure
//! that has been lent an entry has no flag: it loses that entry.

use super::frame::Frame;
use std::time::{Duration, Instant};

use rir::Op;

use super::code::{Code, sexp};
use super::lookup::value_of;
use super::{Vm, world};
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

/// A lent closure has so few calls to prove itself. If it fails, its code is not lent for a while.
const QUICK_CALLBACKS: u8 = 2;
const SKIPPED_LOANS: u8 = 30;

/// A call that is being timed.
pub struct Probation {
    subject: Subject,
    start: Instant,
}

enum Subject {
    Flag(Sexp),
    /// The activation that has made the loan waits until this call has ended.
    Loan(*mut Vm, usize),
}

impl Probation {
    /// `flag` is NULL for an entry that is always open.
    #[inline]
    pub fn begin(flag: Sexp, loan: Option<(&mut Vm, usize)>) -> Option<Self> {
        let subject = match flag.slice_mut::<i32>().first_mut() {
            Some(count @ ..0) => {
                *count = if *count == -1 { 1 } else { *count + 1 };
                return None;
            }
            Some(_) => Subject::Flag(flag),
            None => {
                let (lender, place) =
                    loan.filter(|(lender, place)| lender.lent[*place].trials_left > 0)?;
                Subject::Loan(lender, place)
            }
        };
        let start = Instant::now();
        Some(Self { subject, start })
    }

    /// The frame's code has run. Whatever it gives is protected.
    pub fn end(self, frame: &Frame) -> Attempt<()> {
        let (code, environment, caller) = (frame.code, frame.scope(), frame.caller.scope());
        let flag = match self.subject {
            Subject::Flag(flag) => flag,
            Subject::Loan(lender, place) => {
                // SAFETY: See `Subject`.
                let lender = unsafe { &mut *lender };
                let loan = &mut lender.lent[place];
                loan.trials_left = loan.trials_left.saturating_sub(1);
                if self.start.elapsed() < QUICK / 2 {
                    loan.quick_calls = loan.quick_calls.saturating_add(1);
                }
                if loan.quick_calls >= QUICK_CALLBACKS {
                    loan.trials_left = 0;
                    // That machine code is quick says nothing of R.
                    let is_native = code.counters[0]
                        .region(frame)
                        .is_some_and(|region| region.has_code());
                    if !is_native && calls_in(code, environment, MOST_CALLS).is_some() {
                        loan.end();
                        if code.ir.checkpoints.is_empty() {
                            code.loans_to_skip.set(SKIPPED_LOANS);
                        }
                        return Ok(());
                    }
                }
                if loan.trials_left == 0 {
                    lender.lend_wrapper(caller)?;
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
