//! Bytes: comparing and combining them, and converting them to and from numbers.

use native::{BinaryOp, Condition, Type};

use super::Arguments;
use super::algorithms::require;
use super::elementwise::{Attributes, elementwise};
use crate::lift::{Lift, Lifter, Val};
use crate::types::Element;

fn both_raw(a: &Arguments) -> Lift<[Val; 2]> {
    let operands = [a.at(0)?, a.at(1)?];
    require(
        operands
            .iter()
            .all(|x| x.ty.element() == Some(Element::Raw)),
    )?;
    Ok(operands)
}

pub fn compare(l: &mut Lifter, a: &Arguments, condition: Condition) -> Lift<Val> {
    elementwise(l, &both_raw(a)?, Attributes::Merged, move |l, v| {
        let truth = l.b.compare(condition, v[0].value(), v[1].value());
        Ok(l.logical(truth))
    })
}

/// `&`, `|` and `xor()`, which work on the bits.
pub fn bitwise(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    elementwise(l, &both_raw(a)?, Attributes::Merged, move |l, v| {
        let bits = l.b.binary(op, v[0].value(), v[1].value());
        Ok(Val::scalar(Element::Raw, bits, false))
    })
}

/// `as.integer()` and `as.numeric()`.
pub fn to_number(l: &mut Lifter, a: &Arguments, element: Element) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::Dropped, move |l, v| {
        Ok(match element {
            Element::Integer => Val::integer(v[0].value()),
            _ => Val::double(l.b.convert(Type::F64, v[0].value())),
        })
    })
}

pub fn as_raw(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    if let Some(byte) = a
        .at(0)?
        .constant_number()
        .filter(|x| (0.0..256.0).contains(x))
    {
        return Ok(Val::scalar(Element::Raw, l.int(byte as i64), false));
    }
    elementwise(l, &[a.at(0)?], Attributes::Dropped, |l, v| {
        let byte = l.as_integer(v[0])?.value();
        let fits = l.is(byte, Condition::Below, 256);
        l.guard(fits)?;
        Ok(Val::scalar(Element::Raw, byte, false))
    })
}
