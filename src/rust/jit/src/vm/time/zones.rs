//! How far a zone's clocks are from UTC. R reads the zone's file for each conversion, so it is asked
//! about many days at once, and its answers are kept.

use std::cell::RefCell;
use std::ffi::OsString;

use rustc_hash::FxHashMap;

use super::DAY;
use super::fields::Fields;
use crate::r::{self, Sexp};
use crate::vm::primitives::vectors::doubles;
use crate::vm::primitives::writing::ascii;
use crate::vm::primitives::{OrDecline, Primitive, Try};
use crate::vm::value::Value;

const DAYS_ASKED: usize = 64;
const MOST_ZONES: usize = 600;

pub struct Zone {
    name: Sexp,
    /// `None` for UTC.
    index: Option<usize>,
}

/// A zone's name, and for the local one the variable `TZ`.
type Key = (Box<[u8]>, Option<OsString>);
/// For each run of days, the offset at the start of each and at the end of the last.
type Offsets = FxHashMap<i64, [i32; DAYS_ASKED + 1]>;

thread_local! {
    static ZONES: RefCell<Vec<(Key, Offsets)>> = RefCell::default();
}

pub fn is_universal(name: Sexp) -> bool {
    matches!(name.bytes(), b"UTC" | b"GMT")
}

impl Zone {
    /// The caller keeps the name alive.
    pub fn named(name: Sexp) -> Try<Self> {
        if is_universal(name) {
            return Ok(Self { name, index: None });
        }
        // Elsewhere R has its own code for zones, which warns of a name that it does not know.
        cfg!(target_os = "linux").or_decline()?;
        let text = ascii(name)?;
        let setting = text.is_empty().then(|| std::env::var_os("TZ")).flatten();
        let index = ZONES.with_borrow_mut(|zones| {
            let known = zones
                .iter()
                .position(|(key, _)| *key.0 == *text && key.1 == setting);
            known.or_else(|| {
                (zones.len() < MOST_ZONES)
                    .then(|| zones.push(((text.into(), setting), Offsets::default())))?;
                Some(zones.len() - 1)
            })
        });
        Ok(Self {
            name,
            index: Some(index.or_decline()?),
        })
    }

    /// It declines a day on which the clocks change.
    pub fn wall_time(&self, time: i64) -> Try<i64> {
        Ok(time + self.offset(time)?)
    }

    /// The reverse, which declines the days around those too.
    pub fn universal_time(&self, wall: i64) -> Try<i64> {
        self.offset(wall - DAY)?;
        self.offset(wall + DAY)?;
        Ok(wall - self.offset(wall)?)
    }

    fn offset(&self, time: i64) -> Try<i64> {
        let Some(index) = self.index else {
            return Ok(0);
        };
        // C's library may have no rules outside the times that 32 bits hold.
        (time.abs() < i64::from(i32::MAX) - 2 * DAYS_ASKED as i64 * DAY).or_decline()?;
        let day = time.div_euclid(DAY);
        let (run, at) = (
            day.div_euclid(DAYS_ASKED as i64),
            day.rem_euclid(DAYS_ASKED as i64) as usize,
        );
        let ends = |offsets: &[i32; DAYS_ASKED + 1]| [offsets[at], offsets[at + 1]];
        let [start, end] = match ZONES.with_borrow(|zones| zones[index].1.get(&run).map(ends)) {
            Some(known) => known,
            None => {
                let offsets = self.ask(run)?;
                ZONES.with_borrow_mut(|zones| zones[index].1.insert(run, offsets));
                ends(&offsets)
            }
        };
        (start == end).then_some(start.into()).or_decline()
    }

    fn ask(&self, run: i64) -> Try<[i32; DAYS_ASKED + 1]> {
        let _scope = crate::vm::heap::Scope::new();
        let time = |at: usize| (run * DAYS_ASKED as i64 + at as i64) * DAY;
        let times = doubles((0..DAYS_ASKED + 1).map(|at| time(at) as f64))?;
        let answer =
            Primitive::run_internal(r::symbol("as.POSIXlt")?, &[times, Value::string(self.name)])?;
        let (fields, mut offsets) = (Fields::of(answer)?, [0; DAYS_ASKED + 1]);
        for (at, offset) in offsets.iter_mut().enumerate() {
            *offset = (fields.wall_time(at)?.0 - time(at)) as i32;
        }
        Ok(offsets)
    }
}
