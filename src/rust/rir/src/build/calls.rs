//! Calls, subscripts and the parts of an assignment.

use super::stack::{Entry, Label, Open};
use super::{Builder, Purpose, Waiting};
use crate::{Argument, Binary, Bracket, Call, Callee, Id, Object, Op, Operand, Slot};

impl Builder<'_> {
    pub fn open(&mut self, callee: Callee) {
        let (arguments, call, checkpoint) = (Vec::new(), None, None);
        self.push_entry(Entry::Open(Open {
            callee,
            arguments,
            call,
            checkpoint,
        }));
    }

    /// Finds a function by name, and opens a call of it.
    pub fn open_by_name(&mut self, symbol: Object, forced: u32) {
        self.may_call_next_method |=
            matches!(self.source.name(symbol), "NextMethod" | "callNextMethod");
        let (to, (name, variable)) = (self.top(), self.function_name(symbol));
        self.emit(Op::Function { to, name, variable });
        self.open(Callee::Any { forced });
    }

    /// Opens a call of the top value.
    pub fn open_value(&mut self, forced: u32) -> Option<()> {
        let slot = self.pop_owned()?;
        self.emit(Op::CheckFunction { slot });
        self.open(Callee::Any { forced });
        Some(())
    }

    pub fn guard_base(&mut self, symbol: Object, target: Label) -> Option<()> {
        let (to, (name, variable)) = (self.top(), self.function_name(symbol));
        self.emit(Op::GuardBase {
            to,
            name,
            variable,
            target,
        });
        self.note_edge_with_result(target)
    }

    fn function_name(&mut self, symbol: Object) -> (Id, Slot) {
        let variable = self.variables.get(&symbol).copied();
        (
            self.name(symbol, Purpose::Function),
            variable.unwrap_or(Slot(0)),
        )
    }

    pub fn innermost_open(&mut self) -> Option<&mut Open> {
        self.state()
            .stack
            .iter_mut()
            .rev()
            .find_map(|entry| match entry {
                Entry::Open(open) => Some(open),
                _ => None,
            })
    }

    /// Makes the top value an argument of a primitive.
    pub fn add_value(&mut self) -> Option<()> {
        let open = self.innermost_open().filter(|open| !open.has_function())?;
        open.arguments.push((None, None));
        Some(())
    }

    pub fn add_constant(&mut self, object: Object) -> Option<()> {
        let argument = Argument::Value(self.constant(object));
        self.add(argument)
    }

    pub fn add_promise(&mut self, code: Object) -> Option<()> {
        self.innermost_open().filter(|open| open.has_function())?;
        let argument = Argument::Thunk(self.add_thunk(code));
        self.add(argument)
    }

    pub fn add_dots(&mut self) -> Option<()> {
        let takes_empty = match self.innermost_open()?.callee {
            Callee::Primitive(name) => Some(matches!(self.source.name(name), "rep" | "log")),
            Callee::Internal(_) => Some(false),
            Callee::Subset(_) | Callee::Subassign(_) => Some(true),
            _ => None,
        };
        if let Some(takes_empty) = takes_empty {
            self.emit(Op::ForceDots { takes_empty });
        }
        self.add(Argument::Dots)
    }

    pub fn add(&mut self, argument: Argument) -> Option<()> {
        self.innermost_open()?
            .arguments
            .push((None, Some(argument)));
        Some(())
    }

    pub fn name_argument(&mut self, name: Option<Object>) -> Option<()> {
        self.innermost_open()?.arguments.last_mut()?.0 = name;
        Some(())
    }

    /// Pops the open call and its values.
    fn take_open(&mut self) -> Option<(Open, Call)> {
        let mut values = Vec::new();
        let open = loop {
            match self.state().stack.pop()? {
                Entry::Value(operand) => values.push(Argument::Value(operand)),
                Entry::Open(open) => break open,
                Entry::Counter => return None,
            }
        };
        let arguments = open.arguments.iter();
        let arguments =
            arguments.map(|&(name, known)| Some((name, known.or_else(|| values.pop())?)));
        let call = Call {
            callee: open.callee,
            arguments: arguments.collect::<Option<_>>()?,
        };
        values.is_empty().then_some((open, call))
    }

    /// Makes the open call.
    pub fn call(&mut self) -> Option<()> {
        let (open, call) = self.take_open()?;
        let to = self.top();
        if !open.has_function() {
            self.apply(call);
            return Some(());
        }
        let call = self.add_lazy_call(call, to);
        self.emit(Op::Call {
            to,
            function: to,
            call,
        });
        if let Some(index) = open.checkpoint {
            self.f.checkpoints[index].with_result = (self.here(), to);
        }
        self.push_result(None);
        Some(())
    }

    /// Calls the method under the top values, which are the open call's forced arguments.
    pub fn call_method(&mut self, function: Slot) -> Option<()> {
        let (_, call) = self.take_open()?;
        let to = self.top();
        let call = self.add_lazy_call(call, to);
        self.emit(Op::CallMethod { to, function, call });
        self.push_result(None);
        Some(())
    }

    /// Makes the open call with the object of an assignment as its first argument. A setter has the
    /// expression of its value.
    pub fn call_accessor(&mut self, value: Option<Object>) -> Option<()> {
        let (_, mut call) = self.take_open().filter(|(open, _)| open.has_function())?;
        let function = self.top();
        let (object, to) = match value {
            None => (self.borrow(1)?, function),
            Some(expression) => {
                let argument = Argument::Forced(self.pop()?, expression);
                call.arguments
                    .push((Some(self.source.symbol("value")), argument));
                (self.pop().filter(|object| object.is_owned())?, self.top())
            }
        };
        call.callee = if value.is_some() {
            Callee::Setter
        } else {
            Callee::Getter
        };
        call.arguments.first_mut()?.1 = Argument::Forced(object, self.source.symbol("*tmp*"));
        let call = self.add_lazy_call(call, function);
        self.emit(Op::Call { to, function, call });
        self.push_result(None);
        Some(())
    }

    fn add_lazy_call(&mut self, call: Call, last_used: Slot) -> Id {
        let thunks = call
            .arguments
            .iter()
            .filter_map(|(_, argument)| match argument {
                Argument::Thunk(id) => Some(*id),
                _ => None,
            });
        let (thunks, base, ready) = (thunks.collect(), last_used.after(1), self.state().ready);
        self.waiting.push(Waiting {
            thunks,
            base,
            ready,
        });
        self.add_call(call)
    }

    fn add_call(&mut self, call: Call) -> Id {
        self.f.calls.push(call);
        self.f.calls.len() as Id - 1
    }

    fn apply(&mut self, call: Call) {
        if let (
            Callee::Primitive(name),
            &[(None, Argument::Value(a)), (None, Argument::Value(b))],
        ) = (call.callee, &call.arguments[..])
        {
            let operators = [("%%", Binary::Modulo), ("%/%", Binary::Quotient)];
            let name = self.source.name(name);
            if let Some(&(_, operator)) = operators.iter().find(|row| row.0 == name) {
                return self.compute(|to| Op::Binary { operator, to, a, b });
            }
        }
        let is_visible = matches!(call.callee, Callee::Subset(_)).then_some(true);
        let (to, call) = (self.top(), self.add_call(call));
        self.emit(Op::Apply { to, call });
        self.push_result(is_visible);
    }

    /// Calls a primitive on the top values.
    pub fn apply_to_top(&mut self, callee: Callee, count: usize) -> Option<()> {
        let operands = self.pop_several(count)?.into_iter();
        let arguments = operands
            .map(|operand| (None, Argument::Value(operand)))
            .collect();
        self.apply(Call { callee, arguments });
        Some(())
    }

    fn pop_several(&mut self, count: usize) -> Option<Vec<Operand>> {
        let mut operands = (0..count).map(|_| self.pop()).collect::<Option<Vec<_>>>()?;
        operands.reverse();
        Some(operands)
    }

    /// Tries a method for a subscript of the top value.
    pub fn dispatch(&mut self, bracket: Bracket, target: Label) -> Option<()> {
        let (x, to) = (self.pop()?, self.top());
        self.emit(Op::Dispatch {
            bracket,
            to,
            x,
            target,
        });
        self.note_edge_with_result(target)?;
        self.push(x);
        Some(())
    }

    pub fn dispatch_assign(&mut self, bracket: Bracket, target: Label) -> Option<()> {
        let value = self.pop()?;
        let to = self.pop().filter(|object| object.is_owned())?.slot();
        self.emit(Op::DispatchAssign {
            bracket,
            to,
            value,
            target,
        });
        self.note_edge_with_result(target)?;
        self.push(Operand::owned(to));
        self.push(value);
        Some(())
    }

    /// Opens a default subscript, whose object is on the stack already.
    pub fn open_subscript(&mut self, callee: Callee) -> Option<()> {
        self.open(callee);
        self.innermost_open()?.call = self.location.call;
        Some(())
    }

    pub fn close_subscript(&mut self) -> Option<()> {
        let (open, call) = self.take_open()?;
        self.location.call = open.call;
        self.subscript_with(call)
    }

    /// A default subscript with this many indices on the stack.
    pub fn subscript(&mut self, callee: Callee, rank: usize) -> Option<()> {
        match (callee, &self.pop_several(rank)?[..]) {
            (Callee::Subset(bracket), &[i]) => {
                let x = self.pop()?;
                self.compute(|to| Op::Element { bracket, to, x, i });
            }
            (Callee::Subset(bracket), &[i, j]) => {
                let x = self.pop()?;
                self.compute(|to| Op::Cell {
                    bracket,
                    to,
                    x,
                    i,
                    j,
                });
            }
            (Callee::Subassign(bracket), &[i]) => {
                self.update(|to, value| Op::SetElement {
                    bracket,
                    to,
                    value,
                    i,
                })?;
            }
            (Callee::Subassign(bracket), &[i, j]) => {
                self.update(|to, value| Op::SetCell {
                    bracket,
                    to,
                    value,
                    i,
                    j,
                })?;
            }
            (_, indices) => {
                let arguments = indices.iter().map(|&index| (None, Argument::Value(index)));
                self.subscript_with(Call {
                    callee,
                    arguments: arguments.collect(),
                })?;
            }
        }
        Some(())
    }

    fn subscript_with(&mut self, mut call: Call) -> Option<()> {
        if matches!(call.callee, Callee::Subassign(_)) {
            let value = Argument::Value(self.pop()?);
            call.arguments
                .push((Some(self.source.symbol("value")), value));
        }
        let name = self.source.cells(self.location.call?).get(1)?.0;
        call.arguments
            .insert(0, (name, Argument::Value(self.pop()?)));
        match (call.callee, &call.arguments[..]) {
            (
                Callee::Subset(bracket),
                &[(None, Argument::Value(x)), (None, Argument::Value(i))],
            ) => self.compute(|to| Op::Element { bracket, to, x, i }),
            _ => self.apply(call),
        }
        Some(())
    }

    /// Writes an instruction that changes the object under the top value.
    pub fn update(&mut self, op: impl FnOnce(Slot, Operand) -> Op) -> Option<()> {
        let value = self.pop()?;
        self.pop().filter(|object| object.is_owned())?;
        self.compute(|to| op(to, value));
        Some(())
    }

    /// Leaves the right-hand side, the variable's value and a view of the right-hand side.
    pub fn start_assign(&mut self, symbol: Object, is_outer: bool) -> Option<()> {
        self.read_variables();
        let to = self.top();
        if is_outer {
            let name = self.name(symbol, Purpose::Outer);
            self.append(Op::LookupOuter { to, name });
            self.append(Op::Unshare { slot: to });
            self.push_result(None);
        } else {
            let (variable, target) = (*self.variables.get(&symbol)?, self.label());
            self.append(Op::StartAssign {
                to,
                variable,
                target,
            });
            self.append(Op::Load {
                to,
                variable,
                keeps_missing: false,
            });
            self.append(Op::Store {
                variable,
                from: Operand::borrowed(to),
                is_boxed: true,
            });
            self.append(Op::Unshare { slot: to });
            self.push_result(None);
            self.bind(target)?;
        }
        let value = self.borrow(1)?;
        self.push(value);
        Some(())
    }

    /// Puts the part that has been fetched under the right-hand side.
    pub fn take_part(&mut self) -> Option<()> {
        let (part, value) = (self.pop()?, self.pop().filter(|value| !value.is_owned())?);
        let whole = self.borrow(0).filter(|whole| !whole.is_constant())?.slot();
        self.compute(|to| Op::TakePart { to, part, whole });
        self.push(value);
        Some(())
    }
}
