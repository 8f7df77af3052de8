#' Step through a program
#'
#' `init_vm()` makes a machine that is about to run its first instruction. `step_vm()` runs the next
#' `n`, and [run_program()] all the rest. `load_program()` starts another program on the same stack.
#' `push_stack()` and `pop_stack()` change the stack by hand, which a typed program does not allow.
#'
#' A machine is an environment, so these functions change it in place. It has these fields:
#'
#' * `stack`: a list, top first.
#' * `ip`: the next instruction's number, from 1. It is one past the last when the program is over.
#' * `calls`: the number of each call that has yet to return, innermost first.
#' * `locals`: in a typed program, the current function's variables. Its `stack` is that function's.
#' * `program` and `envir`.
#'
#' @param prog A program, or bytecode from [asm()] that carries one. `NULL` is an empty program.
#' @param envir Where variables are read and written.
#' @param vm A machine.
#' @param n How many instructions to run. The machine stops early at the program's end.
#' @param x Any value.
#' @return The machine, of class `rbc_vm`.
#' @export
#' @examples
#' vm <- init_vm(assemble("push 5; push 4; add; mul"))
#' step_vm(vm, 3)
#' push_stack(vm, 10)
#' vm$stack
#' run_program(vm)
init_vm <- function(prog = NULL, envir = new.env(parent = parent.frame())) {
  vm <- structure(new.env(parent = emptyenv()), class = "rbc_vm")
  vm$envir <- check_envir(envir)
  vm$stack <- list()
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
  if (typeof(prog) == "bytecode") prog <- carried_program(prog)
  vm$.is_typed <- .Call(C_program_is_typed, prog)
  vm$.paused <- NULL
  vm$program <- prog
  vm$ip <- 1L
  vm$calls <- integer()
  vm$locals <- list()
  if (vm$.is_typed) vm$stack <- list()
  vm
}

#' @rdname init_vm
#' @export
step_vm <- function(vm, n = 1) {
  if (!is_unstepped_script(check_vm(vm)) || vm$ip == 1L) .Call(C_step_vm, vm, n)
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
  if (!is_unstepped_script(vm)) {
    .Call(C_run_vm, vm, engine, stack_limit)
  } else if (vm$ip == 1L) {
    vm$stack <- .Call(C_run_program, vm$program, vm$envir, NULL, engine, stack_limit)
    vm$ip <- .Call(C_program_size, vm$program) + 1L
  }
  vm$stack
}

# Such a machine is at its start, or has been run to its end in one go, which any engine can do.
is_unstepped_script <- function(vm) {
  vm$.is_typed && is.null(vm$.paused)
}

#' @export
print.rbc_vm <- function(x, ...) {
  writeLines(format(x))
  invisible(x)
}

#' @export
format.rbc_vm <- function(x, ...) {
  size <- .Call(C_program_size, x$program)
  state <- if (x$ip > size) "finished" else sprintf("at instruction %d of %d", x$ip, size)
  stack <- if (length(x$stack) == 0L) "Stack: empty" else "Stack, top first:"
  cut_lines(c(
    sprintf("<rbc_vm: %s>", state),
    format_nearby(x$program, x$ip, size),
    stack,
    format_values(x$stack),
    if (length(x$calls) > 0L) paste("Called from:", toString(utils::head(x$calls, 50L))),
    if (length(x$locals) > 0L) c("Locals:", format_values(x$locals))
  ))
}

# The instructions around `ip`, with an arrow at it.
format_nearby <- function(prog, ip, size) {
  numbers <- as.integer(ip + -2:3)
  numbers <- numbers[numbers >= 1L & numbers <= size]
  code <- .Call(C_program_instructions, prog, numbers)
  labels <- ifelse(is.na(code$label), "", paste0(code$label, ": "))
  sprintf("%s %s  %s%s", ifelse(numbers == ip, "->", "  "), format(numbers), labels, code$text)
}

format_values <- function(values, most = 10L) {
  shown <- utils::head(values, most)
  names <- if (is.null(names(shown))) "" else paste(names(shown), "= ")
  hidden <- length(values) - most
  c(
    sprintf("  %s%s", names, vapply(shown, brief, "")),
    if (hidden > 0L) sprintf("  ... and %d more", hidden)
  )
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
