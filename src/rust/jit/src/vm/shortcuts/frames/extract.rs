//! Taking rows, columns and measures of a data frame.

use super::row_names::RowNames;
use bulk::sets;

use super::{DataFrame, LABELLING, MEASURING};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::sets::keys;
use crate::vm::shortcuts::classed::logicals;
use crate::vm::shortcuts::column::{Class, set_class};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::positions::{self, Positions, Rows, are_distinct_strings, positions};
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::{Value, tag};
use crate::vm::world;

static SELECTING: Generics = Generics::new(&[
    ("anyDuplicated", "character integer numeric default"),
    ("[", "default"),
]);
static COMPARING: Generics = Generics::new(&[
    ("duplicated", PLAIN),
    (
        "duplicated",
        "list factor ordered Date POSIXct POSIXt difftime",
    ),
    ("as.double as.numeric", "factor ordered"),
    ("as.list [ [[ [<-", "data.frame"),
]);

/// `[.data.frame`. R forces `j`, then `drop`, then `i`, unless `i` is missing.
pub fn brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.drop)?;
    call.rule_out_methods(&SELECTING)?;
    let (has_rows, has_columns, has_drop) = (call.has(1)?, call.has(2)?, call.has(3)?);
    let width = data.columns.len();
    if call.frame.arguments.count - usize::from(has_drop) < 3 {
        (has_rows && !has_drop && call.is_dispatched_on(data.classes)).or_decline()?;
        let list = data.some_columns(&positions(call.force(1)?, width, data.names)?)?;
        world()
            .heap
            .append_attribute(list, ffi::R_RowNamesSymbol, data.rows.stored)?;
        return data.finish(list);
    }
    if !has_rows {
        let drops = !has_drop || call.force(3)?.as_flag().or_decline()?;
        has_columns.or_decline()?;
        let columns = positions(call.force(2)?, width, data.names)?;
        if let (&[only], true) = (&columns[..], drops) {
            return Ok(Value::of(data.columns[only as usize]));
        }
        (!(drops && has_drop)).or_decline()?;
        let list = data.some_columns(&columns)?;
        set_class(list, data.classes)?;
        world()
            .heap
            .append_attribute(list, ffi::R_RowNamesSymbol, data.rows.stored)?;
        return Ok(Value::object(list));
    }
    let columns = match has_columns {
        true => positions(call.force(2)?, width, data.names)?,
        false => positions::all(width),
    };
    let drop = match (has_drop, has_columns) {
        (false, _) => None,
        (true, true) => Some(call.force(3)?.as_flag().or_decline()?),
        // Without `j` it comes last, after the methods for the columns have run.
        (true, false) => {
            call.force(1)?;
            Some(call.foresee(3)?.as_flag().or_decline()?)
        }
    };
    let rows = Rows::of(call.force(1)?, data.rows.count, data.rows.strings())?;
    match (&columns[..], drop) {
        (&[only], None | Some(true)) => {
            let column = data.column(call, only as usize)?;
            Ok(match rows.positions[..] {
                [row]
                    if rows.gaps.is_empty()
                        && column.class == Class::Plain
                        && column.view.kind != kind::LIST =>
                {
                    column.view.element(row as usize)
                }
                _ => Value::object(column.select_rows(&rows)?),
            })
        }
        ([], _) | (_, Some(true)) => None.or_decline(),
        _ => data.some_rows(call, &rows, &columns, has_columns),
    }
}

impl DataFrame {
    fn names_at(&self, columns: &[u32]) -> Try<Sexp> {
        let names = world().heap.vector(kind::STRING, columns.len())?;
        for (to, &from) in columns.iter().enumerate() {
            fill_item(names, to, self.names[from as usize]);
        }
        are_distinct_strings(names.items()).or_decline()?;
        Ok(names)
    }

    /// A list that has only names.
    fn some_columns(&self, columns: &[u32]) -> Try<Sexp> {
        let heap = &world().heap;
        let (names, list) = (
            self.names_at(columns)?,
            heap.vector(kind::LIST, columns.len())?,
        );
        for (to, &from) in columns.iter().enumerate() {
            fill_item(list, to, self.columns[from as usize]);
        }
        heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
        Ok(list)
    }

    fn some_rows(
        &self,
        call: &mut Call,
        rows: &Rows,
        columns: &[u32],
        has_columns: bool,
    ) -> Try<Value> {
        let heap = &world().heap;
        let list = heap.vector(kind::LIST, columns.len())?;
        match has_columns {
            true => heap.append_attribute(list, ffi::R_NamesSymbol, self.names_at(columns)?)?,
            false => self.pass_attributes(list, |name, value| {
                (name != ffi::R_RowNamesSymbol).then_some(value)
            })?,
        }
        for (to, &from) in columns.iter().enumerate() {
            let column = self.column(call, from as usize)?;
            let _scope = Scope::new();
            fill_item(list, to, column.select_rows(rows)?);
        }
        heap.append_attribute(list, ffi::R_RowNamesSymbol, self.rows.select(rows)?)?;
        self.finish(list)
    }

    /// The column that one number or one name selects.
    pub(super) fn position(&self, subscript: Value) -> Try<usize> {
        (subscript.tag() == tag::STRING || subscript.as_whole().is_some_and(|number| number > 0))
            .or_decline()?;
        Ok(positions(subscript, self.columns.len(), self.names)?[0] as usize)
    }
}

/// `head()` or `tail()`, where `is_tail`.
pub fn end(call: &mut Call, is_tail: bool) -> Try<Value> {
    let data = DataFrame::of(call.foresee(0)?)?;
    let rows = call.end_of(data.rows.count, is_tail)?;
    [&MEASURING, &SELECTING, &LABELLING]
        .into_iter()
        .try_for_each(|generics| call.rule_out_methods(generics))?;
    (!data.columns.is_empty()).or_decline()?;
    data.some_rows(
        call,
        &rows.into(),
        &positions::all(data.columns.len()),
        false,
    )
}

/// `row.names.data.frame()`.
pub fn row_names(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?.of_kind(kind::LIST).or_decline()?;
    let rows = RowNames::of(x.attribute(ffi::R_RowNamesSymbol)).or_decline()?;
    // R puts off making the strings, and may never need them.
    (rows.count <= 16).or_decline()?;
    rows.as_strings().map(Value::of)
}

/// `duplicated.data.frame()`.
pub fn duplicated(call: &mut Call) -> Try<Value> {
    let data = DataFrame::of(call.foresee(0)?)?;
    for option in [1, 2] {
        (call.foresee(option)?.as_flag() == Some(false)).or_decline()?;
    }
    (call.dots().next().is_none() && data.rows.count > 0 && !data.columns.is_empty())
        .or_decline()?;
    [&MEASURING, &SELECTING, &COMPARING]
        .into_iter()
        .try_for_each(|generics| call.rule_out_methods(generics))?;
    let (mut codes, mut firsts): (Positions, _) =
        (smallvec::smallvec![0; data.rows.count], Positions::new());
    for index in 0..data.columns.len() {
        let own = sets::groups(&keys(data.column(call, index)?.view)?).0;
        let pairs = std::iter::zip(codes, own).map(|(a, b)| u64::from(a) << 32 | u64::from(a ^ b));
        (codes, firsts) = sets::groups(&pairs.collect::<Vec<_>>());
    }
    logicals(codes.len(), |at| {
        Some((firsts[codes[at] as usize] as usize != at).into())
    })
}

/// `[[.data.frame`.
pub fn double_brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, Sexp::null())?;
    let mut dots = call.dots().map(|(_, argument)| argument);
    match (dots.next().or_decline()?, dots.next(), dots.next()) {
        // R forces this one in another frame.
        (column, None, _) => Ok(Value::of(
            data.columns[data.position(call.foresee_argument(column)?)?],
        )),
        (row, Some(column), None) => {
            let index = data.position(call.force_argument(column)?)?;
            let (row, column) = (
                call.force_argument(row)?.as_whole().or_decline()?,
                data.column(call, index)?,
            );
            (column.class == Class::Plain && row >= 1 && row as usize <= data.rows.count)
                .or_decline()?;
            Ok(column.view.element(row as usize - 1))
        }
        _ => None.or_decline(),
    }
}

/// The numbers of rows and of columns of a matrix or a data frame.
fn extents(call: &mut Call, x: Value) -> Try<[i32; 2]> {
    if !x.has_class() {
        let extents = x.as_object().or_decline()?.attribute(ffi::R_DimSymbol);
        (extents.kind() == kind::INTEGER && extents.attributes().is_null()).or_decline()?;
        return extents.slice().first_chunk().copied().or_decline();
    }
    let data = DataFrame::of(x)?;
    call.rule_out_methods(&MEASURING)?;
    Ok([data.rows.count as i32, data.columns.len() as i32])
}

pub fn dim(call: &mut Call) -> Try<Value> {
    let x = Some(call.foresee(0)?)
        .filter(|x| x.has_class())
        .or_decline()?;
    Ok(Value::object(
        world().heap.numbers(kind::INTEGER, &extents(call, x)?)?,
    ))
}

/// `nrow()` or `ncol()`.
pub fn extent<const INDEX: usize>(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    Ok(Value::integer(extents(call, x)?[INDEX]))
}
