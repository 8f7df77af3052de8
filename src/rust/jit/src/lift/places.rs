//! Finding which variable a name stands for.

use diagnostic::limits;
use smallvec::SmallVec;

use super::dispatch::is_dispatch_variable;
use super::{Lift, Lifter, Note, Stop, unsupported};
use crate::frames::{Role, Scope};
use crate::links::{Search, Variable};
use crate::r::{self, Sexp, ffi};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// By the index of the activation and of the variable.
    Local(usize, usize),
    /// By the index of the activation whose closure's own environment has it, and its name.
    Member(usize, Sexp),
    Real(usize),
}

impl Lifter {
    /// With `is_own`, the variable is the current function's whether or not it has a value yet.
    pub(super) fn place(&mut self, name: Sexp, is_outer: bool, is_own: bool) -> Lift<Place> {
        if name == ffi::R_SeedsSymbol || name == ffi::R_DotsSymbol {
            return unsupported();
        }
        if is_outer || (is_own && !matches!(self.top().role, Role::Root | Role::Function { .. })) {
            self.draft.log.push(Note::Rebinds(name));
        }
        self.place_from(self.top().scope, name, is_outer, is_own)
    }

    pub(super) fn place_from(
        &mut self,
        mut scope: Scope,
        name: Sexp,
        mut is_outer: bool,
        is_own: bool,
    ) -> Lift<Place> {
        while let Scope::Frame(context) = scope {
            if is_dispatch_variable(name) {
                return unsupported();
            }
            let depth = self.depth_of(context)?;
            let activation = &self.state.activations[depth];
            let index = activation.unit.local(name);
            match index.filter(|_| !std::mem::take(&mut is_outer)) {
                Some(index)
                    if is_own
                        || activation.locals[index].value.is_some()
                        || self.is_formal(depth, index) =>
                {
                    return Ok(Place::Local(depth, index));
                }
                _ if is_own => return unsupported(),
                _ if self.members(depth).contains(&name) => return Ok(Place::Member(depth, name)),
                _ => (scope, is_outer) = (self.enclosure(depth), false),
            }
        }
        let Scope::Real(scope) = scope else {
            unreachable!("the loop has left the frames")
        };
        self.link(name, Search { scope, is_outer }).map(Place::Real)
    }

    /// The index of the activation that a frame belongs to.
    pub(super) fn depth_of(&self, context: u64) -> Lift<usize> {
        let depth = self
            .state
            .activations
            .iter()
            .position(|activation| activation.context == context);
        depth.ok_or_else(|| Stop::NeedsFrame("a function that it makes outlives it".into()))
    }

    pub(super) fn enclosure(&self, depth: usize) -> Scope {
        match self.state.activations[depth].role {
            Role::Function { function, .. } => self.links.functions[function as usize].scope,
            _ => Scope::Real(0),
        }
    }

    /// The nearest environment around the current code that exists.
    pub(super) fn real_scope(&self) -> u16 {
        let mut scope = self.top().scope;
        loop {
            match scope {
                Scope::Real(index) => return index,
                Scope::Frame(context) => {
                    scope = self
                        .depth_of(context)
                        .map_or(Scope::Real(0), |depth| self.enclosure(depth))
                }
            }
        }
    }

    fn link(&mut self, name: Sexp, search: Search) -> Lift<usize> {
        let root = self
            .region
            .unit
            .locals
            .contains(&name)
            .then_some(self.scopes[0]);
        let owner = search.owner(name, &self.scopes, root);
        let count = self.links.variables.len();
        let index = *self.plan.variables.entry((name, owner)).or_insert(count);
        if index == count {
            limits::JIT_VARIABLES
                .check(count + 1)
                .map_err(|_| Stop::Refused("it has too many variables".into()))?;
            self.plan.owners.push((owner, search));
            let is_local = root.is_some() && owner == root;
            let is_formal = self.region.unit.has_formal(name);
            let binding = owner.and_then(|owner| owner.variable(name));
            self.links.variables.push(Variable {
                is_foreseen: false,
                is_tagged: is_local && !is_formal && binding.is_some_and(r::Binding::is_ordinary),
                name,
                searches: SmallVec::new(),
                is_local,
                reads_through: false,
                is_written: false,
                is_updated: false,
                has_namesake: false,
                on_entry: None,
            });
            self.links.variables[index].is_foreseen = self.can_foresee(index);
        }
        self.draft.log.push(Note::Reaches(index, search));
        Ok(index)
    }

    pub(super) fn binding_now(&self, index: usize) -> Option<r::Binding> {
        self.plan.owners[index]
            .0?
            .variable(self.links.variables[index].name)
    }
}
