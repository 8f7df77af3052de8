//! `switch()`, `missing()` and the other specials, which take their arguments as source.

use super::places::Place;
use super::{Lift, Lifter, Stop, Val, unsupported};
use crate::frames::{Argument, Role, Scope, Source, status};
use crate::library::{self};
use crate::r::{self, Sexp, ffi, kind};
use crate::run::lists;
use crate::types::Element;
use gnur::ConstId;
use native::{BinaryOp, Condition};

impl Lifter {
    pub(super) fn call_special(&mut self, call: Sexp) -> Lift<()> {
        let has_one_plain = call.cdr().cells().map(Sexp::tag).eq([Sexp::null()]);
        if call.car() == r::symbol("missing")? && has_one_plain {
            let value = self.is_missing(call.cdr().car())?;
            self.give(value);
            return Ok(());
        }
        self.open_call(None);
        let arguments = call.cdr().cells().map(Argument::of_cell).collect();
        self.top_mut().call_mut().expect("a call is open").arguments = arguments;
        self.make_call()
    }

    /// `missing()` in a function without a frame.
    fn is_missing(&mut self, name: Sexp) -> Lift<Val> {
        let Scope::Frame(context) = self.top().scope else {
            return unsupported();
        };
        let depth = self.depth_of(context)?;
        let activation = &self.state.activations[depth];
        let index = activation.unit.local(name);
        let is_of_dots = name == ffi::R_DotsSymbol || name.dot_index().is_some();
        let (Some(index), Role::Function { supplied, .. }) = (
            index.filter(|&index| self.is_formal(depth, index) && !is_of_dots),
            &activation.role,
        ) else {
            return unsupported();
        };
        let Some(argument) = supplied[index] else {
            let status = activation.locals[index].status.value();
            return Ok(match self.b.as_int(status) {
                Some(known) => self.known_logical(known < status::ASSIGNED),
                None => {
                    let is_missing = self.is(status, Condition::Lt, status::ASSIGNED);
                    self.logical(is_missing)
                }
            });
        };
        // An argument that is only a name is missing if that variable is, and then it has no value.
        let has_value = |argument: &Argument<Val>| argument.value.is_some();
        if activation.locals[index].is_ready
            || self
                .arguments_of(depth)
                .is_ok_and(|all| has_value(&all[argument]))
        {
            return Ok(self.known_logical(false));
        }
        let caller = depth
            .checked_sub(1)
            .map(|caller| &self.state.activations[caller]);
        let Some((caller, call)) = caller.and_then(|caller| Some((caller, caller.call()?))) else {
            return unsupported();
        };
        if matches!(call.arguments[argument].source, Source::Dot(_)) {
            return unsupported();
        }
        if let Source::Promise(code) = call.arguments[argument].source
            && code.expression().kind() == kind::SYMBOL
        {
            let owner = match caller.scope {
                Scope::Frame(context) => self.state.activations[self.depth_of(context)?].unit,
                Scope::Real(_) => self.region.unit,
            };
            let (name, scope) = (code.expression(), caller.scope);
            if owner.formals.is_none() || owner.has_formal(name) {
                return unsupported();
            }
            // A real variable may hold the empty symbol, and reading that leaves for R.
            if matches!(scope, Scope::Real(_)) && owner.local(name).is_some() {
                match self.place_from(scope, name, false, false)? {
                    Place::Real(index) if !self.may_be_promise(index) => {
                        _ = self.get_real(index)?
                    }
                    _ => return unsupported(),
                }
            }
        }
        Ok(self.known_logical(false))
    }

    pub(super) fn switch(
        &mut self,
        names: ConstId,
        by_name: ConstId,
        by_number: ConstId,
    ) -> Lift<usize> {
        let (unit, selector) = (self.top().unit, self.pop()?);
        let names = unit.constant(names);
        let is_plain = |name: &Sexp| name.is_ascii() && name.bytes() != b"NA";
        if let Some(string) = selector
            .constant_string()
            .filter(is_plain)
            .filter(|_| !names.is_null())
        {
            let cases = &names.items()[..names.length() - 1];
            let case = cases.iter().position(|&case| case == string);
            return self.jump(unit.table(by_name)[case.unwrap_or(cases.len())]);
        }
        let (index, targets) = self.or_leave(selector, |lifter| {
            let value = lifter.as_scalar(selector)?;
            if value.ty.element() == Some(Element::String) && !names.is_null() {
                let cases = &names.items()[..names.length() - 1];
                return Ok((
                    lifter.case_of_string(value.value(), cases)?,
                    unit.table(by_name),
                ));
            }
            if !value.ty.is_number() || unit.table(by_number).len() < 2 {
                return unsupported();
            }
            let number = lifter.as_integer(value)?;
            Ok((
                lifter.with(number.value(), BinaryOp::Sub, 1),
                unit.table(by_number),
            ))
        })?;
        let blocks: Vec<_> = targets.iter().map(|_| self.b.block()).collect();
        let (&default, cases) = blocks.split_last().expect("a switch has a default");
        let cases: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &block)| (case as i64, block))
            .collect();
        self.b.switch(index, &cases, default);
        targets
            .into_iter()
            .zip(blocks)
            .for_each(|(target, block)| self.park_block(target, block));
        Err(Stop::Ended)
    }

    /// The index of the first of `cases` that is this string, or -1.
    fn case_of_string(&mut self, string: native::Value, cases: &[Sexp]) -> Lift<native::Value> {
        let mut index = self.int(lists::ABSENT);
        for (case, &name) in cases.iter().enumerate().rev() {
            // R takes a missing string for the letters that it prints as.
            let name = if name.bytes() == b"NA" {
                return unsupported();
            } else {
                name
            };
            let (name, case) = (self.address(name), self.int(case as i64));
            let is_same = library::strings::are_equal(
                self,
                string,
                name,
                cases.iter().all(|case| case.is_ascii()),
            )?;
            index = self.b.select(is_same, case, index);
        }
        Ok(index)
    }
}
