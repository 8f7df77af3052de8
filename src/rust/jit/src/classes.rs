//! The classes that machine code tells apart. Each has a number, which is part of a value's tag, so a
//! check of the type is all that dispatch needs.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::r::{self, Attempt, Protected, Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// A class attribute, and what sort of value has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub u16);

#[derive(Clone, Copy)]
pub struct Description {
    /// A character vector without attributes.
    pub names: Sexp,
    pub contents: Contents,
}

/// What an object is under its class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Contents {
    /// A vector, of whatever length, an environment, or `Other`.
    pub ty: Ty,
    /// Whether it has an attribute that R's operators look at, such as a time series' times.
    pub is_special: bool,
    pub is_s4: bool,
}

/// The names are kept for good, as symbols are, so there is a limit.
const MOST_CLASSES: usize = 4096;

const LINES: usize = 256;

thread_local! {
    static DESCRIPTIONS: RefCell<Vec<Description>> = const { RefCell::new(Vec::new()) };
    /// Each class, by its first name.
    static BY_NAME: RefCell<FxHashMap<Sexp, Vec<Class>>> = RefCell::default();
}

/// The latest classes that have been looked for.
struct Recent([Cell<Option<(Class, Description)>>; LINES]);

// SAFETY: Only R's thread works out the type of an object that has attributes.
unsafe impl Sync for Recent {}

static RECENT: Recent = Recent([const { Cell::new(None) }; LINES]);

impl Class {
    /// That of an object of which nothing is known but that it has one.
    pub const UNKNOWN: Self = Self(0);

    /// The caller protects the object, since this may allocate.
    #[inline]
    pub fn of(object: Sexp, contents: Contents) -> Attempt<Self> {
        let names = object.attribute(ffi::R_ClassSymbol);
        let is_plain = names.kind() == kind::STRING
            && !names.has(layout::ALTREP)
            && (contents.is_s4 || names.attributes().is_null());
        match is_plain {
            true => Self::named(names.items(), contents),
            false => Ok(Self::UNKNOWN),
        }
    }

    #[inline]
    pub fn named(names: &[Sexp], contents: Contents) -> Attempt<Self> {
        let Some(first) = names.first() else {
            return Ok(Self::UNKNOWN);
        };
        let line = &RECENT.0[(first.word() >> 3 ^ contents.ty.tag()) as usize % LINES];
        if let Some((class, _)) = line.get().filter(|(_, own)| own.is(names, contents)) {
            return Ok(class);
        }
        let class =
            Self::find(names, contents).map_or_else(|| Self::register(names, contents), Ok)?;
        line.set(class.description().map(|own| (class, own)));
        Ok(class)
    }

    #[cold]
    fn find(names: &[Sexp], contents: Contents) -> Option<Self> {
        let is_it = |class: &Self| {
            class
                .description()
                .is_some_and(|own| own.is(names, contents))
        };
        BY_NAME.with_borrow(|all| all.get(&names[0])?.iter().copied().find(is_it))
    }

    #[cold]
    fn register(names: &[Sexp], contents: Contents) -> Attempt<Self> {
        // Each makes part of a method's name, which must not depend on the locale.
        let is_usual = |(at, name): (usize, &Sexp)| {
            name.is_ascii()
                && *name != ffi::R_NaString
                && (1..=200).contains(&name.length())
                && !names[..at].contains(name)
        };
        let count = DESCRIPTIONS.with_borrow(Vec::len);
        if count >= MOST_CLASSES || names.len() > 32 || !names.iter().enumerate().all(is_usual) {
            return Ok(Self::UNKNOWN);
        }
        let names = r::collect(kind::STRING, names)?;
        names.mark_shared();
        std::mem::forget(Protected::new(names));
        DESCRIPTIONS.with_borrow_mut(|all| all.push(Description { names, contents }));
        let class = Self(count as u16 + 1);
        BY_NAME.with_borrow_mut(|all| all.entry(names.items()[0]).or_default().push(class));
        Ok(class)
    }

    pub fn description(self) -> Option<Description> {
        let index = usize::from(self.0).checked_sub(1)?;
        Some(DESCRIPTIONS.with_borrow(|all| all[index]))
    }
}

impl Contents {
    /// Whether a value that has one element is a scalar, but for attributes that say nothing of its shape.
    pub fn may_be_scalar(self) -> bool {
        matches!(self.ty, Ty::Vector(element, Shape { rank: 0, labelled: false, .. })
            if element.is_numeric() || element == Element::String)
    }
}

impl Description {
    #[inline]
    fn is(&self, names: &[Sexp], contents: Contents) -> bool {
        let is_same = |(at, &name): (usize, &Sexp)| self.names.element::<Sexp>(at) == name;
        self.contents == contents
            && self.names.length() == names.len()
            && names.iter().enumerate().all(is_same)
    }

    pub fn inherits(&self, class: &[u8]) -> bool {
        self.names.items().iter().any(|own| own.bytes() == class)
    }
}
