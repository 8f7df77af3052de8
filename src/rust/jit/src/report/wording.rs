//! Code in the words that a report or a profile uses for it.

use gnur::Instr;

use crate::code::Unit;
use crate::r::{Sexp, kind};

/// An instruction in the user's terms.
pub fn describe(unit: &Unit, position: usize) -> String {
    let subject = match unit.at(position) {
        Instr::GetVar { name } | Instr::GetVarMissOk { name } | Instr::DdVal { name } => {
            unit.constant(name)
        }
        Instr::Dollar { name, .. } => return format!("`${}`", unit.constant(name).name()),
        Instr::StartAssign { name } | Instr::StartAssign2 { name } => {
            return format!("the assignment to part of `{}`", unit.constant(name).name());
        }
        instr => instr
            .stored_expression()
            .map_or_else(|| unit.expression_at(position), |id| unit.constant(id)),
    };
    describe_expression(subject)
}

pub fn describe_expression(subject: Sexp) -> String {
    match subject.kind() {
        kind::SYMBOL => format!("`{}`", subject.name()),
        kind::CALL if subject.car().kind() == kind::SYMBOL => {
            let (name, first) = (subject.car().name(), subject.cdr());
            let object = (!first.is_null() && first.car().kind() == kind::SYMBOL)
                .then(|| first.car().name());
            match (&*name, object) {
                ("[", Some(object)) if object != "*tmp*" => format!("`{object}[...]`"),
                ("[[", Some(object)) if object != "*tmp*" => format!("`{object}[[...]]`"),
                ("if" | "for" | "while", _) => format!("`{name}`"),
                ("<-" | "=" | "<<-", _) if !first.is_null() => {
                    format!("the assignment to {}", describe_target(first.car()))
                }
                ("$" | "::" | ":::", Some(object))
                    if object != "*tmp*" && !member(subject).is_empty() =>
                {
                    format!("`{}`", member(subject))
                }
                _ if name.starts_with(|c: char| c.is_alphabetic() || c == '.') => {
                    format!("{name}()")
                }
                _ => format!("`{name}`"),
            }
        }
        kind::CALL => match member(subject.car()) {
            name if name.is_empty() => "a function that the code picks as it runs".into(),
            name => format!("{name}()"),
        },
        _ => "a constant".into(),
    }
}

/// `x$name` or `package::name`, and nothing for other code.
fn member(code: Sexp) -> String {
    let parts = (code.kind() == kind::CALL).then(|| code.cells().map(Sexp::car));
    match parts.into_iter().flatten().collect::<Vec<_>>()[..] {
        _ if code.kind() == kind::SYMBOL => code.name().into(),
        [operator, object, name]
            if [operator, name].map(Sexp::kind) == [kind::SYMBOL; 2]
                && ["$", "@", "::", ":::"].contains(&&*operator.name()) =>
        {
            format!("{}{}{}", member(object), operator.name(), name.name())
        }
        _ => String::new(),
    }
}

fn describe_target(target: Sexp) -> String {
    let inner = |code: &Sexp| {
        (code.kind() == kind::CALL && !code.cdr().is_null()).then(|| code.cdr().car())
    };
    match std::iter::successors(Some(target), inner).last() {
        Some(name) if name == target && name.kind() == kind::SYMBOL => format!("`{}`", name.name()),
        Some(name) if name.kind() == kind::SYMBOL => format!("part of `{}`", name.name()),
        _ => "a variable".into(),
    }
}
