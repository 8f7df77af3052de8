/* Takes the place of jit()'s entries and hooks on an R that has failed the self-test. A function that
   was saved elsewhere still has them, and then runs as plain R. */

#include <Rinternals.h>

SEXP rbc_namespace(void);

static void note_saved_function(void)
{
    SEXP call = PROTECT(Rf_lang1(Rf_install("note_saved_function")));
    Rf_eval(call, rbc_namespace());
    UNPROTECT(1);
}

/* A .Call entry. It clears the hook's flag, which is its one logical argument. */
SEXP rbc_jit_stand_aside(SEXP handle, SEXP second, SEXP third)
{
    LOGICAL(TYPEOF(second) == LGLSXP ? second : third)[0] = 0;
    note_saved_function();
    return R_NilValue;
}

/* An .External2 entry. It runs the original code, which is the first thing that the handle holds. */
SEXP rbc_jit_run_aside(SEXP call, SEXP primitive, SEXP arguments, SEXP environment)
{
    note_saved_function();
    return Rf_eval(VECTOR_ELT(R_ExternalPtrProtected(CADR(arguments)), 0), environment);
}
