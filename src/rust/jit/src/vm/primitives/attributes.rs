//! A value's type, length and attributes.

use super::{Try, View, exactly};
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::methods::classes_of;
use crate::vm::subscripts::{has_only_names, stored_names};
use crate::vm::value::Value;
use crate::vm::world;

/// An answer about a value that is the only argument, and not an S4 object.
fn about(values: &[Value], answer: impl FnOnce(Value) -> Option<Value>) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x] if x.as_object().is_none_or(|x| !x.has(layout::S4)) => answer(x),
        _ => None,
    })
}

fn stored(x: Value, name: Sexp) -> Sexp {
    x.as_object().map_or_else(Sexp::null, |x| x.attribute(name))
}

/// R has whoever would change an attribute's value copy it first.
fn shared(attribute: Sexp) -> Value {
    attribute.mark_shared();
    Value::of(attribute)
}

pub fn is_of_kind(values: &[Value], kinds: &[u32]) -> Attempt<Option<Value>> {
    // An S4 object may stand for an environment or a symbol.
    Ok(match *values {
        [x] if x.kind() <= kind::RAW
            || !kinds
                .iter()
                .any(|&kind| matches!(kind, kind::ENVIRONMENT | kind::SYMBOL)) =>
        {
            Some(Value::logical(kinds.contains(&x.kind())))
        }
        _ => None,
    })
}

pub fn length(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| View::length_of(x).map(Value::count))
}

pub fn names(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| {
        if let Some(call) = x.of_kind(kind::CALL) {
            return call
                .cells()
                .all(|cell| cell.tag().is_null())
                .then(Value::null);
        }
        View::length_of(x)?;
        Some(shared(x.as_object().map_or_else(Sexp::null, stored_names)))
    })
}

pub fn dim(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| Some(shared(stored(x, ffi::R_DimSymbol))))
}

pub fn dimnames(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| Some(shared(stored(x, ffi::R_DimNamesSymbol))))
}

pub fn attr(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, name] = values else {
        return Ok(None);
    };
    let Some(name) = name
        .as_string()
        .filter(|name| name.is_ascii() && name.length() > 0)
    else {
        return Ok(None);
    };
    let mut cells = x
        .as_object()
        .into_iter()
        .flat_map(|x| x.attributes().cells());
    Ok(
        match cells.clone().find(|cell| cell.tag().print_name() == name) {
            _ if name == ffi::R_NamesSymbol.print_name() => {
                return names(&[x])
                    .map(|found| found.filter(|names| !names.is_null() || !x.has_attributes()));
            }
            Some(cell) if cell.tag() == ffi::R_RowNamesSymbol => None,
            Some(cell) => Some(shared(cell.car())),
            // R takes a longer name that starts alike.
            None if b"names".starts_with(name.bytes()) => None,
            None => (!cells.any(|cell| cell.tag().print_name().bytes().starts_with(name.bytes())))
                .then(Value::null),
        },
    )
}

/// What `class()` gives, which for a value without one is less than it dispatches on.
pub fn class_of(x: Value) -> Option<Value> {
    match classes_of(x)?.items() {
        _ if x.has_class() => Some(shared(stored(x, ffi::R_ClassSymbol))),
        _ if !stored(x, ffi::R_DimSymbol).is_null() => {
            let classes = world().parts.array_classes.items();
            Some(shared(
                classes[usize::from(stored(x, ffi::R_DimSymbol).length() != 2)],
            ))
        }
        // An integer dispatches on "numeric" too, and a double on "double" first.
        &[_, numeric] if x.kind() == kind::DOUBLE => Some(Value::string(numeric)),
        classes => Some(Value::string(classes[0])),
    }
}

pub fn class(values: &[Value]) -> Attempt<Option<Value>> {
    match *values {
        [x] if x.has_class() => Ok(Some(shared(stored(x, ffi::R_ClassSymbol)))),
        _ => about(values, class_of),
    }
}

pub fn type_of(values: &[Value]) -> Attempt<Option<Value>> {
    unsafe extern "C" {
        /// It gives a string that R keeps, and warns only of a type that it does not know.
        safe fn Rf_type2str(kind: u32) -> Sexp;
    }
    about(values, |x| {
        (x.kind() <= kind::RAW).then(|| Value::string(Rf_type2str(x.kind())))
    })
}

pub fn lengths(values: &[Value]) -> Attempt<Option<Value>> {
    let list = values
        .first()
        .filter(|list| !list.has_attributes())
        .and_then(|&list| View::of(list));
    let list = list.filter(|list| {
        list.kind == kind::LIST && matches!(values, [_, flag] if flag.as_flag().is_some())
    });
    let length =
        |item: Value| i32::try_from(View::length_of(item).filter(|_| !item.has_class())?).ok();
    let lengths: Option<smallvec::SmallVec<[_; 32]>> = list.and_then(|list| {
        (0..list.length)
            .map(|at| length(list.element(at)))
            .collect()
    });
    lengths
        .map(|lengths| super::vectors::integers(kind::INTEGER, lengths.into_iter()))
        .transpose()
}

/// `.row_names_info(x, 2L)`.
pub fn row_count(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, which] = values else {
        return Ok(None);
    };
    let names = stored(x, ffi::R_RowNamesSymbol);
    Ok((which.as_whole() == Some(2)).then(|| {
        match (names.kind() == kind::INTEGER).then(|| names.slice::<i32>()) {
            Some(&[crate::r::NA_INTEGER, count]) => Value::integer(count.wrapping_abs()),
            _ => Value::count(names.length()),
        }
    }))
}

pub fn old_class(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| Some(shared(stored(x, ffi::R_ClassSymbol))))
}

pub fn inherits(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, wanted, which] = values else {
        return Ok(None);
    };
    let wanted = View::of(wanted).filter(|view| view.kind == kind::STRING && !wanted.has_class());
    let (Some(wanted), Some(false), Some(classes)) =
        (wanted, which.as_flag(), class_of(x).and_then(View::of))
    else {
        return Ok(None);
    };
    let is_among = |class: Sexp| (0..classes.length).any(|at| classes.item(at) == class);
    let mut wanted = (0..wanted.length).map(|at| wanted.item(at));
    let is_known = wanted
        .clone()
        .all(|class| class.is_ascii() && class.bytes() != b"NA");
    Ok(is_known.then(|| Value::logical(wanted.any(is_among))))
}

pub fn is_numeric(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| {
        (!x.has_class()).then(|| Value::logical(matches!(x.kind(), kind::INTEGER | kind::DOUBLE)))
    })
}

fn rank(x: Value) -> Option<usize> {
    View::length_of(x).map(|_| stored(x, ffi::R_DimSymbol).length())
}

pub fn is_matrix(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| Some(Value::logical(rank(x)? == 2)))
}

pub fn is_array(values: &[Value]) -> Attempt<Option<Value>> {
    about(values, |x| Some(Value::logical(rank(x)? > 0)))
}

/// Whether NULL is atomic depends on the version of R.
pub fn is_atomic(values: &[Value]) -> Attempt<Option<Value>> {
    let is_atomic = |x: Value| {
        x.as_object()
            .is_none_or(|x| x.is_vector() && x.kind() != kind::LIST)
    };
    about(values, |x| {
        (!x.is_null()).then(|| Value::logical(is_atomic(x)))
    })
}

pub fn is_vector(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, mode] = values else {
        return Ok(None);
    };
    let is_vector = !x.is_null() && View::length_of(x).is_some() && has_only_names(x);
    Ok(mode
        .as_string()
        .filter(|mode| mode.bytes() == b"any")
        .map(|_| Value::logical(is_vector)))
}

pub fn is_s4(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x] => Some(Value::logical(
            x.as_object().is_some_and(|x| x.has(layout::S4)),
        )),
        _ => None,
    })
}

pub fn is_object(values: &[Value]) -> Try<Value> {
    Ok(Value::logical(exactly::<1, _>(values)?[0].has_class()))
}
