//! Applying an operation on scalars to operands of any length.

use native::{Condition, Type};

use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::types::{Element, Shape, Ty};

/// Which operand's attributes the result takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Attributes {
    /// Those of each that is as long as the result, the first taking precedence.
    Merged,
    /// Those of the first that is as long as the result.
    First,
    Dropped,
}

/// An operation on scalars without names. It may guard, and has no effect.
pub trait Kernel: Fn(&mut Lifter, &[Val]) -> Lift<Val> + 'static {}

impl<F: Fn(&mut Lifter, &[Val]) -> Lift<Val> + 'static> Kernel for F {}

pub fn elementwise(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: impl Kernel,
) -> Lift<Val> {
    // A value of mixed types is usually a number, when it is computed with.
    let expects_number = l.is_hopeful() && !l.is_provisional();
    let narrow = |&operand: &Val| {
        if operand.ty == Ty::Any && expects_number {
            l.as_scalar(operand)
        } else {
            Ok(operand)
        }
    };
    let operands = &operands.iter().map(narrow).collect::<Lift<Vec<_>>>()?;
    if operands.iter().all(|operand| operand.ty.is_scalar()) {
        return of_scalars(l, operands, attributes, &kernel);
    }
    l.attempt(|l| of_vectors(l, operands, &kernel))
}

fn of_scalars(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: &impl Kernel,
) -> Lift<Val> {
    let sources = match attributes {
        Attributes::Merged => operands,
        Attributes::First => &operands[..1],
        Attributes::Dropped => &[],
    };
    let name = sources
        .iter()
        .filter_map(Val::name)
        .reduce(|first, second| {
            let nil = l.nil();
            let is_unnamed = l.b.compare(Condition::Eq, first, nil);
            l.b.select(is_unnamed, second, first)
        });
    let bare: Vec<_> = operands
        .iter()
        .map(|operand| operand.with_name(None))
        .collect();
    let result = kernel(l, &bare)?;
    if name.is_some() && result.ty == Ty::Number {
        return unsupported();
    }
    Ok(if name.is_some() {
        result.with_name(name)
    } else {
        result
    })
}

fn of_vectors(l: &mut Lifter, operands: &[Val], kernel: &impl Kernel) -> Lift<Val> {
    let is_plain = |operand: &Val| match operand.ty {
        Ty::Vector(element, shape) => {
            shape == Shape::PLAIN && !matches!(element, Element::List | Element::Complex)
        }
        ty => ty.is_scalar() || matches!(ty, Ty::Range { .. }),
    };
    if !operands
        .iter()
        .all(|operand| is_plain(operand) && operand.name().is_none())
    {
        return unsupported();
    }
    let vectors = operands.iter().filter(|operand| !operand.ty.is_scalar());
    let lengths: Vec<_> = vectors.filter_map(|vector| l.length(vector)).collect();
    for &other in &lengths[1..] {
        let is_same = l.b.compare(Condition::Eq, lengths[0], other);
        l.guard(is_same)?;
    }
    // The result's type is known only once the loop's body has been written.
    let (before, start, data) = (l.b.current(), l.b.block(), l.b.variable(Type::I64));
    l.b.switch_to(start);
    let mut element = Element::Double;
    l.repeat(lengths[0], |l, index| {
        let scalars: Vec<_> = operands
            .iter()
            .map(|operand| l.element(operand, index))
            .collect();
        let result = kernel(l, &scalars)?;
        element = result
            .ty
            .element()
            .filter(|element| element.is_numeric())
            .map_or_else(unsupported, Ok)?;
        let (nil, data) = (l.nil(), l.b.get(data));
        l.set_element(
            &Val::new(Ty::vector(element), &[nil, data, lengths[0], nil]),
            index,
            result.value(),
        );
        Ok(())
    })?;
    l.within(before, |l| {
        let result = l.allocate(element, lengths[0])?;
        l.b.set(data, result.data());
        l.b.jump(start);
        Ok(result)
    })
}
