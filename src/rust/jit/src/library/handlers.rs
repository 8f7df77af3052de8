//! `tryCatch()` and its kin, which cost nothing while nothing is signalled.

use super::Arguments;
use super::algorithms::require;
use crate::lift::{Lift, Lifter, Val, unsupported};

/// R works out the handlers first. Its other arguments are used only once a handler runs.
pub fn guarded(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let expression = a.index_of("expr").map_or_else(unsupported, Ok)?;
    require(a.dots().all(|handler| !handler.name.is_null()))?;
    for handler in a.dot_indices() {
        l.argument(handler)?;
    }
    l.set_visible(true);
    l.argument_under_handlers(expression)
}
