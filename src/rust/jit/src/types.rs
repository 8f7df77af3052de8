//! The types that native code is specialised on, and the tags that stand for them at run time.

use std::fmt;

use crate::classes::{Class, Description};
use crate::r::kind;

/// What is known of a value where it is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Null,
    /// A vector of length one, held in registers. It may have a name if `named`, and may be
    /// NA if `na`. Doubles always may.
    Scalar {
        element: Element,
        named: bool,
        na: bool,
    },
    /// A logical, integer or double scalar: which of them is known only at run time.
    Number,
    /// Consecutive integers that are not stored.
    Range {
        ascending: bool,
    },
    Vector(Element, Shape),
    /// A list of class `data.frame` and no other.
    DataFrame,
    Environment,
    /// A closure that the compiled code knows by this index.
    Function(u16),
    /// Anything else with a class. If `is_scalar`, it is one number or string without a name.
    Object {
        class: Class,
        is_scalar: bool,
    },
    /// Anything else without one.
    Other,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    Logical,
    Integer,
    Double,
    Complex,
    String,
    Raw,
    List,
}

/// The attributes of a vector that has no class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of dimensions: 0, or from 2 to [`Shape::MAX_RANK`].
    pub rank: u8,
    /// Whether it has names, or dimnames if it has dimensions.
    pub labelled: bool,
    /// Whether it has any other attribute, or its dimensions have one.
    pub decorated: bool,
}

/// The types that a value of any type has had.
#[derive(Clone, Copy, Default)]
pub struct Variants {
    types: [Option<Ty>; 4],
    /// Whether there are more than it pays to tell apart, or ones that nothing is known of.
    pub are_many: bool,
}

impl Variants {
    pub fn types(self) -> impl Iterator<Item = Ty> {
        self.types.into_iter().flatten()
    }

    pub fn add(&mut self, ty: Ty) {
        // A vector's tag covers neither a scalar nor a range.
        let is_akin =
            |other: Ty| other == ty || !matches!(other.join(ty), Ty::Any | Ty::Vector(..));
        let place = self
            .types
            .iter_mut()
            .find(|place| place.is_none_or(is_akin));
        let is_known = ty == Ty::Null || ty.element().is_some() || ty.class().is_some();
        match place.filter(|_| is_known) {
            Some(place) => *place = Some(place.map_or(ty, |other| other.join(ty))),
            None => self.are_many = true,
        }
    }
}

/// The tags that are not made from an [`Element`].
pub mod tag {
    /// A variable that native code cannot read.
    pub const UNREADABLE: u64 = 0;
    pub const UNFORCED: u64 = 1;
    /// An object whose tag has yet to be worked out.
    pub const UNSORTED: u64 = 2;
    pub const NULL: u64 = 3;
    pub const RISING: u64 = 4;
    pub const FALLING: u64 = 5;
    pub const DATA_FRAME: u64 = 6;
    pub const ENVIRONMENT: u64 = 7;
    pub const OTHER: u64 = 8;
    pub const SCALAR: u64 = 0x10;
    /// Added to a scalar's tag.
    pub const NAMED: u64 = 8;
    pub const VECTOR: u64 = 0x100;
    pub const FUNCTION: u64 = 0x200;
    /// The first of two for each class, of which the second is a scalar's.
    pub const OBJECT: u64 = 0x2_0000;
    /// Added to a variable's tag until R has its value.
    pub const CHANGED: u64 = 1 << 20;
}

impl Ty {
    pub const LOGICAL: Self = Self::scalar(Element::Logical);
    pub const INTEGER: Self = Self::scalar(Element::Integer);
    pub const DOUBLE: Self = Self::scalar(Element::Double);
    pub const STRING: Self = Self::scalar(Element::String);

    pub const fn scalar(element: Element) -> Self {
        Self::Scalar {
            element,
            named: false,
            na: true,
        }
    }

    pub const fn vector(element: Element) -> Self {
        Self::Vector(element, Shape::PLAIN)
    }

    pub fn element(self) -> Option<Element> {
        match self {
            Self::Scalar { element, .. } | Self::Vector(element, _) => Some(element),
            Self::Range { .. } => Some(Element::Integer),
            _ => None,
        }
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Scalar { .. } | Self::Number)
    }

    /// Logical, integer or double, of any length.
    pub fn is_numeric(self) -> bool {
        self == Self::Number || self.element().is_some_and(Element::is_numeric)
    }

    pub fn is_number(self) -> bool {
        self.is_scalar() && self.is_numeric()
    }

    /// A logical, an integer or a double, known to be which, and without a name.
    pub fn is_plain_number(self) -> bool {
        matches!(self, Self::Scalar { element, named: false, .. } if element.is_numeric())
    }

    /// The same, but that it may not be known which.
    pub fn is_unnamed_number(self) -> bool {
        self == Self::Number || self.is_plain_number()
    }

    pub fn has_class(self) -> bool {
        matches!(self, Self::DataFrame | Self::Object { .. })
    }

    /// What is known of an object's class.
    pub fn class(self) -> Option<Description> {
        match self {
            Self::Object { class, .. } => class.description(),
            _ => None,
        }
    }

    /// Whether a value of this type may be a function.
    pub fn may_be_function(self) -> bool {
        let is_data = self
            .class()
            .is_some_and(|class| class.contents.ty != Self::Other);
        !is_data
            && matches!(
                self,
                Self::Function(_) | Self::Other | Self::Object { .. } | Self::Any
            )
    }

    /// Whether a value of this type keeps an object of R's alive.
    pub fn holds_object(self) -> bool {
        match self {
            Self::Null | Self::Number | Self::Range { .. } => false,
            Self::Scalar { element, named, .. } => named || element == Element::String,
            _ => true,
        }
    }

    /// The same type, without what cannot be told from a tag.
    pub fn loosened(self) -> Self {
        match self {
            Self::Scalar { element, named, .. } => Self::Scalar {
                element,
                named,
                na: true,
            },
            _ => self,
        }
    }

    /// The narrowest type that covers both.
    pub fn join(self, other: Self) -> Self {
        use Ty::{Number, Range, Scalar, Vector};
        match (self, other) {
            _ if self == other => self,
            (
                Scalar { element, named, na },
                Scalar {
                    element: e,
                    named: n,
                    na: m,
                },
            ) if element == e => Scalar {
                element,
                named: named || n,
                na: na || m,
            },
            (Scalar { named: false, .. } | Number, Scalar { named: false, .. } | Number)
                if self.is_numeric() && other.is_numeric() =>
            {
                Number
            }
            (Self::Object { class, .. }, Self::Object { class: other, .. }) if class == other => {
                Self::Object {
                    class,
                    is_scalar: false,
                }
            }
            (Range { .. }, Range { .. }) => Range { ascending: false },
            (Range { .. }, _) => Self::vector(Element::Integer).join(other),
            (
                Scalar {
                    element,
                    named: false,
                    ..
                },
                Vector(e, Shape::PLAIN),
            ) if element == e => other,
            (Scalar { .. } | Vector(..), Range { .. }) | (Vector(..), Scalar { .. }) => {
                other.join(self)
            }
            _ => Self::Any,
        }
    }

    /// The same for types that values have been seen to have, and that code will check. A named scalar then
    /// fits a vector with names, whereas one that only may have a name does not.
    pub fn join_seen(self, other: Self) -> Self {
        match (self, other) {
            (
                Self::Scalar {
                    element,
                    named: true,
                    ..
                },
                vector,
            )
            | (
                vector,
                Self::Scalar {
                    element,
                    named: true,
                    ..
                },
            ) if vector == Self::Vector(element, Shape::named(true)) => vector,
            _ => self.join(other),
        }
    }

    /// The tag of a value of this type. A named scalar, a falling range and an object that is no scalar
    /// have a second one, and `Number` and `Any` have none of their own.
    pub fn tag(self) -> u64 {
        match self {
            Self::Null => tag::NULL,
            Self::Scalar { element, named, .. } => {
                tag::SCALAR + element as u64 + tag::NAMED * u64::from(named)
            }
            Self::Range { ascending: true } => tag::RISING,
            Self::Range { ascending: false } => tag::FALLING,
            Self::Vector(element, shape) => {
                let flags = u64::from(shape.labelled) << 6 | u64::from(shape.decorated) << 7;
                tag::VECTOR | element as u64 | u64::from(shape.rank) << 3 | flags
            }
            Self::DataFrame => tag::DATA_FRAME,
            Self::Environment => tag::ENVIRONMENT,
            Self::Function(index) => tag::FUNCTION + u64::from(index),
            Self::Object { class, is_scalar } => {
                tag::OBJECT + 2 * u64::from(class.0) + u64::from(is_scalar)
            }
            Self::Other => tag::OTHER,
            Self::Number | Self::Any => tag::UNSORTED,
        }
    }

    /// `None` for a tag that is not a value's.
    #[inline(always)]
    pub fn of_tag(tag: u64) -> Option<Self> {
        let element = || Element::ALL[tag as usize & 7];
        Some(match tag {
            tag::NULL => Self::Null,
            tag::RISING | tag::FALLING => Self::Range {
                ascending: tag == tag::RISING,
            },
            tag::DATA_FRAME => Self::DataFrame,
            tag::ENVIRONMENT => Self::Environment,
            tag::OTHER => Self::Other,
            tag::OBJECT.. => Self::Object {
                class: Class(((tag - tag::OBJECT) / 2) as u16),
                is_scalar: tag & 1 != 0,
            },
            tag::FUNCTION.. => Self::Function((tag - tag::FUNCTION) as u16),
            tag::VECTOR.. => Self::Vector(
                element(),
                Shape {
                    rank: (tag >> 3 & 7) as u8,
                    labelled: tag & 1 << 6 != 0,
                    decorated: tag & 1 << 7 != 0,
                },
            ),
            tag::SCALAR.. => Self::Scalar {
                element: element(),
                named: tag & tag::NAMED != 0,
                na: true,
            },
            _ => return None,
        })
    }

    pub fn with_article(self) -> String {
        let name = self.to_string();
        format!(
            "{} {name}",
            if name.starts_with(['a', 'e', 'i', 'o']) {
                "an"
            } else {
                "a"
            }
        )
    }

    /// Whether a value with this tag can be taken as one of this type.
    pub fn covers(self, tag: u64) -> bool {
        self == Self::Any
            || Self::of_tag(tag).is_some_and(|ty| self.join_seen(ty) == self.loosened())
    }
}

impl Element {
    const ALL: [Self; 7] = [
        Self::Logical,
        Self::Integer,
        Self::Double,
        Self::Complex,
        Self::String,
        Self::Raw,
        Self::List,
    ];

    pub fn of_kind(kind: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.kind() == kind)
    }

    pub fn kind(self) -> u32 {
        use kind::{COMPLEX, DOUBLE, INTEGER, LIST, LOGICAL, RAW, STRING};
        [LOGICAL, INTEGER, DOUBLE, COMPLEX, STRING, RAW, LIST][self as usize]
    }

    pub fn bytes(self) -> u32 {
        [4, 4, 8, 16, 8, 1, 8][self as usize]
    }

    pub fn name(self) -> &'static str {
        [
            "logical",
            "integer",
            "double",
            "complex",
            "character",
            "raw",
            "list",
        ][self as usize]
    }

    pub fn is_numeric(self) -> bool {
        self <= Self::Double
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::String | Self::List)
    }
}

impl Shape {
    pub const PLAIN: Self = Self::named(false);
    pub const MAX_RANK: u8 = 4;

    pub const fn named(labelled: bool) -> Self {
        Self {
            rank: 0,
            labelled,
            decorated: false,
        }
    }

    pub fn has_names(self) -> bool {
        self.labelled && self.rank == 0
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match *self {
            Self::Scalar { element, .. } => element.name(),
            Self::Vector(Element::List, _) => "list",
            Self::Vector(element, shape) => {
                let noun = ["vector", "vector", "matrix", "array"][shape.rank.min(3) as usize];
                return write!(out, "{} {noun}", element.name());
            }
            Self::Null => "NULL",
            Self::Number => "integer or double",
            Self::Range { .. } => "integer range",
            Self::DataFrame => "data frame",
            Self::Environment => "environment",
            Self::Function(_) => "function",
            Self::Object { .. } => match self.class() {
                Some(class) => {
                    let name = String::from_utf8_lossy(class.names.items()[0].bytes());
                    return write!(out, "object of class {name}");
                }
                None => "object with a class",
            },
            Self::Other | Self::Any => "any value",
        })
    }
}
