//! Giving a value of any type the one that it is expected to have.

use native::{Condition, Type, Value};

use super::{Lift, Lifter, Memory, Note, SHORT, Stop, Val, field};
use crate::feedback::{Callees, Instruction, Observation};
use crate::r::{Sexp, kind, layout};
use crate::region::RegionKind;
use crate::run::{Slot, calls, heap};
use crate::types::{Element, Shape, Ty, tag};
use crate::version::{Generality, SiteKey, Test};

impl Lifter {
    /// The type to compile a site for: what it has seen, or else that of something like its value.
    pub fn expected(
        &mut self,
        key: SiteKey,
        sample: Option<Sexp>,
        name: Option<Sexp>,
    ) -> Lift<Option<Ty>> {
        let feedback = self.feedback(key);
        let closure = feedback.closure.and_then(|weak| Some(weak.get()?.1));
        let sampled = match closure.or(sample) {
            Some(sample) => Some(self.type_of_sample(sample, name)?),
            None => None,
        };
        Ok(if closure.is_some() {
            sampled
        } else {
            feedback.seen.or(sampled)
        })
    }

    /// The same for the value of the current instruction, by all that the VM has seen it give.
    pub(super) fn expected_of_instruction(
        &mut self,
        key: SiteKey,
        sample: Option<Sexp>,
    ) -> Lift<Option<Ty>> {
        match self.observation(key) {
            _ if self.observed_closures(key).is_some() => Ok(Some(Ty::Any)),
            Some(observed) => Ok(Some(observed.ty)),
            None => self.expected(key, sample, None),
        }
    }

    /// Something like what the VM has seen the current instruction give.
    pub fn observed_example(&self) -> Option<Sexp> {
        self.observation(self.site_key(1))?.example
    }

    /// `None` if the site's value is only a step on the way to the current instruction's.
    pub(super) fn observation(&self, key: SiteKey) -> Option<Observation> {
        self.is_of_instruction(key)
            .then(|| self.observation_for(key))?
    }

    /// The same for an instruction that gives one closure after another.
    pub(super) fn observed_closures(&self, key: SiteKey) -> Option<Callees> {
        let instruction = self.instruction().filter(|_| self.is_of_instruction(key))?;
        self.top().unit.family.observations.closures(&instruction)
    }

    fn is_of_instruction(&self, key: SiteKey) -> bool {
        let is_mapping = self
            .top()
            .call()
            .is_some_and(|call| call.progress.is_some());
        (key == self.site_key(1) || key == self.site_key(4)) && !is_mapping
    }

    fn instruction(&self) -> Option<Instruction> {
        let top = self.top();
        let owner = self
            .state
            .activations
            .iter()
            .find(|other| other.scope == top.scope)?;
        Some(Instruction::new(
            owner.unit.bytecode,
            top.unit.bytecode,
            top.position,
        ))
    }

    /// What the VM has seen the current instruction give, unless the site knows better. Only sites tell
    /// closures apart.
    pub(super) fn observation_for(&self, key: SiteKey) -> Option<Observation> {
        let feedback = self.feedback(key);
        let observed = self
            .top()
            .unit
            .family
            .observations
            .get(&self.instruction()?)?;
        let agrees = feedback
            .seen
            .is_none_or(|seen| observed.ty.join_seen(seen) == observed.ty);
        (agrees && observed.ty != Ty::Other && feedback.closure.is_none()).then_some(observed)
    }

    fn type_of_sample(&mut self, sample: Sexp, name: Option<Sexp>) -> Lift<Ty> {
        if sample.kind() == kind::CLOSURE && !sample.is_object() {
            if name.is_none() && self.region.unit.family.observations.is_instance(sample) {
                return Ok(Ty::Any);
            }
            self.know_closure(sample, name.map(|name| (self.real_scope(), name)))?;
        }
        Ok(Slot::of(sample, &self.links.functions, &self.scopes)?
            .ty()
            .unwrap_or(Ty::Any))
    }

    /// Gives a value of any type the one that it is expected to have. With nothing to go by, the
    /// value stays as it is, and the code is compiled again once it has seen a few.
    pub fn narrow(&mut self, value: Val, expected: Option<Ty>, key: SiteKey) -> Lift<Val> {
        let words = self.pack(&value);
        let shared = self
            .top()
            .unit
            .shared_feedback
            .borrow()
            .get(&self.top().position)
            .copied();
        let Some(ty) = expected.or(shared.and_then(|feedback| feedback.seen)) else {
            if self.profile.needs_every_type && self.region.kind != RegionKind::Call {
                return Err(Stop::Unobserved);
            }
            let is_readable = self.has_type(words[0], Ty::Any);
            let unreadable = self.failure(key, Test::Type(Ty::Any), Some(words))?;
            self.b.guard(is_readable, unreadable);
            let (site, failure) = (
                self.site(key, Test::Observed, None),
                self.failure(key, Test::Observed, None)?,
            );
            self.store_slot(field::RESULT, &value);
            let answer = self.call(calls::observe as _, &[site]);
            let goes_on = self.is(answer, Condition::Ne, 0);
            self.b.guard(goes_on, failure);
            self.draft.log.push(Note::IsProvisional);
            self.state.is_provisional = true;
            return Ok(self.unpack(Ty::Any, words));
        };
        let (has_type, failure) = (
            self.has_type(words[0], ty),
            self.failure(key, Test::Type(ty), Some(words))?,
        );
        let mut words = words;
        let observed = self.observation(key).map(|observed| observed.variants);
        let may_be_short = self.feedback(key).seen.is_some()
            || value
                .sample
                .is_some_and(|sample| sample.is_vector() && sample.length() <= SHORT as usize)
            || observed.is_some_and(|observed| observed.types().any(|other| other != ty));
        if matches!(ty, Ty::Vector(_, Shape { rank: 0, .. })) && may_be_short {
            let lacks_type = self.b.not(has_type);
            let chosen = self.choose(lacks_type, false, &words[2..], |lifter| {
                lifter.spill(&[value]);
                let arguments = [lifter.recycler(), lifter.int(ty.tag() as i64)];
                let vector = lifter.call(heap::to_vector as _, &arguments);
                let is_made = lifter.is(vector, Condition::Ne, 0);
                lifter.b.guard(is_made, failure);
                lifter.root(&Val::new(Ty::Other, &[vector]));
                Ok(vec![vector])
            })?;
            words[2] = chosen[0];
        } else {
            self.b.guard(has_type, failure);
        }
        let narrowed = self.unpack(ty, words).with_sample(value.sample);
        self.note_variants(narrowed, key);
        Ok(narrowed)
    }

    /// [`Lifter::narrow`] for what the current instruction gives, of which `sample` is an example.
    pub fn narrow_result(&mut self, value: Val, sample: Option<Sexp>) -> Lift<Val> {
        let key = self.site_key(1);
        let sample = sample.or_else(|| self.sample_of_destination());
        let expected = self.expected_of_instruction(key, sample)?;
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
        let expected = self.expected_of_instruction(key, sample)?;
        let is_usual = self.feedback(key).generality == Generality::Speculative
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
                let value = self.as_any(object);
                self.narrow(value.with_sample(sample), expected, key)
            }
        }
    }

    /// An object as a value of any type. This has no guard.
    pub fn as_any(&mut self, object: Value) -> Val {
        let sorted = self.call(heap::sort as _, &[object]);
        self.must(sorted);
        Val::new(Ty::Any, &self.load_slot(field::RESULT))
    }

    /// Checks without a helper that an object is an ordinary vector with no attribute but names.
    fn inspect(&mut self, object: Value, ty: Ty, key: SiteKey) -> Lift<Val> {
        let element = ty.element().unwrap_or(Element::List);
        let found = [self.int(tag::UNSORTED as i64), object, object];
        let failure = self.failure(key, Test::Type(ty), Some(found))?;
        let scalar = if ty.is_scalar() { layout::SCALAR } else { 0 };
        let header = self.b.load(Type::I64, Memory::COUNTS, object, 0);
        let mask =
            layout::KIND | layout::OBJECT | layout::ALTREP | layout::TRACE | layout::S4 | scalar;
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
