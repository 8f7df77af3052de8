//! The steps of `for`, `lapply()` and `vapply()`.

use gnur::Instr;
use rir::{Operand, Slot};

use super::heap::{fill_item, set_item};
use super::primitives::View;
use super::requests::CALL;
use super::value::{Value, Values, tag};
use super::{Flow, Vm, clear, put, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// The next element of a range or of plain numbers, or else `EMPTY`.
#[inline(always)]
pub fn next_number(sequence: Value, index: usize) -> Value {
    if sequence.tag() != tag::RANGE {
        let element = super::subscripts::plain_element(rir::Bracket::Double, sequence, index);
        return if element.is_unboxed_number() {
            element
        } else {
            Value::EMPTY
        };
    }
    let (from, to) = sequence.ends();
    match index <= from.abs_diff(to) as usize {
        true if from < to => Value::integer(from.wrapping_add(index as i32)),
        true => Value::integer(from.wrapping_sub(index as i32)),
        false => Value::EMPTY,
    }
}

/// Keeps a result of `lapply()`, or one of `vapply()` that is a number like its template, and says
/// whether it has.
#[inline]
pub fn collect_plain(state: Values, value: Value, template: Value) -> Attempt<bool> {
    let (index, results) = (
        state.at(1).get().bits as usize - 1,
        state.at(2).get().sexp(),
    );
    match value.tag() {
        _ if value.is_value() && template.is_null() => {
            set_item(results, index, world().heap.boxed(value)?)
        }
        own if own != template.tag() => return Ok(false),
        tag::DOUBLE => results.set_element(index, value.as_f64()),
        tag::INTEGER | tag::LOGICAL => results.set_element(index, value.as_int()),
        _ => return Ok(false),
    }
    Ok(true)
}

fn counter(taken: usize) -> Value {
    Value::new(tag::EMPTY, taken as u64)
}

impl Vm {
    pub(super) fn start_for(&mut self, state: Slot, variable: Slot) -> Attempt<()> {
        let slot = self.frame.slot(state);
        let mut sequence = View::range_in(slot.get()).unwrap_or(slot.get());
        let is_list = |object: Sexp| {
            object.is_vector() || matches!(object.kind(), kind::NULL | kind::EXPRESSION)
        };
        let is_factor = |object: Sexp| {
            object.is_object() && (object.has(layout::S4) || object.has_class("factor"))
        };
        if let Some(object) = sequence
            .as_object()
            .filter(|&object| !is_list(object) || is_factor(object))
        {
            // R's own loop says whether it is a sequence at all.
            self.run_snippet(|snippet| {
                let (target, name) = (snippet.label(), snippet.constant(world().symbols.temporary));
                snippet.operand(sequence)?.emit(Instr::StartFor {
                    call: CALL,
                    name,
                    target,
                });
                Ok(_ = snippet.bind(target).emit(Instr::EndFor))
            })?;
            r::remove(world().symbols.temporary, self.frame.scope())?;
            sequence = Value::of(
                world().heap.adopt(
                    r::session()
                        .call("loop_elements", &[object])
                        .map(|list| *list),
                )?,
            );
        }
        slot.replace(sequence.retained()).release();
        self.frame.slot(state.after(1)).set(counter(0));
        self.store(variable, Value::null(), true)
    }

    pub(super) fn step_for(&mut self, state: Slot, variable: Slot, target: rir::Ip) -> Flow {
        let (sequence, taken) = (
            self.frame.slot(state).get(),
            self.frame.slot(state.after(1)),
        );
        let index = taken.get().bits as usize;
        if View::length_of(sequence).is_none_or(|length| index >= length) {
            return Ok(());
        }
        let element = match View::of(sequence).map(|view| view.element(index)) {
            Some(element) if element.is_value() => element,
            _ => {
                // SAFETY: It takes a vector and an index in range.
                let element =
                    unsafe { r::guarded(ffi::rbc_element, [sequence.sexp().word(), index as u64]) };
                Value::of(world().heap.adopt(element)?)
            }
        };
        taken.set(counter(index + 1));
        self.store(variable, element, sequence.kind() == kind::LIST)?;
        self.jump(target);
        Ok(())
    }

    /// The sequence is a vector.
    pub(super) fn start_map(&mut self, state: Slot) -> Attempt<()> {
        let length =
            View::length_of(self.frame.slot(state).get()).expect("R has any other sequence");
        self.frame.slot(state.after(1)).set(counter(0));
        put(
            self.frame.slot(state.after(2)),
            Value::object(world().heap.vector(kind::LIST, length)?),
        );
        Ok(())
    }

    /// Where the template is a plain number or logical, the results go straight into their vector.
    pub(super) fn check_map(&mut self, state: Slot, options: [Operand; 2]) -> Attempt<()> {
        let ([template, uses_names], results) =
            (self.fetch(options)?, self.frame.slot(state.after(2)));
        if View::of(template).is_none_or(|view| view.kind == kind::NULL)
            || uses_names.as_flag().is_none()
        {
            self.simplify(world().heap.vector(kind::LIST, 0)?, [template, uses_names])?;
        }
        if template.is_unboxed_number() {
            let vector = world()
                .heap
                .vector(template.tag(), results.get().sexp().length())?;
            results.replace(Value::object(vector).retained()).release();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn step_map(&mut self, state: Slot, variable: Slot, target: rir::Ip) -> Flow {
        let taken = self.frame.slot(state.after(1));
        let index = taken.get().bits as usize;
        let length = self.frame.slot(state.after(2)).get().sexp().length();
        let (position, slot) = (Value::count(index + 1), self.frame.slot(variable));
        if index < length && slot.get().is_unboxed_number() {
            slot.set(position.with_origin(slot.get().origin()));
        } else if index < length || index == 0 {
            self.store(variable, position, true)?;
        }
        if index < length {
            taken.set(counter(index + 1));
            self.jump(target);
            self.fuel -= 1;
            if self.fuel < 0 {
                return self.poll();
            }
        }
        Ok(())
    }

    pub(super) fn collect(&mut self, state: Slot, from: Operand, template: Operand) -> Attempt<()> {
        let ([value, template], heap) = (self.fetch([from, template])?, &world().heap);
        let results = self.frame.slot(state.after(2)).get().sexp();
        let index = self.frame.slot(state.after(1)).get().bits as usize - 1;
        let (wanted, given) = (
            View::of(template).filter(|_| !template.is_null()),
            View::of(value),
        );
        let fits = |wanted: View, given: View| {
            let is_narrower =
                given.is_numeric() && wanted.kind <= kind::COMPLEX && given.kind < wanted.kind;
            given.length == wanted.length && (given.kind == wanted.kind || is_narrower)
        };
        if wanted.is_some_and(|wanted| !given.is_some_and(|given| fits(wanted, given))) {
            // R raises its own error for the result at this index, unless the value does fit.
            let trial = heap.vector(kind::LIST, index + 1)?;
            let (template_object, object) = (heap.boxed(template)?, heap.boxed(value)?);
            (0..=index).for_each(|at| {
                fill_item(trial, at, if at < index { template_object } else { object })
            });
            self.simplify(trial, [template, Value::logical(false)])?;
        }
        match (results.kind(), given) {
            (kind::LIST, _) => results.set_item(index, heap.boxed(value)?),
            (kind::DOUBLE, Some(given)) => results.slice_mut()[index] = given.double(0),
            (_, Some(given)) => results.slice_mut()[index] = given.int(0),
            (_, None) => {
                let one = heap.items(kind::LIST, &[heap.boxed(value)?])?;
                let number = self.simplify(one, [template, Value::logical(false)])?;
                super::heap::copy_elements(results, index, heap.boxed(number)?, 0..1);
            }
        }
        self.registers().consume(from);
        Ok(())
    }

    pub(super) fn end_map(&mut self, state: Slot, options: [Operand; 2]) -> Attempt<()> {
        let ([template, uses_names], heap) = (self.fetch(options)?, &world().heap);
        let (slot, results) = (
            self.frame.slot(state),
            self.frame.slot(state.after(2)).get().sexp(),
        );
        let mut names = slot.get().as_object().map_or(Ok(Sexp::null()), |x| {
            self.attribute_in_r(x, ffi::R_NamesSymbol)
        })?;
        if !template.is_null() && names.is_null() && slot.get().kind() == kind::STRING {
            names = heap.boxed(slot.get())?;
        }
        if !names.is_null() && uses_names.as_flag() != Some(false) {
            r::set_attribute(results, ffi::R_NamesSymbol, names)?;
            heap.notice_collection()?;
        }
        let value = match results.kind() {
            kind::LIST if template.tag() == tag::STRING && results.attributes().is_null() => {
                let strings: Option<Vec<_>> = results
                    .items()
                    .iter()
                    .map(|&item| Value::of(item).as_string())
                    .collect();
                match strings {
                    Some(strings) => Value::of(heap.items(kind::STRING, &strings)?),
                    None => self.simplify(results, [template, uses_names])?,
                }
            }
            kind::LIST if !template.is_null() => self.simplify(results, [template, uses_names])?,
            _ => Value::of(results),
        };
        let value = value.retained();
        clear(slot);
        slot.set(value);
        Ok(())
    }

    /// R's own `vapply()` over results that are at hand, for its checks and for the shape of its value.
    fn simplify(&mut self, results: Sexp, [template, uses_names]: [Value; 2]) -> Attempt<Value> {
        let heap = &world().heap;
        let parts = [results, heap.boxed(template)?, heap.boxed(uses_names)?];
        let environment =
            heap.adopt(r::session().call("mapping_frame", &parts).map(|made| *made))?;
        self.expose()?;
        self.evaluate(self.own_call(), environment)
    }

    /// An attribute as `getAttrib()` gives it.
    fn attribute_in_r(&mut self, object: Sexp, name: Sexp) -> Attempt<Sexp> {
        if object.attributes().is_null() {
            return Ok(Sexp::null());
        }
        // SAFETY: It takes two objects.
        world()
            .heap
            .adopt(unsafe { r::guarded(ffi::Rf_getAttrib, [object.word(), name.word()]) })
    }
}
