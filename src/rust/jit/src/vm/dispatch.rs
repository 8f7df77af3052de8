//! Calling S3 methods from `UseMethod()` and from primitives.

use gnur::Instr;
use rir::{Bracket, Id, Input, Operand, Slot};

use super::calls::{Invocation, is_code};
use super::frame::{Argument, Arguments, Caller, Frame, Role, reserved};
use super::heap::{ListBuilder, keep};
use super::matching::{MOST_ARGUMENTS, Matched};
use super::methods::{Search, classes_of, top_level};
use super::primitives::{Operands, unless_declined};
use super::promises::Delivery;
use super::requests::CALL;
use super::value::{Place, Value, Values};
use super::{Flow, Vm, put, world};
use crate::r::{Attempt, Sexp, ffi, kind, layout};

/// How a method was chosen, which R keeps in variables of its frame.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub generic: Sexp,
    /// The name of the method, and of its group if it was chosen as a group's.
    pub method: Sexp,
    pub group: Option<Sexp>,
    /// The object's classes, and the first that has not been passed by.
    pub classes: Sexp,
    pub first: u32,
    /// For an operator, how many operands it has, and a bit for each that has the class.
    pub operands: Option<(u8, u8)>,
    /// The top level of the generic.
    pub home: Sexp,
    /// The method that called `NextMethod()`.
    pub previous: Option<&'static Frame>,
}

/// A method that has been found.
#[derive(Clone, Copy)]
pub struct Method {
    pub function: Sexp,
    pub dispatch: Dispatch,
}

pub enum Choice {
    Default,
    Method(Method),
    ForR,
}

impl Dispatch {
    /// The variables, in R's order.
    pub fn variables(&self, caller: Sexp) -> Attempt<[(Sexp, Sexp); 6]> {
        let (heap, symbols) = (&world().heap, &world().symbols);
        let string = |symbol: Option<Sexp>| symbol.map_or(ffi::R_BlankString, Sexp::print_name);
        let (count, sides) = self.operands.unwrap_or((1, 1));
        let methods =
            [0, 1].map(|side| string(Some(self.method).filter(|_| sides >> side & 1 != 0)));
        Ok([
            (
                symbols.generic_variable,
                heap.items(kind::STRING, &[string(Some(self.generic))])?,
            ),
            (symbols.class_variable, self.class_variable()?),
            (
                symbols.method_variable,
                heap.items(kind::STRING, &methods[..count.into()])?,
            ),
            (
                symbols.group_variable,
                heap.items(kind::STRING, &[string(self.group)])?,
            ),
            (symbols.call_variable, caller),
            (symbols.definition_variable, self.home),
        ])
    }

    fn class_variable(&self) -> Attempt<Sexp> {
        let (heap, rest) = (&world().heap, &self.classes.items()[self.first as usize..]);
        let previous = match self.previous.and_then(|frame| frame.dispatch.get()) {
            Some(earlier) => earlier.class_variable()?,
            None if self.operands.is_some() => Sexp::null(),
            None if rest.is_empty() => return Ok(Sexp::null()),
            None if self.first == 0 => return Ok(self.classes),
            None => self.classes,
        };
        let classes = heap.items(kind::STRING, rest)?;
        if !previous.is_null() {
            heap.append_attribute(classes, world().symbols.previous, previous)?;
        }
        Ok(classes)
    }
}

/// A call with another function's name, whose arguments it shares.
pub fn renamed(call: Sexp, name: Sexp) -> Attempt<Sexp> {
    world()
        .heap
        .node(kind::CALL, name, call.cdr(), Sexp::null())
}

/// The call that R dispatches an assignment or a `$` with. It has the field as a string, and the value
/// as a promise.
pub fn dispatched_call(call: Sexp, field: Option<Sexp>, value: Option<Value>) -> Attempt<Sexp> {
    let (heap, mut copy) = (&world().heap, ListBuilder::new());
    for (index, cell) in call.cells().enumerate() {
        let part = match (field, value) {
            (Some(field), _) if index == 2 => heap.boxed(Value::string(field.print_name()))?,
            (_, Some(value)) if cell.cdr().is_null() => {
                let promise = heap.forced_promise(cell.car(), value)?;
                // As in R, it does not count: the call may outlast the assignment.
                if let Some(object) = value.as_object() {
                    object.release();
                    promise.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
                    crate::pools::pools().forget_young();
                }
                promise
            }
            _ => cell.car(),
        };
        copy.push(heap.node(
            if index == 0 {
                kind::CALL
            } else {
                kind::PAIRLIST
            },
            part,
            Sexp::null(),
            cell.tag(),
        )?);
    }
    Ok(copy.finish())
}

impl Vm {
    /// The first method for a value's classes, or else the generic's default one.
    #[inline]
    pub(super) fn choose(
        &mut self,
        generic: Sexp,
        value: Value,
        caller: Caller,
        home: Sexp,
    ) -> Attempt<Choice> {
        let default = world().symbols.default.print_name();
        self.first_method(generic, None, value, Some(default), caller, home)
    }

    /// Tries each of the value's classes and then `last`: for the generic first, and then for its group.
    #[inline(always)]
    pub(super) fn first_method(
        &mut self,
        generic: Sexp,
        group: Option<Sexp>,
        value: Value,
        last: Option<Sexp>,
        caller: Caller,
        home: Sexp,
    ) -> Attempt<Choice> {
        let Some(classes) = classes_of(value) else {
            return Ok(Choice::ForR);
        };
        for (first, class) in classes.items().iter().copied().chain(last).enumerate() {
            for group in std::iter::once(None).chain(group.map(Some)) {
                match self.find_method(group.unwrap_or(generic), class, caller, home)? {
                    Search::Nothing => {}
                    Search::ForR => return Ok(Choice::ForR),
                    Search::Closure { function, name } => {
                        let dispatch = Dispatch {
                            generic,
                            method: name,
                            group,
                            classes,
                            first: first as u32,
                            operands: None,
                            home,
                            previous: None,
                        };
                        return Ok(Choice::Method(Method { function, dispatch }));
                    }
                }
            }
        }
        Ok(Choice::Default)
    }

    /// Whether a primitive is sure to take its default way with this value.
    pub(super) fn has_no_method(
        &mut self,
        generic: Sexp,
        value: Value,
        caller: Caller,
    ) -> Attempt<bool> {
        let choice = self.choose(generic, value, caller, ffi::R_BaseEnv)?;
        Ok(matches!(choice, Choice::Default))
    }

    /// As [`Vm::choose`], for a primitive that the running code calls.
    #[inline]
    pub(super) fn choose_for_primitive(&mut self, generic: Sexp, value: Value) -> Attempt<Choice> {
        self.choose(generic, value, Caller::Frame(self.frame), ffi::R_BaseEnv)
    }

    pub(super) fn use_method(&mut self, to: Place, generic: Sexp) -> Flow {
        let (frame, code) = (self.frame, self.frame.code);
        // Before R 4.4 a method inherits the generic's own variables.
        let has_variables = match frame.environment.get() {
            Some(environment) => environment.car().cells().count() != code.parameter_count(),
            None => frame.defined.get() > 0 || frame.dispatch.get().is_some(),
        };
        if has_variables
            || code.parameter_count() == 0
            || !std::ptr::eq(world().frames.last(), frame)
        {
            return self.special(to, self.own_call());
        }
        let (arguments, top) = match self.pending_arguments(to) {
            Some(imported) => (imported, imported.start),
            None if frame.role == Role::Entered => {
                let given = frame.slot(reserved::ARGUMENTS).get().sexp().cells();
                let top = self.top;
                (
                    self.push_row(
                        given.map(|cell| Argument::of_object(cell.tag(), cell.car())),
                        &[],
                    )?,
                    top,
                )
            }
            None => (frame.arguments, self.top),
        };
        to.set(Value::EMPTY);
        let matched =
            Matched::of_code(code, arguments).filter(|_| arguments.count <= MOST_ARGUMENTS);
        let first = match code.dots {
            Some(0) => (arguments.count > 0).then_some(0),
            _ => matched.and_then(|matched| {
                (0..arguments.count).find(|&at| matched.parameter(at) == Some(0))
            }),
        };
        let object = first
            .map(|index| arguments.at(index).original())
            .filter(|object| !object.is_empty());
        if let Some(object) = object {
            if !object.forced().is_value() {
                if top != self.top {
                    to.set(Value::EMPTY.with_origin(arguments.count as u32 + 1));
                }
                return self.force(object, Delivery::AGAIN);
            }
            if let Choice::Method(method) = self.choose(
                generic,
                object.forced(),
                frame.caller,
                top_level(frame.scope()),
            )? && self.invoke(to, method, frame.call, arguments, top, frame.caller)?
            {
                return self.start_function();
            }
        }
        self.drop_arguments_since(top);
        self.special(to, self.own_call())
    }

    pub(super) fn drop_arguments_since(&mut self, top: Values) {
        Self::release_arguments(Arguments {
            start: top,
            count: self.top.since(top) / Argument::ENTRIES,
        });
        self.top = top;
    }

    /// Pushes a method's frame, unless R must call it.
    pub(super) fn invoke(
        &mut self,
        to: Place,
        Method { function, dispatch }: Method,
        call: Sexp,
        arguments: Arguments,
        top: Values,
        caller: Caller,
    ) -> Attempt<bool> {
        let Some(matched) = Matched::new(keep(function), arguments)? else {
            return Ok(false);
        };
        let role = Role::of_method(dispatch.generic, call);
        let (call, dispatch) = (renamed(call, dispatch.method)?, Some(dispatch));
        self.push_call(
            &Invocation {
                function,
                call,
                arguments,
                top,
                caller,
                dispatch,
                role,
                to,
            },
            &matched,
        )?;
        Ok(true)
    }

    /// Calls a method for a primitive, which has a frame of its own. The arguments are on top of the
    /// stack, and are dropped if R must make the call.
    pub(super) fn invoke_from_primitive(
        &mut self,
        to: Place,
        method: Method,
        call: Sexp,
        arguments: Arguments,
        caller: Caller,
    ) -> Flow<bool> {
        if Matched::new(keep(method.function), arguments)?.is_none() {
            self.drop_arguments_since(arguments.start);
            return Ok(false);
        }
        let (function, top) = (method.dispatch.generic.cdr(), arguments.start);
        let invocation = Invocation {
            role: Role::Dispatcher,
            ..Invocation::new(function, call, arguments, top, caller, to)
        };
        let to = self.push_dispatcher(&invocation)?;
        let is_pushed = self.invoke(to, method, call, arguments, self.top, caller)?;
        assert!(is_pushed, "the arguments have been matched");
        self.start_function().map(|()| true)
    }

    /// Gives whether a method has been called.
    pub(super) fn dispatch_primitive(
        &mut self,
        to: Place,
        method: Method,
        operands: &Operands,
    ) -> Flow<bool> {
        if operands.values.len() > MOST_ARGUMENTS
            || operands
                .values
                .iter()
                .any(|v| v.as_object().is_some_and(is_code))
        {
            return Ok(false);
        }
        let given = operands
            .named()
            .map(|(name, value)| Argument::new(name, value.retained(), None));
        let arguments = self.push_row(given, &[method.function, operands.call])?;
        self.invoke_from_primitive(
            to,
            method,
            operands.call,
            arguments,
            Caller::Frame(self.frame),
        )
    }

    /// The same for `$` and `$<-`.
    pub(super) fn dispatch_field(
        &mut self,
        to: Place,
        method: Method,
        x: Value,
        field: Sexp,
        value: Option<Value>,
    ) -> Flow<bool> {
        let call = dispatched_call(self.own_call(), Some(field), value)?;
        let cells: smallvec::SmallVec<[_; 3]> = call.cdr().cells().collect();
        if cells.len() != 2 + usize::from(value.is_some()) {
            return Ok(false);
        }
        let values = [x, Value::string(field.print_name())]
            .into_iter()
            .chain(value);
        let given = cells
            .iter()
            .zip(values)
            .map(|(cell, value)| Argument::new(cell.tag(), value.retained(), Some(cell.car())));
        let arguments = self.push_row(given, &[method.function, call])?;
        self.invoke_from_primitive(to, method, call, arguments, Caller::Frame(self.frame))
    }

    /// A subscript's other arguments are promises of its expression's, so they get code of their own.
    pub(super) fn dispatch_subscript(
        &mut self,
        bracket: Bracket,
        to: Slot,
        x: Operand,
        value: Option<Operand>,
        target: rir::Ip,
    ) -> Flow {
        let (frame, symbols, [object]) = (self.frame, &world().symbols, self.fetch([x])?);
        let generic = match (bracket, value) {
            (Bracket::Single, None) => symbols.brackets,
            (Bracket::Double, None) => symbols.double_brackets,
            (Bracket::Single, Some(_)) => symbols.set_brackets,
            (Bracket::Double, Some(_)) => symbols.set_double_brackets,
        };
        if !object.has_class() {
            return Ok(());
        }
        let is_assignment = value.is_some();
        let code = match self.choose_for_primitive(generic, object)? {
            Choice::Default => return Ok(()),
            Choice::Method(_) => frame.code.nested(self.ip, |call| Input::Method {
                call,
                is_assignment,
            })?,
            Choice::ForR => None,
        };
        let values = [
            object,
            value.map_or(Value::null(), |value| self.registers().peek(value)),
        ];
        let operands: smallvec::SmallVec<[_; 2]> = [x].into_iter().chain(value).collect();
        let Some(code) = code else {
            if let Some(found) =
                unless_declined(self.find_for_subscript(generic, object, value.map(|_| values[1])))?
            {
                self.consume_for_r(&operands);
                self.jump(target);
                return self.call_found(frame.slot(to), found);
            }
            if let Some(result) =
                self.dispatch_subscript_in_r(bracket, &values[..operands.len()])?
            {
                self.registers().finish(to, result, &operands);
                self.jump(target);
            }
            return Ok(());
        };
        let (environment, registers) = (self.environment_of(frame)?, self.registers());
        self.jump(target);
        self.run_code(code, environment, Role::Code, Some(frame.slot(to)))?;
        let first = code.ir.first_temporary();
        put(self.frame.slot(first), Value::object(generic));
        for (index, (&operand, value)) in operands.iter().zip(values).enumerate() {
            self.frame
                .slot(first.after(1 + index as u32))
                .set(registers.take(operand, value));
        }
        Ok(())
    }

    /// `None` if there is no method.
    fn dispatch_subscript_in_r(
        &mut self,
        bracket: Bracket,
        operands: &[Value],
    ) -> Attempt<Option<Value>> {
        let nothing = world().parts.unknown_handlers;
        let result = self.run_snippet(|snippet| {
            let (target, value) = (snippet.label(), snippet.constant(nothing));
            for &operand in operands {
                snippet.operand(operand)?;
            }
            snippet.emit(match (bracket, operands.len()) {
                (Bracket::Single, 1) => Instr::StartSubsetN { call: CALL, target },
                (Bracket::Double, 1) => Instr::StartSubset2N { call: CALL, target },
                (Bracket::Single, _) => Instr::StartSubassignN { call: CALL, target },
                (Bracket::Double, _) => Instr::StartSubassign2N { call: CALL, target },
            });
            Ok(_ = snippet.emit(Instr::LdConst { value }).bind(target))
        })?;
        Ok(Some(result).filter(|&result| result != Value::object(nothing)))
    }

    /// The temporaries from `first` on hold the generic, the object and perhaps the value.
    pub(super) fn call_method(&mut self, to: Place, first: Slot, call: Id) -> Flow {
        let frame = self.frame;
        let (generic, object) = (
            frame.slot(first).get().sexp(),
            frame.slot(first.after(1)).get(),
        );
        let value = generic
            .print_name()
            .bytes()
            .ends_with(b"<-")
            .then(|| frame.slot(first.after(2)).get());
        let caller = Caller::Environment(frame.scope());
        let arguments = self.push_arguments(&frame.code.calls[call as usize])?;
        let call = if value.is_some() {
            dispatched_call(self.own_call(), None, value)?
        } else {
            self.own_call()
        };
        if let Choice::Method(method) = self.choose(generic, object, caller, ffi::R_BaseEnv)? {
            if self.invoke_from_primitive(to, method, call, arguments, caller)? {
                return Ok(());
            }
        } else {
            self.drop_arguments_since(arguments.start);
        }
        let bracket = if generic.name().starts_with("[[") {
            Bracket::Double
        } else {
            Bracket::Single
        };
        let operands: smallvec::SmallVec<[_; 2]> = [object].into_iter().chain(value).collect();
        put(
            to,
            self.dispatch_subscript_in_r(bracket, &operands)?
                .expect("there is a method"),
        );
        Ok(())
    }
}
