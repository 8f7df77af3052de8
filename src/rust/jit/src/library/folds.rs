//! `Reduce()`, from the left.

use native::{BinaryOp, Condition, Value};

use super::Arguments;
use super::algorithms::require;
use super::apply::{flag, function, guard_not_empty, item, sequence};
use super::own::OwnFunction;
use super::subassign::stored_as;
use crate::lift::{Collection, Lift, Lifter, Mapping, Val};
use crate::r::Sexp;
use crate::types::Ty;

/// The elements that are folded into a first value.
#[derive(Clone, Copy)]
struct Fold {
    first: Val,
    x: Val,
    /// 1 if the first value is the first element.
    skipped: i64,
    count: Value,
    accumulates: bool,
}

pub fn reduce(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = sequence(l, a.index_of("x"))?;
    let (source, function) = function(l, a, "f")?;
    let accumulates = flag(l, a, "accumulate", false)?;
    let (length, skipped) = (
        l.length(&x).expect("it is a sequence"),
        i64::from(a.index_of("init").is_none()),
    );
    let (count, zero) = (l.with(length, BinaryOp::Sub, skipped), l.int(0));
    guard_not_empty(l, count)?;
    let first = match a.index_of("init") {
        Some(index) => l.argument(index)?,
        None => item(l, x, zero)?,
    };
    let fold = Fold {
        first,
        x,
        skipped,
        count,
        accumulates,
    };
    match function.ty {
        Ty::Function(_) => with_closure(l, source, function, fold),
        _ => {
            let own = OwnFunction::new(l, function, &[])?;
            with_own(l, &own, fold)
        }
    }
}

impl Fold {
    fn element(self, l: &mut Lifter, index: Value) -> Lift<Val> {
        let index = l.with(index, BinaryOp::Add, self.skipped);
        item(l, self.x, index)
    }
}

fn with_closure(l: &mut Lifter, source: usize, function: Val, fold: Fold) -> Lift<Val> {
    let (first, zero) = (fold.first, l.int(0));
    require(!fold.accumulates || first.ty.is_plain_number())?;
    let latest = |l: &mut Lifter, results: Val| match l.element(&results, zero) {
        object if object.ty == Ty::Other => l.narrow_object_as(4, object.value(), first.sample),
        scalar => Ok(scalar),
    };
    let before = |l: &mut Lifter, index, results: Val| match fold.accumulates {
        false => latest(l, results),
        // Such a draft only serves to find the type of the results.
        true if results.ty.element() != first.ty.element() => Ok(first),
        true => {
            let (is_later, place) = (
                l.is(index, Condition::Gt, 0),
                l.with(index, BinaryOp::Sub, 1),
            );
            let first = l.coerce(first, first.ty.loosened())?;
            l.choose_value(is_later, false, first, |l| Ok(l.element(&results, place)))
        }
    };
    let results = l.map(&Mapping {
        function,
        source,
        count: fold.count,
        names: vec![Sexp::null(); 2],
        elements: &|l, index, results| {
            Ok(vec![before(l, index, results)?, fold.element(l, index)?])
        },
        extras: Vec::new(),
        collection: if fold.accumulates {
            Collection::Simplest
        } else {
            Collection::Latest(first)
        },
    })?;
    if fold.accumulates {
        require(results.ty.element() == first.ty.element())?;
        return OwnFunction::primitive("c")?.call(l, &[first, results]);
    }
    let value = latest(l, results)?;
    l.root(&value);
    Ok(value)
}

/// For numbers, where each result has the type of the first. If a call cannot go on, R makes them all again.
fn with_own(l: &mut Lifter, own: &OwnFunction, fold: Fold) -> Lift<Val> {
    require(fold.first.ty.is_plain_number() && fold.x.ty.is_numeric())?;
    let (zero, one) = (l.int(0), l.int(1));
    let operands = [fold.first, fold.element(l, zero)?];
    let second = own.call(l, &operands)?;
    require(second.ty.is_plain_number())?;
    let ty = second.ty.loosened();
    let element = ty
        .element()
        .max(fold.first.ty.element())
        .expect("they are numbers");
    let length = l.with(fold.count, BinaryOp::Add, 1);
    let results = fold
        .accumulates
        .then(|| l.allocate(element, length))
        .transpose()?;
    let latest = l.b.variable(l.b.type_of(second.value()));
    let note = |l: &mut Lifter, index, value: Val| {
        let stored = stored_as(l, value, element)?;
        results.inspect(|results| l.set_element(results, index, stored));
        Lift::Ok(())
    };
    note(l, zero, fold.first)?;
    note(l, one, second)?;
    l.b.set(latest, second.value());
    super::own::repeat_after_first(l, fold.count, |l, index| {
        let operands = [Val::new(ty, &[l.b.get(latest)]), fold.element(l, index)?];
        let (next, place) = (own.call(l, &operands)?, l.with(index, BinaryOp::Add, 1));
        require(next.ty.loosened() == ty)?;
        l.b.set(latest, next.value());
        note(l, place, next)
    })?;
    l.set_visible(true);
    Ok(results.unwrap_or_else(|| Val::new(ty, &[l.b.get(latest)])))
}
