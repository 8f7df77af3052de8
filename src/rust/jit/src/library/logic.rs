//! Comparisons, conditions and logic with three values.

use native::{Condition, Type, Value};

use super::algorithms::require;
use super::classed::unclassed;
use super::elementwise::{Attributes, elementwise};
use super::scalars::common_element;
use super::{Arguments, strings};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{NA_INTEGER, Sexp, ffi};
use crate::types::{Element, Ty};

pub fn compare(l: &mut Lifter, a: &Arguments, condition: Condition) -> Lift<Val> {
    let (x, y) = (a.at(0)?, a.at(1)?);
    // Folding these decides the branches in functions that take options.
    if let (Some(first), Some(second)) = (plain_constant(x), plain_constant(y))
        && first.is_ok() == second.is_ok()
    {
        match condition {
            Condition::Eq => return Ok(l.known_logical(first == second)),
            Condition::Ne => return Ok(l.known_logical(first != second)),
            _ => {}
        }
    }
    let is_ascii = [x, y]
        .iter()
        .any(|operand| operand.constant_string().is_some_and(Sexp::is_ascii));
    elementwise(l, &[x, y], Attributes::Merged, move |l, v| {
        if v.iter()
            .all(|operand| operand.ty.element() == Some(Element::String))
        {
            return strings::compare(l, condition, v[0], v[1], is_ascii);
        }
        if !v.iter().all(|operand| operand.ty.is_number()) {
            return unsupported();
        }
        let (truth, is_na) = if common_element(v) == Some(Element::Integer) {
            let (x, y) = (l.hoped_known(v[0])?, l.hoped_known(v[1])?);
            (
                l.b.compare(condition, x.value(), y.value()),
                l.any_na(&[x, y]),
            )
        } else {
            let (x, y) = (l.as_double(v[0])?, l.as_double(v[1])?);
            let is_na = l.b.compare(Condition::Unordered, x, y);
            (l.b.compare(condition, x, y), unless_hopeful(l, is_na)?)
        };
        let truth = l.b.convert(Type::I64, truth);
        Ok(l.or_na(Element::Logical, truth, is_na))
    })
}

/// What a constant scalar without a name is, if it is equal only to what has the same form here.
fn plain_constant(value: Val) -> Option<Result<f64, Sexp>> {
    let string = value
        .constant_string()
        .filter(|&string| string.is_ascii() && string != ffi::R_NaString);
    value
        .name()
        .is_none()
        .then(|| value.constant_number().map(Ok).or(string.map(Err)))?
}

/// Guards against NA, unless NAs have turned up here; then it gives the test back.
pub fn unless_hopeful(l: &mut Lifter, is_na: Value) -> Lift<Option<Value>> {
    if l.is_speculative() {
        l.guard_not(is_na).map(|()| None)
    } else {
        Ok(Some(is_na))
    }
}

/// A numeric scalar as a logical.
pub fn as_logical(l: &mut Lifter, value: Val) -> Lift<Val> {
    let (truth, is_na) = match value.ty.element() {
        _ if !value.ty.is_number() => return unsupported(),
        Some(Element::Logical) => return Ok(value.with_name(None)),
        Some(Element::Integer) => (l.is(value.value(), Condition::Ne, 0), l.any_na(&[value])),
        _ => (
            l.is_double(value.value(), Condition::Ne, 0.0),
            Some(l.is_nan(value.value())),
        ),
    };
    let truth = l.b.convert(Type::I64, truth);
    Ok(l.or_na(Element::Logical, truth, is_na))
}

/// The test of an `if` or a `while`.
pub fn condition(l: &mut Lifter, value: Val) -> Lift<Value> {
    if let Some(number) = value.constant_number() {
        return Ok(l.b.bool(number != 0.0));
    }
    // R takes no notice of a class here, but that a factor is no number.
    require(
        value
            .ty
            .class()
            .is_none_or(|class| !class.inherits(b"factor")),
    )?;
    let value = unclassed(l, value, None)?;
    let scalar = l.as_scalar(value)?;
    let logical = as_logical(l, scalar)?;
    let known = l.known(logical)?.value();
    Ok(match l.b.as_int(known) {
        Some(truth) => l.b.bool(truth != 0),
        None => l.is(known, Condition::Ne, 0),
    })
}

/// One side of `&&` or `||`.
pub fn operand(l: &mut Lifter, value: Val) -> Lift<Val> {
    let scalar = l.as_scalar(value)?;
    let logical = as_logical(l, scalar)?;
    l.hoped_known(logical)
}

/// The value of `&&`, or of `||`, whose left side did not decide it.
pub fn undecided(l: &mut Lifter, is_and: bool, left: Val, right: Val) -> Val {
    if !left.may_be_na() {
        return right;
    }
    let is_neutral = l.is(right.value(), Condition::Eq, is_and.into());
    Val::scalar(
        Element::Logical,
        l.b.select(is_neutral, left.value(), right.value()),
        true,
    )
}

/// `&`, or `|`.
pub fn connect(l: &mut Lifter, a: &Arguments, is_and: bool) -> Lift<Val> {
    elementwise(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, move |l, v| {
        let (x, y) = (operand(l, v[0])?, operand(l, v[1])?);
        if !x.may_be_na() && !y.may_be_na() {
            let result = if is_and {
                l.b.and(x.value(), y.value())
            } else {
                l.b.or(x.value(), y.value())
            };
            return Ok(Val::scalar(Element::Logical, result, false));
        }
        let is_decided = l.is(x.value(), Condition::Eq, (!is_and).into());
        let rest = undecided(l, is_and, x, y);
        Ok(Val::scalar(
            Element::Logical,
            l.b.select(is_decided, x.value(), rest.value()),
            true,
        ))
    })
}

pub fn not(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    elementwise(l, &[a.at(0)?], Attributes::First, |l, v| {
        let x = operand(l, v[0])?;
        let (is_false, is_na) = (l.is(x.value(), Condition::Eq, 0), l.any_na(&[x]));
        let opposite = l.logical(is_false).value();
        Ok(l.or_na(Element::Logical, opposite, is_na))
    })
}

pub fn xor(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    elementwise(l, &[a.at(0)?, a.at(1)?], Attributes::Merged, |l, v| {
        let (x, y) = (operand(l, v[0])?, operand(l, v[1])?);
        let (differs, is_na) = (
            l.b.binary(native::BinaryOp::Xor, x.value(), y.value()),
            l.any_na(&[x, y]),
        );
        Ok(l.or_na(Element::Logical, differs, is_na))
    })
}

/// `isTRUE()`, or `isFALSE()`.
pub fn is_exactly(l: &mut Lifter, a: &Arguments, truth: bool) -> Lift<Val> {
    let x = a.at(0)?;
    let result = match x.ty {
        Ty::Scalar {
            element: Element::Logical,
            ..
        } => l.is(x.value(), Condition::Eq, truth.into()),
        Ty::Number => {
            let is_logical = l.is(x.parts()[1], Condition::Eq, Ty::LOGICAL.tag() as i64);
            let is_same = l.is_double(x.value(), Condition::Eq, f64::from(u8::from(truth)));
            l.b.and(is_logical, is_same)
        }
        Ty::Null | Ty::Scalar { .. } => return Ok(l.known_logical(false)),
        _ => return unsupported(),
    };
    Ok(l.logical(result))
}

/// With a single test, only the branch that is taken is worked out.
pub fn ifelse(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (Some(test), Some(yes), Some(no)) =
        (a.index_of("test"), a.index_of("yes"), a.index_of("no"))
    else {
        return unsupported();
    };
    let test = l.argument(test)?;
    if !test.ty.is_numeric() {
        return unsupported();
    }
    if !test.ty.is_scalar() {
        return super::choices::ifelse(l, test, [yes, no]);
    }
    l.attempt(|l| {
        let logical = as_logical(l, test)?;
        let logical = l.hoped_known(logical)?;
        let branch = |index| {
            move |l: &mut Lifter| {
                let value = l.argument(index)?;
                l.remember_argument(index, None);
                l.set_visible(true);
                if value.ty.is_scalar() && value.ty.element() != Some(Element::Raw) {
                    Ok(value.with_name(None))
                } else {
                    unsupported()
                }
            }
        };
        let mut choose = |l: &mut Lifter| {
            let is_true = l.is(logical.value(), Condition::Ne, 0);
            l.fork(is_true, &mut branch(yes), &mut branch(no))
        };
        let result = match l.any_na(&[logical]) {
            Some(is_na) => l.fork(
                is_na,
                &mut |l| {
                    Ok(Val::scalar(
                        Element::Logical,
                        l.int(NA_INTEGER.into()),
                        true,
                    ))
                },
                &mut choose,
            )?,
            None => choose(l)?,
        };
        if test.name().is_some() && result.ty.element().is_none() {
            return unsupported();
        }
        Ok(if test.name().is_some() {
            result.with_name(test.name())
        } else {
            result
        })
    })
}
