//! Forcing arguments such as `i + 1` or `x$a` ahead of time, where that is sure to have no effect and
//! to signal nothing.

use rir::Bracket;
use smallvec::SmallVec;

use super::code::object;
use super::formal::slots::slot_value;
use super::frame::{Argument, Caller, Frame};
use super::lookup::is_of_dispatch;
use super::primitives::Operands;
use super::subscripts::{field_of, part_of};
use super::value::{Value, tag};
use super::{Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind};

const DEEPEST: u32 = 6;
const MOST_OPERANDS: usize = 32;

impl Vm {
    /// The argument's value, or `None` if it is still unforced.
    pub(super) fn force_harmless(&mut self, argument: &'static Argument) -> Attempt<Option<Value>> {
        self.force_ahead(argument, 0)
    }

    /// Whether each of these arguments of a call in the running code could be forced so.
    pub(super) fn are_harmless(&mut self, arguments: Sexp) -> Attempt<bool> {
        for cell in arguments.cells().take(MOST_OPERANDS + 1) {
            if self.foresee(cell.car(), self.frame, 0)?.is_none() {
                return Ok(false);
            }
        }
        Ok(arguments.cells().count() <= MOST_OPERANDS)
    }

    fn force_ahead(&mut self, argument: &'static Argument, depth: u32) -> Attempt<Option<Value>> {
        if let Some(value) = self.force_simple(argument)? {
            return Ok(Some(value));
        }
        let (Some(owner), Some(code)) = (argument.untouched_owner(), argument.code) else {
            return Ok(None);
        };
        let value = self.foresee(code.expression(), owner, depth)?;
        value
            .map(|value| argument.fulfil(value.retained()))
            .transpose()?;
        Ok(value)
    }

    pub(super) fn foresee(
        &mut self,
        code: Sexp,
        owner: &'static Frame,
        depth: u32,
    ) -> Attempt<Option<Value>> {
        match code.kind() {
            kind::SYMBOL => return self.foresee_variable(code, owner, depth),
            kind::CALL if depth < DEEPEST => {}
            _ => return Ok(Some(Value::of(code)).filter(|value| value.as_object().is_none())),
        }
        let (name, symbols) = (code.car(), &world().symbols);
        let is_plain = name.kind() == kind::SYMBOL && code.cells().count() <= MOST_OPERANDS;
        let primitive = is_plain
            .then(|| world().primitives.of(name.cdr()))
            .flatten();
        let Some(primitive) =
            primitive.filter(|own| own.is_visible != Some(false) && is_base_function(name, owner))
        else {
            return Ok(None);
        };
        let (takes_name, mut values) = (
            name == symbols.dollar || name == symbols.at,
            SmallVec::<[_; 4]>::new(),
        );
        for (index, cell) in code.cdr().cells().enumerate() {
            values.push(match takes_name && index > 0 {
                true => Value::object(cell.car()),
                false => match self.foresee(cell.car(), owner, depth + 1)? {
                    Some(value) => value,
                    None => return Ok(None),
                },
            });
        }
        let bracket = [
            (symbols.brackets, Bracket::Single),
            (symbols.double_brackets, Bracket::Double),
        ]
        .into_iter()
        .find(|row| row.0 == name);
        let names: SmallVec<[_; 4]> = code.cdr().cells().map(Sexp::tag).collect();
        let operands = Operands::with_names(&values, &names);
        let value = match (&values[..], bracket) {
            _ if (takes_name || bracket.is_some()) && !operands.names.is_empty() => None,
            (&[x, slot], _) if name == symbols.at && slot.kind() == kind::SYMBOL => {
                slot_value(x, slot.sexp())
            }
            (&[x, field], _) if name == symbols.dollar && field.kind() == kind::SYMBOL => {
                let has_no_method =
                    !x.has_class() || self.has_no_method(name, x, Caller::Frame(owner))?;
                field_of(x, field.sexp()).filter(|_| has_no_method)
            }
            _ if takes_name => None,
            (_, Some(_)) if values.iter().any(|value| value.has_class()) => None,
            (&[x, ref subscripts @ ..], Some((_, bracket))) => part_of(bracket, x, subscripts)?,
            _ => primitive.foresee(&operands)?,
        };
        Ok(value.filter(|value| !value.is_missing()))
    }

    /// All that R would evaluate before it has been harmless, so a parameter may be forced here.
    fn foresee_variable(
        &mut self,
        symbol: Sexp,
        owner: &'static Frame,
        depth: u32,
    ) -> Attempt<Option<Value>> {
        if symbol == ffi::R_MissingArg || !symbol.is_ordinary_name() || is_of_dispatch(symbol) {
            return Ok(None);
        }
        let variable = owner.code.ir.variable(object(symbol));
        let value = match variable.map(|slot| owner.slot(slot).get()) {
            Some(slot) if slot.tag() == tag::ARGUMENT && depth < DEEPEST => {
                self.force_ahead(Argument::behind(slot), depth + 1)?
            }
            Some(slot) if slot.tag() != tag::CELL && slot.tag() != tag::EMPTY => Some(slot),
            _ => super::promises::read_through_promises(symbol, owner.scope(), depth)?,
        };
        let value = value.filter(|value| value.is_value() && !value.is_missing());
        Ok(value.map(|value| value.with_origin(0)))
    }
}

/// Whether a frame's code would call base R's primitive or closure by this name.
pub fn is_base_function(name: Sexp, frame: &Frame) -> bool {
    frame.code.ir.variable(object(name)).is_none()
        && !name.cdr().has(r::layout::TRACE)
        && r::find_function(name, frame.scope()).is_some_and(|found| found.cell() == name)
}
