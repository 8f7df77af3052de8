//! What a shortcut may ask about the call that it stands in for. Parameters go by their index.

use rir::Slot;
use smallvec::SmallVec;

use super::{Halt, OrDecline, Try};
use crate::r::{self, Sexp};
use crate::vm::Vm;
use crate::vm::frame::{Argument, Frame};
use crate::vm::missing::is_missing_where_read;
use crate::vm::promises::Delivery;
use crate::vm::value::{Value, origin, tag};

pub struct Call<'a> {
    pub vm: &'a mut Vm,
    pub frame: &'static Frame,
    /// A bit for each class of vector whose methods have been found to be base R's.
    pub cleared_classes: u8,
    /// The argument that could not be foreseen.
    pub lacking: Option<&'static Argument>,
    /// False on a second try, whose frame R would not have.
    pub may_run_code: bool,
}

/// The elements of `...`, each with its name or NULL.
pub type Named = SmallVec<[(Sexp, Value); 8]>;

impl<'a> Call<'a> {
    pub fn new(vm: &'a mut Vm) -> Self {
        Self {
            frame: vm.frame,
            vm,
            cleared_classes: 0,
            lacking: None,
            may_run_code: true,
        }
    }

    /// The argument that was given for a parameter. `None` if there was none, or it was empty.
    pub fn argument(&self, parameter: usize) -> Option<&'static Argument> {
        let slot = self.frame.slot(Slot::of_variable(parameter)).get();
        let index = match slot.origin() & origin::PROMISED != 0 {
            true => (slot.origin() & origin::INDEX) as usize,
            false => {
                let matched =
                    crate::vm::matching::Matched::of_code(self.frame.code, self.frame.arguments)?;
                (0..self.frame.arguments.count)
                    .find(|&index| matched.parameter(index) == Some(parameter))?
            }
        };
        Some(self.frame.arguments.at(index).original()).filter(|argument| !argument.is_empty())
    }

    /// Declines unless the call has `required` arguments, and beyond those only some of `optional`.
    pub fn takes_only(&self, required: usize, optional: &[usize]) -> Try<()> {
        let given = optional
            .iter()
            .map(|&parameter| self.has(parameter).map(usize::from));
        (self.frame.arguments.count == required + given.sum::<Try<usize>>()?).or_decline()
    }

    /// Whether an argument was given. It declines one that is itself missing, and so gets no default.
    pub fn has(&self, parameter: usize) -> Try<bool> {
        let variable = Slot::of_variable(parameter);
        match self.frame.slot(variable).get() {
            slot if slot.tag() == tag::CELL && self.argument(parameter).is_none() => Ok(false),
            slot if slot.origin() & origin::DEFAULTED != 0 => Ok(false),
            _ if !is_missing_where_read(self.frame, variable).or_decline()? => Ok(true),
            _ => self
                .argument(parameter)
                .is_none()
                .then_some(false)
                .or_decline(),
        }
    }

    /// A parameter's value. The closure must be sure to force it next, and in its own frame: an error
    /// in it names the innermost call. Of defaults it gives only constants.
    #[inline]
    pub fn force(&mut self, parameter: usize) -> Try<Value> {
        match self.given_or_constant(parameter)? {
            Ok(value) => Ok(value),
            Err(argument) => self.force_argument(argument),
        }
    }

    /// The same where the closure is only sure to force it at some time, and runs no code of the user's
    /// before then. Unless the argument has been forced, or is one that `foresight` knows, it declines until
    /// the closure has forced it (`retrying`).
    pub fn foresee(&mut self, parameter: usize) -> Try<Value> {
        match self.given_or_constant(parameter)? {
            Ok(value) => Ok(value),
            Err(argument) => self.foresee_argument(argument),
        }
    }

    /// As [`Call::foresee`], for any of the frame's arguments.
    pub fn foresee_argument(&mut self, argument: &'static Argument) -> Try<Value> {
        let value = self.vm.force_harmless(argument)?;
        self.lacking = value.is_none().then_some(argument);
        value.or_decline()
    }

    #[inline]
    fn given_or_constant(&self, parameter: usize) -> Try<Result<Value, &'static Argument>> {
        let slot = self.frame.slot(Slot::of_variable(parameter)).get();
        match slot.tag() {
            _ if slot.is_value() => Ok(Ok(slot.with_origin(0))),
            tag::ARGUMENT => Ok(Err(Argument::behind(slot))),
            tag::CELL if Value::in_cell(slot.sexp()).is_value() => {
                Ok(Ok(Value::in_cell(slot.sexp())))
            }
            _ => self.argument(parameter).map(Err).or_decline(),
        }
    }

    /// As [`Call::force`], for any of the frame's arguments.
    #[inline]
    pub fn force_argument(&mut self, argument: &'static Argument) -> Try<Value> {
        (!argument.is_empty()).or_decline()?;
        if !argument.forced().is_value() {
            if !self.may_run_code {
                return self.foresee_argument(argument);
            }
            let next = self.vm.ip;
            self.vm.force(argument, Delivery::AGAIN)?;
            if !std::ptr::eq(self.vm.frame, self.frame) || self.vm.ip != next.offset(-1) {
                return Err(Halt::Forcing);
            }
            self.vm.ip = next;
        }
        Ok(argument.forced())
    }

    /// The arguments that are in `...`, each with its name or NULL.
    pub fn dots(&self) -> impl Iterator<Item = (Sexp, &'static Argument)> + Clone + use<> {
        let (arguments, mask) = (self.frame.arguments, self.frame.dots.get());
        let dots = arguments
            .iter()
            .enumerate()
            .filter(move |(index, _)| mask >> index & 1 != 0);
        dots.map(|(_, argument)| (argument.name, argument.original()))
    }

    /// Forces each in turn, as `list(...)` does.
    pub fn force_dots(&mut self) -> Try<Named> {
        self.dots()
            .map(|(name, argument)| Ok((name, self.force_argument(argument)?)))
            .collect()
    }

    /// Whether it is a method that was chosen for these classes, so that `NextMethod()` goes by them.
    pub fn is_dispatched_on(&self, classes: Sexp) -> bool {
        self.frame
            .dispatch
            .get()
            .is_some_and(|dispatch| dispatch.classes.items() == classes.items())
    }

    /// Makes the result one that does not print.
    pub fn invisibly(&self, result: Value) -> Try<Value> {
        r::set_visible(false);
        Ok(result)
    }
}
