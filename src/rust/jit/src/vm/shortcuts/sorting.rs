//! `order()` and `sort()`.

use std::cmp::Ordering;

use rir::Bracket;
use smallvec::SmallVec;

use super::column::{Class, set_class};
use super::generics::Generics;
use super::positions::Positions;
use super::vectors::{integers, plain};
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Sexp, ffi, kind};
use crate::vm::primitives::writing::ascii;
use crate::vm::primitives::{Primitive, View};
use crate::vm::subscripts::part_of;
use crate::vm::value::Value;

/// R's radix sort overtakes a comparison sort at about this length.
const LONGEST: usize = 400;

static RANKING: Generics = Generics::new(&[(
    "xtfrm is.numeric as.integer as.double as.numeric as.vector",
    "factor ordered Date POSIXct POSIXt default",
)]);
static RANKING_COUNTS: Generics =
    Generics::new(&[("xtfrm is.numeric as.vector length dim [", "table default")]);

/// The order of keys that have no missing element. Ties stay as they are, whichever the direction.
pub fn ordering(keys: &[View], is_decreasing: bool) -> Try<Positions> {
    let length = keys.first().or_decline()?.length;
    let is_known = |key: &View| match key.kind {
        _ if key.length != length => false,
        kind::STRING => (0..length).all(|at| ascii(key.item(at)).is_ok()),
        _ => key.is_numeric() && !key.has_missing(),
    };
    (length > 0 && keys.iter().all(is_known)).or_decline()?;
    if keys.iter().any(|key| key.kind == kind::STRING) {
        // Only R's own routine knows the locale's order.
        let flags = [true, is_decreasing].map(Value::logical);
        let operands: SmallVec<[_; 4]> = flags
            .into_iter()
            .chain(keys.iter().map(|key| key.value))
            .collect();
        let order = plain(Primitive::run_internal(words().order, &operands)?)?;
        return Ok((0..length).map(|at| order.int(at) as u32 - 1).collect());
    }
    let columns = keys
        .iter()
        .map(View::doubles)
        .collect::<Result<SmallVec<[_; 2]>, _>>()?;
    let mut order: Positions = (0..length as u32).collect();
    order.sort_by(|&a, &b| {
        let (a, b) = if is_decreasing { (b, a) } else { (a, b) };
        let mut verdicts = columns
            .iter()
            .filter_map(|key| key[a as usize].partial_cmp(&key[b as usize]));
        verdicts
            .find(|verdict| verdict.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    Ok(order)
}

/// Whether it is what `table()` makes of one vector.
fn is_tally(x: Sexp) -> bool {
    let names = [ffi::R_DimSymbol, ffi::R_DimNamesSymbol, ffi::R_ClassSymbol];
    x.attributes().cells().map(Sexp::tag).eq(names)
        && x.attribute(ffi::R_DimSymbol).length() == 1
        && x.attribute(ffi::R_ClassSymbol).items() == [words().table.print_name()]
        && matches!(x.kind(), kind::INTEGER | kind::DOUBLE)
}

/// What a vector is ordered by.
fn key(call: &mut Call, x: Value) -> Try<View> {
    View::length_of(x)
        .is_some_and(|length| length <= LONGEST)
        .or_decline()?;
    if x.as_object().is_some_and(is_tally) {
        call.rule_out_methods(&RANKING_COUNTS)?;
        return View::of(x).or_decline();
    }
    let column = call.column_and_names(x)?.0;
    if column.class != Class::Plain {
        (column.class != Class::Span).or_decline()?;
        call.rule_out_methods(&RANKING)?;
    }
    Ok(column.view)
}

pub fn order(call: &mut Call) -> Try<Value> {
    (!call.has(1)? && !call.has(3)?).or_decline()?;
    let mut keys = SmallVec::<[View; 2]>::new();
    for (name, value) in call.force_dots()? {
        name.is_null().or_decline()?;
        keys.push(key(call, value)?);
    }
    let order = ordering(&keys, call.foresee(2)?.as_flag().or_decline()?)?;
    integers(order.len(), |at| order[at] as i32 + 1)
}

pub fn sort(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    (!call.has(2)? && call.dots().next().is_none()).or_decline()?;
    let order = ordering(&[key(call, x)?], call.foresee(1)?.as_flag().or_decline()?)?;
    let tally = x.as_object().filter(|&x| is_tally(x));
    if tally.is_none() && (x.has_class() || !x.has_attributes()) {
        return Ok(Value::of(call.column(x)?.select(&order)?));
    }
    let indices = integers(order.len(), |at| order[at] as i32 + 1)?;
    let sorted = part_of(Bracket::Single, x, &[indices])?.or_decline()?;
    if let Some(tally) = tally.filter(|_| order.len() > 1) {
        set_class(sorted.sexp(), tally.attribute(ffi::R_ClassSymbol))?;
    }
    Ok(sorted)
}
