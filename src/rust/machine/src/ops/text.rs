//! Operations on strings, as C++'s `std::string` has them. Positions count bytes, and a negative
//! one is past any end, as `npos` is. No result may split a character.

use std::ffi::{CString, c_char};

use diagnostic::{Error, Result, limits};
use memchr::memmem;

use super::c::Word;
use crate::Type;

pub fn substring(text: &str, start: i64, count: i64) -> Result<&str> {
    let length = text.len();
    let Some(left) = length.checked_sub(start as usize) else {
        return Err(Error::runtime(format!(
            "position {start} is out of bounds for length {length}"
        )));
    };
    let range = start as usize..start as usize + left.min(count as usize);
    text.get(range)
        .ok_or_else(|| Error::runtime("this substring would split a UTF-8 character"))
}

pub fn repeat(text: &str, count: i64) -> Result<String> {
    let negative = |_| Error::runtime("a string cannot have a negative length");
    let count = usize::try_from(count).map_err(negative)?;
    limits::STRING_BYTES.check(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

pub fn find(text: &str, part: &str, start: i64) -> Option<usize> {
    let rest = text.as_bytes().get(start as usize..)?;
    memmem::find(rest, part.as_bytes()).map(|at| start as usize + at)
}

pub fn find_last(text: &str, part: &str, start: i64) -> Option<usize> {
    let end = (start as usize).saturating_add(part.len()).min(text.len());
    memmem::rfind(&text.as_bytes()[..end], part.as_bytes())
}

/// The byte, if the text is still UTF-8 with it at `index`.
pub fn replacement(text: &str, index: i64, code: i32) -> Result<u8> {
    let is_character = |&byte: &u8| byte != 0 && byte.is_ascii();
    let old = text.as_bytes().get(index as usize).copied();
    old.filter(is_character)
        .and(u8::try_from(code).ok().filter(is_character))
        .ok_or_else(|| Error::runtime("only an ASCII character of a string can be replaced"))
}

/// The word of the number that `text` starts with: as `stoi` and `stod` read it if `is_strict`,
/// and otherwise as `atoi` and `atof` do.
pub fn parse(text: &str, ty: Type, is_strict: bool) -> Result<u64> {
    let number = text.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
    let (word, length, fits) = match ty.is_float() {
        true => real(number, ty),
        false => integer(number, ty),
    };
    match (length, fits) {
        (0, _) if is_strict => Err(Error::runtime(format!(
            "\"{text:.40}\" does not start with a number"
        ))),
        (_, false) if is_strict => Err(Error::runtime(format!(
            "\"{text:.40}\" is out of range for {}",
            ty.kind()
        ))),
        _ => Ok(word),
    }
}

/// The word, how many bytes it took, and whether the type holds it.
type Parsed = (u64, usize, bool);

fn integer(text: &str, ty: Type) -> Parsed {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text).bytes();
    let digits = digits.take_while(u8::is_ascii_digit);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let exact = digits.clone().fold(0i128, |value, digit| {
        let next = sign * i128::from(digit - b'0');
        value.saturating_mul(10).saturating_add(next)
    });
    let long = exact.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let (word, value) = match ty {
        Type::Int => ((long as i32).to_word(), i128::from(long as i32)),
        _ => (long.to_word(), long.into()),
    };
    (word, digits.count(), value == exact)
}

fn real(text: &str, ty: Type) -> Parsed {
    unsafe extern "C" {
        fn strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
        fn strtof(text: *const c_char, end: *mut *mut c_char) -> f32;
    }
    let may_belong = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let start: Vec<u8> = text.bytes().take_while(may_belong).collect();
    let (start, mut end) = (
        CString::new(start).unwrap_or_default(),
        std::ptr::null_mut(),
    );
    // SAFETY: The text ends in a NUL, and `end` is left pointing into it.
    let (word, is_infinite, length) = unsafe {
        let (word, is_infinite) = if ty == Type::Float {
            let number = strtof(start.as_ptr(), &mut end);
            (number.to_word(), number.is_infinite())
        } else {
            let number = strtod(start.as_ptr(), &mut end);
            (number.to_word(), number.is_infinite())
        };
        (word, is_infinite, end.offset_from_unsigned(start.as_ptr()))
    };
    let overflows = is_infinite && text[..length].contains(|c: char| c.is_ascii_digit());
    (word, length, !overflows)
}
