//! `aggregate()`, for the statistics that `totals` knows and groups that have no NA.

use smallvec::SmallVec;

use super::construct::{is_option, is_syntactic};
use super::{DataFrame, LABELLING, MEASURING, WIDEST, row_names};
use crate::r::{self, Setting, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::lookup::value_of;
use crate::vm::primitives::with_strings;
use crate::vm::shortcuts::column::{Class, Column, set_class, strings};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::groups::Groups;
use crate::vm::shortcuts::positions::{Positions, are_distinct, are_distinct_strings, position_of};
use crate::vm::shortcuts::totals::{Partition, Statistic};
use crate::vm::shortcuts::vectors::days;
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::world;

static AGGREGATING: Generics = Generics::new(&[
    ("as.data.frame sort rev", PLAIN),
    ("as.data.frame as.list rev", "list data.frame"),
    ("[[<- names<-", "data.frame"),
    ("levels<-", "factor ordered"),
]);
static MODELLING: Generics = Generics::new(&[
    ("model.frame [[ length", "formula"),
    ("makepredictcall", "factor numeric Date"),
]);

/// Each has its name.
type Columns = SmallVec<[(Sexp, Column); 4]>;

/// `aggregate.data.frame()`.
pub fn by_list(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 3 + call.dots().count()).or_decline()?;
    let data = DataFrame::of(call.force_in(words().is_data_frame, 0)?)?;
    let (function, by) = (call.foresee(2)?, call.foresee(1)?);
    let (statistic, list) = (
        Statistic::of(call, function)?,
        by.of_kind(kind::LIST).or_decline()?,
    );
    (has_only_names(by) && list.length().max(data.columns.len()) <= WIDEST / 10).or_decline()?;
    let mut keys = Columns::new();
    for (index, &key) in list.items().iter().enumerate() {
        let name = match list.names().is_null() {
            true => world()
                .heap
                .string(format!("Group.{}", index + 1).as_bytes())?,
            false => *list.names().items().get(index).or_decline()?,
        };
        keys.push((name, call.column(with_strings(Value::object(key))?)?));
    }
    let values =
        (0..data.columns.len()).map(|index| Ok((data.names[index], data.column(call, index)?)));
    let values = values.collect::<Try<_>>()?;
    aggregated(call, &statistic, keys, values)
}

/// `aggregate.formula()`, where the variables are columns of the data.
pub fn by_formula(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 3 + call.dots().count()).or_decline()?;
    let formula = call.foresee(0)?.of_kind(kind::CALL).or_decline()?;
    let (data, function) = (DataFrame::of(call.foresee(1)?)?, call.foresee(2)?);
    let statistic = Statistic::of(call, function)?;
    (is_modelled_plainly(call, formula)
        && data.object.attributes().cells().count() == 3
        && are_distinct_strings(data.names))
    .or_decline()?;
    call.rule_out_methods(&MODELLING)?;
    let sides: SmallVec<[_; 2]> = formula.cdr().cells().map(Sexp::car).collect();
    let [response, terms] = *sides else {
        return None.or_decline();
    };
    let mut columns = |code, joiner: &[u8]| {
        let column = |name: Sexp| {
            let column = data.column(call, position_of(name, data.names)?.or_decline()?)?;
            (column.view.kind != kind::LIST && !column.view.has_missing())
                .then_some((name, column))
                .or_decline()
        };
        variables_in(code, joiner, 8)
            .or_decline()?
            .into_iter()
            .map(column)
            .collect::<Try<Columns>>()
    };
    (response.kind() == kind::SYMBOL).or_decline()?;
    let (values, keys) = (columns(response, b"")?, columns(terms, b"+")?);
    aggregated(call, &statistic, keys, values)
}

/// Whether `model.frame()` would call none of the user's functions for it.
fn is_modelled_plainly(call: &Call, formula: Sexp) -> bool {
    let (words, home) = (words(), formula.attribute(words().environment));
    let action = Value::of(Setting::MissingValues.value()).as_string();
    let is_own = |found: r::Binding| {
        value_of(found.cell())
            .of_kind(kind::CLOSURE)
            .is_some_and(|f| f.environment() == call.frame.enclosure)
    };
    formula.attribute(ffi::R_ClassSymbol).length() == 1
        && formula.has_class("formula")
        && home.kind() == kind::ENVIRONMENT
        && r::find_function(words.list, home).is_some_and(|found| found.cell() == words.list)
        && action == Some(words.omit.print_name())
        && r::find_function(words.omit, ffi::R_GlobalEnv).is_some_and(is_own)
}

/// The names that are joined by an operator, to this depth.
fn variables_in(code: Sexp, joiner: &[u8], depth: u32) -> Option<Vec<Sexp>> {
    if code.kind() == kind::SYMBOL {
        return is_syntactic(code.print_name().bytes()).then(|| vec![code.print_name()]);
    }
    let is_joined = code.kind() == kind::CALL
        && code.car().kind() == kind::SYMBOL
        && code.car().print_name().bytes() == joiner;
    (is_joined && depth > 0 && code.cells().count() == 3).then_some(())?;
    let sides = code
        .cdr()
        .cells()
        .map(|cell| variables_in(cell.car(), joiner, depth - 1));
    Some(sides.collect::<Option<Vec<_>>>()?.concat())
}

fn aggregated(
    call: &mut Call,
    statistic: &Statistic,
    keys: Columns,
    values: Columns,
) -> Try<Value> {
    let names: Vec<_> = keys.iter().chain(&values).map(|column| column.0).collect();
    let is_usual = |name: &Sexp| is_syntactic(name.bytes()) && !is_option(name.bytes());
    (names[..keys.len()].iter().all(is_usual) && are_distinct(&names)).or_decline()?;
    [&MEASURING, &LABELLING, &AGGREGATING]
        .into_iter()
        .try_for_each(|generics| call.rule_out_methods(generics))?;
    let factor = |&(_, key): &(Sexp, Column)| {
        (key.view.kind != kind::LIST && !key.view.has_missing()).or_decline()?;
        match key.class {
            Class::Date => days(call, key.view.value).and_then(|_| {
                Groups::of(
                    call,
                    Column {
                        class: Class::Plain,
                        ..key
                    },
                )
            }),
            _ => Groups::of(call, key),
        }
    };
    let factors = keys.iter().map(factor).collect::<Try<Vec<_>>>()?;
    let groups = Partition::of(&factors, values.first().or_decline()?.1.view.length)?;
    let (heap, firsts) = (
        &world().heap,
        groups.members().map(|rows| rows[0]).collect::<Positions>(),
    );
    let list = heap.vector(kind::LIST, names.len())?;
    for (index, (_, column)) in keys.iter().chain(&values).enumerate() {
        let _scope = Scope::new();
        fill_item(
            list,
            index,
            if index < keys.len() {
                column.select(&firsts)?
            } else {
                statistic.by(*column, &groups)?
            },
        );
    }
    heap.append_attribute(list, ffi::R_NamesSymbol, heap.items(kind::STRING, &names)?)?;
    heap.append_attribute(
        list,
        ffi::R_RowNamesSymbol,
        row_names::automatic(firsts.len())?,
    )?;
    set_class(list, strings([words().data_frame])?)?;
    Ok(Value::object(list))
}
