/* The .Call entries. ENTRY(name, n) registers the Rust function rbc_name, which takes n arguments
   (up to 8), and R calls it as .Call(C_name, ...). */

ENTRY(limits, 0)

/* The stack machine. */

/* R bytecode. */
ENTRY(instruction_set, 0)

/* Scripts. */

/* jit(). */
