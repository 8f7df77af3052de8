//! `NextMethod()`.

use rir::Slot;
use smallvec::SmallVec;

use super::calls::call_of;
use super::dispatch::{Dispatch, Method, renamed};
use super::frame::{Argument, Arguments, Caller, Frame, Role};
use super::heap::keep;
use super::lookup::value_of;
use super::matching::{MOST_ARGUMENTS, Matched};
use super::methods::Search;
use super::value::{Place, Value, tag};
use super::{Flow, Vm, clear, world};
use crate::r::{Attempt, Sexp, ffi, kind};

impl Vm {
    /// The running frame is that of `NextMethod()`.
    pub(super) fn next_method(&mut self, to: Place) -> Flow {
        let own = self.frame;
        let known = match (own.role, own.caller) {
            (Role::Call, Caller::Frame(frame)) if is_as_dispatched(frame) => {
                frame.dispatch.get().map(|dispatch| (frame, dispatch))
            }
            _ => None,
        };
        let Some((frame, earlier)) = known else {
            return self.special(to, self.own_call());
        };
        let (choice, dispatch) = self.choose_next(frame, earlier)?;
        let primitive =
            Some(dispatch.generic.cdr()).filter(|&function| world().primitives.is_strict(function));
        let arguments = match (self.pending_arguments(to), choice) {
            (Some(arguments), _) => Some(arguments),
            (None, Search::ForR) => None,
            (None, Search::Nothing) if primitive.is_none() => None,
            (None, _) => self.push_rereads(frame, own)?,
        };
        match (arguments, choice, primitive) {
            (Some(arguments), Search::Closure { function, .. }, _) if to.get().origin() == 0 => {
                let method = Method { function, dispatch };
                let call = self.call_with(frame.call, arguments)?;
                if self.invoke(to, method, call, arguments, arguments.start, frame.caller)? {
                    return self.start_function();
                }
                self.drop_arguments_since(arguments.start);
            }
            (Some(arguments), _, Some(primitive)) => {
                to.set(Value::EMPTY.with_origin(to.get().origin()));
                if !self.force_first(arguments.count, arguments, to)? {
                    return Ok(());
                }
                to.set(Value::EMPTY);
                let call = renamed(self.call_with(frame.call, arguments)?, dispatch.method)?;
                return self.apply_forced(to, primitive, call, arguments, false);
            }
            _ => {}
        }
        clear(to);
        self.special(to, self.own_call())
    }

    fn choose_next(
        &mut self,
        frame: &'static Frame,
        earlier: Dispatch,
    ) -> Attempt<(Search, Dispatch)> {
        let (classes, base) = (
            earlier.classes.items(),
            earlier.group.unwrap_or(earlier.generic),
        );
        let mut dispatch = Dispatch {
            previous: Some(frame),
            ..earlier
        };
        for (index, &class) in classes.iter().enumerate().skip(earlier.first as usize) {
            if world().methods.name(base, class)? == Some(earlier.method) {
                dispatch.first = index as u32 + 1;
                break;
            }
        }
        loop {
            let class = classes.get(dispatch.first as usize).copied();
            let string = class.unwrap_or(world().symbols.default.print_name());
            for generic in [earlier.generic]
                .into_iter()
                .chain(earlier.group.filter(|_| class.is_some()))
            {
                let found = self.find_method(generic, string, frame.caller, earlier.home)?;
                if found != Search::Nothing || class.is_none() {
                    dispatch.method = world().methods.name(generic, string)?.unwrap_or(generic);
                    return Ok((found, dispatch));
                }
            }
            dispatch.first += 1;
        }
    }

    /// If `NextMethod()` has further arguments, R adds to the call the promise of each name that it lacks.
    fn call_with(&mut self, call: Sexp, arguments: Arguments) -> Attempt<Sexp> {
        if self.frame.dots.get() == 0 {
            return Ok(call);
        }
        let mut parts: SmallVec<[_; 8]> = call
            .cdr()
            .cells()
            .map(|cell| (cell.tag(), cell.car()))
            .collect();
        for argument in arguments.iter().filter(|argument| !argument.name.is_null()) {
            if parts.iter().all(|part| part.0 != argument.name) {
                parts.push((argument.name, keep(self.promise_of(argument)?)));
            }
        }
        call_of(call.car(), &parts)
    }

    /// The next method gets a promise of each parameter that had an argument, and the same `...`. Each
    /// further argument of `NextMethod()` replaces the first of its name, or else comes after them.
    fn push_rereads(
        &mut self,
        frame: &'static Frame,
        own: &'static Frame,
    ) -> Attempt<Option<Arguments>> {
        let (code, given) = (frame.code, frame.arguments);
        let Some(matched) = Matched::of_code(code, given)
            .filter(|_| code.ir.rereads.len() == code.parameter_count())
        else {
            return Ok(None);
        };
        let is_defined = |index| match frame.variable(Slot::of_variable(index)) {
            cell if cell.tag() == tag::CELL => {
                super::lookup::stored_in(cell.sexp()) != Some(ffi::R_MissingArg)
            }
            slot => slot.tag() != tag::MISSING,
        };
        let arguments =
            given
                .iter()
                .enumerate()
                .map(|(index, argument)| match matched.parameter(index) {
                    Some(parameter) if !argument.original().is_empty() || is_defined(parameter) => {
                        let thunk = &code.ir.thunks[code.ir.rereads[parameter] as usize];
                        Argument::of_thunk(argument.name, thunk, Some(frame))
                    }
                    _ => argument.forwarding(),
                });
        if own.dots.get() == 0 {
            return self.push_row(arguments, &[]).map(Some);
        }
        let further = own.arguments.iter().enumerate();
        let further = further
            .filter(|(index, _)| own.dots.get() >> index & 1 != 0)
            .map(|(_, extra)| extra);
        let is_odd = |(index, extra): (usize, &'static Argument)| {
            let mut earlier = further.clone().take(index);
            extra.original().is_empty()
                || !extra.name.is_null() && earlier.any(|other| other.name == extra.name)
        };
        if further.clone().enumerate().any(is_odd)
            || given.count + own.arguments.count > MOST_ARGUMENTS
        {
            return Ok(None);
        }
        let mut all: SmallVec<[_; 8]> = arguments.collect();
        for extra in further {
            match all
                .iter_mut()
                .find(|old| !old.name.is_null() && old.name == extra.name)
            {
                Some(old) => *old = extra.forwarding(),
                None => all.push(extra.forwarding()),
            }
        }
        self.push_row(all.into_iter(), &[]).map(Some)
    }
}

/// Whether nothing has changed what `NextMethod()` reads from a method's frame.
fn is_as_dispatched(frame: &Frame) -> bool {
    let (Some(dispatch), false) = (frame.dispatch.get(), frame.code.has_dispatch_variable) else {
        return false;
    };
    let Some(environment) = frame.environment.get() else {
        return true;
    };
    let variable = |name| {
        environment
            .binding(name)
            .map_or(Value::EMPTY, |found| value_of(found.cell()))
    };
    let (symbols, rest) = (
        &world().symbols,
        &dispatch.classes.items()[dispatch.first as usize..],
    );
    let has_classes = |value: Value| match value.as_object() {
        Some(classes) => {
            (classes.is_null() || classes.kind() == kind::STRING) && classes.items() == rest
        }
        None => value.as_string().is_some_and(|class| [class] == rest),
    };
    variable(symbols.generic_variable) == Value::string(dispatch.generic.print_name())
        && has_classes(variable(symbols.class_variable))
}
