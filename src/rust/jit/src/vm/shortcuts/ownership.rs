//! Knowing when a method may change its first argument in place.

use rir::{Op, Operand, Slot};

use super::words::words;
use crate::r::{self, Sexp, layout};
use crate::vm::frame::{Frame, Resume, Role};
use crate::vm::lookup::{stored_in, value_of};
use crate::vm::value::{Value, tag};

/// Whether, beside this call, only one variable holds `x`, and the result is about to replace it there.
pub fn is_about_to_be_replaced(frame: &Frame, x: Sexp) -> bool {
    let holds = |value: Value| value.with_origin(0) == Value::object(x);
    let argument = frame.arguments.at(0);
    // The argument and the parameter count as one reference each.
    frame.environment.get().is_none()
        && holds(frame.slot(Slot::of_variable(0)).get())
        && holds(argument.value.get())
        && argument.promise.get().tag() == tag::EMPTY
        && frame.resume.frame.is_some_and(|outer| {
            outer.role == Role::Dispatcher && is_stored_over(outer.resume, x, 2)
        })
}

/// The same for the method that `rbind()` has handed its arguments to.
pub fn is_about_to_be_extended(frame: &Frame, x: Sexp) -> bool {
    frame.resume.frame.is_some_and(|outer| {
        outer.role == Role::Call
            && outer.function() == value_of(words().rbind).sexp()
            && outer.environment.get().is_none()
            && outer.arguments.at(0).value.get() == Value::object(x)
            && outer.arguments.at(0).promise.get().tag() == tag::EMPTY
            && is_stored_over(outer.resume, x, 1)
    })
}

/// `counted` is how many of the references to `x` are those of the frames above.
fn is_stored_over(resume: Resume, x: Sexp, counted: u32) -> bool {
    let (Some(frame), Some(to)) = (resume.frame, resume.to) else {
        return false;
    };
    let is_result = |from: Operand| from.is_owned() && std::ptr::eq(frame.slot(from.slot()), to);
    let is_in = |binding: Sexp| !binding.has(layout::LOCKED) && stored_in(binding) == Some(x);
    match *resume.ip.op() {
        // A subscript's method is called from code of its own, which drops its operands and returns.
        Op::Drop { slot } if frame.role == Role::Code => {
            let is_held = frame.slot(slot).get() == Value::object(x);
            is_stored_over(
                Resume {
                    ip: resume.ip.offset(1),
                    ..resume
                },
                x,
                counted + u32::from(is_held),
            )
        }
        Op::Return { from, .. } if frame.role == Role::Code && is_result(from) => {
            is_stored_over(frame.resume, x, counted)
        }
        _ if x.references() != counted + 1 => false,
        Op::Store { variable, from, .. } if is_result(from) => match frame.slot(variable).get() {
            cell if cell.tag() == tag::CELL => is_in(cell.sexp()),
            held => held.with_origin(0) == Value::object(x),
        },
        Op::StoreOuter { name, from } if is_result(from) && frame.is_called() => {
            let around = frame
                .environment
                .get()
                .map_or(frame.enclosure, Sexp::parent);
            r::find(frame.code.names[name as usize].symbol, around)
                .is_some_and(|found| is_in(found.0.cell()))
        }
        _ => false,
    }
}
