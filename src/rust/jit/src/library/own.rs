//! One of the table's functions as the `FUN` of `sapply()` and its kin.
//!
//! Its calls have no effect, so if one cannot go on, R makes them all again.

use native::{BinaryOp, Value};

use super::Builtin;
use super::algorithms::require;
use crate::frames::{Argument, Source};
use crate::lift::{Collection, Invocation, Lift, Lifter, Val, unsupported};
use crate::r::{self, Sexp};
use crate::run::lists;
use crate::types::{Element, Ty};

pub struct OwnFunction {
    pub builtin: &'static Builtin,
    function: Sexp,
    /// The further arguments that each call gets.
    extras: Vec<Argument<Val>>,
    has_late_trace: bool,
}

impl OwnFunction {
    /// `given` is the function or its name, and `extras` are arguments of the open call.
    pub fn new(l: &mut Lifter, given: Val, extras: &[usize]) -> Lift<Self> {
        let function = l.own_function(given)?;
        // `$` would take `...` for the name of a field.
        let is_simple =
            |row: &&Builtin| row.is_pure() && !row.draws && !row.is_lazy && row.name != "$";
        let Some(builtin) = super::find(function).filter(is_simple) else {
            return unsupported();
        };
        require(!function.has(r::layout::DEBUG | r::layout::TRACE))?;
        let evaluated = l.without_effects(|l| l.arguments(extras, true))?;
        let call = || l.top().call().expect("a call is open");
        let extras = extras.iter().zip(&evaluated).map(|(&at, extra)| Argument {
            name: call().arguments[at].name,
            source: Source::Pushed,
            value: Some(extra.value),
        });
        Ok(Self {
            builtin,
            function,
            extras: extras.collect(),
            has_late_trace: evaluated.iter().any(|extra| extra.leaves_trace),
        })
    }

    pub fn primitive(name: &str) -> Lift<Self> {
        let (builtin, function) = super::primitive(name)?;
        Ok(Self {
            builtin,
            function,
            extras: Vec::new(),
            has_late_trace: false,
        })
    }

    pub fn call(&self, l: &mut Lifter, values: &[Val]) -> Lift<Val> {
        let values = values.iter().copied().map(Argument::pushed);
        let arguments = values.chain(self.extras.iter().cloned()).collect();
        let invocation = Invocation {
            has_late_trace: self.has_late_trace,
            ..Invocation::closed(self.builtin, self.function, arguments)
        };
        super::invoke(l, invocation)
    }
}

/// Collects the results at each index below `count`, which is not zero.
pub fn map(
    l: &mut Lifter,
    count: Value,
    collection: Collection,
    result_at: impl Fn(&mut Lifter, Value) -> Lift<Val>,
) -> Lift<Val> {
    // The first result gives the type of them all.
    let zero = l.int(0);
    let first = result_at(l, zero)?;
    let element = match (collection, first.ty) {
        (Collection::Vector(element), _) => element,
        (Collection::Simplest, Ty::Scalar { element, named, .. }) if !named => element,
        _ => Element::List,
    };
    let is_list = element == Element::List;
    l.root(&first);
    let results = l.allocate(element, count)?;
    let store = |l: &mut Lifter, index, result: Val| {
        if is_list {
            let place = [results.parts()[0], index, l.int(1)];
            return (l.try_call(lists::put_item as _, &[result], &place)).map(drop);
        }
        let may_widen = matches!(collection, Collection::Vector(_));
        let fits = l.collect(results, index, result, may_widen)?;
        require(fits)
    };
    store(l, zero, first)?;
    repeat_after_first(l, count, |l, index| {
        let result = result_at(l, index)?;
        store(l, index, result)
    })?;
    Ok(results)
}

/// Runs `body`, which has no effect, for each index from 1 to below `count`.
pub fn repeat_after_first(
    l: &mut Lifter,
    count: Value,
    body: impl Fn(&mut Lifter, Value) -> Lift<()>,
) -> Lift<()> {
    l.burn(count)?;
    let (is_long, rest) = (l.may_be_long(count)?, l.with(count, BinaryOp::Sub, 1));
    l.repeat(rest, |l, before| {
        if is_long {
            l.poll()?;
        }
        let index = l.with(before, BinaryOp::Add, 1);
        l.keeping_state(|l| body(l, index))
    })?;
    l.saves(5000, 5000);
    Ok(())
}
