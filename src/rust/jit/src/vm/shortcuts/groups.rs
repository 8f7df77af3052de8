//! Making factors of plain vectors, and counting and splitting by them.

use rustc_hash::FxHashMap;

use super::column::{Class, gather, is_canonical, set_class, strings};
use super::frames::append_number;
use super::generics::Generics;
use super::positions::{Positions, are_distinct_strings};
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::{Primitive, View};
use crate::vm::value::Value;
use crate::vm::world;

static GROUPING: Generics = Generics::new(&[
    ("unique", "character integer numeric default"),
    ("as.list", "call default"),
    ("as.integer as.character", "factor ordered default"),
]);

/// Each element's level from 1, or NA, and the levels.
struct Groups {
    codes: Sexp,
    levels: Sexp,
}

impl Groups {
    /// Those of a factor, or those that `factor()` finds in integers or ASCII strings.
    fn of(call: &mut Call, x: Value) -> Try<Self> {
        let (heap, x) = (&world().heap, call.column(x)?);
        call.rule_out_methods(&GROUPING)?;
        if x.class.is_factor() {
            (x.view.has_memory() && (0..x.view.length).all(|at| x.label(at).is_some()))
                .or_decline()?;
            return Ok(Self {
                codes: x.view.value.sexp(),
                levels: x.detail,
            });
        }
        let (view, codes) = (x.view, heap.vector(kind::INTEGER, x.view.length)?);
        let key = |at| match view.kind {
            kind::STRING => Some(view.item(at))
                .filter(|&string| string != ffi::R_NaString)
                .map(Sexp::word),
            _ => Some(view.int(at))
                .filter(|&number| number != NA_INTEGER)
                .map(|number| number as u64),
        };
        (x.class == Class::Plain && matches!(view.kind, kind::INTEGER | kind::STRING))
            .or_decline()?;
        (view.length <= i32::MAX as usize).or_decline()?;
        let (mut seen, mut firsts) = (FxHashMap::default(), Positions::new());
        for (at, code) in codes.slice_mut().iter_mut().enumerate() {
            *code = key(at).map_or(NA_INTEGER, |key| {
                *seen.entry(key).or_insert_with(|| {
                    firsts.push(at as u32);
                    firsts.len() as i32 - 1
                })
            });
        }
        (!firsts.is_empty()).or_decline()?;
        let (order, levels) = sorted(gather(view, &firsts)?)?;
        let mut ranks = vec![0; order.len()];
        order
            .iter()
            .zip(1..)
            .for_each(|(&level, rank)| ranks[level as usize] = rank);
        for code in codes
            .slice_mut::<i32>()
            .iter_mut()
            .filter(|code| **code != NA_INTEGER)
        {
            *code = ranks[*code as usize];
        }
        Ok(Self { codes, levels })
    }

    /// The level of each element that has one, from 0.
    fn members(&self) -> impl Iterator<Item = (usize, usize)> {
        let codes = self.codes.slice::<i32>().iter().enumerate();
        codes
            .filter(|(_, code)| **code != NA_INTEGER)
            .map(|(at, &code)| (at, code as usize - 1))
    }

    fn into_factor(self) -> Try<Value> {
        world()
            .heap
            .append_attribute(self.codes, words().levels, self.levels)?;
        set_class(self.codes, strings([words().factor])?)?;
        Ok(Value::object(self.codes))
    }
}

/// The order of distinct values, and their text in that order.
fn sorted(values: Sexp) -> Try<(Positions, Sexp)> {
    let (heap, view) = (&world().heap, plain(Value::object(values))?);
    if view.kind == kind::STRING {
        values
            .items()
            .iter()
            .all(|string| string.is_ascii())
            .or_decline()?;
        let order = collated(values)?;
        let levels = gather(view, &order)?;
        return Ok((order, levels));
    }
    let mut order: Positions = (0..view.length as u32).collect();
    order.sort_unstable_by_key(|&at| view.int(at as usize));
    let (levels, mut text) = (heap.vector(kind::STRING, order.len())?, Vec::new());
    for (to, &from) in order.iter().enumerate() {
        let (_scope, number) = (Scope::new(), view.int(from as usize));
        text.clear();
        append_number(&mut text, number)?;
        fill_item(levels, to, heap.string(&text)?);
    }
    Ok((order, levels))
}

/// Only R's own routine knows the locale's order. It runs no R code.
fn collated(strings: Sexp) -> Try<Positions> {
    let operands = [
        Value::logical(true),
        Value::logical(false),
        Value::object(strings),
    ];
    let order = plain(Primitive::run_internal(words().order, &operands)?)?;
    Ok((0..order.length)
        .map(|at| order.int(at) as u32 - 1)
        .collect())
}

pub fn factor(call: &mut Call) -> Try<Value> {
    let has_levels = call.has(1)?;
    (call.has(0)? && call.frame.arguments.count == 1 + usize::from(has_levels)).or_decline()?;
    let x = plain(call.force(0)?)?;
    if !has_levels {
        return Groups::of(call, x.value)?.into_factor();
    }
    let heap = &world().heap;
    let levels = plain(call.foresee(1)?)?;
    (x.kind == kind::STRING && levels.kind == kind::STRING).or_decline()?;
    let levels = heap.boxed(levels.value)?;
    are_distinct_strings(levels.items()).or_decline()?;
    let known: FxHashMap<_, i32> = levels.items().iter().copied().zip(1..).collect();
    let codes = heap.vector(kind::INTEGER, x.length)?;
    for (at, code) in codes.slice_mut().iter_mut().enumerate() {
        (is_canonical(x.item(at)) || x.item(at) == ffi::R_NaString).or_decline()?;
        *code = known.get(&x.item(at)).copied().unwrap_or(NA_INTEGER);
    }
    Groups { codes, levels }.into_factor()
}

/// `table()` of one vector.
pub fn table(call: &mut Call) -> Try<Value> {
    let (name, argument) = call
        .dots()
        .next()
        .filter(|_| call.frame.arguments.count == 1)
        .or_decline()?;
    let x = call.force_argument(argument)?;
    let (heap, groups) = (&world().heap, Groups::of(call, x)?);
    let expression = argument
        .code
        .map(Sexp::expression)
        .filter(|code| code.kind() != kind::PROMISE)
        .or_decline()?;
    let title = [name, expression]
        .into_iter()
        .find(|title| title.kind() == kind::SYMBOL);
    let title = title.map_or(ffi::R_BlankString, Sexp::print_name);
    (title.is_ascii() && !title.bytes().starts_with(b"..") && groups.levels.length() > 0)
        .or_decline()?;
    // R leaves out NaN, which among strings is this one.
    let is_left_out = |level: &Sexp| !x.has_class() && level.bytes() == b"NaN";
    (!groups.levels.items().iter().any(is_left_out)).or_decline()?;
    let counts = heap.vector(kind::INTEGER, groups.levels.length())?;
    counts.slice_mut().fill(0i32);
    groups
        .members()
        .for_each(|(_, level)| counts.slice_mut::<i32>()[level] += 1);
    let labels = heap.items(kind::LIST, &[groups.levels])?;
    heap.append_attribute(
        labels,
        ffi::R_NamesSymbol,
        heap.items(kind::STRING, &[title])?,
    )?;
    heap.append_attribute(
        counts,
        ffi::R_DimSymbol,
        heap.boxed(Value::count(counts.length()))?,
    )?;
    heap.append_attribute(counts, ffi::R_DimNamesSymbol, labels)?;
    set_class(counts, strings([words().table])?)?;
    Ok(Value::object(counts))
}

/// `split.default()`.
pub fn split(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 2 && call.has(1)?).or_decline()?;
    let by = call.force(1)?;
    let x = plain(call.foresee(0)?)?;
    (View::length_of(by) == Some(x.length) && x.length <= i32::MAX as usize).or_decline()?;
    let (heap, groups) = (&world().heap, Groups::of(call, by)?);
    let mut members = vec![Positions::new(); groups.levels.length()];
    groups
        .members()
        .for_each(|(at, level)| members[level].push(at as u32));
    (!members.is_empty()).or_decline()?;
    let list = heap.vector(kind::LIST, members.len())?;
    for (level, positions) in members.iter().enumerate() {
        let _scope = Scope::new();
        fill_item(list, level, gather(x, positions)?);
    }
    heap.append_attribute(list, ffi::R_NamesSymbol, groups.levels)?;
    Ok(Value::object(list))
}
