//! Choosing between vectors, element by element.

use native::{BinaryOp, Condition, Value};

use super::elementwise::{Attributes, elementwise};
use super::scalars::common_element;
use super::subassign::stored_as;
use super::{Arguments, arithmetic, logic, reductions};
use crate::lift::{Lift, Lifter, Stop, Stream, Val, unsupported};
use crate::types::{Element, Ty};

/// `pmin()` and `pmax()`.
pub fn parallel_extreme(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    let (values, removes_na) = (a.values()?, a.flag("na.rm", false)?);
    if values.len() < 2 {
        return unsupported();
    }
    elementwise(l, &values, Attributes::Leading, move |l, v| {
        if common_element(v) != Some(Element::Double) {
            return if removes_na {
                unsupported()
            } else {
                arithmetic::extreme(l, v, op)
            };
        }
        let mut best = l.as_double(v[0])?;
        for &next in &v[1..] {
            let next = l.as_double(next)?;
            let (chosen, takes_next) = (
                l.b.binary(op, next, best),
                l.is_nan(if removes_na { best } else { next }),
            );
            best = l.b.select(takes_next, next, chosen);
        }
        Ok(Val::double(best))
    })
}

/// `ifelse()` with a vector as its test. R works out only the branches that some element picks, which
/// matters if one has an effect.
pub fn ifelse(l: &mut Lifter, test: Val, branches: [usize; 2]) -> Lift<Val> {
    let fused = l.attempt(|l| {
        let [yes, no] =
            l.ahead_of_need(|l| Ok([l.argument(branches[0])?, l.argument(branches[1])?]))?;
        blend(l, test, yes, no)
    });
    match fused {
        Err(Stop::NeedsFrame(_)) => l.attempt(|l| in_turn(l, test, branches)),
        other => other,
    }
}

fn in_turn(l: &mut Lifter, test: Val, branches: [usize; 2]) -> Lift<Val> {
    let stream = Stream::stored(test);
    let (picks_yes, picks_no) = (
        picks(l, &stream, [true, false])?,
        picks(l, &stream, [false, true])?,
    );
    let picks_either = l.b.or(picks_yes, picks_no);
    l.guard(picks_either)?;
    let finish = |l: &mut Lifter, yes, no| {
        let result = blend(l, test, yes, no)?;
        branches
            .into_iter()
            .for_each(|branch| l.remember_argument(branch, None));
        Ok(result)
    };
    let mut from_yes = |l: &mut Lifter| {
        let yes = l.argument(branches[0])?;
        let mut from_both =
            |l: &mut Lifter| l.argument(branches[1]).and_then(|no| finish(l, yes, no));
        l.fork(picks_no, &mut from_both, &mut |l| finish(l, yes, yes))
    };
    l.fork(picks_yes, &mut from_yes, &mut |l| {
        l.argument(branches[1]).and_then(|no| finish(l, no, no))
    })
}

/// Whether any element of the test picks one of the branches that are `wanted`.
fn picks(l: &mut Lifter, test: &Stream, wanted: [bool; 2]) -> Lift<Value> {
    reductions::search(l, test, |l, truth| {
        let truth = logic::as_logical(l, truth)?.value();
        Ok(match wanted {
            [true, true] => l.is(truth, Condition::Ge, 0),
            [is_yes, _] => l.is(truth, Condition::Eq, is_yes.into()),
        })
    })
}

/// The result has the widest type among the branches that are picked.
fn blend(l: &mut Lifter, test: Val, yes: Val, no: Val) -> Lift<Val> {
    l.set_visible(true);
    let is_na = |value: Val| value.ty == Ty::LOGICAL && value.is_constant;
    let element = match (yes.ty.element(), no.ty.element()) {
        (Some(a), Some(b)) if a.is_numeric() && b.is_numeric() => a.max(b),
        (Some(Element::Double), _) | (_, Some(Element::Double))
            if yes.ty.is_numeric() && no.ty.is_numeric() =>
        {
            Element::Double
        }
        (Some(Element::String), other) if other == Some(Element::String) || is_na(no) => {
            Element::String
        }
        (_, Some(Element::String)) if is_na(yes) => Element::String,
        _ => return unsupported(),
    };
    let is_widest = [yes, no].map(|branch| branch.ty.element() == Some(element));
    if element != Element::Logical && (is_widest != [true; 2] || !l.is_speculative()) {
        let stream = l.stream_cells(test);
        let picks_widest = picks(l, &stream, is_widest)?;
        l.guard(picks_widest)?;
    }
    elementwise(l, &[test, yes, no], Attributes::Leading, move |l, v| {
        let truth = logic::operand(l, v[0])?;
        let (yes, no) = (stored_as(l, v[1], element)?, stored_as(l, v[2], element)?);
        let is_true = l.is(truth.value(), Condition::Ne, 0);
        let mut chosen = l.b.select(is_true, yes, no);
        if let Some(is_na) = l.any_na(&[truth]) {
            let na = super::slices::missing_value(l, element);
            chosen = l.b.select(is_na, na.value(), chosen);
        }
        Ok(Val::scalar(element, chosen, v.iter().any(Val::may_be_na)))
    })
}
