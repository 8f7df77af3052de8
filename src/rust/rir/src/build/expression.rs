//! The front end for the expressions that R's VM would hand to its interpreter: default arguments,
//! and the arguments of methods and of special primitives. It assumes nothing of any function's name.

use super::Builder;
use super::stack::Label;
use crate::{Argument, Callee, Kind, Location, Object, Op, Operand};

impl Builder<'_> {
    /// Pushes the value. With `shows`, it may be the result of the code.
    pub fn expression(&mut self, expression: Object, shows: bool) -> Option<()> {
        match self.source.kind(expression) {
            Kind::Constant => self.push_constant(expression),
            Kind::Symbol if self.is_variable(expression) => {
                self.location = Location {
                    reference: self.location.reference,
                    ..Location::default()
                };
                self.read(expression, false, shows);
            }
            Kind::Call => self.nested(|builder| builder.call_expression(expression, shows))?,
            _ => self.run_in_r(expression),
        }
        Some(())
    }

    pub fn is_variable(&self, object: Object) -> bool {
        self.source.kind(object) == Kind::Symbol && !["", "..."].contains(&self.source.name(object))
    }

    /// The following instructions carry out this call, as R's interpreter would.
    pub fn locate_call(&mut self, call: Object) {
        (self.location.call, self.location.expression) = (Some(call), None);
    }

    pub fn run_in_r(&mut self, code: Object) {
        self.location.call = Some(code);
        let to = self.top();
        self.emit(Op::Special { to });
        self.push_result(None);
    }

    pub fn call_expression(&mut self, call: Object, shows: bool) -> Option<()> {
        let cells = self.source.cells(call);
        let (&(_, head), arguments) = cells.split_first()?;
        self.locate_call(call);
        if self.source.kind(head) == Kind::Symbol && self.has_form(call) {
            let end = self.label();
            self.guard_base(head, end)?;
            self.special(call, shows)?;
            return self.join(end, shows);
        }
        self.call_with(call, head, arguments, 0)
    }

    /// Calls any function, with its first arguments `forced`.
    pub fn call_with(
        &mut self,
        call: Object,
        head: Object,
        arguments: &[(Option<Object>, Object)],
        forced: u32,
    ) -> Option<()> {
        if self.source.kind(head) == Kind::Symbol {
            self.locate_call(call);
            self.open_by_name(head, forced);
        } else {
            self.expression(head, false)?;
            self.locate_call(call);
            self.open_value(forced)?;
        }
        self.add_promises(arguments)?;
        self.call()
    }

    fn add_promises(&mut self, arguments: &[(Option<Object>, Object)]) -> Option<()> {
        for &(name, argument) in arguments {
            match self.source.kind(argument) {
                Kind::Symbol if self.source.name(argument) == "..." => self.add_dots()?,
                Kind::Symbol if !self.is_variable(argument) => self.add_constant(argument)?,
                Kind::Constant => self.add_constant(argument)?,
                _ => self.add_promise(argument)?,
            }
            self.name_argument(name)?;
        }
        Some(())
    }

    /// Evaluates the arguments of a primitive, which may take a missing one as empty.
    pub fn add_values(
        &mut self,
        arguments: &[(Option<Object>, Object)],
        keeps_missing: bool,
    ) -> Option<()> {
        for &(name, argument) in arguments {
            match self.source.kind(argument) {
                Kind::Symbol if self.source.name(argument) == "..." => self.add_dots()?,
                Kind::Symbol if !self.is_variable(argument) => self.add_constant(argument)?,
                Kind::Symbol => {
                    self.read(argument, keeps_missing, false);
                    self.add_value()?;
                }
                _ => {
                    self.expression(argument, false)?;
                    self.add_value()?;
                }
            }
            self.name_argument(name)?;
        }
        Some(())
    }

    pub fn method(&mut self, call: Object, is_assignment: bool) -> Option<()> {
        let cells = self.source.cells(call);
        let (first, mut others) = cells.get(1..)?.split_first()?;
        let last = if is_assignment {
            others.split_off_last()
        } else {
            None
        };
        let function = self.top();
        for _ in 0..2 + usize::from(is_assignment) {
            self.push_result(None);
        }
        self.locate_call(call);
        self.open(Callee::Any { forced: 0 });
        let add_forced = |builder: &mut Self, index, &(name, expression): &(_, Object)| {
            let value = Operand::borrowed(function.after(index));
            builder.add(Argument::Forced(value, expression))?;
            builder.name_argument(name)
        };
        add_forced(self, 1, first)?;
        self.add_promises(others)?;
        if is_assignment {
            add_forced(self, 2, last?)?;
        }
        self.call_method(function)?;
        self.leave()
    }

    /// Goes on at `label`, where each edge has a value.
    pub fn join(&mut self, label: Label, shows: bool) -> Option<()> {
        if shows {
            self.set_visibility();
        }
        self.bind(label)
    }

    pub fn decide(&mut self, is_and: bool, target: Label) -> Option<()> {
        let from = self.pop()?;
        self.compute(|to| Op::Decide {
            to,
            from,
            is_and,
            target,
        });
        self.note_edge(target)
    }

    pub fn combine(&mut self, is_and: bool) -> Option<()> {
        let from = self.pop()?;
        self.pop().filter(|left| left.is_owned())?;
        self.compute(|to| Op::Combine { to, from, is_and });
        Some(())
    }

    pub fn field(&mut self, name: Object) -> Option<()> {
        let (x, symbol) = (self.pop()?, self.constant(name));
        self.compute(|to| Op::Field { to, x, symbol });
        Some(())
    }
}
