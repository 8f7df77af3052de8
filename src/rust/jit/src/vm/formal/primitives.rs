//! Calling the S4 methods of primitives.

use smallvec::SmallVec;

use super::{Formal, Table, class_of, is_ordinary_method};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::{Invocation, is_code};
use crate::vm::code::Code;
use crate::vm::dispatch::dispatched_call;
use crate::vm::frame::{Argument, Caller, Role, reserved};
use crate::vm::heap::keep;
use crate::vm::matching::{MOST_ARGUMENTS, Matched};
use crate::vm::primitives::{OrDecline, Try};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, world};

/// A method that has been found, the name of its primitive, and its call.
pub struct Found {
    /// The method, or the generic that will call it.
    function: Sexp,
    is_method: bool,
    code: &'static Code,
    generic: Sexp,
    call: Sexp,
    /// The name, the value and any expression of each argument.
    given: SmallVec<[(Sexp, Value, Option<Sexp>); 4]>,
}

pub fn is_formal(value: Value) -> bool {
    value
        .as_object()
        .is_some_and(|object| object.has(layout::S4))
}

/// The methods package turns this off while it works on its tables.
fn is_dispatch_on() -> Attempt<bool> {
    let heap = &world().heap;
    let request = heap.boxed(Value::string(world().symbols.generic.print_name()))?;
    // SAFETY: It takes a string that is neither "set" nor "clear".
    let state =
        heap.adopt(unsafe { r::guarded(ffi::rbc_primitives_dispatch, [request.word()]) })?;
    Ok(Value::of(state).as_flag() == Some(true))
}

/// The primitive's table, and the generic if R calls that. It does once a group has been given a method.
fn table_of(name: Sexp) -> Try<(Table, Option<Sexp>)> {
    let primitive = world().primitives.of(name.cdr()).or_decline()?.object;
    // SAFETY: Each takes a primitive, and only reads a table.
    let (own, generic) = unsafe {
        (
            ffi::R_primitive_methods(primitive),
            ffi::R_primitive_generic(primitive),
        )
    };
    (own.kind() == kind::ENVIRONMENT && generic.kind() == kind::CLOSURE).or_decline()?;
    match own.binding(world().symbols.all_methods) {
        Some(_) => Ok((Table::of(own).or_decline()?, None)),
        None => Ok((
            Table::of(generic.environment()).or_decline()?,
            Some(generic),
        )),
    }
}

impl Found {
    /// For values that R passes as they are, or else as promises of the call's arguments.
    pub fn of(generic: Sexp, call: Sexp, values: &[Value], are_promised: bool) -> Try<Self> {
        let (table, dispatcher) = table_of(generic)?;
        (dispatcher.is_none() || call.cells().all(|cell| cell.tag().is_null())).or_decline()?;
        let is_known = |(cell, value): (Sexp, &Value)| {
            cell.car() != ffi::R_DotsSymbol && !value.as_object().is_some_and(is_code)
        };
        (call.cdr().cells().count() == values.len()
            && values.len() <= MOST_ARGUMENTS
            && call.cdr().cells().zip(values).all(is_known))
        .or_decline()?;
        let mut name = None;
        for index in 0..table.signature.len() {
            let class = match values.get(index).filter(|value| !value.is_missing()) {
                Some(&value) => class_of(value).or_decline()?,
                None => world().symbols.missing.print_name(),
            };
            name = Some(Table::longer_name(name, class)?.or_decline()?);
        }
        let function = name.and_then(|name| table.method(name));
        let function = keep(
            function
                .filter(|&found| is_ordinary_method(found))
                .or_decline()?,
        );
        let (function, is_method) = (dispatcher.unwrap_or(function), dispatcher.is_none());
        is_dispatch_on()?.or_decline()?;
        let given = call.cdr().cells().zip(values).map(|(cell, &value)| {
            (
                cell.tag(),
                value,
                (are_promised && !value.is_missing()).then(|| cell.car()),
            )
        });
        let code = world().cache.of_closure(function)?.or_decline()?;
        let names = call.cdr().cells().map(Sexp::tag);
        let has_empty_name = names
            .clone()
            .zip(values)
            .any(|(name, value)| !name.is_null() && value.is_missing());
        (!has_empty_name && !code.plan(names).or_decline()?.is_partial).or_decline()?;
        Ok(Self {
            function,
            is_method,
            code,
            generic,
            call,
            given: given.collect(),
        })
    }
}

impl Vm {
    pub(in crate::vm) fn call_found(&mut self, to: Place, found: Found) -> Flow {
        let Found {
            function,
            is_method,
            code,
            generic,
            call,
            given,
        } = found;
        let name = world().heap.boxed(Value::string(generic.print_name()))?;
        name.mark_shared();
        let (top, caller) = (self.top, Caller::Frame(self.frame));
        let row = given
            .iter()
            .map(|&(name, value, code)| Argument::new(name, value.retained(), code));
        let arguments = self.push_row(row, &[function, call, name])?;
        let matched = Matched::of_code(code, arguments).expect("they have been matched");
        let role = Role::of_method(generic, call);
        let invocation = Invocation::new(function, call, arguments, top, caller, to);
        self.push_call(&Invocation { role, ..invocation }, &matched)?;
        if is_method {
            self.frame.formal.set(Formal::OfPrimitive);
            self.frame.slot(reserved::CLASSES).set(Value::kept(name));
        }
        if matched.code.has_dispatch_variable {
            self.environment_of(self.frame)?;
        }
        self.start_function()
    }

    /// The method of `$`, or of `$<-` if there is a value.
    pub(in crate::vm) fn find_for_field(
        &mut self,
        x: Value,
        field: Sexp,
        value: Option<Value>,
    ) -> Try<Found> {
        let symbols = &world().symbols;
        is_formal(x).or_decline()?;
        let generic = value.map_or(symbols.dollar, |_| symbols.set_dollar);
        let call = dispatched_call(self.own_call(), Some(field), value)?;
        let values = [x, Value::string(field.print_name())]
            .into_iter()
            .chain(value);
        Found::of(generic, call, &values.collect::<SmallVec<[_; 3]>>(), true)
    }

    /// That of a subscript, where R would force each index at once, and that has no effect.
    pub(in crate::vm) fn find_for_subscript(
        &mut self,
        generic: Sexp,
        x: Value,
        value: Option<Value>,
    ) -> Try<Found> {
        is_formal(x).or_decline()?;
        let (call, forced) = (self.own_call(), table_of(generic)?.0.signature.len());
        let count = call
            .cells()
            .count()
            .saturating_sub(2 + usize::from(value.is_some()));
        let mut values: SmallVec<[_; 4]> = smallvec::smallvec![x];
        for code in call.cells().skip(2).take(count).map(Sexp::car) {
            (values.len() < forced || !is_code(code)).or_decline()?;
            values.push(match code == ffi::R_MissingArg {
                true => Value::object(code),
                false => self.foresee(code, self.frame, 0)?.or_decline()?,
            });
        }
        values.extend(value);
        let call = value.map_or(Ok(call), |_| dispatched_call(call, None, value))?;
        Found::of(generic, call, &values, true)
    }
}
