//! Checkpoints, and the guards that go back to them.

use std::cell::Cell;
use std::rc::Rc;

use native::{BinaryOp, Block, Condition, Effect, Type, Value};

use super::Memory;
use super::{Lift, Lifter, Stop, Val, mix};
use crate::frames::{Activation, Entry};
use crate::r::kind;
use crate::region::Region;
use crate::run;
use crate::trial::{self, Trial};
use crate::types::Ty;
use crate::version::{Ending, Feedback, Generality, SiteKey, Test};

/// Sites for loading variables ahead of a loop are numbered from here.
pub const ROOM_FOR_PURPOSES: usize = 1 << 16;
const WAGER_PURPOSE: usize = ROOM_FOR_PURPOSES - 1;

/// A state that R can carry on from, and that nothing since has made untrue.
pub struct Checkpoint {
    pub activations: Vec<Activation<Val>>,
    pub(super) visible: Value,
    pub(super) exit: Cell<Option<(Block, Option<usize>)>>,
}

impl Lifter {
    /// Makes a checkpoint of the present state, if the last one has been spent.
    pub fn checkpoint(&mut self) -> Lift<()> {
        if self.state.checkpoint.is_some() {
            return Ok(());
        }
        if self.state.is_sealed {
            return Err(Stop::NeedsFrame(
                "an argument has an effect that R must see in order".into(),
            ));
        }
        if self
            .top()
            .stack
            .iter()
            .all(|entry| matches!(entry, Entry::For { .. } | Entry::Mark(_)))
        {
            let kept = self.flow().temporaries;
            self.drop_temporaries(kept);
        }
        let activations = self.state.activations.clone();
        let checkpoint = Checkpoint {
            activations,
            visible: self.state.visible,
            exit: Cell::new(None),
        };
        self.state.checkpoint = Some(Rc::new(checkpoint));
        self.draft.failure = None;
        Ok(())
    }

    pub fn can_guard(&self) -> bool {
        self.state.checkpoint.is_some()
    }

    /// Notes that something has been done that must not be done again.
    pub fn effect(&mut self) {
        self.state.checkpoint = None;
        self.draft.failure = None;
    }

    /// The same for something that outlasts the running function: an assignment to this real
    /// variable, or a draw, or a change to an environment.
    pub fn side_effect(&mut self, variable: Option<usize>) {
        self.effect();
        self.state.has_acted = true;
        if self.frame.procedure.is_some() {
            self.plan.has_changed |= self.plan.procedure_effects.insert(variable);
        }
    }

    /// The same for a change to the frame with this context. A checkpoint from before the call
    /// stays good, since R would start the function afresh.
    pub(super) fn frame_effect(&mut self, context: u64) {
        if self.checkpoint_is_within(context) {
            self.effect();
        }
    }

    pub(super) fn checkpoint_is_within(&self, context: u64) -> bool {
        let checkpoint = self.state.checkpoint.as_ref();
        checkpoint.is_none_or(|c| {
            c.activations
                .iter()
                .any(|activation| activation.context == context)
        })
    }

    /// Differs from an earlier mark if there has been an effect since.
    pub(super) fn checkpoint_mark(&self) -> Option<impl PartialEq + use<>> {
        struct Mark(Rc<Checkpoint>);
        impl PartialEq for Mark {
            fn eq(&self, other: &Self) -> bool {
                Rc::ptr_eq(&self.0, &other.0)
            }
        }
        self.state.checkpoint.clone().map(Mark)
    }

    /// Names the current instruction. `purpose` tells its sites apart.
    pub fn site_key(&self, purpose: usize) -> SiteKey {
        mix(
            mix(self.top().context ^ self.draft.salt, self.top().position),
            purpose,
        )
    }

    pub fn feedback(&self, key: SiteKey) -> Feedback {
        self.profile.sites.get(&key).copied().unwrap_or_default()
    }

    /// Whether the path has a value whose type is still being observed.
    pub fn is_provisional(&self) -> bool {
        self.state.is_provisional
    }

    /// How much the current instruction must allow for.
    pub fn generality(&self) -> Generality {
        self.own_feedback().generality
    }

    /// What is known of the current instruction, at this place in the calls or at any other.
    pub fn own_feedback(&self) -> Feedback {
        self.feedback(self.site_key(0))
            .with_shared(self.top().unit, self.top().position)
    }

    /// Whether the current instruction may take it that there is no NA, and nothing else unusual.
    pub fn is_speculative(&self) -> bool {
        self.generality() == Generality::Speculative
    }

    /// Goes on if `condition` holds. If it often does not, the instruction gets more [`Generality`].
    pub fn guard(&mut self, condition: Value) -> Lift<()> {
        if self.b.as_int(condition) == Some(1) {
            return Ok(());
        }
        self.stumble_on_operands()?;
        self.guard_outcome(condition)
    }

    /// The same for whether something has just been done. If it has, that must not be done again.
    pub fn guard_outcome(&mut self, is_done: Value) -> Lift<()> {
        let failure = self.operands_failure()?;
        self.b.guard(is_done, failure);
        Ok(())
    }

    fn operands_failure(&mut self) -> Lift<Block> {
        let failure = match self.draft.failure {
            Some(failure) => failure,
            None => self.failure(self.site_key(0), Test::Operands, None)?,
        };
        Ok(*self.draft.failure.insert(failure))
    }

    /// In a trial, lets the current instruction's guard fail for no reason.
    pub(super) fn stumble_on_operands(&mut self) -> Lift<()> {
        if self
            .region
            .unit
            .family
            .trial
            .as_ref()
            .is_some_and(Trial::has_stumbles)
        {
            let failure = self.operands_failure()?;
            self.stumble(failure, true);
        }
        Ok(())
    }

    /// In a trial, goes to `failure` now and then.
    pub(super) fn stumble(&mut self, failure: Block, may_teach: bool) {
        if let Some(trial) = self
            .region
            .unit
            .family
            .trial
            .as_ref()
            .filter(|trial| trial.has_stumbles())
        {
            let arguments = [
                self.b.context(),
                self.int(std::ptr::from_ref(trial) as i64),
                self.int(may_teach.into()),
            ];
            let fails =
                self.call_plain(trial::stumbles as _, Type::I64, Effect::Private, &arguments);
            let goes_on = self.is(fails, Condition::Eq, 0);
            self.b.guard(goes_on, failure);
        }
    }

    /// In a trial, counts that native code starts a pass of this loop, or this call.
    pub(super) fn count_pass(&mut self, region: &'static Region) {
        if region.unit.family.trial.is_some() {
            let counter = self.int(region.record.passes.as_ptr() as i64);
            let passes = self.b.load(Type::I64, Memory::PASSES, counter, 0);
            let passes = self.with(passes, BinaryOp::Add, 1);
            self.b.store(Memory::PASSES, counter, 0, passes);
        }
    }

    pub fn guard_not(&mut self, condition: Value) -> Lift<()> {
        let opposite = self.b.not(condition);
        self.guard(opposite)
    }

    /// Lets the optimiser keep those of `values` that are doubles as integers, where they count or
    /// index. It must do without once one of them has turned out not to be whole.
    pub fn wager(&mut self, values: &mut [Val]) -> Lift<()> {
        let may_be_whole = |value: &Val| {
            let sample = value.sample.filter(|sample| sample.kind() == kind::DOUBLE);
            let is_fraction =
                sample.is_some_and(|s| matches!(s.slice::<f64>(), [x] if x.fract() != 0.0));
            matches!(value.ty, Ty::DOUBLE | Ty::Number) && !value.is_constant && !is_fraction
        };
        let mut values: Vec<_> = values
            .iter_mut()
            .filter(|value| may_be_whole(value))
            .collect();
        let key = self.site_key(WAGER_PURPOSE);
        if values.is_empty() || self.own_feedback().has_fractions || !self.can_guard() {
            return Ok(());
        }
        let lost = self.failure(key, Test::Whole, None)?;
        let doubles: Vec<_> = values.iter().map(|value| value.value()).collect();
        for (value, double) in values.iter_mut().zip(self.b.wager(&doubles, lost)) {
            self.expect_like(double, [value.value()]);
            value.parts_mut()[0] = double;
        }
        Ok(())
    }

    /// Goes on unless a helper gave zero, which it does only when R is jumping.
    pub fn must(&mut self, result: Value) {
        let (succeeded, failure) = (self.is(result, Condition::Ne, 0), self.b.cold_block());
        self.b.guard(succeeded, failure);
        self.within(failure, |lifter| lifter.b.fail());
    }

    /// Ends the path: R does the rest.
    pub fn trap<T>(&mut self, test: Test) -> Lift<T> {
        match test {
            Test::Observed => self.draft.log.push(super::Note::AwaitsType),
            _ => self.note_unused(),
        }
        let failure = self.failure(self.site_key(0), test, None)?;
        self.b.jump(failure);
        self.draft.log.push(super::Note::Traps);
        Err(Stop::Ended)
    }

    /// Lets R see an interrupt.
    pub fn poll(&mut self) -> Lift<()> {
        let (due, after) = (self.b.cold_block(), self.b.block());
        let failure = self.failure(self.site_key(0), Test::Event, None)?;
        self.b.poll(due);
        self.b.jump(after);
        self.b.switch_to(due);
        let answer = self.call(run::poll as _, &[]);
        let goes_on = self.is(answer, Condition::Ne, 0);
        self.b.branch(goes_on, after, failure);
        self.b.switch_to(after);
        Ok(())
    }

    pub(super) fn checkpoint_in_force(&self) -> Rc<Checkpoint> {
        let checkpoint = self.state.checkpoint.clone();
        checkpoint.expect("a guard follows a checkpoint")
    }

    pub fn within<T>(&mut self, block: Block, body: impl FnOnce(&mut Self) -> T) -> T {
        let current = self.b.current();
        self.b.switch_to(block);
        let result = body(self);
        self.b.switch_to(current);
        result
    }

    pub(super) fn end(&mut self, ending: Ending) {
        let known = self.draft.endings.iter().position(|&other| other == ending);
        let index = self.int(known.unwrap_or(self.draft.endings.len()) as i64);
        self.draft.endings.extend(known.is_none().then_some(ending));
        self.b.ret(&[index]);
    }
}
