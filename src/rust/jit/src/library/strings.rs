//! Strings as values.

use native::{Condition, Type, Value};

use super::logic::unless_hopeful;
use crate::lift::{Lift, Lifter, Memory, Val, unsupported};
use crate::r::{ffi, layout};
use crate::types::Element;

/// `==` and `!=`. The order of strings depends on the locale, so that is left to R.
pub fn compare(
    l: &mut Lifter,
    condition: Condition,
    x: Val,
    y: Val,
    one_is_ascii: bool,
) -> Lift<Val> {
    if !matches!(condition, Condition::Eq | Condition::Ne) {
        return unsupported();
    }
    let doubtful = [x, y].into_iter().filter(Val::may_be_na);
    let tests: Vec<_> = doubtful.map(|string| is_na(l, string.value())).collect();
    let any_na = tests.into_iter().reduce(|a, b| l.b.or(a, b));
    let any_na = any_na
        .map(|any_na| unless_hopeful(l, any_na))
        .transpose()?
        .flatten();
    let mut truth = are_equal(l, x.value(), y.value(), one_is_ascii)?;
    if condition == Condition::Ne {
        truth = l.b.not(truth);
    }
    let truth = l.b.convert(Type::I64, truth);
    Ok(l.or_na(Element::Logical, truth, any_na))
}

/// R keeps one object for each string in each encoding, so only a mix of encodings needs R.
pub fn are_equal(l: &mut Lifter, x: Value, y: Value, one_is_ascii: bool) -> Lift<Value> {
    if !one_is_ascii {
        let [first, second] = [x, y].map(|string| l.b.load(Type::I64, Memory::COUNTS, string, 0));
        let (either, differences) = (
            l.b.or(first, second),
            l.b.binary(native::BinaryOp::Xor, first, second),
        );
        let ascii = l.with(either, native::BinaryOp::And, layout::ASCII as i64);
        let marks = l.with(differences, native::BinaryOp::And, layout::ENCODING as i64);
        let (is_ascii, is_alike) = (l.is(ascii, Condition::Ne, 0), l.is(marks, Condition::Eq, 0));
        let is_comparable = l.b.or(is_ascii, is_alike);
        l.guard(is_comparable)?;
    }
    Ok(l.b.compare(Condition::Eq, x, y))
}

pub fn is_na(l: &mut Lifter, string: Value) -> Value {
    l.is(string, Condition::Eq, ffi::R_NaString.word() as i64)
}
