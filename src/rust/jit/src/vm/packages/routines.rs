//! The packages' C routines that the VM does itself. Each may decline before it has any effect, and the
//! package's own is then called.

use super::pluck::Plucker;
use super::{mapping, pipe};
use crate::r::{self, Sexp, ffi, kind, layout};
use crate::vm::primitives::{Halt, OrDecline, Try, View, exactly};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

pub type Routine = (&'static str, Form);

#[derive(Clone, Copy)]
pub enum Form {
    Answer(fn(&mut Vm, &[Value]) -> Try<Value>),
    /// It pushes a frame, which will put the result in the temporary.
    Steps(fn(&mut Vm, Place, &[Value]) -> Try<()>),
}
use Form::{Answer, Steps};

pub const MAGRITTR: &[Routine] = &[("magrittr_pipe", Steps(pipe::start))];

pub const PURRR: &[Routine] = &[
    ("cleancall_call", Steps(mapping::start)),
    ("pluck_impl", Answer(pluck)),
];

pub const RLANG: &[Routine] = &[
    ("ffi_is_logical", Answer(is_logical)),
    ("ffi_is_call", Answer(is_call)),
    ("ffi_is_function", Answer(is_function)),
    ("ffi_is_string", Answer(is_string)),
    ("ffi_set_names", Answer(set_names)),
];

pub const VCTRS: &[Routine] = &[
    ("ffi_size", Answer(size)),
    ("vctrs_names", Answer(names)),
    ("vctrs_is_vector", Answer(is_vector)),
    ("ffi_obj_is_vector", Answer(is_vector)),
    ("vctrs_is_list", Answer(is_list)),
    ("ffi_obj_is_list", Answer(is_list)),
    ("ffi_check_list", Answer(check_list)),
];

/// The name in the description of a routine.
pub fn name_of(routine: Sexp) -> Option<&'static [u8]> {
    let is_description =
        routine.kind() == kind::LIST && routine.is_object() && routine.is_plain_vector();
    let name = is_description.then(|| routine.items().first())??;
    Value::of(*name).as_string().map(Sexp::bytes)
}

impl Vm {
    /// Does a call such as `.Call()` that one of a package's closures makes, and says whether it has.
    pub(in crate::vm) fn call_routine(&mut self, to: Place, values: &[Value]) -> Flow<bool> {
        let package = world().packages.package_of(self.frame.enclosure);
        let found = package
            .filter(|_| self.frame.is_called())
            .and_then(|package| {
                let name = name_of(values.first()?.as_object()?)?;
                package
                    .routines
                    .iter()
                    .find(|routine| routine.0.as_bytes() == name)
            });
        let outcome = match found {
            None => return Ok(false),
            Some((_, Steps(start))) => start(self, to, &values[1..]),
            Some((_, Answer(answer))) => answer(self, &values[1..]).map(|value| put(to, value)),
        };
        match outcome {
            Ok(()) => {
                r::set_visible(true);
                self.count_shortcut();
                Ok(true)
            }
            Err(Halt::Stop(stop)) => Err(stop),
            Err(_) => Ok(false),
        }
    }
}

/// The length of a vector that has neither a class nor dimensions.
pub fn flat_length(x: Value) -> Try<usize> {
    let is_flat = |x: Sexp| {
        x.is_vector()
            && !x.is_object()
            && !x.has(layout::S4)
            && x.attribute(ffi::R_DimSymbol).is_null()
    };
    x.as_object().is_none_or(is_flat).or_decline()?;
    View::length_of(x)
        .filter(|&length| length <= i32::MAX as usize)
        .or_decline()
}

fn first(values: &[Value]) -> Try<Value> {
    values.first().copied().or_decline()
}

fn pluck(vm: &mut Vm, values: &[Value]) -> Try<Value> {
    let [x, path, default, is_strict] = exactly(values)?;
    (is_strict == Value::logical(false)).or_decline()?;
    let path = path.as_object().or_decline()?;
    Plucker { path, default }.pluck(vm, x)
}

fn is_logical(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let [x, length] = exactly(values)?;
    let wanted = match length.as_whole() {
        _ if length.is_null() => None,
        Some(length @ 0..) if values[1].kind() != kind::LOGICAL => Some(length as usize),
        _ => return None.or_decline(),
    };
    let fits = || wanted.is_none() || wanted == View::length_of(x);
    Ok(Value::logical(x.kind() == kind::LOGICAL && fits()))
}

fn is_call(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let x = first(values)?;
    values[1..]
        .iter()
        .all(|option| option.is_null())
        .or_decline()?;
    Ok(Value::logical(x.kind() == kind::CALL))
}

fn is_function(_: &mut Vm, values: &[Value]) -> Try<Value> {
    Ok(Value::logical(
        first(values)?.as_object().is_some_and(Sexp::is_function),
    ))
}

fn is_string(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let x = first(values)?;
    values[1..]
        .iter()
        .all(|option| option.is_null())
        .or_decline()?;
    let is_one = x.kind() == kind::STRING && View::length_of(x) == Some(1);
    Ok(Value::logical(
        is_one && View::of(x).or_decline()?.item(0) != ffi::R_NaString,
    ))
}

/// For a vector without attributes, with NULL or a string for each element, and nothing in `...`.
fn set_names(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let ([x, _, names, frame], heap) = (exactly(values)?, &world().heap);
    let dots = frame
        .of_kind(kind::ENVIRONMENT)
        .and_then(|frame| frame.binding(ffi::R_DotsSymbol)?.dots());
    dots.or_decline()?.next().is_none().or_decline()?;
    if names.is_null() && !x.has_attributes() {
        return flat_length(x).map(|_| x);
    }
    (names.kind() == kind::STRING).or_decline()?;
    let (length, x, names) = (flat_length(x)?, heap.boxed(x)?, heap.boxed(names)?);
    let is_bare = |vector: Sexp| vector.is_plain_vector() && vector.attributes().is_null();
    (is_bare(x) && is_bare(names) && names.length() == length && length > 0).or_decline()?;
    let named = heap.resized(x, length)?;
    heap.append_attribute(named, ffi::R_NamesSymbol, names)?;
    Ok(Value::object(named))
}

fn size(_: &mut Vm, values: &[Value]) -> Try<Value> {
    flat_length(first(values)?).map(Value::count)
}

fn names(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let x = first(values)?;
    flat_length(x)?;
    Ok(x.as_object()
        .map_or(Value::null(), |x| Value::of(x.names())))
}

fn is_vector(_: &mut Vm, values: &[Value]) -> Try<Value> {
    flat_length(first(values)?).map(|_| Value::logical(true))
}

fn is_list(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let x = first(values)?;
    flat_length(x).map(|_| Value::logical(x.kind() == kind::LIST))
}

fn check_list(vm: &mut Vm, values: &[Value]) -> Try<Value> {
    (is_list(vm, values)? == Value::logical(true))
        .then(Value::null)
        .or_decline()
}
