//! Functions of ASCII strings, for which no encoding or locale matters.

use std::io::Write;

use smallvec::SmallVec;

use super::View;
use crate::r::{Attempt, Setting, Sexp, ffi, kind, layout};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::value::Value;
use crate::vm::world;

/// R's call costs little beside making more strings than this.
const LONGEST: usize = 1024;
/// Some consoles cut off a longer piece of output.
const LONGEST_LINE: usize = 4000;

fn ascii(value: Value) -> Option<&'static [u8]> {
    value
        .as_string()
        .filter(|&string| string.is_ascii() && string != ffi::R_NaString)
        .map(Sexp::bytes)
}

fn string(text: &[u8]) -> Attempt<Option<Value>> {
    Ok(Some(Value::string(world().heap.string(text)?)))
}

pub fn as_character(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x] if x.kind() == kind::SYMBOL => Some(Value::string(x.sexp().print_name())),
        [x] if x.kind() == kind::STRING && !x.has_attributes() => Some(x),
        _ => None,
    })
}

pub fn has_affix(values: &[Value], test: fn(&[u8], &[u8]) -> bool) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x, affix] => ascii(x)
            .zip(ascii(affix))
            .map(|(x, affix)| Value::logical(test(x, affix))),
        _ => None,
    })
}

pub fn code_points(values: &[Value]) -> Attempt<Option<Value>> {
    let text = values
        .first()
        .and_then(|&x| ascii(x))
        .filter(|text| text.len() <= LONGEST);
    text.map_or(Ok(None), |text| {
        super::vectors::integers(
            &text
                .iter()
                .map(|&byte| byte.into())
                .collect::<SmallVec<[_; 32]>>(),
        )
    })
}

pub fn nchar(values: &[Value]) -> Attempt<Option<Value>> {
    Ok(match *values {
        [x, unit, allows_na, _]
            if matches!(ascii(unit), Some(b"chars" | b"bytes"))
                && allows_na.as_flag().is_some() =>
        {
            ascii(x).map(|text| Value::count(text.len()))
        }
        _ => None,
    })
}

pub fn nzchar(values: &[Value]) -> Attempt<Option<Value>> {
    let only = values.first().filter(|_| values.len() == 1);
    Ok(only
        .and_then(|&x| ascii(x))
        .map(|text| Value::logical(!text.is_empty())))
}

pub fn substr(values: &[Value]) -> Attempt<Option<Value>> {
    let &[x, start, stop] = values else {
        return Ok(None);
    };
    let (Some(text), Some(start), Some(stop)) = (ascii(x), start.as_whole(), stop.as_whole())
    else {
        return Ok(None);
    };
    let end = (stop.max(0) as usize).min(text.len());
    string(text.get(start.max(1) as usize - 1..end).unwrap_or_default())
}

/// Appends an element, unless its text depends on an option or on the locale.
fn append(text: &mut Vec<u8>, part: View, index: usize) -> Option<()> {
    match part.kind {
        kind::STRING if part.item(index).is_ascii() => text.extend(part.item(index).bytes()),
        // R writes a rounder number with an exponent if that is shorter, or if an option says so.
        kind::INTEGER | kind::DOUBLE => {
            let number = Value::double(part.double(index))
                .as_whole()
                .filter(|&number| number % 10_000 != 0 || number == 0)?;
            let is_unpenalised = || {
                Value::of(Setting::ExponentPenalty.value())
                    .as_whole()
                    .is_some_and(|penalty| penalty >= 0)
            };
            (part.kind == kind::INTEGER || is_unpenalised())
                .then(|| write!(text, "{number}").ok())??;
        }
        _ => return None,
    }
    Some(())
}

pub fn paste(values: &[Value], has_separator: bool) -> Attempt<Option<Value>> {
    let (parts, separator, collapse, recycles_nothing) = match (values, has_separator) {
        (&[parts, separator, collapse, flag], true) => (parts, ascii(separator), collapse, flag),
        (&[parts, collapse, flag], false) => (parts, Some(&[][..]), collapse, flag),
        _ => return Ok(None),
    };
    let parts = parts.of_kind(kind::LIST).map(|list| {
        list.items()
            .iter()
            .map(|&part| View::of(Value::object(part)))
    });
    let parts = parts.and_then(Iterator::collect::<Option<SmallVec<[_; 6]>>>);
    let is_known = recycles_nothing.as_flag() == Some(false)
        && (collapse.is_null() || ascii(collapse).is_some());
    let (Some(parts), Some(separator), true) = (parts, separator, is_known) else {
        return Ok(None);
    };
    let length = parts.iter().map(|part| part.length).max().unwrap_or(0);
    if !(1..=LONGEST).contains(&length)
        || parts
            .iter()
            .any(|part| part.length == 0 || part.value.has_class())
    {
        return Ok(None);
    }
    let (mut text, mut ends) = (Vec::with_capacity(64), SmallVec::<[usize; 8]>::new());
    for index in 0..length {
        text.extend(ascii(collapse).filter(|_| index > 0).unwrap_or_default());
        for (position, &part) in parts.iter().enumerate() {
            text.extend(if position > 0 { separator } else { &[] });
            if append(&mut text, part, index % part.length).is_none() {
                return Ok(None);
            }
        }
        ends.push(text.len());
    }
    if text.len() >= i32::MAX as usize {
        return Ok(None);
    }
    if length == 1 || !collapse.is_null() {
        return string(&text);
    }
    let (heap, mut start) = (&world().heap, 0);
    let result = heap.vector(kind::STRING, length)?;
    for (index, end) in ends.into_iter().enumerate() {
        let _scope = Scope::new();
        fill_item(
            result,
            index,
            heap.string(&text[std::mem::replace(&mut start, end)..end])?,
        );
    }
    Ok(Some(Value::object(result)))
}

/// The list for `cat()`, with its runs of strings and integers joined: R takes long over each piece.
pub fn joined_for_cat(values: &[Value]) -> Attempt<Option<Value>> {
    let &[parts, _, separator, fill, labels, _] = values else {
        return Ok(None);
    };
    let is_usual = fill.as_flag() == Some(false) && labels.is_null();
    let parts = parts
        .of_kind(kind::LIST)
        .filter(|parts| is_usual && !parts.has(layout::ALTREP));
    let (Some(parts), Some(separator)) = (parts.map(Sexp::items), ascii(separator)) else {
        return Ok(None);
    };
    let is_short = |part: View| (1..=LONGEST).contains(&part.length) && part.kind != kind::LIST;
    let view = |part: &Sexp| {
        View::of(Value::object(*part)).filter(|&view| is_short(view) && !part.is_object())
    };
    let pieces: Option<usize> = parts.iter().map(|part| Some(view(part)?.length)).sum();
    if pieces.is_none_or(|pieces| pieces < 3) || parts.len() > 64 {
        return Ok(None);
    }
    let (heap, mut joined) = (&world().heap, SmallVec::<[Sexp; 8]>::new());
    let (mut text, mut count) = (Vec::with_capacity(128), 0);
    for part in parts.iter().map(Some).chain([None]) {
        let start = text.len();
        let is_joined = part
            .and_then(view)
            .filter(|part| part.kind != kind::DOUBLE)
            .is_some_and(|part| {
                (0..part.length).all(|index| {
                    text.extend(if count + index > 0 { separator } else { &[] });
                    append(&mut text, part, index).is_some() && text.len() < LONGEST_LINE
                })
            });
        if is_joined {
            count += 1;
            continue;
        }
        if std::mem::take(&mut count) > 0 {
            joined.push(heap.boxed(Value::string(heap.string(&text[..start])?))?);
        }
        text.clear();
        joined.extend(part.copied());
    }
    Ok(Some(Value::object(heap.items(kind::LIST, &joined)?)))
}
