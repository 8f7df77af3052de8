//! The instructions of calls, of subscripts and of assignments to parts.

use super::places::Place;
use super::{Lift, Lifter, Stop, Val, field, unsupported};
use crate::frames::{Argument, Entry, Source, status};
use crate::library::{self, subassign};
use crate::r::{self, Sexp, kind};
use crate::types::{Element, Ty, tag};
use crate::version::Generality;
use gnur::{Instr, Op};
use native::Condition;

impl Lifter {
    /// The instructions of calls, subscripts and assignments to parts.
    pub(super) fn step_in_call(&mut self, instr: Instr, target: usize) -> Lift<usize> {
        let (unit, position) = (self.top().unit, self.top().position);
        let next = position + 1;
        match instr {
            Instr::GetFun { .. } | Instr::GetBuiltin { .. } | Instr::GetIntlBuiltin { .. } => {
                self.open_call(None)
            }
            Instr::CheckFun => {
                let function = self.pop()?;
                self.open_call(Some(function));
            }
            Instr::MakeProm { code } => {
                self.add_argument(Source::Promise(unit.constant(code)), None)?
            }
            Instr::PushConstArg { value } => {
                self.add_argument(Source::Constant(unit.constant(value)), None)?
            }
            Instr::PushNullArg => self.add_argument(Source::Constant(Sexp::null()), None)?,
            Instr::PushTrueArg | Instr::PushFalseArg => {
                self.add_argument(
                    Source::Constant(r::logical(instr.op() == Op::PushTrueArg)),
                    None,
                )?;
            }
            Instr::PushArg => {
                let value = self.pop()?;
                self.add_argument(Source::Pushed, Some(value))?;
            }
            Instr::DoMissing => self.add_argument(Source::Missing, None)?,
            Instr::DoDots => self.add_dots()?,
            Instr::SetTag { name } => self.name_argument(unit.constant(name)),
            Instr::Call { .. } | Instr::CallBuiltin { .. } => {
                return self.or_delegate(position..next, 1, |lifter| {
                    lifter.attempt_or_observe(Self::make_call)
                });
            }
            Instr::CallSpecial { call } => {
                return self.or_delegate(position..next, 0, |lifter| {
                    lifter.attempt(|lifter| lifter.call_special(unit.constant(call)))
                });
            }
            Instr::StartSubset { .. }
            | Instr::StartSubset2 { .. }
            | Instr::StartSubsetN { .. }
            | Instr::StartSubset2N { .. } => {
                let object = self.peek(1)?[0];
                if object.ty.has_class() || object.ty == Ty::Any {
                    return self.span(position..target, |lifter| {
                        match lifter.dispatch_subscript(object, None)? {
                            Some(value) => lifter.pop().map(|_| lifter.push(value)),
                            None => lifter.subscript_object(object, target),
                        }
                    });
                }
                self.open_subscript();
            }
            Instr::StartSubassign { .. }
            | Instr::StartSubassign2 { .. }
            | Instr::StartSubassignN { .. }
            | Instr::StartSubassign2N { .. } => {
                let (object, value) = (self.peek(2)?[0], self.peek(1)?[0]);
                if let Some(result) = self.dispatch_subscript(object, Some(value))? {
                    let kept = self.top().stack.len() - 2;
                    self.top_mut().stack.truncate(kept);
                    self.push(result);
                    return Ok(target);
                }
                if object.ty.has_class() || object.ty == Ty::Any {
                    return self.subscript_object(object, target).map(|()| target);
                }
                self.open_subscript();
            }
            Instr::DfltSubset | Instr::DfltSubset2 => {
                let name = if instr.op() == Op::DfltSubset {
                    "["
                } else {
                    "[["
                };
                return self.or_delegate(position..next, 2, |lifter| {
                    lifter.apply_to_subscript(name, 1)
                });
            }
            Instr::DfltSubassign => self.apply_to_subscript("[<-", 2)?,
            Instr::DfltSubassign2 => self.apply_to_subscript("[[<-", 2)?,
            Instr::Dollar { name, .. } | Instr::DollarGets { name, .. } => {
                let field = unit.family.keep(r::collect(
                    kind::STRING,
                    &[unit.constant(name).print_name()],
                )?)?;
                let field = self.constant(field)?;
                if instr.op() == Op::Dollar {
                    return self.or_delegate(position..next, 1, |lifter| {
                        lifter.apply_to_stack("$", 1, &[field])
                    });
                }
                self.apply_to_stack("$<-", 2, &[field])?;
            }
            Instr::StartAssign { name } | Instr::StartAssign2 { name } => {
                let end = unit.end_of(position).unwrap_or(unit.length());
                return self.span(position..end, |lifter| {
                    lifter.assign_part(unit.constant(name), instr.op() == Op::StartAssign2, end)
                });
            }
            Instr::Swap => {
                let (part, value, whole) = (self.pop()?, self.pop()?, self.pop()?);
                // The part can be changed in place only if the whole can.
                self.push(part);
                let whole = subassign::make_own(self, whole)?;
                self.pop()?;
                [whole, part, value]
                    .into_iter()
                    .for_each(|value| self.push(value));
            }
            Instr::GetterCall { .. } | Instr::SetterCall { .. } => {
                self.call_accessor(instr.op() == Op::SetterCall)?
            }
            Instr::DotCall { count, .. } => {
                let count = count as usize + 1;
                return self.or_delegate(position..next, count, |lifter| {
                    let values = lifter.peek(count)?;
                    let result =
                        lifter.attempt(|lifter| library::call_c_routine(lifter, &values))?;
                    let kept = lifter.top().stack.len() - count;
                    lifter.top_mut().stack.truncate(kept);
                    lifter.push(result);
                    Ok(())
                });
            }
            Instr::StartLoopCntxt { is_for: false, .. } => {
                self.top_mut().stack.push(Entry::Mark(position));
            }
            Instr::EndLoopCntxt { is_for } => return self.end_loop_context(is_for),
            Instr::ReturnJmp => return self.return_from_argument(),
            _ => return self.leave_frame(self.uncovered()),
        }
        Ok(next)
    }

    /// Lifts instructions that turn one value into another as a whole, or has R run them all.
    fn span(
        &mut self,
        range: std::ops::Range<usize>,
        lift: impl FnOnce(&mut Self) -> Lift<()>,
    ) -> Lift<usize> {
        self.or_delegate(range, 1, |lifter| lifter.attempt_or_observe(lift))
    }

    /// Lifts the instructions up to `end`, which nothing else may leave the stack to.
    fn walk_to(&mut self, end: usize) -> Lift<()> {
        if self.walk(self.top().position + 1..end, true)? {
            Ok(())
        } else {
            Err(Stop::Ended)
        }
    }

    /// The same for the open subscript, and the `count` values under it.
    fn apply_to_subscript(&mut self, name: &str, count: usize) -> Lift<()> {
        let Some(entry @ Entry::Call(_)) = self.top_mut().stack.pop() else {
            return Err(Stop::Refused("it uses values from outside the loop".into()));
        };
        let values = self.peek(count)?.into_iter();
        let mut arguments: Vec<_> = values.map(Argument::pushed).collect();
        self.top_mut().stack.push(entry);
        for mut argument in self
            .top()
            .call()
            .into_iter()
            .flat_map(|call| call.arguments.clone())
            .collect::<Vec<_>>()
        {
            if let Source::Constant(constant) = argument.source {
                argument.value = Some(self.constant(constant)?);
            }
            arguments.push(argument);
        }
        self.apply(name, count + 1, arguments)
    }

    fn open_subscript(&mut self) {
        use Op::{StartSubassign, StartSubassign2, StartSubset, StartSubset2};
        if matches!(
            self.top().unit.at(self.top().position).op(),
            StartSubset | StartSubset2 | StartSubassign | StartSubassign2
        ) {
            self.open_call(None);
        }
    }

    /// A subscript of something that has, or may have, a class. Past this instruction R would use
    /// the default method, so for a data frame it must not resume before `end`.
    fn subscript_object(&mut self, object: Val, end: usize) -> Lift<()> {
        match object.ty {
            Ty::Any if self.generality() < Generality::Pure => {
                let tag = object.parts()[0];
                for (condition, classed) in [
                    (Condition::Lt, tag::OBJECT),
                    (Condition::Ne, tag::DATA_FRAME),
                ] {
                    let is_other = self.is(tag, condition, classed as i64);
                    self.guard(is_other)?;
                }
                self.open_subscript();
                self.walk_to(end)
            }
            Ty::Any => unsupported(),
            _ => {
                let was_sealed = std::mem::replace(&mut self.state.is_sealed, true);
                self.open_subscript();
                self.walk_to(end)?;
                self.state.is_sealed = was_sealed;
                Ok(())
            }
        }
    }

    /// An assignment such as `x$a[i] <- value`, up to `end`.
    fn assign_part(&mut self, name: Sexp, is_outer: bool, end: usize) -> Lift<()> {
        let (opened, value) = (self.top().position, self.peek(1)?[0]);
        let (found, whole) = self.get_variable(name, is_outer)?;
        // Forcing a promise may have spent the checkpoint. R can run this instruction again.
        self.move_to(opened)?;
        let place = self.place_to_assign(name, is_outer)?;
        if let Place::Local(depth, index) = place
            && place != found
        {
            self.set_local(depth, index, whole, status::ASSIGNED)?;
        }
        self.pop()?;
        self.top_mut().stack.extend([
            Entry::Assignment { opened, value },
            Entry::Value(whole),
            Entry::Value(value),
        ]);
        let is_private = matches!(place, Place::Local(..))
            && whole
                .ty
                .element()
                .is_some_and(|element| element != Element::List);
        let outer_owner = std::mem::replace(
            &mut self.draft.owner,
            match place {
                Place::Local(depth, _) if is_private => Some(self.state.activations[depth].context),
                _ => None,
            },
        );
        let walked = self.walk_to(end - 1);
        self.draft.owner = outer_owner;
        walked?;
        self.top_mut().position = end - 1;
        if matches!(place, Place::Member(..)) {
            self.move_to(end - 1)?;
        }
        let whole = self.pop()?;
        self.top_mut().stack.pop();
        self.push(value);
        match place {
            Place::Local(depth, index) => self.update_local(depth, index, whole),
            Place::Member(depth, name) => self.set_member(depth, name, whole),
            Place::Real(index) => self.update_real(index, whole),
        }
    }

    /// Runs code that may move the target of an unfinished assignment to another variable. Its one holder is
    /// then not the variable that will get the result, so it counts as shared.
    pub(super) fn with_targets_watched<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> Lift<T> {
        let (unit, mut watched) = (self.top().unit, Vec::new());
        for pair in self.top().stack.clone().windows(2) {
            if let [Entry::Assignment { opened, .. }, Entry::Value(target)] = *pair
                && let instr @ (Instr::StartAssign { name } | Instr::StartAssign2 { name }) =
                    unit.at(opened)
                && let is_outer = instr.op() == Op::StartAssign2
                && let Place::Real(index) = self.place(unit.constant(name), is_outer, !is_outer)?
            {
                watched.push((index, target, self.load_slot(field::variable(index))[2]));
            }
        }
        let result = body(self);
        for (index, target, before) in watched {
            let after = self.load_slot(field::variable(index))[2];
            let has_moved = self.b.compare(Condition::Ne, before, after);
            self.with_objects([Some(target)], move |lifter, [kept]| {
                if let Some(object) = kept.and_then(|kept| kept.object()) {
                    lifter.share_if(has_moved, object);
                }
            });
        }
        Ok(result)
    }

    /// Whether the current instruction takes a part on the way to assigning in it. That part must be one
    /// that can be changed in place, which a method's result is not.
    pub(super) fn is_getter(&self) -> bool {
        let (unit, position) = (self.top().unit, self.top().position);
        let call = unit
            .at(position)
            .stored_expression()
            .map(|id| unit.constant(id));
        let object = call
            .filter(|call| call.kind() == kind::CALL)
            .map(|call| call.cdr().car());
        object.is_some_and(|object| object.kind() == kind::SYMBOL && object.name() == "*tmp*")
    }

    /// Whether the current instruction stores a part that the one before it has changed.
    pub fn is_putting_back(&self) -> bool {
        let (unit, position) = (self.top().unit, self.top().position);
        let swaps = (0..position)
            .rev()
            .map(|at| unit.at(at).op())
            .take_while(|op| !matches!(op, Op::StartAssign | Op::StartAssign2));
        swaps.into_iter().any(|op| op == Op::Swap)
            || matches!(self.top().stack.last(), Some(Entry::Assignment { value, .. }) if value.ty.is_scalar())
    }

    /// Notes that the target of the current assignment has been changed in place.
    pub fn changed_in_place(&mut self) {
        match self.draft.owner {
            Some(context) => self.frame_effect(context),
            None => self.effect(),
        }
    }
}
