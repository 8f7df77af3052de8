//! What each instruction does.

use gnur::{Instr, MATH1_FUNCTIONS, Op};
use native::Condition;

use super::{Invocation, Lift, Lifter, Stop, Val, unsupported};
use crate::frames::{Argument, Entry};
use crate::library::{self, logic};
use crate::r;
use crate::version::{Generality, Test};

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
            Instr::Return => {
                self.run_exit_code()?;
                return self.return_value();
            }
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
            Instr::GetVar { name }
            | Instr::GetVarMissOk { name }
            | Instr::DdVal { name }
            | Instr::DdValMissOk { name } => {
                return self.or_delegate(position..next, 0, |lifter| {
                    if unit.constant(name).has(r::layout::DOT) {
                        lifter.require_dot(unit.constant(name))?;
                    }
                    lifter.set_visible(true);
                    if let Some(value) = lifter.dispatch_variable(unit.constant(name))? {
                        lifter.push(value);
                        return Ok(());
                    }
                    let read = |l: &mut Self| l.get_variable(unit.constant(name), false);
                    // R would not force a promise that leads to a missing argument, so it must not
                    // resume inside one.
                    let takes_missing = matches!(instr.op(), Op::GetVarMissOk | Op::DdValMissOk);
                    let (_, value) =
                        match takes_missing && lifter.is_passed_on(unit.constant(name))? {
                            true => lifter.attempt(|lifter| lifter.sealed(read))?,
                            false => read(lifter)?,
                        };
                    lifter.push(value);
                    Ok(())
                });
            }
            Instr::SetVar { name } | Instr::SetVar2 { name } => {
                return self.or_delegate(position..next, 1, |lifter| {
                    let place =
                        lifter.place_to_assign(unit.constant(name), instr.op() == Op::SetVar2)?;
                    lifter.prepare_to_assign()?;
                    let value = lifter.pop()?;
                    lifter.assign(place, value)?;
                    lifter.push(value);
                    Ok(())
                });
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
            Instr::IncLnkStk => self.top_mut().stack.push(Entry::Mark(position)),
            Instr::DecLnkStk => {
                let value = self.pop()?;
                if !matches!(self.top_mut().stack.pop(), Some(Entry::Mark(_))) {
                    return Err(Stop::Refused("it uses values from outside the loop".into()));
                }
                self.push(value);
            }
            _ => return self.step_in_call(instr, target),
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
    pub(super) fn give(&mut self, value: Val) {
        self.push(value);
        self.set_visible(true);
    }

    pub fn set_visible(&mut self, is_visible: bool) {
        self.state.visible = self.int(is_visible.into());
    }

    /// The top `count` values, topmost last.
    pub(super) fn peek(&self, count: usize) -> Lift<Vec<Val>> {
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
    pub(super) fn or_leave<T>(
        &mut self,
        operand: Val,
        lift: impl FnOnce(&mut Self) -> Lift<T>,
    ) -> Lift<T> {
        match if self.generality() == Generality::Full {
            unsupported()
        } else {
            lift(self)
        } {
            Err(Stop::Unsupported(_)) => self.leave_frame(self.uncovered_for(operand)),
            other => other,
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
    pub(super) fn apply_to_stack(&mut self, name: &str, count: usize, more: &[Val]) -> Lift<()> {
        let values = self.peek(count)?.into_iter().chain(more.iter().copied());
        let arguments = values.map(Argument::pushed);
        self.apply(name, count, arguments.collect())
    }

    pub(super) fn apply(
        &mut self,
        name: &str,
        consumed: usize,
        mut arguments: Vec<Argument<Val>>,
    ) -> Lift<()> {
        let may_dispatch = |argument: &Argument<Val>| {
            argument
                .value
                .is_some_and(|value| self.may_dispatch(&value))
        };
        let is_operator =
            library::classed::generic_of(name).is_some_and(|generic| generic.1.is_some());
        if let Some(index) = arguments
            .iter()
            .position(may_dispatch)
            .filter(|_| is_operator)
        {
            let operand = arguments[index].value.expect("it has a type");
            let result = self.split(operand, &mut |lifter, typed| {
                let mut arguments = arguments.clone();
                arguments[index].value = Some(typed);
                lifter
                    .apply(name, consumed, arguments)
                    .and_then(|()| lifter.pop())
            })?;
            self.push(result);
            return Ok(());
        }
        if name.ends_with("<-") {
            // The stack has the new value second, and the function takes it last.
            let value = Argument {
                name: r::symbol("value")?,
                ..arguments.remove(1)
            };
            arguments.push(value);
        }
        let (builtin, function) = library::primitive(name)?;
        if self.generality() == Generality::Full {
            return Err(Stop::Unsupported(self.often_unusual()));
        }
        let below = self.top().stack.len() - consumed;
        // A subscript has been dispatched by the instruction that started it.
        let is_dispatched = name.starts_with('[') || (name == "$" && self.is_getter());
        if !is_dispatched && let Some(value) = self.dispatch_primitive(name, &arguments)? {
            self.top_mut().stack.truncate(below);
            self.push(value);
            return Ok(());
        }
        let operands = self.top_mut().stack.split_off(below);
        match library::invoke(self, Invocation::closed(builtin, function, arguments)) {
            Ok(value) => self.push(value),
            Err(stop @ (Stop::Unsupported(_) | Stop::NeedsFrame(_))) => {
                self.top_mut().stack.extend(operands);
                return Err(stop);
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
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
