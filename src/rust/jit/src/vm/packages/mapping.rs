//! The loop under purrr's `map()`, `map2()` and `pmap()`. It works in the environment of the closure that
//! set it up, which has `.f`, the vectors and the index `i`.

use rir::{Op, Operand, Slot};
use smallvec::SmallVec;

use super::pluck::Plucker;
use super::variable;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::{Invocation, call_of};
use crate::vm::frame::{Argument, Caller, Role};
use crate::vm::heap::{keep, set_item};
use crate::vm::matching::{MOST_ARGUMENTS, Matched};
use crate::vm::primitives::{OrDecline, Try, View, unless_declined, with_strings};
use crate::vm::requests::{Request, Then};
use crate::vm::shelf::Purpose;
use crate::vm::subscripts::argument_name;
use crate::vm::value::{Place, Value, tag};
use crate::vm::{Flow, Vm, clear, put, world};

const RESULTS: Slot = Slot(Slot::RESERVED);
const LATEST: Slot = Slot(RESULTS.0 + 1);
const TAKEN: Slot = Slot(RESULTS.0 + 2);
/// The value of `i`, which is changed in place, so that the handler's promise of it keeps up.
const INDEX: Slot = Slot(RESULTS.0 + 3);
/// A list of the call for each element, and of code that makes it.
const CALLS: Slot = Slot(RESULTS.0 + 4);

pub fn code() -> (Vec<Op>, u32) {
    let (from, is_visible) = (Operand::owned(RESULTS), Some(true));
    let ops = vec![Op::StepMapper, Op::Return { from, is_visible }];
    (ops, CALLS.0 + 1)
}

/// `.f(.x[[i]], ...)`, or the like for more vectors. `more` are the further arguments of `pmap()`'s routine.
fn calls_for(routine: Sexp, more: &[Sexp]) -> Try<Sexp> {
    let (heap, symbols, null) = (&world().heap, &world().symbols, Sexp::null());
    let shelf = &world().shelf;
    if let Some(known) = shelf.get(Purpose::Mapping, routine) {
        return Ok(keep(known.items()[1]));
    }
    let element = |x, index| call_of(symbols.double_brackets, &[(null, x), (null, index)]);
    let mut arguments = SmallVec::<[_; 8]>::new();
    match (super::routines::name_of(routine).or_decline()?, more) {
        (b"map_impl", []) => arguments.push((null, element(symbols.dot_x, symbols.i)?)),
        (b"map2_impl", []) => {
            arguments.push((null, element(symbols.dot_x, symbols.i)?));
            arguments.push((null, element(symbols.dot_y, symbols.i)?));
        }
        (b"pmap_impl", &[names, count]) if !names.has(layout::ALTREP) => {
            let count = Value::of(count).as_whole().or_decline()? as usize;
            (count < MOST_ARGUMENTS / 2 && !names.items().contains(&ffi::R_NaString))
                .or_decline()?;
            for index in 0..count {
                let vector = element(symbols.dot_l, heap.boxed(Value::count(index + 1))?)?;
                let name = argument_name(names, index)?.or_decline()?;
                arguments.push((name, element(vector, symbols.i)?));
            }
        }
        _ => return None.or_decline(),
    }
    let forced = heap.boxed(Value::count(arguments.len()))?;
    arguments.push((null, ffi::R_DotsSymbol));
    let call = call_of(symbols.dot_f, &arguments)?;
    let code = || {
        let whole = [&[(null, forced), (null, symbols.dot_f)], &arguments[..]].concat();
        let whole = call_of(r::symbol("forceAndCall")?, &whole)?;
        Ok([world().snippets.interpreting(whole)?])
    };
    let calls = shelf
        .get_alike(Purpose::Mapping, call, code)?
        .or_decline()?;
    if more.is_empty() {
        shelf.put(Purpose::Mapping, &[routine, calls])?;
    }
    Ok(calls)
}

/// purrr calls each of its loops through one routine, which is given that loop and its arguments.
pub fn start(vm: &mut Vm, to: Place, values: &[Value]) -> Try<()> {
    let (heap, symbols) = (&world().heap, &world().symbols);
    let cells = values.first().and_then(|list| list.of_kind(kind::PAIRLIST));
    let cells: SmallVec<[_; 9]> = cells.or_decline()?.cells().collect();
    let given: SmallVec<[_; 9]> = cells.iter().map(|cell| cell.car()).collect();
    let &[
        routine,
        environment,
        of_type,
        progress,
        count,
        names,
        _,
        ref more @ ..,
    ] = &given[..]
    else {
        return None.or_decline();
    };
    (environment.kind() == kind::ENVIRONMENT).or_decline()?;
    // The VM has passed a copy of `i`, and purrr's own loop needs the variable's object as much as this does.
    let index = heap.boxed(Value::integer(0))?;
    vm.define(environment, symbols.i, Value::object(index))?;
    cells[6].set_car(index);

    let results_kind = match Value::of(of_type).as_string().or_decline()?.bytes() {
        b"list" => kind::LIST,
        b"logical" => kind::LOGICAL,
        b"integer" => kind::INTEGER,
        b"double" => kind::DOUBLE,
        b"character" => kind::STRING,
        _ => return None.or_decline(),
    };
    let count = Some(Value::of(count)).filter(|count| count.tag() == tag::INTEGER);
    let count = usize::try_from(count.or_decline()?.as_int())
        .ok()
        .or_decline()?;
    let are_plain =
        names.kind() == kind::STRING && names.attributes().is_null() && names.length() == count;
    ((names.is_null() || are_plain) && Value::of(progress) == Value::logical(false))
        .or_decline()?;
    let (calls, results) = (calls_for(routine, more)?, heap.vector(results_kind, count)?);
    if !names.is_null() {
        heap.append_attribute(results, ffi::R_NamesSymbol, names)?;
    }
    let mapper = world().packages.mapper.get().expect("the VM has started");
    vm.run_code(mapper, environment, Role::Code, Some(to))?;
    put(vm.frame.slot(RESULTS), Value::object(results));
    put(vm.frame.slot(INDEX), Value::object(index));
    vm.frame.slot(CALLS).set(Value::kept(calls));
    Ok(())
}

/// Keeps a result, and says whether it has. purrr sees to one that may fail or warn.
fn collect(results: Sexp, at: usize, result: Value) -> Attempt<bool> {
    if results.kind() == kind::LIST {
        set_item(results, at, world().heap.boxed(result)?);
        return Ok(true);
    }
    let Some(one) = View::of(with_strings(result)?).filter(|view| view.length == 1) else {
        return Ok(false);
    };
    match (results.kind(), one.kind) {
        (kind::STRING, kind::STRING) => results.set_item(at, one.item(0)),
        (kind::DOUBLE, kind::LOGICAL | kind::INTEGER | kind::DOUBLE) => {
            results.set_element(at, one.double(0))
        }
        (kind::INTEGER, kind::INTEGER) | (kind::INTEGER | kind::LOGICAL, kind::LOGICAL) => {
            results.set_element(at, one.int(0))
        }
        (kind::INTEGER, kind::DOUBLE)
            if one.double(0).fract() == 0.0 && one.double(0).abs() <= i32::MAX.into() =>
        {
            results.set_element(at, one.double(0) as i32)
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The value of `.x[[i]]` or of `.l[[1L]][[i]]`, where that takes no dispatch.
fn element(code: Sexp, environment: Sexp, at: usize) -> Option<Value> {
    let vector = match code.cdr().car() {
        name if name.kind() == kind::SYMBOL => variable(environment, name)?,
        inner => element(
            inner,
            environment,
            inner.cdr().cdr().car().element::<i32>(0) as usize - 1,
        )?,
    };
    let view = View::of(vector).filter(|view| at < view.length && !vector.has_class())?;
    Some(view.element(at)).filter(|element| element.is_value() && !element.is_missing())
}

impl Vm {
    pub(in crate::vm) fn step_mapper(&mut self) -> Flow {
        let (frame, latest) = (self.frame, self.frame.slot(LATEST));
        let [results, index, calls] =
            [RESULTS, INDEX, CALLS].map(|slot| frame.slot(slot).get().sexp());
        let at = frame.slot(TAKEN).get().bits as usize;
        // Whatever runs next comes back to this instruction.
        self.ip = self.ip.offset(-1);
        if latest.get().is_value() {
            if !collect(results, at - 1, latest.get())? {
                return self.ask_to_coerce(results, at == 1);
            }
            clear(latest);
        }
        if at == results.length() {
            index.set_element(0, 0);
            clear(frame.slot(INDEX));
            self.ip = self.ip.offset(1);
            return Ok(());
        }
        if self.fuel < 0 {
            return self.poll();
        }
        frame.slot(TAKEN).set(Value::new(tag::EMPTY, at as u64 + 1));
        index.set_element(0, at as i32 + 1);
        if self.call_mapped(calls.items()[0], index, at)? {
            return Ok(());
        }
        match world().cache.of_code(calls.items()[1], None)? {
            Some(code) => self.run_code(code, frame.scope(), Role::Code, Some(latest)),
            None => self.ask_to_evaluate(calls.items()[1], Then::Put(latest, None)),
        }
    }

    /// Begins the call for one element, unless its arguments take code to work out.
    fn call_mapped(&mut self, call: Sexp, index: Sexp, at: usize) -> Flow<bool> {
        let (environment, to, symbols) = (
            self.frame.scope(),
            self.frame.slot(LATEST),
            &world().symbols,
        );
        let function =
            variable(environment, symbols.dot_f).and_then(|it| it.of_kind(kind::CLOSURE));
        let dots = environment
            .binding(ffi::R_DotsSymbol)
            .and_then(r::Binding::dots);
        let is_ours = variable(environment, symbols.i) == Some(Value::of(index));
        let (Some(function), Some(dots), true) = (function, dots, is_ours) else {
            return Ok(false);
        };
        let mut elements = SmallVec::<[_; 4]>::new();
        for cell in call.cdr().cells().take_while(|cell| !cell.cdr().is_null()) {
            let Some(value) = element(cell.car(), environment, at) else {
                return Ok(false);
            };
            elements.push((cell, value));
        }
        if let (&[(cell, x)], Some(plucker)) = (&elements[..], Plucker::of(function))
            && cell.tag().is_null()
            && !self.has_dot_for(environment, function)
            && let Some(part) = unless_declined(plucker.pluck(self, x))?
        {
            self.fuel -= 1;
            put(to, part);
            return Ok(true);
        }
        let forced = elements.len() as u64;
        if let Some(code) = world().cache.of_closure(function)? {
            let given = (elements.into_iter())
                .map(|(cell, value)| Argument::new(cell.tag(), value.retained(), Some(cell.car())));
            let (top, caller) = (self.top, Caller::Environment(environment));
            let further = dots.map(|cell| Argument::of_object(cell.tag(), cell.car()));
            let arguments = self.push_row(given.chain(further), &[])?;
            let fits = arguments.count <= MOST_ARGUMENTS && !function.has(layout::TRACE);
            if let Some(matched) = fits.then(|| Matched::of_code(code, arguments)).flatten() {
                self.push_call(
                    &Invocation::new(function, call, arguments, top, caller, to),
                    &matched,
                )?;
                return self.start_function().map(|()| true);
            }
            Self::release_arguments(arguments);
            self.top = top;
        }
        self.fuel -= 1;
        self.expose()?;
        let request = Request::new(
            ffi::R_forceAndCall,
            [call.word(), forced, environment.word()],
        );
        self.ask(request, Then::Put(to, None)).map(|()| true)
    }

    /// Whether one of the further arguments has the name of the function's first parameter.
    fn has_dot_for(&self, environment: Sexp, function: Sexp) -> bool {
        let dots = environment
            .binding(ffi::R_DotsSymbol)
            .and_then(r::Binding::dots);
        let mut names = dots.into_iter().flatten().map(Sexp::tag);
        names.any(|name| name == function.formals().tag())
    }

    /// Has purrr's own routine convert the latest result, or say what is wrong with it.
    fn ask_to_coerce(&mut self, results: Sexp, is_first: bool) -> Flow {
        let (heap, latest) = (&world().heap, self.frame.slot(LATEST));
        let result = keep(heap.boxed(latest.get())?);
        clear(latest);
        self.expose()?;
        let parts = [
            result,
            heap.vector(results.kind(), 0)?,
            r::logical(is_first),
        ];
        let call = heap.adopt(
            r::session()
                .call("coercion_in_purrr", &parts)
                .map(|call| *call),
        )?;
        self.ask_to_evaluate(call, Then::Put(latest, None))
    }
}
