//! Having R do one piece of the work, after which native code goes on.

use std::ops::Range;

use native::Condition;

use super::finishing::VM_SPEED;
use super::{Invocation, Lift, Lifter, Note, Stop, Val, field, unsupported};
use crate::code::{Snippet, Unit};
use crate::family::Family;
use crate::frames::{Entry, Role};
use crate::r::{self, Attempt, Sexp, ffi, kind};
use crate::report::{UNCOVERED, describe};
use crate::run::calls::{self, DONE_AND_STALE, PureCall};
use crate::types::Ty;
use crate::version::Test;
use crate::vm::{self, computing};

/// What is needed to make a [`Snippet`], once it is known that the code is kept.
pub struct Request {
    unit: &'static Unit,
    stack: Vec<Entry<usize>>,
    operand_count: usize,
    range: Range<usize>,
}

/// The same for a [`PureCall`].
pub struct PureRequest {
    function: Sexp,
    /// Each argument's name, and its value if that is always the same.
    arguments: Vec<(Sexp, Option<Sexp>)>,
    draws: bool,
    must_be_cheap: Option<&'static str>,
    place: (&'static Unit, usize),
}

impl Lifter {
    /// Whether every running function has its frame.
    pub fn has_frames(&self) -> bool {
        matches!(&self.state.activations[..], [root] if root.role == Role::Root)
    }

    /// Whether the current instruction is known or thought to run. If so, so does what follows it.
    pub fn is_reached(&mut self) -> bool {
        if self.own_feedback().is_reached || self.is_foreign() {
            self.state.trusted_since = self.draft.edge_count;
        }
        self.is_likely()
    }

    /// Ends the path where R must take over; the function needs its frame if that is usual.
    pub(super) fn leave_frame<T>(&mut self, reason: String) -> Lift<T> {
        match (self.is_reached(), self.has_frames()) {
            (false, _) => self.trap(Test::Unreached(reason)),
            (true, _) if self.state.is_provisional => self.trap(Test::Observed),
            (true, false) => Err(Stop::NeedsFrame(reason)),
            (true, true) => self.trap(Test::Always(reason)),
        }
    }

    /// Runs `lift` for the instructions in `range`, which turn the top `consumed` entries of the stack
    /// into a value. If it declines, R runs them. Gives the position after them.
    pub(super) fn or_delegate(
        &mut self,
        range: Range<usize>,
        consumed: usize,
        lift: impl FnOnce(&mut Self) -> Lift<()>,
    ) -> Lift<usize> {
        match lift(self) {
            Ok(()) => Ok(range.end),
            Err(Stop::Unsupported(reason)) => self.delegate(range, consumed, reason, false),
            Err(Stop::NeedsFrame(reason)) if self.has_frames() => {
                self.delegate(range, consumed, reason, true)
            }
            Err(stop) => Err(stop),
        }
    }

    /// An attempt that, if it fails for want of a type that it has begun to observe, waits for that.
    pub(super) fn attempt_or_observe(
        &mut self,
        lift: impl FnOnce(&mut Self) -> Lift<()>,
    ) -> Lift<()> {
        let (depth, was_provisional) = (self.flows.len(), self.state.is_provisional);
        self.attempt(|lifter| match lift(lifter) {
            Err(Stop::Unsupported(_))
                if lifter.state.is_provisional
                    && !was_provisional
                    && lifter.flows.len() == depth
                    && lifter.can_guard() =>
            {
                lifter.trap(Test::Observed)
            }
            other => other,
        })
    }

    fn delegate(
        &mut self,
        range: Range<usize>,
        consumed: usize,
        reason: String,
        is_usual: bool,
    ) -> Lift<usize> {
        let (unit, position) = (self.top().unit, self.top().position);
        let what = describe(unit, position);
        let reason = if reason.is_empty() {
            self.uncovered()
        } else {
            reason
        };
        let signals = what == "stop()" || (what == "warning()" && self.is_foreign());
        let is_error = signals && !self.own_feedback().is_reached;
        let is_likely = self.is_reached() && (self.has_frames() || !self.may_have_returned());
        if is_error || !(is_usual || is_likely) {
            return self.trap(Test::Unreached(reason));
        }
        if !self.has_frames() || self.state.is_sealed {
            // An error takes R longer than making the frames for it does.
            if what == "stop()" {
                return self.trap(Test::Always(reason));
            }
            if self.state.is_provisional {
                return self.trap(Test::Observed);
            }
            return Err(Stop::NeedsFrame(reason));
        }
        let Some(below) = self.top().stack.len().checked_sub(consumed) else {
            return Err(Stop::Refused("it uses values from outside the loop".into()));
        };
        let jumps_out = |at| {
            unit.targets(at)
                .iter()
                .any(|to| !(range.start..=range.end).contains(to))
        };
        let leaves = |at| jumps_out(at) || unit.at(at) == gnur::Instr::Return;
        // R could change the class of an environment that waits on the stack.
        let is_mutable = |value: &Val| {
            value
                .ty
                .class()
                .is_some_and(|class| class.contents.ty == Ty::Environment)
        };
        let waits = (self.top().stack[..below].iter())
            .any(|entry| matches!(entry, Entry::Value(value) if is_mutable(value)));
        if range.clone().any(leaves) || self.lacks_loop_context() || waits {
            return self.trap(Test::Always(reason));
        }
        let mut operands = Vec::new();
        let stack = self.top_mut().stack.split_off(below);
        let mut number = |&value: &Val| {
            operands.push(value);
            operands.len() - 1
        };
        let stack = stack.iter().map(|entry| entry.map(&mut number)).collect();
        self.draft.requests.push(Request {
            unit,
            stack,
            operand_count: operands.len(),
            range: range.clone(),
        });
        let index = self.int(self.draft.requests.len() as i64 - 1);
        let answer = self.with_pending_held(|lifter| {
            lifter.with_targets_watched(|lifter| {
                lifter.spill(&operands);
                let answer = lifter.call(calls::run_snippet as _, &[index]);
                lifter.must(answer);
                answer
            })
        })?;
        self.state.cache.clear();
        self.state.visible = self.load_field(field::IS_VISIBLE);
        self.note_action();
        let every_pass = self.runs_on_every_pass();
        self.draft.log.extend(every_pass.then_some(Note::Forgets));
        self.draft.log.push(Note::Leaves(unit, position, reason));
        self.charge_call(500, 60 + 6 * self.links.variables.len() as i64, 300);
        self.take_result(range.end, answer)?;
        Ok(range.end)
    }

    /// Pushes what R has given. It has been done, so R would go on from `next`.
    fn take_result(&mut self, next: usize, answer: native::Value) -> Lift<()> {
        let (position, result) = (self.top().position, self.result());
        self.push(result);
        self.move_to(next)?;
        self.top_mut().position = position;
        let (is_fresh, stale) = (
            self.is(answer, Condition::Ne, DONE_AND_STALE),
            self.failure(self.site_key(0), Test::Event, None)?,
        );
        self.b.guard(is_fresh, stale);
        if self.top().unit.at(next) != gnur::Instr::Pop
            && self.top().unit.at(next) != gnur::Instr::Return
        {
            let key = self.site_key(1);
            self.top_mut().position = next - 1;
            let (sample, observed) = (self.sample_of_destination(), self.observation_for(key));
            self.top_mut().position = position;
            let expected = match observed {
                Some(observed) => Some(observed.ty),
                None => self.expected(key, sample, None)?,
            };
            let narrowed = self.narrow(result.with_sample(sample), expected, key)?;
            self.pop()?;
            self.push(narrowed);
        }
        Ok(())
    }

    /// Narrows the result of the open call, which has had an effect, so that R would go on after it.
    pub fn narrow_after_effect(&mut self, result: Val) -> Lift<Val> {
        let (position, call) = (self.top().position, self.top_mut().stack.pop());
        self.push(result);
        self.move_to(position + 1)?;
        self.top_mut().position = position;
        let narrowed = self.narrow_result(result, None)?;
        self.pop()?;
        self.top_mut().stack.extend(call);
        Ok(narrowed)
    }

    pub fn note_quiet_call(&mut self) {
        self.draft.log.push(Note::PaysToll);
    }

    /// Has the code raced against R if it often goes through this many elements, which R would not.
    pub fn doubt_work_on(&mut self, elements: native::Value) {
        /// Writing two to this power of them takes about as long as a call into R.
        const SHIFT: i64 = 10;
        let calls = self.with(elements, native::BinaryOp::ShiftRight, SHIFT);
        let calls_left = self.load_field(field::CALLS_LEFT);
        let calls_left = self.b.sub(calls_left, calls);
        self.store_field(field::CALLS_LEFT, calls_left);
        self.draft.log.push(Note::PaysToll);
    }

    /// Counts R's time for a call, what making it from here adds, and what the VM would have saved. A
    /// branch gets the benefit of the doubt, since a race will show how often it is taken.
    fn charge_call(&mut self, r_time: i64, cost: i64, saved_by_vm: i64) {
        let share = if self.runs_on_every_pass() { 1 } else { 16 };
        let cost = if self.region.unit.family.is_strict {
            cost
        } else {
            (cost + saved_by_vm) * VM_SPEED
        };
        self.saves(r_time, -cost / share);
    }

    fn runs_on_every_pass(&mut self) -> bool {
        let trusted = std::mem::take(&mut self.state.trusted_since);
        let is_likely = self.is_likely();
        self.state.trusted_since = trusted;
        is_likely
    }

    /// The routine, if the open call is that in an `.Internal()`.
    pub(super) fn internal_being_called(&self) -> Option<Sexp> {
        let (unit, call) = (
            self.top().unit,
            self.top().call().filter(|call| !call.is_implied)?,
        );
        match unit.at(call.opened) {
            gnur::Instr::GetIntlBuiltin { name } => Some(unit.constant(name).tag()),
            _ => None,
        }
    }

    /// Calls R's own function on values that have been worked out. The result has yet to be narrowed.
    pub fn call_purely(&mut self, invocation: &Invocation) -> Lift<Val> {
        let values = invocation
            .arguments
            .iter()
            .filter_map(|argument| argument.value);
        let is_closure = invocation.function.kind() == kind::CLOSURE;
        let internal = self
            .internal_being_called()
            .filter(|_| is_closure && invocation.is_open);
        let function = internal.unwrap_or(invocation.function);
        let takes_objects = computing::never_dispatches(function);
        let is_opaque = |value: &Val| match value.ty {
            Ty::Function(_) => true,
            ty => !takes_objects && (ty.has_class() || ty == Ty::Environment),
        };
        if let Some(value) = values.clone().find(is_opaque) {
            return Err(Stop::Unsupported(self.uncovered_for(value)));
        }
        let constant = |value: Val| {
            value
                .constant()
                .filter(|constant| !matches!(constant.kind(), kind::SYMBOL | kind::CALL))
        };
        let operands: Vec<_> = values.filter(|&value| constant(value).is_none()).collect();
        if operands.iter().any(|operand| operand.is_constant) {
            return unsupported();
        }
        let arguments = invocation.arguments.iter().map(|argument| {
            (
                argument.name,
                argument.value.map_or(Some(ffi::R_MissingArg), constant),
            )
        });
        if is_closure || invocation.builtin.is_routine() {
            self.afford(None)?;
        }
        self.draft.log.extend(
            invocation
                .builtin
                .is_routine()
                .then_some(Note::CallsRoutine),
        );
        let draws = invocation.builtin.draws;
        self.draft.pure_requests.push(PureRequest {
            function,
            arguments: arguments.collect(),
            draws,
            must_be_cheap: self.is_frugal().then_some(invocation.builtin.name),
            place: (self.top().unit, self.top().position),
        });
        let index = self.int(self.draft.pure_requests.len() as i64 - 1);
        self.try_call(calls::call_purely as _, &operands, &[index])?;
        if draws {
            self.side_effect(None);
        }
        let types: Vec<_> = operands
            .iter()
            .map(|operand| operand.ty.with_article())
            .collect();
        let types = if types.is_empty() || invocation.builtin.lower.is_none() {
            String::new()
        } else {
            format!(" for {}", types.join(" and "))
        };
        self.draft.log.push(Note::Leaves(
            self.top().unit,
            self.top().position,
            format!("{} {UNCOVERED}{types}", self.describe()),
        ));
        self.labour();
        match (
            function.kind() == kind::CLOSURE,
            computing::can_compute(function),
        ) {
            (true, _) => self.charge_call(700, 110, 300),
            (false, true) => self.charge_call(150, 20, 0),
            (false, false) => self.charge_call(150, 50, 20),
        }
        Ok(self.result())
    }
}

impl Request {
    pub fn build(&self) -> Attempt<Snippet> {
        Snippet::new(
            self.unit,
            &self.stack,
            self.operand_count,
            self.range.clone(),
        )
    }
}

impl PureRequest {
    pub fn build(&self, family: &'static Family) -> Attempt<PureCall> {
        let call = family.keep(r::language(self.function, Sexp::null())?)?;
        if let Some(entry) = vm::entry_of(self.function, family, Sexp::null())? {
            call.set_car(r::with_body(self.function, entry)?);
        }
        let (mut last, mut operands) = (call, Vec::new());
        for &(name, constant) in &self.arguments {
            last.set_cdr(r::cons(constant.unwrap_or_else(Sexp::null), Sexp::null())?);
            last = last.cdr();
            last.set_tag(name);
            operands.extend(constant.is_none().then_some(last));
        }
        Ok(PureCall {
            call,
            operands,
            takes_objects: computing::never_dispatches(self.function),
            draws: self.draws,
            must_be_cheap: self.must_be_cheap,
            place: self.place,
        })
    }
}
