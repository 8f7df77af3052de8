//! The rows or columns that `apply()` takes out of a matrix, and how it puts the results together.

use native::Value;

use super::combine::unlisted;
use super::{compute_purely, ensure, vector_of};
use crate::lift::{Lift, Lifter, Val};
use crate::r::{Sexp, ffi};
use crate::types::{Element, Ty};

/// The row or the column at `index`, from 0, with its names.
pub fn line(l: &mut Lifter, x: Val, axis: usize, index: Value) -> Lift<Val> {
    let operands = [x, Val::integer(l.int(axis as i64)), Val::integer(index)];
    let dimnames = x
        .sample
        .map(|sample| sample.attribute(ffi::R_DimNamesSymbol));
    let names = dimnames.and_then(|list| list.items().get(1 - axis));
    let has_names =
        x.shape().labelled && names.is_none_or(|names| !names.is_null()) == l.is_speculative();
    compute_purely(l, &operands, vector_of(x.ty.element(), has_names), |job| {
        let [x, axis, index] = job.operands();
        let (extents, axis, index) = (x.extents()?, axis.count()?, index.count()?);
        let (strides, length, names) = ([1, extents[0]], extents[1 - axis], x.labels()?[1 - axis]);
        ensure(length > 1)?;
        let indices = (0..length).map(|at| index * strides[axis] + at * strides[1 - axis]);
        let draft = job.gather(x, length, indices)?;
        job.named(draft, (!names.is_null()).then(|| names.items()))
    })
}

/// A vector if each result is one element, and else a matrix with a column for each.
pub fn assemble(l: &mut Lifter, results: Val, x: Val, axis: usize) -> Lift<Val> {
    if results.ty.element() != Some(Element::List) && !x.shape().labelled {
        return Ok(results);
    }
    let operands = [results, x, Val::integer(l.int(axis as i64))];
    compute_purely(l, &operands, Ty::Any, |job| {
        let [results, x, axis] = job.operands();
        let labels = x.labels()?[axis.count()?];
        let names = (!labels.is_null()).then(|| labels.items());
        if results.element() != Element::List {
            let draft = job.gather(results, results.length(), 0..results.length())?;
            return job.named(draft, names);
        }
        let items = results.stored::<Sexp>();
        let (draft, first) = (unlisted(job, items)?, items[0]);
        ensure(first.length() > 0 && items.iter().all(|item| item.length() == first.length()))?;
        if first.length() == 1 {
            return job.named(draft, names);
        }
        let is_alike = |item: &Sexp| {
            item.names().attributes().is_null() && item.names().items() == first.names().items()
        };
        ensure(items.iter().all(is_alike))?;
        job.matrix(
            draft,
            [first.length(), items.len()],
            [first.names(), labels],
        )
    })
}
