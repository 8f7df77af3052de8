//! Joining strings, and printing the numbers whose form depends on no rounding.

use std::fmt::Write;

use super::operand::recycled;
use super::text::{only_string, text_of};
use super::{Arguments, Operand, Outcome, compute, ensure, needed, optional, require, takes};
use crate::lift::{Lift, Lifter, Val};
use crate::r::Setting;
use crate::r::{self, NA_INTEGER, ffi, kind};
use crate::types::{Element, Ty};

/// `sprintf()` is an error with more values.
const MOST_TO_FORMAT: usize = 100;

/// `paste()` and `paste0()`, with this separator by default.
pub fn paste(l: &mut Lifter, a: &Arguments, separator: &str) -> Lift<Val> {
    let parts = a.values()?;
    require(!parts.is_empty() && parts.iter().all(is_printable))?;
    let separator = match a.get("sep") {
        None if separator.is_empty() => {
            Val::scalar(Element::String, l.address(ffi::R_BlankString), false)
        }
        None => Val::scalar(
            Element::String,
            l.address(r::symbol(separator)?.print_name()),
            false,
        ),
        given => needed(given, takes::strings)?,
    };
    let collapse = optional(a.get("collapse"), |x| takes::strings(x) || takes::null(x))?;
    let is_single = !takes::null(&collapse) || parts.iter().all(|part| part.ty.is_scalar());
    let ty = if is_single {
        Ty::STRING
    } else {
        Ty::vector(Element::String)
    };
    compute(
        l,
        &[&[separator, collapse], &parts[..]].concat(),
        ty,
        |job| {
            let ([separator, collapse], parts) = (job.operands(), job.rest(2));
            let separator = text_of(only_string(separator)?)?;
            let length = parts.clone().map(Operand::length).max().unwrap_or(0);
            ensure(
                parts.clone().all(|part| part.element() != Element::Double) || prints_plainly(),
            )?;
            let join = |index, out: &mut String| {
                parts.clone().enumerate().try_for_each(|(place, part)| {
                    out.push_str(if place > 0 { separator } else { "" });
                    print(part, index, out)
                })
            };
            if !collapse.is_given() {
                return job.written(length, None, join);
            }
            let collapse = text_of(only_string(collapse)?)?;
            job.written(1, None, |_, out| {
                (0..length).try_for_each(|index| {
                    out.push_str(if index > 0 { collapse } else { "" });
                    ensure(out.len() < i32::MAX as usize)?;
                    join(index, out)
                })
            })
        },
    )
}

fn is_printable(x: &Val) -> bool {
    takes::numbers(x) || x.ty.element() == Some(Element::String)
}

/// Whether the options leave short numbers as they are written.
pub(super) fn prints_plainly() -> bool {
    let (penalty, point) = (
        Setting::ExponentPenalty.value(),
        Setting::DecimalPoint.value(),
    );
    let is_fixed = match penalty.kind() {
        kind::INTEGER => matches!(penalty.slice::<i32>(), &[0..=i32::MAX]),
        kind::DOUBLE => matches!(penalty.slice::<f64>(), &[0.0..1e9]),
        _ => false,
    };
    is_fixed && point.kind() == kind::STRING && matches!(point.items(), [p] if p.bytes() == b".")
}

/// Adds an element of `x`, which is recycled, as `paste()` shows it. A double must be whole.
fn print(x: Operand, index: usize, out: &mut String) -> Outcome<()> {
    let length = x.length();
    if length == 0 {
        return Ok(());
    }
    let index = recycled(index, length);
    let number = match (x.element(), x.as_range()) {
        (_, Some((first, step))) => i64::from(first) + i64::from(step) * index as i64,
        (Element::String, _) => {
            let string = x.stored()[index];
            out.push_str(if string == ffi::R_NaString {
                "NA"
            } else {
                text_of(string)?
            });
            return Ok(());
        }
        (Element::Double, _) => {
            let number = x.stored::<f64>()[index];
            // A round number may be shorter with an exponent.
            let is_fixed =
                number.abs() < 1e5 || (number.abs() < 1e15 && number as i64 % 10_000 != 0);
            ensure(is_fixed && number as i64 as f64 == number)?;
            number as i64
        }
        (element, _) => {
            let word = match x.stored::<i32>()[index] {
                NA_INTEGER => "NA",
                number if element == Element::Integer => return print_number(number.into(), out),
                0 => "FALSE",
                _ => "TRUE",
            };
            out.push_str(word);
            return Ok(());
        }
    };
    print_number(number, out)
}

fn print_number(number: i64, out: &mut String) -> Outcome<()> {
    ensure(write!(out, "{number}").is_ok())
}

pub fn as_character(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| takes::vector(x) && is_printable(x))?.with_name(None);
    require(takes::bare(&x))?;
    if takes::strings(&x) {
        return Ok(x);
    }
    // R converts a vector's elements only when they are used.
    require(x.ty.is_scalar())?;
    compute(l, &[x], Ty::STRING, |job| {
        let [x] = job.operands();
        match x.element() {
            Element::Double => ensure(prints_plainly())?,
            _ => _ = x.known_integers()?,
        }
        job.written(1, None, |index, out| print(x, index, out))
    })
}

/// `sprintf()` of scalars, where each directive is a bare `%s` or `%d`.
pub fn sprintf(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (format, values) = (a.at(0)?, a.values()?);
    let pieces = format
        .constant_string()
        .filter(|format| format.is_ascii() && format.length() < 4096);
    let mut directives = pieces
        .iter()
        .flat_map(|format| format.bytes().split(|&byte| byte == b'%').skip(1));
    let suits = |value: &Val| match directives.next().and_then(<[u8]>::first) {
        Some(b's') => value.ty.is_scalar() && is_printable(value),
        Some(b'd') => value.ty.is_number() && value.ty.element() != Some(Element::Logical),
        _ => false,
    };
    require(takes::bare(&format) && !values.is_empty() && values.iter().all(suits))?;
    require(directives.next().is_none() && values.len() <= MOST_TO_FORMAT)?;
    compute(l, &[&[format], &values[..]].concat(), Ty::STRING, |job| {
        let ([format], values) = (job.operands(), job.rest(1));
        let format = text_of(only_string(format)?)?;
        job.written(1, None, |_, out| {
            let mut pieces = format.split('%');
            out.extend(pieces.next());
            for (piece, value) in pieces.zip(values.clone()) {
                if piece.starts_with('d') {
                    let number = value.number()?;
                    ensure(number.abs() < 2e9 && number as i64 as f64 == number)?;
                    print_number(number as i64, out)?;
                } else {
                    ensure(value.element() != Element::Double || prints_plainly())?;
                    print(value, 0, out)?;
                }
                out.push_str(&piece[1..]);
            }
            Ok(())
        })
    })
}
