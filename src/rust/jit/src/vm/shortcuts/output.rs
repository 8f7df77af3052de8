//! The shortcut for `cat()` to the console, or to wherever `sink()` sends that.

use smallvec::SmallVec;

use super::{Call, Halt, OrDecline, Try};
use crate::vm::primitives::output::joined;
use crate::vm::primitives::writing::only_ascii;
use crate::vm::requests::Then;
use crate::vm::value::Value;

/// R finds out where the output goes before it forces anything, so no argument may call `sink()`.
pub fn cat(call: &mut Call) -> Try<Value> {
    const SEPARATOR: usize = 2;
    let is_usual = |parameter| parameter == SEPARATOR || call.argument(parameter).is_none();
    (1..=5).all(is_usual).or_decline()?;
    call.may_run_code.or_decline()?;
    let parts = call.dots().map(|(_, part)| call.foresee_argument(part));
    let parts = parts.collect::<Try<SmallVec<[_; 8]>>>()?;
    let separator = only_ascii(call.foresee(SEPARATOR)?)?;
    let text = joined(parts.into_iter(), separator)?;
    call.vm.ask_to_write(text, separator, Then::EndShortcut)?;
    Err(Halt::Forcing)
}
