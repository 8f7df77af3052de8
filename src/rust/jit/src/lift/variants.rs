//! Code for each of the few types that a value of any type has at one instruction, such as an element
//! of a list that is NULL or a vector.

use super::{Lift, Lifter, Stop, Val, mix, unsupported};
use crate::r::kind;
use crate::r::{self, Sexp};
use crate::run::Slot;
use crate::types::{Ty, Variants};
use crate::version::{Generality, SiteKey, Test};

type Body<'a> = &'a mut dyn FnMut(&mut Lifter, Val) -> Lift<Val>;

impl Lifter {
    /// Whether [`Lifter::split`] is worth trying.
    pub fn can_split(&self, value: &Val) -> bool {
        let is_open = || self.generality() < Generality::Pure && !self.variants(value).are_many;
        value.ty == Ty::Any && is_open() && !self.state.is_provisional && self.can_guard()
    }

    /// Lifts `body` for each type that has been seen here, and joins the results. Any other type leaves
    /// for R, and is added.
    pub fn split(&mut self, value: Val, body: Body) -> Lift<Val> {
        let types: Vec<_> = self.variants(&value).types().collect();
        let result = self.attempt(|lifter| lifter.split_among(&types, value, body))?;
        self.note_variants(result, self.site_key(1));
        Ok(result)
    }

    /// Tells whatever splits the current instruction's value which types it has had.
    pub(super) fn note_variants(&mut self, value: Val, key: SiteKey) {
        if value.ty == Ty::Any {
            let mut variants = self.own_feedback().results;
            let observed = self.observation(key).map(|observed| observed.variants);
            let known = self.frame.variants.get(&value.value()).copied();
            (observed.into_iter().chain(known).flat_map(Variants::types))
                .for_each(|ty| variants.add(ty));
            self.frame.variants.insert(value.value(), variants);
            let closures = self.observed_closures(key);
            self.frame
                .closures
                .extend(closures.map(|closures| (value.value(), closures)));
        }
    }

    /// The types that values are known to have, on paths that are about to meet.
    pub(super) fn variants_among(&self, values: impl Iterator<Item = Val>) -> Variants {
        let mut all = Variants::default();
        for value in values {
            let known = self
                .frame
                .variants
                .get(&value.parts[0])
                .filter(|_| value.ty == Ty::Any);
            match (value.ty, known) {
                (Ty::Any, known) => known
                    .into_iter()
                    .flat_map(|own| own.types())
                    .for_each(|ty| all.add(ty)),
                (ty, _) => all.add(ty.loosened()),
            }
        }
        all
    }

    /// Whether it is a value of any type that has had a class here, and can be split.
    pub(super) fn may_dispatch(&self, value: &Val) -> bool {
        self.can_split(value) && self.variants(value).types().any(|ty| ty.class().is_some())
    }

    /// Takes an element of mixed types to have those of the first few in a sample of its list.
    pub fn expect_variants(&mut self, item: Val, list: Option<Sexp>) -> Lift<()> {
        let list = list.filter(|list| item.ty == Ty::Any && list.kind() == kind::LIST);
        for &sample in list.map_or(&[][..], Sexp::items).iter().take(32) {
            let ty = Slot::of(sample, &[], &[])?.ty().unwrap_or(Ty::Any);
            self.frame.variants.entry(item.value()).or_default().add(ty);
        }
        Ok(())
    }

    /// The types that a variable of the running code is known to have in turn, if they are few.
    pub(super) fn variants_of(&self, name: Sexp) -> Option<Variants> {
        let activations = self.state.activations.iter();
        let mut own = activations.filter(|other| other.scope == self.top().scope);
        let known = own.find_map(|own| own.unit.mixed.borrow().get(&name).copied());
        known.filter(|variants| !variants.are_many)
    }

    fn variants(&self, value: &Val) -> Variants {
        let mut variants = self.own_feedback().variants;
        let known = self.frame.variants.get(&value.value()).copied();
        known
            .unwrap_or_default()
            .types()
            .for_each(|ty| variants.add(ty));
        variants
    }

    pub(super) fn split_among(&mut self, types: &[Ty], value: Val, body: Body) -> Lift<Val> {
        let words = self.pack(&value);
        let Some((&ty, others)) = types.split_first() else {
            let failure = self.failure(self.site_key(0), Test::Variant, Some(words))?;
            self.b.jump(failure);
            return Err(Stop::Ended);
        };
        let (has_type, body) = (self.has_type(words[0], ty), std::cell::RefCell::new(body));
        let mut typed = |lifter: &mut Self| {
            let salt = lifter.draft.salt;
            lifter.draft.salt = mix(salt, ty.tag() as usize);
            let typed = lifter.unpack(ty, words);
            let result = body.borrow_mut()(lifter, typed);
            lifter.draft.salt = salt;
            result
        };
        self.fork(has_type, &mut typed, &mut |lifter| {
            lifter.split_among(others, value, *body.borrow_mut())
        })
    }

    /// A value of any type as the vector that a loop would run over.
    pub(super) fn as_sequence(&mut self, value: Val) -> Lift<Val> {
        let variants = self.variants(&value);
        let element = variants.types().find_map(Ty::element);
        self.split(value, &mut |lifter, value| match (value.ty, element) {
            (Ty::Null, None) => Ok(value),
            (Ty::Null, Some(element)) => {
                let empty = r::allocate(element.kind(), 0)?;
                lifter.constant(lifter.region.unit.family.keep(empty)?)
            }
            (ty, Some(element)) if ty.element() == Some(element) => Ok(value),
            _ => unsupported(),
        })
    }
}
