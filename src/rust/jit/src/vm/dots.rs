//! The elements of `...`, which are a frame's arguments until R has changed them.

use rir::Slot;

use super::frame::{Argument, Arguments, Frame, reserved};
use super::lookup::stored_in;
use super::promises::Delivery;
use super::requests::Then;
use super::value::{Place, Value, tag};
use super::{Flow, Vm, put};
use crate::r::{self, Attempt, Sexp, ffi, kind};

/// An element of `...`.
#[derive(Clone, Copy)]
pub enum Dot {
    Argument(&'static Argument),
    Cell(Sexp),
}

/// The elements of `...`: some of a frame's arguments, or the cells of R's list.
#[derive(Clone, Copy)]
pub struct Dots {
    arguments: Arguments,
    mask: u64,
    cells: Sexp,
}

impl Vm {
    /// The elements of the `...` that the running code sees. R raises the error if there is none.
    #[inline]
    pub(super) fn dots(&mut self) -> Attempt<Dots> {
        self.dots_of(self.frame)
    }

    #[inline]
    pub(super) fn dots_of(&mut self, frame: &'static Frame) -> Attempt<Dots> {
        let mut dots = Dots {
            arguments: frame.arguments,
            mask: frame.dots.get(),
            cells: Sexp::null(),
        };
        let own = frame
            .code
            .dots
            .map(|index| frame.variable(Slot::of_variable(index)));
        let binding = match own.map(|own| (own.tag(), own)) {
            Some((tag::DOTS, _)) => return Ok(dots),
            Some((tag::CELL, cell)) => Some(cell.sexp()),
            None | Some((tag::EMPTY, _)) => {
                r::find(ffi::R_DotsSymbol, frame.scope()).map(|found| found.0.cell())
            }
            Some(_) => None,
        };
        match binding.and_then(stored_in) {
            Some(list) if Value::kept(list) == frame.slot(reserved::DOTS).get() => {}
            Some(list) if list.kind() == kind::DOTS => (dots.mask, dots.cells) = (0, list),
            Some(list) if list == ffi::R_MissingArg || list.is_null() => dots.mask = 0,
            _ => _ = self.run_snippet(|snippet| Ok(_ = snippet.emit(gnur::Instr::DotsErr)))?,
        }
        Ok(dots)
    }

    /// Forces the first element that has no value, and then runs again.
    pub(super) fn force_dots(&mut self, takes_empty: bool) -> Flow {
        match self
            .dots()?
            .find(|dot| !(dot.value().is_value() || takes_empty && dot.is_empty()))
        {
            Some(dot) => self.force_dot(dot, Delivery::AGAIN),
            None => Ok(()),
        }
    }

    pub(super) fn force_dot(&mut self, dot: Dot, delivery: Delivery) -> Flow {
        match dot {
            Dot::Argument(argument) if !argument.original().is_empty() => {
                self.force(argument.original(), delivery)
            }
            Dot::Cell(cell) if cell.car().kind() == kind::PROMISE => {
                self.force_foreign(cell.car(), delivery)
            }
            _ => self.ask_to_evaluate(ffi::R_MissingArg, Then::Nothing),
        }
    }

    pub(super) fn load_dot(&mut self, to: Place, symbol: Sexp, keeps_missing: bool) -> Flow {
        // An argument that has not been forced may turn out to be missing.
        let has_dots = self.frame.code.dots.is_some();
        let is_doubtful = keeps_missing && has_dots && {
            let mut dots = self.dots()?;
            let dot = symbol.dot_index().and_then(|index| dots.nth(index));
            dot.is_none_or(|dot| !dot.value().is_value())
        };
        match !is_doubtful && self.load_dot_at(to, symbol.dot_index())? {
            true => Ok(()),
            false => self.ask_to_read(to, symbol, keeps_missing),
        }
    }

    /// Gives whether there is such an element, from 0, that the VM can force.
    pub(super) fn load_dot_at(&mut self, to: Place, index: Option<usize>) -> Flow<bool> {
        let mut dots = self
            .frame
            .code
            .dots
            .is_some()
            .then(|| self.dots())
            .transpose()?;
        match index.and_then(|index| dots.as_mut()?.nth(index)) {
            Some(dot) if dot.value().is_value() => put(to, dot.value()),
            Some(Dot::Argument(argument)) if !argument.original().is_empty() => {
                self.force(argument.original(), Delivery::to(to))?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Dot {
    pub fn name(self) -> Sexp {
        match self {
            Self::Argument(argument) => argument.name,
            Self::Cell(cell) => cell.tag(),
        }
    }

    /// It is `EMPTY` until the element has been forced, and for an empty one.
    pub fn value(self) -> Value {
        match self {
            Self::Argument(argument) if argument.original().is_empty() => Value::EMPTY,
            Self::Argument(argument) => argument.original().forced(),
            Self::Cell(cell) => Value::bound(cell.car()),
        }
    }

    pub fn is_empty(self) -> bool {
        match self {
            Self::Argument(argument) => argument.original().is_empty(),
            Self::Cell(cell) => cell.car() == ffi::R_MissingArg,
        }
    }

    pub fn passed_on(self) -> Argument {
        match self {
            Self::Argument(argument) => argument.forwarding(),
            Self::Cell(cell) => Argument::of_object(cell.tag(), cell.car()),
        }
    }
}

impl Iterator for Dots {
    type Item = Dot;

    #[inline]
    fn next(&mut self) -> Option<Dot> {
        if self.mask != 0 {
            let index = self.mask.trailing_zeros() as usize;
            self.mask &= self.mask - 1;
            return Some(Dot::Argument(self.arguments.at(index)));
        }
        let cell = Some(self.cells).filter(|cell| !cell.is_null())?;
        self.cells = cell.cdr();
        Some(Dot::Cell(cell))
    }
}
