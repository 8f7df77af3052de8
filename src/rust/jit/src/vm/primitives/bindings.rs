//! The primitives that build objects out of environments and closures, as R6 and Reference Classes do.

use smallvec::SmallVec;

use super::{Operands, OrDecline, Primitive, Try, View, exactly, with_strings};
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::calls::is_code;
use crate::vm::formal::slots::environment_in;
use crate::vm::heap::{Scope, fill_item};
use crate::vm::lookup::{is_searched_globally, stored_in, value_of};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

/// An environment whose variables are all in its own cells, and in none of R's caches.
fn ordinary(x: Value) -> Try<Sexp> {
    let is_ordinary = |x: &Sexp| x.variable_names().is_some() && !is_searched_globally(*x);
    x.of_kind(kind::ENVIRONMENT)
        .filter(is_ordinary)
        .or_decline()
}

fn name_in(x: Value) -> Try<Sexp> {
    let is_name = |x: &Sexp| x.is_ordinary_name() && *x != ffi::R_MissingArg;
    x.of_kind(kind::SYMBOL).filter(is_name).or_decline()
}

fn symbols_for(names: Value) -> Try<SmallVec<[Sexp; 16]>> {
    let names = View::of(with_strings(names)?).filter(|names| names.kind == kind::STRING);
    let strings: SmallVec<[Sexp; 16]> = names.or_decline()?.elements().or_decline()?.into();
    let symbol = |&string: &Sexp| {
        let _scope = Scope::new();
        let symbol = world().methods.joined(None, string)?;
        symbol.filter(|own| own.is_ordinary_name()).or_decline()
    };
    strings.iter().map(symbol).collect()
}

fn cell_of(values: &[Value]) -> Try<Sexp> {
    let [name, environment] = exactly(values)?;
    let binding = ordinary(environment)?.binding(name_in(name)?);
    Ok(binding.or_decline()?.cell())
}

/// A closure like this one in another environment. Its bytecode may not hold there.
pub fn moved(closure: Sexp, environment: Sexp) -> Try<Sexp> {
    let watched = layout::DEBUG | layout::TRACE | layout::DEBUG_ONCE;
    (closure.kind() == kind::CLOSURE && !closure.has(watched)).or_decline()?;
    let (heap, body) = (&world().heap, closure.body().expression());
    let copy = heap.node(kind::CLOSURE, closure.formals(), body, environment)?;
    heap.copy_attributes(copy, closure)?;
    copy.set_bits(layout::S4, closure.header() & layout::S4);
    Ok(copy)
}

/// `environment<-`.
pub fn set_environment(operands: &Operands) -> Try<Value> {
    let [closure, environment] = exactly(operands.values)?;
    operands
        .names
        .first()
        .is_none_or(|name| name.is_null())
        .or_decline()?;
    let given = closure
        .as_object()
        .zip(environment.of_kind(kind::ENVIRONMENT));
    let (closure, environment) = given.or_decline()?;
    moved(closure, environment).map(Value::object)
}

/// `list2env()`.
pub fn fill(vm: &mut Vm, values: &[Value]) -> Try<Value> {
    let [list, place] = exactly(values)?;
    let list = list.of_kind(kind::LIST).filter(|x| x.is_plain_vector());
    let (list, environment) = (list.or_decline()?, ordinary(place)?);
    let names = symbols_for(Value::object(list.names()))?;
    (names.len() == list.length() && !environment.has(layout::LOCKED)).or_decline()?;
    let is_free = |&name: &Sexp| {
        let binding = environment.binding(name);
        binding.is_none_or(|binding| binding.is_writable())
    };
    names.iter().all(is_free).or_decline()?;
    for (&name, &item) in names.iter().zip(list.items()) {
        let _scope = Scope::new();
        vm.define(environment, name, Value::object(item))?;
    }
    Ok(place)
}

/// `makeActiveBinding()`, for a new name.
pub fn make_active(vm: &mut Vm, values: &[Value]) -> Try<Value> {
    let [name, function, environment] = exactly(values)?;
    let (name, environment) = (name_in(name)?, ordinary(environment)?);
    let is_new = environment.binding(name).is_none() && !environment.has(layout::LOCKED);
    (is_new && function.kind() == kind::CLOSURE).or_decline()?;
    vm.define(environment, name, function)?;
    let binding = environment.binding(name).expect("it has been defined");
    binding.cell().set_bits(layout::ACTIVE, layout::ACTIVE);
    Ok(Value::null())
}

pub fn lock_binding(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let cell = cell_of(values)?;
    if !cell.has(layout::ACTIVE) {
        stored_in(cell).or_decline()?.mark_shared();
    }
    cell.set_bits(layout::LOCKED, layout::LOCKED);
    Ok(Value::null())
}

pub fn unlock_binding(_: &mut Vm, values: &[Value]) -> Try<Value> {
    cell_of(values)?.set_bits(layout::LOCKED, 0);
    Ok(Value::null())
}

/// `lockEnvironment()`, where that leaves the bindings as they are.
pub fn lock(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let [environment, locks_bindings] = exactly(values)?;
    (locks_bindings.as_flag() == Some(false)).or_decline()?;
    ordinary(environment)?.set_bits(layout::LOCKED, layout::LOCKED);
    Ok(Value::null())
}

pub fn is_locked(values: &[Value]) -> Try<Value> {
    let [environment] = exactly(values)?;
    Ok(Value::logical(ordinary(environment)?.has(layout::LOCKED)))
}

pub fn has_mark(values: &[Value], mark: u64) -> Try<Value> {
    Ok(Value::logical(cell_of(values)?.has(mark)))
}

pub fn parent(values: &[Value]) -> Try<Value> {
    let [environment] = exactly(values)?;
    Ok(Value::object(ordinary(environment)?.parent()))
}

/// `mget()`, where the environment itself has a value for each name.
pub fn values_of(_: &mut Vm, values: &[Value]) -> Try<Value> {
    let [names, environment, mode, otherwise, inherits] = exactly(values)?;
    let is_single = |list: &Sexp| list.length() == 1;
    let is_usual = mode.as_string().is_some_and(|mode| mode.bytes() == b"any")
        && otherwise.of_kind(kind::LIST).filter(is_single).is_some()
        && inherits.as_flag().is_some();
    (is_usual && !names.has_attributes()).or_decline()?;
    let (heap, environment, symbols) = (&world().heap, ordinary(environment)?, symbols_for(names)?);
    (!symbols.is_empty()).or_decline()?;
    let list = heap.vector(kind::LIST, symbols.len())?;
    for (index, &name) in symbols.iter().enumerate() {
        let _scope = Scope::new();
        let value = value_of(environment.binding(name).or_decline()?.cell());
        value.is_value().or_decline()?;
        fill_item(list, index, heap.boxed(value)?);
    }
    heap.append_attribute(list, ffi::R_NamesSymbol, heap.boxed(names)?)?;
    Ok(Value::object(list))
}

/// `as.list.environment()`. R's own routine gives the order, once it is sure to run no code.
pub fn to_list(vm: &mut Vm, values: &[Value]) -> Try<Value> {
    let [place, has_all, is_sorted] = exactly(values)?;
    let environment = ordinary(place)?;
    let has_value = |name| {
        let binding = environment.binding(name);
        binding.is_some_and(|binding| value_of(binding.cell()).is_value())
    };
    let has_values = environment.variable_names().or_decline()?.all(has_value);
    (has_values && has_all.as_flag().is_some() && is_sorted.as_flag() == Some(false))
        .or_decline()?;
    Primitive::run_internal(vm.own_call().car(), values)
}

/// `as.environment()` of an object of a class that contains one, unless it could have a method.
pub fn as_environment(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    if let &[x] = values
        && let Some(environment) = environment_in(x)
        && super::unless_declined(crate::vm::formal::classes::rule_out_methods_of(
            x,
            crate::vm::formal::words::words().as_environment,
        ))?
        .is_some()
    {
        put(to, Value::object(environment));
        return Ok(true);
    }
    super::frames::as_environment(vm, to, values)
}

/// `eval()` in an environment, which needs no enclosure and no frame for a value or a name.
pub fn eval(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    if let &[x, place, enclosure] = values
        && place.kind() == kind::ENVIRONMENT
        && (enclosure.is_null() || enclosure.kind() == kind::ENVIRONMENT)
    {
        if x.kind() == kind::SYMBOL {
            return vm.eval(to, &[x, place, place]);
        }
        if x.kind() != kind::EXPRESSION && !x.as_object().is_some_and(is_code) {
            put(to, x);
            return Ok(true);
        }
    }
    vm.eval(to, values)
}

/// `environment()`, which is NULL for anything but a closure unless an attribute says otherwise.
pub fn environment(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    match *values {
        [x] if !x.is_null() && x.kind() != kind::CLOSURE && !x.has_attributes() => {
            put(to, Value::null());
            Ok(true)
        }
        _ => super::frames::environment(vm, to, values),
    }
}
