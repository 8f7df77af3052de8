/* Takes the place of jit()'s hooks on an R that has failed the self-test. A function that was saved
   elsewhere still has them, and then runs as plain R. */

#include <Rinternals.h>

SEXP rbc_namespace(void);

/* A .Call entry. It clears the hook's flag, which is its one logical argument. */
SEXP rbc_jit_stand_aside(SEXP handle, SEXP second, SEXP third)
{
    LOGICAL(TYPEOF(second) == LGLSXP ? second : third)[0] = 0;
    SEXP call = PROTECT(Rf_lang1(Rf_install("note_saved_function")));
    Rf_eval(call, rbc_namespace());
    UNPROTECT(1);
    return R_NilValue;
}
