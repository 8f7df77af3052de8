//! Giving up on a case, which R's own primitive or closure then does.

use crate::r::{Attempt, Jump};
use crate::vm::Stop;

pub type Try<T> = Result<T, Halt>;

/// Why there is no result.
pub enum Halt {
    Declined,
    /// Other code is about to run. If it is an argument's, the shortcut will then start again.
    Forcing,
    Stop(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Jump> for Halt {
    fn from(jump: Jump) -> Self {
        Self::Stop(jump.into())
    }
}

/// Turns an answer that is missing or false into declining.
pub trait OrDecline<T> {
    fn or_decline(self) -> Try<T>;
}

impl<T> OrDecline<T> for Option<T> {
    #[inline(always)]
    fn or_decline(self) -> Try<T> {
        self.ok_or(Halt::Declined)
    }
}

impl OrDecline<()> for bool {
    #[inline(always)]
    fn or_decline(self) -> Try<()> {
        self.then_some(()).or_decline()
    }
}

/// The outcome of work that pushes no frame and makes no request.
#[inline(always)]
pub fn unless_declined<T>(outcome: Try<T>) -> Attempt<Option<T>> {
    match outcome {
        Err(Halt::Stop(Stop::Jump(jump))) => Err(jump),
        outcome => Ok(outcome.ok()),
    }
}

/// The arguments, if there are this many.
#[inline(always)]
pub fn exactly<const N: usize, T: Copy>(values: &[T]) -> Try<[T; N]> {
    values.try_into().ok().or_decline()
}
