//! S4: calling the method that a generic's table has, and reading slots.

use smallvec::SmallVec;

use super::calls::{Invocation, Matched};
use super::frame::{Argument, Frame, Role, reserved};
use super::lookup::value_of;
use super::value::{Place, Value, origin, tag};
use super::{Flow, Vm, clear, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// A frame's part in S4 dispatch. The method is in [`reserved::CLASSES`].
#[derive(Clone, Copy, PartialEq)]
pub enum Formal {
    No,
    Generic,
    Method,
}

/// The variables that dispatch gives a frame, in the order in which R defines them.
pub fn variables(frame: &Frame) -> SmallVec<[(Sexp, Sexp); 5]> {
    let (symbols, method) = (&world().symbols, || {
        frame.slot(reserved::CLASSES).get().sexp()
    });
    // Each of these is named for one of the method's attributes.
    let attribute = |name: Sexp| {
        let cell = method()
            .attributes()
            .cells()
            .find(|cell| cell.tag().print_name().bytes() == &name.print_name().bytes()[1..]);
        cell.map(|cell| (name, cell.car()))
    };
    let inherited = |name| {
        Some((
            name,
            r::find(name, frame.resume.frame?.enclosure)?.0.cell().car(),
        ))
    };
    let variables = match frame.formal.get() {
        Formal::No => return SmallVec::new(),
        Formal::Generic => {
            let [target, defined, next] =
                [symbols.target, symbols.defined, symbols.next_method].map(attribute);
            [
                target,
                defined,
                next,
                Some((symbols.method_variable, method())),
                None,
            ]
        }
        Formal::Method => [
            attribute(symbols.defined),
            Some((symbols.method_variable, method())),
            attribute(symbols.target),
            inherited(symbols.generic_variable),
            inherited(symbols.methods_variable),
        ],
    };
    variables.into_iter().flatten().collect()
}

/// The first of the classes that `class()` gives.
fn class_of(value: Value) -> Option<Sexp> {
    let classes = match value.as_object().filter(|object| object.is_object()) {
        Some(object) => object.attribute(ffi::R_ClassSymbol),
        None => super::methods::classes_of(value)?,
    };
    let skipped =
        usize::from(value.kind() == kind::DOUBLE && !value.has_class() && classes.length() == 2);
    classes.items().get(skipped).copied()
}

/// `x@name`, unless R must say.
pub fn slot_value(x: Value, name: Sexp) -> Option<Value> {
    let object = x
        .as_object()
        .filter(|object| object.has(layout::S4) && name != ffi::R_RowNamesSymbol);
    // R has a symbol stand for NULL.
    let value = Some(object?.attribute(name))
        .filter(|value| !value.is_null() && value.kind() != kind::SYMBOL)?;
    value.mark_shared();
    Some(Value::of(value))
}

/// Whether R would do no more than call it.
fn is_ordinary_method(method: Sexp) -> bool {
    let is_known = |cell: Sexp| {
        matches!(
            cell.tag().print_name().bytes(),
            b"target" | b"defined" | b"nextMethod" | b"srcref" | b"generic" | b"class"
        )
    };
    method.kind() == kind::CLOSURE
        && method.is_object()
        && method.attributes().cells().all(is_known)
}

/// Whether a generic's body is one call, so that its parameters are still its arguments.
fn only_dispatches(body: Sexp) -> bool {
    let is_call_of = |name: &[u8]| {
        body.kind() == kind::CALL
            && body.car().kind() == kind::SYMBOL
            && body.car().print_name().bytes() == name
            && body.cells().count() == 2
    };
    is_call_of(b"standardGeneric") && body.cdr().car().kind() == kind::STRING
        || is_call_of(b"{") && only_dispatches(body.cdr().car())
}

impl Vm {
    /// The running frame is the generic's.
    pub(super) fn standard_generic(&mut self, to: Place, values: &[Value]) -> Flow<bool> {
        let (frame, symbols) = (self.frame, &world().symbols);
        let variable = |name| {
            frame
                .enclosure
                .binding(name)
                .map_or(Value::EMPTY, |found| value_of(found.cell()))
        };
        let is_own = |name: &Value| {
            name.as_string()
                .is_some_and(|name| frame.function().attribute(symbols.generic).items() == [name])
        };
        if !frame.has_closure() || !matches!(values, [name] if is_own(name)) {
            return Ok(false);
        }
        let Some(table) = variable(symbols.all_methods).of_kind(kind::ENVIRONMENT) else {
            return Ok(false);
        };
        let signature = variable(symbols.signature)
            .of_kind(kind::LIST)
            .zip(variable(symbols.signature_length).as_whole());
        let signature = signature.and_then(|(names, count)| names.items().get(..count as usize));
        let is_fresh = frame.role == Role::Call
            && frame.environment.get().is_none()
            && only_dispatches(frame.code.source.expression());
        if let Some(signature) = signature.filter(|_| {
            is_fresh && frame.dispatch.get().is_none() && std::ptr::eq(frame, world().frames.last())
        }) && let Some(name) = self.name_in_table(signature)?
            && let Some(method) = table
                .binding(name)
                .and_then(|found| value_of(found.cell()).as_object())
            && is_ordinary_method(method)
            && frame.environment.get().is_none()
            && self.call_formal_method(to, method)?
        {
            return Ok(true);
        }
        self.expose()?;
        self.lend_arguments(frame.arguments)?;
        let chains = Some(table.tag())
            .filter(|chains| chains.kind() == kind::LIST)
            .map_or(&[][..], Sexp::items);
        let methods = chains
            .iter()
            .take(256)
            .flat_map(|chain| chain.cells())
            .map(value_of);
        Ok(self
            .lend_closures(
                methods.filter(|method| method.is_value() && method.kind() == kind::CLOSURE),
            )
            .map(|()| false)?)
    }

    /// R rewords an error in one of these arguments, so only those that cannot fail are forced here.
    fn name_in_table(&mut self, signature: &[Sexp]) -> Flow<Option<Sexp>> {
        let (frame, mut name) = (self.frame, None);
        for &parameter in signature {
            let Some(slot) = frame
                .code
                .ir
                .variable(super::code::object(parameter))
                .map(|variable| frame.slot(variable))
            else {
                return Ok(None);
            };
            let class = match slot.get() {
                given if given.tag() == tag::DOTS => None,
                given if given.origin() & origin::DEFAULTED != 0 => {
                    Some(world().symbols.missing.print_name())
                }
                given if given.tag() == tag::ARGUMENT => self
                    .force_harmless(Argument::behind(given))?
                    .and_then(class_of),
                given => class_of(given),
            };
            name = match class {
                Some(class) => world()
                    .methods
                    .joined(name.map(|name| (name, '#')), class)?,
                None => None,
            };
            if name.is_none() {
                break;
            }
        }
        Ok(name)
    }

    /// The method gets the generic's own arguments. It has its default only where the generic has one.
    fn call_formal_method(&mut self, to: Place, function: Sexp) -> Flow<bool> {
        let (frame, top) = (self.frame, self.top);
        let shape = |cell: Sexp| (cell.tag(), cell.car() == ffi::R_MissingArg);
        if !function
            .formals()
            .cells()
            .map(shape)
            .eq(frame.function().formals().cells().map(shape))
        {
            return Ok(false);
        }
        let Some(matched) = Matched::new(function, frame.arguments)?
            .filter(|matched| !matched.code.has_dispatch_variable)
        else {
            return Ok(false);
        };
        let (call, arguments, caller) = (frame.call, frame.arguments, frame.caller);
        self.push_call(
            &Invocation::new(function, call, arguments, top, caller, to),
            &matched,
        )?;
        for (frame, part) in [(frame, Formal::Generic), (self.frame, Formal::Method)] {
            frame.formal.set(part);
            frame.slot(reserved::CLASSES).set(Value::kept(function));
        }
        self.start_function().map(|()| true)
    }

    /// `x@name`, where `x` is in the slot.
    pub(super) fn slot_of(&mut self, slot: Place, name: Sexp) -> Flow {
        if let Some(value) = slot_value(slot.get(), name) {
            slot.replace(value).release();
            return Ok(());
        }
        let (call, primitive) = (
            self.own_call(),
            world().primitives.named(world().symbols.at),
        );
        let arguments = self.with_first_forced(call.cdr(), slot.get())?;
        clear(slot);
        self.ask_primitive(primitive, [call, arguments], true, slot)
    }

    /// The arguments of a special primitive, whose first has this value.
    pub(super) fn with_first_forced(&mut self, arguments: Sexp, first: Value) -> Attempt<Sexp> {
        let heap = &world().heap;
        heap.node(
            kind::PAIRLIST,
            heap.forced_promise(arguments.car(), first)?,
            arguments.cdr(),
            arguments.tag(),
        )
    }
}
