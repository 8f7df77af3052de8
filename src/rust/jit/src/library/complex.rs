//! Complex numbers. A variable has a vector even for one of them: only formulas have them as scalars.
//!
//! R is left division, whose method depends on its version.

use native::{BinaryOp, Condition, Effect, Type, UnaryOp, Value};

use super::algorithms::{require, takes};
use super::elementwise::{Attributes, Kernel, of_vectors};
use super::{Arguments, maths, subset};
use crate::lift::{At, Layout, Lift, Lifter, Val, unsupported};
use crate::types::{Element, Ty};
use crate::vm::{complex_product, is_left_to_r};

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
    each(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, move |l, z| {
        let (x, y) = (parts_of(l, z[0])?, parts_of(l, z[1])?);
        Ok(Val::complex(match op {
            BinaryOp::Mul => product(l, x, y)?,
            _ => [0, 1].map(|part| l.b.binary(op, x[part], y[part])),
        }))
    })
}

/// A constant whole power, by repeated squaring.
pub fn power(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let is_small = |power: &f64| (2.0..=64.0).contains(power) && power.fract() == 0.0;
    let Some(power) = a.at(1)?.constant_number().filter(is_small) else {
        return unsupported();
    };
    each(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, move |l, z| {
        let (base, zero) = (parts_of(l, z[0])?, l.b.f64(0.0));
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
        Ok(Val::complex(
            result.map(|part| l.b.select(is_zero, zero, part)),
        ))
    })
}

/// C's product. On other processors, R's C compiler fuses these steps.
fn product(l: &mut Lifter, [a, b]: Parts, [c, d]: Parts) -> Lift<Parts> {
    extern "C" fn part<const INDEX: usize>(a: f64, b: f64, c: f64, d: f64) -> f64 {
        complex_product([a, b], [c, d])[INDEX]
    }
    extern "C" fn is_covered(a: f64, b: f64, c: f64, d: f64) -> i64 {
        (![a, b, c, d].into_iter().any(is_left_to_r)).into()
    }

    require(cfg!(target_arch = "x86_64"))?;
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| l.b.mul(x, y));
    let (plain, operands) = ([l.b.sub(ac, bd), l.b.add(ad, bc)], [a, b, c, d]);
    let [real, imaginary] = plain.map(|part| is_nan(l, part));
    let has_nan = l.b.or(real, imaginary);
    let parts = l.choose(has_nan, false, &plain, |l| {
        // A number that has overflowed ends up with two NaNs, and keeps them.
        let [a, b, c, d] = operands.map(|part| l.b.compare(Condition::Eq, part, part));
        let (left, right) = (l.b.or(a, b), l.b.or(c, d));
        let has_number = l.b.or(left, right);
        l.choose(has_number, true, &plain, |l| {
            let is_covered = l.call_plain(is_covered as _, Type::I64, Effect::Pure, &operands);
            l.guard_is(is_covered, Condition::Ne, 0)?;
            let routines = [part::<0> as _, part::<1> as _].into_iter();
            let call = |routine| l.call_plain(routine, Type::F64, Effect::Pure, &operands);
            Ok(routines.map(call).collect())
        })
    })?;
    Ok([parts[0], parts[1]])
}

/// `Re()`, `Im()`, `Mod()` and `Arg()`.
pub fn part(l: &mut Lifter, z: Val, part: Part) -> Lift<Val> {
    require(is_complex(&z))?;
    each(l, &[z], Attributes::First, move |l, z| {
        let [real, imaginary] = parts_of(l, z[0])?;
        let mut call = |routine, a, b| l.call_plain(routine, Type::F64, Effect::Pure, &[a, b]);
        Ok(Val::double(match part {
            Part::Real => real,
            Part::Imaginary => imaginary,
            Part::Modulus => call(maths::c::hypot as _, real, imaginary),
            Part::Argument => call(maths::c::atan2 as _, imaginary, real),
        }))
    })
}

pub fn conjugate(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    require(is_complex(&a.at(0)?))?;
    each(l, &[a.at(0)?], Attributes::First, |l, z| {
        let [real, imaginary] = parts_of(l, z[0])?;
        Ok(Val::complex([real, l.b.unary(UnaryOp::Neg, imaginary)]))
    })
}

/// `complex(real =, imaginary =)`.
pub fn of_parts(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let parts = [a.at(0)?, a.at(1)?];
    require(parts.iter().all(|part| part.ty.is_numeric()))?;
    // R takes an empty part for zeros.
    for part in &parts {
        let length = l.length(part).expect("it is atomic");
        l.guard_is(length, Condition::Gt, 0)?;
    }
    each(l, &parts, Attributes::Dropped, |l, x| {
        Ok(Val::complex([l.as_double(x[0])?, l.as_double(x[1])?]))
    })
}

/// `z[i]` and `z[[i]]`.
pub fn element(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (z, indices) = (a.at(0)?, subset::indices(a)?);
    require(z.ty == Ty::vector(Element::Complex) && l.is_speculative())?;
    require(indices.len() == 1 && indices[0].ty.is_number())?;
    let (place, length) = (subset::place_in(l, z, indices[0], false)?, l.length(&z));
    subset::guard_in_range(l, place, length.expect("it is a vector"))?;
    let element = l.element(&z, place);
    as_value(l, element)
}

/// Applies a kernel to numbers and complex numbers of any length.
fn each(
    l: &mut Lifter,
    operands: &[Val],
    attributes: Attributes,
    kernel: impl Kernel,
) -> Lift<Val> {
    let is_covered = |z: &Val| match z.ty {
        Ty::Vector(..) => (z.ty.is_numeric() || is_complex(z)) && !z.shape().decorated,
        _ => z.ty.is_numeric() && takes::bare(z),
    };
    require(operands.iter().all(is_covered))?;
    l.attempt(|l| {
        let operands = operands.iter().map(|&z| scalar_if_single(l, z));
        let operands = operands.collect::<Lift<Vec<_>>>()?;
        if !operands.iter().all(|z| z.ty.is_scalar()) {
            return of_vectors(l, &operands, attributes, kernel);
        }
        let result = kernel(l, &operands)?;
        as_value(l, result)
    })
}

fn scalar_if_single(l: &mut Lifter, z: Val) -> Lift<Val> {
    if z.ty != Ty::vector(Element::Complex) {
        return Ok(z);
    }
    let length = l.length(&z).expect("it is a vector");
    let is_likely = !l.is_unmade(&z) && z.sample.is_none_or(|sample| sample.length() == 1);
    match l.b.as_int(length) {
        Some(1) => {}
        None if is_likely && l.is_speculative() => l.guard_is(length, Condition::Eq, 1)?,
        _ => return Ok(z),
    }
    let (stream, first) = (l.stream(z), l.int(0));
    l.read(&stream, At::index(first))
}

fn as_value(l: &mut Lifter, scalar: Val) -> Lift<Val> {
    if !is_complex(&scalar) {
        return Ok(scalar);
    }
    let layout = Layout::plain(l.int(1));
    l.defer(layout, move |_, _| Ok(scalar))
}

/// What NA becomes as a complex number depends on the version of R.
fn parts_of(l: &mut Lifter, z: Val) -> Lift<Parts> {
    if is_complex(&z) {
        return Ok([z.parts()[0], z.parts()[1]]);
    }
    let real = l.as_double(z)?;
    let is_number = l.b.compare(Condition::Eq, real, real);
    l.guard(is_number)?;
    Ok([real, l.b.f64(0.0)])
}

fn is_complex(z: &Val) -> bool {
    z.ty.element() == Some(Element::Complex)
}

fn is_nan(l: &mut Lifter, number: Value) -> Value {
    l.b.compare(Condition::Ne, number, number)
}
