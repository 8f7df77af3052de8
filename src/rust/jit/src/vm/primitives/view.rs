//! One way to read a vector, whether it is R's object, a scalar or a range.

use std::borrow::Cow;

use super::writing::{Text, append_number, string};
use crate::r::{self, Attempt, NA_INTEGER, Sexp, Stored, ffi, kind, layout};
use crate::vm::heap::keep;
use crate::vm::value::{Value, tag, widen};
use crate::vm::world;

const LONGEST_WRITTEN_OUT: usize = 1 << 16;
const MOST_MADE: usize = 256;

/// It is good until R next runs, since ALTREP objects may then move their elements.
#[derive(Clone, Copy)]
pub struct View {
    pub value: Value,
    pub kind: u32,
    pub length: usize,
    /// Null for a scalar or a range, which `unboxed` then holds.
    data: *const u8,
    unboxed: Value,
}

impl View {
    /// `None` unless it is NULL or a vector whose elements are at hand.
    #[inline(always)]
    pub fn of(value: Value) -> Option<Self> {
        let (data, unboxed) = (std::ptr::null(), value);
        let Some(object) = value.as_object() else {
            let (from, to) = value.ends();
            let length = if value.tag() == tag::RANGE {
                from.abs_diff(to) as usize + 1
            } else {
                1
            };
            return Some(Self {
                value,
                kind: value.kind(),
                length,
                data,
                unboxed,
            });
        };
        if !object.is_plain_vector() {
            return Self::of_unusual(object);
        }
        Some(Self {
            value,
            kind: object.kind(),
            length: object.stored_length(),
            data: object.data(),
            unboxed,
        })
    }

    fn of_unusual(object: Sexp) -> Option<Self> {
        let value = Value::object(object);
        if let Some(range) = Self::range_in(value) {
            return Self::of(range).map(|view| Self { value, ..view });
        }
        let data: *const u8 = if object.is_vector() {
            object.data()
        } else {
            std::ptr::null()
        };
        let has_elements = object.is_null() || !data.is_null();
        has_elements.then(|| Self {
            value,
            kind: object.kind(),
            length: object.length(),
            data,
            unboxed: value,
        })
    }

    /// The range that one of R's compact sequences stands for.
    pub fn range_in(value: Value) -> Option<Value> {
        let is_compact = |x: &Sexp| {
            x.has(layout::ALTREP) && x.tag() == world().parts.range_class && x.cdr().is_null()
        };
        let &[length, from, step] = value
            .as_object()
            .filter(is_compact)
            .filter(|x| !x.is_object())?
            .car()
            .slice::<f64>()
        else {
            return None;
        };
        (length > 1.0).then(|| Value::range(from as i32, (from + step * (length - 1.0)) as i32))
    }

    /// The length of NULL or of any vector, whatever its class.
    #[inline]
    pub fn length_of(value: Value) -> Option<usize> {
        match value.as_object() {
            Some(x) => (x.is_vector() || matches!(x.kind(), kind::NULL | kind::EXPRESSION))
                .then(|| x.length()),
            None => Self::of(value).map(|view| view.length),
        }
    }

    /// Whether it is logical, integer or double.
    pub fn is_numeric(self) -> bool {
        matches!(self.kind, kind::LOGICAL | kind::INTEGER | kind::DOUBLE)
    }

    /// Whether `value` is an object whose elements lie in a row.
    pub fn has_memory(self) -> bool {
        !self.data.is_null()
    }

    /// `None` unless this kind of vector holds `T`s. A range has none.
    #[inline(always)]
    pub fn elements<T: Stored>(&self) -> Option<&[T]> {
        T::is_held_by(self.kind).then_some(())?;
        let start: *const T = match self.unboxed.tag() {
            _ if self.has_memory() => self.data.cast(),
            tag::RANGE | tag::OBJECT => return None,
            _ => std::ptr::from_ref(&self.unboxed.bits).cast(),
        };
        // SAFETY: A vector has this many elements, and a scalar is in the low bytes of its word.
        Some(unsafe { std::slice::from_raw_parts(start, self.length) })
    }

    /// The same vector, where a short range has elements.
    #[inline(always)]
    pub fn written_out(self) -> Attempt<Self> {
        if self.unboxed.tag() != tag::RANGE || self.length > LONGEST_WRITTEN_OUT {
            return Ok(self);
        }
        let vector = world().heap.vector(kind::INTEGER, self.length)?;
        (0..self.length).for_each(|at| vector.set_element(at, self.int(at)));
        Ok(Self::of(Value::object(vector)).unwrap_or(self))
    }

    /// A new vector of a numeric one's elements.
    pub fn to_doubles(self) -> Attempt<Sexp> {
        let doubles = world().heap.vector(kind::DOUBLE, self.length)?;
        match self.elements() {
            Some(own) => doubles.slice_mut::<f64>().copy_from_slice(own),
            None => _ = bulk::map(doubles.slice_mut(), &self.integers(), |x| (widen(x), true)),
        }
        Ok(doubles)
    }

    /// The elements of a numeric vector.
    pub fn doubles(&self) -> Attempt<&[f64]> {
        match self.elements() {
            Some(own) => Ok(own),
            None => Ok(self.to_doubles()?.slice()),
        }
    }

    /// The elements of a logical or an integer vector, or of NULL.
    #[inline]
    pub fn integers(&self) -> Cow<'_, [i32]> {
        self.elements().map_or_else(
            || (0..self.length).map(|at| self.int(at)).collect(),
            Cow::Borrowed,
        )
    }

    /// Whether an element of a numeric or a character vector is NA or NaN.
    #[inline(always)]
    pub fn is_missing(self, index: usize) -> bool {
        match self.kind {
            kind::STRING => self.item(index) == ffi::R_NaString,
            kind::DOUBLE => self.double(index).is_nan(),
            _ => self.int(index) == NA_INTEGER,
        }
    }

    pub fn has_missing(self) -> bool {
        match self.kind {
            kind::DOUBLE if self.has_memory() => {
                bulk::any(self.elements().unwrap_or_default(), f64::is_nan)
            }
            kind::LOGICAL | kind::INTEGER => {
                (self.elements()).is_some_and(|own| bulk::any(own, |x: i32| x == NA_INTEGER))
            }
            _ => (0..self.length).any(|at| self.is_missing(at)),
        }
    }

    /// The index that an element of a longer result comes from.
    #[inline(always)]
    pub fn recycled(self, index: usize) -> usize {
        match self.length {
            1 => 0,
            length if index < length => index,
            length => index % length,
        }
    }

    #[inline(always)]
    fn read<T: Stored>(self, index: usize) -> T {
        assert!(index < self.length && T::is_held_by(self.kind));
        // SAFETY: It is in range and of this type, and each caller has found that it has memory.
        unsafe { self.data.cast::<T>().add(index).read() }
    }

    /// An element of a logical or an integer vector.
    #[inline(always)]
    pub fn int(self, index: usize) -> i32 {
        let (from, to) = self.unboxed.ends();
        match self.unboxed.tag() {
            _ if self.has_memory() => self.read(index),
            tag::RANGE if from < to => from.wrapping_add(index as i32),
            tag::RANGE => from.wrapping_sub(index as i32),
            _ => from,
        }
    }

    /// An element of any numeric vector.
    #[inline(always)]
    pub fn double(self, index: usize) -> f64 {
        match self.kind {
            kind::DOUBLE if self.has_memory() => self.read(index),
            kind::DOUBLE => self.unboxed.as_f64(),
            _ => widen(self.int(index)),
        }
    }

    /// An element of a list or a character vector.
    #[inline(always)]
    pub fn item(self, index: usize) -> Sexp {
        if self.has_memory() {
            self.read(index)
        } else {
            self.unboxed.sexp()
        }
    }

    /// What `[[` gives, or `EMPTY` for a complex number or a byte.
    #[inline(always)]
    pub fn element(self, index: usize) -> Value {
        match self.kind {
            kind::LOGICAL | kind::INTEGER => Value::new(self.kind, self.int(index) as u64),
            kind::DOUBLE => Value::double(self.double(index)),
            kind::STRING => Value::string(self.item(index)),
            kind::LIST => Value::of(self.item(index)),
            _ => Value::EMPTY,
        }
    }
}

/// The same value, where the strings that `as.character()` has put off making are at hand.
#[inline(always)]
pub fn with_strings(value: Value) -> Attempt<Value> {
    match value
        .of_kind(kind::STRING)
        .filter(|x| x.has(layout::ALTREP))
    {
        Some(strings) => made_strings(strings),
        None => Ok(value),
    }
}

fn made_strings(strings: Sexp) -> Attempt<Value> {
    let class = strings.tag().attributes().car();
    let is_deferred =
        class.kind() == kind::SYMBOL && class.print_name().bytes() == b"deferred_string";
    if !is_deferred || strings.length() > MOST_MADE {
        return Ok(Value::object(strings));
    }
    // Until they are all made, it has the numbers, and the penalty for exponents at the time.
    let (state, mut text) = (strings.car(), Text::new());
    if state.kind() == kind::PAIRLIST
        && strings.attributes().is_null()
        && let Some(number) = Value::of(state.car()).as_whole()
        && state.cdr().kind() == kind::INTEGER
        && matches!(state.cdr().slice::<i32>(), [0..=i32::MAX])
        && append_number(&mut text, number.into()).is_ok()
    {
        return string(&text).map(Value::string);
    }
    // SAFETY: It takes a vector.
    unsafe { r::guarded(ffi::DATAPTR_RO, [keep(strings).word()]) }?;
    world().heap.notice_collection()?;
    Ok(match *strings.items() {
        [only] if strings.attributes().is_null() => Value::string(only),
        _ => Value::object(strings),
    })
}
