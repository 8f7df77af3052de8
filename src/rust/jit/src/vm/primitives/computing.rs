//! Rust's functions for primitives, as machine code calls them where it has no code of its own.

use rir::Callee;
use smallvec::SmallVec;

use super::{Native, Operands, Primitive, offset};
use crate::r::{self, Attempt, Sexp, kind};
use crate::vm::driver::STACK_MARGIN;
use crate::vm::heap::Scope;
use crate::vm::subscripts::subset_natively;
use crate::vm::value::{Value, Values};
use crate::vm::world;

fn primitive_of(function: Sexp) -> Option<&'static Primitive> {
    matches!(function.kind(), kind::BUILTIN | kind::SPECIAL)
        .then(|| world().primitives.of(function))?
}

/// Whether [`compute`] has anything to try.
pub fn can_compute(function: Sexp) -> bool {
    let (Some(primitive), all) = (primitive_of(function), &world().primitives) else {
        return false;
    };
    let indices = all
        .operators
        .iter()
        .map(|row| row.1)
        .chain(all.unary.iter().map(|row| row.1));
    let has_function = matches!(primitive.native, Some(Native::Values(_) | Native::Named(_)))
        || indices.into_iter().any(|index| index == offset(function));
    has_function && !primitive.has_effect()
        || matches!(primitive.subscript(), Some(Callee::Subset(_)))
}

/// The value of a call of such a function on data without a class. `None` leaves it to R. It is not protected.
pub fn compute(call: Sexp) -> Attempt<Option<Sexp>> {
    let has_room = Values::top().after(STACK_MARGIN) < Values::end();
    let Some(primitive) = primitive_of(call.car()).filter(|_| has_room) else {
        return Ok(None);
    };
    let (_scope, arguments) = (Scope::new(), call.cdr().cells());
    let values: SmallVec<[_; 4]> = arguments
        .clone()
        .map(|cell| Value::of(cell.car()))
        .collect();
    let mut names: SmallVec<[_; 4]> = arguments.map(Sexp::tag).collect();
    if names.iter().all(|name| name.is_null()) {
        names.clear();
    }
    let operands = Operands {
        names: &names,
        ..Operands::of(&values)
    };
    let value = match primitive.subscript() {
        _ if values.iter().any(|value| value.has_class()) => None,
        Some(Callee::Subset(bracket)) => subset_natively(bracket, &operands)?,
        _ if values.iter().any(|value| value.is_missing()) => None,
        _ => primitive.foresee(&operands)?,
    };
    r::set_visible(primitive.is_visible != Some(false));
    value.map(|value| world().heap.boxed(value)).transpose()
}
