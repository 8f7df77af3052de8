//! What an R value is, for the message that says why a script cannot take it.

use super::numbers::Number;
use crate::r::{Element, Sexp, SexpType, ffi};

/// Whether its numbers are codes for something else.
#[inline]
pub fn is_coded(value: Sexp) -> bool {
    value.is_object() && coded_class(value).is_some()
}

#[cold]
fn coded_class(value: Sexp) -> Option<&'static str> {
    ["factor", "integer64"]
        .into_iter()
        .find(|class| value.inherits(class))
}

#[cold]
pub fn describe(value: Sexp) -> String {
    let kind = match value.kind() {
        SexpType::NILSXP => return "NULL".into(),
        SexpType::CLOSXP | SexpType::BUILTINSXP | SexpType::SPECIALSXP => {
            return "a function".into();
        }
        SexpType::ENVSXP => return "an environment".into(),
        SexpType::LGLSXP => "a logical",
        SexpType::INTSXP => "an integer",
        SexpType::REALSXP => "a double",
        SexpType::CPLXSXP => "a complex",
        SexpType::STRSXP => "a character",
        SexpType::RAWSXP => "a raw",
        SexpType::VECSXP => "a list",
        _ => return "another kind of R value".into(),
    };
    if let Some(class) = coded_class(value) {
        return format!("of class `{class}`");
    }
    let dim = value.attribute(ffi::R_DimSymbol);
    match (
        dim.slice::<i32>().unwrap_or_default().unwrap_or_default(),
        value.kind(),
    ) {
        ([rows, columns], _) => format!("{kind} matrix of {rows} by {columns}"),
        ([_, _, _, ..], _) => format!("{kind} array of {} dimensions", dim.length()),
        (_, SexpType::VECSXP) => format!("{kind} of length {}", value.length()),
        (_, SexpType::CPLXSXP | SexpType::RAWSXP) => format!("{kind} vector"),
        _ if value.length() == 1 => describe_element(value, 0),
        _ => format!("{kind} vector of length {}", value.length()),
    }
}

#[cold]
pub fn describe_element(vector: Sexp, index: usize) -> String {
    fn at<T: Element>(vector: Sexp, index: usize) -> Option<T> {
        vector.slice().ok()??.get(index).copied()
    }
    let number = at(vector, index)
        .and_then(f64::from_integer)
        .or(at(vector, index).and_then(f64::from_double));
    match (number, at(vector, index).and_then(bool::from_logical)) {
        (Some(number), _) if number.is_infinite() => {
            format!("{}Inf", if number < 0.0 { "-" } else { "" })
        }
        (Some(number), _) => format!("{number:?}").trim_end_matches(".0").into(),
        (_, Some(truth)) => truth.to_string().to_uppercase(),
        _ if matches!(vector.string_at(index), Ok(Some(_))) => "a string".into(),
        _ => "NA".into(),
    }
}
