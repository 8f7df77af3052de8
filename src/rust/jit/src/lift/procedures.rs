//! Recursive functions, which become functions of the IR.
//!
//! Their arguments are worked out before the call. That cannot be told from R's laziness as long as
//! doing so has no effect, nothing that an argument reads changes before the callee uses it, and one
//! that may go unused is cheap.
//! Each takes its roots, the depth that R would have left, and its arguments.

use native::{BinaryOp, Block, Condition, Declaration, Type, Value};

use super::ahead::Forcing;
use super::loops::Item;
use super::value::part_types;
use super::{Lift, Lifter, Note, Stop, Val, field, mix};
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
    /// Whether it tells its caller which arguments it has used, and whether it will in the next draft.
    tells_use: bool,
    must_tell_use: bool,
    /// Why it cannot run without a frame, if so.
    obstacle: Option<String>,
}

/// An argument that has been worked out for a call.
struct Early {
    formal: usize,
    value: Val,
    forcing: Forcing,
    /// Whether it reads something that procedures change.
    is_changeable: bool,
}

const MAX_PROCEDURES: usize = 32;
/// A call stops this far short of R's limit, so that those that are inlined into it need no check.
const SPARE_DEPTH: i64 = 12;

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
        self.check_procedure(function)?;
        let mut arguments = Vec::new();
        for (formal, &index) in supplied.iter().enumerate() {
            arguments.push(
                index
                    .map(|index| self.early(function, formal, index))
                    .transpose()?,
            );
        }
        Ok(self.call_with(function, arguments, false)?.0)
    }

    /// The same for a value, or none, for each formal. With `tells_use`, it also gives 1 or 0 for each formal, as
    /// the callee has used it or not.
    pub(super) fn call_procedure_on(
        &mut self,
        function: u16,
        values: &[Option<Val>],
        tells_use: bool,
    ) -> Lift<(Val, Vec<Value>)> {
        self.check_procedure(function)?;
        let mut arguments = Vec::new();
        for (formal, value) in values.iter().enumerate() {
            value
                .iter()
                .try_for_each(|value| self.check_portable(value))?;
            arguments.push(value.map(|value| Early {
                formal,
                value,
                forcing: Forcing::default(),
                is_changeable: false,
            }));
        }
        if values.len() >= u64::BITS as usize {
            return super::unsupported();
        }
        let (value, index, used) = self.call_with(function, arguments, tells_use)?;
        let is_optional = self.plan.procedures[index].is_optional.clone();
        let flags = (0..)
            .zip(is_optional)
            .map(|(formal, is_optional)| match used {
                Some(used) if is_optional => {
                    let shifted = self.with(used, BinaryOp::ShiftRight, formal);
                    self.with(shifted, BinaryOp::And, 1)
                }
                _ => self.int(1),
            });
        Ok((value, flags.collect()))
    }

    fn check_procedure(&mut self, function: u16) -> Lift<()> {
        let own = &self.links.functions[function as usize];
        if !matches!(own.scope, Scope::Real(_)) || own.members.is_some() {
            return Err(Stop::NeedsFrame("it defines a recursive function".into()));
        }
        self.afford(None)
    }

    /// Gives the value, the procedure's index and, if it tells that, a bit for each argument that it has used.
    fn call_with(
        &mut self,
        function: u16,
        arguments: Vec<Option<Early>>,
        must_tell_use: bool,
    ) -> Lift<(Val, usize, Option<Value>)> {
        let values = arguments.iter().map(|early| Some(early.as_ref()?.value));
        let index = self.procedure_for(function, &values.collect::<Vec<_>>())?;
        let arguments: Vec<_> = arguments.into_iter().flatten().collect();
        self.check_arguments(index, &arguments)?;

        let procedure = &mut self.plan.procedures[index];
        self.plan.has_changed |= must_tell_use && !procedure.tells_use;
        procedure.must_tell_use |= must_tell_use;
        let (parameters, result) = (procedure.parameters.clone(), procedure.result);
        let (may_be_invisible, tells_use) = (procedure.may_be_invisible, procedure.tells_use);
        let mut words = vec![
            self.b.get(self.frame.callee_roots),
            self.room_after(&arguments),
        ];
        for (early, ty) in arguments.iter().zip(parameters.into_iter().flatten()) {
            words.extend(self.coerce(early.value, ty)?.parts());
        }
        let mut results = self.enter_procedure(index, &words, &arguments)?;
        let Some(ty) = result else {
            self.b.fail();
            return Err(Stop::Ended);
        };
        let used = results.pop_if(|_| tells_use);
        let visible = results.pop_if(|_| may_be_invisible);
        let value = Val::new(ty, &results);
        self.root(&value);
        for early in &arguments {
            let is_optional = self.plan.procedures[index].is_optional[early.formal];
            self.catch_up_with(early, used.filter(|_| is_optional))?;
        }
        self.state.visible = visible.unwrap_or_else(|| self.int(1));
        Ok((value, index, used))
    }

    fn early(&mut self, function: u16, formal: usize, index: usize) -> Lift<Early> {
        let log = self.draft.log.len();
        let is_optional = self.plan.procedures.iter().any(|procedure| {
            procedure.function == function && procedure.is_optional.get(formal) == Some(&true)
        });
        let (value, forcing) = self.frugally(is_optional, |lifter| lifter.argument_ahead(index))?;
        self.check_portable(&value)?;
        let (mut notes, effects) = (self.draft.log[log..].iter(), &self.plan.procedure_effects);
        let is_changed = |note: &Note| matches!(note, Note::Reads(read) if effects.contains(read));
        Ok(Early {
            formal,
            value,
            forcing,
            is_changeable: notes.any(is_changed),
        })
    }

    /// Declines a call whose outcome could depend on when its arguments are worked out.
    fn check_arguments(&mut self, index: usize, arguments: &[Early]) -> Lift<()> {
        let is_pure = self.procedures_are_pure();
        let procedure = &mut self.plan.procedures[index];
        if let Some(obstacle) = &procedure.obstacle {
            return Err(Stop::NeedsFrame(obstacle.clone()));
        }
        for early in arguments {
            let is_optional = procedure.is_optional[early.formal];
            let is_exposed = procedure.is_late[early.formal] || early.forcing.has_objects();
            let must_tell = !early.forcing.is_empty() && (is_optional || !is_pure);
            if (early.is_changeable && is_exposed)
                || (must_tell && early.formal >= u64::BITS as usize)
            {
                let reason = "it depends on when its arguments are evaluated";
                return Err(Stop::NeedsFrame(reason.into()));
            }
            self.plan.has_changed |= must_tell && !procedure.tells_use;
            procedure.must_tell_use |= must_tell;
        }
        Ok(())
    }

    /// The depth that R would have left in the callee. An argument runs inside the function that
    /// it is given to, and one that waits on another makes a chain that R goes down all at once.
    fn room_after(&mut self, arguments: &[Early]) -> Value {
        let room = match self.frame.procedure {
            Some(_) => self.b.param(1),
            None => self.load_field(field::ROOM),
        };
        let levels = self
            .state
            .activations
            .iter()
            .map(crate::frames::Activation::depth);
        let is_chained = arguments.iter().any(|early| !early.forcing.is_empty());
        self.with(
            room,
            BinaryOp::Sub,
            levels.sum::<i64>() + i64::from(is_chained),
        )
    }

    /// `used` has a bit for each argument that the callee has used, unless it uses them all.
    fn catch_up_with(&mut self, early: &Early, used: Option<Value>) -> Lift<()> {
        let is_used = used.filter(|_| !early.forcing.is_empty()).map(|used| {
            let bit = self.with(used, BinaryOp::And, 1 << early.formal);
            self.is(bit, Condition::Ne, 0)
        });
        self.catch_up(&early.forcing, is_used)
    }

    fn enter_procedure(
        &mut self,
        index: usize,
        words: &[Value],
        arguments: &[Early],
    ) -> Lift<Vec<Value>> {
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
        let exit = match is_pure || arguments.iter().all(|early| early.forcing.is_empty()) {
            true => self.exit_after_callee()?,
            false => self.catch_up_and_exit(arguments)?,
        };
        let declaration = self.declaration(index);
        // What a variable has that no procedure assigns, such as the function itself, is safe there.
        let (mut exposed, plan) = (self.pending(), &self.plan);
        for (&index, kept) in &self.state.cache {
            if !plan.procedure_effects.contains(&Some(index))
                && !plan.procedures_change_environments
            {
                exposed.retain(|value| value.ty != kept.ty || value.parts() != kept.parts());
            }
        }
        let results = self.with_held(exposed, |l| Ok(l.b.call(&declaration, words, exit)))?;
        self.draft.log.push(Note::Recurses);
        if !is_pure {
            self.side_effect(None);
            let effects = &self.plan.procedure_effects;
            self.state
                .cache
                .retain(|&index, _| !effects.contains(&Some(index)));
        }
        Ok(results)
    }

    /// The exit for a callee that R carries on in, with the arguments that it had used.
    fn catch_up_and_exit(&mut self, arguments: &[Early]) -> Lift<Block> {
        let (block, state) = (self.b.cold_block(), self.state.clone());
        self.within(block, |lifter| {
            let used = lifter.load_field(field::USED_ARGUMENTS);
            for early in arguments {
                lifter.catch_up_with(early, Some(used))?;
            }
            lifter.effect();
            lifter.checkpoint()?;
            lifter.exit_after_callee().map(|exit| lifter.b.jump(exit))
        })?;
        self.state = state;
        Ok(block)
    }

    /// A bit for each argument that has been used, if the current procedure tells that.
    pub(super) fn used_arguments(&mut self, locals: &[Local<Val>]) -> Option<Value> {
        let procedure = &self.plan.procedures[self.frame.procedure?];
        let count = procedure.tells_use.then_some(procedure.parameters.len())?;
        let mut used = self.int(0);
        for (formal, local) in (0..u64::BITS.into()).zip(&locals[..count]) {
            let is_used = match local.was_forced {
                true => self.int(status::FORCED),
                false => self.with(local.status.value(), BinaryOp::And, status::FORCED),
            };
            let bit = self.with(is_used, BinaryOp::ShiftLeft, formal);
            used = self.b.or(used, bit);
        }
        Some(used)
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
            tells_use: false,
            must_tell_use: false,
            obstacle: None,
        });
        Ok(procedures.len() - 1)
    }

    fn declaration(&mut self, index: usize) -> Declaration {
        let (procedure, pass) = (&self.plan.procedures[index], &mut self.draft);
        let declaration = pass.declarations.entry(index).or_insert_with(|| {
            let parameters = procedure
                .parameters
                .iter()
                .flatten()
                .flat_map(|&ty| part_types(ty));
            let parameters: Vec<_> = [Type::I64; 2].iter().chain(parameters).copied().collect();
            let results = procedure.result.into_iter().flat_map(part_types).copied();
            let results: Vec<_> = results
                .chain(procedure.may_be_invisible.then_some(Type::I64))
                .chain(procedure.tells_use.then_some(Type::I64))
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
        self.draft.learned.extend(learned);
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
        let mut next = 2..;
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
                was_forced: false,
            };
        }
        self.checkpoint()?;
        let too_deep = self.failure(self.site_key(0), Test::Event, None)?;
        let least = self.b.unless_unfolded(SPARE_DEPTH, 0);
        let has_room = self.b.compare(Condition::Gt, self.b.param(1), least);
        self.b.guard(has_room, too_deep);
        self.b.check_stack(too_deep);
        self.poll()?;
        let formals = (0..self.top().locals.len()).map(|index| Item::Local(0, index));
        self.wager_on(formals)?;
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
            .chain(self.frame.used_arguments)
            .collect();
        self.b.ret(&results);
        Ok(())
    }

    /// Results change only between passes, since calls that are written already rely on them.
    pub(super) fn learn_results(&mut self) {
        for (index, ty, is_invisible) in std::mem::take(&mut self.draft.learned) {
            self.plan.procedures[index].result = Some(ty);
            self.plan.procedures[index].may_be_invisible |= is_invisible;
        }
        for procedure in &mut self.plan.procedures {
            procedure.tells_use = procedure.must_tell_use;
        }
    }

    /// Notes which arguments the procedure may return without having used.
    pub(super) fn note_return(&mut self) {
        if self.frame.procedure.is_none() || self.flows.len() > 1 {
            return;
        }
        self.frame.used_arguments = self.used_arguments(&self.top().locals.clone());
        self.note_unused();
    }

    /// Notes which arguments of the current procedure have not been used, where it returns or may fail.
    pub(super) fn note_unused(&mut self) {
        let Some(index) = self.frame.procedure else {
            return;
        };
        for formal in 0..self.plan.procedures[index].parameters.len() {
            if !self.has_been_forced(&self.state, 0, formal) {
                self.plan.has_changed |=
                    !std::mem::replace(&mut self.plan.procedures[index].is_optional[formal], true);
            }
        }
    }
}
