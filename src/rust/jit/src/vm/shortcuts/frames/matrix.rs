//! Data frames to and from matrices.

use super::construct::finish;
use super::{DataFrame, LABELLING, MEASURING, row_names};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::masks;
use crate::vm::primitives::combining::join;
use crate::vm::primitives::writing::{append_digits, written};
use crate::vm::primitives::{Primitive, View};
use crate::vm::shortcuts::column::write;
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::positions::are_distinct_strings;
use crate::vm::shortcuts::vectors::plain;
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

static FLATTENING: Generics =
    Generics::new(&[("levels", PLAIN), ("as.matrix as.list", "data.frame")]);

/// The extents of a matrix that has elements, and no other attribute but untitled labels, and those.
fn shape_of(x: Value) -> Try<([usize; 2], [Sexp; 2])> {
    let matrix = x
        .as_object()
        .filter(|x| x.is_plain_vector() && x.kind() != kind::LIST)
        .or_decline()?;
    let is_known = |cell: Sexp| {
        [ffi::R_DimSymbol, ffi::R_DimNamesSymbol].contains(&cell.tag())
            && cell.car().attributes().is_null()
    };
    let &[rows @ 1..=i32::MAX, columns @ 1..=i32::MAX] =
        matrix.attribute(ffi::R_DimSymbol).slice::<i32>()
    else {
        return None.or_decline();
    };
    let labels = matrix
        .attribute(ffi::R_DimNamesSymbol)
        .items()
        .first_chunk()
        .copied()
        .unwrap_or([Sexp::null(); 2]);
    let is_plain =
        |names: &Sexp| names.attributes().is_null() && names.items().len() == names.length();
    (matrix.attributes().cells().all(is_known) && labels.iter().all(is_plain)).or_decline()?;
    Ok(([rows as usize, columns as usize], labels))
}

/// `as.data.frame.matrix()`.
pub fn to_frame(call: &mut Call) -> Try<Value> {
    let matrix = call.foresee(0)?;
    (!call.has(1)? && !call.has(2)?).or_decline()?;
    if matrix.kind() == kind::STRING {
        (call.foresee(5)?.as_flag() == Some(false)).or_decline()?;
    }
    columns_of(matrix, false)
}

/// Columns without names are numbered. For `data.frame()` they get no letter.
pub fn columns_of(matrix: Value, is_for_data_frame: bool) -> Try<Value> {
    let (heap, ([rows, columns], [labels, names])) = (&world().heap, shape_of(matrix)?);
    (!names.is_null() || columns > 1 || !is_for_data_frame).or_decline()?;
    let names = match names.is_null() {
        true => heap.boxed(written(columns, |at, text| {
            text.extend((!is_for_data_frame).then_some(b'V'));
            append_digits(text, at as u64 + 1, 1);
            Ok(())
        })?)?,
        false => names
            .items()
            .iter()
            .all(|name| name.length() > 0)
            .then_some(names)
            .or_decline()?,
    };
    let labels = match labels.is_null() {
        true => row_names::automatic(rows)?,
        false => are_distinct_strings(labels.items())
            .then_some(labels)
            .or_decline()?,
    };
    let list = heap.vector(kind::LIST, columns)?;
    for index in 0..columns {
        let _scope = Scope::new();
        let column = heap.vector(matrix.kind(), rows)?;
        copy_elements(column, 0, matrix.sexp(), index * rows..(index + 1) * rows);
        fill_item(list, index, column);
    }
    finish(list, names, labels)
}

impl DataFrame {
    /// Gives a vector of its cells their extents and labels.
    fn shaped(&self, call: &mut Call, cells: Sexp) -> Try<Value> {
        let (heap, extents) = (
            &world().heap,
            [self.rows.count as i32, self.columns.len() as i32],
        );
        [&MEASURING, &LABELLING, &FLATTENING]
            .into_iter()
            .try_for_each(|generics| call.rule_out_methods(generics))?;
        let labels = if self.rows.are_automatic() {
            Sexp::null()
        } else {
            self.rows.as_strings()?
        };
        let labels = heap.items(kind::LIST, &[labels, self.object.names()])?;
        heap.append_shape(cells, &extents, labels)?;
        Ok(Value::object(cells))
    }

    fn with_cells(x: Value) -> Try<Self> {
        let data = Self::of(x)?;
        (1..=i32::MAX as usize)
            .contains(&(data.rows.count * data.columns.len()))
            .then_some(data)
            .or_decline()
    }

    /// For columns that are all numbers or all strings.
    fn as_matrix(&self, call: &mut Call) -> Try<Value> {
        let columns = self.columns.iter().map(|&column| Value::object(column));
        let is_numeric = plain(Value::object(self.columns[0]))?.is_numeric();
        for column in columns.clone().map(plain) {
            column
                .is_ok_and(|column| {
                    column.length == self.rows.count && column.is_numeric() == is_numeric
                })
                .or_decline()?;
        }
        self.shaped(call, join(columns)?)
    }
}

/// `as.matrix.data.frame()`.
pub fn of_frame(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 1).or_decline()?;
    DataFrame::with_cells(call.foresee(0)?)?.as_matrix(call)
}

/// `is.na.data.frame()`.
pub fn missing_cells(call: &mut Call) -> Try<Value> {
    let (heap, data) = (&world().heap, DataFrame::with_cells(call.foresee(0)?)?);
    let is_usual = |name: &Sexp| name.is_ascii() && !matches!(name.bytes(), b"" | b"deparse.level");
    data.names.iter().all(is_usual).or_decline()?;
    let cells = heap.vector(kind::LOGICAL, data.rows.count * data.columns.len())?;
    for index in 0..data.columns.len() {
        let _scope = Scope::new();
        let mask = masks::is_na(data.column(call, index)?.view.written_out()?)?.or_decline()?;
        write(
            cells,
            index * data.rows.count,
            View::of(Value::object(mask)).or_decline()?,
        )?;
    }
    data.shaped(call, cells)
}

/// `rowSums()` or one of its kin, which has a routine of that name and a result for each of an extent.
pub fn margin(call: &mut Call, routine: Sexp, extent: usize) -> Try<Value> {
    let x = call.force_in(words().is_data_frame, 0)?;
    let (heap, skips) = (&world().heap, call.foresee(1)?);
    (skips.as_flag().is_some() && !call.has(2)?).or_decline()?;
    let x = if x.has_class() {
        DataFrame::with_cells(x)?.as_matrix(call)?
    } else {
        x
    };
    let ([rows, columns], labels) = shape_of(x)?;
    // R polls for interrupts in a larger one.
    (matches!(x.kind(), kind::LOGICAL | kind::INTEGER | kind::DOUBLE) && rows * columns < 1 << 20)
        .or_decline()?;
    let result = Primitive::run_internal(
        routine,
        &[x, Value::count(rows), Value::count(columns), skips],
    )?;
    if labels[extent].is_null() {
        return Ok(result);
    }
    let result = heap.boxed(result)?;
    heap.append_attribute(result, ffi::R_NamesSymbol, labels[extent])?;
    Ok(Value::object(result))
}

/// The matrix that has these rows, which are plain vectors of one length.
pub fn of_rows(rows: &[Sexp]) -> Try<Value> {
    let views = rows.iter().map(|&row| plain(Value::object(row)));
    let (heap, views) = (&world().heap, views.collect::<Try<Vec<_>>>()?);
    let (first, count) = (*views.first().or_decline()?, views.len());
    let is_alike =
        |row: &View| row.length == first.length && row.is_numeric() == first.is_numeric();
    let cells = first.length * count;
    (views.iter().all(is_alike) && (1..=i32::MAX as usize).contains(&cells)).or_decline()?;
    let kind = views
        .iter()
        .fold(first.kind, |kind, row| kind.max(row.kind));
    let matrix = heap.vector(kind, cells)?;
    for (index, row) in views.iter().enumerate() {
        for (column, cell) in (0..first.length).zip((index..).step_by(count)) {
            match kind {
                kind::DOUBLE => matrix.set_element(cell, row.double(column)),
                kind::STRING => fill_item(matrix, cell, row.item(column)),
                _ => matrix.set_element(cell, row.int(column)),
            }
        }
    }
    let extents = heap.numbers(kind::INTEGER, &[count as i32, first.length as i32])?;
    heap.append_attribute(matrix, ffi::R_DimSymbol, extents)?;
    Ok(Value::object(matrix))
}
