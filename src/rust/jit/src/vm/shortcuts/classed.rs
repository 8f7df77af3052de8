//! Subscripts and operators for factors, dates and times.

use crate::vm::primitives::vectors::rep;
use rir::Relation;
use smallvec::SmallVec;

use super::column::{Class, Column, copy_of, is_canonical, set_class, strings};
use super::generics::Generics;
use super::positions::positions;
use super::vectors::doubles;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, Sexp, ffi, kind};
use crate::vm::primitives::combining::join;
use crate::vm::primitives::{Operands, View, summaries};
use crate::vm::value::Value;
use crate::vm::{broadcast, masks, world};

static COMPARING: Generics = Generics::new(&[("== != < <= > >= Ops", "default")]);
static COMPARING_TIMES: Generics = Generics::new(&[("== != < <= > >= Ops", "POSIXct POSIXt")]);
static COMPARING_LEVELS: Generics = Generics::new(&[("== !=", "factor")]);
static COMPARING_OTHERS: Generics = Generics::new(&[("== != < <= > >=", "Date difftime")]);
static READING_ZONES: Generics = Generics::new(&[("unique", "character integer numeric default")]);
static CONVERTING_SPANS: Generics = Generics::new(&[("units units<-", "difftime")]);
static SUMMARISING: Generics = Generics::new(&[
    ("min max range Summary", "default POSIXt"),
    ("c is.numeric is.finite", "Date POSIXct POSIXt"),
]);
static SCALING: Generics = Generics::new(&[("* + -", "difftime"), ("+ - as.vector", "default")]);
static TO_SECONDS: Generics = Generics::new(&[("as.POSIXct", "Date")]);

const DAY: f64 = 86400.0;

/// The method of `[` for one class, or for a class and its ordered kind.
pub fn brackets(call: &mut Call, class: Class) -> Try<Value> {
    let (x, subscript) = call.subscripted(class, 2)?;
    Ok(Value::object(x.select(&positions(
        subscript,
        x.view.length,
        &[],
    )?)?))
}

/// The same for `[[`.
pub fn double_brackets(call: &mut Call, class: Class) -> Try<Value> {
    let (x, subscript) = call.subscripted(class, 2)?;
    subscript
        .as_whole()
        .is_some_and(|index| index > 0)
        .or_decline()?;
    Ok(Value::object(x.select(&positions(
        subscript,
        x.view.length,
        &[],
    )?)?))
}

/// The method of `rep()`, with one count.
pub fn repeated(call: &mut Call, class: Class) -> Try<Value> {
    let x = call.foresee(0)?;
    let (x, (name, count)) = (call.column(x)?, call.dots().next().or_decline()?);
    let is_own = x.class == class || x.class.is_factor() && class.is_factor();
    (is_own && call.frame.arguments.count == 2 && call.is_dispatched_on(x.classes)).or_decline()?;
    let given = [
        Value::object(copy_of(x.view, x.view.length)?),
        call.foresee_argument(count)?,
    ];
    let elements = rep(&Operands::with_names(&given, &[Sexp::null(), name]))?;
    Ok(Value::object(
        x.dress_repeated(world().heap.boxed(elements)?)?,
    ))
}

/// The arguments in `...`, which have this class, no names, and one zone or unit.
fn alike(call: &mut Call, class: Class) -> Try<(Column, SmallVec<[Value; 4]>)> {
    let (mut first, mut values) = (None, SmallVec::new());
    for (name, argument) in call.dots() {
        let value = call.foresee_argument(argument)?;
        let part = call.column(value)?;
        let detail = first.get_or_insert(part).detail;
        (name.is_null()
            && part.class == class
            && part.detail.items() == detail.items()
            && part.detail.kind() == detail.kind())
        .or_decline()?;
        values.push(value);
    }
    Ok((first.or_decline()?, values))
}

/// `c.Date()` or `c.POSIXct()`.
pub fn combined(call: &mut Call, class: Class) -> Try<Value> {
    let (first, values) = alike(call, class)?;
    call.rule_out_methods(&READING_ZONES)?;
    Ok(Value::object(first.dress(join(values.into_iter())?)?))
}

/// The methods of the group `Summary`, for extremes and for sums of spans.
pub fn summary(call: &mut Call, class: Class) -> Try<Value> {
    let (generic, (mut first, mut values)) = (generic(call)?, alike(call, class)?);
    (call.frame.arguments.count == values.len() + 1 && call.is_dispatched_on(first.classes))
        .or_decline()?;
    call.rule_out_methods(&SUMMARISING)?;
    if class == Class::Time {
        let name = zone(call, first)?;
        first.detail = name.map_or(Ok(Sexp::null()), |name| {
            world().heap.items(kind::STRING, &[name])
        })?;
    }
    let mut names: SmallVec<[_; 4]> = smallvec::smallvec![Sexp::null(); values.len()];
    names.push(world().symbols.na_rm);
    values.push(call.foresee(1)?);
    let operands = Operands::with_names(&values, &names);
    let result = match generic {
        b"min" | b"max" => summaries::extreme(&operands, generic == b"max")?,
        b"range" => summaries::both_extremes(&operands)?,
        b"sum" if class == Class::Span => summaries::sum(&operands)?,
        _ => None.or_decline()?,
    };
    Ok(Value::object(first.dress(world().heap.boxed(result)?)?))
}

/// Two operands, of which one has a single element or both have as many.
fn operands(call: &mut Call) -> Try<(Column, Column, usize)> {
    (call.frame.arguments.count == 2).or_decline()?;
    let (a, b) = (call.foresee(0)?, call.foresee(1)?);
    let (a, b) = (call.column_or_time(a)?, call.column_or_time(b)?);
    Ok((a, b, common_length(a.view, b.view)?))
}

fn common_length(a: View, b: View) -> Try<usize> {
    match (a.length, b.length) {
        (1, length) | (length, 1) => Ok(length),
        (length, other) => (length == other).then_some(length).or_decline(),
    }
}

pub fn logicals(length: usize, truth: impl Fn(usize) -> Option<i32>) -> Try<Value> {
    if length == 1 {
        return truth(0).map(Value::truth).or_decline();
    }
    let result = world().heap.vector(kind::LOGICAL, length)?;
    for (index, place) in result.slice_mut().iter_mut().enumerate() {
        *place = truth(index).or_decline()?;
    }
    Ok(Value::object(result))
}

/// The operator that a group's method stands for.
pub fn generic(call: &Call) -> Try<&'static [u8]> {
    Ok(call
        .frame
        .dispatch
        .get()
        .or_decline()?
        .generic
        .print_name()
        .bytes())
}

/// `Ops.factor`, against one string or a factor with the same levels.
pub fn compare_factors(call: &mut Call) -> Try<Value> {
    let (operator, (a, b, length)) = (generic(call)?, operands(call)?);
    let (x, other) = if a.class == Class::Factor {
        (a, b)
    } else {
        (b, a)
    };
    let (levels, is_equal) = (x.detail.items(), operator == b"==");
    (x.class == Class::Factor
        && (is_equal || operator == b"!=")
        && call.is_dispatched_on(x.classes))
    .or_decline()?;
    levels.iter().copied().all(is_canonical).or_decline()?;
    call.rule_out_methods(&COMPARING)?;
    call.rule_out_methods(&COMPARING_LEVELS)?;
    let only = match other.class {
        Class::Factor if other.detail.items() == levels => (other.view.length == 1)
            .then(|| other.label(0).or_decline())
            .transpose()?,
        _ => Some(
            other
                .view
                .value
                .as_string()
                .filter(|&label| is_canonical(label))
                .or_decline()?,
        ),
    };
    let truth = |labels: [Sexp; 2]| match labels.contains(&ffi::R_NaString) {
        true => NA_INTEGER,
        false => ((labels[0] == labels[1]) == is_equal).into(),
    };
    if let Some((only, codes)) = only
        .zip(x.view.elements::<i32>())
        .filter(|_| length > levels.len())
    {
        let truths: SmallVec<[_; 16]> = levels.iter().map(|&level| truth([level, only])).collect();
        let of_code = |code: i32| truths.get((code as usize).wrapping_sub(1)).copied();
        return logicals(length, |at| {
            of_code(codes[at]).or((codes[at] == NA_INTEGER).then_some(NA_INTEGER))
        });
    }
    logicals(length, |index| {
        Some(truth([
            x.label(x.view.recycled(index))?,
            only.or_else(|| other.label(index))?,
        ]))
    })
}

/// The name of a time's zone, unless it is the local one.
fn zone(call: &mut Call, x: Column) -> Try<Option<Sexp>> {
    call.rule_out_methods(&READING_ZONES)?;
    match x.detail.items().first() {
        Some(&name) => is_canonical(name)
            .then_some(Some(name).filter(|name| name.length() > 0))
            .or_decline(),
        None => x.detail.is_null().then_some(None).or_decline(),
    }
}

/// `Ops.Date`, `Ops.POSIXt` or `Ops.difftime`.
pub fn compare(call: &mut Call, class: Class) -> Try<Value> {
    let (operator, (a, b, _)) = (generic(call)?, operands(call)?);
    let is_known = |x: Column| x.class == class || x.class == Class::Plain && x.view.is_numeric();
    let object = call.foresee(usize::from(a.class != class))?.as_object();
    let classes = object.or_decline()?.attribute(ffi::R_ClassSymbol);
    (is_known(a) && is_known(b) && !classes.is_null() && call.is_dispatched_on(classes))
        .or_decline()?;
    call.rule_out_methods(&COMPARING)?;
    let (a, b) = match (class, operator) {
        (Class::Span, b"+" | b"-") => return add_spans(call, a, b, operator == b"+"),
        (Class::Span, _) if a.class == b.class => (in_seconds(call, a)?, in_seconds(call, b)?),
        _ => (a, b),
    };
    call.rule_out_methods(if class == Class::Time {
        &COMPARING_TIMES
    } else {
        &COMPARING_OTHERS
    })?;
    if class == Class::Time {
        zone(call, a)?
            .zip(zone(call, b)?)
            .is_none_or(|(a, b)| a == b)
            .or_decline()?;
    }
    let relation = Relation::named(operator).or_decline()?;
    masks::compare(relation, a.view, b.view)?
        .map(Value::of)
        .or_decline()
}

fn seconds_in(unit: &[Sexp]) -> Try<f64> {
    let mut units = units_of_time().into_iter();
    units
        .find(|row| [row.0.print_name()] == unit)
        .map(|row| row.1)
        .or_decline()
}

fn in_seconds(call: &mut Call, x: Column) -> Try<Column> {
    call.rule_out_methods(&SCALING)?;
    let size = seconds_in(x.detail.items())?;
    let view = View::of(doubles(x.view.length, |at| size * x.view.double(at))?).or_decline()?;
    Ok(Column { view, ..x })
}

/// A span and a number, or two spans that have one unit.
fn add_spans(call: &mut Call, a: Column, b: Column, is_sum: bool) -> Try<Value> {
    call.rule_out_methods(&SCALING)?;
    let span = if a.class == Class::Span { a } else { b };
    let is_usual = |x: Column| {
        x.class == Class::Plain
            || x.view.value.sexp().attributes().tag() == ffi::R_ClassSymbol
                && x.detail.items() == span.detail.items()
    };
    seconds_in(span.detail.items())?;
    (is_usual(a) && is_usual(b) && a.view.kind.max(b.view.kind) == kind::DOUBLE).or_decline()?;
    let numbers = combine(a.view, b.view, |x, y| if is_sum { x + y } else { x - y })?;
    Ok(Value::object(span.dress(numbers)?))
}

/// It declines where both have missing values, since which of the two R gives depends on its compiler.
pub fn combine(a: View, b: View, operator: impl Fn(f64, f64) -> f64) -> Try<Sexp> {
    let result = world().heap.vector(kind::DOUBLE, common_length(a, b)?)?;
    (!a.has_missing() || !b.has_missing()).or_decline()?;
    broadcast::pairwise(result.slice_mut(), a.doubles()?, b.doubles()?, operator);
    Ok(result)
}

/// A date or a time and a plain number, where the result is not an integer.
fn is_shift(x: Column, by: Column, class: Class) -> bool {
    x.class == class
        && by.class == Class::Plain
        && by.view.is_numeric()
        && x.view.kind.max(by.view.kind) == kind::DOUBLE
}

/// Arithmetic keeps the zone, so it comes before the class. An operand that is recycled gives none.
fn shifted(x: Column, numbers: Sexp, zone: Sexp) -> Try<Value> {
    let keeps_zone = !zone.is_null() && x.view.length == numbers.length();
    (numbers.length() > 0).or_decline()?;
    if !keeps_zone {
        return Ok(Value::object(Column { detail: zone, ..x }.dress(numbers)?));
    }
    world().heap.append_attribute(numbers, words().zone, zone)?;
    set_class(numbers, x.classes)?;
    Ok(Value::object(numbers))
}

/// A span that shifts a time becomes its plain seconds.
fn as_seconds(call: &mut Call, x: Column, shifted: Class) -> Try<Column> {
    if (x.class, shifted) != (Class::Span, Class::Time) {
        return Ok(x);
    }
    // Seconds that are integers would stay so.
    (x.view.kind == kind::DOUBLE).or_decline()?;
    let seconds = in_seconds(call, x)?.view.value;
    call.column(seconds)
}

/// `+.Date` or `+.POSIXt`.
pub fn add(call: &mut Call, class: Class) -> Try<Value> {
    let (a, b, _) = operands(call)?;
    let (a, b) = (as_seconds(call, a, class)?, as_seconds(call, b, class)?);
    let (x, by) = if a.class == class { (a, b) } else { (b, a) };
    is_shift(x, by, class).or_decline()?;
    let name = if class == Class::Time {
        zone(call, x)?
    } else {
        None
    };
    let zone = name.map_or(Ok(Sexp::null()), |name| {
        world().heap.items(kind::STRING, &[name])
    })?;
    shifted(x, combine(a.view, b.view, |x, y| x + y)?, zone)
}

/// `-.Date` or `-.POSIXt`.
pub fn subtract(call: &mut Call, class: Class) -> Try<Value> {
    let (a, b, _) = operands(call)?;
    let b = as_seconds(call, b, class)?;
    if is_shift(a, b, class) {
        return shifted(a, combine(a.view, b.view, |x, y| x - y)?, a.detail);
    }
    (a.class == class && b.class == class).or_decline()?;
    span(call, a, b, (class == Class::Date).then_some(b"days"))
}

pub fn difftime(call: &mut Call) -> Try<Value> {
    (!call.has(2)?).or_decline()?;
    let (a, b) = (call.foresee(0)?, call.foresee(1)?);
    let (a, b) = (call.column_or_time(a)?, call.column_or_time(b)?);
    let units = call
        .has(3)?
        .then(|| call.foresee(3)?.as_string().or_decline())
        .transpose()?;
    span(call, a, b, units.map(Sexp::bytes))
}

/// The name of each, and its seconds.
fn units_of_time() -> [(Sexp, f64); 5] {
    let words = words();
    [
        (words.weeks, 7.0 * DAY),
        (words.days, DAY),
        (words.hours, 3600.0),
        (words.minutes, 60.0),
        (words.seconds, 1.0),
    ]
}

/// `as.double.difftime()`.
pub fn span_as_number(call: &mut Call) -> Try<Value> {
    let (units, x) = (call.force(1)?.as_string().or_decline()?, call.foresee(0)?);
    let x = call.column(x)?;
    (x.class == Class::Span && x.view.kind == kind::DOUBLE && !x.view.has_missing())
        .or_decline()?;
    call.rule_out_methods(&CONVERTING_SPANS)?;
    let ratio = match units.bytes() {
        b"auto" => 1.0,
        _ => seconds_in(x.detail.items())? / seconds_in(&[units])?,
    };
    doubles(x.view.length, |at| x.view.double(at) * ratio)
}

/// Without units, it takes the largest up to days of which each span has at least one.
fn span(call: &mut Call, a: Column, b: Column, units: Option<&[u8]>) -> Try<Value> {
    call.rule_out_methods(&TO_SECONDS)?;
    let scale = |x: Column| match x.class {
        Class::Date => Ok(DAY),
        _ => (x.class == Class::Time && x.view.kind == kind::DOUBLE)
            .then_some(1.0)
            .or_decline(),
    };
    let (first, second, words) = (scale(a)?, scale(b)?, words());
    let result = combine(a.view, b.view, |x, y| x * first - y * second)?;
    let (numbers, sizes) = (result.slice_mut::<f64>(), units_of_time());
    let (name, size) =
        match units {
            Some(units) => *sizes
                .iter()
                .find(|(name, _)| name.print_name().bytes() == units)
                .or_decline()?,
            None => {
                let least = numbers.iter().fold(f64::INFINITY, |least, x| {
                    if x.abs() < least { x.abs() } else { least }
                });
                *sizes[1..]
                    .iter()
                    .find(|(_, size)| least.is_finite() && least >= *size)
                    .unwrap_or(&sizes[4])
            }
        };
    numbers.iter_mut().for_each(|number| *number /= size);
    set_class(result, strings([words.span])?)?;
    world()
        .heap
        .append_attribute(result, words.units, strings([name])?)?;
    Ok(Value::object(result))
}
