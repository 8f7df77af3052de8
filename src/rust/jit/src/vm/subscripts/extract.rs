//! Reading a part of a value.

use gnur::Instr;
use rir::{Bracket, Operand, Slot};
use smallvec::SmallVec;

use super::positions::{Positions, Section, elements, position_among, stored_names, symbol_for};
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::dispatch::Choice;
use crate::vm::heap::{copy_elements, fill_item};
use crate::vm::lookup::{stored_in, value_of};
use crate::vm::primitives::{Operands, OrDecline, Try, View, unless_declined, with_strings};
use crate::vm::promises::Delivery;
use crate::vm::requests::CALL;
use crate::vm::value::{Place, Value, tag};
use crate::vm::{Flow, Vm, answer, world};

/// The element of an ordinary vector that a scalar subscript gives, where that has no name. Otherwise
/// it is `EMPTY`.
#[inline(always)]
pub fn plain_element(bracket: Bracket, x: Value, index: usize) -> Value {
    let Some(x) = x.as_object() else {
        return if index == 0 && (x.is_unboxed_number() || x.tag() == tag::STRING) {
            x
        } else {
            Value::EMPTY
        };
    };
    let kind = (x.header() & (layout::KIND | layout::ALTREP)) as u32;
    let is_in_range =
        || index < x.stored_length() && (bracket == Bracket::Double || x.attributes().is_null());
    match kind {
        kind::DOUBLE if is_in_range() => Value::double(x.element(index)),
        kind::INTEGER | kind::LOGICAL if is_in_range() => {
            Value::new(kind, x.element::<i32>(index) as u64)
        }
        kind::STRING if is_in_range() && !x.is_object() => Value::string(x.element(index)),
        kind::LIST if is_in_range() && bracket == Bracket::Double => Value::of(x.element(index)),
        _ => Value::EMPTY,
    }
}

/// The elements at these positions, without attributes.
pub fn gather(x: View, positions: &[u32]) -> Attempt<Sexp> {
    let result = world().heap.vector(x.kind, positions.len())?;
    let sources = positions.iter().map(|&from| from as usize);
    fn copy<T: crate::r::Stored>(places: &mut [T], x: View, positions: &[u32]) {
        let source = x.elements::<T>().unwrap_or_default();
        std::iter::zip(places, positions).for_each(|(to, &from)| *to = source[from as usize]);
    }
    match x.kind {
        kind::DOUBLE => copy::<f64>(result.slice_mut(), x, positions),
        kind::INTEGER | kind::LOGICAL if x.has_memory() => {
            copy::<i32>(result.slice_mut(), x, positions)
        }
        kind::INTEGER | kind::LOGICAL => result
            .slice_mut()
            .iter_mut()
            .zip(sources)
            .for_each(|(to, from)| *to = x.int(from)),
        kind::STRING
            if x.has_memory()
                && let Some(places) = result.fresh_strings() =>
        {
            copy(places, x, positions)
        }
        kind::COMPLEX => copy::<[f64; 2]>(result.slice_mut(), x, positions),
        kind::RAW => copy::<u8>(result.slice_mut(), x, positions),
        _ => sources
            .enumerate()
            .for_each(|(to, from)| fill_item(result, to, x.item(from))),
    }
    Ok(result)
}

/// The labels at some positions along an extent. They are NULL if it has none.
fn labels_at(names: Sexp, positions: &[u32]) -> Try<Sexp> {
    let view = View::of(Value::object(names))
        .filter(|_| names.attributes().is_null())
        .or_decline()?;
    Ok(if names.is_null() {
        names
    } else {
        gather(view, positions)?
    })
}

/// Gives a part of an array its extents, and any labels along each, with their titles.
fn set_extents(part: Sexp, extents: &[i32], labels: Option<(&[Sexp], Sexp)>) -> Attempt<()> {
    let heap = &world().heap;
    heap.append_attribute(
        part,
        ffi::R_DimSymbol,
        heap.numbers(kind::INTEGER, extents)?,
    )?;
    let Some((labels, titles)) = labels else {
        return Ok(());
    };
    let list = heap.items(kind::LIST, labels)?;
    if !titles.is_null() {
        heap.append_attribute(list, ffi::R_NamesSymbol, titles)?;
    }
    heap.append_attribute(part, ffi::R_DimNamesSymbol, list)
}

/// Whether `[` drops each attribute but the labels, and they have no others than titles.
fn is_ordinary(x: Sexp) -> bool {
    let is_known = |cell: Sexp| match cell.tag() {
        name if name == ffi::R_DimSymbol => cell.car().attributes().is_null(),
        name if name == ffi::R_DimNamesSymbol => cell
            .car()
            .attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol),
        name if name == ffi::R_ClassSymbol => !x.has_class("factor"),
        name => name != ffi::R_SrcrefSymbol,
    };
    !x.has(layout::S4) && x.attributes().cells().all(is_known)
}

/// `x[i]`.
fn slice(x: View, subscript: Value) -> Try<Value> {
    let (heap, object) = (
        &world().heap,
        x.value.as_object().unwrap_or_else(Sexp::null),
    );
    (x.kind != kind::NULL && !subscript.is_missing() && is_ordinary(object)).or_decline()?;
    let (names, is_line) = (
        stored_names(object),
        object.attribute(ffi::R_DimSymbol).length() == 1,
    );
    if names.is_null() && !is_line {
        let (from, to) = subscript.ends();
        if subscript.tag() == tag::RANGE
            && x.has_memory()
            && 1 <= from
            && from < to
            && to as usize <= x.length
        {
            let result = heap.vector(x.kind, (to - from) as usize + 1)?;
            copy_elements(result, 0, object, from as usize - 1..to as usize);
            return Ok(Value::object(result));
        }
        if subscript.as_index() < x.length && x.kind != kind::LIST && x.element(0).is_value() {
            return Ok(x.element(subscript.as_index()));
        }
    }
    let positions = elements(x, subscript).or_decline()?;
    let (result, labels) = (gather(x, &positions)?, labels_at(names, &positions)?);
    if is_line && positions.len() != 1 {
        let given = object.attribute(ffi::R_DimNamesSymbol);
        (!positions.is_empty() && given.is_null() == names.is_null()).or_decline()?;
        let labels = [labels];
        set_extents(
            result,
            &[positions.len() as i32],
            (!names.is_null()).then(|| (&labels[..], given.names())),
        )?;
    } else if !names.is_null() {
        heap.append_attribute(result, ffi::R_NamesSymbol, labels)?;
    }
    Ok(Value::of(result))
}

/// `x[i, j, ...]`.
fn section(x: View, subscripts: &[Value], drops: bool) -> Try<Value> {
    let array = x
        .value
        .as_object()
        .filter(|&array| is_ordinary(array))
        .or_decline()?;
    let section = Section::of(array, subscripts).or_decline()?;
    let (axes, given) = (&section.axes, array.attribute(ffi::R_DimNamesSymbol));
    let (result, labels) = (gather(x, &section.cells())?, given.items());
    (given.is_null() || result.length() > 0).or_decline()?;
    let is_labelled = |axis: &usize| labels.get(*axis).is_some_and(|names| !names.is_null());
    let mut kept: SmallVec<[_; 4]> = (0..axes.len())
        .filter(|&axis| !drops || axes[axis].len() != 1)
        .collect();
    if kept.len() > 1 {
        let extents: SmallVec<[_; 4]> = kept.iter().map(|&axis| axes[axis].len() as i32).collect();
        if !kept.iter().any(is_labelled) {
            (given.is_null() || kept.len() < axes.len()).or_decline()?;
            set_extents(result, &extents, None)?;
            return Ok(Value::object(result));
        }
        let own = kept
            .iter()
            .map(|&axis| labels_at(labels[axis], &axes[axis]));
        let own = own.collect::<Try<SmallVec<[_; 4]>>>()?;
        let titles = labels_at(
            given.names(),
            &kept.iter().map(|&axis| axis as u32).collect::<Positions>(),
        )?;
        set_extents(result, &extents, Some((&own, titles)))?;
        return Ok(Value::object(result));
    }
    // One cell keeps a name only if just one extent has names.
    if kept.is_empty() {
        kept.extend((0..axes.len()).filter(is_labelled));
    }
    if let [axis] = kept[..]
        && is_labelled(&axis)
    {
        world().heap.append_attribute(
            result,
            ffi::R_NamesSymbol,
            labels_at(labels[axis], &axes[axis])?,
        )?;
    }
    Ok(Value::of(result))
}

/// A variable's value, or NULL, for `$` and `[[`.
fn member(environment: Sexp, symbol: Sexp) -> Option<Value> {
    world().latest_member.set(symbol);
    let binding = Some(environment.binding(symbol)).filter(|_| symbol != ffi::R_SeedsSymbol)?;
    Some(binding.map_or(Value::null(), |found| value_of(found.cell())))
        .filter(|value| value.is_value())
}

/// `x[[...]]`.
fn element(x: Value, subscripts: &[Value]) -> Attempt<Option<Value>> {
    if let (Some(environment), &[name]) = (x.of_kind(kind::ENVIRONMENT), subscripts) {
        return Ok(symbol_for(name)?.and_then(|symbol| member(environment, symbol)));
    }
    if let (Some(call), &[index]) = (x.of_kind(kind::CALL), subscripts) {
        let part = call.cells().nth(index.as_index()).map(Sexp::car);
        return Ok(part
            .inspect(|part| part.mark_shared())
            .filter(|part| part.kind() != kind::PROMISE)
            .map(Value::of));
    }
    let Some(view) = View::of(x)
        .filter(|view| view.kind != kind::NULL && (view.kind == kind::LIST || !x.has_class()))
    else {
        return Ok(None);
    };
    let is_single =
        |subscript: &Value| matches!(subscript.tag(), tag::INTEGER | tag::DOUBLE | tag::STRING);
    let index = match (subscripts, x.as_object()) {
        (&[name], Some(x))
            if name.tag() == tag::STRING && x.attribute(ffi::R_DimSymbol).is_null() =>
        {
            match position_among(x.names(), name.sexp()) {
                Ok(None) if view.kind == kind::LIST => return Ok(Some(Value::null())),
                found => found.ok().flatten(),
            }
        }
        (&[index], _) => Some(index.as_index()),
        (_, Some(x))
            if subscripts
                .iter()
                .all(|at| is_single(at) && at.as_number().is_none_or(|at| at >= 1.0)) =>
        {
            Section::of(x, subscripts)
                .and_then(|found| found.cells().first().map(|&cell| cell as usize))
        }
        _ => None,
    };
    Ok(index
        .filter(|&index| index < view.length)
        .map(|index| view.element(index))
        .filter(|value| value.is_value()))
}

#[inline]
fn field_of_list(list: Sexp, name: Sexp) -> Option<Value> {
    let names = list.names();
    if list.has(layout::ALTREP)
        || !list.is_null() && names.is_null() && !list.attributes().is_null()
    {
        return None;
    }
    match position_among(names, name).ok()? {
        Some(index) => Some(Value::of(list.items()[index])),
        // R takes a longer name that starts alike.
        None => (!names
            .items()
            .iter()
            .any(|other| other.bytes().starts_with(name.bytes())))
        .then(Value::null),
    }
}

/// What the default method of a subscript gives. `None` leaves it to R.
pub fn part_of(bracket: Bracket, x: Value, subscripts: &[Value]) -> Attempt<Option<Value>> {
    match (bracket, View::of(x), subscripts) {
        (Bracket::Double, _, &[subscript]) => element(x, &[with_strings(subscript)?]),
        (Bracket::Double, ..) => element(x, subscripts),
        (Bracket::Single, Some(x), &[subscript]) => {
            unless_declined(slice(x, with_strings(subscript)?))
        }
        (Bracket::Single, Some(x), [_, _, ..]) => unless_declined(section(x, subscripts, true)),
        _ => Ok(None),
    }
}

/// The same for a call that may have `drop`.
#[inline(always)]
pub fn subset_natively(bracket: Bracket, operands: &Operands) -> Attempt<Option<Value>> {
    match (operands.names, operands.values) {
        ([], &[x, ref subscripts @ ..]) => part_of(bracket, x, subscripts),
        (&[ref others @ .., last], &[x, ref subscripts @ .., flag])
            if (bracket, last) == (Bracket::Single, world().symbols.drop)
                && subscripts.len() > 1
                && others.iter().all(|name| name.is_null()) =>
        {
            let given = View::of(x).zip(flag.as_flag());
            given.map_or(Ok(None), |(x, drops)| {
                unless_declined(section(x, subscripts, drops))
            })
        }
        _ => Ok(None),
    }
}

/// Whether it may be an environment, whose variables may be promises or active bindings.
pub fn has_variables(x: Value) -> bool {
    matches!(x.kind(), kind::ENVIRONMENT | kind::S4)
}

/// What the default method of `$` gives.
#[inline]
pub fn field_of(x: Value, symbol: Sexp) -> Option<Value> {
    match x.as_object()? {
        x if x.kind() == kind::ENVIRONMENT => member(x, symbol),
        x if x.is_null() || x.kind() == kind::LIST => field_of_list(x, symbol.print_name()),
        _ => None,
    }
}

impl Vm {
    pub(in crate::vm) fn subset_values(
        &mut self,
        bracket: Bracket,
        to: Place,
        operands: &Operands,
    ) -> Flow {
        if let Some(result) = subset_natively(bracket, operands)? {
            return answer(to, result);
        }
        let symbols = &world().symbols;
        let name = if bracket == Bracket::Single {
            symbols.subset
        } else {
            symbols.subset2
        };
        let primitive = world().primitives.named(name);
        let runs_code = has_variables(operands.values[0]);
        self.ask_primitive(
            primitive,
            [operands.call, operands.list(false)?],
            runs_code,
            to,
        )
    }

    #[inline]
    pub(in crate::vm) fn field(&mut self, to: Slot, operand: Operand, symbol: Operand) -> Flow {
        let ([x], symbol) = (self.fetch([operand])?, self.frame.code.constant(symbol));
        let choice = if x.has_class() {
            self.choose_for_primitive(world().symbols.dollar, x)?
        } else {
            Choice::Default
        };
        if matches!(choice, Choice::Default)
            && let Some(found) = field_of(x, symbol)
        {
            self.registers().finish(to, found, &[operand]);
            return Ok(());
        }
        let to = self.frame.slot(to);
        self.consume_for_r(&[operand]);
        if let Some(found) = unless_declined(self.find_for_field(x, symbol, None))? {
            return self.call_found(to, found);
        }
        let binding = x
            .of_kind(kind::ENVIRONMENT)
            .and_then(|environment| environment.binding(symbol));
        let promise = binding
            .and_then(|found| stored_in(found.cell()))
            .filter(|held| held.kind() == kind::PROMISE);
        if let (Choice::Default, Some(binding)) = (&choice, binding)
            && self.read_active(to, binding.cell())?
        {
            return Ok(());
        }
        match (choice, promise) {
            (Choice::Default, Some(promise)) => self.force_promise(promise, Delivery::to(to)),
            (Choice::Method(method), _) if self.dispatch_field(to, method, x, symbol, None)? => {
                Ok(())
            }
            _ => self.ask_snippet(to, |snippet| {
                let name = snippet.constant(symbol);
                snippet.operand(x)?.emit(Instr::Dollar { call: CALL, name });
                Ok(())
            }),
        }
    }
}
