//! Assigning to elements of a column, or of a factor, a date or a time.

use super::column::{Class, Column, copy_of, is_canonical, write};
use super::generics::Generics;
use super::ownership::is_about_to_be_replaced;
use super::positions::{position_of, positions};
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::primitives::View;
use crate::vm::primitives::writing::as_strings;
use crate::vm::value::Value;
use crate::vm::world;

static CONVERTING_MISSING: Generics = Generics::new(&[("as.Date as.POSIXct", "logical")]);

/// The method of `[<-` for a class.
pub fn replace(call: &mut Call, class: Class) -> Try<Value> {
    let (x, subscript) = call.subscripted(class, 3)?;
    let value = call.foresee(2)?;
    let (part, rows) = (
        call.column(value)?,
        positions(subscript, x.view.length, &[])?,
    );
    (part.view.length == 1 || part.view.length == rows.len() && !rows.is_empty()).or_decline()?;
    let (part, own) = (converted(call, part, x)?, x.view.value.sexp());
    let is_ours = own.is_plain_vector()
        && !own.has(layout::TRACE)
        && is_about_to_be_replaced(call.frame, own);
    let vector = if is_ours {
        own
    } else {
        widened(x.view, x.view.kind)?
    };
    scatter(vector, &rows, part);
    Ok(Value::object(vector))
}

/// The elements to store in a column. They have a wider type than its own only if it is plain.
pub fn converted(call: &mut Call, part: Column, column: Column) -> Try<View> {
    let (given, own) = (part.view, column.view);
    let is_missing =
        given.kind == kind::LOGICAL && (0..given.length).all(|at| given.is_missing(at));
    match column.class {
        _ if given.kind == kind::LIST || own.kind == kind::LIST => None.or_decline(),
        Class::Factor | Class::Ordered => codes_in(column, part, is_missing),
        Class::Plain if part.class == Class::Plain && own.kind == kind::STRING => as_strings(given),
        Class::Plain => (part.class == Class::Plain).then_some(given).or_decline(),
        Class::Span => None.or_decline(),
        _ if is_missing && own.kind == kind::DOUBLE => {
            call.rule_out_methods(&CONVERTING_MISSING).map(|()| given)
        }
        class => (part.class == class && given.kind <= own.kind)
            .then_some(given)
            .or_decline(),
    }
}

fn codes_in(factor: Column, part: Column, is_missing: bool) -> Try<View> {
    let is_class_last = factor.view.value.sexp().attributes().tag() != ffi::R_ClassSymbol;
    let (levels, given) = (factor.detail.items(), part.view);
    (is_class_last && !levels.contains(&ffi::R_NaString)).or_decline()?;
    let codes = world().heap.vector(kind::INTEGER, given.length)?;
    for (at, code) in codes.slice_mut().iter_mut().enumerate() {
        let label = match given.kind {
            _ if is_missing => ffi::R_NaString,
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
    View::of(Value::object(codes)).or_decline()
}

/// A copy with the same attributes, and of this type.
pub fn widened(x: View, kind: u32) -> Try<Sexp> {
    let heap = &world().heap;
    let copy = match kind {
        kind::STRING if x.length > 0 => copy_of(as_strings(x)?, x.length)?,
        _ => {
            let copy = heap.vector(kind, x.length)?;
            write(copy, 0, x).map(|()| copy)?
        }
    };
    heap.copy_attributes(copy, x.value.sexp())?;
    Ok(copy)
}

pub fn scatter(column: Sexp, rows: &[u32], part: View) {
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
