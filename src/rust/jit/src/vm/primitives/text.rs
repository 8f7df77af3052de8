//! Functions of ASCII strings, for which no encoding or locale matters.

use super::directives::Directive;
use smallvec::SmallVec;

use super::vectors::integers;
use super::writing::{
    MOST_STRINGS, MOST_TO_READ, Text, append, append_bytes, ascii, characters, only_ascii,
    prints_plainly, written,
};
use super::{OrDecline, Try, View, exactly, with_strings};
use crate::r::{Attempt, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::value::Value;
use crate::vm::world;

/// `sprintf()` warns of some texts that are longer than this.
const LONGEST_LINE: usize = 4000;

/// Some ASCII strings, without attributes.
fn strings(x: Value) -> Try<View> {
    let x =
        View::of(with_strings(x)?).filter(|x| x.kind == kind::STRING && !x.value.has_attributes());
    let is_known = |x: &View| {
        (1..=MOST_TO_READ).contains(&x.length) && (0..x.length).all(|at| ascii(x.item(at)).is_ok())
    };
    x.filter(is_known).or_decline()
}

/// A number or a logical for each string.
fn measured(x: Value, kind: u32, measure: impl Fn(&[u8]) -> i32) -> Try<Value> {
    let x = strings(x)?;
    Ok(integers(
        kind,
        (0..x.length).map(|at| measure(x.item(at).bytes())),
    )?)
}

pub fn as_character(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x] if x.kind() == kind::SYMBOL => Some(Value::string(x.sexp().print_name())),
        [x] if x.kind() == kind::STRING && !x.has_attributes() => Some(x),
        _ => None,
    })
}

pub fn has_affix(values: &[Value], test: fn(&[u8], &[u8]) -> bool) -> Try<Value> {
    let [x, affix] = exactly(values)?;
    let affix = only_ascii(affix)?;
    measured(x, kind::LOGICAL, |text| test(text, affix).into())
}

pub fn code_points(values: &[Value]) -> Try<Value> {
    let [x] = exactly(values)?;
    Ok(integers(
        kind::INTEGER,
        only_ascii(x)?.iter().map(|&byte| byte.into()),
    )?)
}

pub fn nchar(values: &[Value]) -> Try<Value> {
    let [x, unit, allows_na, _] = exactly(values)?;
    (matches!(only_ascii(unit)?, b"chars" | b"bytes" | b"c") && allows_na.as_flag().is_some())
        .or_decline()?;
    measured(x, kind::INTEGER, |text| text.len() as i32)
}

pub fn nzchar(values: &[Value]) -> Try<Value> {
    let [x] = exactly(values)?;
    measured(x, kind::LOGICAL, |text| (!text.is_empty()).into())
}

pub fn substr(values: &[Value]) -> Try<Value> {
    let [x, start, stop] = exactly(values)?;
    let ends = |x: Value| {
        View::of(x).filter(|x| x.kind == kind::INTEGER && x.length > 0 && !x.has_missing())
    };
    let (x, (start, stop)) = (strings(x)?, ends(start).zip(ends(stop)).or_decline()?);
    written(x.length, |at, text| {
        let whole = x.item(at).bytes();
        let first = start.int(start.recycled(at)).max(1) as usize - 1;
        let end = (stop.int(stop.recycled(at)).max(0) as usize).min(whole.len());
        text.extend_from_slice(whole.get(first..end).unwrap_or_default());
        Ok(())
    })
}

/// `toupper()` or `tolower()`.
pub fn change_case(values: &[Value], change: fn(&u8) -> u8) -> Try<Value> {
    unsafe extern "C" {
        safe fn towupper(character: u32) -> u16;
        safe fn towlower(character: u32) -> u16;
    }
    let x = strings(exactly::<1, _>(values)?[0])?;
    // Turkish has other partners for these two.
    ([towupper(b'i'.into()), towlower(b'I'.into())] == [b'I', b'i'].map(u16::from)).or_decline()?;
    written(x.length, |at, text| {
        text.extend(x.item(at).bytes().iter().map(change));
        Ok(())
    })
}

/// `strsplit()` into characters, or at one that stands for itself.
pub fn split(values: &[Value]) -> Try<Value> {
    let [x, separator, fixed, perl, bytes] = exactly(values)?;
    let separator = match View::length_of(separator) {
        Some(0) => &[],
        _ => only_ascii(separator)?,
    };
    let is_off = |flag: Value| flag.as_flag() == Some(false);
    let is_fixed = fixed.as_flag().or_decline()?;
    let is_literal =
        |byte: &u8| is_fixed || byte.is_ascii_alphanumeric() || b" ,;:_-/=\t\n#@&%~".contains(byte);
    (is_off(perl) && is_off(bytes) && separator.iter().all(is_literal)).or_decline()?;
    let (heap, x) = (&world().heap, strings(x)?);
    let list = heap.vector(kind::LIST, x.length)?;
    for at in 0..x.length {
        let (_scope, mut rest) = (Scope::new(), x.item(at).bytes());
        if separator.is_empty() && !rest.is_empty() {
            fill_item(list, at, heap.boxed(characters(rest)?)?);
            continue;
        }
        (1..=MOST_STRINGS).contains(&rest.len()).or_decline()?;
        let mut pieces = SmallVec::<[&[u8]; 32]>::new();
        while !rest.is_empty() {
            let end = match separator {
                [only] => rest.iter().position(|byte| byte == only),
                _ => rest
                    .windows(separator.len())
                    .position(|window| window == separator),
            };
            let (piece, after) = rest.split_at(end.unwrap_or(rest.len()));
            pieces.push(piece);
            rest = after.get(separator.len()..).unwrap_or_default();
        }
        let pieces = written(pieces.len(), |at, text| {
            text.extend_from_slice(pieces[at]);
            Ok(())
        })?;
        fill_item(list, at, heap.boxed(pieces)?);
    }
    Ok(Value::object(list))
}

/// Vectors that have elements and no class, and the length of the longest.
fn printable(values: impl Iterator<Item = Value>) -> Try<(SmallVec<[View; 6]>, usize)> {
    let (mut parts, mut length) = (SmallVec::new(), 0);
    for value in values {
        (parts.len() < 100 && !value.has_class()).or_decline()?;
        let part = View::of(with_strings(value)?)
            .filter(|part| part.length > 0)
            .or_decline()?;
        length = length.max(part.length);
        parts.push(part);
    }
    Ok((parts, length))
}

pub fn paste(values: &[Value], has_separator: bool) -> Try<Value> {
    let (parts, separator, collapse, recycles_nothing) = match (values, has_separator) {
        (&[parts, separator, collapse, flag], true) => (parts, separator, collapse, flag),
        (&[parts, collapse, flag], false) => {
            (parts, Value::string(ffi::R_BlankString), collapse, flag)
        }
        _ => return None.or_decline(),
    };
    let parts = parts.of_kind(kind::LIST).or_decline()?.items();
    pasted(
        parts.iter().map(|&part| Value::object(part)),
        [separator, collapse, recycles_nothing],
    )
}

pub fn pasted(
    parts: impl Iterator<Item = Value>,
    [separator, collapse, recycles_nothing]: [Value; 3],
) -> Try<Value> {
    let ((parts, length), separator) = (printable(parts)?, only_ascii(separator)?);
    let has_doubles = parts.iter().any(|part| part.kind == kind::DOUBLE);
    let most = if has_doubles {
        MOST_STRINGS
    } else {
        MOST_TO_READ
    };
    (recycles_nothing.as_flag() == Some(false) && (1..=most).contains(&length)).or_decline()?;
    (!has_doubles || prints_plainly()).or_decline()?;
    let join = |index: usize, text: &mut Text| {
        parts.iter().enumerate().try_for_each(|(position, &part)| {
            append_bytes(text, if position > 0 { separator } else { &[] });
            append(text, part, part.recycled(index))
        })
    };
    if collapse.is_null() {
        return written(length, join);
    }
    let collapse = only_ascii(collapse)?;
    written(1, |_, text| {
        (0..length).try_for_each(|index| {
            (text.len() < 1 << 28).or_decline()?;
            append_bytes(text, if index > 0 { collapse } else { &[] });
            join(index, text)
        })
    })
}

/// Takes the directive that follows a percent sign off the front of a format.
fn directive(format: &mut &[u8]) -> Try<Directive> {
    fn number(format: &mut &[u8]) -> Try<i32> {
        let count = format
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let digits = format
            .split_off(..count)
            .filter(|_| count <= 2)
            .or_decline()?;
        Ok(digits
            .iter()
            .fold(0, |number, digit| 10 * number + i32::from(digit - b'0')))
    }
    let mut directive = Directive::default();
    while format
        .first()
        .is_some_and(|&byte| directive.take_flag(byte))
    {
        *format = &format[1..];
    }
    directive.width = number(format)?;
    if let [b'.', rest @ ..] = *format {
        *format = rest;
        directive.precision = Some(number(format)? as usize);
    }
    directive.letter = match *format.split_off_first().or_decline()? {
        b'i' => b'd',
        letter => letter,
    };
    Ok(directive)
}

pub fn sprintf(values: &[Value]) -> Try<Value> {
    let (format, others) = values.split_first().or_decline()?;
    let (format, (parts, length)) = (only_ascii(*format)?, printable(others.iter().copied())?);
    let fits = |part: &View| part.length == 1 || part.length == length;
    (format.len() < LONGEST_LINE && parts.iter().all(fits)).or_decline()?;
    written(length.max(1), |index, text| {
        let (mut rest, mut parts, start) = (format, parts.iter(), text.len());
        while let Some(&byte) = rest.split_off_first() {
            match rest {
                _ if byte != b'%' => text.push(byte),
                [b'%', after @ ..] => {
                    text.push(byte);
                    rest = after;
                }
                _ => {
                    let part = *parts.next().or_decline()?;
                    directive(&mut rest)?.append(text, part, part.recycled(index))?;
                }
            }
        }
        // R warns of an argument that is not used, and of a long result.
        (parts.next().is_none() && text.len() - start < LONGEST_LINE).or_decline()
    })
}

/// A whole number that is written with a few digits, and perhaps a sign.
pub fn read_integer(string: Sexp) -> Option<i32> {
    let (sign, digits) = match string.bytes() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    ((1..10).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit)).then_some(())?;
    let size = digits
        .iter()
        .fold(0, |number, digit| 10 * number + i32::from(digit - b'0'));
    // As a double it would have its sign.
    (size != 0 || sign > 0).then_some(sign * size)
}
