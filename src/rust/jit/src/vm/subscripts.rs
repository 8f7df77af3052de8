//! The default methods of `[`, `[[` and `$`, and of assignment through them.

use gnur::Instr;
use rir::{Bracket, Operand, Slot};
use smallvec::{SmallVec, smallvec};

use super::dispatch::Choice;
use super::frame::Caller;
use super::heap::{copy_elements, fill_item};
use super::lookup::{stored_in, value_of};
use super::primitives::{Operands, View};
use super::promises::Delivery;
use super::requests::CALL;
use super::value::{Place, Value, tag};
use super::{Flow, Vm, answer, world};
use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind, layout};

/// Which elements a subscript selects, from 0.
type Positions = SmallVec<[usize; 16]>;

/// R's call costs little beside selecting more elements than this.
const LONGEST: usize = 512;

/// The element of an ordinary vector that a scalar subscript gives, where that has no name. Otherwise
/// it is `EMPTY`.
#[inline(always)]
pub fn plain_element(bracket: Bracket, x: Value, index: usize) -> Value {
    let Some(x) = x.as_object() else {
        return Value::EMPTY;
    };
    let kind = (x.header() & (layout::KIND | layout::ALTREP)) as u32;
    let is_in_range = || {
        index < x.read(layout::LENGTH) && (bracket == Bracket::Double || x.attributes().is_null())
    };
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

/// The index of a cell of a matrix that has no other attribute. Otherwise it is past every end.
#[inline(always)]
pub fn plain_cell(x: Value, [i, j]: [Value; 2]) -> usize {
    let attributes = x.as_object().map_or_else(Sexp::null, Sexp::attributes);
    if attributes.tag() != ffi::R_DimSymbol
        || !attributes.cdr().is_null()
        || attributes.car().has(layout::ALTREP)
    {
        return usize::MAX;
    }
    match (attributes.car().slice::<i32>(), i.as_index(), j.as_index()) {
        (&[rows, columns], i, j) if i < rows as usize && j < columns as usize => {
            i + j * rows as usize
        }
        _ => usize::MAX,
    }
}

/// Stores a number in an ordinary vector that the temporary and one other holder have, and says whether
/// it has.
#[inline(always)]
pub fn set_plain_element(x: Value, index: usize, value: Value) -> bool {
    let Some(x) = x.as_object().filter(|x| x.references() <= 2) else {
        return false;
    };
    let is_in_range = || index < x.read(layout::LENGTH);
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
        .filter(|x| is_list(x) && x.references() <= 2 && index < x.read(layout::LENGTH));
    let Some(list) = list.filter(|_| value.is_value() && !value.is_null() && value != x) else {
        return Ok(false);
    };
    list.set_item(index, world().heap.boxed(value)?);
    Ok(true)
}

/// Where an ASCII name is among these. `Err` where only R can say.
fn position_of(names: Sexp, name: Sexp) -> Result<Option<usize>, ()> {
    let is_known = name.is_ascii() && name != ffi::R_BlankString && name.bytes() != b"NA";
    match is_known && (names.is_null() || !names.data::<Sexp>().is_null()) {
        true => Ok(names.items().iter().position(|&other| other == name)),
        false => Err(()),
    }
}

/// The elements that a subscript selects from an extent, if each exists.
fn positions(subscript: Value, extent: usize, names: Sexp) -> Option<Positions> {
    if subscript.is_missing() {
        return (extent <= LONGEST).then(|| (0..extent).collect());
    }
    let has_only_names = |index: Sexp| {
        index
            .attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let index = View::of(subscript).filter(|index| {
        index.length <= LONGEST && subscript.as_object().is_none_or(has_only_names)
    })?;
    let mut selected = Positions::new();
    match index.kind {
        kind::NULL => {}
        kind::LOGICAL
            if index.length == extent || index.length == 1 && (1..=LONGEST).contains(&extent) =>
        {
            for at in 0..extent {
                match index.int(at.min(index.length - 1)) {
                    NA_INTEGER => return None,
                    truth => selected.extend((truth != 0).then_some(at)),
                }
            }
        }
        kind::INTEGER | kind::DOUBLE
            if index.length == 1 && index.double(0) <= -1.0 && extent <= LONGEST =>
        {
            let left_out = Value::double(-index.double(0)).as_whole()? as usize - 1;
            selected.extend((0..extent).filter(|&at| at != left_out));
        }
        kind::INTEGER | kind::DOUBLE => {
            for number in (0..index.length).map(|at| index.double(at)) {
                let is_in_range = number >= 0.0 && number < extent as f64 + 1.0;
                selected.extend(is_in_range.then_some(number as usize)?.checked_sub(1));
            }
        }
        kind::STRING if index.length * extent <= 8 * LONGEST => {
            for at in 0..index.length {
                selected.push(position_of(names, index.item(at)).ok()??);
            }
        }
        _ => return None,
    }
    Some(selected)
}

/// The cells that subscripts select from an array, and how many each selects.
fn cells(x: Sexp, subscripts: &[Value]) -> Option<(Positions, SmallVec<[i32; 4]>)> {
    let (extents, labels) = (
        x.attribute(ffi::R_DimSymbol),
        x.attribute(ffi::R_DimNamesSymbol),
    );
    let extents =
        Some(extents.slice::<i32>()).filter(|extents| extents.len() == subscripts.len())?;
    let (mut cells, mut counts, mut stride): (Positions, _, _) = (smallvec![0], SmallVec::new(), 1);
    for (index, (&subscript, &extent)) in subscripts.iter().zip(extents).enumerate() {
        let names = labels
            .items()
            .get(index)
            .copied()
            .unwrap_or_else(Sexp::null);
        let along = positions(subscript, extent as usize, names)
            .filter(|along| along.len() * cells.len() <= LONGEST)?;
        cells = along
            .iter()
            .flat_map(|&at| cells.iter().map(move |&cell| cell + at * stride))
            .collect();
        counts.push(along.len() as i32);
        stride *= extent as usize;
    }
    Some((cells, counts))
}

fn gather(x: View, positions: &[usize]) -> Attempt<Sexp> {
    let result = world().heap.vector(x.kind, positions.len())?;
    let pairs = positions.iter().copied().enumerate();
    match x.kind {
        kind::DOUBLE => pairs.for_each(|(to, from)| result.set_element(to, x.double(from))),
        kind::INTEGER | kind::LOGICAL => {
            pairs.for_each(|(to, from)| result.set_element(to, x.int(from)))
        }
        kind::STRING | kind::LIST => {
            pairs.for_each(|(to, from)| fill_item(result, to, x.item(from)))
        }
        _ => pairs.for_each(|(to, from)| copy_elements(result, to, x.value.sexp(), from..from + 1)),
    }
    Ok(result)
}

/// `x[i]`. `None` leaves it to R.
fn slice(x: View, subscript: Value) -> Attempt<Option<Value>> {
    let (heap, attributes) = (
        &world().heap,
        x.value
            .as_object()
            .map_or_else(Sexp::null, Sexp::attributes),
    );
    let is_dropped = |cell: Sexp| cell.tag() == ffi::R_DimSymbol && cell.car().length() > 1;
    if x.kind == kind::NULL
        || subscript.is_missing()
        || !attributes
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol || is_dropped(cell))
    {
        return Ok(None);
    }
    let names = x.value.as_object().map_or_else(Sexp::null, Sexp::names);
    if names.is_null() {
        let (from, to) = subscript.ends();
        if let Some(source) = x
            .value
            .as_object()
            .filter(|_| subscript.tag() == tag::RANGE && x.has_memory())
            && 1 <= from
            && from < to
            && to as usize <= x.length
        {
            let result = heap.vector(x.kind, (to - from) as usize + 1)?;
            copy_elements(result, 0, source, from as usize - 1..to as usize);
            return Ok(Some(Value::object(result)));
        }
        if subscript.as_index() < x.length && x.kind != kind::LIST && x.element(0).is_value() {
            return Ok(Some(x.element(subscript.as_index())));
        }
    }
    let (Some(positions), Some(labels)) = (
        positions(subscript, x.length, names),
        View::of(Value::object(names)),
    ) else {
        return Ok(None);
    };
    let result = gather(x, &positions)?;
    if !names.is_null() {
        heap.append_attribute(result, ffi::R_NamesSymbol, gather(labels, &positions)?)?;
    }
    Ok(Some(Value::of(result)))
}

/// `x[i, j, ...]`, where the result has no names.
fn section(x: View, subscripts: &[Value]) -> Attempt<Option<Value>> {
    let is_known = |cell: Sexp| [ffi::R_DimSymbol, ffi::R_DimNamesSymbol].contains(&cell.tag());
    let array = x
        .value
        .as_object()
        .filter(|array| array.attributes().cells().all(is_known));
    let Some((array, (cells, mut counts))) =
        array.and_then(|array| Some((array, cells(array, subscripts)?)))
    else {
        return Ok(None);
    };
    // One cell keeps a name only if just one extent has names.
    let labelled = array
        .attribute(ffi::R_DimNamesSymbol)
        .items()
        .iter()
        .filter(|names| !names.is_null())
        .count();
    let has_labels =
        !array.attribute(ffi::R_DimNamesSymbol).is_null() && (cells.len() != 1 || labelled == 1);
    if has_labels || !array.attribute(ffi::R_DimSymbol).attributes().is_null() {
        return Ok(None);
    }
    let (heap, result) = (&world().heap, gather(x, &cells)?);
    counts.retain(|count| *count != 1);
    if counts.len() > 1 {
        heap.append_attribute(
            result,
            ffi::R_DimSymbol,
            heap.numbers(kind::INTEGER, &counts)?,
        )?;
    }
    Ok(Some(Value::of(result)))
}

/// The symbol that a single ASCII string spells.
pub fn symbol_for(name: Value) -> Attempt<Option<Sexp>> {
    name.as_string()
        .map_or(Ok(None), |name| world().methods.joined(None, name))
}

/// A variable's value, or NULL, for `$` and `[[`.
fn member(environment: Sexp, symbol: Sexp) -> Option<Value> {
    let binding = Some(environment.binding(symbol)).filter(|_| symbol != ffi::R_SeedsSymbol)?;
    Some(binding.map_or(Value::null(), |found| value_of(found.cell())))
        .filter(|value| value.is_value())
}

/// `x[[...]]`.
fn element(x: Value, subscripts: &[Value]) -> Attempt<Option<Value>> {
    if let (Some(environment), &[name]) = (x.of_kind(kind::ENVIRONMENT), subscripts) {
        return Ok(symbol_for(name)?.and_then(|symbol| member(environment, symbol)));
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
            match position_of(x.names(), name.sexp()) {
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
            cells(x, subscripts).and_then(|found| found.0.first().copied())
        }
        _ => None,
    };
    Ok(index
        .filter(|&index| index < view.length)
        .map(|index| view.element(index))
        .filter(|value| value.is_value()))
}

/// Stores values at positions that exist, where the vector's type need not change.
fn scatter(x: Sexp, positions: &[usize], value: Value) -> Attempt<bool> {
    let fits = |given: &View| given.length == positions.len() || given.length == 1;
    let Some(given) = View::of(value).filter(|given| fits(given) && given.length > 0) else {
        return Ok(false);
    };
    let pairs = positions
        .iter()
        .enumerate()
        .map(|(from, &to)| (to, from.min(given.length - 1)));
    match (x.kind(), given.kind) {
        (kind::DOUBLE, _) if given.is_numeric() => {
            pairs.for_each(|(to, from)| x.set_element(to, given.double(from)))
        }
        (kind::INTEGER, kind::INTEGER | kind::LOGICAL) | (kind::LOGICAL, kind::LOGICAL) => {
            pairs.for_each(|(to, from)| x.set_element(to, given.int(from)));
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
        _ if x.has_attributes() => return Ok(None),
        _ => gather(view, &(0..view.length).collect::<Vec<_>>())?,
    }))
}

impl Vm {
    pub(super) fn subset<const N: usize>(
        &mut self,
        bracket: Bracket,
        to: Slot,
        operands: [Operand; N],
    ) -> Flow {
        let values = self.fetch(operands)?;
        self.consume_for_r(&operands);
        let operands = Operands {
            values: &values,
            names: &[],
            call: self.own_call(),
            dispatches: false,
        };
        self.subset_values(bracket, self.frame.slot(to), &operands)
    }

    pub(super) fn subset_values(
        &mut self,
        bracket: Bracket,
        to: Place,
        operands: &Operands,
    ) -> Flow {
        let (&x, subscripts) = operands
            .values
            .split_first()
            .expect("a subscript has an object");
        let result = match (bracket, View::of(x), subscripts) {
            _ if !operands.names.is_empty() => None,
            (Bracket::Double, ..) => element(x, subscripts)?,
            (Bracket::Single, Some(x), &[subscript]) => slice(x, subscript)?,
            (Bracket::Single, Some(x), [_, _, ..]) => section(x, subscripts)?,
            _ => None,
        };
        if let Some(result) = result {
            return answer(to, result);
        }
        let symbols = &world().symbols;
        let name = if bracket == Bracket::Single {
            symbols.subset
        } else {
            symbols.subset2
        };
        let primitive = world().primitives.named(name);
        // A variable of an environment may be a promise or an active binding.
        let runs_code = !x.as_object().is_none_or(|x| x.is_vector() || x.is_null());
        self.ask_primitive(
            primitive,
            [operands.call, operands.list(false)?],
            runs_code,
            to,
        )
    }

    pub(super) fn subassign<const N: usize>(
        &mut self,
        bracket: Bracket,
        to: Slot,
        operands: [Operand; N],
    ) -> Flow {
        let values = self.fetch(operands)?;
        self.consume_for_r(&operands);
        let operands = Operands {
            values: &values,
            names: &[],
            call: self.own_call(),
            dispatches: false,
        };
        self.subassign_values(bracket, self.frame.slot(to), &operands)
    }

    /// The last operand is the value.
    pub(super) fn subassign_values(
        &mut self,
        bracket: Bracket,
        to: Place,
        operands: &Operands,
    ) -> Flow {
        let &[x, ref subscripts @ .., value] = operands.values else {
            unreachable!("an assignment has an object and a value");
        };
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
            if assign_in_place(bracket, vector, subscripts, value)? {
                return answer(to, Value::object(vector));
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
        let runs_code = !x.as_object().is_none_or(|x| x.is_vector() || x.is_null());
        self.ask_primitive(
            world().primitives.named(name),
            [operands.call, list],
            runs_code,
            to,
        )
    }

    #[inline]
    pub(super) fn field(&mut self, to: Slot, operand: Operand, symbol: Operand) -> Flow {
        let ([x], symbol) = (self.fetch([operand])?, self.frame.code.constant(symbol));
        let choice = if x.has_class() {
            self.choose_for_primitive(world().symbols.dollar, x)?
        } else {
            Choice::Default
        };
        let found = match (&choice, x.as_object()) {
            (Choice::Default, Some(x)) if x.kind() == kind::ENVIRONMENT => member(x, symbol),
            (Choice::Default, Some(x)) if x.is_null() || x.kind() == kind::LIST => {
                field_of_list(x, symbol.print_name())
            }
            _ => None,
        };
        if let Some(found) = found {
            self.registers().finish(to, found, &[operand]);
            return Ok(());
        }
        let to = self.frame.slot(to);
        self.consume_for_r(&[operand]);
        let binding = x
            .of_kind(kind::ENVIRONMENT)
            .and_then(|environment| environment.binding(symbol));
        let promise = binding
            .and_then(|found| stored_in(found.cell()))
            .filter(|held| held.kind() == kind::PROMISE);
        let active = binding
            .map(|found| found.cell())
            .filter(|cell| cell.kind() != kind::SYMBOL && cell.has(layout::ACTIVE));
        if let (Choice::Default, Some(function)) = (
            &choice,
            active
                .map(Sexp::car)
                .filter(|function| function.kind() == kind::CLOSURE),
        ) && self.call_on_values(
            to,
            [function; 2],
            &[],
            Caller::Environment(ffi::R_GlobalEnv),
        )? {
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

    pub(super) fn set_field(&mut self, to: Slot, value: Operand, symbol: Sexp) -> Flow {
        let (operands, to) = ([Operand::owned(to), value], self.frame.slot(to));
        self.unshare(to)?;
        let [x, value] = self.fetch(operands)?;
        let choice = if x.has_class() {
            self.choose_for_primitive(world().symbols.set_dollar, x)?
        } else {
            Choice::Default
        };
        self.consume_for_r(&operands);
        let result = match (&choice, x.as_object()) {
            (Choice::Default, Some(x)) if x.kind() == kind::ENVIRONMENT => {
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

    /// The temporary is one of the value's holders, and its variable or its list another.
    pub(super) fn unshare(&mut self, slot: Place) -> Attempt<()> {
        match slot.get().as_object() {
            Some(object) if object.references() > 2 => copy_in(slot, object),
            _ => Ok(()),
        }
    }

    pub(super) fn take_part(&mut self, to: Slot, part: Operand, whole: Slot) -> Attempt<()> {
        let ([value], slot) = (self.fetch([part])?, self.frame.slot(to));
        self.registers().finish(to, value, &[part]);
        // An environment is not copied, so who else has it makes no difference to its variables.
        let whole = self.frame.slot(whole).get().as_object();
        let is_in_shared =
            whole.is_some_and(|whole| whole.kind() != kind::ENVIRONMENT && whole.references() > 2);
        let is_promised = |part: Sexp| {
            whole.is_some_and(|whole| {
                whole.kind() == kind::ENVIRONMENT && is_of_promise(whole, part)
            })
        };
        match value.as_object() {
            Some(part)
                if part.references() > 2
                    || part.references() > 1 && (is_in_shared || is_promised(part)) =>
            {
                copy_in(slot, part)
            }
            _ => Ok(()),
        }
    }
}

/// Whether an environment's promise holds the value. Other frames may share that promise.
fn is_of_promise(environment: Sexp, value: Sexp) -> bool {
    let mut held = environment.car().cells().filter_map(stored_in);
    held.any(|held| held.kind() == kind::PROMISE && Value::bound(held) == Value::object(value))
}

fn copy_in(slot: Place, object: Sexp) -> Attempt<()> {
    if object.kind() != kind::ENVIRONMENT && !object.is_null() {
        slot.replace(Value::object(world().heap.shallow_copy(object)?).retained())
            .release();
    }
    Ok(())
}

/// Says whether it has made the assignment.
fn assign_in_place(bracket: Bracket, x: Sexp, subscripts: &[Value], value: Value) -> Attempt<bool> {
    let is_single = |at: &Value| {
        at.tag() == tag::STRING
            || at.tag() != tag::LOGICAL && at.as_number().is_some_and(|at| at >= 1.0)
    };
    let positions = match subscripts {
        _ if bracket == Bracket::Double && !subscripts.iter().all(is_single) => None,
        &[subscript] if subscript.as_index() < x.length() => Some(smallvec![subscript.as_index()]),
        &[subscript] => positions(subscript, x.length(), x.names()),
        [_, _, ..] => cells(x, subscripts).map(|found| found.0),
        [] => None,
    };
    match (positions.as_deref(), bracket) {
        (Some(&[index]), Bracket::Double) if x.kind() == kind::LIST => {
            if !value.is_null() {
                x.set_item(index, world().heap.boxed(value)?);
            }
            Ok(!value.is_null())
        }
        (Some(positions), _) => scatter(x, positions, value),
        (None, _) => Ok(false),
    }
}

#[inline]
fn field_of_list(list: Sexp, name: Sexp) -> Option<Value> {
    let names = list.names();
    if list.has(layout::ALTREP)
        || !list.is_null() && names.is_null() && !list.attributes().is_null()
    {
        return None;
    }
    match position_of(names, name).ok()? {
        Some(index) => Some(Value::of(list.items()[index])),
        // R takes a longer name that starts alike.
        None => (!names
            .items()
            .iter()
            .any(|other| other.bytes().starts_with(name.bytes())))
        .then(Value::null),
    }
}

/// Gives the list with that field, which is a new one if it had to grow.
fn set_field_of_list(list: Sexp, name: Sexp, value: Value) -> Attempt<Option<Sexp>> {
    let (heap, names) = (&world().heap, list.names());
    let is_list = list.header() & (layout::KIND | layout::ALTREP | layout::S4) == kind::LIST.into();
    match position_of(names, name)
        .ok()
        .filter(|_| is_list && list.attribute(ffi::R_DimSymbol).is_null())
    {
        Some(Some(index)) => {
            list.set_item(index, heap.boxed(value)?);
            Ok(Some(list))
        }
        Some(None)
            if list
                .attributes()
                .cells()
                .all(|cell| cell.tag() == ffi::R_NamesSymbol) =>
        {
            let length = list.length();
            let longer = heap.resized(list, length + 1)?;
            let labels = if names.is_null() {
                heap.vector(kind::STRING, length + 1)
            } else {
                heap.resized(names, length + 1)
            }?;
            fill_item(labels, length, name);
            fill_item(longer, length, heap.boxed(value)?);
            heap.append_attribute(longer, ffi::R_NamesSymbol, labels)?;
            Ok(Some(longer))
        }
        _ => Ok(None),
    }
}
