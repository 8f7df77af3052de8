//! The variable that makes some code slow: one that has a class, or a long vector. Nothing here calls R.

use super::source::{self, arguments, head, is_operator};
use crate::r::{self, Content, Sexp, ffi, kind, layout};

/// Work on a shorter vector takes about as long as a call does.
const LONG: usize = 500;
const DEEPEST: usize = 12;

/// A variable, or a part such as `x$name`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Operand {
    pub text: String,
    /// Empty if it has none.
    pub class: String,
    /// To one significant digit, and zero if it is short or has a class.
    pub length: usize,
}

/// Gives a variable's value, if it has one already.
pub type Variables<'a> = &'a dyn Fn(Sexp) -> Option<Sexp>;

pub fn value_in(environment: Sexp, name: Sexp) -> Option<Sexp> {
    match r::find(name, environment)?.0.content() {
        Content::Value(value) => Some(value),
        _ => None,
    }
}

/// The operand that has a class, among those of a call or in the target of an assignment.
pub fn with_class(code: Sexp, variables: Variables) -> Option<Operand> {
    let classed = |code: Sexp| {
        Some(Operand {
            class: class_of(value_of(code, variables)?)?,
            text: source::text(code),
            length: 0,
        })
    };
    // An element or a sum mostly has the class of what it is from, and a member does not.
    let sources = |code: Sexp, passes_members: bool| {
        std::iter::successors(Some(code), move |&code| match &*head(code) {
            "[" | "(" | "+" | "-" => arguments(code).next(),
            "[[" | "$" | "@" if passes_members => arguments(code).next(),
            _ => None,
        })
    };
    let mut operands = (code.kind() == kind::CALL).then(|| arguments(code))?;
    match &*head(code) {
        "<-" | "=" | "<<-" => sources(operands.next()?, true).skip(1).find_map(classed),
        "[" | "[[" | "$" | "@" => sources(operands.next()?, false).find_map(classed),
        _ => operands.find_map(classed).or_else(|| {
            let all = arguments(code).flat_map(|operand| sources(operand, false));
            all.filter_map(classed)
                .find(|found| found.class != "data.frame")
        }),
    }
}

/// The longest vector that a call is given, or that an operator anywhere in the code works on.
pub fn longest(code: Sexp, variables: Variables) -> Option<Operand> {
    let mut wholes = Vec::new();
    gather_wholes(code, 0, &mut wholes);
    let measured = wholes.into_iter().filter_map(|code| {
        let value = value_of(code, variables)?;
        let is_plain = value.is_vector() && !value.has(layout::ALTREP);
        is_plain.then(|| (value.length(), code))
    });
    let (length, code) = measured.max_by_key(|found| found.0)?;
    let unit = 10_usize.pow(length.checked_ilog10()?);
    (length >= LONG).then(|| Operand {
        text: source::text(code),
        class: String::new(),
        length: (length + unit / 2) / unit * unit,
    })
}

fn gather_wholes(code: Sexp, depth: usize, wholes: &mut Vec<Sexp>) {
    let name = head(code);
    if code.kind() != kind::CALL || depth > DEEPEST || matches!(&*name, "$" | "@" | "function") {
        return;
    }
    let skipped = match &*name {
        "<-" | "=" | "<<-" | "for" | "length" | "nrow" | "ncol" | "dim" => usize::MAX,
        "[" | "[[" => 1,
        _ if depth == 0 || is_operator(&name) => 0,
        _ => usize::MAX,
    };
    wholes.extend(arguments(code).skip(skipped));
    arguments(code).for_each(|inner| gather_wholes(inner, depth + 1, wholes));
}

/// The value of a variable, or of a member of one.
pub fn value_of(code: Sexp, variables: Variables) -> Option<Sexp> {
    if code.kind() == kind::SYMBOL {
        return (code != ffi::R_MissingArg).then(|| variables(code))?;
    }
    let operator = Some(head(code)).filter(|name| name == "$" || name == "@")?;
    let mut parts = arguments(code);
    let whole = value_of(parts.next()?, variables)?;
    let name = parts.next().filter(|name| name.kind() == kind::SYMBOL)?;
    match whole.kind() {
        _ if operator == "@" => Some(whole.attribute(name)),
        kind::ENVIRONMENT => match whole.binding(name)?.content() {
            Content::Value(value) => Some(value),
            _ => None,
        },
        kind::LIST if !whole.has(layout::ALTREP) => {
            let mut names = strings(whole.names()).iter();
            let index = names.position(|&other| other == name.print_name())?;
            whole.items().get(index).copied()
        }
        _ => None,
    }
}

pub fn class_of(value: Sexp) -> Option<String> {
    let first = strings(value.attribute(ffi::R_ClassSymbol)).first()?;
    Some(String::from_utf8_lossy(first.bytes()).into())
}

fn strings<'a>(vector: Sexp) -> &'a [Sexp] {
    match vector.kind() == kind::STRING && !vector.has(layout::ALTREP) {
        true => vector.items(),
        false => &[],
    }
}
