//! Checks of the arguments that the machine's functions share.

use diagnostic::{Error, Result, limits};
use machine::{Engine, Options};

use crate::r::{Sexp, SexpType};

const ENGINES: [(&str, Engine); 3] = [
    ("auto", Engine::Auto),
    ("interpreter", Engine::Interpreter),
    ("native", Engine::Native),
];

/// As `match.arg()` would read it: the whole default means the first, and a prefix will do.
pub fn engine(engine: Sexp) -> Result<Engine> {
    let name = engine.string_at(0)?.unwrap_or_default();
    let is_one = engine.length() == 1 || engine.length() == ENGINES.len() && name == ENGINES[0].0;
    let found = ENGINES
        .iter()
        .find(|row| is_one && !name.is_empty() && row.0.starts_with(&*name));
    found.map(|row| row.1).ok_or_else(|| {
        Error::wrong_type(r#"`engine` must be "auto", "interpreter" or "native""#)
            .suggest(&name, ENGINES.map(|row| row.0))
    })
}

pub fn options(engine_name: Sexp, stack_limit: Sexp) -> Result<Options> {
    let limit = (!stack_limit.is_null())
        .then(|| count(stack_limit, "stack_limit"))
        .transpose()?;
    let stack_limit = limit.map(|limit| limit.min(limits::STACK_WORDS.value as u64) as usize);
    Ok(Options {
        engine: engine(engine_name)?,
        stack_limit,
    })
}

/// A whole number from 0 to `Inf`.
pub fn count(value: Sexp, name: &str) -> Result<u64> {
    match value.number()? {
        Some(number) if number >= 0.0 && number.floor() == number => Ok(number as u64),
        _ => Err(Error::wrong_type(format!(
            "`{name}` must be one whole number, 0 or more"
        ))),
    }
}

pub fn environment(envir: Sexp) -> Result<Sexp> {
    match envir.kind() {
        SexpType::ENVSXP => Ok(envir),
        _ => Err(Error::wrong_type("`envir` must be an environment")),
    }
}
