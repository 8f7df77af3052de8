//! Primitives that ask about frames and environments, or call a function.

use rir::Bracket;
use smallvec::SmallVec;

use super::{Operands, Primitive, unless_declined};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::{call_of, is_code};
use crate::vm::environments::make_closure;
use crate::vm::formal::slots;
use crate::vm::frame::{Caller, Frame, Role};
use crate::vm::heap::{ListBuilder, Scope, keep};
use crate::vm::lookup::value_of;
use crate::vm::matching::MOST_ARGUMENTS;
use crate::vm::subscripts::{argument_name, symbol_for};
use crate::vm::value::{Place, Value};
use crate::vm::{Flow, Vm, put, world};

fn answer(to: Place, value: Option<Value>) -> Flow<bool> {
    Ok(value.map(|value| put(to, value)).is_some())
}

/// The running frame, if it is that of the innermost call.
fn own_frame(vm: &Vm) -> Option<&'static Frame> {
    Some(vm.frame)
        .filter(|&frame| std::ptr::eq(frame, world().frames.last()) && frame.role == Role::Call)
}

pub fn subset(vm: &mut Vm, to: Place, values: &[Value], bracket: Bracket) -> Flow<bool> {
    if values.is_empty() {
        return Ok(false);
    }
    let operands = Operands {
        values,
        names: &[],
        call: vm.own_call(),
        dispatches: false,
    };
    vm.subset_values(bracket, to, &operands).map(|()| true)
}

/// The name of a C routine of the methods package, if that package's own code is calling it.
fn formal_routine(vm: &Vm, routine: Value) -> Option<&'static [u8]> {
    let routine = routine
        .of_kind(kind::LIST)
        .filter(|_| vm.frame.enclosure == ffi::R_MethodsNamespace)?;
    Value::of(*routine.items().first()?)
        .as_string()
        .map(Sexp::bytes)
}

pub fn dot_call(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    match values
        .first()
        .and_then(|&routine| formal_routine(vm, routine))
    {
        Some(name) => answer(to, unless_declined(slots::routine(name, &values[1..]))?),
        None => super::draws::call(vm, to, values),
    }
}

pub fn nargs(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let is_known = values.is_empty()
        && matches!(vm.frame.role, Role::Call | Role::Getter)
        && vm.frame.environment.get().is_none();
    let is_innermost = values.is_empty() && own_frame(vm).is_some();
    answer(
        to,
        (is_known || is_innermost).then(|| Value::count(vm.frame.arguments.count)),
    )
}

pub fn dots_length(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let dots = (values.is_empty() && vm.frame.code.dots.is_some())
        .then(|| vm.dots())
        .transpose()?;
    answer(to, dots.map(|dots| Value::count(dots.count())))
}

pub fn dots_element(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let index = values
        .first()
        .filter(|_| values.len() == 1)
        .and_then(|index| index.as_whole());
    vm.load_dot_at(
        to,
        index.and_then(|index| usize::try_from(index).ok()?.checked_sub(1)),
    )
}

/// The call that R finds for a caller, which is the innermost with its environment.
fn call_behind(caller: Caller) -> Option<&'static Frame> {
    let Caller::Frame(frame) = caller else {
        return None;
    };
    let frames = (0..world().frames.count())
        .rev()
        .map(|index| world().frames.at(index));
    let mut inner = frames.take_while(|&other| !std::ptr::eq(other, frame));
    let is_hidden = frame.environment.get().is_some()
        && inner.any(|other| other.role == Role::Eval && other.scope() == frame.scope());
    (!is_hidden && (frame.has_closure() || frame.role == Role::Eval)).then_some(frame)
}

/// The running frame is that of `parent.frame()`.
pub fn parent_frame(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let (Some(own), Some(generations @ 1..=8)) = (
        own_frame(vm),
        values.first().and_then(|count| count.as_whole()),
    ) else {
        return Ok(false);
    };
    let Some(frame) = (0..generations).try_fold(own, |frame, _| call_behind(frame.caller)) else {
        return Ok(false);
    };
    answer(
        to,
        Some(Value::object(vm.caller_environment(frame.caller)?)),
    )
}

/// Of an environment, or of -1, which `get()` and its kin take for their caller's.
pub fn as_environment(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let found = match (values, own_frame(vm)) {
        (&[x], Some(own)) if x.as_whole() == Some(-1) => Some(vm.caller_environment(own.caller)?),
        (&[x], _) => x.of_kind(kind::ENVIRONMENT),
        _ => None,
    };
    answer(to, found.map(Value::object))
}

/// The running frame is that of `sys.call()`. R adds the source reference of the call, if it has one.
pub fn sys_call(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let own =
        own_frame(vm).filter(|_| values.first().and_then(|which| which.as_whole()) == Some(0));
    let has_no_reference = |frame: &&Frame| {
        frame.resume.frame.is_some_and(|outer| {
            outer
                .code
                .location_before(frame.resume.ip)
                .reference
                .is_none()
        })
    };
    let call = own
        .and_then(|own| call_behind(own.caller))
        .filter(has_no_reference)
        .map(|frame| frame.call);
    answer(
        to,
        call.inspect(|call| call.mark_shared()).map(Value::object),
    )
}

/// The running frame is that of `environment()`.
pub fn environment(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let found = match (values, own_frame(vm).map(|own| own.caller)) {
        (&[function], _) if function.kind() == kind::CLOSURE => Some(function.sexp().environment()),
        (&[function], Some(Caller::Frame(frame))) if function.is_null() && frame.is_function() => {
            Some(vm.environment_of(frame)?)
        }
        _ => None,
    };
    answer(to, found.map(Value::object))
}

/// The values say whether it has a table, and give its parent and the table's size.
pub fn new_environment(values: &[Value]) -> Attempt<Option<Value>> {
    let &[is_hashed, parent, size] = values else {
        return Ok(None);
    };
    let (Some(is_hashed), Some(parent), Some(size @ 1..)) = (
        is_hashed.as_flag(),
        parent.of_kind(kind::ENVIRONMENT),
        size.as_whole(),
    ) else {
        return Ok(None);
    };
    let (heap, null) = (&world().heap, Sexp::null());
    let table = match is_hashed {
        true => heap.vector(kind::LIST, size as usize)?,
        false => null,
    };
    let environment = heap.node(kind::ENVIRONMENT, null, parent, table)?;
    Ok(Some(Value::object(environment)))
}

pub fn do_call(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let &[what, list, environment] = values else {
        return Ok(false);
    };
    let list = list
        .of_kind(kind::LIST)
        .filter(|list| !list.has(layout::ALTREP) && list.length() <= MOST_ARGUMENTS);
    let (Some(list), Some(environment)) = (list, environment.of_kind(kind::ENVIRONMENT)) else {
        return Ok(false);
    };
    let name = symbol_for(what)?;
    // One of base R's functions may have yet to be loaded.
    let is_unloaded = |name: &Sexp| {
        let content = ffi::R_BaseEnv.binding(*name).map(r::Binding::content);
        matches!(content, Some(r::Content::Unforced(_)))
    };
    if let Some(name) = name.filter(is_unloaded) {
        world().heap.adopt(r::eval(name, ffi::R_BaseEnv))?;
    }
    let named = name
        .and_then(|name| r::find_function(name, environment))
        .map(|found| value_of(found.cell()));
    let Some(function) = named
        .unwrap_or(what)
        .as_object()
        .filter(|function| function.is_function() && !function.has(layout::TRACE))
    else {
        return Ok(false);
    };
    let names = list.names();
    if list.items().iter().any(|&item| {
        is_code(item) && !matches!(item.kind(), kind::SYMBOL | kind::CALL)
            || item == ffi::R_DotsSymbol
    }) || names.has(layout::ALTREP)
        || !list.attribute(ffi::R_DimSymbol).is_null()
    {
        return Ok(false);
    }
    let mut arguments: SmallVec<[_; 8]> = SmallVec::new();
    for (index, &item) in list.items().iter().enumerate() {
        let Some(name) = argument_name(names, index)? else {
            return Ok(false);
        };
        arguments.push((name, item));
    }
    let callee = [name.unwrap_or(function), function];
    match function.kind() {
        kind::CLOSURE => {
            vm.call_on_values(to, callee, &arguments, Caller::Environment(environment))
        }
        kind::BUILTIN if list.items().iter().all(|item| item.is_vector()) => {
            let primitive = world().primitives.of(function).expect("it is a primitive");
            let (names, values): (Vec<_>, Vec<_>) = arguments
                .iter()
                .map(|&(name, x)| (name, Value::of(x)))
                .unzip();
            r::set_visible(primitive.is_visible != Some(false));
            answer(
                to,
                primitive.foresee(&Operands::with_names(&values, &names))?,
            )
        }
        _ => vm.subset_in(to, callee, &arguments, environment),
    }
}

/// R's own gives back the very cells of its arguments, so it cannot be called without frames.
pub fn pairlist(operands: &Operands) -> Attempt<Option<Value>> {
    if operands.values.iter().any(|value| value.is_missing()) {
        return Ok(None);
    }
    let (heap, mut list) = (&world().heap, ListBuilder::new());
    for (name, value) in operands.named() {
        list.push(heap.node(kind::PAIRLIST, heap.boxed(value)?, Sexp::null(), name)?);
    }
    Ok(Some(Value::object(list.finish())))
}

/// The binding of a name of any mode, or of a function. The outer `None` leaves the search to R.
fn binding(values: &[Value]) -> Attempt<Option<Option<Sexp>>> {
    let &[name, environment, mode, inherits, ..] = values else {
        return Ok(None);
    };
    let mode = mode.as_string().map(Sexp::bytes);
    let wants_function = mode == Some(b"function") && inherits.as_flag() == Some(true);
    let (Some(environment), Some(inherits), true) = (
        environment.of_kind(kind::ENVIRONMENT),
        inherits.as_flag(),
        wants_function || mode == Some(b"any"),
    ) else {
        return Ok(None);
    };
    let symbol = symbol_for(name)?
        .filter(|symbol| symbol.is_ordinary_name() && environment != ffi::R_EmptyEnv);
    Ok(symbol.map(|symbol| match inherits {
        true if wants_function => r::find_function(symbol, environment).map(|found| found.cell()),
        true => r::find(symbol, environment).map(|found| found.0.cell()),
        false => environment.binding(symbol).map(|found| found.cell()),
    }))
}

pub fn exists(_: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let found =
        binding(values)?.filter(|found| found.is_none_or(|binding| value_of(binding).is_value()));
    answer(to, found.map(|found| Value::logical(found.is_some())))
}

/// `get0()` has one more argument, for a name that is not found.
pub fn get(_: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let found = binding(values)?
        .and_then(|found| found.map(slots::value_of_field).or(values.get(4).copied()));
    answer(to, found.filter(|value| value.is_value()))
}

pub fn assign(vm: &mut Vm, to: Place, values: &[Value]) -> Flow<bool> {
    let &[name, value, environment, inherits] = values else {
        return Ok(false);
    };
    let environment = environment
        .of_kind(kind::ENVIRONMENT)
        .filter(|_| inherits.as_flag() == Some(false));
    let Some((environment, symbol)) = environment.zip(symbol_for(name)?) else {
        return Ok(false);
    };
    vm.define(environment, symbol, value)?;
    r::set_visible(false);
    answer(to, Some(value))
}

/// Gives C code the very scalars that variables hold, since it may change them in place.
pub fn pass_own_boxes(call: Sexp, arguments: Sexp, environment: Sexp) {
    let written = call
        .cdr()
        .cells()
        .map(Sexp::car)
        .take_while(|&code| code != ffi::R_DotsSymbol);
    for (cell, name) in arguments
        .cells()
        .zip(written)
        .filter(|(_, name)| name.kind() == kind::SYMBOL)
    {
        let held = r::find(name, environment).map(|found| found.0.content());
        if let Some(r::Content::Value(own)) = held.filter(|_| name != ffi::R_MissingArg)
            && Value::of(own) == Value::of(cell.car())
        {
            cell.set_car(own);
        }
    }
}

/// R cannot lock a binding that holds a number itself, and its own VM may not have put one there.
pub fn box_variables(values: &[Value]) -> Attempt<()> {
    let put_in_box = |cell: Sexp| -> Attempt<()> {
        if cell.has(!0 << layout::UNBOXED_SHIFT) {
            let _scope = Scope::new();
            keep(cell).set_car(world().heap.boxed(Value::in_cell(cell))?);
        }
        Ok(())
    };
    let Some(environment) = values.iter().find_map(|x| x.of_kind(kind::ENVIRONMENT)) else {
        return Ok(());
    };
    if let Some(name) = values[0].of_kind(kind::SYMBOL) {
        let binding = environment.binding(name);
        return binding.map_or(Ok(()), |binding| put_in_box(binding.cell()));
    }
    let table = Some(environment.tag()).filter(|table| table.kind() == kind::LIST);
    let chains = table.into_iter().flat_map(Sexp::items).copied();
    let mut cells = chains.chain([environment.car()]).flat_map(Sexp::cells);
    cells.try_for_each(put_in_box)
}

impl Vm {
    /// The value of a special primitive's call, where that takes no code to run.
    pub(in crate::vm) fn special_natively(
        &mut self,
        primitive: &Primitive,
        call: Sexp,
    ) -> Attempt<Option<Value>> {
        let parts: SmallVec<[_; 2]> = call.cdr().cells().take(3).map(Sexp::car).collect();
        let value = match (primitive.name.print_name().bytes(), &parts[..]) {
            (b"::", &[package, name])
                if package.kind() == kind::SYMBOL && name.kind() == kind::SYMBOL =>
            {
                let binding = exported(package, name);
                binding
                    .map(|binding| value_of(binding.cell()))
                    .filter(|value| value.is_value())
            }
            (b"function", &[formals, body, ..]) => self.closure_of(call, formals, body)?,
            (b"~", &[_]) if call.attributes().is_null() => Some(self.one_sided_formula(call)?),
            _ => None,
        };
        value.inspect(|_| r::set_visible(true));
        Ok(value)
    }

    /// R checks any other parts than those that its parser gives.
    fn closure_of(&mut self, call: Sexp, formals: Sexp, body: Sexp) -> Attempt<Option<Value>> {
        let is_parsed = matches!(formals.kind(), kind::NULL | kind::PAIRLIST)
            && formals
                .cells()
                .all(|cell| cell.tag().kind() == kind::SYMBOL)
            && matches!(body.kind(), kind::CALL | kind::SYMBOL);
        if !is_parsed {
            return Ok(None);
        }
        let reference = call.cells().nth(3).map_or(Sexp::null(), Sexp::car);
        let environment = self.environment_of(self.frame)?;
        let parts = world()
            .heap
            .items(kind::LIST, &[formals, body, reference])?;
        make_closure(parts, environment).map(|closure| Some(Value::object(closure)))
    }

    /// R copies the right side too. This shares it, so that a function made of it is known at once.
    fn one_sided_formula(&mut self, call: Sexp) -> Attempt<Value> {
        let (heap, environment) = (&world().heap, self.environment_of(self.frame)?);
        call.cdr().car().mark_shared();
        let formula = call_of(call.car(), &[(call.cdr().tag(), call.cdr().car())])?;
        heap.append_attribute(formula, ffi::R_ClassSymbol, world().parts.formula_class)?;
        formula.set_bits(layout::OBJECT, layout::OBJECT);
        heap.append_attribute(formula, world().symbols.formula_environment, environment)?;
        Ok(Value::object(formula))
    }

    /// Whether the call is of a routine that runs no R code, as those of stats do on plain vectors.
    pub(super) fn is_inert_routine(&self, primitive: &Primitive, values: &[Value]) -> bool {
        let Some((routine, arguments)) = values
            .split_first()
            .filter(|_| primitive.name == world().symbols.dot_call)
        else {
            return false;
        };
        match (formal_routine(self, *routine), arguments) {
            (Some(b"new_object" | b"R_identC" | b"R_getClassFromCache"), _) => return true,
            (Some(b"R_set_slot"), &[_, name, _]) => {
                return name
                    .as_string()
                    .is_some_and(|name| name.bytes() != b".Data");
            }
            _ => {}
        }
        routine
            .as_object()
            .is_some_and(|routine| world().parts.inert_routines.contains_key(&routine))
            && arguments.iter().all(|value| {
                !value.has_class()
                    && super::View::of(*value).is_some_and(|view| view.kind != kind::LIST)
            })
    }
}

/// What a package that has been loaded exports.
pub fn exported(package: Sexp, name: Sexp) -> Option<crate::r::Binding> {
    let variable = |environment: Sexp, name| {
        Some(value_of(environment.binding(name)?.cell())).filter(|value| value.is_value())
    };
    let namespace = variable(ffi::R_NamespaceRegistry, package)?.of_kind(kind::ENVIRONMENT)?;
    if namespace != ffi::R_BaseNamespace {
        let symbols = &world().symbols;
        let information = variable(namespace, symbols.namespace)?.of_kind(kind::ENVIRONMENT)?;
        let own_name = variable(
            variable(information, symbols.exports)?.of_kind(kind::ENVIRONMENT)?,
            name,
        )?;
        let own_name =
            super::View::of(own_name).filter(|own| own.kind == kind::STRING && own.length == 1)?;
        (own_name.item(0) == name.print_name()).then_some(())?;
    }
    namespace.binding(name)
}
