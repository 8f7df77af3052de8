/* The raw .Call entries, by the reason that they cannot go through extendr. ENTRY(name, n) registers the
   function rbc_name, which takes n arguments (up to 8), and R calls it as .Call(C_name, ...). */

/* Hot: extendr's wrapper and unwrap() would cost too much. */
ENTRY(run_program, 5)
ENTRY(call_script, 3)
ENTRY(call_script_4, 6)
ENTRY(jit_take_block, 2)
ENTRY(jit_adopt_statement, 2)

/* Called from jit()'s bytecode, which has no unwrap(). Saved functions hold these names. */
ENTRY(jit_enter, 3)
ENTRY(jit_twin, 3)
ENTRY(jit_stand_aside, 3)
ENTRY(jit_reopen, 1)
ENTRY(jit_seek, 1)
ENTRY(jit_restore, 3)
ENTRY(jit_set_cell, 1)
ENTRY(jit_raise, 1)

/* These read their caller's context, R's stack or reference counts, which unwrap() and Robj change. */
ENTRY(jit_start, 3)
ENTRY(jit_probe, 2)

/* These resume a jump, which must cross no Rust frame. */
ENTRY(resume_jump, 1)
ENTRY(jit_expose, 0)
