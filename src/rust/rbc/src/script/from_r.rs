//! R's values as a script's. Nothing is changed silently: what does not fit is an error.

use std::borrow::Cow;
use std::marker::PhantomData;

use diagnostic::limits;
use machine::typed::{Array, Elements, Value};
use machine::{ArrayType, Scalar, Type};

use super::Session;
use super::describe::{describe, describe_element, is_coded};
use super::misfit::Misfit;
use super::numbers::{Number, is_na, number};
use super::objects::Owner;
use crate::r::{Element, Logical, NA_INTEGER, Sexp, SexpType, ffi};

type Result<T> = std::result::Result<T, Misfit>;

/// Gives values that may borrow from R during `'v`.
pub struct Reader<'s, 'v> {
    session: &'s Session,
    /// Whether R keeps the value, so that its vectors can be read in place.
    lends: bool,
    /// Whose an object is if the script has not met it.
    owner: Owner,
    borrowed: PhantomData<&'v ()>,
}

/// An array's size as R has it.
#[derive(Clone, Copy)]
struct Size {
    length: usize,
    /// Only for a matrix.
    rows: Option<usize>,
}

impl<'s> Reader<'s, 'static> {
    pub fn copying(session: &'s Session) -> Self {
        Self {
            session,
            lends: false,
            owner: Owner::Script,
            borrowed: PhantomData,
        }
    }

    /// What an object's field holds stays that object's.
    pub fn of_field(session: &'s Session) -> Self {
        Self {
            owner: Owner::R,
            ..Self::copying(session)
        }
    }
}

impl<'s, 'v> Reader<'s, 'v> {
    /// # Safety
    /// Whatever it reads stays protected and unchanged for as long as the result is used.
    pub unsafe fn lending(session: &'s Session) -> Self {
        Self {
            session,
            lends: true,
            owner: Owner::R,
            borrowed: PhantomData,
        }
    }

    #[inline]
    pub fn read(&self, value: Sexp, ty: Type) -> Result<Value<'v>> {
        let scalar = match ty {
            Type::Void => return Ok(Value::Void),
            Type::Object(class) => {
                return Ok(Value::Object(
                    self.session.objects.receive(value, class, self.owner)?,
                ));
            }
            Type::Struct(_) => return self.structure(value, ty),
            Type::Array(id) => {
                return self.array(value, ty, self.session.declarations().arrays[id.index()]);
            }
            _ if value.length() != 1 || is_coded(value) => None,
            Type::Bool => number(value)?.map(Scalar::Bool),
            Type::Int => number(value)?.map(Scalar::Int),
            Type::Long => number(value)?.or(digits(value, 0)?).map(Scalar::Long),
            Type::Float => number(value)?.map(Scalar::Float),
            Type::Double => number(value)?.map(Scalar::Double),
            Type::String => value.string_at(0)?.map(|text| Scalar::String(text.into())),
        };
        scalar
            .map(Value::Scalar)
            .ok_or_else(|| self.refuse(ty, &describe(value)))
    }

    fn structure(&self, list: Sexp, ty: Type) -> Result<Value<'v>> {
        if list.kind() != SexpType::VECSXP {
            return Err(self.refuse(ty, &describe(list)));
        }
        let (fields, names) = (
            self.session.declarations().fields(ty),
            list.attribute(ffi::R_NamesSymbol),
        );
        let mut values = Vec::with_capacity(fields.len());
        for (index, field) in fields.iter().enumerate() {
            let is_in_order = names.string_at(index)?.as_deref() == Some(&field.name);
            let item = if is_in_order {
                list.item(index)
            } else {
                list.field(&field.name)?
            };
            let item =
                item.ok_or_else(|| self.refuse(ty, &format!("a list without `{}`", field.name)))?;
            values.push(
                self.read(item, field.ty)
                    .map_err(|misfit| misfit.in_field(&field.name))?,
            );
        }
        if list.length() != fields.len() {
            return Err(self.refuse(ty, "a list with other elements too"));
        }
        Ok(Value::Struct(values))
    }

    fn array(&self, vector: Sexp, ty: Type, array: ArrayType) -> Result<Value<'v>> {
        if matches!(array.element, Type::Struct(_)) && vector.inherits("data.frame") {
            return self.data_frame(vector, ty, array);
        }
        let (length, dim) = (vector.length(), vector.attribute(ffi::R_DimSymbol));
        let found = match (array.rank, dim.slice::<i32>()?.unwrap_or_default()) {
            (1, [] | [_]) => Some([length, 1]),
            (2, &[rows, columns]) => Some([rows as usize, columns as usize]),
            _ => None,
        };
        let has_kind = can_hold(vector, array.element);
        let has_size = |found: &[usize; 2]| {
            array
                .size
                .is_none_or(|size| size.map(|n| n as usize) == *found)
        };
        let Some([rows, columns]) = found.filter(|found| has_kind && has_size(found)) else {
            return Err(self.refuse(ty, &describe(vector)));
        };
        limits::ARRAY_LENGTH.check(length)?;
        let size = Size {
            length,
            rows: (array.rank == 2).then_some(rows),
        };
        Ok(Value::Array(Array {
            rows,
            columns,
            elements: self.elements(vector, size, array.element)?,
        }))
    }

    /// A struct for each row, with a field for each column.
    fn data_frame(&self, frame: Sexp, ty: Type, array: ArrayType) -> Result<Value<'v>> {
        let fields = self.session.declarations().fields(array.element);
        let length = frame.item(0).map_or(0, Sexp::length);
        if array.rank == 2 || array.size.is_some_and(|size| size[0] as usize != length) {
            return Err(self.refuse(ty, &format!("a data frame of {length} rows")));
        }
        let mut rows = vec![Vec::new(); length];
        for field in fields {
            let absent = || self.refuse(ty, &format!("a data frame without `{}`", field.name));
            let column = frame.field(&field.name)?.ok_or_else(absent)?;
            let cells = match can_hold(column, field.ty) && column.length() == length {
                true => self.elements(column, Size { length, rows: None }, field.ty),
                false => Err(self.refuse(field.ty, &describe(column))),
            };
            let cells = cells
                .map_err(|misfit| misfit.in_field(&field.name))?
                .into_values();
            rows.iter_mut()
                .zip(cells)
                .for_each(|(row, cell)| row.push(cell));
        }
        if frame.length() != fields.len() {
            return Err(self.refuse(ty, "a data frame with other columns too"));
        }
        let elements = Elements::Values(rows.into_iter().map(Value::Struct).collect());
        Ok(Value::Array(Array {
            rows: length,
            columns: 1,
            elements,
        }))
    }

    fn elements(&self, vector: Sexp, size: Size, element: Type) -> Result<Elements<'v>> {
        Ok(match element {
            Type::Long if vector.kind() == SexpType::STRSXP => Elements::Long(
                size.by_rows(|index| {
                    digits(vector, index)?
                        .ok_or_else(|| self.refuse(element, &describe_element(vector, index)))
                })?
                .into(),
            ),
            Type::Bool => Elements::Bool(self.numbers(vector, size, Type::Bool)?),
            Type::Long => Elements::Long(self.numbers(vector, size, Type::Long)?),
            Type::Float => Elements::Float(self.numbers(vector, size, Type::Float)?),
            Type::Int => Elements::Int(self.lend(vector, size, Type::Int, |n| n == NA_INTEGER)?),
            Type::Double => Elements::Double(self.lend(vector, size, Type::Double, is_na)?),
            element => Elements::Values(size.by_rows(|index| {
                match vector.item(index) {
                    Some(item) => self.read(item, element),
                    None => (vector
                        .string_at(index)?
                        .map(|text| Value::Scalar(Scalar::String(text.into()))))
                    .ok_or_else(|| self.refuse(element, "NA")),
                }
            })?),
        })
    }

    /// R's own memory, if it is already what the script needs.
    fn lend<T: Number + Element>(
        &self,
        vector: Sexp,
        size: Size,
        ty: Type,
        is_na: impl Fn(T) -> bool,
    ) -> Result<Cow<'v, [T]>> {
        /// The search for `NA` has no branch within a chunk, so that it is vectorised.
        const CHUNK: usize = 1024;
        let has_na = |chunk: &[T]| {
            chunk
                .iter()
                .fold(false, |found, &value| found | is_na(value))
        };
        match vector.slice::<T>()? {
            Some(elements)
                if self.lends && size.rows.is_none() && !elements.chunks(CHUNK).any(has_na) =>
            {
                // SAFETY: The caller of `lending` keeps the vector alive and unchanged.
                Ok(Cow::Borrowed(unsafe {
                    std::slice::from_raw_parts(elements.as_ptr(), elements.len())
                }))
            }
            _ => self.numbers(vector, size, ty),
        }
    }

    fn numbers<T: Number>(&self, vector: Sexp, size: Size, ty: Type) -> Result<Cow<'v, [T]>> {
        let checked = |index, number: Option<T>| {
            number.ok_or_else(|| self.refuse(ty, &describe_element(vector, index)))
        };
        let numbers = if let Some(doubles) = vector.slice::<f64>()? {
            size.by_rows(|index| checked(index, T::from_double(doubles[index])))
        } else if let Some(integers) = vector.slice::<i32>()? {
            size.by_rows(|index| checked(index, T::from_integer(integers[index])))
        } else {
            let logicals = vector.slice::<Logical>()?.unwrap_or_default();
            size.by_rows(|index| checked(index, T::from_logical(logicals[index])))
        };
        numbers.map(Cow::Owned)
    }

    #[cold]
    fn refuse(&self, ty: Type, found: &str) -> Misfit {
        let wanted = self.session.declarations().type_name(ty);
        Misfit::new(format!("must have the type `{wanted}`, but is {found}"))
    }
}

fn can_hold(vector: Sexp, element: Type) -> bool {
    match (element, vector.kind()) {
        (Type::Bool, SexpType::LGLSXP) | (Type::String | Type::Long, SexpType::STRSXP) => true,
        (Type::Object(_) | Type::Struct(_) | Type::Array(_), kind) => kind == SexpType::VECSXP,
        (_, SexpType::INTSXP | SexpType::REALSXP) => element.is_number() && !is_coded(vector),
        _ => false,
    }
}

/// A `long` that is written out, as one that R has no number for is.
fn digits(vector: Sexp, index: usize) -> Result<Option<i64>> {
    Ok(vector.string_at(index)?.and_then(|text| text.parse().ok()))
}

impl Size {
    /// R keeps a matrix column by column, and a script row by row.
    #[inline]
    fn by_rows<T>(self, element: impl Fn(usize) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        let too_large = |_| diagnostic::Error::limit("there is not enough memory for this array");
        elements.try_reserve_exact(self.length).map_err(too_large)?;
        let rows = self.rows.unwrap_or(1).min(self.length);
        for row in 0..rows {
            for index in (row..self.length).step_by(rows) {
                elements
                    .push(element(index).map_err(|misfit| misfit.in_element(index, self.rows))?);
            }
        }
        Ok(elements)
    }
}
