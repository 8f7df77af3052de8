//! Making strings, and writing the numbers whose text depends on no rounding.

use std::fmt::Write;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{OrDecline, Try, View};
use crate::r::{self, Attempt, NA_INTEGER, NA_REAL, Setting, Sexp, ffi, kind};
use crate::vm::heap::fill_item;
use crate::vm::value::Value;
use crate::vm::world;

pub type Text = SmallVec<[u8; 128]>;

struct Appending<'a>(&'a mut Text);

impl Write for Appending<'_> {
    fn write_str(&mut self, piece: &str) -> std::fmt::Result {
        self.0.extend_from_slice(piece.as_bytes());
        Ok(())
    }
}

/// More strings than this take too long to make without a poll for interrupts.
pub const MOST_STRINGS: usize = 1 << 18;
/// The same for reading them, and for single characters, which exist already.
pub const MOST_TO_READ: usize = 1 << 22;

/// The bytes of a string for which no encoding or locale matters.
#[inline]
pub fn ascii(string: Sexp) -> Try<&'static [u8]> {
    (string.is_ascii() && string != ffi::R_NaString)
        .then(|| string.bytes())
        .or_decline()
}

/// The same for a value that is one string.
#[inline]
pub fn only_ascii(value: Value) -> Try<&'static [u8]> {
    ascii(value.as_string().or_decline()?)
}

/// The string of one ASCII character. As a symbol's name it lasts.
fn character(byte: u8) -> Attempt<Sexp> {
    static STRINGS: [OnceLock<Sexp>; 128] = [const { OnceLock::new() }; 128];
    if let Some(&string) = STRINGS[usize::from(byte)].get() {
        return Ok(string);
    }
    let symbol = world()
        .heap
        .adopt(r::symbol(char::from(byte).encode_utf8(&mut [0])))?;
    Ok(*STRINGS[usize::from(byte)].get_or_init(|| symbol.print_name()))
}

pub fn string(text: &[u8]) -> Attempt<Sexp> {
    match *text {
        [] => Ok(ffi::R_BlankString),
        [byte @ 1..128] => character(byte),
        _ => world().heap.string(text),
    }
}

/// A vector of each character of an ASCII text.
pub fn characters(text: &[u8]) -> Try<Value> {
    (text.len() <= MOST_TO_READ).or_decline()?;
    let result = world().heap.vector(kind::STRING, text.len())?;
    for (index, &byte) in text.iter().enumerate() {
        fill_item(result, index, character(byte)?);
    }
    Ok(Value::of(result))
}

/// A character vector, each of whose elements `write` appends to the text.
pub fn written(length: usize, mut write: impl FnMut(usize, &mut Text) -> Try<()>) -> Try<Value> {
    (length <= MOST_STRINGS).or_decline()?;
    let (mut text, mut lengths) = (Text::new(), SmallVec::<[i32; 16]>::new());
    for index in 0..length {
        let start = text.len();
        write(index, &mut text)?;
        (text.len() < 1 << 28).or_decline()?;
        lengths.push((text.len() - start) as i32);
    }
    if length == 1 {
        return Ok(Value::string(string(&text)?));
    }
    if lengths.iter().all(|&length| length == 1) {
        return characters(&text);
    }
    let heap = &world().heap;
    let result = heap.vector(kind::STRING, length)?;
    let pieces = [text.as_ptr() as usize, lengths.as_ptr() as usize, length];
    // SAFETY: The places exist, and the lengths add up to that of the text.
    unsafe {
        r::guarded(
            ffi::rbc_set_strings,
            [result.word(), 0, pieces.as_ptr() as u64],
        )
    }?;
    heap.notice_collection()?;
    Ok(Value::object(result))
}

/// Whether the options leave short doubles as they are written.
pub fn prints_plainly() -> bool {
    let penalty = Value::of(Setting::ExponentPenalty.value()).as_whole();
    let point = Value::of(Setting::DecimalPoint.value()).as_string();
    penalty.is_some_and(|penalty| penalty >= 0) && point.is_some_and(|point| point.bytes() == b".")
}

pub fn append_digits(text: &mut Text, number: u64, width: usize) {
    let (mut digits, mut start, mut rest) = ([b'0'; 20], 20, number);
    while rest > 0 {
        start -= 1;
        digits[start] += (rest % 10) as u8;
        rest /= 10;
    }
    text.extend_from_slice(&digits[start.min(20 - width)..]);
}

/// Appends a number, unless R would round it or might give it an exponent.
pub fn append_number(text: &mut Text, number: f64) -> Try<()> {
    (number.abs() < 1e13).or_decline()?;
    text.extend((number < 0.0).then_some(b'-'));
    let (size, start) = (number.abs(), text.len());
    match size as u64 as f64 == size {
        true => append_digits(text, size as u64, 1),
        false => write!(Appending(text), "{size}").ok().or_decline()?,
    }
    let written = &text[start..];
    let is_significant = |byte: &u8| (b'1'..=b'9').contains(byte);
    let first = written.iter().position(is_significant).unwrap_or(0);
    let last = written.iter().rposition(is_significant).unwrap_or(0);
    let digits = written[first..=last]
        .iter()
        .filter(|&&byte| byte != b'.')
        .count();
    (digits <= 13 && written.len() <= digits + usize::from(digits > 1) + 4).or_decline()
}

/// Appends an element as `paste()` shows it. For a double, the caller has checked [`prints_plainly`].
#[inline(always)]
pub fn append(text: &mut Text, part: View, index: usize) -> Try<()> {
    let word: &[u8] = match part.kind {
        kind::STRING if part.item(index) == ffi::R_NaString => b"NA",
        kind::STRING => ascii(part.item(index))?,
        kind::LOGICAL | kind::INTEGER if part.int(index) == NA_INTEGER => b"NA",
        kind::LOGICAL if part.int(index) == 0 => b"FALSE",
        kind::LOGICAL => b"TRUE",
        kind::INTEGER | kind::DOUBLE => return append_number(text, part.double(index)),
        _ => return None.or_decline(),
    };
    append_bytes(text, word);
    Ok(())
}

/// Most separators are empty and many strings are one character, for which a call to copy costs most.
#[inline(always)]
pub fn append_bytes(text: &mut Text, bytes: &[u8]) {
    match *bytes {
        [] => {}
        [only] => text.push(only),
        _ => text.extend_from_slice(bytes),
    }
}

/// What `as.character()` gives for logicals, numbers or strings, of which there are some.
pub fn as_strings(x: View) -> Try<View> {
    if x.kind == kind::STRING {
        return Ok(x);
    }
    (x.is_numeric() && x.length > 0 && !x.value.has_class()).or_decline()?;
    (x.kind != kind::DOUBLE || prints_plainly()).or_decline()?;
    let is_na = |at| x.is_missing(at) && x.double(at).to_bits() as u32 == NA_REAL.to_bits() as u32;
    let strings = written(x.length, |at, text| {
        if is_na(at) {
            Ok(())
        } else {
            append(text, x, at)
        }
    })?;
    let strings = world().heap.boxed(strings)?;
    for at in (0..x.length).filter(|&at| is_na(at)) {
        strings.set_item(at, ffi::R_NaString);
    }
    View::of(Value::object(strings)).or_decline()
}

/// Pads what has been written since `start`. A negative width puts the blanks last.
pub fn pad(text: &mut Text, start: usize, width: i32, filler: u8) {
    let lacking = (width.unsigned_abs() as usize).saturating_sub(text.len() - start);
    let at = if width < 0 { text.len() } else { start };
    text.insert_many(at, std::iter::repeat_n(filler, lacking));
}
