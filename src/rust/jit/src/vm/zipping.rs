//! The loop of `mapply()` and `Map()`, for a closure and vectors that have no class.

use rir::{Op, Operand, Slot};
use smallvec::SmallVec;

use super::calls::{Invocation, is_code};
use super::frame::{Argument, Caller, Role};
use super::heap::ListBuilder;
use super::matching::{MOST_ARGUMENTS, Matched};
use super::primitives::View;
use super::subscripts::argument_name;
use super::value::{Place, Value, tag};
use super::{Flow, Vm, clear, put, world};
use crate::r::{Attempt, Sexp, ffi, kind, layout};

type Named = SmallVec<[(Sexp, Sexp); 8]>;

/// The loop's temporaries.
const RESULTS: Slot = Slot(Slot::RESERVED);
const LATEST: Slot = Slot(RESULTS.0 + 1);
const TAKEN: Slot = Slot(RESULTS.0 + 2);
const VECTORS: Slot = Slot(RESULTS.0 + 3);
const CALL: Slot = Slot(RESULTS.0 + 4);

/// The loop's instructions, and how many slots they use.
pub fn code() -> (Vec<Op>, u32) {
    let (from, is_visible) = (Operand::owned(RESULTS), Some(true));
    (
        vec![Op::StepZip, Op::Return { from, is_visible }],
        CALL.0 + 1,
    )
}

/// The items of a list or of NULL, each with its name or NULL.
fn arguments_in(list: Value) -> Attempt<Option<Named>> {
    let is_plain = |list: &Sexp| {
        list.is_null()
            || list.kind() == kind::LIST
                && list.length() < MOST_ARGUMENTS / 2
                && !list.has(layout::ALTREP)
                && !list.names().has(layout::ALTREP)
                && list
                    .attributes()
                    .cells()
                    .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let Some(list) = list.as_object().filter(is_plain) else {
        return Ok(None);
    };
    let named = list.items().iter().enumerate().map(|(index, &item)| {
        let name = argument_name(list.names(), index)?;
        Ok(name.map(|name| (name, item)))
    });
    named.collect()
}

/// How many calls there are, unless R would warn or would find no element.
fn longest(vectors: &[(Sexp, Sexp)]) -> Option<usize> {
    let length = |vector: Sexp| {
        let view = View::of(Value::object(vector))
            .filter(|view| view.length > 0 && !vector.is_object())?;
        let has_values = match view.kind {
            kind::LIST => {
                !vector.has(layout::ALTREP) && !vector.items().contains(&ffi::R_MissingArg)
            }
            _ => view.element(0).is_value(),
        };
        has_values.then_some(view.length)
    };
    let lengths: SmallVec<[_; 8]> = vectors
        .iter()
        .map(|given| length(given.1))
        .collect::<Option<_>>()?;
    let longest = *lengths.iter().max()?;
    (longest <= i32::MAX as usize && lengths.iter().all(|length| longest % length == 0))
        .then_some(longest)
}

/// `function(dots[[1L]][[i]], dots[[2L]][[i]], constant)`. As in R, each `i` is then changed in place.
fn call_of(function: Sexp, vectors: &[(Sexp, Sexp)], constants: &[(Sexp, Sexp)]) -> Attempt<Sexp> {
    let (heap, symbols, null) = (&world().heap, &world().symbols, Sexp::null());
    let element = |x: Sexp, index: usize| {
        let last = heap.node(kind::PAIRLIST, heap.boxed(Value::count(index))?, null, null)?;
        heap.node(
            kind::CALL,
            symbols.double_brackets,
            heap.node(kind::PAIRLIST, x, last, null)?,
            null,
        )
    };
    let mut call = ListBuilder::new();
    call.push(heap.node(kind::CALL, function, null, null)?);
    for (index, &(name, _)) in vectors.iter().enumerate() {
        let code = element(element(symbols.dots, index + 1)?, 1)?;
        call.push(heap.node(kind::PAIRLIST, code, null, name)?);
    }
    for &(name, constant) in constants {
        call.push(heap.node(kind::PAIRLIST, constant, null, name)?);
    }
    Ok(call.finish())
}

impl Vm {
    /// The running frame is that of `mapply()`. Gives whether the loop has begun.
    pub(super) fn start_zip(&mut self, to: Place, values: &[Value]) -> Flow<bool> {
        let &[function, dots, more] = values else {
            return Ok(false);
        };
        let function = function
            .of_kind(kind::CLOSURE)
            .filter(|function| !function.has(layout::TRACE));
        let (Some(function), Some(vectors), Some(constants)) =
            (function, arguments_in(dots)?, arguments_in(more)?)
        else {
            return Ok(false);
        };
        let are_values = !constants
            .iter()
            .any(|given| is_code(given.1) || given.1 == ffi::R_MissingArg);
        let Some(count) = longest(&vectors).filter(|_| are_values) else {
            return Ok(false);
        };
        if world().cache.of_closure(function)?.is_none() {
            return Ok(false);
        }
        let environment = self.environment_of(self.frame)?;
        let (call, results) = (
            call_of(function, &vectors, &constants)?,
            world().heap.vector(kind::LIST, count)?,
        );
        self.run_code(
            world().zipper.get().expect("the VM has started"),
            environment,
            Role::Code,
            Some(to),
        )?;
        put(self.frame.slot(RESULTS), Value::object(results));
        put(self.frame.slot(VECTORS), dots);
        self.frame.slot(CALL).set(Value::kept(call));
        Ok(true)
    }

    pub(super) fn step_zip(&mut self) -> Flow {
        let (frame, to) = (self.frame, self.frame.slot(LATEST));
        let [results, vectors, call] =
            [RESULTS, VECTORS, CALL].map(|slot| frame.slot(slot).get().sexp());
        let index = frame.slot(TAKEN).get().bits as usize;
        if index > 0 {
            results.set_item(index - 1, world().heap.boxed(to.get())?);
            clear(to);
        }
        if index == results.length() {
            clear(frame.slot(VECTORS));
            return Ok(());
        }
        frame
            .slot(TAKEN)
            .set(Value::new(tag::EMPTY, index as u64 + 1));
        let given = call.cdr().cells().enumerate().map(|(position, cell)| {
            let Some(&vector) = vectors.items().get(position) else {
                return Argument::of_object(cell.tag(), cell.car());
            };
            let view =
                View::of(Value::object(vector)).expect("its elements were at hand, and stay so");
            let at = if index < view.length {
                index
            } else {
                index % view.length
            };
            cell.car().cdr().cdr().car().set_element(0, at as i32 + 1);
            Argument::new(cell.tag(), view.element(at).retained(), Some(cell.car()))
        });
        let (function, top) = (call.car(), self.top);
        let caller = Caller::Frame(frame.resume.frame.expect("`mapply()` has begun the loop"));
        let arguments = self.push_row(given, &[])?;
        let invocation = Invocation::new(function, call, arguments, top, caller, to);
        self.ip = self.ip.offset(-1);
        match Matched::new(function, arguments)? {
            Some(matched) => {
                self.push_call(&invocation, &matched)?;
                self.start_function()
            }
            None => self.ask_to_call(&invocation),
        }
    }
}
