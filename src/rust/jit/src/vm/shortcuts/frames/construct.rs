//! Making a data frame from vectors and other data frames, or from a matrix.

use smallvec::SmallVec;

use super::{DataFrame, row_names};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::primitives::View;
use crate::vm::shortcuts::column::{set_class, strings};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::positions::{are_distinct, are_distinct_strings};
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

static CONVERTING: Generics = Generics::new(&[
    ("as.data.frame", PLAIN),
    ("as.list", "call default"),
    ("anyDuplicated", "character integer numeric default"),
    ("names length row.names<- as.data.frame", "data.frame"),
]);

/// Whether `make.names()` leaves it alone in every locale, and `deparse()` writes it bare.
pub fn is_syntactic(name: &[u8]) -> bool {
    #[rustfmt::skip]
    let is_reserved = matches!(
        name,
        b"if" | b"else" | b"repeat" | b"while" | b"function" | b"for" | b"in" | b"next" | b"break" | b"TRUE"
            | b"FALSE" | b"NULL" | b"Inf" | b"NaN" | b"NA" | [b'N', b'A', b'_', ..]
    );
    !is_reserved
        && name.first().is_some_and(u8::is_ascii_alphabetic)
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'))
}

pub fn data_frame(call: &mut Call) -> Try<Value> {
    let takes_labels = !call.has(1)?;
    ((takes_labels || call.foresee(1)?.is_null()) && !call.has(2)?).or_decline()?;
    let values = call.force_dots()?;
    call.rule_out_methods(&CONVERTING)?;
    let mut flag = |parameter| call.foresee(parameter)?.as_flag().or_decline();
    let (checks_names, fixes_names, makes_factors) = (flag(3)?, flag(4)?, flag(5)?);
    let (heap, mut names, mut count) = (&world().heap, SmallVec::<[_; 8]>::new(), 0);
    for ((name, argument), &(_, value)) in call.dots().zip(&values) {
        if let Ok(data) = DataFrame::of(value) {
            (name.is_null() && !data.names.is_empty()).or_decline()?;
            names.extend_from_slice(data.names);
            count = count.max(data.rows.count);
            continue;
        }
        let is_bare =
            |code: &Sexp| code.kind() == kind::SYMBOL && is_syntactic(code.print_name().bytes());
        let symbol = match name.is_null() {
            true => argument
                .code
                .map(Sexp::expression)
                .filter(|code| is_bare(code) && fixes_names),
            false => Some(name),
        };
        names.push(symbol.or_decline()?.print_name());
        count = count.max(View::length_of(value).or_decline()?);
    }
    let is_kept = |name: &Sexp| {
        is_syntactic(name.bytes()) || !checks_names && name.is_ascii() && name.length() > 0
    };
    (!names.is_empty()
        && names.iter().all(is_kept)
        && are_distinct(&names)
        && count <= i32::MAX as usize)
        .or_decline()?;
    let (list, mut labels, mut index) = (heap.vector(kind::LIST, names.len())?, None, 0);
    // The first part that has names for its rows gives them to the whole.
    for &(_, value) in &values {
        let wants_labels = takes_labels && labels.is_none();
        if let Ok(data) = DataFrame::of(value) {
            (data.rows.count == count && count > 0).or_decline()?;
            if wants_labels && !data.rows.are_automatic() {
                labels = Some(data.rows.as_given()?);
            }
            copy_elements(list, index, data.object, 0..data.columns.len());
            index += data.columns.len();
            continue;
        }
        let (column, own_labels) = call.column_and_names(value)?;
        (column.view.kind != kind::LIST && !(makes_factors && column.view.kind == kind::STRING))
            .or_decline()?;
        if wants_labels && !own_labels.is_null() {
            let items = own_labels.items();
            let are_usable = count > 0 && items.len() == count && own_labels.attributes().is_null();
            (are_usable && are_distinct_strings(items) && items[0].length() > 0).or_decline()?;
            labels = Some(own_labels);
        }
        let _scope = Scope::new();
        fill_item(list, index, column.recycled(count)?);
        index += 1;
    }
    let labels = labels.map_or_else(|| row_names::automatic(count), Ok)?;
    finish(list, heap.items(kind::STRING, &names)?, labels)
}

/// `as.data.frame.matrix()`, where the rows have no names.
pub fn of_matrix(call: &mut Call) -> Try<Value> {
    let matrix = call
        .foresee(0)?
        .as_object()
        .filter(|x| x.is_plain_vector() && x.kind() != kind::LIST)
        .or_decline()?;
    let is_known = |cell: Sexp| {
        [ffi::R_DimSymbol, ffi::R_DimNamesSymbol].contains(&cell.tag())
            && cell.car().attributes().is_null()
    };
    (matrix.attributes().cells().all(is_known) && !call.has(1)? && !call.has(2)?).or_decline()?;
    if matrix.kind() == kind::STRING {
        (call.foresee(5)?.as_flag() == Some(false)).or_decline()?;
    }
    let &[rows @ 1..=i32::MAX, columns @ 1..=i32::MAX] =
        matrix.attribute(ffi::R_DimSymbol).slice::<i32>()
    else {
        return None.or_decline();
    };
    let (heap, rows, columns) = (&world().heap, rows as usize, columns as usize);
    let names = match *matrix.attribute(ffi::R_DimNamesSymbol).items() {
        [] => {
            let (names, mut text) = (heap.vector(kind::STRING, columns)?, vec![b'V']);
            for index in 0..columns {
                let _scope = Scope::new();
                text.truncate(1);
                row_names::append_number(&mut text, index as i32 + 1)?;
                fill_item(names, index, heap.string(&text)?);
            }
            names
        }
        [of_rows, names]
            if of_rows.is_null()
                && names.items().len() == columns
                && names.attributes().is_null() =>
        {
            names
                .items()
                .iter()
                .all(|name| name.length() > 0)
                .then_some(names)
                .or_decline()?
        }
        _ => return None.or_decline(),
    };
    let list = heap.vector(kind::LIST, columns)?;
    for index in 0..columns {
        let _scope = Scope::new();
        let column = heap.vector(matrix.kind(), rows)?;
        copy_elements(column, 0, matrix, index * rows..(index + 1) * rows);
        fill_item(list, index, column);
    }
    finish(list, names, row_names::automatic(rows)?)
}

pub fn finish(list: Sexp, names: Sexp, labels: Sexp) -> Try<Value> {
    let heap = &world().heap;
    heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
    set_class(list, strings([words().data_frame])?)?;
    heap.append_attribute(list, ffi::R_RowNamesSymbol, labels)?;
    Ok(Value::object(list))
}
