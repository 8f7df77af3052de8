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

/// A closure with more instructions is not tried.
pub(super) const LONGEST: usize = 400;

impl Lifter {
    /// Makes the open call, unless it would have R compute more than this many things.
    pub(super) fn call_foreign(&mut self, closure: Val, most_calls_into_r: usize) -> Lift<Val> {
        let (log, was_foreign) = (self.draft.log.len(), self.draft.is_foreign);
        self.draft.is_foreign = true;
        let outcome = self.attempt(|lifter| {
            let outcome = lifter.call_closure(closure);
            let count =
                |is_it: fn(&&Note) -> bool| lifter.draft.log[log..].iter().filter(is_it).count();
            // Code that waits to see a type has yet to show whether it needs a frame.
            let is_known = count(|note| matches!(note, Note::IsProvisional)) == 0;
            match outcome {
                Ok(_) | Err(Stop::Ended)
                    if !is_known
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

    /// The value of a pure closure that the library has no code for, if its own code can all be native.
    pub(super) fn compile_in_place_of_r(
        &mut self,
        builtin: &Builtin,
        function: Sexp,
    ) -> Lift<Option<Val>> {
        let is_candidate = builtin.lower.is_none() && function.kind() == kind::CLOSURE;
        if !is_candidate || self.generality() >= Generality::Pure {
            return Ok(None);
        }
        let Some(index) = self.know_foreign_closure(function, builtin.name, None)? else {
            return Ok(None);
        };
        let closure = Val::new(Ty::Function(index), &[self.nil()]);
        match self.call_foreign(closure, 0) {
            Err(Stop::Unsupported(_)) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}
