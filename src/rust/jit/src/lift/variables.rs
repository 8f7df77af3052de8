//! Reading and writing variables. Those of functions without a frame are in `locals`.

use std::rc::Rc;

use gnur::Instr;
use native::{BinaryOp, Condition};

use super::guards::ROOM_FOR_PURPOSES;
use super::places::Place;
use super::slots::{bit, have_one_tag};
use super::{Lift, Lifter, Note, State, Stop, Val, field, unsupported};
use crate::frames::status;
use crate::r::{self, Content, Sexp};
use crate::region::RegionKind;
use crate::run;
use crate::types::{Shape, Ty, tag};
use crate::version::{Generality, SiteKey, Test};

impl Lifter {
    pub fn get_variable(&mut self, name: Sexp, is_outer: bool) -> Lift<(Place, Val)> {
        let place = self.place(name, is_outer, false)?;
        let (place, value) = self.read_place(name, place)?;
        self.draft.log.push(Note::Has(name, value.ty));
        if let Some(variants) = self.variants_of(name).filter(|_| value.ty == Ty::Any) {
            self.frame.variants.insert(value.value(), variants);
        } else if value.ty == Ty::Any && !self.state.is_provisional {
            // A variable of mixed types often has just one at each place where it is read.
            let key = self.site_key(4);
            self.checkpoint()?;
            let expected = self.expected_of_instruction(key, None)?;
            return Ok((place, self.narrow(value, expected, key)?));
        }
        Ok((place, value))
    }

    /// The value, and the outermost place that it may have come from.
    fn read_place(&mut self, name: Sexp, place: Place) -> Lift<(Place, Val)> {
        let (depth, index) = match place {
            Place::Real(index) => return Ok((place, self.get_real(index)?)),
            Place::Member(depth, name) => return Ok((place, self.get_member(depth, name)?)),
            Place::Local(depth, index) => (depth, index),
        };
        let local = self.state.activations[depth].locals[index].clone();
        let is_doubtful = !local.is_ready && !self.is_formal(depth, index);
        let Some(own) = local
            .value
            .filter(|_| is_doubtful && self.generality() == Generality::Checked)
        else {
            return Ok((place, self.get_local(depth, index)?));
        };
        // An assignment such as `e$x <- 1` makes the variable local only once it has run.
        let outer = self.place_from(self.state.activations[depth].scope, name, true, false)?;
        let exists = self.is(local.status.value(), Condition::Ne, status::EMPTY);
        let value = self.attempt(|lifter| {
            lifter.fork(exists, &mut |_| Ok(own), &mut |lifter| {
                lifter.read_place(name, outer).map(|(_, value)| value)
            })
        })?;
        Ok((outer, value))
    }

    /// Where an assignment goes. This may guard; [`Lifter::assign`] does so only for a member.
    pub(super) fn place_to_assign(&mut self, name: Sexp, is_outer: bool) -> Lift<Place> {
        let place = self.place(name, is_outer, !is_outer)?;
        match place {
            _ if name.dot_index().is_some() => return unsupported(),
            Place::Real(index) if !is_outer && !self.links.variables[index].is_local => {
                return unsupported();
            }
            Place::Real(index) if self.binding_now(index).is_some_and(r::Binding::is_active) => {
                return Err(Stop::Unsupported(format!(
                    "a function is run to assign `{}`, which is an active binding or a field with a class",
                    name.name()
                )));
            }
            // Until the root has the variable, `<<-` goes further out.
            Place::Real(index)
                if is_outer
                    && self.links.variables[index].is_local
                    && !self.state.cache.contains_key(&index) =>
            {
                let tag = self.load_field(field::variable(index));
                let exists = self.is(tag, Condition::Ne, tag::UNREADABLE as i64);
                self.guard(exists)?;
            }
            Place::Real(index)
                if is_outer
                    && self.binding_now(index).is_none()
                    && !self.links.variables[index].is_local =>
            {
                return unsupported();
            }
            Place::Local(depth, index) if is_outer => self.require_binding(depth, index)?,
            _ => {}
        }
        Ok(place)
    }

    /// Leaves it to R to assign the top value if that is the empty symbol: the variable is then missing.
    pub(super) fn prepare_to_assign(&mut self) -> Lift<()> {
        let value = self.pop()?;
        self.push(value);
        if !matches!(value.ty, Ty::Any | Ty::Other) || self.state.is_sealed {
            return Ok(());
        }
        if self.generality() > Generality::Checked {
            return super::unsupported();
        }
        self.checkpoint()?;
        self.rule_out_empty_symbol(value)
    }

    pub fn rule_out_empty_symbol(&mut self, value: Val) -> Lift<()> {
        let may_be_symbol = matches!(value.ty, Ty::Any | Ty::Other) && self.can_guard();
        let Some(object) = value.object().filter(|_| may_be_symbol) else {
            return Ok(());
        };
        let is_other = self.is(object, Condition::Ne, r::ffi::R_MissingArg.word() as i64);
        self.guard(is_other)
    }

    pub(super) fn assign(&mut self, place: Place, value: Val) -> Lift<()> {
        let name = match place {
            Place::Local(depth, index) => {
                self.set_local(depth, index, value, status::ASSIGNED)?;
                self.state.activations[depth].unit.locals[index]
            }
            Place::Member(depth, name) => self.set_member(depth, name, value).map(|()| name)?,
            Place::Real(index) => {
                self.set_real(index, value)?;
                self.links.variables[index].name
            }
        };
        self.draft.log.push(Note::Has(name, value.ty));
        Ok(())
    }

    /// Whether the variable cannot be an unforced promise in this state.
    pub(super) fn is_forced(&self, state: &State, index: usize) -> bool {
        state.forced.contains(&index) || !self.may_be_promise(index)
    }

    pub(super) fn may_be_promise(&self, index: usize) -> bool {
        let variable = &self.links.variables[index];
        if variable.is_foreseen {
            return false;
        }
        let is_argument = self.region.kind != RegionKind::Loop
            && variable.is_local
            && self.region.unit.has_formal(variable.name);
        let is_unforced = matches!(
            self.binding_now(index).map(r::Binding::content),
            Some(Content::Unforced(_))
        );
        is_argument || is_unforced
    }

    pub(super) fn get_real(&mut self, index: usize) -> Lift<Val> {
        self.draft.log.push(Note::Reads(Some(index)));
        self.note_use_of_real(index)?;
        if let Some(&value) = self.state.cache.get(&index) {
            return Ok(value);
        }
        let key = self.site_key(1);
        if self.feedback(key).generality == Generality::Full {
            return Err(Stop::Unsupported(format!(
                "{} is an active binding, or has no value",
                self.describe()
            )));
        }
        if !self.is_forced(&self.state, index)
            || self.feedback(key).generality == Generality::Checked
        {
            if self.draft.peeks.is_some() {
                return self.peek_real(index, key);
            }
            self.force_real(index)?;
        }
        let (ty, sample) = self.guess(index, key)?;
        if ty.is_none() && !self.is_reached() {
            return self.trap(Test::Unreached(format!(
                "{} had no value yet",
                self.describe()
            )));
        }
        let mut value = [self.load(index, ty, key)?.with_sample(sample)];
        self.expect_like_variable(index, &value[0]);
        self.wager(&mut value)?;
        self.state.cache.insert(index, value[0]);
        Ok(value[0])
    }

    /// Notes a change to an environment that the code has as a value.
    pub fn note_writing(&mut self) {
        (0..self.links.variables.len()).for_each(|index| self.stop_foreseeing(index));
        self.plan.changes_environments = true;
        self.note_action();
    }

    /// Notes a change that R can see, other than a draw or an assignment.
    pub(super) fn note_action(&mut self) {
        self.draft.log.push(Note::Acts);
        if self.frame.procedure.is_some() {
            self.plan.has_changed |=
                !std::mem::replace(&mut self.plan.procedures_change_environments, true);
        }
        self.side_effect(None);
    }

    /// The variable that the instruction at `position` assigns, or assigns to part of.
    pub fn value_assigned_at(&mut self, position: usize) -> Option<Val> {
        let unit = self.top().unit;
        let (name, is_outer) = match unit.at(position) {
            Instr::SetVar { name } | Instr::StartAssign { name } => (name, false),
            Instr::SetVar2 { name } | Instr::StartAssign2 { name } => (name, true),
            _ => return None,
        };
        match self.place(unit.constant(name), is_outer, !is_outer).ok()? {
            Place::Local(depth, index) => self.state.activations[depth].locals[index].value,
            Place::Member(..) => None,
            Place::Real(index) => {
                self.draft.log.push(Note::Updates(index));
                self.state.cache.get(&index).copied()
            }
        }
    }

    /// Notes that the code reads a variable of an environment that it has as a value.
    pub fn note_reading(&mut self) {
        self.draft.log.push(Note::Reads(None));
    }

    /// Forces the variable if it is a promise. In a loop, only one that runs no code is expected.
    fn force_real(&mut self, index: usize) -> Lift<()> {
        self.check_need(0)?;
        let is_first_time = self.draft.loop_depth == self.draft.peeling || !self.is_speculative();
        // Only R's own assignment notices when code moves its target to another variable meanwhile.
        let mut stack = self.top().stack.iter();
        let is_assigning =
            stack.any(|entry| matches!(entry, crate::frames::Entry::Assignment { .. }));
        let may_run_code = !self.state.is_sealed && !is_assigning && !self.lacks_loop_context();
        let has_frames = self.has_frames() && is_first_time && may_run_code;
        if self.generality() > Generality::Checked && !has_frames {
            return Err(self.needs_evaluating());
        }
        let instr = self.top().unit.at(self.top().position);
        let is_read = matches!(instr, Instr::GetVar { .. });
        let takes_missing = matches!(
            instr,
            Instr::GetVarMissOk { .. } | Instr::DdValMissOk { .. }
        );
        let may_start_again = self.region.kind == RegionKind::Call
            && is_read
            && !self.state.is_sealed
            && self.frame.procedure.is_none();
        if has_frames || may_start_again {
            self.effect();
            self.checkpoint()?;
        }
        if may_start_again && !has_frames {
            self.draft.failure = Some(self.failure(self.site_key(0), Test::Unforced, None)?);
        }
        let tag = self.load_field(field::variable(index));
        let is_promise = self.is(tag, Condition::Eq, tag::UNFORCED as i64);
        let is_timed = !self.region.unit.family.is_strict;
        let flags = [has_frames, takes_missing, is_timed].map(|flag| self.int(flag.into()));
        let arguments = [&[self.int(index as i64)], &flags[..]].concat();
        let visible = self.choose(
            is_promise,
            !is_first_time,
            &[self.state.visible],
            |lifter| {
                lifter.with_pending_held(|lifter| {
                    lifter.try_call(run::force_variable as _, &[], &arguments)
                })?;
                Ok(vec![lifter.load_field(field::IS_VISIBLE)])
            },
        )?;
        self.state.visible = visible[0];
        self.draft.failure = None;
        if has_frames {
            self.state.cache.clear();
        }
        self.draft.log.push(Note::Forces);
        Rc::make_mut(&mut self.state.forced).insert(index);
        Ok(())
    }

    pub(super) fn needs_evaluating(&self) -> Stop {
        Stop::NeedsFrame(format!(
            "the argument {} is first used here, so force() it beforehand",
            self.describe()
        ))
    }

    /// Reads a variable's slot as the given type.
    fn load(&mut self, index: usize, ty: Option<Ty>, key: SiteKey) -> Lift<Val> {
        let read = |lifter: &mut Self| {
            let [tag, bits, object] = lifter.load_slot(field::variable(index));
            [
                lifter.with(tag, BinaryOp::And, !tag::CHANGED as i64),
                bits,
                object,
            ]
        };
        let mut words = read(self);
        self.state.tagged &= !bit(index);
        if self.links.variables[index].is_tagged {
            self.state.tagged |= bit(index);
        }
        let Some(ty) = ty else {
            return self.narrow(Val::new(Ty::Any, &words), None, key);
        };
        let (has_type, failure) = (
            self.has_type(words[0], ty),
            self.failure(key, Test::Type(ty), Some(words))?,
        );
        if let Some(site) = self.draft.sites.last_mut() {
            site.variable = Some(self.links.variables[index].name);
        }
        let may_be_short = self.feedback(key).seen.is_some()
            || self
                .plan
                .guesses
                .get(&index)
                .is_some_and(|&guess| guess != ty)
            || self.plan.mixed.contains(&index);
        if matches!(ty, Ty::Vector(_, Shape { rank: 0, .. })) && may_be_short {
            let lacks_type = self.b.not(has_type);
            [words[2]] = self.rarely(lacks_type, [words[2]], |lifter| {
                let arguments = [lifter.int(index as i64), lifter.int(ty.tag() as i64)];
                let boxed = lifter.call(run::box_variable as _, &arguments);
                let is_boxed = lifter.is(boxed, Condition::Ne, 0);
                lifter.b.guard(is_boxed, failure);
                [read(lifter)[2]]
            });
        } else {
            self.b.guard(has_type, failure);
        }
        self.draft.log.push(Note::Loads(index, ty));
        Ok(self.unpack(ty, words))
    }

    /// Loads a variable ahead of the loop that reads it as `ty`.
    pub(super) fn preload(&mut self, index: usize, ty: Ty) -> Lift<()> {
        self.draft
            .log
            .push(Note::Reaches(index, self.plan.owners[index].1));
        let key = self.site_key(ROOM_FOR_PURPOSES + index);
        let (Some(guess), sample) = self.guess(index, key)? else {
            return Ok(());
        };
        let joined = guess.join_seen(ty);
        let value = self.load(
            index,
            Some(if joined == Ty::Any { guess } else { joined }),
            key,
        )?;
        self.expect_like_variable(index, &value.with_sample(sample));
        self.state.cache.insert(index, value.with_sample(sample));
        Ok(())
    }

    /// Loads a variable as the type that a loop's header has for it.
    pub(super) fn reload(&mut self, index: usize, ty: Ty) -> Lift<Val> {
        if self.state.cache.contains_key(&index) {
            self.plan.mixed.insert(index);
        }
        self.load(index, Some(ty), self.site_key(ROOM_FOR_PURPOSES + index))
    }

    fn set_real(&mut self, index: usize, mut value: Val) -> Lift<()> {
        self.check_portable(&value)?;
        self.let_go_of_real(index);
        if let Some(short) = self.short(&value).filter(|_| self.draft.loop_depth > 0) {
            self.root(&value);
            value = self.overwrite_variable(index, &short)?;
        } else if matches!(
            value.ty,
            Ty::Null | Ty::Scalar { .. } | Ty::Number | Ty::Range { .. }
        ) {
            let old = self
                .state
                .cache
                .get(&index)
                .filter(|_| self.state.tagged & bit(index) != 0);
            self.store_variable(
                index,
                value,
                old.is_some_and(|old| have_one_tag(old.ty, value.ty)),
            );
        } else {
            self.bind(index, &value);
        }
        self.note_assignment(index, value);
        Ok(())
    }

    /// Ends an assignment to part of a variable. The binding changes only if the object has, or was
    /// not the variable's own.
    pub(super) fn update_real(&mut self, index: usize, value: Val) -> Lift<()> {
        self.draft.log.push(Note::Updates(index));
        let old = self
            .state
            .cache
            .get(&index)
            .filter(|old| old.ty == value.ty && !old.ty.is_scalar());
        let (Some(old), Some(new), Some(_)) = (
            old.and_then(Val::object),
            value.object(),
            self.binding_now(index)
                .map(drop)
                .or(self.plan.guesses.get(&index).map(drop)),
        ) else {
            return self.set_real(index, value);
        };
        let mut must_bind = self.b.compare(Condition::Ne, old, new);
        // An environment is never copied, so it has not moved even if it was borrowed.
        if !matches!(value.ty, Ty::Vector(..) | Ty::DataFrame) {
            let flag = self.load_field(field::is_borrowed(index));
            let is_borrowed = self.is(flag, Condition::Ne, 0);
            must_bind = self.b.or(must_bind, is_borrowed);
        }
        self.rarely(must_bind, [], |lifter| {
            lifter.let_go_of_real(index);
            lifter.bind(index, &value);
            []
        });
        self.note_assignment(index, value);
        Ok(())
    }

    fn let_go_of_real(&mut self, index: usize) {
        let old = self.state.cache.get(&index).copied();
        if old.is_none_or(|old| old.ty.holds_object()) && !self.pending().is_empty() {
            let old = old.unwrap_or_else(|| {
                Val::new(Ty::Other, &[self.load_field(field::variable(index) + 16)])
            });
            self.set_apart(Some(&old), true);
        }
    }

    pub(super) fn bind(&mut self, index: usize, value: &Val) {
        let ([tag, bits, object], index) = (self.pack(value), self.int(index as i64));
        let bound = match value.ty {
            Ty::Vector(..) => self.call(run::assign_object as _, &[index, tag, object]),
            _ => self.call(run::assign_variable as _, &[index, tag, bits, object]),
        };
        self.must(bound);
    }

    fn note_assignment(&mut self, index: usize, value: Val) {
        if !self.has_written(index) {
            self.plan.guesses.remove(&index);
            self.plan.first_writes.insert(index, self.draft.log.len());
        }
        let joined = self
            .plan
            .guesses
            .get(&index)
            .map_or(value.ty, |guess| guess.join_seen(value.ty));
        self.plan
            .guesses
            .insert(index, if joined == Ty::Any { value.ty } else { joined });
        if joined != value.ty {
            self.plan.mixed.insert(index);
        }
        self.state.cache.insert(index, value);
        self.state.tagged |= bit(index);
        if self.awaits_use(index) {
            self.stop_foreseeing(index);
        }
        if !self.is_forced(&self.state, index) {
            Rc::make_mut(&mut self.state.forced).insert(index);
        }
        self.draft.log.push(Note::Writes(index, value.ty));
        self.side_effect(Some(index));
    }
}
