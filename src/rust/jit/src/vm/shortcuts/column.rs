//! The vectors that shortcuts know: plain ones, factors, dates, times and spans of time.

use super::generics::Generics;
use super::positions::Rows;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{Attempt, NA_INTEGER, NA_REAL, Sexp, ffi, kind, layout};
pub use crate::vm::primitives::sets::is_canonical;
pub use crate::vm::primitives::vectors::write;
use crate::vm::primitives::{View, with_strings};
pub use crate::vm::subscripts::gather;
use crate::vm::value::Value;
use crate::vm::world;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Plain,
    Factor,
    Ordered,
    Date,
    Time,
    Span,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub view: View,
    pub class: Class,
    pub classes: Sexp,
    /// The levels, the time zone or the units. It is NULL where there are none.
    pub detail: Sexp,
}

/// What base R's code for data frames, factors and dates calls on a vector with a class.
const CALLED: &str = "[ [[ [<- length dim names levels rep is.na as.vector as.data.frame";
/// The default methods that those may come to.
const DEFAULTS: (&str, &str) = ("levels length [ [[ [<- rep", "default");

static OF_FACTORS: Generics = Generics::new(&[(CALLED, "factor"), DEFAULTS]);
static OF_ORDERED: Generics = Generics::new(&[(CALLED, "ordered factor"), DEFAULTS]);
static OF_DATES: Generics =
    Generics::new(&[(CALLED, "Date"), ("as.Date", "Date default"), DEFAULTS]);
static OF_TIMES: Generics = Generics::new(&[
    (CALLED, "POSIXct POSIXt"),
    ("as.POSIXct", "POSIXct POSIXt default"),
    DEFAULTS,
]);
static OF_SPANS: Generics = Generics::new(&[(CALLED, "difftime"), DEFAULTS]);

impl Class {
    fn of(classes: Sexp) -> Option<Self> {
        let words = words();
        let is = |names: &[Sexp]| {
            classes
                .items()
                .iter()
                .copied()
                .eq(names.iter().map(|name| name.print_name()))
        };
        Some(match () {
            () if classes.kind() != kind::STRING || !classes.attributes().is_null() => return None,
            () if is(&[words.factor]) => Self::Factor,
            () if is(&[words.date]) => Self::Date,
            () if is(&[words.time, words.any_time]) => Self::Time,
            () if is(&[words.ordered, words.factor]) => Self::Ordered,
            () if is(&[words.span]) => Self::Span,
            () => return None,
        })
    }

    pub fn is_factor(self) -> bool {
        matches!(self, Self::Factor | Self::Ordered)
    }

    fn detail(self) -> Option<Sexp> {
        match self {
            Self::Factor | Self::Ordered => Some(words().levels),
            Self::Time => Some(words().zone),
            Self::Span => Some(words().units),
            Self::Plain | Self::Date => None,
        }
    }
}

impl Call<'_> {
    /// A vector that has no attributes but those of its class, whose methods are base R's.
    #[inline]
    pub fn column(&mut self, value: Value) -> Try<Column> {
        let view = View::of(value)
            .filter(|view| view.is_numeric() || matches!(view.kind, kind::STRING | kind::LIST));
        let plain = Column {
            view: view.or_decline()?,
            class: Class::Plain,
            classes: Sexp::null(),
            detail: Sexp::null(),
        };
        match value.has_attributes() {
            true => self.classed_column(plain.view),
            false => Ok(plain),
        }
    }

    fn classed_column(&mut self, view: View) -> Try<Column> {
        let object = view.value.sexp();
        let classes = object.attribute(ffi::R_ClassSymbol);
        let class = Class::of(classes)
            .filter(|_| !object.has(layout::S4))
            .or_decline()?;
        let is_known =
            |cell: Sexp| cell.tag() == ffi::R_ClassSymbol || Some(cell.tag()) == class.detail();
        let detail = class
            .detail()
            .map_or_else(Sexp::null, |name| object.attribute(name));
        with_strings(Value::object(detail))?;
        let has_detail = match detail.kind() {
            kind::NULL => matches!(class, Class::Date | Class::Time),
            kind::STRING => {
                detail.attributes().is_null() && detail.items().len() == detail.length()
            }
            _ => false,
        };
        let has_kind =
            view.kind == kind::INTEGER || view.kind == kind::DOUBLE && !class.is_factor();
        (has_detail && has_kind && object.attributes().cells().all(is_known)).or_decline()?;
        if self.cleared_classes >> class as u8 & 1 == 0 {
            self.rule_out_methods(match class {
                Class::Factor => &OF_FACTORS,
                Class::Ordered => &OF_ORDERED,
                Class::Date => &OF_DATES,
                Class::Time => &OF_TIMES,
                Class::Span | Class::Plain => &OF_SPANS,
            })?;
            self.cleared_classes |= 1 << class as u8;
        }
        Ok(Column {
            view,
            class,
            classes,
            detail,
        })
    }

    /// The same where a plain atomic vector may have names, which are given apart.
    pub fn column_and_names(&mut self, value: Value) -> Try<(Column, Sexp)> {
        let names = value.as_object().map_or_else(Sexp::null, Sexp::names);
        if names.is_null() {
            return Ok((self.column(value)?, names));
        }
        let view = View::of(value)
            .filter(|view| view.is_numeric() || view.kind == kind::STRING)
            .or_decline()?;
        (value.sexp().attributes().cdr().is_null() && !value.sexp().has(layout::S4))
            .or_decline()?;
        Ok((
            self.column(Value::object(copy_of(view, view.length)?))?,
            names,
        ))
    }

    /// The object and the only subscript of a method of this class, which has so many arguments.
    pub fn subscripted(&mut self, class: Class, count: usize) -> Try<(Column, Value)> {
        let x = self.foresee(0)?;
        let (x, dots) = (self.column(x)?, self.dots());
        let is_own = x.class == class || x.class.is_factor() && class.is_factor();
        (is_own && self.frame.arguments.count == count && self.is_dispatched_on(x.classes))
            .or_decline()?;
        let (_, subscript) = dots
            .clone()
            .find(|(name, _)| name.is_null())
            .filter(|_| dots.count() == 1)
            .or_decline()?;
        // `NextMethod()` forces it, in a frame of its own.
        Ok((x, self.foresee_argument(subscript)?))
    }
}

impl Column {
    /// What `[` gives.
    pub fn select(self, positions: &[u32]) -> Attempt<Sexp> {
        self.dress(gather(self.view, positions)?)
    }

    /// The same where some of the rows do not exist.
    pub fn select_rows(self, rows: &Rows) -> Attempt<Sexp> {
        let vector = gather(self.view, &rows.positions)?;
        rows.gaps
            .iter()
            .for_each(|&at| set_missing(vector, at as usize));
        self.dress(vector)
    }

    /// Gives a new vector this one's attributes, in the order that the methods of `[` do.
    pub fn dress(self, vector: Sexp) -> Attempt<Sexp> {
        let heap = &world().heap;
        match self.class.detail().filter(|_| !self.detail.is_null()) {
            _ if self.class == Class::Plain => {}
            Some(levels) if self.class.is_factor() => {
                heap.append_attribute(vector, levels, self.detail)?;
                set_class(vector, self.classes)?;
            }
            name => {
                set_class(vector, self.classes)?;
                name.map(|name| heap.append_attribute(vector, name, self.detail))
                    .transpose()?;
            }
        }
        Ok(vector)
    }

    /// The vector itself if it has this length, or else what `rep()` makes of it if it fits evenly.
    pub fn recycled(self, length: usize) -> Try<Sexp> {
        let (heap, own) = (&world().heap, self.view.length);
        if own == length {
            return Ok(heap.boxed(self.view.value)?);
        }
        (own < length && length.is_multiple_of(own) && self.class != Class::Span).or_decline()?;
        let positions: Vec<_> = (0..own as u32).cycle().take(length).collect();
        Ok(self.dress_repeated(gather(self.view, &positions)?)?)
    }

    /// Gives a new vector this one's attributes, in the order that the methods of `rep()` do.
    pub fn dress_repeated(self, vector: Sexp) -> Attempt<Sexp> {
        if !self.class.is_factor() {
            return self.dress(vector);
        }
        set_class(vector, self.classes)?;
        world()
            .heap
            .append_attribute(vector, words().levels, self.detail)?;
        Ok(vector)
    }

    /// The string that a factor's element stands for.
    pub fn label(self, index: usize) -> Option<Sexp> {
        match self.view.int(index) {
            NA_INTEGER => Some(ffi::R_NaString),
            code => self
                .detail
                .items()
                .get((code as usize).wrapping_sub(1))
                .copied(),
        }
    }
}

pub fn set_missing(vector: Sexp, at: usize) {
    match vector.kind() {
        kind::DOUBLE => vector.slice_mut()[at] = NA_REAL,
        kind::STRING => vector.set_item(at, ffi::R_NaString),
        kind::LIST => vector.set_item(at, Sexp::null()),
        _ => vector.slice_mut()[at] = NA_INTEGER,
    }
}

/// Gives a class to an object that has none.
pub fn set_class(object: Sexp, classes: Sexp) -> Attempt<()> {
    object.set_bits(layout::OBJECT, layout::OBJECT);
    world()
        .heap
        .append_attribute(object, ffi::R_ClassSymbol, classes)
}

/// A character vector of the names of symbols.
pub fn strings<const N: usize>(symbols: [Sexp; N]) -> Attempt<Sexp> {
    world()
        .heap
        .items(kind::STRING, &symbols.map(Sexp::print_name))
}

/// A vector without attributes that starts with these elements. Any more have yet to be written.
pub fn copy_of(x: View, length: usize) -> Attempt<Sexp> {
    let copy = world().heap.vector(x.kind, length)?;
    write(copy, 0, x)?;
    Ok(copy)
}
