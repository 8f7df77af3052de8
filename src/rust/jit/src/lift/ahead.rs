//! Arguments that are worked out before R would force them.
//!
//! Doing so must leave no trace. Whatever it forces is put back, and is forced again only once the
//! callee is known to have used the argument. A real variable's promise that only names another is
//! *foreseen* in the same way: its value is taken on entry, and the code marks it when it is used.

use std::rc::Rc;

use native::{BinaryOp, Condition, Type, Value};

use super::places::Place;
use super::{Lift, Lifter, Note, Val, field};
use crate::frames::{Local, Source, status};
use crate::r::{Sexp, ffi, kind};
use crate::run;
use crate::types::{Ty, tag};
use crate::version::{Generality, SiteKey};

/// The promises that working out one argument would have forced.
#[derive(Default)]
pub struct Forcing {
    /// By the index of the activation and of the variable, as each was left.
    locals: Vec<(usize, usize, Local<Val>)>,
    /// Real variables, each with whether its promise was read.
    reals: Vec<(usize, Value)>,
}

/// An argument of a function that is lifted in place, whose value is known at the call.
pub struct Known {
    formal: usize,
    value: Val,
    /// The variable that it only names, unless it is a constant.
    source: Option<(Sexp, Place)>,
}

impl Known {
    /// Nothing can tell whether a constant has been forced.
    pub fn given(&self) -> (usize, Val, i64) {
        let status = self.source.map_or(status::FORCED, |_| status::EMPTY);
        (self.formal, self.value, status)
    }
}

impl Forcing {
    pub fn is_empty(&self) -> bool {
        self.locals.is_empty() && self.reals.is_empty()
    }

    pub fn has_objects(&self) -> bool {
        let mut values = self.locals.iter().filter_map(|(.., local)| local.value);
        values.any(|value| value.ty.holds_object())
    }
}

impl Lifter {
    /// Works out an argument of the open call, which must have no effect.
    pub(super) fn argument_ahead(&mut self, index: usize) -> Lift<(Val, Forcing)> {
        let activations = self.state.activations.iter();
        let before: Vec<_> = activations.map(|a| a.locals.clone()).collect();
        let outer = self.draft.peeks.replace(Vec::new());
        let value = self.without_effects(|lifter| lifter.argument(index));
        let peeks = std::mem::replace(&mut self.draft.peeks, outer);
        let value = value?;
        self.remember_argument(index, None);

        let mut forcing = Forcing::default();
        for (index, flag) in peeks.into_iter().flatten() {
            forcing.reals.push((index, self.b.get(flag)));
            let unread = self.b.bool(false);
            self.b.set(flag, unread);
        }
        for (depth, locals) in before.into_iter().enumerate() {
            for (index, old) in locals.into_iter().enumerate() {
                if !self.is_formal(depth, index) || self.is_surely_forced(&old) {
                    continue;
                }
                let activation = &mut self.state.activations[depth];
                let key = (activation.context, index);
                let mut new = std::mem::replace(&mut activation.locals[index], old.clone());
                if new == old {
                    continue;
                }
                if old.is_ready {
                    new.value = None;
                } else {
                    new.value.inspect(|value| self.root(value));
                    self.hold(key, new.value.as_ref(), old.value.as_ref());
                }
                forcing.locals.push((depth, index, new));
            }
        }
        Ok((value, forcing))
    }

    /// Forces what an argument would have, where the callee has used it. `None` says that it has.
    pub(super) fn catch_up(&mut self, forcing: &Forcing, is_used: Option<Value>) -> Lift<()> {
        for &(index, was_read) in &forcing.reals {
            let applies = is_used.map_or(was_read, |is_used| self.b.and(is_used, was_read));
            if self.draft.peeks.is_some() {
                self.note_peek(index, applies);
                continue;
            }
            if self.links.variables[index].is_foreseen {
                let (old, new) = (
                    self.load_field(field::use_of(index)),
                    self.b.convert(Type::I64, applies),
                );
                let is_used = self.b.or(old, new);
                self.store_field(field::use_of(index), is_used);
                continue;
            }
            self.rarely(applies, [], |lifter| {
                let index = lifter.int(index as i64);
                let is_forced = lifter.call(run::force_peeked as _, &[index]);
                lifter.must(is_forced);
                []
            });
        }
        for &(depth, index, ref forced) in &forcing.locals {
            let (status, empty) = (forced.status.value(), self.int(status::EMPTY));
            let is_ready = self.state.activations[depth].locals[index].is_ready;
            let Some(value) = forced.value.filter(|_| !is_ready) else {
                let status = is_used.map_or(status, |used| self.b.select(used, status, empty));
                self.raise_status(depth, index, status);
                continue;
            };
            let mut install = |lifter: &mut Self| {
                lifter.set_local(depth, index, value, status::FORCED)?;
                lifter.state.activations[depth].locals[index].status = forced.status;
                Ok(Val::null())
            };
            let has_value =
                (!forced.is_ready).then(|| self.b.compare(Condition::Ne, status, empty));
            let conditions = is_used.into_iter().chain(has_value);
            match conditions.reduce(|a, b| self.b.and(a, b)) {
                Some(applies) => self.fork(applies, &mut install, &mut |_| Ok(Val::null()))?,
                None => install(self)?,
            };
        }
        Ok(())
    }

    /// Whether a variable may hold a promise, and has none that only R can work out.
    pub(super) fn can_foresee(&self, index: usize) -> bool {
        let is_simple = self
            .binding_now(index)
            .is_some_and(|binding| binding.content().is_simple());
        let is_barred = self.profile.has_hard_promises || self.plan.changes_environments;
        is_simple && !is_barred && self.may_be_promise(index)
    }

    pub(super) fn stop_foreseeing(&mut self, index: usize) {
        self.plan.has_changed |= std::mem::take(&mut self.links.variables[index].is_foreseen);
    }

    /// Whether a variable is foreseen, and may not have been used yet.
    pub(super) fn awaits_use(&self, index: usize) -> bool {
        self.links.variables[index].is_foreseen && !self.state.forced.contains(&index)
    }

    pub(super) fn note_use_of_real(&mut self, index: usize) -> Lift<()> {
        if !self.awaits_use(index) {
            return Ok(());
        }
        self.check_need(0)?;
        self.draft.log.push(Note::Uses);
        if self.draft.peeks.is_some() {
            let was_read = self.b.bool(true);
            self.note_peek(index, was_read);
        } else {
            let is_used = self.int(1);
            self.store_field(field::use_of(index), is_used);
            Rc::make_mut(&mut self.state.forced).insert(index);
        }
        Ok(())
    }

    /// Reads a real variable, and leaves it a promise if it is one.
    pub(super) fn peek_real(&mut self, index: usize, key: SiteKey) -> Lift<Val> {
        self.check_need(0)?;
        if self.generality() > Generality::Checked || self.plan.procedures_change_environments {
            return Err(self.needs_evaluating());
        }
        let [tag, bits, object] = self.load_slot(field::variable(index));
        let is_promise = self.is(tag, Condition::Eq, tag::UNFORCED as i64);
        let usual = [
            self.with(tag, BinaryOp::And, !tag::CHANGED as i64),
            bits,
            object,
        ];
        let words = self.choose(is_promise, true, &usual, |lifter| {
            let may_change = lifter.draft.peeks_must_last || !lifter.procedures_are_pure();
            let arguments = [
                lifter.int(index as i64),
                lifter.int(may_change.into()),
                lifter.int(lifter.draft.is_frugal.into()),
            ];
            lifter.try_call(run::peek_variable as _, &[], &arguments)?;
            Ok(lifter.load_slot(field::RESULT).to_vec())
        })?;
        self.note_peek(index, is_promise);
        self.draft.log.push(Note::Peeks);
        let (ty, sample) = self.guess(index, key)?;
        self.narrow(Val::new(Ty::Any, &words).with_sample(sample), ty, key)
    }

    fn note_peek(&mut self, index: usize, was_read: Value) {
        let flag = self.b.variable(Type::Bool);
        self.b.set(flag, was_read);
        self.draft.peeks.get_or_insert_default().push((index, flag));
    }

    /// The arguments of the open call that are constants, or that name a variable with a value. The
    /// callee may take those values early as long as the variables stay as they are.
    pub(super) fn known_arguments(
        &mut self,
        formals: Sexp,
        supplied: &[Option<usize>],
    ) -> Lift<Vec<Known>> {
        let mut known = Vec::new();
        for (formal, (cell, argument)) in formals.cells().zip(supplied).enumerate() {
            let call = self.top().call().expect("a call is open");
            let code = match argument.map(|index| &call.arguments[index]) {
                None => cell.car(),
                Some(argument) => match (argument.source, argument.value) {
                    (Source::Promise(code) | Source::Constant(code), None) => code.expression(),
                    _ => continue,
                },
            };
            let found = match code.kind() {
                _ if cell.tag() == ffi::R_DotsSymbol => None,
                kind::LOGICAL | kind::INTEGER | kind::DOUBLE => Some((self.constant(code)?, None)),
                kind::SYMBOL if argument.is_some() && !self.plan.rebound.contains(&code) => self
                    .settled_variable(code)
                    .map(|(place, value)| (value, Some((code, place)))),
                _ => None,
            };
            known.extend(found.map(|(value, source)| Known {
                formal,
                value,
                source,
            }));
        }
        Ok(known)
    }

    /// Has the code lifted again if the callee, whose notes start at `log`, may change such a variable.
    pub(super) fn check_known(&mut self, known: &[Known], log: usize) {
        for &(name, place) in known.iter().filter_map(|known| known.source.as_ref()) {
            let changes = |note: &Note| match (note, place) {
                (&Note::Rebinds(rebound), _) => rebound == name,
                (Note::Recurses, Place::Real(index)) => {
                    self.plan.procedure_effects.contains(&Some(index))
                }
                _ => false,
            };
            if self.draft.log[log..].iter().any(changes) {
                self.plan.has_changed |= self.plan.rebound.insert(name);
            }
        }
    }

    /// A variable that is in registers, and that reading would not force.
    fn settled_variable(&mut self, name: Sexp) -> Option<(Place, Val)> {
        let place = self.place(name, false, false).ok()?;
        let value = match place {
            Place::Local(depth, index) => {
                let local = &self.state.activations[depth].locals[index];
                let is_settled = !self.is_formal(depth, index) || self.is_surely_forced(local);
                local.value.filter(|_| local.is_ready && is_settled)
            }
            Place::Member(..) => None,
            Place::Real(index) => {
                self.draft.log.push(Note::Reads(Some(index)));
                self.state
                    .cache
                    .get(&index)
                    .copied()
                    .filter(|_| !self.awaits_use(index))
            }
        };
        let value = value.filter(|value| value.ty != Ty::Any)?;
        self.draft.log.push(Note::Has(name, value.ty));
        Some((place, value))
    }

    fn is_surely_forced(&self, local: &Local<Val>) -> bool {
        local.was_forced
            || self
                .b
                .as_int(local.status.value())
                .is_some_and(|known| known != status::EMPTY)
    }
}
