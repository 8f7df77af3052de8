//! Making a frame's environment and its promises, and letting go of their values when it returns.

use rir::{Default, Slot};
use smallvec::{SmallVec, smallvec};

use super::code::sexp;
use super::formal::Formal;
use super::frame::{Argument, Caller, Frame, Role, reserved};
use super::heap::{ListBuilder, Scope, set_car};
use super::promises::BEING_FORCED;
use super::value::{Value, origin, tag};
use super::{Vm, put, world};
use crate::pools::pools;
use crate::r::{Attempt, Sexp, ffi, kind, layout};

/// The frames whose environments exist but have no variables yet. A promise needs the environment of
/// its own frame, so one environment can lead to any number.
type Unfilled = SmallVec<[&'static Frame; 4]>;

/// R's marks on the binding of an argument that was not given, without a default and with one.
const MISSING: u64 = 1 << 8;
const DEFAULTED: u64 = 2 << 8;

impl Vm {
    #[inline]
    pub(super) fn environment_of(&mut self, frame: &'static Frame) -> Attempt<Sexp> {
        match frame.environment.get() {
            Some(environment) => Ok(environment),
            None => self.filling(|unfilled| shell(frame, unfilled)),
        }
    }

    pub(super) fn caller_environment(&mut self, caller: Caller) -> Attempt<Sexp> {
        match caller {
            Caller::Frame(frame) => self.environment_of(frame),
            Caller::Environment(environment) => Ok(environment),
        }
    }

    /// The argument as R would have it: a promise, or a plain value.
    pub(super) fn promise_of(&mut self, argument: &'static Argument) -> Attempt<Sexp> {
        self.filling(|unfilled| promise_of(argument, unfilled))
    }

    /// Makes the list of a call's arguments, for its context.
    pub(super) fn list_arguments(&mut self, frame: &'static Frame) -> Attempt<()> {
        let list = self.filling(|unfilled| {
            let mut list = ListBuilder::new();
            for argument in frame.arguments.iter() {
                let object = promise_of(argument, unfilled)?;
                // The argument holds its promise, and is the one to let go of it.
                list.push(
                    world()
                        .heap
                        .uncounted_cell(object, Sexp::null(), argument.name)?,
                );
            }
            Ok(list.finish())
        })?;
        frame.slot(reserved::ARGUMENTS).set(Value::kept(list));
        Ok(())
    }

    fn filling(&mut self, start: impl FnOnce(&mut Unfilled) -> Attempt<Sexp>) -> Attempt<Sexp> {
        let mut unfilled = smallvec![];
        let made = start(&mut unfilled)?;
        while let Some(frame) = unfilled.pop() {
            fill(frame, &mut unfilled)?;
        }
        Ok(made)
    }
}

pub(super) fn caller_shell(caller: Caller, unfilled: &mut Unfilled) -> Attempt<Sexp> {
    match caller {
        Caller::Frame(frame) => shell(frame, unfilled),
        Caller::Environment(environment) => Ok(environment),
    }
}

fn shell(frame: &'static Frame, unfilled: &mut Unfilled) -> Attempt<Sexp> {
    if let Some(environment) = frame.environment.get() {
        return Ok(environment);
    }
    let parent = match frame.role {
        Role::Dispatcher => caller_shell(frame.caller, unfilled)?,
        _ => frame.enclosure,
    };
    let environment = world()
        .heap
        .node(kind::ENVIRONMENT, Sexp::null(), parent, Sexp::null())?;
    frame
        .slot(reserved::ENVIRONMENT)
        .set(Value::kept(environment));
    frame.environment.set(Some(environment));
    unfilled.push(frame);
    Ok(environment)
}

/// R lists the variables that the code has defined, latest first, then those of dispatch, then the
/// parameters.
fn fill(frame: &'static Frame, unfilled: &mut Unfilled) -> Attempt<()> {
    let (heap, code, environment) = (&world().heap, frame.code, frame.scope());
    let mut has_special_symbol = false;
    let mut prepend = |name: Sexp, object| {
        has_special_symbol |= name.has(layout::SPECIAL_SYMBOL);
        let cell = heap.node(kind::PAIRLIST, object, environment.car(), name)?;
        set_car(environment, cell);
        Attempt::Ok(cell)
    };
    let link = |variable, cell: Sexp| {
        frame
            .slot(variable)
            .replace(Value::new(tag::CELL, cell.word()))
            .release()
    };

    let (count, is_formal_method) = (code.parameter_count(), frame.formal.get() == Formal::Method);
    for index in 0..count {
        let variable = Slot::of_variable(if is_formal_method {
            index
        } else {
            count - 1 - index
        });
        let _scope = Scope::new();
        let (object, mark) = parameter(frame, variable, unfilled)?;
        let cell = prepend(code.variable_name(variable), object)?;
        cell.set_bits(layout::MISSING, mark);
        link(variable, cell);
    }
    if let Some(dispatch) = frame.dispatch.get() {
        let _scope = Scope::new();
        for (name, object) in dispatch
            .variables(caller_shell(frame.caller, unfilled)?)?
            .into_iter()
            .rev()
        {
            if environment.binding(name).is_none() {
                prepend(name, object)?;
            }
        }
    }
    for (name, object) in super::formal::variables(frame) {
        prepend(name, object)?;
    }
    let others = code.variables().skip(code.parameter_count());
    let mut defined: SmallVec<[_; 32]> = others
        .filter(|&other| frame.slot(other).get().tag() != tag::EMPTY)
        .collect();
    defined.sort_unstable_by_key(|&variable| frame.slot(variable).get().origin());
    for variable in defined {
        let _scope = Scope::new();
        let object = match frame.slot(variable).get() {
            closure if closure.tag() == tag::CLOSURE => make_closure(closure.sexp(), environment)?,
            value => heap.boxed(value)?,
        };
        link(variable, prepend(code.variable_name(variable), object)?);
    }
    frame
        .slot(reserved::HEAD)
        .set(Value::kept(environment.car()));
    if !has_special_symbol {
        environment.set_bits(layout::SPECIAL_SYMBOL, layout::SPECIAL_SYMBOL);
    }
    Ok(())
}

/// `parts` are the formals, the body and perhaps a source reference.
pub fn make_closure(parts: Sexp, environment: Sexp) -> Attempt<Sexp> {
    let (heap, parts) = (&world().heap, parts.items());
    let closure = pools().note_young(
        heap.node(kind::CLOSURE, parts[0], parts[1], environment)?,
        0,
    );
    if let Some(&reference) = parts.get(2).filter(|reference| !reference.is_null()) {
        heap.append_attribute(closure, ffi::R_SrcrefSymbol, reference)?;
    }
    Ok(closure)
}

/// What a parameter is bound to, and its mark.
fn parameter(
    frame: &'static Frame,
    variable: Slot,
    unfilled: &mut Unfilled,
) -> Attempt<(Sexp, u64)> {
    let (heap, slot) = (&world().heap, frame.slot(variable).get());
    let default = match frame.code.ir.defaults[variable.variable_index()] {
        Default::None => ffi::R_MissingArg,
        Default::Constant(value) => sexp(value),
        Default::Thunk(id) => sexp(frame.code.ir.thunks[id as usize].code),
    };
    let is_default = slot.origin() & origin::DEFAULTED != 0;
    let is_constant = !super::calls::is_code(default);
    Ok(match slot.tag() {
        tag::DOTS => (dots(frame, unfilled)?, 0),
        tag::MISSING => (ffi::R_MissingArg, MISSING),
        tag::DEFAULT => (heap.promise(default, frame.scope())?, DEFAULTED),
        tag::ARGUMENT => (
            promise_of(Argument::behind(slot), unfilled)?,
            if is_default { DEFAULTED } else { 0 },
        ),
        // S4 dispatch puts the method's default in the place of one that is still a promise.
        _ if is_default && is_constant && frame.function().is_object() => {
            (heap.promise(default, frame.scope())?, DEFAULTED)
        }
        _ if is_default => (heap.forced_promise(default, slot)?, DEFAULTED),
        _ if slot.origin() & origin::PROMISED != 0 => (
            promise_of(
                frame.arguments.at((slot.origin() & origin::INDEX) as usize),
                unfilled,
            )?,
            0,
        ),
        _ => (heap.boxed(slot)?, 0),
    })
}

fn dots(frame: &'static Frame, unfilled: &mut Unfilled) -> Attempt<Sexp> {
    if frame.dots.get() == 0 {
        return Ok(ffi::R_MissingArg);
    }
    let mut list = ListBuilder::new();
    for (index, argument) in frame.arguments.iter().enumerate() {
        if frame.dots.get() >> index & 1 != 0 {
            let object = promise_of(argument, unfilled)?;
            list.push(
                world()
                    .heap
                    .node(kind::PAIRLIST, object, Sexp::null(), argument.name)?,
            );
        }
    }
    let list = list.finish();
    list.set_bits(layout::KIND, kind::DOTS.into());
    frame.slot(reserved::DOTS).set(Value::kept(list));
    Ok(list)
}

fn promise_of(argument: &'static Argument, unfilled: &mut Unfilled) -> Attempt<Sexp> {
    let (heap, argument) = (&world().heap, argument.original());
    if let Some(promise) = argument.promise.get().as_object() {
        return Ok(promise);
    }
    let state = argument.value.get();
    let Some(code) = argument.code else {
        return heap.boxed(state);
    };
    let promise = match state.tag() {
        tag::UNFORCED | tag::FORCING => heap.promise(
            code,
            shell(argument.owner().expect("it has a thunk"), unfilled)?,
        )?,
        _ => heap.forced_promise(code, state)?,
    };
    if state.tag() == tag::FORCING {
        promise.set_bits(layout::SEEN, BEING_FORCED);
    }
    put(&argument.promise, Value::object(promise));
    Ok(promise)
}
