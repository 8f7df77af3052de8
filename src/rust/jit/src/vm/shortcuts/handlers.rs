//! Shortcuts for `tryCatch()` and its kin, around an expression that is sure to signal nothing.

use super::{Call, OrDecline, Try};
use crate::r::kind;
use crate::vm::foresight::is_base_function;
use crate::vm::frame::Argument;
use crate::vm::value::Value;
use crate::vm::world;

/// The closure's other arguments are forced only by its handler.
pub fn unguarded(call: &mut Call) -> Try<Value> {
    call.has(0)?.or_decline()?;
    call.foresee(0)
}

/// R forces the handlers first, and each needs a name.
pub fn with_handlers(call: &mut Call) -> Try<Value> {
    for (name, handler) in call.dots() {
        (!name.is_null()).or_decline()?;
        if !is_function_literal(handler) {
            call.foresee_argument(handler)?;
        }
    }
    unguarded(call)
}

pub fn try_catch(call: &mut Call) -> Try<Value> {
    (!call.has(2)?).or_decline()?;
    with_handlers(call)
}

fn is_function_literal(argument: &Argument) -> bool {
    let (code, function) = (argument.code, world().symbols.function);
    let code = code.map(|code| code.expression());
    code.is_some_and(|code| code.kind() == kind::CALL && code.car() == function)
        && argument
            .untouched_owner()
            .is_some_and(|owner| is_base_function(function, owner))
}
