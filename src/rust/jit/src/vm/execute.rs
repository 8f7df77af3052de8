//! The general form of each instruction, for the cases that the loop in `interpret` has not taken.

use rir::{Op, Operand};

use super::operators::Operator;
use super::value::Value;
use super::{Flow, Vm, put, variables};
use crate::r::NA_INTEGER;

impl Vm {
    #[inline(never)]
    pub(super) fn execute(&mut self, op: &'static Op) -> Flow {
        let (frame, r) = (self.frame, self.registers());
        match *op {
            Op::Move { to, from } => {
                let [value] = self.fetch([from])?;
                r.finish(to, value, &[from]);
            }
            Op::Lookup {
                to,
                name,
                keeps_missing,
            } => self.lookup(r.slot(to), name, keeps_missing)?,
            Op::LookupOuter { to, name } => self.lookup_outer(r.slot(to), name)?,
            Op::LoadDot {
                to,
                symbol,
                keeps_missing,
            } => {
                self.load_dot(r.slot(to), frame.code.constant(symbol), keeps_missing)?;
            }
            Op::Store {
                variable,
                from,
                is_boxed,
            } => {
                let [value] = self.fetch([from])?;
                if !self.is_already_local(variable, value) {
                    self.store(variable, value, is_boxed)?;
                }
                r.consume(from);
            }
            Op::StoreOuter { name, from } => {
                let [value] = self.fetch([from])?;
                self.store_outer(name, value)?;
                r.consume(from);
            }
            Op::Shortcut => match frame.code.helper {
                Some(helper) => self.run_helper(helper)?,
                None => self.shortcut()?,
            },

            Op::JumpUnless { test, target } => {
                if !self.condition(test)? {
                    self.jump(target);
                }
            }
            Op::Decide {
                to,
                from,
                is_and,
                target,
            } => {
                let truth = self.connective_operand(from, is_and, true)?;
                r.slot(to).set(Value::truth(truth));
                if truth != NA_INTEGER && (truth != 0) != is_and {
                    self.jump(target);
                }
            }
            Op::Combine { to, from, is_and } => {
                let truth = self.connective_operand(from, is_and, false)?;
                if truth == NA_INTEGER || (truth != 0) != is_and {
                    r.slot(to).set(Value::truth(truth));
                }
            }
            Op::Switch { from, table } => {
                self.switch(from, &frame.code.ir.switches[table as usize])?
            }
            Op::Checkpoint { index, target } => self.checkpoint(index as usize, target)?,
            Op::StartFor { state, variable } => self.start_for(state, variable)?,
            Op::EnterLoop { target } => self.enter_loop(frame.code.ip(target))?,
            Op::LeaveLoop => self.leave_loop(),
            Op::ReturnJump { from } => self.return_jump(from)?,

            Op::Add { to, a, b } => self.binary(Operator::Add, to, [a, b])?,
            Op::Subtract { to, a, b } => self.binary(Operator::Subtract, to, [a, b])?,
            Op::Multiply { to, a, b } => self.binary(Operator::Multiply, to, [a, b])?,
            Op::Divide { to, a, b } => self.binary(Operator::Divide, to, [a, b])?,
            Op::Compare { relation, to, a, b } => {
                self.binary(Operator::Compare(relation), to, [a, b])?
            }
            Op::Binary { operator, to, a, b } => {
                self.binary(Operator::Other(operator), to, [a, b])?
            }
            Op::Unary { operator, to, a } => self.unary(operator, to, a)?,

            Op::Dispatch {
                bracket,
                to,
                x,
                target,
            } => self.dispatch_subscript(bracket, to, x, None, target)?,
            Op::DispatchAssign {
                bracket,
                to,
                value,
                target,
            } => {
                self.unshare(r.slot(to))?;
                self.dispatch_subscript(bracket, to, Operand::owned(to), Some(value), target)?;
            }
            Op::Element { bracket, to, x, i } => {
                self.subscript(Self::subset_values, bracket, to, [x, i])?
            }
            Op::Cell {
                bracket,
                to,
                x,
                i,
                j,
            } => self.subscript(Self::subset_values, bracket, to, [x, i, j])?,
            Op::SetElement {
                bracket,
                to,
                value,
                i,
            } => {
                self.subscript(
                    Self::subassign_values,
                    bracket,
                    to,
                    [Operand::owned(to), i, value],
                )?;
            }
            Op::SetCell {
                bracket,
                to,
                value,
                i,
                j,
            } => {
                self.subscript(
                    Self::subassign_values,
                    bracket,
                    to,
                    [Operand::owned(to), i, j, value],
                )?;
            }
            Op::SetField { to, value, symbol } => {
                self.set_field(to, value, frame.code.constant(symbol))?
            }
            Op::StartAssign {
                to,
                variable,
                target,
            } => {
                let value = variables::assigned_value(r.slot(variable).get());
                if value.is_value() {
                    put(r.slot(to), value);
                    self.unshare(r.slot(to))?;
                    self.jump(target);
                }
            }
            Op::Unshare { slot } => self.unshare_lazily(r.slot(slot))?,
            Op::TakePart { to, part, whole } => self.take_part(to, part, whole)?,

            Op::Closure { to, parts } => self.closure(to, frame.code.constant(parts))?,
            Op::Function { to, name, variable } => self.function(r.slot(to), name, variable)?,
            Op::CheckFunction { slot } => self.check_function(r.slot(slot))?,
            Op::GuardBase {
                to,
                name,
                variable,
                target,
            } => self.guard_base(r.slot(to), name, variable, target)?,
            Op::CallMethod { to, function, call } => {
                self.call_method(r.slot(to), function, call)?
            }
            Op::ForceDots { takes_empty } => self.force_dots(takes_empty)?,
            Op::Special { to } => self.special(r.slot(to), self.own_call())?,
            Op::SpecialIfObject { to, target } => self.special_if_object(r.slot(to), target)?,
            Op::Missing { to, variable } => self.missing(r.slot(to), variable)?,
            Op::Substitute { to, variable } => self.substitute(r.slot(to), variable)?,
            Op::UseMethod { to, generic } => {
                self.use_method(r.slot(to), frame.code.constant(generic))?
            }
            Op::NextMethod { to } => self.next_method(r.slot(to))?,
            Op::WithVisible { to } => self.with_visible(r.slot(to))?,
            Op::Attribute { to, symbol } => {
                self.slot_of(r.slot(to), frame.code.constant(symbol))?
            }
            Op::Recall { to } => self.recall(r.slot(to))?,

            Op::StartMap { state } => self.start_map(state)?,
            Op::CheckMap {
                state,
                template,
                uses_names,
            } => self.check_map(state, [template, uses_names])?,
            Op::Collect {
                state,
                from,
                template,
            } => self.collect(state, from, template)?,
            Op::EndMap {
                state,
                template,
                uses_names,
            } => self.end_map(state, [template, uses_names])?,

            Op::StepZip => self.step_zip()?,
            Op::StepMapper => self.step_mapper()?,
            Op::EndPipe => self.end_pipe()?,

            Op::Drop { .. }
            | Op::Load { .. }
            | Op::Visible(_)
            | Op::Jump { .. }
            | Op::StepFor { .. }
            | Op::StepMap { .. }
            | Op::Call { .. }
            | Op::Apply { .. }
            | Op::Field { .. }
            | Op::Return { .. }
            | Op::EndThunk { .. } => unreachable!("the loop has every case of {op:?}"),
        }
        Ok(())
    }
}
