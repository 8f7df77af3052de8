//! R's routines for the class "POSIXlt", in UTC. Its fields and attributes depend on the version of R,
//! so each result is modelled on one that R has made.

use std::cell::RefCell;

use super::text::{ISO, read_time};
use super::zones::is_universal;
use super::{Civil, DAY, wall_time};
use crate::r::{self, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::vectors::{doubles, integers};
use crate::vm::primitives::writing::{only_ascii, string};
use crate::vm::primitives::{OrDecline, Primitive, Try, View, exactly};
use crate::vm::subscripts::gather;
use crate::vm::value::Value;
use crate::vm::world;

/// R's call costs little beside work on more elements than this.
const LONGEST: usize = 1 << 16;

/// A wall time, and a fraction of a second.
type Moment = (i64, f64);

/// The first six fields, from the seconds to the years.
pub struct Fields([View; 6]);

impl Fields {
    pub fn of(x: Value) -> Try<Self> {
        let items = x.of_kind(kind::LIST).or_decline()?.items();
        let length = items.first().or_decline()?.length();
        let is_even = |item: &Sexp| {
            item.is_plain_vector() && item.length() == length && item.attributes().is_null()
        };
        (items.len() >= 9 && (1..=LONGEST).contains(&length) && items.iter().all(is_even))
            .or_decline()?;
        let view =
            |at: usize| View::of(Value::object(items[at])).expect("it is an ordinary vector");
        let kinds = items[..9].iter().map(|item| item.kind());
        kinds
            .eq([kind::DOUBLE].into_iter().chain([kind::INTEGER; 8]))
            .or_decline()?;
        Ok(Self(std::array::from_fn(view)))
    }

    pub fn wall_time(&self, at: usize) -> Try<Moment> {
        let (seconds, [minute, hour, day, month, year]) = (
            self.0[0].double(at),
            [1, 2, 3, 4, 5].map(|field| self.0[field].int(at)),
        );
        (0.0..60.0).contains(&seconds).or_decline()?;
        let date = [year.saturating_add(1900), month.saturating_add(1), day];
        let wall = wall_time(date, [hour, minute, seconds as i32]).or_decline()?;
        Ok((wall, seconds.fract()))
    }

    fn numbers(&self, of: impl Fn(Moment) -> f64) -> Try<Value> {
        let numbers = (0..self.0[0].length).map(|at| self.wall_time(at).map(&of));
        Ok(doubles(
            numbers
                .collect::<Try<smallvec::SmallVec<[_; 4]>>>()?
                .into_iter(),
        )?)
    }
}

/// The routine's own result for 1970, where `given` are the arguments that come before any zone.
fn model(routine: &'static str, given: &[Value], zone: Option<Value>) -> Try<Sexp> {
    type Key = (&'static str, Option<u8>);
    thread_local! {
        static MODELS: RefCell<Vec<(Key, Sexp)>> = RefCell::default();
    }
    let name = zone.map(|zone| {
        zone.as_string()
            .filter(|&name| is_universal(name))
            .or_decline()
    });
    let key = (routine, name.transpose()?.map(|name| name.bytes()[0]));
    if let Some(known) =
        MODELS.with_borrow(|models| models.iter().find(|row| row.0 == key).map(|row| row.1))
    {
        return Ok(known);
    }
    let arguments: Vec<_> = given.iter().copied().chain(zone).collect();
    let made = Primitive::run_internal(r::symbol(routine)?, &arguments)?;
    Fields::of(made)?;
    let made = world().heap.adopt(world().keeper.keep(made.sexp()))?;
    MODELS.with_borrow_mut(|models| models.push((key, made)));
    Ok(made)
}

fn modelled(model: Sexp, length: usize, moment: impl Fn(usize) -> Option<Moment>) -> Try<Value> {
    (1..=LONGEST).contains(&length).or_decline()?;
    let civil = |at| moment(at).and_then(|(wall, fraction)| Some((Civil::of(wall)?, fraction)));
    let times: smallvec::SmallVec<[_; 2]> =
        (0..length).map(civil).collect::<Option<_>>().or_decline()?;
    let (heap, items) = (&world().heap, model.items());
    let list = heap.vector(kind::LIST, items.len())?;
    for (field, &constant) in items.iter().enumerate() {
        let _scope = Scope::new();
        let number = |time: &Civil| match field {
            1 | 2 => time.clock[2 - field],
            3 => time.date[2],
            4 => time.date[1] - 1,
            5 => time.date[0] - 1900,
            6 => time.weekday,
            _ => time.day_of_year,
        };
        let column = match field {
            0 => doubles(
                times
                    .iter()
                    .map(|(time, fraction)| f64::from(time.clock[2]) + fraction),
            )?,
            1..8 => integers(kind::INTEGER, times.iter().map(|time| number(&time.0)))?,
            _ => {
                let firsts: smallvec::SmallVec<[_; 2]> = smallvec::smallvec![0; length];
                Value::object(gather(
                    View::of(Value::object(constant)).or_decline()?,
                    &firsts,
                )?)
            }
        };
        fill_item(list, field, heap.boxed(column)?);
    }
    heap.copy_attributes(list, model)?;
    Ok(Value::object(list))
}

/// Numbers whose names, which would go to the years, there are none of.
fn unnamed(x: Value) -> Try<View> {
    let is_unnamed = |x: Sexp| x.names().is_null() && x.attribute(ffi::R_DimSymbol).is_null();
    let is_known = |view: &View| {
        matches!(view.kind, kind::INTEGER | kind::DOUBLE) && x.as_object().is_none_or(is_unnamed)
    };
    View::of(x).filter(is_known).or_decline()
}

pub fn of_dates(values: &[Value]) -> Try<Value> {
    let x = unnamed(*values.first().or_decline()?)?;
    let model = model(
        "Date2POSIXlt",
        &[Value::double(0.0)],
        values.get(1).copied(),
    )?;
    modelled(model, x.length, |at| {
        Some((i64::from(x.element(at).as_whole()?) * DAY, 0.0))
    })
}

pub fn of_times(values: &[Value]) -> Try<Value> {
    let [x, zone] = exactly(values)?;
    let (x, model) = (
        unnamed(x)?,
        model("as.POSIXlt", &[Value::double(0.0)], Some(zone))?,
    );
    modelled(model, x.length, |at| {
        let time = Some(x.double(at)).filter(|time| time.abs() < 1e12)?;
        Some((time.floor() as i64, time - time.floor()))
    })
}

pub fn of_text(values: &[Value]) -> Try<Value> {
    let [x, format, zone] = exactly(values)?;
    let x = View::of(x)
        .filter(|view| view.kind == kind::STRING && !x.has_attributes())
        .or_decline()?;
    let (format, specimen) = (
        only_ascii(format)?,
        [string(b"1970-01-01")?, string(ISO)?].map(Value::string),
    );
    let model = model("strptime", &specimen, Some(zone))?;
    modelled(model, x.length, |at| {
        Some((read_time(x.item(at).bytes(), format)?, 0.0))
    })
}

pub fn to_dates(values: &[Value]) -> Try<Value> {
    let (heap, [x]) = (&world().heap, exactly(values)?);
    let dates = heap.boxed(Fields::of(x)?.numbers(|(wall, _)| wall.div_euclid(DAY) as f64)?)?;
    dates.set_bits(r::layout::OBJECT, r::layout::OBJECT);
    heap.append_attribute(
        dates,
        ffi::R_ClassSymbol,
        heap.items(kind::STRING, &[string(b"Date")?])?,
    )?;
    Ok(Value::object(dates))
}

pub fn to_times(values: &[Value]) -> Try<Value> {
    let [x, zone] = exactly(values)?;
    zone.as_string().is_some_and(is_universal).or_decline()?;
    Fields::of(x)?.numbers(|(wall, fraction)| wall as f64 + fraction)
}
