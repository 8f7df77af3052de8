//! Wall times to and from text.

use std::ffi::{CStr, c_char, c_int};

use super::{Civil, wall_time};
use crate::vm::primitives::writing::{Text, append_digits};

pub const ISO: &[u8] = b"%Y-%m-%d";
pub const ISO_TIME: &[u8] = b"%Y-%m-%d %H:%M:%S";
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
    "November", "December",
];
#[rustfmt::skip]
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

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

pub fn write_time(text: &mut Text, format: &[u8], wall: i64) -> Option<()> {
    let Civil {
        date: [year, month, day],
        clock,
        weekday,
        day_of_year,
    } = Civil::of(wall)?;
    let mut format = format.iter();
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
            b'j' => (day_of_year + 1, 3),
            b'u' => ((weekday + 6) % 7 + 1, 1),
            b'w' => (weekday, 1),
            b'H' => (clock[0], 2),
            b'M' => (clock[1], 2),
            b'S' => (clock[2], 2),
            b'U' => ((day_of_year + 7 - weekday) / 7, 2),
            b'W' => ((day_of_year + 7 - (weekday + 6) % 7) / 7, 2),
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

/// `None` unless the whole text fits the format, and names a day.
pub fn read_time(mut text: &[u8], format: &[u8]) -> Option<i64> {
    let (mut fields, mut format) = ([None; 6], format.iter());
    while let Some(&byte) = format.next() {
        if byte != b'%' {
            (*text.split_off_first()? == byte && !byte.is_ascii_digit()).then_some(())?;
            continue;
        }
        let letter = *format.next()?;
        let (field, fewest, most) = match letter {
            b'Y' => (0, 4, 4),
            b'y' => (0, 2, 2),
            _ => (
                1 + b"mdHMS".iter().position(|&known| known == letter)?,
                1,
                2,
            ),
        };
        let count = text
            .iter()
            .take(most)
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let digits = text.split_off(..count).filter(|_| count >= fewest)?;
        let number = digits
            .iter()
            .fold(0, |number, digit| 10 * number + i32::from(digit - b'0'));
        let century = match number {
            _ if letter != b'y' => 0,
            ..69 => 2000,
            _ => 1900,
        };
        fields[field]
            .replace(century + number)
            .is_none()
            .then_some(())?;
    }
    let date = [fields[0]?, fields[1]?, fields[2]?];
    wall_time(date, [3, 4, 5].map(|field| fields[field].unwrap_or(0))).filter(|_| text.is_empty())
}
