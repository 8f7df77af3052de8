//! The values of literals.

use std::iter::Peekable;
use std::str::Chars;

use diagnostic::{Error, Result};

use crate::ast::Literal;

pub fn number(written: &str) -> Result<Literal<'static>> {
    let text = written.to_ascii_lowercase().replace('\'', "");
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ if text.starts_with('0') => (8, &*text),
        _ => (10, &*text),
    };
    let parsed = match radix {
        16 if digits.contains('p') => hexadecimal_real(digits),
        8 | 10 if digits.contains(['.', 'e']) => decimal_real(digits),
        _ => integer(digits, radix),
    };
    parsed.ok_or_else(|| {
        let digits = digits.trim_end_matches(['u', 'l']);
        let is_whole = !digits.is_empty() && digits.chars().all(|c| c.is_digit(radix));
        let is_huge = is_whole && i64::from_str_radix(digits, radix).is_err();
        let problem = if is_huge {
            "too large for a `long`"
        } else {
            "not a valid number"
        };
        Error::syntax(format!("`{written:.40}` is {problem}"))
    })
}

/// Its type is the first of those that C allows it to have in which it fits.
fn integer(text: &str, radix: u32) -> Option<Literal<'static>> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (says_long, says_unsigned) = match &text[digits.len()..] {
        "" => (false, false),
        "l" | "ll" => (true, false),
        "u" => (false, true),
        "ul" | "ull" | "lu" | "llu" => (true, true),
        _ => return None,
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let types = [(false, false), (false, true), (true, false), (true, true)];
    let (is_long, is_unsigned) = types.into_iter().find(|&(is_long, is_unsigned)| {
        let bits = if is_long { 63 } else { 31 } + u32::from(is_unsigned);
        let is_allowed = is_unsigned == says_unsigned || is_unsigned && radix != 10;
        is_allowed && is_long >= says_long && u128::from(value) >> bits == 0
    })?;
    Some(Literal::Integer {
        value: value as i64,
        is_long,
        is_unsigned,
    })
}

fn decimal_real(text: &str) -> Option<Literal<'static>> {
    match text.strip_suffix('f') {
        Some(digits) => digits.parse().ok().map(Literal::Float),
        None => text.parse().ok().map(Literal::Double),
    }
}

fn hexadecimal_real(text: &str) -> Option<Literal<'static>> {
    let (digits, exponent) = text.trim_end_matches('f').split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    // Scaling in two steps keeps each factor finite.
    let value = mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
    Some(match text.ends_with('f') {
        true => Literal::Float(value as f32),
        false => Literal::Double(value),
    })
}

/// A character is an `int` with the value of its byte, from 0 to 255.
pub fn character(written: &str) -> Result<Literal<'static>> {
    match unescape(written)?[..] {
        [byte] => Ok(Literal::Character(byte)),
        _ => Err(Error::syntax("single quotes hold one ASCII character")
            .note("a string is written in double quotes")),
    }
}

/// The text of adjacent string literals.
pub fn text(pieces: &[&str]) -> Result<String> {
    let bytes: Result<Vec<_>> = pieces.iter().map(|piece| unescape(piece)).collect();
    match String::from_utf8(bytes?.concat()) {
        Ok(text) if text.contains('\0') => Err(Error::syntax("a string cannot hold `\\0`")),
        Ok(text) => Ok(text),
        Err(_) => Err(Error::syntax("the escapes in this string are not UTF-8")),
    }
}

/// `written` still has its quotes.
fn unescape(written: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = written[1..written.len() - 1].chars().peekable();
    let encode = |c: char| c.to_string().into_bytes();
    while let Some(next) = rest.next() {
        if next != '\\' {
            bytes.extend(next.encode_utf8(&mut [0; 4]).bytes());
            continue;
        }
        let letter = rest.next_if(|c| !c.is_digit(8)).unwrap_or('0');
        let byte = |code: Option<u32>| Some(vec![u8::try_from(code?).ok()?]);
        let escaped = match letter {
            '\n' => continue,
            '0' => byte(digits(&mut rest, 8, 3)),
            'x' => byte(digits(&mut rest, 16, 8)),
            'u' => digits(&mut rest, 16, 4)
                .and_then(char::from_u32)
                .map(encode),
            'U' => digits(&mut rest, 16, 8)
                .and_then(char::from_u32)
                .map(encode),
            _ => "abefnrtv\\'\"?"
                .find(letter)
                .map(|at| vec![b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[at]]),
        };
        bytes.extend(escaped.ok_or_else(|| Error::syntax(format!("invalid escape `\\{letter}`")))?);
    }
    Ok(bytes)
}

/// The value of from one to `most` digits.
fn digits(rest: &mut Peekable<Chars>, radix: u32, most: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| rest.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    digits
        .take(most)
        .reduce(|value, digit| value * radix + digit)
}
