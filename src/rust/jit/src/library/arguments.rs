//! How a lowering reads its call.

use crate::frames::{Argument, Source};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{Sexp, ffi};

/// A call's arguments, matched to the function's formals.
pub struct Arguments<'a> {
    pub(super) parameters: &'static str,
    pub(super) all: &'a [Argument<Val>],
    pub(super) named: &'a [(&'static [u8], usize)],
    pub(super) dots: &'a [usize],
    pub(super) is_default: bool,
}

impl Arguments<'_> {
    /// Where the argument of this name is in the call, if it was supplied.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.named
            .iter()
            .find(|named| named.0 == name.as_bytes())
            .map(|named| named.1)
    }

    /// The expression of the argument at this index.
    pub fn source(&self, index: usize) -> Option<Sexp> {
        match self.all[index].source {
            Source::Promise(code) | Source::Constant(code) => Some(code.expression()),
            _ => None,
        }
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.split_whitespace().any(|own| own == name)
    }

    pub fn get(&self, name: &str) -> Option<Val> {
        self.all[self.index_of(name)?].value
    }

    /// The argument for the row's parameter at `place`, from 0, which must be supplied.
    pub fn at(&self, place: usize) -> Lift<Val> {
        let parameter = self
            .parameters
            .split_whitespace()
            .nth(place)
            .and_then(|p| p.split('=').next());
        parameter
            .and_then(|name| self.get(name))
            .map_or_else(unsupported, Ok)
    }

    /// The argument of this name, or its default in the table.
    pub fn number(&self, l: &mut Lifter, name: &str) -> Lift<Val> {
        let defaults = self
            .parameters
            .split_whitespace()
            .filter_map(|parameter| parameter.split_once('='));
        let default = defaults
            .filter(|default| default.0 == name)
            .find_map(|default| default.1.parse().ok());
        self.get(name)
            .or_else(|| default.map(|default| Val::double(l.b.f64(default))))
            .map_or_else(unsupported, Ok)
    }

    /// A logical argument that must be a constant.
    pub fn flag(&self, name: &str, default: bool) -> Lift<bool> {
        self.get(name).map_or(Ok(default), |flag| {
            flag.constant_flag().map_or_else(unsupported, Ok)
        })
    }

    /// The arguments that go to `...`.
    pub fn dots(&self) -> impl ExactSizeIterator<Item = &Argument<Val>> + Clone {
        self.dots.iter().map(|&index| &self.all[index])
    }

    /// Their names as strings, which are empty for those that have none.
    pub fn tags(&self) -> Vec<Sexp> {
        let tag = |argument: &Argument<Val>| match argument.name.is_null() {
            true => ffi::R_BlankString,
            false => argument.name.print_name(),
        };
        self.dots().map(tag).collect()
    }

    pub fn dot_indices(&self) -> impl Iterator<Item = usize> {
        self.dots.iter().copied()
    }

    /// The name of the primitive, unless it has been through its methods already.
    pub fn unless_default<'a>(&self, name: &'a str) -> Option<&'a str> {
        (!self.is_default).then_some(name)
    }

    /// Runs `body` with another value for the first argument.
    pub fn with_first<T>(&self, value: Val, body: impl FnOnce(&Arguments) -> T) -> T {
        let mut all = self.all.to_vec();
        all[0].value = Some(value);
        body(&Arguments { all: &all, ..*self })
    }

    /// How many arguments the call has.
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Their values, if none is empty.
    pub fn values(&self) -> Lift<Vec<Val>> {
        self.dots()
            .map(|argument| argument.value.map_or_else(unsupported, Ok))
            .collect()
    }
}
