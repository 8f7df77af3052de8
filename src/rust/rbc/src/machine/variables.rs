//! The variables that a paused machine shows.

use diagnostic::Result;
use extendr_api::{Robj, extendr, extendr_module};
use machine::{Instruction, Program};
use rustc_hash::FxHashSet;

use super::{Variable, arguments};
use crate::r::{self, Owned, Sexp};

extendr_module! {
    mod variables;
    fn settled_variables;
}

#[extendr]
fn settled_variables(names: Sexp, envir: Sexp) -> Robj {
    r::reply(|| named_in(names, arguments::environment(envir)?))
}

/// [`settled`] for a character vector.
pub fn named_in(names: Sexp, envir: Sexp) -> Result<Owned> {
    let names = (0..names.length()).filter_map(|index| names.string_at(index).transpose());
    let names = names.collect::<Result<Vec<_>>>()?;
    settled(names.iter().map(|name| &**name), envir)
}

/// A list of those variables that have a value which can be had without running R code.
pub fn settled<'a>(names: impl Iterator<Item = &'a str>, envir: Sexp) -> Result<Owned> {
    let mut found = Vec::new();
    for name in
        names.filter(|name| !name.is_empty() && name.len() <= diagnostic::limits::NAME_BYTES.value)
    {
        let value = Variable::look_up(r::symbol(name)?, envir)?.value;
        found.extend(value.map(|value| (name, value.own())));
    }
    r::record(found)
}

/// Those of a program on R's values, in the order of their first uses.
pub fn variable_names(program: &Program) -> Vec<&str> {
    let mut seen = FxHashSet::default();
    let names = program
        .code()
        .iter()
        .filter_map(|instruction| match *instruction {
            Instruction::Load(name) | Instruction::Store(name) => Some(program.name(name)),
            _ => None,
        });
    names.filter(|name| seen.insert(*name)).collect()
}
