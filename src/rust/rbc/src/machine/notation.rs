//! R's own reading and writing of literals.

use std::cell::RefCell;

use diagnostic::{Error, Result};
use machine::{Constant, ConstantId, Notation, Program, write_literal};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::object;
use crate::r::{self, Owned, Sexp, ffi};

/// Holds the constants that the machine cannot see, as a program is assembled or printed.
#[derive(Default)]
pub struct RNotation {
    /// The constants of a program that exists.
    listed: Option<Sexp>,
    detail: Detail,
    read: RefCell<FxHashMap<ConstantId, Owned>>,
    /// R values that generated assembly refers to, by the text between their braces.
    named: FxHashMap<String, Sexp>,
}

/// How a large constant is written.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detail {
    /// In full, to be assembled again.
    #[default]
    Exact,
    /// Only its start, to be looked at.
    Brief,
}

impl RNotation {
    pub fn of(program_object: Sexp, detail: Detail) -> Self {
        Self {
            detail,
            listed: Some(object::constants(program_object)),
            ..Self::default()
        }
    }

    /// A literal for `value`, which the caller protects. It is never deparsed.
    pub fn literal(&mut self, value: Sexp) -> Result<String> {
        if let Some(constant) = object::plain_constant(value)? {
            return write_literal(&constant, self);
        }
        let name = format!("value {}", self.named.len() + 1);
        self.named.insert(name.clone(), value);
        Ok(format!("{{{name}}}"))
    }

    pub fn text_literal(&self, text: &str) -> Result<String> {
        write_literal(&Constant::String(Some(text.into())), self)
    }

    /// The R object for a program that was assembled in this notation.
    pub fn into_object(self, program: Program) -> Result<Owned> {
        let read = self.read.into_inner();
        let constants = |it: &Program| object::constants_list(it, |id| *read[&id]);
        object::with_constants(program, constants, Vec::new())
    }
}

impl Notation for RNotation {
    fn read_number(&self, text: &str) -> f64 {
        read_number(text)
    }

    fn read_value(&self, id: ConstantId, code: &str) -> Result<()> {
        let value = match self.named.get(code) {
            Some(value) => value.own(),
            None => attempt("read_constant", &[*r::string(code)?], Error::syntax)?,
        };
        self.read.borrow_mut().insert(id, value);
        Ok(())
    }

    fn write_value(&self, id: ConstantId) -> Result<String> {
        let value = self
            .listed
            .and_then(|list| list.item(id.index()))
            .unwrap_or(Sexp::null());
        let is_brief = r::scalar(r::Logical::from(self.detail == Detail::Brief))?;
        Ok(r::call_package("write_constant", &[value, *is_brief])?
            .text()?
            .unwrap_or_default()
            .into())
    }
}

/// The double that R's parser makes of `text`.
pub fn read_number(text: &str) -> f64 {
    let mut bytes = SmallVec::<[u8; 32]>::from_slice(text.as_bytes());
    bytes.push(0);
    // SAFETY: The text ends in a NUL, and R allows a null pointer for its end.
    unsafe { ffi::R_strtod(bytes.as_ptr().cast(), std::ptr::null_mut()) }
}

/// Calls one of the package's functions that gives a list of its value, or an error's message.
pub fn attempt(function: &str, arguments: &[Sexp], error: fn(String) -> Error) -> Result<Owned> {
    let outcome = r::call_package(function, arguments)?;
    match outcome.item(0) {
        Some(value) => Ok(value.own()),
        None => Err(error(outcome.text()?.unwrap_or_default().into())),
    }
}
