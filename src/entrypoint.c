/* Starts the library, and defines the raw .Call entries. Each runs its Rust function to the end, and
   only then, with no Rust frame left to cross, signals an error or resumes a jump. */

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <Rinternals.h>

void rbc_register(DllInfo *dll, const R_CallMethodDef *raw, size_t count);
void rbc_start(void);
SEXP rbc_jit_run(SEXP call, SEXP primitive, SEXP arguments, SEXP environment);
SEXP rbc_jit_run_aside(SEXP call, SEXP primitive, SEXP arguments, SEXP environment);
SEXP rbc_finish(SEXP result);

#define EACH_0(f, none) none
#define EACH_1(f, none) f(a)
#define EACH_2(f, none) EACH_1(f, none), f(b)
#define EACH_3(f, none) EACH_2(f, none), f(c)
#define EACH_4(f, none) EACH_3(f, none), f(d)
#define EACH_5(f, none) EACH_4(f, none), f(e)
#define EACH_6(f, none) EACH_5(f, none), f(g)
#define EACH_7(f, none) EACH_6(f, none), f(h)
#define EACH_8(f, none) EACH_7(f, none), f(i)
#define PARAMETER(name) SEXP name
#define ARGUMENT(name) name

#define ENTRY(name, n)                                    \
    SEXP rbc_##name(EACH_##n(PARAMETER, void));           \
    static SEXP call_##name(EACH_##n(PARAMETER, void))    \
    {                                                     \
        return rbc_finish(rbc_##name(EACH_##n(ARGUMENT, ))); \
    }
#include "entries.h"
#undef ENTRY

static const R_CallMethodDef entries[] = {
#define ENTRY(name, n) {#name, (DL_FUNC) &call_##name, n},
#include "entries.h"
#undef ENTRY
};

static const R_ExternalMethodDef with_environments[] = {
    {"jit_run", (DL_FUNC) &rbc_jit_run, -1},
    {"jit_run_aside", (DL_FUNC) &rbc_jit_run_aside, -1},
    {NULL, NULL, 0}
};

void attribute_visible R_init_rbc(DllInfo *dll)
{
    R_registerRoutines(dll, NULL, NULL, NULL, with_environments);
    rbc_register(dll, entries, sizeof entries / sizeof entries[0]);
    rbc_start();
}
