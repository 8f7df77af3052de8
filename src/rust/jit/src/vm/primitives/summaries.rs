//! Sums, extremes and the like, for arguments that have no method for them.

use smallvec::SmallVec;

use super::vectors::{doubles, integers};
use super::{Operands, OrDecline, Try, View, exactly};
use crate::r::{NA_INTEGER, Sexp, ffi, kind};
use crate::vm::foresight::is_base_function;
use crate::vm::frame::Frame;
use crate::vm::shortcuts::is_original;
use crate::vm::subscripts::{gather, names_of};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// R polls for interrupts in a longer vector.
const LONGEST: usize = 1 << 20;
/// R has shortcuts for a longer one that is a sequence, or is known to be sorted.
const LONGEST_ALTREP: usize = 256;

#[inline(always)]
fn numbers(x: Value) -> Try<View> {
    let longest = match x.as_object().is_some_and(Sexp::is_plain_vector) {
        true => LONGEST,
        false => LONGEST_ALTREP,
    };
    View::of(x)
        .filter(|x| x.is_numeric() && x.length <= longest)
        .or_decline()
}

/// The vectors to summarise, and whether `na.rm` is TRUE.
#[inline(always)]
fn summarised(operands: &Operands) -> Try<(SmallVec<[View; 2]>, bool)> {
    let (mut parts, mut skips) = (SmallVec::new(), None);
    for (name, value) in operands.named() {
        match name {
            _ if name.is_null() => parts.push(numbers(value)?),
            _ if name == world().symbols.na_rm && skips.is_none() => {
                skips = Some(value.as_flag().or_decline()?);
            }
            _ => None.or_decline()?,
        }
    }
    Ok((parts, skips == Some(true)))
}

/// The vector without its missing elements.
pub fn without_missing(x: View) -> Try<View> {
    if !x.has_missing() {
        return Ok(x);
    }
    let kept: Vec<_> = (0..x.length as u32)
        .filter(|&at| !x.is_missing(at as usize))
        .collect();
    View::of(Value::object(gather(x, &kept)?)).or_decline()
}

/// `fold` takes room for a long double, how many numbers it has had before, and these.
fn accumulate(
    x: View,
    skips: bool,
    fold: unsafe extern "C" fn(*mut u128, usize, *const f64, usize) -> f64,
) -> Try<Value> {
    let x = if skips { without_missing(x)? } else { x };
    let numbers = x
        .elements::<f64>()
        .filter(|_| x.kind == kind::DOUBLE && x.length > 0)
        .or_decline()?;
    // SAFETY: See above.
    let total = unsafe { fold(&mut 0, 0, numbers.as_ptr(), numbers.len()) };
    total.is_finite().then(|| Value::double(total)).or_decline()
}

pub fn product(operands: &Operands) -> Try<Value> {
    let (parts, skips) = summarised(operands)?;
    match exactly(&parts)? {
        [x] if x.kind == kind::DOUBLE => accumulate(x, skips, ffi::rbc_product),
        // Nothing is rounded in any type that R may work in.
        [x] => (0..x.length)
            .try_fold(1.0, |product: f64, at| {
                Some(product * x.double(at)).filter(|x| x.abs() < 1e15)
            })
            .map(Value::double)
            .or_decline(),
    }
}

/// The sum of integers or logicals, and whether any is NA.
#[inline(always)]
fn total_of(x: View) -> Try<(i64, bool)> {
    let add = |(total, any): (i64, bool), &number: &i32| {
        let is_missing = number == NA_INTEGER;
        (
            total + if is_missing { 0 } else { i64::from(number) },
            any | is_missing,
        )
    };
    let integers = &*x.integers();
    Ok(bulk::with_wide_registers(
        integers.len(),
        #[inline(always)]
        move || integers.iter().fold((0, false), add),
    ))
}

pub fn mean(values: &[Value]) -> Try<Value> {
    let x = numbers(exactly::<1, _>(values)?[0])?;
    (x.length > 0).or_decline()?;
    let mean = match x.elements::<f64>() {
        // SAFETY: It reads that many numbers.
        Some(numbers) => unsafe { ffi::rbc_mean(numbers.as_ptr(), numbers.len()) },
        None => match total_of(x)? {
            (total, false) => ffi::rbc_mean_of_integers(total, x.length),
            _ => f64::NAN,
        },
    };
    mean.is_finite().then(|| Value::double(mean)).or_decline()
}

/// R adds in a wider type, so several arguments are added here only if that can make no difference.
pub fn sum(operands: &Operands) -> Try<Value> {
    let (parts, skips) = summarised(operands)?;
    if let &[x] = &parts[..]
        && x.kind == kind::DOUBLE
    {
        return match x.length {
            0 => Ok(Value::double(0.0)),
            _ => accumulate(x, skips, ffi::rbc_sum),
        };
    }
    if let (&[a, b], []) = (operands.values, operands.names)
        && (a.tag(), b.tag()) == (tag::DOUBLE, tag::DOUBLE)
    {
        let pair = [a.as_f64(), b.as_f64()];
        // SAFETY: See `accumulate`.
        let wide = unsafe { ffi::rbc_sum(&mut 0, 0, pair.as_ptr(), 2) };
        return (wide == pair[0] + pair[1] && wide.is_finite())
            .then(|| Value::double(wide))
            .or_decline();
    }
    let mut total = 0;
    for &part in &parts {
        total += match part.kind {
            kind::DOUBLE => i64::from(part.value.as_whole().or_decline()?),
            _ => {
                Some(total_of(part)?)
                    .filter(|found| skips || !found.1)
                    .or_decline()?
                    .0
            }
        };
        (total.abs() <= i32::MAX.into()).or_decline()?;
    }
    Ok(match parts.iter().any(|part| part.kind == kind::DOUBLE) {
        true => Value::double(total as f64),
        false => Value::integer(total as i32),
    })
}

/// The least and the greatest element, which are the first of any that are equal, and their type.
#[inline(always)]
fn extremes(operands: &Operands) -> Try<([f64; 2], u32)> {
    let (parts, skips) = summarised(operands)?;
    let (mut least, mut most, mut kind) = (f64::INFINITY, f64::NEG_INFINITY, kind::INTEGER);
    for part in &parts {
        kind = kind.max(part.kind);
        if part.length > 32 {
            let part = if skips {
                without_missing(*part)?
            } else {
                *part
            };
            let ends = match part.kind {
                _ if part.has_missing() => None,
                // Which zero comes first would show.
                kind::DOUBLE => bulk::extremes(part.doubles()?).filter(|ends| !ends.contains(&0.0)),
                _ => bulk::extremes(&part.integers()).map(|ends| ends.map(f64::from)),
            };
            if let Some([low, high]) = ends {
                least = if low < least { low } else { least };
                most = if high > most { high } else { most };
                continue;
            }
            // R's own loop is then as quick.
            (part.length <= 2 * LONGEST_ALTREP).or_decline()?;
        }
        for number in (0..part.length).map(|at| part.double(at)) {
            (skips || !number.is_nan()).or_decline()?;
            least = if number < least { number } else { least };
            most = if number > most { number } else { most };
        }
    }
    (least <= most)
        .then_some(([least, most], kind))
        .or_decline()
}

pub fn extreme(operands: &Operands, is_max: bool) -> Try<Value> {
    if let (&[a, b], []) = (operands.values, operands.names)
        && a.tag() == b.tag()
        && a.tag() != tag::LOGICAL
        && let Some(order) = a
            .as_number()
            .zip(b.as_number())
            .and_then(|(x, y)| y.partial_cmp(&x))
    {
        return Ok(if order.is_ne() && order.is_gt() == is_max {
            b
        } else {
            a
        });
    }
    let (ends, kind) = extremes(operands)?;
    Ok(match kind {
        kind::DOUBLE => Value::double(ends[usize::from(is_max)]),
        _ => Value::integer(ends[usize::from(is_max)] as i32),
    })
}

/// R calls `range.default()` for it.
pub fn range(frame: &Frame, operands: &Operands) -> Try<Value> {
    let method = world().symbols.range_default;
    (!operands.values.iter().any(|value| value.has_class())).or_decline()?;
    (is_original(method) && is_base_function(method, frame)).or_decline()?;
    both_extremes(operands)
}

pub fn both_extremes(operands: &Operands) -> Try<Value> {
    let (ends, kind) = extremes(operands)?;
    Ok(match kind {
        kind::DOUBLE => doubles(ends.into_iter())?,
        _ => integers(kind, ends.into_iter().map(|end| end as i32))?,
    })
}

pub fn which_extreme(values: &[Value], is_max: bool) -> Try<Value> {
    let x = numbers(exactly::<1, _>(values)?[0])?;
    let (heap, names) = (&world().heap, names_of(x.value).or_decline()?);
    let better = |best: (usize, f64), next: (usize, f64)| {
        if next.1 != best.1 && (next.1 > best.1) == is_max {
            next
        } else {
            best
        }
    };
    (x.length <= 2 * LONGEST_ALTREP).or_decline()?;
    let known = (0..x.length)
        .map(|at| (at, x.double(at)))
        .filter(|number| !number.1.is_nan());
    let at = known.reduce(better).or_decline()?.0;
    if names.kind == kind::NULL {
        return Ok(Value::count(at + 1));
    }
    let result = heap.boxed(Value::count(at + 1))?;
    heap.append_attribute(result, ffi::R_NamesSymbol, gather(names, &[at as u32])?)?;
    Ok(Value::object(result))
}

pub fn quantify(operands: &Operands, is_any: bool) -> Try<Value> {
    let (parts, skips) = summarised(operands)?;
    parts
        .iter()
        .all(|part| part.kind == kind::LOGICAL)
        .or_decline()?;
    let mut has_missing = false;
    for part in &parts {
        let truths = part.elements::<i32>().or_decline()?;
        let settles = move |truth| (truth != NA_INTEGER) & ((truth != 0) == is_any);
        if bulk::position(truths, settles).is_some() {
            return Ok(Value::logical(is_any));
        }
        has_missing |= part.has_missing();
    }
    Ok(match has_missing && !skips {
        true => Value::truth(NA_INTEGER),
        false => Value::logical(!is_any),
    })
}

pub fn any_na(values: &[Value]) -> Try<Value> {
    let [x] = exactly(values)?;
    let is_known = |view: &View| {
        numbers(x).is_ok() || view.length <= LONGEST_ALTREP && view.kind == kind::STRING
    };
    let x = View::of(x)
        .filter(is_known)
        .filter(|_| !x.has_class())
        .or_decline()?;
    Ok(Value::logical(x.has_missing()))
}
