//! Dates to and from text, in the years that have four digits and the formats that no locale affects.

use std::io::Write;

use super::column::{Class, set_class, strings};
use super::generics::Generics;
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Sexp, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::value::Value;
use crate::vm::world;

static CONVERTING: Generics = Generics::new(&[
    ("as.POSIXlt", "Date"),
    ("format as.Date names length is.na $", "POSIXlt POSIXt"),
    ("is.na<- as.character names $", "character default"),
]);

const ISO: &[u8] = b"%Y-%m-%d";
const YEARS: std::ops::RangeInclusive<i32> = 1000..=9999;

/// The days from 1970 to the start of a month, where 13 is the next January.
fn days_before(year: i32, month: i32) -> i32 {
    // In a year that starts in March, the leap day comes last.
    let (year, month) = if month > 2 {
        (year, month - 3)
    } else {
        (year - 1, month + 9)
    };
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 - 719_468
}

/// The year, the month and the day.
fn civil(days: i32) -> Option<[i32; 3]> {
    let guess = 1970 + (f64::from(days) / 365.2425).floor() as i32;
    YEARS.contains(&guess).then_some(())?;
    let year = (guess - 1..=guess + 1).rfind(|&year| days_before(year, 1) <= days)?;
    let month = (1..=12).rfind(|&month| days_before(year, month) <= days)?;
    YEARS
        .contains(&year)
        .then(|| [year, month, days - days_before(year, month) + 1])
}

/// The method's only other argument is `format`, if it has one.
fn format_given(call: &mut Call) -> Try<&'static [u8]> {
    let arguments = call.frame.arguments;
    (arguments.count > 0 && arguments.at(0).name.is_null()).or_decline()?;
    match arguments.count {
        1 => Ok(ISO),
        2 if [Sexp::null(), words().format].contains(&arguments.at(1).name) => {
            let format = call
                .foresee_argument(arguments.at(1).original())?
                .as_string();
            format
                .map(Sexp::bytes)
                .filter(|format| (1..40).contains(&format.len()))
                .or_decline()
        }
        _ => None.or_decline(),
    }
}

fn write_date(text: &mut Vec<u8>, format: &[u8], days: i32) -> Option<()> {
    let ([year, month, day], mut format) = (civil(days)?, format.iter());
    while let Some(&byte) = format.next() {
        if byte != b'%' {
            text.push(Some(byte).filter(|byte| b" -/._".contains(byte))?);
            continue;
        }
        let (number, width) = match format.next()? {
            b'Y' => (year, 4),
            b'y' => (year % 100, 2),
            b'm' => (month, 2),
            b'd' => (day, 2),
            b'j' => (days - days_before(year, 1) + 1, 3),
            b'u' => ((days + 3).rem_euclid(7) + 1, 1),
            b'w' => ((days + 4).rem_euclid(7), 1),
            _ => return None,
        };
        write!(text, "{number:0width$}").ok()?;
    }
    Some(())
}

/// `format.Date()`.
pub fn format(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?;
    let (x, format) = (call.column(x)?, format_given(call)?);
    (x.class == Class::Date && x.view.length > 0).or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let (heap, mut text) = (&world().heap, Vec::new());
    let result = heap.vector(kind::STRING, x.view.length)?;
    for at in 0..x.view.length {
        let (_scope, days) = (
            Scope::new(),
            Value::double(x.view.double(at)).as_whole().or_decline()?,
        );
        text.clear();
        write_date(&mut text, format, days).or_decline()?;
        fill_item(result, at, heap.string(&text)?);
    }
    Ok(Value::of(result))
}

fn read_date(text: &[u8]) -> Option<i32> {
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, digit| {
            digit
                .is_ascii_digit()
                .then(|| 10 * number + i32::from(digit - b'0'))
        })
    };
    matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _]).then_some(())?;
    let date @ [year, month, day] = [
        number(&text[..4])?,
        number(&text[5..7])?,
        number(&text[8..])?,
    ];
    Some(days_before(year, month) + day - 1).filter(|&days| civil(days) == Some(date))
}

/// `as.Date.character()`.
pub fn parse(call: &mut Call) -> Try<Value> {
    let x = plain(call.foresee(0)?)?;
    (x.kind == kind::STRING && x.length > 0 && format_given(call)? == ISO).or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let result = world().heap.vector(kind::DOUBLE, x.length)?;
    for at in 0..x.length {
        result.set_element(at, f64::from(read_date(x.item(at).bytes()).or_decline()?));
    }
    set_class(result, strings([words().date])?)?;
    Ok(Value::object(result))
}
