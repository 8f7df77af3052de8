//! The functions that native code calls.
//!
//! Each takes the running instance's header, and a block is always one that the caller holds. One
//! that can fail records its error and says so; native code then fails frame by frame.

use std::panic::{AssertUnwindSafe, catch_unwind};

use diagnostic::{Error, Result};
use native::Context;

use super::{Activation, Header, exchange_start};
use crate::Type;
use crate::instruction::Numbered;
use crate::ops::format::Argument;
use crate::typed::fault::Fault;
use crate::typed::heap::Reference;

/// Stands for a [`Fault`] when the error has already been recorded.
pub const PASSED_ON: u32 = u32::MAX;

/// Records that instruction `at` failed.
pub unsafe extern "C" fn fail(header: *mut Header, fault: u32, at: u32, a: i64, b: i64) {
    // SAFETY: See the top of this file.
    let activation = unsafe { &mut *(*header).activation };
    activation.active.push(at);
    if let Some(&fault) = Fault::ALL.get(fault as usize) {
        let a = if fault == Fault::TooManyCalls {
            activation.call_limit as i64
        } else {
            a
        };
        activation.error = Some(fault.error(activation.instance.program(), [a, b]));
    }
}

pub unsafe extern "C" fn poll(header: *mut Header) -> bool {
    // SAFETY: See the top of this file.
    unsafe {
        (*header).context.fuel = Context::FULL_TANK;
        attempt(header, |it| it.instance.sealed(|| it.host.poll())).is_some()
    }
}

/// Runs instruction `at` on the operands in the exchange.
pub unsafe extern "C" fn perform(header: *mut Header, at: u32) -> bool {
    // SAFETY: Native code has put the operands in the exchange, which is as wide as any stack.
    unsafe {
        let outcome = attempt(header, |it| {
            let exchange = header
                .cast::<u64>()
                .add(exchange_start(it.instance.program().typing()));
            it.instance.perform(it.host, at as usize, exchange)
        });
        outcome.is_some()
    }
}

/// Gives 0 if it fails.
pub unsafe extern "C" fn unshare(header: *mut Header, block: u64) -> u64 {
    // SAFETY: See the top of this file.
    unsafe {
        let copy = attempt(header, |it| {
            // A failure must leave the variable's block alive, so the poll comes first.
            it.instance.pace(it.host)?;
            it.instance
                .heap()
                .unshare(it.instance.layouts(), Reference::from_word(block))
        });
        copy.map_or(0, Reference::word)
    }
}

/// Uses up both, and gives 0 if it fails.
pub unsafe extern "C" fn concatenate(header: *mut Header, left: u64, right: u64) -> u64 {
    // SAFETY: See the top of this file.
    unsafe {
        let [left, right] = [left, right].map(|word| Reference::from_word(word));
        attempt(header, |it| it.instance.concatenate(it.host, left, right))
            .map_or(0, Reference::word)
    }
}

/// Uses up the array, and gives 0 if it fails.
pub unsafe extern "C" fn resize(header: *mut Header, array: u64, length: i64) -> u64 {
    // SAFETY: See the top of this file.
    unsafe {
        let array = Reference::from_word(array);
        attempt(header, |it| it.instance.resize(array, length)).map_or(0, Reference::word)
    }
}

/// Formats one number, whose type has the number `ty`. Gives 0 if it fails.
pub unsafe extern "C" fn format_number(
    header: *mut Header,
    format: u64,
    ty: u32,
    word: u64,
) -> u64 {
    let argument = Argument::Number(Type::from_number(ty).unwrap_or_default(), word);
    // SAFETY: See the top of this file.
    unsafe {
        let format = Reference::from_word(format);
        attempt(header, |it| {
            it.instance.format(it.host, format, &[argument])
        })
        .map_or(0, Reference::word)
    }
}

/// Takes a block whose count has reached zero.
pub unsafe extern "C" fn free(header: *mut Header, block: u64) {
    // SAFETY: See the top of this file.
    let (instance, block) = unsafe {
        (
            (*(*header).activation).instance,
            Reference::from_word(block),
        )
    };
    instance.heap().free(instance.layouts(), block);
}

/// Negative, zero or positive.
pub unsafe extern "C" fn compare_strings(left: u64, right: u64) -> i32 {
    // SAFETY: The caller holds both strings.
    unsafe {
        Reference::from_word(left)
            .text()
            .cmp(Reference::from_word(right).text()) as i32
    }
}

/// # Safety
/// `header` is that of a call in progress.
unsafe fn attempt<T>(
    header: *mut Header,
    body: impl FnOnce(&Activation) -> Result<T>,
) -> Option<T> {
    // SAFETY: The activation lives for the call. A call back in makes another one.
    unsafe {
        let activation = (*header).activation;
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&*activation)));
        let outcome =
            outcome.unwrap_or_else(|_| Err(Error::internal("rbc has a bug: a helper panicked")));
        outcome
            .map_err(|error| (*activation).error = Some(error))
            .ok()
    }
}
