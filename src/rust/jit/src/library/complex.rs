//! Complex numbers. A variable has a vector even for one of them: only formulas have them as scalars.

use std::cell::Cell;

use native::{BinaryOp, Condition, Effect, Type, UnaryOp, Value};

use super::algorithms::{require, takes};
use super::elementwise::{Attributes, Kernel, of_vectors};
use super::subset::{self, Bracket};
use super::{Arguments, maths};
use crate::lift::{At, Layout, Lift, Lifter, Memory, Stop, Val, unsupported};
use crate::r::NA_REAL;
use crate::r::complex::{Complex, Function};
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
    if let (1, BinaryOp::Sub) = (a.count(), op) {
        return each(l, &[a.at(0)?], Attributes::First, |l, z| {
            Ok(Val::complex(
                parts_of(l, z[0])?.map(|part| l.b.unary(UnaryOp::Neg, part)),
            ))
        });
    }
    each(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, move |l, z| {
        let (x, y) = (parts_of(l, z[0])?, parts_of(l, z[1])?);
        Ok(Val::complex(match op {
            BinaryOp::Mul => product(l, x, y)?,
            _ => [0, 1].map(|part| l.b.binary(op, x[part], y[part])),
        }))
    })
}

/// `/`, or a function of one number.
pub fn function(l: &mut Lifter, a: &Arguments, function: Function) -> Lift<Val> {
    /// A helper gives one number, so the second part is remembered from the first. NaN declines.
    extern "C" fn part_of(function: usize, part: usize, a: f64, b: f64, c: f64, d: f64) -> f64 {
        thread_local! {
            static LATEST: Cell<([u64; 5], [f64; 2])> = const { Cell::new(([u64::MAX; 5], [0.0; 2])) };
        }
        let key = [
            function as u64,
            a.to_bits(),
            b.to_bits(),
            c.to_bits(),
            d.to_bits(),
        ];
        if LATEST.get().0 != key {
            let result = Function::ALL[function].apply(Complex(a, b), Complex(c, d));
            LATEST.set((key, result.map_or([f64::NAN; 2], |z| [z.0, z.1])));
        }
        LATEST.get().1[part]
    }
    let count = if function == Function::Quotient { 2 } else { 1 };
    require(a.count() == count && function.is_like_rs()?)?;
    let operands = (0..count)
        .map(|index| a.at(index))
        .collect::<Lift<Vec<_>>>()?;
    each(l, &operands, Attributes::Merged, move |l, z| {
        let numbers = [parts_of(l, z[0])?, parts_of(l, z[count - 1])?].concat();
        let parts = [0, 1].map(|part| {
            let arguments = [&[l.int(function as i64), l.int(part)], &numbers[..]].concat();
            l.call_plain(part_of as _, Type::F64, Effect::Pure, &arguments)
        });
        let is_declined = is_nan(l, parts[0]);
        l.guard_not(is_declined).map(|()| Val::complex(parts))
    })
}

/// `is.na()`.
pub fn is_missing(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    each(l, &[a.at(0)?], Attributes::First, |l, z| {
        let [real, imaginary] = parts_of(l, z[0])?;
        let has_nan = l.b.compare(Condition::Unordered, real, imaginary);
        Ok(l.logical(has_nan))
    })
}

/// `==`, or else `!=`.
pub fn equal(l: &mut Lifter, a: &Arguments, wants_equal: bool) -> Lift<Val> {
    each(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, move |l, z| {
        let (x, y) = (parts_of(l, z[0])?, parts_of(l, z[1])?);
        let mut is_same = l.b.bool(true);
        for (own, other) in x.into_iter().zip(y) {
            let is_missing = l.b.compare(Condition::Unordered, own, other);
            l.guard_not(is_missing)?;
            let is_equal = l.b.compare(Condition::Eq, own, other);
            is_same = l.b.and(is_same, is_equal);
        }
        let truth = if wants_equal {
            is_same
        } else {
            l.b.not(is_same)
        };
        Ok(l.logical(truth))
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
fn product(l: &mut Lifter, x: Parts, y: Parts) -> Lift<Parts> {
    require(cfg!(target_arch = "x86_64"))?;
    let (plain, terms) = plain_product(l, x, y);
    let has_nan = l.b.compare(Condition::Unordered, plain[0], plain[1]);
    let parts = l.choose(has_nan, false, &plain, |l| {
        // Whether NA or a new NaN wins depends on the order of the operands.
        for part in [x, y].concat() {
            let bits = l.b.bitcast(Type::I64, part);
            let payload = l.with(bits, BinaryOp::And, u32::MAX.into());
            l.guard_is(payload, Condition::Ne, NA_REAL.to_bits() as u32 as i64)?;
        }
        let [real, imaginary] = plain.map(|part| is_nan(l, part));
        let are_nan = l.b.and(real, imaginary);
        l.choose(are_nan, false, &plain, |l| {
            Ok(infinite_product(l, [x, y], terms, plain))
        })
    })?;
    Ok([parts[0], parts[1]])
}

/// Also gives the four terms.
fn plain_product(l: &mut Lifter, [a, b]: Parts, [c, d]: Parts) -> (Parts, [Value; 4]) {
    let terms @ [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| l.b.mul(x, y));
    ([l.b.sub(ac, bd), l.b.add(ad, bc)], terms)
}

/// Where both parts are NaN because of an infinity, C has the product be infinite instead.
fn infinite_product(
    l: &mut Lifter,
    sides: [Parts; 2],
    terms: [Value; 4],
    nans: Parts,
) -> Vec<Value> {
    let [zero, one, minus_one, infinity] = [0.0, 1.0, -1.0, f64::INFINITY].map(|it| l.b.f64(it));
    let [x, y] = sides.map(|side| {
        let side_is_infinite = has_infinity(l, &side);
        side.map(|part| {
            let (is_nan, is_infinite) = (is_nan(l, part), has_infinity(l, &[part]));
            let (vanishes, is_positive) = (
                l.b.or(side_is_infinite, is_nan),
                l.b.compare(Condition::Gt, part, zero),
            );
            let (sign, other) = (
                l.b.select(is_positive, one, minus_one),
                l.b.select(vanishes, zero, part),
            );
            l.b.select(is_infinite, sign, other)
        })
    });
    let recovers = has_infinity(l, &[&sides.concat(), &terms[..]].concat());
    let direction = plain_product(l, x, y).0;
    let parts = direction.into_iter().zip(nans).map(|(direction, nan)| {
        let infinite = l.b.mul(infinity, direction);
        l.b.select(recovers, infinite, nan)
    });
    parts.collect()
}

fn has_infinity(l: &mut Lifter, numbers: &[Value]) -> Value {
    let none = l.b.bool(false);
    numbers.iter().fold(none, |any, &number| {
        let size = l.b.unary(UnaryOp::Abs, number);
        let is_infinite = l.is_double(size, Condition::Eq, f64::INFINITY);
        l.b.or(any, is_infinite)
    })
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

/// `complex(n)` and `complex(real =, imaginary =)`.
pub fn construct(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let parts = match ["length.out", "real", "imaginary"].map(|name| a.get(name)) {
        [Some(length), None, None] if length.ty.is_number() => return zeros(l, length),
        [None, Some(real), Some(imaginary)] => [real, imaginary],
        _ => return unsupported(),
    };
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

fn zeros(l: &mut Lifter, length: Val) -> Lift<Val> {
    let (length, zero) = (l.as_count(length)?, l.b.f64(0.0));
    l.defer(Layout::plain(length), move |_, _| {
        Ok(Val::complex([zero; 2]))
    })
}

/// `z[...]`.
pub fn slice(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    match l.attempt(|l| element(l, a)) {
        Err(Stop::Unsupported(_)) => subset::subset(l, a, Bracket::Single),
        single => single,
    }
}

/// Writes one element of a vector that may be changed.
pub fn set_element(l: &mut Lifter, vector: &Val, index: Value, z: Val) {
    let address = l.b.element(vector.data(), index, Element::Complex.bytes());
    for (offset, &part) in [0, 8].into_iter().zip(z.parts()) {
        l.b.store(Memory::elements(Element::Complex), address, offset, part);
    }
}

/// `z[i]` and `z[[i]]`, for one number.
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

pub fn is_complex(z: &Val) -> bool {
    z.ty.element() == Some(Element::Complex)
}

fn is_nan(l: &mut Lifter, number: Value) -> Value {
    l.b.compare(Condition::Ne, number, number)
}
