//! Making the very call that a closure would, where an argument must be forced in the callee's frame.

use rir::{Op, Slot};

use super::words::words;
use super::{Call, Halt, OrDecline, Try};
use crate::r::{Sexp, kind};
use crate::vm::Vm;
use crate::vm::calls::{Invocation, Matched};
use crate::vm::frame::{Argument, Caller, Ip};
use crate::vm::lookup::value_of;
use crate::vm::value::Value;
use crate::vm::world;

impl Call<'_> {
    /// A parameter's value, where the closure starts by giving it to `is.factor()`.
    pub fn force_in_factor_test(&mut self, parameter: usize) -> Try<Value> {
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
        let (heap, null, test) = (&world().heap, Sexp::null(), words().is_factor);
        let operands = heap.node(
            kind::PAIRLIST,
            argument.code.or_decline()?.expression(),
            null,
            null,
        )?;
        let call = heap.node(kind::CALL, test, operands, null)?;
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
        let code = self.frame.code;
        let exit = code
            .ir
            .ops
            .iter()
            .enumerate()
            .find_map(|(at, op)| match *op {
                Op::Return { from, .. } if from.is_owned() => {
                    Some((from.slot(), code.ip(at as rir::Ip)))
                }
                _ => None,
            });
        let (result, then) = exit.or_decline()?;
        self.start(name, call, given, result, then)
    }

    fn start(
        &mut self,
        name: Sexp,
        call: Sexp,
        given: impl Iterator<Item = Argument>,
        result: Slot,
        then: Ip,
    ) -> Try<Value> {
        let (function, top) = (
            value_of(name).of_kind(kind::CLOSURE).or_decline()?,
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
