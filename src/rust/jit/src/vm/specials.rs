//! Having R run its special primitives, which take their arguments as code.

use gnur::Instr;
use rir::Callee;

use super::code::CallSite;
use super::frame::{Argument, Caller};
use super::lookup::value_of;
use super::methods::{Search, classes_of};
use super::requests::{CALL, Then};
use super::shortcuts::is_original;
use super::value::{Place, Value};
use super::{Flow, Vm, clear, put, world};
use crate::r::{Attempt, Sexp, ffi, kind};

impl Vm {
    pub(super) fn call_special(&mut self, to: Place, slot: Place, site: &'static CallSite) -> Flow {
        let (function, registers) = (slot.replace(Value::EMPTY), self.registers());
        let forced = |(source, _): &(rir::Argument, Argument)| match *source {
            rir::Argument::Forced(operand, code) => Some((operand, super::code::sexp(code))),
            _ => None,
        };
        let (first, last) = (
            site.arguments.first().and_then(forced),
            site.arguments.last().and_then(forced),
        );
        let (Some((object, _)), value) = (first, last.filter(|_| site.callee == Callee::Setter))
        else {
            return self.ask_special(to, function.sexp(), self.own_call());
        };
        let operands = [
            registers.peek(object),
            value.map_or(Value::null(), |value| registers.peek(value.0)),
        ];
        self.consume_for_r(&[object]);
        value.inspect(|value| self.consume_for_r(&[value.0]));
        if let Some(result) = self.access_slot(function.sexp(), operands)? {
            put(to, result);
            return Ok(());
        }
        self.ask_snippet(to, |snippet| {
            snippet
                .operand(operands[0])?
                .operand(operands[1])?
                .operand(function)?;
            let value = value.map(|value| snippet.constant(value.1));
            let instr = value.map_or(Instr::GetterCall { call: CALL }, |value| {
                Instr::SetterCall { call: CALL, value }
            });
            snippet
                .emit(Instr::CheckFun)
                .emit(Instr::PushNullArg)
                .emit(instr);
            Ok(())
        })
    }

    /// Has R evaluate a call whose function is the special primitive of that name, or other code.
    pub(super) fn special(&mut self, to: Place, call: Sexp) -> Flow {
        let head = (call.kind() == kind::CALL)
            .then(|| call.car())
            .filter(|head| head.kind() == kind::SYMBOL);
        match head
            .map(Sexp::cdr)
            .filter(|function| function.kind() == kind::SPECIAL)
        {
            Some(function) => self.ask_special(to, function, call),
            None => self.ask_to_evaluate(call, Then::Put(to, None)),
        }
    }

    pub(super) fn ask_special(&mut self, to: Place, function: Sexp, call: Sexp) -> Flow {
        let primitive = world().primitives.of(function).expect("it is a primitive");
        if let Some(value) = self.special_natively(primitive, call)? {
            put(to, value);
            return Ok(());
        }
        // A nested assignment must not take this value for its own.
        for argument in call.cdr().cells() {
            argument.car().mark_shared();
        }
        if primitive.reads_only_variables(call) {
            self.environment_of(self.frame)?;
            return self.ask_primitive(primitive, [call, call.cdr()], false, to);
        }
        self.expose()?;
        if primitive.calls_back {
            self.lend_closures([Value::object(self.frame.scope())].into_iter())?;
            self.lend_arguments(self.frame.arguments)?;
        }
        self.ask_primitive(primitive, [call, call.cdr()], true, to)
    }

    /// Whether each method that dispatch could come to is one that base R started with.
    fn has_only_own_methods(&mut self, generic: Sexp, object: Value) -> Attempt<bool> {
        let Some(classes) = classes_of(object) else {
            return Ok(false);
        };
        let (default, caller) = (
            world().symbols.default.print_name(),
            Caller::Frame(self.frame),
        );
        for &class in classes.items().iter().chain([&default]) {
            match self.find_method(generic, class, caller, ffi::R_BaseEnv)? {
                Search::Nothing => {}
                Search::Closure { function, name }
                    if is_original(name) && value_of(name) == Value::object(function) => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub(super) fn special_if_object(&mut self, to: Place, target: rir::Ip) -> Flow {
        let (first, call) = (to.get(), self.own_call());
        let function = call.car().cdr();
        let is_mapping = call.car().print_name().bytes() == b".Internal";
        let is_plain = if is_mapping {
            super::primitives::View::length_of(first).is_some()
        } else {
            !first.has_class()
        };
        // R's own methods cannot tell when harmless arguments were evaluated, so they are called as a builtin's are.
        if is_plain
            || !is_mapping
                && self.has_only_own_methods(call.car(), first)?
                && self.are_harmless(call.cdr().cdr())?
        {
            return Ok(());
        }
        let arguments = if is_mapping {
            call.cdr()
        } else {
            self.with_first_forced(call.cdr(), first)?
        };
        clear(to);
        let primitive = world().primitives.of(function).expect("it is a primitive");
        let asked = self.ask_primitive(primitive, [call, arguments], true, to);
        self.jump(target);
        asked
    }
}
