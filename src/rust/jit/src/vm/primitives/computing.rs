//! R's functions that have no effect, as machine code calls them where it has no code of its own.

use crate::vm::shortcuts::{FIRST_UNKNOWN_R, Guarded};
use rir::Callee;
use smallvec::SmallVec;

use super::{Native, Operands, Primitive, Reach, offset};
use crate::pools::pools;
use crate::r::{self, Attempt, Sexp, Signal, ffi, kind};
use crate::vm::driver::STACK_MARGIN;
use crate::vm::heap::{ListBuilder, Scope};
use crate::vm::subscripts::subset_natively;
use crate::vm::value::{Value, Values};
use crate::vm::world;

fn primitive_of(function: Sexp) -> Option<&'static Primitive> {
    matches!(function.kind(), kind::BUILTIN | kind::SPECIAL)
        .then(|| world().primitives.of(function))?
}

/// Whether [`compute`] has Rust to try, before it asks R.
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

/// Those that run no R code, and yet have an effect or read what machine code may have changed.
const IMPURE: &str =
    "lockBinding unlockBinding lockEnvironment copyDFattr .isMethodsDispatchOn options ls proc.time
    Sys.time Sys.getenv Sys.getlocale";

/// Whether it is a builtin or an `.Internal()` routine that only gives a result, if no argument has a class.
pub fn is_pure_routine(function: Sexp) -> bool {
    primitive_of(function).is_some_and(|primitive| {
        let name = primitive.name.name();
        function.kind() == kind::BUILTIN
            && !matches!(
                primitive.reach,
                Reach::Always | Reach::Elements | Reach::Range
            )
            && !primitive.has_effect()
            && !IMPURE.split_whitespace().any(|impure| impure == name)
    })
}

/// Whether it is one that takes no notice of its arguments' classes.
pub fn never_dispatches(function: Sexp) -> bool {
    is_pure_routine(function)
        && primitive_of(function).is_some_and(|primitive| primitive.reach == Reach::Never)
}

/// Whether it is a C routine of stats that only gives a result, if each argument is an atomic vector.
pub fn is_pure_c_routine(routine: Sexp) -> bool {
    // In the versions of R that are known, those that draw have these names.
    let draws = |name: &[u8]| name.starts_with(b"C_r") || name.ends_with(b"_sim");
    let name = world().parts.inert_routines.get(&routine);
    name.is_some_and(|name| !draws(name.bytes())) && ffi::rbc_r_version() < FIRST_UNKNOWN_R
}

/// Whether the VM has a quicker way to this closure's result than its code.
pub fn has_shortcut(closure: Sexp) -> Attempt<bool> {
    Ok(Guarded::of(closure)?.is_some())
}

/// Makes a call of a function that has no effect, on values. The result is not protected.
pub fn compute(call: Sexp) -> Attempt<Result<Sexp, Signal>> {
    let has_room = Values::top().after(STACK_MARGIN) < Values::end();
    let primitive = primitive_of(call.car()).filter(|_| has_room);
    let _scope = Scope::new();
    if let Some(primitive) = primitive
        && let Some(value) = compute_natively(primitive, call)?
    {
        r::set_visible(primitive.is_visible != Some(false));
        return world().heap.boxed(value).map(Ok);
    }
    match primitive.filter(|primitive| primitive.object.kind() == kind::BUILTIN) {
        Some(primitive) => call_builtin(primitive, call),
        None => {
            pools().forget_young();
            r::eval_quietly(call)
        }
    }
}

fn compute_natively(primitive: &Primitive, call: Sexp) -> Attempt<Option<Value>> {
    let arguments = call.cdr().cells();
    let values: SmallVec<[_; 8]> = arguments
        .clone()
        .map(|cell| Value::of(cell.car()))
        .collect();
    let names: SmallVec<[_; 8]> = arguments.map(Sexp::tag).collect();
    let operands = Operands::with_names(&values, &names);
    match primitive.subscript() {
        Some(_) if values.iter().any(|value| value.has_class()) => Ok(None),
        Some(Callee::Subset(bracket)) => subset_natively(bracket, &operands),
        _ if values.iter().any(|value| value.is_missing()) => Ok(None),
        _ => primitive.foresee(&operands),
    }
}

/// A builtin may change its list of arguments, so it gets one of its own.
fn call_builtin(primitive: &Primitive, call: Sexp) -> Attempt<Result<Sexp, Signal>> {
    let mut list = ListBuilder::new();
    for cell in call.cdr().cells() {
        if cell.car() == ffi::R_MissingArg {
            return Ok(Err(Signal::Condition));
        }
        list.push(
            world()
                .heap
                .uncounted_cell(cell.car(), Sexp::null(), cell.tag())?,
        );
    }
    let list = list.finish();
    pools().forget_young();
    r::set_visible(true);
    let words = [call, primitive.object, list, ffi::R_GlobalEnv].map(Sexp::word);
    // SAFETY: Every primitive takes these, and the memory that it borrows is not used afterwards.
    let result = unsafe {
        let mark = ffi::vmaxget();
        let result = r::call_quietly(primitive.function, words);
        ffi::vmaxset(mark);
        result?
    };
    if result.is_ok() {
        pools().recycle_list(list);
        primitive
            .is_visible
            .inspect(|&is_visible| r::set_visible(is_visible));
    }
    Ok(result)
}
