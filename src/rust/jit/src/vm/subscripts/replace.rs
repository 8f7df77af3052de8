//! Assigning to a part of a value.

use gnur::Instr;
use rir::{Bracket, Operand, Slot};
use smallvec::SmallVec;

use super::extract::{gather, has_variables};
use super::positions::{Section, elements, has_only_names, position_among, symbol_for};
use crate::r::{Attempt, Setting, Sexp, ffi, kind, layout};
use crate::vm::dispatch::Choice;
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::{Operands, View, unless_declined, with_strings};
use crate::vm::requests::CALL;
use crate::vm::value::{Place, Value, tag};
use crate::vm::{Flow, Vm, answer, world};

/// R leaves room when it lengthens a vector of this many elements.
const SHORTEST_WITH_ROOM: usize = 19;

/// Stores a number in an ordinary vector that the temporary and one other holder have, and says whether
/// it has.
#[inline(always)]
pub fn set_plain_element(x: Value, index: usize, value: Value) -> bool {
    let Some(x) = x.as_object().filter(|x| x.references() <= 2) else {
        return false;
    };
    let is_in_range = || index < x.stored_length();
    match (
        (x.header() & (layout::KIND | layout::ALTREP)) as u32,
        value.as_number(),
    ) {
        (kind::DOUBLE, Some(number)) if is_in_range() => x.set_element(index, number),
        (kind, Some(_))
            if (kind == value.tag() || kind == kind::INTEGER && value.tag() == tag::LOGICAL)
                && is_in_range() =>
        {
            x.set_element(index, value.as_int());
        }
        _ => return false,
    }
    true
}

/// The same for `[[` of a list, and any value but NULL.
#[inline(always)]
pub fn set_list_element(x: Value, index: usize, value: Value) -> Attempt<bool> {
    let is_list =
        |x: &Sexp| x.header() & (layout::KIND | layout::ALTREP | layout::S4) == kind::LIST.into();
    let list = x
        .as_object()
        .filter(|x| is_list(x) && x.references() <= 2 && index < x.stored_length());
    let Some(list) = list.filter(|_| value.is_value() && !value.is_null() && value != x) else {
        return Ok(false);
    };
    list.set_item(index, world().heap.boxed(value)?);
    Ok(true)
}

/// Stores values at positions that exist, where the vector's type need not change.
fn scatter(x: Sexp, positions: &[u32], value: Value) -> Attempt<bool> {
    let fits = |given: &View| given.length == positions.len() || given.length == 1;
    let Some(given) = View::of(value).filter(|given| fits(given) && given.length > 0) else {
        return Ok(false);
    };
    let pairs = positions
        .iter()
        .enumerate()
        .map(|(from, &to)| (to as usize, from.min(given.length - 1)));
    fn copy<T: Copy>(places: &mut [T], positions: &[u32], given: &[T]) {
        let positions = positions.iter().map(|&at| at as usize);
        match *given {
            [only] => positions.for_each(|at| places[at] = only),
            _ => positions.zip(given).for_each(|(at, &new)| places[at] = new),
        }
    }
    match (x.kind(), given.kind) {
        (kind::DOUBLE, kind::DOUBLE) => copy(x.slice_mut(), positions, given.doubles()?),
        (kind::COMPLEX, kind::COMPLEX) => {
            copy::<[f64; 2]>(
                x.slice_mut(),
                positions,
                given.elements().unwrap_or_default(),
            );
        }
        (kind::RAW, kind::RAW) => copy::<u8>(
            x.slice_mut(),
            positions,
            given.elements().unwrap_or_default(),
        ),
        (kind::STRING, kind::STRING) if let Some(places) = x.fresh_strings() => {
            copy(places, positions, given.elements().unwrap_or_default());
        }
        (kind::DOUBLE, _) if given.is_numeric() => {
            pairs.for_each(|(to, from)| x.set_element(to, given.double(from)))
        }
        (kind::INTEGER, kind::INTEGER | kind::LOGICAL) | (kind::LOGICAL, kind::LOGICAL) => {
            copy(x.slice_mut(), positions, &given.integers());
        }
        (kind::STRING, kind::STRING) | (kind::LIST, kind::LIST) => {
            pairs.for_each(|(to, from)| x.set_item(to, given.item(from)))
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// A vector that can be changed in place of this one, which no temporary counts.
fn writable(x: Value) -> Attempt<Option<Sexp>> {
    let heap = &world().heap;
    let Some(view) = View::of(x).filter(|view| view.kind != kind::NULL) else {
        return Ok(None);
    };
    Ok(Some(match x.as_object() {
        Some(x) if x.has(layout::S4) => return Ok(None),
        Some(x) if !x.has(layout::ALTREP) && x.references() <= 1 => x,
        Some(x) if !x.has(layout::ALTREP) => heap.shallow_copy(x)?,
        Some(x) if view.has_memory() => {
            let copy = heap.resized(x, view.length)?;
            heap.copy_attributes(copy, x)?;
            copy
        }
        _ if x.has_attributes() || view.length > 1 << 16 => return Ok(None),
        _ => gather(view, &(0..view.length as u32).collect::<Vec<_>>())?,
    }))
}

/// Says whether it has made the assignment.
fn assign_in_place(bracket: Bracket, x: Sexp, subscripts: &[Value], value: Value) -> Attempt<bool> {
    let is_single = |at: &Value| {
        at.tag() == tag::STRING
            || at.tag() != tag::LOGICAL && at.as_number().is_some_and(|at| at >= 1.0)
    };
    let positions = match subscripts {
        _ if bracket == Bracket::Double && !subscripts.iter().all(is_single) => None,
        // R takes the extent from an array that has one, and that it assigns to by name.
        &[subscript]
            if subscript.kind() == kind::STRING && x.attribute(ffi::R_DimSymbol).length() == 1 =>
        {
            None
        }
        &[subscript] => View::of(Value::object(x)).and_then(|x| elements(x, subscript)),
        [_, _, ..] => Section::of(x, subscripts).map(|found| found.cells()),
        [] => None,
    };
    match (positions.as_deref(), bracket) {
        (Some(&[index]), Bracket::Double) if x.kind() == kind::LIST => {
            if !value.is_null() {
                x.set_item(index as usize, world().heap.boxed(value)?);
            }
            Ok(!value.is_null())
        }
        (Some(positions), _) => scatter(x, positions, value),
        (None, _) => Ok(false),
    }
}

/// A copy of a vector that has at most names, with one more element that has yet to be set.
fn with_another_name(x: Sexp, name: Sexp) -> Attempt<Sexp> {
    let (heap, length) = (&world().heap, x.length());
    let longer = heap.resized(x, length + 1)?;
    let labels = match x.names() {
        names if names.is_null() => heap.vector(kind::STRING, length + 1)?,
        names => heap.resized(names, length + 1)?,
    };
    fill_item(labels, length, name);
    heap.append_attribute(longer, ffi::R_NamesSymbol, labels)?;
    Ok(longer)
}

/// Assigns the element after the last, or one by a name that the vector lacks. R is left whatever would take more room.
fn extend(bracket: Bracket, x: Sexp, name: Value, value: Value) -> Attempt<Option<Sexp>> {
    let (length, names) = (x.length(), x.names());
    let fits = match x.kind() {
        kind::LIST => {
            bracket == Bracket::Double && !value.is_null() && value.as_object() != Some(x)
        }
        kind => View::of(value).is_some_and(|given| {
            given.length == 1
                && given.kind <= kind
                && (given.is_numeric() && kind <= kind::DOUBLE
                    || given.kind == kind && kind == kind::STRING)
        }),
    };
    let has_room = |x: Sexp| x.is_plain_vector() && x.capacity() > length && x.references() <= 1;
    if name.as_index() == length && fits && x.attributes().is_null() && has_room(x) {
        if Setting::CheckBounds.is_on() {
            return Ok(None);
        }
        x.set_length(length + 1);
        assign_in_place(bracket, x, &[name], value)?;
        return Ok(Some(x));
    }
    let is_new = |name: &Sexp| matches!(position_among(names, *name), Ok(None));
    let Some(name) = name
        .as_string()
        .filter(|_| fits && has_only_names(Value::object(x)))
        .filter(is_new)
    else {
        return Ok(None);
    };
    let longer = match () {
        () if Setting::CheckBounds.is_on() => return Ok(None),
        () if has_room(x) && has_room(names) => {
            [x, names].iter().for_each(|x| x.set_length(length + 1));
            names.set_item(length, name);
            x
        }
        () if length < SHORTEST_WITH_ROOM => with_another_name(x, name)?,
        () => return Ok(None),
    };
    assign_in_place(bracket, longer, &[Value::count(length + 1)], value)?;
    Ok(Some(longer))
}

/// Gives the list with that field, which is a new one if it had to grow.
fn set_field_of_list(list: Sexp, name: Sexp, value: Value) -> Attempt<Option<Sexp>> {
    let (heap, names) = (&world().heap, list.names());
    let is_list = list.header() & (layout::KIND | layout::ALTREP | layout::S4) == kind::LIST.into();
    match position_among(names, name)
        .ok()
        .filter(|_| is_list && list.attribute(ffi::R_DimSymbol).is_null())
    {
        Some(Some(index)) => {
            list.set_item(index, heap.boxed(value)?);
            Ok(Some(list))
        }
        Some(None) => {
            let longer = with_another_name(list, name)?;
            fill_item(longer, list.length(), heap.boxed(value)?);
            for cell in list
                .attributes()
                .cells()
                .filter(|cell| cell.tag() != ffi::R_NamesSymbol)
            {
                let _scope = Scope::new();
                heap.append_attribute(longer, cell.tag(), cell.car())?;
            }
            longer.set_bits(layout::OBJECT, list.header() & layout::OBJECT);
            Ok(Some(longer))
        }
        _ => Ok(None),
    }
}

impl Vm {
    /// The last operand is the value.
    pub(in crate::vm) fn subassign_values(
        &mut self,
        bracket: Bracket,
        to: Place,
        operands: &Operands,
    ) -> Flow {
        let &[x, ref subscripts @ .., value] = operands.values else {
            unreachable!("an assignment has an object and a value");
        };
        self.protect_other_holder(x);
        let has_names = operands
            .names
            .iter()
            .rev()
            .skip(1)
            .any(|name| !name.is_null());
        let mut values: SmallVec<[_; 4]> = operands.values.into();
        if let (Some(environment), Bracket::Double, &[name], false) =
            (x.of_kind(kind::ENVIRONMENT), bracket, subscripts, has_names)
            && let Some(symbol) = symbol_for(name)?
        {
            self.define(environment, symbol, value)?;
            return answer(to, x);
        }
        if let Some(vector) = writable(x)?.filter(|_| !has_names) {
            values[0] = Value::object(vector);
            if let &[only] = subscripts {
                values[1] = with_strings(only)?;
            }
            if assign_in_place(bracket, vector, &values[1..=subscripts.len()], value)? {
                return answer(to, Value::object(vector));
            }
            if let [_, subscript, _] = values[..] {
                if subscript.as_index() == vector.length() {
                    self.frame.note_growth(self.ip);
                }
                if let Some(longer) = extend(bracket, vector, subscript, value)? {
                    return answer(to, Value::object(longer));
                }
            }
        }
        operands
            .call
            .set_bits(layout::ASSIGNMENT_PENDING, layout::ASSIGNMENT_PENDING);
        let symbols = &world().symbols;
        let name = if bracket == Bracket::Single {
            symbols.set_brackets
        } else {
            symbols.set_double_brackets
        };
        let mut names: SmallVec<[_; 4]> = operands.named().map(|(name, _)| name).collect();
        *names.last_mut().expect("it has a value") = symbols.value;
        let list = Operands {
            values: &values,
            names: &names,
            ..*operands
        }
        .list(true)?;
        // The primitive looks for a method again, and there is none unless the call says to pass it by.
        let runs_code = has_variables(x);
        self.ask_primitive(
            world().primitives.named(name),
            [operands.call, list],
            runs_code,
            to,
        )
    }

    pub(in crate::vm) fn set_field(&mut self, to: Slot, value: Operand, symbol: Sexp) -> Flow {
        let (operands, to) = ([Operand::owned(to), value], self.frame.slot(to));
        self.unshare(to)?;
        let [x, value] = self.fetch(operands)?;
        let choice = if x.has_class() {
            self.choose_for_primitive(world().symbols.set_dollar, x)?
        } else {
            Choice::Default
        };
        self.consume_for_r(&operands);
        if matches!(choice, Choice::ForR)
            && let Some(found) = unless_declined(self.find_for_field(x, symbol, Some(value)))?
        {
            return self.call_found(to, found);
        }
        let result = match (&choice, x.as_object()) {
            (Choice::Default, Some(x)) if x.kind() == kind::ENVIRONMENT => {
                if self.assign_active(to, x, symbol, value)? {
                    return Ok(());
                }
                self.define(x, symbol, value).map(|()| Some(x))?
            }
            (Choice::Default, Some(x)) if !value.is_null() => {
                set_field_of_list(x, symbol.print_name(), value)?
            }
            _ => None,
        };
        match (result, choice) {
            (Some(result), _) => answer(to, Value::object(result)),
            (_, Choice::Method(method))
                if self.dispatch_field(to, method, x, symbol, Some(value))? =>
            {
                Ok(())
            }
            _ => self.ask_snippet(to, |snippet| {
                let name = snippet.constant(symbol);
                snippet
                    .operand(x)?
                    .operand(value)?
                    .emit(Instr::DollarGets { call: CALL, name });
                Ok(())
            }),
        }
    }
}
