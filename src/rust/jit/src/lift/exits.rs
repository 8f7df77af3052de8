//! Checkpoints, guards and the exits that they lead to.

use std::cell::Cell;
use std::rc::Rc;

use native::{Block, Condition, Effect, Type, Value};

use super::{Lift, Lifter, Memory, Note, Stop, Val, field, mix};
use crate::frames::{Activation, Entry};
use crate::r::{Sexp, kind, layout};
use crate::run::{self, MAX_SPILL, Slot, calls, heap};
use crate::types::{Element, Shape, Ty, tag};
use crate::version::{Care, Ending, Exit, Lesson, Site, SiteKey, Test};

/// Sites for loading variables ahead of a loop are numbered from here.
pub const ROOM_FOR_PURPOSES: usize = 1 << 16;

/// A state that R can carry on from, and that nothing since has made untrue.
pub struct Checkpoint {
    pub activations: Vec<Activation<Val>>,
    visible: Value,
    exit: Cell<Option<Block>>,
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
            .all(|entry| matches!(entry, Entry::For { .. } | Entry::Mark))
        {
            self.state.temporaries = self.flow().temporaries;
        }
        let activations = self.state.activations.clone();
        let checkpoint = Checkpoint {
            activations,
            visible: self.state.visible,
            exit: Cell::new(None),
        };
        self.state.checkpoint = Some(Rc::new(checkpoint));
        self.pass.failure = None;
        Ok(())
    }

    pub fn can_guard(&self) -> bool {
        self.state.checkpoint.is_some()
    }

    /// Notes that something has been done that must not be done again.
    pub fn effect(&mut self) {
        self.state.checkpoint = None;
        self.pass.failure = None;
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
    pub fn checkpoint_mark(&self) -> Option<impl PartialEq + use<>> {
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
            mix(self.top().context ^ self.pass.salt, self.top().position),
            purpose,
        )
    }

    pub fn lesson(&self, key: SiteKey) -> Lesson {
        self.profile.sites.get(&key).copied().unwrap_or_default()
    }

    /// Whether the path has a value whose type is still being observed.
    pub fn is_provisional(&self) -> bool {
        self.state.is_provisional
    }

    /// How much the current instruction must allow for.
    pub fn care(&self) -> Care {
        self.own_lesson().care
    }

    /// What is known of the current instruction, at this place in the calls or at any other.
    pub fn own_lesson(&self) -> Lesson {
        self.lesson(self.site_key(0))
            .with_shared(self.top().unit, self.top().position)
    }

    /// Whether the current instruction may take it that there is no NA, and nothing else unusual.
    pub fn is_hopeful(&self) -> bool {
        self.care() == Care::Hopeful
    }

    /// Goes on if `condition` holds. If it often does not, the instruction gets more [`Care`].
    pub fn guard(&mut self, condition: Value) -> Lift<()> {
        if self.b.as_int(condition) == Some(1) {
            return Ok(());
        }
        let failure = match self.pass.failure {
            Some(failure) => failure,
            None => self.failure(self.site_key(0), Test::Operands, None)?,
        };
        self.pass.failure = Some(failure);
        self.b.guard(condition, failure);
        Ok(())
    }

    pub fn guard_not(&mut self, condition: Value) -> Lift<()> {
        let opposite = self.b.not(condition);
        self.guard(opposite)
    }

    /// Goes on unless a helper gave zero, which it does only when R is jumping.
    pub fn must(&mut self, result: Value) {
        let (succeeded, failure) = (self.is(result, Condition::Ne, 0), self.b.cold_block());
        self.b.guard(succeeded, failure);
        self.within(failure, |lifter| lifter.b.fail());
    }

    /// Ends the path: R does the rest.
    pub fn trap<T>(&mut self, test: Test) -> Lift<T> {
        let failure = self.failure(self.site_key(0), test, None)?;
        self.b.jump(failure);
        Err(Stop::Ended)
    }

    /// Lets R see an interrupt.
    pub(super) fn poll(&mut self) -> Lift<()> {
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

    /// A cold block that names a site, and the value that was found there, and takes the exit.
    pub(super) fn failure(
        &mut self,
        key: SiteKey,
        test: Test,
        found: Option<[Value; 3]>,
    ) -> Lift<Block> {
        let (exit, site, block) = (self.exit()?, self.site(key, test), self.b.cold_block());
        self.within(block, |lifter| {
            lifter.store_field(field::FAILED_SITE, site);
            for (offset, word) in [0, 8, 16].into_iter().zip(found.into_iter().flatten()) {
                lifter.store_field(field::RESULT + offset, word);
            }
            lifter.b.jump(exit);
        });
        Ok(block)
    }

    fn site(&mut self, key: SiteKey, test: Test) -> Value {
        let (unit, position) = (self.top().unit, self.top().position);
        self.pass.sites.push(Site {
            key,
            unit,
            position,
            test,
        });
        self.int(self.pass.sites.len() as i64 - 1)
    }

    /// The block that stores the checkpoint's values and fails.
    pub(super) fn exit(&mut self) -> Lift<Block> {
        let checkpoint = self
            .state
            .checkpoint
            .clone()
            .expect("a guard follows a checkpoint");
        if let Some(exit) = checkpoint.exit.get() {
            return Ok(exit);
        }
        let block = self.b.cold_block();
        checkpoint.exit.set(Some(block));
        if self.frame.procedure.is_some() && self.procedures_are_pure() {
            self.within(block, |lifter| lifter.b.fail());
            return Ok(block);
        }
        let mut values = vec![Val::integer(checkpoint.visible)];
        let mut number = |value: &Val| {
            values
                .iter()
                .position(|other| other == value)
                .unwrap_or_else(|| {
                    values.push(*value);
                    values.len() - 1
                })
        };
        let mut activations = checkpoint.activations.clone();
        // R's own stack still has the root's loop.
        if let Some(Entry::For {
            opened: None,
            sequence,
            taken,
            ..
        }) = activations[0].stack.first_mut()
        {
            (*sequence, *taken) = (Val::null(), Val::null());
        }
        let activations = activations
            .iter()
            .map(|activation| activation.map(&mut number))
            .collect();
        if values.len() > MAX_SPILL {
            return Err(Stop::NeedsFrame("it has too many variables".into()));
        }
        self.pass.exits.push(Exit {
            activations,
            value_count: values.len(),
        });
        self.within(block, |lifter| {
            lifter.spill(&values);
            if let Some(used) = lifter.used_arguments(&checkpoint.activations[0].locals) {
                lifter.store_field(field::USED_ARGUMENTS, used);
            }
            let arguments = [
                lifter.b.context(),
                lifter.int(lifter.pass.exits.len() as i64 - 1),
            ];
            lifter.call_plain(run::take_exit as _, Type::Void, Effect::Reads, &arguments);
            lifter.b.fail();
        });
        Ok(block)
    }

    pub fn within<T>(&mut self, block: Block, body: impl FnOnce(&mut Self) -> T) -> T {
        let current = self.b.current();
        self.b.switch_to(block);
        let result = body(self);
        self.b.switch_to(current);
        result
    }

    pub(super) fn end(&mut self, ending: Ending) {
        let known = self.pass.endings.iter().position(|&other| other == ending);
        let index = self.int(known.unwrap_or(self.pass.endings.len()) as i64);
        self.pass.endings.extend(known.is_none().then_some(ending));
        self.b.ret(&[index]);
    }

    /// The type to compile a site for: what it has seen, or else that of something like its value.
    pub fn expected(
        &mut self,
        key: SiteKey,
        sample: Option<Sexp>,
        name: Option<Sexp>,
    ) -> Lift<Option<Ty>> {
        let lesson = self.lesson(key);
        let sampled = match lesson.closure.or(sample) {
            Some(sample) => Some(self.type_of_sample(sample, name)?),
            None => None,
        };
        Ok(if lesson.closure.is_some() {
            sampled
        } else {
            lesson.seen.or(sampled)
        })
    }

    fn type_of_sample(&mut self, sample: Sexp, name: Option<Sexp>) -> Lift<Ty> {
        if sample.kind() == kind::CLOSURE
            && !sample.is_object()
            && let Some(index) =
                self.know_closure(sample, name.map(|name| (self.real_scope(), name)))?
        {
            return Ok(Ty::Function(index));
        }
        Ok(Slot::of(sample, &[], &[])?.ty().unwrap_or(Ty::Any))
    }

    /// Gives a value of any type the one that it is expected to have. With nothing to go by, the
    /// value stays as it is, and the code is compiled again once it has seen a few.
    pub fn narrow(&mut self, value: Val, expected: Option<Ty>, key: SiteKey) -> Lift<Val> {
        let words = self.pack(&value);
        let shared = self
            .top()
            .unit
            .lessons
            .borrow()
            .get(&self.top().position)
            .copied();
        let Some(ty) = expected.or(shared.and_then(|lesson| lesson.seen)) else {
            let is_readable = self.has_type(words[0], Ty::Any);
            let unreadable = self.failure(key, Test::Type(Ty::Any), Some(words))?;
            self.b.guard(is_readable, unreadable);
            let (site, failure) = (
                self.site(key, Test::Observed),
                self.failure(key, Test::Observed, None)?,
            );
            self.store_slot(field::RESULT, &value);
            let answer = self.call(calls::observe as _, &[site]);
            let goes_on = self.is(answer, Condition::Ne, 0);
            self.b.guard(goes_on, failure);
            self.pass.log.push(Note::IsProvisional);
            self.state.is_provisional = true;
            return Ok(self.unpack(Ty::Any, words));
        };
        let (has_type, failure) = (
            self.has_type(words[0], ty),
            self.failure(key, Test::Type(ty), Some(words))?,
        );
        let mut words = words;
        if matches!(ty, Ty::Vector(_, Shape { rank: 0, .. })) && self.lesson(key).seen.is_some() {
            let lacks_type = self.b.not(has_type);
            let chosen = self.choose(lacks_type, false, &words[2..], |lifter| {
                lifter.spill(&[value]);
                let vector = lifter.int(ty.tag() as i64);
                let vector = lifter.call(heap::to_vector as _, &[vector]);
                let is_made = lifter.is(vector, Condition::Ne, 0);
                lifter.b.guard(is_made, failure);
                lifter.root(&Val::new(Ty::Other, &[vector]));
                Ok(vec![vector])
            })?;
            words[2] = chosen[0];
        } else {
            self.b.guard(has_type, failure);
        }
        Ok(self.unpack(ty, words).with_sample(value.sample))
    }

    /// [`Lifter::narrow`] for what the current instruction gives, of which `sample` is an example.
    pub fn narrow_result(&mut self, value: Val, sample: Option<Sexp>) -> Lift<Val> {
        let key = self.site_key(1);
        let sample = sample.or_else(|| self.sample_of_destination());
        let expected = self.expected(key, sample, None)?;
        self.narrow(value.with_sample(sample), expected, key)
    }

    /// The same for an object that has come out of a list.
    pub fn narrow_object(&mut self, object: Value, sample: Option<Sexp>) -> Lift<Val> {
        self.narrow_object_as(1, object, sample)
    }

    /// The same for an instruction that takes several objects, each for its own `purpose`.
    pub fn narrow_object_as(
        &mut self,
        purpose: usize,
        object: Value,
        sample: Option<Sexp>,
    ) -> Lift<Val> {
        let key = self.site_key(purpose);
        let expected = self.expected(key, sample, None)?;
        let is_usual = self.lesson(key).care == Care::Hopeful
            && !sample.is_some_and(|s| s.has(layout::ALTREP));
        match expected {
            Some(
                ty @ (Ty::Scalar { named: false, .. }
                | Ty::Vector(
                    _,
                    Shape {
                        rank: 0,
                        decorated: false,
                        ..
                    },
                )),
            ) if is_usual => Ok(self.inspect(object, ty, key)?.with_sample(sample)),
            _ => {
                let sorted = self.call(heap::sort as _, &[object]);
                self.must(sorted);
                let value = Val::new(Ty::Any, &self.load_slot(field::RESULT));
                self.narrow(value.with_sample(sample), expected, key)
            }
        }
    }

    /// Checks without a helper that an object is an ordinary vector with no attribute but names.
    fn inspect(&mut self, object: Value, ty: Ty, key: SiteKey) -> Lift<Val> {
        let element = ty.element().unwrap_or(Element::List);
        let found = [self.int(tag::UNSORTED as i64), object, object];
        let failure = self.failure(key, Test::Type(ty), Some(found))?;
        let scalar = if ty.is_scalar() { layout::SCALAR } else { 0 };
        let header = self.b.load(Type::I64, Memory::COUNTS, object, 0);
        let mask = layout::KIND | layout::OBJECT | layout::ALTREP | layout::TRACE | scalar;
        let bits = self.with(header, native::BinaryOp::And, mask as i64);
        let check = |lifter: &mut Self, word, wanted: u64| {
            let is_wanted = lifter.is(word, Condition::Eq, wanted as i64);
            lifter.b.guard(is_wanted, failure);
        };
        check(self, bits, u64::from(element.kind()) | scalar);
        let mut rest = self
            .b
            .load(Type::I64, Memory::HEADERS, object, layout::ATTRIBUTES);
        if matches!(ty, Ty::Vector(_, shape) if shape.labelled) {
            let name = self.b.load(Type::I64, Memory::HEADERS, rest, layout::TAG);
            check(self, name, crate::r::ffi::R_NamesSymbol.word());
            let names = self.b.load(Type::I64, Memory::HEADERS, rest, layout::CAR);
            let is_altrep = self.has_bits(names, layout::ALTREP);
            let is_altrep = self.b.convert(Type::I64, is_altrep);
            check(self, is_altrep, 0);
            rest = self.b.load(Type::I64, Memory::HEADERS, rest, layout::CDR);
        }
        check(self, rest, Sexp::null().word());
        if !ty.is_scalar() {
            return Ok(self.open_vector(ty, object, false));
        }
        let (vector, first) = (
            self.open_vector(Ty::vector(element), object, false),
            self.int(0),
        );
        Ok(self.element(&vector, first))
    }
}
