//! Going on from the middle of a closure's own code, once a shortcut has done what comes before.

use std::sync::atomic::{AtomicUsize, Ordering};

use rir::{Op, Slot};

use crate::r::Sexp;
use crate::vm::code::{Code, object};
use crate::vm::frame::Argument;
use crate::vm::primitives::{Halt, OrDecline, Try};
use crate::vm::shortcuts::Call;
use crate::vm::value::{Value, tag};

/// Where an instruction of one closure was last found.
pub struct Landmark(AtomicUsize);

impl Landmark {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// What `read` makes of the first instruction that it takes.
    pub fn find<T>(&self, code: &Code, read: impl Fn(usize, &[Op]) -> Option<T>) -> Try<T> {
        let (ops, latest) = (&code.ir.ops[..], self.0.load(Ordering::Relaxed));
        let mut places = [latest]
            .into_iter()
            .filter(|&at| at < ops.len())
            .chain(0..ops.len());
        let (at, found) = places
            .find_map(|at| Some((at, read(at, ops)?)))
            .or_decline()?;
        self.0.store(at, Ordering::Relaxed);
        Ok(found)
    }

    /// The index of the first statement that assigns a variable.
    pub fn assignment(&self, code: &Code, name: Sexp) -> Try<usize> {
        let own = code.ir.variable(object(name)).or_decline()?;
        self.find(code, |at, ops| {
            matches!(ops[at], Op::Store { variable, from, .. } if variable == own && from.is_owned()).then_some(at)
        })
    }
}

impl Call<'_> {
    /// Assigns the variables that the rest of the closure reads, and goes on after the instruction `at`.
    pub(super) fn go_on_after(&mut self, at: usize, variables: &[(Sexp, Value)]) -> Try<Value> {
        let (frame, code) = (self.frame, self.frame.code);
        let slot_of = |name| code.ir.variable(object(name));
        variables
            .iter()
            .all(|own| slot_of(own.0).is_some())
            .or_decline()?;
        for &(name, value) in variables {
            self.vm
                .store(slot_of(name).expect("the code has it"), value, true)?;
        }
        // The code takes the parameters that it would have forced to have their values.
        for slot in (0..code.parameter_count()).map(|index| frame.slot(Slot::of_variable(index))) {
            if slot.get().tag() == tag::ARGUMENT && Argument::behind(slot.get()).forced().is_value()
            {
                let value = Argument::behind(slot.get()).forced();
                slot.set(value.retained().with_origin(slot.get().origin()));
            }
        }
        self.vm.count_shortcut();
        self.vm.ip = code.ip(at as rir::Ip + 1);
        Err(Halt::Forcing)
    }
}
