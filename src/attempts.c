/* The parts of jit()'s calls into R that a long jump may cross, and that so cannot be Rust.
   rust/jit/src/r/guard.rs runs them through rbc_guarded(). */

#include <stdint.h>

#include <R.h>
#include <Rinternals.h>
#include <Rversion.h>

typedef uintptr_t word;

LibExtern void *R_GlobalContext;
LibExtern int R_interrupts_suspended, R_Visible;

void Rf_begincontext(void *context, int kind, SEXP call, SEXP frame, SEXP caller, SEXP arguments,
                     SEXP function);
void Rf_endcontext(void *context);

enum { C_CODE = 8, MOST_CONTEXT_WORDS = 112 };

struct attempt {
    word (*function)(word, word, word, word);
    word arguments[4];
    /* Which word of a context holds its call. */
    size_t call;
    /* A cell with an exiting handler for every condition, or NULL. */
    SEXP trap;
    /* Which word of a context holds R's list of handlers. */
    size_t handlers;
    /* Whether the handler may catch an interrupt or a time limit, which will not come again. */
    int is_interruptible;
};

word rbc_attempt(const struct attempt *attempt)
{
    /* Errors name the call of the innermost context, which is the guard's own. */
    word *context = R_GlobalContext, *outer = (word *) context[0];
    context[attempt->call] = outer[attempt->call];

    const word *a = attempt->arguments;
    if (attempt->trap == NULL)
        return attempt->function(a[0], a[1], a[2], a[3]);

    /* R hides its list, but takes that of a context which ends. The guard's puts the old one back. */
    word scratch[MOST_CONTEXT_WORDS];
    Rf_begincontext(scratch, C_CODE, R_NilValue, R_BaseEnv, R_BaseEnv, R_NilValue, R_NilValue);
    SETCDR(attempt->trap, (SEXP) scratch[attempt->handlers]);
    scratch[attempt->handlers] = (word) attempt->trap;
    Rf_endcontext(scratch);

    /* A jump restores the flag. */
    int was_suspended = R_interrupts_suspended;
    R_interrupts_suspended = was_suspended || !attempt->is_interruptible;
    word result = attempt->function(a[0], a[1], a[2], a[3]);
    R_interrupts_suspended = was_suspended;
    return result;
}

/* Calls a maths routine on `count` numbers and two flags, which every supported ABI lets it ignore.
   The result replaces the first number. */
void rbc_call_routine(void (*routine)(void), size_t count, double *x, const int *flags)
{
    typedef double D;
    int p = flags[0], q = flags[1];
    if (count == 1)
        x[0] = ((D (*)(D)) routine)(x[0]);
    else if (count == 2)
        x[0] = ((D (*)(D, D, int, int)) routine)(x[0], x[1], p, q);
    else if (count == 3)
        x[0] = ((D (*)(D, D, D, int, int)) routine)(x[0], x[1], x[2], p, q);
    else
        x[0] = ((D (*)(D, D, D, D, int, int)) routine)(x[0], x[1], x[2], x[3], p, q);
}

/* R's answer as an object, which is what a guarded call gives. */
SEXP rbc_identical(SEXP a, SEXP b, intptr_t flags)
{
    return Rf_ScalarLogical(R_compute_identical(a, b, (int) flags));
}

/* from:to, which only R's own operator makes compact. */
SEXP rbc_range(intptr_t from, intptr_t to)
{
    SEXP first = PROTECT(Rf_ScalarInteger((int) from)), last = PROTECT(Rf_ScalarInteger((int) to));
    int was_visible = R_Visible;
    SEXP range = Rf_eval(PROTECT(Rf_lang3(Rf_install(":"), first, last)), R_BaseEnv);
    R_Visible = was_visible;
    UNPROTECT(3);
    return range;
}

struct pieces {
    const char *text;
    const int *lengths;
    size_t count;
};

/* Sets the strings from index `at` on to consecutive pieces of UTF-8 text. */
void rbc_set_strings(SEXP strings, size_t at, const struct pieces *pieces)
{
    const char *text = pieces->text;
    for (size_t i = 0; i < pieces->count; text += pieces->lengths[i++])
        SET_STRING_ELT(strings, at + i, Rf_mkCharLenCE(text, pieces->lengths[i], CE_UTF8));
}

/* A .Call entry. With no frame of its own, it raises again an error that was trapped, or for NULL
   the interrupt that is pending. A handler may resume that. */
SEXP rbc_jit_raise(SEXP message)
{
    if (message != R_NilValue)
        Rf_error("%s", R_CHAR(STRING_ELT(message, 0)));
    R_CheckUserInterrupt();
    return R_NilValue;
}

int rbc_r_version(void)
{
    return R_VERSION;
}
