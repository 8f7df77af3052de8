//! `apply()`, `sweep()` and `outer()`: a function along the rows or the columns of a matrix.

use native::{Condition, Value};

use super::algorithms::{algebra, calls_within, lines, needed, require, takes};
use super::{Arguments, Builtin};
use crate::frames::{Argument, Source};
use crate::lift::{Collection, Invocation, Layout, Lift, Lifter, Mapping, Val, unsupported};
use crate::r::{self, Sexp};
use crate::run::lists;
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
        _ => along(l, x, axis, function, &extras)?,
    };
    lines::assemble(l, results, x, axis)
}

/// The results of one of the table's functions on each row or column.
fn along(l: &mut Lifter, x: Val, axis: usize, function: Val, extras: &[usize]) -> Lift<Val> {
    let own = function.sample.filter(|_| function.ty == Ty::Other);
    let is_simple = |row: &&Builtin| row.is_pure() && !row.draws && !row.is_lazy;
    let (Some(own), Some(builtin)) = (own, own.and_then(super::find).filter(is_simple)) else {
        return unsupported();
    };
    require(!own.has(r::layout::DEBUG | r::layout::TRACE))?;
    l.guard_is(function.value(), Condition::Eq, own.word() as i64)?;
    let evaluated = l.without_effects(|l| l.arguments(extras, true))?;
    let has_late_trace = evaluated.iter().any(|extra| extra.leaves_trace);
    let mut others = Vec::new();
    for (&index, extra) in extras.iter().zip(evaluated) {
        let value = Some(extra.value);
        let name = l.top().call().expect("a call is open").arguments[index].name;
        others.push(Argument {
            name,
            source: Source::Pushed,
            value,
        });
    }
    let result_at = |l: &mut Lifter, index| {
        let line = lines::line(l, x, axis, index)?;
        call(l, (builtin, own), &[line], (&others, has_late_trace))
            .map(|result| result.with_name(None))
    };
    // The first result gives the type of them all.
    let (zero, count) = (l.int(0), x.dimensions()[axis]);
    let first = result_at(l, zero)?;
    let element = first
        .ty
        .element()
        .filter(|element| first.ty.is_scalar() && element.is_numeric());
    let results = l.allocate(element.unwrap_or(Element::List), count)?;
    let store = |l: &mut Lifter, index, result: Val| {
        if element.is_none() {
            return l
                .try_call(
                    lists::put_item as _,
                    &[result],
                    &[results.parts()[0], index],
                )
                .map(drop);
        }
        require(result.ty.is_scalar() && result.ty.element() == element)?;
        l.set_element(&results, index, result.value());
        Ok(())
    };
    store(l, zero, first)?;
    let rest = l.with(count, native::BinaryOp::Sub, 1);
    l.repeat(rest, |l, before| {
        let index = l.with(before, native::BinaryOp::Add, 1);
        let result = result_at(l, index)?;
        store(l, index, result)
    })?;
    l.saves(5000, 5000);
    Ok(results)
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
    call(l, operator, &[x, spread], (&[], false))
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
    call(l, operator, &[x, y], (&[], false))
}

fn axis_of(margin: Val) -> Lift<usize> {
    let is_place = margin.ty.element() != Some(Element::Logical);
    match margin.constant_number() {
        Some(margin @ (1.0 | 2.0)) if is_place => Ok(margin as usize - 1),
        _ => unsupported(),
    }
}

/// The operator that `FUN` names.
fn operator(l: &mut Lifter, a: &Arguments, default: &str) -> Lift<(&'static Builtin, Sexp)> {
    const OPERATORS: [&str; 13] = [
        "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">", ">=",
    ];
    let given = a
        .get("FUN")
        .map(|f| f.constant_string().map_or(&[][..], Sexp::bytes));
    let is_named = |name: &&str| name.as_bytes() == given.unwrap_or(default.as_bytes());
    let Some(name) = OPERATORS.into_iter().find(is_named) else {
        return unsupported();
    };
    require(l.assume_base(r::symbol(name)?)?)?;
    super::primitive(name)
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

fn call(
    l: &mut Lifter,
    (builtin, function): (&'static Builtin, Sexp),
    values: &[Val],
    (others, has_late_trace): (&[Argument<Val>], bool),
) -> Lift<Val> {
    let arguments = values.iter().map(|&value| Argument {
        name: Sexp::null(),
        source: Source::Pushed,
        value: Some(value),
    });
    let arguments = arguments.chain(others.iter().cloned()).collect();
    super::invoke(
        l,
        Invocation {
            builtin,
            function,
            arguments,
            is_open: false,
            has_late_trace,
        },
    )
}
