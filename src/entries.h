/* The raw .Call entries, for which extendr's wrapper would cost too much. ENTRY(name, n) registers the
   Rust function rbc_name, which takes n arguments (up to 8), and R calls it as .Call(C_name, ...). */

ENTRY(run_program, 5)
ENTRY(call_script, 3)
ENTRY(call_script_4, 6)

/* Carries on with a jump that one of extendr's entries has returned. */
ENTRY(resume_jump, 1)

/* jit(). */
ENTRY(jit_start, 3)
ENTRY(jit_start_vm, 1)
ENTRY(jit_expose, 0)
ENTRY(jit_probe, 2)
ENTRY(jit_stand_aside, 3)
ENTRY(jit_patch, 5)
ENTRY(jit_patch_all, 3)
ENTRY(jit_take_block, 2)
ENTRY(jit_replace_body, 2)
ENTRY(jit_is_jitted, 1)
ENTRY(jit_is_asked_for, 1)
ENTRY(jit_turn_switch, 1)
ENTRY(jit_adopt, 2)
ENTRY(jit_adopt_statement, 2)
ENTRY(jit_report, 1)
ENTRY(jit_shortcuts, 1)
ENTRY(jit_start_profile, 1)
ENTRY(jit_stop_profile, 0)
ENTRY(jit_original, 1)
ENTRY(jit_catalogue, 0)
ENTRY(jit_enter, 3)
ENTRY(jit_twin, 3)
ENTRY(jit_reopen, 1)
ENTRY(jit_seek, 1)
ENTRY(jit_restore, 3)
ENTRY(jit_set_cell, 1)
ENTRY(jit_raise, 1)
