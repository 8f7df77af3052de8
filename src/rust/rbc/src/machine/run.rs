//! Running a program from start to end.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use diagnostic::Result;
use extendr_api::{Robj, extendr, extendr_module};
use machine::dynamic::Machine;
use machine::{Constant, Engine, Instruction, Options, Program};

use super::host::RHost;
use super::{arguments, program, typed};
use crate::r::{self, Owned, Sexp};

extendr_module! {
    mod run;
    fn is_interpreted;
    fn ran_natively;
}

static RAN_NATIVELY: AtomicBool = AtomicBool::new(false);

/// Notes whether native code took part in the latest run.
#[inline]
pub fn note_native_run(is_native: bool) {
    RAN_NATIVELY.store(is_native, Relaxed);
}

/// Gives a list of the result, which is empty if there is none. `make_envir` is `NULL`, or a function
/// to call for the default environment, which costs more than a short program does.
#[unsafe(no_mangle)]
extern "C" fn rbc_run_program(
    object: Sexp,
    envir: Sexp,
    make_envir: Sexp,
    engine: Sexp,
    stack_limit: Sexp,
) -> Sexp {
    r::enter(|| {
        let (program, options) = (program(object)?, arguments::options(engine, stack_limit)?);
        if make_envir.is_null() {
            return run(program, object, arguments::environment(envir)?, options);
        }
        if program.is_typed() {
            return typed::run(program, object, None, options);
        }
        let made = needs_environment(&program)
            .then(|| r::call(make_envir, &[], r::ffi::R_BaseEnv))
            .transpose()?;
        run(
            program,
            object,
            made.as_deref().map_or(r::ffi::R_BaseEnv, |&envir| envir),
            options,
        )
    })
}

/// Checks the options for code that R's VM will run, and says whether they ask for no native code.
#[extendr]
fn is_interpreted(engine: Sexp, stack_limit: Sexp) -> Robj {
    r::reply(|| {
        let options = arguments::options(engine, stack_limit)?;
        Ok(options.engine == Engine::Interpreter)
    })
}

/// Whether native code took part in the latest run.
#[extendr]
fn ran_natively() -> bool {
    RAN_NATIVELY.load(Relaxed)
}

/// Whether it has variables, or may call a method.
fn needs_environment(program: &Program) -> bool {
    let reaches_out = |it: &Instruction| {
        matches!(
            it,
            Instruction::Load(_) | Instruction::Store(_) | Instruction::Print
        )
    };
    program.code().iter().any(reaches_out)
        || program
            .constants()
            .iter()
            .any(|it| matches!(it, Constant::Foreign(_)))
}

fn run(program: Rc<Program>, object: Sexp, envir: Sexp, options: Options) -> Result<Owned> {
    if program.is_typed() {
        return typed::run(program, object, Some(envir), options);
    }
    let (mut machine, mut host) = (Machine::default(), RHost::new(&program, object, envir));
    let outcome = machine.run(&program, &mut host, options);
    note_native_run(machine.ran_natively);
    outcome?;
    // Nothing protects a new scalar, so it must be made after the list that holds it.
    let top = machine.stack.last().into_iter();
    r::try_list(top.map(|&top| host.to_r(top.value())))
}
