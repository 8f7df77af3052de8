//! Calling the S3 methods of operators and of their groups.

use super::dispatch::{Choice, Method};
use super::frame::{Argument, Caller};
use super::methods::classes_of;
use super::primitives::Operands;
use super::value::{Place, Value};
use super::{Flow, Vm};
use crate::r::{Attempt, Sexp, ffi};

/// Whether it is a date's or a time's method for one of these operators, which R prefers to that of a "difftime".
fn overrules(time: Method, span: Method, operators: &[u8]) -> bool {
    let [time, span] = [time, span].map(|method| method.dispatch.method.print_name().bytes());
    span == b"Ops.difftime"
        && operators.contains(&time[0])
        && matches!(&time[1..], b".Date" | b".POSIXt")
}

impl Vm {
    /// The method of an operator, or of its group, for one operand.
    fn choose_for_operand(&mut self, generic: Sexp, group: Sexp, value: Value) -> Attempt<Choice> {
        if !value.has_class() {
            return Ok(Choice::Default);
        }
        let caller = Caller::Frame(self.frame);
        self.first_method(generic, Some(group), value, None, caller, ffi::R_BaseEnv)
    }

    pub(super) fn choose_for_operator(
        &mut self,
        generic: Sexp,
        group: Sexp,
        values: &[Value],
    ) -> Attempt<Choice> {
        let right = values.get(1).map_or(Ok(Choice::Default), |&right| {
            self.choose_for_operand(generic, group, right)
        })?;
        let mut method = match (self.choose_for_operand(generic, group, values[0])?, right) {
            (Choice::Default, Choice::Default) => return Ok(Choice::Default),
            (Choice::Method(method), Choice::Default)
            | (Choice::Default, Choice::Method(method)) => method,
            (Choice::Method(left), Choice::Method(right)) if left.function == right.function => {
                left
            }
            (Choice::Method(time), Choice::Method(span)) if overrules(time, span, b"+-") => time,
            (Choice::Method(span), Choice::Method(time)) if overrules(time, span, b"+") => time,
            _ => return Ok(Choice::ForR),
        };
        let class = method.dispatch.classes.items()[method.dispatch.first as usize];
        let has_class = |value: &Value| {
            value.has_class() && classes_of(*value).is_some_and(|own| own.items().contains(&class))
        };
        let sides = values
            .iter()
            .enumerate()
            .map(|(side, value)| u8::from(has_class(value)) << side)
            .sum();
        method.dispatch.operands = Some((values.len() as u8, sides));
        Ok(Choice::Method(method))
    }

    /// Gives whether the method has been called.
    pub(super) fn dispatch_operator(
        &mut self,
        to: Place,
        method: Method,
        operands: &Operands,
    ) -> Flow<bool> {
        let expressions = operands.call.cdr().cells().map(Sexp::car);
        if expressions.clone().count() != operands.values.len()
            || expressions.clone().any(|code| code == ffi::R_DotsSymbol)
        {
            return Ok(false);
        }
        let given = expressions
            .zip(operands.named())
            .map(|(code, (name, value))| Argument::new(name, value.retained(), Some(code)));
        let (top, caller) = (self.top, Caller::Frame(self.frame));
        let arguments = self.push_row(given, &[method.function, operands.call])?;
        if self.invoke(to, method, operands.call, arguments, top, caller)? {
            return self.start_function().map(|()| true);
        }
        self.drop_arguments_since(top);
        Ok(false)
    }
}
