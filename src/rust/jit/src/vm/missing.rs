//! `missing()` and `substitute()`, which ask about an argument without forcing it.

use rir::Slot;

use super::code::sexp;
use super::frame::{Argument, Frame};
use super::lookup::stored_in;
use super::promises::{LONGEST_CHAIN, default_thunk};
use super::value::{Place, Value, origin, tag};
use super::{Flow, Vm, answer, put};
use crate::r::{Sexp, ffi, kind, layout};

impl Vm {
    pub(super) fn missing(&mut self, to: Place, variable: Slot) -> Flow {
        let slot = self.frame.variable(variable);
        let is_missing = match slot.tag() {
            tag::EMPTY => None,
            tag::DOTS => Some(self.frame.dots.get() == 0),
            tag::CELL if slot.sexp().has(layout::MISSING) && stored_in(slot.sexp()).is_some() => {
                Some(true)
            }
            tag::CELL => is_binding_missing(slot.sexp(), 0),
            _ if slot.origin() & origin::DEFAULTED != 0 => Some(true),
            _ => is_missing_where_read(self.frame, variable),
        };
        match is_missing {
            Some(is_missing) => answer(to, Value::logical(is_missing)),
            None => self.special(to, self.own_call()),
        }
    }

    pub(super) fn substitute(&mut self, to: Place, variable: Slot) -> Flow {
        let (frame, slot) = (self.frame, self.frame.variable(variable));
        let code = match slot.tag() {
            tag::CELL => stored_in(slot.sexp()).filter(|held| held.kind() == kind::PROMISE),
            _ if slot.origin() & origin::PROMISED != 0 => {
                frame
                    .arguments
                    .at((slot.origin() & origin::INDEX) as usize)
                    .original()
                    .code
            }
            _ => None,
        };
        match code.map(expression_in) {
            Some(expression) => {
                expression.mark_shared();
                put(to, Value::of(expression));
            }
            None if assigned(slot) => put(to, slot),
            None => self.special(to, self.own_call())?,
        }
        Ok(())
    }
}

fn assigned(slot: Value) -> bool {
    slot.is_value() && slot.origin() & !origin::INDEX == 0
}

/// The expression of a promise or of its code.
pub fn expression_in(mut code: Sexp) -> Sexp {
    while code.kind() == kind::PROMISE {
        code = code.body();
    }
    code.expression()
}

/// Whether a variable leads, through promises that only name the next, to an argument that is missing
/// and has no default. `None` where R must say.
pub fn is_missing_where_read(mut frame: &'static Frame, mut variable: Slot) -> Option<bool> {
    for depth in 0..LONGEST_CHAIN {
        let slot = frame.variable(variable);
        let argument = match slot.tag() {
            tag::MISSING => return Some(true),
            tag::CELL => return is_binding_missing(slot.sexp(), depth),
            tag::ARGUMENT => Argument::behind(slot),
            tag::DEFAULT => {
                let code = sexp(default_thunk(frame, variable.variable_index())?.code);
                return (code.kind() != kind::SYMBOL).then_some(false);
            }
            tag::DOTS => return None,
            _ => return Some(false),
        };
        if let Some(promise) = argument.promise.get().as_object() {
            return is_promise_missing(promise, depth);
        }
        let symbol = expression_in(argument.code?);
        if argument.value.get().is_value() || symbol.kind() != kind::SYMBOL {
            return Some(false);
        }
        frame = argument
            .owner()
            .filter(|_| argument.value.get().tag() == tag::UNFORCED)?;
        if argument.variable.0 == 0 {
            return match frame.environment.get() {
                Some(environment) => is_missing_in(environment, symbol, depth),
                None => (!symbol.has(layout::DOT)).then_some(false),
            };
        }
        variable = argument.variable;
    }
    None
}

fn is_binding_missing(binding: Sexp, depth: u32) -> Option<bool> {
    match stored_in(binding) {
        Some(held) if held == ffi::R_MissingArg || binding.header() & layout::MISSING == 1 << 8 => {
            Some(true)
        }
        Some(held) if held.kind() == kind::PROMISE => is_promise_missing(held, depth),
        _ => Some(false),
    }
}

pub fn is_promise_missing(mut promise: Sexp, depth: u32) -> Option<bool> {
    while promise.body().kind() == kind::PROMISE {
        promise = promise.body();
    }
    let symbol = promise.body().expression();
    if symbol.kind() != kind::SYMBOL || Value::bound(promise).is_value() {
        return Some(false);
    }
    let is_plain = !promise.has(layout::SEEN) && depth < LONGEST_CHAIN;
    is_plain.then(|| is_missing_in(promise.environment(), symbol, depth + 1))?
}

fn is_missing_in(environment: Sexp, symbol: Sexp, depth: u32) -> Option<bool> {
    if symbol.has(layout::DOT) || symbol == ffi::R_MissingArg {
        return None;
    }
    match environment.binding(symbol).map(|found| found.cell()) {
        Some(binding) if binding.kind() != kind::SYMBOL => is_binding_missing(binding, depth),
        _ => Some(false),
    }
}
