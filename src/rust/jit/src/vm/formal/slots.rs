//! Reading and assigning slots, and the fields of Reference Classes.

use super::classes::{Definition, first_string, is_kept_as};
use super::coercion::check_kept;
use super::is_formal;
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::heap::{keep, set_car};
use crate::vm::lookup::value_of;
use crate::vm::primitives::{OrDecline, Try, View, unless_declined};
use crate::vm::subscripts::symbol_for;
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, clear, world};

/// `x@name`, unless R must say.
pub fn slot_value(x: Value, name: Sexp) -> Option<Value> {
    let object = x
        .as_object()
        .filter(|object| object.has(layout::S4) && name != ffi::R_RowNamesSymbol);
    match object?.attribute(name) {
        none if none.is_null() => None,
        null if null == world().symbols.null_slot => Some(Value::null()),
        symbol if symbol.kind() == kind::SYMBOL => None,
        value => {
            value.mark_shared();
            Some(Value::of(value))
        }
    }
}

/// Changes the object itself.
pub fn set_slot(object: Sexp, name: Sexp, value: Value) -> Attempt<()> {
    let stored = match value.is_null() {
        true => world().symbols.null_slot,
        false => world().heap.boxed(value)?,
    };
    match object.attributes().cells().find(|cell| cell.tag() == name) {
        Some(cell) => set_car(cell, stored),
        None => world().heap.append_attribute(object, name, stored)?,
    }
    Ok(())
}

/// The environment of an object of a class that contains one.
pub fn environment_in(x: Value) -> Option<Sexp> {
    let object = x.of_kind(kind::S4)?;
    Some(object.attribute(world().symbols.hidden_data)).filter(|x| x.kind() == kind::ENVIRONMENT)
}

/// A field that has a class is an active binding, whose function keeps the value in another variable.
pub struct Field {
    pub binding: Sexp,
    class: Sexp,
    is_once_only: bool,
}

impl Field {
    /// `None` unless the function is the one that `setRefClass()` makes.
    #[inline(never)]
    pub fn behind(binding: Sexp) -> Option<Self> {
        (binding.kind() != kind::SYMBOL && binding.has(layout::ACTIVE)).then_some(())?;
        let function = Some(binding.car()).filter(|function| function.kind() == kind::CLOSURE)?;
        let string = |name| first_string(Value::of(function.attribute(name)));
        (string(ffi::R_ClassSymbol)?.bytes() == b"defaultBindingFunction").then_some(())?;
        // Its body is `{ if (missing(value)) variable else { set(.self, _, _, _, is_once_only, value) ... } }`.
        let part = |code: Sexp, index| {
            (code.kind() == kind::CALL).then(|| Some(code.cells().nth(index)?.car()))?
        };
        let choice = part(function.body().expression(), 1)?;
        let (variable, setting) = (part(choice, 2)?, part(part(choice, 3)?, 1)?);
        (variable.kind() == kind::SYMBOL).then_some(())?;
        Some(Self {
            binding: function.environment().binding(variable)?.cell(),
            is_once_only: Value::of(part(setting, 5)?).as_flag()?,
            class: string(world().symbols.class_name)?,
        })
    }

    pub fn takes(&self, value: Value) -> Attempt<bool> {
        let is_plain = !self.is_once_only && !self.binding.has(layout::ACTIVE);
        // `is()` goes by `inherits()` for some S3 classes.
        let is_judged_alike =
            is_kept_as(value, self.class) || is_formal(value) || !value.has_attributes();
        Ok(
            is_plain
                && is_judged_alike
                && unless_declined(check_kept(value, self.class))?.is_some(),
        )
    }
}

/// The value of a binding that may be such a field, or `EMPTY`.
#[inline]
pub fn value_of_field(binding: Sexp) -> Value {
    match value_of(binding) {
        value if value.is_value() => value,
        _ => Field::behind(binding).map_or(Value::EMPTY, |field| value_of(field.binding)),
    }
}

/// What a C routine of the methods package gives, for those that its R code calls all the time.
pub fn routine(name: &[u8], values: &[Value]) -> Try<Value> {
    match (name, values) {
        (b"R_identC", &[a, b]) => {
            let only = |x: Value| {
                let view = View::of(x).filter(|x| x.kind == kind::STRING && x.length == 1)?;
                Some(view.item(0)).filter(|&string| string != ffi::R_NaString)
            };
            let (a, b) = only(a).zip(only(b)).or_decline()?;
            Ok(Value::logical(a == b))
        }
        (b"R_getClassFromCache", &[class, _]) if class.kind() == kind::S4 => Ok(class),
        (b"R_getClassFromCache", &[class, table]) => {
            let table = table.of_kind(kind::ENVIRONMENT).or_decline()?;
            Ok(Value::object(Definition::in_table(class, table)?.0))
        }
        (b"R_get_slot", &[x, name]) => slot_value(x, symbol_for(name)?.or_decline()?).or_decline(),
        _ => None.or_decline(),
    }
}

impl Vm {
    /// `x@name`, where `x` is in the slot.
    pub(in crate::vm) fn slot_of(&mut self, slot: Place, name: Sexp) -> Flow {
        if let Some(value) = slot_value(slot.get(), name) {
            slot.replace(value.retained()).release();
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

    /// What `@` or `@<-` gives as a part of an assignment. No temporary counts the operands.
    pub(in crate::vm) fn access_slot(
        &mut self,
        function: Sexp,
        [x, value]: [Value; 2],
    ) -> Attempt<Option<Value>> {
        let (symbols, name) = (&world().symbols, self.own_call().cdr().cdr().car());
        let name = if name.kind() == kind::SYMBOL {
            Some(name)
        } else {
            symbol_for(Value::of(name))?
        };
        let Some(name) = name else {
            return Ok(None);
        };
        if function == symbols.at.cdr() {
            return Ok(slot_value(x, name));
        }
        let assign = || {
            // SAFETY: It takes a primitive, and only reads a table.
            let has_methods = || !unsafe { ffi::R_primitive_methods(function) }.is_null();
            (function == symbols.set_at.cdr() && x != value && !has_methods()).or_decline()?;
            let (object, class) = (x.as_object().or_decline()?, Definition::of(x)?);
            (object.kind() == kind::S4 || object.is_plain_vector()).or_decline()?;
            class.check_slot(name.print_name(), value)?;
            class.rule_out_methods(symbols.set_at)?;
            self.protect_other_holder(x);
            let object = match object.references() > 1 {
                true => world().heap.shallow_copy(object)?,
                false => keep(object),
            };
            set_slot(object, name, value)?;
            Ok(Value::object(object))
        };
        unless_declined(assign())
    }

    /// The arguments of a special primitive, whose first has this value.
    pub(in crate::vm) fn with_first_forced(
        &mut self,
        arguments: Sexp,
        first: Value,
    ) -> Attempt<Sexp> {
        let heap = &world().heap;
        heap.node(
            kind::PAIRLIST,
            heap.forced_promise(arguments.car(), first)?,
            arguments.cdr(),
            arguments.tag(),
        )
    }
}
