//! The calendar, in the years that have four digits. A *wall time* is the seconds from 1970 on a zone's
//! own clocks.

pub mod fields;
pub mod text;
pub mod zones;

pub const DAY: i64 = 86400;
const YEARS: std::ops::RangeInclusive<i32> = 1000..=9999;

/// What a calendar and a clock show.
struct Civil {
    date: [i32; 3],
    clock: [i32; 3],
    /// From 0, for Sunday and for the first of January.
    weekday: i32,
    day_of_year: i32,
}

impl Civil {
    fn of(wall: i64) -> Option<Self> {
        let (days, seconds) = (
            i32::try_from(wall.div_euclid(DAY)).ok()?,
            wall.rem_euclid(DAY) as i32,
        );
        let date = date_of(days)?;
        Some(Self {
            date,
            clock: [seconds / 3600, seconds / 60 % 60, seconds % 60],
            weekday: (days + 4).rem_euclid(7),
            day_of_year: days - days_before(date[0], 1),
        })
    }
}

/// `None` unless each part is in its range.
fn wall_time([year, month, day]: [i32; 3], clock: [i32; 3]) -> Option<i64> {
    let is_on_clock =
        std::iter::zip(clock, [24, 60, 60]).all(|(part, end)| (0..end).contains(&part));
    (is_on_clock && YEARS.contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day))
        .then_some(())?;
    let days = days_before(year, month) + day - 1;
    (days < days_before(year, month + 1))
        .then(|| i64::from(days) * DAY + i64::from(clock[0] * 3600 + clock[1] * 60 + clock[2]))
}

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
fn date_of(days: i32) -> Option<[i32; 3]> {
    (days_before(*YEARS.start(), 1)..days_before(*YEARS.end(), 13))
        .contains(&days)
        .then_some(())?;
    // The calendar repeats in 400 years, which are counted from March.
    let (cycle, day) = ((days + 719_468) / 146_097, (days + 719_468) % 146_097);
    let year = (day - day / 1460 + day / 36524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    let day = day - (153 * month + 2) / 5 + 1;
    Some([
        400 * cycle + year + i32::from(month > 9),
        (month + 2) % 12 + 1,
        day,
    ])
}

/// The same day of a later or an earlier month. One that the month lacks runs on into the next.
pub fn months_after(days: i32, months: i32) -> Option<i32> {
    let [year, month, day] = date_of(days)?;
    let months = 12 * year + month - 1 + months;
    let year = Some(months / 12).filter(|year| YEARS.contains(year))?;
    Some(days_before(year, months % 12 + 1) + day - 1)
}

pub fn day_of_month(days: i32) -> Option<i32> {
    date_of(days).map(|[_, _, day]| day)
}
