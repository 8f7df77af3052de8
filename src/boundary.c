/* Keeps R's long jumps away from Rust and generated frames. rust/rbc/src/r/boundary.rs is the other
   half. */

#include <R.h>
#include <Rinternals.h>

#include "jumps.h"

LibExtern uintptr_t R_CStackLimit, R_CStackStart;

void rbc_start_rust(void);

/* Its CAR is the token that the next caught jump is stored in. */
static SEXP next_token;

/* What the entry that is returning wants done: a token to resume, or an error's fields. */
static SEXP failure;
static int failure_is_jump;

/* The number that it returns in place of its result, unless the type is NILSXP. */
static SEXPTYPE number_type;
static double number;

void rbc_start(void)
{
    next_token = Rf_cons(R_MakeUnwindCont(), R_NilValue);
    R_PreserveObject(next_token);
    rbc_start_rust();
}

struct call {
    word (*function)(word, word, word, word);
    const word *arguments;
    word *result;
};

static SEXP make_call(void *data)
{
    struct call *call = data;
    const word *a = call->arguments;
    *call->result = call->function(a[0], a[1], a[2], a[3]);
    return R_NilValue;
}

/* Calls a function of up to four word-sized arguments; every supported ABI lets it ignore the
   rest. Returns NULL, or the unprotected token of the jump that left the function. */
SEXP rbc_guarded(word (*function)(word, word, word, word), const word *arguments, word *result)
{
    struct call call = {function, arguments, result};
    /* Unless it is volatile, GCC for arm64 reuses its place for the other result, and a jump is lost. */
    SEXP volatile token = PROTECT(CAR(next_token));
    jmp_buf buffer;
    if (SET_JUMP(buffer)) {
        /* Rust may call R again as it cleans up, and that must not overwrite this jump. */
        SETCAR(next_token, R_MakeUnwindCont());
        UNPROTECT(1);
        return token;
    }
    R_UnwindProtect(make_call, &call, leave_on_jump, &buffer, token);
    UNPROTECT(1);
    return NULL;
}

/* Nothing may allocate between this and rbc_finish(), since `what` is not protected. */
void rbc_fail(SEXP what, int is_jump)
{
    failure = what;
    failure_is_jump = is_jump;
}

void rbc_return_number(int type, double value)
{
    number_type = type;
    number = value;
}

SEXP rbc_namespace(void)
{
    SEXP name = PROTECT(Rf_mkString("rbc"));
    SEXP namespace = R_FindNamespace(name);
    UNPROTECT(1);
    return namespace;
}

SEXP rbc_finish(SEXP result)
{
    if (number_type != NILSXP) {
        int is_integer = number_type == INTSXP;
        number_type = NILSXP;
        return is_integer ? Rf_ScalarInteger((int) number) : Rf_ScalarReal(number);
    }
    if (failure == NULL)
        return result;
    SEXP what = PROTECT(failure);
    failure = NULL;
    if (failure_is_jump)
        R_ContinueUnwind(what);
    SEXP call = PROTECT(Rf_lang2(Rf_install("signal_error"), what));
    Rf_eval(call, rbc_namespace());
    UNPROTECT(2);
    return R_NilValue;
}

/* Variadic functions cannot go through rbc_guarded(). This also keeps a % in the text as text. */
void rbc_print(SEXP text)
{
    const void *mark = vmaxget();
    Rprintf("%s", Rf_translateChar(text));
    vmaxset(mark);
}

/* The bytes of C stack that R still allows, or SIZE_MAX if it has no limit. */
size_t rbc_stack_left(void)
{
    char here;
    uintptr_t used = R_CStackStart - (uintptr_t) &here;
    if (R_CStackLimit == (uintptr_t) -1)
        return SIZE_MAX;
    return used < R_CStackLimit ? R_CStackLimit - used : 0;
}
