/* Stopping one of R's long jumps at an R_UnwindProtect(). */

#include <setjmp.h>
#include <stdint.h>

#include <Rinternals.h>

#ifdef _WIN32
#define SET_JUMP(buffer) setjmp(buffer)
#define LONG_JUMP(buffer) longjmp(buffer, 1)
#else
/* These leave the signal mask alone, which saves a system call on macOS. */
#define SET_JUMP(buffer) _setjmp(buffer)
#define LONG_JUMP(buffer) _longjmp(buffer, 1)
#endif

typedef uintptr_t word;

static void leave_on_jump(void *buffer, Rboolean jumping)
{
    if (jumping)
        LONG_JUMP(*(jmp_buf *) buffer);
}
