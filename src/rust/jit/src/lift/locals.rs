//! The variables of functions that run without a frame, and their promises.

use native::{BinaryOp, Condition, Value};

use super::places::Place;
use super::{Lift, Lifter, State, Stop, Val, mix};
use crate::frames::{Local, Role, Route, Scope, Source, status};
use crate::r::{self, Sexp, ffi, kind};
use crate::types::Ty;
use crate::version::Test;

impl Lifter {
    pub(super) fn empty_local(&mut self) -> Local<Val> {
        Local {
            value: None,
            status: Val::integer(self.int(status::EMPTY)),
            is_ready: false,
            was_forced: false,
        }
    }

    pub(super) fn is_formal(&self, depth: usize, index: usize) -> bool {
        matches!(&self.state.activations[depth].role, Role::Function { supplied, .. } if index < supplied.len())
    }

    /// Whether the variable is an argument that has yet to be forced, and is only another's name.
    pub(super) fn is_passed_on(&mut self, name: Sexp) -> Lift<bool> {
        let Place::Local(depth @ 1.., index) = self.place(name, false, false)? else {
            return Ok(false);
        };
        let [caller, callee] = [depth - 1, depth].map(|depth| &self.state.activations[depth]);
        let (Role::Function { supplied, .. }, Some(call)) = (&callee.role, caller.call()) else {
            return Ok(false);
        };
        let argument = supplied.get(index).copied().flatten();
        let is_name = |argument: usize| match call.arguments[argument].source {
            Source::Promise(code) => code.expression().kind() == kind::SYMBOL,
            source => matches!(source, Source::Dot(_)),
        };
        Ok(!callee.locals[index].is_ready && argument.is_some_and(is_name))
    }

    pub(super) fn get_local(&mut self, depth: usize, index: usize) -> Lift<Val> {
        let local = self.state.activations[depth].locals[index].clone();
        match local.value {
            Some(value) if local.is_ready => {
                if self
                    .b
                    .as_int(local.status.value())
                    .is_none_or(|known| known == status::EMPTY)
                    && self.is_formal(depth, index)
                    && !local.was_forced
                {
                    if self.is_mapped(depth) {
                        self.check_need(depth)?;
                    }
                    self.note_use(depth, index);
                }
                return Ok(value);
            }
            _ if !self.is_formal(depth, index) => self.require_binding(depth, index)?,
            None => self.force_local(depth, index)?,
            Some(_) => {
                let is_empty = self.is(local.status.value(), Condition::Eq, status::EMPTY);
                let ready = self.b.block();
                self.b.guard(is_empty, ready);
                let mut edges = vec![self.within(ready, Self::edge)];
                edges[0].state.activations[depth].locals[index].is_ready = true;
                match self.force_local(depth, index) {
                    Ok(()) => edges.push(self.edge()),
                    Err(Stop::Ended) => {}
                    Err(stop) => return Err(stop),
                }
                self.merge(edges)?;
            }
        }
        Ok(self.state.activations[depth].locals[index]
            .value
            .expect("it has been given one"))
    }

    /// The argument was worked out before the call. This is when R would have done so.
    fn note_use(&mut self, depth: usize, index: usize) {
        if let Some(procedure) = self.frame.procedure.filter(|_| depth == 0)
            && (self.state.has_acted || self.state.is_sealed)
        {
            self.plan.has_changed |=
                !std::mem::replace(&mut self.plan.procedures[procedure].is_late[index], true);
        }
        let forced = self.int(status::FORCED);
        self.raise_status(depth, index, forced);
    }

    /// Whether the variable is an argument of the procedure that every path has forced.
    pub(super) fn has_been_forced(&self, state: &State, depth: usize, index: usize) -> bool {
        let local = &state.activations[depth].locals[index];
        let known = self.b.as_int(local.status.value());
        (self.frame.procedure.is_some() && depth == 0 && self.is_formal(depth, index))
            && (local.was_forced || known.is_some_and(|known| known & status::FORCED != 0))
    }

    /// Gives a variable at least this status.
    pub(super) fn raise_status(&mut self, depth: usize, index: usize, least: Value) {
        let old = self.state.activations[depth].locals[index].status.value();
        let raised = match (self.b.as_int(old), self.b.as_int(least)) {
            (Some(old), Some(least)) => self.int(old.max(least)),
            (Some(status::EMPTY), None) => least,
            _ => self.b.binary(BinaryOp::Max, old, least),
        };
        self.state.activations[depth].locals[index].status = Val::integer(raised);
    }

    /// The status of a variable that is given this one. A procedure remembers what it has forced,
    /// as does the function of a mapping.
    fn new_status(&mut self, depth: usize, index: usize, status: i64) -> Val {
        let old = self.state.activations[depth].locals[index].status.value();
        let remembers = (self.frame.procedure.is_some() && depth == 0) || self.is_mapped(depth);
        let is_parameter = remembers && self.is_formal(depth, index);
        Val::integer(match self.b.as_int(old) {
            _ if !is_parameter => self.int(status),
            Some(old) => self.int(old | status),
            None => self.with(old, BinaryOp::Or, status),
        })
    }

    /// Leaves for R unless the frame would have this variable.
    pub(super) fn require_binding(&mut self, depth: usize, index: usize) -> Lift<()> {
        let local = self.state.activations[depth].locals[index].clone();
        if !local.is_ready && !self.is_formal(depth, index) {
            if !self.is_speculative() && self.generality() > crate::version::Generality::Checked {
                return Err(Stop::NeedsFrame(format!(
                    "{} is sometimes local and sometimes not",
                    self.describe()
                )));
            }
            let exists = self.is(local.status.value(), Condition::Ne, status::EMPTY);
            self.guard(exists)?;
            self.state.activations[depth].locals[index].is_ready = true;
        }
        Ok(())
    }

    /// Lifts the argument's promise, or its default.
    fn force_local(&mut self, depth: usize, index: usize) -> Lift<()> {
        self.check_need(depth)?;
        self.draft.log.push(super::Note::Uses);
        let activation = &self.state.activations[depth];
        let (Role::Function { supplied, .. }, Some(formals)) =
            (&activation.role, activation.unit.formals)
        else {
            unreachable!("only a function has arguments");
        };
        let (context, default) = (
            activation.context,
            formals.cells().nth(index).map(Sexp::car),
        );
        let (name, before, log) = (
            activation.unit.locals[index],
            activation.locals[index].clone(),
            self.draft.log.len(),
        );
        let value = match (supplied[index], default) {
            (Some(argument), _) => self.evaluate_argument(depth - 1, argument)?,
            (None, Some(default)) if default != ffi::R_MissingArg => {
                let key = mix(context, usize::MAX / 2 + index);
                if self.state.activations.iter().any(|activation| {
                    activation.role == Role::Default
                        && activation.scope == Scope::Frame(context)
                        && activation.unit.bytecode.expression() == default
                }) {
                    return self.trap(Test::Always("a default argument refers to itself".into()));
                }
                self.sealed(|lifter| {
                    lifter.evaluate(default, Role::Default, Scope::Frame(context), key)
                })?
            }
            _ => return self.leave_frame(format!("{} is missing", self.describe())),
        };
        let rebinds =
            |note: &super::Note| matches!(*note, super::Note::Rebinds(other) if other == name);
        if self.state.activations[depth].locals[index] != before
            && self.draft.log[log..].iter().any(rebinds)
        {
            return Err(Stop::NeedsFrame(format!(
                "the argument `{}` assigns to itself",
                name.name()
            )));
        }
        let visible = self.state.visible;
        self.set_local(depth, index, value, status::FORCED)?;
        self.state.visible = visible;
        Ok(())
    }

    /// Runs `body` where R could not resume, so that it must do without a new checkpoint.
    pub fn sealed<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let was_sealed = std::mem::replace(&mut self.state.is_sealed, true);
        let result = body(self)?;
        self.checkpoint()?;
        self.state.is_sealed = was_sealed;
        Ok(result)
    }

    /// Runs `body` for code that R might skip, so that it must be cheap, and not even force a promise.
    pub fn ahead_of_need<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let outer = self.state.speculating_above;
        self.state.speculating_above = Some(self.state.activations.len());
        let (result, piece) = self.piece(|lifter| lifter.without_effects(body))?;
        if self.is_costly(&piece) {
            return Err(Stop::NeedsFrame("a costly argument may go unused".into()));
        }
        self.state.speculating_above = outer;
        Ok(result)
    }

    /// Declines to force a promise of the activation at `depth` for code that R might skip.
    pub(super) fn check_need(&self, depth: usize) -> Lift<()> {
        match self.state.speculating_above {
            Some(count) if depth < count => {
                Err(Stop::NeedsFrame("an argument may go unused".into()))
            }
            _ => Ok(()),
        }
    }

    /// The value of an argument of the call on top of the activation at `caller`.
    pub(super) fn evaluate_argument(&mut self, caller: usize, index: usize) -> Lift<Val> {
        let activation = &self.state.activations[caller];
        let call = activation.call().expect("a call is open");
        let (argument, is_implied) = (&call.arguments[index], call.is_implied);
        let can_resume = !is_implied || matches!(call.route, Route::Piped | Route::Leaving { .. });
        let place = if is_implied {
            usize::MAX / 4 + index
        } else {
            index
        };
        let (scope, context) = (
            activation.scope,
            mix(mix(activation.context, activation.position), place),
        );
        let code = match (argument.value, argument.source) {
            (Some(value), _) => return Ok(value),
            (_, Source::Constant(constant)) => return self.constant(constant),
            (_, Source::Promise(code)) => code,
            (_, Source::Dot(dot)) => r::dot(dot)?,
            _ => return super::unsupported(),
        };
        let evaluate = |lifter: &mut Self| {
            lifter.evaluate(code, Role::Argument { caller, index }, scope, context)
        };
        match can_resume {
            true => evaluate(self),
            false => self.without_effects(evaluate),
        }
    }

    /// Lifts bytecode or an expression in place.
    pub(super) fn evaluate(
        &mut self,
        code: Sexp,
        role: Role,
        scope: Scope,
        context: u64,
    ) -> Lift<Val> {
        if !matches!(code.kind(), kind::BYTECODE | kind::SYMBOL | kind::CALL) {
            return self.constant(code);
        }
        let (family, name) = (
            self.top().unit.family,
            self.top().unit.name.borrow().clone(),
        );
        let (locals, environment) = self.surroundings(scope)?;
        let Some(unit) = family.expression(code, &locals, environment, &name)? else {
            return Err(Stop::NeedsFrame("an argument cannot be compiled".into()));
        };
        if !unit.loops.is_empty() {
            return Err(Stop::NeedsFrame("an argument has a loop in it".into()));
        }
        self.activate(unit, role, scope, context);
        self.saves(30, 30);
        self.run_activation()
    }

    /// The variables of the frames that do not exist, and the environment around those.
    fn surroundings(&mut self, mut scope: Scope) -> Lift<(Vec<Sexp>, Sexp)> {
        let mut names = Vec::new();
        while let Scope::Frame(context) = scope {
            let depth = self.depth_of(context)?;
            names.extend(&self.state.activations[depth].unit.locals);
            names.extend(self.members(depth));
            scope = self.enclosure(depth);
        }
        let Scope::Real(index) = scope else {
            unreachable!("the loop has left the frames")
        };
        names.extend(&self.region.unit.locals);
        Ok((names, self.scopes[index as usize]))
    }

    pub(super) fn set_local(
        &mut self,
        depth: usize,
        index: usize,
        value: Val,
        status: i64,
    ) -> Lift<()> {
        let activation = &self.state.activations[depth];
        let (context, old) = (activation.context, activation.locals[index].value);
        if let Ty::Function(function) = value.ty
            && let Scope::Frame(home) = self.links.functions[function as usize].scope
            && self.depth_of(home)? > depth
        {
            self.check_portable(&value)?;
        }
        if old.is_some_and(|old| old.ty.holds_object()) {
            self.set_apart(old.as_ref(), true);
            self.frame_effect(context);
        }
        self.hold((context, index), old.as_ref(), Some(&value));
        let was_forced = self.state.activations[depth].locals[index].was_forced;
        let status = self.new_status(depth, index, status);
        self.state.activations[depth].locals[index] = Local {
            value: Some(value),
            status,
            is_ready: true,
            was_forced,
        };
        Ok(())
    }

    /// Ends an assignment to part of a variable. It holds a new object only if one has been made.
    pub(super) fn update_local(&mut self, depth: usize, index: usize, value: Val) -> Lift<()> {
        let activation = &self.state.activations[depth];
        let (context, old) = (activation.context, activation.locals[index].value);
        let Some((old, before, after)) = old
            .filter(|old| old.ty == value.ty && !old.ty.is_scalar())
            .and_then(|old| Some((old, old.object()?, value.object()?)))
        else {
            return self.set_local(depth, index, value, status::ASSIGNED);
        };
        let has_moved = self.b.compare(Condition::Ne, before, after);
        self.rarely(has_moved, [], |lifter| {
            lifter.set_apart(Some(&old), true);
            lifter.hold((context, index), Some(&old), Some(&value));
            []
        });
        let was_forced = self.state.activations[depth].locals[index].was_forced;
        let status = self.new_status(depth, index, status::ASSIGNED);
        self.state.activations[depth].locals[index] = Local {
            value: Some(value),
            status,
            is_ready: true,
            was_forced,
        };
        self.frame_effect(context);
        Ok(())
    }

    /// Gives a variable a wider type, or a placeholder if it has no value on this path.
    pub(super) fn widen_local(&mut self, depth: usize, index: usize, ty: Ty) -> Lift<Val> {
        let activation = &self.state.activations[depth];
        let (context, old) = (activation.context, activation.locals[index].value);
        let value = match old {
            Some(old) => self.coerce(old, ty)?,
            None => self.placeholder(ty),
        };
        if old.is_some_and(|old| old.ty != ty) && matches!(ty, Ty::Vector(..)) {
            self.hold((context, index), old.as_ref(), Some(&value));
        }
        self.state.activations[depth].locals[index].value = Some(value);
        Ok(value)
    }

    /// Lets go of what the current function's variables hold, as it returns `result`.
    pub(super) fn release_locals(&mut self, result: &Val) {
        let (context, locals) = (self.top().context, self.top().locals.clone());
        let held = locals
            .iter()
            .enumerate()
            .filter_map(|(index, local)| Some((index, local.value?)));
        let held: Vec<_> = held.filter(|(_, value)| value.ty.holds_object()).collect();
        if !held.is_empty() {
            self.root(result);
            self.frame_effect(context);
        }
        for (index, value) in held {
            self.hold((context, index), Some(&value), None);
        }
    }
}
