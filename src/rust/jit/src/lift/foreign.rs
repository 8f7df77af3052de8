//! Lifting the closures of base R and of other packages in place, as the user's are.
//!
//! Most of them do something that needs a frame, and finding that out by an exit would cost a compilation
//! for each. So every branch that the arguments' types leave open is taken to run, but for errors and
//! warnings, and the call as a whole is declined if any of those needs a frame.

use super::{Lift, Lifter, Note, Stop, Val, unsupported};
use crate::library::Builtin;
use crate::r::{Sexp, kind};
use crate::types::Ty;
use crate::version::Generality;
use crate::vm::computing::has_shortcut;

/// A closure with more instructions is not tried.
pub(super) const LONGEST: usize = 400;
/// Having R call a closure takes about as long as having it run this many primitives.
const CALLS_PER_CLOSURE: usize = 6;

impl Lifter {
    /// Whether the code at hand is that of such a closure, and not the user's that it has come to.
    pub(super) fn is_foreign(&self) -> bool {
        let scope = self.scopes[self.real_scope() as usize];
        self.draft.is_foreign && !self.region.unit.family.is_at_home(scope)
    }

    /// Makes the open call, unless it would have R compute more than this many things.
    pub(super) fn call_foreign(&mut self, closure: Val, most_calls_into_r: usize) -> Lift<Val> {
        let (log, was_foreign) = (self.draft.log.len(), self.draft.is_foreign);
        let is_quick_in_vm = closure.sample.map_or(Ok(false), has_shortcut)?;
        self.draft.is_foreign = true;
        let outcome = self.attempt(|lifter| {
            let outcome = lifter.call_closure(closure);
            let count =
                |is_it: fn(&&Note) -> bool| lifter.draft.log[log..].iter().filter(is_it).count();
            // Code that waits to see a type has yet to show whether it needs a frame. That is worth
            // finding out if the user's own code runs inside it.
            let is_known = count(|note| matches!(note, Note::AwaitsType)) == 0
                || count(|note| matches!(note, Note::CallsBack)) > 0;
            let is_slower = is_quick_in_vm && count(|note| matches!(note, Note::CallsRoutine)) > 0;
            match outcome {
                Ok(_) | Err(Stop::Ended)
                    if !is_known
                        || is_slower
                        || count(|note| matches!(note, Note::Leaves(..))) > most_calls_into_r =>
                {
                    unsupported()
                }
                outcome => outcome,
            }
        });
        self.draft.is_foreign = was_foreign;
        match outcome {
            Err(Stop::Unsupported(reason) | Stop::NeedsFrame(reason) | Stop::Refused(reason)) => {
                self.region
                    .log(format_args!("declined a package's closure: {reason}"));
                unsupported()
            }
            outcome => outcome,
        }
    }

    /// The value of the open call of a pure closure, if its own code can be lifted and is then quicker.
    pub fn compile_in_place_of_r(
        &mut self,
        builtin: &Builtin,
        function: Sexp,
    ) -> Lift<Option<Val>> {
        // An `.Internal()` only stands for the closure of its name.
        let is_candidate =
            function.kind() == kind::CLOSURE && self.internal_being_called().is_none();
        if !is_candidate || builtin.draws || self.generality() >= Generality::Pure {
            return Ok(None);
        }
        let Some(index) = self.know_foreign_closure(function, builtin.name, None)? else {
            return Ok(None);
        };
        let closure = Val::new(Ty::Function(index), &[self.nil()]);
        let most_calls_into_r = if has_shortcut(function)? {
            0
        } else {
            CALLS_PER_CLOSURE
        };
        match self.call_foreign(closure, most_calls_into_r) {
            Err(Stop::Unsupported(_)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}
