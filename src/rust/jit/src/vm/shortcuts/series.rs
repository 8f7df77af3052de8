//! Shortcuts for single time series that have a whole number of observations in each unit of time.

use rir::{Binary, Relation};

use super::callees::computed;
use super::cells::{scatter, widened};
use super::classed::generic;
use super::column::{copy_of, gather, set_class, strings};
use super::generics::Generics;
use super::ownership::is_about_to_be_replaced;
use super::positions::{Positions, positions};
use super::vectors::{doubles, plain};
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Setting, Sexp, ffi, kind, layout};
use crate::vm::operators::{Operator, apply_binary};
use crate::vm::primitives::View;
use crate::vm::value::Value;
use crate::vm::world;

/// R shares the elements of a longer one, where these copy them.
const LONGEST: usize = 1 << 14;
/// The default of the option `ts.eps`.
const TOLERANCE: f64 = 1e-5;

static MEASURING: Generics = Generics::new(&[("length dim is.matrix names", "ts default")]);
static SUBSCRIPTING: Generics = Generics::new(&[("[ [<-", "default")]);
static CUTTING: Generics = Generics::new(&[
    ("[ as.ts time start frequency window", "ts default"),
    ("[ start frequency", "mts matrix array"),
    ("as.ts unique", "double numeric"),
    ("- > abs all Ops Math Summary", "ts default"),
]);
static OPERATING: Generics =
    Generics::new(&[("+ - * / ^ %% %/% == != < <= > >= Ops", "ts default")]);
static GROUPING: Generics = Generics::new(&[(
    "[ unique as.character as.vector levels split xtfrm mtfrm is.numeric is.na",
    "ts default",
)]);

/// The times of the first and the last observation, and how many there are in a unit.
#[derive(Clone, Copy)]
struct Times {
    start: f64,
    end: f64,
    frequency: f64,
}

#[derive(Clone, Copy)]
struct Series {
    view: View,
    times: Times,
}

fn has_usual_tolerance() -> bool {
    Value::of(Setting::SeriesTolerance.value()) == Value::double(TOLERANCE)
}

impl Times {
    /// `None` unless R's checks of so many observations pass with room to spare.
    fn checked(self, count: usize) -> Option<Self> {
        let is_near = |steps: f64, whole: f64| (steps - whole).abs() < TOLERANCE / 100.0;
        let first = self.start * self.frequency;
        let is_regular = (1.0..=1000.0).contains(&self.frequency)
            && self.frequency.fract() == 0.0
            && (0.0..1e5).contains(&self.start)
            && self.start <= self.end
            && is_near(first, first.round())
            && is_near((self.end - self.start) * self.frequency, count as f64 - 1.0);
        (is_regular && (1..=LONGEST).contains(&count)).then_some(self)
    }

    fn starting(start: f64, frequency: f64, count: usize) -> Self {
        Self {
            start,
            end: start + (count as f64 - 1.0) / frequency,
            frequency,
        }
    }

    /// How many observations after the first this time is.
    fn place_of(self, time: f64) -> f64 {
        (time - self.start) * self.frequency
    }

    /// Gives them to a new vector, unless R would have gone by another tolerance.
    fn attach(self, vector: Sexp) -> Try<Value> {
        has_usual_tolerance().or_decline()?;
        let heap = &world().heap;
        let times = heap.numbers(kind::DOUBLE, &[self.start, self.end, self.frequency])?;
        heap.append_attribute(vector, ffi::R_TspSymbol, times)?;
        Ok(Value::object(vector))
    }

    /// The same with the class.
    fn dress(self, vector: Sexp) -> Try<Value> {
        let series = self.attach(vector)?;
        set_class(vector, strings([words().series])?)?;
        Ok(series)
    }
}

impl Series {
    /// Numbers that have times, perhaps the class, and nothing else.
    fn of(call: &mut Call, x: Value) -> Try<Self> {
        let object = x.as_object().filter(|x| !x.has(layout::S4 | layout::TRACE));
        let mut attributes = object.or_decline()?.attributes().cells();
        let times = attributes
            .next()
            .filter(|cell| cell.tag() == ffi::R_TspSymbol);
        let times = plain(Value::object(times.or_decline()?.car()))?;
        let is_class = |cell: Sexp| {
            cell.tag() == ffi::R_ClassSymbol
                && cell.car().attributes().is_null()
                && cell.car().items() == [words().series.print_name()]
        };
        let view = View::of(x).filter(|x| matches!(x.kind, kind::INTEGER | kind::DOUBLE));
        let view = view
            .filter(|_| attributes.all(is_class) && times.length == 3)
            .or_decline()?;
        let [start, end, frequency] = [0, 1, 2].map(|at| times.double(at));
        let times = Times {
            start,
            end,
            frequency,
        };
        call.rule_out_methods(&MEASURING)?;
        Ok(Self {
            view,
            times: times.checked(view.length).or_decline()?,
        })
    }

    /// A method's object, and the positions that its only subscript selects.
    fn subscripted(call: &mut Call, count: usize) -> Try<(Self, Positions)> {
        (call.frame.arguments.count == count && call.has(1)? && !call.has(2)?).or_decline()?;
        let x = call.foresee(0)?;
        let x = Self::of(call, x)?;
        x.is_dispatched_on(call).or_decline()?;
        call.rule_out_methods(&SUBSCRIPTING)?;
        Ok((x, positions(call.foresee(1)?, x.view.length, &[])?))
    }

    fn is_dispatched_on(self, call: &Call) -> bool {
        let x = self.view.value;
        x.has_class() && call.is_dispatched_on(x.sexp().attribute(ffi::R_ClassSymbol))
    }

    /// A new vector of so many observations, after skipping some.
    fn part(self, skipped: usize, count: usize) -> Try<Sexp> {
        (skipped + count <= self.view.length).or_decline()?;
        let chosen: Positions = (skipped as u32..).take(count).collect();
        Ok(gather(self.view, &chosen)?)
    }

    /// The time of each observation. How `seq.int()` rounds depends on how R was built.
    fn moments(self) -> Try<Sexp> {
        let snaps_to_units = match ffi::rbc_r_version() >> 8 {
            0x402 => false,
            0x405.. => true,
            _ => return None.or_decline(),
        };
        let (heap, words) = (&world().heap, words());
        let number = |number| heap.boxed(Value::double(number));
        let given = [
            (Sexp::null(), number(self.times.start)?),
            (Sexp::null(), number(self.times.end)?),
            (words.length_out, number(self.view.length as f64)?),
        ];
        let made = plain(Value::object(computed(words.sequence.cdr(), &given)?))?;
        let moments = doubles(made.length, |at| match made.double(at) {
            time if snaps_to_units && (time.round() - time).abs() < TOLERANCE => time.round(),
            time => time,
        });
        Ok(heap.boxed(moments?)?)
    }
}

impl Call<'_> {
    /// A series without its attributes, for what averages it, or groups it or by it. Any other value stays as it is.
    pub fn without_times(&mut self, x: Value) -> Try<Value> {
        if x.as_object()
            .is_none_or(|x| x.attributes().tag() != ffi::R_TspSymbol)
        {
            return Ok(x);
        }
        let x = Series::of(self, x)?.view;
        self.rule_out_methods(&GROUPING)?;
        Ok(Value::object(copy_of(x, x.length)?))
    }
}

/// `[.ts`.
pub fn brackets(call: &mut Call) -> Try<Value> {
    let (x, chosen) = Series::subscripted(call, 2)?;
    Ok(Value::of(gather(x.view, &chosen)?))
}

/// `[<-.ts`.
pub fn replace(call: &mut Call) -> Try<Value> {
    let (x, chosen) = Series::subscripted(call, 3)?;
    let (part, own) = (plain(call.foresee(3)?)?, x.view.value.sexp());
    let fits = part.length == 1 || part.length == chosen.len();
    (fits && !chosen.is_empty() && part.kind <= x.view.kind).or_decline()?;
    let vector = match own.is_plain_vector() && is_about_to_be_replaced(call.frame, own) {
        true => own,
        false => widened(x.view, x.view.kind)?,
    };
    scatter(vector, &chosen, part);
    Ok(Value::object(vector))
}

/// `Ops.ts`.
pub fn operator(call: &mut Call) -> Try<Value> {
    let operator = match generic(call)? {
        b"+" => Operator::Add,
        b"-" => Operator::Subtract,
        b"*" => Operator::Multiply,
        b"/" => Operator::Divide,
        b"^" => Operator::Other(Binary::Power),
        b"%%" => Operator::Other(Binary::Modulo),
        b"%/%" => Operator::Other(Binary::Quotient),
        other => Operator::Compare(Relation::named(other).or_decline()?),
    };
    (call.frame.arguments.count == 2).or_decline()?;
    call.rule_out_methods(&OPERATING)?;
    let sides = [call.foresee(0)?, call.foresee(1)?];
    let mut series = |x: Value| {
        let own = x
            .has_attributes()
            .then(|| Series::of(call, x))
            .transpose()?;
        (own.is_none_or(|own| own.is_dispatched_on(call)))
            .then_some(own)
            .or_decline()
    };
    let ([a, b], times) = match (series(sides[0])?, series(sides[1])?) {
        (Some(a), Some(b)) => call
            .rule_out_methods(&CUTTING)
            .and_then(|()| overlap(a, b))?,
        (Some(a), None) => ([a.part(0, a.view.length)?, recycled(sides[1], a)?], a.times),
        (None, Some(b)) => ([recycled(sides[0], b)?, b.part(0, b.view.length)?], b.times),
        (None, None) => None.or_decline()?,
    };
    let result = apply_binary(operator, Value::object(a), Value::object(b))?.or_decline()?;
    times.dress(world().heap.boxed(result)?)
}

/// A copy of the plain numbers that meet a series, which an operator may overwrite.
fn recycled(x: Value, series: Series) -> Try<Sexp> {
    let x = plain(x)?;
    (x.is_numeric() && (x.length == 1 || x.length == series.view.length)).or_decline()?;
    Ok(copy_of(x, x.length)?)
}

/// What each has at the times that both have, and those times.
fn overlap(a: Series, b: Series) -> Try<([Sexp; 2], Times)> {
    let frequency = a.times.frequency;
    let (start, end) = (
        a.times.start.max(b.times.start),
        a.times.end.min(b.times.end),
    );
    let count = ((end - start) * frequency).round() as usize + 1;
    (frequency == b.times.frequency && count > 1).or_decline()?;
    let part = |x: Series| x.part(x.times.place_of(start).round() as usize, count);
    // R makes a series of them again, from what `start()` gives.
    let unit = (start + TOLERANCE).floor();
    let start = unit + (frequency * (start - unit) + 0.001).floor() / frequency;
    Ok((
        [part(a)?, part(b)?],
        Times::starting(start, frequency, count),
    ))
}

/// A time, which is a number or else a unit and a place in it.
fn time_of(given: Value, frequency: f64) -> Try<f64> {
    let given = plain(given)?;
    matches!(given.kind, kind::INTEGER | kind::DOUBLE).or_decline()?;
    match given.length {
        1 => Ok(given.double(0)),
        2 => Ok(given.double(0) + (given.double(1) - 1.0) / frequency),
        _ => None.or_decline(),
    }
}

/// `ts()`.
pub fn construct(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[1, 2, 3])?;
    call.has(0)?.or_decline()?;
    let data = call.force_in(words().is_data_frame, 0)?;
    let x = match data.has_attributes() {
        true => Series::of(call, data)?.view,
        false => plain(data)?,
    };
    (x.is_numeric() && x.length > 0).or_decline()?;
    let frequency = call.force(3)?.as_number().or_decline()?;
    let mut time = |parameter| {
        let given = call
            .has(parameter)?
            .then(|| time_of(call.force(parameter)?, frequency));
        given.transpose()
    };
    // R may refuse the frequency before it forces the times.
    Times::starting(1.0, frequency, x.length)
        .checked(x.length)
        .or_decline()?;
    let times = match (time(1)?, time(2)?) {
        (start, None) => Times::starting(start.unwrap_or(1.0), frequency, x.length),
        (start, Some(end)) => Times {
            start: start.unwrap_or(end - (x.length as f64 - 1.0) / frequency),
            end,
            frequency,
        },
    };
    times
        .checked(x.length)
        .or_decline()?
        .dress(copy_of(x, x.length)?)
}

/// `window.default()`, from one of the series' own times to another.
pub fn window(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[1, 2])?;
    let x = call.foresee(0)?;
    let x = Series::of(call, x)?;
    call.rule_out_methods(&CUTTING)?;
    has_usual_tolerance().or_decline()?;
    let mut place = |parameter, default| {
        let given = call.force(parameter)?;
        let time = match given.is_null() {
            true => default,
            false => time_of(given, x.times.frequency)?,
        };
        let place = x.times.place_of(time);
        let is_own = (place - place.round()).abs() < TOLERANCE / 100.0
            && (0.0..x.view.length as f64).contains(&place.round());
        is_own.then_some(place.round() as usize).or_decline()
    };
    let (first, last) = (place(1, x.times.start)?, place(2, x.times.end)?);
    (first <= last).or_decline()?;
    let moments = x.moments()?;
    let [start, end] = [first, last].map(|at| moments.slice::<f64>()[at]);
    Times {
        start,
        end,
        ..x.times
    }
    .attach(x.part(first, last + 1 - first)?)
}

/// `time.default()`.
pub fn time(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[])?;
    let x = call.foresee(0)?;
    let x = Series::of(call, x)?;
    x.times.attach(x.moments()?)
}

/// `cycle.default()`.
pub fn cycle(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?;
    let Series { view, times } = Series::of(call, x)?;
    let first = (times.start.fract() * times.frequency).round() as usize;
    let places = doubles(view.length, |at| {
        ((first + at) % times.frequency as usize + 1) as f64
    })?;
    times.attach(world().heap.boxed(places)?)
}
