//! Calls with lazy arguments.

use std::cell::Cell;

use rir::{Callee, Id, Slot};
use smallvec::SmallVec;

use super::code::{CallSite, Code};
use super::dispatch::Dispatch;
use super::dots::Dots;
use super::driver::STACK_MARGIN;
use super::formal::Formal;
use super::frame::{Argument, Arguments, Caller, Frame, Ip, Resume, Role, reserved};
use super::heap::{ListBuilder, keep};
use super::matching::{MOST_ARGUMENTS, Matched};
use super::primitives::Operands;
use super::promises::Delivery;
use super::requests::Then;
use super::subscripts::is_subset_call;
use super::value::{Place, Value, Values, origin, tag};
use super::{Flow, Vm, clear, put, world};
use crate::pools::release_promise;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// A call of a closure whose arguments are on the stack.
pub struct Invocation {
    pub function: Sexp,
    pub call: Sexp,
    pub arguments: Arguments,
    /// The top before the arguments that are this call's own.
    pub top: Values,
    pub caller: Caller,
    pub dispatch: Option<Dispatch>,
    pub role: Role,
    pub to: Place,
}

impl Invocation {
    /// An ordinary call, which is no method's.
    #[inline(always)]
    pub fn new(
        function: Sexp,
        call: Sexp,
        arguments: Arguments,
        top: Values,
        caller: Caller,
        to: Place,
    ) -> Self {
        Self {
            function,
            call,
            arguments,
            top,
            caller,
            dispatch: None,
            role: Role::Call,
            to,
        }
    }
}

impl Vm {
    /// The function's temporary says how many arguments are on the stack, if they were put there before
    /// some were forced.
    #[inline(never)]
    pub(super) fn call(&mut self, to: Place, slot: Place, call: Id) -> Flow {
        let (frame, function) = (self.frame, slot.get().sexp());
        let site: &'static CallSite = &frame.code.calls[call as usize];
        let is_simple = site.is_in_order && slot.get().origin() == 0;
        let known =
            (is_simple && function.kind() == kind::CLOSURE).then(|| world().cache.known(function));
        let Some(Some(code)) =
            known.filter(|code| code.is_some_and(|code| site.arguments.len() <= code.positional))
        else {
            return self.call_any(to, slot, site);
        };
        let arguments = self.push_given(site, None)?;
        let (top, caller) = (arguments.start, Caller::Frame(frame));
        let invocation = Invocation::new(function, site.call, arguments, top, caller, to);
        self.push_call(&invocation, &Matched::unchecked(code))?;
        clear(slot);
        self.start_function()
    }

    #[inline(never)]
    fn call_any(&mut self, to: Place, slot: Place, site: &'static CallSite) -> Flow {
        let (frame, function) = (self.frame, slot.get().sexp());
        let mut code = None;
        let arguments = match self.pending_arguments(slot) {
            Some(arguments) => arguments,
            None if function.kind() == kind::SPECIAL && !is_subset_call(function, site) => {
                return self.call_special(to, slot, site);
            }
            None if site.has_dots
                && site.callee == (Callee::Any { forced: 0 })
                && self.dots()?.nth(MOST_ARGUMENTS).is_some() =>
            {
                return self.leave_call_to_r(to, slot, site);
            }
            None => {
                if function.kind() == kind::CLOSURE {
                    code = world().cache.of_closure(function)?;
                    if code.is_none() && site.callee == (Callee::Any { forced: 0 }) {
                        return self.leave_call_to_r(to, slot, site);
                    }
                }
                self.push_arguments(site)?
            }
        };
        if function.kind() == kind::SPECIAL {
            return self.call_subset(to, slot, arguments);
        }
        // R fails as it comes to an empty element of `...`.
        let is_builtin = function.kind() == kind::BUILTIN;
        let has_empty = is_builtin && site.has_dots && self.dots()?.any(|dot| dot.is_empty());
        let is_given = |argument: &&'static Argument| !argument.original().is_empty();
        let forced = match site.callee {
            _ if has_empty => arguments.iter().take_while(is_given).count(),
            _ if is_builtin => arguments.count,
            Callee::Any { forced } => forced as usize,
            _ => 0,
        };
        if forced > 0 && !self.force_first(forced, arguments, slot)? {
            return Ok(());
        }
        let call = site.call;
        if is_builtin {
            if has_empty {
                return self.ask_to_evaluate(ffi::R_MissingArg, Then::Nothing);
            }
            slot.set(Value::EMPTY);
            if site.callee == Callee::Setter {
                call.set_bits(layout::ASSIGNMENT_PENDING, layout::ASSIGNMENT_PENDING);
            }
            return self.apply_forced(to, function, call, arguments, true);
        }
        let role = if site.callee == Callee::Getter {
            Role::Getter
        } else {
            Role::Call
        };
        let (top, caller) = (arguments.start, Caller::Frame(frame));
        let invocation = Invocation {
            role,
            ..Invocation::new(function, call, arguments, top, caller, to)
        };
        let matched = match code {
            Some(code) if arguments.count <= MOST_ARGUMENTS => Matched::of_code(code, arguments),
            _ => Matched::new(function, arguments)?,
        };
        if let Some(matched) = &matched {
            self.push_call(&invocation, matched)?;
        }
        keep(function);
        clear(slot);
        match matched {
            Some(_) => self.start_function(),
            None => self.ask_to_call(&invocation),
        }
    }

    pub(super) fn pending_arguments(&self, slot: Place) -> Option<Arguments> {
        let count = slot.get().origin().checked_sub(1)? as usize;
        Some(Arguments {
            start: self.top.before(count * Argument::ENTRIES),
            count,
        })
    }

    /// Gives whether they have their values. If not, the instruction will run again.
    pub(super) fn force_first(
        &mut self,
        count: usize,
        arguments: Arguments,
        slot: Place,
    ) -> Flow<bool> {
        let (frame, next) = (self.frame, self.ip);
        for argument in arguments.iter().take(count).map(Argument::original) {
            if !argument.forced().is_value() {
                slot.set(slot.get().with_origin(arguments.count as u32 + 1));
                self.force(argument, Delivery::AGAIN)?;
                if !std::ptr::eq(self.frame, frame) || self.ip != next.offset(-1) {
                    return Ok(false);
                }
                self.ip = next;
            }
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn push_arguments(&mut self, site: &'static CallSite) -> Flow<Arguments> {
        let dots = site.has_dots.then(|| self.dots()).transpose()?;
        self.push_given(site, dots)
    }

    #[inline(always)]
    fn push_given(&mut self, site: &'static CallSite, dots: Option<Dots>) -> Flow<Arguments> {
        let (frame, registers) = (self.frame, self.registers());
        let count = site.arguments.len() + dots.map_or(0, Iterator::count);
        self.check_room(count * Argument::ENTRIES)?;
        let mut arguments = Arguments::empty(self.top);
        for (source, known) in &site.arguments {
            let value = match *source {
                rir::Argument::Thunk(_) => {
                    Value::new(tag::UNFORCED, std::ptr::from_ref(frame) as u64)
                }
                rir::Argument::Value(operand) | rir::Argument::Forced(operand, _) => {
                    registers.take(operand, registers.peek(operand))
                }
                rir::Argument::Dots => {
                    dots.into_iter()
                        .flatten()
                        .for_each(|dot| arguments.push(dot.passed_on()));
                    continue;
                }
            };
            arguments.push(known.clone());
            arguments.at(arguments.count - 1).value.set(value);
        }
        self.top = arguments.end();
        self.top.make_top();
        Ok(arguments)
    }

    /// Takes arguments off the top of the stack.
    #[inline(always)]
    pub(super) fn release_arguments(arguments: Arguments) {
        for argument in arguments.iter() {
            argument.value.get().release();
            if let Some(promise) = argument.promise.get().as_object() {
                release_promise(promise);
            }
        }
    }

    /// Raises R's error for a recursion that is too deep, if these entries or another frame would be.
    #[inline(always)]
    pub(super) fn check_room(&mut self, entries: usize) -> Attempt<()> {
        match self.top.after(entries + STACK_MARGIN) < Values::end()
            && world().frames.count() < self.deepest
        {
            true => Ok(()),
            false => self.look_for_room(entries),
        }
    }

    #[cold]
    fn look_for_room(&mut self, entries: usize) -> Attempt<()> {
        let frames = &world().frames;
        let limit = Value::of(r::Setting::Expressions.value())
            .as_whole()
            .unwrap_or(5000) as usize;
        let others = (self.first_frame..frames.count())
            .filter(|&at| !frames.at(at).is_function())
            .count();
        self.deepest = self.first_frame + others + limit;
        if self.top.after(entries + STACK_MARGIN) < Values::end()
            && frames.count() < self.deepest
            && frames.has_room()
        {
            self.deepest = self.deepest.min(super::frame::Frames::MOST - 100);
            return Ok(());
        }
        self.expose()?;
        r::session().call("overflow", &[]).map(drop)
    }

    /// Pushes the frame, whose code then runs.
    #[inline(always)]
    pub(super) fn push_call(&mut self, invocation: &Invocation, matched: &Matched) -> Attempt<()> {
        let &Invocation {
            function,
            call,
            arguments,
            top,
            caller,
            dispatch,
            role,
            to,
        } = invocation;
        crate::profile::catch_up();
        let (code, family) = (matched.code, matched.code.family()?.or(self.frame.family));
        self.check_room(code.template.len())?;
        let slots = self.push_slots(code);
        let mut dots = 0;
        for (index, argument) in arguments.iter().map(Argument::original).enumerate() {
            let Some(parameter) = matched.parameter(index) else {
                dots |= 1 << index;
                continue;
            };
            let (value, promised) = (argument.value.get(), origin::PROMISED | index as u32);
            let bound = match argument.code {
                None if value.is_missing() => continue,
                None => value.retained(),
                Some(_) if value.is_value() => value.retained().with_origin(promised),
                Some(_) => argument.reference(tag::ARGUMENT).with_origin(promised),
            };
            slots.at(Slot::of_variable(parameter).0 as usize).set(bound);
        }
        let frame = world().frames.push(Frame {
            role,
            code,
            slots,
            constants: code.constant_values(),
            resume: Resume {
                frame: Some(self.frame),
                ip: self.ip,
                top,
                to: Some(to),
            },
            forcings: self.forcings.len() as u32,
            defined: Cell::new(0),
            environment: Cell::new(None),
            enclosure: if matches!(role, Role::Dispatcher | Role::Eval) {
                caller.scope()
            } else {
                function.environment()
            },
            context: Cell::new(None),
            call,
            arguments,
            dots: Cell::new(dots),
            caller,
            dispatch: Cell::new(dispatch),
            formal: Cell::new(Formal::No),
            family,
        });
        put(frame.slot(reserved::FUNCTION), Value::object(function));
        frame.slot(reserved::CALL).set(Value::kept(call));
        (self.frame, self.ip) = (frame, code.ip(0));
        if let Some(dispatch) = dispatch {
            dispatch.classes.mark_shared();
            frame
                .slot(reserved::CLASSES)
                .set(Value::kept(dispatch.classes));
            if code.has_dispatch_variable {
                self.environment_of(frame)?;
            }
        }
        Ok(())
    }

    /// There is room. Whatever had been kept above the top is then kept no longer.
    #[inline(always)]
    fn push_slots(&mut self, code: &Code) -> Values {
        let slots = self.top;
        for (index, &value) in code.template.iter().enumerate() {
            slots.at(index).set(value);
        }
        self.top = slots.after(code.template.len());
        self.top.make_top();
        slots
    }

    /// A frame that has no variables of its own, like the running one but for these parts.
    fn push_frame(
        &mut self,
        role: Role,
        code: &'static Code,
        slots: Values,
        resume: Resume,
    ) -> &'static Frame {
        world().frames.push(Frame {
            role,
            code,
            slots,
            constants: code.constant_values(),
            resume,
            forcings: self.forcings.len() as u32,
            defined: Cell::new(0),
            environment: Cell::new(None),
            enclosure: self.frame.scope(),
            context: Cell::new(None),
            call: Sexp::null(),
            arguments: Arguments::empty(slots),
            dots: Cell::new(0),
            caller: Caller::Frame(self.frame),
            dispatch: Cell::new(None),
            formal: Cell::new(Formal::No),
            family: self.frame.family,
        })
    }

    /// Starts code that runs in an environment which exists.
    pub(super) fn run_code(
        &mut self,
        code: &'static Code,
        environment: Sexp,
        role: Role,
        to: Option<Place>,
    ) -> Flow {
        self.check_room(code.template.len())?;
        let resume = Resume {
            frame: Some(self.frame),
            ip: self.ip,
            top: self.top,
            to,
        };
        let slots = self.push_slots(code);
        let frame = self.push_frame(role, code, slots, resume);
        frame.environment.set(Some(environment));
        frame
            .slot(reserved::ENVIRONMENT)
            .set(Value::kept(environment));
        (self.frame, self.ip) = (frame, code.ip(0));
        Ok(())
    }

    /// Pushes the frame that a primitive calls a method from. Gives the temporary for the result.
    pub(super) fn push_dispatcher(&mut self, invocation: &Invocation) -> Attempt<Place> {
        let code = world().dispatcher.get().expect("the VM has started");
        self.push_call(invocation, &Matched::unchecked(code))?;
        self.ip = code.ip(1);
        Ok(self.frame.slot(code.ir.first_temporary()))
    }

    pub(super) fn enter_loop(&mut self, on_break: Ip) -> Flow {
        self.check_room(0)?;
        let resume = Resume {
            frame: Some(self.frame),
            ip: self.ip,
            top: self.top,
            to: None,
        };
        self.push_frame(Role::Loop { on_break }, self.frame.code, self.top, resume);
        Ok(())
    }

    /// Calls a primitive whose arguments are on top of the stack, and have their values.
    pub(super) fn apply_forced(
        &mut self,
        to: Place,
        function: Sexp,
        call: Sexp,
        arguments: Arguments,
        dispatches: bool,
    ) -> Flow {
        let primitive = world().primitives.of(function).expect("it is a primitive");
        let (mut values, mut names) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        let mut has_empty = false;
        for argument in arguments.iter() {
            values.push(argument.original().forced());
            has_empty |= argument.original().is_empty();
        }
        if arguments.iter().any(|argument| !argument.name.is_null()) {
            names.extend(arguments.iter().map(|argument| argument.name));
        }
        if has_empty && function.kind() == kind::BUILTIN {
            let (top, caller) = (arguments.start, Caller::Frame(self.frame));
            return self.ask_to_call(&Invocation::new(function, call, arguments, top, caller, to));
        }
        // The entries go on keeping the values from the collector, as any above the top do.
        Self::release_arguments(arguments);
        for &value in values.iter().filter(|value| value.tag() >= tag::STRING) {
            keep(value.sexp());
        }
        self.top = arguments.start;
        if let Some(&x) = values
            .first()
            .filter(|_| call.has(layout::ASSIGNMENT_PENDING))
        {
            self.protect_other_holder(x);
        }
        self.apply_primitive(
            to,
            primitive,
            &Operands {
                values: &values,
                names: &names,
                call,
                dispatches,
            },
        )
    }

    /// Frees temporaries whose values R is about to get. They are kept until it has finished.
    #[inline]
    pub(super) fn consume_for_r(&self, operands: &[rir::Operand]) {
        for &operand in operands {
            let value = self.registers().peek(operand);
            if value.tag() >= tag::STRING {
                keep(value.sexp());
            }
            self.registers().consume(operand);
        }
    }

    /// The running frame is that of `Recall()`.
    pub(super) fn recall(&mut self, to: Place) -> Flow {
        let (frame, top) = (self.frame, self.top);
        if let (Role::Call, Caller::Frame(outer)) = (frame.role, frame.caller)
            && matches!(outer.role, Role::Call | Role::Entered)
            && let Some(matched) = Matched::new(outer.function(), frame.arguments)?
        {
            let (function, call, arguments, caller) =
                (outer.function(), outer.call, frame.arguments, outer.caller);
            self.push_call(
                &Invocation::new(function, call, arguments, top, caller, to),
                &matched,
            )?;
            return self.start_function();
        }
        self.special(to, self.own_call())
    }

    /// Calls a closure on values and code, as `do.call()` does. Gives whether it has.
    pub(super) fn call_on_values(
        &mut self,
        to: Place,
        [head, function]: [Sexp; 2],
        values: &[(Sexp, Sexp)],
        caller: Caller,
    ) -> Flow<bool> {
        let call = call_of(head, values)?;
        let promised = values.iter().map(|&(name, value)| match is_code(value) {
            true => Ok((name, world().heap.promise(value, caller.scope())?)),
            false => Ok((name, value)),
        });
        let promised = promised.collect::<Attempt<SmallVec<[_; 8]>>>()?;
        let given = promised
            .iter()
            .map(|&(name, value)| Argument::of_object(name, value));
        let top = self.top;
        let arguments = self.push_row(given, &[call, function])?;
        let Some(matched) = Matched::new(function, arguments)? else {
            Self::release_arguments(arguments);
            self.top = top;
            return Ok(false);
        };
        self.push_call(
            &Invocation::new(function, call, arguments, top, caller, to),
            &matched,
        )?;
        self.start_function().map(|()| true)
    }

    /// Puts arguments on the stack, over what the instruction has kept so far. That is then kept no
    /// longer, but for `kept`.
    pub(super) fn push_row(
        &mut self,
        given: impl Iterator<Item = Argument>,
        kept: &[Sexp],
    ) -> Attempt<Arguments> {
        self.check_room(0)?;
        let mut arguments = Arguments::empty(self.top);
        given
            .take(MOST_ARGUMENTS + 1)
            .for_each(|argument| arguments.push(argument));
        self.top = arguments.end();
        self.top.make_top();
        kept.iter().for_each(|&object| _ = keep(object));
        Ok(arguments)
    }
}

/// Each argument has its name, or NULL.
pub fn call_of(head: Sexp, arguments: &[(Sexp, Sexp)]) -> Attempt<Sexp> {
    let (heap, null, mut call) = (&world().heap, Sexp::null(), ListBuilder::new());
    call.push(heap.node(kind::CALL, head, null, null)?);
    for &(name, value) in arguments {
        call.push(heap.node(kind::PAIRLIST, value, null, name)?);
    }
    Ok(call.finish())
}

/// Whether R would evaluate the value to something else, were it an argument in a call.
pub fn is_code(object: Sexp) -> bool {
    matches!(
        object.kind(),
        kind::SYMBOL | kind::CALL | kind::PROMISE | kind::BYTECODE | kind::DOTS
    ) && object != ffi::R_MissingArg
}
