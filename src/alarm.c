/* Wakes the hooks of jit() that have been put to sleep. rust/jit/src/r/alarm.rs is the other half. */

#include <R.h>
#include <Rinternals.h>

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

/* Wakes the hooks that are due, or all of them, and gives whether any sleep on. */
int rbc_wake_hooks(int all);

#ifdef _WIN32

/* R for Windows has no polled events. */
void rbc_set_alarm(void) {}
void rbc_clear_alarm(void) {}

#else

#include <R_ext/eventloop.h>

static void (*next_handler)(void);
static int is_set;

static void on_poll(void);

/* A handler that has been put in front of ours calls it, so ours must then stay. */
void rbc_clear_alarm(void)
{
    if (R_PolledEvents == on_poll) {
        R_PolledEvents = next_handler;
        is_set = 0;
    }
}

/* The next handler may jump, so this cannot be Rust. */
static void on_poll(void)
{
    if (!rbc_wake_hooks(0))
        rbc_clear_alarm();
    if (next_handler != NULL)
        next_handler();
}

void rbc_set_alarm(void)
{
    if (!is_set) {
        next_handler = R_PolledEvents;
        R_PolledEvents = on_poll;
        is_set = 1;
    }
}

#endif

/* Nothing would wake a hook that was saved asleep. So patched code holds, ahead of its hooks' flags,
   a raw vector that wakes them all when R asks for its length. R saves it as a plain vector. */
static R_altrep_class_t tripwire;

static R_xlen_t tripwire_length(SEXP x)
{
    rbc_wake_hooks(1);
    return XLENGTH(R_altrep_data1(x));
}

static void *tripwire_bytes(SEXP x, Rboolean is_writable)
{
    return RAW(R_altrep_data1(x));
}

static const void *tripwire_bytes_to_read(SEXP x)
{
    return tripwire_bytes(x, FALSE);
}

SEXP rbc_tripwire(SEXP bytes)
{
    return R_new_altrep(tripwire, bytes, R_NilValue);
}

void rbc_start_alarm(DllInfo *dll)
{
    tripwire = R_make_altraw_class("tripwire", "rbc", dll);
    R_set_altrep_Length_method(tripwire, tripwire_length);
    R_set_altvec_Dataptr_method(tripwire, tripwire_bytes);
    R_set_altvec_Dataptr_or_null_method(tripwire, tripwire_bytes_to_read);
}
