//! Calls that R makes on the code's behalf, and the frames that it has on the way.

use super::calls::Callee;
use super::{Invocation, Lift, Lifter, Stop, Val, mix, unsupported};
use crate::frames::{Argument, Call, Entry, Role, Route, Scope};
use crate::library;
use crate::links::ScopeSource;
use crate::r::{self, Attempt, Sexp, ffi};
use crate::region::RegionKind;
use crate::types::Ty;

impl Lifter {
    /// Has `make` make a call that the current instruction leads to. R makes its own if it takes over, so
    /// an argument must have no effect.
    pub fn implied_call(
        &mut self,
        arguments: Vec<Argument<Val>>,
        make: impl FnOnce(&mut Self) -> Lift<Val>,
    ) -> Lift<Val> {
        self.attempt(|lifter| {
            let call = Call {
                arguments,
                is_implied: true,
                ..Call::new(lifter.top().position, None)
            };
            lifter.top_mut().stack.push(Entry::Call(call));
            let value = make(lifter)?;
            lifter.top_mut().stack.pop();
            Ok(value)
        })
    }

    /// Calls a closure that an argument of the open call is, or stands for.
    pub fn call_by(
        &mut self,
        route: Route,
        function: Val,
        arguments: Vec<Argument<Val>>,
    ) -> Lift<Val> {
        self.implied_call(arguments, |lifter| {
            lifter.take_route(route);
            lifter.call_closure(function)
        })
    }

    /// A closure of the running code's, with these parameters and their defaults. Its body is made from `source`.
    pub fn function_around(
        &mut self,
        source: Sexp,
        parameters: &[(Sexp, Sexp)],
        body: impl FnOnce() -> Attempt<Sexp>,
    ) -> Lift<Val> {
        let code = self
            .top()
            .unit
            .family
            .function_literal(source, parameters, body)?;
        let (scope, context) = (
            self.top().scope,
            mix(mix(self.top().context, self.top().position), usize::MAX / 3),
        );
        self.sealed(|lifter| lifter.evaluate(code, Role::Default, scope, context))
    }

    pub(super) fn call_callee(&mut self, callee: Callee) -> Lift<Val> {
        match callee {
            Callee::Closure(closure) => self.call_closure(closure),
            Callee::Foreign(closure) => self.call_foreign(closure, usize::MAX),
            Callee::Formal(generic) => self.call_formal_generic(generic),
            Callee::Own(function) => {
                let builtin = library::find(function).map_or_else(unsupported, Ok)?;
                let arguments = self.top().call().expect("a call is open").arguments.clone();
                library::invoke(
                    self,
                    Invocation {
                        is_open: true,
                        ..Invocation::closed(builtin, function, arguments)
                    },
                )
            }
            Callee::Several(function) => self.call_each_closure(function),
            Callee::Unknown => unsupported(),
        }
    }

    /// Works out an argument of the open call, around which R would have set up handlers. Whatever
    /// signals a condition leaves for R, which makes the call and then carries on in the argument.
    pub fn argument_under_handlers(&mut self, index: usize) -> Lift<Val> {
        self.take_route(Route::Handlers);
        self.argument(index)
    }

    /// `return()` in such an argument.
    pub(super) fn return_from_argument(&mut self) -> Lift<usize> {
        let activations = &self.state.activations;
        let is_under_handlers = |&depth: &usize| {
            matches!(activations[depth].role, Role::Argument { caller, .. }
                if caller + 1 == depth && activations[caller].call().is_some_and(|call| call.route == Route::Handlers))
        };
        let inner = (0..activations.len())
            .rev()
            .take_while(is_under_handlers)
            .count();
        let kept = activations.len() - inner;
        let is_function = match activations[kept - 1].role {
            Role::Root => self.region.kind == RegionKind::Function,
            Role::Function { .. } => activations[kept - 1].exit_call().is_none(),
            _ => false,
        };
        if inner == 0 || !is_function || self.state.is_sealed {
            return self.leave_frame("it returns from inside an argument".into());
        }
        let (value, state, flows) = (self.pop()?, self.state.clone(), self.flows.split_off(kept));
        self.state.activations.truncate(kept);
        self.push(value);
        let outcome = self.return_value();
        self.state = state;
        self.flows.extend(flows);
        outcome
    }

    /// `on.exit()`, which leaves no trace, since the position in the function says that it has been called.
    pub fn defer_exit_code(&mut self) -> Lift<Val> {
        let top = self.top();
        let is_known = top.unit.exit_call.is_some_and(|own| own.0 == top.position);
        if !is_known || !matches!(top.role, Role::Function { .. }) {
            return unsupported();
        }
        self.set_visible(false);
        Ok(Val::null())
    }

    /// Runs that code, with the function's result on the stack.
    pub(super) fn run_exit_code(&mut self) -> Lift<()> {
        let Some(call) = self.top().exit_call() else {
            return Ok(());
        };
        let visible = self.state.visible;
        let Some(is_visible) = self.b.as_int(visible).map(|flag| flag != 0) else {
            return Err(Stop::NeedsFrame(
                "on.exit() follows a result that may not print".into(),
            ));
        };
        self.implied_call(vec![Argument::of_cell(call.cdr())], |lifter| {
            lifter.take_route(Route::Leaving { is_visible });
            lifter.argument(0)
        })?;
        self.state.visible = visible;
        Ok(())
    }

    /// `Recall()`, of a function that has no effects.
    pub fn recall(&mut self) -> Lift<Val> {
        let function = match self.top().scope {
            Scope::Frame(context) => match self.state.activations[self.depth_of(context)?].role {
                Role::Function { function, .. } => function,
                _ => return unsupported(),
            },
            Scope::Real(_) => self.root_function()?,
        };
        let function = Val::new(Ty::Function(function), &[self.nil()]);
        self.take_route(Route::Sealed);
        self.sealed(|lifter| lifter.call_closure(function))
    }

    /// The closure that the root's environment is the frame of.
    fn root_function(&mut self) -> Lift<u16> {
        let unit = self.region.unit;
        let formals = unit.formals.map_or_else(unsupported, Ok)?;
        let scope = self.know_scope(self.scopes[0].parent(), |_| Ok(ScopeSource::Enclosure))?;
        self.know_function(unit, scope, || {
            r::closure(formals, unit.bytecode, ffi::R_EmptyEnv)
        })
    }

    /// The arguments of the call that made the activation at `depth`.
    pub(super) fn arguments_of(&self, depth: usize) -> Lift<&[Argument<Val>]> {
        let call = depth
            .checked_sub(1)
            .and_then(|caller| self.state.activations[caller].call());
        let call = call.filter(|call| call.progress.is_none());
        call.map_or_else(unsupported, |call| Ok(&call.arguments[..]))
    }

    /// `nargs()`.
    pub fn argument_count(&mut self) -> Lift<Val> {
        let Scope::Frame(context) = self.top().scope else {
            return unsupported();
        };
        let count = self.arguments_of(self.depth_of(context)?)?.len();
        self.known_integer(count as i32)
    }

    fn take_route(&mut self, route: Route) {
        self.top_mut().call_mut().expect("a call is open").route = route;
    }
}
