//! Single complex numbers, which are vectors of length one that their recyclers reuse.
//!
//! R is left every result that is not finite, and division, whose method depends on its version.

use native::{BinaryOp, Condition, Effect, Type, UnaryOp, Value};

use super::algorithms::{require, takes};
use super::{Arguments, maths, subset};
use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::types::{Element, Ty};

/// The real and the imaginary part.
type Parts = [Value; 2];

#[derive(Clone, Copy)]
pub enum Part {
    Real,
    Imaginary,
    Modulus,
    Argument,
}

/// `+`, `-` and `*`.
pub fn ring(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    let operands = [a.at(0)?, a.at(1)?];
    let (x, y) = (parts_of(l, operands[0])?, parts_of(l, operands[1])?);
    let result = match op {
        BinaryOp::Mul => product(l, x, y)?,
        _ => [0, 1].map(|part| l.b.binary(op, x[part], y[part])),
    };
    make(l, result)
}

/// A constant whole power, by repeated squaring.
pub fn power(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let is_small = |power: &f64| (2.0..=64.0).contains(power) && power.fract() == 0.0;
    let Some(power) = a.at(1)?.constant_number().filter(is_small) else {
        return unsupported();
    };
    let (base, zero) = (parts_of(l, a.at(0)?)?, l.b.f64(0.0));
    let (mut square, mut result) = (base, [l.b.f64(1.0), zero]);
    for bit in 0..=(power as u32).ilog2() {
        if bit > 0 {
            square = product(l, square, square)?;
        }
        if power as u32 >> bit & 1 == 1 {
            result = product(l, result, square)?;
        }
    }
    let [first, second] = base.map(|part| l.b.compare(Condition::Eq, part, zero));
    let is_zero = l.b.and(first, second);
    let result = result.map(|part| l.b.select(is_zero, zero, part));
    make(l, result)
}

/// On other processors, R's C compiler fuses these steps.
fn product(l: &mut Lifter, [a, b]: Parts, [c, d]: Parts) -> Lift<Parts> {
    require(cfg!(target_arch = "x86_64"))?;
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| l.b.mul(x, y));
    Ok([l.b.sub(ac, bd), l.b.add(ad, bc)])
}

/// `Re()`, `Im()`, `Mod()` and `Arg()`.
pub fn part(l: &mut Lifter, z: Val, part: Part) -> Lift<Val> {
    let parts @ [real, imaginary] = parts_of_complex(l, z)?;
    guard_finite(l, parts)?;
    let mut call = |routine, arguments| l.call_plain(routine, Type::F64, Effect::Pure, arguments);
    let reversed = [imaginary, real];
    Ok(Val::double(match part {
        Part::Real => real,
        Part::Imaginary => imaginary,
        Part::Modulus => call(maths::c::hypot as _, &parts),
        Part::Argument => call(maths::c::atan2 as _, &reversed),
    }))
}

pub fn conjugate(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let [real, imaginary] = parts_of_complex(l, a.at(0)?)?;
    let negated = l.b.unary(UnaryOp::Neg, imaginary);
    make(l, [real, negated])
}

/// `complex(real =, imaginary =)`.
pub fn of_parts(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let parts = [a.at(0)?, a.at(1)?];
    require(parts.iter().all(|part| part.ty.is_number()))?;
    let parts = [l.as_double(parts[0])?, l.as_double(parts[1])?];
    make(l, parts)
}

/// `z[i]` and `z[[i]]`.
pub fn element(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (z, indices) = (a.at(0)?, subset::indices(a)?);
    require(z.ty == Ty::vector(Element::Complex) && l.is_speculative())?;
    require(indices.len() == 1 && indices[0].ty.is_number())?;
    let (place, length) = (subset::place_in(l, z, indices[0], false)?, l.length(&z));
    subset::guard_in_range(l, place, length.expect("it is a vector"))?;
    let address = l.b.element(z.data(), place, Element::Complex.bytes());
    let parts = load(l, address);
    make(l, parts)
}

fn parts_of(l: &mut Lifter, z: Val) -> Lift<Parts> {
    match z.ty.is_number() && takes::bare(&z) {
        true => Ok([l.as_double(z)?, l.b.f64(0.0)]),
        false => parts_of_complex(l, z),
    }
}

fn parts_of_complex(l: &mut Lifter, z: Val) -> Lift<Parts> {
    let may_be_single = z.sample.is_none_or(|sample| sample.length() == 1);
    require(z.ty == Ty::vector(Element::Complex) && l.is_speculative() && may_be_single)?;
    let length = l.length(&z).expect("it is a vector");
    let is_single = l.is(length, Condition::Eq, 1);
    l.guard(is_single)?;
    Ok(load(l, z.data()))
}

fn load(l: &mut Lifter, address: Value) -> Parts {
    [0, 8].map(|offset| {
        l.b.load(
            Type::F64,
            Memory::elements(Element::Complex),
            address,
            offset,
        )
    })
}

fn guard_finite(l: &mut Lifter, parts: Parts) -> Lift<()> {
    let [real, imaginary] = parts.map(|part| l.b.unary(UnaryOp::Abs, part));
    let size = l.b.add(real, imaginary);
    let is_finite = l.is_double(size, Condition::Lt, f64::INFINITY);
    l.guard(is_finite)
}

fn make(l: &mut Lifter, parts: Parts) -> Lift<Val> {
    guard_finite(l, parts)?;
    let one = l.int(1);
    let z = l.allocate(Element::Complex, one)?;
    for (offset, part) in [0, 8].into_iter().zip(parts) {
        l.b.store(Memory::elements(Element::Complex), z.data(), offset, part);
    }
    l.saves(60, 50);
    Ok(z)
}
