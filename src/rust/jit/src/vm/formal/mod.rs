//! S4: calling the method that a generic's table has.

mod active;
pub mod classes;
pub mod coercion;
pub mod inheritance;
mod primitives;
mod selecting;
pub mod slots;
pub mod words;

use std::sync::OnceLock;

use rir::Op;
use smallvec::SmallVec;

use super::calls::Invocation;
use super::frame::{Argument, Frame, Ip, Role, reserved};
use super::lookup::{stored_in, value_of};
use super::matching::Matched;
use super::missing::is_missing_where_read;
use super::primitives::{Halt, OrDecline, Try};
use super::subscripts::symbol_for;
use super::value::{Place, Value, origin, tag};
use super::{Flow, Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
pub use primitives::{Found, is_formal};

/// A frame's part in S4 dispatch. The method is in [`reserved::CLASSES`].
#[derive(Clone, Copy, PartialEq)]
pub enum Formal {
    No,
    /// A generic that is forcing an argument, for its class. That slot has the cell of a handler.
    Selecting,
    Generic,
    Method,
    /// The method of a primitive, whose name is then in that slot.
    OfPrimitive,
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
        Formal::No | Formal::Selecting => return SmallVec::new(),
        Formal::OfPrimitive => [
            Some((symbols.generic_variable, method())),
            None,
            None,
            None,
            None,
        ],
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

/// The methods of a generic, by the classes of some of its parameters.
struct Table {
    methods: Sexp,
    signature: &'static [Sexp],
}

impl Table {
    /// That in a generic's environment.
    fn of(environment: Sexp) -> Option<Self> {
        let variable = |name| Some(value_of(environment.binding(name)?.cell()));
        let symbols = &world().symbols;
        let (parameters, count) = (
            variable(symbols.signature)?.of_kind(kind::LIST)?,
            variable(symbols.signature_length)?.as_whole()?,
        );
        Some(Self {
            methods: variable(symbols.all_methods)?.of_kind(kind::ENVIRONMENT)?,
            signature: parameters.items().get(..count as usize)?,
        })
    }

    /// The name for one more class.
    fn longer_name(name: Option<Sexp>, class: Sexp) -> Attempt<Option<Sexp>> {
        world().methods.joined(name.map(|name| (name, '#')), class)
    }

    fn method(&self, name: Sexp) -> Option<Sexp> {
        value_of(self.methods.binding(name)?.cell()).as_object()
    }
}

/// The first generic of this name from an environment on, as `getGeneric()` finds it.
fn find_generic(name: Sexp, environment: Sexp) -> Try<Sexp> {
    for binding in environment
        .ancestors()
        .filter_map(|place| place.binding(name))
    {
        let value = Some(value_of(binding.cell())).filter(|value| value.is_value());
        let is_generic = |found: &Sexp| !found.attribute(world().symbols.generic).is_null();
        if let Some(generic) = value
            .or_decline()?
            .of_kind(kind::CLOSURE)
            .filter(is_generic)
        {
            return Ok(generic);
        }
    }
    None.or_decline()
}

/// Whether it is a generic that does nothing but dispatch.
pub fn is_plain_generic(function: Sexp) -> bool {
    if function.kind() != kind::CLOSURE || !function.has_class("standardGeneric") {
        return false;
    }
    let (body, name) = (
        function.body().expression(),
        function.attribute(world().symbols.generic),
    );
    if body.kind() != kind::CALL {
        return false;
    }
    let parts: SmallVec<[_; 3]> = body.cells().map(Sexp::car).collect();
    matches!(parts[..], [head, own] if head.kind() == kind::SYMBOL
        && head.name() == "standardGeneric"
        && r::find_function(head, function.environment()).is_some_and(|found| found.cell() == head)
        && own.kind() == kind::STRING
        && own.items() == name.items())
}

/// The parameters whose classes name a generic's methods.
pub fn signature_of(generic: Sexp) -> Option<&'static [Sexp]> {
    Table::of(generic.environment()).map(|table| table.signature)
}

/// The binding of a method in a generic's table, if a call of the generic is simply one of the method.
pub fn formal_method_binding(generic: Sexp, name: Sexp) -> Option<r::Binding> {
    let binding = Table::of(generic.environment())?.methods.binding(name)?;
    let method = value_of(binding.cell()).as_object()?;
    (is_ordinary_method(method) && takes_arguments_of(generic, method)).then_some(binding)
}

/// A method has its default only where the generic has one.
fn takes_arguments_of(generic: Sexp, method: Sexp) -> bool {
    let shape = |cell: Sexp| (cell.tag(), cell.car() == ffi::R_MissingArg);
    (method.formals().cells().map(shape)).eq(generic.formals().cells().map(shape))
}

/// Whether R would do no more than call it.
fn is_ordinary_method(method: Sexp) -> bool {
    let is_known = |cell: Sexp| {
        matches!(
            cell.tag().print_name().bytes(),
            b"target"
                | b"defined"
                | b"nextMethod"
                | b"excluded"
                | b"srcref"
                | b"generic"
                | b"class"
        )
    };
    method.kind() == kind::CLOSURE
        && method.is_object()
        && method.attributes().cells().all(is_known)
}

/// Whether a parameter's binding has its argument, or a default that has not been forced.
fn is_bound_as_given(frame: &Frame, binding: Sexp) -> bool {
    let is_from = |held: Sexp, argument: &Argument| match argument.code {
        Some(_) => argument.promise.get() == Value::object(held),
        None => {
            argument.value.get() == Value::of(held) || argument.value.get() == Value::object(held)
        }
    };
    stored_in(binding).is_some_and(|held| match binding.has(layout::MISSING) {
        _ if binding.tag() == ffi::R_DotsSymbol => true,
        true => !value_of(binding).is_value(),
        false => frame
            .arguments
            .iter()
            .any(|argument| is_from(held, argument.original())),
    })
}

/// Whether a generic has yet to assign anything, or to force a default.
fn is_untouched(frame: &Frame, next: Ip) -> bool {
    let before = &frame.code.ir.ops[..frame.code.index_of(next)];
    // A promise may assign too, so nothing is called. The last call is that of `standardGeneric()`.
    let may_assign = |op: &Op| {
        matches!(
            op,
            Op::Store { .. } | Op::Call { .. } | Op::Checkpoint { .. }
        )
    };
    let is_as_given = |variable: rir::Slot| {
        let slot = frame.slot(variable).get();
        match slot.tag() {
            tag::CELL => is_bound_as_given(frame, slot.sexp()),
            _ => {
                slot.origin() & origin::DEFAULTED == 0
                    || slot == frame.code.template[variable.0 as usize]
            }
        }
    };
    frame.role == Role::Call
        && frame
            .environment
            .get()
            .is_none_or(|own| own.car().cells().count() == frame.code.parameter_count())
        && frame.dispatch.get().is_none()
        && frame.formal.get() == Formal::No
        && !before.iter().rev().skip(1).any(may_assign)
        && frame.defined.get() == 0
        && frame
            .code
            .variables()
            .take(frame.code.parameter_count())
            .all(is_as_given)
}

impl Vm {
    /// The running frame is the generic's.
    pub(super) fn standard_generic(&mut self, to: Place, values: &[Value]) -> Flow<bool> {
        self.end_selecting();
        let (frame, symbols) = (self.frame, &world().symbols);
        let is_own = |name: &Value| {
            name.as_string()
                .is_some_and(|name| frame.function().attribute(symbols.generic).items() == [name])
        };
        let names_itself = match values {
            [name] => is_own(name),
            [name, primitive] if matches!(primitive.kind(), kind::BUILTIN | kind::SPECIAL) => {
                // SAFETY: It takes a primitive, and only reads a table.
                is_own(name)
                    && unsafe { ffi::R_primitive_generic(primitive.sexp()) } == frame.function()
            }
            _ => false,
        };
        if !frame.has_closure() || !names_itself {
            return Ok(false);
        }
        let Some(table) = Table::of(frame.enclosure) else {
            return Ok(false);
        };
        if std::ptr::eq(frame, world().frames.last()) && is_untouched(frame, self.ip) {
            match self.method_in_table(&table, values[0]) {
                Ok(method) if self.call_formal_method(to, method, values[0])? => return Ok(true),
                Ok(_) | Err(Halt::Declined) => {}
                Err(Halt::Forcing) => return Ok(true),
                Err(Halt::Stop(stop)) => return Err(stop),
            }
        }
        self.expose()?;
        self.lend_arguments(frame.arguments)?;
        let chains = Some(table.methods.tag())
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

    fn method_in_table(&mut self, table: &Table, generic: Value) -> Try<Sexp> {
        let mut name = None;
        for &parameter in table.signature {
            let class = self.class_of_parameter(parameter, generic)?;
            name = Some(Table::longer_name(name, class)?.or_decline()?);
        }
        let method = name.and_then(|name| table.method(name));
        method
            .filter(|&method| is_ordinary_method(method))
            .or_decline()
    }

    #[inline]
    fn class_of_parameter(&mut self, parameter: Sexp, generic: Value) -> Try<Sexp> {
        let (frame, missing) = (self.frame, world().symbols.missing.print_name());
        let variable = frame
            .code
            .ir
            .variable(super::code::object(parameter))
            .or_decline()?;
        let given = frame.slot(variable).get();
        let argument = match given.tag() {
            _ if parameter == ffi::R_DotsSymbol => return None.or_decline(),
            tag::CELL if given.sexp().has(layout::MISSING) => return Ok(missing),
            tag::CELL => {
                let matched = Matched::of_code(frame.code, frame.arguments).or_decline()?;
                let is_own = |&at: &usize| matched.parameter(at) == Some(variable.variable_index());
                let index = (0..frame.arguments.count).find(is_own).or_decline()?;
                frame.arguments.at(index).original()
            }
            _ if given.origin() & origin::DEFAULTED != 0 => return Ok(missing),
            tag::ARGUMENT => Argument::behind(given),
            _ => return class_of(given).or_decline(),
        };
        if let Some(value) = self.force_harmless(argument)? {
            return class_of(value).or_decline();
        }
        // Versions of R differ on an argument that passes on a missing one.
        (is_missing_where_read(frame, variable) == Some(false)).or_decline()?;
        (self.can_select() && !argument.forced().is_value()).or_decline()?;
        let names = [symbol_for(generic)?.or_decline()?, parameter];
        self.select_by(argument, frame.slot(variable), names)?;
        Err(Halt::Forcing)
    }

    /// The method gets the generic's own arguments.
    fn call_formal_method(&mut self, to: Place, function: Sexp, name: Value) -> Flow<bool> {
        let is_renamed =
            !function.attribute(words::words().excluded).is_null() && loading_sets_name()?;
        let (frame, top) = (self.frame, self.top);
        if !takes_arguments_of(frame.function(), function) {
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
        if let Some(environment) = frame.environment.get() {
            for (name, object) in variables(frame) {
                self.define(environment, name, Value::object(object))?;
            }
        }
        for frame in [frame, self.frame].into_iter().filter(|_| is_renamed) {
            let environment = self.environment_of(frame)?;
            self.define(environment, world().symbols.generic_variable, name)?;
            frame.check_head();
        }
        self.start_function().map(|()| true)
    }
}

/// Whether this R gives `.Generic` the bare name when it calls a method whose next one is known.
fn loading_sets_name() -> Attempt<bool> {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    if ANSWER.get().is_none() {
        let answer = r::session().call("loading_sets_generic", &[])?;
        _ = ANSWER.set(answer.slice::<i32>() == [1]);
        world().heap.note_definition();
        world().heap.notice_collection()?;
    }
    Ok(ANSWER.get() == Some(&true))
}
