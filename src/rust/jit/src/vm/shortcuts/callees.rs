//! Making the very call that a closure would, where an argument must be forced in the callee's frame.

use rir::{Op, Slot};

use super::{Call, Halt, OrDecline, Try};
use crate::r::{self, Sexp, kind};
use crate::vm::calls::{Invocation, call_of};
use crate::vm::frame::{Argument, Caller, Ip};
use crate::vm::lookup::value_of;
use crate::vm::matching::Matched;
use crate::vm::value::Value;
use crate::vm::world;
use crate::vm::{Vm, computing, put};

impl Call<'_> {
    /// A parameter's value, where the closure starts by giving it to a test such as `is.factor()`.
    pub fn force_in(&mut self, test: Sexp, parameter: usize) -> Try<Value> {
        let (code, variable) = (self.frame.code, Slot::of_variable(parameter));
        // The test's result is not wanted.
        let result = code.ir.first_temporary();
        self.frame.slot(result).set(Value::EMPTY);
        match self.foresee(parameter) {
            Err(Halt::Declined) if self.has(parameter)? => {}
            known => return known,
        }
        (!self.argument(parameter).or_decline()?.forced().is_value()).or_decline()?;
        let thunk = code
            .ir
            .thunks
            .iter()
            .find(|thunk| thunk.variable == Some(variable))
            .or_decline()?;
        let argument = Argument::of_thunk(Sexp::null(), thunk, Some(self.frame));
        let call = call_of(
            test,
            &[(Sexp::null(), argument.code.or_decline()?.expression())],
        )?;
        self.start(
            test,
            call,
            [argument].into_iter(),
            result,
            self.vm.ip.offset(-1),
        )
    }

    /// Calls a closure of base R, whose result is then this one's.
    pub fn hand_over(
        &mut self,
        name: Sexp,
        call: Sexp,
        given: impl Iterator<Item = Argument>,
    ) -> Try<Value> {
        let (result, then) = self.exit()?;
        self.start(name, call, given, result, then)
    }

    /// Calls a closure for its effects on an argument that has this expression, and then gives `result`.
    pub fn finish_after(&mut self, name: Sexp, expression: Sexp, result: Value) -> Try<Value> {
        let ((slot, then), first) = (self.exit()?, self.frame.code.ir.first_temporary());
        let unwanted = if slot == first { first.after(1) } else { first };
        (unwanted.0 < self.frame.code.ir.slots).or_decline()?;
        let call = call_of(name, &[(Sexp::null(), expression)])?;
        let argument = Argument::new(Sexp::null(), result.retained(), Some(expression));
        let (frame, outcome) = (
            self.frame,
            self.start(name, call, [argument].into_iter(), unwanted, then),
        );
        if !matches!(outcome, Err(Halt::Declined)) {
            put(frame.slot(slot), result);
        }
        outcome
    }

    /// Has one of the routines of `.Internal()` give the result. It runs no code for these arguments.
    pub fn hand_to_routine(&mut self, call: Sexp, arguments: Sexp) -> Try<Value> {
        self.may_run_code.or_decline()?;
        let ((result, then), routine) = (
            self.exit()?,
            world().primitives.of(call.car().tag()).or_decline()?,
        );
        let asked =
            self.vm
                .ask_primitive(routine, [call, arguments], false, self.frame.slot(result));
        self.vm.ip = then;
        Err(asked.expect_err("it makes a request").into())
    }

    /// An instruction that returns a temporary, and that temporary.
    fn exit(&self) -> Try<(Slot, Ip)> {
        let code = self.frame.code;
        let mut exits = code
            .ir
            .ops
            .iter()
            .enumerate()
            .filter_map(|(at, op)| match *op {
                Op::Return { from, is_visible } if from.is_owned() && is_visible != Some(false) => {
                    Some((from.slot(), code.ip(at as rir::Ip)))
                }
                _ => None,
            });
        exits.next().or_decline()
    }

    pub(super) fn start(
        &mut self,
        name: Sexp,
        call: Sexp,
        given: impl Iterator<Item = Argument>,
        result: Slot,
        then: Ip,
    ) -> Try<Value> {
        self.may_run_code.or_decline()?;
        let (function, top) = (
            r::find(name, self.frame.enclosure)
                .and_then(|found| value_of(found.0.cell()).of_kind(kind::CLOSURE))
                .or_decline()?,
            self.vm.top,
        );
        let arguments = self.vm.push_row(given, &[call])?;
        let Some(matched) = Matched::new(function, arguments)? else {
            Vm::release_arguments(arguments);
            self.vm.top = top;
            return Err(Halt::Declined);
        };
        let (caller, to) = (Caller::Frame(self.frame), self.frame.slot(result));
        self.vm.ip = then;
        let invocation = Invocation::new(function, call, arguments, top, caller, to);
        self.vm.push_call(&invocation, &matched)?;
        self.vm.start_function()?;
        Err(Halt::Forcing)
    }
}

/// What one of R's functions that have no effect gives for these values. It declines if that signals.
pub fn computed(function: Sexp, given: &[(Sexp, Sexp)]) -> Try<Sexp> {
    let made = computing::compute(call_of(function, given)?)?;
    Ok(world().heap.adopt(Ok(made.ok().or_decline()?))?)
}
