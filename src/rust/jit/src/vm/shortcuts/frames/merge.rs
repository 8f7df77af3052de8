//! `merge()`, which keeps the rows that match, and perhaps the others of the first data frame.

use bulk::sets::ABSENT;
use smallvec::SmallVec;

use super::{DataFrame, LABELLING, MEASURING, WIDEST, row_names};
use crate::r::{Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::sets::{compared, places};
use crate::vm::primitives::text::pasted;
use crate::vm::primitives::writing::{ascii, string};
use crate::vm::primitives::{Primitive, View};
use crate::vm::shortcuts::column::{Class, Column, gather};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::positions::{
    Positions, Rows, are_distinct, are_distinct_strings, positions,
};
use crate::vm::shortcuts::sorting::ordering;
use crate::vm::shortcuts::vectors::{days, integers, plain};
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

/// R polls for interrupts while it pairs more rows than this.
const MOST_ROWS: usize = 1 << 16;

static MERGING: Generics = Generics::new(&[
    ("as.data.frame cbind rbind names<- [[<-", "data.frame"),
    ("unique duplicated anyDuplicated is.na<-", PLAIN),
    (
        "as.character xtfrm is.na<-",
        "factor ordered Date POSIXct POSIXt",
    ),
]);

/// A data frame, and the columns by which it is matched.
struct Side {
    data: DataFrame,
    keys: Positions,
}

impl Side {
    /// The parameter names its keys, or else `by` does, or else the other side has them too.
    fn of(call: &mut Call, data: DataFrame, parameter: usize, common: &[Sexp]) -> Try<Self> {
        let names = match (call.has(parameter)?, call.has(2)?) {
            (true, _) => call.foresee(parameter)?,
            (_, true) => call.foresee(2)?,
            _ => Value::object(world().heap.items(kind::STRING, common)?),
        };
        let is_usual =
            |&name: &Sexp| ascii(name).is_ok_and(|name| !matches!(name, b"" | b"row.names"));
        (plain(names)?.kind == kind::STRING
            && data.names.iter().all(is_usual)
            && are_distinct(data.names))
        .or_decline()?;
        let keys = positions(names, data.columns.len(), data.names)?;
        (are_distinct(&keys)
            && keys.len() < data.columns.len()
            && data.columns.len() <= WIDEST / 2)
            .or_decline()?;
        (1..=MOST_ROWS)
            .contains(&data.rows.count)
            .then_some(Self { data, keys })
            .or_decline()
    }

    fn key_columns(&self, call: &mut Call) -> Try<SmallVec<[Column; 2]>> {
        self.keys
            .iter()
            .map(|&index| self.data.column(call, index as usize))
            .collect()
    }

    fn others(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.data.columns.len()).filter(|&index| !self.keys.contains(&(index as u32)))
    }

    fn has_other(&self, name: Sexp) -> bool {
        self.others().any(|index| self.data.names[index] == name)
    }
}

/// The one vector that R compares for some columns.
fn key_of(call: &mut Call, columns: &[Column]) -> Try<View> {
    let view = |column: &Column| {
        let view = match column.class {
            Class::Date if columns.len() == 1 => days(call, column.view.value)?,
            _ => compared(column.view.value)?,
        };
        (matches!(view.kind, kind::INTEGER | kind::DOUBLE | kind::STRING) && !view.has_missing())
            .then_some(view)
            .or_decline()
    };
    match &columns
        .iter()
        .map(view)
        .collect::<Try<SmallVec<[_; 2]>>>()?[..]
    {
        &[only] => Ok(only),
        views => {
            let options = [
                Value::string(string(b"\r")?),
                Value::null(),
                Value::logical(false),
            ];
            plain(pasted(views.iter().map(|view| view.value), options)?)
        }
    }
}

/// The rows of each side that match, and then any of the first that are alone, in R's order.
fn pair(a: View, b: View, keeps_all: bool) -> Try<[Positions; 3]> {
    let found = places(a, b)?;
    let shared: Positions = (0..a.length as u32)
        .filter(|&at| found[at as usize] != ABSENT)
        .collect();
    let shared = plain(Value::object(gather(a, &shared)?))?;
    let (of_a, of_b, mut counts) = (
        places(a, shared)?,
        places(b, shared)?,
        vec![0; shared.length],
    );
    of_b.iter()
        .filter(|&&at| at != ABSENT)
        .for_each(|&at| counts[at as usize] += 1);
    let count: usize = of_a.iter().filter_map(|&at| counts.get(at as usize)).sum();
    (1..=MOST_ROWS).contains(&count).or_decline()?;
    let codes = |places: Positions| integers(places.len(), |at| places[at].wrapping_add(1) as i32);
    let given = [
        codes(of_a)?,
        codes(of_b)?,
        Value::logical(keeps_all),
        Value::logical(false),
    ];
    let pairs = Primitive::run_internal(words().merge, &given)?
        .sexp()
        .items();
    Ok([0, 1, 2].map(|at| {
        pairs[at]
            .slice::<i32>()
            .iter()
            .map(|&row| row as u32 - 1)
            .collect()
    }))
}

/// `merge.data.frame()`.
pub fn merge(call: &mut Call) -> Try<Value> {
    call.takes_only(2, &[2, 3, 4, 6])?;
    let (x, y) = (
        DataFrame::of(call.foresee(0)?)?,
        DataFrame::of(call.foresee(1)?)?,
    );
    let common: Vec<_> = x
        .names
        .iter()
        .copied()
        .filter(|name| y.names.contains(name))
        .collect();
    let (x, y) = (
        Side::of(call, x, 3, &common)?,
        Side::of(call, y, 4, &common)?,
    );
    let keeps_all = call.has(6)? && call.foresee(6)?.as_flag().or_decline()?;
    [&MEASURING, &LABELLING, &MERGING]
        .into_iter()
        .try_for_each(|generics| call.rule_out_methods(generics))?;
    let (keys, others) = (x.key_columns(call)?, y.key_columns(call)?);
    let sort = |x: &Column| {
        (
            x.class == Class::Date,
            x.class.is_factor() || x.view.kind == kind::STRING,
        )
    };
    keys.iter()
        .map(sort)
        .eq(others.iter().map(sort))
        .or_decline()?;
    let key = key_of(call, &keys)?;
    let [mut left, right, alone] = pair(key, key_of(call, &others)?, keeps_all)?;
    left.extend_from_slice(&alone);
    let sorted_by = |view| plain(Value::object(gather(view, &left)?));
    let order = match alone.is_empty() {
        true => ordering(&[sorted_by(key)?], false)?,
        false => ordering(
            &keys
                .iter()
                .map(|key| sorted_by(key.view))
                .collect::<Try<Vec<_>>>()?,
            false,
        )?,
    };
    let left = Rows::from(
        order
            .iter()
            .map(|&at| left[at as usize])
            .collect::<Positions>(),
    );
    let right = Rows {
        positions: order
            .iter()
            .map(|&at| right.get(at as usize).copied().unwrap_or(0))
            .collect(),
        gaps: (0..order.len() as u32)
            .filter(|&at| order[at as usize] as usize >= right.len())
            .collect(),
    };
    let sources = (x
        .keys
        .iter()
        .map(|&index| index as usize)
        .chain(x.others())
        .map(|index| (&x, index, &left, ".x")))
    .chain(y.others().map(|index| (&y, index, &right, ".y")));
    let (heap, width) = (&world().heap, sources.clone().count());
    let (list, names) = (
        heap.vector(kind::LIST, width)?,
        heap.vector(kind::STRING, width)?,
    );
    for (at, (side, index, rows, suffix)) in sources.enumerate() {
        let (_scope, name) = (Scope::new(), side.data.names[index]);
        let column = side.data.column(call, index)?;
        // R assigns NA to the gaps, which would change a column of any other kind.
        (rows.gaps.is_empty()
            || column.class == Class::Plain && column.view.kind != kind::LIST
            || column.class.is_factor()
            || column.view.kind == kind::DOUBLE && column.class != Class::Span)
            .or_decline()?;
        fill_item(list, at, column.select_rows(rows)?);
        let is_shared = x.has_other(name) && y.has_other(name);
        fill_item(
            names,
            at,
            if is_shared {
                heap.string(&[name.bytes(), suffix.as_bytes()].concat())?
            } else {
                name
            },
        );
    }
    are_distinct_strings(names.items()).or_decline()?;
    heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
    heap.append_attribute(
        list,
        ffi::R_RowNamesSymbol,
        row_names::automatic(order.len())?,
    )?;
    x.data.finish(list)
}
