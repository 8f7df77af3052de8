//! Moving the elements of an array of any rank.

use super::operand::whole;
use super::{Arguments, Outcome, compute_purely, ensure, needed, optional, require, takes};
use crate::lift::{Lift, Lifter, Val};
use crate::types::Element;

/// `aperm()`.
pub fn permute(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("a"), takes::bare_array)?;
    let order = optional(a.get("perm"), takes::numeric_vector)?;
    compute_purely(l, &[x, order], x.ty, |job| {
        let [x, order] = job.operands();
        let extents = x.all_extents();
        let axes: Vec<_> = match order.is_given() {
            true => (order.doubles()?.iter())
                .map(|&axis| whole(axis - 1.0))
                .collect::<Outcome<_>>()?,
            false => (0..extents.len()).rev().collect(),
        };
        ensure(axes.len() == extents.len() && (0..axes.len()).all(|axis| axes.contains(&axis)))?;
        let (mut lengths, mut strides) = ([1; 4], [0; 4]);
        for (place, &axis) in axes.iter().enumerate() {
            (lengths[place], strides[place]) = (extents[axis], extents[..axis].iter().product());
        }
        let along = move |place: usize, start| {
            (0..lengths[place]).map(move |at| start + at * strides[place])
        };
        let indices = along(3, 0)
            .flat_map(move |start| along(2, start))
            .flat_map(move |start| along(1, start))
            .flat_map(move |start| along(0, start));
        let draft = job.gather(x, x.length(), indices)?;
        job.shaped(draft, &lengths[..axes.len()])
    })
}

/// `diag(x) <- value`, for a matrix of doubles.
pub fn set_diagonal(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, value) = (
        needed(a.get("x"), takes::bare_array)?,
        needed(a.get("value"), takes::numbers)?,
    );
    require(x.shape().rank == 2 && x.ty.element() == Some(Element::Double))?;
    compute_purely(l, &[x, value], x.ty, |job| {
        let [x, value] = job.operands();
        let (extents @ [rows, columns], values) = (x.extents()?, value.doubles()?);
        ensure(x.length() > 0 && (values.len() == 1 || values.len() == rows.min(columns)))?;
        let draft = job.cycle(x, x.length())?;
        for (index, &value) in (0..rows.min(columns)).zip(values.iter().cycle()) {
            draft.elements()[index * (rows + 1)] = value;
        }
        job.shaped(draft, &extents)
    })
}
