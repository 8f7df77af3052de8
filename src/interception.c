/* Stands in for R's own functions for `function`, loops and assignment while enable_jit() is on.
   Only R's interpreter calls those. rust/jit/src/interception.rs is the other half. */

#include <Rinternals.h>

typedef SEXP (*primitive_function)(SEXP call, SEXP primitive, SEXP arguments, SEXP environment);

primitive_function rbc_own_function(SEXP primitive);
void rbc_note_closure(SEXP closure);
_Bool rbc_is_worth_taking(SEXP call, SEXP primitive, SEXP environment);
SEXP rbc_namespace(void);

SEXP rbc_make_closure(SEXP call, SEXP primitive, SEXP arguments, SEXP environment)
{
    SEXP closure = rbc_own_function(primitive)(call, primitive, arguments, environment);
    rbc_note_closure(closure);
    return closure;
}

SEXP rbc_run_statement(SEXP call, SEXP primitive, SEXP arguments, SEXP environment)
{
    /* Bytecode hands a statement that it cannot express straight back to the interpreter. */
    static SEXP taken;
    if (call == taken) {
        taken = NULL;
    } else if (rbc_is_worth_taking(call, primitive, environment)) {
        SEXP quoted = PROTECT(Rf_lang2(Rf_install("quote"), call));
        SEXP asking = PROTECT(Rf_lang3(Rf_install("take_statement"), quoted, environment));
        SEXP code = PROTECT(Rf_eval(asking, rbc_namespace()));
        if (code != R_NilValue) {
            taken = call;
            SEXP value = Rf_eval(code, environment);
            taken = NULL;
            UNPROTECT(3);
            return value;
        }
        UNPROTECT(3);
    }
    return rbc_own_function(primitive)(call, primitive, arguments, environment);
}
