//! What `enable_jit()` takes from R's interpreter. R offers its compiler only the loops of the global
//! environment, and most functions only at their second call. `src/interception.c` is the other half.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use crate::r::{self, Attempt, Setting, Sexp, ffi, kind, layout};
use crate::vm;

const LOOPS: [&str; 3] = ["for", "while", "repeat"];
const ASSIGNMENTS: [&str; 2] = ["<-", "="];
/// These loop over a function or an expression.
const FUNCTIONALS: [&str; 10] = [
    "lapply",
    "sapply",
    "vapply",
    "mapply",
    "apply",
    "tapply",
    "replicate",
    "Map",
    "Reduce",
    "Filter",
];
/// Code inside these does not run as part of the code around it.
const ASIDES: [&str; 6] = ["function", "quote", "bquote", "expression", "~", "local"];

/// How many calls in a function or a statement are looked at.
const MOST_CALLS: usize = 500;

#[derive(Default)]
struct Names {
    looping: Vec<Sexp>,
    asides: Vec<Sexp>,
}

thread_local! {
    static NAMES: RefCell<Names> = RefCell::default();
    /// The bits of a closure that have R offer it at its next call.
    static DUE: Cell<u64> = const { Cell::new(0) };
}

unsafe extern "C" {
    fn rbc_make_closure();
    fn rbc_run_statement();
}

/// `called` is a short function of the workspace that R has called once, and so has marked.
pub fn start(called: Sexp) -> Attempt<()> {
    let symbols =
        |names: &[&str]| -> Attempt<Vec<_>> { names.iter().map(|name| r::symbol(name)).collect() };
    NAMES.set(Names {
        looping: [symbols(&LOOPS)?, symbols(&FUNCTIONALS)?].concat(),
        asides: symbols(&ASIDES)?,
    });
    DUE.set(called.header() & layout::SEEN);
    install(true)
}

pub fn stop() -> Attempt<()> {
    install(false)
}

fn install(is_on: bool) -> Attempt<()> {
    let statements = LOOPS.into_iter().chain(ASSIGNMENTS);
    let ours = statements.map(|name| (name, rbc_run_statement as unsafe extern "C" fn()));
    for (name, function) in ours.chain([("function", rbc_make_closure as _)]) {
        vm::replace_function(r::symbol(name)?, is_on.then_some(function));
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn rbc_own_function(primitive: Sexp) -> Option<unsafe extern "C" fn()> {
    vm::own_function(primitive)
}

/// Has R offer one of the user's functions at its first call, if it loops.
#[unsafe(no_mangle)]
pub extern "C" fn rbc_note_closure(closure: Sexp) {
    if loops(closure.body()) && is_users(closure.environment()) {
        closure.set_bits(DUE.get(), DUE.get());
    }
}

/// Whether this is a loop of the user's, or gives a variable the result of one.
#[unsafe(no_mangle)]
extern "C" fn rbc_is_worth_taking(call: Sexp, primitive: Sexp, environment: Sexp) -> bool {
    let head = call.car();
    let is_direct =
        call.kind() == kind::CALL && head.kind() == kind::SYMBOL && head.cdr() == primitive;
    is_direct
        && loops(call)
        && is_plain(call)
        && is_users(environment)
        && !environment.has(layout::DEBUG)
        && !Setting::Jit.is_off()
}

/// Errors in a malformed statement, or in an assignment to a part, differ once it is compiled.
fn is_plain(call: Sexp) -> bool {
    let is_named = || call.cdr().car().kind() == kind::SYMBOL;
    match (call.car().print_name().bytes(), call.cdr().cells().count()) {
        (b"for", 3) | (b"<-" | b"=", 2) => is_named(),
        (b"while", 2) | (b"repeat", 1) => true,
        _ => false,
    }
}

fn is_users(environment: Sexp) -> bool {
    environment.top_level() == ffi::R_GlobalEnv
}

fn loops(code: Sexp) -> bool {
    let is_call = |code: &Sexp| code.kind() == kind::CALL;
    let mut waiting: SmallVec<[Sexp; 32]> = Some(code).filter(is_call).into_iter().collect();
    NAMES.with_borrow(|names| {
        let mut calls = (0..MOST_CALLS).map_while(|_| {
            let call = waiting.pop()?;
            if !names.asides.contains(&call.car()) {
                waiting.extend(call.cells().take(MOST_CALLS).map(Sexp::car).filter(is_call));
            }
            Some(call)
        });
        calls.any(|call| names.looping.contains(&call.car()))
    })
}
