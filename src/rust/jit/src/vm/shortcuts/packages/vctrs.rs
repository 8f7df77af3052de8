//! vctrs' checks of sizes, for plain vectors.

use smallvec::SmallVec;

use super::rlang::{plain_dot, spliced};
use crate::r::{Sexp, ffi, kind};
use crate::vm::packages::routines::flat_length;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

pub fn assert(call: &mut Call) -> Try<Value> {
    (!call.has(1)? && !call.has(2)?).or_decline()?;
    let x = call.foresee(0)?;
    flat_length(x)?;
    call.invisibly(x)
}

/// What purrr has put in `...`, which is one list that it splices or else named vectors, and their one length.
fn vectors(call: &mut Call) -> Try<(Sexp, usize)> {
    let (caller, heap) = (call.caller_in_purrr()?, &world().heap);
    let dots: SmallVec<[_; 2]> = call.dots().collect();
    let list = match dots[..] {
        [(name, only)] if name.is_null() => {
            let is_own = only
                .untouched_owner()
                .is_some_and(|owner| std::ptr::eq(owner, caller));
            let code = only
                .code
                .filter(|_| is_own)
                .and_then(|code| spliced(code.expression()));
            let list = call.vm.foresee(code.or_decline()?, caller, 0)?;
            list.and_then(|list| list.of_kind(kind::LIST))
                .or_decline()?
        }
        _ => {
            let (mut names, mut items) = (SmallVec::<[_; 2]>::new(), SmallVec::<[_; 2]>::new());
            for (name, argument) in dots {
                (!name.is_null()).or_decline()?;
                names.push(name.print_name());
                items.push(heap.boxed(plain_dot(call, argument)?)?);
            }
            let list = heap.items(kind::LIST, &items)?;
            heap.append_attribute(list, ffi::R_NamesSymbol, heap.items(kind::STRING, &names)?)?;
            list
        }
    };
    let has_only_names = list
        .attributes()
        .cells()
        .all(|cell| cell.tag() == ffi::R_NamesSymbol);
    let is_name = |name: &Sexp| name.is_ascii() && name.length() > 0 && *name != ffi::R_NaString;
    let has_plain_names = list.names().is_null()
        || list.names().is_plain_vector() && list.names().items().iter().all(is_name);
    (list.is_plain_vector() && has_only_names && has_plain_names).or_decline()?;
    let mut lengths = list
        .items()
        .iter()
        .map(|&item| flat_length(Value::object(item)).ok());
    let length = lengths.next().flatten().or_decline()?;
    lengths.all(|other| other == Some(length)).or_decline()?;
    Ok((list, length))
}

pub fn common_size(call: &mut Call) -> Try<Value> {
    (!call.has(1)?).or_decline()?;
    Ok(Value::count(vectors(call)?.1))
}

pub fn recycle(call: &mut Call) -> Try<Value> {
    let (list, length) = vectors(call)?;
    (call.foresee(1)? == Value::count(length)).or_decline()?;
    Ok(Value::object(list))
}
