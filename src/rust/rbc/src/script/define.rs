//! R's values as macros.

use std::fmt::Write;

use diagnostic::{Error, Result, Source};

use super::describe::{describe, is_coded};
use super::numbers::number;
use crate::r::{Sexp, SexpType, ffi};

/// A `#define` for each element of a named list.
pub fn source(values: Sexp) -> Result<Option<Source>> {
    let (names, mut text) = (values.attribute(ffi::R_NamesSymbol), String::new());
    for (index, value) in values.items().enumerate() {
        let name = names.string_at(index)?.unwrap_or_default();
        let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && name.starts_with(|c: char| !c.is_numeric());
        if !is_name {
            let number = index + 1;
            return Err(Error::wrong_type(format!(
                "element {number} of `define` needs a name that C allows"
            )));
        }
        let Some(literal) = literal(value)? else {
            let found = describe(value);
            return Err(Error::wrong_type(format!(
                "`define${name}` must be one number, string, TRUE or FALSE, but is {found}"
            )));
        };
        _ = writeln!(text, "#define {name} {literal}");
    }
    Ok((!text.is_empty()).then(|| Source::new(Some("`define`".into()), text)))
}

fn literal(value: Sexp) -> Result<Option<String>> {
    if value.length() != 1 || is_coded(value) {
        return Ok(None);
    }
    Ok(match value.kind() {
        SexpType::STRSXP => value.string_at(0)?.map(|text| quoted(&text)),
        SexpType::LGLSXP => number::<bool>(value)?.map(|truth| truth.to_string()),
        _ if let Some(whole) = number::<i64>(value)? => Some(whole.to_string()),
        _ => number::<f64>(value)?.map(|real| match real {
            f64::INFINITY => "HUGE_VAL".into(),
            f64::NEG_INFINITY => "-HUGE_VAL".into(),
            _ if real.is_nan() => "((double)NAN)".into(),
            _ => format!("{real:?}"),
        }),
    })
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\0'..' ' => _ = write!(quoted, "\\{:03o}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}
