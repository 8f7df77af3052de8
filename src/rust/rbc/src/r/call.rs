//! Asking R to do things. The caller's condition handlers see whatever R signals.

use diagnostic::Result;

use super::{Owned, Sexp, SexpType, characters, ffi, guarded, language, symbol};

/// Stack that is kept back for helpers, and for R to signal an error in.
const STACK_RESERVE: usize = 512 << 10;
/// What is assumed when R does not know the size of its stack.
const UNKNOWN_STACK: usize = 4 << 20;

pub fn eval(expression: Sexp, environment: Sexp) -> Result<Owned> {
    let arguments = [expression.word(), environment.word()];
    // SAFETY: `Rf_eval` takes two values, checks the second, and returns a value.
    unsafe { Ok(Sexp::from_word(guarded(ffi::Rf_eval, arguments)?).own()) }
}

/// Calls `function`, a function or a name, from `environment`. The arguments are values: a symbol
/// or a call among them is not evaluated.
pub fn call(function: Sexp, arguments: &[Sexp], environment: Sexp) -> Result<Owned> {
    eval(*call_on_values(function, arguments)?, environment)
}

/// What [`call`] evaluates.
#[inline]
pub fn call_on_values(function: Sexp, arguments: &[Sexp]) -> Result<Owned> {
    let mut quoted = Vec::new();
    let mut arguments = smallvec::SmallVec::<[Sexp; 8]>::from_slice(arguments);
    for argument in &mut arguments {
        use SexpType::{BCODESXP, LANGSXP, PROMSXP, SYMSXP};
        if matches!(argument.kind(), SYMSXP | LANGSXP | PROMSXP | BCODESXP) {
            let quote = eval(crate::symbol!("quote")?, ffi::R_BaseEnv)?;
            let wrapped = language(*quote, &[*argument])?;
            *argument = *wrapped;
            quoted.push(wrapped);
        }
    }
    language(function, &arguments)
}

/// Calls a function of this package, or of base R.
pub fn call_package(name: &str, arguments: &[Sexp]) -> Result<Owned> {
    call(symbol(name)?, arguments, namespace()?)
}

pub fn namespace() -> Result<Sexp> {
    // SAFETY: `rbc_namespace` returns an environment, which R's registry of namespaces protects.
    unsafe { Ok(Sexp::from_word(guarded(ffi::rbc_namespace, [])?)) }
}

/// `environment` must be an environment.
pub fn assign(name: Sexp, value: Sexp, environment: Sexp) -> Result<()> {
    assert!(environment.kind() == SexpType::ENVSXP && name.kind() == SexpType::SYMSXP);
    // SAFETY: `Rf_defineVar` takes a symbol, a value and an environment.
    unsafe {
        guarded(
            ffi::Rf_defineVar,
            [name.word(), value.word(), environment.word()],
        )
        .map(drop)
    }
}

/// Writes to R's console, where `sink()` and `capture.output()` see it.
pub fn print(text: &str) -> Result<()> {
    let text = characters(text)?.own();
    // SAFETY: `rbc_print` takes a CHARSXP.
    unsafe { guarded(ffi::rbc_print, [text.word()]).map(drop) }
}

/// Lets R act on Ctrl-C and `setTimeLimit()`. It may run handlers and finalisers.
pub fn check_interrupt() -> Result<()> {
    // SAFETY: `R_CheckUserInterrupt` takes no arguments.
    unsafe { guarded(ffi::R_CheckUserInterrupt, []).map(drop) }
}

/// How many bytes of the machine stack generated code may use from here.
pub fn stack_left() -> usize {
    match ffi::rbc_stack_left() {
        usize::MAX => UNKNOWN_STACK,
        left => left.saturating_sub(STACK_RESERVE),
    }
}
