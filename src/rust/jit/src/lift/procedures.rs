//! Recursive functions, which become functions of the IR.
//!
//! Their arguments are worked out before the call. That cannot be told from R's laziness as long as
//! doing so has no effect, and nothing that an argument reads changes before the callee uses it.

use native::{Declaration, Type};

use super::value::part_types;
use super::{Lift, Lifter, Note, Stop, Val, mix};
use crate::frames::{Local, Scope, status};
use crate::types::Ty;
use crate::version::Test;

/// A function, for one set of types of its arguments.
pub struct Procedure {
    pub function: u16,
    /// For each formal argument; `None` if it is not supplied.
    parameters: Vec<Option<Ty>>,
    /// `None` until a path that returns has been found.
    result: Option<Ty>,
    may_be_invisible: bool,
    /// For each formal argument, whether it may be first used after an effect, or not at all.
    pub is_late: Vec<bool>,
    is_optional: Vec<bool>,
    /// Why it cannot run without a frame, if so.
    obstacle: Option<String>,
}

const MAX_PROCEDURES: usize = 32;

impl Lifter {
    /// Whether R can simply make a call again if native code fails inside it.
    pub(super) fn procedures_are_pure(&self) -> bool {
        self.plan.procedure_effects.is_empty()
    }

    pub(super) fn call_procedure(
        &mut self,
        function: u16,
        supplied: &[Option<usize>],
    ) -> Lift<Val> {
        if !matches!(
            self.links.functions[function as usize].scope,
            Scope::Real(_)
        ) {
            return Err(Stop::NeedsFrame("it defines a recursive function".into()));
        }
        let (mut values, mut demands) = (Vec::new(), Vec::new());
        for &argument in supplied {
            let log = self.pass.log.len();
            let value = argument
                .map(|index| self.sealed(|lifter| lifter.argument(index)))
                .transpose()?;
            value
                .iter()
                .try_for_each(|value| self.check_portable(value))?;
            values.push(value);
            let notes = &self.pass.log[log..];
            let is_changeable = |note: &Note| matches!(note, Note::Reads(read) if self.plan.procedure_effects.contains(read));
            demands.push((
                notes.iter().any(is_changeable),
                notes.iter().any(|note| matches!(note, Note::Recurses)),
            ));
        }
        supplied
            .iter()
            .flatten()
            .for_each(|&index| self.remember_argument(index, None));
        let index = self.procedure_for(function, &values)?;
        let procedure = &self.plan.procedures[index];
        if let Some(obstacle) = &procedure.obstacle {
            return Err(Stop::NeedsFrame(obstacle.clone()));
        }
        for (formal, (is_changeable, recurses)) in demands.into_iter().enumerate() {
            if (is_changeable && procedure.is_late[formal])
                || (recurses && procedure.is_optional[formal])
            {
                return Err(Stop::NeedsFrame(
                    "it depends on when its arguments are evaluated".into(),
                ));
            }
        }
        let (parameters, result) = (procedure.parameters.clone(), procedure.result);
        let may_be_invisible = procedure.may_be_invisible;
        let mut words = vec![self.b.get(self.frame.callee_roots)];
        for (value, ty) in values
            .into_iter()
            .flatten()
            .zip(parameters.into_iter().flatten())
        {
            words.extend(self.coerce(value, ty)?.parts());
        }
        let results = self.enter_procedure(index, &words)?;
        let Some(ty) = result else {
            self.b.fail();
            return Err(Stop::Ended);
        };
        self.state.visible = if may_be_invisible {
            results[results.len() - 1]
        } else {
            self.int(1)
        };
        let value = Val::new(ty, &results[..part_types(ty).len()]);
        self.root(&value);
        Ok(value)
    }

    fn enter_procedure(
        &mut self,
        index: usize,
        words: &[native::Value],
    ) -> Lift<Vec<native::Value>> {
        let is_pure = self.procedures_are_pure();
        if !is_pure {
            self.effect();
            self.checkpoint()?;
        }
        let too_deep = self.failure(self.site_key(0), Test::Event, None)?;
        if self.plan.procedures_have_roots {
            let has_room = self.has_room_for_roots();
            self.b.guard(has_room, too_deep);
        }
        let (declaration, exit) = (self.declaration(index), self.exit()?);
        let results =
            self.with_pending_held(|lifter| Ok(lifter.b.call(&declaration, words, exit)))?;
        self.pass.log.push(Note::Recurses);
        if !is_pure {
            self.side_effect(None);
            let effects = &self.plan.procedure_effects;
            self.state
                .cache
                .retain(|&index, _| !effects.contains(&Some(index)));
        }
        Ok(results)
    }

    /// Scalars of any numeric type share a procedure once a function has a few.
    fn procedure_for(&mut self, function: u16, values: &[Option<Val>]) -> Lift<usize> {
        let procedures = &mut self.plan.procedures;
        let mut parameters: Vec<_> = values
            .iter()
            .map(|value| value.map(|value| value.ty.loosened()))
            .collect();
        let is_crowded = procedures
            .iter()
            .filter(|other| other.function == function)
            .count()
            >= 3;
        let find = |procedures: &[Procedure], parameters: &[Option<Ty>]| {
            procedures
                .iter()
                .position(|other| other.function == function && other.parameters == parameters)
        };
        if is_crowded && find(procedures, &parameters).is_none() {
            for ty in parameters
                .iter_mut()
                .flatten()
                .filter(|ty| ty.join(Ty::Number) == Ty::Number)
            {
                *ty = Ty::Number;
            }
        }
        if let Some(index) = find(procedures, &parameters) {
            return Ok(index);
        }
        if procedures.len() == MAX_PROCEDURES {
            return Err(Stop::NeedsFrame("it is called with too many types".into()));
        }
        let flags = vec![false; parameters.len()];
        procedures.push(Procedure {
            function,
            parameters,
            result: None,
            may_be_invisible: false,
            is_late: flags.clone(),
            is_optional: flags,
            obstacle: None,
        });
        Ok(procedures.len() - 1)
    }

    fn declaration(&mut self, index: usize) -> Declaration {
        let (procedure, pass) = (&self.plan.procedures[index], &mut self.pass);
        let declaration = pass.declarations.entry(index).or_insert_with(|| {
            let parameters = procedure
                .parameters
                .iter()
                .flatten()
                .flat_map(|&ty| part_types(ty));
            let parameters: Vec<_> = [Type::I64].iter().chain(parameters).copied().collect();
            let results = procedure.result.into_iter().flat_map(part_types).copied();
            let results: Vec<_> = results
                .chain(procedure.may_be_invisible.then_some(Type::I64))
                .collect();
            pass.undefined.push(index);
            pass.module.declare(&parameters, &results)
        });
        declaration.clone()
    }

    pub(super) fn define_procedure(&mut self, index: usize) -> Lift<()> {
        let declaration = self.declaration(index);
        let mut learned = None;
        match self.define(&declaration, Some(index), |lifter| {
            lifter.lift_procedure(index, &mut learned)
        }) {
            Err(Stop::NeedsFrame(reason) | Stop::Unsupported(reason)) => {
                self.plan.procedures[index].obstacle = Some(reason);
                self.plan.has_changed = true;
            }
            other => other?,
        }
        self.pass.learned.extend(learned);
        if !self.frame.root_pairs.is_empty() {
            self.plan.has_changed |= !std::mem::replace(&mut self.plan.procedures_have_roots, true);
        }
        Ok(())
    }

    fn lift_procedure(
        &mut self,
        index: usize,
        learned: &mut Option<(usize, Ty, bool)>,
    ) -> Lift<()> {
        let procedure = &self.plan.procedures[index];
        let (function, parameters) = (procedure.function, procedure.parameters.clone());
        let context = parameters
            .iter()
            .fold(mix(u64::MAX - 1, function.into()), |key, ty| {
                mix(key, ty.map_or(0, Ty::tag) as usize)
            });
        let supplied = parameters
            .iter()
            .enumerate()
            .map(|(formal, ty)| ty.map(|_| formal));
        self.activate_function(function, supplied.collect(), context);
        let mut next = 1..;
        for (formal, ty) in parameters.into_iter().enumerate() {
            let Some(ty) = ty else { continue };
            let words: Vec<_> = next
                .by_ref()
                .take(part_types(ty).len())
                .map(|word| self.b.param(word))
                .collect();
            let value = Val::new(ty, &words);
            self.hold((context, formal), None, Some(&value));
            let status = Val::integer(self.int(status::EMPTY));
            self.top_mut().locals[formal] = Local {
                value: Some(value),
                status,
                is_ready: true,
            };
        }
        self.checkpoint()?;
        let too_deep = self.failure(self.site_key(0), Test::Event, None)?;
        self.b.check_stack(too_deep);
        self.poll()?;
        let value = self.run_activation()?;
        let is_visible = self.b.as_int(self.state.visible) == Some(1);
        let procedure = &self.plan.procedures[index];
        let ty = procedure
            .result
            .map_or(value.ty, |result| result.join(value.ty));
        if procedure.result != Some(ty) || !(is_visible || procedure.may_be_invisible) {
            *learned = Some((index, ty, !is_visible));
            self.plan.has_changed = true;
            return Ok(());
        }
        let visible = procedure.may_be_invisible.then_some(self.state.visible);
        let results: Vec<_> = self
            .coerce(value, ty)?
            .parts()
            .iter()
            .copied()
            .chain(visible)
            .collect();
        self.b.ret(&results);
        Ok(())
    }

    /// Results change only between passes, since calls that are written already rely on them.
    pub(super) fn learn_results(&mut self) {
        for (index, ty, is_invisible) in std::mem::take(&mut self.pass.learned) {
            self.plan.procedures[index].result = Some(ty);
            self.plan.procedures[index].may_be_invisible |= is_invisible;
        }
    }

    /// Notes which arguments the procedure may return without having used.
    pub(super) fn note_return(&mut self) {
        let Some(index) = self.frame.procedure.filter(|_| self.flows.len() == 1) else {
            return;
        };
        for formal in 0..self.plan.procedures[index].parameters.len() {
            let status = self.b.as_int(self.top().locals[formal].status.value());
            if status != Some(status::FORCED) {
                self.plan.has_changed |=
                    !std::mem::replace(&mut self.plan.procedures[index].is_optional[formal], true);
            }
        }
    }
}
