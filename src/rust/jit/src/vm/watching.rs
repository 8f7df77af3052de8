//! Gathering [`feedback`] for the compiler.

use rir::{Op, Operand};

use super::code::sexp;
use super::frame::{Frame, Ip};
use super::value::{Value, tag};
use super::world;
use crate::family::Family;
use crate::feedback::{self, Instruction};
use crate::r::{Attempt, Sexp, layout};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

impl Frame {
    /// The instruction before `next` assigns past the end of a vector.
    pub(in crate::vm) fn note_growth(&self, next: Ip) {
        if let (Some(family), Some(source)) =
            (self.family, self.code.location_before(next).expression)
        {
            family.observations.note_growth(sexp(source));
        }
    }

    /// Notes the types of the values that the instructions before this one have given.
    #[inline(never)]
    pub(super) fn watch(&self, ip: Ip) -> Attempt<()> {
        feedback::count_instruction();
        let (Some(family), ir) = (self.family, &self.code.ir) else {
            return Ok(());
        };
        let note = |bytecode, position: usize, operand| -> Attempt<()> {
            let value = self.registers().peek(operand);
            let instruction = || Instruction::new(self.code.source, sexp(bytecode), position);
            if let Some(ty) = type_of(value)? {
                family
                    .observations
                    .add(instruction(), ty, || example_of(value, ty, family))?;
            }
            if let Some(closure) = value.as_object().filter(|&object| family.is_users(object)) {
                family
                    .observations
                    .add_closure(instruction(), closure, || family.remember(closure))?;
                world().heap.notice_collection()?;
            }
            Ok(())
        };
        for probe in ir.probes_at(self.code.index_of(ip) as rir::Ip) {
            note(probe.bytecode, probe.position as usize, probe.value)?;
        }
        // The thunk of an argument that is only a variable does not run.
        if let Op::Call { call, .. } = *ip.op() {
            for (_, argument) in &ir.calls[call as usize].arguments {
                if let rir::Argument::Thunk(id) = *argument
                    && let rir::Thunk {
                        code,
                        variable: Some(variable),
                        ..
                    } = ir.thunks[id as usize]
                {
                    note(code, 0, Operand::borrowed(variable))?;
                }
            }
        }
        Ok(())
    }
}

fn example_of(value: Value, ty: Ty, family: &Family) -> Attempt<Option<Sexp>> {
    const LONGEST: usize = 64;
    let is_named = matches!(ty, Ty::Vector(element, shape) if element.is_numeric() && shape == Shape::named(true));
    let Some(vector) = value
        .as_object()
        .filter(|vector| is_named && vector.length() <= LONGEST)
    else {
        return Ok(None);
    };
    let (heap, _scope) = (&world().heap, super::heap::Scope::new());
    let example = heap.shallow_copy(vector)?;
    heap.adopt(family.keep(example)).map(Some)
}

fn type_of(value: Value) -> Attempt<Option<Ty>> {
    match value.as_object() {
        _ if !value.is_value() || value.is_missing() => Ok(None),
        None if value.tag() == tag::RANGE => {
            let (from, to) = value.ends();
            Ok(Some(Ty::Range {
                ascending: from <= to,
            }))
        }
        None => {
            Ok(Element::of_kind(value.kind()).and_then(|element| Slot::scalar(element, 0).ty()))
        }
        // To learn its type, its elements would be made.
        Some(object) if object.has(layout::ALTREP) => Ok(None),
        Some(object) => {
            let slot = Slot::of(object, &[], &[])?;
            world().heap.notice_collection().map(|()| slot.ty())
        }
    }
}
