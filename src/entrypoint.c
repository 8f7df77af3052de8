/* Starts the library, and defines the raw .Call entries. Each runs its Rust function to the end, and
   only then, with no Rust frame left to cross, signals an error or resumes a jump. */

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <Rinternals.h>

void rbc_register(DllInfo *dll, const R_CallMethodDef *raw, size_t count);
void rbc_start(void);
void rbc_start_alarm(DllInfo *dll);
void rbc_clear_alarm(void);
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

/* R looks for the function to call on unloading among the registered routines. */
static const R_CMethodDef on_unloading[] = {
    {"R_unload_rbc", (DL_FUNC) &rbc_clear_alarm, 0, NULL},
    {NULL, NULL, 0, NULL}
};

void attribute_visible R_init_rbc(DllInfo *dll)
{
    R_registerRoutines(dll, on_unloading, NULL, NULL, NULL);
    rbc_register(dll, entries, sizeof entries / sizeof entries[0]);
    rbc_start();
    rbc_start_alarm(dll);
}
