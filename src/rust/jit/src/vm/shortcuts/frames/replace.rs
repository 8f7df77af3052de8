//! Assigning to the cells, rows and columns of a data frame.

use smallvec::{SmallVec, smallvec};

use super::ownership::is_about_to_be_replaced;
use super::{DataFrame, row_names};
use crate::r::{Attempt, NA_INTEGER, NA_REAL, Sexp, ffi, kind, layout};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::View;
use crate::vm::shortcuts::column::{Class, Column, copy_of, is_canonical, set_class};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::positions::{
    self, are_distinct, are_distinct_strings, position_of, positions,
};
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

/// Each column that is assigned may keep a few objects on R's stack.
const WIDEST: usize = 200;

static ASSIGNING: Generics = Generics::new(&[("anyDuplicated", "integer double numeric default")]);
static SPLITTING: Generics = Generics::new(&[
    ("split", PLAIN),
    ("unique levels<-", "matrix array integer numeric default"),
]);
static GROWING: Generics = Generics::new(&[("duplicated", "integer numeric default")]);

/// `$<-.data.frame`.
pub fn field(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    let (value, name) = (call.foresee(2)?, call.foresee(1)?);
    data.set_named_column(call, name.as_string().or_decline()?, value)
}

/// `[[<-.data.frame`, for a whole column.
pub fn double_brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    (call.frame.arguments.count == 3).or_decline()?;
    let value = call.foresee(3)?;
    // R checks the value's length before it forces the subscript.
    let length = call.column_and_names(value)?.0.view.length;
    (length == data.rows.count || length == 1 && data.rows.count > 0).or_decline()?;
    let subscript = call.force(1)?;
    match subscript.as_string() {
        Some(name) if are_distinct_strings(data.names) => data.set_named_column(call, name, value),
        _ => data.set_column(call, data.position(subscript)?, value),
    }
}

/// `[<-.data.frame`, with a subscript for rows and one for columns, of which R forces the second first.
pub fn brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    (call.frame.arguments.count == 4).or_decline()?;
    call.rule_out_methods(&ASSIGNING)?;
    let (has_rows, value) = (call.has(1)?, call.foresee(3)?);
    let columns = match call.has(2)? {
        true => positions(call.force(2)?, data.columns.len(), data.names)?,
        false => positions::all(data.columns.len()),
    };
    ((1..=WIDEST).contains(&columns.len()) && are_distinct(&columns)).or_decline()?;
    if !has_rows {
        let length = call.column_and_names(value)?.0.view.length;
        (columns.len() == 1 && length > 0 && value.kind() != kind::LIST).or_decline()?;
        return data.set_column(call, columns[0] as usize, value);
    }
    let subscript = call.force(1)?;
    let is_new = subscript
        .as_whole()
        .is_some_and(|row| row as usize == data.rows.count + 1);
    let rows = match is_new {
        true => smallvec![data.rows.count as u32],
        false => positions(subscript, data.rows.count, data.rows.strings())?,
    };
    if rows.is_empty() {
        View::length_of(subscript)
            .is_some_and(|length| length > 0)
            .or_decline()?;
        return Ok(Value::object(data.writable(call)?));
    }
    let mut parts = split(call, value, rows.len(), columns.len())?;
    for (part, &index) in parts.iter_mut().zip(&columns) {
        *part = converted(*part, data.column(call, index as usize)?)?;
    }
    let list = if is_new {
        data.with_another_row(call, value)?
    } else {
        data.writable(call)?
    };
    for (part, &index) in parts.iter().zip(&columns) {
        let _scope = Scope::new();
        // Where the list is a copy, the original counts as a reference too.
        let mut column = list.items()[index as usize];
        if column.references() > 1 || column.has(layout::ALTREP) {
            column = copy_with_attributes(column, column.length())?;
            list.set_item(index as usize, column);
        }
        scatter(column, &rows, part.view);
    }
    Ok(Value::object(list))
}

/// The value for each column, which has one element or one for each row.
fn split(call: &mut Call, value: Value, rows: usize, columns: usize) -> Try<SmallVec<[Column; 4]>> {
    let parts: SmallVec<[Column; 4]> = if let Some(list) = value.of_kind(kind::LIST) {
        let has_only_names = list
            .attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol);
        ((has_only_names || DataFrame::of(value).is_ok()) && list.items().len() == columns)
            .or_decline()?;
        list.items()
            .iter()
            .map(|&part| call.column(Value::object(part)))
            .collect::<Try<_>>()?
    } else if columns == 1 {
        smallvec![call.column_and_names(value)?.0]
    } else {
        let whole = call.column_and_names(value)?.0;
        let length = whole.view.length;
        (whole.class == Class::Plain && (length == 1 || rows == 1 && length == columns))
            .or_decline()?;
        call.rule_out_methods(&SPLITTING)?;
        (0..columns)
            .map(|at| call.column(whole.view.element(at % length)))
            .collect::<Try<_>>()?
    };
    parts
        .iter()
        .all(|part| part.view.length == 1 || part.view.length == rows)
        .or_decline()?;
    Ok(parts)
}

/// The elements to store in a column, whose type and attributes must stay as they are.
fn converted(part: Column, column: Column) -> Try<Column> {
    let (given, own) = (part.view, column.view);
    if !column.class.is_factor() {
        let fits = match own.kind {
            kind::STRING => given.kind == kind::STRING,
            _ => own.is_numeric() && given.kind <= own.kind,
        };
        (fits && part.class == column.class && column.class != Class::Span).or_decline()?;
        return Ok(part);
    }
    let is_class_last = own.value.sexp().attributes().tag() != ffi::R_ClassSymbol;
    let levels = column.detail.items();
    (is_class_last && !levels.contains(&ffi::R_NaString)).or_decline()?;
    let codes = world().heap.vector(kind::INTEGER, given.length)?;
    for (at, code) in codes.slice_mut().iter_mut().enumerate() {
        let label = match given.kind {
            kind::STRING => given.item(at),
            _ => part
                .class
                .is_factor()
                .then(|| part.label(at))
                .flatten()
                .or_decline()?,
        };
        *code = match is_canonical(label) {
            true => position_of(label, levels)?.or_decline()? as i32 + 1,
            false => (label == ffi::R_NaString)
                .then_some(NA_INTEGER)
                .or_decline()?,
        };
    }
    Ok(Column {
        view: View::of(Value::object(codes)).or_decline()?,
        ..column
    })
}

fn scatter(column: Sexp, rows: &[u32], part: View) {
    let pairs = rows
        .iter()
        .enumerate()
        .map(|(from, &to)| (to as usize, from.min(part.length - 1)));
    match column.kind() {
        kind::DOUBLE => pairs.for_each(|(to, from)| column.slice_mut()[to] = part.double(from)),
        kind::STRING => pairs.for_each(|(to, from)| column.set_item(to, part.item(from))),
        _ => pairs.for_each(|(to, from)| column.slice_mut()[to] = part.int(from)),
    }
}

fn copy_with_attributes(column: Sexp, length: usize) -> Attempt<Sexp> {
    let copy = copy_of(
        View::of(Value::object(column)).expect("it has been read"),
        length,
    )?;
    world().heap.copy_attributes(copy, column)?;
    Ok(copy)
}

impl DataFrame {
    /// The list itself if nothing could tell, or else a copy. Either has the class last, as R leaves it.
    fn writable(&self, call: &Call) -> Attempt<Sexp> {
        let last = self.object.attributes().cells().last();
        if last.is_some_and(|cell| cell.tag() == ffi::R_ClassSymbol)
            && is_about_to_be_replaced(call.frame, self.object)
        {
            return Ok(self.object);
        }
        let list = world().heap.items(kind::LIST, self.columns)?;
        self.pass_attributes(list, |_, value| Some(value))?;
        set_class(list, self.classes)?;
        Ok(list)
    }

    fn whole_column(&self, call: &mut Call, value: Value) -> Try<Sexp> {
        let column = call.column_and_names(value)?.0.recycled(self.rows.count)?;
        // A later assignment could lengthen it in place, and then fail.
        if column.has(layout::GROWABLE) {
            column.mark_shared();
        }
        Ok(column)
    }

    fn set_column(&self, call: &mut Call, index: usize, value: Value) -> Try<Value> {
        let (column, list) = (self.whole_column(call, value)?, self.writable(call)?);
        list.set_item(index, column);
        Ok(Value::object(list))
    }

    fn set_named_column(&self, call: &mut Call, name: Sexp, value: Value) -> Try<Value> {
        if let Some(index) = position_of(name, self.names)? {
            return self.set_column(call, index, value);
        }
        let (heap, width) = (&world().heap, self.columns.len());
        let column = self.whole_column(call, value)?;
        let (list, names) = (
            heap.resized(self.object, width + 1)?,
            heap.resized(self.object.names(), width + 1)?,
        );
        fill_item(list, width, column);
        fill_item(names, width, name);
        heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
        self.pass_attributes(list, |name, value| {
            (name != ffi::R_NamesSymbol).then_some(value)
        })?;
        self.finish(list)
    }

    /// A copy with a row of missing values, where the rows are numbered from 1.
    fn with_another_row(&self, call: &mut Call, value: Value) -> Try<Sexp> {
        // R would take a new name from a data frame.
        let is_numbered = !value.has_class() || DataFrame::of(value)?.rows.count_from_one();
        (is_numbered && self.rows.count_from_one()).or_decline()?;
        call.rule_out_methods(&GROWING)?;
        let (heap, count) = (&world().heap, self.rows.count);
        let list = heap.vector(kind::LIST, self.columns.len())?;
        for index in 0..self.columns.len() {
            let column = self.column(call, index)?;
            let _scope = Scope::new();
            let longer = copy_of(column.view, count + 1)?;
            match longer.kind() {
                kind::DOUBLE => longer.slice_mut()[count] = NA_REAL,
                kind::STRING => fill_item(longer, count, ffi::R_NaString),
                kind::LIST => {}
                _ => longer.slice_mut()[count] = NA_INTEGER,
            }
            let is_in_order = column.class == Class::Plain
                || column.class == Class::Date
                || column.class.is_factor()
                    && self.columns[index].attributes().tag() != ffi::R_ClassSymbol;
            is_in_order.or_decline()?;
            fill_item(list, index, column.dress(longer)?);
        }
        let labels = row_names::of_numbers(&(1..=count as i32 + 1).collect::<Vec<_>>(), "")?;
        self.pass_attributes(list, |name, value| {
            Some(if name == ffi::R_RowNamesSymbol {
                labels
            } else {
                value
            })
        })?;
        set_class(list, self.classes)?;
        Ok(list)
    }
}
