//! Closures that C code may call. For the length of that call, their bodies lead back into the VM.

use super::code::Code;
use super::contexts::Context;
use smallvec::SmallVec;

use super::frame::{Argument, Arguments};
use super::heap::keep;
use super::lookup::value_of;
use super::value::Value;
use super::{Vm, world};
use crate::family::Family;
use crate::handle::{handle_in, has_hooks};
use crate::r::{self, Attempt, Protected, Sexp, ffi, kind};

/// How many variables of an environment are looked at.
const MOST_VARIABLES: usize = 24;
/// And how many parts of an expression.
const MOST_PARTS: usize = 64;

/// R runs this many in the time that entering takes, even on values that have names.
const FEW_INSTRUCTIONS: usize = 12;

/// How many of a lent closure's calls are timed.
const TRIALS: u8 = 6;

/// A closure that has an entry in place of its body.
pub struct Loan {
    closure: Sexp,
    body: Sexp,
    pub trials_left: u8,
    pub quick_calls: u8,
    /// For a closure that the lender's own stack does not hold.
    _hold: Option<Protected>,
}

impl Loan {
    pub fn end(&self) {
        self.closure.set_cdr(self.body);
    }
}

/// The body with which a function that R is about to call for native code enters the VM.
pub fn entry_of(function: Sexp, family: &'static Family, name: Sexp) -> Attempt<Option<Sexp>> {
    if function.kind() != kind::CLOSURE || handle_in(function.body()).is_some() {
        return Ok(None);
    }
    let _scope = super::heap::Scope::new();
    if !family.is_users(function) {
        return callback_entry(function);
    }
    let name = if name.is_null() {
        "<anonymous>".into()
    } else {
        name.name()
    };
    family
        .function(function, &name)?
        .map(crate::code::entry)
        .transpose()
}

/// The closure of the innermost call, if this is its environment.
pub fn function_running_in(environment: Sexp) -> Option<Sexp> {
    Context::of_call(environment).map(|context| context.parts()[1])
}

/// `None` if the closure has an entry already, or is better off without.
fn callback_entry(closure: Sexp) -> Attempt<Option<Sexp>> {
    if handle_in(closure.body()).is_some() {
        return Ok(None);
    }
    let Some(code) = world().cache.of_closure(closure)? else {
        return Ok(None);
    };
    if code.callback.get().is_none() {
        let entry = (code.ir.ops.len() > FEW_INSTRUCTIONS || !super::is_trivial(code.source))
            .then(|| crate::code::entry_without_unit(code.source, Some(code.formals)));
        _ = code
            .callback
            .set(entry.map(|entry| code.keeper.keep(*entry?)).transpose()?);
        world().heap.notice_collection()?;
    }
    Ok(code.callback.get().copied().flatten())
}

/// The first names in an expression that are not base R's.
pub fn names_in(expression: Sexp) -> SmallVec<[Sexp; 8]> {
    let (mut waiting, mut names): (SmallVec<[_; 16]>, SmallVec<_>) =
        (smallvec::smallvec![expression], SmallVec::new());
    for _ in 0..MOST_PARTS {
        match waiting.pop() {
            Some(call) if call.kind() == kind::CALL => {
                waiting.extend(call.cells().take(MOST_PARTS).map(Sexp::car))
            }
            Some(name)
                if name.kind() == kind::SYMBOL
                    && name.cdr() == ffi::R_UnboundValue
                    && name != ffi::R_MissingArg =>
            {
                names.push(name)
            }
            Some(_) => {}
            None => break,
        }
    }
    names
}

impl Vm {
    /// R is about to force these promises. Those that make calls get entries as their code, and the
    /// user's functions that any of them names are lent.
    pub(super) fn lend_arguments(&mut self, arguments: Arguments) -> Attempt<()> {
        for argument in arguments.iter().map(Argument::original) {
            let (Some(promise), false) = (
                argument.promise.get().as_object(),
                argument.forced().is_value(),
            ) else {
                self.lend_closures([argument.forced()].into_iter())?;
                continue;
            };
            let (code, environment) = (promise.body(), promise.environment());
            promise.set_cdr(self.lend_promise(code, environment)?);
            self.lend_by_name(&names_in(code.expression()), environment)?;
        }
        Ok(())
    }

    /// The code for a promise that R will force.
    pub(super) fn lend_promise(&mut self, code: Sexp, environment: Sexp) -> Attempt<Sexp> {
        let lending = self.lend_literal(code, environment)?;
        lending.map_or_else(|| self.entry_of_promise(code, environment), Ok)
    }

    /// Making a closure has no effect, so one that an argument spells out is made now, and lent. Gives
    /// code for the promise, which stays unforced.
    fn lend_literal(&mut self, code: Sexp, environment: Sexp) -> Attempt<Option<Sexp>> {
        let expression = code.expression();
        let is_literal = code.kind() == kind::BYTECODE
            && expression.kind() == kind::CALL
            && expression.car().kind() == kind::SYMBOL
            && expression.car().print_name().bytes() == b"function"
            && super::decode(code)
                .is_some_and(|code| code.instructions()[0].1.op() == gnur::Op::MakeClosure);
        let is_users = |family: &Family| family.is_at_home(environment);
        if !is_literal || !self.frame.family.is_some_and(is_users) {
            return Ok(None);
        }
        let (heap, lent) = (&world().heap, self.lent.len());
        let closure = heap.adopt(r::eval(code, environment))?;
        self.lend_closures([Value::object(closure)].into_iter())?;
        (self.lent.len() > lent)
            .then(|| world().snippets.giving(closure, expression))
            .transpose()
    }

    /// The user's own code enters the VM if it loops or calls. Any other stays as it is.
    pub(super) fn entry_of_promise(&self, code: Sexp, environment: Sexp) -> Attempt<Sexp> {
        let Some(family) = self
            .frame
            .family
            .filter(|family| family.is_at_home(environment) && !has_hooks(code))
        else {
            return Ok(code);
        };
        let name = family.root().map(|root| root.name.borrow().clone());
        let unit = family
            .code(code, &name.unwrap_or_default())?
            .filter(|unit| unit.is_worth_entering());
        world()
            .heap
            .adopt(unit.map_or(Ok(code), crate::code::entry))
    }

    /// Lends the functions that have these names, as far out as the top level.
    pub(super) fn lend_by_name(&mut self, names: &[Sexp], environment: Sexp) -> Attempt<()> {
        let top_level = environment.top_level();
        let inner = || {
            environment
                .ancestors()
                .take_while(|&inner| inner != top_level)
                .chain([top_level])
        };
        let values = names
            .iter()
            .filter_map(|&name| inner().find_map(|inner| inner.binding(name)))
            .map(|binding| value_of(binding.cell()));
        self.lend_closures(values.filter(|value| value.is_value() && value.kind() == kind::CLOSURE))
    }

    /// A generic of S7 has C code call one of the methods in its table, which has a level for each argument.
    pub(super) fn lend_s7_methods(&mut self) -> Attempt<()> {
        let generic = self.frame.has_closure().then(|| self.frame.function());
        let Some(generic) =
            generic.filter(|generic| generic.is_object() && generic.has_class("S7_generic"))
        else {
            return Ok(());
        };
        let mut entries: SmallVec<[_; 8]> =
            smallvec::smallvec![generic.attribute(world().symbols.methods)];
        for index in 0..MOST_VARIABLES {
            let table = entries
                .get(index)
                .filter(|entry| entry.kind() == kind::ENVIRONMENT);
            let chains = table
                .map(|table| table.tag())
                .filter(|chains| chains.kind() == kind::LIST);
            let cells = chains
                .map_or(&[][..], Sexp::items)
                .iter()
                .flat_map(|chain| chain.cells());
            entries.extend(cells.filter_map(|cell| value_of(cell).as_object()));
        }
        let methods = entries
            .into_iter()
            .filter(|entry| entry.kind() == kind::CLOSURE);
        self.lend_closures(methods.map(Value::object))
    }

    /// Lends the closures among these values, and among the variables of those that are frames.
    pub(super) fn lend_closures(&mut self, values: impl Iterator<Item = Value>) -> Attempt<()> {
        let mut closures: SmallVec<[Sexp; 4]> = SmallVec::new();
        for object in values.filter_map(Value::as_object) {
            match object.kind() {
                kind::CLOSURE => closures.push(object),
                kind::ENVIRONMENT if object.tag().is_null() => {
                    let variables = object.car().cells().take(MOST_VARIABLES).map(value_of);
                    closures.extend(variables.filter_map(|value| value.of_kind(kind::CLOSURE)));
                }
                _ => {}
            }
        }
        for closure in closures.into_iter().take(MOST_VARIABLES).map(keep) {
            let rests = |code: &Code| {
                code.loans_to_skip
                    .replace(code.loans_to_skip.get().saturating_sub(1))
                    > 0
            };
            if !world().cache.known(closure).is_some_and(rests)
                && let Some(entry) = callback_entry(closure)?
            {
                let is_timed = !self.frame.family.is_some_and(Family::ignores_cost);
                self.lent.push(Loan {
                    closure,
                    body: keep(closure.body()),
                    trials_left: if is_timed { TRIALS } else { 0 },
                    quick_calls: 0,
                    _hold: None,
                });
                closure.set_cdr(entry);
            }
        }
        Ok(())
    }

    /// Nothing has been collected since the request that they were lent for.
    #[inline]
    pub(super) fn take_back_closures(&mut self) {
        while let Some(loan) = self.lent.pop() {
            loan.end();
        }
    }

    /// Its place among the loans.
    pub(super) fn loan_of(&self, closure: Sexp) -> Option<usize> {
        self.lent.iter().position(|loan| loan.closure == closure)
    }

    /// A package often gives its C code a closure of its own, which calls the user's. If such a one runs in this
    /// environment, its later calls go through the VM as a whole.
    pub(super) fn lend_wrapper(&mut self, environment: Sexp) -> Attempt<()> {
        let is_wrapper =
            |closure: &Sexp| closure.environment() != closure.environment().top_level();
        let _scope = super::heap::Scope::new();
        if let Some(closure) = Context::closure_in(environment).filter(is_wrapper)
            && self.lent.len() < MOST_VARIABLES
            && let Some(entry) = callback_entry(closure)?
        {
            self.lent.push(Loan {
                closure,
                // The entry holds it.
                body: closure.body(),
                trials_left: 0,
                quick_calls: 0,
                _hold: Some(Protected::new(closure)),
            });
            closure.set_cdr(entry);
        }
        Ok(())
    }
}
