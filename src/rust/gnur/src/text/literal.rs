//! R's literals and names, read and written exactly.

use std::fmt::Write;

use diagnostic::Result;
use machine::ops::r::NA_REAL;

use super::scan;
use crate::{Characters, Heap, Value};

const RESERVED: [&str; 19] = [
    "if",
    "else",
    "repeat",
    "while",
    "function",
    "for",
    "in",
    "next",
    "break",
    "TRUE",
    "FALSE",
    "NULL",
    "Inf",
    "NaN",
    "NA",
    "NA_integer_",
    "NA_real_",
    "NA_character_",
    "NA_complex_",
];

/// The value of `text` if it is one of the commonest literals, which are not worth a trip to R.
pub fn read(heap: &dyn Heap, text: &str) -> Result<Option<Value>> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if digits.starts_with(|first: char| first.is_ascii_digit()) {
        let integer = text
            .strip_suffix('L')
            .and_then(|whole| whole.parse::<i32>().ok());
        return match integer.filter(|&integer| integer != i32::MIN) {
            Some(integer) => heap.integers(&[integer]).map(Some),
            None if text.parse::<f64>().is_ok() => heap.double(heap.number(text)).map(Some),
            None => Ok(None),
        };
    }
    match text {
        "NULL" => Ok(Some(heap.null())),
        "TRUE" | "FALSE" => heap.logical(text == "TRUE").map(Some),
        _ if text.starts_with(['"', '\'']) => scan::unquote(text)
            .map(|text| heap.strings(&[&text]))
            .transpose(),
        _ => Ok(None),
    }
}

/// R code for exactly these bits, and whether it is a single token.
pub fn double(heap: &dyn Heap, value: f64) -> (String, bool) {
    let is_same = |other: f64| other.to_bits() == value.to_bits();
    let text = if value.is_finite() {
        let shortest = match value.abs() {
            0.0 | 1e-4..1e15 => format!("{value}"),
            _ => format!("{value:e}"),
        };
        let longer = std::iter::once_with(|| [format!("{value:.16e}"), hexadecimal(value)]);
        let mut forms = std::iter::once(shortest).chain(longer.flatten());
        forms.find(|text| is_same(heap.number(text)))
    } else {
        let nan = heap.number("NaN");
        let names = [
            (f64::INFINITY, "Inf"),
            (f64::NEG_INFINITY, "-Inf"),
            (NA_REAL, "NA_real_"),
            (nan, "NaN"),
            (-nan, "-NaN"),
        ];
        let found = names.into_iter().find(|&(known, _)| is_same(known));
        found.map(|(_, name)| name.to_owned())
    };
    let Some(text) = text else {
        let bytes = value
            .to_be_bytes()
            .map(|byte| format!("0x{byte:02x}"))
            .join(", ");
        return (
            format!("readBin(as.raw(c({bytes})), \"double\", endian = \"big\")"),
            false,
        );
    };
    let is_token = !text.starts_with('-');
    (text, is_token)
}

/// Right only for a normal number.
fn hexadecimal(value: f64) -> String {
    let bits = value.to_bits();
    let sign = if value < 0.0 { "-" } else { "" };
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1023;
    format!("{sign}0x1.{:013x}p{exponent:+}", bits & ((1 << 52) - 1))
}

pub fn string(characters: &Characters, is_utf8: bool) -> String {
    match characters {
        Characters::Missing => "NA_character_".to_owned(),
        Characters::Bytes(bytes) => quote(bytes.iter().map(|&byte| byte.into()), '"', false, false),
        // R refuses a string with both kinds of escape.
        Characters::Text(text) => quote(text.chars(), '"', !text.is_ascii(), is_utf8),
    }
}

/// A name as R code needs it.
pub fn name(name: &str) -> String {
    let is_syntactic = matches!(
        name.as_bytes(),
        [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'.'] | [b'.', b'.' | b'_' | b'a'..=b'z' | b'A'..=b'Z', ..]
    ) && name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    match is_syntactic && !RESERVED.contains(&name) {
        true => name.to_owned(),
        false => quote(name.chars(), '`', false, true),
    }
}

/// A name as an operand, where `[<-` and its like need no quotes.
pub fn operand_name(text: &str) -> String {
    let is_plain = |found: char| found.is_ascii_graphic() && !"\"'`#;".contains(found);
    let is_bare = text
        .chars()
        .all(|found| is_plain(found) || found.is_alphanumeric())
        && !text.contains("$$")
        && text.matches('%').count().is_multiple_of(2);
    if is_bare { text.to_owned() } else { name(text) }
}

fn quote(
    text: impl Iterator<Item = char>,
    mark: char,
    by_unicode: bool,
    keeps_wide: bool,
) -> String {
    let mut quoted = String::from(mark);
    for found in text {
        let code = u32::from(found);
        let is_readable = keeps_wide && (found.is_alphanumeric() || mark == '`' && code > 0x7f);
        let _ = match found {
            '\n' => write!(quoted, "\\n"),
            '\r' => write!(quoted, "\\r"),
            '\t' => write!(quoted, "\\t"),
            _ if found == mark || found == '\\' => write!(quoted, "\\{found}"),
            _ if found == ' ' || found.is_ascii_graphic() || is_readable => {
                write!(quoted, "{found}")
            }
            _ if !by_unicode => write!(quoted, "\\x{code:02x}"),
            _ if code <= 0xffff => write!(quoted, "\\u{code:04x}"),
            _ => write!(quoted, "\\U{code:08x}"),
        };
    }
    quoted.push(mark);
    quoted
}
