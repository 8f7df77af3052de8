//! `rbind()` and `cbind()`, and the method of the first for rows that have the same columns.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::row_names::{self, RowNames};
use super::{DataFrame, MEASURING, WIDEST, growth};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::foresight::is_base_function;
use crate::vm::frame::{Argument, Caller};
use crate::vm::heap::{ListBuilder, Scope, fill_item};
use crate::vm::lookup::value_of;
use crate::vm::primitives::sets::compared;
use crate::vm::primitives::writing::as_strings;
use crate::vm::primitives::{View, unless_declined, with_strings};
use crate::vm::shortcuts::column::{Class, Column, is_canonical, strings, write};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::ownership::is_about_to_be_extended;
use crate::vm::shortcuts::positions::{Positions, are_distinct_strings, position_of};
use crate::vm::shortcuts::vectors::plain;
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try, is_original};
use crate::vm::subscripts::{has_only_names, stored_names};
use crate::vm::value::{Value, tag};
use crate::vm::world;

static BINDING: Generics = Generics::new(&[
    ("rbind [[ is.matrix lengths", "data.frame"),
    ("levels", PLAIN),
    ("levels", "list"),
    ("unique anyDuplicated", "character integer numeric default"),
]);

/// One argument's rows.
struct Part {
    /// That of the argument, or an empty string.
    name: Sexp,
    rows: RowNames,
    /// A data frame, a list or a vector.
    value: Value,
    /// Its index for each of the result's columns. It is empty if they are in order.
    order: Positions,
}

impl Part {
    /// `None` if it has no rows. The first is a data frame, whose names the others must have.
    fn of(name: Sexp, value: Value, first: Option<&DataFrame>) -> Try<Option<Self>> {
        let (rows, names) = match DataFrame::of(value) {
            _ if value.is_null() => return Ok(None),
            Ok(data) if data.rows.count == 0 || data.columns.is_empty() => return Ok(None),
            Ok(data) => (data.rows, data.names),
            Err(_) => {
                let view = View::of(value)
                    .filter(|_| has_only_names(value))
                    .or_decline()?;
                (view.length == first.or_decline()?.columns.len()).or_decline()?;
                match view.kind {
                    kind::LIST => {
                        let names = value.sexp().names();
                        (names.items().len() == names.length()).or_decline()?;
                        let count = View::length_of(view.element(0))
                            .filter(|&count| count > 0)
                            .or_decline()?;
                        (RowNames::numbered(count), names.items())
                    }
                    _ => (RowNames::numbered(1), &[][..]),
                }
            }
        };
        let order = match first.filter(|first| !names.is_empty() && first.names != names) {
            Some(first) => {
                (names.len() == first.names.len() && are_distinct_strings(first.names))
                    .or_decline()?;
                let position = |&name| Try::Ok(position_of(name, names)?.or_decline()? as u32);
                first.names.iter().map(position).collect::<Try<_>>()?
            }
            None => Positions::new(),
        };
        Ok(Some(Self {
            name,
            rows,
            value,
            order,
        }))
    }

    fn column(&self, call: &mut Call, index: usize) -> Try<Column> {
        let index = self.order.get(index).map_or(index, |&own| own as usize);
        let column = call.column(match self.value.of_kind(kind::LIST) {
            Some(list) => Value::object(list.items()[index]),
            None => Some(View::of(self.value).or_decline()?.element(index))
                .filter(|x| x.is_value())
                .or_decline()?,
        })?;
        (column.view.length == self.rows.count)
            .then_some(column)
            .or_decline()
    }
}

/// `rbind()` or `cbind()`. R forces arguments until one has a method, and the method forces the others.
pub fn dispatch(call: &mut Call, method: Sexp) -> Try<Value> {
    // The body is a call of `.Internal()`, whose argument is the call that the method gets.
    let body = call.frame.function().body().expression();
    (!call.has(1)? && body.kind() == kind::CALL && body.car() == words().internal).or_decline()?;
    let (level, inner) = (Value::double(1.0), body.cdr().car());
    for (_, argument) in call.dots() {
        let value = call.force_argument(argument)?;
        if value.has_class() {
            DataFrame::of(value)?;
            let level = Argument::new(words().deparse_level, level, Some(words().deparse_level));
            let forward = |(name, argument): (Sexp, &'static Argument)| {
                Argument::new(name, argument.reference(tag::FORWARDED), None)
            };
            return call.hand_over(
                method,
                inner,
                [level].into_iter().chain(call.dots().map(forward)),
            );
        }
        value
            .as_object()
            .is_none_or(|x| x.is_null() || x.is_vector() && !x.has(layout::S4))
            .or_decline()?;
    }
    let (heap, null, mut list) = (&world().heap, Sexp::null(), ListBuilder::new());
    list.push(heap.uncounted_cell(heap.boxed(level)?, null, null)?);
    for (name, argument) in call.dots() {
        list.push(heap.uncounted_cell(call.vm.promise_of(argument)?, null, name)?);
    }
    call.hand_to_routine(inner, list.finish())
}

/// `rbind.data.frame()`, which has no use for `stringsAsFactors` where one is a data frame.
pub fn method(call: &mut Call) -> Try<Value> {
    (!call.has(2)? && !call.has(4)?).or_decline()?;
    let text = |name: Sexp| {
        if name.is_null() {
            ffi::R_BlankString
        } else {
            name.print_name()
        }
    };
    let values = call.force_dots()?;
    bind(
        call,
        values.iter().map(|&(name, value)| (text(name), value)),
    )
}

/// `do.call(rbind, )`, which may have more arguments than a frame can.
pub fn do_call(call: &mut Call) -> Try<Value> {
    let list = call
        .force(1)?
        .of_kind(kind::LIST)
        .filter(|list| !list.has(layout::ALTREP))
        .or_decline()?;
    let has_objects = list
        .items()
        .iter()
        .find(|item| !item.is_null())
        .is_some_and(|item| item.is_object());
    let has_vectors =
        (list.items().first()).is_some_and(|&item| plain(Value::object(item)).is_ok());
    ((has_objects || has_vectors) && !list.has(layout::S4) && !call.has(2)? && !call.has(3)?)
        .or_decline()?;
    let (function, rbind) = (call.force(0)?, words().rbind);
    let is_rbind = match (function.as_string(), call.frame.caller) {
        (Some(name), Caller::Frame(caller)) => {
            name == rbind.print_name() && is_base_function(rbind, caller)
        }
        _ => function == value_of(rbind),
    };
    with_strings(Value::object(stored_names(list)))?;
    let names = stored_names(list).items();
    (is_rbind && is_original(rbind) && names.len() == stored_names(list).length()).or_decline()?;
    if has_vectors {
        names.is_empty().or_decline()?;
        return super::matrix::of_rows(list.items());
    }
    let name = |index: usize| names.get(index).copied().unwrap_or(ffi::R_BlankString);
    bind(
        call,
        list.items()
            .iter()
            .enumerate()
            .map(|(index, &item)| (name(index), Value::object(item))),
    )
}

fn bind(call: &mut Call, arguments: impl Iterator<Item = (Sexp, Value)>) -> Try<Value> {
    let (mut parts, mut first) = (SmallVec::<[Part; 2]>::new(), None);
    for (name, value) in arguments {
        let is_option = matches!(
            name.bytes(),
            b"deparse.level" | b"make.row.names" | b"stringsAsFactors" | b"factor.exclude"
        );
        (name.is_ascii() && name != ffi::R_NaString && !is_option).or_decline()?;
        parts.extend(Part::of(name, value, first.as_ref())?);
        if first.is_none() && !parts.is_empty() {
            first = Some(DataFrame::of(value)?);
        }
    }
    let (heap, first) = (&world().heap, first.or_decline()?);
    let count: usize = parts.iter().map(|part| part.rows.count).sum();
    (first.object.attributes().tag() == ffi::R_NamesSymbol && count <= i32::MAX as usize)
        .or_decline()?;
    call.rule_out_methods(&MEASURING)?;
    call.rule_out_methods(&BINDING)?;
    let labels = join_row_names(&parts, count)?;
    if first.rows.count >= growth::SHORTEST
        && count - first.rows.count < first.rows.count
        && first.columns.len() <= WIDEST
        && first.has_class_last()
        && is_about_to_be_extended(call.frame, first.object)
        && let Some(extended) = unless_declined(extend(call, first, &parts, labels))?
    {
        return Ok(extended);
    }
    let list = heap.vector(kind::LIST, first.columns.len())?;
    for index in 0..first.columns.len() {
        let _scope = Scope::new();
        let pieces = pieces_of(call, &parts, index)?;
        fill_item(list, index, join(&pieces)?);
    }
    heap.append_attribute(list, ffi::R_NamesSymbol, first.object.names())?;
    first.pass_attributes(list, |name, value| {
        (name != ffi::R_NamesSymbol).then_some(if name == ffi::R_RowNamesSymbol {
            labels
        } else {
            value
        })
    })?;
    first.finish(list)
}

/// Adds the other parts' rows to the first, which nothing else will see again.
fn extend(call: &mut Call, first: DataFrame, parts: &[Part], labels: Sexp) -> Try<Value> {
    let mut columns = SmallVec::<[(Sexp, View); 8]>::new();
    for (index, &own) in first.columns.iter().enumerate() {
        let mut pieces = pieces_of(call, parts, index)?;
        let old = pieces[0].view;
        pieces[0].view.length = 0;
        let tail = Some(join(&pieces)?)
            .filter(|tail| tail.kind() == old.kind)
            .or_decline()?;
        let length = old.length + tail.length();
        let describe = |x: Sexp| {
            x.attributes()
                .cells()
                .map(|cell| (cell.tag(), cell.car().items()))
        };
        let column = match growth::has_room(own, length) && describe(own).eq(describe(tail)) {
            true => own,
            false => {
                let longer = growth::longer(old, length, true)?;
                world()
                    .heap
                    .copy_attributes(longer, tail)
                    .map(|()| longer)?
            }
        };
        columns.push((column, View::of(Value::object(tail)).or_decline()?));
    }
    for (index, (column, tail)) in columns.into_iter().enumerate() {
        growth::lengthen(column, first.rows.count + tail.length);
        write(column, first.rows.count, tail)?;
        first.object.set_item(index, column);
    }
    DataFrame::set_row_names(first.object, labels);
    Ok(Value::object(first.object))
}

fn pieces_of(call: &mut Call, parts: &[Part], index: usize) -> Try<SmallVec<[Column; 2]>> {
    let pieces: SmallVec<[_; 2]> = parts
        .iter()
        .map(|part| part.column(call, index))
        .collect::<Try<_>>()?;
    // Only a data frame adds levels.
    (!pieces[0].class.is_factor() || parts.iter().all(|part| part.value.has_class()))
        .or_decline()?;
    Ok(pieces)
}

/// The first piece gives its attributes.
fn join(pieces: &[Column]) -> Try<Sexp> {
    let count = pieces.iter().map(|piece| piece.view.length).sum();
    if pieces[0].class.is_factor() {
        return join_factors(pieces, count);
    }
    let (heap, first) = (&world().heap, pieces[0]);
    let kind = pieces
        .iter()
        .fold(kind::LOGICAL, |kind, piece| kind.max(piece.view.kind));
    let is_all_missing = |view: View| {
        view.kind == kind::LOGICAL && (0..view.length).all(|at| view.int(at) == NA_INTEGER)
    };
    // R converts what has gone before each time that the type widens.
    let fits = |view: View| {
        view.kind == kind
            || kind <= kind::DOUBLE
            || kind == kind::STRING && (first.view.kind == kind || is_all_missing(view))
    };
    let is_alike = |piece: &Column| match first.class {
        Class::Plain if first.view.kind == kind::STRING && piece.class.is_factor() => true,
        Class::Span => piece.class == Class::Span && piece.detail.items() == first.detail.items(),
        class => piece.class == class,
    };
    pieces
        .iter()
        .all(|piece| is_alike(piece) && fits(piece.view))
        .or_decline()?;
    let (column, mut at) = (heap.vector(kind, count)?, 0);
    for piece in pieces.iter().filter(|piece| piece.view.length > 0) {
        let _scope = Scope::new();
        let elements = match kind {
            kind::STRING if piece.class.is_factor() => compared(piece.view.value)?,
            kind::STRING => as_strings(piece.view)?,
            _ => piece.view,
        };
        write(column, at, elements)?;
        at += elements.length;
    }
    if first.class != Class::Plain {
        heap.copy_attributes(column, first.view.value.sexp())?;
    }
    Ok(column)
}

/// The levels are those of each factor, and the strings of any other piece, as they first appear.
fn join_factors(pieces: &[Column], count: usize) -> Try<Sexp> {
    let heap = &world().heap;
    let (mut levels, mut codes) = (Vec::new(), FxHashMap::default());
    let mut code_of = |label: Sexp| -> Try<i32> {
        is_canonical(label).or_decline()?;
        Ok(*codes.entry(label).or_insert_with(|| {
            levels.push(label);
            levels.len() as i32
        }))
    };
    let column = heap.vector(kind::INTEGER, count)?;
    let mut places = column.slice_mut::<i32>().iter_mut();
    let (mut recoding, mut recoded) = (Vec::new(), &[][..]);
    for (index, piece) in pieces.iter().enumerate() {
        let (view, own) = (piece.view, piece.detail.items());
        let places = (0..view.length).zip(&mut places);
        if view.kind == kind::STRING {
            for (at, place) in places {
                *place = if view.item(at) == ffi::R_NaString {
                    NA_INTEGER
                } else {
                    code_of(view.item(at))?
                };
            }
            continue;
        }
        (piece.class.is_factor() && !own.is_empty()).or_decline()?;
        if own != recoded {
            recoding = own
                .iter()
                .map(|&label| code_of(label))
                .collect::<Try<_>>()?;
            recoded = own;
        }
        // R refuses a first factor whose levels repeat.
        (index > 0 || recoding[own.len() - 1] as usize == own.len()).or_decline()?;
        for (at, place) in places {
            *place = match view.int(at) {
                NA_INTEGER => NA_INTEGER,
                code => *recoding.get((code as usize).wrapping_sub(1)).or_decline()?,
            };
        }
    }
    let is_ordered = pieces.iter().all(|piece| piece.class != Class::Factor);
    let classes = if is_ordered {
        pieces[0].classes
    } else {
        strings([words().factor])?
    };
    Ok(Column {
        classes,
        detail: heap.items(kind::STRING, &levels)?,
        ..pieces[0]
    }
    .dress(column)?)
}

fn join_row_names(parts: &[Part], count: usize) -> Try<Sexp> {
    let heap = &world().heap;
    // Rows go on being numbered until a part has names of its own.
    let numbered = parts
        .iter()
        .take_while(|part| part.name.length() == 0 && part.rows.count_from_one());
    let (numbered, rest) = parts.split_at(numbered.count());
    if rest.is_empty() {
        return Ok(row_names::automatic(count)?);
    }
    // A vector is numbered by other rules.
    parts
        .iter()
        .all(|part| part.value.kind() == kind::LIST)
        .or_decline()?;
    let start: usize = numbered.iter().map(|part| part.rows.count).sum();
    if rest
        .iter()
        .all(|part| part.name.length() == 0 && !part.rows.are_strings())
    {
        let own = rest
            .iter()
            .flat_map(|part| (0..part.rows.count).map(|row| part.rows.number(row)));
        if count > 2 && own.eq(start as i32 + 1..=count as i32) {
            return Ok(heap.numbers(kind::INTEGER, &[NA_INTEGER, count as i32])?);
        }
        let mut numbers: Vec<_> = (1..=start as i32).collect();
        rest.iter()
            .for_each(|part| part.rows.append_numbers(&mut numbers));
        return row_names::of_numbers(&numbers, "");
    }
    let (labels, mut text) = (heap.vector(kind::STRING, count)?, Vec::new());
    for row in 0..start {
        let _scope = Scope::new();
        text.clear();
        row_names::append_number(&mut text, row as i32 + 1)?;
        fill_item(labels, row, heap.string(&text)?);
    }
    let rows = rest
        .iter()
        .flat_map(|part| (0..part.rows.count).map(move |row| (part.name, &part.rows, row)));
    for ((name, own, row), at) in rows.zip(start..) {
        let _scope = Scope::new();
        let label = match (name.length(), own.strings().get(row)) {
            (0, Some(&label)) => label,
            (1.., _) if own.count == 1 => name,
            (length, label) => {
                text.clear();
                text.extend(name.bytes());
                text.extend((length > 0).then_some(b'.'));
                match label {
                    Some(label) => {
                        text.extend(label.is_ascii().then(|| label.bytes()).or_decline()?)
                    }
                    None => row_names::append_number(&mut text, own.number(row))?,
                }
                heap.string(&text)?
            }
        };
        fill_item(labels, at, label);
    }
    row_names::made_unique(labels, "")
}
