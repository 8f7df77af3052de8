//! The entries of `jit()`: those that R code calls, and those that patched bytecode does.

use diagnostic::{Error, Result};
use jit::{Failure, Owner, Row, Trial, hooks, profile, switch};

use crate::r::{self, Logical, NA_INTEGER, Owned, Sexp};

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_start(parts: jit::Sexp, caller: jit::Sexp, frame: jit::Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(jit::start(parts, caller, frame))))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_start_vm(parts: jit::Sexp) -> Sexp {
    r::enter(|| {
        r::scalar(Logical::from(
            jit::start_vm(parts).map_err(|jump| error(jump.into()))?,
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_probe(question: Sexp, specimen: jit::Sexp) -> Sexp {
    r::enter(|| {
        let question = question.text()?.unwrap_or_default();
        r::scalar(Logical::from(jit::probe(&question, specimen)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_patch(
    original: jit::Sexp,
    environment: jit::Sexp,
    name: Sexp,
    strict: Sexp,
    trial: Sexp,
) -> Sexp {
    r::enter(|| {
        let (name, is_strict) = (name.text()?.unwrap_or_default(), strict.flag("strict")?);
        let trial = match trial.slice::<i32>()? {
            Some(&[seed, period]) => Some(Trial::new(seed as u32, period)),
            _ => None,
        };
        ours(jit::patch(original, environment, &name, is_strict, trial))
    })
}

/// `names` is a list of strings.
#[unsafe(no_mangle)]
extern "C" fn rbc_jit_patch_all(closures: jit::Sexp, names: jit::Sexp, strict: Sexp) -> Sexp {
    r::enter(|| {
        let names = names
            .items()
            .iter()
            .map(|&name| Ok(object(name).text()?.unwrap_or_default().to_string()));
        let names: Vec<_> = names.collect::<Result<_>>()?;
        ours(jit::patch_all(closures, &names, strict.flag("strict")?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_take_block(frame: jit::Sexp, strict: Sexp) -> Sexp {
    r::enter(|| {
        let entry = jit::take_argument(frame, strict.flag("strict")?).map_err(jumped)?;
        Ok(entry.map_or_else(Sexp::null, object))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_replace_body(closure: jit::Sexp, body: jit::Sexp) -> Sexp {
    switch::replace_body(closure, body);
    Sexp::null()
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_is_jitted(code: jit::Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(switch::is_jitted(code).map_err(jumped)?)))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_is_asked_for(code: jit::Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(jit::is_asked_for(code))))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_turn_switch(called: jit::Sexp) -> Sexp {
    r::enter(|| {
        switch::turn(called).map_err(jumped)?;
        Ok(Sexp::null())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_adopt(closure: jit::Sexp, name: Sexp) -> Sexp {
    r::enter(|| {
        let name = name.text()?.unwrap_or_default();
        r::scalar(Logical::from(
            switch::adopt(closure, &name).map_err(jumped)?,
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_adopt_statement(source: jit::Sexp, environment: jit::Sexp) -> Sexp {
    r::enter(|| {
        let entry = jit::block(source, environment, Owner::Switch).map_err(jumped)?;
        Ok(entry.map_or_else(Sexp::null, object))
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_enter(handle: jit::Sexp, flag: jit::Sexp, witness: jit::Sexp) -> Sexp {
    // SAFETY: Only a region's hook calls this entry.
    r::enter(|| ours(unsafe { hooks::enter(handle, flag, witness) }))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_twin(handle: jit::Sexp, name: jit::Sexp, flag: jit::Sexp) -> Sexp {
    // SAFETY: Only the hook that redirects a call calls this entry.
    r::enter(|| ours(unsafe { hooks::redirect(handle, name, flag) }))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_seek(taken: jit::Sexp) -> Sexp {
    // SAFETY: Only code that has just started a loop calls this entry.
    r::enter(|| ours(Ok(unsafe { hooks::seek(taken) })))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_restore(record: jit::Sexp, flag: jit::Sexp, witness: jit::Sexp) -> Sexp {
    r::enter(|| ours(hooks::restore(record, flag, witness)))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_set_cell(change: jit::Sexp) -> Sexp {
    object(hooks::set_cell(change))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_report(code: jit::Sexp) -> Sexp {
    r::enter(|| match hooks::report(code).map_err(error)? {
        Some(rows) => columns(&rows),
        None => Ok(Sexp::null().own()),
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_shortcuts(code: jit::Sexp) -> Sexp {
    r::enter(|| r::scalar(hooks::shortcuts_taken(code).map_err(error)? as f64))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_start_profile(inline: Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(profile::start(inline.flag("inline")?))))
}

/// A row for each step of each sample.
#[unsafe(no_mangle)]
extern "C" fn rbc_jit_stop_profile() -> Sexp {
    r::enter(|| {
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

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_original(code: jit::Sexp) -> Sexp {
    object(jit::original(code))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_jit_catalogue() -> Sexp {
    r::enter(|| {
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

fn jumped(jump: jit::Jump) -> Error {
    error(jump.into())
}

fn error(failure: Failure) -> Error {
    match failure {
        Failure::Error(error) => error,
        Failure::Jump(jump) => r::resume_later(object(jump.into_token())),
    }
}
