//! Functions of numbers, for arguments that have no method.

use smallvec::SmallVec;

use super::text::read_integer;
use super::vectors::{doubles, integers};
use super::{OrDecline, Try, View, exactly};
use crate::r::{Attempt, Sexp, kind};
use crate::vm::operators::{self, Operator};
use crate::vm::value::Value;
use crate::vm::{masks, world};

/// R's call costs little beside work on more elements than this.
const LONGEST: usize = 256;
/// It takes longer than we do over any numbers, but polls for interrupts.
const LONGEST_OF_NUMBERS: usize = 1 << 20;

fn only(values: &[Value]) -> Option<Value> {
    Some(*values.first()?).filter(|_| values.len() == 1)
}

pub fn operator(operator: Operator, values: &[Value]) -> Attempt<Option<Value>> {
    match *values {
        [x] if operator == Operator::Subtract => {
            operators::map_numbers(x, Some(i32::wrapping_neg), |x| -x)
        }
        [a, b] if operator == Operator::Other(rir::Binary::Colon) => Ok(operators::colon(a, b)),
        [a, b] => operators::apply_binary(operator, a, b),
        _ => Ok(None),
    }
}

pub fn not(values: &[Value]) -> Attempt<Option<Value>> {
    only(values).map_or(Ok(None), operators::negate)
}

pub fn abs(values: &[Value]) -> Attempt<Option<Value>> {
    only(values).map_or(Ok(None), |x| {
        operators::map_numbers(x, Some(i32::wrapping_abs), f64::abs)
    })
}

pub fn round(values: &[Value]) -> Attempt<Option<Value>> {
    #[allow(
        clashing_extern_declarations,
        reason = "the lifter declares it only for its address"
    )]
    unsafe extern "C" {
        safe fn Rf_fround(x: f64, digits: f64) -> f64;
    }
    match *values {
        [x, ..] if x.kind() != kind::DOUBLE => Ok(None),
        [x] => operators::map_numbers(x, None, f64::round_ties_even),
        [x, digits] => digits
            .as_whole()
            .filter(|digits| (1..=15).contains(digits))
            .map_or(Ok(None), |digits| {
                operators::map_slowly(x, |x| Rf_fround(x, digits.into()))
            }),
        _ => Ok(None),
    }
}

pub fn is_na(values: &[Value]) -> Attempt<Option<Value>> {
    if let [x] = values
        && let Some(number) = x.as_number()
    {
        return Ok(Some(Value::logical(number.is_nan())));
    }
    only(values).map_or(Ok(None), |x| operators::test_each(x, masks::is_na))
}

pub fn is_finite(values: &[Value]) -> Attempt<Option<Value>> {
    if let [x] = values
        && let Some(number) = x.as_number()
    {
        return Ok(Some(Value::logical(number.is_finite())));
    }
    only(values).map_or(Ok(None), |x| operators::test_each(x, masks::is_finite))
}

/// `as.integer()` and its kin, which drop attributes. The argument has no method for them.
pub fn convert(values: &[Value], kind: u32) -> Try<Value> {
    let [x] = exactly(values)?;
    if x.kind() == kind && !x.has_attributes() {
        return Ok(x);
    }
    if x.is_null() {
        return Ok(Value::object(world().heap.vector(kind, 0)?));
    }
    let long = View::of(x).filter(|view| view.length > 8 && view.length <= LONGEST_OF_NUMBERS);
    match long.filter(|view| view.is_numeric() && x.as_object().is_some_and(Sexp::is_plain_vector))
    {
        Some(x) if kind == kind::DOUBLE => return Ok(Value::object(x.to_doubles()?)),
        Some(x) if kind == kind::INTEGER => {
            let result = world().heap.vector(kind, x.length)?;
            match x.kind {
                kind::DOUBLE => bulk::map(result.slice_mut(), x.doubles()?, bulk::truncate),
                _ => bulk::map(result.slice_mut(), &x.integers(), |x| (x, true)),
            }
            .or_decline()?;
            return Ok(Value::object(result));
        }
        _ => {}
    }
    // R keeps a sequence compact, and a factor's logicals come from its labels.
    let is_known = |view: &View| {
        view.length <= LONGEST
            && x.as_object()
                .map_or(view.length == 1, Sexp::is_plain_vector)
            && (kind != kind::LOGICAL || view.is_numeric() && !x.has_class())
    };
    let x = View::of(x).filter(is_known).or_decline()?;
    let number = |at: usize| match x.kind {
        kind::STRING => read_integer(x.item(at)).map(f64::from),
        kind::RAW => x.elements::<u8>().map(|bytes| bytes[at].into()),
        _ if x.is_numeric() => Some(x.double(at)).filter(|number| match kind {
            kind::INTEGER => number.abs() < f64::from(i32::MAX),
            _ => !number.is_nan(),
        }),
        _ => None,
    };
    let numbers: SmallVec<[_; 32]> = (0..x.length)
        .map(number)
        .collect::<Option<_>>()
        .or_decline()?;
    Ok(match (kind, &numbers[..]) {
        (_, []) => None.or_decline()?,
        (kind::DOUBLE, &[only]) => Value::double(only),
        (kind::DOUBLE, _) => doubles(numbers.iter().copied())?,
        (kind::LOGICAL, _) => integers(kind, numbers.iter().map(|&x| (x != 0.0).into()))?,
        _ => integers(kind, numbers.iter().map(|&x| x as i32))?,
    })
}

pub fn seq_len(values: &[Value]) -> Attempt<Option<Value>> {
    let length = only(values)
        .and_then(Value::as_whole)
        .and_then(|length| length.try_into().ok());
    length.map_or(Ok(None), operators::sequence_to)
}

pub fn seq_along(values: &[Value]) -> Attempt<Option<Value>> {
    only(values)
        .filter(|x| !x.has_class())
        .and_then(View::length_of)
        .map_or(Ok(None), operators::sequence_to)
}

pub fn bitwise(values: &[Value], operation: fn(i32, i32) -> i32) -> Attempt<Option<Value>> {
    Ok(match *values {
        [a, b] => a
            .as_whole()
            .zip(b.as_whole())
            .map(|(a, b)| Value::integer(operation(a, b))),
        _ => None,
    })
}
