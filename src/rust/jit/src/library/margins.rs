//! `apply()`, `sweep()` and `outer()`: a function along the rows or the columns of a matrix.

use native::{Condition, Value};

use super::Arguments;
use super::algorithms::{algebra, calls_within, lines, needed, require, takes};
use super::own::{self, OwnFunction};
use crate::lift::{Collection, Layout, Lift, Lifter, Mapping, Val, unsupported};
use crate::r::{self, Sexp};
use crate::types::{Element, Ty};
use crate::version::Generality;

pub fn apply(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let [Some(x), Some(margin), Some(source)] = ["X", "MARGIN", "FUN"].map(|name| a.index_of(name))
    else {
        return unsupported();
    };
    require(l.generality() < Generality::Pure)?;
    let function = l.sealed(|l| l.argument(source))?;
    let x = needed(Some(l.argument(x)?), takes::numeric_matrix)?;
    let axis = axis_of(l.sealed(|l| l.argument(margin))?)?;
    calls_within(l, "aperm", x)?;
    let (count, extras) = (x.dimensions()[axis], a.dot_indices().collect());
    l.guard_is(count, Condition::Gt, 0)?;
    let results = match function.ty {
        Ty::Function(_) => l.map(&Mapping {
            function,
            source,
            count,
            names: vec![Sexp::null()],
            elements: &|l, index, _| Ok(vec![lines::line(l, x, axis, index)?]),
            extras,
            collection: Collection::Simplest,
        })?,
        _ => {
            let own = OwnFunction::new(l, function, &extras)?;
            own::map(l, count, Collection::Simplest, |l, index| {
                let line = lines::line(l, x, axis, index)?;
                Ok(own.call(l, &[line])?.with_name(None))
            })?
        }
    };
    lines::assemble(l, results, x, axis)
}

pub fn sweep(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, axis) = (
        needed(a.get("x"), takes::numeric_matrix)?,
        axis_of(a.at(1)?)?,
    );
    let statistics = needed(a.get("STATS"), takes::numeric_vector)?;
    let operator = operator(l, a, "-")?;
    calls_within(l, "aperm", x)?;
    calls_within(l, "aperm", statistics)?;
    let length = l.length(&statistics).expect("it is a vector");
    let fits = l.b.compare(Condition::Eq, length, x.dimensions()[axis]);
    l.guard(fits)?;
    let spread = spread(l, statistics, [x.dimensions()[0], x.dimensions()[1]], axis)?;
    operator.call(l, &[x, spread])
}

/// `outer()` of two vectors, with an operator.
pub fn outer(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    if a.get("FUN")
        .is_none_or(|f| f.constant_string().map(Sexp::bytes) == Some(b"*"))
    {
        return algebra::outer(l, a);
    }
    let (operands, operator) = ([a.at(0)?, a.at(1)?], operator(l, a, "*")?);
    require(operands.iter().all(|x| takes::numbers(x) && takes::bare(x)))?;
    let extents = operands.map(|x| l.length(&x).expect("it is a vector"));
    let (x, y) = (
        spread(l, operands[0], extents, 0)?,
        spread(l, operands[1], extents, 1)?,
    );
    operator.call(l, &[x, y])
}

fn axis_of(margin: Val) -> Lift<usize> {
    let is_place = margin.ty.element() != Some(Element::Logical);
    match margin.constant_number() {
        Some(margin @ (1.0 | 2.0)) if is_place => Ok(margin as usize - 1),
        _ => unsupported(),
    }
}

/// The operator that `FUN` names.
fn operator(l: &mut Lifter, a: &Arguments, default: &str) -> Lift<OwnFunction> {
    const OPERATORS: [&str; 13] = [
        "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=",
    ];
    let operator = match a.get("FUN") {
        Some(given) => OwnFunction::new(l, given, &[])?,
        None => {
            require(l.assume_base(r::symbol(default)?)?)?;
            OwnFunction::primitive(default)?
        }
    };
    require(OPERATORS.contains(&operator.builtin.name)).map(|()| operator)
}

/// The matrix that has a vector running along `axis`, and repeats it along the other.
fn spread(l: &mut Lifter, x: Val, extents: [Value; 2], axis: usize) -> Lift<Val> {
    let length = l.b.mul(extents[0], extents[1]);
    for extent in [extents[0], extents[1], length] {
        let last = l.with(extent, native::BinaryOp::Sub, 1);
        l.guard_is(last, Condition::Below, i32::MAX.into())?;
    }
    let layout = Layout {
        dimensions: extents.to_vec(),
        is_by_cell: true,
        ..Layout::plain(length)
    };
    l.defer(layout, move |l, at| {
        Ok(l.element(&x, at.cell.expect("it is by cell")[axis]))
    })
}
