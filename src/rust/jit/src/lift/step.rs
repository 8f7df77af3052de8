//! What each instruction does.

use gnur::{ConstId, Instr, MATH1_FUNCTIONS, Op};
use native::{BinaryOp, Condition};

use super::variables::Place;
use super::{Invocation, Lift, Lifter, Stop, Val, unsupported};
use crate::frames::{Argument, Entry, Role, Scope, Source, status};
use crate::library::{self, logic, subassign};
use crate::r::{self, Sexp, ffi, kind};
use crate::run::lists;
use crate::types::{Element, Ty};
use crate::version::{Care, Test};

impl Lifter {
    /// Lifts the current instruction, or the span that it opens, and gives the next position.
    pub(super) fn step(&mut self) -> Lift<usize> {
        let (unit, position) = (self.top().unit, self.top().position);
        let (instr, next) = (unit.at(position), position + 1);
        let target = instr.target().map(|pc| unit.position(pc)).unwrap_or(next);
        self.saves(3, 3);
        if let Some((name, count)) = operator(instr) {
            return self.operate(name, count);
        }
        match instr {
            Instr::Goto { .. } => return self.jump(target),
            Instr::Return => return self.return_value(),
            Instr::BrIfNot { .. } => {
                let condition = self.pop()?;
                let truth =
                    self.or_leave(condition, |lifter| logic::condition(lifter, condition))?;
                self.branch(truth, target)?;
            }
            Instr::And1st { .. } | Instr::Or1st { .. } => {
                let operand = self.pop()?;
                let left = self.or_leave(operand, |lifter| logic::operand(lifter, operand))?;
                self.push(left);
                self.set_visible(true);
                let decisive = i64::from(instr.op() == Op::Or1st);
                let goes_on = match self.b.as_int(left.value()) {
                    Some(known) => self.b.bool(known != decisive),
                    None => self.is(left.value(), Condition::Ne, decisive),
                };
                self.branch(goes_on, target)?;
            }
            Instr::And2nd { .. } | Instr::Or2nd { .. } => {
                let operand = self.pop()?;
                let right = self.or_leave(operand, |lifter| logic::operand(lifter, operand))?;
                let left = self.pop()?;
                let value = logic::undecided(self, instr.op() == Op::And2nd, left, right);
                self.give(value);
            }
            Instr::Switch {
                names,
                by_name,
                by_number,
                ..
            } => return self.switch(names, by_name, by_number),
            Instr::StartFor { name, .. } => {
                return match self.start_for(unit.constant(name), target) {
                    Err(Stop::Unsupported(_)) => self.leave_frame(
                        "a loop runs over something that is not an ordinary vector".into(),
                    ),
                    other => other,
                };
            }
            Instr::EndFor => self.end_for()?,
            Instr::Pop => _ = self.pop()?,
            Instr::Dup | Instr::Dup2nd => {
                let values = self.peek(1 + usize::from(instr.op() == Op::Dup2nd))?;
                self.push(values[0]);
            }
            Instr::Visible | Instr::Invisible => self.set_visible(instr.op() == Op::Visible),
            Instr::LdConst { value } => {
                let value = self.constant(unit.constant(value))?;
                self.give(value);
            }
            Instr::LdNull if self.is_missing_branch() && !self.is_reached() => {
                return self.trap(Test::Unreached("an `if` or a `switch()` gave NULL".into()));
            }
            Instr::LdNull => self.give(Val::null()),
            Instr::LdTrue | Instr::LdFalse => {
                let value = self.known_logical(instr.op() == Op::LdTrue);
                self.give(value);
            }
            Instr::GetVar { name } | Instr::GetVarMissOk { name } => {
                return self.or_delegate(position..next, 0, |lifter| {
                    lifter.set_visible(true);
                    let (_, value) = lifter.get_variable(unit.constant(name), false)?;
                    lifter.push(value);
                    Ok(())
                });
            }
            Instr::SetVar { name } | Instr::SetVar2 { name } => {
                return self.or_delegate(position..next, 1, |lifter| {
                    let place =
                        lifter.place_to_assign(unit.constant(name), instr.op() == Op::SetVar2)?;
                    let value = lifter.pop()?;
                    lifter.assign(place, value)?;
                    lifter.push(value);
                    Ok(())
                });
            }
            Instr::DdVal { .. } | Instr::DdValMissOk { .. } => {
                return self.or_delegate(position..next, 0, |_| unsupported());
            }
            Instr::MakeClosure { .. } => {
                return self.or_delegate(position..next, 0, |lifter| {
                    lifter.make_closure().map(|closure| lifter.give(closure))
                });
            }
            Instr::BaseGuard { call, .. } if !self.assume_base(unit.constant(call).car())? => {
                let reason = format!("{} is not the base package's", self.describe());
                return self.or_delegate(position..target, 0, |_| Err(Stop::Unsupported(reason)));
            }
            Instr::BaseGuard { .. } => {}
            Instr::IncLnkStk => self.top_mut().stack.push(Entry::Mark),
            Instr::DecLnkStk => {
                let value = self.pop()?;
                if self.top_mut().stack.pop() != Some(Entry::Mark) {
                    return Err(Stop::Refused("it uses values from outside the loop".into()));
                }
                self.push(value);
            }
            _ => return self.step_in_call(instr, target),
        }
        Ok(next)
    }

    /// The instructions of calls, subscripts and assignments to parts.
    fn step_in_call(&mut self, instr: Instr, target: usize) -> Lift<usize> {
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
            Instr::DoDots => self.add_argument(Source::Dots, None)?,
            Instr::SetTag { name } => {
                if let Some(argument) = self
                    .top_mut()
                    .call_mut()
                    .and_then(|call| call.arguments.last_mut())
                {
                    argument.name = unit.constant(name);
                }
            }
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
                        lifter.subscript_object(object, target)
                    });
                }
                self.open_subscript();
            }
            Instr::StartSubassign { .. }
            | Instr::StartSubassign2 { .. }
            | Instr::StartSubassignN { .. }
            | Instr::StartSubassign2N { .. } => {
                let object = self.peek(2)?[0];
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
                return self.or_delegate(position..next, count as usize + 1, |_| unsupported());
            }
            Instr::StartLoopCntxt { .. } => {
                return self.leave_frame(
                    "an inner loop calls eval(), or has `break` or `next` in an argument".into(),
                );
            }
            Instr::ReturnJmp => {
                return self.leave_frame("it returns from inside an argument".into());
            }
            _ => return self.leave_frame(format!("R runs the instruction {}", instr.op().name())),
        }
        Ok(next)
    }

    /// Whether this NULL stands for a branch that was not written, and is then used. It is seldom
    /// reached, and would spoil the type of what the other branches give.
    fn is_missing_branch(&mut self) -> bool {
        let (unit, position) = (self.top().unit, self.top().position);
        let follows_switch = position > 0 && unit.at(position - 1).op() == Op::Switch;
        let mut next = position + 1;
        let is_joined = unit.at(next).op() == Op::Goto
            || self.flow().edges.iter().any(|edge| edge.target == next);
        while unit.at(next).op() == Op::Goto && unit.targets(next)[0] > next {
            next = unit.targets(next)[0];
        }
        match unit.at(next).op() {
            Op::Pop => false,
            Op::Invisible | Op::Return => follows_switch,
            _ => is_joined,
        }
    }

    /// Pushes a value that R would print.
    fn give(&mut self, value: Val) {
        self.push(value);
        self.set_visible(true);
    }

    pub fn set_visible(&mut self, is_visible: bool) {
        self.state.visible = self.int(is_visible.into());
    }

    /// The top `count` values, topmost last.
    fn peek(&self, count: usize) -> Lift<Vec<Val>> {
        let stack = &self.top().stack;
        let values = stack
            .iter()
            .rev()
            .take(count)
            .rev()
            .filter_map(|entry| match entry {
                Entry::Value(value) => Some(*value),
                _ => None,
            });
        let values: Vec<_> = values.collect();
        if values.len() == count {
            Ok(values)
        } else {
            Err(Stop::Refused("it uses values from outside the loop".into()))
        }
    }

    /// Runs `lift` on a value that control depends on. If it declines, R takes over.
    fn or_leave<T>(&mut self, operand: Val, lift: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        match if self.care() == Care::Full {
            unsupported()
        } else {
            lift(self)
        } {
            Err(Stop::Unsupported(_)) => self.leave_frame(format!(
                "{} is given {}",
                self.describe(),
                operand.ty.with_article()
            )),
            other => other,
        }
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

    /// An instruction that is a call of the named function on the top `count` values.
    fn operate(&mut self, name: &'static str, count: usize) -> Lift<usize> {
        let position = self.top().position;
        if name.ends_with("<-") {
            return self.apply_to_stack(name, count, &[]).map(|()| position + 1);
        }
        self.or_delegate(position..position + 1, count, |lifter| {
            lifter.apply_to_stack(name, count, &[])
        })
    }

    /// Replaces the top `count` values with the function's result. They stay if it declines.
    fn apply_to_stack(&mut self, name: &str, count: usize, more: &[Val]) -> Lift<()> {
        let values = self.peek(count)?.into_iter().chain(more.iter().copied());
        let arguments = values.map(|value| Argument {
            name: Sexp::null(),
            source: Source::Pushed,
            value: Some(value),
        });
        self.apply(name, count, arguments.collect())
    }

    /// The same for the open subscript, and the `count` values under it.
    fn apply_to_subscript(&mut self, name: &str, count: usize) -> Lift<()> {
        let Some(entry @ Entry::Call(_)) = self.top_mut().stack.pop() else {
            return Err(Stop::Refused("it uses values from outside the loop".into()));
        };
        let values = self.peek(count)?.into_iter();
        let mut arguments: Vec<_> = values
            .map(|value| Argument {
                name: Sexp::null(),
                source: Source::Pushed,
                value: Some(value),
            })
            .collect();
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

    fn apply(
        &mut self,
        name: &str,
        consumed: usize,
        mut arguments: Vec<Argument<Val>>,
    ) -> Lift<()> {
        if name.ends_with("<-") {
            // The stack has the new value second, and the function takes it last.
            let value = Argument {
                name: r::symbol("value")?,
                ..arguments.remove(1)
            };
            arguments.push(value);
        }
        let (builtin, function) = library::primitive(name)?;
        if self.care() == Care::Full {
            return Err(Stop::Unsupported(format!(
                "{} often signals a condition, or is given an object",
                self.describe()
            )));
        }
        let below = self.top().stack.len() - consumed;
        let operands = self.top_mut().stack.split_off(below);
        match library::invoke(
            self,
            Invocation {
                builtin,
                function,
                arguments,
                is_open: false,
            },
        ) {
            Ok(value) => self.push(value),
            Err(stop @ (Stop::Unsupported(_) | Stop::NeedsFrame(_))) => {
                self.top_mut().stack.extend(operands);
                return Err(stop);
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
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
            Ty::Any if self.care() < Care::Pure => {
                let tag = object.parts()[0];
                for classed in [Ty::Object, Ty::DataFrame] {
                    let is_other = self.is(tag, Condition::Ne, classed.tag() as i64);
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
            &mut self.pass.owner,
            match place {
                Place::Local(depth, _) if is_private => Some(self.state.activations[depth].context),
                _ => None,
            },
        );
        let walked = self.walk_to(end - 1);
        self.pass.owner = outer_owner;
        walked?;
        self.top_mut().position = end - 1;
        let whole = self.pop()?;
        self.top_mut().stack.pop();
        self.push(value);
        match place {
            Place::Local(depth, index) => self.update_local(depth, index, whole),
            Place::Real(index) => self.update_real(index, whole),
        }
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
        match self.pass.owner {
            Some(context) => self.frame_effect(context),
            None => self.effect(),
        }
    }

    fn call_special(&mut self, call: Sexp) -> Lift<()> {
        if call.car() == r::symbol("missing")? && call.cdr().cells().count() == 1 {
            let value = self.is_missing(call.cdr().car())?;
            self.give(value);
            return Ok(());
        }
        self.open_call(None);
        for cell in call.cdr().cells() {
            let source = match cell.car() {
                code if code == ffi::R_DotsSymbol => Source::Dots,
                code if code == ffi::R_MissingArg => Source::Missing,
                code if matches!(code.kind(), kind::SYMBOL | kind::CALL) => Source::Promise(code),
                constant => Source::Constant(constant),
            };
            self.add_argument(source, None)?;
            self.top_mut()
                .call_mut()
                .expect("it is open")
                .arguments
                .last_mut()
                .expect("it was added")
                .name = cell.tag();
        }
        self.make_call()
    }

    /// `missing()` in a function without a frame.
    fn is_missing(&mut self, name: Sexp) -> Lift<Val> {
        let Scope::Frame(context) = self.top().scope else {
            return unsupported();
        };
        let depth = self.depth_of(context)?;
        let activation = &self.state.activations[depth];
        let index = activation
            .unit
            .locals
            .iter()
            .position(|&local| local == name);
        let (Some(index), Role::Function { supplied, .. }) = (
            index.filter(|&index| self.is_formal(depth, index)),
            &activation.role,
        ) else {
            return unsupported();
        };
        let Some(argument) = supplied[index] else {
            let status = activation.locals[index].status.value();
            return Ok(match self.b.as_int(status) {
                Some(known) => self.known_logical(known != status::ASSIGNED),
                None => {
                    let is_missing = self.is(status, Condition::Ne, status::ASSIGNED);
                    self.logical(is_missing)
                }
            });
        };
        // An argument that is only a name is missing if that variable is.
        let caller = depth
            .checked_sub(1)
            .map(|caller| &self.state.activations[caller]);
        let Some((caller, call)) = caller.and_then(|caller| Some((caller, caller.call()?))) else {
            return unsupported();
        };
        if let Source::Promise(code) = call.arguments[argument].source
            && code.expression().kind() == kind::SYMBOL
        {
            let owner = match caller.scope {
                Scope::Frame(context) => self.state.activations[self.depth_of(context)?].unit,
                Scope::Real(_) => self.region.unit,
            };
            if owner
                .formals
                .is_none_or(|formals| formals.cells().any(|cell| cell.tag() == code.expression()))
            {
                return unsupported();
            }
        }
        Ok(self.known_logical(false))
    }

    fn switch(&mut self, names: ConstId, by_name: ConstId, by_number: ConstId) -> Lift<usize> {
        let (unit, selector) = (self.top().unit, self.pop()?);
        let names = unit.constant(names);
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

/// The function that an instruction calls, and how many values it takes.
fn operator(instr: Instr) -> Option<(&'static str, usize)> {
    use Instr::*;
    Some(match instr {
        UMinus { .. } => ("-", 1),
        UPlus { .. } => ("+", 1),
        Add { .. } => ("+", 2),
        Sub { .. } => ("-", 2),
        Mul { .. } => ("*", 2),
        Div { .. } => ("/", 2),
        Expt { .. } => ("^", 2),
        Sqrt { .. } => ("sqrt", 1),
        Exp { .. } => ("exp", 1),
        Log { .. } => ("log", 1),
        LogBase { .. } => ("log", 2),
        Math1 { function, .. } => (*MATH1_FUNCTIONS.get(function as usize)?, 1),
        Eq { .. } => ("==", 2),
        Ne { .. } => ("!=", 2),
        Lt { .. } => ("<", 2),
        Le { .. } => ("<=", 2),
        Ge { .. } => (">=", 2),
        Gt { .. } => (">", 2),
        And { .. } => ("&", 2),
        Or { .. } => ("|", 2),
        Not { .. } => ("!", 1),
        Colon { .. } => (":", 2),
        SeqAlong { .. } => ("seq_along", 1),
        SeqLen { .. } => ("seq_len", 1),
        IsNull => ("is.null", 1),
        IsLogical => ("is.logical", 1),
        IsInteger => ("is.integer", 1),
        IsDouble => ("is.double", 1),
        IsComplex => ("is.complex", 1),
        IsCharacter => ("is.character", 1),
        IsSymbol => ("is.symbol", 1),
        IsObject => ("is.object", 1),
        IsNumeric => ("is.numeric", 1),
        VecSubset { .. } => ("[", 2),
        MatSubset { .. } => ("[", 3),
        SubsetN { rank, .. } => ("[", 1 + rank as usize),
        VecSubset2 { .. } => ("[[", 2),
        MatSubset2 { .. } => ("[[", 3),
        Subset2N { rank, .. } => ("[[", 1 + rank as usize),
        VecSubassign { .. } => ("[<-", 3),
        MatSubassign { .. } => ("[<-", 4),
        SubassignN { rank, .. } => ("[<-", 2 + rank as usize),
        VecSubassign2 { .. } => ("[[<-", 3),
        MatSubassign2 { .. } => ("[[<-", 4),
        Subassign2N { rank, .. } => ("[[<-", 2 + rank as usize),
        _ => return None,
    })
}
