//! Code, and what keeps it from machine code, in the words that a report or a profile uses.

use gnur::Instr;

use super::source::{self, arguments, head};
use crate::code::Unit;
use crate::r::{Sexp, kind};

/// The reason for code that machine code covers, and would run no faster.
pub const TOO_SHORT: &str = "it is too short to gain from machine code by itself";
/// What follows the code in a reason, where machine code does not cover it.
pub const UNCOVERED: &str = "has no machine code";

/// An instruction in the user's terms.
pub fn describe(unit: &Unit, position: usize) -> String {
    describe_expression(subject(unit, position))
}

/// The same with its line, if that is known.
pub fn mention(unit: &Unit, position: usize) -> String {
    let line = unit.line_at(position);
    let place = line.map_or_else(String::new, |line| format!(" on line {line}"));
    describe(unit, position) + &place
}

/// The code that an instruction carries out. For a getter or a setter, that is the whole assignment.
pub fn subject(unit: &Unit, position: usize) -> Sexp {
    let code = match unit.at(position) {
        Instr::GetVar { name } | Instr::GetVarMissOk { name } | Instr::DdVal { name } => {
            unit.constant(name)
        }
        instr => instr
            .stored_expression()
            .map_or_else(|| unit.expression_at(position), |id| unit.constant(id)),
    };
    let is_open = |&at: &usize| {
        matches!(
            unit.at(at),
            Instr::StartAssign { .. } | Instr::StartAssign2 { .. }
        ) && unit.end_of(at).is_some_and(|end| end > position)
    };
    let opening = is_accessor(code).then(|| (0..=position).rev().find(is_open));
    opening.flatten().map_or(code, |at| unit.expression_at(at))
}

/// Whether this is a getter or a setter in an assignment. They have `*tmp*` in place of the variable.
pub fn is_accessor(code: Sexp) -> bool {
    let object = (code.kind() == kind::CALL).then(|| arguments(code).next());
    object
        .flatten()
        .is_some_and(|object| object.kind() == kind::SYMBOL && object.name() == "*tmp*")
}

pub fn describe_expression(code: Sexp) -> String {
    match code.kind() {
        kind::SYMBOL => return format!("`{}`", code.name()),
        kind::CALL => {}
        _ => return "a constant".into(),
    }
    let name = head(code);
    match (&*name, arguments(code).next()) {
        ("if", Some(condition)) => format!("`if ({})`", source::text(condition)),
        ("for" | "while" | "repeat", _) => format!("the `{name}` loop"),
        ("<-" | "=" | "<<-", Some(target)) => {
            format!("the assignment to `{}`", source::text(target))
        }
        ("function" | "{" | "%>%" | "%do%" | "%dopar%", _) => format!("`{name}`"),
        _ if is_accessor(code) => format!("`{name}`"),
        _ if matches!(&*name, "[" | "[[" | "(") || source::is_operator(&name) => {
            format!("`{}`", source::text(code))
        }
        _ if name.starts_with(|c: char| c.is_alphabetic() || c == '.') => format!("{name}()"),
        ("", _) if head(code.car()) == "function" => "an anonymous function".into(),
        ("", _) if code.car().kind() == kind::CALL => format!("{}()", source::text(code.car())),
        ("", _) => "a function that the code picks as it runs".into(),
        _ => format!("`{name}`"),
    }
}
