//! Functions of numbers, for arguments without a class.

use super::{Operands, View};
use crate::r::{Attempt, NA_INTEGER, ffi, kind};
use crate::vm::operators::{self, Operator};
use crate::vm::value::{Value, tag};
use crate::vm::{masks, world};

/// R has shortcuts for some longer vectors, and its call costs little beside them.
const LONGEST: usize = 256;

fn only(values: &[Value]) -> Option<Value> {
    Some(*values.first()?).filter(|x| values.len() == 1 && !x.has_class())
}

#[inline(always)]
fn short(x: Value) -> Option<View> {
    View::of(x).filter(|view| view.length <= LONGEST && !x.has_class())
}

pub fn operator(operator: Operator, values: &[Value]) -> Attempt<Option<Value>> {
    match *values {
        _ if values.iter().any(|value| value.has_class()) => Ok(None),
        [x] if operator == Operator::Subtract => operators::map_numbers(x, Some(|x| -x), |x| -x),
        [a, b] if operator == Operator::Other(rir::Binary::Colon) => Ok(operators::colon(a, b)),
        [a, b] => operators::apply_binary(operator, a, b),
        _ => Ok(None),
    }
}

pub fn not(values: &[Value]) -> Attempt<Option<Value>> {
    only(values).map_or(Ok(None), |x| operators::test_each(x, masks::not))
}

pub fn abs(values: &[Value]) -> Attempt<Option<Value>> {
    only(values).map_or(Ok(None), |x| {
        operators::map_numbers(x, Some(i32::abs), f64::abs)
    })
}

/// The arguments of a summary, if they are short vectors of numbers and `na.rm` is FALSE or not given.
fn summarised(operands: &Operands) -> Option<impl Iterator<Item = View> + Clone> {
    let is_option = |(name, value): &(_, Value)| {
        *name == world().symbols.na_rm && value.as_flag() == Some(false)
    };
    let given = operands
        .named()
        .filter(move |argument| !is_option(argument));
    let is_known = |(name, value): (crate::r::Sexp, Value)| {
        name.is_null() && short(value).is_some_and(View::is_numeric)
    };
    given
        .clone()
        .all(is_known)
        .then(|| given.filter_map(|(_, value)| View::of(value)))
}

/// The only argument, if it is a short vector of doubles.
fn only_doubles(values: &[Value]) -> Option<&'static [f64]> {
    let vector = only(values)?
        .of_kind(kind::DOUBLE)
        .filter(|vector| vector.is_plain_vector())?;
    Some(vector.slice()).filter(|numbers| (1..=LONGEST).contains(&numbers.len()))
}

/// `fold` takes room for a long double, how many numbers it has had before, and these.
fn accumulate(
    operands: &Operands,
    fold: unsafe extern "C" fn(*mut u128, usize, *const f64, usize) -> f64,
) -> Option<Value> {
    let numbers = only_doubles(operands.values).filter(|_| operands.names.is_empty())?;
    // SAFETY: See above.
    let total = unsafe { fold(&mut 0, 0, numbers.as_ptr(), numbers.len()) };
    total.is_finite().then(|| Value::double(total))
}

pub fn product(operands: &Operands) -> Attempt<Option<Value>> {
    Ok(accumulate(operands, ffi::rbc_product))
}

pub fn mean(values: &[Value]) -> Attempt<Option<Value>> {
    // SAFETY: It reads that many numbers.
    let mean = only_doubles(values)
        .map(|numbers| unsafe { ffi::rbc_mean(numbers.as_ptr(), numbers.len()) });
    Ok(mean.filter(|mean| mean.is_finite()).map(Value::double))
}

pub fn round(values: &[Value]) -> Attempt<Option<Value>> {
    let doubles = only(values).filter(|x| x.kind() == kind::DOUBLE);
    doubles.map_or(Ok(None), |x| {
        operators::map_numbers(x, None, f64::round_ties_even)
    })
}

pub fn which_extreme(values: &[Value], is_max: bool) -> Attempt<Option<Value>> {
    let x = only(values)
        .filter(|x| !x.has_attributes())
        .and_then(short)
        .filter(|x| x.is_numeric());
    let numbers = x
        .into_iter()
        .flat_map(|x| (0..x.length).map(move |at| (at, x.double(at))));
    let better = |best: (usize, f64), next: (usize, f64)| {
        if next.1 != best.1 && (next.1 > best.1) == is_max {
            next
        } else {
            best
        }
    };
    Ok(numbers
        .filter(|number| !number.1.is_nan())
        .reduce(better)
        .map(|best| Value::count(best.0 + 1)))
}

/// How many elements of a logical vector are TRUE, and whether any is NA.
fn tally(mask: Value) -> Option<(i32, bool)> {
    let mask = View::of(mask).filter(|mask| mask.kind == kind::LOGICAL && mask.length < 1 << 24)?;
    let add =
        |(count, any): (i32, bool), &truth: &i32| (count + (truth & 1), any | (truth & !1 != 0));
    Some(mask.elements()?.iter().fold((0, false), add))
}

/// R adds in a wider type, so several arguments are added here only if nothing can be rounded.
pub fn sum(operands: &Operands) -> Attempt<Option<Value>> {
    if let Some(total) = accumulate(operands, ffi::rbc_sum) {
        return Ok(Some(total));
    }
    if let Some((true_ones, false)) = only(operands.values)
        .filter(|_| operands.names.is_empty())
        .and_then(tally)
    {
        return Ok(Some(Value::integer(true_ones)));
    }
    let Some(parts) = summarised(operands) else {
        return Ok(None);
    };
    let (mut total, mut is_double) = (0.0, false);
    for part in parts {
        is_double |= part.kind == kind::DOUBLE;
        for number in (0..part.length).map(|at| part.double(at)) {
            total += number;
            if f64::from(number as i32) != number || total.abs() > f64::from(i32::MAX) {
                return Ok(None);
            }
        }
    }
    Ok(Some(if is_double {
        Value::double(total)
    } else {
        Value::integer(total as i32)
    }))
}

pub fn extreme(operands: &Operands, is_max: bool) -> Attempt<Option<Value>> {
    if let (&[a, b], []) = (operands.values, operands.names)
        && a.tag() == b.tag()
        && a.tag() != tag::LOGICAL
        && let Some(order) = a
            .as_number()
            .zip(b.as_number())
            .and_then(|(x, y)| y.partial_cmp(&x))
    {
        return Ok(Some(if order.is_ne() && order.is_gt() == is_max {
            b
        } else {
            a
        }));
    }
    let Some(parts) = summarised(operands) else {
        return Ok(None);
    };
    let (mut best, mut is_double) = (None, false);
    for part in parts {
        is_double |= part.kind == kind::DOUBLE;
        for number in (0..part.length).map(|at| part.double(at)) {
            if number.is_nan() {
                return Ok(None);
            }
            if best.is_none_or(|best| if is_max { number > best } else { number < best }) {
                best = Some(number);
            }
        }
    }
    Ok(best.map(|best| {
        if is_double {
            Value::double(best)
        } else {
            Value::integer(best as i32)
        }
    }))
}

pub fn quantify(operands: &Operands, is_any: bool) -> Attempt<Option<Value>> {
    let Some(parts) =
        summarised(operands).filter(|parts| parts.clone().all(|part| part.kind == kind::LOGICAL))
    else {
        return Ok(None);
    };
    let mut truths = parts.flat_map(|part| (0..part.length).map(move |at| part.int(at)));
    Ok(Some(
        match truths
            .clone()
            .any(|truth| truth != NA_INTEGER && (truth != 0) == is_any)
        {
            true => Value::logical(is_any),
            false if truths.any(|truth| truth == NA_INTEGER) => Value::truth(NA_INTEGER),
            false => Value::logical(!is_any),
        },
    ))
}

fn atomic(values: &[Value]) -> Option<View> {
    short(only(values)?).filter(|x| x.is_numeric() || x.kind == kind::STRING)
}

fn is_missing(x: View, index: usize) -> bool {
    if x.kind == kind::STRING {
        x.item(index) == ffi::R_NaString
    } else {
        x.double(index).is_nan()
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

pub fn any_na(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(atomic(values).map(|x| Value::logical((0..x.length).any(|at| is_missing(x, at)))))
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
pub fn convert(values: &[Value], kind: u32) -> Attempt<Option<Value>> {
    let &[x] = values else {
        return Ok(None);
    };
    if x.kind() == kind && !x.has_attributes() {
        return Ok(Some(x));
    }
    // A factor's logicals come from its labels.
    let is_known = |view: &View| {
        view.length == 1 && view.is_numeric() && (kind != kind::LOGICAL || !x.has_class())
    };
    let number = View::of(x).filter(is_known).map(|view| view.double(0));
    Ok(number
        .filter(|number| !number.is_nan())
        .and_then(|number| match kind {
            kind::DOUBLE => Some(Value::double(number)),
            kind::LOGICAL => Some(Value::logical(number != 0.0)),
            _ => (number.abs() < f64::from(i32::MAX)).then(|| Value::integer(number as i32)),
        }))
}

pub fn seq_len(values: &[Value]) -> Attempt<Option<Value>> {
    let length = only(values)
        .and_then(Value::as_whole)
        .and_then(|length| length.try_into().ok());
    length.map_or(Ok(None), operators::sequence_to)
}

pub fn seq_along(values: &[Value]) -> Attempt<Option<Value>> {
    only(values)
        .and_then(View::length_of)
        .map_or(Ok(None), operators::sequence_to)
}

pub fn bitwise(values: &[Value], operation: fn(i32, i32) -> i32) -> Attempt<Option<Value>> {
    Ok(match *values {
        [a, b] if a.tag() == tag::INTEGER && b.tag() == tag::INTEGER => a
            .as_whole()
            .zip(b.as_whole())
            .map(|(a, b)| Value::integer(operation(a, b))),
        _ => None,
    })
}
