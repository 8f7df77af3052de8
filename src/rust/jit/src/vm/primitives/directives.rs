//! The directives of C's `printf()`. Each rounds a double's exact value, and a half to even.

use super::writing::{Text, append, append_digits, pad, prints_plainly};
use super::{OrDecline, Try, View};
use crate::r::kind;
use crate::vm::value::Value;

/// `%d`, `%e`, `%f`, `%g`, `%s` or `%x`.
#[derive(Clone, Copy, Default)]
pub struct Directive {
    pub letter: u8,
    pub width: i32,
    pub precision: Option<usize>,
    pub is_left: bool,
    pub has_zeros: bool,
    pub has_sign: bool,
}

impl Directive {
    /// Takes one of the flags, and says whether it is one.
    pub fn take_flag(&mut self, byte: u8) -> bool {
        match byte {
            b'-' => self.is_left = true,
            b'0' => self.has_zeros = true,
            b'+' => self.has_sign = true,
            _ => return false,
        }
        true
    }

    pub fn append(self, text: &mut Text, part: View, index: usize) -> Try<()> {
        let start = text.len();
        if self.letter == b's' {
            (self.precision.is_none() && !self.has_zeros && !self.has_sign).or_decline()?;
            (part.kind != kind::DOUBLE || prints_plainly()).or_decline()?;
            append(text, part, index)?;
        } else {
            matches!(part.kind, kind::INTEGER | kind::DOUBLE).or_decline()?;
            self.append_number(text, part.double(index))?;
        }
        pad(
            text,
            start,
            if self.is_left {
                -self.width
            } else {
                self.width
            },
            b' ',
        );
        Ok(())
    }

    fn append_number(self, text: &mut Text, number: f64) -> Try<()> {
        let start = text.len();
        match number < 0.0 || b"efg".contains(&self.letter) && number.is_sign_negative() {
            true => text.push(b'-'),
            false => text.extend(self.has_sign.then_some(b'+')),
        }
        let (digits, size) = (text.len(), number.abs());
        let precision = self.precision.unwrap_or(6);
        match self.letter {
            b'd' if self.precision.is_none() => {
                let whole = Value::double(size).as_whole().or_decline()?;
                append_digits(text, whole as u64, 1);
            }
            b'x' | b'X' if self.precision.is_none() && !self.has_sign && number >= 0.0 => {
                let whole = Value::double(size).as_whole().or_decline()?;
                text.extend(format!("{whole:x}").bytes());
                if self.letter == b'X' {
                    text[digits..].make_ascii_uppercase();
                }
            }
            b'f' => {
                let units = scaled(size, precision as i32).or_decline()?;
                append_decimal(text, units, precision)?;
            }
            b'e' => {
                let (units, exponent) = significant(size, precision).or_decline()?;
                append_decimal(text, units, precision)?;
                append_exponent(text, exponent);
            }
            b'g' => append_shortest(text, size, precision.saturating_sub(1))?,
            _ => None.or_decline()?,
        }
        if self.has_zeros && !self.is_left {
            pad(
                text,
                digits,
                (self.width - (digits - start) as i32).max(0),
                b'0',
            );
        }
        Ok(())
    }
}

/// `size * 10^places`, rounded. `None` if that or a step on the way is too large.
fn scaled(size: f64, places: i32) -> Option<u64> {
    if size == 0.0 {
        return Some(0);
    }
    let bits = size.is_normal().then(|| size.to_bits())?;
    let (mantissa, twos) = (bits & ((1 << 52) - 1) | 1 << 52, (bits >> 52) as i32 - 1075);
    let product = |first: u128, tens: i32, twos: i32| {
        first
            .checked_mul(10u128.checked_pow(tens.max(0) as u32)?)?
            .checked_mul(1u128.checked_shl(twos.max(0) as u32)?)
    };
    let (above, below) = (
        product(mantissa.into(), places, twos)?,
        product(1, -places, -twos)?,
    );
    let whole = match below.is_power_of_two() {
        true => above >> below.trailing_zeros(),
        false => above / below,
    };
    let rest = above - whole * below;
    let goes_up = (rest, whole % 2) > (below - rest, 0);
    u64::try_from(whole + u128::from(goes_up)).ok()
}

/// The first digit and so many more, and the power of ten that the first stands for.
fn significant(size: f64, more: usize) -> Option<(u64, i32)> {
    if size == 0.0 {
        return Some((0, 0));
    }
    let end = 10u64
        .checked_pow(more as u32 + 1)
        .filter(|_| size.is_normal())?;
    // The logarithm may be out either way, and rounding may carry.
    let least = (size.log10() - 1e-9).floor() as i32;
    (least..least + 3).find_map(|exponent| {
        let units = scaled(size, more as i32 - exponent);
        (units.is_none_or(|units| units < end)).then(|| Some((units?, exponent)))
    })?
}

fn append_decimal(text: &mut Text, units: u64, places: usize) -> Try<()> {
    (places < 20).or_decline()?;
    append_digits(text, units, places + 1);
    if places > 0 {
        text.insert(text.len() - places, b'.');
    }
    Ok(())
}

fn append_exponent(text: &mut Text, exponent: i32) {
    text.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
    append_digits(text, exponent.unsigned_abs().into(), 2);
}

/// `%g`, with so many digits after the first.
fn append_shortest(text: &mut Text, size: f64, more: usize) -> Try<()> {
    let (mut units, exponent) = significant(size, more).or_decline()?;
    let is_fixed = (-4..=more as i32).contains(&exponent);
    let mut places = (more as i32 - if is_fixed { exponent } else { 0 }) as usize;
    while places > 0 && units % 10 == 0 {
        (units, places) = (units / 10, places - 1);
    }
    append_decimal(text, units, places)?;
    if !is_fixed {
        append_exponent(text, exponent);
    }
    Ok(())
}
