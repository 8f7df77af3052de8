//! Shortcuts for dates and times: to and from text, and in sequences.

use super::callees::computed;
use super::column::{Class, Column, set_class, strings};
use super::generics::Generics;
use super::vectors::{days, doubles, integers, plain};
use super::words::words;
use super::{Call, Halt, OrDecline, Try};
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::frame::Argument;
use crate::vm::primitives::View;
use crate::vm::primitives::writing::{only_ascii, written};
use crate::vm::time::fields::{self, Fields};
use crate::vm::time::text::{ISO, ISO_TIME, read_time, write_time};
use crate::vm::time::zones::Zone;
use crate::vm::time::{DAY, day_of_month, months_after};
use crate::vm::value::Value;
use crate::vm::world;

static STEPPING: Generics = Generics::new(&[("<= >= as.double as.numeric", "Date")]);
static STEPPING_MONTHS: Generics = Generics::new(&[
    ("as.POSIXlt", "Date"),
    (
        "seq as.Date as.POSIXct $ $<-",
        "POSIXlt POSIXct POSIXt default",
    ),
]);
static FORMATTING: Generics = Generics::new(&[("format", "Date POSIXct")]);
static CONVERTING: Generics = Generics::new(&[
    ("as.POSIXlt", "Date POSIXct character"),
    (
        "format as.Date as.POSIXct names length is.na $",
        "POSIXlt POSIXt",
    ),
    ("is.na<- as.character names $", "character default"),
]);

static OF_FIELDS: Generics = Generics::new(&[
    ("as.POSIXct $ names", "POSIXlt POSIXt default"),
    ("== != < <= > >= + - Ops", "POSIXlt"),
]);

impl Call<'_> {
    /// A column, where a "POSIXlt" becomes what `as.POSIXct()` makes of it.
    #[inline]
    pub fn column_or_time(&mut self, x: Value) -> Try<Column> {
        let Some(fields) = x.of_kind(kind::LIST).filter(|x| x.is_object()) else {
            return self.column(x);
        };
        let (heap, words) = (&world().heap, words());
        let classes = [words.broken_time, words.any_time].map(Sexp::print_name);
        let zones = plain(Value::object(fields.attribute(words.zone)))?;
        let is_known = fields.attribute(ffi::R_ClassSymbol).items() == classes
            && !fields.has(layout::S4)
            && zones.kind == kind::STRING
            && zones.length > 0
            && Fields::of(x).is_ok();
        is_known.or_decline()?;
        self.rule_out_methods(&OF_FIELDS)?;
        let zone = heap.boxed(zones.element(0))?;
        let seconds = match fields::to_times(&[x, zones.element(0)]) {
            Err(Halt::Declined) => {
                let given = [fields, zone].map(|argument| (Sexp::null(), argument));
                Value::object(computed(words.as_time.tag(), &given)?)
            }
            seconds => seconds?,
        };
        let seconds = heap.boxed(plain(seconds)?.value)?;
        set_class(seconds, strings([words.time, words.any_time])?)?;
        heap.append_attribute(seconds, words.zone, zone)?;
        self.column(Value::object(seconds))
    }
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

/// How far apart the dates of a sequence are.
#[derive(Clone, Copy)]
enum Step {
    Days(i32),
    Months(i32),
}

impl Step {
    fn of(by: Value) -> Option<Self> {
        let Some(text) = by.as_string().filter(|text| text.is_ascii()) else {
            return by
                .as_whole()
                .filter(|days| (1..1000).contains(&days.abs()))
                .map(Self::Days);
        };
        let text = str::from_utf8(text.bytes()).ok()?;
        let (count, unit) = text.split_once(' ').unwrap_or(("1", text));
        let count = i32::from(count.parse::<i8>().ok().filter(|&count| count != 0)?);
        Some(match unit.strip_suffix('s').unwrap_or(unit) {
            "day" => Self::Days(count),
            "week" => Self::Days(7 * count),
            "month" => Self::Months(count),
            "quarter" => Self::Months(3 * count),
            "year" => Self::Months(12 * count),
            _ => return None,
        })
    }

    fn taken(self, times: i32, from: i32) -> Option<i32> {
        match self {
            Self::Days(days) => Some(from + days * times),
            Self::Months(months) => months_after(from, months * times),
        }
    }
}

/// `seq.Date()` by a step. Which type that gives is known for only some versions of R.
pub fn sequence(call: &mut Call) -> Try<Value> {
    const LONGEST: i32 = 1 << 16;
    let is_old = match ffi::rbc_r_version() >> 8 {
        0x402 => true,
        0x405.. => false,
        _ => return None.or_decline(),
    };
    (call.frame.arguments.count == 3 && call.has(0)? && call.has(2)?).or_decline()?;
    let day = |call: &mut Call, parameter| {
        let x = call.foresee(parameter)?;
        let x = days(call, x)?;
        (x.length == 1).then(|| x.double(0) as i32).or_decline()
    };
    let (from, by) = (day(call, 0)?, call.foresee(2)?);
    let (step, to) = (
        Step::of(by).or_decline()?,
        call.has(1)?.then(|| day(call, 1)).transpose()?,
    );
    let (Step::Days(size) | Step::Months(size)) = step;
    let gives_doubles = is_old || matches!(step, Step::Months(_));
    // The type would depend on those of the ends.
    (gives_doubles || to.is_none() || size == 1).or_decline()?;
    // Going back, a day that a month lacks could run on to one that is not yet past the end.
    let may_run_on =
        matches!(step, Step::Months(..0)) && day_of_month(from).is_none_or(|day| day > 28);
    (to.is_none() || !may_run_on).or_decline()?;
    let most = match to {
        Some(_) => LONGEST,
        None => call.foresee(3)?.as_whole().or_decline()?.min(LONGEST),
    };
    let mut dates = smallvec::SmallVec::<[_; 32]>::new();
    for times in 0..most {
        let date = step.taken(times, from).or_decline()?;
        if to.is_some_and(|to| (date - to).signum() == size.signum()) {
            break;
        }
        dates.push(date);
    }
    (2..LONGEST as usize).contains(&dates.len()).or_decline()?;
    call.rule_out_methods(&STEPPING)?;
    if matches!(step, Step::Months(_)) {
        call.rule_out_methods(&STEPPING_MONTHS)?;
    }
    let result = match gives_doubles {
        true => doubles(dates.len(), |at| dates[at].into())?,
        false => integers(dates.len(), |at| dates[at])?,
    };
    set_class(result.sexp(), strings([words().date])?)?;
    Ok(result)
}
