//! When an assignment may change a value in place. Its temporary is one of the value's holders, and its
//! variable or its list another.

use rir::{Op, Operand, Slot};

use crate::r::{Attempt, Sexp, kind, layout};
use crate::vm::formal::words::words;
use crate::vm::frame::{Caller, Frame, Ip};
use crate::vm::lookup::{stored_in, value_of};
use crate::vm::primitives::{Primitive, unless_declined};
use crate::vm::value::{Place, Value, tag};
use crate::vm::{Vm, variables, world};

/// Copying fewer elements costs less than a wrapper does later.
const SHORTEST_TO_WRAP: usize = 1000;

impl Frame {
    /// Whether the instruction ends an assignment to a variable that no longer holds `x`. The code of a
    /// subscript can assign that variable, and the second holder is then someone else.
    #[inline(always)]
    pub(in crate::vm) fn has_let_go(&self, x: Value, next: Ip) -> bool {
        let held = match *next.op() {
            Op::Store { variable, .. } => variables::assigned_value(self.slot(variable).get()),
            Op::StoreOuter { name, .. } => self.code.names[name as usize]
                .find(self.outer_scope(), false)
                .map_or(Value::EMPTY, value_of),
            _ => return false,
        };
        held.bits != x.bits
    }
}

impl Vm {
    pub(in crate::vm) fn unshare(&mut self, slot: Place) -> Attempt<()> {
        match slot.get().as_object() {
            Some(object) if object.references() > 2 => copy_in(slot, object),
            _ => Ok(()),
        }
    }

    /// Whether the running instruction would make the target of an assignment local, and that is an active
    /// binding of the frame's own. R calls its function only with a copy.
    pub(in crate::vm) fn is_already_local(&self, variable: Slot, x: Value) -> bool {
        let own = self.frame.slot(variable).get();
        matches!(self.ip.op(), Op::Unshare { .. })
            && own.tag() == tag::CELL
            && own.sexp().has(layout::ACTIVE)
            && x.as_object().is_none_or(|x| x.references() <= 2)
    }

    /// [`Vm::unshare`] for a value that has been an argument's. If a replacement function comes next, it may
    /// change only attributes, so R puts off copying a long vector's elements.
    pub(in crate::vm) fn unshare_lazily(&mut self, slot: Place) -> Attempt<()> {
        let is_long =
            |x: &Sexp| x.is_vector() && x.kind() != kind::LIST && x.length() >= SHORTEST_TO_WRAP;
        let calls_function = matches!(self.ip.op(), Op::Function { .. });
        match slot.get().as_object().filter(is_long) {
            Some(object) if calls_function && object.references() > 2 => {
                let wrapper = Primitive::run_internal(words().wrap, &[Value::object(object)]);
                let wrapper = unless_declined(wrapper)?.expect("R has the routine");
                slot.replace(wrapper.retained()).release();
                Ok(())
            }
            _ => self.unshare(slot),
        }
    }

    /// Has the running instruction copy `x` if [`Frame::has_let_go`]. No temporary counts it any more.
    pub(in crate::vm) fn protect_other_holder(&self, x: Value) {
        if let Some(object) = x.as_object().filter(|object| object.references() == 1)
            && Value::of(object) == x
            && self.frame.has_let_go(x, self.ip)
        {
            object.mark_shared();
        }
    }

    pub(in crate::vm) fn take_part(&mut self, to: Slot, part: Operand, whole: Slot) -> Attempt<()> {
        let ([value], slot) = (self.fetch([part])?, self.frame.slot(to));
        self.registers().finish(to, value, &[part]);
        let Some(part) = value.as_object().filter(|part| part.references() > 1) else {
            return Ok(());
        };
        let is_shared = match self.frame.slot(whole).get().as_object() {
            _ if part.references() > 2 => true,
            Some(whole) if whole.kind() == kind::ENVIRONMENT => !self.will_replace(whole, part)?,
            whole => whole.is_some_and(|whole| whole.references() > 2),
        };
        match is_shared {
            true => copy_in(slot, part),
            false => Ok(()),
        }
    }

    /// Whether `part` has come from a variable of the environment, which the assignment is sure to set.
    /// Who else has the environment then makes no difference.
    fn will_replace(&mut self, environment: Sexp, part: Sexp) -> Attempt<bool> {
        let binding = environment.binding(world().latest_member.get());
        let is_own = |cell: Sexp| !cell.has(layout::LOCKED) && stored_in(cell) == Some(part);
        if !binding.is_some_and(|binding| is_own(binding.cell())) {
            return Ok(false);
        }
        let symbols = &world().symbols;
        let setters = [symbols.set_dollar, symbols.set_double_brackets];
        for setter in setters.into_iter().filter(|_| environment.is_object()) {
            if !self.has_no_method(
                setter,
                Value::object(environment),
                Caller::Frame(self.frame),
            )? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn copy_in(slot: Place, object: Sexp) -> Attempt<()> {
    if object.kind() != kind::ENVIRONMENT && !object.is_null() {
        slot.replace(Value::object(world().heap.shallow_copy(object)?).retained())
            .release();
    }
    Ok(())
}
