//! How many threads a loop may use.

use std::sync::OnceLock;

use extendr_api::prelude::*;
use extendr_ffi::SEXP;

use crate::r;

/// The option's symbol, the number to use without it, and the process that this number is for.
struct Default {
    option: usize,
    threads: usize,
    process: u32,
}

static DEFAULT: OnceLock<Default> = OnceLock::new();

#[allow(improper_ctypes)]
unsafe extern "C" {
    fn Rf_GetOption1(name: SEXP) -> SEXP;
}

/// Lets loops use threads: by default one for each core that the process may use, up to `most`.
#[extendr]
fn start_threads(option: Robj, most: i32) -> Robj {
    r::reply(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        _ = DEFAULT.set(Default {
            // SAFETY: R never frees a symbol.
            option: unsafe { option.get() } as usize,
            threads: cores.min(most.max(1) as usize),
            process: std::process::id(),
        });
        native::threads::count_threads_with(threads);
        Ok(())
    })
}

/// How many threads a loop may use now, how many passes have run on threads, and for how long.
#[extendr]
fn thread_counts() -> Robj {
    r::reply(|| {
        Ok(vec![
            threads() as f64,
            native::threads::passes() as f64,
            native::threads::shared_seconds(),
        ])
    })
}

/// For tests: whether the loops that are compiled from now on use threads at once, whatever that costs.
#[extendr]
fn use_threads_eagerly(is_eager: bool) -> Robj {
    native::threads::set_eager(is_eager);
    r::reply(|| Ok(()))
}

/// This neither allocates nor jumps, since generated code calls it. An option that is no count means one.
fn threads() -> usize {
    use extendr_ffi::{ALTREP, INTEGER, R_NilValue, REAL, Rf_xlength, SEXPTYPE, TYPEOF};
    let Some(default) = DEFAULT.get() else {
        return 1;
    };
    // SAFETY: This is R's thread, and each read follows a test of the type and the length.
    unsafe {
        let value = Rf_GetOption1(default.option as SEXP);
        match TYPEOF(value) {
            _ if value == R_NilValue && default.process == std::process::id() => default.threads,
            _ if ALTREP(value) != 0 || Rf_xlength(value) != 1 => 1,
            SEXPTYPE::INTSXP => (*INTEGER(value)).max(1) as usize,
            SEXPTYPE::REALSXP => (*REAL(value) as usize).max(1),
            _ => 1,
        }
    }
}

extendr_module! {
    mod threads;
    fn start_threads;
    fn thread_counts;
    fn use_threads_eagerly;
}
