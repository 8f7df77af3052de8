//! The classes that machine code tells apart. Each has a number, which is part of a value's tag, so a
//! check of the type is all that dispatch needs.

use std::cell::RefCell;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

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

#[derive(Default)]
struct Registry {
    descriptions: Vec<Description>,
    by_hash: FxHashMap<u64, Class>,
}

thread_local! {
    static REGISTRY: RefCell<Registry> = RefCell::default();
}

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
        let hash = FxBuildHasher.hash_one((Sexp::words(names), contents));
        let known = REGISTRY.with_borrow(|registry| {
            let class = *registry.by_hash.get(&hash)?;
            let own = registry.descriptions[usize::from(class.0) - 1];
            let is_same = own.contents == contents && own.names.items() == names;
            Some(if is_same { class } else { Self::UNKNOWN })
        });
        known.map_or_else(|| Self::register(hash, names, contents), Ok)
    }

    #[cold]
    fn register(hash: u64, names: &[Sexp], contents: Contents) -> Attempt<Self> {
        // Each makes part of a method's name, which must not depend on the locale.
        let is_usual = |(at, name): (usize, &Sexp)| {
            name.is_ascii()
                && *name != ffi::R_NaString
                && (1..=200).contains(&name.length())
                && !names[..at].contains(name)
        };
        let count = REGISTRY.with_borrow(|registry| registry.descriptions.len());
        let is_short = (1..=32).contains(&names.len());
        if count == MOST_CLASSES || !is_short || !names.iter().enumerate().all(is_usual) {
            return Ok(Self::UNKNOWN);
        }
        let names = r::collect(kind::STRING, names)?;
        names.mark_shared();
        std::mem::forget(Protected::new(names));
        Ok(REGISTRY.with_borrow_mut(|registry| {
            registry.descriptions.push(Description { names, contents });
            let class = Self(registry.descriptions.len() as u16);
            *registry.by_hash.entry(hash).or_insert(class)
        }))
    }

    pub fn description(self) -> Option<Description> {
        let index = usize::from(self.0).checked_sub(1)?;
        REGISTRY.with_borrow(|registry| Some(registry.descriptions[index]))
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
    pub fn inherits(&self, class: &[u8]) -> bool {
        self.names.items().iter().any(|own| own.bytes() == class)
    }
}
