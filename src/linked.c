/* Calls a script's linked function, so that an error in it can be told where the script was. */

#include <stddef.h>

#include <Rinternals.h>

SEXP rbc_namespace(void);

struct linked_call {
    SEXP call, scope, program;
    size_t instruction;
};

static SEXP evaluate(void *data)
{
    struct linked_call *linked = data;
    return Rf_eval(linked->call, linked->scope);
}

static SEXP locate(SEXP condition, void *data)
{
    struct linked_call *linked = data;
    SEXP instruction = PROTECT(Rf_ScalarInteger((int) linked->instruction));
    SEXP call = Rf_lang4(Rf_install("locate_linked_error"), condition, linked->program, instruction);
    PROTECT(call);
    Rf_eval(call, rbc_namespace());
    UNPROTECT(2);
    return R_NilValue;
}

SEXP rbc_call_linked(SEXP call, SEXP scope, SEXP program, size_t instruction)
{
    struct linked_call linked = {call, scope, program, instruction};
    return R_withCallingErrorHandler(evaluate, &linked, locate, &linked);
}
