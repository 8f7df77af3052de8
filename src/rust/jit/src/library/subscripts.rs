//! What a subscript picks along one axis.

use native::{BinaryOp, Condition, Type, Value};

use super::subset::{guard_in_range, is_name, place};
use crate::lift::{At, Lift, Lifter, Shifted, Speculation, Stream, Val, unsupported};
use crate::r::{Sexp, kind};
use crate::run::shapes::{self, Missing};
use crate::types::{Element, Ty};

/// Places from 0, all of which exist unless it says otherwise.
#[derive(Clone)]
pub enum Pick {
    One(Value),
    /// A range of positions, which are from 1.
    Run(Val),
    /// `count` places, passing over one.
    AllBut {
        hole: Value,
        count: Value,
    },
    /// A vector of positions, which are NA only if the axis says that those are kept.
    Checked(Val),
    /// Numbers that are checked as they are read.
    Unchecked {
        numbers: Stream,
        axis: Axis,
    },
}

/// One dimension of an array, or the whole length of a vector.
#[derive(Clone, Copy)]
pub struct Axis {
    pub number: usize,
    pub extent: Value,
    /// They may be NULL.
    pub names: Value,
    pub missing: Missing,
    pub usage: Usage,
}

/// How the places will be used.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    /// Each is read once, before any effect.
    Streamed,
    /// Each is read at least once, before any effect.
    Repeated,
    /// They must all be checked first, and [`Pick::positions`] must have them.
    Listed,
    /// The same, and they may be past the end.
    Growing,
}

/// `index` is `None` where it was left empty.
pub fn pick(l: &mut Lifter, index: Option<Val>, axis: Axis) -> Lift<Pick> {
    let (one, speculation) = (l.int(1), Speculation::Places(axis.number));
    let Some(index) = index.map(|index| index.with_name(None)) else {
        let count = l.settled(axis.extent)?;
        l.guard_is(count, Condition::Le, i32::MAX.into())?;
        return Ok(Pick::run(one, count, one));
    };
    let (is_negative, element) = (is_negative(l, &index), index.ty.element());
    match index.ty {
        Ty::Null => return Ok(Pick::run(one, l.int(0), one)),
        Ty::Number => {}
        _ if element.is_some_and(|e| e.is_numeric() || e == Element::String) => {}
        _ => return unsupported(),
    }
    let is_zero = index
        .constant_number()
        .is_some_and(|number| number.abs() < 1.0);
    if index.ty.is_scalar() && element != Some(Element::Logical) && !is_negative && !is_zero {
        let place = place(l, index, axis.names, false)?;
        return guard_in_range(l, place, axis.extent).map(|()| Pick::One(place));
    }
    if l.speculates(speculation) && element != Some(Element::Logical) && !is_name(index) && !is_zero
    {
        if let Some(shifted) = l.as_shifted(&index) {
            // The run's guards cover all of the vector's own.
            l.stream(index);
            return run(l, &shifted, axis);
        }
        match (is_negative, index.ty.is_scalar(), axis.usage) {
            (_, _, Usage::Listed | Usage::Growing) | (true, false, _) => {}
            (true, true, _) => return all_but(l, index, axis),
            (false, _, usage) => {
                let numbers = if usage == Usage::Streamed {
                    l.stream(index)
                } else {
                    Stream::stored(index)
                };
                return Ok(Pick::Unchecked { numbers, axis });
            }
        }
    }
    resolve(l, index, axis).map(Pick::Checked)
}

/// A new vector of the positions where a logical vector is TRUE.
pub fn true_positions(l: &mut Lifter, mask: Val) -> Lift<Val> {
    let (extent, names) = (l.length(&mask).expect("it is a vector"), l.nil());
    resolve(
        l,
        mask,
        Axis {
            number: 0,
            extent,
            names,
            missing: Missing::Skipped,
            usage: Usage::Listed,
        },
    )
}

/// A new vector of the positions that any subscript picks.
fn resolve(l: &mut Lifter, index: Val, axis: Axis) -> Lift<Val> {
    let limit = if axis.usage == Usage::Growing {
        l.int(i32::MAX.into())
    } else {
        axis.extent
    };
    let arguments = [
        l.recycler(),
        axis.extent,
        limit,
        axis.names,
        l.int(axis.missing as i64),
    ];
    l.burn(axis.extent)?;
    let object = l.try_call(shapes::positions as _, &[index], &arguments)?;

    Ok(l.new_vector(Ty::vector(Element::Integer), object))
}

/// Whether a subscript looks as if it leaves elements out.
pub fn is_negative(l: &Lifter, index: &Val) -> bool {
    let starts_below_zero = |constant: Sexp| match constant.kind() {
        kind::DOUBLE => constant
            .slice::<f64>()
            .first()
            .is_some_and(|&first| first < 0.0),
        kind::INTEGER => constant
            .slice::<i32>()
            .first()
            .is_some_and(|&first| first < 0),
        _ => false,
    };
    l.negated(index).is_some() || index.constant().is_some_and(starts_below_zero)
}

fn run(l: &mut Lifter, Shifted { range, shifts }: &Shifted, axis: Axis) -> Lift<Pick> {
    let speculation = Speculation::Places(axis.number);
    let &[mut first, count, step] = range.parts() else {
        unreachable!("it is a range")
    };
    let steps = l.with(count, BinaryOp::Sub, 1);
    let is_rising = range.ty == Ty::Range { ascending: true };
    let span = if is_rising {
        steps
    } else {
        l.b.mul(steps, step)
    };
    for &(op, amount) in shifts {
        let whole = match amount.constant_number() {
            Some(number) => l.int(number as i64),
            None => l.b.convert(Type::I64, amount.value()),
        };
        if l.b.type_of(amount.value()) == Type::F64 {
            let back = l.b.convert(Type::F64, whole);
            let is_whole = l.b.compare(Condition::Eq, back, amount.value());
            l.guard_speculation(speculation, is_whole)?;
        }
        first = l.b.binary(op, first, whole);
        for integer in [whole, first, l.b.add(first, span)] {
            let fits = l.fits_integer(integer);
            l.guard_speculation(speculation, fits)?;
        }
    }
    let start = l.with(first, BinaryOp::Sub, 1);
    let end = l.b.add(start, span);
    let [starts_inside, ends_inside] =
        [start, end].map(|place| l.b.compare(Condition::Below, place, axis.extent));
    let (is_inside, is_empty) = (
        l.b.and(starts_inside, ends_inside),
        l.is(count, Condition::Eq, 0),
    );
    let is_valid = l.b.or(is_inside, is_empty);
    l.guard_speculation(speculation, is_valid)?;
    Ok(Pick::Run(Val::new(range.ty, &[first, count, step])))
}

fn all_but(l: &mut Lifter, index: Val, axis: Axis) -> Lift<Pick> {
    let negative = match index.constant_number() {
        Some(number) => l.int(number as i64),
        None => l.b.convert(Type::I64, index.value()),
    };
    let (hole, count) = (l.b.not(negative), l.with(axis.extent, BinaryOp::Sub, 1));
    let is_inside = l.b.compare(Condition::Below, hole, axis.extent);
    l.guard_speculation(Speculation::Places(axis.number), is_inside)?;
    Ok(match l.b.as_int(negative) {
        Some(-1) => Pick::run(l.int(2), count, l.int(1)),
        _ if l.negated(&index) == Some(axis.extent) => Pick::run(l.int(1), count, l.int(1)),
        _ => Pick::AllBut { hole, count },
    })
}

impl Pick {
    pub fn run(first: Value, count: Value, one: Value) -> Self {
        Self::Run(Val::new(
            Ty::Range { ascending: true },
            &[first, count, one],
        ))
    }

    pub fn count(&self, l: &mut Lifter) -> Value {
        match self {
            Self::One(_) => l.int(1),
            Self::AllBut { count, .. } => *count,
            Self::Run(value)
            | Self::Checked(value)
            | Self::Unchecked {
                numbers: Stream { value, .. },
                ..
            } => l.length(value).expect("it is a vector"),
        }
    }

    /// The place that comes `index`th, from 0. For an NA it is negative.
    pub fn place(&self, l: &mut Lifter, index: Value) -> Lift<Value> {
        match self {
            Self::One(place) => Ok(*place),
            Self::AllBut { hole, .. } => {
                let is_past = l.b.compare(Condition::Ge, index, *hole);
                let skip = l.b.convert(Type::I64, is_past);
                Ok(l.b.add(index, skip))
            }
            Self::Run(positions) | Self::Checked(positions) => {
                let position = l.element(positions, index).value();
                Ok(l.with(position, BinaryOp::Sub, 1))
            }
            Self::Unchecked { numbers, axis } => {
                let number = l.read(numbers, At::index(index))?;
                let place = place(l, number, axis.names, false)?;
                let is_inside = l.b.compare(Condition::Below, place, axis.extent);
                l.guard_speculation(Speculation::Places(axis.number), is_inside)?;
                Ok(place)
            }
        }
    }

    /// A range or a vector of the positions, where they were to be [`Usage::Listed`].
    pub fn positions(&self, l: &mut Lifter) -> Val {
        match self {
            &Self::One(place) => Val::integer(l.with(place, BinaryOp::Add, 1)),
            Self::Run(positions) | Self::Checked(positions) => *positions,
            _ => unreachable!("they were not listed"),
        }
    }
}
