//! `rbind()` and `cbind()`, and the method of the first for data frames that have the same columns.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{DataFrame, MEASURING, row_names};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::foresight::is_base_function;
use crate::vm::frame::{Argument, Caller};
use crate::vm::heap::{ListBuilder, Scope, fill_item};
use crate::vm::lookup::value_of;
use crate::vm::primitives::View;
use crate::vm::shortcuts::column::{Class, Column, is_canonical, strings, write};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try, is_original};
use crate::vm::value::{Value, tag};
use crate::vm::world;

static BINDING: Generics = Generics::new(&[
    ("rbind [[ is.matrix lengths", "data.frame"),
    ("levels", PLAIN),
    ("levels", "list"),
    ("unique anyDuplicated", "character integer numeric default"),
]);

/// A data frame, and the name of its argument or an empty string.
type Part = (Sexp, DataFrame);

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

/// `rbind.data.frame()`, which has no use for `stringsAsFactors` where all are data frames.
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
    let has_only_names = list
        .attributes()
        .cells()
        .all(|cell| cell.tag() == ffi::R_NamesSymbol);
    let has_objects = list
        .items()
        .iter()
        .find(|item| !item.is_null())
        .is_some_and(|item| item.is_object());
    (has_objects && has_only_names && !call.has(2)? && !call.has(3)?).or_decline()?;
    let (function, rbind) = (call.force(0)?, words().rbind);
    let is_rbind = match (function.as_string(), call.frame.caller) {
        (Some(name), Caller::Frame(caller)) => {
            name == rbind.print_name() && is_base_function(rbind, caller)
        }
        _ => function == value_of(rbind),
    };
    let names = list.names().items();
    (is_rbind && is_original(rbind) && (list.names().is_null() || names.len() == list.length()))
        .or_decline()?;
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
    let mut parts = SmallVec::<[Part; 2]>::new();
    for (name, value) in arguments {
        let is_option = matches!(
            name.bytes(),
            b"deparse.level" | b"make.row.names" | b"stringsAsFactors" | b"factor.exclude"
        );
        (name.is_ascii() && name != ffi::R_NaString && !is_option).or_decline()?;
        let data = (!value.is_null())
            .then(|| DataFrame::of(value))
            .transpose()?;
        parts.extend(
            data.filter(|data| data.rows.count > 0 && !data.columns.is_empty())
                .map(|data| (name, data)),
        );
    }
    let (heap, first) = (&world().heap, parts.first().or_decline()?.1);
    (first.object.attributes().tag() == ffi::R_NamesSymbol).or_decline()?;
    let count: usize = parts.iter().map(|(_, data)| data.rows.count).sum();
    (parts.iter().all(|(_, data)| data.names == first.names) && count <= i32::MAX as usize)
        .or_decline()?;
    call.rule_out_methods(&MEASURING)?;
    call.rule_out_methods(&BINDING)?;
    let (list, mut pieces) = (
        heap.vector(kind::LIST, first.columns.len())?,
        SmallVec::<[_; 2]>::new(),
    );
    for index in 0..first.columns.len() {
        pieces.clear();
        for (_, data) in &parts {
            pieces.push(data.column(call, index)?);
        }
        let _scope = Scope::new();
        let column = if pieces[0].class.is_factor() {
            join_factors(&pieces, count)
        } else {
            join(&pieces, count)
        };
        fill_item(list, index, column?);
    }
    let labels = join_row_names(&parts, count)?;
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

/// The first piece gives its attributes.
fn join(pieces: &[Column], count: usize) -> Try<Sexp> {
    let (heap, first) = (&world().heap, pieces[0]);
    let kind = pieces
        .iter()
        .fold(kind::LOGICAL, |kind, piece| kind.max(piece.view.kind));
    let is_all_missing = |view: View| {
        view.kind == kind::LOGICAL && (0..view.length).all(|at| view.int(at) == NA_INTEGER)
    };
    let fits = |view: View| {
        view.kind == kind || kind <= kind::DOUBLE || kind == kind::STRING && is_all_missing(view)
    };
    (first.class != Class::Span
        && pieces
            .iter()
            .all(|piece| piece.class == first.class && fits(piece.view)))
    .or_decline()?;
    let (column, mut at) = (heap.vector(kind, count)?, 0);
    for piece in pieces.iter().map(|piece| piece.view) {
        match (kind, piece.kind) {
            (kind::STRING, kind::LOGICAL) => {
                (at..at + piece.length).for_each(|at| fill_item(column, at, ffi::R_NaString))
            }
            _ => write(column, at, piece)?,
        }
        at += piece.length;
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
        .take_while(|(name, data)| name.length() == 0 && data.rows.count_from_one());
    let (numbered, rest) = parts.split_at(numbered.count());
    if rest.is_empty() {
        return Ok(row_names::automatic(count)?);
    }
    let start: usize = numbered.iter().map(|(_, data)| data.rows.count).sum();
    if rest
        .iter()
        .all(|(name, data)| name.length() == 0 && !data.rows.are_strings())
    {
        let own = rest
            .iter()
            .flat_map(|(_, data)| (0..data.rows.count).map(|row| data.rows.number(row)));
        return row_names::of_numbers(&(1..=start as i32).chain(own).collect::<Vec<_>>(), "");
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
        .flat_map(|(name, data)| (0..data.rows.count).map(move |row| (*name, &data.rows, row)));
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
