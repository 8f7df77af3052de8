//! The entries of `jit()`.

mod raw;

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use jit::{Failure, Row, Trial, hooks, profile, switch};

use crate::r::{self, Logical, NA_INTEGER, Owned, Sexp};

extendr_module! {
    mod jit;
    fn jit_start_vm;
    fn jit_patch;
    fn jit_patch_all;
    fn jit_replace_body;
    fn jit_is_jitted;
    fn jit_is_asked_for;
    fn jit_turn_switch;
    fn jit_adopt;
    fn jit_report;
    fn jit_shortcuts;
    fn jit_start_profile;
    fn jit_stop_profile;
    fn jit_original;
    fn jit_catalogue;
}

#[extendr]
fn jit_start_vm(parts: Sexp) -> Robj {
    r::reply(|| jit::start_vm(for_jit(parts)).map_err(jumped))
}

#[extendr]
fn jit_patch(original: Sexp, environment: Sexp, name: Sexp, strict: Sexp, trial: Sexp) -> Robj {
    r::reply(|| {
        let (name, is_strict) = (name.text()?.unwrap_or_default(), strict.flag("strict")?);
        let trial = match trial.slice::<i32>()? {
            Some(&[seed, period]) => Some(Trial::new(seed as u32, period)),
            _ => None,
        };
        ours(jit::patch(
            for_jit(original),
            for_jit(environment),
            &name,
            is_strict,
            trial,
        ))
    })
}

/// `names` is a list of strings.
#[extendr]
fn jit_patch_all(closures: Sexp, names: Sexp, strict: Sexp) -> Robj {
    r::reply(|| {
        let names = names
            .items()
            .map(|name| Ok(name.text()?.unwrap_or_default().to_string()));
        let names: Vec<_> = names.collect::<Result<_>>()?;
        ours(jit::patch_all(
            for_jit(closures),
            &names,
            strict.flag("strict")?,
        ))
    })
}

#[extendr]
fn jit_replace_body(closure: Sexp, body: Sexp) -> Robj {
    r::reply(|| {
        switch::replace_body(for_jit(closure), for_jit(body));
        Ok(())
    })
}

#[extendr]
fn jit_is_jitted(code: Sexp) -> Robj {
    r::reply(|| switch::is_jitted(for_jit(code)).map_err(jumped))
}

#[extendr]
fn jit_is_asked_for(code: Sexp) -> Robj {
    r::reply(|| Ok(jit::is_asked_for(for_jit(code))))
}

#[extendr]
fn jit_turn_switch(called: Sexp) -> Robj {
    r::reply(|| switch::turn(for_jit(called)).map_err(jumped))
}

#[extendr]
fn jit_adopt(closure: Sexp, name: Sexp) -> Robj {
    r::reply(|| {
        let name = name.text()?.unwrap_or_default();
        switch::adopt(for_jit(closure), &name).map_err(jumped)
    })
}

#[extendr]
fn jit_report(code: Sexp) -> Robj {
    r::reply(|| match hooks::report(for_jit(code)).map_err(error)? {
        Some(rows) => columns(&rows),
        None => Ok(Sexp::null().own()),
    })
}

#[extendr]
fn jit_shortcuts(code: Sexp) -> Robj {
    r::reply(|| Ok(hooks::shortcuts_taken(for_jit(code)).map_err(error)? as f64))
}

#[extendr]
fn jit_start_profile(inline: Sexp) -> Robj {
    r::reply(|| Ok(profile::start(inline.flag("inline")?)))
}

/// A row for each step of each sample.
#[extendr]
fn jit_stop_profile() -> Robj {
    r::reply(|| {
        let samples: Vec<_> = profile::stop().into_iter().collect();
        let steps: Vec<_> = samples.iter().flat_map(|((_, steps), _)| steps).collect();
        r::record([
            (
                "activity",
                r::vector(samples.iter().map(|((activity, _), _)| *activity as i32))?,
            ),
            (
                "ticks",
                r::vector(samples.iter().map(|&(_, ticks)| f64::from(ticks)))?,
            ),
            (
                "depth",
                r::vector(samples.iter().map(|((_, steps), _)| steps.len() as i32))?,
            ),
            ("fun", r::strings(steps.iter().map(|step| &step.function))?),
            ("class", r::strings(steps.iter().map(|step| &step.class))?),
            (
                "inlined",
                r::strings(steps.iter().map(|step| &step.inlined))?,
            ),
            (
                "line",
                r::vector(steps.iter().map(|step| step.line.unwrap_or(NA_INTEGER)))?,
            ),
            (
                "threads",
                r::strings(steps.iter().map(|step| &step.threads))?,
            ),
            ("code", r::strings(steps.iter().map(|step| &step.code))?),
            (
                "is_users",
                r::vector(steps.iter().map(|step| Logical::from(step.is_users)))?,
            ),
            (
                "operand",
                r::strings(steps.iter().map(|step| &step.operand.text))?,
            ),
            (
                "operand_class",
                r::strings(steps.iter().map(|step| &step.operand.class))?,
            ),
            (
                "operand_length",
                r::vector(steps.iter().map(|step| step.operand.length as f64))?,
            ),
            (
                "calls_users",
                r::vector(steps.iter().map(|step| Logical::from(step.calls_users)))?,
            ),
            (
                "obstacle",
                r::strings(steps.iter().map(|step| &step.obstacle))?,
            ),
        ])
    })
}

#[extendr]
fn jit_original(code: Sexp) -> Robj {
    r::reply(|| Ok(object(jit::original(for_jit(code)))))
}

#[extendr]
fn jit_catalogue() -> Robj {
    r::reply(|| {
        let rows: Vec<_> = jit::catalogue().collect();
        r::data_frame([
            ("group", r::strings(rows.iter().map(|row| row.0))?),
            ("name", r::strings(rows.iter().map(|row| row.1))?),
            (
                "native",
                r::vector(rows.iter().map(|row| Logical::from(row.2)))?,
            ),
        ])
    })
}

fn columns(rows: &[Row]) -> Result<Owned> {
    r::record([
        ("fun", r::strings(rows.iter().map(|row| &row.function))?),
        (
            "line",
            r::vector(rows.iter().map(|row| row.line.unwrap_or(NA_INTEGER)))?,
        ),
        ("code", r::list(rows.iter().map(|row| object(row.code)))?),
        (
            "formals",
            r::list(rows.iter().map(|row| object(row.formals)))?,
        ),
        (
            "native",
            r::vector(rows.iter().map(|row| Logical::from(row.is_native)))?,
        ),
        ("types", r::strings(rows.iter().map(|row| &row.types))?),
        ("exits", r::vector(rows.iter().map(|row| row.exits as f64))?),
        ("reason", r::strings(rows.iter().map(|row| &row.reason))?),
        ("threads", r::strings(rows.iter().map(|row| &row.threads))?),
        ("runs", r::vector(rows.iter().map(|row| row.runs as f64))?),
        (
            "passes",
            r::vector(rows.iter().map(|row| row.passes as f64))?,
        ),
        (
            "refused",
            r::vector(rows.iter().map(|row| Logical::from(row.is_refused)))?,
        ),
        (
            "stumbles",
            r::vector(rows.iter().map(|row| row.stumbles as f64))?,
        ),
    ])
}

fn ours(result: std::result::Result<jit::Sexp, Failure>) -> Result<Sexp> {
    result.map(object).map_err(error)
}

fn object(object: jit::Sexp) -> Sexp {
    // SAFETY: Both types are the address of one of R's objects.
    unsafe { Sexp::from_word(object.word() as usize) }
}

fn for_jit(value: Sexp) -> jit::Sexp {
    // SAFETY: As above.
    unsafe { std::mem::transmute(value) }
}

fn jumped(jump: jit::Jump) -> Error {
    error(jump.into())
}

fn error(failure: Failure) -> Error {
    match failure {
        Failure::Error(error) => error,
        Failure::Jump(jump) => r::resume_later(object(jump.into_token())),
    }
}
