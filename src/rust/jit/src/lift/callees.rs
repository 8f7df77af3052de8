//! Finding what a call calls, and what the code then assumes.

use std::rc::Rc;

use super::calls::Callee;
use super::places::Place;
use super::{Lift, Lifter, Note, Stop, Val, foreign, unsupported};
use crate::code::entry;
use crate::frames::{Role, Scope};
use crate::library::{self};
use crate::links::{Assumption, Function, ScopeSource, methods_named};
use crate::r::{self, Content, Sexp, ffi, kind, layout};
use crate::types::Ty;
use crate::version::Generality;
use crate::vm;
use gnur::Instr;
use native::Condition;

impl Lifter {
    pub(super) fn base_function(&mut self, name: Sexp) -> Lift<Callee> {
        let content = self.lazily_loaded(ffi::R_BaseEnv.binding(name).map(r::Binding::content))?;
        Ok(match content {
            Some(Content::Value(function)) if !function.has(layout::TRACE) => Callee::Own(function),
            _ => Callee::Unknown,
        })
    }

    pub(super) fn callee_of_value(&mut self, value: Val) -> Lift<Callee> {
        match (value.ty, value.sample) {
            (Ty::Function(index), _) => Ok(match self.links.functions[index as usize].scope {
                Scope::Real(scope)
                    if !self
                        .region
                        .unit
                        .family
                        .is_at_home(self.scopes[scope as usize]) =>
                {
                    Callee::Foreign(value)
                }
                _ => Callee::Closure(value),
            }),
            (Ty::Any, _) => Ok(Callee::Several(value)),
            (Ty::Other, Some(function))
                if value.is_constant && library::find(function).is_some() =>
            {
                Ok(Callee::Own(function))
            }
            (Ty::Other, Some(function))
                if library::find(function).is_some() && self.generality() < Generality::Pure =>
            {
                let is_same = self.is(value.value(), Condition::Eq, function.word() as i64);
                self.guard(is_same)?;
                Ok(Callee::Own(function))
            }
            (Ty::Other, Some(function))
                if value.is_constant && function.kind() == kind::CLOSURE =>
            {
                self.callee_of_closure(function, "<anonymous>", None)
            }
            _ => Ok(Callee::Unknown),
        }
    }

    /// The function of R's own that `match.fun()` makes of a value.
    pub fn own_function(&mut self, given: Val) -> Lift<Sexp> {
        let name = given.constant_string().filter(|name| name.is_ascii());
        let callee = match name.filter(|name| (1..100).contains(&name.length())) {
            Some(name) => self.find_callee(r::symbol(&String::from_utf8_lossy(name.bytes()))?)?,
            None => self.callee_of_value(given)?,
        };
        match callee {
            Callee::Own(function) => Ok(function),
            _ => unsupported(),
        }
    }

    /// Searches as R does for a function, passing over variables that hold something else.
    pub(super) fn find_callee(&mut self, name: Sexp) -> Lift<Callee> {
        let mut scope = self.top().scope;
        while let Scope::Frame(context) = scope {
            let depth = self.depth_of(context)?;
            let activation = &self.state.activations[depth];
            if let Some(index) = activation.unit.local(name)
                && (activation.locals[index].value.is_some() || self.is_formal(depth, index))
            {
                let is_data = |value: &Val| !value.ty.may_be_function();
                // R forces an argument to see whether it is a function.
                let known = activation.locals[index].value;
                if self.is_formal(depth, index) || !known.is_some_and(|value| is_data(&value)) {
                    let value = self.sealed(|lifter| lifter.get_local(depth, index))?;
                    self.draft.log.push(Note::Has(name, value.ty));
                    if !is_data(&value) {
                        return self.callee_of_value(value);
                    }
                }
            }
            if self.members(depth).contains(&name) {
                let value = self.get_member(depth, name)?;
                if value.ty.may_be_function() {
                    return self.callee_of_value(value);
                }
            }
            scope = self.enclosure(depth);
        }
        let scope = self.real_scope();
        let found = r::find_function(name, self.scopes[scope as usize]);
        let content = self.lazily_loaded(found.map(r::Binding::content))?;
        let is_roots = self.region.unit.locals.contains(&name)
            && (!matches!(content, Some(Content::Value(_))) || self.has_assigned_closure(name));
        if is_roots
            || self.plan.volatile.contains(&name)
            || matches!(content, Some(Content::Unforced(_)))
        {
            if !matches!(self.place(name, false, false)?, Place::Real(_)) {
                return Ok(Callee::Unknown);
            }
            let (_, value) = self.sealed(|lifter| lifter.get_variable(name, false))?;
            return self.callee_of_value(value);
        }
        let Some(Content::Value(function)) = content else {
            return Ok(Callee::Unknown);
        };
        if library::find(function).is_some() && !function.has(layout::DEBUG | layout::TRACE) {
            self.assume(Assumption::Finds {
                scope,
                name,
                function,
            });
            return Ok(Callee::Own(function));
        }
        if vm::is_plain_generic(function)
            && !function.has(layout::DEBUG | layout::DEBUG_ONCE | layout::TRACE)
        {
            let function = self.region.unit.family.keep(function)?;
            self.assume(Assumption::Finds {
                scope,
                name,
                function,
            });
            return Ok(Callee::Formal(function));
        }
        let callee = match function.is_object() {
            true => Callee::Unknown,
            false => self.callee_of_closure(function, &name.name(), Some((scope, name)))?,
        };
        if let Some(function) = callee.function() {
            self.assume(Assumption::FindsClosure {
                scope,
                name,
                function,
            });
        }
        Ok(callee)
    }

    /// A closure of anybody's, as what a call calls. The caller sees to it that the call finds it.
    pub(super) fn callee_of_closure(
        &mut self,
        closure: Sexp,
        name: &str,
        found_by: Option<(u16, Sexp)>,
    ) -> Lift<Callee> {
        let is_users = self.region.unit.family.is_users(closure);
        let known = match is_users {
            true => self.know_any_closure(closure, name, found_by)?,
            false => self.know_foreign_closure(closure, name, found_by)?,
        };
        let sample = (!is_users).then_some(closure);
        let value =
            known.map(|index| Val::new(Ty::Function(index), &[self.nil()]).with_sample(sample));
        Ok(value.map_or(
            Callee::Unknown,
            if is_users {
                Callee::Closure
            } else {
                Callee::Foreign
            },
        ))
    }

    /// Whether a search for this name might find a variable that the code itself assigns.
    pub fn may_hide(&self, name: Sexp) -> bool {
        let mut frameless = self
            .state
            .activations
            .iter()
            .filter(|activation| matches!(activation.role, Role::Function { .. }));
        self.plan.volatile.contains(&name)
            || self.is_member(name)
            || frameless.any(|activation| activation.unit.local(name).is_some())
    }

    /// Whether the code so far makes a function of this name, which hides any that is found now.
    fn has_assigned_closure(&self, name: Sexp) -> bool {
        self.draft.log.iter().any(|note| {
            matches!(*note, Note::Writes(index, Ty::Function(_))
                if self.links.variables[index].name == name)
        })
    }

    pub fn assume(&mut self, assumption: Assumption) {
        self.draft.log.push(Note::Assumes(assumption));
    }

    /// Whether a call here finds the base package's function, past any variables of its name.
    pub fn finds_base(&mut self, name: Sexp) -> Lift<bool> {
        Ok(matches!(self.find_callee(name)?, Callee::Own(function) if function == name.cdr()))
    }

    /// Whether `name` finds the base package's function, which the code then relies on.
    pub fn assume_base(&mut self, name: Sexp) -> Lift<bool> {
        self.assume_base_in(self.real_scope(), name)
    }

    pub(super) fn assume_base_in(&mut self, scope: u16, name: Sexp) -> Lift<bool> {
        let Callee::Own(function) = self.base_function(name)? else {
            return Ok(false);
        };
        let assumption = Assumption::Finds {
            scope,
            name,
            function,
        };
        let holds = assumption.holds(&self.scopes, &[])
            && !self.plan.volatile.contains(&name)
            && !self.is_member(name);
        if holds {
            self.assume(assumption);
        }
        Ok(holds)
    }

    /// Declines unless dispatch finds no method for these classes, or only that of R's own.
    pub fn assume_own_methods(&mut self, generic: &str, classes: &[&str]) -> Lift<()> {
        let mut names = classes.iter().map(|class| format!("{generic}.{class}"));
        names.try_for_each(|name| self.assume_own_method(r::symbol(&name)?))
    }

    pub(super) fn assume_own_method(&mut self, name: Sexp) -> Lift<()> {
        let scope = self.real_scope();
        let visible = r::find_function(name, self.scopes[scope as usize]);
        self.lazily_loaded(visible.map(r::Binding::content))?;
        methods_named(name, self.scopes[scope as usize]).try_for_each(fetch_own_method)?;
        let assumption = Assumption::Method { scope, name };
        if self.may_hide(name) || !assumption.holds(&self.scopes, &[]) {
            return Err(self.calls_method(name));
        }
        self.assume(assumption);
        Ok(())
    }

    /// The index of one of the user's closures, or of one that a function such as `approxfun()` has made. If a
    /// name finds it, so its environment is found.
    pub(super) fn know_closure(
        &mut self,
        closure: Sexp,
        found_by: Option<(u16, Sexp)>,
    ) -> Lift<Option<u16>> {
        let name = found_by.map_or("<anonymous>".into(), |(_, name)| name.name());
        let is_made = |home: Sexp| home != home.top_level();
        if self.region.unit.family.is_users(closure) {
            self.know_any_closure(closure, &name, found_by)
        } else if closure.kind() == kind::CLOSURE && is_made(closure.environment()) {
            self.know_foreign_closure(closure, &name, found_by)
        } else {
            Ok(None)
        }
    }

    /// The same for a short one of anybody's, which R has compiled.
    pub(super) fn know_foreign_closure(
        &mut self,
        closure: Sexp,
        name: &str,
        found_by: Option<(u16, Sexp)>,
    ) -> Lift<Option<u16>> {
        let is_compiled =
            closure.kind() == kind::CLOSURE && closure.body().kind() == kind::BYTECODE;
        // An instruction takes about two words, each of which R stores as two integers.
        if !is_compiled || closure.body().car().length() > 4 * foreign::LONGEST {
            return Ok(None);
        }
        self.know_any_closure(closure, name, found_by)
    }

    fn know_any_closure(
        &mut self,
        closure: Sexp,
        name: &str,
        found_by: Option<(u16, Sexp)>,
    ) -> Lift<Option<u16>> {
        let family = self.region.unit.family;
        let Some(unit) = family.function(closure, name)? else {
            return Ok(None);
        };
        let environment = closure.environment();
        let scope = self.know_scope(environment, |lifter| {
            let by_name = found_by.map(|(scope, name)| ScopeSource::OfFunction { scope, name });
            let finds_it = |source: &ScopeSource| {
                environment.top_level() != environment
                    && source.find(environment, &lifter.scopes) == environment
            };
            Ok(match by_name.or(lifter.method_here()).filter(finds_it) {
                Some(source) => source,
                None => ScopeSource::Fixed(family.remember(closure)?),
            })
        })?;
        self.know_function(unit, scope, || r::with_body(closure, closure.body()))
            .map(Some)
    }

    /// The scope of an environment. If it is new, `source` says how it is found.
    pub(super) fn know_scope(
        &mut self,
        environment: Sexp,
        source: impl FnOnce(&Self) -> Lift<ScopeSource>,
    ) -> Lift<Scope> {
        let known = self.scopes.iter().position(|&known| known == environment);
        if known.is_none() {
            let source = source(self)?;
            self.links.scopes.push(source);
            self.scopes.push(environment);
        }
        Ok(Scope::Real(known.unwrap_or(self.scopes.len() - 1) as u16))
    }

    /// The same for one that is this very environment at every run.
    pub(super) fn know_fixed_scope(&mut self, environment: Sexp) -> Lift<Scope> {
        let family = self.region.unit.family;
        self.know_scope(environment, |_| {
            let weak = r::Weak::new(environment, Sexp::null(), |weak| family.keep(weak))?;
            Ok(ScopeSource::Fixed(weak))
        })
    }

    /// The way to a method's environment, if the current instruction is the `$` of `object$method`.
    fn method_here(&self) -> Option<ScopeSource> {
        let (unit, position) = (self.top().unit, self.top().position);
        match (unit.at(position.checked_sub(1)?), unit.at(position)) {
            (Instr::GetVar { name }, Instr::Dollar { name: field, .. }) => {
                Some(ScopeSource::OfMethod {
                    scope: self.real_scope(),
                    name: unit.constant(name),
                    field: unit.constant(field),
                })
            }
            _ => None,
        }
    }

    pub(super) fn know_function(
        &mut self,
        unit: &'static crate::code::Unit,
        scope: Scope,
        make: impl FnOnce() -> r::Attempt<Sexp>,
    ) -> Lift<u16> {
        let is_it =
            |own: &Function| own.unit == unit && own.scope == scope && own.members.is_none();
        match self.links.functions.iter().position(is_it) {
            Some(index) => Ok(index as u16),
            None => self.add_function(unit, scope, None, make()?),
        }
    }

    pub(super) fn add_function(
        &mut self,
        unit: &'static crate::code::Unit,
        scope: Scope,
        members: Option<Rc<[Sexp]>>,
        template: Sexp,
    ) -> Lift<u16> {
        let index = u16::try_from(self.links.functions.len())
            .map_err(|_| Stop::Refused("it is too large".into()))?;
        unit.family.keep(template)?.set_tag(ffi::R_EmptyEnv);
        self.links.functions.push(Function {
            unit,
            scope,
            members,
            template,
        });
        Ok(index)
    }

    /// A closure is made only if R gets to see it.
    pub(super) fn make_closure(&mut self) -> Lift<Val> {
        let (unit, position, scope) = (self.top().unit, self.top().position, self.top().scope);
        let Some((parts, inner)) = unit.family.closure_at(unit, position)? else {
            return unsupported();
        };
        let index = self.know_function(inner, scope, || {
            let closure = unit.family.keep(r::closure(
                parts.items()[0],
                entry(inner)?,
                ffi::R_EmptyEnv,
            )?)?;
            if let Some(&reference) = parts
                .items()
                .get(2)
                .filter(|reference| !reference.is_null())
            {
                r::set_attribute(closure, ffi::R_SrcrefSymbol, reference)?;
            }
            Ok(closure)
        })?;
        Ok(Val::new(Ty::Function(index), &[self.nil()]))
    }
}

/// R registers each of its own methods as a promise to `get()` it from its `home`.
fn fetch_own_method(method: r::Binding) -> Lift<()> {
    if let Content::Unforced(promise) = method.content()
        && let code = promise.body().expression()
        && code.kind() == kind::CALL
        && code.car() == r::symbol("get")?
        && let Some(home) = promise.environment().binding(r::symbol("home")?)
        && let Content::Value(home) = home.content()
        && (home == ffi::R_BaseEnv || r::session().homes().contains(&home))
    {
        r::eval(promise, ffi::R_BaseEnv)?;
    }
    Ok(())
}
