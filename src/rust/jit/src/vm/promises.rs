//! Forcing arguments and promises.

use rir::{Default, Operand, Slot};

use super::code::sexp;
use super::frame::{Argument, Arguments, Frame, Ip, Role};
use super::heap::set_car;
use super::lookup::is_of_dispatch;
use super::requests::Then;
use super::value::{Place, Value, Values, origin, tag};
use super::{Flow, Vm, put, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// An argument whose code is running.
pub struct Forcing {
    argument: &'static Argument,
    delivery: Delivery,
    /// Where the code that needs the value goes on.
    frame: &'static Frame,
    ip: Ip,
    /// The argument is this forcing's own if it lies here.
    top: Values,
}

#[derive(Clone, Copy)]
pub struct Delivery {
    /// Without a temporary for the value, the instruction runs again.
    to: Option<Place>,
    /// The parameter that has the argument.
    parameter: Option<Place>,
}

/// R's mark on a promise that it is forcing. Twice that means that it was interrupted.
pub const BEING_FORCED: u64 = 1 << 8;

/// How far a chain of promises that only name the next is followed.
pub const LONGEST_CHAIN: u32 = 64;

impl Delivery {
    pub const AGAIN: Self = Self {
        to: None,
        parameter: None,
    };

    pub fn to(to: Place) -> Self {
        Self {
            to: Some(to),
            parameter: None,
        }
    }

    pub fn caching_in(self, parameter: Place) -> Self {
        Self {
            parameter: Some(parameter),
            ..self
        }
    }

    #[inline(always)]
    fn deliver(self, argument: &'static Argument, value: Value) {
        // The argument's own code may have assigned the parameter.
        if let Some(parameter) = self.parameter {
            let slot = parameter.get();
            if slot.with_origin(0) == argument.reference(tag::ARGUMENT) {
                parameter.set(value.retained().with_origin(slot.origin()));
            }
        }
        if let Some(to) = self.to {
            put(to, value);
        }
    }

    /// Where the code goes on, if `next` follows the instruction that needs the value.
    #[inline(always)]
    fn resumes_at(self, next: Ip) -> Ip {
        next.offset(-isize::from(self.to.is_none()))
    }
}

/// Forces the argument in a parameter's slot, if that takes no code to run. Otherwise it gives `EMPTY`.
#[inline(always)]
pub fn force_at_once(parameter: Place) -> Value {
    let (slot, argument) = (parameter.get(), Argument::behind(parameter.get()));
    let value = argument.at_once();
    if value.is_value() {
        put(&argument.value, value);
        parameter.set(value.retained().with_origin(slot.origin()));
    }
    value
}

impl Argument {
    /// The value has been counted.
    #[inline(always)]
    pub fn fulfil(&self, value: Value) -> Attempt<()> {
        self.value.set(value);
        if let Some(promise) = self.promise.get().as_object() {
            set_car(promise, world().heap.boxed(value)?);
            promise.environment().release();
            // SAFETY: A forced promise has no environment, and NULL is never collected.
            unsafe { promise.write(layout::TAG, Sexp::null()) };
            promise.set_bits(layout::SEEN, 0);
        }
        Ok(())
    }

    /// The frame of its thunk, if nobody has begun on that and R has not been shown it.
    #[inline(always)]
    pub fn untouched_owner(&self) -> Option<&'static Frame> {
        let is_fresh =
            self.value.get().tag() == tag::UNFORCED && self.promise.get().tag() == tag::EMPTY;
        is_fresh.then(|| self.owner()).flatten()
    }

    /// The value of its thunk, if nobody has begun on that and it takes no code to run. Otherwise `EMPTY`.
    #[inline(always)]
    fn at_once(&self) -> Value {
        let Some(owner) = self.untouched_owner() else {
            return Value::EMPTY;
        };
        if self.variable.0 == 0 {
            return owner.short_thunk(self.entry);
        }
        match owner.slot(self.variable).get() {
            cell if cell.tag() == tag::CELL => Value::in_cell(cell.sexp()),
            value if value.is_value() => value.with_origin(0),
            _ => Value::EMPTY,
        }
    }
}

impl Vm {
    /// Delivers an argument's value, at once or by running its code first.
    #[inline]
    pub(super) fn force(&mut self, argument: &'static Argument, delivery: Delivery) -> Flow {
        let state = argument.value.get();
        if state.tag() != tag::UNFORCED || argument.promise.get().tag() != tag::EMPTY {
            return self.force_seen(argument, delivery);
        }
        let owner = argument
            .owner()
            .expect("an argument without a promise has a thunk");
        let value = argument.at_once();
        if value.is_value() {
            put(&argument.value, value);
            delivery.deliver(argument, value);
            self.ip = delivery.resumes_at(self.ip);
            return Ok(());
        }
        self.start_thunk(argument, owner, delivery, self.top);
        Ok(())
    }

    /// Forces the argument in a parameter's slot, where [`force_at_once`] has not.
    #[inline(always)]
    pub(super) fn force_parameter(&mut self, parameter: Place, to: Place) -> Flow {
        let argument = Argument::behind(parameter.get());
        let delivery = Delivery::to(to).caching_in(parameter);
        match argument.untouched_owner() {
            Some(owner) => self.start_thunk(argument, owner, delivery, self.top),
            None => self.force_seen(argument, delivery)?,
        }
        Ok(())
    }

    /// Forces an argument that does nothing but read a variable, which has a value or is another such
    /// argument. It leaves any other as it is.
    pub(super) fn force_simple(&mut self, argument: &'static Argument) -> Attempt<Option<Value>> {
        self.force_chain(argument.original(), 0)
    }

    fn force_chain(&mut self, argument: &'static Argument, depth: u32) -> Attempt<Option<Value>> {
        if argument.forced().is_value() {
            return Ok(Some(argument.forced()).filter(|_| !argument.is_empty()));
        }
        let symbol = argument
            .code
            .map(|code| super::source::variable_read_by(code).unwrap_or(code));
        let symbol = symbol.filter(|&symbol| {
            symbol.kind() == kind::SYMBOL && symbol.is_ordinary_name() && !is_of_dispatch(symbol)
        });
        let is_seen = argument
            .promise
            .get()
            .as_object()
            .is_some_and(|promise| promise.has(layout::SEEN));
        let is_fresh =
            argument.value.get().tag() == tag::UNFORCED && !is_seen && depth < LONGEST_CHAIN;
        let (Some(symbol), Some(owner)) = (symbol, is_fresh.then(|| argument.owner()).flatten())
        else {
            return Ok(None);
        };
        let value = match (argument.variable.0 != 0).then(|| owner.slot(argument.variable).get()) {
            Some(slot) if slot.tag() == tag::ARGUMENT => {
                self.force_chain(Argument::behind(slot), depth + 1)?
            }
            Some(slot) if slot.tag() != tag::CELL && slot.tag() != tag::EMPTY => Some(slot),
            _ => read_through_promises(symbol, owner.scope(), depth)?,
        };
        let value = value
            .filter(|value| value.is_value())
            .map(|value| value.with_origin(0));
        value
            .map(|value| argument.fulfil(value.retained()))
            .transpose()?;
        Ok(value)
    }

    /// The same as `force` for one that has a value, has been shown to R or is being forced.
    fn force_seen(&mut self, argument: &'static Argument, delivery: Delivery) -> Flow {
        let value = argument.forced();
        if value.is_value() {
            delivery.deliver(argument, value);
            self.ip = delivery.resumes_at(self.ip);
            return Ok(());
        }
        let promise = self.promise_of(argument)?;
        match argument.owner().filter(|_| !promise.has(layout::SEEN)) {
            Some(owner) => {
                promise.set_bits(layout::SEEN, BEING_FORCED);
                self.start_thunk(argument, owner, delivery, self.top);
                Ok(())
            }
            None => self.force_foreign(promise, delivery),
        }
    }

    #[inline(always)]
    fn start_thunk(
        &mut self,
        argument: &'static Argument,
        owner: &'static Frame,
        delivery: Delivery,
        top: Values,
    ) {
        self.begin_forcing(argument, delivery, top);
        (self.frame, self.ip) = (owner, owner.code.ip(argument.entry));
    }

    #[inline(always)]
    fn begin_forcing(&mut self, argument: &'static Argument, delivery: Delivery, top: Values) {
        argument
            .value
            .set(Value::new(tag::FORCING, argument.value.get().bits));
        let (frame, ip) = (self.frame, delivery.resumes_at(self.ip));
        self.forcings.push(Forcing {
            argument,
            delivery,
            frame,
            ip,
            top,
        });
    }

    /// Puts an argument on the stack for the length of its forcing. Gives it, and the top before it.
    fn push_argument(&mut self, argument: Argument) -> Flow<(&'static Argument, Values)> {
        let mut row = Arguments::empty(self.top);
        self.check_room(0)?;
        row.push(argument);
        self.top = row.end();
        self.top.make_top();
        Ok((row.at(0), row.start))
    }

    pub(super) fn force_default(&mut self, variable: Slot, delivery: Delivery) -> Flow {
        let (frame, slot) = (self.frame, self.frame.slot(variable));
        let thunk =
            default_thunk(frame, variable.variable_index()).expect("the parameter has a default");
        let (argument, top) =
            self.push_argument(Argument::of_thunk(Sexp::null(), thunk, Some(frame)))?;
        slot.set(
            argument
                .reference(tag::ARGUMENT)
                .with_origin(origin::DEFAULTED),
        );
        self.start_thunk(argument, frame, delivery.caching_in(slot), top);
        Ok(())
    }

    /// Forces a promise that has been found in an environment.
    pub(super) fn force_promise(&mut self, promise: Sexp, delivery: Delivery) -> Flow {
        let frame = self.frame;
        let mut arguments = frame.arguments.iter().map(Argument::original);
        if let Some(argument) =
            arguments.find(|argument| argument.promise.get() == Value::object(promise))
        {
            return self.force_seen(argument, delivery);
        }
        let is_own =
            frame.environment.get() == Some(promise.environment()) && !promise.has(layout::SEEN);
        let defaults =
            (0..frame.code.parameter_count()).filter_map(|index| default_thunk(frame, index));
        let mut defaults = defaults.filter(|thunk| is_own && sexp(thunk.code) == promise.body());
        // One expression can be the default of two parameters, and one may be running.
        let is_running = |thunk: &rir::Thunk| {
            let is_this = |argument: &Argument| {
                argument
                    .owner()
                    .is_some_and(|owner| std::ptr::eq(owner, frame))
            };
            self.forcings
                .iter()
                .any(|other| other.argument.entry == thunk.entry && is_this(other.argument))
        };
        let Some(thunk) = defaults.find(|thunk| !is_running(thunk)) else {
            return self.force_foreign(promise, delivery);
        };
        let (argument, top) =
            self.push_argument(Argument::of_thunk(Sexp::null(), thunk, Some(frame)))?;
        put(&argument.promise, Value::object(promise));
        promise.set_bits(layout::SEEN, BEING_FORCED);
        self.start_thunk(argument, frame, delivery, top);
        Ok(())
    }

    /// Forces a promise whose code is no thunk of a frame that is at hand.
    pub(super) fn force_foreign(&mut self, promise: Sexp, delivery: Delivery) -> Flow {
        let (code, environment) = (promise.body(), promise.environment());
        let is_fresh = !promise.has(layout::SEEN);
        let source = super::source::variable_read_by(code).unwrap_or(code);
        let known = match source.kind() {
            _ if !is_fresh => Value::EMPTY,
            kind::SYMBOL if source.is_ordinary_name() && source != ffi::R_MissingArg => {
                // The promise shares the variable's own object, as in R.
                match r::find(source, environment).map(|found| found.0.content()) {
                    Some(r::Content::Value(own)) => Value::object(own),
                    Some(r::Content::Unboxed(kind, bits)) => Value::new(kind, bits),
                    _ => Value::EMPTY,
                }
            }
            kind::PROMISE => Value::bound(code),
            kind::SYMBOL | kind::CALL | kind::BYTECODE | kind::DOTS => Value::EMPTY,
            _ => Value::of(code),
        };
        if known.is_value() {
            super::heap::keep(promise).fulfil(world().heap.boxed(known)?);
            delivery.to.inspect(|&to| put(to, Value::bound(promise)));
            self.ip = delivery.resumes_at(self.ip);
            return Ok(());
        }
        if is_fresh
            && code.kind() == kind::BYTECODE
            && let Some(code) = world().cache.of_code(code, None)?
        {
            let (argument, top) = self.push_argument(Argument::of_object(Sexp::null(), promise))?;
            promise.set_bits(layout::SEEN, BEING_FORCED);
            self.begin_forcing(argument, delivery, top);
            return self.run_code(code, environment, Role::Promise, None);
        }
        let asked = self.ask_to_evaluate(
            promise,
            delivery.to.map_or(Then::Nothing, |to| Then::Put(to, None)),
        );
        self.ip = delivery.resumes_at(self.ip);
        asked
    }

    #[inline]
    pub(super) fn end_thunk(&mut self, from: Operand, is_visible: Option<bool>) -> Flow {
        let [value] = self.fetch([from])?;
        is_visible.inspect(|&is_visible| r::set_visible(is_visible));
        let argument = self.end_forcing(self.registers().take(from, value))?;
        match self.awaited.is_empty() {
            true => Ok(()),
            false => self.retry_shortcut(argument),
        }
    }

    /// The value has been counted. Gives the address of the argument that it is for.
    #[inline(always)]
    pub(super) fn end_forcing(&mut self, value: Value) -> Attempt<*const Argument> {
        let argument = self
            .forcings
            .last()
            .expect("a thunk is being forced")
            .argument;
        argument.fulfil(value)?;
        let Forcing {
            delivery,
            frame,
            ip,
            top,
            ..
        } = self.forcings.pop().expect("it was there");
        delivery.deliver(argument, value);
        if top != self.top {
            value.release();
            argument.promise.get().release();
        }
        (self.frame, self.ip, self.top) = (frame, ip, top);
        Ok(argument)
    }

    /// Marks the promises that a jump has interrupted, as R does.
    pub(super) fn abandon_forcings(&mut self, kept: usize) {
        for Forcing { argument, .. } in self.forcings.drain(kept.min(self.forcings.len())..) {
            if argument.value.get().tag() == tag::FORCING {
                argument
                    .value
                    .set(Value::new(tag::UNFORCED, argument.value.get().bits));
            }
            if let Some(promise) = argument.promise.get().as_object() {
                promise.set_bits(layout::SEEN, 2 * BEING_FORCED);
            }
        }
    }
}

/// A variable's value, where any promises on the way to it do nothing but name the next. It forces those.
pub fn read_through_promises(name: Sexp, environment: Sexp, depth: u32) -> Attempt<Option<Value>> {
    let Some((binding, _)) = r::find(name, environment) else {
        return Ok(None);
    };
    let r::Content::Unforced(promise) = binding.content() else {
        return Ok(Some(super::lookup::value_of(binding.cell())));
    };
    let next = super::source::variable_read_by(promise.body()).unwrap_or(promise.body());
    let is_name =
        next.kind() == kind::SYMBOL && next != ffi::R_MissingArg && next.is_ordinary_name();
    if !is_name || is_of_dispatch(next) || promise.has(layout::SEEN) || depth >= LONGEST_CHAIN {
        return Ok(None);
    }
    let value = read_through_promises(next, promise.environment(), depth + 1)?;
    let value = value.filter(|value| value.is_value());
    if let Some(value) = value {
        promise.fulfil(world().heap.boxed(value)?);
    }
    Ok(value)
}

pub fn default_thunk(frame: &'static Frame, parameter: usize) -> Option<&'static rir::Thunk> {
    match frame.code.ir.defaults[parameter] {
        Default::Thunk(id) => Some(&frame.code.ir.thunks[id as usize]),
        _ => None,
    }
}
