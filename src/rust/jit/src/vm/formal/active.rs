//! Calling the function of an active binding.

use std::cell::Cell;

use super::words::words;
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::calls::{Invocation, call_of};
use crate::vm::frame::{Argument, Caller};
use crate::vm::matching::Matched;
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

/// R 4.6.0, which calls a setter from the base environment.
const FIRST_FROM_BASE: i32 = 4 << 16 | 6 << 8;

fn function_of(binding: Sexp) -> Option<Sexp> {
    let is_active = binding.kind() != kind::SYMBOL && binding.has(layout::ACTIVE);
    is_active
        .then(|| binding.car())
        .filter(|function| function.kind() == kind::CLOSURE)
}

/// A place for a result that nothing reads.
fn unwanted() -> Place {
    thread_local! {
        static PLACE: Place = Box::leak(Box::new(Cell::new(Value::EMPTY)));
    }
    PLACE.with(|place| *place)
}

impl Vm {
    /// Gives whether the binding is active and its function has been called.
    pub(in crate::vm) fn read_active(&mut self, to: Place, binding: Sexp) -> Flow<bool> {
        let Some(function) = function_of(binding) else {
            return Ok(false);
        };
        self.call_on_values(
            to,
            [function; 2],
            &[],
            Caller::Environment(ffi::R_GlobalEnv),
        )
    }

    /// The same for an assignment to a variable of `environment`, which is then the result.
    pub(in crate::vm) fn assign_active(
        &mut self,
        to: Place,
        environment: Sexp,
        name: Sexp,
        value: Value,
    ) -> Flow<bool> {
        let binding = environment.binding(name).map(|found| found.cell());
        let function = binding
            .filter(|binding| !binding.has(layout::LOCKED))
            .and_then(function_of);
        let Some(function) = function.filter(|_| !value.is_missing()) else {
            return Ok(false);
        };
        // The function of a Reference Class's field need not be called at all.
        let code = match function.is_object() {
            true => None,
            false => world().cache.of_closure(function)?,
        };
        let Some(code) = code.filter(|code| code.parameter_count() > 0) else {
            return Ok(false);
        };
        let (words, null) = (words(), Sexp::null());
        let quote = call_of(words.exported, &[(null, words.base), (null, words.quote)])?;
        let quoted = call_of(quote, &[(null, world().heap.boxed(value)?)])?;
        let (call, top) = (call_of(function, &[(null, quoted)])?, self.top);
        let given = Argument::new(null, value.retained(), Some(quoted));
        put(to, Value::object(environment));
        let arguments = self.push_row([given].into_iter(), &[call])?;
        let caller = Caller::Environment(match ffi::rbc_r_version() < FIRST_FROM_BASE {
            true => ffi::R_GlobalEnv,
            false => ffi::R_BaseEnv,
        });
        let invocation = Invocation::new(function, call, arguments, top, caller, unwanted());
        self.push_call(&invocation, &Matched::unchecked(code))?;
        self.start_function().map(|()| true)
    }
}
