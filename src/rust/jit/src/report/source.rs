//! Short code as the user wrote it. Nothing here calls R.

use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};

/// Longer text has its inner calls left out.
const LONGEST: usize = 40;
const DEEPEST: usize = 4;

const BINARY: [&str; 17] = [
    "+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!=", "&", "|", "&&", "||", "~", "<-", "<<-",
];
const TIGHT: [&str; 6] = ["$", "@", "::", ":::", ":", "^"];

pub fn text(code: Sexp) -> String {
    let mut texts = (2..=DEEPEST).rev().map(|depth| text_to(code, depth));
    texts
        .find(|text| text.chars().count() <= LONGEST)
        .unwrap_or_else(|| text_to(code, 1))
}

/// The name of the function that a call calls, or nothing.
pub fn head(code: Sexp) -> std::borrow::Cow<'static, str> {
    match code.kind() == kind::CALL && code.car().kind() == kind::SYMBOL {
        true => code.car().name(),
        false => "".into(),
    }
}

pub fn arguments(call: Sexp) -> impl Iterator<Item = Sexp> {
    call.cdr().cells().map(Sexp::car)
}

/// Whether a function of this name is written between its operands, or before its only one.
pub fn is_operator(name: &str) -> bool {
    BINARY.contains(&name) || TIGHT.contains(&name) || name == "!" || name.starts_with('%')
}

fn text_to(code: Sexp, depth: usize) -> String {
    let name = head(code);
    let is_member = matches!(&*name, "$" | "@" | "::" | ":::");
    if code.kind() != kind::CALL {
        return leaf(code).unwrap_or("...".into());
    }
    if depth == 0 {
        return "...".into();
    }
    let inner = if is_member { depth } else { depth - 1 };
    let tagged = |cell: Sexp| match cell.tag().kind() {
        kind::SYMBOL => format!("{} = {}", cell.tag().name(), text_to(cell.car(), inner)),
        _ => text_to(cell.car(), inner),
    };
    let parts: Vec<_> = code.cdr().cells().map(tagged).collect();
    match (&*name, &parts[..]) {
        ("(", [only]) => format!("({only})"),
        ("[", [object, rest @ ..]) => format!("{object}[{}]", rest.join(", ")),
        ("[[", [object, rest @ ..]) => format!("{object}[[{}]]", rest.join(", ")),
        (_, [a, b]) if TIGHT.contains(&&*name) => format!("{a}{name}{b}"),
        (_, [a, b]) if is_operator(&name) => format!("{a} {name} {b}"),
        (_, [only]) if is_operator(&name) => format!("{name}{only}"),
        ("if" | "function" | "{" | "for" | "while" | "repeat", _) => "...".into(),
        _ if inner == 0 && !parts.is_empty() => format!("{}(...)", text_to(code.car(), 1)),
        _ => format!("{}({})", text_to(code.car(), inner), parts.join(", ")),
    }
}

fn leaf(code: Sexp) -> Option<String> {
    let is_single = code.is_vector() && !code.has(layout::ALTREP) && code.length() == 1;
    Some(match code.kind() {
        kind::SYMBOL if code == ffi::R_MissingArg => String::new(),
        kind::SYMBOL => code.name().into(),
        kind::NULL => "NULL".into(),
        _ if !is_single => return None,
        kind::LOGICAL | kind::INTEGER if code.element::<i32>(0) == NA_INTEGER => "NA".into(),
        kind::LOGICAL => ["FALSE", "TRUE"][usize::from(code.element::<i32>(0) != 0)].into(),
        kind::INTEGER => format!("{}L", code.element::<i32>(0)),
        kind::DOUBLE => Some(code.element::<f64>(0))
            .filter(|number| number.is_finite())
            .map(|number| number.to_string())
            .filter(|digits| digits.len() <= 10)?,
        kind::STRING => Some(code.items()[0].bytes())
            .filter(|bytes| bytes.len() <= 16)
            .map(|bytes| format!("{:?}", String::from_utf8_lossy(bytes)))?,
        _ => return None,
    })
}
