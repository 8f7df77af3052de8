//! `[` and `[[` as functions, which `lapply()` or `do.call()` has been given.

use rir::{Bracket, Callee};
use smallvec::SmallVec;

use super::extract::subset_natively;
use crate::r::{self, Sexp, ffi, kind};
use crate::vm::calls::{call_of, is_code};
use crate::vm::code::CallSite;
use crate::vm::dispatch::Choice;
use crate::vm::frame::{Argument, Arguments, Caller};
use crate::vm::heap::keep;
use crate::vm::lookup::value_of;
use crate::vm::primitives::Operands;
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

/// The name of the function, if it is one of the two.
fn bracket_of(function: Sexp) -> Option<(Bracket, Sexp)> {
    let symbols = &world().symbols;
    [
        (Bracket::Single, symbols.brackets),
        (Bracket::Double, symbols.double_brackets),
    ]
    .into_iter()
    .find(|row| row.1.cdr() == function && !function.has(r::layout::TRACE))
}

/// Whether the site may call the function as it would a closure. A variable could be a missing subscript.
pub fn is_subset_call(function: Sexp, site: &CallSite) -> bool {
    let [(rir::Argument::Thunk(_), _), others @ ..] = &*site.arguments else {
        return false;
    };
    let is_variable = |known: &Argument| {
        known
            .code
            .is_some_and(|code| code.expression().kind() == kind::SYMBOL)
    };
    matches!(site.callee, Callee::Any { .. })
        && bracket_of(function).is_some()
        && !others.iter().any(|(_, known)| is_variable(known))
}

impl Vm {
    /// The function is in `slot`, and the arguments are on top of the stack.
    pub(in crate::vm) fn call_subset(
        &mut self,
        to: Place,
        slot: Place,
        arguments: Arguments,
    ) -> Flow {
        let (function, call) = (slot.get().sexp(), self.own_call());
        if !self.force_first(1, arguments, slot)? {
            return Ok(());
        }
        let (x, primitive) = (
            arguments.at(0).original().forced(),
            world().primitives.of(function),
        );
        let choice = match bracket_of(function) {
            _ if !x.has_class() => Choice::Default,
            Some((_, generic)) => self.choose_for_primitive(generic, x)?,
            None => Choice::ForR,
        };
        if matches!(choice, Choice::Default)
            && !self.force_first(arguments.count, arguments, slot)?
        {
            return Ok(());
        }
        slot.set(Value::EMPTY);
        match choice {
            Choice::Default => return self.apply_forced(to, function, call, arguments, false),
            Choice::Method(method) => {
                if self.invoke_from_primitive(
                    to,
                    method,
                    call,
                    arguments,
                    Caller::Frame(self.frame),
                )? {
                    return Ok(());
                }
            }
            Choice::ForR => self.drop_arguments_since(arguments.start),
        }
        let arguments = self.with_first_forced(call.cdr(), Value::object(keep(x.sexp())))?;
        self.ask_primitive(
            primitive.expect("it is a primitive"),
            [call, arguments],
            true,
            to,
        )
    }

    /// The same for `do.call()`, where at most the first argument is a variable. Gives whether it has
    /// made the call.
    pub(in crate::vm) fn subset_in(
        &mut self,
        to: Place,
        [head, function]: [Sexp; 2],
        given: &[(Sexp, Sexp)],
        environment: Sexp,
    ) -> Flow<bool> {
        let (Some((bracket, generic)), [(_, first), others @ ..]) = (bracket_of(function), given)
        else {
            return Ok(false);
        };
        let x = match first.kind() {
            kind::SYMBOL if first.is_ordinary_name() => {
                r::find(*first, environment).map_or(Value::EMPTY, |found| value_of(found.0.cell()))
            }
            _ if is_code(*first) => Value::EMPTY,
            _ => Value::of(*first),
        };
        if !x.is_value() || x.is_missing() || others.iter().any(|other| is_code(other.1)) {
            return Ok(false);
        }
        if !x.has_class() {
            let values: SmallVec<[_; 4]> = [x]
                .into_iter()
                .chain(others.iter().map(|other| Value::of(other.1)))
                .collect();
            let names: SmallVec<[_; 4]> = given.iter().map(|argument| argument.0).collect();
            let part = subset_natively(bracket, &Operands::with_names(&values, &names))?;
            r::set_visible(true);
            return Ok(part.map(|part| put(to, part)).is_some());
        }
        let caller = Caller::Environment(environment);
        let Choice::Method(method) = self.choose(generic, x, caller, ffi::R_BaseEnv)? else {
            return Ok(false);
        };
        let (call, object) = (
            call_of(head, given)?,
            Argument::new(given[0].0, x.retained(), Some(*first)),
        );
        let others = others
            .iter()
            .map(|&(name, value)| Argument::of_object(name, value));
        let arguments = self.push_row([object].into_iter().chain(others), &[call, environment])?;
        self.invoke_from_primitive(to, method, call, arguments, caller)
    }
}
