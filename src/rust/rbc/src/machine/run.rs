//! Running a program from start to end.

use std::cell::Cell;

use diagnostic::Result;
use machine::Options;
use machine::dynamic::Machine;

use super::host::RHost;
use super::{arguments, program, typed};
use crate::r::{self, Logical, Owned, Sexp};

thread_local! {
    pub(super) static RAN_NATIVELY: Cell<bool> = const { Cell::new(false) };
}

/// Gives a list of the result, which is empty if there is none.
#[unsafe(no_mangle)]
extern "C" fn rbc_run_program(object: Sexp, envir: Sexp, engine: Sexp, stack_limit: Sexp) -> Sexp {
    r::enter(|| {
        run(
            object,
            arguments::environment(envir)?,
            arguments::options(engine, stack_limit)?,
        )
    })
}

/// Whether native code took part in the latest run.
#[unsafe(no_mangle)]
extern "C" fn rbc_ran_natively() -> Sexp {
    r::enter(|| r::scalar(Logical::from(RAN_NATIVELY.get())))
}

fn run(object: Sexp, envir: Sexp, options: Options) -> Result<Owned> {
    let program = program(object)?;
    if program.is_typed() {
        return typed::run(program, object, envir, options);
    }
    let (mut machine, mut host) = (Machine::default(), RHost::new(&program, object, envir));
    let outcome = machine.run(&program, &mut host, options);
    RAN_NATIVELY.set(machine.ran_natively);
    outcome?;
    r::try_list(machine.stack.last().map(|&top| host.to_r(top.value())))
}
