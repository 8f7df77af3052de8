/* Runs the VM of jit(), and makes those of its calls into R that a long jump may leave.
   rust/jit/src/vm/driver.rs is the other half. */

#include <R.h>
#include <Rinternals.h>

#include "jumps.h"

struct vm;

struct entering {
    struct vm *vm;
    SEXP object;
};

struct request {
    word (*function)(word, word, word, word);
    word arguments[4];
};

void rbc_vm_enter(SEXP handle, SEXP flag, SEXP environment, struct entering *entering);
void rbc_vm_begin(struct vm *vm);
const struct request *rbc_vm_step(struct vm *vm, word answer);
_Bool rbc_vm_catch(struct vm *vm);
SEXP rbc_vm_leave(struct vm *vm);
SEXP rbc_vm_expose(void);

SEXP rbc_namespace(void);
void Rf_endcontext(void *context);
SEXP R_set_prim_method(SEXP name, SEXP primitive, SEXP request, SEXP generic, SEXP methods);

static SEXP drive(void *vm)
{
    const struct request *request;
    word answer = 0;
    rbc_vm_begin(vm);
    while ((request = rbc_vm_step(vm, answer)) != NULL) {
        const word *a = request->arguments;
        answer = request->function(a[0], a[1], a[2], a[3]);
    }
    return R_NilValue;
}

/* The .External2 entry. Its arguments are a handle and perhaps a flag. */
SEXP rbc_jit_run(SEXP call, SEXP primitive, SEXP arguments, SEXP environment)
{
    struct entering entering;
    rbc_vm_enter(CADR(arguments), CADDR(arguments), environment, &entering);
    if (entering.vm == NULL) {
        if (TYPEOF(entering.object) == BCODESXP)
            return Rf_eval(entering.object, environment);
        if (entering.object == R_NilValue)
            return Rf_eval(PROTECT(Rf_lang1(Rf_install("abort_damaged"))), rbc_namespace());
        R_ContinueUnwind(entering.object);
    }

    struct vm *volatile vm = entering.vm;
    SEXP volatile token = entering.object;
    jmp_buf buffer;
    if (SET_JUMP(buffer)) {
        if (!rbc_vm_catch(vm)) {
            rbc_vm_leave(vm);
            R_ContinueUnwind(token);
        }
    }
    R_UnwindProtect(drive, vm, leave_on_jump, &buffer, token);
    return rbc_vm_leave(vm);
}

/* A .Call entry, for the VM's handler. */
SEXP rbc_jit_expose(void)
{
    SEXP token = rbc_vm_expose();
    if (token != R_NilValue)
        R_ContinueUnwind(token);
    return R_NilValue;
}

struct pool {
    size_t count;
    SEXP objects[];
};

/* Puts new objects in an empty pool until a collection has marked the sentinel, and gives one more.
   They are cells if they have no bytes. */
SEXP rbc_fill_pool(struct pool *pool, size_t bytes, const volatile uint64_t *sentinel)
{
    const uint64_t marked = 1 << 24;
    for (;;) {
        SEXP object = bytes == 0 ? Rf_cons(R_NilValue, R_NilValue) : Rf_allocVector(RAWSXP, bytes);
        if (*sentinel & marked || pool->count == (bytes <= 8 ? 128 : 32))
            return object;
        /* R's free list mostly runs along a page, which has left the cache since its last use. */
        __builtin_prefetch((char *) object + 768, 1);
        pool->objects[pool->count++] = object;
    }
}

void rbc_poll(void)
{
    R_CheckUserInterrupt();
    R_RunPendingFinalizers();
}

/* Writes the bytes of ASCII text, in pieces that no console cuts off. */
void rbc_write(SEXP bytes)
{
    const R_xlen_t most = 4000;
    for (R_xlen_t at = 0, left = XLENGTH(bytes); left > 0; at += most, left -= most)
        Rprintf("%.*s", (int) (left < most ? left : most), (const char *) RAW(bytes) + at);
}

void rbc_end_context(void *context)
{
    Rf_endcontext(context);
}

/* Whether primitives call their S4 methods. The request is a string that neither sets nor clears that. */
SEXP rbc_primitives_dispatch(SEXP request)
{
    return R_set_prim_method(R_NilValue, R_NilValue, request, R_NilValue, R_NilValue);
}

/* An element of a loop's sequence. */
SEXP rbc_element(SEXP x, R_xlen_t i)
{
    switch (TYPEOF(x)) {
    case LGLSXP: return Rf_ScalarLogical(LOGICAL_ELT(x, i));
    case INTSXP: return Rf_ScalarInteger(INTEGER_ELT(x, i));
    case REALSXP: return Rf_ScalarReal(REAL_ELT(x, i));
    case CPLXSXP: return Rf_ScalarComplex(COMPLEX_ELT(x, i));
    case STRSXP: return Rf_ScalarString(STRING_ELT(x, i));
    case RAWSXP: return Rf_ScalarRaw(RAW_ELT(x, i));
    default: return VECTOR_ELT(x, i);
    }
}
