//! `exists()`, `get()`, `get0()` and `assign()` with an environment, which is how R code uses hash tables.

use native::Condition;

use super::attributes::constant_symbol;
use super::{Arguments, subassign, subset};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::run::lists::{self, FOUND};
use crate::types::Ty;

pub fn exists(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (environment, name) = operands(l, a)?;
    let found = search(l, environment, name, a.flag("inherits", true)?)?;
    Ok(l.logical(found))
}

/// Of a variable that is in the environment itself, or that a constant names, as in `get(.Generic)`.
pub fn get(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    if let (1, Ok(name)) = (a.count(), constant_symbol(a.at(0)?))
        && name.is_ordinary_name()
    {
        let (_, value) = l.sealed(|l| l.get_variable(name, false))?;
        l.set_visible(true);
        return Ok(value);
    }
    let (environment, name) = operands(l, a)?;
    a.flag("inherits", true)?;
    let found = search(l, environment, name, false)?;
    l.guard(found)?;
    subset::field(l, environment, name)
}

/// Of a variable that is in the environment itself, or nowhere.
pub fn get0(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (environment, name) = operands(l, a)?;
    let found = search(l, environment, name, false)?;
    let mut otherwise = |l: &mut Lifter| {
        if a.flag("inherits", true)? {
            let is_inherited = search(l, environment, name, true)?;
            l.guard_not(is_inherited)?;
        }
        Ok(a.get("ifnotfound").unwrap_or_else(Val::null))
    };
    l.attempt(|l| {
        l.fork(
            found,
            &mut |l| subset::field(l, environment, name),
            &mut otherwise,
        )
    })
}

pub fn assign(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (environment, name) = operands(l, a)?;
    let value = a.get("value").map_or_else(unsupported, Ok)?;
    if a.flag("inherits", false)? {
        return unsupported();
    }
    subassign::set_field(l, environment, name, value)?;
    l.set_visible(false);
    Ok(value)
}

fn operands(l: &mut Lifter, a: &Arguments) -> Lift<(Val, Val)> {
    match [a.get("envir"), a.get("where"), a.get("pos")]
        .iter()
        .flatten()
        .collect::<Vec<_>>()[..]
    {
        [&environment] if environment.ty == Ty::Environment => {
            Ok((environment, l.as_scalar(a.at(0)?)?))
        }
        _ => unsupported(),
    }
}

fn search(l: &mut Lifter, environment: Val, name: Val, inherits: bool) -> Lift<native::Value> {
    let arguments = [
        environment.value(),
        subset::key(l, name)?.0,
        l.int(inherits.into()),
    ];
    let answer = l.try_call(lists::search_field as _, &[], &arguments)?;
    l.note_reading();
    Ok(l.is(answer, Condition::Eq, FOUND))
}
