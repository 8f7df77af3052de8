//! Dates, and times in UTC, to and from text, in the years that have four digits.

use std::ffi::{CStr, c_char, c_int};

use super::column::{Class, set_class, strings};
use super::generics::Generics;
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Sexp, kind};
use crate::vm::frame::Argument;
use crate::vm::primitives::View;
use crate::vm::primitives::writing::{Text, append_digits, only_ascii, written};
use crate::vm::value::Value;
use crate::vm::world;

static CONVERTING: Generics = Generics::new(&[
    ("as.POSIXlt", "Date POSIXct character"),
    (
        "format as.Date as.POSIXct names length is.na $",
        "POSIXlt POSIXt",
    ),
    ("is.na<- as.character names $", "character default"),
]);

const DAY: i64 = 86400;
const ISO: &[u8] = b"%Y-%m-%d";
const ISO_TIME: &[u8] = b"%Y-%m-%d %H:%M:%S";
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
    "November", "December",
];
#[rustfmt::skip]
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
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

/// The format, which is the method's only argument after its first `count`, if it has one.
fn format_after(call: &mut Call, count: usize) -> Try<Option<&'static [u8]>> {
    let arguments = call.frame.arguments;
    (arguments.count > 0 && arguments.at(0).name.is_null()).or_decline()?;
    let is_format = |name: Sexp| name == words().format || name.is_null() && count == 1;
    let given = arguments
        .iter()
        .skip(1)
        .find(|argument| is_format(argument.name));
    (arguments.count == count + usize::from(given.is_some())).or_decline()?;
    let format = |given: &'static Argument| {
        let format = only_ascii(call.foresee_argument(given.original())?)?;
        (1..40)
            .contains(&format.len())
            .then_some(format)
            .or_decline()
    };
    given.map(format).transpose()
}

/// Whether the locale is one whose names for days and months are known.
fn is_in_english() -> bool {
    unsafe extern "C" {
        fn setlocale(category: c_int, locale: *const c_char) -> *const c_char;
    }
    const TIME: c_int = if cfg!(target_os = "linux") { 2 } else { 5 };
    // SAFETY: Without a locale it only gives the present one, as a C string or as null.
    let name = unsafe {
        setlocale(TIME, std::ptr::null())
            .as_ref()
            .map(|name| CStr::from_ptr(name))
    };
    let language = name.and_then(|name| name.to_bytes().split(|&byte| byte == b'.').next());
    cfg!(any(target_os = "linux", target_os = "macos"))
        && matches!(language, Some(b"C" | b"POSIX" | b"en_US"))
}

fn write_time(text: &mut Text, format: &[u8], time: i64) -> Option<()> {
    let (days, seconds) = (
        i32::try_from(time.div_euclid(DAY)).ok()?,
        time.rem_euclid(DAY) as i32,
    );
    let ([year, month, day], weekday, mut format) =
        (civil(days)?, (days + 4).rem_euclid(7), format.iter());
    while let Some(&byte) = format.next() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let (number, width) = match *format.next()? {
            b'Y' => (year, 4),
            b'y' => (year % 100, 2),
            b'm' => (month, 2),
            b'd' => (day, 2),
            b'j' => (days - days_before(year, 1) + 1, 3),
            b'u' => ((weekday + 6) % 7 + 1, 1),
            b'w' => (weekday, 1),
            b'H' => (seconds / 3600, 2),
            b'M' => (seconds / 60 % 60, 2),
            b'S' => (seconds % 60, 2),
            letter @ (b'a' | b'A' | b'b' | b'B') if is_in_english() => {
                let name = match letter.to_ascii_lowercase() {
                    b'a' => WEEKDAYS[weekday as usize],
                    _ => MONTHS[month as usize - 1],
                };
                text.extend(name.bytes().take(if letter.is_ascii_lowercase() {
                    3
                } else {
                    name.len()
                }));
                continue;
            }
            _ => return None,
        };
        append_digits(text, number as u64, width);
    }
    Some(())
}

fn is_universal(zone: &[Sexp]) -> bool {
    [words().utc, words().gmt]
        .iter()
        .any(|name| [name.print_name()] == zone)
}

/// `format.Date()` or `format.POSIXct()`.
pub fn format(call: &mut Call, class: Class) -> Try<Value> {
    let x = call.foresee(0)?;
    let (x, format) = (call.column(x)?, format_after(call, 1)?);
    (x.class == class
        && x.view.length > 0
        && (class == Class::Date || is_universal(x.detail.items())))
    .or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let time = |at| {
        let number = x.view.double(at);
        // Whether a fraction shows depends on an option.
        let is_known = number.abs() < 1e12
            && (number.fract() == 0.0 || class == Class::Time && format.is_some() && number > 0.0);
        is_known.then(|| number as i64 * if class == Class::Date { DAY } else { 1 })
    };
    let has_only_days =
        || (0..x.view.length).all(|at| time(at).is_some_and(|time| time % DAY == 0));
    let format = format.unwrap_or_else(|| if has_only_days() { ISO } else { ISO_TIME });
    written(x.view.length, |at, text| {
        write_time(text, format, time(at).or_decline()?).or_decline()
    })
}

/// The seconds from 1970, if the whole text fits the format and names a day.
fn read_time(mut text: &[u8], format: &[u8]) -> Option<i64> {
    let (mut fields, mut format) = ([None; 6], format.iter());
    while let Some(&byte) = format.next() {
        if byte != b'%' {
            (*text.split_off_first()? == byte && !byte.is_ascii_digit()).then_some(())?;
            continue;
        }
        let letter = format.next()?;
        let field = b"YmdHMS".iter().position(|known| known == letter)?;
        let digits = text.split_off(..if field == 0 { 4 } else { 2 })?;
        let add = |number: i32, digit: &u8| {
            digit
                .is_ascii_digit()
                .then(|| 10 * number + i32::from(digit - b'0'))
        };
        fields[field]
            .replace(digits.iter().try_fold(0, add)?)
            .is_none()
            .then_some(())?;
    }
    let [hour, minute, second] = [3, 4, 5].map(|field| i64::from(fields[field].unwrap_or(0)));
    let date @ [year, month, day] = [fields[0]?, fields[1]?, fields[2]?];
    let days = days_before(year, month) + day - 1;
    (text.is_empty() && civil(days) == Some(date) && hour < 24 && minute < 60 && second < 60)
        .then(|| i64::from(days) * DAY + hour * 3600 + minute * 60 + second)
}

/// A new vector, in days or in seconds.
fn read_all(call: &mut Call, x: View, formats: &[&[u8]], unit: i64) -> Try<Sexp> {
    (x.kind == kind::STRING && x.length > 0).or_decline()?;
    let fits = |format: &&&[u8]| read_time(x.item(0).bytes(), format).is_some();
    let format = formats.iter().find(fits).or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let result = world().heap.vector(kind::DOUBLE, x.length)?;
    for at in 0..x.length {
        let time = read_time(x.item(at).bytes(), format).or_decline()?;
        result.set_element(at, time.div_euclid(unit) as f64);
    }
    Ok(result)
}

/// `as.Date.character()`.
pub fn parse_date(call: &mut Call) -> Try<Value> {
    let (x, format) = (plain(call.foresee(0)?)?, format_after(call, 1)?);
    let result = read_all(call, x, &[format.unwrap_or(ISO)], DAY)?;
    set_class(result, strings([words().date])?)?;
    Ok(Value::object(result))
}

/// `as.POSIXct.default()`.
pub fn parse_time(call: &mut Call) -> Try<Value> {
    let (x, zone) = (
        plain(call.foresee(0)?)?,
        call.foresee(1)?.as_string().or_decline()?,
    );
    is_universal(&[zone]).or_decline()?;
    let (heap, words) = (&world().heap, words());
    let result = match format_after(call, 2)? {
        Some(format) => read_all(call, x, &[format], 1)?,
        None => read_all(call, x, &[ISO_TIME, b"%Y-%m-%d %H:%M", ISO], 1)?,
    };
    set_class(result, strings([words.time, words.any_time])?)?;
    heap.append_attribute(result, words.zone, heap.boxed(Value::string(zone))?)?;
    Ok(Value::object(result))
}
