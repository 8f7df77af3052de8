# Every use of R's bytecode internals. `.Internal()` is the one route to them on R 4.2 to 4.6.

# Bytecode from a code vector and a list of constants. R checks neither, so verify them first.
make_bytecode <- function(code, constants) {
  .Internal(mkCode(code, constants))
}

# list(.Code, code vector, copies of the constants). Promise code among the constants is unpacked
# in the same way; the bodies of closures are not.
unpack_bytecode <- function(bytecode) {
  .Internal(disassemble(bytecode))
}

# A closure's body: bytecode if it is compiled, else an expression.
body_code <- function(f) {
  .Internal(bodyCode(f))
}

make_closure <- function(formals, bytecode, envir) {
  .Internal(bcClose(formals, bytecode, envir))
}

is_builtin_internal <- function(name) {
  .Internal(is.builtin.internal(name))
}

# Why rbc cannot read or write the bytecode of this R, or NULL if it can.
bytecode_problem <- function() {
  running_r$bytecode_problem
}

need_known_bytecode <- function() {
  if (!is.null(running_r$bytecode_problem)) abort("verify", running_r$bytecode_problem)
}

running_r <- new.env(parent = emptyenv())

load_instruction_set <- function(namespace) {
  delayedAssign("ops", structure(.Call(C_instructions), class = "rbc_ops"), assign.env = namespace)
  ours <- .Call(C_instruction_set)
  running_r$bytecode_problem <- compare_instruction_sets(ours, r_instruction_set())
  running_r$has_known_compiler <- is.null(running_r$bytecode_problem) && is_tested_r()
}

bytecode_version <- function() {
  .Internal(bcVersion())
}

r_instruction_set <- function() {
  compiler <- asNamespace("compiler")
  list(
    version = bytecode_version(), names = names(compiler$Opcodes.argc),
    argc = as.integer(compiler$Opcodes.argc), math1 = compiler$math1funs
  )
}

compare_instruction_sets <- function(ours, theirs) {
  if (!identical(theirs$version, ours$version)) {
    sprintf("this R has bytecode version %d, and rbc knows only %d", theirs$version, ours$version)
  } else if (!identical(theirs, ours)) {
    "this R's bytecode instructions differ from those that rbc knows"
  }
}
