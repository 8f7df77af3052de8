//! Shortcuts for dates and times: to and from text, and in sequences.

use super::column::{Class, Column, set_class, strings};
use super::generics::Generics;
use super::vectors::{days, doubles, integers, plain};
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Sexp, ffi, kind};
use crate::vm::frame::Argument;
use crate::vm::primitives::View;
use crate::vm::primitives::writing::{only_ascii, written};
use crate::vm::time::DAY;
use crate::vm::time::text::{ISO, ISO_TIME, read_time, write_time};
use crate::vm::time::zones::Zone;
use crate::vm::value::Value;
use crate::vm::world;

static STEPPING: Generics = Generics::new(&[("<= as.double as.numeric", "Date")]);
static FORMATTING: Generics = Generics::new(&[("format", "Date POSIXct")]);
static CONVERTING: Generics = Generics::new(&[
    ("as.POSIXlt", "Date POSIXct character"),
    (
        "format as.Date as.POSIXct names length is.na $",
        "POSIXlt POSIXt",
    ),
    ("is.na<- as.character names $", "character default"),
]);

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

/// `format.Date()` or `format.POSIXct()`.
pub fn format(call: &mut Call, class: Class) -> Try<Value> {
    let x = call.foresee(0)?;
    let (x, format) = (call.column(x)?, format_after(call, 1)?);
    (x.class == class).or_decline()?;
    formatted(call, x, format)
}

/// `weekdays()` or `months()`, which have a format for the whole name and one for the short.
pub fn name_of(call: &mut Call, formats: [&[u8]; 2]) -> Try<Value> {
    let (x, is_short) = (call.foresee(0)?, call.foresee(1)?.as_flag().or_decline()?);
    let x = call.column(x)?;
    call.rule_out_methods(&FORMATTING)?;
    formatted(call, x, Some(formats[usize::from(is_short)]))
}

pub fn formatted(call: &mut Call, x: Column, format: Option<&[u8]>) -> Try<Value> {
    let zone = match (x.class, x.detail.items()) {
        (Class::Date, _) => None,
        (Class::Time, &[name]) => Some(Zone::named(name)?),
        (Class::Time, []) if x.detail.is_null() => Some(Zone::named(ffi::R_BlankString)?),
        _ => return None.or_decline(),
    };
    call.rule_out_methods(&CONVERTING)?;
    let wall = |at| {
        let number = x.view.double(at);
        // Whether a fraction shows depends on an option.
        let is_hidden = zone.is_some() && format.is_some() && number > 0.0;
        (number.abs() < 1e12 && (number.fract() == 0.0 || is_hidden)).or_decline()?;
        zone.as_ref().map_or(Ok(number as i64 * DAY), |zone| {
            zone.wall_time(number as i64)
        })
    };
    let walls = (0..x.view.length)
        .map(wall)
        .collect::<Try<smallvec::SmallVec<[_; 4]>>>()?;
    let has_only_days = || walls.iter().all(|wall| wall % DAY == 0);
    let format = format.unwrap_or_else(|| if has_only_days() { ISO } else { ISO_TIME });
    (!walls.is_empty()).or_decline()?;
    written(walls.len(), |at, text| {
        write_time(text, format, walls[at]).or_decline()
    })
}

/// A new vector of a number for each wall time.
fn read_all(
    call: &mut Call,
    x: View,
    formats: &[&[u8]],
    number: impl Fn(i64) -> Try<i64>,
) -> Try<Sexp> {
    (x.kind == kind::STRING && x.length > 0).or_decline()?;
    let fits = |format: &&&[u8]| read_time(x.item(0).bytes(), format).is_some();
    let format = formats.iter().find(fits).or_decline()?;
    call.rule_out_methods(&CONVERTING)?;
    let result = world().heap.vector(kind::DOUBLE, x.length)?;
    for at in 0..x.length {
        let wall = read_time(x.item(at).bytes(), format).or_decline()?;
        result.set_element(at, number(wall)? as f64);
    }
    Ok(result)
}

/// `as.Date.character()`.
pub fn parse_date(call: &mut Call) -> Try<Value> {
    let (x, days) = (plain(call.foresee(0)?)?, |wall: i64| {
        Ok(wall.div_euclid(DAY))
    });
    let result = match format_after(call, 1)? {
        Some(format) => read_all(call, x, &[format], days)?,
        None => read_all(call, x, &[ISO, b"%Y/%m/%d"], days)?,
    };
    set_class(result, strings([words().date])?)?;
    Ok(Value::object(result))
}

/// `as.POSIXct.default()`.
pub fn parse_time(call: &mut Call) -> Try<Value> {
    let (x, name) = (
        plain(call.foresee(0)?)?,
        call.foresee(1)?.as_string().or_decline()?,
    );
    let (heap, words, zone) = (&world().heap, words(), Zone::named(name)?);
    let (seconds, count) = (
        |wall| zone.universal_time(wall),
        1 + usize::from(call.has(1)?),
    );
    let result = match format_after(call, count)? {
        Some(format) => read_all(call, x, &[format], seconds)?,
        None => read_all(call, x, &[ISO_TIME, b"%Y-%m-%d %H:%M", ISO], seconds)?,
    };
    set_class(result, strings([words.time, words.any_time])?)?;
    heap.append_attribute(result, words.zone, heap.boxed(Value::string(name))?)?;
    Ok(Value::object(result))
}

/// `seq.Date()` by days or weeks. Which type that gives is known for only some versions of R.
pub fn sequence(call: &mut Call) -> Try<Value> {
    let kind = match ffi::rbc_r_version() >> 8 {
        0x402 => kind::DOUBLE,
        0x405.. => kind::INTEGER,
        _ => return None.or_decline(),
    };
    (call.frame.arguments.count == 3 && call.has(0)? && call.has(2)?).or_decline()?;
    let day = |call: &mut Call, parameter| {
        let x = call.foresee(parameter)?;
        let x = days(call, x)?;
        (x.length == 1)
            .then(|| i64::from(x.double(0) as i32))
            .or_decline()
    };
    let (from, by) = (day(call, 0)?, call.foresee(2)?);
    let step = match by.as_string().map(Sexp::bytes) {
        Some(b"day" | b"days" | b"1 day") => 1,
        Some(b"week" | b"weeks" | b"1 week") => 7,
        _ => by
            .as_whole()
            .filter(|step| (1..1000).contains(step))
            .or_decline()?
            .into(),
    };
    let length = match call.has(1)? {
        // The type then depends on those of the ends.
        true if kind == kind::INTEGER && step > 1 => return None.or_decline(),
        true => (day(call, 1)? - from).div_euclid(step) + 1,
        false => call.foresee(3)?.as_whole().or_decline()?.into(),
    };
    (2..=1 << 16).contains(&length).or_decline()?;
    call.rule_out_methods(&STEPPING)?;
    let day = |at: usize| (from + step * at as i64) as i32;
    let result = match kind {
        kind::DOUBLE => doubles(length as usize, |at| day(at).into())?,
        _ => integers(length as usize, day)?,
    };
    set_class(result.sexp(), strings([words().date])?)?;
    Ok(result)
}
