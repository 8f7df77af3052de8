/* The .Call entries. ENTRY(name, n) registers the Rust function rbc_name, which takes n arguments
   (up to 8), and R calls it as .Call(C_name, ...). */

ENTRY(limits, 0)

/* The stack machine. */
ENTRY(assemble, 2)
ENTRY(compile_expr, 2)
ENTRY(refuse_infix, 3)
ENTRY(program, 2)
ENTRY(program_assembly, 1)
ENTRY(program_listing, 2)
ENTRY(program_is_typed, 1)
ENTRY(program_size, 1)
ENTRY(program_instructions, 2)
ENTRY(opcodes, 0)
ENTRY(run_program, 5)
ENTRY(is_interpreted, 2)
ENTRY(run_vm, 3)
ENTRY(step_vm, 2)
ENTRY(trace_vm, 3)
ENTRY(ran_natively, 0)

/* R bytecode. */
ENTRY(asm, 5)
ENTRY(asm_program, 2)
ENTRY(bcdf_flow, 2)
ENTRY(bcdf_lines, 3)
ENTRY(carried_program, 1)
ENTRY(check_code, 1)
ENTRY(compile, 5)
ENTRY(compile_bcdf, 4)
ENTRY(dis, 2)
ENTRY(instruction_set, 0)
ENTRY(parse_code, 3)
ENTRY(verify_bytecode, 1)

/* Scripts. */
ENTRY(compile_script, 5)
ENTRY(check_link, 1)
ENTRY(script_place, 2)
ENTRY(find_function, 2)
ENTRY(load_script, 3)
ENTRY(call_script, 3)

/* jit(). */
ENTRY(jit_start, 3)
ENTRY(jit_probe, 2)
ENTRY(jit_stand_aside, 3)
ENTRY(jit_patch, 5)
ENTRY(jit_report, 1)
ENTRY(jit_original, 1)
ENTRY(jit_catalogue, 0)
ENTRY(jit_enter, 3)
ENTRY(jit_twin, 3)
ENTRY(jit_seek, 1)
ENTRY(jit_restore, 3)
ENTRY(jit_set_cell, 1)
ENTRY(jit_raise, 1)
