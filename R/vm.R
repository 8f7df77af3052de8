#' Step through a program
#'
#' `init_vm()` makes a machine that is about to run its first instruction. `step_vm()` runs the next
#' `n`, and [run_program()] all the rest. `load_program()` starts another program. One on R's
#' values keeps the stack; a typed program and R's own bytecode start with an empty one.
#' `push_stack()` and `pop_stack()` change the stack by hand, which a typed program does not allow.
#'
#' A machine is an environment, so these functions change it in place. `print()` and `plot()` show
#' it. It has these fields:
#'
#' * `stack`: a list, top first. In a typed program it is the current function's.
#' * `ip`: the next instruction's number, from 1. It is one past the last when the program is over.
#' * `variables`: those that the code names and that have a value; in a typed program, its globals.
#' * `locals`: in a typed program, the current function's variables.
#' * `calls`: the number of each call that has yet to return, innermost first.
#' * `frames`: the innermost 50 of those calls, each a list of the callee's `name`, the number of
#'   the `call`, and its `locals`. A typed program's top level comes last.
#' * `program` and `envir`.
#'
#' A typed value prints as the script would write it, so `4L` is a `long`. A large one is listed
#' only by its type, but for the current `locals`; a global's value is in `envir`.
#'
#' # R's own bytecode
#' R's VM runs each instruction, so values, warnings and errors are R's. `ip` is a row of [dis()]. A
#' call, with the promises that it forces, is one step. What R keeps on its stack besides values,
#' such as an open call or a loop's state, shows in angle brackets. A step takes about 0.2 ms.
#'
#' @param prog A program, bytecode or a [bcdf]. `NULL` is an empty program. For bytecode that
#'   [asm()] made from stack code, the machine runs that code; give its `dis()` to step R's
#'   instructions.
#' @param envir Where variables are read and written.
#' @param vm A machine.
#' @param n How many instructions to run. The machine stops early at the program's end.
#' @param x For `push_stack()`, any value. For `plot()`, a machine.
#' @param main A title.
#' @param ... Not used.
#' @return The machine, of class `rbc_vm`.
#' @export
#' @examples
#' vm <- init_vm(assemble("push 5; push 4; add; mul"))
#' step_vm(vm, 3)
#' push_stack(vm, 10)
#' vm$stack
#' plot(vm)
#' run_program(vm)
#'
#' step_vm(init_vm(disq(max(1, pi))), 4)
init_vm <- function(prog = NULL, envir = new.env(parent = parent.frame())) {
  vm <- new.env(parent = emptyenv())
  vm$envir <- check_envir(envir)
  vm$stack <- list()
  class(vm) <- "rbc_vm"
  load_program(vm, prog)
}

#' @export
.DollarNames.rbc_vm <- function(x, pattern = "") { # nolint: object_name_linter.
  ls(x, pattern = pattern)
}

#' @rdname init_vm
#' @export
load_program <- function(vm, prog) {
  check_vm(vm)
  if (is.null(prog)) prog <- assemble("")
  if (inherits(prog, "bcdf")) {
    prog <- compile_bcdf(prog)
  } else if (typeof(prog) == "bytecode" && !is.null(carried_program(prog))) {
    prog <- carried_program(prog)
  }
  if (typeof(prog) == "bytecode") {
    list2env(bytecode_fields(prog), vm)
  } else if (!inherits(prog, "rbc_program")) {
    abort(
      "type", "`prog` must be a program, bytecode or a bcdf\n",
      "assemble() makes one from text or tokens, and dis() from R code"
    )
  }
  unwrap(.Call(C_load_vm, vm, prog))
  vm
}

#' @rdname init_vm
#' @export
step_vm <- function(vm, n = 1) {
  if (is_bytecode_machine(check_vm(vm))) {
    check_count(n)
    step_bytecode(vm, n)
  } else if (!is_unstepped_script(vm) || vm$ip == 1L) {
    unwrap(.Call(C_step_vm, vm, n))
  }
  vm
}

#' @rdname init_vm
#' @export
push_stack <- function(vm, x) {
  vm$stack <- c(list(x), open_stack(vm))
  vm
}

#' @rdname init_vm
#' @export
pop_stack <- function(vm) {
  if (length(open_stack(vm)) == 0L) abort("runtime", "stack underflow: the stack is empty")
  vm$stack <- vm$stack[-1L]
  vm
}

# Runs to the end, and gives the stack.
run_vm <- function(vm, envir, engine, stack_limit) {
  check_vm(vm)
  if (!is.null(envir)) vm$envir <- check_envir(envir)
  if (is_bytecode_machine(vm)) {
    unwrap(.Call(C_is_interpreted, engine, stack_limit))
    step_bytecode(vm, Inf)
  } else if (!is_unstepped_script(vm)) {
    unwrap(.Call(C_run_vm, vm, engine, stack_limit))
  } else if (vm$ip == 1L) {
    vm$stack <- .Call(C_run_program, vm$program, vm$envir, NULL, engine, stack_limit)
    vm$ip <- unwrap(.Call(C_program_size, vm$program)) + 1L
  }
  vm$stack
}

# Such a machine is at its start, or has been run to its end in one go, which any engine can do.
is_unstepped_script <- function(vm) {
  .subset2(vm, ".is_typed") && is.null(.subset2(vm, ".paused"))
}

# `$` would look for a method, which takes longer than a step does.
is_bytecode_machine <- function(vm) {
  !is.null(.subset2(vm, ".rows"))
}

code_size <- function(vm) {
  if (is_bytecode_machine(vm)) nrow(vm$.rows) else unwrap(.Call(C_program_size, vm$program))
}

is_finished <- function(vm) {
  vm$ip > code_size(vm)
}

# Among the text, line, label and frame of the instructions with these numbers, at least `columns`.
describe_code <- function(vm, numbers, columns) {
  if (!is_bytecode_machine(vm)) {
    return(instruction_columns(vm$program, numbers, columns))
  }
  none <- rep(NA_character_, length(numbers))
  indent <- strrep("  ", vm$.rows$depth[numbers])
  list(text = paste0(indent, vm$.text[numbers]), line = numbers, label = none, frame = none)
}

# For a machine on R's values, whose variables any R code may change.
refresh_variables <- function(vm) {
  vm$variables <- unwrap(.Call(C_settled_variables, vm$.names, vm$envir))
}

check_vm <- function(vm) {
  if (!is.environment(vm) || !inherits(vm, "rbc_vm")) {
    abort("type", "`vm` must be a machine from init_vm()")
  }
  vm
}

open_stack <- function(vm) {
  if (check_vm(vm)$.is_typed) {
    abort("type", "a typed program's stack was verified, and cannot be changed by hand")
  }
  vm$stack
}
