//! Data frames whose class is only "data.frame".

pub mod aggregate;
pub mod arithmetic;
pub mod bind;
pub mod construct;
pub mod extract;
mod growth;
pub mod matrix;
pub mod merge;
pub mod replace;
mod row_names;

use super::column::{Column, set_class};
use super::generics::Generics;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::heap::{Scope, set_car};
use crate::vm::value::Value;
use crate::vm::world;
pub use growth::give_up_room;
use row_names::RowNames;

#[derive(Clone, Copy)]
struct DataFrame {
    object: Sexp,
    columns: &'static [Sexp],
    /// One for each column. None is missing.
    names: &'static [Sexp],
    rows: RowNames,
    classes: Sexp,
}

/// Each column that is assigned may keep a few objects on R's stack.
const WIDEST: usize = 200;

static MEASURING: Generics = Generics::new(&[("names length dim", "data.frame")]);
static LABELLING: Generics =
    Generics::new(&[("dimnames row.names row.names<- [ [[", "data.frame")]);

impl DataFrame {
    fn of(value: Value) -> Try<Self> {
        let is_ordinary =
            |x: &Sexp| x.is_object() && !x.has(layout::ALTREP | layout::S4 | layout::TRACE);
        let object = value.of_kind(kind::LIST).filter(is_ordinary).or_decline()?;
        let (mut names, mut rows, mut classes) = (Sexp::null(), Sexp::null(), Sexp::null());
        for cell in object.attributes().cells() {
            match cell.tag() {
                name if name == ffi::R_NamesSymbol => names = cell.car(),
                name if name == ffi::R_RowNamesSymbol => rows = cell.car(),
                name if name == ffi::R_ClassSymbol => classes = cell.car(),
                name => (!matches!(
                    name.print_name().bytes(),
                    b"dim" | b"dimnames" | b"tsp" | b"srcref" | b"levels"
                ))
                .or_decline()?,
            }
        }
        let is_plain = |x: Sexp| x.kind() == kind::STRING && x.attributes().is_null();
        (is_plain(classes)
            && classes.items() == [words().data_frame.print_name()]
            && is_plain(names))
        .or_decline()?;
        let (columns, names) = (object.items(), names.items());
        (names.len() == columns.len() && !names.contains(&ffi::R_NaString)).or_decline()?;
        Ok(Self {
            object,
            columns,
            names,
            rows: RowNames::of(rows).or_decline()?,
            classes,
        })
    }

    /// The first argument, which dispatch has forced, where the call names no other than `option`.
    fn dispatched(call: &mut Call, option: Sexp) -> Try<Self> {
        let is_allowed = |name: Sexp| name.is_null() || name == option;
        let frame = call.frame;
        (frame
            .arguments
            .iter()
            .all(|argument| is_allowed(argument.name))
            && frame.call.cells().all(|cell| is_allowed(cell.tag())))
        .or_decline()?;
        let data = Self::of(call.foresee(0)?)?;
        call.rule_out_methods(&MEASURING)?;
        Ok(data)
    }

    fn column(&self, call: &mut Call, index: usize) -> Try<Column> {
        let column = call.column(Value::object(self.columns[index]))?;
        (column.view.length == self.rows.count).or_decline()?;
        Ok(column)
    }

    /// Gives a new list the attributes that `replace` keeps, in their order, but not the class.
    fn pass_attributes(
        &self,
        list: Sexp,
        replace: impl Fn(Sexp, Sexp) -> Option<Sexp>,
    ) -> Attempt<()> {
        for cell in self
            .object
            .attributes()
            .cells()
            .filter(|cell| cell.tag() != ffi::R_ClassSymbol)
        {
            let _scope = Scope::new();
            if let Some(value) = replace(cell.tag(), cell.car()) {
                world().heap.append_attribute(list, cell.tag(), value)?;
            }
        }
        Ok(())
    }

    /// Whether R's methods leave its attributes in the order that they have.
    fn has_class_last(&self) -> bool {
        let last = self.object.attributes().cells().last();
        last.is_some_and(|cell| cell.tag() == ffi::R_ClassSymbol)
    }

    fn set_row_names(list: Sexp, labels: Sexp) {
        let mut cells = list.attributes().cells();
        set_car(
            cells
                .find(|cell| cell.tag() == ffi::R_RowNamesSymbol)
                .expect("it has them"),
            labels,
        );
    }

    fn finish(&self, list: Sexp) -> Try<Value> {
        set_class(list, self.classes)?;
        Ok(Value::object(list))
    }
}
