//! Making factors, and counting and splitting by them.

use bulk::sets::{self, ABSENT};
use smallvec::SmallVec;

use super::column::{Class, Column, gather, set_class, strings};
use super::generics::Generics;
use super::positions::{Positions, are_distinct_strings};
use super::sorting::ordering;
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{NA_INTEGER, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::sets::{keys, keys_of_up_to, labels_of, places};
use crate::vm::primitives::writing::{Text, append, append_number, prints_plainly, written};
use crate::vm::primitives::{View, with_strings};
use crate::vm::value::Value;
use crate::vm::world;

/// `table()` is left more cells than this.
const MOST_CELLS: usize = 1 << 20;
/// Grouping more elements would keep Ctrl-C waiting.
const MOST_GROUPED: usize = 1 << 21;

static GROUPING: Generics = Generics::new(&[
    (
        "unique anyDuplicated",
        "logical character integer double numeric default",
    ),
    ("as.list", "call default"),
    ("length levels", "factor"),
    ("as.integer as.character", "factor ordered default"),
]);
static REGROUPING: Generics =
    Generics::new(&[("unique xtfrm as.vector", "factor ordered default")]);

/// Each element's level from 1, or NA, and the levels.
pub struct Groups {
    pub codes: Sexp,
    pub levels: Sexp,
}

/// What `as.character()` gives, where that is distinct strings.
fn as_levels(values: View) -> Try<Sexp> {
    (!values.has_missing() && values.length > 0).or_decline()?;
    (values.kind != kind::DOUBLE || prints_plainly()).or_decline()?;
    let levels = world().heap.boxed(match values.kind {
        kind::STRING => values.value,
        _ => written(values.length, |at, text| append(text, values, at))?,
    })?;
    are_distinct_strings(levels.items())
        .then_some(levels)
        .or_decline()
}

/// A new vector of the codes for positions from 0.
fn codes_of(places: impl ExactSizeIterator<Item = u32>) -> Try<Sexp> {
    let codes = world().heap.vector(kind::INTEGER, places.len())?;
    for (code, place) in codes.slice_mut().iter_mut().zip(places) {
        *code = if place == ABSENT {
            NA_INTEGER
        } else {
            place as i32 + 1
        };
    }
    Ok(codes)
}

impl Groups {
    /// Those of a factor, or those that `factor()` finds.
    pub fn of(call: &mut Call, x: Column) -> Try<Self> {
        call.rule_out_methods(&GROUPING)?;
        if !x.class.is_factor() {
            return Self::found_in(x);
        }
        let levels = x.detail.length() as i32;
        let is_stray = move |code: i32| (code != NA_INTEGER) & ((code < 1) | (code > levels));
        (x.view.has_memory() && !bulk::any(x.view.elements().or_decline()?, is_stray))
            .or_decline()?;
        Ok(Self {
            codes: x.view.value.sexp(),
            levels: x.detail,
        })
    }

    /// Those that `factor()` finds.
    fn occurring(call: &mut Call, x: Column) -> Try<Self> {
        call.rule_out_methods(&GROUPING)?;
        if x.class.is_factor() {
            call.rule_out_methods(&REGROUPING)?;
            (!x.detail.items().contains(&ffi::R_NaString)).or_decline()?;
        }
        Self::found_in(x)
    }

    /// The values that occur, in their order.
    fn found_in(x: Column) -> Try<Self> {
        (x.class == Class::Plain || x.class.is_factor()).or_decline()?;
        let (view, (codes, firsts)) = (x.view, sets::groups(&keys_of_up_to(x.view, MOST_GROUPED)?));
        // NaN would be a level.
        let is_left_out = |at: &u32| match view.kind {
            kind::DOUBLE => {
                view.double(*at as usize).is_nan()
                    && view.double(*at as usize).to_bits() as u32 == 1954
            }
            _ => view.is_missing(*at as usize),
        };
        let present: Positions = firsts
            .iter()
            .copied()
            .filter(|at| !is_left_out(at))
            .collect();
        let values = plain(Value::object(gather(view, &present)?))?;
        let order = ordering(&[values], false)?;
        let mut ranks: Positions = smallvec::smallvec![ABSENT; firsts.len()];
        for (rank, &at) in (0..).zip(&order) {
            ranks[codes[present[at as usize] as usize] as usize] = rank;
        }
        let sorted = match x.class {
            Class::Plain => gather(values, &order)?,
            _ => labels_of(Value::object(x.dress(gather(values, &order)?)?))?,
        };
        Ok(Self {
            levels: as_levels(plain(Value::object(sorted))?)?,
            codes: codes_of(codes.iter().map(|&code| ranks[code as usize]))?,
        })
    }

    /// R compares the text of numbers, which for these is to compare the numbers.
    fn among(x: Column, given: View) -> Try<Self> {
        let x = match x.class {
            Class::Plain => x.view,
            _ => plain(Value::object(labels_of(x.view.value)?))?,
        };
        let is_exact = |at| x.int(at) == NA_INTEGER || x.int(at).abs() < 100_000;
        match x.kind {
            kind::DOUBLE => {
                (0..x.length).all(|at| x.double(at).fract() == 0.0 && x.double(at).abs() < 1e5)
            }
            kind::INTEGER => (0..x.length).all(is_exact),
            _ => true,
        }
        .or_decline()?;
        ((x.kind == kind::LOGICAL) == (given.kind == kind::LOGICAL)
            && (x.kind != kind::DOUBLE || prints_plainly()))
        .or_decline()?;
        Ok(Self {
            levels: as_levels(given)?,
            codes: codes_of(places(x, given)?.into_iter())?,
        })
    }

    /// The level of each element that has one, from 0.
    fn members(&self) -> impl Iterator<Item = (usize, usize)> {
        let codes = self.codes.slice::<i32>().iter().enumerate();
        codes
            .filter(|(_, code)| **code != NA_INTEGER)
            .map(|(at, &code)| (at, code as usize - 1))
    }

    pub fn into_factor(self, is_ordered: bool) -> Try<Value> {
        let words = words();
        world()
            .heap
            .append_attribute(self.codes, words.levels, self.levels)?;
        let classes = match is_ordered {
            true => strings([words.ordered, words.factor])?,
            false => strings([words.factor])?,
        };
        set_class(self.codes, classes)?;
        Ok(Value::object(self.codes))
    }
}

pub fn factor(call: &mut Call) -> Try<Value> {
    (call.has(0)? && !call.has(3)? && !call.has(5)?).or_decline()?;
    let (has_levels, has_labels) = (call.has(1)?, call.has(2)?);
    let x = with_strings(call.force(0)?)?;
    let (x, names) = call.column_and_names(x)?;
    call.rule_out_methods(&GROUPING)?;
    if x.class != Class::Plain {
        x.class.is_factor().or_decline()?;
        call.rule_out_methods(&REGROUPING)?;
    }
    let is_ordered = match call.has(4)? {
        true => call.foresee(4)?.as_flag().or_decline()?,
        false => x.class == Class::Ordered,
    };
    let mut groups = match has_levels {
        true => Groups::among(x, plain(with_strings(call.force(1)?)?)?)?,
        false => Groups::found_in(x)?,
    };
    if has_labels {
        let labels = plain(with_strings(call.force(2)?)?)?;
        (labels.length == groups.levels.length()).or_decline()?;
        groups.levels = as_levels(labels)?;
    }
    if !names.is_null() {
        (x.view.length > 0).or_decline()?;
        world()
            .heap
            .append_attribute(groups.codes, ffi::R_NamesSymbol, names)?;
    }
    groups.into_factor(is_ordered)
}

/// `as.factor()`, for plain integers. It leaves any others to `factor()`.
pub fn as_factor(call: &mut Call) -> Try<Value> {
    let x = call.force_in(words().is_factor, 0)?;
    (x.kind() == kind::INTEGER && !x.has_attributes()).or_decline()?;
    let x = call.column(x)?;
    Groups::of(call, x)?.into_factor(false)
}

/// `droplevels.factor()`.
pub fn drop_levels(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?;
    let x = call.column(x)?;
    (call.frame.arguments.count == 1 && x.class.is_factor()).or_decline()?;
    Groups::occurring(call, x)?.into_factor(x.class == Class::Ordered)
}

/// `unique.default()`.
pub fn unique(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let x = call.column(with_strings(x)?)?;
    // R has its own way with a sequence.
    let is_ordinary = x.view.value.as_object().is_some_and(Sexp::is_plain_vector);
    (call.frame.arguments.count == 1 && is_ordinary && x.class != Class::Span).or_decline()?;
    if x.class.is_factor() {
        (are_distinct_strings(x.detail.items()) && x.detail.length() < 100_000).or_decline()?;
        Groups::of(call, x)?;
    }
    Ok(Value::of(x.select(&sets::distinct(&keys(x.view)?))?))
}

/// Appends an end of an interval, where three digits show all of it.
fn append_break(text: &mut Text, number: f64) -> Try<()> {
    if number.is_infinite() {
        text.extend_from_slice(if number > 0.0 { b"Inf" } else { b"-Inf" });
        return Ok(());
    }
    let start = text.len();
    (number.abs() < 1000.0).or_decline()?;
    append_number(text, number)?;
    let digits = text[start..].iter().filter(|byte| byte.is_ascii_digit());
    (digits.skip_while(|&&digit| digit == b'0').count() <= 3).or_decline()
}

/// `cut.default()`, at breaks that are given in order.
pub fn cut(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let x = call.column_and_names(x)?.0;
    (x.class == Class::Plain
        && matches!(x.view.kind, kind::INTEGER | kind::DOUBLE)
        && !call.has(5)?)
    .or_decline()?;
    let breaks = Some(plain(call.force(1)?)?)
        .filter(|breaks| breaks.is_numeric() && breaks.length > 1)
        .or_decline()?;
    let breaks = breaks.doubles()?;
    breaks.is_sorted_by(|a, b| a < b).or_decline()?;
    call.rule_out_methods(&GROUPING)?;
    let (labels, last) = (with_strings(call.force(2)?)?, breaks.len() - 2);
    let mut flag = |parameter| call.foresee(parameter)?.as_flag().or_decline();
    let (has_end, is_right, is_ordered) = (flag(3)?, flag(4)?, flag(6)?);
    let bin = |at| {
        let number = x.view.double(at);
        match breaks.partition_point(|&end| {
            if is_right {
                end < number
            } else {
                end <= number
            }
        }) {
            passed if (1..breaks.len()).contains(&passed) => passed as u32 - 1,
            _ if has_end && is_right && number == breaks[0] => 0,
            _ if has_end && !is_right && number == breaks[last + 1] => last as u32,
            _ => ABSENT,
        }
    };
    let codes = codes_of((0..x.view.length).map(bin))?;
    let interval = |at: usize, text: &mut Text| {
        text.push(if is_right && !(has_end && at == 0) {
            b'('
        } else {
            b'['
        });
        append_break(text, breaks[at])?;
        text.push(b',');
        // The infinities are given one width.
        text.extend((breaks[at + 1] == f64::INFINITY && breaks[0].is_infinite()).then_some(b' '));
        append_break(text, breaks[at + 1])?;
        text.push(if is_right || has_end && at == last {
            b']'
        } else {
            b')'
        });
        Ok(())
    };
    let labels = match labels {
        _ if labels.as_flag() == Some(false) => return Ok(Value::of(codes)),
        _ if labels.is_null() && prints_plainly() => written(last + 1, interval)?,
        _ => labels,
    };
    let labels = Some(plain(labels)?)
        .filter(|labels| labels.length == last + 1 && labels.kind != kind::LOGICAL);
    let levels = as_levels(labels.or_decline()?)?;
    Groups { codes, levels }.into_factor(is_ordered)
}

/// `table()` of vectors.
pub fn table(call: &mut Call) -> Try<Value> {
    (call.dots().count() == call.frame.arguments.count).or_decline()?;
    let (heap, values) = (&world().heap, call.force_dots()?);
    let length = View::length_of(values.first().or_decline()?.1).or_decline()?;
    let mut cells: Positions = smallvec::smallvec![0; length];
    let (mut titles, mut labels, mut count) =
        (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new(), 1);
    for ((name, argument), (_, x)) in call.dots().zip(values) {
        let column = call.column_and_names(with_strings(x)?)?.0;
        let groups = Groups::of(call, column)?;
        let code = argument.code.map(Sexp::expression);
        let title = [
            name,
            code.filter(|code| code.kind() != kind::PROMISE)
                .or_decline()?,
        ]
        .into_iter()
        .find(|title| title.kind() == kind::SYMBOL);
        let title = title.map_or(ffi::R_BlankString, Sexp::print_name);
        (title.is_ascii() && !title.bytes().starts_with(b"..") && column.view.length == length)
            .or_decline()?;
        // R leaves out NaN, which among strings is this one.
        let is_left_out = |level: &Sexp| !x.has_class() && level.bytes() == b"NaN";
        let levels = groups.levels.items();
        (!levels.iter().any(is_left_out) && (1..=MOST_CELLS).contains(&(count * levels.len())))
            .or_decline()?;
        for (cell, &code) in cells.iter_mut().zip(groups.codes.slice::<i32>()) {
            *cell = match code {
                NA_INTEGER => ABSENT,
                _ => cell.saturating_add((code as u32 - 1) * count as u32),
            };
        }
        titles.push(title);
        labels.push(groups.levels);
        count *= levels.len();
    }
    let counts = heap.vector(kind::INTEGER, count)?;
    let tally = counts.slice_mut::<i32>();
    tally.fill(0);
    cells
        .iter()
        .filter(|&&cell| cell != ABSENT)
        .for_each(|&cell| tally[cell as usize] += 1);
    let extents: SmallVec<[_; 4]> = labels.iter().map(|levels| levels.length() as i32).collect();
    let labels = heap.items(kind::LIST, &labels)?;
    heap.append_attribute(
        labels,
        ffi::R_NamesSymbol,
        heap.items(kind::STRING, &titles)?,
    )?;
    heap.append_shape(counts, &extents, labels)?;
    set_class(counts, strings([words().table])?)?;
    Ok(Value::object(counts))
}

/// `split.default()`.
pub fn split(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 2 + usize::from(call.has(2)?) && call.has(1)?).or_decline()?;
    let by = with_strings(call.force(1)?)?;
    let x = call.foresee(0)?;
    let (x, names) = call.column_and_names(x)?;
    let drops = call
        .foresee(2)?
        .as_flag()
        .filter(|_| names.attributes().is_null())
        .or_decline()?;
    let names = View::of(Value::object(names)).or_decline()?;
    (View::length_of(by) == Some(x.view.length) && x.view.length <= i32::MAX as usize)
        .or_decline()?;
    let by = call.column(by)?;
    let (heap, groups) = (
        &world().heap,
        if drops {
            Groups::occurring(call, by)?
        } else {
            Groups::of(call, by)?
        },
    );
    let mut members = vec![Positions::new(); groups.levels.length()];
    groups
        .members()
        .for_each(|(at, level)| members[level].push(at as u32));
    (!members.is_empty()).or_decline()?;
    let list = heap.vector(kind::LIST, members.len())?;
    for (level, positions) in members.iter().enumerate() {
        let _scope = Scope::new();
        let part = x.select(positions)?;
        if names.kind != kind::NULL {
            heap.append_attribute(part, ffi::R_NamesSymbol, gather(names, positions)?)?;
        }
        fill_item(list, level, part);
    }
    heap.append_attribute(list, ffi::R_NamesSymbol, groups.levels)?;
    Ok(Value::object(list))
}
