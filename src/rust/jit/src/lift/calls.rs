//! Calls: finding the function, and lifting one of the user's in place.

use std::rc::Rc;

use gnur::Instr;

use super::ahead::Known;
use super::dots::with_dots;
use super::flow::RETURN;
use super::matching::{Matched, match_arguments};
use super::{Lift, Lifter, Stop, Val, mix, unsupported};
use crate::frames::{Argument, Call, Entry, Role, Scope, Source};
use crate::library::{self, Builtin};
use crate::r::{self, Sexp, kind};
use crate::report::UNCOVERED;
use crate::types::Ty;
use crate::version::Generality;

/// A call of one of the table's functions.
#[derive(Clone)]
pub struct Invocation {
    pub builtin: &'static Builtin,
    pub function: Sexp,
    /// In the order of the call. A value is `None` if it is empty or has not been worked out.
    pub arguments: Vec<Argument<Val>>,
    /// Whether the arguments belong to the call on top of the stack.
    pub is_open: bool,
    /// Whether an argument after the first has left a trace. Given unusual operands, a closure of R's
    /// may skip that argument.
    pub has_late_trace: bool,
    /// Whether `NextMethod()` has led to it, so that it does not dispatch.
    pub is_default: bool,
}

impl Invocation {
    /// One whose arguments all have their values, and are on no stack.
    pub fn closed(
        builtin: &'static Builtin,
        function: Sexp,
        arguments: Vec<Argument<Val>>,
    ) -> Self {
        Self {
            builtin,
            function,
            arguments,
            is_open: false,
            has_late_trace: false,
            is_default: false,
        }
    }
}

/// What a call calls.
pub(super) enum Callee {
    Closure(Val),
    /// A closure of base R or of another package.
    Foreign(Val),
    Own(Sexp),
    /// A value of any type.
    Several(Val),
    /// An S4 generic.
    Formal(Sexp),
    Unknown,
}

impl Callee {
    /// The index of a closure whose code can be lifted.
    pub fn function(&self) -> Option<u16> {
        match *self {
            Self::Closure(Val {
                ty: Ty::Function(index),
                ..
            })
            | Self::Foreign(Val {
                ty: Ty::Function(index),
                ..
            }) => Some(index),
            _ => None,
        }
    }
}

const MAX_INLINING_DEPTH: usize = 40;
/// No call is lifted in place once this many instructions have been.
const INLINING_BUDGET: usize = 30_000;

impl Lifter {
    pub(super) fn open_call(&mut self, function: Option<Val>) {
        let call = Call::new(self.top().position, function);
        self.top_mut().stack.push(Entry::Call(call));
    }

    pub(super) fn add_argument(&mut self, source: Source, value: Option<Val>) -> Lift<()> {
        let call = self
            .top_mut()
            .call_mut()
            .ok_or_else(|| Stop::Refused("it adds to a call from outside the loop".into()))?;
        call.arguments.push(Argument {
            name: Sexp::null(),
            source,
            value,
        });
        Ok(())
    }

    /// Names the latest argument of the open call.
    pub(super) fn name_argument(&mut self, name: Sexp) {
        let call = self.top_mut().call_mut();
        if let Some(argument) = call.and_then(|call| call.arguments.last_mut()) {
            argument.name = name;
        }
    }

    /// Makes the call on top of the stack, and replaces it with its value.
    pub(super) fn make_call(&mut self) -> Lift<()> {
        let Some(call) = self.top().call().cloned() else {
            return Err(Stop::Refused(
                "it makes a call from outside the loop".into(),
            ));
        };
        if self.generality() == Generality::Full {
            return Err(Stop::Unsupported(self.often_unusual()));
        }
        let unit = self.top().unit;
        let callee = match (call.function, unit.at(call.opened)) {
            (Some(function), _) => self.callee_of_value(function)?,
            (_, Instr::GetFun { name }) => self.find_callee(unit.constant(name))?,
            (_, Instr::GetBuiltin { name }) => self.base_function(unit.constant(name))?,
            (_, Instr::CallSpecial { call }) => self.base_function(unit.constant(call).car())?,
            (_, Instr::GetIntlBuiltin { name })
                if library::mirrors_internal(unit.constant(name)) =>
            {
                self.base_function(unit.constant(name))?
            }
            // A symbol has its `.Internal()` routine beside its value.
            (_, Instr::GetIntlBuiltin { name }) => Callee::Own(unit.constant(name).tag()),
            _ => Callee::Unknown,
        };
        let value = match callee {
            _ if call
                .arguments
                .iter()
                .any(|argument| argument.source == Source::Dots) =>
            {
                return Err(Stop::Unsupported(format!(
                    "{} is passed `...`",
                    self.describe()
                )));
            }
            Callee::Own(function) => {
                let is_special = matches!(unit.at(call.opened), Instr::CallSpecial { .. });
                let Some(builtin) = library::find(function) else {
                    return unsupported();
                };
                if builtin.lower.is_none()
                    && let Some(value) = self.compile_in_place_of_r(builtin, function)?
                {
                    self.top_mut().stack.pop();
                    self.push(value);
                    return Ok(());
                }
                let invocation = Invocation {
                    is_open: true,
                    ..Invocation::closed(builtin, function, call.arguments)
                };
                if is_special == (function.kind() == kind::SPECIAL) {
                    library::invoke(self, invocation)?
                } else if !is_special && !builtin.name.ends_with("<-") {
                    // R would work out a special's arguments afresh, so they may have no effects.
                    self.attempt(|l| l.sealed(|l| library::invoke(l, invocation)))?
                } else {
                    return unsupported();
                }
            }
            callee => self.call_callee(callee)?,
        };
        self.top_mut().stack.pop();
        self.push(value);
        Ok(())
    }

    /// A call such as `names(x)` or `names<-`(x, value) on the way to assigning part of `x`. With
    /// frames R does the whole assignment unless there is native code, since R may avoid a copy.
    pub(super) fn call_accessor(&mut self, is_setter: bool) -> Lift<()> {
        let Some(call) = self.top().call().cloned() else {
            return unsupported();
        };
        let (unit, stack) = (self.top().unit, &self.top().stack);
        let ([.., Entry::Value(x), Entry::Value(value), _], Instr::GetFun { name }) =
            (&stack[..], unit.at(call.opened))
        else {
            return unsupported();
        };
        let (x, value, mut arguments) = (*x, *value, call.arguments);
        let function = match self.find_callee(unit.constant(name))? {
            Callee::Own(function) => function,
            callee @ (Callee::Closure(_) | Callee::Formal(_)) if is_setter => {
                return self.call_setter(callee, x, value);
            }
            _ => return unsupported(),
        };
        let builtin = library::find(function)
            .filter(|builtin| !builtin.draws && !arguments.is_empty())
            .filter(|builtin| !self.has_frames() || builtin.lower.is_some());
        let builtin = builtin.map_or_else(unsupported, Ok)?;
        for (index, argument) in arguments.iter_mut().enumerate().skip(1) {
            argument.value = Some(self.sealed(|lifter| lifter.argument(index))?);
        }
        arguments[0].value = Some(x);
        if is_setter {
            arguments.push(Argument {
                name: r::symbol("value")?,
                source: Source::Pushed,
                value: Some(value),
            });
        }
        let result = library::invoke(self, Invocation::closed(builtin, function, arguments))?;
        let kept = self.top().stack.len() - if is_setter { 3 } else { 1 };
        self.top_mut().stack.truncate(kept);
        if !is_setter && matches!(result.ty, Ty::Vector(..)) {
            // It may be an attribute that other objects have too.
            let copy = library::subassign::copy_as(
                self,
                result,
                result.ty.element().expect("it is a vector"),
            )?;
            self.push(copy);
        } else {
            self.push(result);
        }
        Ok(())
    }

    /// The same for one of the user's replacement functions.
    fn call_setter(&mut self, callee: Callee, x: Val, value: Val) -> Lift<()> {
        let name = r::symbol("value")?;
        let arguments = &mut self.top_mut().call_mut().expect("a call is open").arguments;
        if arguments.is_empty()
            || arguments
                .iter()
                .any(|argument| argument.source == Source::Dots)
        {
            return unsupported();
        }
        arguments[0].value = Some(x);
        arguments.push(Argument {
            name,
            source: Source::Assigned,
            value: Some(value),
        });
        let owner = self.draft.owner.take();
        let result = self.call_callee(callee);
        self.draft.owner = owner;
        let result = result?;
        let kept = self.top().stack.len() - 3;
        self.top_mut().stack.truncate(kept);
        self.push(result);
        Ok(())
    }

    /// Works out an argument of the open call. R is given the value if it has to make the call.
    pub fn argument(&mut self, index: usize) -> Lift<Val> {
        let caller = self.state.activations.len() - 1;
        let value = self.evaluate_argument(caller, index)?;
        self.remember_argument(index, Some(value));
        self.draft.failure = None;
        // The promise's last effect may have been its last instruction.
        self.checkpoint()?;
        Ok(value)
    }

    pub fn remember_argument(&mut self, index: usize, value: Option<Val>) {
        let call = self.top_mut().call_mut().expect("a call is open");
        if matches!(
            call.arguments[index].source,
            Source::Promise(_) | Source::Dot(_)
        ) {
            call.arguments[index].value = value;
        }
    }

    /// Matches the open call's arguments to formals with these names.
    pub fn match_call(&mut self, formals: &[&[u8]], arguments: &[Argument<Val>]) -> Lift<Matched> {
        let name_of = |argument: &Argument<Val>| {
            if argument.name.is_null() {
                &[][..]
            } else {
                argument.name.print_name().bytes()
            }
        };
        // R lets a later argument take the place of an empty one that has a name.
        if (arguments.iter()).any(|given| given.source == Source::Missing && !given.name.is_null())
        {
            return unsupported();
        }
        let names: Vec<_> = arguments.iter().map(name_of).collect();
        let Some(mut matched) = match_arguments(formals, &names) else {
            return Err(Stop::Unsupported(format!(
                "the arguments of {} do not match",
                self.describe()
            )));
        };
        if matched.is_partial {
            if r::Setting::PartialArguments.is_on() {
                return unsupported();
            }
            self.assume(crate::links::Assumption::AllowsPartialArguments);
        }
        for supplied in &mut matched.supplied {
            *supplied = supplied.filter(|&index| arguments[index].source != Source::Missing);
        }
        Ok(matched)
    }

    pub(super) fn call_closure(&mut self, closure: Val) -> Lift<Val> {
        let Ty::Function(function) = closure.ty else {
            unreachable!("it is a known closure")
        };
        let unit = self.links.functions[function as usize].unit;
        let call = self.top_mut().call_mut().expect("a call is open");
        // A generic stays in the place of its method.
        call.function.get_or_insert(closure);
        let arguments = call.arguments.clone();
        if let Some(generic) = unit.generic()? {
            return self.call_generic(function, generic, self.real_scope());
        }
        let matched = self.match_call(&unit.formal_names(), &arguments)?;
        let (formals, has_dots) = (matched.supplied.len(), !matched.dots.is_empty());
        let supplied = with_dots(unit, matched, &arguments);
        if let Some(name) = unit.needs_own_context {
            return Err(Stop::Unsupported(format!(
                "{} {UNCOVERED}, as it calls {}()",
                self.describe(),
                name.name()
            )));
        }
        self.saves(150, 150);
        let is_running = |activation: &crate::frames::Activation<Val>| activation.unit == unit;
        let outcome = if self.is_recursive(unit, is_running) {
            // A procedure cannot see the names in its `...`.
            self.call_procedure(
                function,
                &supplied[..if has_dots { formals } else { supplied.len() }],
            )
        } else {
            self.call_in_place(function, supplied)
        };
        outcome.map_err(|stop| match stop {
            Stop::NeedsFrame(reason) if self.flows.len() > 1 && !reason.starts_with("in ") => {
                Stop::NeedsFrame(format!("in {}, {reason}", crate::report::called(unit)))
            }
            stop => stop,
        })
    }

    /// Whether the function is running, and has not just been left to work out an argument.
    pub(super) fn is_recursive(
        &self,
        unit: &crate::code::Unit,
        is_running: impl Fn(&crate::frames::Activation<Val>) -> bool,
    ) -> bool {
        let mut depth = self.state.activations.len();
        while depth > 0 {
            let activation = &self.state.activations[depth - 1];
            depth = match activation.role {
                Role::Argument { caller, .. } => caller + 1,
                _ if is_running(activation) => return true,
                _ => depth - 1,
            };
        }
        self.plan
            .procedures
            .iter()
            .any(|procedure| self.links.functions[procedure.function as usize].unit == unit)
            && self.frame.procedure.is_some()
    }

    fn call_in_place(&mut self, function: u16, supplied: Vec<Option<usize>>) -> Lift<Val> {
        let formals = self.links.functions[function as usize].unit.formals;
        let known = self.known_arguments(formals.unwrap_or_else(Sexp::null), &supplied)?;
        let given: Vec<_> = known.iter().map(Known::given).collect();
        let log = self.draft.log.len();
        let outcome = self.inline(function, supplied.into(), &given);
        self.check_known(&known, log);
        outcome
    }

    /// Lifts a function's body in place. `given` has the formal, the value and the status of each
    /// argument whose value is known already.
    pub(super) fn inline(
        &mut self,
        function: u16,
        supplied: Rc<[Option<usize>]>,
        given: &[(usize, Val, i64)],
    ) -> Lift<Val> {
        if self.state.activations.len() > MAX_INLINING_DEPTH
            || self.draft.instructions > INLINING_BUDGET
        {
            return Err(Stop::NeedsFrame(
                "it is too large to compile in place".into(),
            ));
        }
        let context = mix(
            mix(self.top().context, self.top().position),
            usize::MAX - function as usize - 1,
        );
        self.activate_function(function, supplied, context);
        if self.draft.is_foreign && !self.is_foreign() {
            self.draft.log.push(super::Note::CallsBack);
        }
        let depth = self.state.activations.len() - 1;
        for &(index, value, status) in given {
            self.set_local(depth, index, value, status)?;
        }
        self.run_activation()
    }

    pub(super) fn activate_function(
        &mut self,
        function: u16,
        supplied: Rc<[Option<usize>]>,
        context: u64,
    ) {
        let unit = self.links.functions[function as usize].unit;
        self.activate(
            unit,
            Role::Function { function, supplied },
            Scope::Frame(context),
            context,
        );
        self.top_mut().locals = vec![self.empty_local(); unit.locals.len()];
    }

    /// Lifts the activation on top to its end, and removes it.
    pub(super) fn run_activation(&mut self) -> Lift<Val> {
        let (unit, context, log) = (self.top().unit, self.top().context, self.draft.log.len());
        if unit.formals.is_some() {
            self.count_pass(&unit.regions()[0]);
        }
        self.walk(0..unit.length(), true)?;
        let returns = self.take_edges(RETURN);
        for edge in std::mem::take(&mut self.flow().edges) {
            let target = edge.target;
            self.follow(edge);
            self.leave_stray(target)?;
        }
        if returns.is_empty() {
            self.flows.pop();
            return Err(Stop::Ended);
        }
        self.merge(returns)?;
        let value = self.pop()?;
        if matches!(value.ty, Ty::Function(index) if self.links.functions[index as usize].scope == Scope::Frame(context))
        {
            self.check_portable(&value)?;
        }
        if unit.formals.is_some() {
            self.note_return();
            self.note_extras_used();
            self.release_locals(&value);
            self.note_coverage(&unit.regions()[0], log);
        }
        self.state.activations.pop();
        self.flows.pop();
        Ok(value)
    }

    pub(super) fn return_value<T>(&mut self) -> Lift<T> {
        let value = self.pop()?;
        let own = usize::from(
            self.flows.len() == 1 && self.frame.procedure.is_none() && self.region.is_for_loop(),
        );
        for entry in self.top_mut().stack.split_off(own) {
            if matches!(entry, Entry::For { sequence, .. } if sequence.ty.holds_object()) {
                self.root(&value);
            }
            self.release_sequence(&entry);
        }
        self.push(value);
        self.jump(RETURN)
    }
}
