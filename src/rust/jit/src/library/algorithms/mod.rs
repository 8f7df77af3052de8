//! Functions on whole vectors, which generated code computes by calling an *algorithm* in Rust.
//!
//! A lowering here checks its operands' types, works out the result's, and hands [`compute`] a
//! algorithm. That reads [`Operand`]s and builds its result through a [`Job`]. It declines whatever
//! would warn, fail or differ between versions of R, and does so before it draws; R then does it.

pub mod algebra;
pub mod arrays;
pub mod combine;
pub mod draws;
pub mod format;
mod job;
pub mod lines;
pub mod matrices;
mod operand;
pub mod running;
pub mod sampling;
pub mod sequences;
pub mod sets;
pub mod sorting;
pub mod statistics;
pub mod text;

pub use job::{Job, Outcome, ensure};
pub use operand::{LONG_ALTREP, Operand};

use super::Arguments;
use crate::lift::{Lift, Lifter, Val, field, unsupported};
use crate::run::MOST_TO_WASTE;
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

pub type Algorithm = fn(&mut Job) -> Outcome<Slot>;

/// An algorithm cannot be interrupted. So one that would go through more elements than this, which takes
/// some milliseconds, is left to R, which stops as soon as it would without native code.
const MOST_TO_SPEND: usize = 1 << 22;

/// Calls an algorithm, whose result is of type `ty`. With [`Ty::Any`], the type is learned by running.
pub fn compute(l: &mut Lifter, operands: &[Val], ty: Ty, algorithm: Algorithm) -> Lift<Val> {
    call(l, operands, ty, algorithm, false)
}

/// The same for one that needs nothing of R if it is given numbers without labels, so any thread may run it.
pub fn compute_purely(l: &mut Lifter, operands: &[Val], ty: Ty, algorithm: Algorithm) -> Lift<Val> {
    let is_plain = |x: &Val| {
        takes::null(x) || takes::numbers(x) && !x.shape().labelled && !x.shape().decorated
    };
    call(l, operands, ty, algorithm, operands.iter().all(is_plain))
}

/// Whether this call of a helper, with these of its arguments known, is of such an algorithm.
pub fn is_pure_algorithm(helper: *const (), constants: &[Option<i64>]) -> bool {
    helper == job::run_algorithm as _ && constants.last() == Some(&Some(1))
}

fn call(
    l: &mut Lifter,
    operands: &[Val],
    ty: Ty,
    algorithm: Algorithm,
    is_pure: bool,
) -> Lift<Val> {
    let arguments = [
        l.int(algorithm as usize as i64),
        l.recycler(),
        l.int(operands.len() as i64),
        l.int(ty.tag() as i64),
        l.int(if l.is_frugal() {
            MOST_TO_WASTE
        } else {
            MOST_TO_SPEND
        } as i64),
        l.int(is_pure.into()),
    ];
    l.try_call(job::run_algorithm as _, operands, &arguments)?;
    l.saves(150, 110);
    l.labour();
    let words = l.load_slot(field::RESULT);
    Ok(match ty {
        Ty::Any => {
            let result = l.result();
            l.narrow_result(result, None)?
        }
        Ty::Vector(..) => l.new_vector(ty, words[2]),
        _ => {
            let scalar = l.unpack(ty, words);
            l.root(&scalar);
            scalar
        }
    })
}

/// Declines the call unless `condition` holds.
pub fn require(condition: bool) -> Lift<()> {
    if condition { Ok(()) } else { unsupported() }
}

/// A vector of these elements, if they are known, which may have names.
fn vector_of(element: Option<Element>, has_names: bool) -> Ty {
    element.map_or(Ty::Any, |e| Ty::Vector(e, Shape::named(has_names)))
}

/// A matrix of these elements. Whether it takes dimnames from the operands is learned by running.
fn matrix_of(element: Option<Element>, operands: &[Val]) -> Ty {
    let shape = Shape {
        rank: 2,
        ..Shape::PLAIN
    };
    element
        .filter(|_| !operands.iter().any(|operand| operand.shape().labelled))
        .map_or(Ty::Any, |element| Ty::Vector(element, shape))
}

/// The type of some of a vector's elements, with their names.
fn part_of(x: Val) -> Ty {
    vector_of(x.ty.element(), x.shape().has_names())
}

/// The element type that `c()` gives, or `None` if that is known only at run time. It declines
/// a mix of anything but numbers.
fn widest(values: &[Val]) -> Lift<Option<Element>> {
    let element = values.iter().filter_map(|value| value.ty.element()).max();
    let is_alike = |value: &Val| match element {
        _ if value.ty == Ty::Null => true,
        Some(element) if !element.is_numeric() => value.ty.element() == Some(element),
        _ => value.ty.is_numeric(),
    };
    require(values.iter().all(is_alike))?;
    let is_settled = values.iter().all(|value| value.ty != Ty::Number);
    Ok(element.filter(|&element| is_settled || element == Element::Double))
}

/// What a lowering may ask of an argument.
pub mod takes {
    use super::{Element, Shape, Ty, Val};

    /// A vector or a list with any attributes but a class.
    pub fn data(x: &Val) -> bool {
        x.ty.element().is_some() || x.ty == Ty::Number
    }

    /// One with no attribute but names.
    pub fn vector(x: &Val) -> bool {
        data(x) && x.shape().rank == 0 && !x.shape().decorated
    }

    /// One with none.
    pub fn bare(x: &Val) -> bool {
        data(x) && x.shape() == Shape::PLAIN
    }

    /// A vector or a matrix, with no attributes but those and their labels.
    pub fn table(x: &Val) -> bool {
        data(x) && x.shape().rank <= 2 && !x.shape().decorated
    }

    /// An atomic matrix or array, with no attribute but its dimensions.
    pub fn bare_array(x: &Val) -> bool {
        let Shape {
            rank,
            labelled,
            decorated,
        } = x.shape();
        rank >= 2 && !labelled && !decorated && x.ty.element() != Some(Element::List)
    }

    pub fn numbers(x: &Val) -> bool {
        x.ty.is_numeric()
    }

    pub fn numeric_vector(x: &Val) -> bool {
        numbers(x) && vector(x)
    }

    pub fn numeric_table(x: &Val) -> bool {
        numbers(x) && table(x)
    }

    pub fn numeric_matrix(x: &Val) -> bool {
        numeric_table(x) && x.shape().rank == 2
    }

    pub fn strings(x: &Val) -> bool {
        x.ty.element() == Some(Element::String) && vector(x)
    }

    pub fn null(x: &Val) -> bool {
        x.ty == Ty::Null
    }
}

type Test = fn(&Val) -> bool;

/// An argument that must be supplied and pass the test.
pub fn needed(argument: Option<Val>, test: Test) -> Lift<Val> {
    argument.filter(test).map_or_else(unsupported, Ok)
}

/// An argument that must pass the test if it is supplied. The algorithm sees NULL if it is not.
pub fn optional(argument: Option<Val>, test: Test) -> Lift<Val> {
    argument.map_or(Ok(Val::null()), |_| needed(argument, test))
}

/// The arguments that a generic passes on through `...`, matched to the first formals of its
/// method that they can reach.
fn passed_on<const N: usize>(
    l: &mut Lifter,
    a: &Arguments,
    formals: [&str; N],
) -> Lift<[Option<Val>; N]> {
    let (dots, values): (Vec<_>, _) = (a.dots().cloned().collect(), a.values()?);
    let matched = l.match_call(&formals.map(str::as_bytes), &dots)?;
    Ok(std::array::from_fn(|formal| {
        matched.supplied[formal].map(|index| values[index])
    }))
}

/// Declines if the user has a method that R's code would reach when it calls `generic` on `x`.
pub fn calls_within(l: &mut Lifter, generic: &str, x: Val) -> Lift<()> {
    l.assume_own_methods(generic, &super::implicit_classes(x.ty))
}
