//! The commonest statistics of each group of a vector's elements.

use smallvec::SmallVec;

use super::cells::scatter;
use super::column::{Class, Column, gather, set_missing};
use super::generics::{Generics, PLAIN};
use super::groups::Groups;
use super::positions::{Positions, are_distinct};
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try, is_original};
use crate::r::{NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::heap::Scope;
use crate::vm::lookup::value_of;
use crate::vm::primitives::combining::join;
use crate::vm::primitives::writing::ascii;
use crate::vm::primitives::{Operands, Primitive, View, summaries, with_strings};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::world;

static AVERAGING: Generics = Generics::new(&[("mean", PLAIN)]);
static SPLITTING: Generics = Generics::new(&[("split split<- levels", PLAIN)]);

/// A function that is applied to each group, with its further arguments.
pub struct Statistic {
    /// `None` for `mean()`.
    primitive: Option<&'static Primitive>,
    skips_missing: bool,
}

/// The rows of each combination of levels that has any. The first factor changes fastest.
pub struct Partition {
    rows: Positions,
    /// For each combination, its place among all that are possible and the end of its rows.
    cells: Vec<(usize, usize)>,
}

impl Statistic {
    /// The further arguments are those in `...`.
    pub fn of(call: &mut Call, function: Value) -> Try<Self> {
        let mut dots = call.dots();
        let option = dots.next().map(|(name, argument)| {
            (name == world().symbols.na_rm && dots.next().is_none()).or_decline()?;
            call.foresee_argument(argument)?.as_flag().or_decline()
        });
        let option = option.transpose()?;
        Self::with_option(call, function, option)
    }

    /// The option is any `na.rm`.
    fn with_option(call: &mut Call, function: Value, option: Option<bool>) -> Try<Self> {
        let mean = words().mean;
        let primitive = function
            .as_object()
            .and_then(|function| world().primitives.of(function));
        match primitive.map(|primitive| primitive.name.print_name().bytes()) {
            _ if function
                .as_object()
                .is_none_or(|function| function.has(layout::TRACE)) =>
            {
                false
            }
            Some(b"sum" | b"min" | b"max") => true,
            Some(name) => name == b"length" && option.is_none(),
            None => {
                function == value_of(mean)
                    && is_original(mean)
                    && call.rule_out_methods(&AVERAGING).is_ok()
            }
        }
        .or_decline()?;
        call.rule_out_methods(&SPLITTING)?;
        Ok(Self {
            primitive,
            skips_missing: option == Some(true),
        })
    }

    fn is_called(&self, name: &[u8]) -> bool {
        self.primitive
            .is_some_and(|primitive| primitive.name.print_name().bytes() == name)
    }

    /// A new vector, with an element for each group.
    pub fn by(&self, x: Column, groups: &Partition) -> Try<Sexp> {
        let is_counted = self.is_called(b"length");
        (x.class == Class::Plain
            && (x.view.is_numeric() || is_counted && x.view.kind == kind::STRING))
            .or_decline()?;
        let results = groups.members().map(|rows| {
            let _scope = Scope::new();
            let part = View::of(Value::object(gather(x.view, rows)?)).or_decline()?;
            let part = [if self.skips_missing {
                summaries::without_missing(part)?
            } else {
                part
            }
            .value];
            let result = match self.primitive {
                Some(primitive) => primitive.foresee(&Operands::of(&part))?.or_decline()?,
                None => summaries::mean(&part)?,
            };
            result.is_unboxed_number().then_some(result).or_decline()
        });
        join(results.collect::<Try<Vec<_>>>()?.into_iter())
    }
}

impl Partition {
    /// It leaves out the rows where any factor is NA, and declines if that is all of them.
    pub fn of(factors: &[Groups], length: usize) -> Try<Self> {
        let (mut places, mut stride) = (vec![0usize; length], 1usize);
        for factor in factors {
            let next = stride
                .checked_mul(factor.levels.length())
                .filter(|&next| next < usize::MAX / 2);
            (factor.codes.length() == length && next.is_some()).or_decline()?;
            for (place, &code) in places.iter_mut().zip(factor.codes.slice::<i32>()) {
                *place = if code == NA_INTEGER {
                    usize::MAX
                } else {
                    place.saturating_add((code as usize - 1) * stride)
                };
            }
            stride = next.or_decline()?;
        }
        let mut rows: Positions = (0..length as u32)
            .filter(|&row| places[row as usize] != usize::MAX)
            .collect();
        match stride <= length {
            true => rows = by_counting(&rows, &places, stride),
            false => rows.sort_by_key(|&row| places[row as usize]),
        }
        let runs = rows.chunk_by(|&a, &b| places[a as usize] == places[b as usize]);
        let cells = runs.scan(0, |end, run| {
            *end += run.len();
            Some((places[run[0] as usize], *end))
        });
        let cells: Vec<_> = cells.collect();
        (!factors.is_empty() && !cells.is_empty())
            .then_some(Self { rows, cells })
            .or_decline()
    }

    pub fn members(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.cells.iter().map(|cell| cell.1));
        starts
            .zip(&self.cells)
            .map(|(start, cell)| &self.rows[start..cell.1])
    }
}

/// Sorts rows by their places, which are below `end`.
fn by_counting(rows: &[u32], places: &[usize], end: usize) -> Positions {
    let mut starts = vec![0; end + 1];
    rows.iter()
        .for_each(|&row| starts[places[row as usize] + 1] += 1);
    (1..end).for_each(|place| starts[place] += starts[place - 1]);
    let mut sorted = Positions::from_slice(rows);
    for &row in rows {
        let next = &mut starts[places[row as usize]];
        sorted[*next] = row;
        *next += 1;
    }
    sorted
}

pub fn tapply(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 3 + call.dots().count() && call.has(2)?).or_decline()?;
    let (heap, function) = (&world().heap, call.force(2)?);
    let statistic = Statistic::of(call, function)?;
    // Some versions of R force it in a call of `inherits()`.
    let index = call.foresee(1)?;
    let (keys, titles): (SmallVec<[_; 2]>, _) = match index.of_kind(kind::LIST) {
        Some(list) => {
            (has_only_names(index) && list.items().len() <= 8).or_decline()?;
            (
                list.items()
                    .iter()
                    .map(|&item| Value::object(item))
                    .collect(),
                list.names(),
            )
        }
        None => (smallvec::smallvec![index], Sexp::null()),
    };
    let column = |call: &mut Call, x| {
        let x = call.without_times(with_strings(x)?)?;
        Try::Ok(call.column_and_names(x)?.0)
    };
    let keys = keys.into_iter().map(|key| column(call, key));
    let keys = keys.collect::<Try<SmallVec<[_; 2]>>>()?;
    let x = call.foresee(0)?;
    let x = column(call, x)?;
    let factors = keys.into_iter().map(|key| Groups::of(call, key));
    let factors = factors.collect::<Try<SmallVec<[_; 2]>>>()?;
    let groups = Partition::of(&factors, x.view.length)?;
    let (levels, extents): (Vec<_>, Vec<_>) = factors
        .iter()
        .map(|factor| (factor.levels, factor.levels.length() as i32))
        .unzip();
    let size = Some(extents.iter().map(|&extent| extent as usize).product())
        .filter(|&size| size <= 1 << 20)
        .or_decline()?;
    let results = statistic.by(x, &groups)?;
    let array = heap.vector(results.kind(), size)?;
    (0..size).for_each(|at| set_missing(array, at));
    let places: Positions = groups.cells.iter().map(|cell| cell.0 as u32).collect();
    scatter(
        array,
        &places,
        View::of(Value::object(results)).or_decline()?,
    );
    let labels = heap.items(kind::LIST, &levels)?;
    if !titles.is_null() {
        heap.append_attribute(labels, ffi::R_NamesSymbol, titles)?;
    }
    heap.append_shape(array, &extents, labels)?;
    Ok(Value::object(array))
}

/// `ave()`. Some versions of R call the function for empty groups too, and `max()` would warn.
pub fn ave(call: &mut Call) -> Try<Value> {
    let x = plain(call.foresee(0)?)?;
    let function = if call.has(2)? {
        call.foresee(2)?
    } else {
        value_of(words().mean)
    };
    let (statistic, mut factors) = (
        Statistic::with_option(call, function, None)?,
        SmallVec::<[_; 2]>::new(),
    );
    for (name, argument) in call.dots().take(8) {
        let key = call.foresee_argument(argument)?;
        let key = call.column(with_strings(key)?)?;
        let factor = Groups::of(call, key)?;
        // Levels that are joined by dots could come out alike.
        let is_usual = |&level: &Sexp| ascii(level).is_ok_and(|level| !level.contains(&b'.'));
        (name.is_null()
            && factor.levels.items().iter().all(is_usual)
            && are_distinct(factor.levels.items()))
        .or_decline()?;
        factors.push(factor);
    }
    let (groups, x) = (Partition::of(&factors, x.length)?, call.column(x.value)?);
    let size: usize = factors
        .iter()
        .map(|factor| factor.levels.length())
        .product();
    let may_warn = statistic.is_called(b"min") || statistic.is_called(b"max");
    (call.dots().count() == factors.len() && groups.rows.len() == x.view.length).or_decline()?;
    (x.view.is_numeric() && size <= 1 << 20 && !(may_warn && groups.cells.len() < size))
        .or_decline()?;
    let results = View::of(Value::object(statistic.by(x, &groups)?)).or_decline()?;
    let vector = world()
        .heap
        .vector(results.kind.max(x.view.kind), x.view.length)?;
    for (group, rows) in groups.members().enumerate() {
        scatter(vector, rows, View::of(results.element(group)).or_decline()?);
    }
    Ok(Value::of(vector))
}

/// `mean.default()`.
pub fn mean(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let x = call.without_times(x)?;
    (!x.has_class() && !call.has(1)?).or_decline()?;
    let x = View::of(x).filter(|x| x.is_numeric()).or_decline()?;
    let skips_missing = call.foresee(2)?.as_flag().or_decline()?;
    summaries::mean(&[if skips_missing {
        summaries::without_missing(x)?
    } else {
        x
    }
    .value])
}
