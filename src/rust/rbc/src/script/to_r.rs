//! A script's values as R's.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use machine::typed::{Array, Elements, Value};
use machine::{ArrayType, Scalar, Type};
use rustc_hash::FxHashMap;

use super::Session;
use super::misfit::{MOST_EXACT, Misfit};
use crate::r::{self, Element, Logical, NA_INTEGER, Owned, Sexp, ffi};

type Result<T> = std::result::Result<T, Misfit>;

pub struct Writer<'s> {
    session: &'s Session,
    purpose: Purpose,
    /// The field names of each struct, which all its values share.
    names: RefCell<FxHashMap<Type, Owned>>,
}

/// Where a value is going, which matters for its objects and for numbers that R lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To a linked function.
    Argument,
    /// To the caller of a function, who may pass it back later.
    Result,
    /// To whoever ran the top level. A deleted object is `NULL`.
    Outcome,
    /// Likewise, but nobody asked for it, so it must not fail. An `int` that R would take for `NA`
    /// is a double, and a `long` that a double would round is its digits.
    Global,
}

impl<'s> Writer<'s> {
    pub fn new(session: &'s Session, purpose: Purpose) -> Self {
        Self {
            session,
            purpose,
            names: RefCell::default(),
        }
    }

    /// Nothing protects the result yet.
    #[inline]
    pub fn write(&self, ty: Type, value: &Value) -> Result<Sexp> {
        let is_global = self.purpose == Purpose::Global;
        Ok(match value {
            Value::Void | Value::Object(0) => Sexp::null(),
            Value::Scalar(Scalar::Bool(value)) => r::bare_scalar(Logical::from(*value))?,
            Value::Scalar(Scalar::Int(NA_INTEGER)) if is_global => {
                r::bare_scalar(f64::from(i32::MIN))?
            }
            Value::Scalar(Scalar::Long(value)) if is_global && !is_exact(*value) => {
                r::string(&value.to_string())?.into()
            }
            Value::Scalar(Scalar::Int(value)) => r::bare_scalar(integer(*value)?)?,
            Value::Scalar(Scalar::Long(value)) => r::bare_scalar(double(*value)?)?,
            Value::Scalar(Scalar::Float(value)) => r::bare_scalar(f64::from(*value))?,
            Value::Scalar(Scalar::Double(value)) => r::bare_scalar(*value)?,
            Value::Scalar(Scalar::String(text)) => r::string(text)?.into(),
            Value::Object(handle) => match self
                .session
                .objects
                .send(*handle, self.purpose == Purpose::Result)
            {
                Err(_) if is_global || self.purpose == Purpose::Outcome => Sexp::null(),
                object => object?,
            },
            Value::Struct(values) => self.structure(ty, values)?.into(),
            Value::Array(array) => {
                let declared = self.session.declarations().as_array(ty);
                self.array(declared.expect("the value has its type"), array)?
                    .into()
            }
        })
    }

    /// An array of structs as a list with a column for each field.
    pub fn columns(&self, ty: Type, rows: &Array) -> Result<Owned> {
        let declared = self.session.declarations();
        let row = declared
            .as_array(ty)
            .expect("the value has its type")
            .element;
        let Elements::Values(values) = &rows.elements else {
            unreachable!("the elements are structs");
        };
        let mut columns = Vec::new();
        for (number, field) in declared.fields(row).iter().enumerate() {
            let cells = values.iter().filter_map(|row| match row {
                Value::Struct(fields) => Some(fields[number].clone()),
                _ => None,
            });
            let column = Array {
                rows: rows.rows,
                columns: 1,
                elements: Elements::from_values(field.ty, cells),
            };
            let shape = ArrayType {
                element: field.ty,
                rank: 1,
                size: None,
            };
            columns.push((&*field.name, self.array(shape, &column)?));
        }
        Ok(r::record(columns)?)
    }

    fn structure(&self, ty: Type, values: &[Value]) -> Result<Owned> {
        let fields = self.session.declarations().fields(ty);
        let list = list_of(values.len(), |index| {
            let written = self.write(fields[index].ty, &values[index]);
            written.map_err(|misfit| misfit.in_field(&fields[index].name))
        })?;
        let mut known = self.names.borrow_mut();
        let names = match known.entry(ty) {
            Entry::Occupied(names) => names.into_mut(),
            Entry::Vacant(gap) => gap.insert(r::strings(fields.iter().map(|field| &field.name))?),
        };
        r::set_attribute(*list, ffi::R_NamesSymbol, **names)?;
        Ok(list)
    }

    fn array(&self, declared: ArrayType, array: &Array) -> Result<Owned> {
        let order = Order {
            rows: array.rows,
            columns: array.columns,
            is_matrix: declared.rank == 2,
        };
        let is_global = self.purpose == Purpose::Global;
        let vector = match &array.elements {
            Elements::Int(values) if is_global && values.contains(&NA_INTEGER) => {
                order.vector(values, |value| Ok(f64::from(value)))?
            }
            Elements::Long(values) if is_global && !values.iter().all(|&it| is_exact(it)) => {
                r::strings((0..values.len()).map(|index| values[order.source(index)].to_string()))?
            }
            Elements::Bool(values) => order.vector(values, |value| Ok(Logical::from(value)))?,
            Elements::Int(values) => order.vector(values, integer)?,
            Elements::Long(values) => order.vector(values, double)?,
            Elements::Float(values) => order.vector(values, |value| Ok(f64::from(value)))?,
            Elements::Double(values) => order.vector(values, Ok)?,
            Elements::Values(values) if declared.element == Type::String => r::strings(
                (0..values.len()).map(|index| match &values[order.source(index)] {
                    Value::Scalar(Scalar::String(text)) => &**text,
                    _ => "",
                }),
            )?,
            Elements::Values(values) => list_of(values.len(), |index| {
                let written = self.write(declared.element, &values[order.source(index)]);
                written.map_err(|misfit| order.blame(misfit, index))
            })?,
        };
        if order.is_matrix {
            let dim = r::vector([array.rows as i32, array.columns as i32])?;
            r::set_attribute(*vector, ffi::R_DimSymbol, *dim)?;
        }
        Ok(vector)
    }
}

/// A script keeps a matrix row by row, and R column by column.
#[derive(Clone, Copy)]
struct Order {
    rows: usize,
    columns: usize,
    is_matrix: bool,
}

impl Order {
    /// Where the script has R's element `index`.
    #[inline]
    fn source(self, index: usize) -> usize {
        match self.columns {
            1 => index,
            columns => index % self.rows * columns + index / self.rows,
        }
    }

    fn vector<T: Copy, E: Element>(
        self,
        values: &[T],
        convert: impl Fn(T) -> Result<E>,
    ) -> Result<Owned> {
        let vector = r::allocate(E::TYPE, values.len())?.own();
        // SAFETY: The vector is new, so its elements are in memory.
        let data = unsafe { ffi::DATAPTR_OR_NULL(*vector) }
            .cast::<E>()
            .cast_mut();
        for index in 0..values.len() {
            let element =
                convert(values[self.source(index)]).map_err(|misfit| self.blame(misfit, index))?;
            // SAFETY: The vector has room for one `E` for each value.
            unsafe { data.add(index).write(element) };
        }
        Ok(vector)
    }

    fn blame(self, misfit: Misfit, index: usize) -> Misfit {
        misfit.in_element(index, self.is_matrix.then_some(self.rows))
    }
}

fn list_of(length: usize, item: impl Fn(usize) -> Result<Sexp>) -> Result<Owned> {
    let list = r::allocate(r::SexpType::VECSXP, length)?.own();
    for index in 0..length {
        // SAFETY: The index is inside the list, which protects the item from here on.
        unsafe { ffi::SET_VECTOR_ELT(*list, index as isize, item(index)?) };
    }
    Ok(list)
}

#[inline]
fn integer(value: i32) -> Result<i32> {
    match value {
        NA_INTEGER => Err(Misfit::new(format!(
            "is {value}, which R would take for NA"
        ))),
        _ => Ok(value),
    }
}

#[inline]
fn is_exact(value: i64) -> bool {
    value.unsigned_abs() <= MOST_EXACT as u64
}

#[inline]
fn double(value: i64) -> Result<f64> {
    match is_exact(value) {
        true => Ok(value as f64),
        false => Err(Misfit::new(format!(
            "is {value}, and R's whole numbers are exact only up to 2^53"
        ))),
    }
}
