//! Typed values as a host sees them, and their conversion to and from the machine's words.

use std::borrow::Cow;

use diagnostic::limits::{self, Limit};
use diagnostic::{Error, Result};
use smallvec::SmallVec;

use super::Instance;
use super::heap::Reference;
use super::layout::{Layouts, WORD_BYTES, is_reference};
use crate::ops::c::Word;
use crate::{ArrayType, Scalar, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Void,
    Scalar(Scalar),
    /// The host's own number for an object; 0 is null.
    Object(u64),
    Struct(Vec<Value<'a>>),
    Array(Array<'a>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array<'a> {
    pub rows: usize,
    /// 1 if the array has one dimension.
    pub columns: usize,
    /// Row by row.
    pub elements: Elements<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Elements<'a> {
    Bool(Cow<'a, [bool]>),
    Int(Cow<'a, [i32]>),
    Long(Cow<'a, [i64]>),
    Float(Cow<'a, [f32]>),
    Double(Cow<'a, [f64]>),
    /// Strings, objects or structs.
    Values(Vec<Value<'a>>),
}

pub(super) type Words = SmallVec<[u64; 8]>;
pub(super) type Loans = SmallVec<[Reference; 4]>;

/// Runs `$numbers` on whichever slice `$elements` holds, with its type, or else `$values`.
macro_rules! each_kind {
    ($elements:expr, |$slice:ident, $ty:ident| $numbers:expr, |$list:ident| $values:expr) => {
        each_kind!(@ $elements, $slice, $ty, $numbers, $list, $values, Bool Int Long Float Double)
    };
    (@ $elements:expr, $slice:ident, $ty:ident, $numbers:expr, $list:ident, $values:expr, $($kind:ident)*) => {
        match $elements {
            $(Elements::$kind($slice) => {
                let $ty = Type::$kind;
                $numbers
            })*
            Elements::Values($list) => $values,
        }
    };
}

impl<'a> Elements<'a> {
    /// `values` have the type `element`.
    pub fn from_values(element: Type, values: impl Iterator<Item = Value<'a>>) -> Self {
        let word = |value| match value {
            Value::Scalar(scalar) => scalar.word().unwrap_or_default(),
            _ => 0,
        };
        match element {
            Type::Bool => Self::Bool(values.map(word).map(Word::from_word).collect()),
            Type::Int => Self::Int(values.map(word).map(Word::from_word).collect()),
            Type::Long => Self::Long(values.map(word).map(Word::from_word).collect()),
            Type::Float => Self::Float(values.map(word).map(Word::from_word).collect()),
            Type::Double => Self::Double(values.map(word).map(Word::from_word).collect()),
            _ => Self::Values(values.collect()),
        }
    }

    pub fn into_values(self) -> Vec<Value<'a>> {
        each_kind!(
            self,
            |numbers, ty| {
                let scalars = numbers
                    .iter()
                    .filter_map(|it| Scalar::from_word(ty, it.to_word()));
                scalars.map(Value::Scalar).collect()
            },
            |values| values
        )
    }
}

impl Instance {
    /// The value in `words`, whose numeric arrays are read in place.
    ///
    /// # Safety
    /// `words` start with a value of type `ty`, whose blocks stay held and unwritten during `'a`.
    #[inline]
    pub(super) unsafe fn export<'a>(&self, ty: Type, words: &[u64]) -> Result<Value<'a>> {
        // SAFETY: The caller vouches for the words.
        unsafe { self.export_within(ty, words, &limits::EXPORTED_BYTES) }
    }

    /// # Safety
    /// As for [`Instance::export`].
    #[inline]
    pub(super) unsafe fn export_within<'a>(
        &self,
        ty: Type,
        words: &[u64],
        limit: &Limit,
    ) -> Result<Value<'a>> {
        if let Some(number) = words.first().and_then(|&word| Scalar::from_word(ty, word)) {
            return Ok(Value::Scalar(number));
        }
        // SAFETY: The caller vouches for the words.
        unsafe {
            self.weigh(ty, words, limit, &mut 0)
                .map(|()| self.view(ty, words))
        }
    }

    /// Adds about what a value will cost the host to `total`, and stops if that passes the limit.
    /// Elements that share one block here each get a copy there.
    ///
    /// # Safety
    /// As for [`Instance::export`].
    unsafe fn weigh(
        &self,
        ty: Type,
        words: &[u64],
        limit: &Limit,
        total: &mut usize,
    ) -> Result<()> {
        let layouts = self.layouts();
        *total = total.saturating_add(bare_weight(layouts, ty));
        for (leaf, &word) in layouts
            .of(ty)
            .leaves
            .iter()
            .zip(words)
            .filter(|(leaf, _)| is_reference(leaf.ty))
        {
            // SAFETY: The word is a reference, and an array's block holds its elements side by side.
            unsafe {
                let block = Reference::from_word(word);
                match self
                    .program()
                    .declarations()
                    .as_array(leaf.ty)
                    .map(|array| array.element)
                {
                    None => *total = total.saturating_add(block.length()),
                    Some(element) if layouts.of(element).references.is_empty() => {
                        *total = total.saturating_add(
                            block.length().saturating_mul(bare_weight(layouts, element)),
                        );
                    }
                    Some(element) => {
                        let width = layouts.words(element) as usize;
                        let mut elements =
                            packed::<u64>(block, block.length() * width).chunks(width);
                        elements.try_for_each(|words| self.weigh(element, words, limit, total))?;
                    }
                }
            }
        }
        limit.check(*total)
    }

    /// # Safety
    /// As for [`Instance::export`].
    unsafe fn view<'a>(&self, ty: Type, words: &[u64]) -> Value<'a> {
        let (declared, layout) = (self.program().declarations(), self.layouts().of(ty));
        // SAFETY: Each part lies where the layout says, and has the type that was declared for it.
        unsafe {
            match ty {
                Type::Void => Value::Void,
                Type::Object(_) => Value::Object(words[0]),
                Type::String => {
                    Value::Scalar(Scalar::String(Reference::from_word(words[0]).text().into()))
                }
                Type::Struct(_) => {
                    let fields = declared.fields(ty).iter().zip(&layout.fields);
                    Value::Struct(
                        fields
                            .map(|(field, &at)| self.view(field.ty, &words[at as usize..]))
                            .collect(),
                    )
                }
                Type::Array(id) => Value::Array(self.view_array(
                    declared.arrays[id.index()],
                    layout.is_inline_array,
                    words,
                )),
                _ => Value::Scalar(Scalar::from_word(ty, words[0]).expect("it is a number")),
            }
        }
    }

    /// # Safety
    /// As for [`Instance::export`].
    unsafe fn view_array<'a>(&self, array: ArrayType, is_inline: bool, words: &[u64]) -> Array<'a> {
        // SAFETY: An array that is not inline is one reference.
        let block = (!is_inline).then(|| unsafe { Reference::from_word(words[0]) });
        let declared_size = || array.size.unwrap_or_default().map(|size| size as usize);
        let [rows, columns] = block.map_or_else(declared_size, |block| block.size());
        let length = rows * columns;
        macro_rules! numbers {
            ($kind:ident) => {
                Elements::$kind(match block {
                    // SAFETY: The block holds that many numbers of this type, packed.
                    Some(block) => unsafe { packed(block, length) }.into(),
                    None => words[..length]
                        .iter()
                        .map(|&word| Word::from_word(word))
                        .collect(),
                })
            };
        }
        let elements = match array.element {
            Type::Bool => numbers!(Bool),
            Type::Int => numbers!(Int),
            Type::Long => numbers!(Long),
            Type::Float => numbers!(Float),
            Type::Double => numbers!(Double),
            // SAFETY: Other elements are whole words, side by side.
            element => unsafe {
                let width = self.layouts().words(element) as usize;
                let words = block.map_or(words, |block| packed(block, length * width));
                Elements::Values(
                    (0..length)
                        .map(|at| self.view(element, &words[at * width..]))
                        .collect(),
                )
            },
        };
        Array {
            rows,
            columns,
            elements,
        }
    }

    /// Appends the words of `value`, which must have type `ty`. Its numeric arrays are copied,
    /// unless there are `loans` to add them to.
    ///
    /// # Safety
    /// The caller ends the loans before `value` goes away.
    #[inline]
    pub(super) unsafe fn import(
        &self,
        ty: Type,
        value: &Value,
        words: &mut Words,
        mut loans: Option<&mut Loans>,
    ) -> Result<()> {
        let declared = self.program().declarations();
        match (ty, value) {
            (Type::Void, _) => {}
            (Type::String, Value::Scalar(Scalar::String(text))) => {
                words.push(self.heap().string(text)?.word())
            }
            (_, Value::Scalar(scalar)) if scalar.ty() == ty => words.extend(scalar.word()),
            (Type::Object(_), &Value::Object(number)) => words.push(number),
            (Type::Struct(_), Value::Struct(values))
                if values.len() == declared.fields(ty).len() =>
            {
                for (field, value) in declared.fields(ty).iter().zip(values) {
                    // SAFETY: The fields live as long as `value`.
                    unsafe { self.import(field.ty, value, words, loans.as_deref_mut())? };
                }
            }
            // SAFETY: The caller's promise covers the elements.
            (Type::Array(_), Value::Array(array)) => unsafe {
                self.import_array(ty, array, words, loans)?
            },
            _ => return Err(self.mismatch(ty)),
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Instance::import`].
    unsafe fn import_array(
        &self,
        ty: Type,
        array: &Array,
        words: &mut Words,
        mut loans: Option<&mut Loans>,
    ) -> Result<()> {
        let layouts = self.layouts();
        let element = self.array_type(ty).element;
        let size = [array.rows, array.columns];
        self.check_size(ty, size)?;
        let (length, suits) = each_kind!(
            &array.elements,
            |numbers, kind| (numbers.len(), kind == element),
            |values| (values.len(), !element.is_arithmetic())
        );
        if !suits || array.rows.checked_mul(array.columns) != Some(length) {
            return Err(self.mismatch(ty));
        }
        limits::ARRAY_LENGTH.check(length.max(array.rows).max(array.columns))?;

        let is_inline = layouts.of(ty).is_inline_array;
        let start = words.len();
        let (data, bytes): (*const u8, _) = each_kind!(
            &array.elements,
            |numbers, _kind| {
                if is_inline {
                    words.extend(numbers.iter().map(|number| number.to_word()));
                }
                (numbers.as_ptr().cast(), size_of_val(&**numbers))
            },
            |values| {
                for value in values {
                    // SAFETY: The elements live as long as the array.
                    unsafe { self.import(element, value, words, loans.as_deref_mut())? };
                }
                (words[start..].as_ptr().cast(), size_of_val(&words[start..]))
            }
        );
        if is_inline {
            return Ok(());
        }
        let block = match loans.filter(|_| element.is_arithmetic()) {
            Some(loans) => {
                // SAFETY: The caller ends the loan in time.
                let block = unsafe { self.heap().lend(element, size, data)? };
                block.retain();
                loans.push(block);
                block
            }
            None => {
                let block = self.heap().allocate(layouts, element, size)?;
                // SAFETY: The block was allocated for as many elements of the same type.
                unsafe { data.copy_to_nonoverlapping(block.data.get(), bytes) };
                block
            }
        };
        words.truncate(start);
        words.push(block.word());
        Ok(())
    }

    /// Checks that an array of this size can have the type `ty`.
    pub(super) fn check_size(&self, ty: Type, size: [usize; 2]) -> Result<()> {
        let declared = self.program().declarations();
        let array = self.array_type(ty);
        let has_size = array
            .size
            .is_none_or(|wanted| wanted.map(|size| size as usize) == size);
        if has_size && (array.rank == 2 || size[1] == 1) {
            return Ok(());
        }
        let found = match size {
            [length, 1] if array.rank == 1 => format!("length {length}"),
            [rows, columns] => format!("{rows} by {columns}"),
        };
        Err(Error::runtime(format!(
            "an array of {found} does not fit `{}`",
            declared.type_name(ty)
        )))
    }

    pub(super) fn array_type(&self, ty: Type) -> ArrayType {
        let declared = self.program().declarations();
        declared.as_array(ty).expect("it is an array")
    }

    #[cold]
    fn mismatch(&self, ty: Type) -> Error {
        Error::runtime(format!(
            "expected a value of type `{}`",
            self.program().declarations().type_name(ty)
        ))
    }
}

/// # Safety
/// The block holds `length` of `T`, and stays held and unwritten during `'a`.
unsafe fn packed<'a, T>(block: Reference, length: usize) -> &'a [T] {
    // SAFETY: The caller vouches for the block.
    unsafe { std::slice::from_raw_parts(block.data.get().cast(), length) }
}

/// What a value costs the host, without the contents of its blocks.
fn bare_weight(layouts: &Layouts, ty: Type) -> usize {
    /// A value that is more than a number in a vector.
    const BOXED: usize = 64;
    match ty {
        Type::Bool | Type::Int => size_of::<i32>(),
        _ if ty.is_arithmetic() => WORD_BYTES,
        _ => BOXED * (1 + layouts.words(ty) as usize),
    }
}
