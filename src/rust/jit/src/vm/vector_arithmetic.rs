//! Arithmetic on whole vectors of doubles or of complex numbers, in loops that the compiler can
//! vectorise. As in R, the result takes the place of an operand that nothing holds.

use super::operators::Operator;
use super::primitives::View;
use super::value::Value;
use super::world;
use crate::r::{Attempt, Sexp, kind};

/// R polls for interrupts in a longer one.
const LONGEST: usize = 1 << 20;

/// R's loops are as quick, and need no search for NaN.
const LONGEST_COMPLEX: usize = 32;

type Complex = [f64; 2];

/// The NaN that x86 makes of numbers. If it is the only one, the order of operands cannot show.
const DEFAULT_NAN: u64 = 0xfff8 << 48;

unsafe extern "C" {
    fn rbc_complex_product(a: *const Complex, b: *const Complex, product: *mut Complex);
}

#[derive(Clone, Copy)]
enum Side<T> {
    One(T),
    Many(Sexp),
}

impl<T: Copy + 'static> Side<T> {
    fn elements(&self) -> &[T] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(vector) => vector.slice(),
        }
    }
}

/// `shape` is the operand whose length and attributes the result has. `None` leaves it to others.
#[inline]
pub fn apply(operator: Operator, a: View, b: View, shape: View) -> Attempt<Option<Value>> {
    match a.kind == kind::COMPLEX || b.kind == kind::COMPLEX {
        _ if shape.length > LONGEST => Ok(None),
        // Elsewhere R's compiler fuses the steps of a product, and NaN has other bits.
        true if cfg!(target_arch = "x86_64") && shape.length <= LONGEST_COMPLEX => {
            on_complex(operator, a, b, shape)
        }
        false if shape.length > 1 => on_doubles(operator, a, b, shape),
        _ => Ok(None),
    }
}

fn many<T>(x: View, kind: u32) -> Option<Side<T>> {
    x.value
        .of_kind(kind)
        .filter(|x| x.is_plain_vector())
        .map(Side::Many)
}

fn only_number(x: View) -> Option<f64> {
    (x.length == 1 && x.is_numeric())
        .then(|| x.double(0))
        .filter(|number| !number.is_nan())
}

fn on_doubles(operator: Operator, a: View, b: View, shape: View) -> Attempt<Option<Value>> {
    let side = |x: View| match x.length {
        1 => only_number(x).map(Side::One),
        _ => many(x, kind::DOUBLE),
    };
    // Which of two missing values R gives depends on its compiler.
    let clash = |(a, b): &(Side<f64>, Side<f64>)| {
        let pairs = a.elements().iter().zip(b.elements());
        pairs.fold(false, |any, (x, y)| any | (x.is_nan() & y.is_nan()))
    };
    let is_arithmetic = !matches!(operator, Operator::Compare(_) | Operator::Other(_));
    let Some((a, b)) = side(a)
        .zip(side(b))
        .filter(|sides| is_arithmetic && !clash(sides))
    else {
        return Ok(None);
    };
    match operator {
        Operator::Add => combine(kind::DOUBLE, a, b, shape, |x, y| x + y),
        Operator::Subtract => combine(kind::DOUBLE, a, b, shape, |x, y| x - y),
        Operator::Multiply => combine(kind::DOUBLE, a, b, shape, |x, y| x * y),
        _ => combine(kind::DOUBLE, a, b, shape, |x, y| x / y),
    }
}

fn on_complex(operator: Operator, a: View, b: View, shape: View) -> Attempt<Option<Value>> {
    let side = |x: View| {
        let side = match many::<Complex>(x, kind::COMPLEX) {
            Some(side) if x.length == 1 => Side::One(side.elements()[0]),
            None => Side::One([only_number(x)?, 0.0]),
            Some(side) => side,
        };
        let parts = side.elements().as_flattened().iter();
        let is_odd = parts.fold(false, |any, part| {
            any | (part.is_nan() & (part.to_bits() != DEFAULT_NAN))
        });
        (!is_odd).then_some(side)
    };
    let Some((a, b)) = side(a).zip(side(b)) else {
        return Ok(None);
    };
    match operator {
        Operator::Add => combine(kind::COMPLEX, a, b, shape, |x, y| {
            [x[0] + y[0], x[1] + y[1]]
        }),
        Operator::Subtract => combine(kind::COMPLEX, a, b, shape, |x, y| {
            [x[0] - y[0], x[1] - y[1]]
        }),
        Operator::Multiply => combine(kind::COMPLEX, a, b, shape, product),
        _ => Ok(None),
    }
}

#[inline(always)]
fn product(x @ [a, b]: Complex, y @ [c, d]: Complex) -> Complex {
    let [ac, bd, ad, bc] = [a * c, b * d, a * d, b * c];
    let mut product = [ac - bd, ad + bc];
    let has_infinity = || {
        [a, b, c, d, ac, bd, ad, bc]
            .iter()
            .fold(false, |any, part| any | part.is_infinite())
    };
    if product[0].is_nan() & product[1].is_nan() && has_infinity() {
        // SAFETY: It reads two complex numbers and writes a third.
        unsafe { rbc_complex_product(&x, &y, &mut product) };
    }
    product
}

#[inline(always)]
fn combine<T: Copy + 'static>(
    kind: u32,
    a: Side<T>,
    b: Side<T>,
    shape: View,
    compute: impl Fn(T, T) -> T,
) -> Attempt<Option<Value>> {
    use Side::{Many, One};
    let is_spare = |own: Sexp, other: Side<T>| {
        own.references() == 0
            && !matches!(other, Many(other) if other == own)
            && (Value::object(own) == shape.value || !shape.value.has_attributes())
    };
    let result = match (a, b) {
        (other, Many(own)) if is_spare(own, other) => {
            update(own.slice_mut(), other, |y, x| compute(x, y));
            own
        }
        (Many(own), other) if is_spare(own, other) => {
            update(own.slice_mut(), other, compute);
            own
        }
        _ => {
            let result = world().heap.vector(kind, shape.length)?;
            let places = result.slice_mut::<T>().iter_mut();
            match (a, b) {
                (One(x), _) => places
                    .zip(b.elements())
                    .for_each(|(to, &y)| *to = compute(x, y)),
                (_, One(y)) => places
                    .zip(a.elements())
                    .for_each(|(to, &x)| *to = compute(x, y)),
                _ => places
                    .zip(a.elements().iter().zip(b.elements()))
                    .for_each(|(to, (&x, &y))| *to = compute(x, y)),
            }
            if let Some(source) = shape.value.as_object() {
                world().heap.copy_attributes(result, source)?;
            }
            result
        }
    };
    Ok(Some(Value::object(result)))
}

#[inline(always)]
fn update<T: Copy + 'static>(own: &mut [T], other: Side<T>, compute: impl Fn(T, T) -> T) {
    match other {
        Side::One(y) => own.iter_mut().for_each(|x| *x = compute(*x, y)),
        Side::Many(_) => own
            .iter_mut()
            .zip(other.elements())
            .for_each(|(x, &y)| *x = compute(*x, y)),
    }
}
