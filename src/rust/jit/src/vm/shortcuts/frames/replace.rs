//! Assigning to the cells, rows and columns of a data frame.

use smallvec::{SmallVec, smallvec};

use super::{DataFrame, WIDEST, growth};
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::heap::{Scope, copy_elements, fill_item};
use crate::vm::primitives::View;
use crate::vm::primitives::writing::ascii;
use crate::vm::shortcuts::cells::{converted, scatter, widened};
use crate::vm::shortcuts::column::{Class, Column, set_class, set_missing};
use crate::vm::shortcuts::generics::{Generics, PLAIN};
use crate::vm::shortcuts::ownership::is_about_to_be_replaced;
use crate::vm::shortcuts::positions::{
    self, Positions, are_distinct, are_distinct_strings, position_of, positions,
};
use crate::vm::shortcuts::vectors::plain;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::subscripts::has_only_names;
use crate::vm::value::Value;
use crate::vm::world;

static ASSIGNING: Generics =
    Generics::new(&[("anyDuplicated", "integer double numeric character default")]);
static SPLITTING: Generics = Generics::new(&[
    ("split", PLAIN),
    ("unique levels<-", "matrix array integer numeric default"),
]);
static GROWING: Generics = Generics::new(&[("duplicated", "integer numeric character default")]);

/// The columns that are assigned to, of which any past the end are new.
struct Targets {
    columns: Positions,
    new_names: SmallVec<[Sexp; 2]>,
}

/// `$<-.data.frame`.
pub fn field(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    let (value, name) = (call.foresee(2)?, call.foresee(1)?);
    data.set_named_column(call, name.as_string().or_decline()?, value)
}

/// `[[<-.data.frame`.
pub fn double_brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    let value = call.foresee(3)?;
    if call.frame.arguments.count == 4 {
        (call.has(1)? && call.has(2)?).or_decline()?;
        let row = call
            .force(1)?
            .as_whole()
            .filter(|&row| row > 0 && row as usize <= data.rows.count);
        let (row, index) = (row.or_decline()? as u32 - 1, data.position(call.force(2)?)?);
        (plain(value)?.length == 1 && data.column(call, index)?.class == Class::Plain)
            .or_decline()?;
        let targets = Targets {
            columns: smallvec![index as u32],
            new_names: SmallVec::new(),
        };
        return data.set_cells(call, &[row], None, targets, value);
    }
    (call.frame.arguments.count == 3).or_decline()?;
    // R checks the value's length before it forces the subscript.
    let length = call.column_and_names(value)?.0.view.length;
    (length == data.rows.count || length == 1 && data.rows.count > 0).or_decline()?;
    let subscript = call.force(1)?;
    match subscript.as_string() {
        Some(name) if are_distinct_strings(data.names) => data.set_named_column(call, name, value),
        _ => data.set_column(call, data.position(subscript)?, value),
    }
}

/// `[<-.data.frame`. R forces the subscript for columns first.
pub fn brackets(call: &mut Call) -> Try<Value> {
    let data = DataFrame::dispatched(call, world().symbols.value)?;
    call.rule_out_methods(&ASSIGNING)?;
    let value = call.foresee(3)?;
    let (has_rows, chosen) = match call.frame.arguments.count {
        3 if call.has(1)? => (false, Some(call.force(1)?)),
        4 => (
            call.has(1)?,
            call.has(2)?.then(|| call.force(2)).transpose()?,
        ),
        _ => return None.or_decline(),
    };
    if chosen.is_some_and(|chosen| plain(chosen).is_ok_and(|chosen| chosen.length == 0)) {
        (!value.has_attributes()).or_decline()?;
        return Ok(Value::object(data.object));
    }
    let targets = data.targets(chosen)?;
    if !has_rows {
        return data.set_columns(call, targets, value);
    }
    let (subscript, count) = (call.force(1)?, data.rows.count);
    let label = match (subscript.as_whole(), subscript.as_string()) {
        // R takes the name of a new row from a data frame.
        (Some(row), _) if row as usize == count + 1 => Some(match DataFrame::of(value) {
            Ok(given) => (given.rows.count == 1)
                .then(|| given.rows.label(0))
                .or_decline()?,
            Err(_) => Value::integer(row),
        }),
        (_, Some(name)) if count == 0 || data.rows.are_strings() => {
            position_of(name, data.rows.strings())?
                .is_none()
                .then_some(subscript)
        }
        _ => None,
    };
    let rows = match label {
        Some(_) => smallvec![count as u32],
        None => positions(subscript, count, data.rows.strings())?,
    };
    if rows.is_empty() {
        (View::length_of(subscript).is_some_and(|length| length > 0)
            && targets.new_names.is_empty())
        .or_decline()?;
        return Ok(Value::object(data.writable(call)?));
    }
    data.set_cells(call, &rows, label, targets, value)
}

/// The elements of a list or of a data frame, of which there are so many or one for all.
fn items_of(value: Value, count: usize) -> Try<impl Iterator<Item = Value>> {
    let items = value.sexp().items();
    ((has_only_names(value) || DataFrame::of(value).is_ok()) && [1, count].contains(&items.len()))
        .or_decline()?;
    Ok((0..count).map(|at| Value::object(items[at % items.len()])))
}

/// The value for each column, which has one element or one for each row.
fn split(call: &mut Call, value: Value, rows: usize, columns: usize) -> Try<SmallVec<[Column; 4]>> {
    let parts: SmallVec<[Column; 4]> = if value.kind() == kind::LIST {
        items_of(value, columns)?
            .map(|part| Ok(call.column_and_names(part)?.0))
            .collect::<Try<_>>()?
    } else if columns == 1 {
        smallvec![call.column_and_names(value)?.0]
    } else {
        let whole = call.column_and_names(value)?.0;
        let length = whole.view.length;
        (whole.class == Class::Plain && (length == 1 || rows == 1 && length == columns))
            .or_decline()?;
        call.rule_out_methods(&SPLITTING)?;
        (0..columns)
            .map(|at| call.column(whole.view.element(at % length)))
            .collect::<Try<_>>()?
    };
    parts
        .iter()
        .all(|part| part.view.length == 1 || part.view.length == rows)
        .or_decline()?;
    Ok(parts)
}

impl DataFrame {
    fn targets(&self, subscript: Option<Value>) -> Try<Targets> {
        let (width, mut new_names) = (self.columns.len(), SmallVec::new());
        let known = subscript.map_or_else(
            || Ok(positions::all(width)),
            |chosen| positions(chosen, width, self.names),
        );
        let columns = known.or_else(|_| {
            let names = plain(subscript.or_decline()?)?;
            (names.kind == kind::STRING
                && names.length <= WIDEST
                && are_distinct_strings(self.names))
            .or_decline()?;
            let position = |at| {
                let name = ascii(names.item(at)).map(|_| names.item(at))?;
                let found = position_of(name, self.names)?;
                new_names.extend(found.is_none().then_some(name));
                Try::Ok(found.unwrap_or_else(|| width + new_names.len() - 1) as u32)
            };
            (0..names.length).map(position).collect()
        })?;
        ((1..=WIDEST).contains(&columns.len())
            && are_distinct(&columns)
            && are_distinct(&new_names))
        .or_decline()?;
        Ok(Targets { columns, new_names })
    }

    fn is_ours(&self, call: &Call) -> bool {
        self.has_class_last() && is_about_to_be_replaced(call.frame, self.object)
    }

    /// The list itself if nothing could tell, or else a copy. Either has the class last, as R leaves it.
    fn writable(&self, call: &Call) -> Attempt<Sexp> {
        if self.is_ours(call) {
            return Ok(self.object);
        }
        let list = world().heap.items(kind::LIST, self.columns)?;
        self.pass_attributes(list, |_, value| Some(value))?;
        set_class(list, self.classes)?;
        Ok(list)
    }

    /// The same with a place for each new column.
    fn with_columns(&self, call: &Call, new_names: &[Sexp]) -> Attempt<Sexp> {
        if new_names.is_empty() {
            return self.writable(call);
        }
        let heap = &world().heap;
        let names = heap.items(kind::STRING, &[self.names, new_names].concat())?;
        let list = heap.resized(self.object, names.length())?;
        self.pass_attributes(list, |name, value| {
            (name != ffi::R_NamesSymbol).then_some(value)
        })?;
        heap.append_attribute(list, ffi::R_NamesSymbol, names)?;
        set_class(list, self.classes)?;
        Ok(list)
    }

    fn set_columns(&self, call: &mut Call, targets: Targets, value: Value) -> Try<Value> {
        let count = targets.columns.len();
        (self.rows.count > 0).or_decline()?;
        let parts: SmallVec<[_; 4]> = if value.kind() == kind::LIST {
            items_of(value, count)?
                .map(|part| self.whole_column(call, part))
                .collect::<Try<_>>()?
        } else {
            if count > 1 {
                (plain(value)?.length == 1).or_decline()?;
                call.rule_out_methods(&SPLITTING)?;
            }
            smallvec![self.whole_column(call, value)?; count]
        };
        let list = self.with_columns(call, &targets.new_names)?;
        std::iter::zip(targets.columns, parts)
            .for_each(|(index, part)| list.set_item(index as usize, part));
        Ok(Value::object(list))
    }

    /// With a label, the one row is new.
    fn set_cells(
        &self,
        call: &mut Call,
        rows: &[u32],
        label: Option<Value>,
        targets: Targets,
        value: Value,
    ) -> Try<Value> {
        let given = split(call, value, rows.len(), targets.columns.len())?;
        (label.is_none() || targets.new_names.is_empty()).or_decline()?;
        // For each column its elements, and the vector that takes its place if its type changes.
        let mut parts = SmallVec::<[(View, Option<Sexp>); 4]>::new();
        for (part, &index) in std::iter::zip(given, &targets.columns) {
            parts.push(match index as usize {
                index if index < self.columns.len() => {
                    let column = self.column(call, index)?;
                    let part = converted(call, part, column)?;
                    let is_wider = part.kind > column.view.kind;
                    (
                        part,
                        is_wider
                            .then(|| widened(column.view, part.kind))
                            .transpose()?,
                    )
                }
                _ => {
                    let part = plain(part.view.value)?;
                    let blank = world().heap.vector(part.kind, self.rows.count)?;
                    (0..self.rows.count).for_each(|at| set_missing(blank, at));
                    (part, Some(blank))
                }
            });
        }
        let list = match label {
            Some(label) => {
                let changed = std::iter::zip(&targets.columns, &mut parts);
                let changed =
                    changed.filter_map(|(&index, part)| Some((index as usize, part.1.take()?)));
                self.with_another_row(call, label, &changed.collect::<Vec<_>>())?
            }
            None => self.with_columns(call, &targets.new_names)?,
        };
        for ((part, replacement), index) in std::iter::zip(parts, targets.columns) {
            let (_scope, own) = (Scope::new(), list.items()[index as usize]);
            let column = match replacement {
                Some(replacement) => replacement,
                // Where the list is a copy, the original counts as a reference too.
                None if own.references() > 1 || own.has(layout::ALTREP) => widened(
                    View::of(Value::object(own)).expect("it has been read"),
                    own.kind(),
                )?,
                None => own,
            };
            list.set_item(index as usize, column);
            scatter(column, rows, part);
        }
        Ok(Value::object(list))
    }

    fn whole_column(&self, call: &mut Call, value: Value) -> Try<Sexp> {
        let column = call.column_and_names(value)?.0.recycled(self.rows.count)?;
        // A later assignment could lengthen it in place, and then fail.
        if column.has(layout::GROWABLE) {
            column.mark_shared();
        }
        Ok(column)
    }

    fn set_column(&self, call: &mut Call, index: usize, value: Value) -> Try<Value> {
        let (column, list) = (self.whole_column(call, value)?, self.writable(call)?);
        list.set_item(index, column);
        Ok(Value::object(list))
    }

    fn set_named_column(&self, call: &mut Call, name: Sexp, value: Value) -> Try<Value> {
        match position_of(name, self.names)? {
            Some(index) if value.is_null() => return self.without_column(index),
            Some(index) => return self.set_column(call, index, value),
            None => {}
        }
        let (heap, width) = (&world().heap, self.columns.len());
        let column = self.whole_column(call, value)?;
        let (list, names) = (
            heap.resized(self.object, width + 1)?,
            heap.resized(self.object.names(), width + 1)?,
        );
        fill_item(list, width, column);
        fill_item(names, width, name);
        self.renamed(list, names)
    }

    fn without_column(&self, index: usize) -> Try<Value> {
        let width = self.columns.len();
        let shorter = |whole: Sexp| {
            let part = world().heap.vector(whole.kind(), width - 1)?;
            copy_elements(part, 0, whole, 0..index);
            copy_elements(part, index, whole, index + 1..width);
            Attempt::Ok(part)
        };
        self.renamed(shorter(self.object)?, shorter(self.object.names())?)
    }

    /// Gives a new list these names, and the other attributes.
    fn renamed(&self, list: Sexp, names: Sexp) -> Try<Value> {
        world()
            .heap
            .append_attribute(list, ffi::R_NamesSymbol, names)?;
        self.pass_attributes(list, |name, value| {
            (name != ffi::R_NamesSymbol).then_some(value)
        })?;
        self.finish(list)
    }

    /// Adds a row of missing values, to the list itself if nothing could tell. Some columns have `changed`.
    fn with_another_row(
        &self,
        call: &mut Call,
        label: Value,
        changed: &[(usize, Sexp)],
    ) -> Try<Sexp> {
        (self.columns.len() <= WIDEST).or_decline()?;
        call.rule_out_methods(&GROWING)?;
        let (heap, count, is_ours) = (&world().heap, self.rows.count, self.is_ours(call));
        let (labels, mut columns) = (self.rows.with(label)?, SmallVec::<[Sexp; 8]>::new());
        for index in 0..self.columns.len() {
            let column = match changed.iter().find(|row| row.0 == index) {
                Some(&(_, column)) => call.column(Value::object(column))?,
                None => self.column(call, index)?,
            };
            let own = column.view.value.sexp();
            let is_class_first =
                !column.detail.is_null() && own.attributes().tag() == ffi::R_ClassSymbol;
            if is_ours && !is_class_first && growth::has_room(own, count + 1) {
                columns.push(own);
                continue;
            }
            let longer = growth::longer(column.view, count + 1, is_ours)?;
            for cell in own
                .attributes()
                .cells()
                .filter(|cell| cell.tag() != ffi::R_ClassSymbol)
            {
                heap.append_attribute(longer, cell.tag(), cell.car())?;
            }
            if column.class != Class::Plain {
                set_class(longer, column.classes)?;
            }
            columns.push(longer);
        }
        let list = self.writable(call)?;
        for (index, &column) in columns.iter().enumerate() {
            growth::lengthen(column, count + 1);
            set_missing(column, count);
            list.set_item(index, column);
        }
        Self::set_row_names(list, labels);
        Ok(list)
    }
}
