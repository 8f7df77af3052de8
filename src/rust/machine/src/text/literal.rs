//! Constants as text: R's literals for `push`, and C's for typed instructions.

use diagnostic::{Error, Result};

use super::Notation;
use super::lexer::{Kind, Token};
use super::quotes::{quote, unquote};
use crate::ops::r::{NA_INTEGER, NA_REAL};
use crate::{Constant, ConstantId, Scalar};

/// The value of one of R's literals; `None` if the token does not start like one.
pub fn read_literal(token: Token, notation: &dyn Notation) -> Result<Option<Constant>> {
    if token.kind == Kind::String {
        return Ok(Some(Constant::String(Some(unquote(token)?.into()))));
    }
    let digits = token.text.strip_prefix(['-', '+']).unwrap_or(token.text);
    let sign = if token.text.starts_with('-') {
        -1.0
    } else {
        1.0
    };
    Ok(Some(match (token.text, digits) {
        ("NULL", _) => Constant::Null,
        ("TRUE", _) => Constant::Logical(1),
        ("FALSE", _) => Constant::Logical(0),
        ("NA", _) => Constant::Logical(NA_INTEGER),
        ("NA_integer_", _) => Constant::Integer(NA_INTEGER),
        ("NA_real_", _) => Constant::Double(NA_REAL),
        ("NA_character_", _) => Constant::String(None),
        (_, "NaN") => Constant::Double(f64::NAN),
        (_, "Inf") => Constant::Double(sign * f64::INFINITY),
        _ if !starts_like_number(digits) => return Ok(None),
        _ => {
            let integer = digits.strip_suffix('L');
            if !is_number(integer.unwrap_or(digits)) {
                return Err(
                    Error::syntax(format!("{} is not a number", token.quoted())).at(token.span)
                );
            }
            let number = sign * notation.read_number(integer.unwrap_or(digits));
            match integer {
                None => Constant::Double(number),
                Some(_) if number.fract() == 0.0 && number.abs() <= i32::MAX.into() => {
                    Constant::Integer(number as i32)
                }
                Some(_) => {
                    return Err(Error::syntax(format!(
                        "{} does not fit an integer",
                        token.quoted()
                    ))
                    .at(token.span));
                }
            }
        }
    }))
}

/// Whether `text` is one of R's complex literals, which only R can hold.
pub fn is_complex(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    text == "NA_complex_" || digits.strip_suffix('i').is_some_and(is_number)
}

/// `1` is an int, `1L` a long, `1.0` a double and `1.0f` a float.
pub fn read_typed(token: Token) -> Result<Scalar> {
    let text = token.text;
    let is_whole = text
        .trim_start_matches('-')
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    let scalar = match token.kind {
        Kind::String => Some(Scalar::String(unquote(token)?.into())),
        _ if is_whole => text.parse().ok().map(Scalar::Int),
        _ => (text.parse().ok().map(Scalar::Bool))
            .or_else(|| text.parse().ok().map(Scalar::Double))
            .or_else(|| text.strip_suffix('L')?.parse().ok().map(Scalar::Long))
            .or_else(|| text.strip_suffix('f')?.parse().ok().map(Scalar::Float)),
    };
    scalar.ok_or_else(|| token.is_not("a typed constant, such as 1, 1L, 1.0, 1.0f, true or \"a\""))
}

/// Text that reads back as the same constant.
pub fn write_literal(constant: &Constant, notation: &dyn Notation) -> Result<String> {
    Ok(match constant {
        Constant::Null => "NULL".into(),
        Constant::Logical(NA_INTEGER) => "NA".into(),
        Constant::Logical(0) => "FALSE".into(),
        Constant::Logical(_) => "TRUE".into(),
        Constant::Integer(NA_INTEGER) => "NA_integer_".into(),
        Constant::Integer(number) => format!("{number}L"),
        Constant::Double(number) => write_double(*number, notation),
        Constant::String(None) => "NA_character_".into(),
        Constant::String(Some(text)) | Constant::Typed(Scalar::String(text)) => quote(text, '"'),
        Constant::Foreign(index) => format!("{{{}}}", notation.write_value(ConstantId(*index))?),
        Constant::Typed(Scalar::Bool(truth)) => truth.to_string(),
        Constant::Typed(Scalar::Int(number)) => number.to_string(),
        Constant::Typed(Scalar::Long(number)) => format!("{number}L"),
        Constant::Typed(Scalar::Float(number)) => format!("{number:?}f"),
        Constant::Typed(Scalar::Double(number)) => format!("{number:?}"),
    })
}

fn write_double(number: f64, notation: &dyn Notation) -> String {
    if number.is_nan() {
        return if number.to_bits() as u32 == NA_REAL.to_bits() as u32 {
            "NA_real_"
        } else {
            "NaN"
        }
        .into();
    }
    let (sign, size) = (
        if number.is_sign_negative() { "-" } else { "" },
        number.abs(),
    );
    if size.is_infinite() {
        return format!("{sign}Inf");
    }
    let shortest = format!("{size:?}");
    let shortest = shortest.strip_suffix(".0").unwrap_or(&shortest);
    if notation.read_number(shortest) == size {
        return format!("{sign}{shortest}");
    }
    let longer = format!("{size:.19e}");
    if notation.read_number(&longer) == size {
        return format!("{sign}{longer}");
    }
    let (exponent, fraction) = (
        (size.to_bits() >> 52) as i32,
        size.to_bits() & ((1 << 52) - 1),
    );
    format!(
        "{sign}0x{}.{fraction:013x}p{}",
        exponent.min(1),
        exponent.max(1) - 1023
    )
}

pub fn starts_like_number(text: &str) -> bool {
    text.strip_prefix('.')
        .unwrap_or(text)
        .starts_with(|c: char| c.is_ascii_digit())
}

/// Whether R would read all of `text` as a decimal or hexadecimal number.
fn is_number(text: &str) -> bool {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let (body, radix, markers) =
        hexadecimal.map_or((text, 10, ['e', 'E']), |body| (body, 16, ['p', 'P']));
    let (mantissa, exponent) = body.split_once(markers).unwrap_or((body, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
    whole.len() + fraction.len() > 0
        && whole
            .chars()
            .chain(fraction.chars())
            .all(|c| c.is_digit(radix))
        && !exponent.is_empty()
        && exponent.bytes().all(|byte| byte.is_ascii_digit())
}
