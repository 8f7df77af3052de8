//! Calls that come to several closures in turn, such as the functions in a list or the methods of R6 objects.
//!
//! There is code for each function. Closures that differ only in their environments are *instances* of one:
//! the variables there, its *members*, are read and written as the fields of any environment are.

use std::rc::Rc;

use native::Type;

use super::{Lift, Lifter, Memory, Note, Val, unsupported};
use crate::feedback::{Callees, have_one_source};
use crate::frames::{Role, Scope};
use crate::library::{subassign, subset};
use crate::links::{Assumption, Function};
use crate::r::{self, Sexp, ffi, kind, layout};
use crate::types::Ty;
use crate::version::Generality;

/// The most variables that an instance's environment may have.
const MOST_MEMBERS: usize = 40;

impl Lifter {
    /// Makes the open call of a value of any type, which is one of the closures that have been seen here.
    pub(super) fn call_each_closure(&mut self, function: Val) -> Lift<Val> {
        let missed = self
            .top()
            .unit
            .callees
            .borrow()
            .get(&self.top().position)
            .cloned();
        let observed = self.frame.closures.get(&function.value()).cloned();
        let seen = || observed.iter().chain(&missed);
        let is_open =
            self.generality() < Generality::Pure && !self.state.is_provisional && self.can_guard();
        if seen().any(|callees| callees.are_many) || !is_open {
            return unsupported();
        }
        let mut closures: Vec<_> = seen().flat_map(Callees::closures).collect();
        let observations = &self.region.unit.family.observations;
        let is_instance = |closure: Sexp| {
            closure.kind() == kind::CLOSURE
                && !closure.is_object()
                && observations.is_instance(closure)
        };
        closures.extend(
            function
                .sample
                .filter(|&sample| is_instance(sample))
                .map(|sample| (sample, true)),
        );
        for (closure, has_siblings) in &mut closures {
            *has_siblings |= is_instance(*closure);
        }
        closures.sort_by_key(|&(_, has_siblings)| !has_siblings);
        for &(closure, has_siblings) in &closures {
            let index = match has_siblings {
                true => self.know_instance(closure)?,
                _ if self
                    .links
                    .functions
                    .iter()
                    .any(|known| known.matches(closure, &self.scopes)) =>
                {
                    continue;
                }
                false => self.know_closure(closure, None)?,
            };
            index.map_or_else(unsupported, Ok)?;
        }
        // A closure has the tag of the first function that it matches, whichever call that is known for.
        let case = |(index, function): (usize, &Function)| {
            let sample = closures
                .iter()
                .find(|sample| have_one_source(sample.0, function.template))?;
            matches!(function.scope, Scope::Real(_))
                .then_some((Ty::Function(index as u16), sample.0))
        };
        let cases: Vec<_> = self
            .links
            .functions
            .iter()
            .enumerate()
            .filter_map(case)
            .collect();
        let types: Vec<_> = cases.iter().map(|case| case.0).collect();
        let call = self.top().call().expect("a call is open").clone();
        self.split_among(&types, function, &mut |lifter, closure| {
            let sample = cases
                .iter()
                .find(|case| case.0 == closure.ty)
                .map(|case| case.1);
            let closure = closure.with_sample(sample);
            lifter
                .top_mut()
                .call_mut()
                .expect("a call is open")
                .function = Some(closure);
            let value = lifter.call_closure(closure)?;
            *lifter.top_mut().call_mut().expect("a call is open") = call.clone();
            Ok(value)
        })
    }

    /// The index of the function that a closure of the user's is an instance of.
    fn know_instance(&mut self, closure: Sexp) -> Lift<Option<u16>> {
        let (family, environment) = (self.region.unit.family, closure.environment());
        let members: Option<Rc<[_]>> = environment
            .variable_names()
            .map(|names| names.take(MOST_MEMBERS + 1).collect());
        let members = members.filter(|members| {
            members.len() <= MOST_MEMBERS && environment.top_level() != environment
        });
        let unit = family
            .is_users(closure)
            .then(|| family.function(closure, "<anonymous>"))
            .transpose()?
            .flatten();
        let (Some(unit), Some(members)) = (unit, members) else {
            return Ok(None);
        };
        // So are the functions that were made beside it.
        let beside =
            members
                .iter()
                .filter_map(|&name| match environment.binding(name)?.content() {
                    r::Content::Value(value) if value.kind() == kind::CLOSURE => Some(value),
                    _ => None,
                });
        for own in beside
            .chain([closure])
            .filter(|own| own.environment() == environment)
        {
            family.observations.note_instance(own);
        }
        let scope = self.know_fixed_scope(environment.parent())?;
        let members = Some(members);
        let is_it = |own: &Function| (own.unit, own.scope, &own.members) == (unit, scope, &members);
        let index = match self.links.functions.iter().position(is_it) {
            Some(index) => index as u16,
            None => {
                self.add_function(unit, scope, members, r::with_body(closure, closure.body())?)?
            }
        };
        let assumption = Assumption::Compiled { function: index };
        let holds = assumption.holds(&self.scopes, &self.links.functions);
        self.assume(assumption);
        Ok(holds.then_some(index))
    }

    /// The variables that lie between the frame of the activation at `depth` and its enclosure.
    pub(super) fn members(&self, depth: usize) -> &[Sexp] {
        match self.state.activations[depth].role {
            Role::Function { function, .. } => self.links.functions[function as usize]
                .members
                .as_deref()
                .unwrap_or_default(),
            _ => &[],
        }
    }

    /// Whether any running function has a member of this name.
    pub(super) fn is_member(&self, name: Sexp) -> bool {
        (0..self.state.activations.len()).any(|depth| self.members(depth).contains(&name))
    }

    pub(super) fn get_member(&mut self, depth: usize, name: Sexp) -> Lift<Val> {
        if self.generality() > Generality::Checked {
            return unsupported();
        }
        let (environment, key) = (
            self.instance(depth)?,
            self.constant_strings(&[name.print_name()])?,
        );
        let value = subset::field(self, environment, key)?;
        self.rule_out_empty_symbol(value)?;
        self.draft.log.push(Note::Has(name, value.ty));
        Ok(value)
    }

    pub(super) fn set_member(&mut self, depth: usize, name: Sexp, value: Val) -> Lift<()> {
        if self.generality() > Generality::Checked {
            return unsupported();
        }
        let (environment, key) = (
            self.instance(depth)?,
            self.constant_strings(&[name.print_name()])?,
        );
        subassign::set_field(self, environment, key, value).map(drop)
    }

    /// The environment of the closure whose activation is at `depth`.
    fn instance(&mut self, depth: usize) -> Lift<Val> {
        let call = depth
            .checked_sub(1)
            .and_then(|caller| self.state.activations[caller].call());
        let closure = call.and_then(|call| {
            call.progress
                .as_ref()
                .map(|progress| progress.function)
                .or(call.function)
        });
        let closure =
            closure.filter(|closure| self.known_object(closure.value()) != Some(ffi::R_NilValue));
        let closure = closure.map_or_else(unsupported, Ok)?;
        let environment = self
            .b
            .load(Type::I64, Memory::HEADERS, closure.value(), layout::TAG);
        let sample = closure
            .sample
            .filter(|sample| sample.kind() == kind::CLOSURE)
            .map(Sexp::environment);
        Ok(Val::new(Ty::Environment, &[environment]).with_sample(sample))
    }
}
